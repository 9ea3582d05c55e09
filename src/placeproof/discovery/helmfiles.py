"""Finds the Helmfiles of a repository."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from placeproof.discovery.reading import EntryPoint
from placeproof.discovery.request import Request
from placeproof.discovery.survey import Survey
from placeproof.errors import InputError, Location
from placeproof.files.unread import text_of
from placeproof.gitops.context import Context
from placeproof.gitops.helmfile import unknowns
from placeproof.policy import variants
from placeproof.policy.base import validate
from placeproof.policy.workload import Workload
from placeproof.tools.parallel import side_by_side

_YAML = re.compile(r".*\.ya?ml(\.gotmpl)?")
_DEPLOYS = re.compile(r"""(?m)^["']?(releases|helmfiles|bases)["']?\s*:""")


def entry_points(survey: Survey, request: Request) -> list[EntryPoint]:
    """Return an entry for each Helmfile and each of its environments."""
    found: dict[Path, None] = {}
    for path in survey.paths:
        is_in_folder = path.parent.name == "helmfile.d"
        is_named = is_in_folder or "helmfile" in path.name.lower()
        if is_named and _YAML.fullmatch(path.name) and _DEPLOYS.search(text_of(path)):
            found[path.parent if is_in_folder else path] = None
    names = side_by_side(lambda path: _environments(path, request), list(found), "reading Helmfiles")
    entries = []
    for path, environments in zip(found, names, strict=True):
        for name in environments or ["default"]:
            keys = {"helmfile": {"file": str(path), "environment": name}}
            label = "" if environments in ([], ["default"]) else unknowns.as_placeholders(name)
            entries.append(EntryPoint("helmfile", path, (path,), keys=keys, label=label, hints=(name,)))
    return entries


def _environments(path: Path, request: Request) -> list[str]:
    # Most repositories have no Helmfile, and need not wait for these.
    from placeproof.gitops.helmfile import releases
    from placeproof.workloads.sources.helmfile import reader_for

    at = Location(str(path), 1)
    with suppress(InputError):  # to read the entry will report it
        workload = validate(Workload, request.with_variables({"helmfile": str(path)}, at))
        [variant] = variants.expand(path.name, workload, {}, at)
        return releases.environments(path, reader_for(path, Context(variant, request.setting)), at)
    return []
