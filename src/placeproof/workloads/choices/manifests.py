"""The author of manifests, who writes straight into each pod's spec."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from placeproof.data import Json, fingerprint, mapping, maps, place
from placeproof.files import secrets
from placeproof.model.choices import Choice, Combination
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Contribution, Pod
from placeproof.model.template import Template
from placeproof.workloads.choices.author import CHOSEN_FIELDS, Author, changed, with_limits, with_removal
from placeproof.workloads.choices.offer import Offer, is_accelerator
from placeproof.workloads.kinds import pod_defaults

_CLAIMS = ("PersistentVolumeClaim", "ResourceClaim", "ResourceClaimTemplate")
# These place nothing, and may hold values from a Secret.
_NOT_SHOWN = ("env", "command", "args")


class ManifestAuthor(Author):
    def configuration(self) -> str:
        specs = (mapping(pod.manifest, "spec") for pod in self.written)
        return fingerprint([[spec.get("nodeSelector"), spec.get("affinity")] for spec in specs])

    def values(self, key: str, offer: Offer, shape: Combination) -> Iterable[Choice]:
        specs = [mapping(pod.manifest, "spec") for pod in self.written]
        if key == "gpu" and any(_without_accelerators(spec) != spec for spec in specs):
            return [Choice(key, None), *offer.values(key)]
        return with_removal(key, offer.values(key), specs)

    def render(self, choices: Combination) -> Contribution:
        templates = _relinked([self._template(pod.template, choices) for pod in self.written])
        namespace = next((choice.value for choice in choices if choice.key == "namespace"), "")
        claims = self._claims_in(namespace) if namespace else ()
        pairs = zip(self.written, templates, strict=True)
        pods = [replace(pod, template=template, moved_claims=claims) for pod, template in pairs]
        return Contribution(scope=self.own.scope, pods=pods)

    def workload(self, pod: Pod) -> Json:
        item = pod.template.owner or pod.manifest
        path = _path_to_spec(item)
        spec = mapping(item, *path)
        for key in spec.keys() & {"containers", "initContainers"}:
            spec = changed(spec, [key], list(map(_without_commands, maps(spec, key))))
        item = secrets.shown(changed(item, path, spec))
        # The other workloads see what every variant gives, and nothing of one that is isolated.
        is_private = self.variant.spec.isolated or bool(self.variant.options)
        others = [*(self.own.for_cluster if is_private else ()), *pod.moved_claims]
        flags = {
            "interruptible": pod.interruptible,
            "judgeAs": pod.judge_as,
            "isolated": is_private and bool(others),
        }
        return {key: flag for key, flag in flags.items() if flag} | {
            "manifest": [item, *others] if others else item
        }

    def _template(self, template: Template, choices: Combination) -> Template:
        for choice in choices:
            if choice.key == "namespace" and template.defaulting:  # each namespace has its own PodDefaults
                moved = self._edited(template.defaulting.pod, choice)
                template = pod_defaults.apply_again(template, moved)
        pod = template.pod
        owner = template.owner
        for choice in choices:
            pod = self._edited(pod, choice)
            owner = owner and self._edited(owner, choice)
        source = owner if template.source is template.owner else template.source
        return replace(template, pod=pod, owner=owner, source=source)

    def _edited(self, item: Json, choice: Choice) -> Json:
        if choice.key == "namespace":
            return changed(item, ["metadata", "namespace"], choice.value)
        path = _path_to_spec(item)
        spec = mapping(item, *path)
        if choice.key == "gpu" and choice.value is None:
            return changed(item, path, _without_accelerators(spec))
        if choice.key not in CHOSEN_FIELDS:
            return changed(
                item, path, with_limits(spec, None, choice.value) if maps(spec, "containers") else spec
            )
        value = self.marked(choice.value)
        if choice.key == "tolerations":
            value = [*(value or ()), *filter(_is_from_a_controller, maps(spec, "tolerations"))] or None
        spec = changed(spec, [choice.key], value)
        if choice.key == "nodeName":
            spec.places["nodeName"] = self.at  # type: ignore[attr-defined]
        return changed(item, path, spec)

    def _claims_in(self, namespace: str) -> tuple[Json, ...]:
        """Return the workload's claims, which move with its pods."""
        homes = {namespace_of(pod.manifest) for pod in self.written}
        claims = (
            item for item in self.own.objects if item["kind"] in _CLAIMS and namespace_of(item) in homes
        )
        return tuple(changed(item, ["metadata", "namespace"], namespace) for item in claims)


def _path_to_spec(item: Json) -> list[str]:
    if item["kind"] == "Pod":
        return ["spec"]
    if item["kind"] == "CronJob":
        return ["spec", "jobTemplate", "spec", "template", "spec"]
    return ["spec", "template", "spec"]


def _without_accelerators(spec: Json) -> Json:
    for key in spec.keys() & {"containers", "initContainers"}:
        containers = maps(spec, key)
        for index, container in enumerate(containers):
            for path in _accelerator_paths(container):
                containers[index] = changed(containers[index], path, None)
        if containers:
            spec = changed(spec, [key], containers)
    return spec


def _accelerator_paths(container: Json) -> Iterator[list[str]]:
    for side in ("requests", "limits"):
        for name in filter(is_accelerator, mapping(container, "resources", side)):
            yield ["resources", side, name]


def _is_from_a_controller(toleration: Json) -> bool:
    at = place(toleration)
    return bool(at.note) and not at.file


def _without_commands(container: Json) -> Json:
    return {key: value for key, value in container.items() if key not in _NOT_SHOWN}


def _relinked(templates: list[Template]) -> list[Template]:
    """Return the templates, each with the changed forms of its siblings, which a queue admits with it."""
    by_source: dict[int, list[Template]] = {}
    for template in templates:
        by_source.setdefault(id(template.source), []).append(template)
    return [
        replace(template, siblings=tuple(by_source[id(template.source)])) if template.siblings else template
        for template in templates
    ]
