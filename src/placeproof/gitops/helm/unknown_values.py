"""Decides whether a placeholder that is left in a chart's values could change where pods go.

One that the chart only copies shows in its output, where it is judged by its field. One that the chart tests
leaves no trace there. If the chart only asks whether it is empty, it is rendered each way.
Charts convert credentials in many ways, so one of those is rendered with each text that it is compared with.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from placeproof.data import Json, copy, fingerprint, leaves, maps, text_at, texts_at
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
_EQUALS = re.compile(r"(?<![.$\w])(eq|ne|deepEqual|has|hasPrefix|hasSuffix|contains|regexMatch)\s")
_TEXT = re.compile(r'"[^"\n]*"')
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
    switches = _switches(chart)
    in_values = (own for text in running.texts(release) for own in _ACTION.findall(text) if ".Values" in own)
    named = "\n".join([templates, *in_values])
    is_tested = cache(partial(_is_tested, release))
    is_compared = cache(partial(_is_compared, chart))
    for entry in left:
        # A key that is not known may be any key, such as "tolerations".
        is_key = entry.text in entry.path and PLACEHOLDER.fullmatch(entry.text)
        if is_key and (entry.text == entry.path[0] or entry.text not in printed):
            yield entry
            continue
        if _is_switch(entry.path, switches):
            yield entry
            continue
        if any(map(is_placement_key, entry.path)):
            if entry.text not in printed:
                yield entry
            continue
        if _is_credential(entry.path):
            if entry.path[-1] in named and _other_values(release, entry.path):
                yield entry
            continue
        is_hidden = PLACEHOLDER.fullmatch(entry.text) and entry.text not in printed
        if entry.path and is_hidden and _is_compared_unnamed(chart, entry.path):
            yield entry
            continue
        if entry.path and entry.path[-1] not in named:  # the searches below are slow, and need its key
            continue
        if entry.path and is_compared(entry.path):
            yield entry
            continue
        is_whole = not entry.name or PLACEHOLDER.fullmatch(entry.text)
        if not is_whole or not entry.path:
            continue
        key = rf"[.\"]{re.escape(entry.path[-1])}\b"
        is_converted = entry.text not in printed and re.search(key, templates)
        if is_converted or is_tested(entry.path):
            yield entry


def _is_credential(path: tuple[str, ...]) -> bool:
    return bool(path and _CREDENTIAL.search(path[-1])) and not any(map(is_placement_key, path))


def _other_values(release: Release, path: tuple[str, ...]) -> set[str]:
    """Return the values that could send a chart's tests of a credential the other way."""
    helpers = _helpers(release.chart)
    actions = [*_uses(release, path), *_comparisons_through_helpers(release.chart, path)]
    called = (helpers.get(name, "") for action in actions for name in _TEXT.findall(action))
    actions += [own for body in called for own in _ACTION.findall(body) if _EQUALS.search(own)]
    values = (
        {""} if any(re.search(rf"{_TESTS}|\b(with|default|coalesce)\b", own) for own in actions) else set()
    )
    for action in filter(_EQUALS.search, actions):
        keys = re.findall(r'("\w+")\s+[.$("]', action.partition("(dict ")[2])  # no text to compare with
        values |= {text[1:-1] for text in _TEXT.findall(action) if text not in (*helpers, *keys)}
    if any(re.search(r"\b(lt|le|gt|ge)\s", action) for action in actions):
        values.add("999999")
    return values


def _is_compared_unnamed(chart: Chart, path: tuple[str, ...]) -> bool:
    """Return whether a chart may compare a value that no template names: by its map, or in another file."""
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
    test = re.compile(rf"{_TESTS}|\bwith\s+\$?{_by_key(path)}")
    return any(map(test.search, _uses(release, path))) or bool(
        _comparisons_through_helpers(release.chart, path)
    )


def decide_nothing(forms: Sequence[Release], tested: list[Unfilled], printed: str, origins: Origins) -> bool:
    """Return whether the same objects are placed alike, whatever some unknown values are.

    `forms` holds the release as it is installed, and then as it may be too, such as in an upgrade.
    """
    if PLACEHOLDER.search(str(_unparsed(forms[0]))):
        return False
    if not all(_can_be_tried(forms[0], entry, printed) for entry in tested):
        return False
    # Two values of one name may differ, since what is worked out from an unknown keeps its name.
    settings = sorted({(entry.path, entry.text) for entry in tested})
    credentials = [own for own in settings if _is_credential(own[0])]
    others = [own for own in settings if own not in credentials]
    if len(others) > _MOST_TRIED:
        return False
    # Each credential is tried alone, and then all are empty at once.
    trials = [{own: value} for own in credentials for value in _other_values(forms[0], own[0])]
    trials += [{}, dict.fromkeys(credentials, "")] if credentials[1:] else [{}]
    subsets = [own for count in range(len(others) + 1) for own in itertools.combinations(others, count)]
    ways = [trial | dict.fromkeys(subset, "") for trial in trials for subset in subsets]

    def outcome(release: Release, given: Mapping[_Setting, str]) -> set[str] | None:
        with suppress(InputError):  # it could not be installed so
            text = running.template(running.without_chance(_with_values(release, given)))
            return _marks(output.objects_in(text, origins, Ledger()))
        return None

    installed = outcome(forms[0], {})
    if installed is None:
        return False
    for release in forms:
        expected = (release is not forms[0] and outcome(release, {})) or installed
        if any(outcome(release, way) not in (None, expected) for way in ways if way):
            return False
    return True


def _with_values(release: Release, given: Mapping[_Setting, str]) -> Release:
    flags = list(release.flags)
    for index, flag in enumerate(flags):
        for path, parent, key in leaves(_parameter(flag)):
            flags[index] = flag.removesuffix(parent[key]) + given.get((path, parent[key]), parent[key])
    changed = []
    for values in release.values:
        if not PLACEHOLDER.search(values.text):
            changed.append(values)
            continue
        # Kustomize merges its documents in a way of its own, so only the text says what Helm gets.
        parsed = _maps_in(Values.of_text(values.text, Path(values.name))) or _maps_in(values)
        document = copy(parsed[0])
        for path, parent, key in leaves(document):
            parent[key] = given.get((path, parent[key]), parent[key])
        changed.append(Values.of_map(document))
    return replace(release, flags=flags, values=changed)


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


def _can_be_tried(release: Release, entry: Unfilled, printed: str) -> bool:
    """Return whether a few renders show all that a value can do, as when a chart only asks if it is empty."""
    chart = release.chart
    if entry.text in entry.path or _is_switch(entry.path, _switches(chart)):
        return False
    if _is_credential(entry.path):
        return True
    if not entry.name or not entry.path or any(map(is_placement_key, entry.path)):
        return False
    tests = (_is_compared, _comparisons_through_helpers, _is_compared_unnamed)
    if not PLACEHOLDER.fullmatch(entry.text) or any(test(chart, entry.path) for test in tests):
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


def _helpers(chart: Chart) -> dict[str, str]:
    """Return the text of each named template, by its name in quotes."""
    bodies: dict[str, str] = {}
    for text in chart.templates.values():
        _, *parts = _DEFINE.split(text)
        bodies |= zip(parts[::2], parts[1::2], strict=True)
    return bodies


def _comparisons_through_helpers(chart: Chart, path: tuple[str, ...]) -> list[str]:
    """Return the actions that compare the result of a named template which may give a value."""
    bodies = _helpers(chart)
    giving = re.compile(rf"\{{\{{(?!-?\s*(?:else )?if\b)[^{{}}]*?{_by_key(path)}")
    names = [name for name, body in bodies.items() if giving.search(body)]
    for name in names:
        names += [outer for outer, body in bodies.items() if name in body and outer not in names]
    actions = (action for text in chart.templates.values() for action in _ACTION.findall(text))
    calls = (action for action in actions if any(name in action for name in names))
    return [action for action in calls if _EQUALS.search(_NO_FUNCTION.sub("", action))]


def _switches(chart: Chart) -> set[str]:
    """Return the paths of the values that turn subcharts on, by a condition or by a tag."""
    found = set()
    for name in chart.files:
        if name.endswith(("Chart.yaml", "requirements.yaml")):
            for entry in maps(chart.document(name), "dependencies"):
                found |= {own.strip() for own in text_at(entry, "condition").split(",")}
                found |= {f"tags.{tag}" for tag, _ in texts_at(entry, "tags")}
    return found


def _is_switch(path: tuple[str, ...], switches: set[str]) -> bool:
    # A subchart sees its values without the keys that lead to it.
    if any(".".join(path[start:]) in switches for start in range(len(path))):
        return True
    return bool(path) and any(own.startswith(".".join(path) + ".") for own in switches)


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
