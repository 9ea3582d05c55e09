"""A Helmfile, or a folder of them, in one of its environments."""

from __future__ import annotations

from pathlib import Path

from placeproof.data import Json, place, text_at
from placeproof.errors import Location, input_error, listed, shown, suggest
from placeproof.files import files, variables
from placeproof.gitops.context import Context
from placeproof.gitops.helmfile import deploying, releases, unknowns
from placeproof.gitops.helmfile.reader import Reader
from placeproof.gitops.helmfile.state import DEFAULT
from placeproof.gitops.layer import Layer
from placeproof.gitops.tree import Tree
from placeproof.model.unread import code_object

USUAL_NAMES = ("helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d")


def objects(context: Context) -> list[Json]:
    written = variables.fill(context.variant.spec.raw, context.variables)
    source = written["helmfile"]
    at = place(written, "helmfile")
    path = _path(source if isinstance(source, str) else text_at(source, "file"), at)
    reader = reader_for(path, context)
    environment = text_at(source, "environment")
    if not context.variant.is_discovered:
        known = releases.environments(path, reader_for(path, context), at)
        _check_environment(environment, list(known), at)
    items = deploying.objects(releases.of(path, environment or DEFAULT, reader, at), reader)
    # A file that is passed over here may be deployed by itself.
    intake = reader.layer.intake
    intake.included -= intake.strays
    intake.parsed -= intake.strays
    with context.problems.gather():
        reader.layer.report()
    return items


def reader_for(path: Path, context: Context) -> Reader:
    layer = Layer(code_object("Helmfile", path.name, Location(str(path), 1)), context, entry=str(path))
    if not layer.repository.holds(path.parent):
        layer.repository = Tree(path.parent)
    return Reader(layer)


def _path(reference: str, at: Location) -> Path:
    if not reference:
        raise input_error(
            at, "helmfile: 'file' is missing", "Name a Helmfile, or a folder such as helmfile.d."
        )
    path = files.beside(reference, at)
    path = next((path / name for name in USUAL_NAMES if Tree().exists(path / name)), path)
    if not Tree().exists(path):
        raise input_error(
            at, f"{shown(path)} does not exist", "Paths are relative to the file that names them."
        )
    if not releases.files_at(path):
        raise input_error(at, f"{shown(path)} holds no Helmfile", "Name the file itself.")
    return path


def _check_environment(name: str, known: list[str], at: Location) -> None:
    if not name and known and DEFAULT not in known:
        fix = "Name the one to judge: helmfile: {file: …, environment: …}"
        raise input_error(
            at, f"this Helmfile has the environments {unknowns.as_placeholders(listed(known))}", fix
        )
    takes_any = any(unknowns.START in own for own in known)
    if name and known and name not in (DEFAULT, *known) and not takes_any:
        raise input_error(at, f"this Helmfile has no environment {name!r}", suggest(name, known))
