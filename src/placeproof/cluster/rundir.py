"""A private folder for one control plane. What a killed run leaves, the next one removes."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from pathlib import Path

from filelock import FileLock, Timeout

from placeproof.errors import ClusterError

_PREFIX = "placeproof-run-"


class RunDir:
    def __init__(self) -> None:
        try:
            sweep()
            self.path = Path(tempfile.mkdtemp(prefix=_PREFIX))
            self._lock = FileLock(self.path / "lock", thread_local=False)
            self._lock.acquire()
            # Written last, so that a sweep never takes a folder that is still being made.
            (self.path / "owned").touch()
        except OSError as error:
            fix = "Free some space, or set TMPDIR to a folder that you can write to."
            raise ClusterError(f"cannot make a folder for the cluster: {error}\n  {fix}") from None

    def remove(self) -> None:
        self._lock.release()
        shutil.rmtree(self.path, ignore_errors=True)


def sweep() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError, Timeout):
            if not folder.is_symlink() and (folder / "owned").exists():
                with FileLock(folder / "lock", timeout=0):
                    pass
                shutil.rmtree(folder)
