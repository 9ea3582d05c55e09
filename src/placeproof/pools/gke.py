"""What GKE's node pools and ComputeClasses have in common."""

from __future__ import annotations

import re
from dataclasses import replace
from decimal import Decimal
from typing import Any

from placeproof.errors import Location
from placeproof.files.unknown import flag, unknown_in, whole_number
from placeproof.model.guess import LabelGuess
from placeproof.model.labels import Taint
from placeproof.model.machine import NVIDIA
from placeproof.model.pool_specs import Reservation
from placeproof.pools import drivers, guessed
from placeproof.pools.catalog import Accelerator, Machine
from placeproof.pools.draft import PoolDraft

POOL_LABEL = "cloud.google.com/gke-nodepool"
TPU_TOPOLOGY = "cloud.google.com/gke-tpu-topology"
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


def add_sandbox(draft: PoolDraft) -> None:
    draft.labels[_SANDBOX] = "gvisor"
    draft.taints.append(Taint(_SANDBOX, "gvisor", "NoSchedule"))


def add_gpu_labels(draft: PoolDraft, driver: Any, partition: Any, strategy: Any, clients: Any) -> None:
    """Add the labels in which GKE says how a pool's GPUs are set up."""
    values = {
        "driver-version": driver,
        "partition-size": partition,
        "sharing-strategy": strategy,
    }
    for name, value in values.items():
        if value and value != "INSTALLATION_DISABLED":
            text = unknown_in(value) or str(value).lower().replace("_", "-")
            draft.add_provider_labels({f"cloud.google.com/gke-gpu-{name}": text})
    if str(driver).lower().replace("_", "-") in ("installation-disabled", "autoinstall-disabled"):
        drivers.doubt_driver(draft, "GKE is told to install no GPU driver")
    if not driver:  # newer versions of GKE install the default driver unasked
        _add_likely(draft, "cloud.google.com/gke-gpu-driver-version", "default")
    draft.add_provider_labels({"cloud.google.com/gke-max-shared-clients-per-gpu": clients or None})


def add_flex_start(draft: PoolDraft, setting: Any) -> None:
    draft.add_switched_label("cloud.google.com/gke-flex-start", flag(setting))
    if flag(setting) is True:
        draft.labels["cloud.google.com/gke-provisioning"] = "flex-start"


def add_queue(draft: PoolDraft, setting: Any, at: Location) -> None:
    """Add the label and the taint of a pool whose nodes come only through a ProvisioningRequest."""
    key = "cloud.google.com/gke-queued"
    draft.add_switched_label(key, flag(setting))
    if unknown := unknown_in(setting):
        draft.add_taints([unknown], at)
    elif flag(setting):
        draft.taints.append(Taint(key, "true", "NoSchedule"))


def add_huge_pages(draft: PoolDraft, small: Any, large: Any) -> None:
    """Take the pages of 2 MiB and of 1 GiB off the memory that pods can ask for."""
    size = (whole_number(small) or 0) * 2**21 + (whole_number(large) or 0) * 2**30
    is_known = not unknown_in([small, large])
    if size or not is_known:
        draft.reserved.append(Reservation("memory", Decimal(size), is_known=is_known))


def set_threads(draft: PoolDraft, threads: Any) -> None:
    """Halve the CPUs where a core runs one thread. Arm machines, T2D and H3 never run more."""

    def halved(machine: Machine) -> int:
        has_one = machine.arch == "arm64" or machine.family in ("t2d", "h3", "h4d")
        return machine.cpus if has_one else max(machine.cpus // 2, 1)

    if unknown_in(threads):
        draft.reserved.append(Reservation("cpu", is_known=False))
    elif whole_number(threads) == 1:
        draft.set_cpus(halved)


def add_local_ssd(draft: PoolDraft, ephemeral: Any, raw: Any = None) -> None:
    """Add the labels of local SSDs, from the counts of those for ephemeral storage and of the raw ones."""
    for name, count in (("ephemeral-storage-local-ssd", ephemeral), ("local-nvme-ssd", raw)):
        draft.add_switched_label(f"cloud.google.com/gke-{name}", unknown_in(count) or whole_number(count))


def add_metadata_server(draft: PoolDraft, mode: Any) -> None:
    """Add the label of Workload Identity. If a pool does not say, its cluster decides, and most have it."""
    key = "iam.gke.io/gke-metadata-server-enabled"
    if mode in ("GKE_METADATA", "GKE_METADATA_SERVER"):
        draft.labels[key] = "true"
    elif not mode or unknown_in(mode):
        _add_likely(draft, key, "true")


def _add_likely(draft: PoolDraft, key: str, value: str) -> None:
    draft.labels[key] = value
    draft.label_guesses[key] = LabelGuess(
        values=(value,), may_be_absent=True, fix=guessed.label_fix(draft.name, key)
    )
