"""Clusters from a kind config, a dump, a listing or a Cluster, told apart by content."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from placeproof.data import NOWHERE, Json, as_list, dig, place, spelling
from placeproof.errors import Location, Problems, counted, input_error, suggest
from placeproof.model import providers, versions
from placeproof.model.cluster import Cluster, Node
from placeproof.model.notes import Note
from placeproof.model.objects import group_of
from placeproof.read import documents, files, objects
from placeproof.read.formats.base import validate
from placeproof.read.formats.cluster import ClusterFile
from placeproof.read.ignore import Ignore
from placeproof.read.intake import Intake
from placeproof.read.nodes import dump, header, kind_config, listing, overrides, pools

__all__ = ["read_cluster", "read_clusters"]

# Those that are off by default and need no configuration file, and those that are on anyway.
_PLUGINS = (
    *("AlwaysPullImages", "DenyServiceExternalIPs", "ExtendedResourceToleration", "NodeRestriction"),
    *("LimitPodHardAntiAffinityTopology", "NamespaceAutoProvision", "NamespaceExists", "PodNodeSelector"),
    *("OwnerReferencesPermissionEnforcement", "PodTolerationRestriction"),
)
_DEFAULT_PLUGINS = (
    *("DefaultStorageClass", "DefaultTolerationSeconds", "LimitRanger", "MutatingAdmissionWebhook"),
    *("NamespaceLifecycle", "PodSecurity", "Priority", "ResourceQuota", "RuntimeClass", "ServiceAccount"),
    *("ValidatingAdmissionPolicy", "ValidatingAdmissionWebhook"),
)


def read_clusters(parent: Mapping[str, Any], key: str, ignore: Ignore | None = None) -> list[Cluster]:
    entries, problems, clusters = as_list(parent, key), Problems(), []
    if not entries:
        raise input_error(
            place(parent, key), f"{key}: this is empty", "Name a kind config, a dump or a Cluster."
        )
    for index, entry in enumerate(entries):
        with problems.gather():
            inline = "inline" if len(entries) == 1 else f"inline-{index + 1}"
            clusters.append(read_cluster(entry, place(entries, index), inline, ignore=ignore))
            if [cluster.name for cluster in clusters].count(clusters[-1].name) > 1:
                problems.add(place(entries, index), f"{entry} is listed twice", "Keep one.")
    problems.check()
    return clusters


def read_cluster(
    entry: object, at: Location = NOWHERE, inline_name: str = "inline", *, ignore: Ignore | None = None
) -> Cluster:
    """`entry` is a path, relative to the file of `at`, or the content itself."""
    name = entry if isinstance(entry, str) else inline_name
    intake = Intake(ignore)
    found = _documents(entry, at, intake)
    at = at if any(at) or not isinstance(entry, str) else Location(str(files.beside(entry, at)), 1)
    if ours := [document for document in found if _is_cluster_file(document)]:
        if len(found) > 1:
            fix = "Put other objects in a file of their own, and name it under objects or nodes."
            raise input_error(place(ours[0]), "a Cluster must be alone in its file", fix)
        file = validate(ClusterFile, ours[0], at)
        intake.ignore = Ignore(file.ignore, intake.ignore)
        cluster = _described(file, name, intake)
        cluster = replace(cluster, notes=(*cluster.notes, *intake.ignore.unmatched()))
    else:
        cluster, _ = overrides.completed(_given(found, name, at, intake), {})
        cluster = replace(cluster, provider=providers.recognise((*cluster.nodes, *cluster.spare)))
    return _checked(replace(cluster, unread=(*cluster.unread, *intake.unread)))


def _documents(entry: object, at: Location, intake: Intake) -> list[Any]:
    """YAML documents, and a Node for each row of a listing."""
    if isinstance(entry, dict):
        return [entry]
    if not isinstance(entry, str) or not entry:
        raise input_error(at, "expected a path or a Cluster", "Name a kind config, a dump or a Cluster file.")
    found: list[Any] = []
    for path in intake.paths(entry, at):
        text = files.read_text(path, at)
        parse = listing.read if listing.is_listing(text) else documents.parse
        parsed = parse(text, str(path))
        if not parsed:
            intake.empty(path, entry, at)
        found += parsed
    return found


def _is_cluster_file(document: Any) -> bool:
    if not isinstance(document, dict) or header.is_header(document):
        return False
    version = document.get("apiVersion")
    return document.get("kind") in (None, "Cluster") if version is None else "placeproof" in str(version)


def _given(found: list[Any], name: str, at: Location, intake: Intake) -> Cluster:
    """A kind config, or dumps and listings: nodes taken as they are."""
    at = place(found[0]) if found and any(place(found[0])) else at
    if any(isinstance(each, dict) and group_of(each) == kind_config.GROUP for each in found):
        if len(found) > 1:
            raise input_error(
                at, "a kind config must be alone", "To add objects, write a Cluster with nodes and objects."
            )
        return kind_config.read(found[0], name)
    dumped = dump.read(
        intake.kept(objects.flatten((each for each in found if not isinstance(each, Node)), at)), name, at
    )
    return replace(dumped, nodes=(*dumped.nodes, *(each for each in found if isinstance(each, Node))))


def _described(file: ClusterFile, name: str, intake: Intake) -> Cluster:
    entries = as_list(file.raw, "nodes")
    found = [
        each
        for index, entry in enumerate(entries)
        for each in _documents(entry, place(entries, index), intake)
    ]
    if any(map(_is_cluster_file, found)):
        raise input_error(
            file.at("nodes"), "nodes cannot name another Cluster", "Name a kind config or a dump."
        )
    base = _given(found, name, file.at("nodes"), intake)
    extra = dump.read(intake.objects(file.raw, "objects"), name, file.at("objects"))
    version = base.kubernetes or extra.kubernetes
    notes = (*base.notes, *extra.notes)
    if file.kubernetes is not None:
        notes = tuple(note for note in notes if note.code != "other-version")
        version = versions.supported(spelling(file.raw, "kubernetes"), file.at("kubernetes"))
    both = Cluster(
        name=name,
        at=file.at(),
        nodes=(*base.nodes, *extra.nodes),
        objects=(*base.objects, *extra.objects),
        mutators=(*base.mutators, *extra.mutators),
        others=(*base.others, *extra.others),
        running=(*base.running, *extra.running),
        pending=(*base.pending, *extra.pending),
        node_pools=(*base.node_pools, *extra.node_pools),
        admission=base.admission | frozenset(file.admission),
        kubernetes=version,
        node_sets=file.node_sets,
        notes=notes,
    )
    given, new = overrides.completed(both, file.pools)
    others = (*given.nodes, *given.spare)
    provider = file.provider or providers.recognise(others)
    running, spare = pools.build(file, new, provider, others)
    return replace(given, nodes=(*given.nodes, *running), spare=(*given.spare, *spare), provider=provider)


def _checked(cluster: Cluster) -> Cluster:
    problems, nodes = Problems(), (*cluster.nodes, *cluster.spare)
    if not nodes:
        fix = "Give pools, a kind config, or the output of kubectl get nodes -o yaml."
        problems.add(cluster.at, f"the cluster {cluster.name} has no node", fix)
    pools.check_node_count(len(nodes), cluster.at)
    seen: Counter[str] = Counter()
    for node in nodes:
        seen[node.name] += 1
        if seen[node.name] > 1:
            problems.add(
                node.at, f"there are two nodes named {node.name!r}", "Remove one, or rename its pool."
            )
    for plugin in sorted(cluster.admission - {*_PLUGINS, *_DEFAULT_PLUGINS}):
        problems.add(
            cluster.at, f"the admission plugin {plugin!r} cannot be turned on", suggest(plugin, _PLUGINS)
        )
    problems.check()
    running: list[Json] = [
        pod for pod in cluster.running if str(dig(pod, "spec", "nodeName")) in cluster.by_name
    ]
    lost = len(cluster.running) - len(running)
    return replace(
        cluster,
        running=tuple(running),
        admission=(cluster.admission | providers.admission(cluster.provider)) - set(_DEFAULT_PLUGINS),
        notes=(
            *cluster.notes,
            *listing.notes(cluster.nodes),
            *(
                [Note("lost-pods", f"left out: {counted(lost, 'pod')} on nodes not in the dump")]
                if lost
                else []
            ),
        ),
    )
