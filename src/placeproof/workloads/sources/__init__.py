"""The sources of a workload.

A source is a module and a row in SOURCES. It has `objects(context)` if it gives Kubernetes objects.
A platform, which makes pods from settings of its own, has `render(context) -> Rendered`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from placeproof.data import Seq, as_list, place
from placeproof.files import files, variables
from placeproof.gitops.context import Context
from placeproof.model.template import Rendered
from placeproof.policy.base import validate
from placeproof.policy.workload import Option
from placeproof.tools.parallel import imported
from placeproof.workloads import kinds
from placeproof.workloads.objects import render_objects, take_objects


class Source(NamedTuple):
    module: str  # it is imported on first use
    gives_objects: bool
    # Keys whose files it reads by itself, and not through `context.intake`, which fills placeholders.
    own_files: tuple[str, ...] = ()


# By the key that a workload has. `policy.workload.Sources` holds the format of each.
SOURCES = {
    "manifest": Source("sources.manifests", gives_objects=True),
    "kustomize": Source("sources.manifests", gives_objects=True),
    "helm": Source("sources.helm", gives_objects=True),
    "terraform": Source("sources.terraform", gives_objects=True),
    "helmfile": Source("sources.helmfile", gives_objects=True),
    "running": Source("sources.running", gives_objects=False),
    "flyte": Source("platforms.flyte", gives_objects=False, own_files=("values",)),
    "polyaxon": Source(
        "platforms.polyaxon", gives_objects=False, own_files=("operation", "presets", "savedPresets")
    ),
    "jupyterhub": Source("platforms.jupyterhub", gives_objects=False, own_files=("values",)),
}


def read(context: Context) -> None:
    """Give a workload the objects of its source. This is the step that runs Helm and Kustomize."""
    source = SOURCES[context.variant.source]
    if source.gives_objects:
        take_objects(imported(f"placeproof.workloads.{source.module}").objects(context), context)


def render(context: Context) -> Rendered:
    source = SOURCES[context.variant.source]
    if source.gives_objects:
        return render_objects(context)
    if context.variables:
        _fill_placeholders(context, source)
    platform = imported(f"placeproof.workloads.{source.module}")
    return kinds.accounted(context, lambda: platform.render(context)) or Rendered()


def _fill_placeholders(context: Context, source: Source) -> None:
    """Give the source its files' contents inline, with the workload's variables filled in."""
    variant = context.variant
    raw = variables.fill(variant.spec.raw, context.variables)
    settings = raw[variant.source]
    for key in source.own_files:
        if key in settings:
            settings[key] = Seq(_inline(context, as_list(settings, key)), place(settings, key))
    context.variant = replace(variant, spec=validate(Option, raw, variant.at))


def _inline(context: Context, entries: list[Any]) -> Iterator[Any]:
    for index, entry in enumerate(entries):
        at = place(entries, index)
        if not isinstance(entry, str) or not entry:
            yield entry
            continue
        for path in files.expand(entry, at):
            loaded = context.intake.documents(path, at)
            if not loaded:
                context.intake.empty(path, entry, at)
            yield from loaded
