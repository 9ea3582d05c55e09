"""Pods as Flyte and Union build them from their Helm values.

`values` finds the settings in a chart's values, `loader` reads them as Flyte does, and `task` builds
the pod. A plugin turns that pod into its operator's object, such as a RayJob.
"""

from __future__ import annotations

import re
from dataclasses import replace

from placeproof.data import Json, as_list, copy, dig, fingerprint, mapping, place, spelling
from placeproof.errors import InputError, Location, input_error
from placeproof.files import placeholders
from placeproof.gitops.context import Context
from placeproof.model.account import Account
from placeproof.model.codes import Code
from placeproof.model.objects import pod_template_in
from placeproof.model.remarks import Caution as Caution
from placeproof.model.remarks import Doubt, Effect, Note, assumed
from placeproof.model.template import Rendered, Template, pod_from
from placeproof.policy.base import validate
from placeproof.policy.workload import Option
from placeproof.workloads import kinds
from placeproof.workloads.kinds import pod_defaults
from placeproof.workloads.objects import keep_for_later
from placeproof.workloads.platforms.flyte import (
    accelerators,
    config,
    dask,
    podtemplates,
    pytorch,
    ray,
    spark,
    specs,
    version,
)
from placeproof.workloads.platforms.flyte.charts import BARE, UNION
from placeproof.workloads.platforms.flyte.config import Config
from placeproof.workloads.platforms.flyte.task import Task, build

# Each key of a task that names a plugin, the object that the plugin makes, and what gives that its spec.
_PLUGINS = {
    "ray": ("ray.io/v1", "RayJob", ray.job_spec),
    "spark": ("sparkoperator.k8s.io/v1beta2", "SparkApplication", spark.job_spec),
    "dask": ("kubernetes.dask.org/v1", "DaskJob", dask.job_spec),
    "pytorch": ("kubeflow.org/v1", "PyTorchJob", pytorch.job_spec),
}
_CAPACITY_KEYS = (
    "interruptible-tolerations",
    "interruptible-node-selector",
    "interruptible-node-selector-requirement",
    "non-interruptible-node-selector-requirement",
)


def render(context: Context) -> Rendered:
    rendered = _render(context)
    if any(note.code is Code.USUAL_VERSION for note in context.account) and _differs_at_first_patch(
        context, rendered
    ):
        at = place(context.variant.spec.raw["flyte"], "version")
        cause = "the patches of this version of Flyte place the task differently, and the last is judged"
        context.account.add(
            assumed(Code.ASSUMED_VERSION, cause, at, "Write the patch too.", could=Effect.MOVE)
        )
    return rendered


def _differs_at_first_patch(context: Context, rendered: Rendered) -> bool:
    raw = copy(context.variant.spec.raw)
    raw["flyte"]["version"] = version.first_patch(raw["flyte"])
    try:
        first = _render(Context(replace(context.variant, spec=validate(Option, raw)), context.setting))
    except InputError:  # the task could not run on it
        return False
    keys = [
        [placeholders.placement_key(own.pod, but="labels") for own in made.templates]
        for made in (first, rendered)
    ]
    return keys[0] != keys[1]


def _render(context: Context) -> Rendered:
    variant = context.variant
    source = variant.spec.raw["flyte"]
    at = place(variant.spec.raw, "flyte")
    rendered = Rendered()
    loaded = _load_once(source, at, context)
    task = Task(
        raw=mapping(source, "task"),
        interruptible=_is_interruptible(source, variant.spec.interruptible, loaded, at),
        pod_template=podtemplates.choose(source, _pod_templates(source, context, rendered), loaded),
        config=loaded,
        at=variant.at,
    )
    specs.draw_on(mapping(task.raw, "podSpec"), context.account)
    accelerator = accelerators.named(task.raw, loaded)
    metadata = {"name": _object_name(variant.workload), "namespace": source.get("namespace")}
    plugin = _plugin_of(task)
    if plugin is None:
        built = copy(build(task, accelerator), at=variant.at)
        accelerators.note_if_unused([built["spec"]], accelerator, loaded)
        pod = pod_from(built, {"kind": "Pod", "metadata": metadata}, variant.at)
        template = Template(pod=pod, kind="Pod", name=variant.workload, at=variant.at)
        rendered.templates.append(pod_defaults.apply(template, context))
        return rendered
    api_version, kind, job_spec = _PLUGINS[plugin]
    job = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": job_spec(task, accelerator)}
    made = kinds.render(copy(job, at=variant.at), context)
    assert made is not None
    # Only Ray's plugin gives its job the labels of the PodTemplate too.
    labels = None if plugin == "ray" else mapping(loaded.setting("default-labels"))
    made.templates = [
        replace(template, name=variant.workload, job_labels=labels) for template in made.templates
    ]
    rendered.extend(made)
    return rendered


def _load_once(source: Json, at: Location, context: Context) -> config.Config:
    """Return the source's configuration. Variants mostly share one."""
    values = as_list(source, "values")
    version = spelling(source, "version") if "version" in source else None
    origins = (at, place(source, "version"), *(place(values, index) for index in range(len(values))))
    key = ("flyte-config", fingerprint([version, values]), origins)
    shared = context.setting.memo.get(key, lambda: config.load(source, at, Account()))
    context.account.add(*shared.ledger)
    return replace(shared, ledger=context.account)


def _plugin_of(task: Task) -> str | None:
    """Return the plugin that runs a task, or None for a plain task."""
    plugins = [key for key in task.raw if key in _PLUGINS]
    if not plugins:
        return None
    if len(plugins) > 1:
        cause = f"a task has one plugin, and this one has {' and '.join(plugins)}"
        raise input_error(place(task.raw, plugins[1]), cause, "Give each its own workload, or use a matrix.")
    _check_plugin_exists(plugins[0], task)
    return plugins[0]


def _check_plugin_exists(plugin: str, task: Task) -> None:
    if task.config.is_open_source_2 and task.config.version < (2, 0, 24):
        cause = f"open-source Flyte {task.config.version} has no {plugin} plugin, which came in 2.0.24"
        raise input_error(place(task.raw, plugin), cause, "Check the version, or upgrade Flyte.")


def _pod_templates(source: Json, context: Context, rendered: Rendered) -> list[Json]:
    """Return the given PodTemplates. Their files may also hold what they need, such as a PriorityClass."""
    templates = []
    for item in context.intake.objects(source, "podTemplates"):
        if item["kind"] == "PodTemplate":
            templates.append(item)
        elif keep_for_later(item, rendered):
            continue
        elif pod_template_in(item):
            cause = f"podTemplates: this is a {item['kind']}, and Flyte reads only the kind PodTemplate"
            raise input_error(place(item), cause, "Make it a PodTemplate, or give it as a manifest workload.")
        else:
            rendered.others.append(item)
    return templates


def _object_name(workload: str) -> str:
    """Flyte generates names, so a workload's name must never be what gets its pod refused."""
    name = re.sub(r"[^a-z0-9]+", "-", workload.lower())
    return (name if name[:1].isalpha() else f"task-{name}")[:47].rstrip("-")


def _is_interruptible(source: Json, task_flag: bool, config: Config, at: Location) -> bool:
    """Return whether Flyte builds the task as interruptible."""
    if not any(config.k8s.get(key) for key in _CAPACITY_KEYS):
        return task_flag  # the pods are the same either way
    run_flag: bool | None = dig(source, "run", "interruptible")
    if config.version.v1 or config.chart is UNION:
        if run_flag not in (None, task_flag):
            cause = (
                "the run's flag differs from the task's, and that is modelled for open-source Flyte 2 only"
            )
            fix = "Remove run, and set interruptible to the flag that takes effect."
            config.ledger.add(Doubt(Code.ASSUMED_RUN, cause, place(source, "run"), fix))
        return task_flag
    flag = task_flag if run_flag is None else run_flag
    if config.version < (2, 0, 9):
        return flag and _has_interruptible_pods(config, at)
    if run_flag is None:
        cause = "in open-source Flyte 2 the run's interruptible flag decides; it is taken to be the task's"
        fix = f"Say how the run is started: run: {{interruptible: {str(task_flag).lower()}}}"
        config.ledger.add(Note(Code.DEFAULT_RUN, cause, at, fix))
    return flag


def _has_interruptible_pods(config: Config, at: Location) -> bool:
    cause = "open-source Flyte 2 makes no pod interruptible before 2.0.9"
    if config.chart is BARE:
        config.ledger.add(config.edition_note(cause, at))
        return True
    config.ledger.add(Note(Code.IGNORED_SETTING, cause, at))
    return False
