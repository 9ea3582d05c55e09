"""An ApplicationSet's generators. Each gives sets of parameters, and each set becomes an Application."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from placeproof import limits
from placeproof.data import Json, copy, fingerprint, mapping, maps, place, text_at, texts_at
from placeproof.errors import Location, input_error
from placeproof.files import documents, files
from placeproof.gitops import globs, repository, revisions
from placeproof.gitops.argocd import sources, templates
from placeproof.gitops.helm_values import overlay
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.model.labels import Requirement


def kinds_of(generator: Json) -> list[str]:
    kinds = [key for key in generator if key != "selector"]
    return [kind for kind in kinds if generator[kind] is not None] or kinds


def parameter_sets(layer: Layer, generator: Json, kind: str) -> list[Json]:
    """Return what one generator gives, without the sets that its selector leaves out."""
    settings = mapping(generator, kind)
    if kind == "list":
        sets = _listed(layer, settings)
    elif kind == "git":
        sets = _with_values(layer, settings, _from_git(layer, settings, flattened))
    elif kind == "matrix":
        sets = _matrix(layer, settings)
    elif kind == "merge":
        sets = _merged(layer, settings)
    else:
        cause = f"{layer.title} uses the {kind} generator, whose answer is not in the repository"
        fix = "Give the output of `argocd appset generate` as a manifest."
        raise NotInRepository(cause, place(generator, kind), fix)
    check_count(len(sets), generator)
    selector = mapping(generator, "selector")
    return [parameters for parameters in sets if _is_selected(layer, selector, flattened(parameters))]


def check_count(count: int, generator: Json) -> None:
    if count > limits.LAYERS:
        cause = f"this generator gives {count:,} applications, over the limit of {limits.LAYERS:,}"
        raise input_error(place(generator), cause, "Split the ApplicationSet.")


def flattened(parameters: Json) -> dict[str, str]:
    """Return parameters as texts under dotted names, as templates see them without goTemplate."""

    def entries(value: Any, name: str) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict | list):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
                yield from entries(inner, f"{name}.{key}" if name else str(key))
        else:
            yield name, value if isinstance(value, str) else json.dumps(value)

    return dict(entries(parameters, ""))


def _listed(layer: Layer, settings: Json) -> list[Json]:
    for key in ("elements", "elementsYaml"):
        if isinstance(settings.get(key), str) and settings[key].lstrip().startswith("${"):
            layer.require_filled(settings[key], place(settings, key))
    if not isinstance(settings.get("elements"), list) and not isinstance(settings.get("elementsYaml"), str):
        cause = "this list generator has no list of elements"
        raise input_error(place(settings), cause, "Add elements, and start each with '- '.")
    elements = maps(settings, "elements")
    if not templates.uses_go(layer):
        elements = [dict(flattened(element)) for element in elements]
    if isinstance(settings.get("elementsYaml"), str):
        for document in documents.embedded(settings, "elementsYaml"):
            elements += maps({"elements": document}, "elements")
    return elements


def _with_values(layer: Layer, settings: Json, sets: list[Json]) -> list[Json]:
    if not mapping(settings, "values"):
        return sets
    added = [{"values": values} for values in templates.filled(layer, settings["values"], sets)]
    if not templates.uses_go(layer):
        added = [dict(flattened(values)) for values in added]
    return [parameters | values for parameters, values in zip(sets, added, strict=True)]


def _of_child(layer: Layer, generator: Json) -> list[Json]:
    kinds = kinds_of(generator)
    if len(kinds) != 1:
        raise input_error(
            place(generator), "this entry must be exactly one generator", "Give each its own '- '."
        )
    return parameter_sets(layer, generator, kinds[0])


def _matrix(layer: Layer, settings: Json) -> list[Json]:
    children = maps(settings, "generators")
    if len(children) != 2:
        raise input_error(
            place(settings), "a matrix takes exactly two generators", "Nest one to combine three."
        )
    first_sets = _of_child(layer, children[0])
    # The second may use the parameters of the first. Its `values` and `template` are filled later.
    deferred = {kind: mapping(children[1], kind).get("values") for kind in kinds_of(children[1])}
    second = {**children[1], **{kind: _without_later_parts(children[1][kind]) for kind in deferred}}
    combined: list[Json] = []
    for first, generator in zip(first_sets, templates.filled(layer, second, first_sets), strict=True):
        for kind in deferred:
            generator.places[kind] = place(children[1], kind)
        seconds = _of_child(layer, generator)
        both = [dict(overlay(parameters, first)) for parameters in seconds]
        for values in filter(None, deferred.values()):
            both = [
                dict(overlay(parameters, first))
                for parameters in _with_values(layer, {"values": values}, both)
            ]
        combined += both
        check_count(len(combined), settings)
    return combined


def _without_later_parts(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    settings = copy(settings)
    settings.pop("values", None)
    settings.pop("template", None)
    return settings


def _merged(layer: Layer, settings: Json) -> list[Json]:
    keys = [key for key, _ in texts_at(settings, "mergeKeys")]
    children = maps(settings, "generators")
    if not keys or len(children) < 2:
        raise input_error(place(settings), "a merge needs mergeKeys and two generators or more", "Add them.")
    base, *others = (_by_keys(_of_child(layer, child), keys, child) for child in children)
    for other in others:
        base = {key: overlay(parameters, other.get(key, {})) for key, parameters in base.items()}
    return list(base.values())


def _by_keys(sets: list[Json], keys: list[str], generator: Json) -> dict[str, Json]:
    by_keys = {fingerprint([parameters.get(key) for key in keys]): parameters for parameters in sets}
    if len(by_keys) < len(sets):
        cause = f"two of this generator's sets have the same {', '.join(keys)}, so they cannot be merged"
        raise input_error(place(generator), cause, "Add a merge key that tells them apart.")
    return by_keys


def _is_selected(layer: Layer, selector: Json, parameters: dict[str, str]) -> bool:
    requirements = Requirement.of_selector(selector)
    for requirement in requirements:
        for text in (requirement.key, *requirement.values, parameters.get(requirement.key, "")):
            layer.require_filled(text, place(selector))
    return all(requirement.matches(parameters) for requirement in requirements)


def _from_git(layer: Layer, settings: Json, flattened: Callable[[Json], dict[str, str]]) -> list[Json]:
    """`flattened` turns a file's content into the parameters of a template that is not Go's."""
    layer.repository = revisions.tree_for(layer, revisions.of_argo(settings, "revision"))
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
        repository.locate(
            layer,
            (address, fixed),
            at,
            sources.shown_to_be_this(layer),
            revisions.of_argo(settings, "revision"),
        )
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
