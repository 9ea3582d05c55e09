"""What a Terragrunt unit gives the module that it deploys. Terragrunt runs commands, so it is never run."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from placeproof.terraform import hcl, modules
from placeproof.terraform.hcl import Block, Expression

UNIT = "terragrunt.hcl"


def inputs_for(
    module: Path, path: Path, others: Sequence[Path], names: Collection[str], taken: set[Path]
) -> dict[str, Expression | None]:
    """Return what a unit gives some variables, if it may deploy a module. A value that is not known is None.

    `others` are the files that it could include. Those that are read for the module are added to `taken`.
    """
    paths = [*_included(hcl.load(path), path, others), path]
    chain = list(map(hcl.load, paths))
    targets = _last_folders(chain)
    if path.parent == module or module.name in targets:
        taken.update(paths)
    elif not targets or not all("${" in target for target in targets):
        return {}
    values: dict[str, Expression | None] = {}
    for inputs in filter(None, (file.attributes.get("inputs") for file in chain)):
        entries = hcl.as_object(inputs)
        if entries is None and _is_plain(inputs.text, "merge"):
            values |= dict.fromkeys(key for key, _, _ in hcl.entries(inputs.text))
        elif entries is None:
            values = dict.fromkeys(names)
        else:
            values |= {name: value if _is_plain(value.text) else None for name, value in entries.items()}
    flags = (
        part.text
        for block in _blocks(chain, "terraform")
        for inner in block.blocks
        for part in inner.expressions()
    )
    values |= dict.fromkeys(re.findall(r"([\w-]+)=", " ".join(flags).replace("TF_VAR_", "")))
    return {name: value for name, value in values.items() if name in names}


def _blocks(chain: Sequence[Block], block_type: str) -> list[Block]:
    return [block for file in chain for block in file.blocks if block.type == block_type]


def _last_folders(chain: Sequence[Block]) -> list[str]:
    """Return the last part of the unit's source, and of each local that is named as one."""
    blocks = (*_blocks(chain, "terraform"), *_blocks(chain, "locals"))
    sources = (block.literal(name) for block in blocks for name in block.attributes if "source" in name)
    ends = (source.partition("?")[0].rstrip("/.").removesuffix(".git") for source in sources)
    return [end.rpartition("/")[2] for end in ends]


def _is_plain(text: str, *functions: str) -> bool:
    """Return whether an expression is written out: it refers to nothing, and calls only some functions."""
    has_references = modules.references(re.sub(r'"[^"$]*"', "", text))
    return not has_references and all(call.name in functions for call in hcl.calls(text))


def _included(unit: Block, path: Path, others: Sequence[Path]) -> Iterator[Path]:
    """Yield the files that a unit's `include` blocks name. Of several of one name, the nearest counts."""

    def nearness(other: Path) -> tuple[bool, int]:
        return path.is_relative_to(other.parent), len(os.path.commonpath([other, path]))

    for block in _blocks([unit], "include"):
        named = re.findall(r"[\w.-]+\.hcl", block.literal("path"))
        namesakes = [
            other for other in others if other.name == (named[-1] if named else UNIT) and other != path
        ]
        if namesakes:
            yield max(namesakes, key=nearness)
