"""Rewrites the parts of an expression that would not work in a scratch folder with no provider."""

from __future__ import annotations

import re
from pathlib import Path

from placeproof.data import NOWHERE
from placeproof.terraform import hcl, modules
from placeproof.terraform.filling import DOCUMENTS
from placeproof.terraform.hcl import Expression
from placeproof.terraform.modules import ModuleScope

_IS_REWRITTEN = re.compile(r"\b(file\w*|templatefile|try)\s*\(|manifest_decode")
_LOOKUP = re.compile(r'[A-Za-z_][\w.\[\]"-]*')
# By its key: an unknown value of the type that such an argument has.
_TYPED_UNKNOWNS = {
    r"\w*(_ids|_arns|subnets|zones)": 'split(",", uuid())',
    r"\w*(_id|arn|role|role_name|account|email|key_name)": "uuid()",
}


def with_typed_unknowns(text: str, scope: ModuleScope) -> str:
    """Give a type to the unknown ids in objects, since a conditional or a map(any) needs one.

    They stay unknown, so a wrong type can only cause an error.
    """
    result = ""
    done = 0
    for key, start, end in hcl.entries(text):
        typed = [value for pattern, value in _TYPED_UNKNOWNS.items() if re.fullmatch(pattern, key)]
        if not typed or start < done:
            continue
        uses = modules.closure(scope, [Expression(text[start:end], NOWHERE)]).uses
        if any(use.kind == "outside" for use in uses):
            result += text[done:start] + typed[0] + ("\n" if text[end - 1] == "\n" else "")
            done = end
    return result + text[done:]


def rewritten(text: str, root: Path, laid_over: Path | None = None) -> str:
    """Return an expression whose paths start at the user's root, and that needs no provider for YAML.

    The files in the folder `laid_over` are added to the root's, and replace those of the same name.
    """
    edits: list[tuple[int, int, str]] = []
    for call in hcl.all_calls(text) if _IS_REWRITTEN.search(text) else ():
        if not call.arguments:
            continue
        start, end = call.arguments[0]
        if re.fullmatch(r"file\w*|templatefile", call.name):
            folder = hcl.quoted(f"{root.as_posix()}/")
            if laid_over:
                _lay_over(edits, call, folder, hcl.quoted(f"{laid_over.as_posix()}/"))
            absolute = 'length(regexall("^([A-Za-z]:)?/", file)) > 0 ? file'
            closing = f'] : {absolute} : join("", [{folder}, file])][0]'
            hcl.enclose(edits, (start, start, "[for file in ["), (end, end, closing))
        elif call.name == "try" and _LOOKUP.fullmatch(text[start:end]):
            # try is unknown if any part of its value is. But a collection that is there needs no trying.
            lookup = text[start:end]
            sure = f"[for placeproof_one in (can(length({lookup})) ? [1] : []) : {lookup}]"
            hcl.enclose(edits, (call.start, call.start, f"concat({sure}, ["), (call.end, call.end, "])[0]"))
        elif call.name.endswith("::manifest_decode"):
            edits.append((call.start, start, "yamldecode("))
        elif call.name.endswith("::manifest_decode_multi"):
            opening, closing = f"[for one in {DOCUMENTS[0]}", f"{DOCUMENTS[1]} : yamldecode(one)]"
            hcl.enclose(edits, (call.start, start, opening), (end, call.end, closing))
    return hcl.edited(text, edits)


def _lay_over(edits: list[tuple[int, int, str]], call: hcl.Call, lower: str, upper: str) -> None:
    """Have a function of files look in one folder before it looks in another."""
    start, end = call.arguments[0]
    if call.name == "fileset":
        twin = f'join("", [{upper}, trimprefix(join("", [abspath(given[0]), "/"]), {lower})])'
        both = f"]] : setunion(fileset(given[0], given[1]), fileset({twin}, given[1]))][0]"
        hcl.enclose(edits, (call.start, start, "[for given in [["), (call.end - 1, call.end, both))
    else:
        twin = f'join("", [{upper}, trimprefix(abspath(file), {lower})])'
        closing = f"] : fileexists({twin}) ? {twin} : file][0]"
        hcl.enclose(edits, (start, start, "[for file in ["), (end, end, closing))
