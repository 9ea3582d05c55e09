"""`explain --save`: the case as a policy, which is run before it is written."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

from placeproof.data import Json, plain
from placeproof.engine import Engine
from placeproof.engine.inputs import Inputs
from placeproof.engine.suite import load_cases
from placeproof.engine.verdicts import without_itself
from placeproof.errors import ClusterError, Location, input_error, shown
from placeproof.explain import as_policy
from placeproof.explain.model import Explanation
from placeproof.model import versions
from placeproof.model.objects import is_dumped
from placeproof.read import documents
from placeproof.read.discover import SUFFIXES
from placeproof.snapshot import kinds

_FLAG = Location(note="--save")
_HEAD = """\
# Written by `placeproof explain --save`. It says what happens today, so it passes.
# To make it a regression test, fix the workload or the cluster, and change what is expected.
"""
_SPARE = "# Nodes that a pool could start are written as cordoned: rules see them, and scenarios do not.\n"


def check(path: Path, inputs: Sequence[Inputs]) -> None:
    """All that can be refused before a cluster starts."""
    if not path.name.endswith(SUFFIXES):
        raise input_error(_FLAG, f"{shown(path)} would never be run", f"Name it {path.stem}.policy.yaml.")
    if path.exists() or path.is_symlink():
        raise _exists(path)
    if len(inputs) > 1:
        raise input_error(
            _FLAG, "a case holds one cluster, and this policy has several", "Choose one with --cluster FILE."
        )
    [given] = inputs
    cluster = given.cluster
    if any(node.unknown for node in cluster.nodes):
        cause = "a case would keep the listing's guessed taints and sizes as facts"
        raise input_error(
            _FLAG, cause, "Supply them in a Cluster first, or write a policy that names the listing."
        )
    if len(given.pods) > 1 and any(without_itself(cluster, pod) is not cluster for pod in given.pods):
        raise input_error(
            _FLAG, "a running pod needs a case of its own", "Name just one with --pod NAMESPACE/NAME."
        )


def save(engine: Engine, path: Path, found: Sequence[Explanation]) -> None:
    text = (
        _HEAD
        + (_SPARE if found[0].verdict.cluster.spare else "")
        + documents.dump(plain(_policy(engine, found)))
    )
    with tempfile.TemporaryDirectory(prefix="placeproof-") as folder:
        (trial := Path(folder, path.name)).write_text(text, encoding="utf-8")
        findings = [engine.run(each) for each in load_cases(trial, engine.options)]
    for finding in findings:
        if finding.exit_code:
            why = finding.detail or "; ".join(failure.problem for failure in finding.failures)
            cause = f"{shown(path)} is not written, because its test {finding.name!r} would not pass"
            raise (
                ClusterError(f"{cause}: {why}") if finding.exit_code == 3 else input_error(_FLAG, cause, why)
            )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        if path.is_file() and isinstance(error, FileExistsError):
            raise _exists(path) from None
        raise input_error(
            _FLAG, f"cannot write {shown(path)}: {error.strerror}", "Name another place."
        ) from None


def _policy(engine: Engine, found: Sequence[Explanation]) -> Json:
    pods = [each.pod for each in found]
    cluster = reduce(without_itself, pods, found[0].verdict.cluster)
    resting = engine.verdicts(cluster.at_rest, pods)
    stateful = {
        each.pod.id
        for each, rest in zip(found, resting, strict=True)
        if (rest.outcome, rest.nodes) != (each.verdict.outcome, each.verdict.nodes)
        or (cluster.spare and each.verdict.scheduled)
    }
    # A case that needs no running pod holds none.
    kept = cluster if stateful else cluster.at_rest
    version = versions.minor_of(engine.options.kubernetes or "") or cluster.kubernetes
    return as_policy.policy(replace(kept, kubernetes=version), found, stateful, _scrubbed)


def _scrubbed(item: Json) -> Json:
    """Of a dumped object, only what a snapshot would keep: a case is made to be committed."""
    dumped = item["kind"] == "Pod" or is_dumped(item)
    return (dumped and kinds.is_kept(item) and kinds.scrubbed(item)) or item


def _exists(path: Path) -> Exception:
    return input_error(
        _FLAG, f"{shown(path)} exists, and is never overwritten", "Choose another name, or remove it."
    )
