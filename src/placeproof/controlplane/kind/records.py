"""Which kind clusters are placeproof's, and who is using each.

Each has a folder in the cache, with a record and a lock that its run holds. A cluster with no record
is never touched. One whose lock is free was either kept or left by a killed run.
"""

from __future__ import annotations

import json
import re
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from placeproof import progress, tools
from placeproof.controlplane.kind import docker, lifecycle
from placeproof.errors import ClusterError

_NAME = re.compile(r"placeproof-[0-9a-f]{10}")
_RECORD = "record.json"


def home() -> Path:
    return tools.cache_dir() / "kind"


class Lease:
    """The sole use of one cluster."""

    def __init__(self, folder: Path, daemon: str) -> None:
        self.folder = folder
        self.name = folder.name
        self._daemon = daemon
        self._lock = FileLock(folder / "lock", timeout=0, thread_local=False)
        self._lock.acquire()

    @classmethod
    def new(cls, daemon: str) -> Lease:
        folder = home() / f"placeproof-{secrets.token_hex(5)}"
        folder.mkdir(0o700, parents=True)  # it will hold the cluster's credentials
        lease = cls(folder, daemon)
        lease.record(kept_for=None)
        return lease

    def record(self, kept_for: str | None) -> None:
        draft = self.folder / f"{_RECORD}.new"
        draft.write_text(json.dumps({"daemon": self._daemon, "keptFor": kept_for}))
        draft.replace(self.folder / _RECORD)

    def release(self) -> None:
        self._lock.release()

    def remove(self) -> None:
        """Delete the cluster. If it will not go, its record stays for a later run."""
        try:
            lifecycle.delete(self.folder)
            (self.folder / _RECORD).unlink(missing_ok=True)
        except (ClusterError, OSError) as error:
            progress.say(f"the kind cluster {self.name} is left for a later run to remove: {error}")
            return
        finally:
            self.release()
        shutil.rmtree(self.folder, ignore_errors=True)


def sweep(daemon: str) -> None:
    """Remove what killed runs left, and the records of kept clusters that are gone."""
    for lease, kept_for in _free(daemon):
        if kept_for is None:
            progress.say(f"removing the kind cluster {lease.name}, which an earlier run left")
        if kept_for is None or not docker.node_states(lease.name):
            lease.remove()
        lease.release()


def adopt(daemon: str, key: str) -> Lease | None:
    """Return a cluster that was kept for this key, if there is one."""
    for lease, kept_for in _free(daemon):
        if kept_for == key:
            lease.record(kept_for=None)
            return lease
        lease.release()
    return None


def _free(daemon: str) -> Iterator[tuple[Lease, str | None]]:
    """Yield this daemon's clusters that no run is using, each locked, with the key that it was kept for."""
    # Runs that start together take turns, or one's glance would hide a kept cluster from another.
    home().mkdir(parents=True, exist_ok=True)
    with FileLock(home() / "lock"):
        for path in sorted(home().glob(f"*/{_RECORD}")):
            if not _NAME.fullmatch(path.parent.name):
                continue
            try:
                lease = Lease(path.parent, daemon)
            except (Timeout, OSError):
                continue
            try:
                record = json.loads(path.read_text())
                ours = record["daemon"] == daemon
                kept_for = record["keptFor"]
            except (OSError, ValueError, TypeError, KeyError):
                ours = False
            if ours:
                yield lease, kept_for
            else:
                lease.release()
