"""Pods of a Kubeflow Trainer TrainJob. It patches the JobSet of its runtime, and JobSet makes the pods."""

from __future__ import annotations

from dataclasses import replace

from placeproof.data import Json, Map, copy, mapping, maps, place
from placeproof.errors import input_error, suggest
from placeproof.gitops.context import Context
from placeproof.model import queues
from placeproof.model.account import Account
from placeproof.model.codes import Code
from placeproof.model.objects import name_of, namespace_of
from placeproof.model.remarks import Effect, Ledger, assumed
from placeproof.model.shapes import child, count, items
from placeproof.model.template import Claim, Rendered
from placeproof.model.unread import not_judged
from placeproof.workloads.kinds import fields, jobset, references, strategic

_GROUP = "trainer.kubeflow.org"
_ANCESTOR = f"{_GROUP}/trainjob-ancestor-step"
# The field for patches has had three names, in Trainer 2.0, 2.1 and 2.2.
_PATCH_KEYS = ("podSpecOverrides", "podTemplateOverrides", "runtimePatches")
_PATCH_HOME = "a replicated job's pod template in runtimePatches"
_PATCHABLE = ("nodeSelector", "affinity", "tolerations", "schedulingGates", "volumes", "containers")
_PLUGIN_VOLUMES = {
    "mpi": ("mpi-ssh-auth", "mpi-hostfile"),
    "flux": ("flux-install", "flux-curve", "shared-memory", "spack-install"),
}
_NO_POLICY: Json = {}  # an empty mlPolicy is not the same
_TO_POD_SPEC = ("template", "spec", "template", "spec")
_RUNTIME_HOME = "the runtime's pod template, since a patch cannot set it"


def render(item: Json, context: Context) -> Rendered:
    spec = fields.required(item, "spec")
    trainer = fields.map_at(spec, "trainer")
    fields.check_keys(spec, ("runtimeRef", "trainer", *_PATCH_KEYS), "a TrainJob", _PATCH_HOME)
    fields.check_keys(trainer, ("numNodes", "resourcesPerNode"), "a trainer", _PATCH_HOME)
    if "resources" in trainer:
        cause = "a trainer has no resources"
        raise input_error(place(trainer, "resources"), cause, "Write resourcesPerNode.")
    reference = fields.required(spec, "runtimeRef", "Name the job's training runtime here.")
    kind = fields.text_at(reference, "kind", "ClusterTrainingRuntime")
    runtime_name = fields.text_at(reference, "name")
    runtime_object = references.find(context, _GROUP, kind, runtime_name, item)
    if runtime_object is None:
        note = references.missing(context, _GROUP, kind, runtime_name, place(reference))
        context.account.add(not_judged(item, note))
        return Rendered()
    runtime = fields.required(runtime_object, "spec")
    job_set = copy(fields.required(runtime, "template"))
    fields.inherit_metadata(job_set, spec)  # before 2.2, spec.labels and spec.annotations were the JobSet's
    for patch in _patches(spec):
        _check_patch(patch, job_set)
        _give_way(patch, job_set, context.account)
        job_set = strategic.merged(job_set, strategic.without_unset(patch))
    policy = _NO_POLICY if runtime.get("mlPolicy") is None else fields.map_at(runtime, "mlPolicy")
    for job in fields.maps_at(fields.map_at(job_set, "spec"), "replicatedJobs"):
        _apply_trainer(job, trainer, policy, context.account)
        pod_spec = fields.map_at(job, *_TO_POD_SPEC)
        for plugin, names in _PLUGIN_VOLUMES.items():
            if policy.get(plugin) is not None:
                fields.add_operator_volumes(pod_spec, names)
    child(job_set, "metadata").update(name=name_of(item), namespace=namespace_of(item))
    job_set["kind"] = item["kind"]
    rendered = jobset.render(job_set, context)
    queue = _gang_scheduler(runtime) or queues.queue_of(job_set)
    rendered.templates = [replace(template, queue=template.queue or queue) for template in rendered.templates]
    return rendered


def _patches(spec: Json) -> list[Json]:
    """Return the job's patches of the JobSet, in order. The older forms are put into the newest."""
    patches = []
    for override in fields.maps_at(spec, "podSpecOverrides"):
        pod_spec = copy(override)
        pod_spec.pop("targetJobs", None)
        patches.append(_for_targets(override, {"spec": pod_spec}))
    for override in fields.maps_at(spec, "podTemplateOverrides"):
        fields.check_keys(override, ("targetJobs", "spec"), "an override", "its spec")
        patches.append(_for_targets(override, {key: override.get(key) for key in ("metadata", "spec")}))
    for patch in fields.maps_at(spec, "runtimePatches"):
        patches.append(fields.map_at(patch, "trainingRuntimeSpec", "template"))
    return patches


def _for_targets(override: Json, pod_template: Json) -> Json:
    jobs = [
        Map({"name": target.get("name"), "template": {"spec": {"template": pod_template}}}, place(target))
        for target in fields.maps_at(override, "targetJobs")
    ]
    return {"spec": {"replicatedJobs": jobs}}


def _give_way(patch: Json, job_set: Json, account: Account) -> None:
    """Let a patch override what the runtime and the earlier patches have set."""
    for job in maps(job_set, "spec", "replicatedJobs"):
        for patched in maps(patch, "spec", "replicatedJobs"):
            if patched.get("name") == job.get("name"):
                keys = mapping(patched, *_TO_POD_SPEC)
                account.gives_way(mapping(job, *_TO_POD_SPEC), *keys)


def _check_patch(patch: Json, job_set: Json) -> None:
    jobs = fields.maps_at(fields.map_at(job_set, "spec"), "replicatedJobs")
    names = [fields.text_at(job, "name") for job in jobs]
    for job in fields.maps_at(fields.map_at(patch, "spec"), "replicatedJobs"):
        name = fields.text_at(job, "name")
        if name not in names:
            cause = f"Trainer refuses this patch: the runtime has no replicated job {name!r}"
            raise input_error(place(job), cause, suggest(name, names))
        pod_spec = fields.map_at(job, *_TO_POD_SPEC)
        fields.check_keys(pod_spec, _PATCHABLE, "a TrainJob's patch", _RUNTIME_HOME)
        for container in fields.maps_at(pod_spec, "containers"):
            if "resources" in container:
                cause = "a TrainJob's patch has no resources"
                raise input_error(place(container, "resources"), cause, "Use trainer.resourcesPerNode.")


def _apply_trainer(job: Json, trainer: Json, policy: Json, ledger: Ledger) -> None:
    """Give a replicated job the count and the resources that the TrainJob asks for, if it trains."""
    is_trainer = mapping(job, "template", "metadata", "labels").get(_ANCESTOR) == "trainer"
    mpi = fields.map_at(policy, "mpi")
    launcher_is_node = fields.flag_at(mpi, "runLauncherAsNode")
    is_mpi_node = policy.get("mpi") is not None and job.get("name") == "node"
    job_spec = child(child(job, "template"), "spec")
    if is_trainer:
        job["replicas"] = 1
        nodes = count(policy, "numNodes", 1)
        if policy.get("mpi") is None:
            nodes = count(trainer, "numNodes", nodes)
        job_spec.update(parallelism=nodes, completions=nodes)
    if is_mpi_node and trainer.get("numNodes") is not None:
        nodes = count(trainer, "numNodes", 1)
        if launcher_is_node:
            nodes = max(nodes - 1, 1)
        job_spec.update(parallelism=nodes, completions=nodes)
    if not (is_trainer or (is_mpi_node and launcher_is_node)):
        return
    pod_spec = fields.map_at(job_spec, "template", "spec")
    if policy.get("flux") is not None:
        installer = {"name": "flux-installer", "image": "flux-view"}
        items(pod_spec, "initContainers").append(copy(installer, at=place(policy, "flux")))
    for container in fields.maps_at(pod_spec, "containers"):
        if container.get("name") == "node":
            fields.put_all(container, trainer, ["image"])
            _resize(container, trainer, ledger, has_policy=policy is not _NO_POLICY)


def _resize(container: Json, trainer: Json, ledger: Ledger, *, has_policy: bool) -> None:
    wanted = fields.map_at(trainer, "resourcesPerNode")
    if not wanted:
        return
    own = fields.map_at(container, "resources")
    container["resources"] = strategic.merged(own, wanted)
    at = place(trainer, "resourcesPerNode")
    if not has_policy:
        cause = "resourcesPerNode is applied, but Trainer 2.3 ignores it for a runtime with no mlPolicy"
        fix = "Add mlPolicy: {numNodes: 1} to the runtime."
        ledger.add(assumed(Code.ASSUMED_VERSION, cause, at, fix, could=Effect.MOVE))
    if container["resources"] == wanted:
        return
    cause = "resourcesPerNode is merged with the runtime's resources; before Trainer 2.3 it replaces them"
    fix = "Name every resource of the runtime's in resourcesPerNode."
    inherited = {name for side in own for name in mapping(own, side) if name not in mapping(wanted, side)}
    if any("/" in name for name in inherited):  # a device decides more than a size does
        ledger.add(assumed(Code.ASSUMED_VERSION, cause, at, fix, could=Effect.MOVE))
    else:
        ledger.add(assumed(Code.UNKNOWN_SIZE, cause, at, fix, could=Effect.CROWD))


def _gang_scheduler(runtime: Json) -> Claim | None:
    policy = fields.map_at(runtime, "podGroupPolicy")
    if policy.get("volcano") is not None:
        return Claim("Volcano", "Volcano (by podGroupPolicy)")
    if policy.get("coscheduling") is not None:
        return Claim("the coscheduling plugin", "the coscheduling plugin (by podGroupPolicy)")
    return None
