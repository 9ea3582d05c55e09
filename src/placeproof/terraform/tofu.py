"""Has the real OpenTofu evaluate a scratch module. It needs no provider, credentials or network."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from placeproof import limits, tools
from placeproof.data import Json, dig
from placeproof.errors import Location, input_error
from placeproof.terraform import hcl, modules, scratch
from placeproof.terraform.filling import UNKNOWN
from placeproof.terraform.scratch import Scratch, Slot
from placeproof.tools.parallel import Memo

TOFU = tools.Package("opentofu", "1.11.5", ("tofu",))
_MOST_RUNS = 25
_MOST_REMEMBERED = 512
_GIVE_JSON = "Correct it, or give the output of terraform show -json in place of the source."
_memos: list[Memo] = []  # readers run on several threads, so this is shared by them all


class Evaluated(NamedTuple):
    """A value, and two masks of the same shape."""

    value: Any
    unknown: Any
    sensitive: Any

    def part(self, key: str | int) -> Evaluated:
        return Evaluated(*(_part(whole, key) for whole in self))

    @property
    def is_hidden(self) -> bool:
        return self.unknown is True or self.sensitive is True

    def indexes(self) -> list[Any]:
        """Return the keys of a map or the indexes of a list, those of unknown parts among them."""
        if isinstance(self.value, list):
            return list(range(len(self.value)))
        maps = (part for part in (self.value, self.unknown) if isinstance(part, dict))
        return list(dict.fromkeys(key for part in maps for key in part))


def _part(whole: Any, key: str | int) -> Any:
    if isinstance(whole, dict):
        return whole.get(key)
    if isinstance(whole, list):
        return whole[key] if isinstance(key, int) and key < len(whole) else None
    return whole if whole is True else None


@contextmanager
def remembering() -> Iterator[None]:
    """Evaluate equal scratch modules once. The files that they read must not change meanwhile."""
    _memos.append(Memo(_MOST_REMEMBERED))
    try:
        yield
    finally:
        _memos.pop()


def evaluate(module: Scratch) -> Evaluated:
    """Return the scratch module's result. A part that OpenTofu cannot evaluate becomes unknown."""
    memo = _memos[-1] if _memos else Memo()
    for _ in range(_MOST_RUNS):
        texts = module.files()
        planned, shown = memo.get(tuple(texts.items()), partial(_planned_and_shown, texts))
        if shown:
            return _result(shown, module)
        _give_up_on_errors(module, texts, planned)
    raise input_error(
        Location(str(module.root.folder)), "too many expressions cannot be evaluated", _GIVE_JSON
    )


def _planned_and_shown(texts: dict[str, str]) -> tuple[tools.Completed, tools.Completed | None]:
    program = next(tools.fetch(TOFU).glob("tofu*"))
    with tempfile.TemporaryDirectory(prefix="placeproof-tofu-") as name:
        folder = Path(name)
        for path, text in texts.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text.encode())
        planned = _run(program, folder, "plan", "-json", "-input=false", "-lock=false", "-out=plan")
        return planned, None if planned.status else _run(program, folder, "show", "-json", "plan")


def _run(program: Path, folder: Path, *arguments: str) -> tools.Completed:
    # With this home, none of the user's own settings is read.
    environment = {"HOME": str(folder), "APPDATA": str(folder), "CHECKPOINT_DISABLE": "1", "GOGC": "200"}
    seconds = limits.timeout_seconds()
    return tools.run(program, arguments, folder=folder, environment=environment, timeout_seconds=seconds)


def _result(shown: tools.Completed, module: Scratch) -> Evaluated:
    try:
        [change] = (entry["change"] for entry in json.loads(shown.stdout)["resource_changes"])
    except (ValueError, KeyError, RecursionError):
        raise input_error(
            Location(str(module.root.folder)), "OpenTofu cannot show its values", _GIVE_JSON
        ) from None
    return Evaluated(change["after"], change["after_unknown"], change["after_sensitive"]).part("input")


def _give_up_on_errors(module: Scratch, texts: dict[str, str], planned: tools.Completed) -> None:
    """Make what each error points at unknown. An error's details quote values, so they are never shown."""
    lines = (json.loads(line) for line in planned.stdout.splitlines() if line.startswith(b"{"))
    errors = [line["diagnostic"] for line in lines if dig(line, "diagnostic", "severity") == "error"]
    if not module.types_unknowns and any(_is_about_types(error) for error in errors):
        module.types_unknowns = True
        module.slots.clear()
        return
    slots = {slot.number: slot for slot in module.slots.values()}
    changed: set[int] = set()
    for error in errors:
        number, offset = _position(error, texts)
        if number not in slots:
            number = _slot_of_variable(error, texts, module)
        if (
            number in slots
            and number not in changed
            and _give_up(module, slots[number], offset, error["summary"])
        ):
            changed.add(number)
    if not changed:
        # The summary of a cycle names the locals that are in it.
        summary = (
            re.sub(r"module\.root\.| \(expand\)", "", errors[0]["summary"]) if errors else planned.complaint
        )
        cause = f"OpenTofu cannot evaluate this module: {summary.splitlines()[0][:200]}"
        raise input_error(Location(str(module.root.folder)), cause, _GIVE_JSON)


def _is_about_types(error: Json) -> bool:
    return str(error["summary"]).startswith(("Inconsistent conditional", "Invalid value for input"))


def _file_of(error: Json) -> str:
    return str(dig(error, "range", "filename")).replace("\\", "/")


def _text_before(error: Json, texts: dict[str, str]) -> str:
    text = texts.get(_file_of(error), "")
    return text.encode()[: dig(error, "range", "start", "byte") or 0].decode(errors="ignore")


def _position(error: Json, texts: dict[str, str]) -> tuple[int, int]:
    """Return the number of the slot that an error is in, and how far into the slot's text it is."""
    before = _text_before(error, texts)
    marks = list(scratch.MARK.finditer(before))
    if not marks:
        return -1, -1
    _, has_started, inside = before[marks[-1].end() :].partition(scratch.START)
    return int(marks[-1][1]), len(inside) if has_started else -1


def _slot_of_variable(error: Json, texts: dict[str, str], module: Scratch) -> int:
    """Return the slot of the argument that a variable refuses, or -1. A root's variable raises an error.

    A type such as map(any) can refuse an unknown value of ours, though it would take the real one.
    """
    path = _file_of(error)
    lines = texts.get(path, "").split("\n")[: dig(error, "range", "start", "line") or 0]
    names = re.findall(r'(?m)^variable "(.*)" \{$', "\n".join(lines))
    if not names:
        return -1
    scope = module.root
    for call in path.split("/")[1:-1]:
        scope = scope.children[call]
    declared = scope.blocks["variable", names[-1]].at
    given = scope.given.get(names[-1])
    if given and error["summary"] == "Invalid value for input variable":
        if scope.parent:
            return module.slots[scope.parent, given].number
        fix = f"Give it a value of the type that is declared at {declared}."
        raise input_error(given.at, f"the variable {names[-1]} cannot take this value", fix)
    raise input_error(declared, f"this variable is not valid: {error['summary'].lower()}", "Correct it.")


def _give_up(module: Scratch, slot: Slot, offset: int, summary: str) -> bool:
    """Make the failing call in a slot unknown, or else all of the slot. Return whether anything changed."""
    for scope in module.root.below():
        if scope.call and slot.expression in modules.repeats(scope.call) and scope not in module.uncounted:
            module.uncounted.add(scope)
            return True
    if slot.text == UNKNOWN:
        return False
    around = [call for call in hcl.calls(slot.text) if call.start <= offset < call.end]
    slot.failure = summary
    if around and "function" in summary.lower():
        slot.text = slot.text[: around[-1].start] + UNKNOWN + slot.text[around[-1].end :]
    else:
        slot.text = UNKNOWN
    return True
