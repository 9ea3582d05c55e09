"""What GKE's node pools and ComputeClasses have in common."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from placeproof.model.catalog import Accelerator, Machine
from placeproof.model.catalog.machine import NVIDIA
from placeproof.model.labels import Taint
from placeproof.read.nodes.draft import Draft, whole_number

POOL_LABEL = "cloud.google.com/gke-nodepool"
_SANDBOX = "sandbox.gke.io/runtime"


def with_gpus(
    machine: Machine, model: Any, count: Any, partition: Any = None, clients: Any = None
) -> Machine:
    """Return a machine with the GPUs that are attached to it. Each share of a GPU is offered as one."""
    own = machine.accelerator
    amount = whole_number(count) or (own.amount if own else 1)
    slices = re.match(r"([1-7])g\.", str(partition))
    if slices:
        amount *= 7 // int(slices[1])
    amount *= whole_number(clients) or 1
    name = model if isinstance(model, str) and model else (own.model if own else "unknown")
    return replace(machine, accelerator=Accelerator(NVIDIA, amount, name))


def add_sandbox(draft: Draft) -> None:
    draft.labels[_SANDBOX] = "gvisor"
    draft.taints.append(Taint(_SANDBOX, "gvisor", "NoSchedule"))
