"""Reading a policy file, with everything that it names."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from placeproof.data import Json, mapping, place
from placeproof.errors import Location, Problems, input_error
from placeproof.model.cluster import Cluster
from placeproof.model.nodesets import NodeSet
from placeproof.read import documents, workloads
from placeproof.read.formats.base import validate
from placeproof.read.formats.policy import PolicyFile
from placeproof.read.formats.rule import Rule
from placeproof.read.formats.scenario import Scenario
from placeproof.read.formats.workload import Workload
from placeproof.read.nodes import read_clusters
from placeproof.read.workloads import Variant


@dataclass(frozen=True)
class Policy:
    path: Path
    at: Location
    clusters: tuple[Cluster, ...]
    node_sets: dict[str, NodeSet]
    variants: tuple[Variant, ...]
    rules: tuple[Rule, ...]
    scenarios: tuple[Scenario, ...]


def load_policy(path: Path) -> Policy:
    path = path.absolute()
    raw = _only_document(path)
    problems = Problems()
    clusters: list[Cluster] = []
    variants: list[Variant] = []
    # Each part is read even if another is wrong, so that one run shows every problem.
    with problems.gather():
        file = validate(PolicyFile, raw)
        _check_titles([*file.rules, *file.scenarios], problems)
    if "cluster" in raw:
        with problems.gather():
            clusters = read_clusters(raw, "cluster")
    for name, workload in mapping(raw, "workloads").items():
        at = place(raw["workloads"], name)
        if isinstance(workload, dict):
            with problems.gather():
                variants += workloads.expand(name, validate(Workload, workload), mapping(raw, "defaults"), at)
    problems.check()
    return Policy(
        path, place(raw), tuple(clusters), file.node_sets, tuple(variants), (*file.rules,), (*file.scenarios,)
    )


def _only_document(path: Path) -> Json:
    found = documents.load(path)
    if len(found) > 1:
        raise input_error(
            place(found[1]), "a policy file holds one document", "Move this one to a file of its own."
        )
    if not found or not isinstance(found[0], dict):
        cause = "this file is empty" if not found else "this is not a Policy"
        raise input_error(
            Location(str(path), 1), cause, "Start with 'apiVersion: placeproof/v1' and 'kind: Policy'."
        )
    return found[0]


def _check_titles(tests: list[Rule | Scenario], problems: Problems) -> None:
    seen: Counter[str] = Counter()
    for test in tests:
        seen[test.title] += 1
        if seen[test.title] > 1:
            problems.add(
                test.at(), f"another test is already called {test.title!r}", "Give each its own name."
            )
