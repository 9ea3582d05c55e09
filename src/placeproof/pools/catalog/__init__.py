"""The machine types of AWS, Google Cloud and Azure. A cloud's table loads when it is first used.

A cloud is named as its provider is: "eks", "gke" or "aks".
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import Protocol, cast

from placeproof.model.machine import Accelerator, Machine

__all__ = ["CLOUDS", "Accelerator", "Machine", "cloud_of", "find", "machines", "may_have_accelerator"]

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


def may_have_accelerator(machine: Machine) -> bool:
    """Return whether a machine that the catalog lacks could have one, by the others of its kind."""
    for trait in ("instance-category", "sku-family", "machine-family"):
        kind = machine.traits.get(trait)
        relatives = (
            [other for other in machines(machine.cloud) if other.traits.get(trait) == kind] if kind else []
        )
        if relatives and kind != "n1":  # GPUs are attached to those
            return any(other.accelerator for other in relatives)
    return True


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
