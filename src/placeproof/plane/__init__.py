"""A Cluster's shape to a running control plane, on either backend."""

from __future__ import annotations

from functools import cached_property

from placeproof import progress, tools
from placeproof.errors import ClusterError, Location
from placeproof.model import versions
from placeproof.model.cluster import Cluster
from placeproof.options import Options
from placeproof.plane.base import Plane, Shape


class Backends:
    """Chooses the backend once for a run, and starts its planes."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._name = options.backend

    @cached_property
    def _forced_minor(self) -> str | None:
        asked = self._options.kubernetes
        return versions.supported(asked, Location(note="--kubernetes")) if asked else None

    def shape(self, cluster: Cluster) -> Shape:
        minor = self._forced_minor or cluster.kubernetes or versions.DEFAULT
        if self._name == "auto":
            self._name = self._choose(minor)
        workers = (node.name for node in cluster.nodes if node.worker and self._name == "kind")
        return Shape(minor, cluster.admission, frozenset(workers))

    def start(self, shape: Shape) -> Plane:
        if self._name == "embedded":
            from placeproof.plane.embedded import EmbeddedPlane

            return EmbeddedPlane(shape, self._options)
        from placeproof.plane.kind import KindPlane

        return KindPlane(shape, self._options)

    def _choose(self, minor: str) -> str:
        from placeproof.plane.embedded import binaries

        try:
            binaries.locate(minor, self._options)
        except tools.Unavailable as embedded:
            from placeproof.plane.kind import check_available

            try:
                check_available()
            except ClusterError as kind:
                raise ClusterError(f"no backend can run here.\nembedded: {embedded}\nkind: {kind}") from None
            progress.say(
                f"using kind, because the embedded backend cannot run: {str(embedded).splitlines()[0]}"
            )
            return "kind"
        return "embedded"
