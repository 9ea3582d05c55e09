"""Fills an ApplicationSet's templates with parameters, in either of its two notations."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from placeproof.data import Json, Map, Seq, place, plain, texts_at
from placeproof.errors import Invalid
from placeproof.files import placeholders
from placeproof.gitops.helm import go_templates
from placeproof.gitops.layer import Layer, NotInRepository

# Helm has Sprig's functions, but not these two of Argo CD's own.
_HELPERS = """
{{- define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}
{{- define "slugify" }}
  {{- $slug := include "normalize" .name }}
  {{- if not .keepsWords }}{{ $slug = trunc .length $slug }}{{ end }}
  {{- $slug = regexReplaceAll "[-.]+" $slug "-" | trimAll "-" }}
  {{- if and .length (gt (len $slug) .length) }}
    {{- $slug = regexReplaceAll "-[^-]*$" (trunc (add1 .length | int) $slug) "" | trunc .length }}
  {{- end }}
  {{- $slug }}
{{- end }}
"""
_TAG = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)  # without goTemplate
_QUOTED = r""" "(?:\\.|[^"\\])*" | `[^`]*` | '(?:\\.|[^'\\])' | /\*.*?\*/ """  # or a comment
_ACTION = re.compile(rf"\{{\{{ ((?>{_QUOTED}|.)*?) \}}\}}", re.DOTALL | re.VERBOSE)
_TEST = re.compile(r"\b(if|eq|ne|ternary|has|hasPrefix|hasSuffix|contains)\b")
# A part of an action: a text in quotes, a bracket, one of Argo CD's own functions, or a path of keys
# such as $x.a.b. The methods of a time or a version that take an argument are no keys.
_KEYS = r"(?!\.(?:Format|Add|AddDate|Compare|Equal|GreaterThan|LessThan)\s)(?:\.[A-Za-z_]\w*)+"
_WORD = re.compile(
    _QUOTED
    + rf"""
    | \( | (?P<closing>\)) (?P<keys_of_result>{_KEYS})?
    | (?<![\w.$)]) (?:
        (?P<normalize>normalize)\b
        | (?P<slugify>slugify)\b (?: \s+(?P<length>\d+) (?:\s+(?P<keeps_words>true|false)\b)? )?
        | (?P<root>\$\w*|) (?P<keys>{_KEYS})
    )""",
    re.DOTALL | re.VERBOSE,
)


def normalized(name: str) -> str:
    """Return a name as Argo CD makes it fit for an object."""
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


def uses_go(layer: Layer) -> bool:
    return bool(layer.item["spec"].get("goTemplate"))


def filled(layer: Layer, template: Any, parameter_sets: Sequence[Json]) -> list[Any]:
    """Return a copy of some data for each set of parameters, with every text in it filled, keys too."""
    texts = list(dict.fromkeys(_templated_texts(template)))
    jobs = [(text, plain(parameters)) for parameters in parameter_sets for text in texts]
    if uses_go(layer):
        _require_tested_parameters(layer, texts, parameter_sets)
        try:
            results = _go_templates(layer, jobs)
        except Invalid as error:
            cause = f"a template of {layer.title} cannot be evaluated: {error.cause}"
            fix = "Correct it, or give the output of `argocd appset generate` as a manifest."
            raise NotInRepository(cause, place(layer.item), fix) from None
    else:
        results = [_fast_template(text, data) for text, data in jobs]
    remaining = iter(results)
    return [_replaced(template, {text: next(remaining) for text in texts}) for _ in parameter_sets]


def _require_tested_parameters(layer: Layer, texts: list[str], parameter_sets: Sequence[Json]) -> None:
    """A placeholder that a template only copies shows in its output. One that it tests leaves no trace."""
    actions = (action for text in texts for action in _ACTION.findall(text))
    tests = "\n".join(filter(_TEST.search, actions))
    for left in placeholders.left_in(list(parameter_sets)) if tests else ():
        if re.search(rf'[."]{re.escape(left.path[-1])}\b', tests):
            layer.require_filled(left.text, left.at)


def _fast_template(text: str, parameters: Json) -> str:
    def value(match: re.Match[str]) -> str:
        given = parameters.get(match[1].strip())
        return given if isinstance(given, str) else match[0]

    return _TAG.sub(value, text)


def _go_templates(layer: Layer, jobs: list[tuple[str, Json]]) -> list[str]:
    """Have Helm evaluate templates, after rewriting what it would treat differently from Argo CD."""
    options = [option for option, _ in texts_at(layer.item, "spec", "goTemplateOptions")]
    on_missing_key = options[-1] if options else ""
    helpers = {_HELPERS}

    def path(root: str, keys: str) -> str:
        if on_missing_key == "missingkey=zero":  # which is Helm's own setting
            return root + keys
        return _path(root, keys.split(".")[1:], must_exist=on_missing_key == "missingkey=error")

    def action(whole: re.Match[str]) -> str:
        done = ""
        opened = []  # where each bracket that is still open starts in `done`
        position = 0
        for match in _WORD.finditer(whole[0]):
            done += whole[0][position : match.start()]
            position = match.end()
            if match[0] == "(":
                opened.append(len(done))
            if match["closing"] and opened:
                start = opened.pop()
                bracket, keys = f"{done[start:]})", match["keys_of_result"]
                done = done[:start] + (path(bracket, keys) if keys else bracket)
            else:
                done += word(match)
        return done + whole[0][position:]

    def word(match: re.Match[str]) -> str:
        if match["keys"]:
            return path(match["root"], match["keys"])
        if match["slugify"]:
            # `include` takes one argument, so each choice of options gets a helper.
            chosen = f'"length" {match["length"] or 50} "keepsWords" {match["keeps_words"] or "true"}'
            call = f'include "slugify" (dict "name" . {chosen})'
            helpers.add("{{ define `" + chosen + "` }}{{ " + call + " }}{{ end }}")
            return f"include `{chosen}`"
        return 'include "normalize"' if match["normalize"] else match[0]

    rewritten = [(_ACTION.sub(action, text), data) for text, data in jobs]
    return go_templates.evaluate(rewritten, "".join(sorted(helpers)))


def _path(root: str, keys: list[str], *, must_exist: bool) -> str:
    """Return an expression for a path of keys. Helm would fail on .a.b with no `a`, and never on .a alone."""
    value = root
    checks = []
    for key in keys:
        # A variable may hold what is no map, or a map of a type that `hasKey` refuses, as `split` gives.
        holder = value or "."
        has_key = f'(hasKey (toJson {holder} | fromJson) "{key}")'
        is_struct = f'(has (kindOf {holder}) (list "struct" "ptr"))'
        checks.append(f'(or {is_struct} {has_key} (fail "the parameters have no key {key}"))')
        value = f"({value}.{key})"
    return f"(and {' '.join(checks)} {value})" if must_exist else value


def _templated_texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and "{{" in value:
        yield value
    elif isinstance(value, dict | list):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _templated_texts(inner)


def _replaced(value: Any, results: dict[str, str]) -> Any:
    if isinstance(value, dict):
        result = Map(at=place(value))
        result.spelt = dict(getattr(value, "spelt", {}))
        for key, inner in value.items():
            name = _replaced(key, results)
            result[name] = _replaced(inner, results)
            result.places[name] = place(value, key)
        return result
    if isinstance(value, list):
        items = Seq((_replaced(inner, results) for inner in value), place(value))
        items.places = dict(getattr(value, "places", {}))
        return items
    return results.get(value, value) if isinstance(value, str) else value
