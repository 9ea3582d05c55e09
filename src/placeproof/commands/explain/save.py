"""`explain --save`: the case as a policy, which is run before it is written."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

from placeproof import progress
from placeproof.commands.explain import as_policy
from placeproof.commands.explain.model import Explanation
from placeproof.commands.snapshot import kinds
from placeproof.data import Json, plain
from placeproof.engine import Engine
from placeproof.engine.suite import load_cases
from placeproof.engine.world import World
from placeproof.errors import ClusterError, Location, input_error, listed, shown
from placeproof.files import documents
from placeproof.files.discover import SUFFIXES
from placeproof.model import versions
from placeproof.model.cluster import Cluster, Node
from placeproof.model.codes import Code
from placeproof.model.guess import ANY_DEVICE
from placeproof.model.objects import is_dumped
from placeproof.model.remarks import Note, distinct
from placeproof.text import one_line

_FLAG = Location(note="--save")
_HEAD = """\
# Written by `placeproof explain --save`. It says what happens today, so it passes.
# To make it a regression test, fix the workload or the cluster, and change what is expected.
"""
_SPARE = "# Nodes that a pool could start are written as cordoned: rules see them, and scenarios do not.\n"
_ASSUMED = """\
#
# This case takes the following as fact, though your files do not state it. Check it before you commit.
"""


def check(path: Path, worlds: Sequence[World]) -> None:
    """Raise an InputError for all that can be refused before a cluster starts."""
    if not path.name.endswith(SUFFIXES):
        raise input_error(_FLAG, f"{shown(path)} would never be run", f"Name it {path.stem}.policy.yaml.")
    if path.exists() or path.is_symlink():
        raise _exists(path)
    if len(worlds) > 1:
        raise input_error(
            _FLAG, "a case holds one cluster, and this policy has several", "Choose one with --cluster FILE."
        )
    [world] = worlds
    cluster = world.cluster
    if any(note.code is Code.LISTING for note in cluster.remarks):
        cause = "a case would keep the listing's guessed taints and sizes as facts"
        raise input_error(
            _FLAG, cause, "Supply them in a Cluster first, or write a policy that names the listing."
        )
    if len(world.pods) > 1 and any(cluster.without(pod.manifest) is not cluster for pod in world.pods):
        raise input_error(
            _FLAG, "a running pod needs a case of its own", "Name just one with --pod NAMESPACE/NAME."
        )


def save(engine: Engine, path: Path, explanations: Sequence[Explanation]) -> None:
    """Write the case as a policy, once that policy is known to pass."""
    cluster = explanations[0].reach.cluster
    head = _HEAD
    if cluster.spare:
        head += _SPARE
    doubts = _taken_as_fact(explanations)
    if doubts:
        head += _ASSUMED + "".join(f"#   {one_line(doubt)}\n" for doubt in doubts)
    text = head + documents.dump(plain(_policy(engine, explanations)))
    _check_passes(engine, path, text)
    _write_new(path, text)
    if doubts:
        progress.say(
            f"warning: {shown(path)} states as fact what was guessed or not read; its head says what"
        )


def _check_passes(engine: Engine, path: Path, text: str) -> None:
    with tempfile.TemporaryDirectory(prefix="placeproof-") as folder:
        draft = Path(folder, path.name)
        draft.write_text(text, encoding="utf-8")
        findings = [engine.run(case) for case in load_cases(draft, engine.options)]
    for finding in findings:
        if not finding.exit_code:
            continue
        why = finding.detail or "; ".join(failure.problem for failure in finding.failures)
        cause = f"{shown(path)} is not written, because its test {finding.name!r} would not pass"
        if finding.exit_code == ClusterError.exit_code:
            raise ClusterError(f"{cause}: {why}")
        raise input_error(_FLAG, cause, why)


def _write_new(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        if path.is_file() and isinstance(error, FileExistsError):
            raise _exists(path) from None
        cause = f"cannot write {shown(path)}: {error.strerror}"
        raise input_error(_FLAG, cause, "Name another place.") from None


def _policy(engine: Engine, explanations: Sequence[Explanation]) -> Json:
    pods = [explanation.pod for explanation in explanations]
    cluster = reduce(Cluster.without, (pod.manifest for pod in pods), explanations[0].reach.cluster)
    stateful = set()
    for explanation, at_rest in zip(explanations, engine.reaches(cluster.at_rest, pods), strict=True):
        now = explanation.reach
        differs = (at_rest.outcome, at_rest.likely) != (now.outcome, now.likely)
        if differs or (cluster.spare and now.is_scheduled):
            stateful.add(explanation.pod.id)
    if not stateful:  # a case that needs no running pod holds none
        cluster = cluster.at_rest
    version = versions.minor_of(engine.options.kubernetes or "") or cluster.kubernetes
    return as_policy.policy(replace(cluster, kubernetes=version), explanations, stateful, _scrubbed)


def _scrubbed(item: Json) -> Json:
    """Keep only what a snapshot would keep of a dumped object, because a case is made to be committed."""
    dumped = item["kind"] == "Pod" or is_dumped(item)
    if dumped and kinds.is_kept(item):
        return kinds.scrubbed(item) or item
    return item


def _exists(path: Path) -> Exception:
    return input_error(
        _FLAG, f"{shown(path)} exists, and is never overwritten", "Choose another name, or remove it."
    )


def _taken_as_fact(explanations: Sequence[Explanation]) -> list[str]:
    """Return a line for each pool with guesses, and for each thing that the case leaves out."""
    cluster = explanations[0].reach.cluster
    guesses_by_pool: dict[str, dict[str, None]] = {}
    for node in (*cluster.nodes, *cluster.spare):
        for guess in _guesses(node):
            guesses_by_pool.setdefault(node.pool, {})[guess] = None
    lines = [
        f"guessed for the pool {pool}: {listed(guesses, most=20)}"
        for pool, guesses in guesses_by_pool.items()
    ]
    for why in dict.fromkeys(node.guesses[0].why for node in cluster.hinted):
        lines.append(f"there is no other node, though {why}")
    notes = distinct([*cluster.remarks, *(note for explained in explanations for note in explained.notes)])
    # A note's place is left out, since a case must not hold the paths of the machine that made it.
    return lines + [f"this does not matter: {note.text}" for note in notes if not isinstance(note, Note)]


def _guesses(node: Node) -> Iterator[str]:
    for name, size in node.size_guesses.items():
        if name == ANY_DEVICE:
            yield "no other device"
        elif not size.is_derived or size.least != size.most:
            yield f"{name}={node.allocatable.get(name, '0')}"
    yield from (f"as it is written, though {guess.why}" for guess in node.guesses)
    for key in node.label_guesses:
        if key in node.labels:
            yield f"the label {key}={node.labels[key]}"
        else:
            yield f"no label {key}"
