"""An ApplicationSet's git generator: one set of parameters for each folder or file that matches."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from placeproof.data import Json, maps, place, text_at
from placeproof.errors import Location, input_error
from placeproof.files import files
from placeproof.gitops import globs, repository
from placeproof.gitops.argocd import sources, templates
from placeproof.gitops.layer import Layer


def parameter_sets(layer: Layer, settings: Json, flattened: Callable[[Json], dict[str, str]]) -> list[Json]:
    """`flattened` turns a file's content into the parameters of a template that is not Go's."""
    if maps(settings, "directories"):
        folders = _matching(layer, settings, "directories")
        return [_path_parameters(layer, settings, folder, "") for folder in folders]
    sets: list[Json] = []
    for name in _matching(layer, settings, "files"):
        about_path = _path_parameters(layer, settings, name.parent, name.name)
        for content in _contents(layer, layer.repository.from_root(str(name), place(settings))):
            sets.append({**(content if templates.uses_go(layer) else flattened(content)), **about_path})
    return sets


def _matching(layer: Layer, settings: Json, key: str) -> list[PurePosixPath]:
    """Return the paths that some pattern includes, and that none excludes."""
    included: set[str] = set()
    excluded: set[str] = set()
    for entry in maps(settings, key):
        pattern = layer.require_filled(text_at(entry, "path"), place(entry))
        # Unless the controller is told otherwise, a pattern for files is git's, whose * also matches a slash.
        crosses = key == "files"
        candidates = _candidates(layer, settings, entry, pattern, wants_files=crosses)
        patterns = [pattern, pattern.replace("**/", "")] if crosses else [pattern.replace("**", "*")]
        for name in candidates:
            if any(globs.matches(form, name, star_crosses_folders=crosses) for form in patterns):
                (excluded if entry.get("exclude") else included).add(name)
    return [PurePosixPath(name) for name in sorted(included - excluded)]


def _candidates(layer: Layer, settings: Json, entry: Json, pattern: str, *, wants_files: bool) -> list[str]:
    tree = layer.repository
    assert tree.root
    at = place(entry, "path")
    fixed = "/".join(itertools.takewhile(lambda part: not globs.has_magic(part), pattern.split("/")))
    start = tree.from_root(fixed, at)
    if not entry.get("exclude"):
        address = text_at(settings, "repoURL")
        if not tree.exists(start) and repository.is_this(address, _shown_to_be_this(layer, settings)):
            return []
        repository.locate(layer, (address, fixed), at, sources.shown_to_be_this(layer))
    if not tree.is_folder(start):
        paths = [start] if wants_files and tree.is_file(start) else []
    elif wants_files:
        paths = tree.files_below(start)
    else:
        paths = [folder for folder in files.folders(start) if folder != tree.root]
    return [path.relative_to(tree.root).as_posix() for path in paths]


def _shown_to_be_this(layer: Layer, settings: Json) -> set[str]:
    address = text_at(settings, "repoURL")
    entries = [*maps(settings, "directories"), *maps(settings, "files")]
    tops = [text_at(entry, "path").partition("/")[0] for entry in entries]
    return sources.shown_to_be_this(layer) | repository.shown_to_be_this(
        layer, [(address, top) for top in tops]
    )


def _contents(layer: Layer, path: Path) -> list[Json]:
    """A file holds one set of parameters, or a list of them."""
    with layer.intake.reading(path):
        [content, *_] = layer.intake.documents(path, Location(str(path))) or [{}]
        sets = content if isinstance(content, list) else [content]
        if not all(isinstance(parameters, dict) for parameters in sets):
            cause = f"{layer.title} reads parameters here, and this is not a map or a list of maps"
            raise input_error(Location(str(path), 1), cause, "Write name: value lines.")
        return sets
    return []


def _path_parameters(layer: Layer, settings: Json, folder: PurePosixPath, file_name: str) -> Json:
    names = {"basename": folder.name or "."} | ({"filename": file_name} if file_name else {})
    names |= {f"{key}Normalized": templates.normalized(name) for key, name in names.items()}
    segments = str(folder).split("/")
    prefix = text_at(settings, "pathParamPrefix")
    if templates.uses_go(layer):
        parameters = {"path": {"path": str(folder), "segments": segments, **names}}
        return {prefix: parameters} if prefix else parameters
    top = f"{prefix}.path" if prefix else "path"
    return {
        top: str(folder),
        **{f"{top}.{key}": name for key, name in names.items()},
        **{f"{top}[{index}]": segment for index, segment in enumerate(segments)},
    }
