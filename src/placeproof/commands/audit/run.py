"""Runs an audit: discovers the worlds of a folder, asks the scheduler, and checks the answers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from placeproof.commands.audit import asking, checks
from placeproof.commands.audit.checks.inquiry import Inquiry
from placeproof.commands.audit.model import Audit, AuditedCluster, AuditFinding
from placeproof.data import Json
from placeproof.discovery import left_out
from placeproof.engine import Engine, discovered
from placeproof.engine.views import View
from placeproof.errors import InputError, counted, shown
from placeproof.files.repository_root import git_top
from placeproof.model import coverage
from placeproof.model.codes import Code
from placeproof.model.remarks import Note, Remark, distinct, doubts_in

_OF_A_POOL = ("critical-on-spot", "cpu-on-accelerator")


def run(engine: Engine, folder: Path, keys: Json, *, searches: bool = True) -> Audit:
    """Audit a folder, as a policy with these `keys` discovers it. Without `searches`, audit only its cluster.

    Messages name files from the working directory, so make the folder that first.
    """
    policy = discovered.policy_for(folder, keys, engine.options)
    found = discovered.worlds_of(policy, engine.options, with_running=True, searches=searches)
    left = list(found.strays)
    clusters = []
    findings = []
    for own, world in found.found:
        left += coverage.left_out(world.cluster)
        try:
            view, set_aside = asking.ask(engine, world)
            # At once, while the control plane still holds this cluster.
            findings += checks.run(Inquiry(engine, view, own, set_aside))
        except InputError as error:
            left += (left_out.of_problem(problem, own.path) for problem in error.problems)
        else:
            left += set_aside
            clusters.append(
                AuditedCluster(
                    name=view.cluster.name, file=own.path, view=view, paired=own.reasons, dumps=own.dumps
                )
            )
    findings = _merged(_without_strays(findings, [own.view for own in clusters]))
    ignored = (own for own in left if own.code is Code.IGNORED and own.left_out and not own.left_out.kind)
    return Audit(
        folder=folder,
        root=git_top(folder) or folder,
        clusters=clusters,
        findings=[finding for finding in findings if not finding.guesses],
        possible=[finding for finding in findings if finding.guesses],
        not_judged=_distinct(own for own in left if not isinstance(own, Note)),
        ignored=list(dict.fromkeys(shown(own.at.file) for own in ignored)),
        notes=distinct(note for own in clusters for note in _notes(own.view)),
    )


def _distinct(records: Iterable[Remark]) -> list[Remark]:
    """Keep one record of what several clusters or overlays share."""
    unique = {(record.left_out, record.at, left_out.step_for(record)): record for record in records}
    return sorted(unique.values(), key=lambda record: record.at[:2])


def _without_strays(findings: Sequence[AuditFinding], views: Sequence[View]) -> Iterator[AuditFinding]:
    """Leave out that a pod is Pending on a cluster, if it may well be meant for another on which it runs."""
    running = {pod.id for view in views for pod, reach in view.judged if reach.likely}
    for finding in findings:
        is_stray = all(pod.id in running and pod.other_clusters for pod in finding.pods)
        if finding.check != "pending" or not is_stray:
            yield finding


def _merged(findings: Iterable[AuditFinding]) -> list[AuditFinding]:
    """Join the findings that one line causes on several clusters. The surest of them speaks for all."""
    merged: list[AuditFinding] = []
    positions: dict[object, int] = {}
    for finding in sorted(findings, key=lambda finding: finding.rank):
        affected = [pod.id for pod in finding.pods] or finding.pools
        if finding.check in _OF_A_POOL:  # the same change is due whichever pods each cluster has
            affected = [str(bool(finding.guesses))]
        position = positions.setdefault((finding.check, finding.at, finding.change, *affected), len(merged))
        if position == len(merged) or merged[position].cluster == finding.cluster:
            merged.append(finding)
        else:
            first = merged[position]
            pools = list(dict.fromkeys([*first.pools, *finding.pools]))
            pods = list({pod.id: pod for pod in (*first.pods, *finding.pods)}.values())
            merged[position] = replace(
                first, pods=pods, pools=pools, also_on=[*first.also_on, finding.cluster]
            )
    return merged


def _notes(view: View) -> Iterator[Remark]:
    yield from (note for note in view.cluster.remarks if note.code is Code.UNUSED_IGNORE)
    if view.reaches:
        yield from (note for note in view.cluster.remarks if not (note.left_out or isinstance(note, Note)))
    placeable = (pod.template.running for pod, reach in view.judged if reach.likely)
    if waiting := sum(running.node_names.count("") for running in placeable if running):
        text = f"Pending now, though an empty node would take each: {counted(waiting, 'pod')}"
        yield Note(Code.PENDING_PODS, f"{text}; `placeproof explain` says why", view.cluster.at)
    for pod, reach in view.judged:
        yield from (note for note in pod.notes if not isinstance(note, Note))
        yield from (doubt for doubt in doubts_in(reach.notes) if not doubt.left_out)
        if pod.source == "flyte":
            text = "sample tasks and Ray jobs stand for your own, on the newest version of Flyte"
            yield Note(Code.SAMPLE_TASKS, text, pod.template.at._replace(line=0, note=""))
