"""One pod against every pool and every check."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from placeproof import text
from placeproof.data import Json
from placeproof.errors import counted, listed
from placeproof.explain.model import Explanation, Fallback, Group, Pick
from placeproof.judge.nodes import described
from placeproof.model import notes
from placeproof.model.cluster import Cluster
from placeproof.model.pod import identity
from placeproof.model.verdict import Verdict
from placeproof.read.formats.rule import CHECKS

_MOST_GROUPS, _MOST_LINES, _MOST_NEAREST, _SECTION = 16, 4, 5, 24
_LONG_LIST = re.compile(r"\[((?:[-\w.]+, ){7,}[-\w.]+)\]")  # an expression's values


def as_text(found: Sequence[Explanation], ran_on: dict[str, str]) -> str:
    blocks: list[list[str]] = []
    for cluster in dict.fromkeys(each.verdict.cluster for each in found):
        own = [each for each in found if each.verdict.cluster is cluster]
        blocks.append([f"{cluster.name} (provider {cluster.provider}), {text.ran_on(ran_on)}"])
        blocks += [block for each in own for block in _blocks(each)]
        blocks.append(text.note_lines([*cluster.all_notes, *(note for each in own for note in each.notes)]))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _blocks(found: Explanation) -> list[list[str]]:
    cluster, shown = found.verdict.cluster, found.groups[:_MOST_GROUPS]
    nearest = [f"{described(cluster, each.nodes)}: {'; '.join(each.changes)}" for each in found.nearest]
    return [
        _headline(found),
        _grid(found, shown),
        _section("Why it is eligible", _reasons(cluster, [each for each in shown if each.eligible])),
        _section(f"It would pick {_picked(cluster, found.pick)}", found.pick.why) if found.pick else [],
        _fallback(found.fallback) if found.fallback else [],
        _section("Why it is refused", _reasons(cluster, [each for each in shown if not each.eligible])),
        _section("Near misses", _few([miss.text for miss in found.near_misses], 8)),
        _section("Fewest changes away", nearest if len(nearest) <= _MOST_NEAREST else _few(nearest, 2)),
        _section("Admission added", found.admission),
    ]


def _headline(found: Explanation) -> list[str]:
    verdict, cluster = found.verdict, found.verdict.cluster
    where = described(cluster, verdict.nodes)
    said = {
        "schedulable": f"is schedulable on {where}",
        "unschedulable": "is unschedulable, and would stay Pending",
        "rejected": "is rejected by the API server",
        "bypassed": f"has a nodeName, which bypasses the scheduler and puts it on {where}",
        "gated": "is held by a scheduling gate",
    }
    lines = [verdict.message] if verdict.message else []
    if home := cluster.by_name.get(found.runs_on):
        now = "would take it again" if home.name in verdict.nodes else "would not take it now"
        pool = f" in the pool {home.pool}" if home.pool != home.name else ""
        lines.append(f"It runs on {home.name}{pool}, which {now}.")
    return [f"== {found.pod.id} {said[verdict.outcome]}", *text.indented(lines, 3)]


def _grid(found: Explanation, shown: Sequence[Group]) -> list[str]:
    if not shown:
        return []
    rows = [
        [
            _label(found.verdict.cluster, group),
            f"{len(group.nodes):,}{' off' if group.spare else ''}",
            *("NO" if check in group.refused else "ok" for check in CHECKS),
            "yes" if group.eligible else "no",
        ]
        for group in shown
    ]
    rest = len(found.groups) - len(shown)
    return [
        *([f"Without its {found.without}, the scheduler would say:"] if found.without else []),
        *text.table([["POOL", "NODES", *CHECKS, "ELIGIBLE"], *rows]),
        *([f"and {rest} more groups; --json lists them all"] if rest else []),
        *(["off: not running now, and judged as if started"] if any(each.spare for each in shown) else []),
    ]


def _reasons(cluster: Cluster, groups: Sequence[Group]) -> list[str]:
    """In full where that is short, else with the commonest reason for each check."""

    def lines(most: int) -> Iterator[str]:
        for group in groups:
            yield f"{listed(group.pools)}, if started" if group.spare else _nodes(cluster, group)
            why = [f"{check}: {line}" for check, found in group.refused.items() for line in _few(found, most)]
            yield from text.indented(why or _few(group.why, 2 * most) or ["no one check refuses it"])

    return full if len(full := list(lines(_MOST_LINES))) <= _SECTION else list(lines(1))


def _label(cluster: Cluster, group: Group) -> str:
    if len(group.nodes) == 1 and not group.spare:
        return described(cluster, group.names)
    return listed(group.pools, most=1 if len(group.pools) > 2 else 2)


def _nodes(cluster: Cluster, group: Group) -> str:
    if len(group.pools) > 3:
        return f"{counted(len(group.nodes), 'node')} of {listed(group.pools, most=3)}"
    return described(cluster, group.names)


def _picked(cluster: Cluster, pick: Pick) -> str:
    return f"{'any of ' if len(pick.pools) > 1 else ''}{described(cluster, pick.nodes)}"


def _fallback(fallback: Fallback) -> list[str]:
    lead, verdict = f"With {fallback.gone} gone,", fallback.verdict
    if not verdict:
        return [f"{lead} no node is left"]
    if not fallback.pick:
        return _section(f"{lead} it would stay Pending", [verdict.message])
    return _section(f"{lead} it would pick {_picked(verdict.cluster, fallback.pick)}", fallback.pick.why)


def _section(title: str, lines: Sequence[str]) -> list[str]:
    short = (_LONG_LIST.sub(lambda found: f"[{listed(found[1].split(', '))}]", line) for line in lines)
    return [title, *text.indented(short)] if lines else []


def _few(lines: Sequence[str], most: int) -> list[str]:
    if len(lines) <= most:
        return list(lines)
    return [*lines[: most - 1], f"{lines[most - 1]} [and {len(lines) - most:,} more in --json]"]


def as_json(found: Sequence[Explanation], ran_on: dict[str, str]) -> Json:
    clusters = dict.fromkeys(each.verdict.cluster for each in found)
    return {
        **ran_on,
        "clusters": [
            {"name": each.name, "provider": each.provider, **notes.as_json(each.all_notes)}
            for each in clusters
        ],
        "pods": [_pod_json(each) for each in found],
    }


def _pod_json(found: Explanation) -> Json:
    cluster, fallback = found.verdict.cluster, found.fallback
    return {
        **identity(found.pod),
        "cluster": cluster.name,
        **_verdict_json(found.verdict),
        "runsOn": found.runs_on or None,
        "admissionAdded": found.admission,
        "askedWithout": found.without or None,
        "groups": [_group_json(group) for group in found.groups],
        "pick": _pick_json(found.pick),
        "fallback": fallback
        and {"gone": fallback.gone, **_verdict_json(fallback.verdict), "pick": _pick_json(fallback.pick)},
        "nearMisses": [miss._asdict() for miss in found.near_misses],
        "nearest": [
            {"pools": list(cluster.pools_of(nodes)), "nodes": sorted(nodes), "changes": list(changes)}
            for nodes, changes in found.nearest
        ],
        **notes.as_json(found.notes),
    }


def _verdict_json(verdict: Verdict | None) -> Json:
    if not verdict:
        return {"outcome": "unschedulable", "eligible": [], "pools": [], "message": ""}
    return {
        "outcome": verdict.outcome,
        "eligible": verdict.eligible,
        "pools": verdict.pools,
        "message": verdict.message,
    }


def _group_json(group: Group) -> Json:
    return {
        "pools": sorted(group.pools),
        "nodes": sorted(group.names),
        "running": not group.spare,
        "eligible": group.eligible,
        "passed": [check for check in CHECKS if check not in group.refused],
        "refusedBy": group.refused,
        "why": group.why,
    }


def _pick_json(pick: Pick | None) -> Json | None:
    if not pick:
        return None
    return {
        "pools": list(pick.pools),
        "nodes": sorted(pick.nodes),
        "tie": len(pick.nodes) > 1,
        "why": pick.why,
        "scores": pick.scores,
    }
