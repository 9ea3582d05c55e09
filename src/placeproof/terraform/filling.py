"""Makes a document known although some of its values are not.

To OpenTofu, a text with one unknown part is unknown as a whole. So wherever a document is made, a mark takes
the place of each unknown value that is only copied into it. A value that a template branches on gets no mark,
and the whole document then stays unknown.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from placeproof.terraform import hcl

MARK = "placeproof-unknown"
UNKNOWN = "local.placeproof_unknown"
# Around a text of YAML, these give its documents. One that has only comments is none.
DOCUMENTS = (
    '[for part in split("\\n---", join("", ["\\n", ',
    '])) : part if can(regex("(?m)^ *[^#\\\\s]", join("x", split("' + MARK + '", part))))]',
)
_DEPTH = 14  # below this, an unknown value leaves its document unknown
_HEREDOC = re.compile(r"<<-?([\w.-]+)\n(.*?\n)??[ \t]*\1(?=\n|$)", re.DOTALL)
# One piece of a template: an escape, an interpolation, a directive, or text. Go reads this pattern too.
_PIECE = r"\$\$\{|%%\{|[$%]\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|[^$%]+|[$%]"
_INTERPOLATION = r"(?s)^\$\{(~?)(.*?)(~?)\}$"
_DIRECTIVE = re.compile(r"(?s)(%\{~?\s*(?:if|for\b.*?\sin)\b)(.*?)(~?\})")
# These functions only hand on the texts in some of their arguments. Any other could tell a mark from a value.
_HANDS_ON = {
    **dict.fromkeys(("can", "try", "coalesce", "coalescelist", "sensitive", "nonsensitive"), slice(None)),
    **dict.fromkeys(("concat", "merge", "flatten", "compact", "distinct", "reverse", "zipmap"), slice(None)),
    **dict.fromkeys(("keys", "values", "one", "element", "slice", "setproduct", "setunion"), slice(None)),
    **dict.fromkeys(("tolist", "tomap", "toset", "tostring", "join", "format", "formatlist"), slice(None)),
    **dict.fromkeys(("chomp", "indent", "trimspace", "trimprefix", "trimsuffix", "lower"), slice(None)),
    "lookup": slice(0, None, 2),
}
_MAY_HAVE_CALLS = re.compile(r"[=!]=|\(")
_LITERAL = re.compile(r'\s*("[^"$%]*"|\d+|true|false|null)\s*')
_AFTER_EMPTINESS = re.compile(r'\s*([=!]=\s*(""|null\b)|(>|[=!]=)\s*0\b)')
_Edit = tuple[int, int, str]


def filled(text: str) -> str:
    """Return an expression in which each document has marks for its unknown values.

    Wherever a text with a mark is tested or converted, it is unknown again.
    """
    wrappers: list[tuple[_Edit, _Edit]] = []
    if _MAY_HAVE_CALLS.search(text):
        for start, end in hcl.compared(text):
            wrapper = _UNLESS_ONE_LINE if _AFTER_EMPTINESS.match(text, end) else _UNLESS_MARKED
            wrappers.append(_around(start, end, wrapper))
        wrappers += (own for call in hcl.calls(text) if call.arguments for own in _of_call(call, text))
    edits: list[_Edit] = []
    for opening, closing in sorted(wrappers, key=lambda own: (own[0][0], -own[1][1])):
        if not _LITERAL.fullmatch(text, opening[0], closing[1]):
            hcl.enclose(edits, opening, closing)
    return _HEREDOC.sub(_heredoc_with_marks, hcl.edited(text, edits))


def _of_call(call: hcl.Call, text: str) -> Iterator[tuple[_Edit, _Edit]]:
    """Yield the text that goes around a call, or around its arguments."""
    (start, end), *others = call.arguments
    if call.name in ("yamlencode", "jsonencode"):
        yield _around(start, end, _WITH_MARKS)
    elif call.name in ("yamldecode", "jsondecode"):
        yield _around(call.start, call.end, _WITHOUT_MARKS)
    elif call.name in ("templatefile", "templatestring"):
        before, after = _TEMPLATE_WITH_MARKS
        read = "file" if call.name == "templatefile" else ""
        yield (call.start, start, f"templatestring({before}{read}("), (end, end, f"){after}")
        yield from (_around(*own, _WITHOUT_MARKED_LINES) for own in others)
    elif call.name == "replace":
        yield (call.start, start, "[for given in [["), (call.end - 1, call.end, f"]] : {_REPLACED}][0]")
    elif call.name == "length":
        yield _around(
            start, end, _UNLESS_ONE_LINE if _AFTER_EMPTINESS.match(text, call.end) else _UNLESS_TEXT
        )
    elif call.name == "split" and re.search(f"---|{MARK}", text[start:end]):
        return  # it parts a text into documents, or it is our own way to take the marks out
    else:
        handed_on = call.arguments[_HANDS_ON.get(call.name, slice(0))]
        yield from (_around(*own, _UNLESS_MARKED) for own in call.arguments if own not in handed_on)


def _around(start: int, end: int, wrapper: tuple[str, str]) -> tuple[_Edit, _Edit]:
    return (start, start, wrapper[0]), (end, end, wrapper[1])


def _heredoc_with_marks(heredoc: re.Match[str]) -> str:
    text = ""
    for piece in re.findall(_PIECE, heredoc[0]):
        if inside := re.match(_INTERPOLATION, piece):
            piece = f"${{{inside[1]}{_MARKED[0]}{filled(inside[2])}{_MARKED[1]}{inside[3]}}}"
        elif inside := _DIRECTIVE.fullmatch(piece):
            piece = inside[1] + filled(inside[2]) + inside[3]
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


def _unless(condition: str) -> str:
    """Return `v`, or an unknown value if a condition is known to hold."""
    is_so = _either(_is_unknown("holds"), "false", "holds")
    return f"[for holds in [{condition}] : {_either(is_so, UNKNOWN, 'v')}][0]"


_HAS_MARK = f'try(strcontains(jsonencode(v), "{MARK}"), false)'
_MARKED = _wrapper("v", _marked("v"))
_UNLESS_MARKED = _wrapper("v", _unless(_HAS_MARK))
_UNLESS_TEXT = _wrapper("v", _unless(f'try(strcontains(v, "{MARK}"), false)'))
# A text of several lines is a document. It is not empty, whatever its marks stand for.
_IS_MARKED_LINE = f"can(regex({hcl.quoted('^[[:space:]]*.*' + MARK + '.*[[:space:]]*$')}, v))"
_UNLESS_ONE_LINE = _wrapper("v", _unless(_IS_MARKED_LINE))
_MAY_HAVE_MARK = _either(_is_unknown("v == v"), "true", _HAS_MARK)
_WITHOUT_MARKED_LINES = _wrapper("v", _deeply(_unless(_IS_MARKED_LINE), _MAY_HAVE_MARK, depth=4))
_LOST_MARK = f'length(split("{MARK}", v)) < length(split("{MARK}", given[0]))'
_REPLACED = f"[for v in [replace(given...)] : {_unless(_LOST_MARK)}][0]"
_WITH_MARKS = _wrapper("v", _deeply(_marked("v"), _is_unknown("v == v")))
# What is decoded may be branched on, so its marks become unknown values again.
_WITHOUT_MARKS = _wrapper("v", _deeply(_either(_HAS_MARK, UNKNOWN, "v"), _HAS_MARK))
_NEW_INTERPOLATION = f"$${{${{1}}{_MARKED[0]}${{2}}{_MARKED[1]}${{3}}}}"
_TEMPLATE_WITH_MARKS = (
    f'join("", [for piece in regexall({hcl.quoted(_PIECE)}, ',
    f") : replace(piece, {hcl.quoted(f'/{_INTERPOLATION}/')}, {hcl.quoted(_NEW_INTERPOLATION)})])",
)
