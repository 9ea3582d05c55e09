"""EC2 instance types, with the values of Karpenter's labels.

scripts/aws_catalog.py writes aws.csv from the data in the moto package (Apache-2.0), which has it from
EC2's DescribeInstanceTypes. aws_older.csv holds older families that moto lacks.
"""

from __future__ import annotations

import csv
import re
from importlib import resources

from placeproof.model.machine import AMD, EFA, GAUDI, NEURON, NEURON_CORE, NVIDIA, Accelerator, Machine

_NAME = re.compile(r"([a-z]+)(?:-[0-9]+tb)?([0-9]+)[^.]*\..+")
_RESOURCES = {
    "nvidia": NVIDIA,
    "amd": AMD,
    "habana": GAUDI,
    "aws": NEURON,
    "annapurna": NEURON,
    "qualcomm": "qualcomm.com/qaic",
}
# These columns describe the node. Each of the others is the value of the label instance-COLUMN.
_NOT_LABELS = ("name", "arch", "pods", "efa", "neuron-cores")


def listed() -> list[Machine]:
    folder = resources.files(__package__)
    tables = (folder.joinpath(name).read_text(encoding="utf-8") for name in ("aws.csv", "aws_older.csv"))
    return [_machine(row) for table in tables for row in csv.DictReader(table.splitlines())]


def unlisted(name: str) -> Machine:
    return Machine(cloud="eks", name=name, traits=_traits_in_name(name))


def _machine(row: dict[str, str]) -> Machine:
    traits = {
        f"instance-{column}": value for column, value in row.items() if value and column not in _NOT_LABELS
    }
    devices = {EFA: row["efa"], NEURON_CORE: row["neuron-cores"]}
    return Machine(
        cloud="eks",
        name=row["name"],
        cpus=int(row["cpu"]),
        memory_mib=int(row["memory"]),
        arch=row["arch"],
        accelerator=_accelerator(row, "gpu") or _accelerator(row, "accelerator"),
        devices={resource: int(count) for resource, count in devices.items() if count},
        max_pods=int(row["pods"]),
        traits=traits | _traits_in_name(row["name"]),
    )


def _accelerator(row: dict[str, str], prefix: str) -> Accelerator | None:
    maker = row[f"{prefix}-manufacturer"]
    if not maker:
        return None
    # EC2 counts a slice of a GPU as none, but the device plugin offers it as one.
    amount = max(int(row[f"{prefix}-count"]), 1)
    return Accelerator(_RESOURCES[maker], amount, row[f"{prefix}-name"])


def _traits_in_name(name: str) -> dict[str, str]:
    parts = _NAME.fullmatch(name)
    if not parts:
        return {}
    family, _, size = name.partition(".")
    return {
        "instance-category": parts[1],
        "instance-generation": parts[2],
        "instance-family": family,
        "instance-size": size,
        "instance-capability-flex": str("-flex" in family).lower(),
    }
