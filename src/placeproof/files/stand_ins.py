"""Makes a discovered template fit to be judged, where what it leaves open has no bearing on placement.

No one has said how such a file is filled in, so the notations of scripts and of Jinja count as placeholders.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from placeproof.data import Json, copy, leaves, mapping, maps, place
from placeproof.errors import InputError
from placeproof.files.placeholders import ANY_NAME, as_name, bears_on_placement
from placeproof.files.variables import PLACEHOLDER
from placeproof.model import podspec
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.objects import group_of
from placeproof.model.placement import is_placement_key
from placeproof.model.remarks import Doubt, Effect
from placeproof.model.template import Template, Unfilled

T = TypeVar("T")
UNWRITTEN = "UNWRITTEN_FILE"  # a key of each ConfigMap or Secret whose other keys are not known
_BARE_JINJA = re.compile(r"(?m)(^ *(?:- +)*(?:[\w./-]+: +)?(?<=[:-] ) *)\{\{(?P<name>[^{}\n]*)\}\}")
_OTHER_NOTATION = re.compile(r"\{\{[^{}]*\}\}|\$\([\w.]+\)|\$[A-Za-z_]\w*|<[\w -]+>")
_CAPITALS = re.compile(
    r"(?<![\w${])_*[A-Z][A-Z0-9]*_[A-Z0-9_]*[A-Z0-9]_*(?![\w}])"
)  # no valid name has these
_NAMES = (*ANY_NAME, "generateName", "namespace", "claimName", "storageClassName")
_NUMBER = re.compile(r".*[rR]eplicas|.*Executors|instances|parallelism|completions|containerPort|port")
_OF_A_QUEUE = re.compile("queue|kueue|volcano|yunikorn|kai\\.|runai", re.IGNORECASE)


def parsed(text: str, parse: Callable[[str], T]) -> T:
    """Parse YAML. If it is none because values start with Jinja's braces, those become placeholders."""
    try:
        return parse(text)
    except InputError as error:
        if "{%" in text or not _BARE_JINJA.search(text):
            raise
        try:
            return parse(_BARE_JINJA.sub(lambda match: match[1] + _placeholder(match["name"]), text))
        except InputError:
            raise error from None


def in_one_notation(item: Json) -> Json:
    """Return an object in whose names and placement fields each placeholder is written as ${name}."""
    is_wanted = classify(item) is Role.MAKES_PODS or item["kind"] == "PodDisruptionBudget"
    if not is_wanted or group_of(item) == "argoproj.io":  # Argo fills its own
        return item
    item = copy(item)
    for path, parent, key in leaves(item):
        is_name = key in _NAMES and "env" not in path and not any(map(is_placement_key, path))
        if isinstance(parent[key], str) and (is_name or bears_on_placement(path)):
            parent[key] = _OTHER_NOTATION.sub(lambda match: _placeholder(match[0]), parent[key])
            if (is_name and key != "name") or path[-2:] == ("metadata", "name"):
                parent[key] = _CAPITALS.sub(lambda match: _placeholder(match[0]), parent[key])
    return item


def behind(refusal: str, template: Template) -> list[Unfilled]:
    """Return the placeholders for which the API server may refuse a pod."""
    has_other_cause = re.search("unknown field|no PriorityClass with name", refusal)
    bearing = [own for own in template.unfilled if not has_other_cause or bears_on_placement(own.path)]
    return shown_by(refusal, template) or bearing


def shown_by(refusal: str, template: Template) -> list[Unfilled]:
    """Return those that a refusal points at: it quotes one, or finds text in place of a map."""
    for quoted in re.findall(r'[vV]alue:? "((?:\\.|[^"\\])*)"', refusal):
        text = quoted.replace("\\u003c", "<").replace("\\u003e", ">")
        if found := re.search(r"[{<$%@]+\W*\w+", text) or _CAPITALS.search(text):
            return [Unfilled(_placeholder(found[0])[2:-1], text, (), template.at)]
    return list(template.unfilled) if "cannot unmarshal string" in refusal else []


def doubt_about_selectors(template: Template) -> Doubt | None:
    """Return a doubt if a pod selects a valid value that looks like a placeholder, such as NODE_POOL."""
    for part in podspec.constraints(template.pod):
        for word in _CAPITALS.findall(part.text) if part.kind != "toleration" else ():
            if word not in ("ON_DEMAND", "CAPACITY_BLOCK"):
                cause = f"the {template.kind} {template.name!r} selects {word}, which may be a placeholder"
                fix = f"Write it as ${{{word}}}, and give its value under variables."
                return Doubt(Code.UNKNOWN_VALUE, cause, template.at, fix, could=Effect.MOVE)
    return None


def _placeholder(expression: str) -> str:
    name = re.sub(r"\W+", "_", expression).strip("_0123456789") or "value"
    return f"${{{name}}}"


def filled(item: Json) -> Json:
    """Return an object with a stand-in for each placeholder in a name, a label or a count."""
    if classify(item) is not Role.MAKES_PODS:
        return item
    item = copy(item)
    for path, parent, key in leaves(item):
        if not isinstance(parent[key], str) or not PLACEHOLDER.search(parent[key]):
            continue
        if any(map(is_placement_key, path)):
            is_harmless = "labelSelector" in path and "podAffinity" not in path
        else:
            is_label = path[-2:-1] in (("labels",), ("matchLabels",)) and not _OF_A_QUEUE.search(path[-1])
            is_harmless = is_label or key in _NAMES
            if _NUMBER.fullmatch(str(key)):
                parent[key] = 1
                continue
        if is_harmless:
            parent[key] = PLACEHOLDER.sub(as_name, parent[key])
    return item


def add_containers(spec: Json) -> None:
    """Give a partial pod spec a container if it has none, and each container a name."""
    if not spec.get("containers"):
        spec["containers"] = copy([{}], at=place(spec))
    for index, container in enumerate(maps(spec, "containers")):
        container["name"] = container.get("name") or f"container-{index + 1}"


def with_images(template: Template) -> Template:
    """Return a template in which each container has an image. The deployment may be what sets it."""
    if all(container.get("image") for container in podspec.containers(template.pod)):
        return template
    pod = copy(template.pod)
    owner = copy(template.owner)
    for spec in (mapping(pod, "spec"), mapping(podspec.template_of(owner) if owner else {}, "spec")):
        for container in (*maps(spec, "containers"), *maps(spec, "initContainers")):
            container["image"] = container.get("image") or "${image}"
    unfilled = Unfilled("image", "${image}", ("spec", "containers", "image"), template.at)
    return replace(template, pod=pod, owner=owner, unfilled=(*template.unfilled, unfilled))
