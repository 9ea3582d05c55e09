"""One side of a diff: a policy on one of its clusters, at the revision or in the working tree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

from placeproof.engine import Engine, views
from placeproof.engine.loading import load_policy
from placeproof.engine.views import View
from placeproof.engine.world import of_policy
from placeproof.errors import Location
from placeproof.model.choices import with_ranges
from placeproof.model.pod import Pod
from placeproof.policy.rule import Rule


@dataclass(frozen=True, eq=False)
class Side(View):
    rules: dict[str, Rule] = field(default_factory=dict)  # by title
    rule_pods: Sequence[Pod] = ()  # with every pod that an author may write


def load(engine: Engine, path: Path, name: str) -> list[Side]:
    """Return a side for each of a policy's clusters, with nothing asked yet."""
    policy = load_policy(path, engine.options)
    rules = {rule.title: rule for rule in policy.rules}
    sides = []
    for world in of_policy(policy, engine.options):
        view = views.of_world(engine, world, name)
        sides.append(
            Side(name, view.cluster, view.pods, view.node_sets, rules=rules, rule_pods=with_ranges(view.pods))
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
