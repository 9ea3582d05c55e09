"""Which fields of a kustomization, or of a built-in plugin's settings, name files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from placeproof.data import Json, Map, Seq, as_list, joined, mapping, maps, place, put, text_at, texts_at
from placeproof.errors import Location, input_error
from placeproof.gitops.tree import Tree

_LISTS_OF_SETTINGS = (
    *("patches", "patchesJson6902", "replacements", "configMapGenerator", "secretGenerator", "helmCharts"),
)
_FILE = ("path", "env", "targetFilePath", "replacementFilePath")
_FILES = ("envs", "files", "crds", "configurations", "paths", "patchesStrategicMerge")
_OTHERS = (
    *("resources", "bases", "components", "generators", "transformers", "validators", "openapi", "patch"),
    *("target", "buildMetadata", "helmGlobals", "helmChartInflationGenerator", "literals", "chartHome"),
)
OF_A_CHART = [
    "name",
    "version",
    "repo",
    "releaseName",
    "nameTemplate",
    "namespace",
    "valuesFile",
    "additionalValuesFiles",
    "valuesInline",
    "valuesMerge",
    "includeCRDs",
    "skipHooks",
    "skipTests",
    "apiVersions",
    "kubeVersion",
    "debug",
    "devel",
]
_SPELLINGS = {key.lower(): key for key in (*_LISTS_OF_SETTINGS, *_FILE, *_FILES, *_OTHERS, *OF_A_CHART)}
_ADDRESS = re.compile(r"[a-z][a-z0-9+]*://", re.IGNORECASE)
_REPOSITORY = re.compile(r"git::|gh:|[\w.-]+@[\w.-]+[:/]|(github\.com|gitlab\.com|bitbucket\.org)[:/]", re.I)


def normalized(settings: Json) -> Json:
    """Return a copy with the usual spelling of the keys that name files. Kustomize takes them in any case."""
    result = Map(at=place(settings))
    for key in settings:
        put(result, settings, key)
        usual = _SPELLINGS.get(key.casefold(), key)
        if usual != key:
            result[usual] = result.pop(key)
            result.places[usual] = place(settings, key)
    for key in _LISTS_OF_SETTINGS:
        if isinstance(result.get(key), list):
            result[key][:] = [normalized(item) if isinstance(item, dict) else item for item in result[key]]
    for key in ("openapi", "helmGlobals"):
        if isinstance(result.get(key), dict):
            result[key] = normalized(result[key])
    return result


def paths_under(settings: Json, key: str) -> list[tuple[str, Location]]:
    """Return the entries of a list of paths, each with its origin."""
    entries = settings.get(key) or []
    if not isinstance(entries, list) or not all(isinstance(entry, str) and entry for entry in entries):
        raise input_error(place(settings, key), f"{key}: expected a list of paths", "Start each with '- '.")
    return texts_at(settings, key)


def files_named_in(settings: Json) -> Iterator[tuple[str, Location]]:
    """Yield the files that are read as they are, and so not resources, components or plugins."""
    for key in _FILE:
        if reference := text_at(settings, key):
            yield reference, place(settings, key)
    for key in _FILES:
        for entry, at in texts_at(settings, key):
            if key == "files":
                yield entry.split("=", 1)[-1], at
            elif not is_inline(entry):
                yield entry, at
    yield from files_named_in(settings["openapi"]) if mapping(settings, "openapi") else ()
    for key in _LISTS_OF_SETTINGS:
        for inner in maps(settings, key):
            yield from files_named_in(inner)


def is_inline(entry: str) -> bool:
    """Return whether an entry that may be a path holds a patch itself."""
    return not is_address(entry) and ("\n" in entry or entry.startswith("{"))


def is_address(reference: str) -> bool:
    return _ADDRESS.match(reference) is not None


def is_remote(reference: str) -> bool:
    return is_address(reference) or _REPOSITORY.match(reference) is not None


def append(kustomization: Json, key: str, entries: list[Any]) -> None:
    """Add entries to a list of a kustomization, with their origins."""
    if entries:
        kustomization[key] = joined(as_list(kustomization, key), entries)


def add_components(kustomization: Json, spec: Json, tree: Tree, folder: Path) -> None:
    """Add the components that a Flux or Argo CD object lists."""
    for reference, at in texts_at(spec, "components"):
        if not spec.get("ignoreMissingComponents") or tree.exists(tree.resolve(folder, reference, at)):
            append(kustomization, "components", Seq([reference], at))
