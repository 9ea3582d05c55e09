"""Sorts a repository's files by what they hold."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from placeproof import progress
from placeproof.data import Json, dig, fingerprint, mapping
from placeproof.discovery import left_out, places
from placeproof.errors import InputError, Location
from placeproof.files import documents, files, folders, jsonnet, objects, stand_ins, unread, variables
from placeproof.model.objects import group_of
from placeproof.model.remarks import Remark
from placeproof.pools import kind_config, listing

# Only a file with one of these is parsed, so that a lock file or a dashboard costs little.
_OF_INTEREST = re.compile(
    r"""\b(apiVersion|pools|singleuser|flyteadmin|flytepropeller|k8s|orgName|ORG_NAME|inline|leaseworker"""
    r"""|metadataContainer|isPreset)["']?\s*:"""
)
_OBJECT_START = re.compile(r"""^[{\s]{0,5}["']?(apiVersion|kind)["']?\s*:""", re.MULTILINE)
_FLYTE_KEYS = (
    *("flyteadmin", "flytepropeller", "configmap.k8s.plugins", "config.k8s.plugins", "plugins.k8s"),
    *("configuration.inline.plugins", "configuration.storage.metadataContainer", "global.ORG_NAME"),
    *("leaseworker", "orgName"),
)
_FLYTE_CHARTS = ("flyte", "flyte-core", "flyte-binary", "dataplane")


@dataclass
class Survey:
    paths: Sequence[Path] = ()  # every file
    kustomizations: list[Path] = field(default_factory=list)  # their files
    charts: list[Path] = field(default_factory=list)  # their folders
    terraform: list[Path] = field(default_factory=list)  # .tf files
    clusters: dict[Path, str] = field(
        default_factory=dict
    )  # files that describe a cluster, with their format
    manifests: dict[Path, list[Json]] = field(default_factory=dict)
    values: dict[Path, tuple[str, Json]] = field(default_factory=dict)  # with the source that reads them
    presets: list[Path] = field(default_factory=list)  # Polyaxon's
    policies: list[Path] = field(default_factory=list)  # placeproof's own
    broken: dict[Path, Remark] = field(default_factory=dict)
    dump_parts: dict[Path, list[Path]] = field(default_factory=dict)  # more files of the dump of some nodes
    imported: set[Path] = field(default_factory=set)  # by Jsonnet that gives a cluster or manifests

    @property
    def taken(self) -> set[str]:
        """The files that are read, or are reported as broken. A Terraform file counts with its root."""
        parts = (self.kustomizations, self.clusters, self.manifests, self.values, self.presets, self.broken)
        more = (self.policies, self.imported, *self.dump_parts.values())
        return {str(path) for part in (*parts, *more) for path in part}


def survey(paths: Sequence[Path], given: Mapping[str, str]) -> Survey:
    """Sort some files. `given` holds the variables that fill their placeholders."""
    result = Survey(paths)
    charts = {path.parent for path in paths if path.name == folders.CHART}
    result.charts = sorted(chart for chart in charts if not places.is_part_of_chart(chart, charts))
    # A chart's own values may configure Flyte or JupyterHub.
    own_values = {chart / "values.yaml" for chart in result.charts}
    meter = progress.Meter("reading files", len(paths))
    for path in paths:
        meter.advance()
        if path.name.endswith((".tf", ".tf.json")):
            result.terraform.append(path)
        elif _may_be_input(path) and (path in own_values or not places.is_part_of_chart(path, charts)):
            _sort(path, given, result)
    programs = [path for path in paths if jsonnet.is_jsonnet(path)]
    if programs:
        programs = [path for path in programs if not places.is_part_of_chart(path, charts)]
        _sort_jsonnet(programs, Path(os.path.commonpath([path.parent for path in paths])), given, result)
    return result


def _sort_jsonnet(paths: Sequence[Path], top: Path, given: Mapping[str, str], result: Survey) -> None:
    evaluated = jsonnet.read_all([path for path in paths if jsonnet.may_be_deployed(path, top)], given, top)
    parts = jsonnet.parts_among(evaluated)
    written = dict(result.manifests)
    for own in evaluated:
        path = own.path
        # What another stage builds on is deployed as it is, too.
        if path in parts and not (own.documents and places.stages(places.words(path.relative_to(top)))):
            continue
        if own.documents:
            result.imported.update([path, *own.imports])
            try:
                _sort_output(path, own.documents, written, result)
            except InputError as error:
                result.broken[path] = left_out.of_problem(error.problems[0], path)
        elif own.doubt and unread.is_in_scope(path, top):
            result.broken[path] = own.doubt
    judged = (
        own.path for own in evaluated if own.path in result.imported and unread.is_in_scope(own.path, top)
    )
    others = (*result.paths, *top.glob(".github/workflows/*"))
    result.broken = jsonnet.doubts.about_arguments(judged, others, given) | result.broken


def _sort_output(path: Path, loaded: list[Json], written: Mapping[Path, list[Json]], result: Survey) -> None:
    """What Jsonnet gives may be committed below it. That counts once, and an overlay may build on it."""
    _sort_documents(path, loaded, result)
    if path not in result.manifests:
        return
    committed: set[str] = set()
    for other, items in written.items():
        if other.is_relative_to(path.parent):
            below = other.relative_to(path.parent)
            if not places.aside_folder(below) and not places.environments(below):
                committed.update(map(fingerprint, items))
    if committed.issuperset(map(fingerprint, result.manifests[path])):
        del result.manifests[path]


def _may_be_input(path: Path) -> bool:
    return path.suffix.lower() in (*files.SUFFIXES, ".txt") or folders.is_kustomization(path)


def _sort(path: Path, given: Mapping[str, str], result: Survey) -> None:
    is_text = path.suffix.lower() == ".txt"
    try:
        text = variables.fill_text(files.read_text(path), given)
    except InputError as error:
        if not is_text:
            result.broken[path] = left_out.of_problem(error.problems[0], path)
        return
    if listing.is_listing(text):
        result.clusters[path] = "listing"
    elif path.suffix == ".json" and '"terraform_version"' in text and '"format_version"' in text:
        result.clusters[path] = "plan"
    elif folders.is_kustomization(path) and "kustomize.toolkit.fluxcd.io/" not in _api_versions(text):
        result.kustomizations.append(path)
    elif not is_text and _OF_INTEREST.search(text):
        try:
            _sort_documents(path, stand_ins.parsed(text, partial(_parse, path=path)), result)
        except InputError as error:
            if _OBJECT_START.search(text) or re.search("singleuser|flyte", text):
                result.broken[path] = left_out.of_problem(error.problems[0], path, text)


def _parse(text: str, path: Path) -> list[Any]:
    return documents.parse_manifests(text, str(path))[0]


def _api_versions(text: str) -> str:
    return " ".join(re.findall(r"(?m)^apiVersion:.*", text))


def _sort_documents(path: Path, loaded: list[Any], result: Survey) -> None:
    first = loaded[0] if loaded and isinstance(loaded[0], dict) else {}
    if str(first.get("apiVersion")).startswith("placeproof/"):
        if first.get("kind") == "Policy":
            result.policies.append(path)
        else:
            result.clusters[path] = "cluster" if first.get("kind") == "Cluster" else "dump"
    elif objects.is_bare_cluster(first):
        result.clusters[path] = "cluster"
    elif first.get("isPreset"):
        result.presets.append(path)
    elif objects.are_stray(loaded):
        source = source_of_values(first)
        if source:
            result.values[path] = (source, first)
    else:
        items = objects.flatten(loaded, Location(str(path), 1))
        formats = list(filter(None, map(_cluster_format, items)))
        if formats:
            result.clusters[path] = formats[0]
        else:
            result.manifests[path] = items


def _cluster_format(item: Json) -> str | None:
    formats = {
        ("", "Node"): "dump",
        ("eksctl.io", "ClusterConfig"): "eksctl",
        (kind_config.GROUP, "Cluster"): "kind",
    }
    return formats.get((group_of(item), item["kind"]))


def source_of_values(values: Json) -> str | None:
    """Return the source that reads some Helm values, if they are Flyte's, Union's or JupyterHub's."""
    for part in (values, *(mapping(values, name) for name in _FLYTE_CHARTS)):
        if any(dig(part, *key.split(".")) for key in _FLYTE_KEYS):
            return "flyte"
    hubs = (values, mapping(values, "jupyterhub"), *(mapping(values, key, "jupyterhub") for key in values))
    return "jupyterhub" if any(mapping(hub, "singleuser") for hub in hubs) else None
