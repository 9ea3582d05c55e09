"""Flyte's plugins, and where in each an author can say where pods go."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from placeproof.data import Json, mapping
from placeproof.model.placement import POD_FIELDS
from placeproof.workloads.platforms.flyte.config import Config


class PluginGroup(NamedTuple):
    """Some pods of a task that have a pod spec or sizes of their own."""

    path: tuple[str, ...]  # from the task
    container: str = ""  # the name of their main container; empty if they have only sizes


class Plugin(NamedTuple):
    example: Json  # the least that gives each kind of pod
    place: str = ""  # its groups, in words
    group_keys: tuple[str, ...] = ()  # the choices that a group takes
    groups: Callable[[Json], list[PluginGroup]] = lambda task: []

    def is_in(self, config: Config) -> bool:
        """Return whether this release of Flyte has the plugin."""
        return not config.is_open_source_2 or config.version >= (2, 0, 24)


def _ray_groups(task: Json) -> list[PluginGroup]:
    workers = (
        PluginGroup(("ray", "workers", name), "ray-worker") for name in mapping(task, "ray", "workers")
    )
    return [PluginGroup(("ray", "head"), "ray-head"), *workers]


def _spark_roles(task: Json) -> list[PluginGroup]:
    return [PluginGroup(("spark", role), f"spark-kubernetes-{role}") for role in ("driver", "executor")]


def _dask_roles(task: Json) -> list[PluginGroup]:
    return [PluginGroup(("dask", role)) for role in ("scheduler", "workers")]


def _pytorch_roles(task: Json) -> list[PluginGroup]:
    roles = ["workers"] if mapping(task, "pytorch").get("elastic") else ["master", "workers"]
    return [PluginGroup(("pytorch", role)) for role in roles]


PLUGINS = {
    "ray": Plugin(
        {"workers": {"workers": {}}}, "each Ray group", (*POD_FIELDS, "gpu", "accelerator"), _ray_groups
    ),
    "spark": Plugin({}, "Spark's driver and executors", POD_FIELDS, _spark_roles),
    "dask": Plugin({}, "Dask's scheduler and workers", ("gpu",), _dask_roles),
    "pytorch": Plugin({}, "PyTorch's master and workers", ("gpu",), _pytorch_roles),
}
