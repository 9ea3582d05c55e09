"""Turns what a `cluster` or `nodes` entry names into documents, and tells their format."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import filterfalse
from pathlib import Path
from typing import Any

from placeproof.data import as_list
from placeproof.errors import InputError, Location, Problems, input_error
from placeproof.files import documents, files, jsonnet, variables
from placeproof.files.intake import Intake
from placeproof.model.objects import group_of
from placeproof.pools import header, kind_config, listing, readers, terraform
from placeproof.terraform import files_in

_DESCRIBED = re.compile(r"^Name: +\S+\nRoles: ", re.MULTILINE)
WHAT_TO_NAME = "Name a Cluster, a dump, a kind config, or the code that creates the pools."


def documents_of(entry: object, at: Location, intake: Intake, values: Mapping[str, Any]) -> list[Any]:
    """Return the documents that an entry names, with a Node for each row of a listing.

    `values` fill the placeholders in them.
    """
    if isinstance(entry, dict):
        return [variables.fill(entry, values)]
    if not isinstance(entry, str) or not entry:
        raise input_error(at, "expected a path or a Cluster", WHAT_TO_NAME)
    loaded: list[Any] = []
    root = terraform.root_of(files.beside(entry, at), at)
    if root and files.beside(entry, at) in (root, *files_in(root)):
        return [terraform.as_document(root)]
    if root:
        paths = _beside_root(entry, at, intake, root)
        loaded.append(terraform.as_document(root))
    else:
        built, paths = intake.built_and_paths(entry, at)
        loaded += built
    problems = Problems()
    for result in intake.evaluated(paths, entry, at, values, problems):
        loaded += result.documents
    problems.check()
    intake.report_the_rest(files.beside(entry, at))
    for path in filterfalse(jsonnet.is_jsonnet, paths):
        intake.included.add(path)
        parsed = _parse(variables.fill_text(files.read_text(path, at), values), path)
        if not parsed:
            intake.empty(path, entry, at)
        loaded += parsed
    return loaded


def documents_in(path: Path, values: Mapping[str, Any], home: Path) -> list[Any]:
    """Return the documents of one file that describes a cluster. `home` is the folder that is searched."""
    if not jsonnet.is_jsonnet(path):
        return _parse(variables.fill_text(files.read_text(path), values), path)
    result = jsonnet.read(path, values, home)
    if result.problem:
        raise InputError(result.problem)
    return result.documents or [result.value]


def _beside_root(entry: str, at: Location, intake: Intake, root: Path) -> list[Path]:
    """Return the files of a folder that hold pools, and that are not a part of the Terraform in it."""
    paths = (path for folder in files.folders(files.beside(entry, at)) for path in sorted(folder.iterdir()))
    outside = (path for path in paths if files.is_file(path) and not path.is_relative_to(root))
    suffixes = (*files.SUFFIXES, files.JSONNET)
    wanted = (path for path in outside if path.suffix.lower() in suffixes and not intake.skips(path))
    return [
        path
        for path in wanted
        if jsonnet.is_jsonnet(path) or format_of(path) not in (None, "cluster", "kind")
    ]


def _parse(text: str, path: Path) -> list[Any]:
    if _DESCRIBED.search(text):
        cause = "this is the output of `kubectl describe nodes`, which placeproof cannot read"
        raise input_error(Location(str(path), 1), cause, "Save the nodes with: kubectl get nodes -o yaml")
    if listing.is_listing(text):
        return listing.read(text, str(path))
    return documents.parse(text, str(path))


def is_cluster_file(document: Any) -> bool:
    if not isinstance(document, dict) or header.is_header(document) or readers.reader_of(document):
        return False
    version = document.get("apiVersion")
    if version is None:
        return document.get("kind") in (None, "Cluster")
    return "placeproof" in str(version)


def format_of(path: Path) -> str | None:
    """Return the format of a file or a folder that `cluster` could name, or None if it describes no pool.

    The formats are those of READERS, and "cluster", "dump", "listing" and "kind".
    Only a Terraform root module counts as a folder. A file that cannot be parsed gives None.
    """
    if files.is_folder(path):
        return "terraform" if terraform.declares_pools(path) else None
    try:
        text = files.read_text(path)
        if listing.is_listing(text):
            return "listing"
        parsed = documents.parse(text, str(path)) if path.suffix.lower() in files.SUFFIXES else []
    except InputError:
        return None
    top = [document for document in parsed if isinstance(document, dict)]
    items = (item for document in top for item in as_list(document, "items") if isinstance(item, dict))
    formats = [name for document in (*top, *items) if (name := _format_of_document(document))]
    return "dump" if "dump" in formats else next(iter(formats), None)


def _format_of_document(document: dict[str, Any]) -> str | None:
    reader = readers.reader_of(document)
    if reader:
        return reader.format
    if document.get("kind") in ("Node", "NodeList") and document.get("apiVersion") == "v1":
        return "dump"
    if document.get("kind") != "Cluster":
        return None
    return {kind_config.GROUP: "kind", "placeproof": "cluster"}.get(group_of(document))
