"""An entry point of workloads. It is read once, and then rendered for each cluster that it runs on."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice
from pathlib import Path

from placeproof.data import Json
from placeproof.discovery import flyte, places, polyaxon
from placeproof.discovery.request import Request
from placeproof.discovery.terraform import Stack
from placeproof.errors import Location, Problems
from placeproof.files import folders, placeholders
from placeproof.files.unread import text_of
from placeproof.gitops.context import Context, Setting
from placeproof.model.classify import Role, classify
from placeproof.model.cluster import Cluster
from placeproof.policy import variants
from placeproof.policy.base import validate
from placeproof.policy.variants import Variant
from placeproof.policy.workload import Workload
from placeproof.tools.parallel import side_by_side
from placeproof.workloads import read_all

_MOST_CHOICES = 100  # a file that only a later choice reads is judged by itself


@dataclass(frozen=True, eq=False)
class EntryPoint:
    source: str  # a workload's key, such as kustomize
    path: Path  # the file or folder by which people know it
    files: tuple[Path, ...]  # its manifests, its kustomization or its values
    is_whole: bool = False  # its manifests are all that is in the folder `path`
    chart: Path | None = None
    has_other_values: bool = False  # it is a chart's own values, and production may use a file of others
    values: tuple[Json, ...] = ()  # Flyte's or JupyterHub's. With no `files`, they are inside another object
    hints: tuple[str, ...] = ()  # words other than its path that say where it runs
    is_gitops: bool = False  # it holds objects of Flux or Argo CD
    keys: Json | None = None  # its workload as a policy would write it, for Terraform and Helmfile
    label: str = ""  # it tells apart the entries of one path, such as the environments of a Helmfile
    stack: Stack | None = None  # for Terraform
    name: str = ""  # it is given once all entries are known
    listed: tuple[Variant, ...] = ()  # for a workload that the policy lists

    @property
    def at(self) -> Location:
        if self.chart and not self.files:
            return Location(str(self.chart / "Chart.yaml"), 1)
        return Location(str(self.files[-1] if self.files else self.path), 1)


@dataclass(eq=False)
class ReadEntry:
    entry: EntryPoint
    contexts: list[Context] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)  # those that kept it from having a context

    @cached_property
    def included(self) -> set[Path]:
        """Every file that was read. Helm loads all of a chart's folder, and uses only a part of it."""
        loaded = set[Path]().union(*(context.intake.included for context in self.contexts))
        parsed = set(self.entry.files).union(*(context.intake.parsed for context in self.contexts))
        charts = {path.parent for path in loaded if path.name == folders.CHART}
        beside = {path for path in loaded - parsed - charts if not places.is_part_of_chart(path, charts)}
        for chart in charts:
            own = {path for path in beside if path.is_relative_to(chart)}
            templates = (path for path in loaded if own and path.is_relative_to(chart / "templates"))
            globs = [glob for path in templates for glob in _files_asked_for(text_of(path))]
            loaded -= {path for path in own if not _is_matched(path.relative_to(chart).as_posix(), globs)}
        return loaded | parsed

    @cached_property
    def has_chart(self) -> bool:
        return bool(self.entry.chart) or any(
            path.name == folders.CHART or path.suffix == ".tgz" for path in self.included
        )

    @property
    def items(self) -> list[Json]:
        return [item for context in self.contexts for item in context.items]

    @cached_property
    def node_makers(self) -> list[Json]:
        makers = (item for item in self.items if classify(item) is Role.MAKES_NODES)
        return [item for item in makers if not placeholders.doubt_about(item)]


def _files_asked_for(template: str) -> Iterator[str]:
    """Yield a glob for each path that a chart's template reads. A computed part of one matches anything."""
    for line in template.splitlines():
        for path in re.findall(r'"([^"]*)"', line) if ".Files" in line else ():
            if re.match(r"[\w.*]", path):
                for glob in islice(_choices(path), _MOST_CHOICES):
                    yield re.sub(r"%\w|\*\*/|(?<=/)$", "**", glob)


def _choices(glob: str) -> Iterator[str]:
    """Yield a glob for each choice in braces, as in *.{yaml,yml}."""
    left = [glob]
    while left:
        one = left.pop()
        if pair := re.search(r"\{([^{}]*)\}", one):
            choices = pair[1].split(",") if "," in pair[1] else ["**"]
            left += (one[: pair.start()] + choice + one[pair.end() :] for choice in choices)
        else:
            yield one


def _is_matched(path: str, globs: Sequence[str]) -> bool:
    """In Helm, only `**` goes into subfolders."""
    at_depth = (glob for glob in globs if "**" in glob or glob.count("/") == path.count("/"))
    return any(fnmatchcase(path, glob) for glob in at_depth)


def read(entries: Sequence[EntryPoint], request: Request) -> list[ReadEntry]:
    """Read some entries, before it is known which clusters they run on."""
    return side_by_side(
        lambda entry: read_one(entry, request, request.setting), entries, "rendering workloads"
    )


def read_one(
    entry: EntryPoint, request: Request, setting: Setting, cluster: Cluster | None = None
) -> ReadEntry:
    result = ReadEntry(entry)
    with result.problems.gather():
        result.contexts = read_all(
            entry.listed or _variants(entry, request, cluster), setting, result.problems
        )
    return result


def _variants(entry: EntryPoint, request: Request, cluster: Cluster | None) -> list[Variant]:
    shared: Json = {"judgeAs": request.written.judge_as} if request.written.judge_as else {}
    # What a test or a manual holds is judged, and it guards nothing else.
    shared["isolated"] = places.aside_folder(Path(request.shown(entry.path))) is not None
    found = []
    for name, keys in _workloads(entry, cluster).items():
        workload = validate(Workload, request.with_variables(keys | shared, entry.at))
        found += variants.expand(name, workload, {}, entry.at)
    if entry.label:
        found = [replace(variant, options=(entry.label,)) for variant in found]
    paths = [entry.path]
    loose: tuple[tuple[str, str], ...] = ()
    # A new file can join or split the entries of its folder, so manifests also go by their folder and file.
    if entry.source == "manifest":
        paths += [entry.path.parent] if entry.path.is_file() else []
        loose = () if entry.is_gitops else tuple((str(path), request.shown(path)) for path in entry.files)
    shown = tuple(map(request.shown, paths))
    return [replace(variant, is_discovered=True, paths=shown, files=loose) for variant in found]


def _workloads(entry: EntryPoint, cluster: Cluster | None) -> Json:
    """Return an entry as a policy's workloads."""
    name = entry.name or (entry.chart or entry.path).name
    paths = list(map(str, entry.files))
    values: list[object] = [*(paths or entry.values)]
    if entry.keys:
        return {name: entry.keys}
    if entry.source == "flyte":
        source = {"version": flyte.newest_version(entry.values), "values": values}
        return {
            f"{name}/{task}": keys for task, keys in flyte.workloads(source, cluster, ranged=False).items()
        }
    if entry.source == "running":
        return {name: {"running": paths}}
    if entry.source == "polyaxon":
        return {name: polyaxon.with_each_preset({path.stem: str(path) for path in entry.files})}
    if entry.source == "jupyterhub":
        return {name: {"jupyterhub": {"values": values}}}
    if entry.chart:
        return {name: {"helm": {"chart": str(entry.chart), **({"values": paths} if paths else {})}}}
    if entry.source == "kustomize":
        return {name: {"kustomize": str(entry.path)}}
    return {name: {"manifest": str(entry.path) if entry.is_whole else paths}}
