"""Tells which cluster each pool belongs to, since one root module may create several."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from placeproof.files.unknown import entry, flag
from placeproof.pools.reading import minors_of
from placeproof.pools.terraform.parts import known_text
from placeproof.terraform import modules
from placeproof.terraform.values import BlockInstance

# The arguments with which a pool names its cluster.
KEYS = frozenset({"cluster_name", "cluster", "kubernetes_cluster_id"})
VERSIONS = frozenset({"version", "cluster_version", "kubernetes_version", "min_master_version"})
KINDS = (
    *("aws_eks_cluster", "google_container_cluster", "azurerm_kubernetes_cluster"),
    *("azurerm_kubernetes_automatic_cluster", "eks module", "gke module"),
)


def of_instances(instances: Sequence[BlockInstance]) -> dict[BlockInstance, str]:
    """Return the name of each instance's cluster, or "" if the code does not show it."""
    names = _names([instance for instance in instances if is_cluster(instance)])
    return {instance: names.get(instance) or _cluster_of(instance, names) for instance in instances}


def minors(instances: Iterable[BlockInstance]) -> list[str]:
    """Return the minors that the clusters among some instances may run."""
    found = []
    for cluster in filter(is_cluster, instances):
        is_gke = cluster.type in ("google_container_cluster", "gke module")
        for key in sorted(VERSIONS):
            found += minors_of(cluster.values, key, is_floor=is_gke)
    return found


def is_cluster(instance: BlockInstance) -> bool:
    return instance.type in KINDS and bool(flag(entry(instance.values, "create", default=True)))


def _stated_name(cluster: BlockInstance) -> str:
    return known_text(cluster.values.get("name") or cluster.values.get("cluster_name"))


def _names(clusters: Sequence[BlockInstance]) -> dict[BlockInstance, str]:
    """Name each cluster. Those that would share a name get their addresses."""
    names = {cluster: _stated_name(cluster) or cluster.fallback_name for cluster in clusters}
    counts = Counter(names.values())
    return {cluster: name if counts[name] == 1 else _address(cluster) for cluster, name in names.items()}


def _address(cluster: BlockInstance) -> str:
    # It has no brackets, since `ignore` takes a name as a glob.
    module = cluster.module.replace('"', "").replace("[", ".").replace("]", "").rstrip(".")
    parts = (module, cluster.kind, cluster.label, cluster.key)
    return ".".join(str(part) for part in parts if part not in ("", None))


def _cluster_of(pool: BlockInstance, names: dict[BlockInstance, str]) -> str:
    if pool.type in (*KINDS, "aws_launch_template"):
        return ""
    # An id ends with the cluster's name.
    stated = known_text(pool.values.get("cluster_name") or pool.values.get("cluster")).rpartition("/")[2]
    stated += known_text(pool.values.get("kubernetes_cluster_id")).partition("/managedClusters/")[2]
    candidates = [cluster for cluster in names if stated and _stated_name(cluster) == stated]
    if stated and not candidates and all(map(_stated_name, names)):
        return stated  # other code creates it
    candidates = candidates or [cluster for cluster in names if cluster.declaration in _sources(pool)]
    is_linked = bool(candidates)
    candidates = candidates or list(names)
    candidates = [cluster for cluster in candidates if cluster.module == pool.module] or candidates
    if is_linked and isinstance(pool.key, str):
        candidates = [cluster for cluster in candidates if cluster.key == pool.key] or candidates
    return names[candidates[0]] if len(candidates) == 1 else ""


def _sources(pool: BlockInstance) -> set[object]:
    """Return the resources and the remote modules that the name of a pool's cluster comes from."""
    if not pool.block or not pool.scope:
        return set()
    expressions = [part for name, part in pool.block.attributes.items() if name in KEYS]
    if any("each." in expression.text for expression in expressions):
        expressions += modules.repeats(pool.block)
    uses = modules.closure(pool.scope, expressions).uses
    return {(use.scope, use.name) for use in uses if use.kind == "outside"}
