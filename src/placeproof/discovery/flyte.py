"""Workloads that stand for the tasks of a Flyte or Union deployment, of which only the values are known."""

from __future__ import annotations

from collections.abc import Sequence

from placeproof.data import Json
from placeproof.errors import Location
from placeproof.model import providers, quantity
from placeproof.model.cluster import Cluster, Node
from placeproof.model.remarks import Ledger
from placeproof.workloads.platforms.flyte import values as charts
from placeproof.workloads.platforms.flyte import version as releases

_SMALL = {"cpu": "250m", "memory": "256Mi"}


def workloads(source: Json, cluster: Cluster | None, *, ranged: bool) -> Json:
    """Return a task and a Ray job, each interruptible or not, and a GPU task if the cluster has GPUs.

    `source` holds the keys of `flyte` that they share. A cluster that is not known is taken to have GPUs.
    With `ranged`, rules are about every GPU and accelerator that the tasks' authors may ask for.
    """
    matrix = {
        "capacity": {"steady": _capacity(interruptible=False), "thrifty": _capacity(interruptible=True)}
    }
    tasks = {"task": _SMALL, "tune": _SMALL | {"ray": {"workers": {"trials": {}}}}}
    written: Json = {
        name: {"flyte": source | {"task": task}, "matrix": matrix} for name, task in tasks.items()
    }
    gpu_nodes = list(filter(offers_gpu, cluster.at_rest.nodes)) if cluster else []
    if cluster and not gpu_nodes:
        return written
    if ranged:
        for workload in written.values():
            workload["authorsMaySet"] = ["gpu", "accelerator"]
    train = source | {"task": _SMALL | {"gpu": 1}}
    if not cluster or any(map(providers.is_spot, gpu_nodes)):
        written["train"] = {"flyte": train, "matrix": matrix}
    else:
        written["train"] = {"flyte": train | {"run": {"interruptible": False}}}
    return written


def offers_gpu(node: Node) -> bool:
    return quantity.amount(node.allocatable.get("nvidia.com/gpu")) > 0


def _capacity(*, interruptible: bool) -> Json:
    # In open-source Flyte 2 the run's flag decides, so both are set.
    return {"interruptible": interruptible, "flyte": {"run": {"interruptible": interruptible}}}


def newest_version(values: Sequence[Json]) -> str:
    """Return the newest modelled version of the line of Flyte that some Helm values are for."""
    major = "1" if charts.sections(list(values), Ledger()).chart is charts.CORE else "2"
    return str(releases.read({"version": major}, Location(), Ledger()))
