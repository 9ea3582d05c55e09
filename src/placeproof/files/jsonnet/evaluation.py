"""Evaluates a Jsonnet file inside its repository and within the limits, once for each state of its files."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from placeproof import limits, tools
from placeproof.data import Json
from placeproof.errors import CorrectSyntax, Fix, Location, Problem, SetVariable, shown
from placeproof.files import footprint, repository_root
from placeproof.tools import jsonnet as evaluator
from placeproof.tools.parallel import Memo

_RUNS = Memo(most=1024)
_POSITION = re.compile(r"(?m)^\t?(?P<file>/[^\t\n]*?):\(?(?P<line>\d+):\d+[-\d:()]*[ \t]")
_UNSET = re.compile(r"(?:Undefined external variable|Missing argument): (.*)")
_GIVE_OUTPUT = "Or name its output in its place."


class Argument(NamedTuple):
    name: str
    value: str
    is_code: bool


@dataclass(frozen=True, kw_only=True)
class Program:
    """A file, with all that its command line would say."""

    path: Path
    root: Path  # no import may lead out of it
    libraries: tuple[Path, ...] = ()  # the last comes first
    external: tuple[Argument, ...] = ()
    top_level: tuple[Argument, ...] = ()
    arguments_are_offered: bool = False  # the file's function need not take them all


@dataclass(frozen=True)
class Outcome:
    output: str = ""  # JSON
    problem: Problem | None = None
    read: Sequence[Path] = ()  # the file, and all that it imported


def evaluate(program: Program) -> Outcome:
    generation = 0
    while True:
        answer: Json = _RUNS.get((program, limits.timeout_seconds(), generation), lambda: _run(program))
        seen = answer.get("seen", {})
        for name in seen:
            footprint.note(Path(name), footprint.content)
        if all(evaluator.stamp(name) == then for name, then in seen.items()):
            break
        generation += 1
    read = [Path(name) for name in answer.get("read", ())]
    if "output" in answer:
        return Outcome(answer["output"], read=read)
    return Outcome(problem=_problem(answer, program), read=read)


def _seconds() -> float:
    """Return how long a program may compute. It may take longer by the clock, on a busy machine."""
    return limits.timeout_seconds() / 4


def _run(program: Program) -> Json:
    seen = {str(program.path): evaluator.stamp(str(program.path))}
    module = find_spec(evaluator.MODULE)
    if not module or not module.origin:
        return {"limit": "no evaluator", "seen": seen}
    request = {
        "module_folder": str(Path(module.origin).parent),
        "file": str(program.path),
        "root": str(program.root),
        "real_roots": list(map(str, repository_root.real_roots(program.root))),
        "libraries": list(map(str, program.libraries)),
        "settings": _settings("ext", program.external) | _settings("tla", program.top_level),
        "arguments_are_offered": program.arguments_are_offered,
        "seconds": _seconds(),
        "memory_bytes": limits.JSONNET_MEMORY_BYTES,
        "output_bytes": limits.JSONNET_OUTPUT_BYTES,
    }
    done = tools.run(
        sys.executable,
        ["-I", "-S", "-X", "utf8", evaluator.__file__],
        environment={"GOMAXPROCS": "2"},  # more threads would only use the time up sooner
        stdin=json.dumps(request).encode(),
        timeout_seconds=10 + 2 * limits.timeout_seconds(),
    )
    if done.status == 0 and done.stdout:
        answer: Json = json.loads(done.stdout)
        return answer
    if re.search("out of memory|stack overflow|out of range", done.complaint):
        return {"limit": "memory", "seen": seen}
    return {"error": f"the evaluator crashed: {done.complaint}", "seen": seen}


def _settings(prefix: str, arguments: Sequence[Argument]) -> dict[str, Any]:
    latest = {argument.name: argument for argument in arguments}.values()
    return {
        f"{prefix}_vars": {own.name: own.value for own in latest if not own.is_code},
        f"{prefix}_codes": {own.name: own.value for own in latest if own.is_code},
    }


def _problem(answer: Json, program: Program) -> Problem:
    """Word a failure. It lies in the program's own file, and its cause names the import where it began."""
    error = answer.get("error", "")
    trace = [Location(match["file"], int(match["line"])) for match in _POSITION.finditer(error)]
    at = next((own for own in trace if own.file == str(program.path)), Location(str(program.path), 1))
    if "limit" in answer:
        return Problem(at, *_of_limit(answer["limit"]))
    cause, fix = _of_import(answer, program) if "refusal" in answer else _of_error(error)
    if trace and trace[0] != at:
        cause += f", at {trace[0]}"
    return Problem(at, cause, fix)


def _of_limit(limit: str) -> tuple[str, Fix]:
    if limit == "no evaluator":
        fix = f"Run: pip install gojsonnet. {_GIVE_OUTPUT}"
        return "this is Jsonnet, and its evaluator is not installed", fix
    if limit == "time":
        fix = f"If it does end, raise PLACEPROOF_TIMEOUT. {_GIVE_OUTPUT}"
        return f"this Jsonnet did not end in {_seconds():g} s", fix
    if limit == "memory":
        fix = f"Look for a loop that never ends, or split the file. {_GIVE_OUTPUT}"
        return f"this Jsonnet needs more than {limits.JSONNET_MEMORY_BYTES >> 20:,} MiB of memory", fix
    return f"this Jsonnet gives more than {limits.JSONNET_OUTPUT_BYTES >> 20} MiB", "Split the file."


def _of_import(answer: Json, program: Program) -> tuple[str, Fix]:
    reference = answer["reference"]
    subject = "this file" if reference == str(program.path) else f"the import {reference!r}"
    if answer["refusal"] == "outside":
        fix = "Correct the path or the link, or copy the file into the repository."
        return f"{subject} leads outside the repository, {shown(program.root)}", fix
    if answer["refusal"] == "unreadable":
        return f"{subject} cannot be read", "Make it readable."
    fix = "Correct the path. If it is a library that jsonnetfile.json lists, run: jb install"
    return f"{subject} does not exist", fix


def _of_error(error: str) -> tuple[str, Fix]:
    words = _POSITION.sub("", error, count=1) if error.startswith("/") else error
    words = words.removeprefix("RUNTIME ERROR: ").partition("\n")[0][:300].rstrip(". ")
    if unset := _UNSET.fullmatch(words):
        is_of_file = words.startswith("Undefined") or error.split("\n")[1].strip().startswith("Top-level")
        if is_of_file:
            fix = SetVariable(f"Give it a value: variables: {{{unset[1]}: …}}", name=unset[1])
            return f"this Jsonnet needs the variable {unset[1]}, which is not given", fix
    cause = f"this Jsonnet cannot be evaluated: {words}"
    if words.startswith("max stack frames"):
        return cause, "Look for a function or an import that calls itself without end."
    if not error.startswith("RUNTIME ERROR"):
        return cause, CorrectSyntax("Correct it.")
    if words == "Unexpected type null, expected function":
        return cause, "If it calls std.native, as Tanka and kubecfg allow, name its output in its place."
    return cause, "Correct it."
