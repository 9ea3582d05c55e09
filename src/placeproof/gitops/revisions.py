"""Sources that pin a tag or a commit. Production runs that, and the working tree is what comes next."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from placeproof.data import NOWHERE, Json, dig, mapping, place, text_at
from placeproof.errors import Invalid, Location
from placeproof.files import git, repository_root
from placeproof.gitops.helm import go_templates
from placeproof.gitops.layer import Layer
from placeproof.gitops.tree import Tree
from placeproof.model.codes import Code
from placeproof.model.remarks import assumed
from placeproof.model.unread import not_judged

# A name that git does not know is taken for a branch, unless it looks like a version, a range or a hash.
_LOOKS_PINNED = re.compile(r"(.*[-/_@])?v?\d+\.\d+\.\d+.*|v\d.*|[\d.x*]+|[<>=~^].*|[0-9a-f]{7,64}")
_PART = "(0|[1-9][0-9]*|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
# Helm stops at a tag that is no version, so the others are left out first.
_SUFFIX = rf"(-{_PART}(\.{_PART})*)?(\+[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?"
_NEWEST = """
    {{- $newest := "" }}
    {{- range .tags }}{{ if semverCompare $.range . }}
      {{- if or (not $newest) ((semver .).GreaterThan (semver $newest)) }}{{ $newest = . }}{{ end }}
    {{- end }}{{ end }}
    {{- $newest -}}
"""


class Pin(NamedTuple):
    name: str = ""
    at: Location = NOWHERE
    is_sure: bool = False  # its key says that it is no branch
    is_range: bool = False  # it is Flux's `semver`, which takes only tags with all three numbers


def of_argo(source: Json, key: str = "targetRevision") -> Pin:
    name = text_at(source, key)
    if name == "HEAD" or name.startswith("refs/heads/"):
        return Pin()
    return Pin(name.removeprefix("refs/tags/"), place(source, key), name.startswith("refs/tags/"))


def of_flux(source: Json | None) -> Pin:
    """Return what a GitRepository pins. The keys are in Flux's order of precedence."""
    reference = mapping(source, "spec", "ref") if dig(source, "kind") == "GitRepository" else {}
    key = next((key for key in ("commit", "name", "semver", "tag") if reference.get(key)), "")
    if key == "name":
        return of_argo(reference, key)
    return (
        Pin(text_at(reference, key), place(reference, key), is_sure=True, is_range=key == "semver")
        if key
        else Pin()
    )


def tree_for(layer: Layer, pin: Pin) -> Tree:
    """Return the files that a source stands for in the layer's variant."""
    top = clone_of(layer)
    commit = _commit(layer, pin) if layer.context.variant.is_pinned else None
    if not (top and commit):
        return layer.working_tree
    revision = git.Revision(commit, commit, top)
    export = layer.context.setting.memo.get(revision, lambda: git.kept(revision))
    return Tree(export.then(_real_root(layer)))


def record(layer: Layer, pin: Pin) -> None:
    """Say that a source of this repository has been read, so that what it pins is judged too."""
    commit = _commit(layer, pin)
    if commit:
        cause = f"{layer.title} deploys {pin.name}, and only the working tree is judged"
        doubt = assumed(Code.MISSING_REVISION, cause, pin.at, "Give it as a policy's workload.")
        layer.context.pins.append(not_judged(layer.item, doubt))
    elif commit is None and (pin.is_sure or _may_be_pinned(layer, pin.name)):
        cause = (
            f"{layer.title} deploys {pin.name}, which git does not have, so only the working tree is judged"
        )
        layer.assume(
            Code.MISSING_REVISION,
            cause,
            pin.at,
            "Run `git fetch --tags`. In a shallow clone, add --unshallow.",
        )


def _may_be_pinned(layer: Layer, name: str) -> bool:
    """A shallow clone has no tags, so there a name such as release-2024-06 may be one too."""
    if _LOOKS_PINNED.fullmatch(name):
        return True
    top = clone_of(layer)
    if not top or not re.search(r"\d", name):
        return False
    return layer.context.setting.memo.get(("shallow", top), lambda: git.is_shallow(top))


def clone_of(layer: Layer) -> Path | None:
    """Return the top of the git repository that a layer's files come from."""
    return repository_root.git_top(_real_root(layer))


def _real_root(layer: Layer) -> Path:
    """In a revision that `diff` has written out, this is still the working tree's root."""
    assert layer.working_tree.root
    return repository_root.real_roots(layer.working_tree.root)[-1]


def _commit(layer: Layer, pin: Pin) -> str | None:
    if not pin.name:
        return ""
    top = clone_of(layer)
    if not top:
        return None
    return layer.context.setting.memo.get(
        ("commit", top, pin.name, pin.is_range), lambda: git.pinned_commit(top, _tag_for(top, pin))
    )


def _tag_for(top: Path, pin: Pin) -> str:
    """Return the newest tag in a range of versions. Argo CD and Flux use the library that Helm does."""
    if not pin.is_range and not re.search(r"^[<>=~^]|\*|\.x$| ", pin.name):
        return pin.name
    numbers = r"\d+\.\d+\.\d+" if pin.is_range else r"\d+(\.\d+){0,2}"
    tags = [tag for tag in git.tags(top) if re.fullmatch(f"v?{numbers}{_SUFFIX}", tag)]
    with suppress(Invalid):
        return go_templates.evaluate([(_NEWEST, {"range": pin.name, "tags": tags})])[0] or pin.name
    return pin.name
