"""The Kubernetes versions that can be run."""

from __future__ import annotations

import re

from placeproof.errors import Location, input_error

MINORS = ("1.29", "1.30", "1.31", "1.32", "1.33", "1.34")
DEFAULT = "1.34"


def minor_of(version: str) -> str | None:
    """The "1.31" of "v1.31.2-eks-7f9249a"."""
    match = re.fullmatch(r"v?(1\.[0-9]{1,3})(\.[0-9]+)?([-+].*)?", version.strip())
    return match[1] if match else None


def supported(version: str, at: Location) -> str:
    if (minor := minor_of(version)) not in MINORS:
        raise input_error(at, f"Kubernetes {version} cannot be run", f"Choose from: {', '.join(MINORS)}.")
    assert minor
    return minor


def nearest(minor: str) -> str:
    return min(MINORS, key=lambda known: abs(int(known[2:]) - int(minor[2:])))


def release_of(version: str) -> str | None:
    """The "1.31.2" of "v1.31.2-eks-7f9249a"."""
    return re.split("[-+]", version.strip())[0].removeprefix("v") if minor_of(version) else None
