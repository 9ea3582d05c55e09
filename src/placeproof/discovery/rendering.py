"""An entry point of workloads, and rendering it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from placeproof.data import Json, copy
from placeproof.discovery.request import Request
from placeproof.errors import InputError, Location
from placeproof.gitops.context import Setting
from placeproof.model.cluster import Cluster
from placeproof.model.pod import Contribution, Pod, pods_in
from placeproof.model.remarks import Remark, Scope
from placeproof.policy import variants as workloads
from placeproof.policy.base import validate
from placeproof.policy.workload import Workload
from placeproof.tools.parallel import side_by_side
from placeproof.workloads import broken, render_leniently
from placeproof.writing import flyte, polyaxon


@dataclass(frozen=True, eq=False)
class EntryPoint:
    source: str  # a workload's key, such as kustomize
    path: Path  # the file or folder by which people know it
    files: tuple[Path, ...]  # its manifests, its kustomization or its values
    is_whole: bool = False  # its manifests are all that is in the folder `path`
    chart: Path | None = None
    values: tuple[Json, ...] = ()  # Flyte's or JupyterHub's. With no `files`, they are inside another object
    hints: tuple[str, ...] = ()  # words other than its path that say where it runs
    name: str = ""  # it is given once all entries are known


@dataclass
class RenderedEntry:
    entry: EntryPoint
    contributions: list[Contribution] = field(default_factory=list)
    included: set[Path] = field(default_factory=set)  # every file that was read

    @property
    def pods(self) -> list[Pod]:
        return pods_in(self.contributions)

    @property
    def remarks(self) -> list[Remark]:
        return [remark for own in self.contributions for remark in own.remarks if remark.left_out]

    @property
    def node_makers(self) -> list[Json]:
        return [item for own in self.contributions for item in own.node_makers]


def workloads_of(
    entry: EntryPoint,
    request: Request,
    named: Callable[[Path], str],
    cluster: Cluster | None,
    *,
    ranged: bool = False,
) -> Json:
    """Return an entry as a policy's workloads. `named` turns a path into what the policy writes."""
    name = entry.name or (entry.chart or entry.path).name
    paths = [named(path) for path in entry.files]
    values: list[object] = [*(paths or entry.values)]
    written: Json
    if entry.source == "flyte":
        source = {"version": flyte.newest_version(entry.values), "values": values}
        written = {
            f"{name}/{task}": keys for task, keys in flyte.workloads(source, cluster, ranged=ranged).items()
        }
    elif entry.source == "polyaxon":
        written = {name: polyaxon.with_each_preset({path.stem: named(path) for path in entry.files})}
        if ranged and len(paths) > 1:
            written[f"{name}/{polyaxon.ANY_STACK}"] = polyaxon.with_any_presets(paths)
    elif entry.source == "jupyterhub":
        written = {name: {"jupyterhub": {"values": values}}}
    elif entry.chart:
        written = {name: {"helm": {"chart": named(entry.chart), **({"values": paths} if paths else {})}}}
    elif entry.source == "kustomize":
        written = {name: {"kustomize": named(entry.path)}}
    else:
        written = {name: {"manifest": named(entry.path) if entry.is_whole else paths}}
    shared = {"variables": dict(request.variables), "judgeAs": request.judge_as}
    shared = {key: value for key, value in shared.items() if value}
    return {key: workload | shared for key, workload in written.items()}


class Renderer:
    def __init__(self, request: Request, setting: Setting) -> None:
        self.request = request
        self.setting = setting

    def render(self, entries: Sequence[EntryPoint]) -> list[RenderedEntry]:
        return side_by_side(self.one, entries, "rendering workloads")

    def one(
        self, entry: EntryPoint, setting: Setting | None = None, cluster: Cluster | None = None
    ) -> RenderedEntry:
        """Render an entry. Whatever cannot be read is among the result's remarks."""
        result = RenderedEntry(entry, included=set(entry.files))
        at = Location(str(entry.files[-1] if entry.files else entry.path), 1)
        if entry.chart and not entry.files:
            at = Location(str(entry.chart / "Chart.yaml"), 1)
        try:
            for name, keys in workloads_of(entry, self.request, str, cluster).items():
                for variant in workloads.expand(name, validate(Workload, copy(keys, at=at)), {}, at):
                    made, included = render_leniently(variant, setting or self.setting)
                    result.contributions.append(made)
                    result.included |= included
        except InputError as error:
            problems = (problem if problem.at.file else problem._replace(at=at) for problem in error.problems)
            result.contributions.append(broken(Scope(entry.name), problems))
        return result

    def renamed(self, result: RenderedEntry, entry: EntryPoint) -> RenderedEntry:
        """Return a result under its entry's final name."""
        if entry.chart:  # the name is its release's, and so is in its objects' names
            return self.one(entry)
        old = result.entry.path.name

        def new(text: str) -> str:
            return entry.name + text.removeprefix(old)

        contributions = []
        for own in result.contributions:
            scope = replace(own.scope, workload=new(own.scope.workload))
            pods = [replace(pod, id=new(pod.id), workload=scope.workload) for pod in own.pods]
            remarks = [replace(remark, scope=scope) for remark in own.remarks]
            contributions.append(replace(own, scope=scope, pods=pods, remarks=remarks))
        return replace(result, entry=entry, contributions=contributions)
