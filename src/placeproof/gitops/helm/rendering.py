"""Runs `helm template` for an install, and again wherever the chart could render something else.

A chart may ask the cluster for an object with `lookup`, and with no cluster Helm never finds one.
Helm would contact a host to follow a reference in values.schema.json, so those are taken out.
"""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache

from placeproof.data import Json, copy, fingerprint, leaves, mapping, maps, place, text_at
from placeproof.errors import InputError, input_error, listed
from placeproof.files import files, placeholders, variables
from placeproof.gitops import programs
from placeproof.gitops.helm import (
    capabilities,
    dependencies,
    go_templates,
    lookups,
    output,
    store,
    unknown_values,
)
from placeproof.gitops.helm.origins import Origins
from placeproof.gitops.helm.release import Release, Values
from placeproof.gitops.helm_values import overlay
from placeproof.gitops.layer import Layer
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.placement import placement_field_in
from placeproof.model.remarks import Doubt, Ledger, Note, Remark
from placeproof.model.template import Unfilled
from placeproof.model.unread import title

_ASKS_FOR_UPGRADE = re.compile(r"IsUpgrade|IsInstall|Release\.Revision")
_REVISION = re.compile(r"\$?\w*\.Release\.Revision\b")
_CLOUD = re.compile(r'"[-.*]*(eks|gke)[-.*]*"')
_RANDOM_TEXT = re.compile(r"\brand(AlphaNum|Alpha|Numeric|Ascii)\b")
_UUID = re.compile(r"\buuidv4\b")
_NOW = re.compile(r"\bnow(?=\s*\|)")
_MOST_TRIED = 3  # of unknown values that a chart tests. Each doubles the runs of Helm
_HELM_S_OWN_VERSION = "1.34.0"  # what a chart sees without --kube-version, in programs.HELM
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_BUILT_INTO_HELM = re.compile(r"https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?")


def render(layer: Layer, release: Release) -> list[Json]:
    """Return the objects of a release. Those that name no namespace are left without one."""
    missing: list[Remark] = []
    as_written = replace(release, chart=dependencies.completed(layer, release.chart, missing))
    release = _for_cluster(layer, as_written, _possible_versions(layer, as_written)[0])
    suffix = capabilities.SUFFIXES.get(layer.context.setting.provider)
    if release.asks_server and suffix:
        _doubt_if_refused(layer, release, f"v{release.kubernetes}{suffix}")
    layer.charts.append(release.chart)
    left = list(placeholders.left_in([_merged_values(release), _parameters(release), _unparsed(release)]))
    if left:  # a placeholder is text, whatever type its value has
        as_written = replace(as_written, flags=[*as_written.flags, "--skip-schema-validation"])
        release = replace(release, flags=as_written.flags)
    try:
        printed = _template(release)
    except InputError:
        # What is missing may well be the cause, and is the thing to mend first.
        for note in missing:
            layer.record(note)
        if left and not missing:
            layer.record(placeholders.missing_values(layer.title, left, release.at))
        if missing or left:
            return []
        raise
    deciding = list(unknown_values.deciding(release.chart, left, printed)) if left else []
    origins = Origins(release.chart, [document for values in release.values for document in values.documents])
    if deciding and not _decide_nothing(release, deciding, printed, origins):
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


def _decide_nothing(release: Release, tested: list[Unfilled], printed: str, origins: Origins) -> bool:
    """Return whether the same objects are placed alike, whichever of some unknown values are empty."""
    names = sorted({entry.name for entry in tested})
    are_simple = (unknown_values.is_only_tried_for_truth(release.chart, entry, printed) for entry in tested)
    if len(names) > _MOST_TRIED or _unparsed(release) or not all(are_simple):
        return False
    steady = _without_chance(release)
    results = []
    for are_empty in itertools.product((False, True), repeat=len(names)):
        empty = dict.fromkeys(itertools.compress(names, are_empty), "")
        values = [Values.of_map(variables.fill(own, empty)) for own in _maps_in(release)]
        flags = [variables.fill_text(flag, empty) for flag in release.flags]
        try:
            items = output.objects_in(
                _template(replace(steady, values=values, flags=flags)), origins, Ledger()
            )
        except InputError:
            if not empty:
                return False
            continue  # it could not be installed so
        results.append({_key(item) for item in items if classify(item) is not Role.HARMLESS} | _marks(items))
    return all(result == results[0] for result in results)


def _marks(items: list[Json]) -> set[str]:
    """Return the annotations of pods, which rules select by, and the ConfigMaps that could hold a pod."""
    makers = (item for item in items if classify(item) is Role.MAKES_PODS)
    marks = (path for item in makers for path, _, _ in leaves(item) if "annotations" in path)
    held = (fingerprint(item) for item in items if item["kind"] == "ConfigMap" and placement_field_in(item))
    return {*map(str, marks), *held}


def _maps_in(release: Release) -> list[Json]:
    return [
        document for values in release.values for document in values.documents if isinstance(document, dict)
    ]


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


def _merged_values(release: Release) -> Json:
    merged: Json = {}
    for document in _maps_in(release):
        merged = overlay(merged, document)
    return merged


def _unparsed(release: Release) -> list[str]:
    """Return the values that are no map. A placeholder may stand for a whole part of them."""
    return [
        values.text
        for values in release.values
        if not any(isinstance(document, dict) for document in values.documents)
    ]


def _parameters(release: Release) -> list[Json]:
    """Return each --set flag as a map, to look for placeholders in."""
    parameters = []
    for flag in release.flags:
        if flag.startswith("--set"):
            _, path, value = flag.split("=", 2)
            *outer_keys, last_key = re.split(r"(?<!\\)\.", path)
            nested: Json = {last_key: value}
            for key in reversed(outer_keys):
                nested = {key: nested}
            parameters.append(copy(nested, at=release.at))
    return parameters


def _template(release: Release, more_flags: Sequence[str] = ()) -> str:
    # Helm splits a path at its commas, so the values get plain names.
    names = {f"placeproof-values-{index}.yaml": values for index, values in enumerate(release.values)}
    inputs = {
        f"chart/{name}": content for name, content in _without_remote_schemas(release.chart.files).items()
    }
    inputs |= {name: values.text.encode() for name, values in names.items()}
    arguments = [
        *(
            "template",
            f"--namespace={release.namespace or 'default'}",
            f"--kube-version={release.kubernetes}",
        ),
        *(f"--api-versions={name}" for name in release.api_versions),
        *(f"--values={name}" for name in names),
        *(*release.flags, *more_flags, "--", release.name, "./chart"),
    ]
    if any("\0" in argument for argument in arguments):
        raise input_error(release.at, "a name or a parameter holds a null character", "Remove it.")
    done = programs.run(programs.HELM, arguments, inputs)
    if done.status:
        said = "\n  ".join(go_templates.complaint_lines(done))
        for name, values in names.items():
            said = said.replace(name, values.name)
        cause = f"helm template failed: {said}"
        raise input_error(release.at, cause, "Correct the chart or its values.")
    return files.decode(done.stdout, str(release.chart.path))


def _texts(release: Release) -> list[str]:
    """Return all that may be rendered as a template. Values are, if the chart hands them to `tpl`."""
    defaults = release.chart.files.get("values.yaml", b"").decode(errors="replace")
    return [*release.chart.templates.values(), defaults, *(values.text for values in release.values)]


def _with_upgrade(layer: Layer, release: Release, origins: Origins, installed: list[Json]) -> list[Json]:
    """Return an install's objects, with those that only an upgrade has or that it places differently."""
    asking = [text for text in _texts(release) if _ASKS_FOR_UPGRADE.search(text)]
    if not asking:
        return installed
    try:
        printed = _template(replace(release, chart=release.chart.edited(_REVISION, "2")), ["--is-upgrade"])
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
    known = set(map(_key, installed))
    added = [item for item in upgraded if _key(item) not in known]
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
    # `dict` takes the same four arguments, and gives a map that is not empty.
    chart = release.chart.edited(lookups.LOOKUP, "dict")
    if chart is release.chart:
        return []
    if lookups.may_place_pods(release.chart):
        text = "this chart's pods may depend on the content of an object that it looks up in the cluster"
        fix = "To judge them exactly, give the output of `helm get manifest` as a manifest."
        layer.assume(Code.HELM_LOOKUP, text, release.at, fix)
    try:
        items = output.objects_in(_template(replace(release, chart=chart)), origins, Ledger())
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
        return _placing(output.objects_in(_template(release), origins, Ledger()))

    # Each other answer is compared with these, and the second costs a run of Helm.
    as_rendered = cache(lambda: _placing(items))
    without_chance = cache(lambda: placing(_without_chance(for_cluster)))

    for condition, other, fix in _other_answers(layer, as_written, for_cluster):
        try:
            is_alike = placing(other) == as_rendered()
        except InputError:
            continue  # it could not be installed on such a cluster
        with suppress(InputError):
            is_alike = is_alike or placing(_without_chance(other)) == without_chance()
        if not is_alike:
            text = f"this chart's pods differ if {condition}, and that is taken not to be so"
            layer.assume(Code.UNKNOWN_API, text, for_cluster.at, fix)


def _without_chance(release: Release) -> Release:
    """Return a release whose random names are the same in each render."""
    chart = release.chart.edited(_RANDOM_TEXT, "printf `r%v`").edited(_UUID, "(print `uuid`)")
    chart = chart.edited(_NOW, "toDate `2006` `2020`")
    return replace(release, chart=chart)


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

    asking = " ".join(text for text in _texts(as_written) if "Capabilities" in text)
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


def _placing(items: list[Json]) -> set[str]:
    """Return a key for each object that makes or changes pods or nodes. A metrics port does not count."""
    roles = (Role.MAKES_PODS, Role.CHANGES_PODS, Role.MAKES_NODES)
    classes = ("RuntimeClass", "PriorityClass", "LimitRange")
    return {_key(item, but="ports") for item in items if classify(item) in roles or item["kind"] in classes}


def _key(item: Json, but: str = "") -> str:
    """Return what two renders of an object share if they act alike."""
    if classify(item) is Role.CHANGES_PODS:
        item = copy(item)
        mapping(item, "metadata").pop("labels", None)
        for webhook in maps(item, "webhooks"):
            webhook.pop("clientConfig", None)  # its certificate is new in each render
    return placeholders.placement_key(item, but)


def _without_remote_schemas(contents: dict[str, bytes]) -> dict[str, bytes]:
    """Return a chart's files without the schemas that refer elsewhere. A schema only checks values."""
    return {
        name: content
        for name, content in contents.items()
        if name.rpartition("/")[2] != "values.schema.json" or _is_self_contained(content)
    }


@lru_cache(maxsize=64)
def _is_self_contained(content: bytes) -> bool:
    try:
        schema = json.loads(content)
        entries = [(key, parent[key]) for _, parent, key in leaves(schema) if isinstance(parent[key], str)]
    except (ValueError, RecursionError):
        return False
    references = [value for key, value in entries if key in _REFERENCES]
    dialects = [value for key, value in entries if key == "$schema"]
    return all(value.startswith("#") for value in references) and all(
        map(_BUILT_INTO_HELM.fullmatch, dialects)
    )
