"""Builds a kustomization with the real `kustomize`, with its plugins off.

`stage` copies what the build needs, `patches` marks what each patch matches, and `origins` finds the
line that gave each value.
"""

from __future__ import annotations

import os
import re
from pathlib import Path

from placeproof.data import Json, place
from placeproof.errors import InputError, Location, Problems, input_error, shown
from placeproof.files import documents, files, objects
from placeproof.files.secrets import entries_of
from placeproof.gitops import namespaces, programs
from placeproof.gitops.kustomize import origins, patches
from placeproof.gitops.kustomize.stage import Staging
from placeproof.gitops.layer import Layer
from placeproof.gitops.tree import Tree
from placeproof.model.codes import Code
from placeproof.model.remarks import Caution, doubts_in
from placeproof.model.unread import not_judged


def follow(layer: Layer) -> None:
    at = place(layer.item)
    if layer.item["kind"] == "Component":
        cause = "no kustomization of this workload uses this component, so it is not judged"
        note = Caution(Code.UNUSED_COMPONENT, cause, at, layer.intake.ignoring(Path(at.file)))
        layer.ledger.add(not_judged(layer.item, note))
        return
    tree = Tree()
    if tree.kustomization_in(Path(at.file).parent) != Path(at.file):
        cause = (
            "Kustomize reads a kustomization only from a file named kustomization.yaml, alone in its folder"
        )
        raise input_error(at, cause, "Rename the file, and name its folder.")
    stage = Staging(layer, tree)
    with layer.intake.reading(Path(at.file)):
        layer.objects += build(stage, stage.add_folder(Path(at.file).parent, at))


def build(stage: Staging, folder: Path, *, warns: bool = True) -> list[Json]:
    """Return the objects of a staged folder. With `warns`, warn of patches that match nothing."""
    stage.problems.check()
    at = Location(place(stage.kustomizations[folder]).file)
    top, inputs = stage.inputs()
    target = "./" + Path(os.path.relpath(folder, top)).as_posix()
    # Flux builds in this way too. The folder holds nothing but what was staged.
    done = programs.run(
        programs.KUSTOMIZE, ["build", "--load-restrictor=LoadRestrictionsNone", target], inputs
    )
    has_gap = bool(doubts_in(stage.layer.ledger))
    if done.status and stage.is_incomplete and has_gap:
        return []  # what is missing has been recorded, and a patch of it cannot apply
    if done.status:
        raise _failure(stage, done.complaint, at)
    loaded = documents.parse(files.decode(done.stdout, at.file), "")
    built = [origins.traced(item, stage, folder, at) for item in loaded]
    stage.layer.matched_patches |= {patch.at for patch in stage.patches if patch.has_matched}
    if warns and not stage.is_incomplete:
        stage.layer.ledger.add(*patches.unmatched(stage.patches))
    items = objects.flatten(built, at)
    namespaces.clear_cluster_wide(items)
    # These two can copy a Secret's value into a pod.
    if any("replacements" in own or "vars" in own for own in stage.kustomizations.values()):
        stage.layer.context.secrets.add([entries_of(item) for item in items if item["kind"] == "Secret"])
    return items


def _failure(stage: Staging, complaint: str, at: Location) -> InputError:
    """Return the error of a failed build. Our own reader is asked first, since it gives file and line."""
    problems = Problems()
    secrets = stage.layer.context.secrets
    for path in stage.manifests:
        with problems.gather(), stage.layer.intake.reading(stage.tree.on_disk(path)):
            for item in objects.flatten(stage.documents(path), Location(str(stage.tree.on_disk(path)), 1)):
                if item["kind"] == "Secret":
                    secrets.add([item.get("data"), item.get("stringData")])
    if problems.found:
        return InputError(*problems.found)
    stage.remember_secrets()
    lines = [line for line in complaint.splitlines() if not line.startswith("# Warning")]
    said = re.sub(r" with config: `.*`", "", "\n  ".join(lines), flags=re.DOTALL).removeprefix("Error: ")
    fix = f"Correct it. `kustomize build {shown(Path(at.file).parent)}` shows what it builds."
    if "is missing for replacement source" in complaint:
        fix = "Write the .env file that sets this value, as your deployment does."
    if stage.is_incomplete:
        fix = (
            "It may need a file that `ignore` leaves out. If so, ignore that file's objects by kind and name."
        )
    return input_error(at, f"kustomize build failed: {said}", fix)
