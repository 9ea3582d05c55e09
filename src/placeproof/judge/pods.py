"""Which pods a selector picks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from placeproof.data import Json, mapping
from placeproof.errors import InputError, Location, Problems, input_error, listed, suggest
from placeproof.judge.selectors import unmatched_values
from placeproof.model.notes import Note
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Gap, Pod
from placeproof.model.requests import requested
from placeproof.read.formats.rule import Pods

_VALUES: dict[str, Callable[[Pod], Iterable[str]]] = {
    "workload": lambda pod: [pod.workload],
    "variant": lambda pod: pod.variant,
    "role": lambda pod: [pod.template.role, *(["worker"] if pod.template.worker else [])],
    "kind": lambda pod: [pod.template.kind],
    "name": lambda pod: [pod.template.name],
    "namespace": lambda pod: [namespace_of(pod.manifest)],
}


def matches(selector: Pods | None, pod: Pod, admitted: Json | None = None) -> bool | None:
    """None when it depends on `requests`, and the pod has not been through admission."""
    if selector is None:
        return True
    results: list[bool | None] = [
        any(_has(pod, key, word) for word in words) for key in _VALUES if (words := getattr(selector, key))
    ]
    if selector.interruptible:
        results.append(pod.interruptible in selector.interruptible)
    if selector.labels:
        labels = mapping(pod.manifest, "metadata", "labels")
        results.append(any(each.matches(labels) for each in selector.labels))
    if selector.requests:
        results.append(None if admitted is None else not requested(admitted).isdisjoint(selector.requests))
    results += (_negated(matches(inner, pod, admitted)) for inner in selector.not_ or ())
    return _all(results)


def could_affect(selector: Pods | None, gap: Gap) -> bool:
    """Return whether a selector could pick a pod that something unread makes or changes."""
    return _matches_gap(selector, gap) is not False


def _matches_gap(selector: Pods | None, gap: Gap) -> bool | None:
    """None means that it depends on what could not be read."""
    if selector is None:
        return True
    known = {"workload": [gap.workload], "variant": list(gap.variant)}
    if gap.unread.only_makes_pods:
        own = {"kind": gap.unread.kind, "name": gap.unread.name, "namespace": gap.unread.namespace}
        known |= {key: [value] for key, value in own.items() if value}
    results: list[bool | None] = []
    for key in (*_VALUES, "labels", "requests"):
        if words := getattr(selector, key):
            results.append(any(_is_among(known[key], key, word) for word in words) if key in known else None)
    if selector.interruptible:
        results.append(gap.interruptible in selector.interruptible)
    results += (_negated(_matches_gap(inner, gap)) for inner in selector.not_ or ())
    return _all(results)


def _negated(result: bool | None) -> bool | None:
    return None if result is None else not result


def _all(results: list[bool | None]) -> bool | None:
    if False in results:
        return False
    return None if None in results else True


def candidates(selector: Pods | None, pods: Sequence[Pod], at: Location) -> list[Pod]:
    """The pods that a selector may pick, before admission. A name that no pod has is an error."""
    problems = Problems()
    if selector:
        _check_names(selector, pods, at, problems, _VALUES)
    problems.check()
    if found := [pod for pod in pods if matches(selector, pod) is not False]:
        return found
    raise no_match(pods, at)


def doubts(selector: Pods | None, pods: Sequence[Pod]) -> Iterator[Note]:
    """Warn of the values in a selector's `labels` that no pod has."""
    if selector is None or not selector.labels:
        return
    label_sets = [mapping(pod.manifest, "metadata", "labels") for pod in pods]
    for labels in selector.labels:
        yield from unmatched_values(labels, label_sets, "pod", selector.at("labels"))


def no_match(pods: Sequence[Pod], at: Location) -> InputError:
    fix = f"The pods are: {listed(pod.id for pod in pods)}. `placeproof render` shows each."
    return input_error(at, "this selector matches no pod, so it would prove nothing", fix)


def unmatched(
    selector: Pods | None, pods: Sequence[Pod], keys: Iterable[str] = _VALUES
) -> list[tuple[str, str]]:
    """The selector's words that none of these pods has, each after its key."""
    words = ((key, word) for key in keys for word in getattr(selector, key, None) or ())
    return [(key, word) for key, word in words if not any(_has(pod, key, word) for pod in pods)]


def _check_names(
    selector: Pods, pods: Sequence[Pod], at: Location, problems: Problems, keys: Iterable[str]
) -> None:
    for key, word in unmatched(selector, pods, keys):
        known = (value for pod in pods for value in _VALUES[key](pod))
        where = selector.at(key) if selector.at(key).file else at  # a shorthand has no line
        problems.add(where, f"{key}: {word!r} matches no pod", suggest(word, known))
    for inner in selector.not_ or ():
        # Leaving out a role that no pod has is harmless; a workload or option is named in this very file.
        _check_names(inner, pods, at, problems, ("workload", "variant"))


def _has(pod: Pod, key: str, word: str) -> bool:
    return _is_among(_VALUES[key](pod), key, word)


def _is_among(values: Iterable[str], key: str, word: str) -> bool:
    return any(fnmatchcase(value, word) if key == "name" else value == word for value in values)
