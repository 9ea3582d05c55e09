"""Runs policies in every order that could matter.

The API server and Kyverno both keep their policies in a Go map, so production's order is random.
"""

from __future__ import annotations

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from placeproof.admission.request import AdmissionPolicy, AdmissionRequest, Edit, Runner
from placeproof.data import Json, fingerprint, mapping
from placeproof.errors import listed
from placeproof.model import podspec
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt

MOST_ORDERS = 24  # four policies that all depend on each other
Order = tuple[AdmissionPolicy, ...]
_MAPS = ("labels", "annotations", "nodeSelector")
_APPEND = "/tolerations/-"
_CONTAINER_FIELDS = ("name", "resources", "ports", "restartPolicy")


class _Field(NamedTuple):
    """Something that a policy has changed."""

    name: str
    key: str = ""  # in one of the _MAPS
    is_appended: bool = False


def in_every_order(
    run: Runner, given: Order, requests: Sequence[AdmissionRequest], candidates: Sequence[Order]
) -> list[AdmissionRequest]:
    """Return each request once for every different result that the policies' order can give it.

    `candidates` has, for each request, those of the policies that could match it.
    """
    forward = _run_in(run, given, requests)
    # Between them, an order and its reverse have every pair of policies both ways round.
    suspects = [
        i for i, done in enumerate(forward) if _could_differ(_edits(requests[i], done), candidates[i])
    ]
    reverse = _run_in(run, given[::-1], [requests[i] for i in suspects])
    results = [[done] for done in forward]
    wanted: dict[Order, list[int]] = defaultdict(list)
    involved: dict[int, set[AdmissionPolicy]] = {}
    for i, backward in zip(suspects, reverse, strict=True):
        results[i].append(backward)
        groups = _groups(requests[i], forward[i], backward, candidates[i])
        involved[i] = {policy for group in groups for policy in group}
        if math.prod(math.factorial(len(group)) for group in groups) > MOST_ORDERS:
            results[i] = [_too_many(done, max(groups, key=len)) for done in results[i]]
        elif len(involved[i]) > 2:
            for order in _orders(groups, given):
                wanted[order].append(i)
    for order, members in wanted.items():
        for i, done in zip(members, _run_in(run, order, [requests[i] for i in members]), strict=True):
            results[i].append(done)
    return [done for i, own in enumerate(results) for done in _distinct(own, involved.get(i, set()))]


def _run_in(run: Runner, order: Order, requests: Sequence[AdmissionRequest]) -> list[AdmissionRequest]:
    if not order or not requests:
        return list(requests)
    return [replace(done, order=(*done.order, *order)) for done in run(order, requests)]


def _edits(before: AdmissionRequest, after: AdmissionRequest) -> Sequence[Edit]:
    return after.edits[len(before.edits) :]


def _could_differ(edits: Sequence[Edit], policies: Order) -> bool:
    if len(policies) < 2:
        return False
    changed = ((edit.policy, field) for edit in edits for field in _fields(edit))
    return any(
        other is not writer and _mentions(other.text, field)
        for writer, field in changed
        for other in policies
    )


def _groups(
    start: AdmissionRequest, forward: AdmissionRequest, backward: AdmissionRequest, policies: Order
) -> list[Order]:
    """Return the groups of policies within which the order must be varied."""
    fields: dict[AdmissionPolicy, set[_Field]] = defaultdict(set)
    for edit in (*_edits(start, forward), *_edits(start, backward)):
        fields[edit.policy].update(_fields(edit))
    links = {
        (writer, other)
        for writer, own in fields.items()
        for other in policies
        if other is not writer and any(_mentions(other.text, field) for field in own)
    }
    # A policy that did nothing both times could still act between two others that write what it reads.
    idle = [policy for policy in policies if policy not in fields and _reads_from_two(policy, fields)]
    if not idle and _outcome(forward) == _outcome(backward) and _doers(forward) == _doers(backward):
        return []
    groups = [{policy} for policy in (*fields, *idle)]
    for pair in links:
        joined = [group for group in groups if group & set(pair)]
        groups = [group for group in groups if group not in joined] + [set().union(*joined)]
    ordered = (tuple(policy for policy in policies if policy in group) for group in groups if len(group) > 1)
    return sorted(ordered, key=lambda group: policies.index(group[0]))


def _reads_from_two(policy: AdmissionPolicy, fields: dict[AdmissionPolicy, set[_Field]]) -> bool:
    """Policies select on labels and annotations. So only a change to those counts here."""
    marks = ([field for field in own if field.name in ("labels", "annotations")] for own in fields.values())
    return sum(any(_mentions(policy.text, field) for field in own) for own in marks) > 1


def _orders(groups: Sequence[Order], policies: Order) -> Iterator[Order]:
    rest = tuple(policy for policy in policies if not any(policy in group for group in groups))
    for choice in itertools.product(*map(itertools.permutations, groups)):
        yield (*rest, *itertools.chain(*choice))


def _distinct(results: Sequence[AdmissionRequest], involved: set[AdmissionPolicy]) -> list[AdmissionRequest]:
    if len(results) == 1:
        return list(results)
    first: dict[str, AdmissionRequest] = {}
    for done in results:
        first.setdefault(_outcome(done), done)
    notes = tuple(dict.fromkeys(note for done in results for note in done.notes))
    if len(first) == 1:
        return [replace(results[0], notes=notes)]
    return [replace(done, case=_case(done, involved), notes=notes) for done in first.values()]


def _case(done: AdmissionRequest, involved: set[AdmissionPolicy]) -> str:
    names = (str(mapping(policy.item, "metadata").get("name")) for policy in done.order if policy in involved)
    clause = f"when the policies run in the order {', '.join(names)}"
    return " and ".join(filter(None, [done.case, clause]))


def _too_many(done: AdmissionRequest, group: Order) -> AdmissionRequest:
    names = listed(str(mapping(policy.item, "metadata").get("name")) for policy in group)
    cause = f"the policies {names} change the same fields, and can run in over {MOST_ORDERS} orders"
    fix = "Join them into one policy, whose rules run in the order written."
    return done.noting(Doubt(Code.POLICY_ORDER, cause, group[0].at, fix))


def _doers(done: AdmissionRequest) -> set[AdmissionPolicy]:
    return {edit.policy for edit in done.edits}


def _outcome(done: AdmissionRequest) -> str:
    """Return a key that is equal for results that the scheduler cannot tell apart."""
    if done.refusal:
        return ""
    pod = podspec.template_of(done.body) or done.body
    spec = dict(mapping(pod, "spec"))
    for key in ("containers", "initContainers"):
        spec[key] = [{name: own.get(name) for name in _CONTAINER_FIELDS} for own in spec.get(key) or ()]
    return fingerprint(_sorted([podspec.labels(done.body), podspec.labels(pod), spec]))


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(inner) for key, inner in value.items()}
    return sorted({fingerprint(_sorted(inner)) for inner in value}) if isinstance(value, list) else value


def _fields(edit: Edit) -> Iterator[_Field]:
    fields = _differences(edit.before, edit.after)
    return (field for field in fields if edit.could_be_own(field.key or field.name))


def _differences(before: Json, after: Json) -> Iterator[_Field]:
    for name in before.keys() | after.keys():
        old = before.get(name)
        new = after.get(name)
        if old == new:
            continue
        if name in _MAPS:
            keys = mapping(old).keys() | mapping(new).keys()
            yield from (_Field(name, key) for key in keys if mapping(old).get(key) != mapping(new).get(key))
        elif name in ("metadata", "spec", "template", "jobTemplate"):
            yield from _differences(mapping(old), mapping(new))
        elif name in ("containers", "initContainers") and len(old or ()) == len(new or ()):
            for pair in zip(old or (), new or (), strict=True):
                yield from _differences(*map(mapping, pair))
        else:
            is_appended = (
                name == "tolerations" and isinstance(new, list) and new[: len(old or ())] == (old or [])
            )
            yield _Field(name, is_appended=is_appended)


@cache
def _mentions(text: str, field: _Field) -> bool:
    """Return whether the text of a policy could read or write a field."""
    if field.is_appended:
        return field.name in text.replace(_APPEND, "")  # two appends give the same set in either order
    if not field.key:
        return field.name in text
    if field.name not in text and not (field.name == "labels" and "elector" in text):
        return False
    names_key = re.search(rf"(?<![\w-]){re.escape(field.key)}(?![\w-])", text)
    has_open_key = re.search(r'(\*|\{\{)[^"]*":', text)
    # It takes the map as a whole unless one key follows, as in labels.team, /labels/team or labels: {team.
    takes_whole = re.search(rf'{field.name}(?!":\{{"|/\w|\[|\.\\"|\.\??[\w-]+(?![\w(-]))', text)
    return bool(names_key or has_open_key or takes_whole)
