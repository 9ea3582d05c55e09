"""Measures whole processes, with the binaries cached, and prints a Markdown table.

It exits 1 if an answer was wrong. A missed target is shown, and is no error.
"""

import argparse
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

import psutil

from bench.measure import Row, Wrong
from bench.rows import ROWS
from bench.work import Work


def hardware():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Linux {platform.release()}, "
        f"Python {platform.python_version()}. Load at the start: {os.getloadavg()[0]:.1f}."
    )


def line(name, row):
    got = row.measured
    figures = (
        [f"{got.seconds:.2f} s", f"{got.mib:,.0f} MiB" if got.mib else "", got.runs] if got else [""] * 3
    )
    met = {None: "", True: "yes", False: "**no**"}[row.met]
    cells = (f"`{name}`", row.work, *figures, row.result, row.target, met)
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(ROWS)}; all by default")
    parser.add_argument("--scale", type=float, default=1, help="the share of the full sizes, such as 0.02")
    parser.add_argument("--runs", type=int, default=3, help="runs of each row; long ones get a third")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}. Choose from: {', '.join(ROWS)}.")
    if options.runs < 1 or not 0 < options.scale <= 1:
        parser.error("--runs is at least 1, and --scale is above 0 and at most 1")
    print(hardware(), "Times are medians. Memory is the highest PSS of the whole process tree.", end="\n\n")
    print(
        "| Name | Work | Time | Memory | Runs | Result | Target | Met |",
        "|---" * 8 + "|",
        sep="\n",
        flush=True,
    )
    status = 0
    with tempfile.TemporaryDirectory(prefix="placeproof-bench-") as scratch:
        work = Work(scratch, options.scale, options.runs)
        for name in options.names or ROWS:
            try:
                for row in ROWS[name](work):
                    print(line(name, row), flush=True)
            except Wrong as error:
                print(line(name, Row("wrong answer", result=str(error), met=False)), flush=True)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
