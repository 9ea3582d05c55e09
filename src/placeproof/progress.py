"""Progress lines. They go to standard error, so that standard output stays a clean report."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable


def _to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


# pytest captures standard error, so its plugin puts its own writer here.
write: Callable[[str], None] = _to_stderr


def say(text: str) -> None:
    write(f"placeproof: {text}")


class Meter:
    """Counts long work aloud every few seconds, and stays silent for short work."""

    def __init__(self, what: str, total: int) -> None:
        self._what, self._total, self._done = what, total, 0
        self._last = time.monotonic()

    def advance(self, count: int = 1) -> None:
        self._done += count
        if time.monotonic() - self._last >= 3:
            self._last = time.monotonic()
            say(f"{self._what}: {self._done:,} of {self._total:,}")
