"""Finds and parses the files that a Helmfile names. None of them may lie outside the repository."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from placeproof.data import Json, Map, Seq, leaves, place
from placeproof.errors import InputError, Location, SupplyFile, input_error, shown, suggest
from placeproof.files import files, placeholders, yaml_errors
from placeproof.files.yaml_builder import Builder
from placeproof.gitops import downloads
from placeproof.gitops.helmfile import unknowns
from placeproof.gitops.layer import Layer, NotInRepository

_HANDLERS = ("Error", "Warn", "Info", "Debug")


class Text(NamedTuple):
    """A file, a part of one, or what a template has made of it."""

    content: str
    file: str
    lines: Sequence[int]  # for each of its lines, the line of the file that gave it

    @classmethod
    def as_written(cls, content: str, at: Location) -> Text:
        return cls(content, at.file, range(at.line, at.line + content.count("\n") + 1))

    def origin(self, at: Location) -> Location:
        return Location(self.file, self.lines[min(max(at.line, 1), len(self.lines)) - 1])


class _LastKeyWins(Builder):
    def _repeated(self, parent: Map, key: str, value: Any, at: Location) -> None:
        """Helm takes the last of two values, and templates of values rely on that."""


def is_remote(reference: str) -> bool:
    return "://" in reference or "::" in reference


def edited(
    value: Any, edit: Callable[[str], str], origin: Callable[[Location], Location] = Location._make
) -> Any:
    """Return a copy of some data with each text and each key edited, and each origin moved."""
    result: Any
    if isinstance(value, dict):
        result = Map(at=origin(place(value)))
        for key, inner in value.items():
            result[edit(key)] = edited(inner, edit, origin)
            result.places[edit(key)] = origin(place(value, key))
        result.spelt = dict(getattr(value, "spelt", ()))
    elif isinstance(value, list):
        result = Seq((edited(inner, edit, origin) for inner in value), origin(place(value)))
        result.places = {index: origin(place(value, index)) for index in range(len(value))}
    else:
        result = edit(value) if isinstance(value, str) else value
    return result


class Reader:
    def __init__(self, layer: Layer) -> None:
        self.layer = layer
        self.variables = layer.intake.variables

    def text(self, path: Path, at: Location) -> str:
        self.layer.repository.check(path, at)
        return self.layer.intake.text(path, at)

    def matches(self, folder: Path, pattern: str, at: Location) -> list[Path]:
        """Return the files and folders that a path or a glob names."""
        path = self.layer.repository.resolve(folder, pattern, at)
        if self.layer.repository.exists(path):
            return [path]
        # To a glob, `**` means no more than `*` here.
        return sorted(files.glob_matches(re.sub(r"\*+", "*", pattern), Location(str(folder / "_"))))

    def named(self, folder: Path, reference: str, at: Location, handler: str = "") -> list[Path]:
        """Return the same for an entry of a Helmfile. `handler` is its missingFileHandler."""
        unknowns.require_known(reference, "this path", at)
        if is_remote(reference):
            cause = f"{downloads.public(reference)} is not in the repository"
            raise NotInRepository(cause, at, "Keep a copy of it in the repository, and name that.")
        if handler and handler not in _HANDLERS:
            raise input_error(
                at, f"missingFileHandler: {handler!r} is not known", suggest(handler, _HANDLERS)
            )
        paths = self.matches(folder, reference, at) if reference else []
        if not paths and handler in ("", "Error"):
            fix = SupplyFile("Correct the path, which starts from the Helmfile's folder.")
            raise input_error(at, f"{shown(os.path.normpath(folder / reference))} does not exist", fix)
        return paths

    def documents(self, text: Text, *, is_helmfile: bool = False) -> list[Any]:
        try:
            try:
                builder = _LastKeyWins(text.content, text.file)
                builder.follows_standard = is_helmfile
                loaded = builder.documents()
            except yaml.YAMLError as error:
                raise yaml_errors.explained(error, text.content, text.file) from None
        except InputError as error:
            problems = [problem._replace(at=text.origin(problem.at)) for problem in error.problems]
            # An unknown that starts a line may stand for whole lines.
            starts = re.findall(rf"(?m)^\s*(?:<<: *)?{unknowns.START}.*", text.content)
            unknowns.require_known(starts, "the shape of this file", problems[0].at)
            raise InputError(*problems) from None
        return [edited(document, self._without_references, text.origin) for document in loaded]

    def maps(self, text: Text, *, is_helmfile: bool = False) -> list[Json]:
        """Return the documents of a Helmfile or of a file of values."""
        loaded = self.documents(text, is_helmfile=is_helmfile)
        for document in loaded:
            if not isinstance(document, dict):
                at = text.origin(place(document))
                unknowns.require_known(document, "the content of this file", at)
                raise input_error(at, "expected a map", "Write it as key: value lines.")
        return loaded

    def secrets(self, text: Text) -> list[Json]:
        """Return a file that SOPS has encrypted. Its keys can be read, and its values are unknown."""
        loaded = self.maps(text)
        for document in loaded:
            document.pop("sops", None)
            for path, parent, key in leaves(document):
                if isinstance(parent[key], str) and placeholders.ENCRYPTED in parent[key]:
                    if path == ("data",):
                        cause = "this file is encrypted as a whole, and placeproof never decrypts"
                        raise NotInRepository(cause, place(document), "Encrypt it as YAML, key by key.")
                    name = ".".join(["secret", *path, *([] if isinstance(key, str) else [str(key)])])
                    parent[key] = self.variables.get(name, unknowns.value_of(name, self.variables))
        return loaded

    def _without_references(self, text: str) -> str:
        return unknowns.without_references(text, self.variables)

    def answer(self, function: str, arguments: list[Any], folder: Path, at: Location) -> Any:
        """Return the result of a template function that Helm cannot work out. No command is run."""
        if not arguments:
            raise input_error(at, f"{function} needs an argument")
        if function in ("exec", "envExec"):
            command = next((word for word in arguments if isinstance(word, str)), "")
            name = unknowns.name_for(f"exec.{Path(command).name}", arguments)
            return unknowns.value_of(name, self.variables)
        if function == "getHostByName":
            return unknowns.value_of(f"host.{arguments[0]}", self.variables)
        if function in ("fetchSecretValue", "expandSecretRefs"):
            return edited(arguments[0], self._without_references)
        text = str(arguments[0])
        if function == "expandenv":
            return re.sub(
                r"\$(?:(\w+)|\{(\w+)\})",
                lambda name: unknowns.value_of(name[1] or name[2], self.variables),
                text,
            )
        if function == "fromYaml":
            try:
                return next(iter(self.documents(Text(text, at.file, [at.line]))), None)
            except unknowns.Undecided:
                return "".join(match[0] for match in unknowns.WORD.finditer(text))
        return self._about_files(function, text, folder, at)

    def _about_files(self, function: str, reference: str, folder: Path, at: Location) -> Any:
        path = self.layer.repository.resolve(folder, reference, at)
        if function == "readFile":
            return self.text(path, at)
        if function in ("isFile", "isDir"):
            return files.is_file(path) if function == "isFile" else files.is_folder(path)
        if not files.is_folder(path):
            raise input_error(at, f"{shown(path)} is not a folder")
        entries = [{"Name": own.name, "IsDir": files.is_folder(own)} for own in sorted(path.iterdir())]
        if function == "readDirEntries":
            return entries
        return [os.path.normpath(f"{reference}/{entry['Name']}") for entry in entries if not entry["IsDir"]]
