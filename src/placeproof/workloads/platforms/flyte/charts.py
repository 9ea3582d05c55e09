"""Where each Helm chart keeps Flyte's configuration, and which parts reach the code that builds pods."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from placeproof.data import Json, dig
from placeproof.workloads.platforms.flyte.version import Version


@dataclass(frozen=True)
class FlyteChart:
    """A chart. Its paths are keys of the values, joined by dots."""

    name: str
    marks: tuple[str, ...]  # keys that tell its values from the other charts'
    home: str  # where plugins.k8s is usually written
    resources: str  # where task_resources is usually written
    defaults: Json = field(default_factory=dict)  # the chart's own values, by path


_SMALL_PODS = {"default-cpus": "100m", "default-memory": "100Mi"}
_SMALL_TASKS = {"cpu": "100m", "memory": "500Mi"}
UNION = FlyteChart(
    "Union's dataplane chart",
    marks=("config", "leaseworker", "clusterName", "orgName", "global.CLUSTER_NAME", "global.ORG_NAME"),
    home="config.k8s.plugins.k8s",
    resources="config.task_resource_defaults.task_resources",
    defaults={
        "config.k8s.plugins.k8s": _SMALL_PODS | {"default-pod-template-name": "task-template"},
        "config.task_resource_defaults.task_resources": {
            "defaults": _SMALL_TASKS,
            "limits": {"cpu": 4096, "memory": "2Ti", "gpu": 256},
        },
    },
)
CORE = FlyteChart(
    "the flyte-core chart",
    marks=("configmap", "flyteadmin"),
    home="configmap.k8s.plugins.k8s",
    resources="configmap.task_resource_defaults.task_resources",
    defaults={
        "configmap.k8s.plugins.k8s": _SMALL_PODS,
        "configmap.task_resource_defaults.task_resources": {
            "defaults": _SMALL_TASKS,
            "limits": {"cpu": 2, "memory": "1Gi", "gpu": 1},
        },
    },
)
BINARY = FlyteChart(
    "the flyte-binary chart",
    marks=("configuration",),
    home="configuration.inline.plugins.k8s",
    resources="configuration.inline.task_resources",
)
# Flyte's own configuration file, with no chart around it.
BARE = FlyteChart(
    "Flyte", marks=("plugins", "task_resources"), home="plugins.k8s", resources="task_resources"
)


def get(values: Any, path: str) -> Any:
    """Return the value at a dotted path, or None."""
    return dig(values, *path.split("."))


def recognise(values: Any) -> list[FlyteChart]:
    """Return the charts whose keys the values hold."""
    return [chart for chart in (CORE, BINARY, UNION) if any(get(values, mark) for mark in chart.marks)]


def plugin_paths(chart: FlyteChart, plugin: str, values: Json, version: Version) -> list[str]:
    """Return the paths from which a chart hands on one plugin's settings. Of several, the last wins."""
    if chart is BARE:
        return [f"plugins.{plugin}"]
    if chart is BINARY:
        blocks = ["configuration.inline"]
    elif chart is CORE:
        blocks = _propeller_blocks("configmap", values)
    elif version.v1:
        blocks = _propeller_blocks("config", values)
    else:
        blocks = _leaseworker_blocks(plugin, values)
    return [f"{block}.plugins.{plugin}" for block in blocks]


def resource_paths(chart: FlyteChart, version: Version) -> list[str]:
    """Return the paths from which a chart hands on task_resources. Of several, the last wins."""
    if chart is UNION and not version.v1:
        return ["leaseworker.config.task_resources", chart.resources, "leaseworker.raw_config.task_resources"]
    return [chart.resources]


def _propeller_blocks(root: str, values: Json) -> list[str]:
    """Each block becomes a file, and flytepropeller merges the files in the order of their names."""
    blocks = [f"{root}.{name}" for name in ("copilot", "core", "enabled_plugins", "k8s")]
    if get(values, "sparkoperator.enabled"):
        blocks.append("sparkoperator.plugin_config")
    return [*blocks, f"{root}.task_logs"]


def _leaseworker_blocks(plugin: str, values: Json) -> list[str]:
    # From these three blocks the chart picks plugins.k8s, and drops the other plugins.
    blocks = ["config.k8s", "config.copilot", "leaseworker"] if plugin == "k8s" else []
    if get(values, "flyteconnector.enabled") is not False:
        blocks.append("config.enabled_plugins")
    # The deprecated key replaces the new one whole.
    blocks.append("executor.task_logs" if get(values, "executor.task_logs") else "leaseworker.task_logs")
    return blocks
