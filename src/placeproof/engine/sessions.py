"""The planes of one run: started when first needed, shared, and all removed at the end."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from placeproof.controlplane import Backends
from placeproof.controlplane.base import Shape
from placeproof.errors import ClusterError, InputError
from placeproof.model.cluster import Cluster
from placeproof.options import Options
from placeproof.scheduler.session import Session

_MOST_IDLE = 4


class Sessions:
    def __init__(self, options: Options) -> None:
        self._backends = Backends(options)
        self._idle: list[tuple[Shape, Session]] = []
        self._open: set[Session] = set()
        self._failure: ClusterError | None = None
        self._expected: list[Cluster] = []
        self._starter = ThreadPoolExecutor(1)
        self._starting: dict[Shape, Future[Session]] = {}
        # The backend and the version that have answered, for reports.
        self.used: dict[tuple[str, str], None] = {}

    def expect(self, clusters: Iterable[Cluster]) -> None:
        """Say which clusters will be asked about, so that their planes start beside the first."""
        self._expected = list(clusters)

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
            stack.callback(self._close_unused)
            for session in list(self._open):
                stack.callback(self._discard, session)

    def _close_unused(self) -> None:
        for starting in reversed(self._starting.values()):
            if not starting.cancel() and not starting.exception():
                starting.result().close()
        self._starting.clear()

    def _start_expected(self, first: Shape) -> None:
        """Only embedded planes of the first one's version start early, since they need nothing fetched."""
        shapes = dict.fromkeys(map(self._backends.shape, self._expected if first.lean else ()))
        self._expected = []
        others = [shape for shape in shapes if shape != first and shape.minor == first.minor]
        for shape in others[: _MOST_IDLE - 1] if not self._open else ():
            self._starting[shape] = self._starter.submit(self._start, shape)

    def _start(self, shape: Shape) -> Session:
        plane = self._backends.start(shape)
        try:
            return Session(plane)
        except BaseException:
            plane.close()
            raise

    def _take(self, shape: Shape) -> tuple[Shape, Session]:
        for index, (known, _) in reversed(list(enumerate(self._idle))):  # the last used has least to change
            if known.serves(shape):
                return self._idle.pop(index)
        self._start_expected(shape)
        session = self._starting[shape].result() if shape in self._starting else self._start(shape)
        self._starting.pop(shape, None)
        self._open.add(session)
        self.used[session.plane.backend, session.plane.version] = None
        return shape, session

    def _give_back(self, shape: Shape, session: Session) -> None:
        self._idle.append((shape, session))
        if len(self._idle) > _MOST_IDLE:
            self._discard(self._idle.pop(0)[1])

    def _discard(self, session: Session) -> None:
        self._open.discard(session)
        session.close()
