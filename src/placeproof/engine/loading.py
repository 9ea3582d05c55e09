"""Reads policies and clusters, and builds the kustomizations that their clusters name."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from placeproof import pools as nodes
from placeproof.data import NOWHERE, Json
from placeproof.engine import policies as policy
from placeproof.errors import Location
from placeproof.files.ignore import Ignore
from placeproof.files.intake import Build, Intake
from placeproof.model.cluster import Cluster
from placeproof.options import Options

_DEFAULTS = Options()


def load_policy(path: Path, options: Options = _DEFAULTS) -> policy.Policy:
    """Return the policy in a file."""
    return policy.load_policy(path, _builder(options))


def read_cluster(
    entry: object, at: Location = NOWHERE, *, ignore: Ignore | None = None, options: Options = _DEFAULTS
) -> Cluster:
    """Return one cluster. `entry` is a path, relative to the file of `at`, or the content itself."""
    return nodes.read_cluster(entry, at, ignore=ignore, build=_builder(options))


def policy_from(raw: Json, path: Path, clusters: Sequence[Cluster] = ()) -> policy.Policy:
    """Return the policy in a document. If `clusters` are given, they are used in place of its own."""
    return policy.policy_from(raw, path, clusters, _builder(_DEFAULTS))


def _builder(options: Options) -> Build:
    def build(kustomization: Json, intake: Intake) -> list[Json]:
        from placeproof.workloads import cluster_overlays  # few clusters need it

        return cluster_overlays.build(kustomization, intake, options)

    return build
