"""`audit --write`: the result as policies that refer to the repository's own files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from placeproof.commands.audit.checks import coverage, roles
from placeproof.commands.audit.checks.inquiry import Inquiry
from placeproof.commands.audit.model import Audit, AuditFinding
from placeproof.commands.audit.run import JudgedSite
from placeproof.data import Json, as_list, fingerprint, place, plain
from placeproof.discovery import sites
from placeproof.discovery.rendering import RenderedEntry, workloads_of
from placeproof.discovery.request import Request
from placeproof.engine import Engine
from placeproof.engine.views import View
from placeproof.errors import InputError, Location, listed, shown
from placeproof.files import documents, files, objects, secrets
from placeproof.model.classify import Role, classify
from placeproof.model.pod import Pod
from placeproof.model.remarks import Remark
from placeproof.model.requests import requested
from placeproof.policy.base import API_VERSION
from placeproof.writing import draft, policy, polyaxon
from placeproof.writing.rules import RuleClaim

_USAGE = "placeproof audit --write FOLDER"
# For each check: what its rule says of several pods, and of one.
_VERBS = {
    "rejected": ("be admitted", "is admitted"),
    "pending": ("can land somewhere", "can land somewhere"),
    "critical-on-spot": ("never land on {}", "never lands on {}"),
    "cpu-on-accelerator": ("stay off {}", "stays off {}"),
    "daemonset-gap": ("run on {}", "runs on {}"),
    "unused-pool": ("be able to use {}", "can use {}"),
}


def write(
    engine: Engine, audit: Audit, judged: Sequence[JudgedSite], request: Request, folder: Path
) -> list[str]:
    """Save a policy for each cluster that has pods, and return what to tell the user."""
    with_pods = [one for one in judged if one.inquiry.view.reaches]
    names = _file_names(with_pods)
    draft.check_free(folder, names, _USAGE)
    texts = {}
    notes: list[str] = []
    errors = []
    for name, one in zip(names, with_pods, strict=True):
        claims_of = partial(_claims_of, one.inquiry, one.findings)
        try:
            document = _document(one, audit, request, folder, notes)
            written = policy.write(engine, document, folder / name, claims_of, command="audit", lenient=True)
        except InputError as error:
            errors.append(error)
            notes.append(f"no policy is written for {one.site.name}: {error}")
        else:
            texts[name] = written.text
            notes += written.notes
    if not texts:
        raise errors[0]
    lines = [f"wrote {shown(path)}" for path in draft.save(folder, texts)]
    return [
        *lines,
        *(f"note: {note}" for note in dict.fromkeys(notes)),
        "run them with: placeproof test --strict FOLDER",
    ]


def _file_names(judged: Sequence[JudgedSite]) -> list[str]:
    names: list[str] = []
    for one in judged:
        stem = re.sub(r"[^a-z0-9]+", "-", re.sub(r"\.(ya?ml|json|txt)\b", "", one.site.name.lower()))
        stem = stem.strip("-")[-80:].strip("-") or "cluster"
        if f"{stem}.policy.yaml" in names:
            stem += f"-{len(names) + 1}"
        names.append(f"{stem}.policy.yaml")
    return names


def _document(judged: JudgedSite, audit: Audit, request: Request, folder: Path, notes: list[str]) -> Json:
    named = partial(draft.relative, folder=folder)
    view = judged.inquiry.view
    entries = [result for result in judged.site.entries if any(pod.id in view.reaches for pod in result.pods)]
    workloads: Json = {}
    for result in entries:
        own = workloads_of(result.entry, request, named, view.cluster, ranged=True)
        judged_names = {pod.workload for pod in result.pods}
        workloads |= {
            name: plain(keys)
            for name, keys in own.items()
            if name in judged_names or keys.get("authorsMaySet") == ["presets"]
        }
        is_added = any(pools.result and pools.result.entry is result.entry for pools in judged.site.added)
        if result.node_makers and not is_added:  # its pools are an alternative to those of this cluster
            workloads[result.entry.name]["isolated"] = True
        if any(pod.template.kind.endswith("SparkApplication") for pod in result.pods):
            workloads[result.entry.name]["sparkOperator"] = {"webhook": True}
            notes.append("the Spark operator's webhook is taken to be on; if not, correct sparkOperator")
        if result.entry.values and not result.entry.files:
            notes.append(
                f"the values of {result.entry.name} are copied, since they are inside another object"
            )
    document = {
        "apiVersion": API_VERSION,
        "kind": "Policy",
        "root": named(audit.root),
        "cluster": _cluster(judged, entries, request, folder, notes),
        "workloads": workloads,
    }
    globs = (f"{named(request.folder)}/{request.pattern(glob)}" for glob in request.ignore)
    ignore = [{"file": glob, "because": "audit was told to ignore it"} for glob in globs]
    ignore += draft.ignore_entries(_set_aside(judged), folder)
    return document | {"ignore": ignore} if ignore else document


def _set_aside(judged: JudgedSite) -> Iterator[Remark]:
    """Yield the objects of which no pod was judged. A refused volume would stop every rule of its folder."""
    judged_owners = {(pod.template.kind, pod.template.name) for pod, _ in judged.inquiry.view.judged}
    for record in judged.set_aside:
        if (
            record.left_out
            and record.left_out.kind
            and (record.left_out.kind, record.left_out.name) not in judged_owners
        ):
            yield record


def _cluster(
    judged: JudgedSite, entries: Sequence[RenderedEntry], request: Request, folder: Path, notes: list[str]
) -> object:
    """Return the policy's `cluster`. What every workload brings with it is left to the workloads."""
    site = judged.site
    everywhere = set.intersection(*({*map(fingerprint, _objects_of(result))} for result in entries))
    nodes = [
        part
        for part in judged.parts.nodes
        if isinstance(part, Path) or not site.base or fingerprint(part) not in everywhere
    ]
    shared = [item for item in judged.parts.objects if fingerprint(item) not in everywhere]
    if nodes == [site.path] and not shared and not request.variables:
        return draft.relative(site.path, folder)
    # An overlay with no pods can be named whole, so that its objects need not be copied.
    overlays = {
        id(item): result.entry.path
        for result in site.entries
        if result.entry.source == "kustomize" and not result.pods and not result.remarks
        for item in _objects_of(result)
    }
    copied: list[Json] = []
    of_nodes = _references([overlays.get(id(part), part) for part in nodes], folder, copied)
    of_objects = _references([overlays.get(id(item), item) for item in shared], folder, copied)
    cluster = sites.document(of_nodes, request, objects=[part for part in of_objects if part not in of_nodes])
    if site.base and sites.is_cluster_file(site.path):
        cluster = _with_cluster_file(site.path, cluster, folder)
        notes.append(f"{shown(site.path)} is copied into the policy, since the repository adds objects to it")
    if copied:
        names = listed((str(item["metadata"].get("name")) for item in copied), most=3)
        notes.append(f"these are copied into the policy, since no file holds them as deployed: {names}")
    return cluster


def _objects_of(result: RenderedEntry) -> list[Json]:
    return [item for own in result.contributions for item in own.for_cluster]


def _references(parts: Sequence[Path | Json], folder: Path, copied: list[Json]) -> list[object]:
    """Name the file of each part. An object that is patched, or lies among pods, can only be copied."""
    wanted = {fingerprint(part) for part in parts if isinstance(part, dict)}
    references: list[object] = []
    for part in parts:
        path = part if isinstance(part, Path) else Path(place(part).file)
        if isinstance(part, Path) or _holds_only(path, part, wanted):
            reference = draft.relative(path, folder)
            references += [] if reference in references else [reference]
        else:
            copied.append(part)
            references.append(plain(secrets.shown(part)))
    return references


def _holds_only(path: Path, item: Json, wanted: set[str]) -> bool:
    """Say whether a file holds an object as it is deployed, and nothing else that changes the cluster."""
    try:
        items = objects.flatten(documents.load(path), Location(str(path), 1))
    except InputError:
        return False
    others = (other for other in items if fingerprint(other) not in wanted)
    harmless = (Role.HARMLESS, Role.REFERRED_TO)
    return item in items and all(classify(other) in harmless for other in others)


def _with_cluster_file(path: Path, added: Json, folder: Path) -> Json:
    """Return a Cluster file's content for a policy in `folder`, with more nodes and objects."""
    own = documents.load(path)[0]
    merged: Json = {key: plain(value) for key, value in own.items() if key not in ("apiVersion", "kind")}
    more = added | {"nodes": added["nodes"][1:]}

    def moved(entry: object) -> object:
        return (
            draft.relative(files.beside(entry, place(own)), folder)
            if isinstance(entry, str)
            else plain(entry)
        )

    for key in ("nodes", "objects", "variables"):
        merged[key] = [*map(moved, as_list(own, key)), *as_list(more, key)]
    for entry in merged.get("ignore", ()):
        if "file" in entry and not os.path.isabs(entry["file"]):  # noqa: PTH117
            entry["file"] = moved(entry["file"])
    return {key: value for key, value in merged.items() if value != []}


def _claims_of(audited: Inquiry, findings: Sequence[AuditFinding], view: View) -> Iterator[RuleClaim]:
    """Yield an xfail for each finding, and then what holds for the other pods."""
    inquiry = Inquiry(audited.engine, view, tasks=audited.tasks)
    # The audit sets some pods aside, and overlooks a placeholder in others. Neither sort gets a rule.
    outcomes = {pod_id: reach.outcome for pod_id, reach in audited.view.reaches.items()}
    judged = [(pod, reach) for pod, reach in view.judged if outcomes.get(pod.id) == reach.outcome]
    placed = [pod for pod, reach in judged if reach.likely]
    cpu_only = [pod for pod, reach in judged if reach.likely and roles.is_cpu_only(pod, reach)]
    devices = {
        name for pod in placed for name in requested(pod.manifest) if roles.is_accelerator_resource(name)
    }
    without_devices = {"not": [{"requests": sorted({"nvidia.com/gpu", *devices})}, {"kind": "DaemonSet"}]}
    for finding in findings:
        ids = {pod.id for pod in finding.pods}
        pods = [pod for pod, _ in judged if pod.id in ids]
        if finding.check == "unused-pool":
            pods = [pod for pod in placed if not pod.range]
        verb, verb_of_one = (words.format(_target(finding)) for words in _VERBS[finding.check])
        selector = without_devices if finding.check == "cpu-on-accelerator" else None
        reason = f"{finding.at}: {finding.message}".replace(f"{Path.cwd()}{os.sep}", "")
        yield RuleClaim(
            pods=pods,
            assertion=finding.rule,
            verb=verb,
            verb_of_one=verb_of_one,
            selector=selector,
            reason=reason,
        )
    if inquiry.nodes.maybe("spot"):
        critical = [pod for pod in placed if roles.critical_noun(inquiry, pod)]
        yield _holding(critical, {"never": "spot"}, "critical-on-spot", "spot")
    if roles.accelerator_nodes(inquiry):
        yield _holding(
            cpu_only, {"never": "accelerator"}, "cpu-on-accelerator", "accelerator nodes", without_devices
        )
        # The audit tried each of Polyaxon's presets alone. The policy tries them together too.
        stacks = [pod for pod in view.pods if pod.workload.endswith(polyaxon.ANY_STACK)]
        claim = _holding(
            stacks, {"never": "accelerator"}, "cpu-on-accelerator", "accelerator nodes", without_devices
        )
        yield replace(claim, is_wanted=True)
    daemons = [pod for pod in placed if coverage.is_for_every_node(pod)]
    yield _holding(daemons, {"covers": "all"}, "daemonset-gap", "every node")
    yield _holding([pod for pod in placed if not pod.range], {"can": "all"}, "pending", "", {})


def _target(finding: AuditFinding) -> str:
    [nodes] = finding.rule.values()
    return f"{nodes} nodes" if isinstance(nodes, str) else listed(finding.pools, most=3)


def _holding(
    pods: Sequence[Pod], assertion: Json, check: str, target: str, selector: Json | None = None
) -> RuleClaim:
    verb, verb_of_one = (words.format(target) for words in _VERBS[check])
    return RuleClaim(
        pods=pods, assertion=assertion, verb=verb, verb_of_one=verb_of_one, selector=selector, is_wanted=False
    )
