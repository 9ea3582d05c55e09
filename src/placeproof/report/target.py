"""The file that a page goes to."""

from __future__ import annotations

import os
from pathlib import Path

from placeproof import output
from placeproof.errors import InputError, Location, input_error
from placeproof.read import files

_FIX = "Name a file that you can write to, such as report.html."


def check(name: str) -> None:
    """Before the work, so that a slip costs no run, and no policy."""
    path = Path(os.path.realpath(name))
    if {Path(name).suffix.lower(), path.suffix.lower()} & {*files.SUFFIXES}:
        raise input_error(
            Location(), f"the page would replace {name}", "Give the page's own name first: report.html."
        )
    if os.path.isdir(path):  # noqa: PTH112 (pathlib raises on names that are too long)
        raise _cannot(name, "it is a folder")
    folder = next(each for each in path.parents if os.path.exists(each))  # noqa: PTH110
    if not output.is_stream(name) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise _cannot(name, f"{folder} is not a folder that you can write to")


def write(name: str, page: str) -> None:
    output.write(name, page, parents=True)


def _cannot(name: str, reason: str) -> InputError:
    return input_error(Location(), f"cannot write {name}: {reason}", _FIX)
