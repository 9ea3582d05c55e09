"""The file that a report goes to."""

from __future__ import annotations

import os
from pathlib import Path

from placeproof import output
from placeproof.errors import Location, input_error
from placeproof.files import files


def check(name: str, example: str = "report.html") -> None:
    """Raise an InputError if a report cannot be written there. Call it before the work, so that none is lost.

    With the file's name forgotten, the next argument takes its place, and that is often a policy.
    """
    path = Path(os.path.realpath(name))
    inputs = {*files.SUFFIXES} - {Path(example).suffix}
    if example.endswith(".sarif") and name.endswith(".sarif.json"):
        inputs.discard(".json")
    if {Path(name).suffix.lower(), path.suffix.lower()} & inputs:
        noun = "page" if example.endswith(".html") else "report"
        fix = f"Give the {noun}'s own name first: {example}."
        raise input_error(Location(), f"the {noun} would replace {name}", fix)
    reason = _obstacle(name, path)
    if reason:
        fix = f"Name a file that you can write to, such as {example}."
        raise input_error(Location(), f"cannot write {name}: {reason}", fix)


def _obstacle(name: str, path: Path) -> str:
    if os.path.isdir(path):  # noqa: PTH112 (pathlib raises on names that are too long)
        return "it is a folder"
    folder = next(parent for parent in path.parents if os.path.exists(parent))  # noqa: PTH110
    if not output.is_stream(name) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        return f"{folder} is not a folder that you can write to"
    return ""


def write(name: str, page: str) -> None:
    output.write(name, page, parents=True)
