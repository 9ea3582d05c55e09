"""What KServe's webhook adds to a pod: containers that fetch the model or log requests, and a selector."""

from __future__ import annotations

from collections.abc import Iterator

from placeproof.data import Json, copy, mapping, place, text_at, texts_at
from placeproof.errors import Location
from placeproof.gitops.context import Context
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt, Effect, assumed
from placeproof.model.shapes import child, items
from placeproof.model.unread import title
from placeproof.workloads.kinds import fields, references, strategic
from placeproof.workloads.kinds.kserve.runtimes import GROUP
from placeproof.workloads.kinds.kserve.settings import Settings, resources_in

_WEBHOOK = Location(note="KServe's webhook")
_GKE_ACCELERATOR = "serving.kserve.io/gke-accelerator"
_SECURITY = {"runAsNonRoot": True, "allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def apply(pod: Json, component: Json, model: Json, config: Settings, context: Context) -> None:
    spec = pod["spec"]
    annotations = mapping(pod, "metadata", "annotations")
    limits = [mapping(container, "resources", "limits") for container in spec["containers"]]
    if _GKE_ACCELERATOR in annotations and any("nvidia.com/gpu" in sizes for sizes in limits):
        selector = child(spec, "nodeSelector")
        fields.put_as(selector, "cloud.google.com/gke-accelerator", annotations, _GKE_ACCELERATOR)
    for uri, at in _storage_uris(component, model):
        _add_storage(spec, uri, at, config, context)
    if component.get("logger") is not None or component.get("batcher") is not None:
        fields.add_named(spec, "containers", [_container("agent", resources_in(config.sections["agent"]))])
    own_volumes = [name for name in sorted(fields.mounted_names(spec)) if name.startswith("kserve-")]
    fields.add_operator_volumes(spec, own_volumes)


def cache_doubts(
    item: Json, component: Json, model: Json, config: Settings, context: Context
) -> Iterator[Doubt]:
    """Yield a doubt if a predictor may get its model from a cache, whose claim is tied to some nodes."""
    annotations = mapping(item, "metadata", "annotations")
    if f"{GROUP}/disable-localmodel" in annotations or not config.sections["localModel"].get("enabled"):
        return
    folders = [f"{uri.removesuffix('/')}/" for uri, _ in _storage_uris(component, model)]
    group = annotations.get(f"{GROUP}/nodegroup")
    caches = references.visible_to(context, GROUP, "LocalModelNamespaceCache", item)
    for cache in (*caches, *context.all_of(GROUP, "LocalModelCache")):
        source = text_at(cache, "spec", "sourceModelUri").removesuffix("/")
        groups = [name for name, _ in texts_at(cache, "spec", "nodeGroups")]
        if any(folder.startswith(f"{source}/") for folder in folders) and group in (None, *groups):
            cause = f"{title(cache)} ties this predictor to a node group, and it is judged without that"
            yield assumed(Code.UNKNOWN_VOLUME, cause, place(cache), could=Effect.KEEP_OFF)


def _storage_uris(component: Json, model: Json) -> list[tuple[str, Location]]:
    """Return where a component's models are kept, and where each of those is written."""
    holders = [(model, "storageUri"), *((entry, "uri") for entry in fields.maps_at(component, "storageUris"))]
    for container in fields.maps_at(component, "containers"):
        variables = fields.maps_at(container, "env")
        holders += [(variable, "value") for variable in variables if variable.get("name") == "STORAGE_URI"]
    uris = [(fields.text_at(holder, key), place(holder, key)) for holder, key in holders if holder.get(key)]
    if model.get("storage") is not None:
        uris.append(("s3://", place(model, "storage")))
    return uris


def _add_storage(spec: Json, uri: str, at: Location, config: Settings, context: Context) -> None:
    settings = config.sections["storageInitializer"]
    scheme, _, path = uri.partition("://")
    if scheme == "pvc":
        claim = {"claimName": path.partition("/")[0]}
        volumes = items(spec, "volumes")
        if all(volume.get("persistentVolumeClaim") != claim for volume in volumes):
            volumes.append(
                copy({"name": f"kserve-pvc-{len(volumes)}", "persistentVolumeClaim": claim}, at=at)
            )
    elif scheme == "oci" and settings.get("enableModelcar"):
        cpu = settings.get("cpuModelcar") or "10m"
        memory = settings.get("memoryModelcar") or "15Mi"
        fields.add_named(spec, "containers", [_container("modelcar", fields.sized(cpu, memory, cpu, memory))])
    else:
        resources = strategic.merged(resources_in(settings), _custom_resources(uri, context))
        fields.add_named(spec, "initContainers", [_container("storage-initializer", resources)])


def _custom_resources(uri: str, context: Context) -> Json:
    """Return the resources of the ClusterStorageContainer that takes a URI by its prefix, if one is given."""
    for storage in context.all_of(GROUP, "ClusterStorageContainer"):
        spec = fields.map_at(storage, "spec")
        prefixes = [fields.text_at(entry, "prefix") for entry in fields.maps_at(spec, "supportedUriFormats")]
        is_used = not storage.get("disabled") and spec.get("workloadType") in (None, "initContainer")
        if is_used and any(prefix and uri.startswith(prefix) for prefix in prefixes):
            context.mark_used(storage)
            return fields.map_at(spec, "container", "resources")
    return {}


def _container(name: str, resources: Json) -> Json:
    container = {
        "name": name,
        "image": f"kserve/{name}",
        "resources": resources,
        "securityContext": _SECURITY,
    }
    return copy(container, at=_WEBHOOK)
