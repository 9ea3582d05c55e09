"""The pod that would replace a running one: the same, without what ties it to its node or to its day."""

from __future__ import annotations

import re

from placeproof.data import Json, copy, mapping, place, put, text_at
from placeproof.model import dumped_pods, podspec
from placeproof.model.objects import name_of, namespace_of
from placeproof.model.owners import Owner
from placeproof.model.shapes import child

# Controllers tell replicas and revisions apart by these, and binding copies the last two from the node.
_OF_ONE_REPLICA = re.compile(
    r".*(-hash|-uid|-index|pod-name|template-generation)|spark-(exec-id|app-selector)"
    r"|topology\.kubernetes\.io/(zone|region)"
)
_JOB_LABELS = ("job-name", "batch.kubernetes.io/job-name")
# These are kube-scheduler itself. Those of GKE and JupyterHub only score nodes in another way.
_PROFILES = re.compile(r"(gke\.io/)?(default|optimize-utilization)-scheduler|(.+-)?user-scheduler")
_WITH_LINES = ("nodeSelector", "tolerations", "affinity", "topologySpreadConstraints")


def of(pod: Json, owners: tuple[Owner, ...], controller: Json | None) -> Json:
    """Return a live pod's replacement. `controller` is its own owner, if the dump has that."""
    kept = dumped_pods.keep(pod)
    assert kept
    spec = kept["spec"]
    for key in ("nodeName", "priority", "overhead", "schedulingGates"):
        spec.pop(key, None)
    template = podspec.template_of(controller or {})
    if podspec.node_name(template):
        spec["nodeName"] = podspec.node_name(template)
    if not scheduler_of(pod):
        spec.pop("schedulerName", None)
    labels = podspec.labels(pod)
    metadata = {
        "name": owners[-1][1] if owners else name_of(pod),
        "namespace": namespace_of(pod),
        "labels": {key: text_at(labels, key) for key in labels},
        "annotations": kept["metadata"]["annotations"] or {},
    }
    made = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    if owners and owners[0][0] == "DaemonSet":
        _unpin(made, template)
    for term in (*podspec.pod_terms(made), *podspec.spread_constraints(made)):
        _unmerge(term)
    return made


def scheduler_of(pod: Json) -> str:
    """Return the name of a pod's scheduler, unless that is kube-scheduler."""
    name = text_at(pod, "spec", "schedulerName")
    return "" if _PROFILES.fullmatch(name) else name


def _unpin(pod: Json, template: Json) -> None:
    """The DaemonSet controller has put the node's name in the place of the template's required terms."""
    affinity = child(child(pod["spec"], "affinity"), "nodeAffinity")
    affinity.pop(podspec.REQUIRED, None)
    if terms := podspec.required_terms(template):
        affinity[podspec.REQUIRED] = {"nodeSelectorTerms": terms}


def _unmerge(term: Json) -> None:
    """The API server has merged matchLabelKeys into the selector, and refuses a key that is in both."""
    keys = {*term.get("matchLabelKeys", ()), *term.get("mismatchLabelKeys", ())}
    selector = mapping(term, "labelSelector")
    if keys and "matchExpressions" in selector:
        selector["matchExpressions"] = [
            own for own in selector["matchExpressions"] if own.get("key") not in keys
        ]


def lasting_labels(pod: Json) -> Json:
    """Return the labels that a dumped pod shares with its owner's other pods of the same sort."""
    own_names = (name_of(pod), podspec.node_name(pod))
    return {
        key: value
        for key, value in podspec.labels(pod).items()
        if not (_OF_ONE_REPLICA.fullmatch(key) or key in _JOB_LABELS or (value and value in own_names))
    }


def with_lines(made: Json, pod: Json) -> Json:
    """Return a replacement that knows the lines of its dumped pod."""
    result = copy(made, at=place(pod))
    dumped = mapping(pod, "spec")
    for key in _WITH_LINES:
        if key in dumped and (key == "tolerations" or dumped[key] == made["spec"].get(key)):
            put(result["spec"], dumped, key)
    return result
