"""Finding the files that a reference names, and decoding them however they were saved."""

from __future__ import annotations

import glob
import json
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path

from placeproof import limits
from placeproof.data import NOWHERE
from placeproof.errors import Location, SupplyFile, closest, input_error, shown
from placeproof.files import footprint

STDIN = "<stdin>"
SUFFIXES = (".yaml", ".yml", ".json")
JSONNET = ".jsonnet"
JSONNET_PROJECT = "jsonnetfile.json"
_RELATIVE = "Paths are relative to the file that names them."


def beside(reference: str, at: Location) -> Path:
    """Return the path that a reference names.

    A path in a file is relative to that file. One from a flag is relative to the working directory.
    """
    base = Path(at.file).parent if at.file and at.file != STDIN else Path.cwd()
    return Path(os.path.normpath(base.absolute() / reference))


def is_folder(path: Path) -> bool:
    footprint.note(path, footprint.entries)
    return os.path.isdir(path)  # noqa: PTH112 (pathlib raises on names that are too long)


def is_file(path: Path) -> bool:
    footprint.note(path, footprint.entries)
    return os.path.isfile(path)  # noqa: PTH113 (pathlib raises on names that are too long)


def expand(reference: str, at: Location = NOWHERE, *, with_jsonnet: bool = False) -> list[Path]:
    """Return the files that a file, a folder or a glob stands for, in a stable order."""
    path = beside(reference, at)
    if is_folder(path):
        matches = list(below(path, with_jsonnet=with_jsonnet))
    elif is_glob(reference, at):
        matches = glob_matches(reference, at)
    else:
        return [path]
    paths = sorted({file for file in matches if not file.is_dir()})
    if not paths:
        raise input_error(at, f"{reference!r} holds no YAML or JSON file", _RELATIVE)
    return paths


def below(folder: Path, *, with_jsonnet: bool) -> Iterator[Path]:
    """Yield the YAML and JSON files in a folder and under it."""
    suffixes = (*SUFFIXES, JSONNET) if with_jsonnet else SUFFIXES
    for _, held in walk(folder, _is_own):
        yield from (file for file in held if _is_input(file, suffixes))


def is_glob(reference: str, at: Location) -> bool:
    return glob.has_magic(reference) and "\0" not in reference and not os.path.lexists(beside(reference, at))


def glob_matches(reference: str, at: Location) -> list[Path]:
    """Return the files and the folders that a glob matches."""
    parts = Path(reference).parts
    # The folder of a file that is yet to be written may not exist.
    up = list(takewhile("..".__eq__, parts[:-1]))
    return list(_glob(beside(str(Path(*up)), at), parts[len(up) :]))


def walk(
    top: Path,
    is_wanted: Callable[[Path], bool],
    on_error: Callable[[Path, OSError], None] | None = None,
) -> Iterator[tuple[Path, list[Path]]]:
    """Yield a folder and the wanted ones below it, each with its wanted files.

    Links are followed, but no folder is given twice. A folder is asked about before what it holds.
    """
    seen: set[str] = set()
    waiting = deque([top])
    while waiting:
        folder = waiting.popleft()
        real = os.path.realpath(folder)
        if real in seen:
            continue
        seen.add(real)
        try:
            children = list(filter(is_wanted, sorted(folder.iterdir())))
        except OSError as error:
            if on_error is None:
                raise _unreadable(folder, error, NOWHERE) from None
            on_error(folder, error)
            continue
        held = []
        for child in children:
            if not is_folder(child):
                held.append(child)
            elif not child.is_symlink():
                waiting.appendleft(child)
            elif not Path(real).is_relative_to(os.path.realpath(child)):  # it would lead back up
                waiting.append(child)  # links wait, so that a folder goes by its own name where it has one
        yield folder, held


def folders(top: Path, *, hidden: bool = False) -> Iterator[Path]:
    """Yield a folder and those below it."""
    walked = walk(top, lambda path: path.name != ".git" and (hidden or not path.name.startswith(".")))
    return (folder for folder, _ in walked)


def _is_own(path: Path) -> bool:
    """Return False for what is hidden, and for the libraries that jsonnet-bundler has fetched."""
    is_fetched = path.name == "vendor" and is_file(path.with_name(JSONNET_PROJECT))
    return not (is_fetched or path.name.startswith("."))


def _is_input(path: Path, suffixes: tuple[str, ...]) -> bool:
    # Kustomize also knows its file by a name with no suffix.
    return path.suffix.lower() in suffixes or path.name == "Kustomization"


def _glob(base: Path, parts: tuple[str, ...]) -> Iterator[Path]:
    """Match a pattern. The standard library's own `**` would go round a loop of links."""
    if "**" not in parts:
        for folder in _glob(base, parts[:-1]) if parts[1:] else [base]:
            footprint.note(folder, footprint.entries)
        names = glob.glob(str(Path(*parts)), root_dir=base)  # noqa: PTH207 (it may be absolute)
        yield from (Path(os.path.normpath(base / name)) for name in names)
        return
    index = parts.index("**")
    for top in filter(is_folder, _glob(base, parts[:index])):
        for folder in folders(top):
            yield from _glob(folder, parts[index + 1 :] or ("*",))


def read_bytes(path: Path, at: Location = NOWHERE) -> bytes:
    """Return a file's content. `at` is where the file was named."""
    footprint.note(path, footprint.content)
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            content = b"" if size > limits.FILE_BYTES else file.read(limits.FILE_BYTES + 1)
    except FileNotFoundError:
        near = closest(path.name, os.listdir(path.parent)) if path.parent.is_dir() else None  # noqa: PTH208
        fix = f"Did you mean {near!r}?" if near else SupplyFile(_RELATIVE)
        raise input_error(at, f"{shown(path)} does not exist", fix) from None
    except (OSError, ValueError) as error:
        raise _unreadable(path, error, at) from None
    if max(size, len(content)) > limits.FILE_BYTES:
        raise _too_large(str(path))
    return content


def read_text(path: Path, at: Location = NOWHERE) -> str:
    """Return a file's text. `at` is where the file was named."""
    return decode(read_bytes(path, at), str(path))


def read_stdin() -> str:
    content = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
    if len(content) > limits.FILE_BYTES:
        raise _too_large(STDIN)
    return decode(content, STDIN)


def decode(content: bytes, name: str) -> str:
    """Return the text of UTF-8, UTF-16 or UTF-32, with plain line ends."""
    encoding = json.detect_encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise input_error(
            Location(name, line),
            f"this is not {encoding.upper().removesuffix('-SIG')} text",
            "Save it as UTF-8.",
        ) from None
    # Files joined with cat keep a byte order mark at the start of each part.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").lstrip("\ufeff")


def _too_large(name: str) -> Exception:
    return input_error(
        Location(name), f"the file is over the limit of {limits.FILE_BYTES >> 20} MiB", "Split it."
    )


def _unreadable(path: Path, error: Exception, at: Location) -> Exception:
    reason = getattr(error, "strerror", None) or error
    return input_error(at, f"cannot read {shown(path)}: {reason}", "Name a file that you can read.")
