"""Pods that are meant for another scheduler, or wait in a queue that may change them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from placeproof.data import Json, copy, dig, mapping
from placeproof.errors import InputError, JudgeAs, input_error
from placeproof.model.codes import Code
from placeproof.model.remarks import Remark
from placeproof.model.template import Claim, Template

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
# By default these run kube-scheduler's own checks of taints and node affinity.
SHARE_FILTERS = ("Volcano", "KAI", "YuniKorn")
JUDGE_AS_ADVICE = "To ask kube-scheduler anyway, add 'judgeAs: default-scheduler' (with -f, --judge-as)."
_DEFAULT = "default-scheduler"
_SCHEDULERS = {"volcano": "Volcano", "kai-scheduler": "KAI", "yunikorn": "YuniKorn"}
# Labels and annotations whose value names a queue.
_QUEUE_KEYS = {
    QUEUE_LABEL: "Kueue",
    "volcano.sh/queue-name": "Volcano",
    "scheduling.volcano.sh/queue-name": "Volcano",
    "yunikorn.apache.org/queue": "YuniKorn",
    "kai.scheduler/queue": "KAI",
    "runai/queue": "KAI",
}
NAMING_KEYS = (*_QUEUE_KEYS, "scheduling.k8s.io/group-name", "kueue.x-k8s.io/workload")
# Any other label, annotation or scheduling gate that starts so belongs to that system.
_PREFIXES = {
    "kueue.x-k8s.io/": "Kueue",
    "volcano.sh/": "Volcano",
    "scheduling.volcano.sh/": "Volcano",
    "scheduling.k8s.io/group-name": "Volcano",
    "yunikorn.apache.org/": "YuniKorn",
    "kai.scheduler/": "KAI",
    "scheduling.x-k8s.io/pod-group": "the coscheduling plugin",
    "ray.io/gang-scheduling-enabled": "KubeRay's batch scheduler",
}
_OPT_OUT = "yunikorn.apache.org/ignore-application"


def claims_on(pod: Json, source: Json | None, queue: Claim | None) -> list[Claim]:
    """Return every claim on a pod. `source` is the object that makes it, and `queue` is `Template.queue`."""
    # A name that is not text is for the API server to refuse.
    name = dig(pod, "spec", "schedulerName")
    claims = [_scheduler(name)] if isinstance(name, str) and name not in ("", _DEFAULT) else []
    claims += _marks(pod)
    if queue:
        claims.append(queue)
    if source:
        claims += _owners_claims(source)
    claims += (
        Claim(_system(gate), f"{_system(gate)} (by the gate {gate})") for gate in _gates(pod) if _system(gate)
    )
    return list(dict.fromkeys(claims))


def claims_of(template: Template) -> list[Claim]:
    return claims_on(template.pod, template.source, template.queue)


def foreign_scheduler(template: Template) -> str | None:
    """Return what places a pod, as a phrase, unless kube-scheduler does so alone."""
    return next((claim.phrase for claim in claims_of(template)), None)


def unknown_to_us(claims: Sequence[Claim]) -> list[Claim]:
    """Return the claims of systems about which nothing at all can be proven."""
    known = {"Kueue", *SHARE_FILTERS}
    if any(claim.system in SHARE_FILTERS for claim in claims):
        known.add(_PREFIXES["ray.io/gang-scheduling-enabled"])  # the other claim says which one that is
    return [claim for claim in claims if claim.system not in known]


def cannot_judge(pod_id: str, template: Template, claim: Claim) -> InputError:
    cause = f"{pod_id} cannot be judged: it is meant for {claim.phrase}, which placeproof does not run"
    return input_error(template.at, cause, advice_for(claim))


def stands_in(notes: Iterable[Remark]) -> bool:
    """Return whether some notes say that kube-scheduler has answered, unasked, for another scheduler."""
    return any(note.code is Code.OTHER_SCHEDULER for note in notes)


def advice_for(claim: Claim) -> JudgeAs:
    if claim.system != "Kueue":
        return JudgeAs(JUDGE_AS_ADVICE)
    return JudgeAs(
        f"Add its LocalQueue, ClusterQueue and ResourceFlavors to the cluster's objects. {JUDGE_AS_ADVICE}"
    )


def queue_of(owner: Json) -> Claim | None:
    """Return the first claim among the marks on an object that makes pods."""
    return next(_owners_claims(owner), None)


def owned_by(owner: Json, templates: list[Template]) -> list[Template]:
    """Return the templates with their owner and each other. What a workflow creates keeps its own pods."""
    siblings = tuple(templates)
    return [own if own.source else replace(own, source=owner, siblings=siblings) for own in templates]


def as_default_scheduler(pod: Json) -> Json:
    """Return a copy of a pod that is kube-scheduler's own, and is not held back by those systems' gates."""
    result = copy(pod)
    spec = mapping(result, "spec")
    if isinstance(spec.get("schedulerName"), str):
        del spec["schedulerName"]
    names = _gates(result)
    if any(map(_system, names)):
        gates = zip(spec.pop("schedulingGates"), names, strict=True)
        kept = [gate for gate, name in gates if not _system(name)]
        if kept:
            spec["schedulingGates"] = kept
    return result


def _owners_claims(owner: Json) -> Iterator[Claim]:
    spec = mapping(owner, "spec")
    yield from _marks(owner)
    yield from _marks(mapping(spec, "jobTemplate"))
    queue = dig(spec, "runPolicy", "schedulingPolicy", "queue")
    if queue:
        yield Claim("Volcano", f"the Volcano queue {queue!r}")
    if "kueue" in str(spec.get("managedBy") or dig(spec, "runPolicy", "managedBy")):
        yield Claim("MultiKueue", "Kueue (by managedBy)")  # it sends the job to another cluster
    if str(owner.get("apiVersion")).startswith("batch.volcano.sh/"):
        yield _scheduler("volcano")
    if isinstance(spec.get("schedulerName"), str) and spec["schedulerName"] not in ("", _DEFAULT):
        yield _scheduler(spec["schedulerName"])


def _marks(item: Json) -> Iterator[Claim]:
    labels = mapping(item, "metadata", "labels")
    marks = mapping(item, "metadata", "annotations") | labels
    for key, system in _QUEUE_KEYS.items():
        if (labels if key == QUEUE_LABEL else marks).get(key):  # Kueue reads no annotation of that name
            yield Claim(system, f"the {system} queue {marks[key]!r}", str(marks[key]))
    if marks.get("ray.io/scheduler-name") not in (None, "", _DEFAULT):
        yield _scheduler(str(marks["ray.io/scheduler-name"]))
    if "applicationId" in marks and "queue" in marks:  # YuniKorn's older, unprefixed labels
        yield Claim("YuniKorn", f"the YuniKorn queue {marks['queue']!r}")
    for key in marks:
        if key != _OPT_OUT and _system(key):
            yield Claim(_system(key), f"{_system(key)} (by {key})")


def _scheduler(name: str) -> Claim:
    phrase = f"the scheduler {name!r}"
    return Claim(_SCHEDULERS.get(name, phrase), phrase)


def _system(key: str) -> str:
    return next((system for prefix, system in _PREFIXES.items() if key.startswith(prefix)), "")


def _gates(pod: Json) -> list[str]:
    gates = dig(pod, "spec", "schedulingGates")
    return [str(dig(gate, "name")) for gate in gates] if isinstance(gates, list) else []
