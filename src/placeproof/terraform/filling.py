"""Makes a document known although some of its values are not.

To OpenTofu, a text with one unknown part is unknown as a whole. So wherever a document is made, a mark takes
the place of each unknown value that is only copied into it. A value that a template branches on gets no mark,
and the whole document then stays unknown.
"""

from __future__ import annotations

import re

from placeproof.terraform import hcl

MARK = "placeproof-unknown"
UNKNOWN = "local.placeproof_unknown"
_DEPTH = 14  # below this, an unknown value leaves its document unknown
_MAKES_TEXT = re.compile(r"\b((yaml|json)(en|de)code|template(file|string))\s*\(")
_HEREDOC = re.compile(r"<<-?([\w.-]+)\n(.*?\n)??[ \t]*\1(?=\n|$)", re.DOTALL)
# One piece of a template: an escape, an interpolation, a directive, or text. Go reads this pattern too.
_PIECE = r"\$\$\{|%%\{|[$%]\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|[^$%]+|[$%]"
_INTERPOLATION = r"(?s)^\$\{(~?)(.*?)(~?)\}$"
_CONDITION = re.compile(r"(?s)(%\{~?\s*if\b)(.*?)(~?\})")
# The functions that ask something of a text, each with the arguments that hold it.
_PREDICATES = {
    **dict.fromkeys(("strcontains", "startswith", "endswith", "regex", "regexall"), slice(2)),
    **dict.fromkeys(("contains", "lookup", "index"), slice(1, 2)),
}
_TESTS = re.compile(rf"[=!]=|\b({'|'.join(_PREDICATES)}|template(file|string))\s*\(")
_LITERAL = re.compile(r'\s*("[^"$%]*"|\d+|true|false|null)\s*')


def filled(text: str) -> str:
    """Return an expression in which each document has marks for its unknown values."""
    text = _with_no_mark_tested(text)
    edits: list[tuple[int, int, str]] = []
    for call in hcl.calls(text) if _MAKES_TEXT.search(text) else ():
        if not call.arguments:
            continue
        start, end = call.arguments[0]
        if call.name in ("yamlencode", "jsonencode"):
            _around(edits, start, end, _WITH_MARKS)
        elif call.name in ("yamldecode", "jsondecode"):
            _around(edits, call.start, call.end, _WITHOUT_MARKS)
        elif call.name == "templatestring":
            _around(edits, start, end, _TEMPLATE_WITH_MARKS)
        elif call.name == "templatefile":
            before, after = _TEMPLATE_WITH_MARKS
            hcl.enclose(edits, (call.start, start, f"templatestring({before}file("), (end, end, f"){after}"))
    return _HEREDOC.sub(_heredoc_with_marks, hcl.edited(text, edits))


def _with_no_mark_tested(text: str) -> str:
    """Return an expression in which a line with a mark is unknown again wherever it is tested."""
    if not _TESTS.search(text):
        return text
    wrappers = dict.fromkeys(hcl.compared(text), _UNMARKED)
    for call in hcl.calls(text):
        if call.name in _PREDICATES:
            wrappers |= dict.fromkeys(call.arguments[_PREDICATES[call.name]], _UNMARKED)
        elif call.name in ("templatefile", "templatestring"):
            wrappers |= dict.fromkeys(call.arguments[1:], _EACH_UNMARKED)
    edits: list[tuple[int, int, str]] = []
    for start, end in sorted(wrappers, key=lambda part: (part[0], -part[1])):
        if not _LITERAL.fullmatch(text[start:end]):
            _around(edits, start, end, wrappers[start, end])
    return hcl.edited(text, edits)


def _around(edits: list[tuple[int, int, str]], start: int, end: int, wrapper: tuple[str, str]) -> None:
    hcl.enclose(edits, (start, start, wrapper[0]), (end, end, wrapper[1]))


def _heredoc_with_marks(heredoc: re.Match[str]) -> str:
    text = ""
    for piece in re.findall(_PIECE, heredoc[0]):
        if inside := re.match(_INTERPOLATION, piece):
            value = _with_no_mark_tested(inside[2])
            piece = f"${{{inside[1]}{_MARKED[0]}{value}{_MARKED[1]}{inside[3]}}}"
        elif inside := _CONDITION.fullmatch(piece):
            piece = inside[1] + _with_no_mark_tested(inside[2]) + inside[3]
        text += piece
    return text


def _is_unknown(condition: str) -> str:
    """HCL cannot ask this. But in an empty object, only the lookup of an unknown key does not fail."""
    return f"can(length([{{}}[tostring({condition})]]))"


def _either(condition: str, if_true: str, if_false: str) -> str:
    """A conditional would give both results one type."""
    return f"[{if_true}, {if_false}][{condition} ? 0 : 1]"


def _wrapper(name: str, result: str) -> tuple[str, str]:
    """Return the text before and after an expression, which binds its value to a name."""
    return f"[for {name} in [(", f"\n)] : {result}][0]"


def _marked(name: str) -> str:
    return _either(_is_unknown(f"{name} == {name}"), f'"{MARK}"', name)


def _deeply(leaf: str, needs_it: str, depth: int = _DEPTH) -> str:
    """Return `v` with `leaf` in place of each of its scalars. HCL has no recursion, so it is unrolled."""
    if not depth:
        return leaf
    has_items = "can([for item in v : 0])"
    is_open = f"({_either(_is_unknown(has_items), 'false', has_items)} && {needs_it})"
    items = f"[for v in {_either('open', 'v', '[]')} : {_deeply(leaf, needs_it, depth - 1)}]"
    is_map = "[for v in " + _either("open", "[v]", "[[]]") + " : can(keys(v))][0]"
    as_map = f"{{ for index, key in keys({_either('map', 'v', '{}')}) : key => items[index] }}"
    scalar = f"[for v in {_either('open', '[null]', '[v]')} : {leaf}][0]"
    whole = _either("open", "items", scalar)
    result = _either("map", as_map, whole)
    return (
        f"[for open in [{is_open}] : [for map in [{is_map}] : [for items in [{items}] : {result}][0]][0]][0]"
    )


_HAS_MARK = f'try(strcontains(jsonencode(v), "{MARK}"), false)'
_MARKED = _wrapper("v", _marked("v"))
# A text of several lines is a document, which is only asked whether it is empty.
_IS_MARKED_LINE = f"can(regex({hcl.quoted('^[[:space:]]*.*' + MARK + '.*[[:space:]]*$')}, v))"
_IS_OPEN = _either(_is_unknown("v == v"), "false", _IS_MARKED_LINE)
_UNMARKED = _wrapper("v", _either(_IS_OPEN, UNKNOWN, "v"))
_EACH_UNMARKED = ("{ for key, v in (", f"\n) : key => {_either(_IS_OPEN, UNKNOWN, 'v')} }}")
_WITH_MARKS = _wrapper("v", _deeply(_marked("v"), _is_unknown("v == v")))
# What is decoded may be branched on, so its marks become unknown values again.
_WITHOUT_MARKS = _wrapper("v", _deeply(_either(_HAS_MARK, UNKNOWN, "v"), _HAS_MARK))
_NEW_INTERPOLATION = f"$${{${{1}}{_MARKED[0]}${{2}}{_MARKED[1]}${{3}}}}"
_TEMPLATE_WITH_MARKS = (
    f'join("", [for piece in regexall({hcl.quoted(_PIECE)}, ',
    f") : replace(piece, {hcl.quoted(f'/{_INTERPOLATION}/')}, {hcl.quoted(_NEW_INTERPOLATION)})])",
)
