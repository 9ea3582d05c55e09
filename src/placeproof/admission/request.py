"""An object before the mutating policies, and the policies as the rest of this package sees them."""

from __future__ import annotations

import dataclasses
import glob
import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from placeproof.admission.matching import NAME_LABEL
from placeproof.data import Json, dig, fingerprint, mapping, maps, place, text_at
from placeproof.errors import Fix, Location, or_ignore
from placeproof.model.codes import Code
from placeproof.model.mutator_kinds import could_write
from placeproof.model.objects import is_builtin_workload
from placeproof.model.placement import PLACEMENT_WORD, POD_FIELDS
from placeproof.model.remarks import Doubt, Effect, Remark
from placeproof.model.unread import WRITE_EFFECT, title

# A pod's spec has these, and the spec of no built-in controller does.
_POD_FIELDS = (*POD_FIELDS, "priority", "schedulingGates", "securityContext")
# With the labels, these are all that can let a pod onto a node.
# A test holds these two lists against every field that the API server knows.
MOVES = rf"(?i:{PLACEMENT_WORD})|requests|limits|resources|volumes|schedulingGates"
# The rest of what the scheduler or Pod Security admission reads in a pod.
KEEPS_OFF = r"\b(host[A-Z]\w*|ports|securityContext|resourceClaims|os|overhead|priority|restartPolicy)\b"
_MESSAGES = ("message", "messageExpression")


def origin(item: Json) -> Location:
    """Return an object's file and line, with a note that names it."""
    return place(item)._replace(note=title(item))


@dataclass(frozen=True, eq=False)
class AdmissionPolicy:
    item: Json  # as the user wrote it
    body: Json  # as it is run

    @property
    def name(self) -> str:
        return str(self.body["metadata"]["name"])

    @cached_property
    def at(self) -> Location:
        return origin(self.item)

    @cached_property
    def text(self) -> str:
        """Return all that it says, for a search for the fields that it could read or write."""
        return _as_text(self.body.get("spec"))

    def text_behind(self, refusal: str) -> str:
        """Return the same without messages, and with only the rules or validations that a refusal names."""

        def narrowed(key: str, value: Any) -> Any:
            if isinstance(value, dict):
                return {name: narrowed(name, inner) for name, inner in value.items() if name not in _MESSAGES}
            if not isinstance(value, list):
                return value
            if key in ("rules", "validations"):
                marks = ("name", "message", "expression")
                named = [
                    own
                    for own in value
                    if any(str(dig(own, mark) or "\0").strip() in refusal for mark in marks)
                ]
                value = named or value
            return [narrowed("", inner) for inner in value]

        return _as_text(narrowed("", self.body.get("spec")))

    @property
    def could(self) -> Effect:
        """Return what it could do to a pod. One that only validates can open no node."""
        return Effect.ANY

    @cached_property
    def could_by_text(self) -> Effect:
        """Return the same, as far as the fields that it names allow."""
        if self.could is Effect.KEEP_OFF or could_write(self.item, f"{MOVES}|labels"):
            return self.could & Effect.MOVE
        return Effect.KEEP_OFF if could_write(self.item, KEEPS_OFF) else Effect(0)

    @cached_property
    def in_any_namespace(self) -> AdmissionPolicy:
        """Return the policy as it would be if every namespace had the labels that it asks for."""
        parts = {part.name: getattr(self, part.name) for part in dataclasses.fields(self)}
        return replace(self, **{name: _without_namespace_selectors(value) for name, value in parts.items()})

    @cached_property
    def reads_namespace_labels(self) -> bool:
        """Return whether it looks at any label of a namespace but its name, which every namespace has."""
        keys = (key for selector in _values(self.body, "namespaceSelector") for key in _keys_of(selector))
        return "namespaceObject" in self.text or any(key != NAME_LABEL for key in keys)

    def could_match(self, item: Json, namespace_labels: Json) -> bool:
        """Return False only if it leaves an object alone whatever other policies do to that."""
        raise NotImplementedError

    def doubt(self, clause: str, advice: Fix = WRITE_EFFECT, *, part: Json | None = None) -> Remark:
        return not_run(self.item, clause, advice, self.could, part)


def not_run(policy: Json, clause: str, advice: Fix, could: Effect, part: Json | None = None) -> Doubt:
    """Return a doubt about a policy, or about a part of it that has a `name`, such as a rule.

    What could change a pod goes by a hash of its text. So its confirmation ends when it is edited.
    """
    name = text_at(policy, "metadata", "name") + (f"/{part.get('name')}" if part else "")
    if Effect.LET_ON in could:
        # The policy's own settings say when its parts apply.
        spec = {**mapping(policy, "spec"), "rules": [part]} if part else policy.get("spec")
        name += "@" + hashlib.sha256(fingerprint(spec).encode()).hexdigest()[:8]
    keys = f"doubt: {Code.UNRUN_POLICY}, name: {json.dumps(glob.escape(name))}"
    fix = or_ignore(advice, f"If it does not matter, say why: ignore: [{{{keys}, because: …}}]")
    return Doubt(Code.UNRUN_POLICY, f"{title(policy)} {clause}", place(policy), fix, could=could, about=name)


def _as_text(spec: Any) -> str:
    """The conditions that placeproof adds name the policy and read annotations, so they are left out."""
    if conditions := maps(spec, "matchConditions"):
        own = [one for one in conditions if not str(one.get("name")).startswith("placeproof-")]
        spec = {**spec, "matchConditions": own}
    return json.dumps(spec, separators=(",", ":")).replace("~1", "/")


def _without_namespace_selectors(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_without_namespace_selectors, value))
    if not isinstance(value, dict):
        return value
    # An exclusion that lost its selector would exclude more.
    gone = [
        "namespaceSelector",
        *(["exclude"] if any(_values(value.get("exclude"), "namespaceSelector")) else []),
    ]
    return {key: _without_namespace_selectors(inner) for key, inner in value.items() if key not in gone}


def _as_decoded(item: Json) -> Json:
    """The API server drops a field that a webhook has put in the wrong place, and says nothing."""
    spec = mapping(item, "spec")
    if item["kind"] == "Pod" or not is_builtin_workload(item) or spec.keys().isdisjoint(_POD_FIELDS):
        return item
    return {**item, "spec": {key: value for key, value in spec.items() if key not in _POD_FIELDS}}


def _values(parent: Any, key: str) -> Iterator[Any]:
    """Yield the values of a key, at any depth."""
    if isinstance(parent, dict):
        yield parent.get(key)
        parent = list(parent.values())
    if isinstance(parent, list):
        for inner in parent:
            yield from _values(inner, key)


def _keys_of(selector: Any) -> list[Any]:
    return [
        *mapping(selector, "matchLabels"),
        *(part.get("key") for part in maps(selector, "matchExpressions")),
    ]


class Edit(NamedTuple):
    policy: AdmissionPolicy
    before: Json
    after: Json
    # All who had a hand in it, if that is more than one policy. Each of them then has an edit like this.
    shared_by: tuple[AdmissionPolicy, ...] = ()

    def could_be_own(self, word: str) -> bool:
        """Return whether this edit's policy could have written something, judged by the policies' texts."""
        return word in self.policy.text or not any(word in other.text for other in self.shared_by)


class Denial(NamedTuple):
    """A validating policy's refusal."""

    policy: AdmissionPolicy
    words: str
    rule: str = ""


@dataclass(frozen=True, kw_only=True)
class AdmissionRequest:
    """A request to create a pod or a controller."""

    index: int  # which of the objects that were handed in
    body: Json
    refusal: str = ""
    denials: tuple[Denial, ...] = ()
    edits: tuple[Edit, ...] = ()
    order: tuple[AdmissionPolicy, ...] = ()  # in which the policies have run
    case: str = ""  # a clause that says which order that is, if it matters
    notes: tuple[Remark, ...] = ()
    lost_tolerations: tuple[Json, ...] = ()

    def edited(self, policy: AdmissionPolicy, body: Json) -> AdmissionRequest:
        body = _as_decoded(body)
        if body == self.body:
            return self
        return replace(self, body=body, edits=(*self.edits, Edit(policy, self.body, body)))

    def edited_together(self, policies: Sequence[AdmissionPolicy], body: Json) -> AdmissionRequest:
        body = _as_decoded(body)
        if body == self.body:
            return self
        edits = (Edit(policy, self.body, body, tuple(policies)) for policy in policies)
        return replace(self, body=body, edits=(*self.edits, *edits))

    def noting(self, *notes: Remark) -> AdmissionRequest:
        return replace(self, notes=(*self.notes, *notes)) if notes else self


# Runs some policies, in the order given, on each request. It returns one request for each.
Runner = Callable[[Sequence[AdmissionPolicy], Sequence[AdmissionRequest]], list[AdmissionRequest]]
