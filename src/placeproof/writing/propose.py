"""A rule that holds today and would catch a mutant. Each one is tried on the real verdicts first."""

from __future__ import annotations

import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from placeproof.data import Json
from placeproof.engine.policies import Policy
from placeproof.errors import InputError, Invalid
from placeproof.files import documents
from placeproof.model.cluster import HOSTNAME, Cluster
from placeproof.model.nodesets import parse_node_set
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Pod
from placeproof.model.verdict import Verdict
from placeproof.policy.base import validate
from placeproof.policy.rule import Pods, Rule
from placeproof.rules import judging
from placeproof.rules import pods as selecting
from placeproof.rules.nodes import Nodes

_VERBS = {"never": "never lands on", "only": "lands only on", "can": "can land on", "covers": "covers"}


@dataclass(frozen=True, eq=False)
class Baseline:
    """One policy on one of its clusters, at rest and unbroken."""

    policy: Policy
    cluster: Cluster
    pods: Sequence[Pod]
    verdicts: dict[str, Verdict]  # by id; a pod that cannot be judged has none

    @cached_property
    def nodes(self) -> Nodes:
        return Nodes(self.cluster, self.policy.node_sets)

    @cached_property
    def workloads(self) -> dict[str, list[Pod]]:
        by_workload: dict[str, list[Pod]] = {}
        for pod in self.pods:
            by_workload.setdefault(pod.workload, []).append(pod)
        return by_workload


def suggestion(here: Baseline, others: Sequence[Baseline], broken: judging.Judged) -> Json | None:
    """Return a rule that fails for each of `broken`, which are pods of one workload that changed alike.

    The rule holds today, also on `others`: the policy's other clusters, on which it will run too.
    """
    first, after = broken[0]
    family = here.workloads[first.workload]
    selectors = _selectors([pod for pod, _ in broken], family)
    for assertion, (who, selector) in product(_assertions(here, others, first.id, after), selectors):
        written = {"name": _name(here.policy, who, assertion), "pods": selector, **assertion}
        try:
            rule = validate(Rule, written)
            plan = judging.plan(rule, here.nodes, family)
            catches = all(judging.fails_on(plan, *pair) for pair in broken)
            if catches and all(_holds(rule, base, family) for base in (here, *others)):
                return written
        except InputError:  # such as a pool that another cluster lacks
            continue
    return None


def _holds(rule: Rule, base: Baseline, pods: Sequence[Pod]) -> bool:
    plan = judging.plan(rule, base.nodes, pods)
    judged = [(pod, base.verdicts[pod.id]) for pod in plan.candidates if pod.id in base.verdicts]
    return len(judged) == len(plan.candidates) and judging.judge(plan, judged).status == "passed"


def _selectors(wanted: Sequence[Pod], family: Sequence[Pod]) -> list[tuple[str, Json]]:
    """Return two selectors with their names: for the whole workload, and the closest to just these pods."""
    whole = {"workload": wanted[0].workload}
    used = {option for pod in wanted for option in pod.variant}
    unused = sorted({option for pod in family for option in pod.variant} - used)

    def picked(selector: Json) -> list[str]:
        parsed = validate(Pods, selector)
        return [pod.id for pod in family if selecting.matches(parsed, pod)]

    keys: Json = {
        "interruptible": _some(pod.interruptible for pod in wanted),
        "role": _some(pod.template.role for pod in wanted),
        "name": _some(glob.escape(pod.template.name) for pod in wanted),
        "kind": _some(pod.template.kind for pod in wanted),
        "namespace": _some(namespace_of(pod.manifest) for pod in wanted),
        "not": {"variant": _some(unused)} if unused else None,
    }
    tightest = whole | {key: value for key, value in keys.items() if value not in (None, "")}
    closest = picked(tightest)
    shared = [option for option in wanted[0].variant if all(option in pod.variant for pod in wanted)]
    narrowest = []
    for narrow in [tightest, *(whole | {"variant": option} | tightest for option in shared)]:
        for key in reversed(list(narrow)[1:]):
            fewer = {other: narrow[other] for other in narrow if other != key}
            if picked(fewer) == closest:
                narrow = fewer
        narrowest.append(narrow)
    best = min(narrowest, key=lambda selector: ("not" in selector, len(selector)))
    words = documents.dump({key: best[key] for key in list(best)[1:]}, flow=True)[1:-1].replace(":", "")
    who = closest[0] if len(closest) == 1 else f"{whole['workload']} ({words})"
    return [(whole["workload"], whole), (who, best)]


def _assertions(here: Baseline, others: Sequence[Baseline], pod_id: str, after: Verdict) -> list[Json]:
    before = here.verdicts[pod_id]
    if before.outcome == "rejected":
        return [{"rejected": before.message}]
    if not before.nodes:
        return [{"pending": True}]
    gained = after.nodes - before.nodes
    lost = before.nodes - after.nodes
    only = [{"only": nodes} for nodes in _spellings(here, before.nodes)]
    if lost:
        parts = [*_spellings(here, lost), *_parts(here, lost), "all"]
        # `only` fails for a pod that lands nowhere, and catches most of its other mutants too.
        return [*only, *({key: part} for key in ("can", "covers") for part in parts)]
    # A pool that one cluster lacks is an error there, but one selector can name nodes of them all.
    shut = (other.nodes.all - other.verdicts[pod_id].nodes for other in others if pod_id in other.verdicts)
    hosts = sorted(gained.union(*shut))
    return [
        *({"never": name} for name in ("spot", "gpu")),
        *only,
        *({"never": nodes} for nodes in (*_spellings(here, gained), *_parts(here, gained))),
        {"never": f"{HOSTNAME} in ({','.join(hosts)})"},
    ]


def _spellings(base: Baseline, names: frozenset[str]) -> Iterator[Any]:
    """Yield the ways to write exactly these nodes, the most readable first."""
    cluster = base.cluster
    labels = cluster.by_name[min(names)].labels
    ways = [
        *base.policy.node_sets,
        *cluster.node_sets,
        *("spot", "gpu", "onDemand"),
        _some(_parts(base, names, whole=True)),
        *(f"{key}={value}" for key, value in labels.items() if key != HOSTNAME),
        _some(_parts(base, names)),
    ]
    return (way for way in ways if _members(base, way) == names)


def _parts(base: Baseline, names: frozenset[str], *, whole: bool = False) -> list[Any]:
    """Return each pool that the nodes fill, and the other nodes by name."""
    parts: list[Any] = []
    for pool in base.cluster.pools_of(names):
        members = frozenset(node.name for node in base.cluster.pools[pool])
        if members <= names:
            parts.append(pool if _members(base, pool) == members else {"pool": pool})
        elif not whole:
            parts += sorted(members & names)
    return parts


def _members(base: Baseline, written: Any) -> frozenset[str] | None:
    try:
        return base.nodes.maybe(parse_node_set(written))
    except Invalid:
        return None


def _some(values: Any) -> Any:
    """Return the distinct values as a policy would write them: one alone, or a list."""
    unique = list({repr(value): value for value in values}.values())
    return unique[0] if len(unique) == 1 else unique


def _name(policy: Policy, who: str, assertion: Json) -> str:
    [(key, value)] = assertion.items()
    claim = {"pending": "stays pending", "rejected": "is rejected"}.get(key)
    if not claim:
        nodes = str(parse_node_set(value))
        claim = f"{_VERBS[key]} {nodes if key in ('never', 'only') else nodes.replace(' or ', ' and ')}"
    name = f"{who} {claim}"
    taken = {rule.title for rule in policy.rules} | {scenario.title for scenario in policy.scenarios}
    while name in taken:
        name += " too"
    return name
