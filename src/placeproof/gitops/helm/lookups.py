"""Follows what a chart looks up in the cluster through its templates, to see whether that places a pod."""

from __future__ import annotations

import re
from itertools import chain

from placeproof.gitops.helm.chart import Chart
from placeproof.model.placement import is_placement_key, speaks_of_placement
from placeproof.model.unread import holds_governing_object

# Charts look Secrets up to keep their passwords, which do not bear on placement.
LOOKUP = re.compile(r'(?<=[\s({])lookup(?=\s+"[\w./]+"\s+"(?!Secret")\w+"\s)')
_ACTION = re.compile(r"\{\{-?\s*(.*?)\s*-?\}\}", re.DOTALL)
_OPENS = re.compile(r"(if|with|range|define|block)\b")
_DEFINES = re.compile(r'define\s+("[^"]+")')
_ASSIGNS = re.compile(r"(?:\$\w+\s*,\s*)?(\$\w+)\s*:?=|\b(?:set|merge\w*)\s+(\$\w+)")
_CHANGES_VALUES = re.compile(r"\b(set|merge\w*)\s+\(?\$?\.")
_CALL = r"\(?\s*lookup\s[^()|]*\)?"
_KEY = re.compile(r"(?m)^( *)(?:- )?([\w./-]+):")
_INCLUDED = re.compile(r"(?m)^ *\{\{-?([^}]*\b(?:include|template|tpl|toYaml)\b[^}]*)")
_POD_PARTS = ("resources", "containers", "initContainers")


def may_place_pods(chart: Chart) -> bool:
    """Return whether what is looked up reaches a placement field, or decides whether one is there."""
    helpers: set[str] = set()  # the named templates whose output depends on a lookup
    while True:
        known = len(helpers)
        if any(_places(text, helpers) for text in chart.templates.values()):
            return True
        if len(helpers) == known:
            return False


def _places(text: str, helpers: set[str]) -> bool:
    if not LOOKUP.search(text) and not any(name in text for name in helpers):
        return False
    variables: set[str] = set()
    objects: set[str] = set()  # those of them that hold a whole object
    blocks: list[tuple[re.Match[str], bool]] = []  # those that are open, each with whether it depends on one
    for action in _ACTION.finditer(text):
        code = action[1]
        if code == "end" and blocks:
            start, depends = blocks.pop()
            # Whether the object exists is settled by rendering both ways. Only its content is in doubt.
            if (
                depends
                and not _only_asks_if_there(start[1], objects)
                and _may_hold_placement(text, start, action)
            ):
                return True
            continue
        depends = bool(LOOKUP.search(action[0]) or variables.intersection(re.findall(r"\$\w+", code)))
        depends = depends or any(name in code for name in helpers if not _DEFINES.match(code))
        if depends or any(is_dependent for _, is_dependent in blocks):
            if _CHANGES_VALUES.search(code):
                return True  # any template may read that
            variables.update(filter(None, chain(*_ASSIGNS.findall(code))))
            objects.difference_update(*_ASSIGNS.findall(code))
            objects.update(re.findall(rf"^(\$\w+)\s*:=\s*{_CALL}$", code))
        if _OPENS.match(code):
            blocks.append((action, depends))
        elif depends and code.startswith("else") and blocks:
            blocks[-1] = (action, True)
        if depends:
            helpers.update(name for start, _ in blocks for name in _DEFINES.findall(start[1]))
            is_printed = not _ASSIGNS.match(code) and not _only_asks_if_there(code, objects)
            if is_printed and _is_in_placement(text, action):
                return True
    return False


def _only_asks_if_there(code: str, objects: set[str]) -> bool:
    subject = re.sub(r"^if\s+(not\s+)?", "", code)
    return subject != code and (subject in objects or re.fullmatch(_CALL, subject) is not None)


def _may_hold_placement(text: str, start: re.Match[str], end: re.Match[str]) -> bool:
    """In a template that makes pods, a part that is included from elsewhere could hold anything."""
    body = text[start.end() : end.start()]
    if speaks_of_placement(body) or any(key in _POD_PARTS for _, key in _KEY.findall(body)):
        return True
    included = _INCLUDED.finditer(text, start.end(), end.start()) if "containers:" in text else ()
    return any("env" not in _keys_above(text, action) for action in included)


def _is_in_placement(text: str, action: re.Match[str]) -> bool:
    """Return whether an action writes a placement field, resources, or a part of a pod's or a pool's spec."""
    above = _keys_above(text, action)
    document = text[: action.start()].rpartition("\n---")[2] + text[action.start() :].partition("\n---")[0]
    if above[-1:] == ["spec"] and holds_governing_object(document):
        return True
    is_pod = re.search(r"(?m)^kind: *Pod$", document) is not None
    is_in_pod_spec = above[:2] == ["spec", "template"] or (is_pod and above == ["spec"])
    return (
        (is_in_pod_spec and not _OPENS.match(action[1]))
        or "resources" in above
        or any(map(is_placement_key, above))
    )


def _keys_above(text: str, action: re.Match[str]) -> list[str]:
    """Return the keys that an action's output stands under, from the nearest outwards."""
    line = text[: action.start(1)].rpartition("{{")[0].rpartition("\n")[2]
    shift = re.search(r"\bn?indent (\d+)", action[1])
    depth = len(line) - len(line.lstrip()) + (1 if line.strip() else 0)
    depth = int(shift[1]) if shift and not line.strip() else depth
    above = []
    for indent, key in reversed(_KEY.findall(text[: action.start()])):
        if len(indent) < depth:
            above.append(key)
            depth = len(indent)
    return above
