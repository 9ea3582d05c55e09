"""Values that only the real Helmfile could get: from the environment, a command or a store of secrets.

Until a chart is rendered, each is a word of its own. A `${name}` would break YAML between braces, and could
not be told from a shell script's text.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from placeproof.data import fingerprint, place
from placeproof.errors import Location, listed
from placeproof.files import placeholders, variables
from placeproof.gitops.layer import NotInRepository
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt

START = "UnKnOwN0"
END = "0nWoNkNu"
OF_SCRIPT = "state"  # how the name starts if a script gives the value, so that its key may be absent too
WORD = re.compile(rf"{START}([\w.-]*?){END}")
_REFERENCE = re.compile(r"(?:secret)?ref\+(\w+)://[^+\n]*\+?")


class Unknown(NamedTuple):
    name: str
    at: Location


class Undecided(NotInRepository):
    """What is deployed depends on values that are not known."""

    def __init__(self, subject: str, unknowns: Iterable[Unknown]) -> None:
        """`subject` is what depends on them."""
        unknowns = list(unknowns)
        names = list(dict.fromkeys(unknown.name for unknown in unknowns))
        cause = f"{subject} depends on {listed(f'${{{name}}}' for name in names)}, which nothing fills"
        fix = placeholders.variables_line(names)
        super().__init__(cause, unknowns[0].at, fix)
        self.names = names
        self.doubt = Doubt(Code.UNKNOWN_VALUE, cause, unknowns[0].at, fix)


def word(name: str) -> str:
    return f"{START}{name}{END}"


def value_of(name: str, given: Mapping[str, Any]) -> str:
    """Return what the workload's variables give for a name, or else the word that stands for it."""
    name = re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII)
    return variables.as_text(given, name) if name in given else word(name)


def name_for(source: str, request: object) -> str:
    """Return the name of what a command or a store answers. The request may hold a password."""
    return f"{source}.{hashlib.sha256(fingerprint(request).encode()).hexdigest()[:6]}"


def without_references(text: str, given: Mapping[str, Any]) -> str:
    """Replace each `ref+store://…` in a text."""
    if "ref+" not in text:
        return text
    return _REFERENCE.sub(lambda match: value_of(name_for(f"ref.{match[1]}", match[0]), given), text)


def within(value: Any, at: Location) -> list[Unknown]:
    return [Unknown(name, at) for name in WORD.findall(fingerprint(value))]


def require_known(value: Any, subject: str, at: Location) -> None:
    if unknowns := within(value, at):
        raise Undecided(subject, unknowns)


def require_known_under(base: Any, new: Any) -> None:
    """Raise if a map is merged into an unknown. That may be a map too, whose other keys would stay."""
    if not isinstance(new, dict):
        return
    if isinstance(base, dict):
        for key in new:
            require_known_under(base.get(key), new[key])
    elif isinstance(base, str) and base.startswith(START):
        require_known(base, "what this map is merged with", place(new))


def as_placeholders(text: str) -> str:
    return WORD.sub(r"${\1}", text)
