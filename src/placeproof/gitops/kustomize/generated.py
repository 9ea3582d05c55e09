"""Stands in for the files of a generator that a script writes before the build, and that are not committed.

Each value becomes a placeholder, so it matters only where the build copies it to a placement field.
"""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from placeproof.data import Json, fingerprint, text_at, texts_at
from placeproof.files.stand_ins import UNWRITTEN
from placeproof.gitops.kustomize import fields

if TYPE_CHECKING:
    from placeproof.gitops.kustomize.stage import Staging

_READ_KEY = re.compile(r"\bdata\.([A-Za-z_]\w*)")  # as a replacement or a var names it
_ENTRY = re.compile(r"(?m)^\s*([A-Za-z_][\w.-]*)=")


def unwritten(stage: Staging, folder: Path, generator: Json) -> list[str]:
    """Return the references of a generator to missing files, and to .env files with no entry."""
    references = []
    for reference, at in fields.files_named_in(generator):
        path = Path(os.path.normpath(folder / reference))
        if fields.is_address(reference) or Path(reference).is_absolute():
            continue
        if not stage.tree.exists(path):
            references.append(reference)
        elif reference in _env_files(generator):
            stage.add_file(folder, reference, at)
            references += [] if _ENTRY.search(stage.text(path)) else [reference]
    return references


def stand_in(stage: Staging) -> None:
    """Stage each unwritten file. An .env file gets the keys that the build reads and nothing else gives."""
    texts = [fingerprint(list(stage.kustomizations.values())), *stage.texts_of_settings()]
    keys = {UNWRITTEN, *(key for text in texts for key in _READ_KEY.findall(text))}
    for folder, generator, references in stage.unwritten:
        given = [literal for literal, _ in texts_at(generator, "literals")]
        paths = {name: Path(os.path.normpath(folder / name)) for name, _ in fields.files_named_in(generator)}
        given += (stage.text(path) for name, path in paths.items() if name not in references)
        missing = keys - set(_ENTRY.findall("\n".join(given)))
        for reference in references:
            content = "${unwritten}"
            if reference in _env_files(generator):
                content = "".join(f"{key}=${{{key}}}\n" for key in sorted(missing))
                missing = set()  # Kustomize refuses a key that is given twice
            stage.add_content(paths[reference], content.encode())


def _env_files(generator: Json) -> list[str]:
    return [text_at(generator, "env"), *(reference for reference, _ in texts_at(generator, "envs"))]
