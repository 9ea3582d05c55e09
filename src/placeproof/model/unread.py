"""Objects and files that were not judged, and what each means for the tests."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from placeproof.data import Json, Map, dig, leaves, mapping, maps, place
from placeproof.errors import Fix, InputError, Location, Remedy, StatePool, WriteEffect, or_ignore
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.objects import group_of, pod_template_in
from placeproof.model.placement import is_placement_key, placement_field_in, places_pods
from placeproof.model.remarks import Doubt, Effect, Ledger, LeftOut, Note, Remark

WRITE_EFFECT = WriteEffect("Write its effect into the workloads.")

# The other applied kinds, such as volumes and quotas, can only keep a pod off.
_CAN_LET_ON = ("Namespace", "RuntimeClass", "LimitRange", "DeviceClass", "ResourceSlice")
_OF_A_WORKLOAD = frozenset({"containers", "image", "replicas", "requests", "limits"})
_POOL_KIND = re.compile("(Node|Agent|Machine|Worker|Instance)(Pool|[gG]roup)")
_POINTS_AT_PODS = frozenset({"targetRef", "workloadRef", "podSelector"})
_GOVERNING_NAME = re.compile(
    r"polic|queue|kueue|kyverno|gatekeeper|karpenter|mutat|webhook|inject|provisioner$"
    r"|pool|node-?(class|group|set)|compute-?class|machine",
    re.IGNORECASE,
)
_GOVERNING_KEY = re.compile(
    r"(cluster|mutating|kyverno)?[-_]?policies|(cluster|local)?[-_]?queues|resource[-_]?flavors?"
    r"|(ec2)?node[-_]?(pool|group|class|classe)s?|compute[-_]?class(es)?|provisioners|karpenter|kyverno|kueue",
    re.IGNORECASE,
)
# The same keys, in values that are held as text.
_GOVERNING_LINE = re.compile(rf"^ *({_GOVERNING_KEY.pattern}|taints):", re.IGNORECASE | re.MULTILINE)
# Some charts deploy whatever objects their values hold.
_GOVERNING_OBJECT = re.compile(
    r"kind: *[\"']?(\w*(NodePool|NodeClass|Queue)|ComputeClass|ResourceFlavor|(Cluster)?Policy|Mutating\w+"
    r"|Assign\w*|ModifySet|RuntimeClass(?=[\s\S]{0,600}scheduling:))\b"
)


def not_judged(item: Json, remark: Remark) -> Remark:
    """Return a remark that says why an object was not judged. What it could do follows from what it is."""
    namespace = str(dig(item, "metadata", "namespace") or "")
    remark = replace(remark, left_out=LeftOut(item["kind"], _name(item), namespace, item))
    if isinstance(remark, Doubt) and remark.could is Effect.ANY:
        return replace(remark, could=_effect_of(item))
    return remark


def code_object(kind: str, name: str, at: Location) -> Json:
    """Return an object that stands for a block of code, so that `ignore` can name it."""
    return Map({"apiVersion": "placeproof/code", "kind": kind, "metadata": {"name": name}}, at)


def effect_of_applied(kind: str) -> Effect:
    if kind == "PodDisruptionBudget":
        return Effect.CROWD
    return Effect.MOVE if kind in _CAN_LET_ON else Effect.KEEP_OFF


def sets_defaults(item: Json) -> bool:
    """Return whether an applied object gives pods a selector or tolerations, or a placeholder could."""
    annotations = dig(item, "metadata", "annotations") or {}
    keys = annotations if isinstance(annotations, dict) else [str(annotations)]
    return "scheduling" in item or any("scheduler.alpha" in key or "${" in key for key in keys)


def _effect_of(item: Json) -> Effect:
    kind = item["kind"]
    match classify(item):
        case Role.MAKES_PODS:
            return Effect.ADD_PODS
        case Role.MAKES_NODES if not kind.endswith(("NodeClass", "FargateProfile")):
            return Effect.ADD_NODES
        case Role.CHANGES_PODS:
            return Effect.KEEP_OFF if _only_validates(item) else Effect.MOVE
        case Role.APPLIED:
            return effect_of_applied(kind)
        case Role.UNKNOWN | Role.REFERRED_TO if _runs_pods(item) and not governs(kind, item):
            return Effect.ADD_PODS
    return Effect.ANY


def _only_validates(item: Json) -> bool:
    rules = maps(item, "spec", "rules") if group_of(item) == "kyverno.io" else []
    checks = ("validate" in rule and rule.keys().isdisjoint(["mutate", "generate"]) for rule in rules)
    return "Validating" in item["kind"] or (bool(rules) and all(checks))


def _runs_pods(item: Json) -> bool:
    """Return whether an object shows that its placement fields are for pods of its own."""
    spec = mapping(item, "spec")
    selects_others = "selector" in spec and spec.keys().isdisjoint(["replicas", "template"])
    if selects_others or not _POINTS_AT_PODS.isdisjoint(spec):
        return False
    if any(map(_holds_pod, mapping(item, "data").values())):
        return True
    return any(not _OF_A_WORKLOAD.isdisjoint(path) for path, _, _ in leaves(item.get("spec")))


def governs(name: str, settings: object) -> bool:
    """Return whether the name or the settings of a chart or a kind speak of policies, queues or pools."""
    if _GOVERNING_NAME.search(name):
        return True
    for path, parent, key in leaves(settings):
        if "taints" in path:
            return True
        # A pod that selects a pool, or names its queue in a label, makes neither.
        if any(map(is_placement_key, path)) or not {"labels", "annotations"}.isdisjoint(path):
            continue
        if any(_GOVERNING_KEY.fullmatch(step) for step in path):
            return True
        if holds_governing_object(f"{key}: {parent[key]}") or _GOVERNING_LINE.search(str(parent[key])):
            return True
    return False


def governs_in_text(text: str) -> bool:
    """Return the same for a text that names charts and holds their values."""
    charts = " ".join(re.findall(r"(?m)^[ -]*chart: *(.*)", text))
    return governs(charts, None) or holds_governing_object(text) or bool(_GOVERNING_LINE.search(text))


def holds_governing_object(text: str) -> bool:
    """Return whether some YAML, or a template of it, has an object that makes nodes or changes pods."""
    return _GOVERNING_OBJECT.search(text) is not None


def holds_limits(text: str) -> bool:
    """Return whether such a text has an object that could keep other workloads' pods off."""
    return re.search("kind: *(LimitRange|ResourceQuota)", text) is not None


def title(item: Json) -> str:
    """Return a phrase such as "the Kafka 'events'"."""
    name = _name(item)
    return f"the {item['kind']} {name!r}" if name else f"this {item['kind']}"


def ignoring(item: Json, fix: Fix = "") -> Remedy:
    """Return a remedy that also shows how to leave an object out."""
    name = _name(item)
    keys = f"kind: {item['kind']}" + (f", name: {json.dumps(name)}" if name else "")
    return or_ignore(fix, f"If it does not matter, say why: ignore: [{{{keys}, because: …}}]")


def unreadable(item: Json) -> Remark | None:
    """Say what it means that nothing could read an object. A harmless one gives None."""
    role = classify(item)
    if role in (Role.APPLIED, Role.HARMLESS):
        return None
    if role is Role.REFERRED_TO:
        note = _unused(item)
    elif role is Role.UNKNOWN:
        note = _unknown(item)
    else:
        cause = f"{title(item)} {role.value}, and placeproof cannot read it"
        note = Doubt(Code.UNREAD_OBJECT, cause, place(item), ignoring(item, _ADVICE[role]))
    return not_judged(item, note) if note else None


def pass_over(items: Iterable[Json], ledger: Ledger) -> None:
    """Record the objects that nothing read. One note counts the harmless ones."""
    harmless: Counter[str] = Counter()
    for item in items:
        if remark := unreadable(item):
            ledger.add(remark)
        else:
            harmless[item["kind"]] += 1
    if harmless:
        counts = ", ".join(f"{count} {kind}" for kind, count in sorted(harmless.items()))
        ledger.add(Note(Code.SKIPPED, f"skipped, and not applied: {counts}"))


_ADVICE: dict[Role, Fix] = {
    Role.MAKES_PODS: "Give a dump of its pods (kubectl get pod NAME -o yaml) in its place.",
    Role.EXPANDS: "Give the objects that it deploys in its place.",
    Role.CHANGES_PODS: WRITE_EFFECT,
    Role.MAKES_NODES: StatePool("Describe its nodes under the Cluster's pools."),
}


def _unknown(item: Json) -> Remark | None:
    subject = f"{title(item)} is of an unknown kind ({item['apiVersion']})"
    if placement := placement_field_in(item):
        key, at = placement
        return Doubt(Code.UNREAD_OBJECT, f"{subject}, and says where pods go in {key}", at, ignoring(item))
    if (at_template := pod_template_in(item)) is not None:
        return Doubt(Code.UNREAD_OBJECT, f"{subject}, and holds a pod template", at_template, ignoring(item))
    if _POOL_KIND.search(item["kind"]):
        fix = ignoring(item, _ADVICE[Role.MAKES_NODES])
        return Doubt(
            Code.UNREAD_OBJECT, f"{subject}, and may make nodes", place(item), fix, could=Effect.ADD_NODES
        )
    for path, parent, key in leaves({key: item[key] for key in item if key not in ("metadata", "status")}):
        if parent[key] and (sign := _sign_of_pods(path)):
            cause = f"{subject}, and may make pods, since it has {sign}"
            fix = ignoring(item, _ADVICE[Role.MAKES_PODS])
            return Doubt(Code.UNREAD_OBJECT, cause, place(parent, key), fix, could=Effect.ADD_PODS)
    return None


def _sign_of_pods(path: tuple[str, ...]) -> str:
    """Return what a field shows of pods that an operator makes. A list of `resources` is no size."""
    if "image" in path or path[-1].endswith(("imageName", "Image")):
        return "an image"
    if path[-1] == "replicas" or path[-1].endswith(("Replicas", "replicaCount")):
        return "replicas"
    return "resources" if "resources" in path and {"requests", "limits", "cpu", "memory"} & set(path) else ""


def _unused(item: Json) -> Remark | None:
    """A launcher that we do not model may start pods from a template, or from its settings in a ConfigMap."""
    if item["kind"] == "PodTemplate" and (placement := placement_field_in(item)):
        cause = f"{title(item)} has placement fields in {placement[0]}, and no pod that is judged uses them"
        return Doubt(Code.UNUSED_PLACEMENT, cause, placement[1], ignoring(item), could=Effect.ADD_PODS)
    data = mapping(item, "data")
    for key, text in data.items():
        if _holds_pod(text) and placement_field_in({key: text}):
            cause = f"{title(item)} holds a pod template with placement fields, and its pods are not judged"
            fix = ignoring(item, "Give the template as a manifest.")
            return Doubt(Code.UNREAD_OBJECT, cause, place(data, key), fix)
        if text and places_pods(f"{key}: {text}"):
            cause = f"{title(item)} says in {key} where some program's pods go, and those are not judged"
            fix = ignoring(item, _ADVICE[Role.MAKES_PODS])
            return Doubt(Code.UNUSED_PLACEMENT, cause, place(data, key), fix, could=Effect.ADD_PODS)
    return None


def _holds_pod(text: object) -> bool:
    return isinstance(text, str) and re.search(r"(?m)^\s*containers:", text) is not None


def _name(item: Json) -> str:
    return str(dig(item, "metadata", "name") or dig(item, "metadata", "generateName") or "")


def two_of_one_name(item: Json, rival: Json) -> Doubt:
    cause = f"another workload gives {title(item)} too, with other content ({place(rival)})"
    fix = "Make them the same. If the workloads are alternatives, give each isolated: true."
    return Doubt(Code.NAMESAKES, cause, place(item), fix)


def refused(items: Iterable[Json], errors: Iterable[InputError]) -> list[Remark]:
    """Return a doubt for each object that one of some errors points at."""
    problems = {problem.at[:2]: problem for error in errors for problem in error.problems}
    doubts = []
    for item in items:
        if problem := problems.get(place(item)[:2]):
            doubts.append(not_judged(item, Doubt(Code.REFUSED, problem.cause, problem.at, problem.fix)))
    return doubts
