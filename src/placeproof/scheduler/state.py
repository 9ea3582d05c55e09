"""Brings a plane to a cluster's state, by changing only what differs from the last one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import groupby

from placeproof.controlplane import components
from placeproof.controlplane.api import KINDS, collection_of, each, url, url_of
from placeproof.controlplane.base import Plane
from placeproof.data import Json, Map, dig, mapping, place
from placeproof.errors import Problem, Problems, input_error
from placeproof.model.cluster import Node
from placeproof.model.objects import APPLIED
from placeproof.model.parameters import is_out_of_reach
from placeproof.model.remarks import Remark
from placeproof.scheduler import fields, manifests, sync
from placeproof.scheduler.instance import Ref, ref
from placeproof.scheduler.quotas import Quotas
from placeproof.scheduler.sentinels import Sentinels

SYSTEM_PRIORITIES = {"system-node-critical": 2_000_001_000, "system-cluster-critical": 2_000_000_000}
BLANK = "placeproof-blank"
VOLUMES = {"PersistentVolume", "PersistentVolumeClaim", "StorageClass"}
# Dumped pods were admitted once already, so they go in before anything that could change or refuse them.
_GUARDS = ("LimitRange", "ResourceQuota", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
_MUTATING = ("MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding")
_ORDER = [*(kind for kind in APPLIED if kind not in _GUARDS), "Pod", "ConfigMap", *_GUARDS, *_MUTATING]


def index(*groups: Iterable[Json]) -> dict[Ref, Json]:
    """Return users' objects as they will be applied. As with kubectl apply, the last of a name wins."""
    objects = {ref(item): item for group in groups for item in map(manifests.applied, group)}
    objects = {key: item for key, item in objects.items() if not is_out_of_reach(item)}
    for name in SYSTEM_PRIORITIES:
        objects.pop(("PriorityClass", "", name), None)
    return objects


class State:
    def __init__(
        self, plane: Plane, running: components.Components, barriers: Sentinels, quotas: Quotas
    ) -> None:
        self._plane = plane
        self._api = plane.api
        self._running = running
        self._barriers = barriers
        self._quotas = quotas
        self.nodes: dict[str, Node] = {}
        self.objects: dict[Ref, Json] = {}
        self.dropped_fields: dict[Ref, Remark] = {}
        self._changed: set[str] = set()  # the kinds that have changed since the schedulers were told
        self._unseen: set[str] = set()  # the same, for admission

    def take_changes(self) -> set[str]:
        """Return the kinds that have changed since the last call."""
        changed = self._changed
        self._changed = set()
        return changed

    def note_write(self, key: Ref, *, deleted: bool) -> None:
        """Record a write that someone else has made."""
        self._touch([key[0]])
        if deleted:  # if it is a dump's pod, the next load restores it
            self.objects.pop(key, None)

    def adopt(self, nodes: Mapping[str, Node], objects: Mapping[Ref, Json], changed: Iterable[str]) -> None:
        """Take these to be what is on the plane, after someone else has changed some kinds."""
        self.nodes = dict(nodes)
        self.objects = dict(objects)
        self.dropped_fields = {key: note for key, note in self.dropped_fields.items() if key in objects}
        self._touch(changed)
        self._sync_admission()

    def _touch(self, kinds: Iterable[str]) -> None:
        kinds = set(kinds)
        self._changed |= kinds
        self._unseen |= kinds

    def set_nodes(self, nodes: Iterable[Node]) -> None:
        wanted = {node.name: node for node in nodes}
        changed = [node for name, node in wanted.items() if self.nodes.get(name) != node]
        gone = self.nodes.keys() - wanted.keys()
        if changed or gone:
            self._changed.add("Node")
        each(self._remove_node, gone, "removing nodes")
        _gathered(each(self._put_node, changed, "registering nodes"))

    def set_objects(self, objects: Mapping[Ref, Json], running: Iterable[Json] = ()) -> None:
        """Make these the only objects, beside the dumped pods in `running`."""
        wanted = dict(objects)
        priorities: dict[str, object] = {**SYSTEM_PRIORITIES}
        for (kind, _, name), item in objects.items():
            if kind == "PriorityClass":
                priorities |= dict.fromkeys(
                    [name, ""] if item.get("globalDefault") else [name], item.get("value")
                )
        for pod in running:
            wanted |= {ref(item): item for item in manifests.running(pod, priorities) if item}
        if any(key[0] == "Pod" and self.objects.get(key) != item for key, item in wanted.items()):
            self._converge({key: _unguarded(item) for key, item in wanted.items() if key[0] not in _GUARDS})
        self._converge(wanted)

    def keep_only(self, objects: Mapping[Ref, Json]) -> None:
        """Make these the only objects. Volumes that are already bound stay so."""
        self._converge(objects, fresh_volumes=False)

    def _sync_admission(self) -> None:
        unseen = self._unseen
        self._unseen = set()
        if "ResourceQuota" in unseen:
            self._quotas.adopt()
        self._barriers.sync(unseen)

    def _converge(self, wanted: Mapping[Ref, Json], *, fresh_volumes: bool = True) -> None:
        stale = {key for key, item in self.objects.items() if wanted.get(key) != item}
        if fresh_volumes and any(key[0] in VOLUMES for key in stale):
            # The controller has bound them to each other, so they start again together.
            stale |= {key for key in self.objects if key[0] in VOLUMES - {"StorageClass"}}
        new = [key for key in wanted if key in stale or key not in self.objects]
        if stale or new:
            self._quotas.lift()
        touched = {key[0] for key in (*stale, *new)}
        for kind, keys in reversed(_by_kind(stale)):
            each(self._remove, keys, f"removing {KINDS[kind].plural}")
            self._touch([kind])
        for kind, keys in _by_kind(new):
            self._prepare(kind, wanted, touched)
            for namespace in {key[1] for key in keys} - {""}:
                self._prepare_namespace(kind, wanted[next(key for key in keys if key[1] == namespace)])
            self._touch([kind])
            what = f"creating {'running pods' if kind == 'Pod' else KINDS[kind].plural}"
            _gathered(each(self._put, [wanted[key] for key in keys], what))
        if "StorageClass" in touched:
            self._await_classes(wanted)
        if "ConfigMap" in touched:
            self._barriers.await_parameters()
        self._sync_admission()

    def _prepare(self, kind: str, wanted: Mapping[Ref, Json], touched: set[str]) -> None:
        if kind == "Pod":
            self._sync_admission()
        elif kind.endswith("AdmissionPolicy") and _reads_config_maps(wanted):
            self._barriers.await_parameters()
        elif kind == "PersistentVolumeClaim":
            if "StorageClass" in touched:
                touched.remove("StorageClass")
                self._await_classes(wanted)
            self._running.ensure(components.VOLUMES)
            with sync.volumes_seen(self._api, self._barriers.stamp()):
                pass

    def _await_classes(self, wanted: Mapping[Ref, Json]) -> None:
        self._running.stop(components.VOLUMES.name)  # started afresh, it knows the classes
        marks = [f"storageclass.{beta}kubernetes.io/is-default-class" for beta in ("", "beta.")]
        self._barriers.default_class(
            {
                name
                for (kind, _, name), item in wanted.items()
                if kind == "StorageClass"
                and "true" in map(mapping(item, "metadata", "annotations").get, marks)
            }
        )

    def _prepare_namespace(self, kind: str, item: Json) -> None:
        namespace = ref(item)[1]
        refusal = self._barriers.account(namespace)
        if refusal:
            raise input_error(
                place(item), f"the API server refuses this namespace: {refusal.message}", "Rename it."
            )
        if kind in ("LimitRange", "ResourceQuota"):
            # In a namespace with none, admission falls back on a copy that it may keep for 30 s.
            self._api.ensure(manifests.bare(kind, BLANK, namespace))

    def _put_node(self, node: Node) -> Problem | None:
        old = self.nodes.get(node.name)
        body = manifests.node(node)
        if node.name in self._plane.workers:
            self._plane.configure_worker(node)
        elif old and (old.labels, old.allocatable) == (node.labels, node.allocatable):
            self._api.patch(f"{url_of(body)}/status", {"status": body["status"]})
            reply = self._api.request("PATCH", url_of(body), {"spec": body["spec"]})
            if not reply.ok:
                return Problem(node.at, f"the API server refuses this node: {reply.message}", "Correct it.")
        else:
            if old:
                self._remove_node(node.name)
            reply = self._api.request("POST", url("Node"), body)
            if not reply.ok:
                return Problem(node.at, f"the API server refuses this node: {reply.message}", "Correct it.")
        self.nodes[node.name] = node
        return None

    def _remove_node(self, name: str) -> None:
        self._api.delete(url("Node", name=name))
        del self.nodes[name]

    def _put(self, item: Json) -> Problem | None:
        kind, _, name = ref(item)
        # A dump may come from a newer version, whose pods have fields that this one does not know.
        strictness = "Ignore" if kind == "Pod" else "Strict"
        reply = self._api.request("POST", collection_of(item), item, fieldValidation=strictness)
        if kind == "Namespace" and reply.status == 409:  # namespaces are never deleted, only cleared
            reply = self._api.request("PUT", url_of(item), item, fieldValidation=strictness)
        if reply.status == 404:
            cause = f"Kubernetes {self._plane.version} has no {kind} in {item['apiVersion']}"
            return Problem(place(item), cause, "Change its apiVersion, or the cluster's version.")
        if reply.ok:
            self.objects[ref(item)] = item
            dropped = kind != "Pod" and fields.dropped_from_object(item, reply.body, self._plane.version)
            if dropped:
                self.dropped_fields[ref(item)] = dropped
            if "status" in item:
                reply = self._api.request("PATCH", f"{url_of(item)}/status", {"status": item["status"]})
        if not reply.ok:
            return Problem(
                place(item), f"the API server refuses the {kind} {name!r}: {reply.message}", "Correct it."
            )
        return None

    def _remove(self, key: Ref) -> None:
        item = self.objects[key]
        if key[0] == "Namespace":
            self._api.must("PUT", url_of(item), manifests.bare("Namespace", key[2]))
        else:
            self._api.delete(url_of(item))
        del self.objects[key]
        self.dropped_fields.pop(key, None)


def _reads_config_maps(objects: Mapping[Ref, Json]) -> bool:
    return any(dig(item, "spec", "paramKind", "kind") == "ConfigMap" for item in objects.values())


def _unguarded(item: Json) -> Json:
    if item["kind"] != "Namespace":
        return item
    return Map(manifests.bare("Namespace", item["metadata"]["name"]), place(item))


def _by_kind(keys: Iterable[Ref]) -> list[tuple[str, list[Ref]]]:
    ordered = sorted(keys, key=lambda key: (_ORDER.index(key[0]), key))
    return [(kind, list(group)) for kind, group in groupby(ordered, key=lambda key: key[0])]


def _gathered(refusals: list[Problem | None]) -> None:
    problems = Problems()
    problems.found += filter(None, refusals)
    problems.check()
