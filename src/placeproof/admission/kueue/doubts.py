"""What could make Kueue give a workload more than the given objects show."""

from __future__ import annotations

from collections.abc import Iterator

from placeproof.admission import matching
from placeproof.admission.kueue.flavors import flavor_names
from placeproof.admission.kueue.objects import Queues, name_of
from placeproof.data import Json, dig, mapping, maps, place
from placeproof.model.codes import Code
from placeproof.model.remarks import Caution, Doubt, Remark
from placeproof.model.unread import title

_FLAVOR_KEYS = {"nodeLabels": dict, "nodeTaints": list, "tolerations": list, "topologyName": str}


def of_queue(queue: Json, queues: Queues) -> Iterator[Remark]:
    """Yield the notes for every workload of a ClusterQueue."""
    yield from _admission_checks(queue, queues)
    yield from _lone_member(queue, queues)
    for name in flavor_names(queue):
        yield from _mistakes(queues.flavors[name])


def _lone_member(queue: Json, queues: Queues) -> Iterator[Remark]:
    """What a cohort lends can open a flavor, and its other queues are often in other teams' files."""
    cohort = queues.parent_of(queue)
    if cohort and name_of(cohort) not in queues.cohorts and len(queues.members_of(cohort)) == 1:
        cause = (
            f"{title(queue)} may borrow from the cohort {name_of(cohort)!r}, of which nothing else is given"
        )
        fix = "Add the cohort's other ClusterQueues, or its Cohort, to the cluster's objects."
        yield Caution(Code.LONE_QUEUE, cause, place(queue), fix)


def _mistakes(flavor: Json) -> Iterator[Remark]:
    """No API server sees a flavor, so a misspelt key would be dropped in silence."""
    spec = mapping(flavor, "spec")
    for key, value in spec.items():
        if key not in _FLAVOR_KEYS:
            cause = f"{title(flavor)} has the unknown key {key!r}"
            yield Doubt(Code.BAD_FLAVOR, cause, place(spec, key), f"Choose from: {', '.join(_FLAVOR_KEYS)}.")
        elif value is not None and not isinstance(value, _FLAVOR_KEYS[key]):
            cause = f"{title(flavor)} has a value of the wrong type under {key}"
            yield Doubt(Code.BAD_FLAVOR, cause, place(spec, key), "Correct it.")


def _admission_checks(queue: Json, queues: Queues) -> Iterator[Remark]:
    rules = maps(queue, "spec", "admissionChecksStrategy", "admissionChecks")
    for name in (
        *matching.texts(queue, "spec", "admissionChecks"),
        *(str(rule.get("name")) for rule in rules),
    ):
        controller = str(dig(queues.checks.get(name), "spec", "controllerName") or name)
        subject = f"{title(queue)} has the admission check {name!r}"
        if "multikueue" in controller.lower():
            cause = f"{subject}, which sends its jobs to other clusters"
            yield Doubt(
                Code.ADMISSION_CHECK, cause, place(queue), "Judge them on a worker cluster and its queues."
            )
        else:
            cause = f"{subject}, which does not run, and which could add a selector or a toleration"
            yield Caution(Code.ADMISSION_CHECK, cause, place(queue), "Write what it adds into the flavor.")
