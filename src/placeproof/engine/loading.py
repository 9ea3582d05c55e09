"""Reads a policy file, with everything that it names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from placeproof import pools
from placeproof.data import NOWHERE, Json, leaves, mapping, maps, place
from placeproof.errors import InputError, Location, Problems, input_error
from placeproof.files import documents, files
from placeproof.files.ignore import Ignore
from placeproof.files.intake import Intake
from placeproof.model.cluster import Cluster
from placeproof.model.nodesets import NodeSet
from placeproof.options import DEFAULTS, Options
from placeproof.policy import variants as workloads
from placeproof.policy.base import validate
from placeproof.policy.ignore import IgnoreEntry
from placeproof.policy.policy import PolicyFile
from placeproof.policy.rule import Rule
from placeproof.policy.scenario import Scenario
from placeproof.policy.variants import Variant
from placeproof.policy.workload import Workload


@dataclass(frozen=True)
class Policy:
    path: Path
    file: PolicyFile
    clusters: tuple[Cluster, ...]
    variants: tuple[Variant, ...]
    ignore: Ignore

    @property
    def at(self) -> Location:
        return self.file.at()

    @property
    def node_sets(self) -> dict[str, NodeSet]:
        return self.file.node_sets

    @property
    def rules(self) -> list[Rule]:
        return self.file.rules

    @property
    def scenarios(self) -> list[Scenario]:
        return self.file.scenarios

    def named_files(self, under: Sequence[str] = ("cluster", "workloads", "defaults")) -> Iterator[str]:
        """Yield the files that it names, such as a platform's values. A folder of manifests names none."""
        for path, parent, key in leaves(self.file.raw):
            # Running pods stand beside whatever else their files give.
            if path[0] in under and path[2:3] != ("running",) and isinstance(parent[key], str):
                yield str(files.beside(parent[key], place(parent, key)))
                if path[-1] in ("values", "presets", "savedPresets", "podTemplates"):
                    with suppress(InputError):
                        yield from map(str, files.expand(parent[key], place(parent, key)))

    def all_node_sets(self, cluster: Cluster) -> list[NodeSet]:
        """Return every set of nodes that is written in the policy, or in one of its clusters."""
        of_rules = (node_set for rule in self.rules for node_set in rule.node_sets)
        of_steps = (step.node_set for scenario in self.scenarios for step in scenario.steps if step.node_set)
        return [*self.node_sets.values(), *cluster.node_sets.values(), *of_rules, *of_steps]


def read_cluster(
    entry: object,
    at: Location = NOWHERE,
    *,
    ignore: Ignore | None = None,
    options: Options = DEFAULTS,
    policy: PolicyFile | None = None,
) -> Cluster:
    """Return one cluster. `entry` is a path, relative to the file of `at`, or the content itself."""
    return pools.read_cluster(entry, at, ignore=ignore, build=partial(_build, options=options, policy=policy))


def _build(kustomization: Json, intake: Intake, options: Options, policy: PolicyFile | None) -> list[Json]:
    from placeproof.workloads import cluster_overlays  # few clusters need it

    return cluster_overlays.build(kustomization, intake, options, policy)


def load_policy(path: Path, options: Options = DEFAULTS) -> Policy:
    """Return the policy in a file."""
    path = path.absolute()
    return policy_from(_only_document(path), path, options=options)


def policy_from(
    raw: Json, path: Path, clusters: Sequence[Cluster] = (), options: Options = DEFAULTS
) -> Policy:
    """Return the policy in a document. If `clusters` are given, they are used in place of its own.

    Each part is read even if another is wrong, so that one run shows every problem.
    """
    problems = Problems()
    ignore = Ignore()
    variants: list[Variant] = []
    file = None
    with problems.gather():
        file = validate(PolicyFile, raw)
        _check_titles([*file.rules, *file.scenarios], problems)
    for key in ("cluster", "workloads"):
        if key not in raw and "discover" not in raw:
            problems.add(place(raw), f"{key!r} is missing", f"Add the key {key}, or discover.")
    with problems.gather():
        ignore = Ignore([validate(IgnoreEntry, entry) for entry in maps(raw, "ignore")])
    if "cluster" in raw and not clusters:
        with problems.gather():
            clusters = pools.read_clusters(
                raw, "cluster", ignore, partial(_build, options=options, policy=file)
            )
    for name, workload in mapping(raw, "workloads").items():
        at = place(raw["workloads"], name)
        if isinstance(workload, dict):
            with problems.gather():
                variants += workloads.expand(name, validate(Workload, workload), mapping(raw, "defaults"), at)
    problems.check()
    assert file
    return Policy(path, file, tuple(clusters), tuple(variants), ignore)


def _only_document(path: Path) -> Json:
    loaded = documents.load(path)
    if len(loaded) > 1:
        fix = "Move this one to a file of its own."
        raise input_error(place(loaded[1]), "a policy file holds one document", fix)
    fix = "Start with 'apiVersion: placeproof/v1' and 'kind: Policy'."
    if not loaded:
        raise input_error(Location(str(path), 1), "this file is empty", fix)
    if not isinstance(loaded[0], dict):
        raise input_error(Location(str(path), 1), "this is not a Policy", fix)
    return loaded[0]


def _check_titles(tests: list[Rule | Scenario], problems: Problems) -> None:
    titles = set()
    for test in tests:
        if test.title in titles:
            cause = f"another test is already called {test.title!r}"
            problems.add(test.at(), cause, "Give each its own name.")
        titles.add(test.title)
