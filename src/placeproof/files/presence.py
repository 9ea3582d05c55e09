"""What an object counts for if it may not be on the cluster."""

from __future__ import annotations

from placeproof.data import Json, place
from placeproof.files.intake import Intake
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.mutator_kinds import webhooks_on_pods
from placeproof.model.remarks import Doubt, Effect
from placeproof.model.unread import ignoring, not_judged, title

_MAY_GUARD = (Role.CHANGES_PODS, Role.MAKES_NODES, Role.APPLIED, Role.REFERRED_TO)
# These bear only on the pods that name them, and come and go with those.
_GO_WITH_PODS = (
    "ConfigMap",
    "PodTemplate",
    "PersistentVolumeClaim",
    "ResourceClaim",
    "ResourceClaimTemplate",
)
# A pod that names one of these is refused without it. So it is counted, with a doubt about those pods.
_NAMED_BY_PODS = {"PriorityClass": Effect.KEEP_OFF, "RuntimeClass": Effect.MOVE}


def counts(item: Json, why: str, intake: Intake) -> bool:
    """That a pod may run is enough to judge it. What could guard other pods must surely be there."""
    if item["kind"] in _NAMED_BY_PODS and not item.get("globalDefault"):
        doubt(item, why, intake, _NAMED_BY_PODS[item["kind"]])
        return True
    sees_no_pod = "webhooks" in item and not webhooks_on_pods(item)
    if classify(item) in _MAY_GUARD and item["kind"] not in _GO_WITH_PODS and not sees_no_pod:
        doubt(item, why, intake)
        return False
    return True


def doubt(item: Json, why: str, intake: Intake, could: Effect = Effect.ANY) -> None:
    if intake.kept([item]):
        text = f"{title(item)} {why}, so it may not be on the cluster"
        fix = ignoring(item, "If it is there, give it under the Cluster's objects.")
        intake.ledger.add(not_judged(item, Doubt(Code.NOT_JUDGED, text, place(item), fix, could=could)))
