"""HCL as python-hcl2 parses it, with each expression kept as its source text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from hcl2.parser import parser
from lark import Token, Tree
from lark.exceptions import UnexpectedInput

from placeproof import limits
from placeproof.errors import InputError, Location, input_error
from placeproof.files import files

_LEAD = "x = ("  # it makes a file of an expression
# A piece of a template in ${…} or %{…}. The first group is an escape.
INTERPOLATION = re.compile(r"(\$\$\{|%%\{)|[$%]\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}")
_NESTED = ("block", "tuple", "object", "function_call", "for_tuple_expr", "for_object_expr")


class Mention(NamedTuple):
    """A key or a string in the source, and the part of the file that it is about."""

    word: str
    at: Location
    position: int
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class Expression:
    text: str
    at: Location
    tree: Tree[Token] | None = None
    parts: tuple[Expression, ...] = ()  # the source that it is made from, if we have written it
    files: tuple[Path, ...] = ()  # those whose content it holds, though its text does not name them

    @cached_property
    def mentions(self) -> list[Mention]:
        """A key is about its own value, and a string is about the object around it."""
        if self.tree is None:
            return [mention for part in self.parts for mention in part.mentions]
        offset = self.tree.meta.start_pos
        mentions = []
        waiting = [(self.tree, self.tree)]
        while waiting:
            tree, around = waiting.pop()
            children = _subtrees(tree)
            if tree.data in ("object_elem", "string"):
                word = children[0].meta if tree.data == "object_elem" else tree.meta
                about = tree.meta if tree.data == "object_elem" else around.meta
                text = self.text[word.start_pos - offset : word.end_pos - offset].strip('"')
                at = self.at._replace(line=word.line)
                mentions.append(Mention(text, at, word.start_pos, about.start_pos, about.end_pos))
            inner = children[1:] if tree.data == "object_elem" else children
            waiting += ((child, tree if tree.data == "object" else around) for child in inner)
        return sorted(mentions, key=lambda mention: mention.position)


@dataclass(eq=False)
class Block:
    type: str
    labels: tuple[str, ...]
    at: Location
    attributes: dict[str, Expression] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)
    loose: frozenset[str] = frozenset()  # the arguments that have no effect if the module lacks them

    @property
    def field_name(self) -> str:
        """The name under which a nested block gives its values."""
        return self.labels[0] if self.type == "dynamic" and self.labels else self.type

    def expressions(self) -> Iterator[Expression]:
        """Yield what the block's values are made from. `depends_on` only orders the work."""
        yield from (value for name, value in self.attributes.items() if name != "depends_on")
        for block in self.blocks:
            yield from block.expressions()

    def literal(self, name: str) -> str:
        """Return an attribute that is plain text, such as a module's source, or ""."""
        return self.attributes[name].text.strip().strip('"') if name in self.attributes else ""


class Call(NamedTuple):
    name: str
    start: int
    end: int
    arguments: list[tuple[int, int]]


def load(path: Path) -> Block:
    """Return a file as one block. It is shared, so do not change it."""
    return _parse(source_of(path), str(path))


def source_of(path: Path) -> str:
    text = files.read_text(path)
    if len(text) > limits.TERRAFORM_BYTES:
        cause = f"the file is over the limit of {limits.TERRAFORM_BYTES >> 20} MiB for Terraform"
        raise input_error(Location(str(path)), cause, "Split it, or give the output of terraform show -json.")
    return text


def checked(expression: str, at: Location) -> str:
    """Return some source, if it is exactly one expression."""
    try:
        top = _parse(f"x = {expression}", at.file)
    except InputError:
        top = None
    if not top or top.blocks or len(top.attributes) > 1:
        raise input_error(at, "this is not a valid Terraform expression", "`terraform validate` says more.")
    return expression


@lru_cache(maxsize=512)
def _parse(text: str, name: str) -> Block:
    try:
        tree = _tree_of(text + "\n")
    except UnexpectedInput as error:
        line = error.line if error.line > 0 else text.count("\n") + 1
        raise _syntax_error(text, Location(name, line)) from None
    _check_nesting(tree, name)
    top = Block("file", (), Location(name, 1))
    _fill(top, _subtrees(tree)[0], text + "\n")
    return top


@lru_cache(maxsize=1024)  # `terraform init` makes a copy of a module for each call
def _tree_of(text: str) -> Tree[Token]:
    """The parser takes only ASCII names. Only positions are taken from its tree, so any letter will do."""
    tree: Tree[Token] = parser().parse(re.sub(r"[^\W\x00-\x7f]", "x", text))
    return tree


def _syntax_error(text: str, at: Location) -> Exception:
    # The line is not quoted, since it could hold a secret.
    conflict = re.search(r"(?m)^<{7} ", text)
    if conflict:
        line = text.count("\n", 0, conflict.start()) + 1
        return input_error(at._replace(line=line), "this is a merge conflict marker", "Finish the merge.")
    fix = "Look for a missing quote, bracket or '=' here or just above. `terraform validate` says more."
    source = "".join(text.split("\n")[at.line - 1 : at.line])
    if re.search("[\xa0\u201c\u201d]", source):
        fix = "Replace its curly quotes and no-break spaces with plain ones."
    elif re.search(r"[^\w\t -~]", re.sub(r'"[^"]*"', "", source)):
        fix = "Outside quotes and comments, remove what is neither a letter nor printable ASCII."
    return input_error(at, "this is not valid Terraform", fix)


def _check_nesting(top: Tree[Token], name: str) -> None:
    waiting = [(top, 0)]
    while waiting:
        tree, depth = waiting.pop()
        if depth > limits.NESTING:
            cause = f"this is nested more than {limits.NESTING} levels deep"
            raise input_error(Location(name, tree.meta.line), cause, "Flatten it.")
        depth += tree.data in _NESTED
        waiting += ((child, depth) for child in tree.children if isinstance(child, Tree))


def _fill(block: Block, body: Tree[Token], text: str) -> None:
    for tree in _subtrees(body):
        name, *rest = _subtrees(tree)
        at = block.at._replace(line=tree.meta.line)
        if tree.data == "attribute":
            if _text(name, text) in block.attributes:
                raise input_error(at, f"{_text(name, text)} is set twice", "Keep one.")
            block.attributes[_text(name, text)] = Expression(_text(rest[0], text), at, rest[0])
        else:
            inner = Block(_text(name, text), tuple(_text(label, text).strip('"') for label in rest[:-1]), at)
            _fill(inner, rest[-1], text)
            block.blocks.append(inner)


def _subtrees(tree: Tree[Any]) -> list[Tree[Token]]:
    return [
        child for child in tree.children if isinstance(child, Tree) and child.data != "new_line_or_comment"
    ]


def _text(tree: Tree[Token], text: str) -> str:
    return text[tree.meta.start_pos : tree.meta.end_pos]


def calls(expression: str) -> list[Call]:
    """Return the function calls in an expression, from the outermost. Those in a heredoc are not seen."""
    result = []
    for tree in _find(expression, "function_call"):
        start = tree.meta.start_pos - len(_LEAD)
        lists = [child for child in _subtrees(tree) if child.data == "arguments"]
        parts = (part.meta for arguments in lists for part in _subtrees(arguments))
        arguments = [(part.start_pos - len(_LEAD), part.end_pos - len(_LEAD)) for part in parts]
        name = expression[start:].partition("(")[0].strip()
        result.append(Call(name, start, tree.meta.end_pos - len(_LEAD), arguments))
    return sorted(result, key=lambda call: call.start)


def all_calls(expression: str) -> list[Call]:
    """Return the function calls in an expression and in its heredocs, from the outermost."""
    result = calls(expression)
    for tree in (*_find(expression, "heredoc_template"), *_find(expression, "heredoc_template_trim")):
        start, end = tree.meta.start_pos - len(_LEAD), tree.meta.end_pos - len(_LEAD)
        for piece in INTERPOLATION.finditer(expression, start, end):
            inside = re.fullmatch(r"(?s)(?:\$\{~?|%\{~?\s*(?:if|for\b.*?\sin)\b)(.*?)~?\}", piece[0])
            if not inside:
                continue
            shift = piece.start() + inside.start(1)
            for call in all_calls(inside[1]):
                arguments = [(first + shift, last + shift) for first, last in call.arguments]
                result.append(Call(call.name, call.start + shift, call.end + shift, arguments))
    return sorted(result, key=lambda call: call.start)


def compared(expression: str) -> list[tuple[int, int]]:
    """Return where each operand of == and != starts and ends."""
    operands: list[Tree[Token]] = []
    for tree in _find(expression, "binary_op"):
        left, term = _subtrees(tree)
        operator, right = _subtrees(term)
        if _text(operator, _LEAD + expression).strip() in ("==", "!="):
            operands += (left, right)
    return [(own.meta.start_pos - len(_LEAD), own.meta.end_pos - len(_LEAD)) for own in operands]


def items(expression: str) -> list[str]:
    """Return the items of an expression that is written as one list, or none for any other."""
    for tree in _find(expression, "tuple"):
        if _text(tree, _LEAD + expression) == expression.strip():
            return [_text(item, _LEAD + expression) for item in _subtrees(tree)]
    return []


def entries(expression: str) -> list[tuple[str, int, int]]:
    """Return each key of the objects in an expression, with where its value starts and ends."""
    result = []
    for key, value in map(_subtrees, _find(expression, "object_elem")):
        name = _text(key, _LEAD + expression).strip('"')
        result.append((name, value.meta.start_pos - len(_LEAD), value.meta.end_pos - len(_LEAD)))
    return sorted(result, key=lambda entry: entry[1])


def as_object(expression: Expression) -> dict[str, Expression] | None:
    """Return the entries of an expression that is written as one object, or None for any other."""
    tree = expression.tree
    while tree is not None and tree.data != "object" and len(_subtrees(tree)) == 1:
        [tree] = _subtrees(tree)
    if (
        tree is None
        or expression.tree is None
        or tree.data != "object"
        or not expression.text.startswith("{")
    ):
        return None
    text = " " * expression.tree.meta.start_pos + expression.text
    result = {}
    for key, value in map(_subtrees, _subtrees(tree)):
        at = expression.at._replace(line=key.meta.line)
        result[_text(key, text).strip('"')] = Expression(_text(value, text), at, value)
    return result


def _find(expression: str, rule: str) -> list[Tree[Token]]:
    try:
        return list(_tree_of(f"{_LEAD}{expression}\n)\n").find_data(rule))
    except UnexpectedInput:
        return []


def quoted(text: str) -> str:
    """Return the HCL for a string, in which nothing is evaluated."""
    escaped = re.sub(r'["\\\x00-\x1f$%]', lambda match: f"\\u{ord(match[0]):04x}", text)
    return f'"{escaped}"'


def edited(text: str, edits: list[tuple[int, int, str]]) -> str:
    """Return a text with some ranges replaced. Of two edits at one place, the earlier ends up first."""
    ordered = sorted(enumerate(edits), key=lambda edit: (edit[1][:2], edit[0]), reverse=True)
    for _, (start, end, new) in ordered:
        text = text[:start] + new + text[end:]
    return text


def enclose(
    edits: list[tuple[int, int, str]], opening: tuple[int, int, str], closing: tuple[int, int, str]
) -> None:
    """Add the two edits around a part. Outer parts must come first, and those within end up inside."""
    edits.append(opening)
    edits.insert(0, closing)
