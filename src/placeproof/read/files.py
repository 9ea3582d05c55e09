"""Finding the files that a reference names, and decoding them however they were saved."""

from __future__ import annotations

import glob
import json
import os
import sys
from pathlib import Path

from placeproof import limits
from placeproof.data import NOWHERE
from placeproof.errors import Location, closest, input_error, shown

STDIN = "<stdin>"
SUFFIXES = (".yaml", ".yml", ".json")


def beside(reference: str, at: Location) -> Path:
    """A path in a file is relative to that file; one from a flag, to the working directory."""
    base = Path(at.file).parent if at.file and at.file != STDIN else Path.cwd()
    return Path(os.path.normpath(base.absolute() / reference))


def expand(reference: str, at: Location = NOWHERE) -> list[Path]:
    """The files that a file, folder or glob stands for, in a stable order."""
    path = beside(reference, at)
    if os.path.isdir(path):  # noqa: PTH112 (pathlib raises on names that are too long)
        found = [file for file in path.rglob("*") if file.suffix.lower() in SUFFIXES]
        found = [file for file in found if not any(part[0] == "." for part in file.relative_to(path).parts)]
    elif os.path.lexists(path) or not glob.has_magic(reference) or "\0" in reference:
        return [path]
    else:
        base = beside(".", at)
        names = glob.glob(reference, root_dir=base, recursive=True)  # noqa: PTH207 (it may be absolute)
        found = [Path(os.path.normpath(base / name)) for name in names]
    if files := sorted(file for file in found if not file.is_dir()):
        return files
    raise input_error(
        at, f"{reference!r} holds no YAML or JSON file", "Paths are relative to the file that names them."
    )


def read_text(path: Path, at: Location = NOWHERE) -> str:
    """`at` is where the file was named."""
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limits.FILE_BYTES
            content = b"" if too_large else file.read(limits.FILE_BYTES + 1)
    except FileNotFoundError:
        near = closest(path.name, os.listdir(path.parent)) if path.parent.is_dir() else None  # noqa: PTH208
        fix = f"Did you mean {near!r}?" if near else "Paths are relative to the file that names them."
        raise input_error(at, f"{shown(path)} does not exist", fix) from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise input_error(
            at, f"cannot read {shown(path)}: {reason}", "Name a file that you can read."
        ) from None
    if too_large or len(content) > limits.FILE_BYTES:
        raise _too_large(str(path))
    return decode(content, str(path))


def read_stdin() -> str:
    content = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
    if len(content) > limits.FILE_BYTES:
        raise _too_large(STDIN)
    return decode(content, STDIN)


def decode(content: bytes, name: str) -> str:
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
