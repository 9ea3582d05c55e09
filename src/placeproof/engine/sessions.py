"""The planes of one run: started when first needed, shared, and all removed at the end."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from placeproof.errors import ClusterError, InputError
from placeproof.model.cluster import Cluster
from placeproof.options import Options
from placeproof.plane import Backends
from placeproof.plane.base import Shape
from placeproof.probe.session import Session

_MOST_IDLE = 4


class Sessions:
    def __init__(self, options: Options) -> None:
        self._backends = Backends(options)
        self._idle: list[tuple[Shape, Session]] = []
        self._open: set[Session] = set()
        self._failure: ClusterError | None = None
        # The backend and the version that have answered, for reports.
        self.used: dict[tuple[str, str], None] = {}

    @contextmanager
    def lease(self, cluster: Cluster, *, for_user: bool = False) -> Iterator[Session]:
        """Give a session of a cluster's shape to the caller alone. With `for_user`, it has the whole API."""
        if self._failure:
            # Starting again would hide a crash, and would make every later test wait for the same failure.
            raise ClusterError(
                f"the cluster failed earlier in this run: {str(self._failure).splitlines()[0]}"
            )
        try:
            shape, session = self._take(self._backends.shape(cluster, for_user=for_user))
        except ClusterError as error:
            self._failure = error
            raise
        try:
            yield session
            session.plane.check()
        except InputError:
            self._give_back(shape, session)
            raise
        except BaseException as error:
            self._failure = error if isinstance(error, ClusterError) else None
            self._discard(session)
            raise
        self._give_back(shape, session)

    def close(self) -> None:
        self._idle.clear()
        with ExitStack() as stack:
            for session in list(self._open):
                stack.callback(self._discard, session)

    def _take(self, shape: Shape) -> tuple[Shape, Session]:
        for index, (known, _) in reversed(list(enumerate(self._idle))):  # the last used has least to change
            if known.serves(shape):
                return self._idle.pop(index)
        plane = self._backends.start(shape)
        try:
            session = Session(plane)
        except BaseException:
            plane.close()
            raise
        self._open.add(session)
        self.used[plane.backend, plane.version] = None
        return shape, session

    def _give_back(self, shape: Shape, session: Session) -> None:
        self._idle.append((shape, session))
        if len(self._idle) > _MOST_IDLE:
            self._discard(self._idle.pop(0)[1])

    def _discard(self, session: Session) -> None:
        self._open.discard(session)
        session.close()
