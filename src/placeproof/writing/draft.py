"""A policy that is not on disk yet: its text, its pods, and saving it."""

from __future__ import annotations

import glob
import os
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from placeproof.data import Json, fingerprint, place
from placeproof.engine.loading import Policy, policy_from
from placeproof.errors import Location, input_error, shown
from placeproof.files import documents, files
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.remarks import Caution, Note, Remark
from placeproof.model.unread import title
from placeproof.options import DEFAULTS, Options
from placeproof.policy import schema

_LONGEST_REASON = 160
_POINTER = f"# yaml-language-server: $schema={schema.FILE_NAME}\n"


def load(document: Json, path: Path, clusters: Sequence[Cluster] = (), options: Options = DEFAULTS) -> Policy:
    """Read a policy as if it were saved at `path`. If `clusters` are given, they replace its own."""
    path = Path(os.path.normpath(path.absolute()))
    [raw] = documents.parse(as_yaml(document), str(path))
    return policy_from(raw, path, clusters, options)


def relative(path: str | Path, folder: Path) -> str:
    """Return a path as a policy in `folder` names it."""
    return Path(os.path.relpath(path, folder)).as_posix()


def ignore_entries(remarks: Iterable[Remark], folder: Path) -> list[Json]:
    """Return an `ignore` entry for each object or file that would keep rules from passing under --strict."""
    entries: dict[str, Json] = {}
    for remark in remarks:
        thing = remark.left_out
        if remark.code.can_be_confirmed:
            # With no file, an entry would confirm the same of every file that is added later.
            is_in_file = os.path.lexists(remark.at.file) or (thing and remark.at.file)
            keys = {
                "doubt": remark.code.value,
                "file": relative(remark.at.file, folder) if is_in_file else "",
                "name": glob.escape(
                    thing.name if thing and remark.code is Code.UNFILLED_OBJECT else remark.about
                ),
            }
        elif not thing or isinstance(remark, Note):
            continue
        elif thing.kind:
            keys = {"kind": thing.kind, "name": glob.escape(thing.name)}
            # Another file may have an object of the same name that can be read.
            file = place(thing.content).file
            if files.is_file(Path(file)):
                keys["file"] = relative(file, folder)
        elif remark.at.file:
            keys = {"file": relative(remark.at.file, folder)}
        else:
            continue
        keys = {key: value for key, value in keys.items() if value}
        cause = remark.text
        if "name" in keys and thing and thing.content:
            cause = cause.replace(title(thing.content), "it", 1)
        lead = "TO MEND" if isinstance(remark, Caution) else "NOT JUDGED YET"
        entries.setdefault(fingerprint(keys), keys | {"because": f"{lead}: {shortened(cause, folder)}"})
    return list(entries.values())


def shortened(reason: str, folder: Path) -> str:
    """Return the first line of a reason, with no path of this machine in it."""
    cause = reason.partition("\n")[0]
    for parent in list(folder.absolute().parents)[:-1]:
        cause = cause.replace(f"{parent}{os.sep}", "")
    return textwrap.shorten(cause, _LONGEST_REASON, placeholder="…")


def as_yaml(document: Json) -> str:
    """Return YAML as people write these files: two levels in block style, and the rest in flow style."""
    lines: list[str] = []
    for key, value in document.items():
        if value and isinstance(value, list) and all(isinstance(item, dict) for item in value):
            lines += ["", f"{key}:"]
            for item in value:
                first, *rest = _entries(item)
                lines += [f"  - {first}", *(f"    {line}" for line in rest)]
        elif value and isinstance(value, dict):
            lines += ["", f"{key}:"]
            for name, item in value.items():
                if item and isinstance(item, dict):
                    lines += [f"  {_flow(name)}:", *(f"    {line}" for line in _entries(item))]
                else:
                    lines.append(f"  {_flow(name)}: {_flow(item)}")
        else:
            lines += _entries({key: value})
    return "\n".join(lines) + "\n"


def _entries(value: Json) -> list[str]:
    return [f"{_flow(key)}: {_flow(item)}" for key, item in value.items()]


def _flow(value: object) -> str:
    # In a list, text with a line break is quoted, so that it stays whole at any indentation.
    if isinstance(value, str) and "\n" in value:
        return documents.dump([value], flow=True)[1:-1].replace("\n", "\n      ")
    return documents.dump(value, flow=True)


def check_free(folder: Path, names: Iterable[str], usage: str) -> None:
    """Raise an InputError if saving these files would overwrite one. `usage` shows how to name a folder."""
    for name in names:
        if os.path.lexists(folder / name):
            cause = f"{shown(folder / name)} exists, and placeproof overwrites nothing"
            raise input_error(Location(), cause, f"Remove it, or name another folder: {usage}.")


def save(folder: Path, texts: dict[str, str], *, with_schema: bool = True) -> list[Path]:
    """Write all of the files or none, with the schema for editors beside them. Return their paths."""
    texts = {name: _POINTER + text if with_schema else text for name, text in texts.items()}
    if with_schema and not os.path.lexists(folder / schema.FILE_NAME):
        texts[schema.FILE_NAME] = schema.text()
    made: list[Path] = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            with (folder / name).open("x", encoding="utf-8") as file:
                made.append(folder / name)
                file.write(text)
    except OSError as error:
        for path in made:
            path.unlink()
        cause = f"cannot write in {shown(folder)}: {error.strerror}"
        raise input_error(Location(), cause, "Name another folder.") from None
    return made
