"""Compute Engine machine types. The name gives the CPUs, and the series the memory for each."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from placeproof.model.machine import NVIDIA, TPU, Accelerator, Machine

ARM_FAMILIES = ("t2a", "c4a", "n4a", "a4x")

# family: (numbers of CPUs, GiB for each CPU by shape). A shape may stop at fewer CPUs than its family.
_SERIES: dict[str, tuple[tuple[int, ...], dict[str, float]]] = {
    "e2": ((2, 4, 8, 16, 32), {"highcpu": 1, "standard": 4, "highmem": 8}),
    "n1": ((1, 2, 4, 8, 16, 32, 64, 96), {"highcpu": 0.9, "standard": 3.75, "highmem": 6.5}),
    "n2": ((2, 4, 8, 16, 32, 48, 64, 80, 96, 128), {"highcpu": 1, "standard": 4, "highmem": 8}),
    "n2d": ((2, 4, 8, 16, 32, 48, 64, 80, 96, 128, 224), {"highcpu": 1, "standard": 4, "highmem": 8}),
    "n4": ((2, 4, 8, 16, 32, 48, 64, 80), {"highcpu": 2, "standard": 4, "highmem": 8}),
    "n4a": ((1, 2, 4, 8, 16, 32, 48, 64), {"highcpu": 2, "standard": 4, "highmem": 8}),
    "n4d": ((2, 4, 8, 16, 32, 48, 64, 80, 96), {"highcpu": 2, "standard": 4, "highmem": 8}),
    "t2a": ((1, 2, 4, 8, 16, 32, 48), {"standard": 4}),
    "t2d": ((1, 2, 4, 8, 16, 32, 48, 60), {"standard": 4}),
    "c2": ((4, 8, 16, 30, 60), {"standard": 4}),
    "c2d": ((2, 4, 8, 16, 32, 56, 112), {"highcpu": 2, "standard": 4, "highmem": 8}),
    "c3": ((4, 8, 22, 44, 88, 176), {"highcpu": 2, "standard": 4, "highmem": 8}),
    "c3d": ((4, 8, 16, 30, 60, 90, 180, 360), {"highcpu": 59 / 30, "standard": 4, "highmem": 8}),
    "c4": ((2, 4, 8, 16, 24, 32, 48, 96, 144, 192, 288), {"highcpu": 2, "standard": 3.75, "highmem": 7.75}),
    "c4a": ((1, 2, 4, 8, 16, 32, 48, 64, 72), {"highcpu": 2, "standard": 4, "highmem": 8}),
    "c4d": ((2, 4, 8, 16, 32, 48, 64, 96, 192, 384), {"highcpu": 1.875, "standard": 3.875, "highmem": 7.875}),
    "c4n": ((2, 4, 8, 16, 24, 48, 96, 192), {"highcpu": 2, "standard": 3.75, "highmem": 7.75}),
    "h3": ((88,), {"standard": 4}),
    "h4d": ((192,), {"standard": 3.75, "highmem": 7.75}),
    "z3": ((88, 176), {"highmem": 8}),
}
_MISSING = re.compile(r"e2-highmem-32|n1-high...-1|n2-highcpu-128|n2d-highmem-(128|224)")
# series: the least CPUs at which it also comes with local disks, as NAME-lssd
_WITH_DISKS = {"c3-standard": 4, "c3d-standard": 8, "c3d-highmem": 8, "h4d-highmem": 192}
_WITH_DISKS |= {f"{family}-{shape}": 4 for family in ("c4", "c4a") for shape in ("standard", "highmem")}
_WITH_DISKS |= {"c4d-standard": 8, "c4d-highmem": 8}
# name, with {} for the CPUs: (numbers of CPUs, GiB for each CPU)
_SINGLE_SHAPES: dict[str, tuple[tuple[int, ...], float]] = {
    "m1-megamem-{}": ((96,), 1433.6 / 96),
    "m1-ultramem-{}": ((40, 80, 160), 961 / 40),
    "m2-hypermem-{}": ((416,), 8832 / 416),
    "m2-megamem-{}": ((416,), 5888 / 416),
    "m2-ultramem-{}": ((208, 416), 5888 / 208),
    "m3-megamem-{}": ((64, 128), 15.25),
    "m3-ultramem-{}": ((32, 64, 128), 30.5),
    "m4-hypermem-{}": ((16, 32, 64), 15.5),
    "m4-megamem-{}": ((28, 56, 112, 224), 372 / 28),
    "m4-ultramem-{}": ((56, 112, 224), 1488 / 56),
    "z3-highmem-{}-standardlssd": ((14, 22, 44, 88, 176), 8),
    "z3-highmem-{}-highlssd": ((8, 16, 22, 32, 44, 88), 8),
}
# name: (CPUs, GiB)
_IRREGULAR = {
    "e2-micro": (2, 1),
    "e2-small": (2, 2),
    "e2-medium": (2, 4),
    "f1-micro": (1, 0.6),
    "g1-small": (1, 1.7),
    "n2-highmem-128": (128, 864),
    "c3d-highcpu-4": (4, 8),
    "c3d-highcpu-8": (8, 16),
    "c3d-highcpu-16": (16, 32),
}
# name, with {} for the accelerators: (their numbers, CPUs for each, GiB for each, the model)
_ACCELERATED: dict[str, tuple[tuple[int, ...], int, float, str]] = {
    "a2-highgpu-{}g": ((1, 2, 4, 8), 12, 85, "nvidia-tesla-a100"),
    "a2-megagpu-{}g": ((16,), 6, 85, "nvidia-tesla-a100"),
    "a2-ultragpu-{}g": ((1, 2, 4, 8), 12, 170, "nvidia-a100-80gb"),
    "a3-highgpu-{}g": ((1, 2, 4, 8), 26, 234, "nvidia-h100-80gb"),
    "a3-edgegpu-{}g": ((8,), 26, 234, "nvidia-h100-80gb"),
    "a3-megagpu-{}g": ((8,), 26, 234, "nvidia-h100-mega-80gb"),
    "a3-ultragpu-{}g": ((8,), 28, 369, "nvidia-h200-141gb"),
    "a4-highgpu-{}g": ((8,), 28, 496, "nvidia-b200"),
    "a4x-highgpu-{}g": ((4,), 35, 221, "nvidia-gb200"),
    "ct3-hightpu-{}t": ((4,), 24, 85, "tpu-v3-device"),
    "ct3p-hightpu-{}t": ((4,), 12, 85, "tpu-v3-slice"),
    "ct4p-hightpu-{}t": ((4,), 60, 101.75, "tpu-v4-podslice"),
    "ct5l-hightpu-{}t": ((1, 4, 8), 28, 48, "tpu-v5-lite-device"),
    "ct5lp-hightpu-{}t": ((1, 4, 8), 28, 48, "tpu-v5-lite-podslice"),
    "ct5p-hightpu-{}t": ((4,), 52, 112, "tpu-v5p-slice"),
    "ct6e-standard-{}t": ((1, 4, 8), 45, 180, "tpu-v6e-slice"),
    "tpu7x-standard-{}t": ((1, 4), 56, 240, "tpu7x"),
}
# The smallest of these series is a little smaller than its share.
_SMALL_HOSTS: dict[str, tuple[int, float]] = {
    "ct5l-hightpu-1t": (24, 48),
    "ct5lp-hightpu-1t": (24, 48),
    "ct6e-standard-1t": (44, 176),
}
# family: (numbers of CPUs, GiB for each CPU, CPUs for each GPU, the model)
_GRAPHICS = {
    "g2": ((4, 8, 12, 16, 24, 32, 48, 96), 4, 12, "nvidia-l4"),
    "g4": ((6, 12, 24, 48, 96, 192, 384), 3.75, 48, "nvidia-rtx-pro-6000"),
}
_CUSTOM = re.compile(r"(?:([a-z0-9]+)-)?custom-([0-9]{1,4})-([0-9]{1,8})(?:-ext)?")


def listed() -> list[Machine]:
    irregular = (_machine(name, cpus, gib) for name, (cpus, gib) in _IRREGULAR.items())
    machines = (*_general(), *_single_shapes(), *_accelerated(), *_graphics(), *irregular)
    return list({machine.name: machine for machine in machines}.values())


def unlisted(name: str) -> Machine:
    """Return a custom machine, whose name holds its size, or a machine of unknown size."""
    custom = _CUSTOM.fullmatch(name)
    if not custom:
        return Machine(
            cloud="gke", name=name, traits={"machine-family": name.partition("-")[0]} if name else {}
        )
    family = custom[1] or "n1"
    cpus = int(custom[2])
    machine = _machine(name, cpus, int(custom[3]) / 1024, _graphics_card(family, cpus))
    return replace(machine, traits={"machine-family": family})


def _general() -> Iterator[Machine]:
    for family, (sizes, shapes) in _SERIES.items():
        for shape, ratio in shapes.items():
            for cpus in sizes:
                name = f"{family}-{shape}-{cpus}"
                if _MISSING.fullmatch(name):
                    continue
                # Only N1 has fractions of a GiB.
                gib = cpus * ratio if family == "n1" else int(round(cpus * ratio, 3))
                yield _machine(name, cpus, gib)
                if cpus >= _WITH_DISKS.get(f"{family}-{shape}", cpus + 1):
                    yield _machine(f"{name}-lssd", cpus, gib)


def _single_shapes() -> Iterator[Machine]:
    for pattern, (sizes, ratio) in _SINGLE_SHAPES.items():
        for cpus in sizes:
            yield _machine(pattern.format(cpus), cpus, cpus * ratio)


def _accelerated() -> Iterator[Machine]:
    for pattern, (amounts, cpus, gib, model) in _ACCELERATED.items():
        resource = TPU if model.startswith("tpu") else NVIDIA
        for amount in amounts:
            name = pattern.format(amount)
            host_cpus, host_gib = _SMALL_HOSTS.get(name, (cpus * amount, gib * amount))
            yield _machine(name, host_cpus, host_gib, Accelerator(resource, amount, model))


def _graphics() -> Iterator[Machine]:
    for family, (sizes, ratio, _, _) in _GRAPHICS.items():
        for cpus in sizes:
            yield _machine(f"{family}-standard-{cpus}", cpus, int(cpus * ratio), _graphics_card(family, cpus))


def _graphics_card(family: str, cpus: int) -> Accelerator | None:
    if family not in _GRAPHICS:
        return None
    _, _, cpus_for_each, model = _GRAPHICS[family]
    # A size that is not a multiple, such as g2-standard-32, has one GPU.
    amount = 1 if cpus % cpus_for_each else cpus // cpus_for_each
    return Accelerator(NVIDIA, amount, model)


def _machine(name: str, cpus: int, gib: float, accelerator: Accelerator | None = None) -> Machine:
    family = name.partition("-")[0]
    return Machine(
        cloud="gke",
        name=name,
        cpus=cpus,
        memory_mib=round(gib * 1024),
        arch="arm64" if family in ARM_FAMILIES else "amd64",
        accelerator=accelerator,
        traits={"machine-family": family},
    )
