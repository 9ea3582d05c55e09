"""The API server's own admission plugins, which run before the policies and again after them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from placeproof.admission.request import AdmissionRequest
from placeproof.data import Json, mapping, plain
from placeproof.model import podspec
from placeproof.model.placement import STRUCTURED
from placeproof.scheduler import manifests, probes
from placeproof.scheduler.protocols import Admission

# These come from decoding and from the mutating plugins, so no policy gets to see the pod.
_EARLY_REFUSAL = re.compile(
    r"strict decoding error|cannot be handled as|no PriorityClass|RuntimeClass .* not found"
)
# No plugin acts on a change to these.
_INERT = (*STRUCTURED, "schedulerName")
_SET_BY_CONTROLLER = ("generateName", "ownerReferences")


def run(admission: Admission, requests: Sequence[AdmissionRequest]) -> list[AdmissionRequest]:
    """Return the requests with Kubernetes' defaults. One that only validation refuses goes on as it is."""
    done = []
    for request, reply in zip(requests, admission.mutate([own.body for own in requests]), strict=True):
        if reply.ok:
            done.append(replace(request, body=sent_again(reply.body, request.body)))
        elif _EARLY_REFUSAL.search(reply.message):
            done.append(replace(request, refusal=reply.message))
        else:
            done.append(request)
    return done


def would_act(before: Json, after: Json) -> bool:
    """Return whether the plugins could have more to do, now that policies have changed a pod."""
    kept = podspec.tolerations(after)
    if any(toleration not in kept for toleration in podspec.tolerations(before)):
        return True
    if not podspec.node_selector(before).items() <= podspec.node_selector(after).items():
        return True
    old = mapping(before, "spec")
    new = mapping(after, "spec")
    return any(old.get(key) != new.get(key) for key in old.keys() | new.keys() if key not in _INERT)


def sent_again(stored: Json, sent: Json) -> Json:
    """Return the answer to a dry run in a form that can be submitted again."""
    item: Json = probes.resubmittable(stored) if stored["kind"] == "Pod" else plain(manifests.fresh(stored))
    item["metadata"] |= {key: sent["metadata"][key] for key in _SET_BY_CONTROLLER if key in sent["metadata"]}
    if "name" not in sent["metadata"]:
        del item["metadata"]["name"]
    if item["kind"] == "Job" and not item["spec"].get("manualSelector"):
        # The server ties these to the Job's uid, which is new each time.
        item["spec"].pop("selector", None)
        for labels in (podspec.labels(item), podspec.labels(podspec.template_of(item))):
            labels.pop("controller-uid", None)
            labels.pop("batch.kubernetes.io/controller-uid", None)
    return item
