"""One side of a diff: a policy on one of its clusters, at the revision or in the working tree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache
from typing import Any

from placeproof.engine import Engine, views
from placeproof.engine.loading import Policy
from placeproof.engine.views import View
from placeproof.engine.world import of_policy
from placeproof.errors import Location
from placeproof.model.choices import with_ranges
from placeproof.model.pod import Pod
from placeproof.policy.rule import Rule
from placeproof.rules import plans
from placeproof.rules.plans import Plan


@dataclass(frozen=True, eq=False)
class Side(View):
    rules: dict[str, Rule] = field(default_factory=dict)  # by title
    rule_pods: Sequence[Pod] = ()  # with every pod that an author may write
    siblings: Sequence[Side] = ()  # each of several discovered clusters, this one among them

    def plan(self, title: str) -> Plan:
        plan = plans.plan(
            self.rules[title], self.nodes, self.rule_pods, is_one_of_several=bool(self.siblings)
        )
        others = [side for side in self.siblings if side is not self]
        return replace(plan, others=cache(lambda: {side.cluster.name: side.plan(title) for side in others}))


def load(engine: Engine, policy: Policy, name: str) -> list[Side]:
    """Return a side for each of a policy's clusters, with nothing asked yet."""
    rules = {rule.title: rule for rule in policy.rules}
    sides: list[Side] = []
    worlds = of_policy(policy, engine.options)
    siblings = sides if policy.file.discover and len(worlds) > 1 else ()
    for world in worlds:
        view = views.of_world(engine, world, name)
        pods = with_ranges(view.pods)
        sides.append(
            Side(
                name, view.cluster, view.pods, view.node_sets, rules=rules, rule_pods=pods, siblings=siblings
            )
        )
    return sides


def same(old: Any, new: Any) -> bool:
    """Say whether two values of the model are equal in every field, but for the places that they came from.

    `==` would not do: it sees the revision's temporary paths, and skips fields such as a node's guesses.
    """
    if isinstance(old, Location) or callable(old):
        return True
    if is_dataclass(old) and type(old) is type(new):
        return all(same(getattr(old, part.name), getattr(new, part.name)) for part in fields(old))
    if isinstance(old, tuple | list) and isinstance(new, tuple | list):
        return len(old) == len(new) and all(map(same, old, new))
    if type(old) is dict and isinstance(new, dict):
        return old.keys() == new.keys() and all(same(old[key], new[key]) for key in old)
    return bool(old == new)
