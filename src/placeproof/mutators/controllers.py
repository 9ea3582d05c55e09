"""What a controller does between its own admission and its pod's."""

from __future__ import annotations

from dataclasses import replace

from placeproof.data import copy
from placeproof.model import podspec
from placeproof.model.template import child
from placeproof.mutators.draft import Draft


def pinned(draft: Draft) -> Draft:
    """The DaemonSet controller replaces a pod's required node affinity with the name of its node."""
    if not draft.subject.pinned_to:
        return draft
    pod = copy(draft.pod)
    field = {"key": "metadata.name", "operator": "In", "values": [draft.subject.pinned_to]}
    required = child(child(child(pod["spec"], "affinity"), "nodeAffinity"), podspec.REQUIRED)
    required["nodeSelectorTerms"] = [{"matchFields": [field]}]
    return replace(draft, pod=pod)
