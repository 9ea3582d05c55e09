"""Names the slip behind a YAML parser's error, since the parser's own words seldom help."""

from __future__ import annotations

import re

import yaml

from placeproof import limits
from placeproof.errors import CorrectSyntax, InputError, Location, input_error

TEMPLATE = "an unrendered template ({{ … }})"
RENDER_FIRST = "Render the file first (a `helm:` workload does), or quote the value if it is text."
_EARLIER_SLIPS = (  # the parser may notice these only a line or two later
    (r"\s*/[/*] ", "YAML and JSON have no such comments", "Remove it, or start it with '#'."),
    (r"([^#]*[-:])? *\xa0", "this line has a no-break space", "Replace it with a plain space."),
    (r"<{7}|={7}|>{7}", "this is a merge conflict marker", "Finish the merge."),
    (r"```", "this is a Markdown code fence", "Remove it, and the one that closes it."),
)
_SLIPS: tuple[tuple[str, str, str], ...] = (
    (r"[ -]*\t", "a tab indents this line", "YAML is indented with spaces: replace the tab."),
    (r".*\{[{%]", f"this is {TEMPLATE}", RENDER_FIRST),
    *_EARLIER_SLIPS,
    (
        r"[^#]*\$\{",
        "a placeholder (${…}) is not filled here",
        "Give its value under `variables`, or quote it.",
    ),
    (r"[^#]*%\{", "this is a directive (%{…}) of a Terraform template", "Render the file first."),
)


def explained(error: yaml.YAMLError, text: str, name: str) -> InputError:
    """Return a parser's error with its line, its likely cause and what to do."""
    if isinstance(error, yaml.reader.ReaderError):
        line = text.count("\n", 0, max(text.find(chr(error.character)), 0)) + 1
        cause = f"the control character U+{error.character:04X} is not allowed"
        fix = "Remove it. Terminal colours and binary files have these."
        return input_error(Location(name, line), cause, fix)
    lines = text.split("\n")
    marks = [getattr(error, mark, None) for mark in ("problem_mark", "context_mark")]
    indexes = [min(mark.line, len(lines) - 1) for mark in marks if mark] or [0]
    noticed = indexes[0]
    suspects = [(index, _SLIPS) for index in indexes]
    suspects += [(index, _EARLIER_SLIPS) for index in (noticed - 1, noticed - 2) if index >= 0]
    for index, slips in suspects:
        for pattern, cause, fix in slips:
            if re.match(pattern, lines[index]):
                return input_error(Location(name, index + 1), cause, fix)
    at = Location(name, noticed + 1)
    if "nesting depth" in str(error):  # libyaml looks ahead, and so can meet its own limit first
        return too_deep(at)
    cause = f"this is not valid YAML: {getattr(error, 'problem', error)}"
    if indexes[-1] != noticed:
        cause += f" (in what starts on line {indexes[-1] + 1})"
    return input_error(at, cause, CorrectSyntax("Check the indentation, quotes and brackets here."))


def too_deep(at: Location) -> InputError:
    return input_error(at, f"nesting is over the limit of {limits.NESTING} levels", "Flatten it.")
