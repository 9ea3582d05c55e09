"""The machine types of AWS, Google Cloud and Azure. A cloud's table loads when it is first used.

A cloud is named as its provider is: "eks", "gke" or "aks".
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import Protocol, cast

from placeproof.model.catalog.machine import Accelerator, Machine

__all__ = ["CLOUDS", "Accelerator", "Machine", "cloud_of", "find", "machines"]

CLOUDS = {"eks": "aws", "gke": "gcp", "aks": "azure"}


class _Table(Protocol):
    def listed(self) -> list[Machine]:
        """Return the machines that the cloud offers."""

    def unlisted(self, name: str) -> Machine:
        """Return what can be told from the name of any other machine."""


@cache
def machines(cloud: str) -> tuple[Machine, ...]:
    """Return a cloud's machines, from small to large."""
    return tuple(sorted(_table(cloud).listed(), key=lambda machine: machine.bulk))


@cache
def find(cloud: str, name: str) -> Machine:
    """Return a machine by its name. If the catalog lacks it, its `is_known` is false."""
    if cloud not in CLOUDS:
        return Machine(cloud=cloud, name=name)
    return _by_name(cloud).get(name.lower()) or _table(cloud).unlisted(name)


def cloud_of(name: str) -> str:
    """Return the cloud that names its machines in this way, or "none"."""
    if name.lower().startswith("standard_"):
        return "aks"
    if "." in name:
        return "eks"
    return "gke" if find("gke", name).is_known else "none"


@cache
def _by_name(cloud: str) -> dict[str, Machine]:
    return {machine.name.lower(): machine for machine in machines(cloud)}


def _table(cloud: str) -> _Table:
    return cast("_Table", import_module(f"{__name__}.{CLOUDS[cloud]}"))
