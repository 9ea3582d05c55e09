"""Runs `helm template` for an install, and again wherever the chart could render something else.

A chart may ask the cluster for an object with `lookup`, and with no cluster Helm never finds one.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from placeproof.data import Json, place, text_at
from placeproof.errors import InputError, listed
from placeproof.files import placeholders
from placeproof.gitops.helm import (
    capabilities,
    dependencies,
    lookups,
    output,
    running,
    store,
    unknown_values,
)
from placeproof.gitops.helm.origins import Origins
from placeproof.gitops.helm.release import Release
from placeproof.gitops.layer import Layer
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.placement import placement_field_in
from placeproof.model.remarks import Doubt, Ledger, Note, Remark
from placeproof.model.unread import title

_ASKS_FOR_UPGRADE = re.compile(r"IsUpgrade|IsInstall|Release\.Revision")
_REVISION = re.compile(r"\$?\w*\.Release\.Revision\b")
_CLOUD = re.compile(r'"[-.*]*(eks|gke)[-.*]*"')
_HELM_S_OWN_VERSION = "1.34.0"  # what a chart sees without --kube-version, in programs.HELM


def render(layer: Layer, release: Release) -> list[Json]:
    """Return the objects of a release. Those that name no namespace are left without one."""
    missing: list[Remark] = []
    as_written = replace(release, chart=dependencies.completed(layer, release.chart, missing))
    release = _for_cluster(layer, as_written, _possible_versions(layer, as_written)[0])
    suffix = capabilities.SUFFIXES.get(layer.context.setting.provider)
    if release.asks_server and suffix:
        _doubt_if_refused(layer, release, f"v{release.kubernetes}{suffix}")
    layer.charts.append(release.chart)
    left = unknown_values.left_in(release)
    if left:  # a placeholder is text, whatever type its value has
        as_written = replace(as_written, flags=[*as_written.flags, "--skip-schema-validation"])
        release = replace(release, flags=as_written.flags)
    try:
        printed = running.template(release)
    except InputError:
        # What is missing may well be the cause, and is the thing to mend first.
        for note in missing:
            layer.record(note)
        if left and not missing:
            layer.record(placeholders.missing_values(layer.title, left, release.at))
        if missing or left:
            return []
        raise
    deciding = list(unknown_values.deciding(release, left, printed)) if left else []
    origins = Origins(release.chart, [document for values in release.values for document in values.documents])
    forms = _forms(layer, as_written, release)
    if deciding and not unknown_values.decide_nothing(list(forms), deciding, printed, origins):
        layer.record(placeholders.missing_values(layer.title, deciding, release.at))
        return []
    items = output.objects_in(printed, origins, layer.ledger)
    _doubt_capabilities(layer, as_written, release, origins, items)
    if release.asks_server:
        items = _with_upgrade(layer, release, origins, items)
        items += _added_by_lookups(layer, release, origins, items)
        items = [item for item in items if _counts(layer, release, item)]
    for number in sorted({item["number"] for item in items if item["kind"] == dependencies.STAND_IN_KIND}):
        layer.record(missing[number])
    return [item for item in items if item["kind"] != dependencies.STAND_IN_KIND]


def _forms(layer: Layer, as_written: Release, release: Release) -> Iterator[Release]:
    """Yield a release as it is installed, and then in each other way that it is rendered."""
    yield release
    yield from (other for _, other, _ in _other_answers(layer, as_written, release))
    if release.asks_server and any(map(_ASKS_FOR_UPGRADE.search, running.texts(release))):
        yield _as_upgrade(release)
    if release.asks_server and (finding := _with_lookups_found(release)):
        yield finding


def _as_upgrade(release: Release) -> Release:
    return replace(
        release, chart=release.chart.edited(_REVISION, "2"), flags=[*release.flags, "--is-upgrade"]
    )


def _with_lookups_found(release: Release) -> Release | None:
    # `dict` takes the same four arguments, and gives a map that is not empty.
    chart = release.chart.edited(lookups.LOOKUP, "dict")
    return None if chart is release.chart else replace(release, chart=chart)


def hooks_of(item: Json, annotation: str = "helm.sh/hook") -> set[str]:
    """Return the events at which an object is applied. Only a hook has any."""
    events = text_at(item, "metadata", "annotations", annotation).split(",")
    return {event.strip() for event in events if event.strip()}


def _counts(layer: Layer, release: Release, item: Json) -> bool:
    """Return whether to judge an object that Helm itself installs. It reads hooks in any case of letters."""
    events = {event.lower() for event in hooks_of(item)}
    if not events:
        return True
    events -= release.disabled_hooks
    if not events:
        return False
    is_deleted = "hook-succeeded" in map(str.lower, hooks_of(item, "helm.sh/hook-delete-policy"))
    if events & {"pre-install", "post-install"} and not is_deleted:
        return True
    return layer.counts_if_unsure(item, "is a hook that an install does not leave in place")


def _possible_versions(layer: Layer, release: Release) -> list[str]:
    """Return a version of each minor that the cluster may run and the chart accepts, the likeliest first."""
    setting = layer.context.setting
    wanted = text_at(release.chart.document("Chart.yaml"), "kubeVersion") if setting.other_minors else ""
    accepted: list[str] = []
    for minor in (setting.kubernetes, *setting.other_minors):
        patches = (
            own for own in (f"{minor}.0", f"{minor}.99") if not wanted or store.is_in_range(own, wanted)
        )
        accepted += itertools.islice(patches, 1)
    return accepted or [f"{setting.kubernetes}.0"]


def _for_cluster(layer: Layer, release: Release, version: str) -> Release:
    """Return a release with what a cluster of some version would tell Helm."""
    setting = layer.context.setting
    served = set(release.api_versions)
    # Argo CD and Kustomize pass on a list that they are given in place of the cluster's.
    if release.asks_server or not served:
        known = [*setting.cluster_objects, *layer.known("apiextensions.k8s.io", "CustomResourceDefinition")]
        served |= {*capabilities.built_in(version.rpartition(".")[0]), *capabilities.shown_by(known)}
        served |= {name.rpartition("/")[0] for name in served if name.count("/") == 2}
    kubernetes = release.kubernetes or version
    chart = release.chart
    if release.asks_server:
        chart = capabilities.without_removed(chart, served)
        if suffix := capabilities.SUFFIXES.get(setting.provider):
            chart = capabilities.with_version(chart, f"v{kubernetes}{suffix}")
    return replace(release, chart=chart, api_versions=sorted(served), kubernetes=kubernetes)


def _doubt_if_refused(layer: Layer, release: Release, version: str) -> None:
    """A range such as >=1.21 holds no version with a suffix, so Helm will not install the chart."""
    about = release.chart.document("Chart.yaml")
    wanted = text_at(about, "kubeVersion")
    if wanted and not store.is_in_range(version, wanted):
        text = f"Helm refuses this chart on a server such as {version}, which its kubeVersion leaves out"
        fix = "End the range's versions with -0, as in >=1.21.0-0."
        layer.assume(Code.ASSUMED_VERSION, text, place(about, "kubeVersion"), fix)


def _with_upgrade(layer: Layer, release: Release, origins: Origins, installed: list[Json]) -> list[Json]:
    """Return an install's objects, with those that only an upgrade has or that it places differently."""
    asking = [text for text in running.texts(release) if _ASKS_FOR_UPGRADE.search(text)]
    if not asking:
        return installed
    try:
        printed = running.template(_as_upgrade(release))
        upgraded = output.objects_in(printed, origins, layer.ledger)
    except InputError as error:
        # Many charts refuse an upgrade for want of a password, which they would look up in the cluster.
        cause = f"an upgrade is not judged, since {error.problems[0].cause}"
        may_place = any("containers:" in text or placement_field_in({"text": text}) for text in asking)
        if may_place:
            layer.record(
                Doubt(Code.UNRENDERED_UPGRADE, cause, release.at, "Give the values that it asks for.")
            )
        else:
            layer.ledger.add(Note(Code.ASIDE, cause, release.at))
        return installed
    known = set(map(running.key, installed))
    added = [item for item in upgraded if running.key(item) not in known]
    layer.remarks |= {id(item): "upgrade" for item in added}
    # An upgrade deletes neither a hook nor what the chart tells it to keep.
    left = (
        item
        for item in installed
        if hooks_of(item) or text_at(item, "metadata", "annotations", "helm.sh/resource-policy") == "keep"
    )
    lasting = set(map(title, (*upgraded, *left)))
    kept = [
        item
        for item in installed
        if title(item) in lasting or layer.counts_if_unsure(item, "is deleted by an upgrade")
    ]
    return kept + [
        item for item in added if layer.counts_if_unsure(item, "is like this only after an upgrade")
    ]


def _added_by_lookups(layer: Layer, release: Release, origins: Origins, judged: list[Json]) -> list[Json]:
    """Return the pod makers that the chart adds, or places differently, if it finds what it looks up."""
    finding = _with_lookups_found(release)
    if not finding:
        return []
    if lookups.may_place_pods(release.chart):
        text = "this chart's pods may depend on the content of an object that it looks up in the cluster"
        fix = "To judge them exactly, give the output of `helm get manifest` as a manifest."
        layer.assume(Code.HELM_LOOKUP, text, release.at, fix)
    try:
        items = output.objects_in(running.template(finding), origins, Ledger())
    except InputError:
        return []  # it reads the object's content
    known = set(map(placeholders.placement_key, judged))
    makers = (item for item in items if classify(item) is Role.MAKES_PODS)
    added = [item for item in makers if placeholders.placement_key(item) not in known]
    layer.remarks |= {id(item): "lookup" for item in added}
    return added


def _doubt_capabilities(
    layer: Layer, as_written: Release, for_cluster: Release, origins: Origins, items: list[Json]
) -> None:
    """Record a doubt if the chart asks about the cluster, and another answer would move its pods."""

    def placing(release: Release) -> set[str]:
        return _placing(output.objects_in(running.template(release), origins, Ledger()))

    # Each other answer is compared with these, and the second costs a run of Helm.
    as_rendered = cache(lambda: _placing(items))
    without_chance = cache(lambda: placing(running.without_chance(for_cluster)))

    for condition, other, fix in _other_answers(layer, as_written, for_cluster):
        try:
            is_alike = placing(other) == as_rendered()
        except InputError:
            continue  # it could not be installed on such a cluster
        with suppress(InputError):
            is_alike = is_alike or placing(running.without_chance(other)) == without_chance()
        if not is_alike:
            text = f"this chart's pods differ if {condition}, and that is taken not to be so"
            layer.assume(Code.UNKNOWN_API, text, for_cluster.at, fix)


def _other_answers(
    layer: Layer, as_written: Release, for_cluster: Release
) -> Iterator[tuple[str, Release, str]]:
    """Yield each other thing that the chart could be told: when, the release then, and what settles it."""
    questions = capabilities.asked_by(for_cluster.chart) - set(for_cluster.api_versions)
    unknown = sorted(
        name for name in questions if not capabilities.is_built_in(name.removeprefix("removed/"))
    )
    if unknown and not for_cluster.has_all_apis:
        other = replace(for_cluster, api_versions=[*for_cluster.api_versions, *unknown])
        yield f"the cluster has {listed(unknown)}", other, "List the cluster's APIs under apiVersions."

    def on_cloud(cloud: str, minor_suffix: str = "") -> Release:
        version = f"v{for_cluster.kubernetes}{capabilities.SUFFIXES[cloud]}"
        return replace(for_cluster, chart=capabilities.with_version(for_cluster.chart, version, minor_suffix))

    asking = " ".join(text for text in running.texts(as_written) if "Capabilities" in text)
    provider = layer.context.setting.provider
    if for_cluster.asks_server and provider == "none" and "KubeVersion" in asking:
        for cloud in sorted(set(_CLOUD.findall(asking))):
            yield f"the cluster is on {cloud.upper()}", on_cloud(cloud), "Give the cluster's provider."
    if for_cluster.asks_server and provider == "eks" and ".Minor" in asking:
        fix = "In the chart, test KubeVersion.Version with semverCompare."
        yield "KubeVersion.Minor ends with a plus sign, as it may on EKS", on_cloud("eks", "+"), fix
    for version in _possible_versions(layer, as_written)[1:] if asking else ():
        fix = "State the version that it runs in the Cluster: kubernetes: VERSION"
        yield f"the cluster runs {version}, as its code allows", _for_cluster(layer, as_written, version), fix
    if for_cluster.may_lack_flags and asking:
        kubernetes = as_written.kubernetes or _HELM_S_OWN_VERSION
        other = replace(as_written, kubernetes=kubernetes, api_versions=sorted(set(as_written.api_versions)))
        fix = "Give kubeVersion and apiVersions in this entry."
        yield "Helm is told nothing of the cluster, as in a plain `kustomize build`", other, fix
    split = [part for values in for_cluster.values for part in values.split()]
    if len(split) > len(for_cluster.values):
        condition = "every document in a file of values is read, as by Helm 4"
        yield condition, replace(for_cluster, values=split), "Make the documents one."


def _placing(items: list[Json]) -> set[str]:
    """Return a key for each object that makes or changes pods or nodes. A metrics port does not count."""
    roles = (Role.MAKES_PODS, Role.CHANGES_PODS, Role.MAKES_NODES)
    classes = ("RuntimeClass", "PriorityClass", "LimitRange")
    return {
        running.key(item, but="ports") for item in items if classify(item) in roles or item["kind"] in classes
    }
