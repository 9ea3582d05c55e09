"""Which pods a selector picks, once admission has given them their labels and requests."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from placeproof.admission.draft import Draft
from placeproof.files import stand_ins
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.pod import Pod
from placeproof.model.remarks import Doubt, Effect, Remark, doubts_in
from placeproof.policy.rule import Pods
from placeproof.rules import pods as selecting

# It gives, for each pod, the forms in which it leaves admission. There are none if it cannot be admitted.
Admit = Callable[[Sequence[Pod]], Sequence[Sequence[Draft]]]


@dataclass
class Selection:
    pods: list[Pod] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)  # by which it could pick more
    admitted: list[Pod] = field(default_factory=list)  # every form that had to be looked at


def select(selector: Pods | None, pods: Sequence[Pod], cluster: Cluster, admit: Admit) -> Selection:
    """Rules and scenarios both choose their pods with this. Only a pod that may go either way is admitted."""
    picked = [selecting.matches(selector, pod, relabelled=cluster.may_relabel) for pod in pods]
    unsure = [position for position, is_picked in enumerate(picked) if is_picked is None]
    selection = Selection()
    for position, forms in zip(unsure, admit([pods[position] for position in unsure]), strict=True):
        pod = pods[position]
        # A refused pod also counts by what it asked for, so that it cannot slip out of a rule.
        manifests = [form.pod for form in forms] + [pod.manifest for form in forms if form.refusal]
        selection.admitted += map(pod.with_manifest, manifests)
        picked[position] = not forms or any(selecting.picks(selector, pod, own) for own in manifests)
        if pod.is_discovered and any(
            own.refusal and stand_ins.shown_by(own.refusal, pod.template) for own in forms
        ):
            picked[position] = True  # nothing is known of it until it is filled in
        if not picked[position]:
            selection.doubts += (doubt for form in forms for doubt in could_select(form.notes))
            selection.doubts += pod.template.pending_updates  # one could make it critical
    selection.pods = list(itertools.compress(pods, picked))
    return selection


def could_select(notes: Iterable[Remark]) -> list[Doubt]:
    """Return the doubts about a pod by which it could get other labels or requests."""
    codes = (
        Code.UNREAD_POLICY,
        Code.UNRUN_POLICY,
        Code.POLICY_ORDER,
        Code.UNKNOWN_VALUE,
        Code.NAMESPACE_LABELS,
    )
    changing = Effect.LET_ON | Effect.ADD_PODS
    return [doubt for doubt in doubts_in(notes) if doubt.code in codes and doubt.could & changing]
