"""What a Terragrunt unit gives the module that it deploys. Terragrunt runs commands, so it is never run."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from placeproof.terraform import hcl, modules
from placeproof.terraform.hcl import Block, Expression

UNIT = "terragrunt.hcl"
_UNKNOWN = "\0"  # it stands for a part of a source that only Terragrunt can fill


class Unit:
    """A unit with the files that it includes. `others` are the files that it could include."""

    def __init__(self, path: Path, others: Sequence[Path]) -> None:
        self._folder = path.parent
        self._paths = [*_included(hcl.load(path), path, others), path]
        self._chain = list(map(hcl.load, self._paths))

    def deploys(self, module: Path, top: Path) -> bool | None:
        """Return whether it deploys a module, itself or through another. None means that it is not known."""
        if self._folder == module:
            return True
        written = [
            own.attributes["source"] for own in self._blocks("terraform") if "source" in own.attributes
        ]
        if not written:
            return modules.calls(self._folder, module)
        source = self._with_locals(written[-1].text.strip())
        while (masked := re.sub(r"\$?\{[^{}]*\}", _UNKNOWN, source)) != source:
            source = masked
        source = source.partition("?")[0].removesuffix("//.").rstrip("/").removesuffix(".git")
        name = source.rpartition("/")[2]
        if _UNKNOWN in name:
            return None
        return name == module.name or any(modules.calls(own, module) for own in self._folders(source, top))

    def _folders(self, source: str, top: Path) -> list[Path]:
        """Return the folders that a source may stand for. An unknown start may be any above the unit."""
        if source.startswith(".") and _UNKNOWN not in source:
            return [Path(os.path.normpath(self._folder / source))]
        tail = source.rpartition(_UNKNOWN if _UNKNOWN in source else "//")[2].lstrip("/")
        starts = (own for own in (self._folder, *self._folder.parents) if own.is_relative_to(top))
        return [Path(os.path.normpath(start / tail)) for start in starts]

    def inputs(self, names: Collection[str]) -> dict[str, Expression | None]:
        """Return what its `inputs` give some variables. A value that is not known is None."""
        values: dict[str, Expression | None] = {}
        for inputs in filter(None, (file.attributes.get("inputs") for file in self._chain)):
            entries = hcl.as_object(inputs)
            if entries is None and _is_plain(inputs.text, "merge"):
                values |= dict.fromkeys(key for key, _, _ in hcl.entries(inputs.text))
            elif entries is None:
                values = dict.fromkeys(names)
            else:
                values |= {name: value if _is_plain(value.text) else None for name, value in entries.items()}
        return {name: value for name, value in values.items() if name in names}

    def flagged(self, names: Collection[str]) -> list[str]:
        """Return those of some variables that its `extra_arguments` set."""
        flags = (
            part.text
            for block in self._blocks("terraform")
            for inner in block.blocks
            for part in inner.expressions()
        )
        found = re.findall(r"([\w-]+)=", " ".join(flags).replace("TF_VAR_", ""))
        return [name for name in found if name in names]

    def read_in_full(self) -> Iterator[Path]:
        """Yield its files, but for those that generate resources or modules."""
        for path, file in zip(self._paths, self._chain, strict=True):
            generated = (block.literal("contents") for block in file.blocks if block.type == "generate")
            if not any(re.search(r'\b(resource|module)\s+\\?"', text) for text in generated):
                yield path

    def _blocks(self, block_type: str) -> list[Block]:
        return [block for file in self._chain for block in file.blocks if block.type == block_type]

    def _with_locals(self, expression: str) -> str:
        """Return an expression as the inside of a string, with the locals that are plain text filled in."""
        written = [entry for block in self._blocks("locals") for entry in block.attributes.items()]
        uses = Counter(name for name, _ in written)  # a name that two files have is left unknown
        known = {name: value.text.strip() for name, value in written if uses[name] == 1}

        def inside(text: str) -> str:
            return text[1:-1] if text.startswith('"') else f"${{{text}}}"

        text = inside(expression)
        for _ in range(3):  # one local may refer to another
            text = re.sub(
                r"\$\{(?:local|[\w.]+\.locals)\.(\w+)\}",
                lambda found: inside(known[found[1]]) if found[1] in known else found[0],
                text,
            )
        return text


def _is_plain(text: str, *functions: str) -> bool:
    """Return whether an expression is written out: it refers to nothing, and calls only some functions."""
    has_references = modules.references(re.sub(r'"[^"$]*"', "", text))
    return not has_references and all(call.name in functions for call in hcl.calls(text))


def _included(unit: Block, path: Path, others: Sequence[Path]) -> Iterator[Path]:
    """Yield the files that a unit's `include` blocks name. Of several of one name, the nearest counts."""

    def nearness(other: Path) -> tuple[bool, int]:
        return path.is_relative_to(other.parent), len(os.path.commonpath([other, path]))

    for block in (own for own in unit.blocks if own.type == "include"):
        named = re.findall(r"[\w.-]+\.hcl", block.literal("path"))
        namesakes = [
            other for other in others if other.name == (named[-1] if named else UNIT) and other != path
        ]
        if namesakes:
            yield max(namesakes, key=nearness)
