"""What `where`, `explain` and `render` take: a policy, or a cluster and manifests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from placeproof.data import NOWHERE, Json
from placeproof.errors import Location, Problems
from placeproof.model.cluster import Cluster
from placeproof.model.nodesets import NodeSet
from placeproof.model.pod import Pod
from placeproof.read import documents, files, objects
from placeproof.read.nodes import read_cluster
from placeproof.read.nodes.provisioned import widened
from placeproof.read.policy import load_policy
from placeproof.render import loose, pods_of, render_all
from placeproof.render.sources import manifest


@dataclass(frozen=True)
class Inputs:
    clusters: Sequence[Cluster]
    pods: Sequence[Pod]
    node_sets: dict[str, NodeSet] = field(default_factory=dict)


def from_policy(path: Path, cluster: str | None = None) -> Inputs:
    """At rest. `cluster` replaces the policy's own."""
    policy = load_policy(path)
    clusters = [read_cluster(cluster)] if cluster else policy.clusters
    pods = render_all(policy.variants)
    return Inputs([each.at_rest for each in suited(clusters, pods)], pods, policy.node_sets)


def from_files(cluster: str | None, names: Sequence[str], judge_as: str | None = None) -> Inputs:
    """The cluster as it is."""
    problems, clusters, found = Problems(), [], []
    with problems.gather():
        clusters = [read_cluster(cluster)] if cluster else []
    with problems.gather():
        found = objects_in(names)
    problems.check()
    pods = pods_from(found, judge_as, Location(note=", ".join(names)))
    return Inputs(suited(clusters, pods), pods)


def suited(clusters: Sequence[Cluster], pods: Sequence[Pod]) -> list[Cluster]:
    return [widened(cluster, (pod.manifest for pod in pods)) for cluster in clusters]


def objects_in(names: Sequence[str]) -> list[Json]:
    """The name "-" is standard input."""
    problems, found = Problems(), []
    for name in names:
        with problems.gather():
            read = (
                documents.parse(files.read_stdin(), files.STDIN) if name == "-" else documents.load_all(name)
            )
            found += objects.flatten(read, Location(files.STDIN if name == "-" else name, 1))
    problems.check()
    return found


def pods_from(found: Sequence[Json], judge_as: str | None = None, at: Location = NOWHERE) -> list[Pod]:
    """Loose objects, each its own workload."""
    variant = loose(judge_as, at)
    return pods_of(variant, manifest.render_objects(found, variant))
