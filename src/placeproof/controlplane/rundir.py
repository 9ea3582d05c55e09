"""A private folder for one control plane. What a killed run leaves, the next one removes."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import tempfile
import time
from pathlib import Path

from filelock import FileLock, Timeout

from placeproof.errors import ClusterError

_PREFIX = "placeproof-run-"
_MAKING = 60  # seconds; far longer than it takes to make a folder and lock it


class RunDir:
    def __init__(self) -> None:
        try:
            sweep()
            self.path = Path(tempfile.mkdtemp(prefix=_PREFIX)).absolute()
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
            status = folder.lstat()
            # A run can also be killed while it makes or removes its folder.
            finished = (folder / "owned").exists() or time.time() - status.st_mtime > _MAKING
            if finished and stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid():
                with FileLock(folder / "lock", timeout=0):
                    pass
                shutil.rmtree(folder)
