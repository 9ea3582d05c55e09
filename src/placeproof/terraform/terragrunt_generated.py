"""The files that Terragrunt generates. They are not read as code, so only their outline is taken."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Any

from placeproof.errors import Location
from placeproof.files.unknown import entry
from placeproof.terraform import SUFFIXES, hcl
from placeproof.terraform.terragrunt_files import File

ANYTHING = "?"  # stands for text that is not known
_TOKEN = re.compile(
    r'(?s)(?P<skipped>(?:#|//)[^\n]*|/\*.*?\*/)|<<-?(?P<end>\w+)\n.*?\b(?P=end)(?=\n|$)|"(?:\\.|[^"\\\n])*"|.'
)
_SETTINGS = re.compile(r"(terraform|provider|output)\b")
# What refers to one of these cannot be evaluated, and so is unknown.
_VALUES = re.compile(r"(variable|locals|data|ephemeral|moved|import|check)\b")
_HARMLESS_RESOURCE = re.compile(r"resource\s+((random|tls|time)_|[a-z]+_(iam|kms|s3|storage|route53|dns)_)")


@dataclass(frozen=True)
class Generated:
    label: str
    at: Location
    path: str  # in the module's folder. It is empty if it is not known
    text: str  # empty if it is not known
    outline: list[str]
    overwrites: bool

    @property
    def is_code(self) -> bool:
        return not self.path or self.path.endswith(SUFFIXES)

    @property
    def declares_resources(self) -> bool:
        """Whether it could hold a resource or a module that bears on placement."""
        harmless = (_SETTINGS, _VALUES, _HARMLESS_RESOURCE)
        return self.is_code and not all(any(own.match(line) for own in harmless) for line in self.outline)


def of_file(file: File, blocks: Any) -> dict[str, Generated | None]:
    """Return what a file generates, by its label. One that is disabled gives None."""
    written = file.top.attributes.get("generate")
    at = written.at if written else file.top.at
    if not isinstance(blocks, dict):
        return {file.path.name: Generated(file.path.name, at, "", "", [ANYTHING], overwrites=True)}
    places = {"".join(block.labels): block.at for block in file.blocks("generate")}
    result: dict[str, Generated | None] = dict.fromkeys(blocks)
    for label, block in blocks.items():
        if entry(block, "disable") in (True, "true"):
            continue
        path = entry(block, "path")
        text = entry(block, "contents")
        is_known = isinstance(text, str)
        result[label] = Generated(
            label,
            places.get(label, at),
            os.path.normpath(path) if isinstance(path, str) else "",
            text if is_known else "",
            outline(text if is_known else file.templates.get(label) or ANYTHING),
            overwrites=entry(block, "if_exists") != "skip",
        )
    return result


def only_sets_up(lines: list[str]) -> bool:
    """Return whether an outline has nothing that the rest of a module could depend on."""
    return all(map(_SETTINGS.match, lines))


def outline(text: str) -> list[str]:
    """Return the top-level statements of HCL or JSON, or of a template of it, without quotes and bodies."""
    text = hcl.INTERPOLATION.sub(lambda piece: piece[1] or ANYTHING * piece[0].startswith("$"), text).strip()
    if text.startswith("{") and text.endswith("}"):
        text = text[1:-1]
    top = ""
    depth = 0
    for token in _TOKEN.finditer(text):
        if token[0] in ("{", "[", "("):
            top += "" if depth else " = "
            depth += 1
        elif token[0] in ("}", "]", ")"):
            depth -= 1
        elif not depth and not token["skipped"] and not token["end"]:
            top += "\n" if token[0] == "," else token[0].strip('"')
    if depth:
        return [ANYTHING]
    return [line.strip() for line in top.split("\n") if line.strip()]
