"""Builds the pod of a step, and the two pods that the controller adds: its agent and artifact collector."""

from __future__ import annotations

from collections.abc import Mapping

from placeproof.data import Json, Map, copy, dig, place
from placeproof.errors import InputError, Location
from placeproof.workloads.kinds import fields, strategic
from placeproof.workloads.kinds.argo import variables
from placeproof.workloads.kinds.argo.calls import TemplateCall
from placeproof.workloads.kinds.argo.workflow import INHERITED, Workflow

POD_KINDS = ("container", "script", "containerSet", "resource", "data")
AGENT_KINDS = ("http", "plugin")
_CONTROLLER = Location(note="Argo default")
# The rest of a container is often full of variables, and neither admission nor the scheduler acts on it.
_CONTAINER_KEYS = ("name", "image", "resources", "securityContext", "ports", "restartPolicy")
_POD_SECURITY = {"runAsNonRoot": True, "runAsUser": 8737, "seccompProfile": {"type": "RuntimeDefault"}}
_CONTAINER_SECURITY = _POD_SECURITY | {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def step(run: Workflow, call: TemplateCall) -> Json | None:
    """Return the pod template of a call, or None if a note says why it cannot be known."""
    template = call.template
    spec = Map({"restartPolicy": "Never"}, place(template))
    _place(spec, run, template, call.boundary)
    fields.put_all(spec, run.spec, ["hostNetwork"])
    for owner in (run.spec, template):
        fields.put_all(spec, owner, ("securityContext", "resourceClaims"))
        if owner.get("podResources") is not None:
            fields.put_as(spec, "resources", owner, "podResources")
    spec["initContainers"] = [_executor(run, call, "init"), *fields.maps_at(template, "initContainers")]
    spec["containers"] = [*_main_containers(run, call), *fields.maps_at(template, "sidecars")]
    if _has_wait_container(run, call):
        spec["containers"].insert(0, _executor(run, call, "wait"))
    _add_volumes(spec, run, template)
    pod = Map({"spec": spec}, place(template))
    fields.inherit_metadata(pod, fields.map_at(run.spec, "podMetadata"))
    fields.inherit_metadata(pod, fields.map_at(template, "metadata"))
    return _finished(pod, run, [run.spec, template], call.variables)


def agent(run: Workflow) -> Json | None:
    """Return the pod that runs HTTP and plugin templates. It is placed as the workflow says."""
    spec = _own_spec(fields.sized("10m", "64M", "100m", "256M"))
    _place(spec, run, {}, {})
    pod = Map({"spec": spec}, place(run.spec))
    fields.inherit_metadata(pod, fields.map_at(run.spec, "podMetadata"))
    fields.add_metadata(pod, "labels", {"workflows.argoproj.io/component": "agent"})
    return _finished(pod, run, [run.spec], run.variables)


def collects_artifacts(run: Workflow, leaves: list[TemplateCall]) -> bool:
    default = dig(run.spec, "artifactGC", "strategy")
    artifacts = [
        artifact
        for call in leaves
        for artifact in fields.maps_at(fields.map_at(call.template, "outputs"), "artifacts")
    ]
    strategies = [dig(artifact, "artifactGC", "strategy") or default for artifact in artifacts]
    return any(strategy and strategy != "Never" for strategy in strategies)


def artifact_collector(run: Workflow) -> Json | None:
    """Return the pod that deletes artifacts. It gets nothing of the workflow's placement."""
    settings = fields.map_at(run.spec, "artifactGC")
    pod = Map({"spec": _own_spec(fields.sized("50m", "32Mi", "100m", "64Mi"))}, place(run.spec, "artifactGC"))
    fields.inherit_metadata(pod, fields.map_at(settings, "podMetadata"))
    fields.add_metadata(pod, "labels", {"workflows.argoproj.io/component": "artifact-gc"})
    return _finished(pod, run, [settings], run.variables)


def _own_spec(resources: Json) -> Json:
    main = {
        "name": "main",
        "image": "argoexec",
        "resources": resources,
        "securityContext": _CONTAINER_SECURITY,
    }
    spec = {"containers": [main], "securityContext": _POD_SECURITY, "restartPolicy": "Never"}
    return copy(spec, at=_CONTROLLER)


def _place(spec: Json, run: Workflow, template: Json, boundary: Json) -> None:
    """Set each placement field from the nearest level that has it. The levels are never merged."""
    for owner in (run.spec, boundary, template):
        for key in INHERITED:
            # An empty affinity counts, since it is a pointer.
            if owner.get(key) or (key == "affinity" and owner.get(key) is not None):
                fields.put_all(spec, owner, [key])
    fields.put_all(spec, run.spec, ["schedulerName"])
    if run.spec.get("podPriorityClassName"):
        fields.put_as(spec, "priorityClassName", run.spec, "podPriorityClassName")
    fields.put_all(
        spec, template, [key for key in ("schedulerName", "priorityClassName") if template.get(key)]
    )


def _executor(run: Workflow, call: TemplateCall, name: str) -> Json:
    container: Json = copy({"name": name, "image": "argoexec"}, at=_CONTROLLER)
    if call.kind == "resource":
        container["securityContext"] = copy(_CONTAINER_SECURITY, at=_CONTROLLER)
    fields.put_all(container, fields.map_at(run.controller, "executor"), ("resources", "securityContext"))
    return container


def _main_containers(run: Workflow, call: TemplateCall) -> list[Json]:
    body = fields.map_at(call.template, call.kind)
    fields.check_keys(body, ("resources",), f"a {call.kind}", f"the template, beside {call.kind}")
    if call.kind == "containerSet":
        containers = copy(fields.maps_at(body, "containers"))
        for container in containers:
            mounts = [*fields.maps_at(container, "volumeMounts"), *fields.maps_at(body, "volumeMounts")]
            container["volumeMounts"] = mounts
    elif call.kind in ("container", "script"):
        containers = [copy(body)]
        containers[0]["name"] = "main"
    else:
        containers = [_executor(run, call, "main")]
    defaults = fields.map_at(run.controller, "mainContainer")
    return [strategic.merged(defaults, strategic.without_unset(container)) for container in containers]


def _has_wait_container(run: Workflow, call: TemplateCall) -> bool:
    if call.kind != "resource":
        return call.kind != "data"
    return bool(dig(call.template, "archiveLocation", "archiveLogs") or run.spec.get("archiveLogs"))


def _add_volumes(spec: Json, run: Workflow, template: Json) -> None:
    """Add the volumes that the pod mounts: the template's, else the workflow's, else its claims."""
    claims = []
    for claim in fields.maps_at(run.spec, "volumeClaimTemplates"):
        name = fields.text_at(fields.map_at(claim, "metadata"), "name")
        claims.append(fields.claimed_volume(name, fields.map_at(claim, "spec"), place(claim)))
    volumes = [*fields.maps_at(template, "volumes"), *fields.maps_at(run.spec, "volumes"), *claims]
    mounted = fields.mounted_names(spec)
    fields.add_named(
        spec, "volumes", [volume for volume in volumes if fields.text_at(volume, "name") in mounted]
    )


def _finished(pod: Json, run: Workflow, patchers: list[Json], known: Mapping[str, str]) -> Json | None:
    """Return a pod with its variables filled in, and each podSpecPatch applied in order."""
    fields.add_metadata(
        pod, "labels", {"workflows.argoproj.io/workflow": run.variables["workflow.name"][:63]}
    )
    _trim_containers(pod["spec"])
    pod = variables.fill(pod, known)
    for owner in patchers:
        at = place(owner, "podSpecPatch")
        written = fields.text_at(owner, "podSpecPatch")
        patch = _parsed_patch(written, at, known)
        if any(variables.UNKNOWN in key for key in patch):
            run.ledger.add(variables.unknown("podSpecPatch", at))
            return None
        pod["spec"] = strategic.merged(pod["spec"], patch)
        _trim_containers(pod["spec"])
    return pod


def _parsed_patch(written: str, at: Location, known: Mapping[str, str]) -> Json:
    text = variables.fill_text(written, known)
    try:
        return variables.parse_map(text, at, "podSpecPatch")
    except InputError:
        if variables.UNKNOWN not in text:
            raise
        return {variables.UNKNOWN: None}


def _trim_containers(spec: Json) -> None:
    for key in ("containers", "initContainers"):
        trimmed = []
        for container in fields.maps_at(spec, key):
            kept = Map(at=place(container))
            fields.put_all(kept, container, _CONTAINER_KEYS)
            trimmed.append(kept)
        spec[key] = trimmed
