"""Progress lines. They go to standard error, so that standard output stays a clean report."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable

from placeproof.text import safe


def _to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


# pytest captures standard error, so its plugin puts its own writer here.
write: Callable[[str], None] = _to_stderr


def say(text: str) -> None:
    write(safe(f"placeproof: {text}"))


class Meter:
    """Counts long work aloud every few seconds, and stays silent for short work."""

    def __init__(self, what: str, total: int) -> None:
        self._what = what
        self._total = total
        self._done = 0
        self._last = time.monotonic()

    def advance(self, count: int = 1) -> None:
        self._done += count
        if time.monotonic() - self._last >= 3:
            self._last = time.monotonic()
            say(f"{self._what}: {self._done:,} of {self._total:,}")
