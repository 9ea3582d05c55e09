"""Lets an expression know the name that another resource is given, such as that of a namespace.

A provider keeps a name as it is written, so the reference can go to a local that holds it.
"""

from __future__ import annotations

import re
from dataclasses import replace

from placeproof.terraform import modules
from placeproof.terraform.filling import UNKNOWN
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.modules import ModuleScope

_REFERENCE = re.compile(
    r"(?<![\w.])(?P<type>[a-z0-9]+_\w+)\.(?P<label>[^\W\d][\w-]*)(?P<index>\[[^\[\]]+\])?"
    r"\.(?:(?P<block>(?:manifest\.|object\.)?metadata)(?:\[0\]|\.0)?\.)?"
    r"(?P<name>name|namespace|node_group_name|id)(?![\w-])"
)


def resolve(root: ModuleScope) -> None:
    """Rewrite such references in a module, and in those below it."""
    for scope in root.below():
        for name in list(scope.locals):
            scope.locals[name] = _resolved(scope.locals[name], scope)
        for key, block in scope.blocks.items():
            scope.blocks[key] = _in_block(block, scope)
        for name, child in scope.children.items():
            child.call = scope.blocks["module", name]
            child.given = child.call.attributes


def _in_block(block: Block, scope: ModuleScope) -> Block:
    attributes = {name: _resolved(value, scope) for name, value in block.attributes.items()}
    return replace(block, attributes=attributes, blocks=[_in_block(inner, scope) for inner in block.blocks])


def _resolved(expression: Expression, scope: ModuleScope) -> Expression:
    text = _REFERENCE.sub(lambda reference: _to_local(reference, scope), expression.text)
    return expression if text == expression.text else Expression(text, expression.at, parts=(expression,))


def _to_local(reference: re.Match[str], scope: ModuleScope) -> str:
    block = scope.blocks.get(("resource", reference["type"], reference["label"]))
    written = _written(block, reference) if block else None
    if not block or not written or bool(reference["index"]) != bool(modules.repeats(block)):
        return reference[0]
    local = f"placeproof_{reference['type']}_{reference['label']}_{reference['name']}"
    if local not in scope.locals:
        scope.locals[local] = written  # in a cycle of references, this is not visited again
        scope.locals[local] = _resolved(Expression(_of_each(block, written), written.at), scope)
    return f"local.{local}{reference['index'] or ''}"


def _written(block: Block, reference: re.Match[str]) -> Expression | None:
    name = reference["name"]
    is_in_metadata = bool(reference["block"])
    if name == "id":  # only that of an object with no namespace is its name
        if not re.match("kubernetes_(namespace|(priority|runtime|storage)_class)", reference["type"]):
            return None
        name, is_in_metadata = "name", True
    if body := block.attributes.get("yaml_body"):
        written = f"yamldecode({body.text}\n).metadata.{name}"
        if name == "namespace" and (override := block.attributes.get("override_namespace")):
            written = f'coalesce(({override.text}\n), try({written}, "default"))'
        return Expression(written, body.at)
    if manifest := block.attributes.get("manifest"):
        return Expression(f"({manifest.text}\n).metadata.{name}", manifest.at)
    holders = [inner for inner in block.blocks if inner.type == "metadata"] if is_in_metadata else [block]
    return holders[0].attributes.get(name) if holders else None


def _of_each(block: Block, written: Expression) -> str:
    """Return the name of each instance. For null, the provider chooses one."""
    name = f"[for name in [({written.text}\n)] : [name, {UNKNOWN}][name == null ? 1 : 0]][0]"
    if "for_each" in block.attributes:
        each = f"[for each in [{{ key = key, value = value }}] : {name}][0]"
        return f"{{ for key, value in ({block.attributes['for_each'].text}\n) : key => {each} }}"
    if "count" in block.attributes:
        indexes = f"[for index in range({block.attributes['count'].text}\n) : {{ index = index }}]"
        return f"[for count in {indexes} : {name}]"
    return name
