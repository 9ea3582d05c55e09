"""Finds out which objects each patch matches, from Kustomize itself.

Before each patch goes another with the same target, which only adds an annotation. Kustomize's own record
of its transformers also lists a patch that matched nothing.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from placeproof.data import Json, Map, Seq, as_list, mapping, place, plain, text_at
from placeproof.errors import InputError, Location
from placeproof.files import documents
from placeproof.gitops.kustomize import fields
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.remarks import Caution, Remark

if TYPE_CHECKING:
    from placeproof.gitops.kustomize.stage import Staging

# Kustomize keeps annotations with this prefix even when a patch replaces all of an object's annotations.
MARK = "internal.config.kubernetes.io/placeproof-patch-"
# As in "no matches for Id Deployment.v1.apps/web.shop;", where shop is the namespace.
_NO_OBJECT = re.compile(r"no matches for Id (?P<kind>\w+)\.[^/\s]*/(?P<name>\S+)\.[^.\s]+;")
_ONLY_FOR_PODS = (Role.MAKES_PODS, Role.REFERRED_TO, Role.HARMLESS)


@dataclass
class Patch:
    at: Location
    target: Json  # empty if the patch names its object itself
    parts: list[Json]  # what it writes, in the shape of the object
    has_matched: bool = False
    entry: Any = None  # as the kustomization lists it
    listed_in: list[Any] | None = None  # None for a plugin

    @property
    def kind(self) -> str:
        return text_at(self.target, "kind") or next((text_at(part, "kind") for part in self.parts), "")

    @property
    def deletes(self) -> bool:
        return any(part.get("$patch") == "delete" for part in self.parts)


def mark(stage: Staging, folder: Path, kustomization: Json) -> None:
    """Record a kustomization's patches in the order in which they apply, and add their marks."""
    entries = as_list(kustomization, "patchesStrategicMerge")
    for index, entry in enumerate(entries):
        if isinstance(entry, str):
            parts = _inline(entries, index) if fields.is_inline(entry) else _in_file(stage, folder, entry)
            stage.patches.append(Patch(place(entries, index), {}, parts, entry=entry, listed_in=entries))
    for key in ("patches", "patchesJson6902"):
        if isinstance(kustomization.get(key), list):
            marked: list[Any] = []
            for entry in kustomization[key]:
                marked += _marked(stage, folder, entry, marked)
            kustomization[key] = marked


def drop_without_object(patches: list[Patch], complaint: str) -> bool:
    """Take out the patch that Kustomize found no object for. Return whether that could be done."""
    missing = _NO_OBJECT.search(complaint)
    if not missing:
        return False
    naming = []
    for patch in patches:
        for part in patch.parts:
            if not patch.target and (part.get("kind"), text_at(part, "metadata", "name")) == missing.groups():
                naming.append((patch, part))
    if len(naming) != 1:
        return False  # one of them may have found its object
    [(patch, part)] = naming
    # A patch of a policy shows that what is missing does more than make pods.
    is_plain = text_at(part, "apiVersion") and classify(part) in _ONLY_FOR_PODS
    if patch.listed_in is None or not is_plain:
        return False
    position = patch.listed_in.index(patch.entry)
    patch.parts = [other for other in patch.parts if other is not part]
    rest = "---\n".join(map(documents.dump, patch.parts))
    patch.entry = rest if isinstance(patch.entry, str) else {**patch.entry, "path": "", "patch": rest}
    patch.listed_in[position : position + 1] = [patch.entry] if rest else []
    return True


def marked_plugin(stage: Staging, folder: Path, plugin: Json) -> list[Json]:
    """Return a built-in plugin's settings, after those of its mark if it is a patch."""
    if plugin["kind"] != "PatchTransformer":
        return [plugin]
    *marks, _ = _marked(stage, folder, plugin)
    head = {
        "apiVersion": "builtin",
        "kind": plugin["kind"],
        "metadata": {"name": f"mark-{len(stage.patches)}"},
    }
    return [*(head | added for added in marks), plugin]


def _marked(stage: Staging, folder: Path, entry: Any, listed_in: list[Any] | None = None) -> list[Any]:
    if not isinstance(entry, dict):
        return [entry]
    if isinstance(entry.get("patch"), str):
        parts = _inline(entry, "patch")
    else:
        parts = _in_file(stage, folder, text_at(entry, "path"))
    target = mapping(entry, "target")
    for key in target:
        stage.layer.require_filled(text_at(target, key), place(target, key))
    stage.patches.append(Patch(place(entry, "target"), target, parts, entry=entry, listed_in=listed_in))
    if not isinstance(entry.get("target"), dict):
        return [entry]
    annotation = f"{MARK}{len(stage.patches) - 1}".replace("/", "~1")
    operation = {"op": "add", "path": f"/metadata/annotations/{annotation}", "value": "matched"}
    return [{"target": target, "patch": json.dumps([operation])}, entry]


def _inline(parent: Any, key: str | int) -> list[Json]:
    with suppress(InputError):  # whether a patch is valid is for Kustomize to say
        return _parts(documents.embedded(parent, key))
    return []


def _in_file(stage: Staging, folder: Path, reference: str) -> list[Json]:
    with suppress(InputError):
        return _parts(stage.documents(Path(os.path.normpath(folder / reference))))
    return []


def _parts(loaded: list[Any]) -> list[Json]:
    parts = [document for document in loaded if isinstance(document, dict)]
    for operations in (document for document in loaded if isinstance(document, list)):
        parts += (_written_by(operation) for operation in operations if isinstance(operation, dict))
    return parts


def _written_by(operation: Json) -> Json:
    """Return what a JSON patch's operation writes, as the part of an object that it would be."""
    at = place(operation, "value")
    value = operation.get("value")
    for step in reversed(text_at(operation, "path").split("/")[1:]):
        if step == "-" or step.isdigit():
            value = Seq([value], at)
        else:
            value = Map({step.replace("~1", "/").replace("~0", "~"): value}, at)
    return value if isinstance(value, dict) and "value" in operation else {}


def applied_to(item: Json, patches: list[Patch]) -> Iterator[Json]:
    """Yield what the patches wrote to a built object, in order, and take their marks off it."""
    annotations = mapping(item, "metadata", "annotations")
    for number, patch in enumerate(patches):
        if annotations.pop(f"{MARK}{number}", None):
            patch.has_matched = True
            yield from patch.parts
        elif not patch.target:
            yield from (part for part in patch.parts if is_version_of(part, item))


def is_version_of(written: Json, built: Json) -> bool:
    """Return whether a built object may be this one, with a prefix or a suffix added to its name."""
    same_kind = written.get("kind") == built.get("kind")
    return same_kind and text_at(written, "metadata", "name") in text_at(built, "metadata", "name")


def unmatched(patches: list[Patch]) -> Iterator[Remark]:
    """Warn of each patch whose target matches nothing, which Kustomize passes over in silence."""
    for number, patch in enumerate(patches):
        # A mark goes with its object when this patch, or a later one, deletes that.
        deleted = {later.kind for later in patches[number:] if later.deletes}
        is_deleted = patch.kind in deleted or "" in deleted or (deleted and not patch.kind)
        if patch.target and not patch.has_matched and not is_deleted:
            target = documents.dump(plain(patch.target), flow=True)
            fix = "Correct the target, or remove the patch."
            yield Caution(
                Code.UNMATCHED_PATCH, f"this patch's target {target} matches nothing", patch.at, fix
            )
