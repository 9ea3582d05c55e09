"""Alike nodes in groups, so that any cluster fits a screen."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from placeproof.explain import causes
from placeproof.explain.causes import Cause
from placeproof.explain.model import Group, Nearest
from placeproof.explain.subject import Subject
from placeproof.judge import reasons
from placeproof.model.cluster import Node

ROWS = 12


class _Row(NamedTuple):
    node: Node
    eligible: bool
    refused: dict[str, list[Cause]]

    @property
    def cells(self) -> Hashable:
        return self.eligible, *self.refused

    @property
    def needs(self) -> Hashable:
        return self.cells, *(cause.need for found in self.refused.values() for cause in found)


# From fine to coarse. Nodes with different answers from the scheduler are never merged.
_LEVELS: tuple[Callable[[_Row], Hashable], ...] = (
    lambda row: (row.node.pool, row.needs),
    lambda row: (row.node.pool, row.cells),
    lambda row: row.needs,
    lambda row: row.cells,
)


def grouped(subject: Subject, nodes: Iterable[Node], *, spare: bool = False) -> list[Group]:
    """Eligible nodes first."""
    rows = [
        _Row(
            node,
            node.name in subject.verdict.nodes,
            {check: causes.causes(check, subject, node) for check in subject.refusing(node)},
        )
        for node in nodes
    ]
    for level in _LEVELS:
        alike: dict[Hashable, list[_Row]] = defaultdict(list)
        for row in rows:
            alike[level(row)].append(row)
        if len(alike) <= ROWS:
            break
    found = [_group(subject, members, spare) for members in alike.values()]
    return sorted(found, key=lambda group: (not group.eligible, group.pools[0], group.nodes[0].name))


def nearest(subject: Subject) -> list[Nearest]:
    """The refused nodes that are fewest changes away. Of those, nodes that could hold the pod come first."""
    alike: dict[tuple[str, ...], list[Node]] = defaultdict(list)
    for node in subject.verdict.cluster.nodes:
        if changes := causes.changes(subject, node):
            alike[changes].append(node)
    fewest = min(map(len, alike), default=0)
    found = [(changes, nodes) for changes, nodes in alike.items() if len(changes) == fewest]
    found.sort(key=lambda pair: any(short.wanted > short.size for short in subject.shortages(pair[1][0])))
    return [Nearest(frozenset(node.name for node in nodes), changes) for changes, nodes in found]


def _group(subject: Subject, rows: Sequence[_Row], spare: bool) -> Group:
    nodes, eligible = [row.node for row in rows], rows[0].eligible
    refused = {check: _folded(subject, check, rows) for check in rows[0].refused}
    why: dict[str, None] = {}
    for node in nodes if eligible else ():
        # Its text names the pool, which would give a line for each of thousands.
        found = reasons.admitted_to(subject.pod, subject.verdict, node)
        why |= dict.fromkeys(found if node.taints else ["no taint", *found[1:]])
    return Group(nodes, eligible, spare, refused, list(why))


def _folded(subject: Subject, check: str, rows: Sequence[_Row]) -> list[str]:
    """Each need once, the commonest first, with one node's side of it."""
    facts: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        for cause in row.refused[check]:
            facts[cause.need].append(cause.fact)
    roomiest = _roomiest(subject, rows) if check == "resources" else {}
    lines = []
    for need, found in sorted(facts.items(), key=lambda pair: -len(pair[1])):
        fact, others = roomiest.get(need, found[0]), len(set(found)) - 1
        if others:
            fact += (
                f" (or one of {others:,} other values)" if others > 1 else f", or {max(set(found) - {fact})}"
            )
        share = f" (on {len(found):,} of them)" if len(found) < len(rows) else ""
        lines.append(need + share + (f"; {fact}" if fact else ""))
    return lines


def _roomiest(subject: Subject, rows: Sequence[_Row]) -> dict[str, str]:
    pairs = [(row.node, short) for row in rows for short in subject.shortages(row.node)]
    best, uses = {}, Counter(short.resource for _, short in pairs)
    for node, short in sorted(pairs, key=lambda pair: (pair[1].free, pair[1].size), reverse=True):
        if short.resource not in best:
            several = uses[short.resource] > 1
            best[short.resource] = causes.need_of(short), causes.short_of(subject, node, short, several)
    return dict(best.values())
