"""What outranks a unit's inputs: its extra arguments, and the files of variables that it generates."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from placeproof.files import files, unread
from placeproof.files.unknown import entry
from placeproof.terraform import hcl
from placeproof.terraform.hcl import Block
from placeproof.terraform.terragrunt_generated import ANYTHING, Generated, outline


@dataclass
class Flags:
    var_files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)  # of the variables that get a value which is not read
    are_unknown: bool = False  # they may set any variable

    def add_arguments(self, block: Block, values: Any, folder: Path) -> None:
        """Add one `extra_arguments` block."""
        commands = _as_list(entry(values, "commands", default=["plan", "apply"]))
        runs = ["plan" in commands, "apply" in commands]
        if not any(runs) and all(isinstance(command, str) for command in commands):
            return
        named = self._files_among(_arguments(block, entry(values, "arguments", default=[])))
        named += _as_list(entry(values, "required_var_files", default=[]))
        for name in _as_list(entry(values, "optional_var_files", default=[])):
            if not isinstance(name, str) or files.is_file(folder / name):
                named.append(name)
        for name in named:
            # If only plan or only apply loads it, all depends on whether the plan is saved.
            if isinstance(name, str) and ANYTHING not in name and all(runs):
                self.var_files.append(Path(os.path.normpath(folder / name)))
            else:
                self.are_unknown = True
        self._add_environment(entry(values, "env_vars", default={}))

    def add_generated(self, generated: Generated, folders: Sequence[Path]) -> None:
        """Add a generated file, if it is one of variables. It may replace one in any of some folders."""
        paths = [Path(os.path.normpath(folder / generated.path)) for folder in folders]
        if ".tfvars" not in generated.path and paths[0] not in self.var_files:
            return
        self.var_files = [path for path in self.var_files if path not in paths]
        replaced = (line for path in paths for line in outline(unread.text_of(path)))
        for line in (*generated.outline, *replaced):
            self._add_assignment(line)

    def _files_among(self, arguments: list[str]) -> list[Any]:
        """Add the variables that some arguments set, and return the files that they name."""
        named = []
        waiting = iter(arguments)
        for argument in waiting:
            flag, has_value, value = argument.lstrip("-").partition("=")
            if flag in ("var", "var-file") and not has_value:
                value = next(waiting, ANYTHING)
            if flag == "var-file":
                named.append(value)
            elif flag == "var":
                self._add_assignment(value)
            elif has_value and not argument.startswith("-"):  # its -var may end the block before
                self._add_assignment(argument)
            elif ANYTHING in flag or flag.startswith("var"):
                self.are_unknown = True
        return named

    def _add_environment(self, variables: Any) -> None:
        if not isinstance(variables, dict):
            self.are_unknown = True
            return
        for name, value in variables.items():
            if name.startswith("TF_VAR_"):
                self.names.add(name.removeprefix("TF_VAR_"))
            elif name.startswith("TF_CLI_ARGS") and (not isinstance(value, str) or "-var" in value):
                self.are_unknown = True

    def _add_assignment(self, text: str) -> None:
        if assignment := re.match(r"([\w-]+)\s*[=:]", text):
            self.names.add(assignment[1])
        else:
            self.are_unknown = True


def _arguments(block: Block, evaluated: Any) -> list[str]:
    """Return a block's arguments. Of one that is not known, the start may be written out."""
    arguments = _as_list(evaluated)
    written = hcl.items(block.attributes["arguments"].text) if "arguments" in block.attributes else []
    result = []
    for index, argument in enumerate(arguments):
        start = re.match(r'"([\w=-]*)', written[index]) if len(written) == len(arguments) else None
        result.append(argument if isinstance(argument, str) else (start[1] if start else "") + ANYTHING)
    return result


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
