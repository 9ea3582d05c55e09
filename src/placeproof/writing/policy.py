"""Adds rules to a draft of a policy, so that it passes under --strict."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from placeproof.data import Json, place
from placeproof.engine import Engine, inputs, views
from placeproof.errors import InputError, Location, counted, input_error, listed
from placeproof.files import documents
from placeproof.model import queues
from placeproof.model.cluster import Cluster
from placeproof.model.nodesets import NodeSet
from placeproof.model.notes import unproven
from placeproof.model.pod import Workloads
from placeproof.model.unread import Unread, not_judged
from placeproof.rules.view import View
from placeproof.workloads import render_all, require_pods
from placeproof.workloads.entry_points import render_entry_point
from placeproof.writing import draft
from placeproof.writing.rules import Claim, Writer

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
    claims_of: Callable[[View], Iterable[Claim]],
    *,
    command: str,
    clusters: Sequence[Cluster] = (),
    lenient: bool = False,
) -> Written:
    """Return the policy with rules for the claims.

    If `clusters` are given, they replace its own.
    With `lenient`, a workload that cannot be read is left out, and raises no error.
    """
    notes: list[str] = []
    if lenient:
        document = _without_broken_parts(engine, document, path, clusters, notes)
    given = _inputs(engine, document, path, clusters)
    unread = [*given.cluster.unread, *(gap.unread for gap in given.gaps)]
    if lenient:
        unread += _refused_objects(engine, given)
    ignored = draft.ignore_entries(unread, path.parent)
    if ignored:
        document = document | {"ignore": [*document.get("ignore", ()), *ignored]}
        given = _inputs(engine, document, path, clusters)
    document, given = _without_unused_ignores(document, given)
    view = views.of_inputs(engine, replace(given, all_node_sets=_BUILT_IN_SETS), path.name)
    left_out = views.ask_leniently(engine, view, list(view.by_id))
    for pod, verdict in view.judged:
        foreign = [note for note in verdict.notes if note.code == queues.OTHER_SCHEDULER]
        if foreign:
            left_out.append(f"{pod.id} cannot be judged: {foreign[0]}. {foreign[0].fix}")
            del view.verdicts[pod.id]
    writer = Writer(engine, view)
    rules = [rule for claim in claims_of(view) for rule in writer.rules_for(claim)]
    warnings = []
    if not rules:  # a warning touches every pod, and only its cause can settle it
        warnings = [f"{note}. {note.fix}" for note in writer.doubts if note.severity == "warning"]
        writer = Writer(engine, view, strict=False)
        rules = [rule for claim in claims_of(view) for rule in writer.rules_for(claim)]
    doubts = [
        f"{listed(dict.fromkeys(ids), most=3)}: {note}. {note.fix}" for note, ids in writer.doubts.items()
    ]
    if not rules:
        cause = "no pod can be judged without a guess, so no rule can be written"
        raise input_error(Location(), cause, "\n  ".join([*left_out, *doubts][:_MOST_NOTES]))
    xfails = [f"{rule['name']}: {rule['xfail']}" for rule in rules if "xfail" in rule]
    lines = [
        f"# Written by `placeproof {command}`, from where pods land today. Keep the rules that you mean."
    ]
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


def _without_broken_parts(
    engine: Engine, document: Json, path: Path, clusters: Sequence[Cluster], notes: list[str]
) -> Json:
    """Ignore the files and objects that are broken, and then leave out the workloads that still are."""
    loaded = draft.load(document, path, clusters)
    setting = inputs.setting_for(loaded.clusters[0], engine.options)
    setting = replace(setting, policy=loaded.file, ignore=loaded.ignore)
    gaps = (gap for variant in loaded.variants for gap in render_entry_point(variant, setting).workloads.gaps)
    ignored = draft.ignore_entries((gap.unread for gap in gaps), path.parent)
    if ignored:
        document = document | {"ignore": [*document.get("ignore", ()), *ignored]}
        loaded = draft.load(document, path, loaded.clusters)
    workloads = dict(document["workloads"])
    for variant in loaded.variants:
        try:
            render_all([variant], replace(setting, ignore=loaded.ignore))
        except InputError as error:
            workloads.pop(variant.workload, None)
            notes.append(f"left out: the workload {variant.workload}: {error.problems[0].cause}")
    if not workloads:
        raise input_error(Location(), "no workload can be read as a policy reads it", "\n  ".join(notes))
    return document | {"workloads": workloads}


def _refused_objects(engine: Engine, given: inputs.Inputs) -> Iterator[Unread]:
    """Yield the workloads' objects that the API server refuses. One would stop every rule of its workload."""
    for pod in {pod.workload: pod for pod in given.pods if pod.objects}.values():
        try:
            engine.verdicts(engine.prepare(given.cluster, [pod]).at_rest, [pod])
        except InputError as error:
            for at, cause, fix in error.problems:
                note = unproven("refused", cause, at, fix)
                yield from (not_judged(item, note) for item in pod.objects if place(item)[:2] == at[:2])


def _without_unused_ignores(document: Json, given: inputs.Inputs) -> tuple[Json, inputs.Inputs]:
    """Take out the `ignore` entries that match nothing, since each would be a warning."""
    unused = [note for note in given.cluster.notes if note.code == "unused-ignore"]
    if not unused or "ignore" not in document:
        return document, given
    [placed] = documents.parse(draft.as_yaml(document), "")
    lines = {note.at.line for note in unused}
    pairs = zip(document["ignore"], placed["ignore"], strict=True)
    kept = [entry for entry, parsed in pairs if place(parsed).line not in lines]
    document = {key: value for key, value in (document | {"ignore": kept}).items() if value}
    notes = tuple(note for note in given.cluster.notes if note not in unused)
    return document, replace(given, cluster=replace(given.cluster, notes=notes))


def _inputs(engine: Engine, document: Json, path: Path, clusters: Sequence[Cluster]) -> inputs.Inputs:
    [given] = inputs.of_policy(draft.load(document, path, clusters), engine.options)
    require_pods(Workloads(list(given.pods), list(given.gaps)))
    return given


def _some(lead: str, lines: Sequence[str]) -> list[str]:
    kept = [f"{lead}: {textwrap.shorten(line, _WIDEST, placeholder='…')}" for line in lines[:_MOST_NOTES]]
    if len(lines) > _MOST_NOTES:
        kept.append(f"{lead}: and {len(lines) - _MOST_NOTES:,} more")
    return kept
