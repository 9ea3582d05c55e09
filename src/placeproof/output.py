"""Writing a file whole, or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from pathlib import Path

from placeproof.errors import Location, input_error, shown


def write(name: str, text: str, *, parents: bool = False) -> None:
    """With `parents`, missing folders are made."""
    content = text.encode()
    try:
        if is_stream(name):
            Path(name).write_bytes(content)
        else:
            path = Path(os.path.realpath(name))
            if parents:
                path.parent.mkdir(parents=True, exist_ok=True)
            _replace(path, content)
    except (OSError, ValueError) as error:
        cause = f"cannot write {shown(name)}: {getattr(error, 'strerror', None) or error}"
        raise input_error(Location(), cause, "Name a file in a folder that you can write to.") from None


def is_stream(name: str) -> bool:
    """A pipe or a device, such as /dev/stdout, which must not be replaced."""
    return os.path.exists(name) and not os.path.isfile(name)  # noqa: PTH110, PTH113 (pathlib raises on long names)


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".placeproof-{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
