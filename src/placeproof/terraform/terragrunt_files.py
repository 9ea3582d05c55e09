"""Turns each of Terragrunt's files into a module with the same locals, which OpenTofu can evaluate."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from placeproof import limits
from placeproof.errors import Location, input_error
from placeproof.files import files, unread
from placeproof.terraform import hcl, terragrunt_functions
from placeproof.terraform.filling import UNKNOWN
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.modules import ModuleScope
from placeproof.terraform.scratch import WantedBlock
from placeproof.terraform.terragrunt_functions import Folders

_MOST_DEPTH = 8  # of files that read each other
_STRATEGIES = ("shallow", "deep", "no_merge")
_COMMANDS = re.compile(r"get_terraform_commands_that_need_\w+\(\s*\)")  # each has plan and apply


class File:
    """One of Terragrunt's files, as a module whose output `config` is what another file sees of it."""

    def __init__(self, path: Path, parent: ModuleScope, folders: Folders, depth: int = 0) -> None:
        if depth > _MOST_DEPTH:
            raise input_error(
                Location(str(path)), "Terragrunt's files read each other without end", "Mend it."
            )
        self.path = path
        self.top = hcl.load(path)
        self.folders = folders
        self.strategy = "shallow"
        self.is_unknown = False  # what it includes is not known
        self.reads: set[Path] = set()
        self.opened: set[Path] = set()  # by `file` and `templatefile`
        self.templates: dict[str, str] = {}  # what each file that it generates is made from, by its label
        self._depth = depth
        self._includes: dict[str, str] = {}  # the name of each one's module, by its label
        self.name = f"file{len(parent.children)}"
        call = Block("module", (self.name,), self.top.at)
        self.scope = ModuleScope(path.parent, parent, call, runs_in=path.parent)
        parent.children[self.name] = self.scope
        self._locals = {
            name: own for block in self.blocks("locals") for name, own in block.attributes.items()
        }

    def blocks(self, block_type: str) -> list[Block]:
        return [block for block in self.top.blocks if block.type == block_type]

    @property
    def extra_arguments(self) -> dict[str, Block]:
        inner = (own for block in self.blocks("terraform") for own in block.blocks)
        return {"".join(own.labels): own for own in inner if own.type == "extra_arguments"}

    def include(self, block: Block) -> File | None:
        """Return the file that an `include` block names, or None if its path or strategy is not known."""
        written = block.attributes.get("path")
        path = written and terragrunt_functions.static_path(written.text, self.folders, self._locals)
        strategy = block.literal("merge_strategy") or "shallow"
        if not path or strategy not in _STRATEGIES:
            return None
        if not files.is_file(path):
            raise input_error(block.at, "the file that this includes does not exist", "Correct its path.")
        included = File(path, self.scope, self.folders._replace(included=path.parent))
        included.strategy = strategy
        self._includes["".join(block.labels)] = included.name
        return included

    def translate(self) -> None:
        own = self.scope.locals = {name: self._translated(value) for name, value in self._locals.items()}
        own["placeproof_inputs"] = self._inputs()
        own["placeproof_generate"] = self._generate()
        for expression in own.values():
            self.opened.update(self._files_of(expression.text))
        # `try` would hide a key that is missing, so what is not read must be there.
        config = dict.fromkeys([*self.top.attributes, *(block.type for block in self.top.blocks)], UNKNOWN)
        if "dependency" in config:
            config["dependencies"] = UNKNOWN
        config["locals"] = _object({name: f"local.{name}" for name in self._locals})
        config["inputs"] = "local.placeproof_inputs"
        if "generate" in config:
            config["generate"] = "local.placeproof_generate"
        value = Expression(_object(config), self.top.at)
        self.scope.blocks["output", "config"] = Block("output", ("config",), self.top.at, {"value": value})

    def wanted(self) -> WantedBlock:
        extra = {label: self._entries(block.attributes) for label, block in self.extra_arguments.items()}
        attributes = {
            "inputs": Expression("local.placeproof_inputs", self.top.at),
            "generate": Expression("local.placeproof_generate", self.top.at),
            "extra_arguments": Expression(_object(extra), self.top.at),
        }
        for block in self.blocks("terraform"):
            for name in sorted(block.attributes.keys() & {"source", "exclude_from_copy"}):
                attributes[name] = self._translated(block.attributes[name])
        block = Block("resource", ("terragrunt_unit", self.name), self.top.at, attributes)
        return WantedBlock(self.scope, block, "unit", frozenset(attributes))

    def _inputs(self) -> Expression:
        inputs = self.top.attributes.get("inputs") or Expression("{}", self.top.at)
        entries = hcl.as_object(inputs)
        if entries and all(re.fullmatch(r"[\w-]+", name) for name in entries):
            return Expression(self._entries(entries), inputs.at, parts=(inputs,))
        return self._translated(inputs)

    def _generate(self) -> Expression:
        blocks = {}
        for block in self.blocks("generate"):
            label = "".join(block.labels)
            blocks[label] = self._entries(block.attributes)
            if contents := block.attributes.get("contents"):
                self.templates[label] = self._template(self._translated(contents).text)
        if written := self.top.attributes.get("generate"):
            return Expression(f"merge(({self._translated(written).text}\n), {_object(blocks)})", written.at)
        return Expression(_object(blocks), self.top.at)

    def _entries(self, attributes: Mapping[str, Expression]) -> str:
        """Return an object with a local for each value, so that one which fails is unknown alone."""
        entries = {}
        for name, value in attributes.items():
            text = _COMMANDS.sub('["plan", "apply"]', value.text) if name == "commands" else value.text
            local = f"placeproof_{len(self.scope.locals)}"
            self.scope.locals[local] = Expression(self._translated(Expression(text, value.at)).text, value.at)
            entries[name] = f"local.{local}"
        return _object(entries)

    def _template(self, text: str) -> str:
        """Return the text that an expression fills in, or "" if it is not made in that way."""
        text = text.strip()
        if (local := re.fullmatch(r"local\.([\w-]+)", text)) and local[1] in self.scope.locals:
            text = self.scope.locals[local[1]].text.strip()
        if heredoc := re.fullmatch(r"(?s)<<-?([\w.-]+)\r?\n(.*\n)[ \t]*\1", text):
            return heredoc[2]
        if text.startswith('"') and text.endswith('"'):
            return text[1:-1].replace('\\"', '"').replace("\\n", "\n")
        for call in hcl.calls(text)[:1]:
            if (call.start, call.end) != (0, len(text)) or not call.arguments:
                break
            first = text[slice(*call.arguments[0])]
            if call.name == "jsonencode" and first.startswith("{"):
                return first
            if call.name == "templatefile" and (path := self._path(first)):
                return unread.text_of(path)
        return ""

    def _files_of(self, text: str) -> list[Path]:
        calls = hcl.all_calls(text) if "file(" in text else []
        first = (own.arguments[0] for own in calls if own.name in ("file", "templatefile") and own.arguments)
        return [path for start, end in first if (path := self._path(text[start:end]))]

    def _path(self, text: str) -> Path | None:
        """Terraform's functions start at the file that calls them, even if it is included."""
        folders = self.folders._replace(current=self.path.parent)
        return terragrunt_functions.static_path(text, folders, self.scope.locals)

    def _translated(self, expression: Expression) -> Expression:
        text = terragrunt_functions.rewritten(expression.text, self.folders, self._locals, self._read)
        text = re.sub(r"(?<![\w.])(?=(dependency|feature)\.\w)", "terragrunt_", text)
        for label, name in self._includes.items():
            text = re.sub(
                rf"(?<![\w.])include{re.escape('.' + label) if label else ''}\.",
                f"module.{name}.config.",
                text,
            )
        return Expression(text, expression.at, parts=(expression,))

    def _read(self, path: Path) -> str:
        """Return what read_terragrunt_config gives for a file."""
        if path.suffix != ".hcl" or len(self.scope.children) > limits.TERRAFORM_MODULES:
            return UNKNOWN
        folders = self.folders._replace(current=path.parent, included=None)
        other = File(path, self.scope, folders, self._depth + 1)
        other.translate()
        self.reads |= {path, *other.reads}
        self.opened |= other.opened
        self.templates = other.templates | self.templates
        return UNKNOWN if other.blocks("include") else f"module.{other.name}.config"


def _object(entries: Mapping[str, str]) -> str:
    return "{\n" + "".join(f"{hcl.quoted(key)} = {value}\n" for key, value in entries.items()) + "}"


def chain_of(path: Path, top: ModuleScope, environment: Mapping[str, Any]) -> list[File]:
    """Return the files that a unit includes, and last its own."""
    unit = File(path, top, Folders(path.parent, path.parent, None, environment))
    included = [unit.include(block) for block in unit.blocks("include")]
    unit.is_unknown = None in included
    chain = [*filter(None, included), unit]
    if len(chain) == 2:
        unit.folders = unit.folders._replace(included=chain[0].path.parent)
    for file in chain:
        file.translate()
    return chain
