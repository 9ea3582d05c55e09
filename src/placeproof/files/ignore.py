"""What a policy or a Cluster leaves out on purpose."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from placeproof.data import Json, dig, place
from placeproof.errors import in_working_tree
from placeproof.files import files
from placeproof.model.codes import Code
from placeproof.model.objects import namespace_of
from placeproof.model.remarks import Caution, Confirmation, Remark
from placeproof.policy.ignore import IgnoreEntry

_GLOB_PARTS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Ignore:
    """Some `ignore` entries. It remembers which of them have matched."""

    def __init__(self, entries: Sequence[IgnoreEntry] = (), outer: Ignore | None = None) -> None:
        """`outer` holds the policy's entries, which apply to its Clusters too."""
        self._own = list(entries)
        self._entries: list[IgnoreEntry] = [
            *(entry for entry in entries if not entry.doubt),
            *(outer._entries if outer else ()),
        ]
        self._matched: set[int] = outer._matched if outer else set()
        own = (_confirmation(entry) for entry in entries if entry.doubt)
        self.confirmations: tuple[Confirmation, ...] = (*own, *(outer.confirmations if outer else ()))

    def of_file(self, path: Path) -> IgnoreEntry | None:
        """Return the entry that leaves a whole file out, if there is one."""
        whole_files = (entry for entry in self._entries if entry.model_fields_set == {"file", "because"})
        return self._first(entry for entry in whole_files if _matches_file(entry, str(path)))

    def of_object(self, item: Json) -> IgnoreEntry | None:
        """Return the entry that leaves an object out, if there is one."""
        return self._first(entry for entry in self._entries if _matches_object(entry, item))

    def of_running(self, owner: Json) -> IgnoreEntry | None:
        """Return the same for the owner of a running pod. To keep a dump out of a search ignores no pod."""
        entries = (entry for entry in self._entries if entry.model_fields_set != {"file", "because"})
        return self._first(entry for entry in entries if _matches_object(entry, owner))

    def of_name(self, item: Json) -> IgnoreEntry | None:
        """Return the entry that has an object's name, in whatever file."""
        return self._first(entry for entry in self._entries if entry.name and _matches_names(entry, item))

    def unmatched(self) -> list[Remark]:
        """Return a warning for each of its own entries that has matched nothing so far."""
        return [
            Caution(
                Code.UNUSED_IGNORE,
                "this ignore entry matches nothing",
                entry.at(),
                "Correct it, or remove it.",
            )
            for entry in self._own
            if id(entry) not in self._matched and not _may_confirm(entry)
        ]

    def _first(self, matching: Iterable[IgnoreEntry]) -> IgnoreEntry | None:
        entries = list(matching)
        self._matched.update(map(id, entries))
        return entries[0] if entries else None


def _may_confirm(entry: IgnoreEntry) -> bool:
    """Most doubts arise only once a pod is judged. So only the entry's file can be checked beforehand."""
    if not entry.doubt or not entry.file:
        return bool(entry.doubt)
    return os.path.lexists(files.beside(entry.file, entry.at())) or bool(
        files.glob_matches(entry.file, entry.at())
    )


def _confirmation(entry: IgnoreEntry) -> Confirmation:
    pattern = _compiled(str(files.beside(entry.file, entry.at()))).pattern if entry.file else ".*"
    return Confirmation(entry.doubt, entry.because, pattern, entry.name or "")


def _matches_object(entry: IgnoreEntry, item: Json) -> bool:
    return _matches_names(entry, item) and (entry.file is None or _matches_file(entry, place(item).file))


def _matches_names(entry: IgnoreEntry, item: Json) -> bool:
    name = str(dig(item, "metadata", "name") or dig(item, "metadata", "generateName") or "")
    return (
        entry.kind in (None, item["kind"])
        and fnmatchcase(name, entry.name or "*")
        and fnmatchcase(namespace_of(item), entry.namespace or "*")
    )


def _matches_file(entry: IgnoreEntry, file: str) -> bool:
    """A pattern that matches a folder matches everything in it."""
    if not file:
        return False
    _, file = in_working_tree(file)
    folder = files.beside(".", entry.at())
    path = Path(file).absolute() if os.path.isabs(entry.file) else Path(os.path.relpath(file, folder))  # noqa: PTH117
    return _compiled(entry.file).fullmatch(path.as_posix()) is not None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", Path(os.path.normpath(pattern)).as_posix())
    return re.compile(
        "".join(_GLOB_PARTS.get(part) or re.escape(part) for part in parts) + "(/.*)?", re.DOTALL
    )
