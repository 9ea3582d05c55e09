"""The cache of what --fetch has downloaded: charts and remote bases."""

from __future__ import annotations

import hashlib
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from placeproof import progress, tools
from placeproof.errors import Location
from placeproof.files import files
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.model.codes import Code

_HARMLESS_KEYS = ("ref=", "version=", "timeout=", "submodules=")  # in the query of an address


class Wanted(NamedTuple):
    title: str  # it holds no password. With the query of the address, it says all that was asked for
    address: str
    file_name: str
    at: Location
    may_change: bool  # as a range of versions or a branch does; then every --fetch asks again


class FetchFailed(Exception):
    """A program could not fetch something. The message is in its own words."""


def folder() -> Path:
    return tools.cache_dir() / "fetched"


def public(text: str) -> str:
    """Return a text without the passwords and tokens of the addresses in it."""

    def harmless(query: re.Match[str]) -> str:
        kept = [part for part in query[1].split("&") if part.startswith(_HARMLESS_KEYS)]
        return "?" + "&".join(kept) if kept else ""

    # Kustomize also tries an address as a path, and then quotes it with one slash.
    text = re.sub(r"(:/{1,2})[^/\s]*@", r"\1", text)
    return re.sub(r"""(?<=\S)\?([^\s'"`]+)""", harmless, text)


def cached(layer: Layer, wanted: Wanted, fetch: Callable[[], bytes]) -> Path | None:
    """Return the file in the cache, if there is one. Only with --fetch is `fetch` called, once a run."""
    setting = layer.context.setting
    query = wanted.address.partition("?")[2]
    key = hashlib.sha256((wanted.title + query).encode()).hexdigest()[:16]
    path = folder() / key / re.sub(r"[^\w.-]", "_", wanted.file_name)[-100:]
    if setting.options.fetch and (wanted.may_change or not files.is_file(path)):
        complaint = setting.memo.get(("fetch", path), lambda: _download(wanted, path, fetch))
        cause = f"cannot fetch {wanted.title}: {complaint}"
        if complaint and not files.is_file(path):
            fix = (
                "Check the address and the network. placeproof sends no credentials but those in the address."
                " Name a private chart under the policy's charts, and copy a private base into the"
                " repository."
            )
            raise NotInRepository(cause, wanted.at, fix)
        if complaint:
            layer.assume(
                Code.STALE_DOWNLOAD, f"{cause}; the cached copy is used", wanted.at, "Pin its version."
            )
    return path if files.is_file(path) else None


def _download(wanted: Wanted, path: Path, fetch: Callable[[], bytes]) -> str:
    """Store a download whole or not at all. Return why it failed, or "" if it did not."""
    progress.say(f"fetching {wanted.title}")
    try:
        content = fetch()
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
            partial.write(content)
        Path(partial.name).replace(path)
    except FetchFailed as error:
        return public(" ".join(str(error).removeprefix("Error: ").split()))
    except OSError as error:
        fix = "Free some space, or set PLACEPROOF_CACHE_DIR to a folder that you can write to."
        raise tools.Unavailable(
            f"cannot store {wanted.title} in {path.parent}: {error.strerror}\n  {fix}"
        ) from None
    return ""
