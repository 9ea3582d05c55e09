"""What Knative does to a component's pod. By default it refuses every field that places a pod."""

from __future__ import annotations

from placeproof.data import Json, Map, copy, mapping, place
from placeproof.errors import Location, input_error, listed
from placeproof.gitops.context import Context
from placeproof.model.codes import Code
from placeproof.model.placement import POD_FIELDS, holds_placement
from placeproof.model.remarks import Caution, Doubt, Ledger
from placeproof.workloads.kinds import fields
from placeproof.workloads.kinds.kserve.settings import Settings

_PROXY = {
    "name": "queue-proxy",
    "image": "knative/queue",
    "resources": {"requests": {"cpu": "25m"}},
    "securityContext": {
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
    },
}


def apply(pod: Json, config: Settings, context: Context, ledger: Ledger) -> None:
    """Add Knative's proxy to a pod, and check that Knative accepts the pod's placement fields."""
    spec = pod["spec"]
    fields.add_named(spec, "containers", [copy(_PROXY, at=Location(note="Knative default"))])
    used = [key for key in POD_FIELDS if spec.get(key)]
    features = _features(context)
    if not used:
        return
    at = place(spec, used[0])
    if features is not None:
        for key in used:
            if str(features.get(_flag(key))).lower() not in ("enabled", "allowed"):
                fix = f"Set {_flag(key)}: enabled in Knative's config-features."
                raise input_error(place(spec, key), f"Knative refuses {key}, which is off by default", fix)
        return
    cause = f"Knative refuses {listed(used)} unless a feature flag allows it"
    fix = f"Give Knative's ConfigMap config-features, with {_flag(used[0])}: enabled."
    if config.mode_is_stated:
        ledger.add(Doubt(Code.ASSUMED_FEATURE, cause, at, fix))
        return
    cause = f"KServe is taken to use Knative, as it does by default, and {cause}"
    fix += " If Knative is not used, give KServe's ConfigMap inferenceservice-config."
    ledger.add(Caution(Code.ASSUMED_FEATURE, cause, at, fix))


def _flag(key: str) -> str:
    return f"kubernetes.podspec-{key.lower()}"


def _features(context: Context) -> Json | None:
    """Return Knative's feature flags, from its operator's object or its ConfigMap, if either is given."""
    for serving in context.all_of("operator.knative.dev", "KnativeServing"):
        # Its other placement fields are for Knative's own pods, and must still be reported.
        if not holds_placement(mapping(serving, "spec")):
            context.mark_used(serving)
        config = mapping(serving, "spec", "config")
        return mapping(config, "features") or mapping(config, "config-features") or Map()
    config_map = context.find("", "ConfigMap", "config-features")
    return None if config_map is None else fields.map_at(config_map, "data")
