"""A rule that holds today and would catch a mutant. The engine tries each one first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from placeproof.data import Json
from placeproof.engine import Engine
from placeproof.engine.loading import Policy
from placeproof.engine.reach import Reach
from placeproof.engine.views import View
from placeproof.errors import InputError
from placeproof.files import documents
from placeproof.model.choices import written
from placeproof.model.cluster import HOSTNAME
from placeproof.model.nodesets import parse_node_set
from placeproof.model.pod import Pod
from placeproof.policy.base import validate
from placeproof.policy.rule import Rule
from placeproof.rules import plans
from placeproof.rules.assertions import Broken
from placeproof.writing import node_sets
from placeproof.writing.rules import unused
from placeproof.writing.selectors import Selectors

_VERBS = {"never": "never lands on", "only": "lands only on", "can": "can land on", "covers": "covers"}


@dataclass(frozen=True, eq=False)
class Baseline(View):
    """One policy on one of its clusters, at rest and unbroken. A pod that cannot be judged has no reach."""

    file: Policy = field(kw_only=True)

    @cached_property
    def selectors(self) -> Selectors:
        return Selectors(written(self.pods))


def suggestion(
    engine: Engine, here: Baseline, others: Sequence[Baseline], broken: Sequence[Reach]
) -> Json | None:
    """Return a rule that fails for each of `broken`, which are pods of one workload that changed alike.

    The rule holds today, also on `others`: the policy's other clusters, on which it will run too.
    """
    pods = [reach.pod for reach in broken]
    taken = {rule.title for rule in here.file.rules} | {scenario.title for scenario in here.file.scenarios}
    for assertion, (who, selector) in product(_assertions(here, others, broken[0]), _selectors(here, pods)):
        proposed = {"name": unused(f"{who} {_claim(assertion)}", taken), "pods": selector, **assertion}
        try:
            rule = validate(Rule, proposed)
            planned = [plans.plan(rule, base.nodes, base.pods) for base in (here, *others)]
            results = engine.results(planned[0].on(broken[0].cluster), pods)
            catches = all(isinstance(result, Broken) for result in results)
            if catches and all(engine.check(plan, explained=False).status == "passed" for plan in planned):
                return proposed
        except InputError:  # such as a pool that another cluster lacks
            continue
    return None


def _selectors(base: Baseline, pods: Sequence[Pod]) -> list[tuple[str, Json]]:
    """Return selectors with their names: for the whole workload, and then closer to just these pods."""
    workload = pods[0].workload
    as_written = list({pod.written_id: base.by_id[pod.written_id] for pod in pods}.values())
    exact = base.selectors.exactly(as_written)
    selectors = []
    for selector in ({"workload": workload}, exact):
        selectors.append(selector)
        if len({pod.interruptible for pod in pods}) == 1:
            selectors.append(selector | {"interruptible": pods[0].interruptible})
    named = []
    for selector in selectors:
        words = documents.dump({key: selector[key] for key in selector if key != "workload"}, flow=True)
        who = workload if selector.keys() == {"workload"} else f"{workload} ({words[1:-1].replace(':', '')})"
        named.append((as_written[0].id if selector is exact and len(as_written) == 1 else who, selector))
    return named


def _assertions(here: Baseline, others: Sequence[Baseline], after: Reach) -> list[Json]:
    pod_id = after.pod.id
    before = here.reaches[pod_id]
    if before.outcome == "rejected":
        return [{"rejected": before.message}]
    if not before.likely:
        return [{"pending": True}]
    gained = after.likely - before.likely
    lost = before.likely - after.likely
    only = [{"only": nodes} for nodes in node_sets.spellings(here.nodes, before.likely)]
    if lost:
        parts = [*node_sets.spellings(here.nodes, lost), *node_sets.parts(here.nodes, lost), "all"]
        # `only` fails for a pod that lands nowhere, and catches most of its other mutants too.
        return [*only, *({key: part} for key in ("can", "covers") for part in parts)]
    # A pool that one cluster lacks is an error there, but one selector can name nodes of them all.
    shut = (other.nodes.all - other.reaches[pod_id].likely for other in others if pod_id in other.reaches)
    hosts = sorted(gained.union(*shut))
    opened = (*node_sets.spellings(here.nodes, gained), *node_sets.parts(here.nodes, gained))
    return [
        *({"never": name} for name in ("spot", "gpu")),
        *only,
        *({"never": nodes} for nodes in opened),
        {"never": f"{HOSTNAME} in ({','.join(hosts)})"},
    ]


def _claim(assertion: Json) -> str:
    [(key, value)] = assertion.items()
    if key not in _VERBS:
        return "stays pending" if key == "pending" else "is rejected"
    wanted = parse_node_set(value)
    is_each = key in ("can", "covers") and wanted.form == "union"
    return f"{_VERBS[key]} {' and '.join(map(str, wanted.parts)) if is_each else wanted}"
