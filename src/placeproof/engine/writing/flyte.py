"""Workloads that stand for the tasks of a Flyte or Union deployment, of which only the values are known."""

from __future__ import annotations

from collections.abc import Sequence

from placeproof.data import Json
from placeproof.errors import Location
from placeproof.render.sources.flyte import values as charts
from placeproof.render.sources.flyte import version as releases

_SMALL = {"cpu": "250m", "memory": "256Mi"}


def workloads(source: Json, *, gpus: bool, ranged: bool) -> Json:
    """Return a task and a Ray job, each interruptible or not, and with `gpus` a task that needs a GPU.

    `source` holds the keys of `flyte` that they share.
    With `ranged`, rules are about every GPU and accelerator that the tasks' authors may ask for.
    """
    options = {"steady": _capacity(interruptible=False), "thrifty": _capacity(interruptible=True)}
    tasks = {"task": _SMALL, "tune": _SMALL | {"ray": {"workers": {"trials": {}}}}}
    written: Json = {
        name: {"flyte": source | {"task": task}, "matrix": {"capacity": options}}
        for name, task in tasks.items()
    }
    if ranged:
        for workload in written.values():
            workload["authorsMaySet"] = ["gpu", "accelerator"]
    if gpus:
        written["train"] = {"flyte": source | {"task": _SMALL | {"gpu": 1}, "run": {"interruptible": False}}}
    return written


def _capacity(*, interruptible: bool) -> Json:
    # In open-source Flyte 2 the run's flag decides, so both are set.
    return {"interruptible": interruptible, "flyte": {"run": {"interruptible": interruptible}}}


def newest_version(values: Sequence[Json]) -> str:
    """Return the newest modelled version of the line of Flyte that some Helm values are for."""
    major = "1" if charts.sections(list(values), []).chart is charts.CORE else "2"
    return str(releases.read({"version": major}, Location(), []))
