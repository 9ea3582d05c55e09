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
    read = side_by_side(lambda path: _environments(path, request), list(found), "reading Helmfiles")
    entries = []
    for path, environments in (pair for own in read for pair in own.items()):
        for name in environments or ["default"]:
            keys = {"helmfile": {"file": str(path), "environment": name}}
            label = "" if environments in ([], ["default"]) else unknowns.as_placeholders(name)
            entries.append(EntryPoint("helmfile", path, (path,), keys=keys, label=label, hints=(name,)))
    return entries


def _environments(path: Path, request: Request) -> dict[Path, list[str]]:
    """Return the environments to judge, for a path and for each file in it that has none of them."""
    # Most repositories have no Helmfile, and need not wait for these.
    from placeproof.gitops.helmfile import deploying, releases, scripted
    from placeproof.workloads.sources.helmfile import reader_for

    at = Location(str(path), 1)
    with suppress(InputError):  # to read the entry will report it
        workload = validate(Workload, request.with_variables({"helmfile": str(path)}, at))
        [variant] = variants.expand(path.name, workload, {}, at)
        reader = reader_for(path, Context(variant, request.setting))
        names = releases.environments(path, reader, at)
        # An empty `default` is often there only so that Helmfile's own commands accept the file.
        is_bare = names.get("default") is False and any(names.values())
        is_bare = is_bare and not scripted.deploys_default(path, reader)
        if is_bare and deploying.lacks_key(releases.of(path, "default", reader, at), reader):
            del names["default"]
        found = {path: list(names)}
        if path.is_dir() and names and "default" not in names:
            own_files = (own for own in releases.files_at(path) if _DEPLOYS.search(text_of(own)))
            found |= {own: [] for own in own_files if not releases.environments(own, reader, at)}
        return found
    return {path: []}
