"""Which files are policies. The plugin calls this for every YAML file, so it imports little."""

from __future__ import annotations

import re
from pathlib import Path

SUFFIXES = (".policy.yaml", ".policy.yml")


def is_policy(path: Path) -> bool:
    """Other tools use the suffix too. Theirs have an apiVersion of their own and none of our keys."""
    if not path.name.endswith(SUFFIXES):
        return False
    text = _start(path)
    ours = re.search(rb"""placeproof|^["']?(workloads|cluster|scenarios)["']? *:""", text, re.MULTILINE)
    return bool(ours) or b"apiVersion" not in text


def is_misnamed(path: Path) -> bool:
    """A Policy that would never run, because of its file's name."""
    if path.name.endswith(SUFFIXES) or not re.search(
        r"(?i)\.(ya?ml|json)$|\.policy(\.txt|\.ya?ml\.txt)?$", path.name
    ):
        return False
    text = _start(path)
    key = rb"""(?m)(?:^|^ *(?=")|(?<=[{,]) *)["']?%s["']? *: *["']?%s\b"""
    return bool(
        re.search(key % (b"apiVersion", b"placeproof/v" + rb"\w+"), text)
        and re.search(key % (b"kind", b"Policy"), text)
    )


def _start(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # Without its NULs and its mark, UTF-16 reads as ASCII.
            return file.read(2**18).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    except OSError:
        return b""
