"""Which pods and which tests a doubt stands in the way of."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

from placeproof.data import Json, mapping, maps, text_at
from placeproof.model import podspec
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.labels import selects
from placeproof.model.objects import APPLIED, group_of, is_applied, namespace_of
from placeproof.model.pod import Pod, could_touch
from placeproof.model.remarks import Doubt, Effect, Remark
from placeproof.model.traits import BUDGET
from placeproof.policy.rule import Pods
from placeproof.rules import pods as selecting


def touches(
    remark: Remark,
    selectors: Sequence[Pods | None],
    depends_on: Effect,
    pods: Sequence[Pod],
    cluster: Cluster,
) -> bool:
    """Return whether a remark bears on a test. A doubt does so only if it could change the result."""

    def could_pick() -> bool:
        return any(selecting.could_pick(selector, remark) for selector in selectors)

    if not isinstance(remark, Doubt):
        return not remark.scope or could_pick()
    if remark.label and remark.label not in cluster.mutators_text:
        return any(remark.label in selecting.label_keys(selector) for selector in selectors) and could_pick()
    if remark.could & depends_on and any(could_move(remark, pod, cluster) for pod in pods):
        return True
    if Effect.ADD_PODS in remark.could:
        return could_pick()
    is_budget = remark.left_out and remark.left_out.kind == BUDGET
    if is_budget or (remark.code is Code.TRIMMED_PODS and could_pick()):  # either could make a pod critical
        parts = (part for selector in selectors for part in selecting.parts_of(selector))
        return any(part.critical is not None or (part.annotations and not is_budget) for part in parts)
    # What changes pods could also bring one under a selector of labels or requests.
    is_applied_object = remark.left_out and remark.left_out.kind in APPLIED.keys() - {"LimitRange"}
    is_open = any(map(selecting.depends_on_admission, selectors))
    return Effect.LET_ON in remark.could and not is_applied_object and is_open and could_pick()


def could_move(doubt: Doubt, pod: Pod, cluster: Cluster) -> bool:
    """Return whether a doubt about the cluster is one about a pod too."""
    if doubt.scope and not doubt.scope.reaches(pod.workload, pod.variant):
        return False
    item = doubt.left_out and doubt.left_out.content
    if item and not _could_see(
        item, pod.manifest, cluster.namespace_labels(pod.manifest), relabelled=cluster.may_relabel
    ):
        return bool(pod.range)  # an author may choose the namespace and the labels
    if item and group_of(item) == "kueue.x-k8s.io" and item["kind"] in ("ResourceFlavor", "ClusterQueue"):
        return _could_be_queued(pod, cluster)
    return not item or not is_applied(item) or could_touch(item, pod, cluster.mutators_text)


def _could_be_queued(pod: Pod, cluster: Cluster) -> bool:
    """Kueue takes a pod only through a LocalQueue of its namespace."""
    namespaces = {
        text_at(item, "metadata", "namespace")
        for item in cluster.all_mutators
        if item["kind"] == "LocalQueue"
    }
    return bool(pod.range and namespaces) or not namespaces.isdisjoint(["", namespace_of(pod.manifest)])


def _could_see(item: Json, pod: Json, namespace_labels: Json | None, *, relabelled: bool) -> bool:
    """Return False only if a constraint or a webhook, which does not run, leaves a pod alone."""
    if group_of(item) == "constraints.gatekeeper.sh":
        match = mapping(item, "spec", "match")
        named, excluded = (
            any(fnmatchcase(namespace_of(pod), str(pattern)) for pattern in match.get(key) or ())
            for key in ("namespaces", "excludedNamespaces")
        )
        return (named or not match.get("namespaces")) and not excluded
    if item["kind"] != "MutatingWebhookConfiguration":
        return True
    for webhook in maps(item, "webhooks"):
        resources = {name for rule in maps(webhook, "rules") for name in rule.get("resources") or ["*"]}
        # The labels of a pod's controller are not at hand here.
        by_labels = (
            relabelled
            or resources != {"pods"}
            or selects(mapping(webhook, "objectSelector"), podspec.labels(pod))
        )
        in_namespace = namespace_labels is None or selects(
            mapping(webhook, "namespaceSelector"), namespace_labels
        )
        if by_labels and in_namespace:
            return True
    return False
