"""The formats that describe pools. A new one is a module and a row of READERS."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from placeproof.data import Json, fingerprint
from placeproof.errors import Problems, listed
from placeproof.model.codes import Code
from placeproof.model.guess import NodeGuess
from placeproof.model.remarks import Note
from placeproof.pools import compute_class, eksctl, karpenter, terraform
from placeproof.pools.reading import CLUSTER, Pools, Reading
from placeproof.terraform import is_plan


class NodeReader(NamedTuple):
    format: str
    recognises: Callable[[Json], bool]  # by a document's content
    read: Callable[[Json, Reading], Pools]


READERS = (
    NodeReader("karpenter", karpenter.is_node_pool, karpenter.read),
    NodeReader("compute-class", compute_class.is_compute_class, compute_class.read),
    NodeReader("eksctl", eksctl.is_cluster_config, eksctl.read),
    NodeReader("terraform", terraform.is_root, terraform.read_root),
    NodeReader("terraform-json", is_plan, terraform.read_json),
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
    own = {(spec.noun, spec.name) for spec in pools.specs if not spec.is_built_in}
    pools.specs = [spec for spec in pools.specs if not (spec.is_built_in and (spec.noun, spec.name) in own)]
    return _with_clusters_in_doubt(pools, reading)


def _with_clusters_in_doubt(pools: Pools, reading: Reading) -> Pools:
    """If the code creates several clusters, put each pool in doubt: a pod may be deployed to another."""
    if len(pools.clusters) < 2:
        return pools
    name, at = list(pools.clusters.items())[1]
    why = f"the code creates several clusters ({listed(pools.clusters)}), and their pools are taken as one"
    fix = f"Leave out all but one: ignore: [{{kind: {CLUSTER}, name: {json.dumps(name)}, because: …}}]."
    if reading.ignores("SeveralClusters", name, at):
        return pools
    specs = [replace(spec, guesses=(*spec.guesses, NodeGuess(why, fix, at))) for spec in pools.specs]
    notes = [*pools.notes, Note(Code.GUESSED, why, at, fix)]
    return replace(pools, specs=specs, notes=notes, taken_as_one=tuple(pools.clusters))
