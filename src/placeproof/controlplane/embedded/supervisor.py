"""Child processes that never outlive this one. It knows nothing of Kubernetes."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from placeproof.controlplane.tail import tail
from placeproof.errors import ClusterError

_PF_EXITING = 4


def _is_exiting(pid: int) -> bool:
    """A dying process breaks its connections a moment before it can be waited for."""
    with contextlib.suppress(OSError, IndexError):
        flags = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[6]
        return bool(int(flags) & _PF_EXITING)
    return False


class Supervisor:
    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self._folder = folder
        self._environment = environment
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._programs: dict[str, str] = {}
        self._lock = threading.Lock()
        self._failure: str | None = None
        # The group's leader reads a pipe that closes when this process ends, even by SIGKILL.
        self._leader = subprocess.Popen(
            ["/bin/sh", "-c", "read _; kill -s KILL 0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    def log(self, name: str) -> Path:
        return self._folder / f"{name}.log"

    def start(self, name: str, command: Sequence[str]) -> None:
        self.check()
        self._programs[name] = Path(command[0]).name
        try:
            with self.log(name).open("wb") as log:
                child = self._children[name] = subprocess.Popen(
                    command,
                    cwd=self._folder,
                    env=self._environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    process_group=self._leader.pid,
                )
        except OSError as error:
            fix = "Check that it is a program for this machine, on a file system that may run programs."
            raise ClusterError(f"cannot start {command[0]}: {error.strerror}\n  {fix}") from None
        threading.Thread(target=self._watch, args=(name, child), daemon=True).start()

    def stop(self, name: str) -> None:
        with self._lock:
            child = self._children.pop(name)
        child.kill()  # nothing in a throwaway cluster needs saving
        child.wait()

    def check(self) -> None:
        for name, child in list(self._children.items()):
            if child.returncode is not None or _is_exiting(child.pid):
                self._watch(name, child)
        if self._failure:
            raise ClusterError(self._failure)

    def close(self) -> None:
        with self._lock:
            self._failure = self._failure or "the cluster was shut down"
            self._kill_all()
        for child in (*self._children.values(), self._leader):
            child.wait()
        assert self._leader.stdin
        self._leader.stdin.close()

    def _watch(self, name: str, child: subprocess.Popen[bytes]) -> None:
        status = child.wait()
        with self._lock:
            if self._children.get(name) is child and not self._failure:
                how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
                self._failure = f"{self._programs[name]} {how}. The end of its log:\n{tail(self.log(name))}"
                # Ending the rest breaks every request in flight, so that nothing waits for a time-out.
                self._kill_all()

    def _kill_all(self) -> None:
        if self._leader.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._leader.pid, signal.SIGKILL)
