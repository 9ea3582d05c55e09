"""The spec that Argo's controller runs: its own defaults, the referenced template, and then the object's."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from placeproof.data import Json, Map, dig, maps, place, text_at
from placeproof.errors import input_error
from placeproof.files.variables import as_text
from placeproof.gitops.context import Context
from placeproof.model.account import Account
from placeproof.model.codes import Code
from placeproof.model.objects import name_of, namespace_of
from placeproof.model.remarks import Effect, Ledger, Remark, assumed
from placeproof.workloads.kinds import fields, references, strategic
from placeproof.workloads.kinds.argo import variables
from placeproof.workloads.kinds.argo.steps import steps_of

GROUP = "argoproj.io"
# Unlike a pod's, a workflow's tolerations merge by their key.
MERGE_KEYS = strategic.MERGE_KEYS | {
    "tolerations": "key",
    **dict.fromkeys(("templates", "sidecars", "parameters", "artifacts"), "name"),
}
INHERITED = ("nodeSelector", "affinity", "tolerations")
_MOST_RUNS = 64
_CONFIG_MAP = "workflow-controller-configmap"
_SETTINGS = ("workflowDefaults", "executor", "mainContainer", "workflowRestrictions")
_SPEC_KEYS = (
    *("templates", "templateDefaults", "entrypoint", "workflowTemplateRef", "onExit", "hooks", "arguments"),
    *("nodeSelector", "affinity", "tolerations", "schedulerName", "podPriorityClassName", "podSpecPatch"),
    *("podResources", "podMetadata", "artifactGC", "retryStrategy", "volumes", "volumeClaimTemplates"),
)


@dataclass
class Workflow:
    item: Json
    spec: Json
    controller: Json  # the settings in the controller's ConfigMap
    variables: dict[str, str]  # such as workflow.parameters.pool
    open_parameters: tuple[str, ...] = ()  # those that whoever starts a run can set to anything
    start: str = ""  # the template at which the run starts
    ledger: Ledger = field(default_factory=Ledger)

    def with_values(self, values: Mapping[str, str]) -> Workflow:
        """Return the workflow as it runs if whoever starts it gives some parameters these values."""
        if not values:
            return self
        others = [own for own in maps(self.spec, "arguments", "parameters") if own.get("name") not in values]
        given = [{"name": name, "value": value} for name, value in values.items()]
        spec = Map(self.spec, place(self.spec))
        spec.places = getattr(self.spec, "places", {})
        spec["arguments"] = {"parameters": [*others, *given]}
        known = {f"workflow.parameters.{name}": value for name, value in values.items()}
        still_open = tuple(name for name in self.open_parameters if name not in values)
        return replace(self, spec=spec, variables=self.variables | known, open_parameters=still_open)


def read(item: Json, context: Context) -> Workflow | Remark:
    """Return the workflow, or a note on the template that it lacks."""
    own = fields.required(item, "spec")
    if item["kind"] == "CronWorkflow":
        own = fields.required(own, "workflowSpec")
    controller = _controller_settings(context)
    layers = [fields.map_at(controller, "workflowDefaults", "spec")]
    reference = fields.map_at(own, "workflowTemplateRef")
    if reference:
        referenced = find_template(reference, fields.text_at(reference, "name"), item, context)
        if isinstance(referenced, Remark):
            return referenced
        layers.append(fields.required(referenced, "spec"))
    mode = dig(controller, "workflowRestrictions", "templateReferencing")
    if mode in ("Strict", "Secure") and not item["kind"].endswith("Template"):
        overrides = [key for key in (*INHERITED, "templates", "podSpecPatch") if own.get(key)]
        if overrides:
            cause = (
                f"with templateReferencing: {mode}, Argo refuses a workflow that has its own {overrides[0]}"
            )
            fix = "Move it to a WorkflowTemplate, and name that in workflowTemplateRef."
            at = place(own, overrides[0])
            context.account.add(assumed(Code.ASSUMED_FEATURE, cause, at, fix, could=Effect.MOVE))
    spec: Json = Map()
    for layer in filter(None, [*layers, own]):
        _check(layer)
        give_way(layer, context.account)
        spec = merged(spec, layer)
    known = {"workflow.name": name_of(item), "workflow.namespace": namespace_of(item)}
    for name, value in variables.arguments(spec, known).items():
        known[f"workflow.parameters.{name}"] = value
    names: list[str] = []
    if item["kind"].endswith("Template"):
        names += _enums(spec, "arguments")
        names += (name for template in maps(spec, "templates") for name in _enums(template, "inputs"))
    stated = {name: as_text(context.variables, name) for name in names if name in context.variables}
    return Workflow(item, spec, controller, known, tuple(names)).with_values(stated)


def _enums(parent: Json, key: str) -> dict[str, list[str]]:
    """Return the parameters under `arguments` or `inputs`, each with its `enum`, which may be empty."""
    enums = {}
    for parameter in maps(parent, key, "parameters"):
        listed = parameter["enum"] if isinstance(parameter.get("enum"), list) else []
        enums[text_at(parameter, "name")] = list(dict.fromkeys(map(variables.as_text, listed)))
    return enums


def runs(workflow: Workflow, start: str) -> list[Workflow]:
    """Return the runs that start at one template: one for each choice of the `enum` parameters in its form.

    The form has that template's inputs, and the workflow's own parameters.
    """
    enums: dict[str, list[str]] = {}
    for template in maps(workflow.spec, "templates"):
        if text_at(template, "name") == start:
            enums = _enums(template, "inputs")
    for name, values in _enums(workflow.spec, "arguments").items():
        # The form has a field for each of two namesakes, and one with no enum takes any value.
        inputs = enums.get(name, values)
        enums[name] = list(dict.fromkeys([*values, *inputs])) if values and inputs else []
    names = tuple(name for name in enums if name in workflow.open_parameters)
    workflow = replace(workflow, start=start, open_parameters=names)
    choices = {name: enums[name] for name in names if enums[name]}
    # Past the limit the defaults are judged, with the doubt that any other parameter gets.
    if math.prod(map(len, choices.values())) > _MOST_RUNS:
        return [workflow]
    combinations = itertools.product(*choices.values())
    return [workflow.with_values(dict(zip(choices, values, strict=True))) for values in combinations]


def merged(base: Json, own: Json) -> Json:
    """Return a spec or a template over its defaults."""
    return strategic.merged(base, strategic.without_unset(own), MERGE_KEYS) if base else own


def find_template(reference: Json, name: str, user: Json, context: Context) -> Json | Remark:
    """Return the WorkflowTemplate or ClusterWorkflowTemplate of a reference, or a note that it is missing."""
    kind = "ClusterWorkflowTemplate" if fields.flag_at(reference, "clusterScope") else "WorkflowTemplate"
    template = references.find(context, GROUP, kind, name, user)
    return template or references.missing(context, GROUP, kind, name, place(reference))


def give_way(spec: Json, account: Account) -> None:
    """Let a spec's placement be overridden: the nearest level wins, and a template may go uncalled."""
    account.gives_way(spec, *INHERITED, "schedulerName", "podPriorityClassName")
    waiting = [fields.map_at(spec, "templateDefaults"), *fields.maps_at(spec, "templates")]
    while waiting:
        template = waiting.pop()
        account.gives_way(template, *INHERITED, "schedulerName", "priorityClassName")
        waiting += (fields.map_at(step, "inline") for step in steps_of(template))


def _check(spec: Json) -> None:
    if "priorityClassName" in spec:
        cause = "a workflow has no priorityClassName"
        raise input_error(place(spec, "priorityClassName"), cause, "Write podPriorityClassName.")
    fields.check_keys(spec, _SPEC_KEYS, "a workflow", "podSpecPatch")


def _controller_settings(context: Context) -> Json:
    """Return the settings in the controller's ConfigMap. They are keys of its data, or all under `config`."""
    for config_map in context.all_of("", "ConfigMap"):
        if not _is_the_controllers(config_map):
            continue
        context.mark_used(config_map)
        data = fields.map_at(config_map, "data")
        if "config" in data:
            return variables.parse_map(fields.text_at(data, "config"), place(data, "config"), "config")
        keys = [key for key in _SETTINGS if key in data]
        return {key: variables.parse_map(fields.text_at(data, key), place(data, key), key) for key in keys}
    return {}


def _is_the_controllers(config_map: Json) -> bool:
    """Go by the ConfigMap's content too, since an installation may give it any name."""
    if str(dig(config_map, "metadata", "name")).endswith(_CONFIG_MAP):
        return True
    in_one_text = re.search(r"(?m)^workflowDefaults:", str(dig(config_map, "data", "config")))
    return bool(in_one_text or dig(config_map, "data", "workflowDefaults"))
