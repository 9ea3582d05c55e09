"""Which pods a selector picks."""

from __future__ import annotations

import glob
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property

from placeproof.data import Json, dig, mapping
from placeproof.errors import InputError, Location, Problems, closest, input_error, listed, suggest
from placeproof.model import known_kinds, traits
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.labels import Requirement, Selector
from placeproof.model.objects import name_of, namespace_of
from placeproof.model.pod import Pod
from placeproof.model.remarks import Caution, Remark, assumed
from placeproof.model.requests import requested
from placeproof.policy.rule import Pods

# For each key of a selector that names things, the words that a pod answers to.
_WORDS: dict[str, Callable[[Pod], Iterable[str]]] = {
    "workload": lambda pod: [pod.workload, *pod.paths],
    "variant": lambda pod: pod.variant,
    "role": lambda pod: [pod.template.role, *(["worker"] if pod.template.worker else [])],
    "kind": lambda pod: [pod.template.kind],
    "name": lambda pod: [pod.template.name],
    "namespace": lambda pod: [namespace_of(pod.manifest)],
}
_OF_ADMITTED = ("requests", "accelerator", "priority_class", "annotations")


class PodList(list[Pod]):
    """Pods with an index, so that a rule about a few of them does not look at them all. Never change one."""

    def having(self, key: str, word: str) -> list[int]:
        """Return the positions of the pods that answer to a word."""
        by_word = self._by_word[key]
        if key == "name" and glob.has_magic(word):
            return [position for name in by_word if fnmatchcase(name, word) for position in by_word[name]]
        return by_word.get(word, [])

    def words(self, key: str) -> Iterable[str]:
        return self._by_word[key].keys()

    def narrowed(self, selector: Pods | None, *, by_labels: bool = True) -> Sequence[Pod]:
        """Return some of the pods, in order, among which are all that the selector picks."""
        if selector is None:
            return self
        if len(selector.any_of) == 1:
            return self.narrowed(selector.any_of[0], by_labels=by_labels)
        options = [
            [self.having(key, word) for word in words] for key in _WORDS if (words := getattr(selector, key))
        ]
        if selector.labels and by_labels:
            options += self._labelled(selector)
        if not options:
            return self
        fewest = min(options, key=lambda lists: sum(map(len, lists)))
        return [self[position] for position in sorted(set(self._with_unknowns).union(*fewest))]

    @cached_property
    def _with_unknowns(self) -> list[int]:
        """The positions of the pods whose name, namespace or labels may be other than the index has them."""
        return [position for position, pod in enumerate(self) if unknown_keys(pod)]

    @cached_property
    def label_values(self) -> dict[str, dict[str, list[int]]]:
        """The positions of the pods with each value of each label."""
        index: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for position, pod in enumerate(self):
            for labels in _label_sets(pod, pod.manifest):
                for key, value in labels.items():
                    index[key][str(value)].append(position)
        return index

    def _labelled(self, selector: Pods) -> list[list[list[int]]]:
        """The index helps only if every one of the ORed label selectors asks for certain values."""
        lists: list[list[int]] = []
        for labels in selector.labels:
            wanted = next((part for part in labels.requirements if part.operator == "In"), None)
            if wanted is None:
                return []
            lists += (self.label_values.get(wanted.key, {}).get(value, []) for value in wanted.values)
        return [lists]

    @cached_property
    def _by_word(self) -> dict[str, dict[str, list[int]]]:
        index: dict[str, dict[str, list[int]]] = {key: defaultdict(list) for key in _WORDS}
        for position, pod in enumerate(self):
            for key, words_of in _WORDS.items():
                for word in words_of(pod):
                    index[key][word].append(position)
        return index


def indexed(pods: Sequence[Pod]) -> PodList:
    return pods if isinstance(pods, PodList) else PodList(pods)


def matches(
    selector: Pods | None, pod: Pod, admitted: Json | None = None, *, relabelled: bool = False
) -> bool | None:
    """Return whether a selector picks a pod, as it is after admission.

    It is None if that depends on a placeholder. Before admission it is also None if it depends on what
    admission can change, as labels can if they may yet be `relabelled`.
    """
    if selector is None:
        return True
    unknown = unknown_keys(pod)
    results: list[bool | None] = []
    for key, words_of in _WORDS.items():
        if words := getattr(selector, key):
            # The very name of a stand-in picks its pod, so that an exception can name that.
            is_stand_in = not set(words).isdisjoint(words_of(pod)) if key in unknown else False
            results.append(is_stand_in or (None if key in unknown else _is_any(words, key, words_of(pod))))
    if selector.interruptible:
        results.append(
            None if traits.may_be_interruptible(pod) else pod.interruptible in selector.interruptible
        )
    if selector.labels and (
        (relabelled and admitted is None) or not unknown.isdisjoint(label_keys(selector))
    ):
        results.append(None)
    elif selector.labels:
        every = _label_sets(pod, admitted or pod.manifest)
        answers = {any(wanted.matches(labels) for wanted in selector.labels) for labels in every}
        results.append(answers.pop() if len(answers) == 1 else None)
    results += _traits(selector, pod, admitted)
    if selector.any_of:
        results.append(_any([matches(one, pod, admitted, relabelled=relabelled) for one in selector.any_of]))
    for inner in selector.not_ or ():
        results.append(_negated(matches(inner, pod, admitted, relabelled=relabelled)))
    return _all(results)


def _label_sets(pod: Pod, manifest: Json) -> list[Json]:
    """A running pod stands for replicas that may each have some labels of their own."""
    return pod.template.running.labels if pod.template.running else [mapping(manifest, "metadata", "labels")]


def picks(selector: Pods | None, pod: Pod, admitted: Json) -> bool:
    """Return whether a selector picks an admitted pod. If a placeholder decides, it does."""
    return matches(selector, pod, admitted) is not False


def unknown_keys(pod: Pod) -> frozenset[str]:
    """Return `name`, `namespace` and the keys of labels, where a stand-in has taken a placeholder's place."""
    paths = (entry.path for entry in pod.template.unfilled if pod.is_discovered)
    own = (path for path in paths if path[:-1] == ("metadata",) or path[-2:-1] == ("labels",))
    return frozenset("name" if path[-1] == "generateName" else path[-1] for path in own)


def _traits(selector: Pods, pod: Pod, admitted: Json | None) -> Iterator[bool | None]:
    """Yield a result for each of the keys that only admission settles."""
    if selector.critical is not None:
        is_settled = admitted or pod.template.kind == "DaemonSet" or traits.critical_by_role(pod)
        is_critical = bool(traits.critical_noun(pod, admitted or {}))
        is_known = is_settled and not traits.may_be_interruptible(pod)
        yield is_critical == selector.critical if is_known else None
    if admitted is None:
        if any(getattr(selector, key) is not None for key in _OF_ADMITTED):
            yield None
        return
    if selector.requests:
        yield not requested(admitted).isdisjoint(selector.requests)
    if selector.accelerator is not None:
        yield traits.asks_for_accelerator(admitted) == selector.accelerator
    if selector.priority_class:
        yield dig(admitted, "spec", "priorityClassName") in selector.priority_class
    for key, wanted in (selector.annotations or {}).items():
        if pod.template.running:
            yield pod.template.running.has_annotation(key, wanted)
            continue
        value = str(mapping(admitted, "metadata", "annotations").get(key))
        yield None if "${" in value and value != wanted else value == wanted


def could_pick(selector: Pods | None, remark: Remark) -> bool:
    """Return whether a selector could pick a pod of the workload or the object that a remark is about."""
    return _matches_unread(selector, remark) is not False


def _matches_unread(selector: Pods | None, remark: Remark) -> bool | None:
    """None means that it depends on what could not be read."""
    if selector is None:
        return True
    scope = remark.scope
    known = {"workload": [scope.workload, *scope.paths], "variant": list(scope.variant)} if scope else {}
    if scope and any(file in (selector.workload or ()) for _, file in scope.files):
        del known["workload"]  # it depends on which file the pod is in
    owner = remark.left_out
    # The pods of a known kind go by their object's name. Those of a chart or a file could have any.
    if owner and owner.content and classify(owner.content) is Role.MAKES_PODS:
        own = {"kind": owner.kind, "name": owner.name, "namespace": owner.namespace}
        known |= {key: [value] for key, value in own.items() if value and "${" not in value}
    results: list[bool | None] = []
    for key in (*_WORDS, "labels", *_OF_ADMITTED):
        if (words := getattr(selector, key)) is not None:
            results.append(_is_any(words, key, known[key]) if key in known else None)
    if selector.critical is not None:
        results.append(not selector.critical if known.get("kind") == ["DaemonSet"] else None)
    if selector.any_of:
        results.append(_any([_matches_unread(one, remark) for one in selector.any_of]))
    if selector.interruptible:
        results.append(scope.interruptible in selector.interruptible if scope else None)
    results += (_negated(_matches_unread(inner, remark)) for inner in selector.not_ or ())
    return _all(results)


def _is_any(words: Iterable[str], key: str, values: Iterable[str]) -> bool:
    if key == "name":
        return any(fnmatchcase(value, word) for value in values for word in words)
    return not set(values).isdisjoint(words)


def _negated(result: bool | None) -> bool | None:
    return None if result is None else not result


def _all(results: list[bool | None]) -> bool | None:
    if False in results:
        return False
    return None if None in results else True


def _any(results: list[bool | None]) -> bool | None:
    return _negated(_all(list(map(_negated, results))))


def parts_of(selector: Pods | None) -> Iterator[Pods]:
    """Yield a selector, and all those inside it."""
    if selector is not None:
        yield selector
        for inner in (*selector.any_of, *(selector.not_ or ())):
            yield from parts_of(inner)


def may_pick(selector: Pods | None, pods: Sequence[Pod], *, relabelled: bool = False) -> list[Pod]:
    """Return the pods that a selector may pick, before admission."""
    narrowed = indexed(pods).narrowed(selector, by_labels=not relabelled)
    return [pod for pod in narrowed if matches(selector, pod, relabelled=relabelled) is not False]


def candidates(
    selector: Pods | None, pods: Sequence[Pod], at: Location, *, relabelled: bool = False
) -> list[Pod]:
    """Return the same as `may_pick`. But no pod at all, or a name that no pod has, is an error."""
    pods = indexed(pods)
    check_names(selector, pods, at)
    picked = may_pick(selector, pods, relabelled=relabelled)
    if not picked:
        raise no_match(pods, at)
    return picked


def slips(selector: Pods | None, pods: Sequence[Pod]) -> Iterator[Remark]:
    """Warn of the values in a selector's `labels` that no pod has."""
    if selector is None:
        return
    for one in selector.any_of:
        yield from slips(one, pods)
    for labels in selector.labels or ():
        for _, remark in unmatched_values(labels, indexed(pods).label_values, "pod", selector.at("labels")):
            yield remark


def depends_on_admission(selector: Pods | None) -> bool:
    keys = ("labels", "critical", *_OF_ADMITTED)
    return any(getattr(part, key) is not None for part in parts_of(selector) for key in keys)


def asks_about_capacity(selector: Pods | None) -> bool:
    return any(part.critical is not None or part.interruptible for part in parts_of(selector))


def label_keys(selector: Pods | None) -> set[str]:
    """Return the labels that a selector asks about."""
    asked = (labels for part in parts_of(selector) for labels in part.labels or ())
    return {requirement.key for labels in asked for requirement in labels.requirements}


def no_match(pods: Sequence[Pod], at: Location) -> InputError:
    fix = f"The pods are: {listed(pod.id for pod in pods)}. `placeproof render` shows each."
    return input_error(at, "this selector matches no pod, so it would prove nothing", fix)


def unmatched(
    selector: Pods | None, pods: Sequence[Pod], keys: Iterable[str] = _WORDS
) -> list[tuple[str, str]]:
    """Return the selector's words that none of these pods answers to, each after its key."""
    index = indexed(pods)
    words = ((key, word) for key in keys for word in getattr(selector, key, None) or ())
    return [(key, word) for key, word in words if not index.having(key, word)]


def check_names(
    selector: Pods | None, pods: Sequence[Pod], at: Location, *, may_be_empty: bool = False
) -> None:
    """Raise an InputError for each word that no pod has. With `may_be_empty`, only a likely slip counts."""
    pods = indexed(pods)
    problems = Problems()
    for part, key, word in _unmatched_words(selector, pods, _WORDS):
        if not may_be_empty or _is_slip(key, word, pods.words(key)):
            where = part.at(key) if part.at(key).file else at  # a shorthand has no line
            problems.add(where, f"{key}: {word!r} matches no pod", suggest(word, pods.words(key)))
    problems.check()


def check_classes(selector: Pods | None, pods: Sequence[Pod], objects: Sequence[Json]) -> None:
    """Raise an InputError for a priority class that does not exist, and is spelt like one that does."""
    for part in parts_of(selector):
        if part.priority_class:
            known = {name_of(item) for item in objects if item["kind"] == "PriorityClass"}
            known |= {str(dig(pod.manifest, "spec", "priorityClassName")) for pod in pods} | {
                *traits.SYSTEM_CLASSES
            }
            for word in set(part.priority_class) - known:
                if closest(word, known):
                    raise input_error(
                        part.at("priorityClass"), f"there is no class {word!r}", suggest(word, known)
                    )


def _unmatched_words(
    selector: Pods | None, pods: PodList, keys: Iterable[str]
) -> Iterator[tuple[Pods, str, str]]:
    if selector is None:
        return
    yield from ((selector, key, word) for key, word in unmatched(selector, pods, keys))
    for one in selector.any_of:
        yield from _unmatched_words(one, pods, keys)
    for inner in selector.not_ or ():
        # Leaving out a role that no pod has is harmless. But a workload or an option is named in this file.
        yield from _unmatched_words(inner, pods, ("workload", "variant"))


def _is_slip(key: str, word: str, known: Iterable[str]) -> bool:
    """Return whether a word that no pod has is more likely wrong than waiting for its first pod."""
    if key == "kind":
        known = [*known, *(kind for kinds in known_kinds.MAKE_PODS.values() for kind in kinds)]
    near = get_close_matches(word.lower(), map(str.lower, known), 1, 0.85) if word not in known else []
    return key in ("workload", "variant") or bool(near)


def unmatched_values(
    selector: Selector, values_by_key: Mapping[str, Collection[str]], noun: str, at: Location
) -> Iterator[tuple[Requirement, Remark]]:
    """Yield a remark for each value of a selector that nothing has, after the labels that it may mean.

    `noun` says what carries the labels.
    """
    for key, operator, values in selector.requirements:
        present = values_by_key.get(key, ())
        for value in values if operator in ("In", "NotIn") else ():
            if value in present:
                continue
            cause = f"in '{selector}', no {noun} has {key}={value}"
            meant = tuple(own for own in sorted(present) if own not in values and _is_misspelling(value, own))
            if meant:
                remark: Remark = assumed(Code.MISSPELT_VALUE, cause, at, suggest(value, meant))
            else:
                remark = Caution(Code.UNMATCHED_VALUE, cause, at, suggest(value, sorted(present)))
            yield Requirement(key, "In", meant), remark


def _is_misspelling(word: str, known: str) -> bool:
    """Names with digits, such as those of zones and machines, are near each other by design."""
    if re.sub(r"[\W_]", "", word).lower() == re.sub(r"[\W_]", "", known).lower():
        return True
    return not re.search(r"\d", word + known) and closest(word, [known]) is not None
