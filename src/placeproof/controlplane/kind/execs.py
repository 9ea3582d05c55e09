"""Programs that run in a node for as long as this process holds their standard input open."""

from __future__ import annotations

import contextlib
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

from placeproof.controlplane import wait
from placeproof.controlplane.kind import docker
from placeproof.controlplane.tail import tail
from placeproof.errors import ClusterError


class Exec(NamedTuple):
    title: str
    client: subprocess.Popen[bytes]
    input: IO[bytes]


class Execs:
    def __init__(self, container: str, folder: Path) -> None:
        self._container = container
        self._folder = folder
        self._running: dict[str, Exec] = {}
        self._failure: str | None = None

    def log(self, name: str) -> Path:
        return self._folder / f"{name}.log"

    def start(self, name: str, title: str, command: Sequence[str], *, piped: bool = False) -> Exec:
        """Standard error goes to the log, and so does standard output unless it is `piped`."""
        self.check()
        with self.log(name).open("wb") as log:
            client = subprocess.Popen(
                [docker.program(), "exec", "-i", self._container, *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE if piped else log,
                stderr=log,
                **docker.DETACHED,
            )
        assert client.stdin
        session = self._running[name] = Exec(title, client, client.stdin)
        threading.Thread(target=self._watch, args=(name, session), daemon=True).start()
        return session

    def stop(self, name: str) -> None:
        session = self._running.pop(name)
        _hang_up(session)
        if not _ended(session, wait.timeout_seconds()):
            self._failure = str(wait.timed_out(f"{session.title} to end", wait.timeout_seconds()))
            self.check()

    def check(self) -> None:
        if self._failure:
            raise ClusterError(self._failure)

    def close(self) -> None:
        sessions = list(self._running.values())
        self._running = {}
        self._failure = self._failure or "the cluster was shut down"
        for session in sessions:
            _hang_up(session)
        for session in sessions:
            _ended(session, 5)

    def _watch(self, name: str, session: Exec) -> None:
        status = session.client.wait()
        if self._running.get(name) is session and not self._failure:
            how = f"was killed by signal {status - 128}" if status > 128 else f"exited with status {status}"
            self._failure = (
                f"{session.title} {how if status else 'ended'}, in the container {self._container}. "
                f"The end of its log:\n{tail(self.log(name))}"
            )


def _hang_up(session: Exec) -> None:
    with contextlib.suppress(OSError):
        session.input.close()


def _ended(session: Exec, seconds: float) -> bool:
    try:
        session.client.wait(seconds)
    except subprocess.TimeoutExpired:
        session.client.kill()
        return False
    return True
