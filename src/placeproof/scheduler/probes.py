"""The pods that stand for an admitted pod when the scheduler is asked.

The API server admits a probe too. Its plugins leave alone what they have already written, so an admitted pod
comes through unchanged once the few things that the server does only once have been undone.
"""

from __future__ import annotations

from placeproof.data import Json, fingerprint, mapping, maps, plain
from placeproof.model import podspec
from placeproof.scheduler import manifests, sentinels

_TOKEN_VOLUME = "kube-api-access-"  # a random suffix follows
_MERGED_KEYS = {"mismatchLabelKeys": "NotIn", "matchLabelKeys": "In"}  # the server appends these last first


def resubmittable(admitted: Json) -> Json:
    """Return a copy of an admitted pod that the API server would admit to the same pod again."""
    pod: Json = plain(manifests.fresh(admitted))
    for term in (*podspec.pod_terms(pod), *podspec.spread_constraints(pod)):
        _unmerge_label_keys(term, podspec.labels(pod))
    return pod


def for_pod(admitted: Json) -> Json:
    """Return the probe for an admitted pod. It has no token volume, whose name would make it unique."""
    pod = resubmittable(admitted)
    tokens = {
        volume["name"]
        for volume in podspec.volumes(pod)
        if volume["name"].startswith(_TOKEN_VOLUME) and "projected" in volume
    }
    if tokens:
        pod["spec"]["volumes"] = [volume for volume in podspec.volumes(pod) if volume["name"] not in tokens]
        for container in podspec.containers(pod):
            mounts = maps(container, "volumeMounts")
            container["volumeMounts"] = [mount for mount in mounts if mount["name"] not in tokens]
    return pod


def for_constraints(pod: Json) -> Json:
    """Return a probe with only a pod's tolerations, selector and required node affinity.

    It has no class, no device and none of the user's namespaces, so admission adds nothing that matters.
    """
    probe = sentinels.pod(tolerations=podspec.tolerations(pod), nodeSelector=podspec.node_selector(pod))
    terms = podspec.required_terms(pod)
    if terms:
        probe["spec"]["affinity"] = {"nodeAffinity": {podspec.REQUIRED: {"nodeSelectorTerms": terms}}}
    return probe


def key_of(probe: Json) -> str:
    """Return a key that is equal for probes that the scheduler cannot tell apart."""
    return fingerprint([probe["spec"], {**probe["metadata"], "name": ""}])


def _unmerge_label_keys(term: Json, labels: Json) -> None:
    """The API server merges matchLabelKeys into the selector, and refuses a pod that has a key in both."""
    expressions = mapping(term, "labelSelector").get("matchExpressions") or []
    for field, operator in _MERGED_KEYS.items():
        for key in reversed(term.get(field) or []):
            if expressions[-1:] == [{"key": key, "operator": operator, "values": [labels.get(key)]}]:
                expressions.pop()
