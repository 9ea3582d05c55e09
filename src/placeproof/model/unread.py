"""Objects and files that were not judged, and what each means for the tests."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from placeproof.data import Json, dig, mapping, place
from placeproof.model.classify import Role, classify, placement_field_in
from placeproof.model.notes import Note, unproven, warning
from placeproof.model.objects import pod_template_in


@dataclass(frozen=True, kw_only=True)
class Unread:
    """An object or a file that was not judged. Its note touches every test that it could affect."""

    note: Note
    kind: str = ""  # empty for a file
    name: str = ""
    namespace: str = ""  # empty if the object does not say
    # It only makes pods of its own, so it cannot affect a rule that selects another kind or name.
    only_makes_pods: bool = False
    content: Json | None = field(default=None, compare=False, repr=False)  # so that `diff` sees it change


def not_judged(item: Json, note: Note) -> Unread:
    """Record that an object was not judged, for the reason in `note`."""
    return Unread(
        note=note,
        kind=item["kind"],
        name=_name(item),
        namespace=str(dig(item, "metadata", "namespace") or ""),
        only_makes_pods=classify(item) is Role.MAKES_PODS,
        content=item,
    )


def title(item: Json) -> str:
    """Return a phrase such as "the Kafka 'events'"."""
    name = _name(item)
    return f"the {item['kind']} {name!r}" if name else f"this {item['kind']}"


def ignore_line(item: Json) -> str:
    """Return the advice that shows how to leave an object out."""
    name = _name(item)
    keys = f"kind: {item['kind']}" + (f", name: {json.dumps(name)}" if name else "")
    return f"If it does not matter, say why: ignore: [{{{keys}, because: …}}]"


def unreadable(item: Json) -> Unread | None:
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
        note = unproven("unread-object", cause, place(item), f"{_ADVICE[role]} {ignore_line(item)}")
    return not_judged(item, note) if note else None


def passed_over(items: Iterable[Json]) -> tuple[list[Unread], list[Note]]:
    """Return the records for objects that nothing read, and one note that counts the harmless ones."""
    records = []
    harmless: Counter[str] = Counter()
    for item in items:
        if record := unreadable(item):
            records.append(record)
        else:
            harmless[item["kind"]] += 1
    counts = ", ".join(f"{count} {kind}" for kind, count in sorted(harmless.items()))
    return records, [Note("skipped", f"skipped, and not applied: {counts}")] if harmless else []


_ADVICE = {
    Role.MAKES_PODS: "Give a dump of its pods (kubectl get pod NAME -o yaml) in its place.",
    Role.EXPANDS: "Give the objects that it deploys in its place.",
    Role.CHANGES_PODS: "Write its effect into the workloads.",
    Role.MAKES_NODES: "Describe its nodes under the Cluster's pools.",
}


def _unknown(item: Json) -> Note:
    subject = f"{title(item)} is of an unknown kind ({item['apiVersion']})"
    if placement := placement_field_in(item):
        key, at = placement
        return unproven("unread-object", f"{subject}, and says where pods go in {key}", at, ignore_line(item))
    if (at_template := pod_template_in(item)) is not None:
        return unproven(
            "unread-object", f"{subject}, and holds a pod template", at_template, ignore_line(item)
        )
    return warning("unknown-kind", f"{subject}, and is skipped", place(item), ignore_line(item))


def _unused(item: Json) -> Note | None:
    """Some program that we do not model may read a template or a ConfigMap."""
    if not (placement := placement_field_in(item)):
        return None
    key, at = placement
    if any(_holds_pod(text) for text in mapping(item, "data").values()):
        cause = f"{title(item)} holds a pod template with placement fields, and its pods are not judged"
        return unproven("unread-object", cause, at, f"Give the template as a manifest. {ignore_line(item)}")
    cause = f"{title(item)} has placement fields in {key}, and no pod that is judged uses them"
    return warning("unused-placement", cause, at, ignore_line(item))


def _holds_pod(text: object) -> bool:
    return isinstance(text, str) and re.search(r"(?m)^\s*containers:", text) is not None


def _name(item: Json) -> str:
    return str(dig(item, "metadata", "name") or dig(item, "metadata", "generateName") or "")
