"""Kyverno's policies, cut down to the part that one run of the CLI must see."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from placeproof.admission import matching
from placeproof.admission.kyverno import rules
from placeproof.admission.request import AdmissionPolicy
from placeproof.data import Json, dig, mapping, maps, plain
from placeproof.model import parameters, podspec
from placeproof.model.labels import selects
from placeproof.model.objects import WORKLOAD_KINDS, is_builtin_workload, namespace_of
from placeproof.model.remarks import Effect, Remark

CONFIG_MAPS = "placeproofConfigMaps"  # a variable under `request`, which holds them by namespace/name
_OWN_NAMESPACE = re.compile(r"\{\{\s*request\.(object\.metadata\.)?namespace\s*\}\}")
_ADD_CONFIG_MAP = "Add it to the cluster's objects."


@dataclass(frozen=True, eq=False)
class KyvernoPolicy(AdmissionPolicy):
    is_mutating: bool

    @property
    def can_run(self) -> bool:
        raise NotImplementedError

    @property
    def could(self) -> Effect:
        return Effect.ANY if self.is_mutating else Effect.KEEP_OFF

    @property
    def is_cel(self) -> bool:
        return isinstance(self, CelPolicy)

    @property
    def ignores_errors(self) -> bool:
        return bool(dig(self.item, "spec", "failurePolicy") == "Ignore")

    @cached_property
    def references(self) -> list[parameters.ParameterReference]:
        """Return the ConfigMaps that it reads."""
        return list(parameters.references_in(self.item.get("spec")))

    def doubts(self, item: Json, namespace_labels: Json, config_maps: Mapping[str, Json]) -> Iterator[Remark]:
        """Yield a note for each part of the policy that could match an object, and that cannot be run."""
        raise NotImplementedError

    def enforces(self, rule_name: str, namespace_labels: Json) -> bool:
        return True

    def _reaches(self, item: Json) -> bool:
        is_namespaced = self.item["kind"] == "Policy" or self.item["kind"].startswith("Namespaced")
        return not is_namespaced or namespace_of(self.item) == namespace_of(item)


@dataclass(frozen=True, eq=False)
class ClassicPolicy(KyvernoPolicy):
    """The mutating rules, or the enforced validating rules, of a ClusterPolicy or a Policy."""

    rules: tuple[Json, ...]  # as written, with those that cannot be run

    @property
    def can_run(self) -> bool:
        return not all(self._obstacles)

    @cached_property
    def _generated(self) -> tuple[str, ...]:
        return rules.generated_kinds(self.item)

    @cached_property
    def _obstacles(self) -> list[str]:
        if dig(self.item, "spec", "webhookConfiguration", "matchConditions"):
            return ["is under the webhook's matchConditions"] * len(self.rules)  # the CLI ignores those
        return list(map(rules.obstacle, self.rules))

    @cached_property
    def _config_maps(self) -> list[list[str]]:
        return [
            [_path(entry) for key, entry in rules.entries(rule) if key == "configMap"] for rule in self.rules
        ]

    @cached_property
    def _matched(self) -> dict[tuple[str, str], bool]:
        return {}

    def could_match(self, item: Json, namespace_labels: Json) -> bool:
        key = (item["kind"], namespace_of(item))
        if key not in self._matched:
            matches = (
                rules.could_match(rule, self._generated, item, namespace_labels) for rule in self.rules
            )
            self._matched[key] = self._reaches(item) and any(matches)
        return self._matched[key]

    def doubts(self, item: Json, namespace_labels: Json, config_maps: Mapping[str, Json]) -> Iterator[Remark]:
        for rule, obstacle, written in zip(self.rules, self._obstacles, self._config_maps, strict=True):
            paths = [_OWN_NAMESPACE.sub(namespace_of(item), path) for path in written]
            missing = [path for path in paths if "{{" not in path and path not in config_maps]
            if not (obstacle or missing):
                continue
            if rules.could_match(rule, self._generated, item, namespace_labels, by_labels=True):
                subject = f"has a rule, {rule.get('name')!r}, that"
                part = {**rule, "reads": [dig(config_maps.get(path), "data") for path in paths]}
                if obstacle:
                    yield self.doubt(f"{subject} {obstacle}, so it is not run", part=part)
                else:
                    clause = f"{subject} reads the ConfigMap {missing[0]}, which is not given"
                    yield self.doubt(clause, _ADD_CONFIG_MAP, part=part)

    def enforces(self, rule_name: str, namespace_labels: Json) -> bool:
        name = re.sub("^autogen-(cronjob-)?", "", rule_name)
        named = [rule for rule in self.rules if rule.get("name") in (name, rule_name)] or self.rules
        return any(rules.is_enforced(rule, mapping(self.item, "spec"), namespace_labels) for rule in named)


@dataclass(frozen=True, eq=False)
class CelPolicy(KyvernoPolicy):
    """A MutatingPolicy, a ValidatingPolicy or an ImageValidatingPolicy."""

    @cached_property
    def _obstacle(self) -> str:
        if "ImageValidating" in self.item["kind"]:
            return "checks signatures in a registry"
        return rules.cel_obstacle(self.item)

    @property
    def can_run(self) -> bool:
        return not self._obstacle

    def could_match(self, item: Json, namespace_labels: Json) -> bool:
        constraints = mapping(self.item, "spec", "matchConstraints")
        chosen = dig(self.item, "spec", "autogen", "podControllers", "controllers")
        is_generated = item["kind"] in WORKLOAD_KINDS and (
            chosen is None or matching.plural_of(item["kind"]) in chosen
        )
        forms = [item, {"apiVersion": "v1", "kind": "Pod"}] if is_generated else [item]
        return self._reaches(item) and any(
            matching.constrains(constraints, own, namespace_labels) for own in forms
        )

    def doubts(self, item: Json, namespace_labels: Json, config_maps: Mapping[str, Json]) -> Iterator[Remark]:
        selector = mapping(self.item, "spec", "matchConstraints", "objectSelector")
        if not selects(selector, podspec.labels(item)):
            return
        if self._obstacle:
            yield self.doubt(f"{self._obstacle}, so it is not run")
        elif not is_builtin_workload(item):
            yield self.doubt(f"could match a {item['kind']}, and Kyverno's CLI does not know that kind")


def emptiness(item: Json) -> Iterator[Remark]:
    """Yield a note if a policy selects nothing, as after a misspelt key. The CLI would never be shown it."""
    if item["kind"] in ("ClusterPolicy", "Policy"):
        key = "rules"
        is_empty = not maps(item, "spec", key) and dig(item, "spec", key) != []
    elif item["kind"].endswith(("MutatingPolicy", "ValidatingPolicy")):
        key = "matchConstraints.resourceRules"
        is_for_json = dig(item, "spec", "evaluation", "mode") == "JSON"
        is_empty = not maps(item, "spec", *key.split(".")) and not is_for_json
    else:
        return
    if is_empty:
        yield AdmissionPolicy(item, item).doubt(f"has no list under spec.{key}", "Correct it.")


def of_classic(item: Json) -> Iterator[KyvernoPolicy]:
    spec = mapping(item, "spec")
    if spec.get("admission") is False:
        return
    written = maps(spec, "rules")
    mutating = tuple(rule for rule in written if rules.mutates(rule) or not _is_understood(rule))
    validating = tuple(rule for rule in written if rules.is_enforced(rule, spec))
    for is_mutating, own in ((True, mutating), (False, validating)):
        if own:
            body = _body(item)
            body["spec"]["rules"] = [_with_config_maps(rule) for rule in own if not rules.obstacle(rule)]
            body["spec"]["background"] = False  # or the CLI refuses variables that only admission has
            body["spec"].pop("mutateExistingOnPolicyUpdate", None)
            if not rules.generated_kinds(item):  # a rule that was left out may be the reason
                body["metadata"]["annotations"] = {rules.AUTOGEN: "none"}
            yield ClassicPolicy(item, body, is_mutating, own)


def of_cel(item: Json) -> Iterator[KyvernoPolicy]:
    spec = mapping(item, "spec")
    is_mutating = item["kind"].endswith("MutatingPolicy")
    is_validating = item["kind"].endswith("ValidatingPolicy")
    if dig(spec, "evaluation", "admission", "enabled") is False or spec.get("targetMatchConstraints"):
        return
    if is_mutating or (is_validating and "Deny" in (matching.texts(spec, "validationActions") or ["Deny"])):
        yield CelPolicy(item, _body(item), is_mutating)


def _is_understood(rule: Json) -> bool:
    """A rule with a misspelt key goes to the CLI, which says what is wrong with it."""
    return any(key in rule for key in ("mutate", "validate", "generate", "verifyImages"))


def _body(item: Json) -> Json:
    metadata = {"name": str(dig(item, "metadata", "name"))}
    if item["kind"] == "Policy" or item["kind"].startswith("Namespaced"):
        metadata["namespace"] = namespace_of(item)
    autogen = dig(item, "metadata", "annotations", rules.AUTOGEN)
    annotations = {rules.AUTOGEN: autogen} if autogen else {}
    spec = plain(mapping(item, "spec"))
    return {
        "apiVersion": item["apiVersion"],
        "kind": item["kind"],
        "metadata": {**metadata, "annotations": annotations},
        "spec": spec,
    }


def _with_config_maps(rule: Json) -> Json:
    """The CLI never loads a ConfigMap, and says nothing. So each is read from a variable instead."""
    own: Json = plain(rule)
    for key, entry in list(rules.entries(own)):
        if key == "configMap":
            entry["variable"] = {"value": f'{{{{ request.{CONFIG_MAPS}."{_path(entry)}" }}}}'}
            del entry["configMap"]
    return own


def _path(entry: Json) -> str:
    return f"{dig(entry, 'configMap', 'namespace') or 'default'}/{dig(entry, 'configMap', 'name')}"
