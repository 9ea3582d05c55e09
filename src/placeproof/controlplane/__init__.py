"""Starts a control plane of a cluster's shape, on either backend."""

from __future__ import annotations

from functools import cached_property

from placeproof import progress, tools
from placeproof.controlplane.base import Plane, Shape
from placeproof.errors import ClusterError, Location, input_error
from placeproof.model import versions
from placeproof.model.cluster import Cluster
from placeproof.options import Options


class Backends:
    """Chooses the backend once for a run, and starts its planes."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._name = options.backend

    @cached_property
    def _forced_minor(self) -> str | None:
        asked = self._options.kubernetes
        if not asked:
            return None
        at = Location(note="--kubernetes")
        minor = versions.supported(asked, at)
        if versions.is_newer(minor) and not (self._options.bin_dir or self._options.kind_image):
            fix = f"Choose from: {', '.join(versions.MINORS)}, or name its binaries in PLACEPROOF_BIN_DIR."
            raise input_error(at, f"Kubernetes {asked} cannot be run", fix)
        return minor

    def shape(self, cluster: Cluster, *, for_user: bool = False) -> Shape:
        """Return the shape for a cluster. With `for_user`, someone else will use its API too."""
        # The user's own binaries or image may be of a newer version. The plane's `version` then says so.
        minor = versions.nearest(self._forced_minor or cluster.kubernetes or versions.DEFAULT)
        if self._name == "auto":
            self._name = self._choose(minor)
        workers = (node.name for node in cluster.nodes if node.worker and self._name == "kind")
        has_policies = any(item["kind"] == "MutatingAdmissionPolicy" for item in cluster.mutators)
        lean = self._name == "embedded" and not for_user
        return Shape(minor, cluster.admission, frozenset(workers), has_policies, lean)

    def start(self, shape: Shape) -> Plane:
        if self._name == "embedded":
            from placeproof.controlplane.embedded import EmbeddedPlane

            return EmbeddedPlane(shape, self._options)
        from placeproof.controlplane.kind import KindPlane

        return KindPlane(shape, self._options)

    def _choose(self, minor: str) -> str:
        from placeproof.controlplane.embedded import binaries

        try:
            binaries.locate(minor, self._options)
        except tools.Unavailable as embedded:
            from placeproof.controlplane.kind import check_available

            try:
                check_available()
            except ClusterError as kind:
                raise ClusterError(f"no backend can run here.\nembedded: {embedded}\nkind: {kind}") from None
            progress.say(
                f"using kind, because the embedded backend cannot run: {str(embedded).splitlines()[0]}"
            )
            return "kind"
        return "embedded"
