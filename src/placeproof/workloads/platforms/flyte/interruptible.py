"""Which flag decides whether a task's pods are interruptible: the task's, or its run's."""

from __future__ import annotations

from placeproof.data import Json, dig, place
from placeproof.errors import Location
from placeproof.model.codes import Code
from placeproof.model.remarks import Caution, Doubt, Note
from placeproof.workloads.platforms.flyte.charts import BARE, UNION
from placeproof.workloads.platforms.flyte.config import Config

_CAPACITY_KEYS = (
    "interruptible-tolerations",
    "interruptible-node-selector",
    "interruptible-node-selector-requirement",
    "non-interruptible-node-selector-requirement",
)


def decide(source: Json, task_flag: bool, config: Config, at: Location) -> bool:
    """Return whether Flyte builds the task as interruptible."""
    if not any(config.k8s.get(key) for key in _CAPACITY_KEYS):
        return task_flag  # the pods are the same either way
    run_flag: bool | None = dig(source, "run", "interruptible")
    if config.version.v1 or config.chart is UNION:
        if run_flag not in (None, task_flag):
            cause = (
                "the run's flag differs from the task's, and that is modelled for open-source Flyte 2 only"
            )
            fix = "Remove run, and set interruptible to the flag that takes effect."
            config.ledger.add(Doubt(Code.ASSUMED_RUN, cause, place(source, "run"), fix))
        return task_flag
    flag = task_flag if run_flag is None else run_flag
    if config.version < (2, 0, 9):
        return flag and _has_interruptible_pods(config, at)
    if run_flag is None:
        cause = "in open-source Flyte 2 the run's interruptible flag decides; it is taken to be the task's"
        fix = f"Say how the run is started: run: {{interruptible: {str(task_flag).lower()}}}"
        config.ledger.add(Caution(Code.ASSUMED_RUN, cause, at, fix))
    return flag


def _has_interruptible_pods(config: Config, at: Location) -> bool:
    cause = "open-source Flyte 2 makes no pod interruptible before 2.0.9"
    if config.chart is BARE:
        config.ledger.add(config.edition_note(cause, at))
        return True
    config.ledger.add(Note(Code.IGNORED_SETTING, cause, at))
    return False
