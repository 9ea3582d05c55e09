"""Decides whether a placeholder that is left in a chart's values could change where pods go.

One that the chart only copies shows in its output, where it is judged by its field. One that the chart tests
leaves no trace there. If the chart only asks whether it is empty, it is rendered each way.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from placeproof.data import Json, copy, fingerprint, leaves
from placeproof.errors import InputError
from placeproof.files import placeholders
from placeproof.files.variables import PLACEHOLDER
from placeproof.gitops.helm import output, running
from placeproof.gitops.helm.chart import Chart
from placeproof.gitops.helm.origins import Origins
from placeproof.gitops.helm.release import Release, Values
from placeproof.gitops.helm_values import overlay
from placeproof.model.classify import Role, classify, may_hold_pod
from placeproof.model.placement import is_placement_key, placement_field_in
from placeproof.model.remarks import Ledger
from placeproof.model.template import Unfilled
from placeproof.model.unread import holds_governing_object, holds_limits, title

_CREDENTIAL = re.compile(r"password|passwd|token|secret|credential|(api|access|private|license)_?key", re.I)
_TESTS = r"\b(if|eq|ne|lt|le|gt|ge|ternary|has|hasPrefix|hasSuffix|contains|semverCompare|empty)\b"
_COMPARISONS = re.compile(r"\b(eq|ne|has|hasKey|hasPrefix|hasSuffix|contains|regexMatch|index|get|pluck)\b")
# With any other word, an action may compare a value, convert it, or hand it on.
_LOGIC = {"if", "else", "and", "or", "not", "empty"}
_COPYING = _LOGIC | set(
    """
    with default coalesce required ternary quote squote print printf cat toString toYaml toJson tpl b64enc
    indent nindent trim trimSuffix trimPrefix trunc replace lower upper true false nil
    """.split()  # noqa: SIM905
)
_NO_FUNCTION = re.compile(r"""(?s)/\*.*?\*/|"(\\.|[^"\\])*"|`[^`]*`|[.$]\w*""")
_OTHER_HELPER = re.compile(
    r'\binclude\s+"[^"]*"\s+[.$](?![\w.])|\binclude\s+"[\w.-]*tplvalues\.render"\s+\(\s*dict'
)
_DEFINE = re.compile(r'\{\{-?\s*define\s+("[^"]*")')
RESTARTS = re.compile("(?i)checksum|hash|rollme|restarted|timestamp")  # annotations that only restart pods
_MOST_TRIED = 3  # of unknown values that a chart tests. Each doubles the runs of Helm
_Setting = tuple[tuple[str, ...], str]  # the path of a value, and its text
_ACTION = re.compile(r"\{\{.*?\}\}", re.DOTALL)


def left_in(release: Release) -> list[Unfilled]:
    merged: Json = {}
    for values in release.values:
        for document in _maps_in(values):
            merged = overlay(merged, document)
    parameters = [_parameter(flag) for flag in release.flags]
    return list(placeholders.left_in([merged, copy(parameters, at=release.at), _unparsed(release)]))


def _maps_in(values: Values) -> list[Json]:
    return [document for document in values.documents if isinstance(document, dict)]


def _unparsed(release: Release) -> list[str]:
    """Return the values that are no map. A placeholder may stand for a whole part of them."""
    return [values.text for values in release.values if not _maps_in(values)]


def _parameter(flag: str) -> Json:
    """Return a --set flag as a map, to look for placeholders in."""
    if not flag.startswith("--set"):
        return {}
    _, path, value = flag.split("=", 2)
    *outer_keys, last_key = re.split(r"(?<!\\)\.", path)
    nested: Json = {last_key: value}
    for key in reversed(outer_keys):
        nested = {key: nested}
    return nested


def deciding(release: Release, left: list[Unfilled], printed: str) -> Iterator[Unfilled]:
    """Yield the unknown values that the chart may act on."""
    chart = release.chart
    templates = "\n".join(chart.templates.values())
    conditions = _conditions(chart)
    in_values = (own for text in running.texts(release) for own in _ACTION.findall(text) if ".Values" in own)
    named = "\n".join([templates, conditions, *in_values])
    is_tested = cache(partial(_is_tested, release))
    is_compared = cache(partial(_is_compared, chart))
    for entry in left:
        # A key that is not known may be any key, such as "tolerations".
        is_key = entry.text in entry.path and PLACEHOLDER.fullmatch(entry.text)
        if is_key and (entry.text == entry.path[0] or entry.text not in printed):
            yield entry
            continue
        if any(map(is_placement_key, entry.path)):
            if entry.text not in printed:
                yield entry
            continue
        is_hidden = PLACEHOLDER.fullmatch(entry.text) and entry.text not in printed
        if entry.path and is_hidden and _is_compared_unnamed(chart, entry.path):
            yield entry
            continue
        if entry.path and entry.path[-1] not in named:  # the searches below are slow, and need its key
            continue
        if entry.path and not _CREDENTIAL.search(entry.path[-1]) and is_compared(entry.path):
            yield entry
            continue
        is_whole = not entry.name or PLACEHOLDER.fullmatch(entry.text)
        if not is_whole or not entry.path or _CREDENTIAL.search(entry.path[-1]):
            continue
        key = rf"[.\"]{re.escape(entry.path[-1])}\b"
        is_converted = entry.text not in printed and re.search(key, templates)
        if is_converted or is_tested(entry.path):
            yield entry


def _is_compared_unnamed(chart: Chart, path: tuple[str, ...]) -> bool:
    """Return whether a chart may compare a value that no template names: by its map, or in another file."""
    if _CREDENTIAL.search(path[-1]):
        return False
    others = (own for name, own in chart.files.items() if name not in chart.templates and b".Values." in own)
    for content in others:
        actions = _ACTION.findall(content.decode(errors="replace"))
        if any(re.search(_by_key(path), own) and re.search(_TESTS, own) for own in actions):
            return True
    if len(path) < 2:
        return False
    by_map = rf"\b(range|index|get)\s[^{{}}]*?{_by_key(path[:-1])}"
    walking = (text for text in chart.templates.values() if path[-2] in text and re.search(by_map, text))
    return any(re.search(r"\{\{[^{}]*\b(eq|ne)\s", text) and _bears_on_placement(text) for text in walking)


def _is_tested(release: Release, path: tuple[str, ...]) -> bool:
    if re.search(rf"[.\"]{re.escape(path[-1])}\b", _conditions(release.chart)):
        return True
    test = re.compile(rf"{_TESTS}|\bwith\s+\$?{_by_key(path)}")
    return any(map(test.search, _uses(release, path))) or _is_compared_through_helper(release.chart, path)


def decide_nothing(forms: Sequence[Release], tested: list[Unfilled], printed: str, origins: Origins) -> bool:
    """Return whether the same objects are placed alike, whichever of some unknown values are empty.

    `forms` holds the release as it is installed, and then as it may be too, such as in an upgrade.
    """
    # Two values of one name may differ, since what is worked out from an unknown keeps its name.
    settings = sorted({(entry.path, entry.text) for entry in tested})
    are_simple = (_is_only_tried_for_truth(forms[0], entry, printed) for entry in tested)
    if len(settings) > _MOST_TRIED or PLACEHOLDER.search(str(_unparsed(forms[0]))) or not all(are_simple):
        return False

    def outcome(release: Release, empty: Collection[_Setting]) -> set[str] | None:
        with suppress(InputError):  # it could not be installed so
            text = running.template(running.without_chance(_emptied(release, empty)))
            return _marks(output.objects_in(text, origins, Ledger()))
        return None

    installed = outcome(forms[0], ())
    if installed is None:
        return False
    for release in forms:
        expected = outcome(release, ()) or installed
        for count in range(1, len(settings) + 1):
            for empty in itertools.combinations(settings, count):
                if outcome(release, empty) not in (None, expected):
                    return False
    return True


def _emptied(release: Release, empty: Collection[_Setting]) -> Release:
    flags = []
    for flag in release.flags:
        is_empty = any((path, parent[key]) in empty for path, parent, key in leaves(_parameter(flag)))
        flags.append(PLACEHOLDER.sub("", flag) if is_empty else flag)
    given = []
    for values in release.values:
        if not PLACEHOLDER.search(values.text):
            given.append(values)
            continue
        # Kustomize merges its documents in a way of its own, so only the text says what Helm gets.
        parsed = _maps_in(Values.of_text(values.text, Path(values.name))) or _maps_in(values)
        document = copy(parsed[0])
        for path, parent, key in leaves(document):
            if (path, parent[key]) in empty:
                parent[key] = ""
        given.append(Values.of_map(document))
    return replace(release, flags=flags, values=given)


def _marks(items: list[Json]) -> set[str]:
    """Return all that places pods, the annotations that rules select them by, and the pods in ConfigMaps."""
    marks = {running.key(item) for item in items if classify(item) is not Role.HARMLESS}
    for item in items:
        if may_hold_pod(item) or (item["kind"] == "ConfigMap" and placement_field_in(item)):
            marks.add(fingerprint(item))
        if classify(item) is Role.MAKES_PODS:
            for path, parent, key in leaves(item):
                if "annotations" in path and not RESTARTS.search(path[-1]):
                    marks.add(fingerprint([title(item), path, PLACEHOLDER.sub("", str(parent[key] or ""))]))
    return marks


def _is_only_tried_for_truth(release: Release, entry: Unfilled, printed: str) -> bool:
    """Return whether a chart at most asks if a value is empty, so that two renders show all it can do."""
    chart = release.chart
    if not entry.name or not entry.path or any(map(is_placement_key, entry.path)):
        return False
    if entry.text in entry.path or not PLACEHOLDER.fullmatch(entry.text):
        return False
    key = rf"[.\"]{re.escape(entry.path[-1])}\b"
    if any(
        test(chart, entry.path) for test in (_is_compared, _is_compared_through_helper, _is_compared_unnamed)
    ):
        return False
    if re.search(key, _conditions(chart)):
        return False
    for action in _uses(release, entry.path):
        words = set(re.findall(r"[A-Za-z]\w*|=", _NO_FUNCTION.sub("", _OTHER_HELPER.sub("", action))))
        is_declared = re.match(rf"\{{\{{-?\s*\$\w+\s*:=.*{_by_key(entry.path)}", action)
        if is_declared and action in _followed(release, entry.path):
            words.remove("=")
        allowed = _LOGIC | {"default", "true", "false"} if "if" in words else _COPYING
        if re.search(r"\.Files\b", action) or not words <= allowed:
            return False
        if "if" not in words and entry.text not in printed:
            return False
    return True


def _uses(release: Release, path: tuple[str, ...]) -> Iterator[str]:
    """Yield the actions that may use a value, by its last key or through a variable."""
    key = re.compile(rf"[.\"]{re.escape(path[-1])}\b")
    for text in (own for own in running.texts(release) if path[-1] in own and "{{" in own):
        # Values may hold templates too. Those that never name .Values are for another program.
        is_template = text in release.chart.templates.values()
        for action in filter(key.search, _ACTION.findall(text)):
            if is_template or ".Values" in action:
                yield action
    yield from _followed(release, path)


def _followed(release: Release, path: tuple[str, ...]) -> Iterator[str]:
    """Yield the actions with a variable that holds a value, in the templates that bear on placement."""
    for text in release.chart.templates.values():
        for name in re.findall(rf"(\$\w+)\s*:=[^{{}}]*?{_by_key(path)}", text):
            if _bears_on_placement(text):
                yield from (own for own in _ACTION.findall(text) if re.search(rf"\{name}\b", own))


def _by_key(path: tuple[str, ...]) -> str:
    # A subchart sees its values without the keys that lead to it.
    endings = [re.escape(".".join(path[start:])) for start in range(len(path))]
    return rf"\.Values\.(?:{'|'.join(endings)})\b(?!\.)"


def _is_compared_through_helper(chart: Chart, path: tuple[str, ...]) -> bool:
    """Return whether a chart compares the result of a named template that may give a value."""
    bodies: dict[str, str] = {}
    for text in chart.templates.values():
        _, *parts = _DEFINE.split(text)
        bodies |= zip(parts[::2], parts[1::2], strict=True)
    giving = re.compile(rf"\{{\{{(?!-?\s*(?:else )?if\b)[^{{}}]*?{_by_key(path)}")
    names = [name for name, body in bodies.items() if giving.search(body)]
    for name in names:
        names += [outer for outer, body in bodies.items() if name in body and outer not in names]
    comparison = r"\b(eq|ne|has|hasPrefix|hasSuffix|contains|regexMatch)\b"
    actions = (action for text in chart.templates.values() for action in _ACTION.findall(text))
    calls = (action for action in actions if any(name in action for name in names))
    return any(re.search(comparison, _NO_FUNCTION.sub("", action)) for action in calls)


def _conditions(chart: Chart) -> str:
    about = b"\n".join(content for name, content in chart.files.items() if name.endswith("Chart.yaml"))
    return "\n".join(re.findall(r"condition:.*", about.decode(errors="replace")))


def _is_compared(chart: Chart, path: tuple[str, ...]) -> bool:
    """Return whether a template that bears on placement compares a value, by key or through a variable."""
    outer = [re.escape(".".join(path[start:end])) for end in range(len(path)) for start in range(end)]
    in_outer = rf"\b(range|with)\s[^{{}}]*?\.Values\.(?:{'|'.join(outer)})\b(?!\.)"
    by_key = _by_key(path)
    for text in chart.templates.values():
        if outer and re.search(in_outer, text) and _bears_on_placement(text):
            own_key = rf"[.\"]{re.escape(path[-1])}\b"
            if any(
                re.search(own_key, action) and _COMPARISONS.search(action) for action in _ACTION.findall(text)
            ):
                return True
        if re.search(by_key, text) and _bears_on_placement(text):
            variables = re.findall(rf"(\$\w+)\s*:?=[^{{}}]*?{by_key}", text)
            variables += re.findall(rf"(\$\w+)\s*,\s*\$\w+\s*:=[^{{}}]*?{by_key}", text)
            # Inside a `range` or a `with`, the value is the dot.
            dot = (
                [r"(?<![\w)$])\.(?![A-Z])"] if re.search(rf"\b(range|with)\s[^{{}}]*?{by_key}", text) else []
            )
            use = re.compile("|".join([by_key, *dot, *(rf"{re.escape(name)}\b" for name in variables)]))
            if any(use.search(action) and _COMPARISONS.search(action) for action in _ACTION.findall(text)):
                return True
    return False


def _bears_on_placement(template: str) -> bool:
    if ".Files" in template or holds_governing_object(template) or holds_limits(template):
        return True
    return placement_field_in({"text": template}) is not None
