"""The sources of a workload.

A source is a module here with `render(context) -> Rendered`, and a row in SOURCES.
"""

from __future__ import annotations

from importlib import import_module
from typing import NamedTuple

from placeproof.model.template import Rendered
from placeproof.render.context import Context


class Source(NamedTuple):
    module: str  # it is imported on first use
    names_objects: bool  # whether a pod's id holds the name of its object


# By the key that a workload has. `read.formats.workload.Sources` holds the format of each.
SOURCES = {
    "manifest": Source("manifest", names_objects=True),
    "helm": Source("helm", names_objects=True),
    "flyte": Source("flyte", names_objects=False),
    "polyaxon": Source("polyaxon", names_objects=False),
    "jupyterhub": Source("jupyterhub", names_objects=False),
}


def render(context: Context) -> Rendered:
    module = import_module(f"{__name__}.{SOURCES[context.variant.source].module}")
    rendered: Rendered = module.render(context)
    return rendered
