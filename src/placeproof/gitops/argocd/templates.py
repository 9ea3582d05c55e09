"""Fills an ApplicationSet's templates with parameters, in either of its two notations."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from placeproof.data import Json, Map, Seq, place, plain
from placeproof.errors import Invalid
from placeproof.files import placeholders
from placeproof.gitops.helm import go_templates
from placeproof.gitops.layer import Layer, NotInRepository

# Helm has Sprig's functions, but not these two of Argo CD's own.
_HELPERS = """
{{- define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}
{{- define "slugify" }}
{{- $slug := regexReplaceAll "[^a-z0-9]+" (lower .) "-" | trimAll "-" }}
{{- if gt (len $slug) 50 }}{{ fail "placeproof cannot shorten a name as slugify does" }}{{ end }}{{ $slug }}
{{- end }}
"""
_ACTION = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_TEST = re.compile(r"\b(if|eq|ne|ternary|has|hasPrefix|hasSuffix|contains)\b")
_OWN_FUNCTION = re.compile(r"""("(?:\\.|[^"\\])*"|`[^`]*`)|(?<![\w.$])(normalize|slugify)\b""")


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
            results = go_templates.evaluate([(_for_helm(text), data) for text, data in jobs], _HELPERS)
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

    return _ACTION.sub(value, text)


def _for_helm(text: str) -> str:
    def action(match: re.Match[str]) -> str:
        return _OWN_FUNCTION.sub(lambda word: word[1] or f'include "{word[2]}"', match[0])

    return _ACTION.sub(action, text)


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
