"""The text of a manifest in which some values are unknown.

To OpenTofu, a string with one unknown part is unknown as a whole. So its parts are evaluated one by one.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from placeproof.terraform import hcl
from placeproof.terraform.hcl import Block, Expression

PARTS = "placeproof_parts"  # a list of the pieces of a heredoc
PATH = "placeproof_path"  # the arguments of templatefile
VALUES = "placeproof_values"
OBJECT = "placeproof_object"  # the argument of yamlencode
FIELDS = (PARTS, PATH, VALUES, OBJECT)
_HEREDOC = re.compile(r"[(\s]*<<(-?)([\w.-]+)\n(.*?\n)[ \t]*\2[)\s]*", re.DOTALL)


def with_parts(block: Block) -> Block:
    """Return a manifest resource with more arguments, which hold the parts of its manifest."""
    manifest = block.attributes.get("yaml_body") or block.attributes.get("manifest")
    if not manifest:
        return block
    parts = {name: Expression(text, manifest.at) for name, text in _parts(manifest.text).items()}
    return replace(block, attributes=block.attributes | parts)


def _parts(source: str) -> dict[str, str]:
    heredoc = _HEREDOC.fullmatch(source)
    if heredoc:
        body = textwrap.dedent(heredoc[3]) if heredoc[1] else heredoc[3]
        if "%{" in body:
            return {}
        pieces = (f"({text}\n)" if is_code else hcl.quoted(text) for text, is_code in pieces_of(body))
        return {PARTS: f"[{', '.join(pieces)}]"}
    outermost = [call for call in hcl.calls(source) if call.end - call.start == len(source.strip())]
    for call in outermost:
        arguments = [source[start:end] for start, end in call.arguments]
        if call.name == "templatefile" and len(arguments) == 2:
            return {PATH: arguments[0], VALUES: arguments[1]}
        if call.name in ("yamlencode", "jsonencode") and arguments:
            return {OBJECT: arguments[0]}
        if call.name == "yamldecode" and arguments:
            return _parts(arguments[0])
    return {}


def pieces_of(template: str) -> Iterator[tuple[str, bool]]:
    """Yield a template's text and its ${expressions}, each with whether it is an expression."""
    start = 0
    depth = 0
    for match in re.finditer(r"\$\$\{|\$\{|[{}]", template):
        if depth == 0 and match[0] == "${":
            yield template[start : match.start()].replace("$${", "${"), False
            start = match.end()
            depth = 1
        elif depth:
            depth += -1 if match[0] == "}" else 1
            if depth == 0:
                yield template[start : match.start()].strip("~"), True
                start = match.end()
    yield template[start:].replace("$${", "${"), False


def filled(template: str, values: Mapping[str, Any], unknown: object) -> list[Any]:
    """Return the pieces of a template file. An expression that is more than a name is `unknown`."""
    if "%{" in template:
        return []
    return [values.get(text.strip(), unknown) if is_code else text for text, is_code in pieces_of(template)]
