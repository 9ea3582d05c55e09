"""Whether Jsonnet that fails, or that gives something other than objects, could bear on placement."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

from placeproof.errors import Location, Problem
from placeproof.files import documents, files, repository_root, scripts, unread
from placeproof.files.jsonnet.evaluation import Program
from placeproof.files.placeholders import variables_line
from placeproof.model.codes import Code
from placeproof.model.placement import first_outside_comments
from placeproof.model.remarks import A_FILE, Doubt, Effect
from placeproof.tools import jsonnet as evaluator

_IMPORT = re.compile(r"""(?m)^\s*(?://|#).*|\bimport(?:str|bin)?\s*@?(["'])(?P<reference>.*?)\1""")
_OF_DASHBOARDS = re.compile("grafonnet|grafana-builder")
_OF_OBJECTS = re.compile(r"apiVersion|std\.native")
_FUNCTION = re.compile(r"(?m)^function\s*\(")
_EXPRESSION = re.compile(r"""\b(?:jsonnet|tk|kubecfg)\b.*?\s(?:-e|--exec)\b.*?([\w./-]+\.jsonnet)""")
_PASSED = re.compile(r"""(?:--tla-(?:str|code)(?:-file)?|\b(?:jsonnet|tk|kubecfg)\b.* -A)[ =]+["']?(\w+)""")


def about_arguments(
    programs: Iterable[Path], others: Iterable[Path], given: Collection[str]
) -> dict[Path, Doubt]:
    """Return a doubt for each program that a script gives an argument, or takes a hidden field from."""
    texts = {path: unread.text_of(path) for path in programs}
    texts = {path: text for path, text in texts.items() if _FUNCTION.search(text) or "::" in text}
    if not texts:
        return {}
    doubts = {}
    for script in filter(None, map(scripts.read, others)):
        for at, match in script.search(_EXPRESSION):
            for path in (own for own in texts if "::" in texts[own] and own.name == Path(match[1]).name):
                cause = f"{at} evaluates a part of this Jsonnet, which may be a hidden field that is not read"
                fix = "Put that expression in a .jsonnet file, and let the script name the file."
                doubts[path] = Doubt(Code.UNREAD_CODE, cause, Location(str(path), 1), fix, left_out=A_FILE)
        for at, match in script.search(_PASSED):
            name = match[1]
            parameter = re.compile(rf"{_FUNCTION.pattern}(?:[^()]|\([^()]*\))*?\b{name}\s*=")
            for path, text in texts.items():
                if name not in given and (found := parameter.search(text)):
                    cause = f"this Jsonnet is judged with its default for {name}, and {at} passes a value"
                    own = Location(str(path), text.count("\n", 0, found.end()) + 1)
                    doubts[path] = Doubt(Code.UNKNOWN_VALUE, cause, own, variables_line([name], "discover"))
    return doubts


def about_failure(program: Program, problem: Problem) -> Doubt | None:
    """Return a doubt, unless the file and all that it could import show nothing of Kubernetes."""
    could = Effect(0)
    for text in _sources(program):
        if text is None or first_outside_comments(_OF_OBJECTS, text):
            could = Effect.ANY
            break
        for sign in unread.signs(text, of_pods=True):
            could |= sign.could
    if not could:
        return None
    return Doubt(Code.UNREAD_FILE, problem.cause, problem.at, problem.fix, left_out=A_FILE, could=could)


def _sources(program: Program) -> Iterator[str | None]:
    """Yield the text of each file that a program could import, and None for each that is not at hand."""
    root = str(program.root)
    real_roots = list(map(str, repository_root.real_roots(program.root)))
    libraries = list(map(str, program.libraries))
    waiting = [("", str(program.path))]
    seen = set()
    while waiting:
        folder, reference = waiting.pop()
        if folder and _OF_DASHBOARDS.search(reference):
            continue
        paths = evaluator.candidates(folder, reference, libraries)
        inside = (Path(path) for path in paths if evaluator.is_inside(path, root, real_roots))
        path = next(filter(files.is_file, inside), None)
        if path is None:
            yield None
        elif path.resolve() not in seen:
            seen.add(path.resolve())
            text = unread.text_of(path)
            yield text if text or not path.stat().st_size else None
            for match in _IMPORT.finditer(text):
                if match["reference"]:
                    waiting.append((str(path.parent), match["reference"]))


def about_rest(rest: Any, path: Path, *, has_objects: bool) -> Doubt | None:
    """Return a doubt if what a file gives outside any object speaks of placement, as Helm's values may."""
    signs = unread.signs(documents.dump(_without_gaps(rest)), of_pods=True)
    if not signs:
        return None
    return Doubt(
        # A doubt about an unread file ends once the file is read, and one with objects is.
        Code.UNREAD_CODE if has_objects else Code.UNREAD_FILE,
        f"this Jsonnet {signs[0].clause}, in something that is not a Kubernetes object",
        Location(str(path), 1),
        "Give what is made from it as a workload or a cluster, and then leave it out.",
        left_out=A_FILE,
        could=reduce(or_, (sign.could for sign in signs)),
    )


def _without_gaps(rest: Any) -> Any:
    """Drop the keys that held only objects, since one may well be called nodePools."""
    if isinstance(rest, list):
        return list(filter(None, map(_without_gaps, rest)))
    if isinstance(rest, dict):
        entries = {key: _without_gaps(inner) for key, inner in rest.items()}
        return {key: inner for key, inner in entries.items() if inner}
    return rest
