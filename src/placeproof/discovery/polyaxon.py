"""Workloads that stand for the runs of a Polyaxon deployment, of which only the presets are known."""

from __future__ import annotations

from collections.abc import Sequence

from placeproof.data import Json

ANY_STACK = "any-presets"
_SAMPLE = {"kind": "component", "run": {"kind": "job", "container": {"image": "sample"}}}


def with_any_presets(presets: Sequence[str]) -> Json:
    """Return a workload for a plain job with any of the presets, in any order."""
    return {"polyaxon": {"operation": _SAMPLE, "savedPresets": list(presets)}, "authorsMaySet": ["presets"]}


def with_each_preset(presets: dict[str, str]) -> Json:
    """Return a workload for a plain job with no preset, and with each preset alone. Keys are names."""
    options = {name: {"polyaxon": {"savedPresets": [path]}} for name, path in presets.items()}
    return {"polyaxon": {"operation": _SAMPLE}, "matrix": {"preset": {"no-preset": {}, **options}}}
