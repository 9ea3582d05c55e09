"""Selectors that pick exactly some pods, in as few words as will do."""

from __future__ import annotations

import glob
from collections.abc import Sequence
from itertools import combinations

from placeproof.data import Json, as_list, fingerprint
from placeproof.model.choices import with_ranges
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Pod
from placeproof.policy.base import validate
from placeproof.policy.rule import Pods
from placeproof.rules import pods as selecting


class Selectors:
    def __init__(self, pods: Sequence[Pod]) -> None:
        self._written = {pod.id: pod for pod in pods}
        self._pods = selecting.indexed(with_ranges(pods))
        self._of_pod: dict[str, Json] = {}

    def picked(self, selector: Json) -> list[Pod]:
        """Return the written pods of which a selector picks some form, by their requests before admission."""
        parsed = validate(Pods, selector)
        pods = (pod for pod in self._pods.narrowed(parsed) if selecting.matches(parsed, pod, pod.manifest))
        return [self._written[pod_id] for pod_id in dict.fromkeys(pod.written_id for pod in pods)]

    def forms_of(self, pods: Sequence[Pod]) -> list[Pod]:
        """Return some written pods, and all that their authors may make of them."""
        ids = {pod.id for pod in pods}
        return [pod for pod in with_ranges(pods) if pod.written_id in ids]

    def exactly(self, wanted: Sequence[Pod], general: Json | None = None) -> Json:
        """Return a selector for these pods. If `general` picks few others, it is used with those left out."""
        ids = {pod.id for pod in wanted}
        if general is not None:
            others = [pod for pod in self.picked(general) if pod.id not in ids]
            if not others:
                return general
            if len(others) < len(wanted):
                return general | {"not": [*as_list(general, "not"), *map(self.of_pod, others)]}
            if any(pod.range for pod in wanted):  # only `general` can tell a pod's forms apart
                return general | {"not": [*as_list(general, "not"), {"not": self.exactly(wanted)}]}
        if len(wanted) == 1:
            return self.of_pod(wanted[0])
        shared = self._fewest_keys(wanted)
        if shared is not None:
            return shared
        # A selector has no `or`, but "not none of these" says the same.
        alternatives = {fingerprint(selector): selector for selector in map(self.of_pod, wanted)}
        return {"not": {"not": list(alternatives.values())}}

    def separable(self, pods: Sequence[Pod]) -> list[Pod]:
        """Return those of some pods that a selector can tell from all the others."""
        ids = {pod.id for pod in pods}
        return [pod for pod in pods if all(twin.id in ids for twin in self.picked(self.of_pod(pod)))]

    def of_pod(self, pod: Pod) -> Json:
        if pod.id not in self._of_pod:
            self._of_pod[pod.id] = self._fewest_keys([pod]) or self._by_option(pod)
        return self._of_pod[pod.id]

    def _fewest_keys(self, wanted: Sequence[Pod]) -> Json | None:
        keys = _keys(wanted)
        ids = {pod.id for pod in wanted}
        if {pod.id for pod in self.picked(keys)} != ids:
            return None
        # Pods are known by their object's name, unless a platform makes it up from the workload's.
        is_named = any(pod.template.name != pod.workload for pod in wanted)
        first = "name" if is_named else "workload"
        rest = [key for key in keys if key != first]
        for size in range(len(rest)):
            for chosen in combinations(rest, size):
                selector = {key: keys[key] for key in (first, *chosen)}
                if {pod.id for pod in self.picked(selector)} == ids:
                    return selector
        return keys

    def _by_option(self, pod: Pod) -> Json:
        """Return a selector for one variant of a matrix with several axes, whose options are ORed."""
        for option in pod.variant:
            brief = {"workload": pod.workload, "variant": option, "interruptible": pod.interruptible}
            if not pod.range and self.picked(brief) == [pod]:
                return brief
        keys = _keys([pod])
        options = {option for other in self.picked(keys) for option in other.variant} - set(pod.variant)
        return keys | {"not": {"variant": sorted(options)}} if options else keys


def _keys(pods: Sequence[Pod]) -> Json:
    """Return what some pods answer to, under each key of a selector."""
    words = {
        "name": [glob.escape(pod.template.name) for pod in pods],
        "workload": [pod.workload for pod in pods],
        "variant": [option for pod in pods for option in pod.variant],
        "role": [pod.template.role for pod in pods],
        "kind": [pod.template.kind for pod in pods],
        "namespace": [namespace_of(pod.manifest) for pod in pods],
    }
    if not all(pod.variant for pod in pods):
        del words["variant"]
    keys: Json = {}
    for key, values in words.items():
        distinct = list(dict.fromkeys(values))
        if all(distinct):
            keys[key] = distinct[0] if len(distinct) == 1 else distinct
    return keys
