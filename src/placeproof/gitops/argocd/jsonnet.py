"""The Jsonnet files of an Application's directory source."""

from __future__ import annotations

import re
from pathlib import Path

from placeproof.data import Json, mapping, maps, place, text_at, texts_at
from placeproof.errors import InputError, Location, SetVariable
from placeproof.files import objects, variables
from placeproof.files.jsonnet import output
from placeproof.files.jsonnet.evaluation import Argument, Program, evaluate
from placeproof.gitops.argocd import sources
from placeproof.gitops.layer import Layer, NotInRepository


def objects_in(layer: Layer, source: Json, folder: Path, path: Path) -> list[Json]:
    """Return the objects of one file. Argo CD takes an object or a list, and no map of objects."""
    settings = mapping(source, "directory", "jsonnet")
    tree = layer.repository
    assert tree.root
    libraries = [tree.from_root(layer.require_filled(*own), own[1]) for own in texts_at(settings, "libs")]
    program = Program(
        path=path,
        root=tree.root,
        libraries=(folder, *libraries),
        external=tuple(_argument(layer, source, own) for own in maps(settings, "extVars")),
        top_level=tuple(_argument(layer, source, own) for own in maps(settings, "tlas")),
    )
    outcome = evaluate(program)
    layer.intake.take(outcome.read)
    if problem := outcome.problem:
        if isinstance(problem.fix, SetVariable):
            problem = problem._replace(fix=f"Give it in directory.jsonnet of {layer.title}.")
        raise InputError(problem)
    value = variables.fill(output.parse(outcome.output, path), layer.intake.variables)
    items = value if isinstance(value, list) else [value]
    return objects.flatten([item for item in items if item is not None], Location(str(path), 1))


def _argument(layer: Layer, source: Json, entry: Json) -> Argument:
    written = text_at(entry, "value")
    value = sources.with_environment(written, layer.item, source)
    if "$$" not in written and (left := re.search(r"\$\{?[A-Za-z_]\w*\}?", value)):
        at = place(entry, "value")
        layer.require_filled(value, at)
        cause = f"{layer.title} gives Jsonnet {left[0]}, whose value only Argo CD knows"
        raise NotInRepository(cause, at, "Write the value itself. For a dollar sign, write two.")
    return Argument(text_at(entry, "name"), value, is_code=bool(entry.get("code")))
