"""Remote bases, components and manifests. With --fetch they are downloaded, and then staged as any other."""

from __future__ import annotations

import json
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import parse_qs

from placeproof import tools
from placeproof.data import copy, plain
from placeproof.errors import Fetch, Location
from placeproof.files import documents, files, objects
from placeproof.gitops import downloads, programs
from placeproof.gitops.layer import NotInRepository
from placeproof.gitops.tree import Tree

if TYPE_CHECKING:
    from placeproof.gitops.kustomize.stage import Staging

_HOST = re.compile(
    r"(?P<web>https?://[^/]+)/"
    r"|ssh://(?:[^@/]+@)?(?P<ssh>[\w.-]+)(?::\d+/|[:/])"
    r"|(?:[\w.-]+@)?(?P<short>[\w-]+(?:\.[\w-]+)+)[:/]",
    re.IGNORECASE,
)
# Where the repository ends and the folder in it starts. Kustomize tries these in turn.
_SPLITS = (r"(.*?_git/[^/]*)(.*)", r"(.*?)//(.*)", r"(.*?\.git)(.*)", r"([^/]+/[^/]+)(.*)")
_CHECKOUT = re.compile(r"[0-9a-f]{40,64}(-no-submodules)?")
_FALSE = ("0", "f", "F", "false", "False", "FALSE")  # as Go reads it


class InGit(NamedTuple):
    repository: str
    revision: str
    folder: str
    has_submodules: bool


def in_git(address: str) -> InGit | None:
    """Return what an address names as a git repository. SSH needs the user's key, so it becomes HTTPS."""
    address, _, query = address.removeprefix("git::").partition("?")
    host = _HOST.match(address)
    if not host:
        return None
    start = host["web"] or f"https://{host['ssh'] or host['short']}"
    options = parse_qs(query)
    [revision, *_] = options.get("ref") or options.get("version") or ["HEAD"]
    has_submodules = options.get("submodules", ["true"])[0] not in _FALSE
    for pattern in _SPLITS:
        if parts := re.fullmatch(pattern, address[host.end() :]):
            return InGit(f"{start}/{parts[1]}", revision, parts[2].strip("/"), has_submodules)
    return None


def add(stage: Staging, folder: Path, address: str, at: Location) -> Path:
    """Stage what an address names from the cache. Return the path to list in its place."""
    public = downloads.public(stage.layer.require_filled(address, at))
    cause = f"this kustomization includes {public}, which is not in the repository"
    source = in_git(address)
    is_on_web = address.lower().startswith(("http://", "https://"))
    if not source and not is_on_web:
        raise NotInRepository(cause, at, "Copy it into the repository, and name the copy.")

    def fetch() -> bytes:
        """Return a manifest, or the name of a checkout."""
        if not source or (is_on_web and address.partition("?")[0].endswith(files.SUFFIXES)):
            return _download_manifest(address)
        if is_on_web:  # Kustomize too tries such an address as a file first
            with suppress(downloads.FetchFailed):
                return _download_manifest(address)
        return _check_out(source).encode()

    wanted = downloads.Wanted(public, address, "base", at, may_change=True)
    path = downloads.cached(stage.layer, wanted, fetch)
    text = files.read_text(path) if path else ""
    if path and not _CHECKOUT.fullmatch(text):
        items = objects.flatten(copy(plain(documents.parse(text, "")), at=at._replace(note=public)), at)
        return folder / stage.add_objects(folder, items)
    if not (path and source and files.is_folder(_checkouts() / text)):
        raise NotInRepository(cause, at, Fetch("Run once with --fetch, or copy it into the repository."))
    tree = Tree(_checkouts() / text)
    with stage.inside(tree, at._replace(note=public)):
        inner = tree.from_root(source.folder, at)
        if not tree.is_folder(inner):
            raise NotInRepository(f"{public} names no folder of that repository", at, "Correct the address.")
        return stage.add_folder(inner, at)


def _checkouts() -> Path:
    return downloads.folder() / "git"


def _download_manifest(address: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="placeproof-fetch-") as scratch:
        Path(scratch, "kustomization.yaml").write_text(json.dumps({"resources": [address]}))
        done = programs.run_in(Path(scratch), programs.KUSTOMIZE, ["build", "."], online=True)
    if done.status:
        raise downloads.FetchFailed(done.complaint)
    return done.stdout


def _check_out(source: InGit) -> str:
    """Put a revision's files in the cache, in a folder named after its commit. Return that name."""
    _checkouts().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=_checkouts()) as scratch:
        clone = Path(scratch, "clone")
        clone.mkdir()
        # With a home of its own, git finds no credentials, hooks or filters of the user's.
        environment = tools.network_variables() | {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": scratch,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ALLOW_PROTOCOL": "https:http",
        }
        if "SSL_CERT_FILE" in environment:
            environment["GIT_SSL_CAINFO"] = environment["SSL_CERT_FILE"]

        def git(*arguments: str) -> str:
            done = tools.run("git", arguments, folder=clone, environment=environment)
            if done.status:
                raise downloads.FetchFailed(done.complaint)
            return done.stdout.decode().strip()

        git("init")
        git("remote", "add", "origin", source.repository)
        git("fetch", "--depth=1", "--", "origin", source.revision)
        git("checkout", "FETCH_HEAD")
        name = git("rev-parse", "HEAD")
        if source.has_submodules:
            # One that needs credentials matters only if the base reads it, and that is reported then.
            with suppress(downloads.FetchFailed):
                git("submodule", "update", "--init", "--recursive")
        else:
            name += "-no-submodules"
        (clone / ".git").rename(Path(scratch, "history"))  # it holds the address, with any password
        if not files.is_folder(_checkouts() / name):
            with suppress(OSError):  # another run has just stored the same commit
                clone.rename(_checkouts() / name)
    return name
