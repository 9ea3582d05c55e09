"""Who owns the pods of a real cluster, up to the object that someone deployed."""

from __future__ import annotations

import re
from collections.abc import Iterable

from placeproof.data import Json, dig, mapping, maps, text_at
from placeproof.model.objects import namespace_of

Owner = tuple[str, str]  # a kind and a name
# These name a ReplicaSet for its owner and for the hash that its pods have in a label.
_HASH_LABELS = {"rollouts-pod-template-hash": "Rollout", "pod-template-hash": "Deployment"}
_OF_CRON_JOB = re.compile(r"(.+)-[23]\d{7}")  # its time, in minutes since 1970


def owner_of(item: Json) -> Owner | None:
    """Return an object's controller, or else its first owner."""
    references = maps(item, "metadata", "ownerReferences")
    chosen = next((own for own in references if own.get("controller")), references[0] if references else None)
    return (text_at(chosen, "kind"), text_at(chosen, "name")) if chosen else None


def is_static(pod: Json) -> bool:
    """Return whether a kubelet runs a pod from a file of its own, so that no scheduler ever sees it."""
    owner = owner_of(pod)
    is_mirror = "kubernetes.io/config.mirror" in mapping(pod, "metadata", "annotations")
    return is_mirror or (owner is not None and owner[0] == "Node")


class Owners:
    """The objects of one dump."""

    def __init__(self, items: Iterable[Json]) -> None:
        self._objects = {
            (namespace_of(item), item["kind"], str(dig(item, "metadata", "name"))): item for item in items
        }

    def find(self, pod: Json, owner: Owner) -> Json | None:
        return self._objects.get((namespace_of(pod), *owner))

    def above(self, pod: Json) -> tuple[Owner, ...]:
        """Return a pod's owner, that one's owner, and so on. Where the dump lacks one, its name may tell."""
        chain: list[Owner] = []
        owner = owner_of(pod)
        while owner and owner not in chain:
            chain.append(owner)
            item = self.find(pod, owner)
            owner = owner_of(item) if item else _by_name(owner, pod)
        return tuple(chain)


def _by_name(owner: Owner, pod: Json) -> Owner | None:
    kind, name = owner
    if kind == "ReplicaSet":
        for label, maker in _HASH_LABELS.items():
            suffix = f"-{text_at(pod, 'metadata', 'labels', label)}"
            if suffix != "-" and name.endswith(suffix):
                return maker, name.removesuffix(suffix)
    scheduled = _OF_CRON_JOB.fullmatch(name) if kind == "Job" else None
    return ("CronJob", scheduled[1]) if scheduled else None
