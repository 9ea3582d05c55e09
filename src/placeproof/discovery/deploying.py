"""Renders, for one site, the entries that run on it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from placeproof.data import Json, fingerprint, place, text_at
from placeproof.discovery import reading
from placeproof.discovery.pairing import Pairing
from placeproof.discovery.reading import ReadEntry
from placeproof.discovery.request import Request
from placeproof.discovery.site import Site
from placeproof.discovery.sites import CLOUDS_OF_KINDS
from placeproof.errors import Problems
from placeproof.gitops.context import Context, Setting, setting_for
from placeproof.model.classify import Role, classify
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.mutator_kinds import could_write
from placeproof.model.objects import group_of, is_applied
from placeproof.model.placement import PLACEMENT_WORD
from placeproof.model.pod import Contribution, could_touch
from placeproof.model.remarks import Effect, Remark, assumed
from placeproof.model.unread import not_judged, sets_defaults, title
from placeproof.policy.policy import STATE_CLUSTER
from placeproof.tools.parallel import Memo, side_by_side
from placeproof.workloads import render_read

_Key = tuple[str, str, str]  # an object's group, kind and name


class Deployer:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._rereads = Memo()

    def on(self, site: Site, paired: Mapping[ReadEntry, Pairing]) -> tuple[list[Contribution], Setting]:
        """Return what some entries bring to a site, and the setting in which they were rendered."""
        cluster = site.cluster
        assert cluster
        common = self._request.setting
        own = setting_for(cluster, common.options)
        setting = replace(own, policy=common.policy, ignore=common.ignore, root=common.root, memo=common.memo)
        held = _by_key([*setting.cluster_objects, *(item for result in paired for item in result.items)])
        known = fingerprint([setting.server, setting.cluster_objects])
        results = side_by_side(
            lambda result: self._for_cluster(result, cluster, setting, known, held),
            list(paired),
            "rendering workloads",
        )
        problems = Problems()
        pairs = [
            (context, pairing)
            for result, pairing in zip(results, paired.values(), strict=True)
            for context in _forks(result, setting, problems)
        ]
        made, setting = render_read([context for context, _ in pairs], setting, problems)
        contributions = []
        for contribution, (_, pairing) in zip(made, pairs, strict=True):
            contributions.append(_placed(contribution, site, pairing))
        unsure = [own for own, (_, pairing) in zip(contributions, pairs, strict=True) if not pairing.is_sure]
        guards = [(own, item) for own in unsure for item in own.for_cluster if _could_guard(item)]
        contributions = [
            replace(own, remarks=[*own.remarks, *_doubts(own, guards, cluster)]) for own in contributions
        ]
        return contributions, setting

    def _for_cluster(
        self,
        result: ReadEntry,
        cluster: Cluster,
        setting: Setting,
        known: str,
        held: Mapping[_Key, list[Json]],
    ) -> ReadEntry:
        """Read an entry again, if it can come out differently now that its cluster is known."""
        entry = result.entry
        if entry.source == "flyte" and not entry.listed:
            return reading.read_one(entry, self._request, setting, cluster)
        missed = {key for context in result.contexts for key in context.missed}
        found = [item for key in sorted(missed) for item in held.get(key, ())]
        if not (found or result.has_chart or entry.listed or str(entry.path) in setting.terraform_roots):
            return result
        wider = replace(setting, cluster_objects=(*setting.cluster_objects, *found))
        roots = repr(setting.terraform_roots) if entry.stack or entry.listed else ""
        key = (entry, known, fingerprint(found), roots)
        return self._rereads.get(key, lambda: reading.read_one(entry, self._request, wider))


def _by_key(items: Sequence[Json]) -> dict[_Key, list[Json]]:
    """Index the objects that a layer may refer to. One of which there are two versions is not known."""
    versions: dict[_Key, dict[str, list[Json]]] = {}
    for item in items:
        if item["kind"] in ("ConfigMap", "Secret", "SealedSecret") or group_of(item).endswith("fluxcd.io"):
            by_namespace = versions.setdefault(
                (group_of(item), item["kind"], text_at(item, "metadata", "name")), {}
            )
            by_namespace.setdefault(text_at(item, "metadata", "namespace"), []).append(item)
    return {
        key: [first for first, *rest in by_namespace.values() if all(other == first for other in rest)]
        for key, by_namespace in versions.items()
    }


def _forks(result: ReadEntry, setting: Setting, problems: Problems) -> Iterator[Context]:
    """Yield an entry's contexts, under its final name."""
    entry = result.entry
    if entry.listed:
        problems.found += result.problems.found
    for context in result.contexts:
        variant = context.variant
        if not entry.listed and entry.source != "flyte":
            variant = replace(variant, workload=entry.name)
        yield context.fork(variant, setting)


def _placed(contribution: Contribution, site: Site, pairing: Pairing) -> Contribution:
    """Mark the pods that may run elsewhere, and leave out the pools of other clouds."""
    assert site.cluster
    provider = site.cluster.provider
    pods = contribution.pods
    if not pairing.is_sure:
        others = tuple(other.name for other in pairing.sites if other is not site) or ("",)
        pods = [replace(pod, other_clusters=others) for pod in pods]
    if not contribution.scope.is_discovered:
        return replace(contribution, pods=pods)
    makers = contribution.node_makers
    makers = [item for item in makers if provider in ("none", *CLOUDS_OF_KINDS.get(item["kind"], [provider]))]
    # The search of the whole folder finds these files too, and knows which of them another entry has read.
    remarks = [remark for remark in contribution.remarks if remark.code is not Code.UNREAD_FILE]
    return replace(contribution, pods=pods, node_makers=makers, remarks=remarks)


def _could_guard(item: Json) -> bool:
    """Return whether an object could give a pod a selector or an affinity."""
    if is_applied(item):
        return sets_defaults(item)
    return classify(item) is Role.CHANGES_PODS and could_write(item, f"(?i:{PLACEMENT_WORD})|nodeLabels")


def _doubts(
    own: Contribution, guards: Sequence[tuple[Contribution, Json]], cluster: Cluster
) -> Iterator[Remark]:
    """Yield a doubt for each guard of a workload's pods that comes from an entry which may run elsewhere."""
    for holder, item in guards:
        if holder.scope.workload == own.scope.workload or holder.scope.is_isolated:
            continue
        if any(not is_applied(item) or could_touch(item, pod, "") for pod in own.pods):
            cause = f"nothing shows whether {title(item)} is on {cluster.name}, and it is taken to be"
            doubt = assumed(Code.OTHER_DESTINATION, cause, place(item), STATE_CLUSTER, could=Effect.MOVE)
            yield replace(not_judged(item, doubt), scope=replace(own.scope, is_isolated=True))
