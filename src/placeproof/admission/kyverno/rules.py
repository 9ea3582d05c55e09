"""The rules of Kyverno's ClusterPolicy and Policy: what each could match, and whether it can be run.

The real CLI decides what matches. This only keeps it from running for nothing, and says which rules
that cannot be run could have mattered.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from placeproof.admission import matching
from placeproof.data import Json, dig, mapping, maps
from placeproof.model import podspec
from placeproof.model.labels import selects
from placeproof.model.objects import WORKLOAD_KINDS, namespace_of

AUTOGEN = "pod-policies.kyverno.io/autogen-controllers"
_CALLS = {"apiCall": "an API", "globalReference": "an API", "imageRegistry": "a registry"}
_USERS = ("subjects", "roles", "clusterRoles")
_USER_VARIABLE = re.compile(
    r"request\.(userInfo|roles|clusterRoles|dryRun)|(?<![\w.\"/])serviceAccountName(space)?\b(?!\\?[\")]|:)"
)
_CEL_CALL = re.compile(
    r"(?<![.\w])(http|globalContext|authorizer)\b|\bGetMetadata\b|(?<![.\w])resource\b(?!\s*\.\s*Get\b)"
)
_CEL_GET = re.compile(r"""\bresource\s*\.\s*Get\s*\((?!\s*["']v1["']\s*,\s*["']configmaps["'])""")
_CEL_USER = re.compile(r"\b(userInfo|dryRun)\b")


def mutates(rule: Json) -> bool:
    return "mutate" in rule and not dig(rule, "mutate", "targets")


def is_enforced(rule: Json, spec: Json, namespace_labels: Json | None = None) -> bool:
    """Return whether a rule can refuse an object in a namespace, or in any namespace if none is given."""
    checks = [*maps(rule, "verifyImages"), *filter(None, [mapping(rule, "validate")])]
    for check in checks:
        actions = [check.get("failureAction") or spec.get("validationFailureAction")]
        overrides = maps(check, "failureActionOverrides") or maps(spec, "validationFailureActionOverrides")
        if namespace_labels is None:
            actions += (override.get("action") for override in overrides)
        else:
            chosen = [own.get("action") for own in overrides if _covers_namespace(own, namespace_labels)]
            actions = chosen[:1] or actions
        if "enforce" in (str(action).lower() for action in actions):
            return True
    return False


def obstacle(rule: Json) -> str:
    """Return a clause that says why a rule cannot be run offline, or nothing if it can."""
    for key, _ in entries(rule):
        if key in _CALLS:
            return f"calls {_CALLS[key]}"
    if rule.get("verifyImages") or dig(rule, "validate", "manifests"):
        return "checks signatures in a registry"
    if dig(rule, "validate", "cel", "paramKind"):
        return "reads its parameters from an API"
    filters = (*_filters(mapping(rule, "match")), *_filters(mapping(rule, "exclude")))
    if any(own.get(key) for own in filters for key in _USERS) or _USER_VARIABLE.search(json.dumps(rule)):
        return "depends on who creates the object"
    return cel_obstacle(rule)


def cel_obstacle(policy: Json) -> str:
    for expression in matching.expressions(policy):
        code = matching.without_strings(expression)
        if _CEL_CALL.search(code) or _CEL_GET.search(expression):
            return "calls an API or a registry"
        if _CEL_USER.search(code):
            return "depends on who creates the object"
    return ""


def entries(value: Any) -> Iterator[tuple[str, Json]]:
    """Yield each entry of each `context` in a rule, once for each of its keys."""
    if isinstance(value, list):
        for inner in value:
            yield from entries(inner)
    elif isinstance(value, dict):
        for entry in maps(value, "context"):
            yield from ((key, entry) for key in entry)
        for inner in value.values():
            yield from entries(inner)


def kinds_of(rule: Json) -> list[str]:
    """Return the kinds that a rule names, without their groups and versions. A subresource is left out."""
    written = (
        kind for own in _filters(mapping(rule, "match")) for kind in matching.texts(own, "resources", "kinds")
    )
    return [kind for kind in map(bare_kind, written) if kind]


def generated_kinds(policy: Json) -> tuple[str, ...]:
    """Return the controllers to which Kyverno extends a policy's rules on pods."""
    for rule in maps(policy, "spec", "rules"):
        mutations = (mapping(rule, "mutate"), *maps(rule, "mutate", "foreach"))
        if "generate" in rule or any(mutation.get("patchesJson6902") for mutation in mutations):
            return ()
        for own in (*_filters(mapping(rule, "match")), *_filters(mapping(rule, "exclude"))):
            resources = mapping(own, "resources")
            kinds = list(map(bare_kind, matching.texts(resources, "kinds")))
            is_mixed = "Pod" in kinds and len(kinds) > 1
            if is_mixed or any(resources.get(key) for key in ("name", "names", "selector", "annotations")):
                return ()
    chosen = str(dig(policy, "metadata", "annotations", AUTOGEN) or "all")
    return tuple(kind for kind in WORKLOAD_KINDS if chosen == "all" or kind in chosen.split(","))


def could_match(
    rule: Json, generated: tuple[str, ...], item: Json, namespace_labels: Json, *, by_labels: bool = False
) -> bool:
    """Return whether a rule could match the creation of an object. `by_labels` counts its own labels too."""
    kinds = {item["kind"], "Pod"} if item["kind"] in generated else {item["kind"]}

    def fits(own: Json) -> bool:
        resources = mapping(own, "resources")
        selector = mapping(resources, "selector")
        is_selected = not by_labels or "*" in str(selector) or selects(selector, podspec.labels(item))
        return is_selected and _fits(resources, kinds, item, namespace_labels)

    def excludes(own: Json) -> bool:
        resources = mapping(own, "resources")
        is_plain = own.keys() <= {"resources"} and resources.keys() <= {"kinds", "namespaces"}
        return bool(resources) and is_plain and _fits(resources, kinds, item, namespace_labels)

    match = mapping(rule, "match")
    exclude = mapping(rule, "exclude")
    if any(map(excludes, maps(exclude, "any") or [exclude])):
        return False
    return all(map(fits, maps(match, "all"))) if match.get("all") else any(map(fits, _filters(match)))


def _fits(resources: Json, kinds: set[str], item: Json, namespace_labels: Json) -> bool:
    named = [bare_kind(kind) for kind in matching.texts(resources, "kinds")]
    selector = mapping(resources, "namespaceSelector")
    return (
        any(matching.fits_any(named, kind) for kind in kinds)
        and matching.fits_any(matching.texts(resources, "operations"), "CREATE")
        and matching.fits_any(matching.texts(resources, "namespaces"), namespace_of(item))
        and ("*" in str(selector) or selects(selector, namespace_labels))
    )


def _covers_namespace(override: Json, labels: Json) -> bool:
    name = labels["kubernetes.io/metadata.name"]
    patterns = matching.texts(override, "namespaces")
    is_named = any(fnmatchcase(name, pattern) for pattern in patterns)
    if "namespaceSelector" not in override:
        return is_named
    return (is_named or not patterns) and selects(mapping(override, "namespaceSelector"), labels)


def _filters(match: Json) -> list[Json]:
    return [*maps(match, "any"), *maps(match, "all")] or [match]


def bare_kind(written: str) -> str:
    """Return the Pod of Pod, v1/Pod or */v1/Pod, and nothing for Pod/exec or Pod.exec."""
    parts = written.split("/")
    if parts[-1] == "*" or (parts[-1][:1].isupper() and "." not in parts[-1]):
        return parts[-1] if len(parts) == 1 or not parts[-2][:1].isupper() else parts[-2]
    return parts[-1] if parts[-1].startswith("*") else ""
