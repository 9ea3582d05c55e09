"""Changes to pools that matter even where no pod moves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from placeproof.commands.diff.model import Event, titled
from placeproof.engine.views import View
from placeproof.errors import Invalid, Location, listed
from placeproof.model.cluster import HOSTNAME, ZONE, Node
from placeproof.model.labels import Requirement
from placeproof.rules.nodes import Nodes

# A pod's image, or its data, can depend on these labels though no selector names them.
_LABELS = {
    "kubernetes.io/arch": "architecture",
    "kubernetes.io/os": "operating system",
    ZONE: "zones",
}


def events(old: View, new: View) -> Iterator[Event]:
    for text in (*_pool_changes(old, new), *_membership_changes(old, new)):
        yield Event(new.policy, new.cluster.name, text)


def _pool_changes(old: View, new: View) -> Iterator[str]:
    for pool in new.pools | old.pools:
        then = old.traits(old.pools.get(pool, frozenset()))
        now = new.traits(new.pools.get(pool, frozenset()))
        if pool not in old.pools:
            yield f"the pool {titled(pool, now)} is new"
        elif pool not in new.pools:
            yield f"the pool {titled(pool, then)} is removed"
        else:
            if then != now:
                yield f"the pool {pool} was {_traits_text(then)}, and is now {_traits_text(now)}"
            yield from _node_changes(pool, old.cluster.pools[pool], new.cluster.pools[pool])


def _traits_text(traits: tuple[str, ...]) -> str:
    return " and ".join(traits) or "neither spot nor GPU"


def _node_changes(pool: str, then: Sequence[Node], now: Sequence[Node]) -> Iterator[str]:
    for key, noun in _LABELS.items():
        before = _values(then, key)
        after = _values(now, key)
        if before != after:
            change = f"from {_values_text(before)} to {_values_text(after)}"
            yield f"the pool {pool} changed its {noun} {change}"
    for taint in sorted(_soft_taints(then) - _soft_taints(now)):
        yield f"the pool {pool} lost the taint {taint}"
    for taint in sorted(_soft_taints(now) - _soft_taints(then)):
        yield f"the pool {pool} got the taint {taint}"


def _values(nodes: Sequence[Node], key: str) -> set[str]:
    """Return the values that a pool's nodes can have for a label, as far as the user's files say."""
    values: set[str] = set()
    for node in nodes:
        if node.label_constraints is not None:
            # Such a pool's nodes are made to suit today's pods, so its requirements say more than they do.
            for requirement in node.label_constraints:
                if requirement.key == key:
                    values.update(_allowed(requirement))
        elif key in node.labels and key not in node.label_guesses:
            values.add(node.labels[key])
    return values


def _allowed(requirement: Requirement) -> Sequence[str]:
    if requirement.operator == "In":
        return requirement.values
    return [" ".join([requirement.operator, *sorted(requirement.values)])]


def _values_text(values: set[str]) -> str:
    return listed(sorted(values), most=12) or "none stated"


def _soft_taints(nodes: Sequence[Node]) -> set[str]:
    """Return the taints that refuse no pod, and so show in no verdict."""
    return {str(taint) for node in nodes for taint in node.taints if taint.effect == "PreferNoSchedule"}


def _membership_changes(old: View, new: View) -> Iterator[str]:
    """Describe the pools that join or leave a named set of nodes, in whole or in part."""
    names = [name for name in _set_names(new) if name in _set_names(old)]
    for name in dict.fromkeys(["spot", "gpu", *names]):
        then = _shares(old, name)
        now = _shares(new, name)
        for pool in now:
            if pool not in then or then[pool] == now[pool]:
                continue
            # A pool's first or last spot or GPU node has a line already.
            if name not in ("spot", "gpu") or "outside" not in (then[pool], now[pool]):
                yield f"the pool {pool} was {then[pool]} the set {name}, and is now {now[pool]} it"


def _set_names(view: View) -> list[str]:
    return [*view.node_sets, *view.cluster.node_sets]


def _shares(view: View, name: str) -> dict[str, str]:
    try:
        members = Nodes(view.cluster, view.node_sets).maybe(name)
    except Invalid:  # a wrong definition is for the rule that uses it to report
        members = frozenset()
    shares = {}
    for pool, nodes in view.pools.items():
        if nodes.isdisjoint(members):
            shares[pool] = "outside"
        else:
            shares[pool] = "wholly in" if nodes <= members else "partly in"
    return shares


def edits(old: View, new: View, pool: str) -> list[str]:
    """Describe the taints and labels that a pool gained or lost, to say why a pod moved."""
    if pool not in old.pools:
        return ["the pool is new"]
    if pool not in new.pools:
        return ["the pool is removed"]
    then = _common_marks(old.cluster.pools[pool])
    now = _common_marks(new.cluster.pools[pool])
    node = new.cluster.pools[pool][0]
    return [
        *(f"the pool lost the {mark}, at {node.at}" for mark in sorted(then - now)),
        *(f"the pool got the {mark}, at {_marks(node)[mark]}" for mark in sorted(now - then)),
    ]


def _common_marks(nodes: Sequence[Node]) -> set[str]:
    """Return the taints and labels that all of a pool's nodes have."""
    return set.intersection(*(set(_marks(node)) for node in nodes))


def _marks(node: Node) -> dict[str, Location]:
    """Return a node's labels and taints in words, each with the line that sets it."""
    labels = {
        f"label {key}={value}": node.origin(key) for key, value in node.labels.items() if key != HOSTNAME
    }
    return labels | {f"taint {taint}": node.origin(taint) for taint in node.taints}
