"""One machine type."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

NVIDIA = "nvidia.com/gpu"
AMD = "amd.com/gpu"
NEURON = "aws.amazon.com/neuron"
TPU = "google.com/tpu"
GAUDI = "habana.ai/gaudi"
NEURON_CORE = "aws.amazon.com/neuroncore"
EFA = "vpc.amazonaws.com/efa"
# GPUs that are attached to one of Google's N1 machines, and are not part of a machine type.
ATTACHED_GPUS = tuple(f"nvidia-tesla-{model}" for model in ("t4", "v100", "p4", "p100", "k80"))
# The extended resources that the catalog knows. A machine that it lists has no more of them than it says.
DEVICES = (NVIDIA, AMD, NEURON, TPU, GAUDI, NEURON_CORE, EFA, "qualcomm.com/qaic")


class Accelerator(NamedTuple):
    resource: str  # what a pod asks for, such as nvidia.com/gpu
    amount: int
    model: str  # as the cloud's own label spells it


@dataclass(frozen=True, kw_only=True, eq=False)
class Machine:
    cloud: str
    name: str  # empty if not even the name is known
    cpus: int = 0  # 0 if the catalog lacks this type
    memory_mib: int = 0
    arch: str = ""  # amd64 or arm64; empty if it is not known
    accelerator: Accelerator | None = None
    devices: Mapping[str, int] = field(default_factory=dict)  # other extended resources
    max_pods: int = 110
    why_unknown: str = ""  # a clause, for a machine whose very name is not known
    # What the cloud's labels say of it, by the last part of their keys: {"instance-family": "g5"}.
    traits: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_known(self) -> bool:
        return self.cpus > 0

    @property
    def has_gpu(self) -> bool:
        return self.accelerator is not None and self.accelerator.resource in (NVIDIA, AMD, GAUDI)

    @property
    def all_devices(self) -> dict[str, int]:
        """The amount of each extended resource, the accelerator's among them."""
        if not self.accelerator:
            return dict(self.devices)
        return {**self.devices, self.accelerator.resource: self.accelerator.amount}

    @property
    def family(self) -> str:
        return next((self.traits[key] for key in _FAMILY_TRAITS if key in self.traits), "")

    @property
    def bulk(self) -> tuple[int, int, int, str]:
        """A key that sorts machines from small to large."""
        accelerators = self.accelerator.amount if self.accelerator else 0
        return accelerators, self.cpus, self.memory_mib, self.name


_FAMILY_TRAITS = ("instance-family", "machine-family", "sku-series")
