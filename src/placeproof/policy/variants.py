"""Workloads, with their defaults merged in and their matrices expanded."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import reduce

from placeproof import limits
from placeproof.data import Json, Map, mapping, merge, place, put, texts_at
from placeproof.errors import Location, Problems, input_error
from placeproof.model.remarks import Scope
from placeproof.policy.base import validate
from placeproof.policy.workload import SOURCE_KEYS, Option, Workload


@dataclass(frozen=True)
class Variant:
    """One combination of a workload's options."""

    workload: str
    options: tuple[str, ...]
    source: str  # one of SOURCE_KEYS
    spec: Option  # `spec.raw[source]` is the source as written, with its origins
    at: Location
    is_pinned: bool = False  # each source of Argo CD or Flux is read at the tag or the commit that it names
    is_discovered: bool = False  # no policy lists it, so what is broken in it is a doubt, and no error
    paths: tuple[str, ...] = ()  # as in Scope
    files: tuple[tuple[str, str], ...] = ()  # as in Scope

    @property
    def scope(self) -> Scope:
        spec = self.spec
        return Scope(
            self.workload,
            self.options,
            spec.interruptible,
            spec.isolated,
            self.is_discovered,
            self.paths,
            self.files,
        )

    @property
    def dumps(self) -> list[tuple[str, Location]]:
        """What it names under `running`."""
        return texts_at(self.spec.raw, "running")

    @property
    def id(self) -> str:
        return str(self.scope)


def expand(name: str, workload: Workload, defaults: Json, at: Location) -> list[Variant]:
    """Return a variant for each combination of a workload's matrix. With no matrix, there is one."""
    axes = [mapping(workload.raw, "matrix", axis) for axis in workload.matrix]
    size = math.prod(map(len, axes))
    if size > limits.VARIANTS:
        cause = f"this matrix has {size:,} variants, over the limit of {limits.VARIANTS:,}"
        raise input_error(workload.at("matrix"), cause, "Split the workload, or drop an axis.")
    base = Map(at=place(workload.raw))
    for key in workload.raw:
        if key != "matrix":
            put(base, workload.raw, key)
    problems = Problems()
    variants = []
    for options in itertools.product(*axes):
        parts = (axis[option] or {} for axis, option in zip(axes, options, strict=True))
        with problems.gather():
            variants.append(_variant(name, options, reduce(merge, parts, base), defaults, at))
    problems.check()
    return variants


def _variant(name: str, options: tuple[str, ...], own: Map, defaults: Json, at: Location) -> Variant:
    sources = [source for source in SOURCE_KEYS if source in own]
    if len(sources) != 1:
        cause = f"the workload {name!r} has {' and '.join(sources) or 'no source'}"
        raise input_error(at, cause, f"Give it exactly one of: {', '.join(SOURCE_KEYS)}.")
    [source] = sources
    if defaults.get(source) is not None:
        if isinstance(defaults[source], dict) and isinstance(own[source], str):
            cause = f"defaults.{source} is a map, and cannot be merged into the file of {name!r}"
            raise input_error(
                place(own, source), cause, "Write the object inline, or move the defaults into the file."
            )
        start = Map()
        put(start, defaults, source)
        own = merge(start, own)
    if own[source] is None:
        raise input_error(
            place(own, source), f"{source}: this key has no value", "Say what the workload runs."
        )
    return Variant(name, options, source, validate(Option, own, at), at)
