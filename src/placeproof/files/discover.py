"""Which files are policies. The plugin calls this for every YAML file, so it imports little."""

from __future__ import annotations

import json
import re
from pathlib import Path

SUFFIXES = (".policy.yaml", ".policy.yml")
# What comes before a top-level key in YAML, or any key in JSON or a flow map.
_KEY = r"""(?:^|^[ \t]*(?=")|(?<=[{,]) *)["']?(?:%s)["']? *: *["']?"""


def is_policy(path: Path) -> bool:
    """Say whether a file is a policy. Other tools use the suffix too, but their files lack our keys."""
    if not path.name.endswith(SUFFIXES):
        return False
    text = _start(path)
    if re.search(r"apiVersion\W+placeproof|" + _KEY % "workloads|cluster|scenarios", text, re.M):
        return True
    # A file that is empty, unreadable or only rules is reported too, since its author thinks that it runs.
    rules = re.search(r"\b(never|only|can|covers|prefers|pending|rejected|expect) *:", text)
    return "apiVersion" not in text and bool(rules or not re.search(r"(?m)^[ \t]*[^#\s-]", text))


def is_misnamed(path: Path) -> bool:
    """Say whether a file is a Policy that would never run, because of its file's name."""
    if path.name.endswith(SUFFIXES) or not re.search(
        r"(?i)\.(ya?ml|json)$|\.policy(\.txt|\.ya?ml\.txt)?$", path.name
    ):
        return False
    return own_kind(path) == "Policy"


def own_kind(path: Path) -> str | None:
    """Return the kind of a file that is in one of our formats, or else None."""
    text = _start(path) if path.is_file() else ""
    if "placeproof/v" not in text or not re.search(_KEY % "apiVersion" + "placeproof/v", text, re.M):
        return None
    kinds = re.findall(_KEY % "kind" + r"(Policy|Snapshot|Cluster)\b", text, re.M)
    return next((kind for kind in ("Policy", "Snapshot", "Cluster") if kind in kinds), None)


def _start(path: Path) -> str:
    try:
        with path.open("rb") as file:
            start = file.read(2**18)
        return start.decode(json.detect_encoding(start), errors="replace")
    except OSError:
        return ""
