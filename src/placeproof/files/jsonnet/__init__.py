"""Jsonnet files, read as the `jsonnet` command, Tanka and kubecfg read them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from placeproof.data import Json, Map, fingerprint, spelling, text_at
from placeproof.errors import InputError, Location, Problem
from placeproof.files import files, objects, repository_root, unread
from placeproof.files import variables as placeholders
from placeproof.files.jsonnet import doubts, output
from placeproof.files.jsonnet.evaluation import Argument, Program, evaluate
from placeproof.model.remarks import Doubt
from placeproof.tools.parallel import side_by_side

_VENDORED = ("vendor", "vendored", "third_party", "third-party", "node_modules")
_OF_A_BASE = {"base", "bases", "common", "shared", "lib", "libs", "components", "template", "templates"}
_OF_PRODUCTION = {"prod", "production", "prd"}


@dataclass
class Result:
    """What one file gives."""

    path: Path
    value: Any = None
    documents: list[Json] = field(default_factory=list)  # the objects in that value
    imports: Sequence[Path] = ()
    problem: Problem | None = None  # why it has no value
    doubt: Doubt | None = None  # if the problem, or what lies outside the objects, could bear on placement


def is_jsonnet(path: Path) -> bool:
    return path.suffix.lower() in (files.JSONNET, ".libsonnet")


def may_be_deployed(path: Path, top: Path) -> bool:
    """Return whether a file that was found below a folder is a program, and not a library."""
    is_vendored = any(name in _VENDORED for name in path.relative_to(top).parts)
    return path.suffix.lower() == files.JSONNET and not is_vendored


def read(path: Path, variables: Mapping[str, Any], home: Path) -> Result:
    """Evaluate a file. `home` is the folder of the policy, or of whatever else led to it."""
    program = _program(path, variables, home)
    outcome = evaluate(program)
    result = Result(path, imports=[own for own in outcome.read if own != path], problem=outcome.problem)
    if not result.problem:
        try:
            result.value = placeholders.fill(output.parse(outcome.output, path), variables)
            contents = output.contents_of(result.value, path)
        except InputError as error:
            result.problem = error.problems[0]
        else:
            result.documents = contents.items
            result.doubt = doubts.about_rest(contents.rest, path, has_objects=bool(contents.items))
    if result.problem:
        result.doubt = doubts.about_failure(program, result.problem)
    return result


def read_all(paths: Sequence[Path], variables: Mapping[str, Any], home: Path) -> list[Result]:
    return side_by_side(lambda path: read(path, variables, home), paths, "evaluating Jsonnet")


def parts_among(results: Sequence[Result]) -> set[Path]:
    """Return the files that another builds on, and that give no object which that one does not give too."""
    by_path = {result.path: result for result in results}
    parts = set()
    for importer in results:
        if not importer.documents or importer.path in parts:
            continue
        given = _names(importer)
        given |= {(kind, "", name) for kind, _, name in given} | {(kind, "", "") for kind, _, _ in given}
        for path in importer.imports:
            if path in by_path and _names(by_path[path]) <= given and _is_base(by_path[path], importer):
                parts.add(path)
    return parts


def _is_base(own: Result, importer: Result) -> bool:
    """A program may well be deployed as it is, while a test or another cluster's program changes it."""
    if not own.documents:
        return True
    top = Path(os.path.commonpath([own.path.parent, importer.path.parent]))
    if not unread.is_in_scope(importer.path, top):
        return False
    ours, theirs = (
        set(re.split(r"[^a-z0-9]+", str(one.path.relative_to(top)).lower())) for one in (own, importer)
    )
    if ours & _OF_A_BASE:
        return True
    is_gathered = importer.path.parent == top and (
        importer.path.stem == "main" or _contents(own) <= _contents(importer)
    )
    return is_gathered or bool(theirs & _OF_PRODUCTION and not ours & {"main", *_OF_PRODUCTION})


def _contents(result: Result) -> set[str]:
    return set(map(fingerprint, _objects(result)))


def _objects(result: Result) -> list[Json]:
    try:
        return objects.flatten(result.documents, Location())
    except InputError:
        return result.documents


def _names(result: Result) -> set[tuple[str, str, str]]:
    return {
        (text_at(item, "kind"), text_at(item, "metadata", "namespace"), text_at(item, "metadata", "name"))
        for item in _objects(result)
    }


def _program(path: Path, variables: Mapping[str, Any], home: Path) -> Program:
    root = _root(path, home)
    libraries: tuple[Path, ...] = (path.parent,)
    for folder in path.parents:
        if folder.is_relative_to(root) and files.is_file(folder / files.JSONNET_PROJECT):
            libraries = (folder / "vendor", path.parent / "vendor", folder / "lib", path.parent)  # Tanka's
            break
    arguments = tuple(_argument(variables, name) for name in variables)
    return Program(
        path=path,
        root=root,
        libraries=libraries,
        external=arguments,
        top_level=arguments,
        arguments_are_offered=True,
    )


def _root(path: Path, home: Path) -> Path:
    """Return the repository of a file. Outside git, it is the folder that holds both the file and `home`."""
    own_top = repository_root.git_top(home)
    if own_top and path.is_relative_to(own_top):
        return own_top
    shared = Path(os.path.commonpath([path.parent, home]))
    return repository_root.git_top(path.parent) or (shared if shared.name else path.parent)


def _argument(variables: Mapping[str, Any], name: str) -> Argument:
    value = variables[name]
    if isinstance(value, str):
        return Argument(name, value, is_code=False)
    # As a number, the version 1.30 would lose its zero.
    if isinstance(value, float) and isinstance(variables, Map) and spelling(variables, name) != str(value):
        return Argument(name, spelling(variables, name), is_code=False)
    return Argument(name, json.dumps(value), is_code=True)
