"""Azure VM sizes. Within a series, the name gives the CPUs, and the memory follows from those."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from placeproof.model.machine import AMD, NVIDIA, Accelerator, Machine
from placeproof.pools import catalog


class _Series(NamedTuple):
    names: str  # separated by spaces, with # for the number of CPUs
    gib_for_each_cpu: float
    sizes: tuple[int, ...]
    most_gib: int = 10**6  # the largest sizes get what the host has


_TO_16 = (2, 4, 8, 16)
_TO_32 = (*_TO_16, 32)
_TO_64 = (*_TO_32, 48, 64)
_TO_96 = (*_TO_64, 96)
_TO_128 = (*_TO_96, 128)
_SERIES = (
    _Series("A#_v2", 2, (1, 2, 4, 8)),
    _Series("A#m_v2", 8, (2, 4, 8)),
    _Series("B#s", 2, (2,)),
    _Series("B#ms", 4, (2, 4, 8, 12, 16, 20)),
    _Series("B#ts_v2 B#ats_v2 B#pts_v2", 0.5, (2,)),
    _Series("B#ls_v2 B#als_v2", 2, _TO_32),
    _Series("B#s_v2 B#as_v2", 4, _TO_32),
    _Series("B#pls_v2", 2, _TO_16),
    _Series("B#ps_v2", 4, _TO_16),
    _Series("D#_v3 D#s_v3 D#_v4 D#d_v4 D#s_v4 D#ds_v4", 4, _TO_64),
    _Series("D#a_v4 D#as_v4 D#_v5 D#d_v5 D#s_v5 D#ds_v5 D#as_v5 D#ads_v5", 4, _TO_96),
    _Series("D#as_v6 D#ads_v6 D#ps_v6 D#pds_v6", 4, _TO_96),
    _Series("D#ps_v5 D#pds_v5", 4, _TO_64, 208),
    _Series("D#s_v6 D#ds_v6", 4, (*_TO_128, 192)),
    _Series("D#as_v7 D#ads_v7", 4, (*_TO_128, 160)),
    _Series("D#pls_v5 D#plds_v5", 2, _TO_64),
    _Series("D#ls_v5 D#lds_v5 D#als_v6 D#alds_v6 D#pls_v6 D#plds_v6", 2, _TO_96),
    _Series("D#ls_v6 D#lds_v6", 2, _TO_128),
    _Series("D#als_v7 D#alds_v7", 2, (*_TO_128, 160)),
    _Series("DC#s_v2", 4, (1, 2, 4)),
    _Series("DC#s_v3 DC#ds_v3", 8, (1, *_TO_32, 24, 48)),
    _Series("DC#as_v5 DC#ads_v5 DC#es_v5 DC#eds_v5 DC#as_v6 DC#ads_v6", 4, _TO_96),
    _Series("DC#es_v6 DC#eds_v6", 4, _TO_128),
    _Series("E#_v3 E#s_v3", 8, (*_TO_64, 20), 432),
    _Series("E#_v4 E#d_v4 E#s_v4 E#ds_v4", 8, (*_TO_64, 20), 504),
    _Series("E#a_v4 E#as_v4 E#_v5 E#d_v5 E#s_v5 E#ds_v5 E#as_v5 E#ads_v5", 8, (*_TO_96, 20), 672),
    _Series("E#as_v6 E#ads_v6", 8, (*_TO_96, 20), 672),
    _Series("E#bs_v5 E#bds_v5 E#ps_v6 E#pds_v6 EC#as_v6 EC#ads_v6", 8, _TO_96, 672),
    _Series("E#ps_v5 E#pds_v5", 8, (*_TO_32, 20), 208),
    _Series("E#s_v6 E#ds_v6", 8, (*_TO_128, 20)),
    _Series("E#as_v7 E#ads_v7", 8, (*_TO_128, 160)),
    _Series("E#i_v5 E#id_v5 E#is_v5 E#ids_v5", 8, (104,), 672),
    _Series("E#ias_v5 E#iads_v5 E#ibs_v5 E#ibds_v5", 6, (112,)),
    _Series("E#is_v6 E#ids_v6", 10, (192,), 1832),
    _Series("EC#es_v6 EC#eds_v6", 8, _TO_64),
    _Series("F# F#s", 2, (1, *_TO_16)),
    _Series("F#s_v2", 2, (*_TO_64, 72)),
    _Series("F#als_v6", 2, _TO_64),
    _Series("F#as_v6", 4, _TO_64),
    _Series("F#ams_v6", 8, _TO_64),
    _Series("F#als_v7 F#alds_v7", 2, (1, *_TO_64, 80)),
    _Series("F#as_v7 F#ads_v7", 4, (1, *_TO_64, 80)),
    _Series("F#ams_v7 F#amds_v7", 8, (1, *_TO_64, 80)),
    _Series("FX#mds", 21, (4, 12, 24, 36, 48)),
    _Series("FX#ms_v2 FX#mds_v2", 21, (*_TO_96, 12, 24), 1832),
    _Series("HB#rs_v2 HB#rs_v3", 3.8, (120,)),
    _Series("HB#rs_v4", 5, (176,), 768),
    _Series("HC#rs", 8, (44,)),
    _Series("HX#rs", 8, (176,)),
    _Series("L#s_v2 L#s_v3 L#as_v3", 8, (8, 16, 32, 48, 64, 80)),
    _Series("L#s_v4 L#as_v4", 8, (*_TO_96, 80)),
    _Series("L#aos_v4", 8, (*_TO_32, 12, 24)),
    _Series("M# M#s M#s_v2 M#ds_v2", 16, (64, 128)),
    _Series("M#ls", 8, (32, 64)),
    _Series("M#ms", 875 / 32, (8, 16, 32)),
    _Series("M#ms M#ms_v2 M#dms_v2", 28, (64,)),
    _Series("M#ms M#ms_v2 M#dms_v2", 31, (128,), 3892),
    _Series("M#ms_v2", 5700 / 208, (208, 416)),
    _Series("M#s_v2", 2850 / 208, (208, 416)),
    _Series("M#s_v3 M#ds_v3", 20, (12, 24)),
    _Series("M#bs_v3 M#bds_v3", 8, (16, 32, 48, 64, 96, 128)),
)
# In the D and DS series of versions 1 and 2, the number is a rank. rank: (CPUs, GiB)
_RANKS = {
    1: (1, 3.5),
    2: (2, 7),
    3: (4, 14),
    4: (8, 28),
    11: (2, 14),
    12: (4, 28),
    13: (8, 56),
    14: (16, 112),
}
_RANKS_V2 = _RANKS | {5: (16, 56), 15: (20, 140)}
# name: (the resource, the model, {CPUs: (GiB, GPUs)}). A slice of a GPU is offered as one.
_WITH_GPUS: dict[str, tuple[str, str, dict[int, tuple[int, int]]]] = {
    "NC#s_v3": (NVIDIA, "V100", {6: (112, 1), 12: (224, 2), 24: (448, 4)}),
    "NC#rs_v3": (NVIDIA, "V100", {24: (448, 4)}),
    "NC#as_T4_v3": (NVIDIA, "T4", {4: (28, 1), 8: (56, 1), 16: (110, 1), 64: (440, 4)}),
    "NC#ads_A10_v4": (NVIDIA, "A10", {8: (100, 1), 16: (200, 1), 32: (400, 2)}),
    "NC#ads_A100_v4": (NVIDIA, "A100", {24: (220, 1), 48: (440, 2), 96: (880, 4)}),
    "NC#ads_H100_v5": (NVIDIA, "H100", {40: (320, 1)}),
    "NC#adis_H100_v5": (NVIDIA, "H100", {80: (640, 2)}),
    "NCC#ads_H100_v5": (NVIDIA, "H100", {40: (320, 1)}),
    "ND#rs_v2": (NVIDIA, "V100", {40: (672, 8)}),
    "ND#asr_v4": (NVIDIA, "A100", {96: (900, 8)}),
    "ND#amsr_A100_v4": (NVIDIA, "A100", {96: (1800, 8)}),
    "ND#isr_H100_v5": (NVIDIA, "H100", {96: (1900, 8)}),
    "ND#isr_H200_v5": (NVIDIA, "H200", {96: (1850, 8)}),
    "ND#isr_MI300X_v5": (AMD, "MI300X", {96: (1850, 8)}),
    "NV#s_v2": (NVIDIA, "M60", {6: (112, 1), 12: (224, 2), 24: (448, 4)}),
    "NV#s_v3": (NVIDIA, "M60", {12: (112, 1), 24: (224, 2), 48: (448, 4)}),
    "NV#as_v4": (AMD, "MI25", {4: (14, 1), 8: (28, 1), 16: (56, 1), 32: (112, 1)}),
    "NV#ads_A10_v5": (NVIDIA, "A10", {6: (55, 1), 12: (110, 1), 18: (220, 1), 36: (440, 1), 72: (880, 2)}),
    "NV#adms_A10_v5": (NVIDIA, "A10", {36: (880, 1)}),
    "NV#ads_V710_v5": (AMD, "V710", {4: (16, 1), 8: (32, 1), 12: (64, 1), 24: (128, 1)}),
}
_NAME = re.compile(
    r"Standard_(?P<family>[A-Z])(?P<subfamily>[A-Z]*)(?P<cpus>[0-9]+)(?P<limit>-[0-9]+)?(?P<features>[a-z]*)"
    r"(?:_(?P<gpu>[A-Z][A-Z0-9]+))?(?:_v(?P<version>[0-9]+))?"
)


def listed() -> list[Machine]:
    return [*_regular(), *_ranked(), *_with_gpus()]


def unlisted(name: str) -> Machine:
    """Return a size with some of its CPUs turned off, such as Standard_E16-4s_v5, or one of unknown size."""
    parts = _NAME.fullmatch(name)
    if not parts:
        return Machine(cloud="aks", name=name)
    whole = catalog.find("aks", name.replace(parts["limit"], "")) if parts["limit"] else None
    if whole and whole.is_known:
        return replace(whole, name=name, cpus=-int(parts["limit"]), traits={**whole.traits, "sku-name": name})
    return Machine(cloud="aks", name=name, arch=_arch(parts), traits=_traits_in_name(parts))


def _regular() -> Iterator[Machine]:
    for names, ratio, sizes, most_gib in _SERIES:
        for pattern in names.split():
            for cpus in sizes:
                yield _machine(pattern, cpus, cpus, min(cpus * ratio, most_gib))


def _ranked() -> Iterator[Machine]:
    for pattern, ranks in {"D#": _RANKS, "DS#": _RANKS, "D#_v2": _RANKS_V2, "DS#_v2": _RANKS_V2}.items():
        for rank, (cpus, gib) in ranks.items():
            yield _machine(pattern, rank, cpus, gib)


def _with_gpus() -> Iterator[Machine]:
    for pattern, (resource, model, sizes) in _WITH_GPUS.items():
        for cpus, (gib, gpus) in sizes.items():
            machine = _machine(pattern, cpus, cpus, gib)
            traits = {"sku-gpu-count": str(gpus), "sku-gpu-manufacturer": resource.partition(".")[0]}
            if f"_{model}_" in pattern:  # Karpenter takes the model from the name
                traits["sku-gpu-name"] = model
            yield replace(
                machine, accelerator=Accelerator(resource, gpus, model), traits={**machine.traits, **traits}
            )


def _machine(pattern: str, number: int, cpus: int, gib: float) -> Machine:
    name = "Standard_" + pattern.replace("#", str(number))
    parts = _NAME.fullmatch(name)
    assert parts, name
    memory_mib = int(gib * 1024)
    sizes = {"sku-cpu": str(cpus), "sku-memory": str(memory_mib), "sku-gpu-count": "0"}
    traits = _traits_in_name(parts) | sizes
    return Machine(cloud="aks", name=name, cpus=cpus, memory_mib=memory_mib, arch=_arch(parts), traits=traits)


def _arch(parts: re.Match[str]) -> str:
    return "arm64" if "p" in parts["features"] else "amd64"


def _traits_in_name(parts: re.Match[str]) -> dict[str, str]:
    series = parts["family"] + parts["subfamily"] + parts["features"]
    is_premium = "s" in parts["features"] or "S" in parts["subfamily"]
    return {
        "sku-name": parts[0],
        "sku-family": parts["family"],
        "sku-series": f"{series}_v{parts['version']}" if parts["version"] else series,
        "sku-version": parts["version"] or "1",
        "sku-storage-premium-capable": str(is_premium).lower(),
    }
