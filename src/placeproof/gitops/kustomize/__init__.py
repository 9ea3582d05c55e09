"""Builds a kustomization with the real `kustomize`, with its plugins off.

`stage` copies what the build needs, `charts` deals with Helm, and `patches` marks what each patch matches.
The origin of a value in its output is the last patch that wrote it, or else its base.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from placeproof import tools
from placeproof.data import Json, Map, Seq, copy, mapping, place, plain, text_at, texts_at
from placeproof.errors import InputError, Location, Problems, input_error, shown
from placeproof.files import documents, files, objects
from placeproof.files.secrets import entries_of
from placeproof.gitops import namespaces, programs
from placeproof.gitops.kustomize import charts, generated, patches
from placeproof.gitops.kustomize.stage import Staging
from placeproof.gitops.layer import Layer
from placeproof.gitops.tree import Tree
from placeproof.model.classify import Role, classify, is_namespaced
from placeproof.model.codes import Code
from placeproof.model.remarks import Caution, Doubt
from placeproof.model.unread import not_judged, title

_ORIGIN = "config.kubernetes.io/origin"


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
    if stage.unwritten:
        generated.stand_in(stage)
    if stage.charts:
        charts.render(stage, _built(stage, _run(stage, folder, charts.only_charts(stage)), at))
    done = _run(stage, folder, stage.kustomizations)
    if done.status and stage.is_incomplete and stage.layer.has_doubts:
        # What is missing has been recorded, and a patch of it cannot apply.
        while done.status and patches.drop_without_object(stage.patches, done.complaint):
            done = _run(stage, folder, stage.kustomizations)
        if done.status:
            cause = "this cannot be built while a part of it is missing, so none of its objects is judged"
            stage.layer.record(Doubt(Code.NOT_JUDGED, cause, at, "Supply what is missing."))
            return []
    loaded = _built(stage, done, at)
    if stage.charts and stage.argo_settings is not None:
        _doubt_older_kustomize(stage, folder, loaded, at)
    built = [_with_origins(item, stage, folder, at) for item in loaded]
    stage.layer.matched_patches |= {patch.at for patch in stage.patches if patch.has_matched}
    if warns and not stage.is_incomplete:
        # A slip in a remote base is not the user's to mend.
        warnings = patches.unmatched(stage.patches)
        stage.layer.ledger.add(*(own for own in warnings if stage.in_repository(own.at) == own.at))
    items = objects.flatten(built, at)
    namespaces.clear_cluster_wide(items)
    # These two can copy a Secret's value into a pod.
    if any("replacements" in own or "vars" in own for own in stage.kustomizations.values()):
        stage.layer.context.secrets.add([entries_of(item) for item in items if item["kind"] == "Secret"])
    return items


def _doubt_older_kustomize(stage: Staging, folder: Path, built: list[Json], at: Location) -> None:
    """Before 5.8, as in Argo CD up to 3.2, Kustomize gives a chart's objects the `namespace` too."""
    version = re.match(r"v?(\d+)\.(\d+)", text_at(stage.argo_settings, "version"))
    if version and (int(version[1]), int(version[2])) >= (5, 8):
        return
    done = _run(stage, folder, charts.as_before_5_8(stage))
    if done.status:
        return  # such a Kustomize could not deploy it
    destination = text_at(stage.layer.item, "spec", "destination", "namespace")

    def address(item: Json) -> tuple[str, str, str]:
        namespace = text_at(item, "metadata", "namespace") or destination
        return item["kind"], text_at(item, "metadata", "name"), namespace

    known = set(map(address, objects.flatten(built, at)))
    for item in objects.flatten(_built(stage, done, at), at):
        matters = classify(item) not in (Role.HARMLESS, Role.REFERRED_TO, Role.UNKNOWN)
        if matters and is_namespaced(item) and address(item) not in known:
            text = (
                f"Kustomize before 5.8, as in Argo CD up to 3.2, would move {title(item)} of a chart"
                f" to the namespace {text_at(item, 'metadata', 'namespace')}; it is taken to be newer"
            )
            fix = "Use one namespace in the kustomization, in helmCharts and in the destination."
            stage.layer.assume(Code.ASSUMED_VERSION, text, at, fix)
            return


def _run(stage: Staging, folder: Path, kustomizations: dict[Path, Json]) -> tools.Completed:
    top, inputs = stage.inputs(kustomizations)
    # Flux builds in this way too. The folder holds nothing but what was staged.
    arguments = ["build", "--load-restrictor=LoadRestrictionsNone"]
    if stage.charts:
        arguments += ["--enable-helm", f"--helm-command={programs.path_of(programs.HELM)}"]
    target = "./" + Path(os.path.relpath(folder, top)).as_posix()
    return programs.run(programs.KUSTOMIZE, [*arguments, target], inputs)


def _built(stage: Staging, done: tools.Completed, at: Location) -> list[Json]:
    if done.status:
        raise _failure(stage, done.complaint, at)
    return documents.parse(files.decode(done.stdout, at.file), "")


def _failure(stage: Staging, complaint: str, at: Location) -> InputError:
    """Return the error of a failed build. Our own reader is asked first, since it gives file and line."""
    problems = Problems()
    secrets = stage.layer.context.secrets
    for path in stage.manifests:
        with problems.gather(), stage.layer.intake.reading(stage.tree.on_disk(path)):
            for item in objects.flatten(stage.documents(path), Location(str(stage.tree.on_disk(path)), 1)):
                if item["kind"] == "Secret":
                    secrets.add([item.get("data"), item.get("stringData")])
    for inflation in stage.charts:
        for path in inflation.values_files:
            with problems.gather():
                stage.documents(path)
    if problems.found:
        return InputError(*problems.found)
    stage.remember_secrets()
    lines = [line for line in complaint.splitlines() if not line.startswith("# Warning")]
    # The first and the third quote the input, with any password. The second is Helm's command line.
    noise = r" with config: `.*`|\s*: unable to run: .*|: node contents:.*|^(Error: )+"
    said = re.sub(noise, "", "\n  ".join(lines), flags=re.DOTALL)
    command = "kustomize build --enable-helm" if stage.charts else "kustomize build"
    fix = f"Correct it. `{command} {shown(Path(at.file).parent)}` shows what it builds."
    if "is missing for replacement source" in complaint:
        fix = "Write the .env file that sets this value, as your deployment does."
    if stage.is_incomplete:
        fix = (
            "It may need a file that `ignore` leaves out. If so, ignore that file's objects by kind and name."
        )
    return input_error(at, f"kustomize build failed: {said}", fix)


def _with_origins(built: Json, stage: Staging, folder: Path, at: Location) -> Json:
    """Return a built object with its origins, and without the annotations that were added to find them."""
    item: Json = plain(built)
    written = list(patches.applied_to(item, stage.patches))
    annotations = mapping(item, "metadata", "annotations")
    origin = documents.parse(str(annotations.pop(_ORIGIN, "")), "")
    if not annotations:
        mapping(item, "metadata").pop("annotations", None)
    bases = _bases(item, stage, Path(os.path.normpath(folder / text_at(origin[0], "path")))) if origin else []
    sources = [_in_repository(stage, source) for source in (*bases, *written)]
    at = place(sources[0]) if bases else at
    result: Map = _trace(item, sources, at)
    result.at = at
    return result


def _in_repository(stage: Staging, source: Json) -> Json:
    at = stage.in_repository(place(source))
    return source if at == place(source) else copy(plain(source), at=at)


def _bases(item: Json, stage: Staging, path: Path) -> list[Json]:
    """Return the object as it is written in its file, or the chart or the generators that made it."""
    if not stage.has(path):
        made = (_generated(stage, folder, generator) for folder, generator in stage.generators)
        return _likeliest(stage.rendered, item) + [own for own in made if patches.is_version_of(own, item)]
    at = Location(str(stage.tree.on_disk(path)))
    # These are large, and nothing points into them.
    if item["kind"] != "CustomResourceDefinition":
        with suppress(InputError):
            return _likeliest(objects.flatten(stage.documents(path), at), item) or [Map(at=at)]
    return [Map(at=at)]


def _likeliest(written: list[Json], item: Json) -> list[Json]:
    """Return the one of some objects that a built object most likely came from, or none."""
    candidates = [candidate for candidate in written if patches.is_version_of(candidate, item)]
    return [max(candidates, key=lambda candidate: _likeness(candidate, item))] if candidates else []


def _likeness(candidate: Json, item: Json) -> tuple[int, bool]:
    same_namespace = text_at(candidate, "metadata", "namespace") == text_at(item, "metadata", "namespace")
    return len(text_at(candidate, "metadata", "name")), same_namespace


def _generated(stage: Staging, folder: Path, generator: Json) -> Json:
    data = Map(at=place(generator))
    for entry, _ in texts_at(generator, "files"):
        key, _, reference = entry.rpartition("=")
        path = Path(os.path.normpath(folder / reference))
        data[key or path.name] = stage.text(path)
        data.places[key or path.name] = Location(str(stage.tree.on_disk(path)))
    item = {"kind": generator["kind"], "metadata": {"name": generator.get("name")}, "data": data}
    return copy(item, at=place(generator))


def _trace(value: Any, sources: list[Any], at: Location) -> Any:
    """Return a value with origins. `sources` are what was written at its path, the latest last."""
    if isinstance(value, dict):
        return _trace_map(value, [source for source in sources if isinstance(source, dict)], at)
    if isinstance(value, list):
        return _trace_list(value, [source for source in sources if isinstance(source, list)], at)
    return value


def _trace_map(value: Json, sources: list[Json], at: Location) -> Map:
    # A patch may have changed only a part of the map, such as one toleration's key.
    agreeing = [source for source in sources if any(source.get(key) == value[key] for key in value)]
    result = Map(at=place((agreeing or sources)[-1]) if sources else at)
    for key, inner in value.items():
        holders = [source for source in sources if key in source]
        setters = [source for source in holders if source[key] == inner]
        result.places[key] = place((setters or holders)[-1], key) if holders else result.at
        result[key] = _trace(inner, [source[key] for source in holders], result.places[key])
    return result


def _trace_list(value: list[Any], sources: list[list[Any]], at: Location) -> Seq:
    result = Seq(at=place(sources[-1]) if sources else at)
    written = [(source, index) for source in sources for index in range(len(source))]
    for position, inner in enumerate(value):
        same = [(source, index) for source, index in written if source[index] == inner]
        similar = same or [(source, index) for source, index in written if _is_part(source[index], inner)]
        result.places[position] = place(*similar[-1]) if similar else result.at
        result.append(_trace(inner, [source[index] for source, index in similar], result.places[position]))
    return result


def _is_part(written: Any, built: Any) -> bool:
    """Return whether an item of a list may have become this one."""
    if not isinstance(written, dict) or not isinstance(built, dict):
        return False
    for key in ("name", "key"):
        if key in written and key in built:
            return bool(written[key] == built[key])
    return written.keys() <= built.keys()
