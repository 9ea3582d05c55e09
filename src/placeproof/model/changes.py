"""What policies and queues did to a pod's constraints, so that a report can name them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from placeproof.data import Json, Map, copy, dig, mapping, place
from placeproof.errors import Location
from placeproof.model import podspec

# A toleration, a selector's entry or an affinity expression: its kind, and its words.
Part = tuple[str, str]
_CONSTRAINT_KEYS = ("tolerations", "nodeSelector", "affinity")


class Change(NamedTuple):
    """What one policy or flavor did to a pod."""

    at: Location  # its note names the policy or the flavor
    added: tuple[Part, ...]
    removed: tuple[Part, ...]


def between(before: Json, after: Json, at: Location) -> Change:
    """Return the constraints that a policy or a flavor has added to a pod, and those that it has removed."""
    if all(dig(before, "spec", key) == dig(after, "spec", key) for key in _CONSTRAINT_KEYS):
        return Change(at, (), ())
    old = _origins(before)
    new = _origins(after)
    added = tuple(part for part in new if part not in old)
    removed = tuple(part for part in old if part not in new)
    return Change(at, added, removed)


def traced(admitted: Json, rendered: Json, changes: Sequence[Change]) -> Json:
    """Return a copy of an admitted pod in which each constraint knows where it came from."""
    origins = _origins(rendered)
    for change in changes:
        origins |= dict.fromkeys(change.added, change.at)
    pod = copy(admitted, at=podspec.ADMISSION)
    for part, holder, key in _parts(pod):
        assert isinstance(holder, Map)
        origin = origins.get(part, podspec.ADMISSION)
        if key is None:
            holder.at = origin
        else:
            holder.places[key] = origin
    return pod


def removed_by(part: Part, changes: Sequence[Change]) -> Location | None:
    """Return the policy that last removed a constraint."""
    return next((change.at for change in reversed(changes) if part in change.removed), None)


def _origins(pod: Json) -> dict[Part, Location]:
    origins: dict[Part, Location] = {}
    for part, holder, key in _parts(pod):
        origins.setdefault(part, place(holder, key))
    return origins


def _parts(pod: Json) -> Iterator[tuple[Part, Json, str | None]]:
    """Yield each part, with the map that holds its origin, and its key if it is an entry of that map."""
    for toleration in podspec.tolerations(pod):
        yield ("toleration", podspec.of_toleration(toleration).text), toleration, None
    selector = podspec.node_selector(pod)
    for key, value in selector.items():
        yield ("nodeSelector", f"{key}={value}"), selector, key
    for term in podspec.required_terms(pod):
        for expression in podspec.expressions(term):
            yield ("affinity", podspec.expression_text(expression)), expression, None
    for term in podspec.preferred_terms(pod):
        for expression in podspec.expressions(mapping(term, "preference")):
            yield ("preference", podspec.expression_text(expression)), expression, None
