"""A pod of a workload: what rules select and reports list."""

from __future__ import annotations

from dataclasses import dataclass

from placeproof.data import Json
from placeproof.errors import input_error
from placeproof.model import queues
from placeproof.model.template import Template


@dataclass(frozen=True, kw_only=True)
class Pod:
    """A template in its workload: what rules select and reports list."""

    id: str
    workload: str
    variant: tuple[str, ...] = ()
    interruptible: bool = False
    judge_as: str | None = None
    template: Template
    objects: tuple[Json, ...] = ()  # the workload's own claims, quotas and the like
    notes: tuple[str, ...] = ()

    @property
    def manifest(self) -> Json:
        return self.template.pod

    def check_scheduler(self) -> None:
        if not self.judge_as and (other := queues.foreign_scheduler(self.template)):
            cause = f"{self.id} cannot be judged: it is meant for {other}, which placeproof does not run"
            fix = "To ask kube-scheduler anyway, add 'judgeAs: default-scheduler' (with -f, --judge-as)."
            raise input_error(self.template.at, cause, fix)


def identity(pod: Pod) -> Json:
    return {"id": pod.id, "workload": pod.workload, "variant": list(pod.variant), "role": pod.template.role}
