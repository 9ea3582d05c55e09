"""Reads the files that a workload or a cluster names, and keeps a record of what is left out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from placeproof.data import Json, as_list, place
from placeproof.errors import Location, Problems, input_error
from placeproof.model.notes import Note, unproven, warning
from placeproof.model.unread import Unread, not_judged, title
from placeproof.read import documents, files, objects
from placeproof.read.ignore import Ignore


class Intake:
    def __init__(self, ignore: Ignore | None = None) -> None:
        self.ignore = ignore or Ignore()
        self.unread: list[Unread] = []

    def objects(self, parent: Mapping[str, Any], key: str) -> list[Json]:
        """Return the Kubernetes objects that an entry gives, from files, folders and globs, or inline."""
        entries = as_list(parent, key)
        problems = Problems()
        found: list[Json] = []
        for index, entry in enumerate(entries):
            at = place(entries, index)
            with problems.gather():
                if isinstance(entry, dict):
                    found += self.kept(objects.flatten([entry], at))
                elif isinstance(entry, str) and entry:
                    found += self.objects_at(entry, at)
                else:
                    raise input_error(
                        at, f"{key}: expected a path or a map", "Name a file, a folder or a glob."
                    )
        problems.check()
        return found

    def objects_at(self, reference: str, at: Location) -> list[Json]:
        """Return the objects in a file, a folder or a glob. All broken files are reported together."""
        problems = Problems()
        found: list[Json] = []
        for path in self.paths(reference, at):
            with problems.gather():
                loaded = documents.load(path, at)
                if not loaded:
                    self.empty(path, reference, at)
                found += self.kept(objects.flatten(loaded, Location(str(path), 1)))
        problems.check()
        return found

    def paths(self, reference: str, at: Location) -> list[Path]:
        """Return the files of a file, a folder or a glob that are not ignored."""
        return [path for path in files.expand(reference, at) if not self.skips(path)]

    def skips(self, path: Path) -> bool:
        """Return whether a file is ignored, and record it if so."""
        entry = self.ignore.of_file(path)
        if entry:
            note = Note("ignored", f"this file is ignored, because {entry.because}", Location(str(path)))
            self.unread.append(Unread(note=note))
        return entry is not None

    def kept(self, items: Iterable[Json]) -> list[Json]:
        """Return the objects that are not ignored, and record the others."""
        kept = []
        for item in items:
            if entry := self.ignore.of_object(item):
                note = Note("ignored", f"{title(item)} is ignored, because {entry.because}", place(item))
                self.unread.append(not_judged(item, note))
            else:
                kept.append(item)
        return kept

    def empty(self, path: Path, reference: str, at: Location) -> None:
        """Record a file with nothing in it. One that is named may be an export that failed."""
        is_named = path == files.beside(reference, at)
        make_note = unproven if is_named else warning
        fix = (
            "Write the file again, or stop naming it." if is_named else "Write the file again, or remove it."
        )
        self.unread.append(
            Unread(note=make_note("empty-file", "this file is empty", Location(str(path), 1), fix))
        )
