"""The formats that describe pools. A new one is a module and a row of READERS."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from placeproof.data import Json, fingerprint
from placeproof.errors import Problems, listed
from placeproof.read.nodes import compute_class, eksctl, karpenter, terraform
from placeproof.read.nodes.reading import Pools, Reading


class NodeReader(NamedTuple):
    format: str
    recognises: Callable[[Json], bool]  # by a document's content
    read: Callable[[Json, Reading], Pools]


READERS = (
    NodeReader("karpenter", karpenter.is_node_pool, karpenter.read),
    NodeReader("compute-class", compute_class.is_compute_class, compute_class.read),
    NodeReader("eksctl", eksctl.is_cluster_config, eksctl.read),
    NodeReader("terraform", terraform.is_root, terraform.read_root),
    NodeReader("terraform-json", terraform.is_json, terraform.read_json),
)


def reader_of(document: Any) -> NodeReader | None:
    """Return the reader of a document that describes pools."""
    if not isinstance(document, dict):
        return None
    return next((reader for reader in READERS if reader.recognises(document)), None)


def read_pools(documents: Iterable[Json], reading: Reading) -> Pools:
    """Return the pools of some documents, each of which has a reader. An exact copy counts once."""
    pools = Pools()
    problems = Problems()
    for document in {fingerprint(document): document for document in documents}.values():
        reader = reader_of(document)
        assert reader
        with problems.gather():
            pools.extend(reader.read(document, reading))
    problems.check()
    if len(pools.clusters) > 1:
        name, at = list(pools.clusters.items())[1]
        cause = (
            f"the code creates several clusters ({listed(pools.clusters)}), and their pools are taken as one"
        )
        pools.unread += reading.skipped("SeveralClusters", name, at, cause, "Name the code of one cluster.")
    return pools
