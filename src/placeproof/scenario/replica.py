"""One pod in a scenario, and what has become of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from placeproof.admission import Draft
from placeproof.data import Json, dig, place
from placeproof.model import podspec
from placeproof.model.objects import name_of, namespace_of
from placeproof.model.pod import Pod
from placeproof.model.template import Template
from placeproof.scenario.owners import SCALABLE
from placeproof.scheduler import manifests, probes
from placeproof.scheduler.instance import Ref

Fate = Literal["waiting", "bound", "gated", "rejected", "evicted", "preempted", "deleted"]


@dataclass(eq=False)
class Replica:
    label: str
    pod: Pod
    body: Json  # as it was last submitted, under its name in the cluster
    owner: str = ""  # equal for the replicas of one controller that a PodDisruptionBudget can count
    ordinal: int = 0
    pinned_to: str = ""  # the node that the DaemonSet controller made it for
    dumped: bool = False
    admitted: Json | None = None
    forms: Sequence[Draft] = ()  # in which it could leave admission; the scenario goes on with the first
    fate: Fate = "waiting"
    node: str = ""
    message: str = ""
    rivals: frozenset[str] = frozenset()  # the nodes that tied for it, its own included
    deadline: int | None = None  # seconds that the eviction controller gave it
    was_preempted: bool = False  # unlike its fate, this outlasts a later deletion
    refused_in: int = -1  # the world's epoch when the scheduler last refused it
    names: list[str] = field(default_factory=list)  # every name that it has had

    def take(self, forms: Sequence[Draft]) -> None:
        """Take admission's answer."""
        self.forms = forms
        if forms[0].refusal:
            self.fate = "rejected"
            self.message = forms[0].refusal
            return
        self.admitted = forms[0].pod
        self.body = probes.resubmittable(forms[0].pod)
        if podspec.scheduling_gates(self.body):
            self.fate = "gated"

    @property
    def key(self) -> str:
        return f"{namespace_of(self.body)}/{self.body['metadata']['name']}"

    @property
    def priority(self) -> int:
        value = dig(self.admitted, "spec", "priority")
        return value if isinstance(value, int) else 0

    @property
    def is_daemon(self) -> bool:
        is_marked = bool(dig(self.body, "metadata", "annotations", manifests.DAEMON))
        return self.pod.template.kind == "DaemonSet" or is_marked

    @property
    def doomed(self) -> bool:
        """Return whether it was given time to leave. No result may depend on whether that has run out."""
        return bool(self.deadline) and self.fate in ("bound", "evicted")

    def __str__(self) -> str:
        if self.doomed:
            return f"is on {self.node}, to be evicted after {self.deadline}s"
        state = {
            "waiting": "is Pending",
            "bound": f"is on {self.node}",
            "gated": "is held by a scheduling gate",
            "rejected": "was rejected",
            "evicted": f"was evicted from {self.node} at once",
            "preempted": f"was preempted on {self.node}",
            "deleted": "was deleted",
        }[self.fate]
        return f"{state}: {self.message}" if self.message else state


def from_dump(item: Json, loaded: Mapping[Ref, Json]) -> Replica:
    """Return the replica for a dump's running pod. `loaded` holds the pod that stands for it."""
    name = name_of(item)
    node = podspec.node_name(item)
    body = loaded["Pod", namespace_of(item), name]
    owner = body["metadata"]["annotations"].get(manifests.OWNER, "")
    pod = Pod(id=name, workload=name, template=Template(pod=item, kind="Pod", name=name, at=place(item)))
    return Replica(
        f"{namespace_of(item)}/{name}",
        pod,
        body,
        owner=owner if owner.startswith(SCALABLE) else "",
        dumped=True,
        admitted=item,
        fate="bound",
        node=node,
        rivals=frozenset([node]),
        names=[name],
    )
