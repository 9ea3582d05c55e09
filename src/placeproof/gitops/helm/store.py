"""Finds a published chart: under the policy's `charts`, in the cache, or with --fetch in its repository."""

from __future__ import annotations

import re
import shlex
import tempfile
from pathlib import Path
from typing import NamedTuple

from placeproof.data import texts_at
from placeproof.errors import Fetch, Fix, Invalid, Location, input_error, listed, shown
from placeproof.files import files
from placeproof.gitops import downloads, programs
from placeproof.gitops.helm import go_templates
from placeproof.gitops.helm.chart import Chart, load
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.gitops.tree import Tree
from placeproof.model.codes import Code
from placeproof.model.remarks import Note

_EXACT = re.compile(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?")
_LOOPBACK = re.compile(r"oci://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)")


class Published(NamedTuple):
    name: str
    version: str  # one version, a range, a digest, or "" for the newest
    repository: str  # http://, https:// or oci://; "" if it is not known
    at: Location
    plain_http: bool = False  # its registry may have no TLS
    tag_filter: str = ""  # a pattern that the version's tag must match too

    @property
    def is_pinned(self) -> bool:
        return _EXACT.fullmatch(self.version) is not None or self.version.startswith("sha256:")

    @property
    def has_address(self) -> bool:
        return self.repository.startswith(("http://", "https://", "oci://"))

    def parted(self) -> Published:
        """Return it with a name such as oci://host/path/NAME:TAG taken apart."""
        if not self.name.startswith("oci://"):
            return self
        repository, _, last = self.name.rpartition("/")
        last, _, digest = last.partition("@")
        name, _, tag = last.partition(":")
        return self._replace(name=name, repository=repository, version=digest or tag or self.version)

    def __str__(self) -> str:
        chart = f"the chart {self.name} {self.version}".strip()
        return f"{chart} from {downloads.public(self.repository).rstrip('/')}" if self.repository else chart


def find(layer: Layer, wanted: Published) -> Chart:
    """Return a chart at the version that is named. Raise NotInRepository if it is nowhere to be found."""
    layer.chart_names.append(wanted.name)
    layer.require_filled(wanted.name, wanted.at)
    layer.require_filled(wanted.version, wanted.at)
    given = given_charts(layer, wanted.name)
    suitable = [
        chart for chart in given if satisfies(chart.version, wanted) and _passes_filter(chart, wanted)
    ]
    chart = max(suitable, key=_age) if suitable else _from_cache(layer, wanted)
    if chart is None:
        raise _missing(layer, wanted, given)
    if not _passes_filter(chart, wanted):
        cause = f"{wanted} is fetched at the version {chart.version}, which {_filter(wanted)} leaves out"
        fix = f"Pull the version that Flux picks, and name it in the policy: charts: {{{wanted.name}: PATH}}"
        raise NotInRepository(cause, wanted.at, fix, chart=wanted.name)
    if not _EXACT.fullmatch(wanted.version):
        text = f"{wanted} is judged at the version {chart.version}; the cluster may run another"
        layer.ledger.add(Note(Code.CHART_VERSION, text, wanted.at))
    return chart


def given_charts(layer: Layer, name: str) -> list[Chart]:
    """Return the charts that the policy gives for a name."""
    policy = layer.context.setting.policy
    charts = []
    for reference, at in texts_at(policy.raw, "charts", name) if policy else ():
        path = files.beside(reference, at)
        if not Tree().exists(path):
            fix = "Paths are relative to the file that names them."
            raise input_error(at, f"the chart {shown(path)} does not exist", fix)
        charts.append(load(layer, Tree(), path, at))
    return charts


def satisfies(version: str, wanted: Published) -> bool:
    """Return whether a version is the one that is named, or is in its range as Helm sees it."""
    asked = wanted.version.replace("_", "+")  # a registry's tag cannot hold a plus sign
    if asked in ("", "*", "latest") or asked.startswith("sha256:"):
        return True
    if _EXACT.fullmatch(asked):
        return asked.removeprefix("v").partition("+")[0] == version.removeprefix("v").partition("+")[0]
    return is_in_range(version, asked)


def is_in_range(version: str, version_range: str) -> bool:
    return _holds("{{ semverCompare .range .version }}", {"range": version_range, "version": version})


def _passes_filter(chart: Chart, wanted: Published) -> bool:
    if not wanted.tag_filter:
        return True
    # The chart does not say whether its tag starts with v.
    tag = chart.version.replace("+", "_").removeprefix("v")
    template = '{{ or (regexMatch .pattern .tag) (regexMatch .pattern (print "v" .tag)) }}'
    return _holds(template, {"pattern": wanted.tag_filter, "tag": tag})


def _filter(wanted: Published) -> str:
    return f"the semverFilter {wanted.tag_filter!r}"


def _holds(template: str, data: dict[str, str]) -> bool:
    try:
        return go_templates.evaluate([(template, data)]) == ["true"]
    except Invalid:
        return False


def _age(chart: Chart) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,18}", chart.version)[:3]]


def _from_cache(layer: Layer, wanted: Published) -> Chart | None:
    if not wanted.has_address or "${" in wanted.repository or wanted.version == "latest":
        return None
    file_name = f"{wanted.name}.tgz"
    download = downloads.Wanted(
        str(wanted), wanted.repository, file_name, wanted.at, may_change=not wanted.is_pinned
    )
    path = downloads.cached(layer, download, lambda: _pull(wanted))
    return load(layer, Tree(), path, wanted.at) if path else None


def _pull(wanted: Published) -> bytes:
    with tempfile.TemporaryDirectory(prefix="placeproof-fetch-") as scratch:
        folder = Path(scratch)
        *flags, chart = _pull_arguments(wanted)
        complaints = []
        for protocol in _protocols(wanted):
            done = programs.run_in(
                folder, programs.HELM, ["pull", *protocol, *flags, "--", chart], online=True
            )
            archives = [path for path in folder.iterdir() if path.is_file()]
            if archives and not done.status:
                return archives[0].read_bytes()
            complaints.append(done.complaint)
        raise downloads.FetchFailed("; ".join(complaints))


def _protocols(wanted: Published) -> list[list[str]]:
    """Return the flags to try in turn. A registry on this machine often has no TLS."""
    if wanted.repository.startswith("oci://") and (wanted.plain_http or _LOOPBACK.match(wanted.repository)):
        return [["--plain-http"], []]
    return [[]]


def _pull_arguments(wanted: Published) -> list[str]:
    is_digest = wanted.version.startswith("sha256:")
    version = [f"--version={wanted.version}"] if wanted.version and not is_digest else []
    if not wanted.repository.startswith("oci://"):
        return [f"--repo={wanted.repository}", *version, wanted.name]
    address = f"{wanted.repository.rstrip('/')}/{wanted.name}"
    return [*version, f"{address}@{wanted.version}" if is_digest else address]


def _missing(layer: Layer, wanted: Published, given: list[Chart]) -> NotInRepository:
    cause = f"{layer.title} needs {wanted}, which is not in the repository"
    if layer.item["kind"] == "Chart":
        cause = f"{wanted} is not in the repository"
    if given:
        cause += f"; the policy's charts has only {listed(chart.version for chart in given)}"
    if wanted.tag_filter:
        cause += f"; its tag must match {_filter(wanted)}"
    line = f"charts: {{{wanted.name}: PATH}}"
    if "://" not in wanted.repository:
        fix: Fix = f"Its repository is not known. Download the chart, and name it in the policy: {line}"
    elif wanted.version == "latest":
        fix = f"Helm cannot pull the tag latest. Name a version, or name the chart in the policy: {line}"
    else:
        command = downloads.public(shlex.join(["helm", "pull", *_pull_arguments(wanted)]))
        fix = Fetch(f"Run once with --fetch. Or run `{command}`, and name the archive in the policy: {line}")
    return NotInRepository(cause, wanted.at, fix, chart=wanted.name)
