"""One run of `helm template`, and what makes two runs alike.

Helm would contact a host to follow a reference in values.schema.json, so those are taken out.
"""

from __future__ import annotations

import json
import re
from dataclasses import replace
from functools import lru_cache

from placeproof.data import Json, copy, leaves, mapping, maps
from placeproof.errors import input_error
from placeproof.files import files, placeholders
from placeproof.gitops import programs
from placeproof.gitops.helm import go_templates
from placeproof.gitops.helm.release import Release
from placeproof.model.classify import Role, classify

_RANDOM_TEXT = re.compile(r"\brand(AlphaNum|Alpha|Numeric|Ascii)\b")
_UUID = re.compile(r"\buuidv4\b")
_NOW = re.compile(r"\bnow(?=\s*\|)")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_BUILT_INTO_HELM = re.compile(r"https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?")


def template(release: Release) -> str:
    # Helm splits a path at its commas, so the values get plain names.
    names = {f"placeproof-values-{index}.yaml": values for index, values in enumerate(release.values)}
    inputs = {
        f"chart/{name}": content for name, content in _without_remote_schemas(release.chart.files).items()
    }
    inputs |= {name: values.text.encode() for name, values in names.items()}
    arguments = [
        *(
            "template",
            f"--namespace={release.namespace or 'default'}",
            f"--kube-version={release.kubernetes}",
        ),
        *(f"--api-versions={name}" for name in release.api_versions),
        *(f"--values={name}" for name in names),
        *(*release.flags, "--", release.name, "./chart"),
    ]
    if any("\0" in argument for argument in arguments):
        raise input_error(release.at, "a name or a parameter holds a null character", "Remove it.")
    done = programs.run(programs.HELM, arguments, inputs)
    if done.status:
        said = "\n  ".join(go_templates.complaint_lines(done))
        for name, values in names.items():
            said = said.replace(name, values.name)
        cause = f"helm template failed: {said}"
        raise input_error(release.at, cause, "Correct the chart or its values.")
    return files.decode(done.stdout, str(release.chart.path))


def texts(release: Release) -> list[str]:
    """Return all that may be rendered as a template. Values are, if the chart hands them to `tpl`."""
    defaults = release.chart.files.get("values.yaml", b"").decode(errors="replace")
    return [*release.chart.templates.values(), defaults, *(values.text for values in release.values)]


def without_chance(release: Release) -> Release:
    """Return a release whose random names are the same in each render."""
    chart = release.chart.edited(_RANDOM_TEXT, "printf `r%v`").edited(_UUID, "(print `uuid`)")
    chart = chart.edited(_NOW, "toDate `2006` `2020`")
    return replace(release, chart=chart)


def key(item: Json, but: str = "") -> str:
    """Return what two renders of an object share if they act alike."""
    if classify(item) is Role.CHANGES_PODS:
        item = copy(item)
        mapping(item, "metadata").pop("labels", None)
        for webhook in maps(item, "webhooks"):
            webhook.pop("clientConfig", None)  # its certificate is new in each render
    return placeholders.placement_key(item, but)


def _without_remote_schemas(contents: dict[str, bytes]) -> dict[str, bytes]:
    """Return a chart's files without the schemas that refer elsewhere. A schema only checks values."""
    return {
        name: content
        for name, content in contents.items()
        if name.rpartition("/")[2] != "values.schema.json" or _is_self_contained(content)
    }


@lru_cache(maxsize=64)
def _is_self_contained(content: bytes) -> bool:
    try:
        schema = json.loads(content)
        entries = [
            (name, parent[name]) for _, parent, name in leaves(schema) if isinstance(parent[name], str)
        ]
    except (ValueError, RecursionError):
        return False
    references = [value for name, value in entries if name in _REFERENCES]
    dialects = [value for name, value in entries if name == "$schema"]
    return all(value.startswith("#") for value in references) and all(
        map(_BUILT_INTO_HELM.fullmatch, dialects)
    )
