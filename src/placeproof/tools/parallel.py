"""Runs renders side by side, and each distinct one once."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

from placeproof import progress

T = TypeVar("T")
R = TypeVar("R")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_FIRST_REPORT = 25
# Only the main thread gets Ctrl-C, and the other threads may have pools of their own.
_INTERRUPTED = threading.Event()
_IMPORTING = threading.RLock()


class Memo:
    """Remembers results by key. Of several threads that want one result, only the first does the work."""

    def __init__(self, most: int | None = None) -> None:
        self._most = most
        self._results: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, work: Callable[[], R]) -> R:
        with self._locks.setdefault(key, threading.Lock()):
            result: R | None = self._results.get(key)
            if result is None:
                result = work()
                self._keep(key, result)
        return result

    def _keep(self, key: Hashable, result: object) -> None:
        with self._lock:
            self._results[key] = result
            if self._most is not None and len(self._results) > self._most:
                oldest = next(iter(self._results))
                del self._results[oldest]
                self._locks.pop(oldest, None)


def side_by_side(work: Callable[[T], R], items: Sequence[T], what: str) -> list[R]:
    """Return the result of `work` for each item, in order. Threads help, since the work waits on programs."""
    if len(items) < 2:
        return [work(item) for item in items]

    def unless_interrupted(item: T) -> R:
        if _INTERRUPTED.is_set():
            raise CancelledError
        return work(item)

    meter = progress.Meter(what, len(items))
    start = time.monotonic()
    results = []
    pool = ThreadPoolExecutor(CORES + 1)
    try:
        for result in pool.map(unless_interrupted, items):
            results.append(result)
            meter.advance()
            # The meter is silent for its first seconds, and a long list should not start in silence.
            if len(results) == _FIRST_REPORT and time.monotonic() - start > 0.2:
                progress.say(f"{what}: {len(results)} of {len(items):,}")
    except KeyboardInterrupt:
        _INTERRUPTED.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        if threading.current_thread() is threading.main_thread():
            _INTERRUPTED.clear()
    return results


def imported(name: str) -> ModuleType:
    """Import a module on first use. Two threads that import parts of one package could deadlock."""
    with _IMPORTING:
        return import_module(name)
