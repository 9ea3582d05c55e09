"""Which files and folders a piece of work has looked at, so that `test --watch` knows when to do it again."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

Look = Callable[[Path], object]  # it gives a value that changes when what it looks at does


def content(path: Path) -> object:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def entries(path: Path) -> object:
    """Return a folder's names, without editors' scratch files. For all else, return whether it exists."""
    try:
        names = os.listdir(path)  # noqa: PTH208 (it is several times faster)
    except (OSError, ValueError) as error:
        return isinstance(error, NotADirectoryError)
    return {name for name in names if not name.startswith((".", "#")) and not name.endswith("~")}


class Footprint:
    def __init__(self) -> None:
        self._seen: dict[tuple[Path, Look], object] = {}

    def has_changed(self) -> bool:
        return any(look(path) != seen for (path, look), seen in self._seen.items())

    @contextmanager
    def recording(self) -> Iterator[None]:
        _recording.append(self._seen)
        try:
            yield
        finally:
            _recording.pop()


# Renderers read on several threads, so this is shared by them all.
_recording: list[dict[tuple[Path, Look], object]] = []


def note(path: Path, look: Look) -> None:
    """Call this before reading, so that a change in between is not missed."""
    for seen in _recording:
        if (path, look) not in seen:
            seen[path, look] = look(path)
