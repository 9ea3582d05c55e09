"""Views of policies, and their verdicts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from placeproof.engine import Engine, best_effort, inputs, summaries
from placeproof.errors import ClusterError, InputError
from placeproof.model.choices import with_ranges
from placeproof.model.finding import Finding
from placeproof.model.notes import Note
from placeproof.model.verdict import Checks
from placeproof.rules.view import View


def of_inputs(engine: Engine, given: inputs.Inputs, name: str) -> View:
    """Return a view on the prepared cluster, with nothing asked yet."""
    cluster = given.cluster
    if not cluster.can_be_asked:
        cluster = engine.prepare(cluster, with_ranges(given.pods), given.all_node_sets)
    return View(name, cluster.at_rest if given.at_rest else cluster, given.pods, given.node_sets, given.gaps)


def of_policy(engine: Engine, path: Path, name: str) -> list[View]:
    """Return a view for each of a policy's clusters, at rest."""
    return [of_inputs(engine, given, name) for given in inputs.from_policy(path, options=engine.options)]


def ask(engine: Engine, view: View, ids: Sequence[str], *, checks: Checks = False) -> None:
    verdicts = engine.verdicts(view.cluster, [view.by_id[pod_id] for pod_id in ids], checks=checks)
    view.verdicts.update(zip(ids, verdicts, strict=True))


def ask_leniently(engine: Engine, view: View, ids: Sequence[str], *, checks: bool = False) -> list[str]:
    """Ask about some pods, and return why those that got no verdict cannot be judged."""
    pods = [view.by_id[pod_id] for pod_id in ids]
    judged, reasons = best_effort.verdicts(engine, view.cluster, pods, checks=checks)
    view.verdicts.update((pod.id, verdict) for pod, verdict in judged)
    return reasons


def fill(engine: Engine, views: Iterable[View]) -> list[Note]:
    """Ask for every check's verdict on every pod, for a grid. Return what had to be left out."""
    return [
        Note("not-in-grid", f"not in the grid: {reason}")
        for view in views
        for reason in ask_leniently(engine, view, list(view.by_id), checks=True)
    ]


def behind(engine: Engine, findings: Sequence[Finding]) -> tuple[list[View], list[Note]]:
    """Return the filled views of the policies that ran. Their results stand even if there is no grid."""
    files = dict.fromkeys(finding.file for finding in findings if finding.kind != "policy")
    failing = {pod_id for finding in findings for failure in finding.failures for pod_id in failure.pods}
    try:
        views = [view for file in files for view in of_policy(engine, Path(file), file)]
        views = [summaries.summarised(engine, view, also=failing) for view in views]
        return views, fill(engine, views)
    except (InputError, ClusterError) as error:
        return [], [Note("no-grid", f"there is no grid: {error}")]
