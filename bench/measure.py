"""The time and peak memory of a whole process tree."""

import contextlib
import os
import statistics
import subprocess
import threading
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import psutil


class Wrong(Exception):
    """The work gave a wrong answer, so its time means nothing."""


@dataclass(frozen=True)
class Measured:
    seconds: float
    mib: float | None = None
    runs: int = 1
    status: int = 0
    out: str = ""
    err: str = ""
    programs: frozenset[str] = frozenset()  # the names of the processes that were seen

    def expect(self, holds, what):
        if not holds:
            end = " ".join((self.out[-600:] + " " + self.err[-600:]).split())
            raise Wrong(f"expected {what}; it exited {self.status} after: {end}")


class Row(NamedTuple):
    work: str
    measured: Measured | None = None
    result: str = ""
    target: str = ""
    met: bool | None = None


def in_turns(runs, *measures):
    """Return the median of each measure. They take turns, so that they share any drift in speed."""
    rounds = [[measure() for measure in measures] for _ in range(runs)]
    return tuple(map(median, zip(*rounds, strict=True)))


def once(command, *, cwd=None, env=None):
    # CI's variables would change what is reported, and so the work.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GITHUB_")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or pytest would compile the plugin in every run
    environment |= env or {}
    ended, peaks, programs = threading.Event(), [0], set()

    def sample(root):
        pause = 0.05
        while not ended.wait(pause):
            peaks.append(_tree_pss(root, programs))
            pause = min(pause * 1.3, 0.25)  # a sample costs CPU that the work could have used

    pipe, start = subprocess.PIPE, time.perf_counter()
    with psutil.Popen(
        list(map(str, command)), cwd=cwd, env=environment, stdout=pipe, stderr=pipe, encoding="utf-8"
    ) as child:
        sampler = threading.Thread(target=sample, args=(child,), daemon=True)
        sampler.start()
        try:
            out, err = child.communicate()
            seconds = time.perf_counter() - start
        finally:
            ended.set()
            sampler.join()
    return Measured(seconds, max(peaks) / 2**20, 1, child.returncode, out, err, frozenset(programs))


def median(runs):
    """The median time, and the highest peak."""
    peaks = [each.mib for each in runs if each.mib is not None]
    seconds = statistics.median(each.seconds for each in runs)
    return replace(runs[-1], seconds=seconds, mib=max(peaks, default=None), runs=len(runs))


def _tree_pss(root, programs):
    """PSS divides each shared page among the processes that map it, so a sum counts it once."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in (root, *root.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                programs.add(process.name())
                total += process.memory_full_info().pss
    return total
