"""What a dump shows of some running pods."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from placeproof.data import Json, dig, fingerprint, mapping, text_at
from placeproof.model.labels import selects
from placeproof.model.owners import owner_of


@dataclass(frozen=True, kw_only=True)
class Running:
    """What a dump shows of the pods that one template stands for."""

    replicas: tuple[Json, ...]  # as they were dumped
    owners: tuple[tuple[str, str], ...]  # each kind and name, from the pod's own owner to the top one
    owner_template: Json | None  # the pod template that their owner has now, if the dump shows it
    is_top_seen: bool  # whether it shows that their top owner has no owner itself
    stated_replicas: int | None = None  # of their Deployment or StatefulSet, if the dump has that
    budgets: tuple[Json, ...] = ()  # the dump's disruption budgets in their namespace
    classes: tuple[Json, ...] = ()  # stand-ins for the classes that the dump's pods name
    annotations: frozenset[str] | None = None  # the only keys that a snapshot has kept

    @property
    def is_owner_seen(self) -> bool:
        return self.owner_template is not None

    @property
    def node_names(self) -> list[str]:
        """The node of each replica. It is empty for one that is Pending."""
        return [text_at(pod, "spec", "nodeName") for pod in self.replicas]

    @property
    def is_unmarked_task(self) -> bool:
        """Flyte 2 does not write on a pod whether its task is interruptible."""
        return any(kind == "TaskAction" for kind, _ in self.owners)

    @cached_property
    def labels(self) -> list[Json]:
        """Each distinct set of labels among the replicas."""
        every = (mapping(pod, "metadata", "labels") for pod in self.replicas)
        return list({fingerprint(labels): labels for labels in every}.values())

    def has_annotation(self, key: str, value: str) -> bool | None:
        """Return None if a snapshot has dropped such annotations, or if only some replicas have it."""
        if self.annotations is not None and key not in self.annotations:
            return None
        answers = {dig(pod, "metadata", "annotations", key) == value for pod in self.replicas}
        return answers.pop() if len(answers) == 1 else None


def lasting_count(selector: Json, groups: Iterable[Running]) -> int:
    """Return how many pods a selector picks for good. During a rollout it picks more or fewer."""
    by_keeper: dict[object, list[Running]] = defaultdict(list)
    for running in groups:
        keeper = next((owner for owner in running.owners if owner[0] != "ReplicaSet"), None)
        by_keeper[keeper or running.owners].append(running)
    return sum(_count_of_keeper(selector, own) for own in by_keeper.values())


def _count_of_keeper(selector: Json, groups: Sequence[Running]) -> int:
    answers = {selects(selector, labels) for running in groups for labels in running.labels}
    if True not in answers:
        return 0
    stated = groups[0].stated_replicas
    # A StatefulSet's pod comes back under its name. One that is missing may have another role's labels.
    is_stateful = any(kind == "StatefulSet" for kind, _ in groups[0].owners)
    if False not in answers and stated is not None and not is_stateful:
        return stated
    names_by_owner: dict[object, set[str]] = defaultdict(set)  # a pod may have been dumped twice
    for pod in (pod for running in groups for pod in running.replicas):
        metadata = mapping(pod, "metadata")
        is_lasting = not metadata.get("deletionTimestamp") or (is_stateful and stated is not None)
        if is_lasting and selects(selector, mapping(metadata, "labels")):
            names_by_owner[owner_of(pod)].add(text_at(metadata, "name"))
    seen = max(map(len, names_by_owner.values()), default=0)
    return seen if stated is None else min(seen, stated)
