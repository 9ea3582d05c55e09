"""Alike nodes in groups, so that any cluster fits a screen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from placeproof.commands.explain.model import Group, Nearest
from placeproof.engine.reach import Reach
from placeproof.model.cluster import Node
from placeproof.rules.capacity import Shortage
from placeproof.rules.obstacles import Obstacle

ROWS = 12


class _Row(NamedTuple):
    """One node's answers."""

    node: Node
    eligible: bool
    refused: dict[str, list[Obstacle]]  # by check

    @property
    def cells(self) -> Hashable:
        """Equal for nodes that the same checks refuse."""
        return self.eligible, *self.refused

    @property
    def needs(self) -> Hashable:
        """Equal for nodes that the same checks refuse for the same reasons."""
        return self.cells, *(cause.need for check in self.refused for cause in self.refused[check])


# From fine to coarse. Nodes with different answers from the scheduler are never merged.
_LEVELS: tuple[Callable[[_Row], Hashable], ...] = (
    lambda row: (row.node.pool, row.needs),
    lambda row: (row.node.pool, row.cells),
    lambda row: row.needs,
    lambda row: row.cells,
)


def grouped(reach: Reach, nodes: Iterable[Node], *, spare: bool = False) -> list[Group]:
    """Put nodes into the finest groups that fit a screen, with the eligible ones first."""
    rows = []
    for node in nodes:
        refused = {check: reach.obstacles.behind(check, node) for check in refusing(reach, node)}
        rows.append(_Row(node, node.name in reach.likely, refused))
    for level in _LEVELS:
        alike: dict[Hashable, list[_Row]] = defaultdict(list)
        for row in rows:
            alike[level(row)].append(row)
        if len(alike) <= ROWS:
            break
    groups = [_group(reach, members, spare) for members in alike.values()]
    return sorted(groups, key=lambda group: (not group.eligible, group.pools[0], group.nodes[0].name))


def nearest(reach: Reach) -> list[Nearest]:
    """Return the refused nodes that are fewest changes away. Those that are big enough come first."""
    nodes_by_changes: dict[tuple[str, ...], list[Node]] = defaultdict(list)
    for node in reach.cluster.nodes:
        obstacles = (own for check in refusing(reach, node) for own in reach.obstacles.behind(check, node))
        changes = tuple(dict.fromkeys(own.change for own in obstacles if own.change))
        if changes:
            nodes_by_changes[changes].append(node)
    fewest = min(map(len, nodes_by_changes), default=0)
    shortest = [changes for changes in nodes_by_changes if len(changes) == fewest]
    shortest.sort(key=lambda changes: is_too_big(reach, nodes_by_changes[changes][0]))
    return [
        Nearest(frozenset(node.name for node in nodes_by_changes[changes]), changes) for changes in shortest
    ]


def refusing(reach: Reach, node: Node) -> list[str]:
    """Return the checks that the scheduler says refuse a node."""
    return [check for check, passed in (reach.checks or {}).items() if node.name not in passed]


def is_too_big(reach: Reach, node: Node) -> bool:
    """Say whether a pod would not fit on a node even if it were empty."""
    shortages = reach.obstacles.room.shortages(reach.obstacles.wanted, node)
    return any(shortage.wanted > shortage.size for shortage in shortages)


def _group(reach: Reach, rows: Sequence[_Row], spare: bool) -> Group:
    nodes = [row.node for row in rows]
    eligible = rows[0].eligible
    refused = {check: _refusal_lines(reach, check, rows) for check in rows[0].refused}
    why = _why_eligible(reach, nodes) if eligible else []
    return Group(nodes, eligible, spare, refused, why)


def _why_eligible(reach: Reach, nodes: Sequence[Node]) -> list[str]:
    lines: dict[str, None] = {}
    for node in nodes:
        # To name each pool that has no taint would give a line for each of thousands.
        why = reach.openings(node) if node.taints else ["no taint", *reach.openings(node, "affinity")]
        lines |= dict.fromkeys(why)
    return list(lines)


def _refusal_lines(reach: Reach, check: str, rows: Sequence[_Row]) -> list[str]:
    """Return a line for each need, the commonest first, with what one of the nodes has in its place."""
    facts_by_need: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        for cause in row.refused[check]:
            facts_by_need[cause.need].append(cause.fact)
    roomiest = _roomiest(reach, rows) if check == "resources" else {}
    lines = []
    for need, facts in sorted(facts_by_need.items(), key=lambda pair: -len(pair[1])):
        fact = roomiest.get(need, facts[0])
        others = 0 if roomiest else len(set(facts)) - 1
        if others > 1:
            fact += f" (or one of {others:,} other values)"
        elif others:
            fact += f", or {max(set(facts) - {fact})}"
        line = need
        if len(facts) < len(rows):
            line += f" (on {len(facts):,} of them)"
        if fact:
            line += f"; {fact}"
        lines.append(line)
    return lines


def _roomiest(reach: Reach, rows: Sequence[_Row]) -> dict[str, str]:
    """Return, for each need of a resource, what the node with most room has."""
    short_nodes: dict[str, list[tuple[Node, Shortage]]] = defaultdict(list)
    for row in rows:
        for obstacle in row.refused["resources"]:
            if isinstance(obstacle.about, Shortage):
                short_nodes[obstacle.need].append((row.node, obstacle.about))
    facts = {}
    for need, pairs in short_nodes.items():
        node, shortage = max(pairs, key=lambda pair: (pair[1].free, pair[1].size))
        facts[need] = reach.obstacles.room.fact(node, shortage, of_several=len(pairs) > 1)
    return facts
