"""The Kubernetes versions that can be run."""

from __future__ import annotations

import re

from placeproof.errors import Location, input_error

MINORS = ("1.29", "1.30", "1.31", "1.32", "1.33", "1.34")
DEFAULT = "1.34"


def minor_of(version: str) -> str | None:
    """Return the "1.31" of "v1.31.2-eks-7f9249a"."""
    match = re.fullmatch(r"v?(1\.[0-9]{1,3})(\.[0-9]+)?([-+].*)?", version.strip())
    return match[1] if match else None


def release_of(version: str) -> str | None:
    """Return the "1.31.2" of "v1.31.2-eks-7f9249a"."""
    if not minor_of(version):
        return None
    return re.split("[-+]", version.strip())[0].removeprefix("v")


def number(version: str) -> int:
    """Return the 31 of "1.31" or of "1.31.2"."""
    return int(version.split(".")[1])


def is_newer(minor: str) -> bool:
    """Return whether a minor is newer than any that can be fetched."""
    return number(minor) > number(MINORS[-1])


def mutating_policy_api(version: str) -> str:
    """Return the API version in which a Kubernetes serves MutatingAdmissionPolicy, if it does."""
    if number(version) < 32:
        return ""
    return "v1alpha1" if number(version) < 34 else "v1beta1"


def supported(version: str, at: Location) -> str:
    """Return a version's minor. A newer one is accepted: it runs on the newest, or on the user's binaries."""
    minor = minor_of(version)
    if minor is None or not (minor in MINORS or is_newer(minor)):
        raise input_error(at, f"Kubernetes {version} cannot be run", f"Choose from: {', '.join(MINORS)}.")
    return minor


def nearest(minor: str) -> str:
    return min(MINORS, key=lambda known: abs(number(known) - number(minor)))
