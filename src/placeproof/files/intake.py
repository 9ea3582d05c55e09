"""Reads the files that a workload or a cluster names, and keeps a record of what is left out."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from placeproof.data import NOWHERE, Json, as_list, fingerprint, place
from placeproof.errors import Fix, InputError, Location, Problem, Problems, input_error, or_ignore
from placeproof.files import documents, files, folders, jsonnet, objects, stand_ins, unread
from placeproof.files import variables as placeholders
from placeproof.files.ignore import Ignore
from placeproof.model.codes import Code
from placeproof.model.remarks import A_FILE, Caution, Doubt, Ledger, Note
from placeproof.model.unread import not_judged, title

# It gives the objects of a kustomization. Building belongs to a higher layer, which passes this down.
Build = Callable[[Json, "Intake"], list[Json]]


class Intake:
    def __init__(
        self,
        ignore: Ignore | None = None,
        *,
        variables: Mapping[str, Any] | None = None,
        builds: bool = False,
        build: Build | None = None,
        lenient: bool = False,
        policy_at: Location = NOWHERE,
    ) -> None:
        """With `builds`, a folder's kustomization stands for all of its files, and the caller must build it.

        With `build`, such a folder is built as soon as it is read, as a cluster needs.
        With `lenient`, a broken file is recorded and raises no error.
        `policy_at` is in the file where an `ignore` entry would go.
        """
        self.ignore = ignore or Ignore()
        self.variables = variables or {}
        self.builds = builds
        self._build = build
        self.lenient = lenient
        self.policy_at = policy_at
        self._home = files.beside(".", policy_at)  # a Cluster changes `policy_at` to its own file
        self.ledger = Ledger()
        self.included: set[Path] = set()  # every file that was read, and every chart's folder
        self.parsed: set[Path] = (
            set()
        )  # those of them that were read as text, and not only as part of a chart
        self.named: set[Path] = set()  # files that were asked for by name, not through a folder or a glob
        self.matched: set[Path] = set()  # the other files
        self.strays: set[Path] = set()  # those that were read, and turned out to hold no object
        self.other_files: list[Path] = []  # those in its folders that are neither YAML nor JSON
        self._evaluated: set[Path] = set()  # Jsonnet that has been read, or has been reported

    def objects(self, parent: Mapping[str, Any], key: str) -> list[Json]:
        """Return the Kubernetes objects that an entry gives, from files, folders and globs, or inline."""
        problems = Problems()
        items = self.readable_objects(parent, key, problems)
        problems.check()
        return items

    def readable_objects(self, parent: Mapping[str, Any], key: str, problems: Problems) -> list[Json]:
        """Return the same without the files that are broken, whose problems go to `problems`."""
        entries = as_list(parent, key)
        items: list[Json] = []
        for index, entry in enumerate(entries):
            at = place(entries, index)
            with problems.gather():
                if isinstance(entry, dict):
                    items += self.kept(objects.flatten([placeholders.fill(entry, self.variables)], at))
                elif isinstance(entry, str) and entry:
                    items += self._readable_objects_at(entry, at, problems)
                else:
                    raise input_error(
                        at, f"{key}: expected a path or a map", "Name a file, a folder or a glob."
                    )
        return items

    def objects_at(self, reference: str, at: Location) -> list[Json]:
        """Return the objects in a file, a folder or a glob. All broken files are reported together."""
        problems = Problems()
        items = self._readable_objects_at(reference, at, problems)
        problems.check()
        return items

    def _readable_objects_at(self, reference: str, at: Location, problems: Problems) -> list[Json]:
        target = files.beside(reference, at)
        items: list[Json] = []
        if self.builds:
            paths = [] if folders.holds_only_terraform(target) else folders.entry_files(reference, at)
        else:
            items, paths = self.built_and_paths(reference, at)
        evaluated = self.evaluated(paths, reference, at, self.variables, problems)
        self.report_the_rest(target)
        for path in paths:
            if jsonnet.is_jsonnet(path) or self.skips(path):
                continue
            is_named = path == target or (path.parent == target and folders.is_kustomization(path))
            (self.named if is_named else self.matched).add(path)
            with problems.gather(), self.reading(path, at):
                items += self._objects_in(
                    path, Path(os.path.commonpath([path.parent, target])), at, is_named=is_named
                )
        # What Jsonnet gives is often committed beside it.
        committed = set(map(fingerprint, items)) if evaluated else set()
        for result in evaluated:
            with problems.gather(), self.reading(result.path, at):
                given = self.kept(objects.flatten(result.documents, Location(str(result.path), 1)))
                items += (item for item in given if fingerprint(item) not in committed)
        return items

    def evaluated(
        self,
        paths: Sequence[Path],
        reference: str,
        at: Location,
        variables: Mapping[str, Any],
        problems: Problems,
    ) -> list[jsonnet.Result]:
        """Evaluate the Jsonnet among the files of a reference, and return the results that hold objects.

        A file that is named must hold some. Any other is a doubt, if it could bear on placement.
        """
        target = files.beside(reference, at)
        own = [path for path in paths if jsonnet.is_jsonnet(path) and not self.skips(path)]
        if not own:
            return []
        self._evaluated.update(own)
        if own == [target]:
            with problems.gather(), self.reading(target, at):
                return self._named_jsonnet(target, at, variables)
            return []
        top = Path(os.path.commonpath([target, *(path.parent for path in own)]))
        programs = [path for path in own if jsonnet.may_be_deployed(path, top)]
        results = jsonnet.read_all(programs, variables, self._home)
        parts = jsonnet.parts_among(results)
        results = [result for result in results if result.path not in parts]
        for result in results:
            if result.documents:
                self.matched.add(result.path)
                self.take([result.path, *result.imports])
            if result.documents or unread.is_in_scope(result.path, top):
                self._doubt_jsonnet(result, at)
        doubted = {result.path for result in results if result.doubt}
        for path in own:
            if path not in doubted and path not in self.included and unread.is_in_scope(path, top):
                self.report(path)
        return [result for result in results if result.documents]

    def _named_jsonnet(self, path: Path, at: Location, variables: Mapping[str, Any]) -> list[jsonnet.Result]:
        self.named.add(path)
        files.read_bytes(path, at)  # a missing file is reported where it is named
        result = jsonnet.read(path, variables, self._home)
        self.take([path, *result.imports])
        if result.problem:
            raise InputError(result.problem)
        if not result.value:
            self._record_empty(path, is_named=True)
            return []
        if not result.documents:
            # It may be in a format that has no kind. If not, its reader says so.
            return [replace(result, documents=[result.value])]
        self._doubt_jsonnet(result, at)
        return [result]

    def _doubt_jsonnet(self, result: jsonnet.Result, at: Location) -> None:
        if result.doubt:
            self.ledger.add(replace(result.doubt, fix=self.ignoring(result.path, result.doubt.fix, at)))

    def take(self, paths: Iterable[Path]) -> None:
        """Record files that another program has read."""
        for path in paths:
            self.included.add(path)
            self.parsed.add(path)

    def _objects_in(self, path: Path, top: Path, at: Location, *, is_named: bool) -> list[Json]:
        if self.builds and path.name == folders.CHART and not is_named:
            self.ledger.add(self._unrendered_chart(path))
            return []
        loaded = self.manifests(path, at) if self.builds else self.documents(path, at)
        if folders.is_kustomization(path) and not objects.are_deployable(loaded):
            return self.kept([folders.kustomization_object(path, loaded)])
        if not loaded:
            self._record_empty(path, is_named=is_named)
        elif not is_named and objects.are_stray(loaded):
            self.strays.add(path)
            if not (unread.is_in_scope(path, top) and self.report(path)):
                self.pass_over(path)
            return []
        return self.kept(objects.flatten(loaded, Location(str(path), 1)))

    def report_the_rest(self, folder: Path) -> None:
        """Record a folder's files that are neither YAML nor JSON. An overlay stands for its folder."""
        if files.is_folder(folder) and not folders.kustomization_in(folder):
            for path in unread.below(folder):
                if path.suffix.lower() not in files.SUFFIXES and not folders.is_kustomization(path):
                    self.other_files.append(path)
                    if path not in self._evaluated and path not in self.parsed:
                        self.report(path)

    def report(self, path: Path) -> bool:
        """Record a doubt if a file that no reader took could bear on a test. Return whether it could."""
        if path.name.endswith((".tfvars", ".tfvars.json")):  # they count with their root module
            return False
        of_pods = self.builds and not path.name.endswith((".tf", ".tofu"))  # those are told apart by resource
        doubt = unread.doubt_about(path, self.ignoring, of_pods=of_pods)
        if doubt and not self.skips(path):
            self.ledger.add(doubt)
        return doubt is not None

    @property
    def taken(self) -> frozenset[str]:
        """The files that a reader has understood."""
        return frozenset(map(str, self.included - self.strays))

    def take_variables(self, parent: Mapping[str, Any]) -> None:
        """Read the key `variables`. A file that it names and that is empty may be an export that failed."""
        self.variables = placeholders.read(parent)
        for path in placeholders.files_of(parent):
            self.included.add(path)
            if not files.read_text(path).strip():
                self._record_empty(path, is_named=True)

    def text(self, path: Path, at: Location) -> str:
        """Return a file's text, with the placeholders filled whose variables are given."""
        self.take([path])
        return placeholders.fill_text(files.read_text(path, at), self.variables)

    def documents(self, path: Path, at: Location) -> list[Any]:
        return documents.parse(self.text(path, at), str(path))

    def manifests(self, path: Path, at: Location) -> list[Any]:
        """Return the documents of a file that kubectl would apply."""
        parse = partial(documents.parse_manifests, name=str(path))
        text = self.text(path, at)
        loaded, notes = stand_ins.parsed(text, parse) if self.lenient else parse(text)
        self.ledger.add(*notes)
        return loaded

    @contextmanager
    def reading(self, path: Path, at: Location = NOWHERE) -> Iterator[None]:
        """Add to a file's errors the `ignore` line that would leave the file out."""
        try:
            yield
        except InputError as error:
            self.broken(self.with_ignore_line(error.problems, path, at))

    def with_ignore_line(
        self, problems: Iterable[Problem], path: Path, at: Location = NOWHERE
    ) -> Iterator[Problem]:
        for problem in problems:
            if problem.at.file == str(path):
                yield problem._replace(fix=self.ignoring(path, problem.fix, at))
            else:
                yield problem

    def broken(self, problems: Iterable[Problem], item: Json | None = None) -> None:
        """Raise an InputError, or if lenient, record that an object or a file cannot be read."""
        if not self.lenient:
            raise InputError(*problems) from None
        for at, cause, fix in problems:
            doubt = Doubt(Code.BROKEN, cause, at, fix, left_out=A_FILE)
            self.ledger.add(not_judged(item, doubt) if item else doubt)

    def ignoring(self, path: Path, fix: Fix = "", at: Location = NOWHERE) -> Fix:
        """Return a remedy that also shows how to leave a file out, if there is a policy to say that in."""
        policy_file = self.policy_at.file or at.file
        if not policy_file:
            return fix
        relative = Path(os.path.relpath(path, Path(policy_file).parent)).as_posix()
        quoted = json.dumps(relative, ensure_ascii=False)
        return or_ignore(fix, f"If it is never deployed, say why: ignore: [{{file: {quoted}, because: …}}]")

    def paths(self, reference: str, at: Location) -> list[Path]:
        """Return the files of a file, a folder or a glob that are not ignored."""
        paths = folders.without_plain_lists(files.expand(reference, at, with_jsonnet=True))
        return [path for path in paths if not self.skips(path)]

    def built_and_paths(self, reference: str, at: Location) -> tuple[list[Json], list[Path]]:
        """Return the objects of the overlays at a reference, and the files that no overlay stands for."""
        if not self._build or not folders.needs_build(reference, at):
            return [], self.paths(reference, at)
        paths = [path for path in folders.entry_files(reference, at) if not self.skips(path)]
        built: dict[Path, list[Json]] = {}
        included: set[Path] = set()
        problems = Problems()
        for path in filter(folders.is_overlay, paths):
            self.included = set()
            with problems.gather():
                built[path] = self._build(folders.kustomization_object(path, self.documents(path, at)), self)
            included |= {other.resolve() for other in self.included - {path}}
        problems.check()
        # A base gives way to its overlay.
        paths = [path for path in paths if path.resolve() not in included]
        items = [item for path in paths for item in built.get(path, ())]
        return self.kept(items), [path for path in paths if path not in built]

    def skips(self, path: Path) -> bool:
        """Return whether a file is ignored, and record it if so."""
        entry = self.ignore.of_file(path)
        if entry:
            text = f"this file is ignored, because {entry.because}"
            self.ledger.add(Note(Code.IGNORED, text, Location(str(path)), left_out=A_FILE))
        return entry is not None

    def kept(self, items: Iterable[Json], *, are_running: bool = False) -> list[Json]:
        """Return the objects that are not ignored, and record the others."""
        kept = []
        for item in items:
            entry = self.ignore.of_running(item) if are_running else self.ignore.of_object(item)
            if entry:
                note = Note(Code.IGNORED, f"{title(item)} is ignored, because {entry.because}", place(item))
                self.ledger.add(not_judged(item, note))
            else:
                kept.append(item)
        return kept

    def pass_over(self, path: Path) -> None:
        """Record a file that lies among manifests, but is none."""
        text = "this file holds no Kubernetes object, and is passed over"
        self.ledger.add(Note(Code.STRAY_FILE, text, Location(str(path)), left_out=A_FILE))

    def empty(self, path: Path, reference: str, at: Location) -> None:
        """Record a file with nothing in it. One that is named may be an export that failed."""
        self._record_empty(path, is_named=path == files.beside(reference, at))

    def warn_if_blank(self, path: Path, text: str) -> None:
        """Warn of an empty file that a layer names. The cluster reads the same file, so it proves no less."""
        if not text.strip():
            self._record_empty(path, is_named=False)

    def _record_empty(self, path: Path, *, is_named: bool) -> None:
        at = Location(str(path), 1)
        if is_named:
            fix = "Write the file again, or stop naming it."
            self.ledger.add(Doubt(Code.EMPTY_FILE, "this file is empty", at, fix, left_out=A_FILE))
        else:
            fix = "Write the file again, or remove it."
            self.ledger.add(Caution(Code.BLANK_FILE, "this file is empty", at, fix, left_out=A_FILE))

    def _unrendered_chart(self, path: Path) -> Doubt:
        cause = "this folder is a Helm chart, and nothing in this workload says with which values it runs"
        fix = self.ignoring(path.parent, "Give it as a helm workload.")
        return Doubt(Code.CHART_FOLDER, cause, Location(str(path)), fix, left_out=A_FILE)
