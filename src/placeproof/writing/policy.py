"""Adds rules to a draft of a policy, so that it passes under --strict."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from placeproof.data import Json, place
from placeproof.engine import Engine, views
from placeproof.engine.reach import Reach
from placeproof.engine.views import View
from placeproof.engine.world import World, of_policy
from placeproof.errors import Location, counted, input_error, listed
from placeproof.files import documents
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code, Sort
from placeproof.model.nodesets import NodeSet
from placeproof.model.remarks import Caution, Remark
from placeproof.workloads import require_pods
from placeproof.writing import draft
from placeproof.writing.rules import RuleClaim, Writer

_MOST_NOTES = 5  # of each sort
_WIDEST = 400
_BUILT_IN_SETS = [NodeSet("name", name) for name in ("spot", "gpu", "accelerator")]


class Written(NamedTuple):
    text: str
    notes: list[str]  # what to tell the user


def write(
    engine: Engine,
    document: Json,
    path: Path,
    claims_of: Callable[[View], Iterable[RuleClaim]],
    *,
    clusters: Sequence[Cluster] = (),
) -> Written:
    """Return the policy with rules for the claims.

    If `clusters` are given, they replace its own.
    """
    notes: list[str] = []
    world = _world(engine, document, path, clusters)
    document, world = _with_alternatives_isolated(engine, document, path, clusters, world)
    unread = list(world.cluster.remarks)
    unread += _found_by_asking(engine, world)
    ignored = draft.ignore_entries(unread, path.parent)
    if ignored:
        document = document | {"ignore": [*document.get("ignore", ()), *ignored]}
        world = _world(engine, document, path, clusters)
    document, world = _without_unused_ignores(document, world)
    view = views.of_world(engine, replace(world, all_node_sets=_BUILT_IN_SETS), path.name)
    left_out = views.causes(view.ask(engine, list(view.by_id)).values())
    for pod, reach in view.judged:
        foreign = [note for note in reach.notes if note.code == Code.OTHER_SCHEDULER]
        if foreign:
            left_out.append(f"{pod.id} cannot be judged: {foreign[0]}. {foreign[0].fix}")
            del view.reaches[pod.id]
    writer = Writer(engine, view)
    rules = [rule for claim in claims_of(view) for rule in writer.rules_for(claim)]
    warnings = []
    if not rules:  # a warning touches every pod, and only its cause can settle it
        warnings = [f"{note}. {note.fix}" for note in writer.doubts if isinstance(note, Caution)]
        writer = Writer(engine, view, strict=False)
        rules = [rule for claim in claims_of(view) for rule in writer.rules_for(claim)]
    doubts = [
        f"{listed(dict.fromkeys(ids), most=3)}: {note}. {note.fix}" for note, ids in writer.doubts.items()
    ]
    if not rules:
        cause = "no pod can be judged without a guess, so no rule can be written"
        raise input_error(Location(), cause, "\n  ".join([*left_out, *doubts][:_MOST_NOTES]))
    xfails = [f"{rule['name']}: {rule['xfail']}" for rule in rules if "xfail" in rule]
    lines = ["# Written by `placeproof init`, from where pods land today. Keep the rules that you mean."]
    if xfails:
        lines.append("# An xfail marks what seems wrong: fix it and remove the xfail, or remove the rule.")
        notes.append(f"look at {counted(len(xfails), 'rule')} marked xfail, for what seems wrong today")
    if document.get("ignore"):
        lines.append("# The rules say nothing of what is under `ignore`. Look at each entry there.")
        notes.append(f"{counted(len(document['ignore']), 'object')} could not be judged; see `ignore`")
    notes += _some("xfail", xfails)
    notes += _some("left out", left_out)
    notes += _some("no rule, since it would be unproven", doubts)
    notes += _some("--strict will not pass until this is settled", warnings)
    return Written("\n".join([*lines, draft.as_yaml(document | {"rules": rules})]), notes)


def _with_alternatives_isolated(
    engine: Engine, document: Json, path: Path, clusters: Sequence[Cluster], world: World
) -> tuple[Json, World]:
    """Two workloads that give different objects of one name cannot both be deployed as they are."""
    remarks = [*world.cluster.remarks, *(note for pod in world.pods for note in pod.notes)]
    rivals = {remark.scope.workload for remark in remarks if remark.code is Code.NAMESAKES and remark.scope}
    rivals |= {pod.workload for pod in world.pods if any(note.code is Code.NAMESAKES for note in pod.notes)}
    if not rivals:
        return document, world
    workloads = {
        name: own | {"isolated": True} if name in rivals else own
        for name, own in document["workloads"].items()
    }
    document = document | {"workloads": workloads}
    return document, _world(engine, document, path, clusters)


def _found_by_asking(engine: Engine, world: World) -> list[Remark]:
    """Return the assumptions that pods rest on."""
    cluster = engine.prepare(world.cluster, world.pods).at_rest
    answers = engine.reach_of_each(cluster, world.pods)
    doubts = (doubt for own in answers if isinstance(own, Reach) for doubt in own.doubts)
    return [own for own in doubts if own.code.sort is Sort.ASSUMPTION or own.left_out]


def _without_unused_ignores(document: Json, world: World) -> tuple[Json, World]:
    """Take out the `ignore` entries that match nothing, since each would be a warning."""
    unused = [note for note in world.cluster.remarks if note.code is Code.UNUSED_IGNORE]
    if not unused or "ignore" not in document:
        return document, world
    [placed] = documents.parse(draft.as_yaml(document), "")
    lines = {note.at.line for note in unused}
    pairs = zip(document["ignore"], placed["ignore"], strict=True)
    kept = [entry for entry, parsed in pairs if place(parsed).line not in lines]
    document = {key: value for key, value in (document | {"ignore": kept}).items() if value}
    notes = tuple(note for note in world.cluster.remarks if note not in unused)
    return document, replace(world, cluster=replace(world.cluster, remarks=notes))


def _world(engine: Engine, document: Json, path: Path, clusters: Sequence[Cluster]) -> World:
    [world] = of_policy(draft.load(document, path, clusters), engine.options)
    require_pods(world.pods, world.cluster.remarks)
    return world


def _some(lead: str, lines: Sequence[str]) -> list[str]:
    kept = [f"{lead}: {textwrap.shorten(line, _WIDEST, placeholder='…')}" for line in lines[:_MOST_NOTES]]
    if len(lines) > _MOST_NOTES:
        kept.append(f"{lead}: and {len(lines) - _MOST_NOTES:,} more")
    return kept
