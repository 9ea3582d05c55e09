"""Views of policies, and their verdicts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from placeproof.engine import Engine, best_effort, inputs
from placeproof.errors import ClusterError, InputError
from placeproof.judge.view import View
from placeproof.model.finding import Finding
from placeproof.model.verdict import Checks


def of_policy(path: Path, name: str) -> list[View]:
    """One for each cluster, at rest, with nothing asked yet."""
    given = inputs.from_policy(path)
    return [View(name, cluster, given.pods, given.node_sets) for cluster in given.clusters]


def ask(engine: Engine, view: View, ids: Sequence[str], *, checks: Checks = False) -> None:
    verdicts = engine.verdicts(view.cluster, [view.by_id[each] for each in ids], checks=checks)
    view.verdicts.update(zip(ids, verdicts, strict=True))


def ask_leniently(engine: Engine, view: View, ids: Sequence[str], *, checks: bool = False) -> list[str]:
    """A pod that cannot be judged gets no verdict. Returns the reasons."""
    judged, reasons = best_effort.verdicts(
        engine, view.cluster, [view.by_id[each] for each in ids], checks=checks
    )
    view.verdicts.update((pod.id, verdict) for pod, verdict in judged)
    return reasons


def fill(engine: Engine, views: Iterable[View]) -> list[str]:
    """Every check's verdict on every pod, for a grid. Returns what had to be left out."""
    return [
        f"not in the grid: {reason}"
        for view in views
        for reason in ask_leniently(engine, view, list(view.by_id), checks=True)
    ]


def behind(engine: Engine, findings: Iterable[Finding]) -> tuple[list[View], list[str]]:
    """The filled views of the policies that ran. Their results stand even if a grid cannot be had."""
    files = dict.fromkeys(finding.file for finding in findings if finding.kind != "policy")
    try:
        views = [view for file in files for view in of_policy(Path(file), file)]
        return views, fill(engine, views)
    except (InputError, ClusterError) as error:
        return [], [f"there is no grid: {error}"]
