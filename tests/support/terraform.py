"""Terraform root modules for tests."""

from placeproof.model import providers
from placeproof.pools import read_cluster
from support import write


def read(folder, source, files=None, **keys):
    """Write a root module, and return its cluster at rest. `files` are more files, by their paths."""
    for name, text in {"main.tf": source, **(files or {})}.items():
        write(folder / name, text)
    return read_cluster({"nodes": str(folder), **keys}).at_rest


def taints(cluster):
    return {
        pool: sorted({str(taint) for node in nodes for taint in node.taints})
        for pool, nodes in cluster.pools.items()
    }


def machines(cluster):
    key = "node.kubernetes.io/instance-type"
    return {pool: sorted({node.labels[key] for node in nodes}) for pool, nodes in cluster.pools.items()}


def spot_pools(cluster):
    return {node.pool for node in cluster.nodes if providers.is_spot(node)}


def said(cluster):
    """Return every note, with its advice."""
    return "\n".join(f"{note.lead}: {note.problem}" for note in cluster.remarks)
