"""Follows a workload's layers to their ends, in rounds."""

from __future__ import annotations

import os
from collections import defaultdict
from pathlib import Path

from placeproof import gitops, limits
from placeproof.data import Json, fingerprint, place, text_at
from placeproof.errors import Location, Problem, Problems, input_error
from placeproof.files import files
from placeproof.gitops.context import Context
from placeproof.gitops.entry import Entry, endless, identity, owner_with
from placeproof.gitops.layer import Layer, named
from placeproof.model import shapes
from placeproof.model.classify import Role, classify, may_hold_pod
from placeproof.model.codes import Code
from placeproof.model.objects import group_of
from placeproof.model.shapes import Shape
from placeproof.model.unread import title
from placeproof.tools.parallel import Memo, imported, side_by_side

_MOST_ROUNDS = 20 * limits.LAYER_DEPTH
# What is said of a file in a folder no longer holds once a layer has read that file.
_SETTLED_BY_A_LAYER = (Code.STRAY_FILE, Code.CHART_FOLDER, Code.EMPTY_FILE, Code.BLANK_FILE, Code.UNREAD_FILE)
_PATCH = {"patch": str, "path": str, "target": {}}
_KUSTOMIZE = {
    "patches": [_PATCH],
    "patchesStrategicMerge": [{}],
    "patchesJson6902": [{"target": {}}],
    "components": [str],
}
_REFERENCE = {"kind": str, "name": str, "namespace": str, "valuesKey": str, "targetPath": str}
_COMMON_METADATA: Json = {"labels": {}, "annotations": {}}
_SOURCE = {
    **dict.fromkeys(("repoURL", "path", "chart", "targetRevision", "ref"), str),
    "helm": {
        "valueFiles": [str],
        "valuesObject": {},
        "parameters": [{"name": str, "value": str}],
        "fileParameters": [{"name": str, "path": str}],
    },
    "kustomize": {
        **_KUSTOMIZE,
        "images": [str],
        "replicas": [{}],
        "commonLabels": {},
        "commonAnnotations": {},
    },
    "directory": {"include": str, "exclude": str},
}
_SPECS: dict[str, Json] = {
    "flux.kustomization": {
        **_KUSTOMIZE,
        **dict.fromkeys(("path", "targetNamespace", "namePrefix", "nameSuffix"), str),
        "images": [{}],
        "sourceRef": _REFERENCE,
        "postBuild": {"substitute": {}, "substituteFrom": [_REFERENCE]},
        "commonMetadata": _COMMON_METADATA,
    },
    "flux.release": {
        "chart": {"spec": {"chart": str, "version": str, "sourceRef": _REFERENCE, "valuesFiles": [str]}},
        "chartRef": _REFERENCE,
        "values": {},
        "valuesFrom": [_REFERENCE],
        "postRenderers": [{"kustomize": {**_KUSTOMIZE, "images": [{}]}}],
        "commonMetadata": _COMMON_METADATA,
    },
    "argocd.application": {"source": _SOURCE, "sources": [_SOURCE], "destination": {"namespace": str}},
    "argocd.application_set": {"generators": [{}], "template": {"metadata": {}}, "templatePatch": str},
}
# These choose files and values. With a placeholder left in them, they would choose none, and in silence.
_CHOOSING = ("components", "valuesFiles", "valuesKey", "targetPath", "include", "exclude")


class Walk:
    def __init__(self, items: list[Json], context: Context) -> None:
        self._context = context
        self._roots = [Entry(item) for item in items]
        self._round = Memo()
        self._by_name: dict[tuple[str, str, str], list[Entry]] = {}  # the name "" holds all of a kind

    def finish(self, problems: Problems) -> list[Json]:
        """Follow every layer, and return the objects that are no layers themselves."""
        for _ in range(_MOST_ROUNDS):
            self._index()
            waiting = self._next_round()
            if not waiting:
                return self._report(problems)
            followed = side_by_side(self._follow, waiting, "following overlays, releases and applications")
            for entry, layer in zip(waiting, followed, strict=True):
                self._adopt(entry, layer)
            self._drop_included_roots()
        cause = f"the values of {title(waiting[0].item)} depend on what it deploys, and never settle"
        raise input_error(place(waiting[0].item), cause, "Deploy the values from another object.")

    def _entries(self) -> list[Entry]:
        return [entry for root in self._roots for entry in root.with_descendants()]

    def _index(self) -> None:
        self._round = Memo()
        self._by_name = defaultdict(list)
        for entry in self._entries():
            for name in {"", text_at(entry.item, "metadata", "name")}:
                self._by_name[group_of(entry.item), entry.item["kind"], name].append(entry)

    def _next_round(self) -> list[Entry]:
        """Return the layers to follow next. Releases come last, since the others may hold their values."""
        entries = [entry for entry in self._entries() if entry.module]
        if len(entries) > limits.LAYERS:
            cause = f"this leads to over {limits.LAYERS:,} overlays, releases and applications"
            raise input_error(self._context.variant.at, cause, "Split the workload.")
        fresh = [entry for entry in entries if not entry.layer]
        others = [entry for entry in fresh if entry.module != "flux.release"]
        return others or [entry for entry in entries if entry.layer and entry.layer.is_outdated()] or fresh

    def _follow(self, entry: Entry) -> Layer:
        assert entry.module

        def lookup(group: str, kind: str, name: str) -> list[Json]:
            latest_first = self._by_name.get((group, kind, name), [])[::-1]
            near = sorted(latest_first, key=entry.closeness, reverse=True)
            return [*(other.item for other in near), *named(self._context.all_of(group, kind), name)]

        layer = Layer(entry.item, self._context, lookup, place(entry.lineage[0].item).file)
        layer.round = self._round
        with layer.recording():
            _check_shape(layer, entry.module)
            imported(f"{gitops.__name__}.{entry.module}").follow(layer)
        layer.objects = layer.intake.kept(layer.objects)
        if entry.why_unsure:
            why = f"comes from {layer.title}, which {entry.why_unsure}"
            layer.objects = [item for item in layer.objects if layer.counts_if_unsure(item, why)]
        return layer

    def _adopt(self, entry: Entry, layer: Layer) -> None:
        entry.layer = layer
        entry.children = []
        problems: list[Problem] = []
        for item in layer.objects:
            child = Entry(item, entry, why_unsure=layer.why_unsure(item))
            owner = owner_with(child.identity, entry) if child.module else None
            if owner is entry:
                self._manages_itself(entry, child)
            elif owner is None:
                entry.children.append(child)
                problems += endless(child)
        if problems:
            layer.problems += problems
            entry.children = [child for child in entry.children if not child.module]

    def _manages_itself(self, entry: Entry, deployed: Entry) -> None:
        """A bootstrapped folder deploys itself. What it deploys then replaces what was applied by hand."""
        assert entry.layer
        replaced = set(map(identity, entry.layer.objects))
        siblings = entry.parent.children if entry.parent else self._roots
        if entry not in siblings:
            return  # a sibling that deploys itself has just replaced this one
        siblings[:] = [other for other in siblings if other is entry or identity(other.item) not in replaced]
        if deployed.item.get("spec") != entry.item.get("spec"):
            siblings[siblings.index(entry)] = Entry(deployed.item, entry.parent, why_unsure=entry.why_unsure)

    def _drop_included_roots(self) -> None:
        """Drop what a folder or a glob gave, if a layer deploys it too. A base gives way to its overlay."""
        intake = self._context.intake
        includers: dict[str, set[Entry]] = defaultdict(set)
        for entry in self._entries():
            for path in entry.layer.intake.included if entry.layer else ():
                includers[os.path.realpath(path)].add(entry.lineage[0])
        dropped: set[Entry] = set()
        for root in self._roots:
            is_matched = root.file in intake.matched and root.file not in intake.named
            if is_matched and includers[os.path.realpath(root.file)] - dropped - {root}:
                dropped.add(root)
        self._roots = [root for root in self._roots if root not in dropped]

    def _report(self, problems: Problems) -> list[Json]:
        entries = self._entries()
        followed = [entry.layer for entry in entries if entry.layer]
        self._drop_settled_notes(followed)
        # A patch that several builds share need not match in each of them.
        matched = {at for layer in followed for at in layer.matched_patches}
        for layer in followed:
            layer.ledger.withdraw(lambda note: note.code is Code.UNMATCHED_PATCH and note.at in matched)
            with problems.gather():
                layer.report()
        items = []
        first: dict[str, Json] = {}
        destinations = self._context.destinations
        for entry in entries:
            if entry.module:
                continue
            is_passive = classify(entry.item) in (Role.HARMLESS, Role.REFERRED_TO)
            if entry.parent and (not is_passive or may_hold_pod(entry.item)):
                # Two layers may deploy the very same object.
                item = first.setdefault(fingerprint(entry.item), entry.item)
                if entry.destination is not None:
                    destinations[id(item)] = destinations.get(id(item), frozenset()) | {entry.destination}
                if item is not entry.item:
                    continue
            if entry.parent and entry.parent.layer and entry.parent.layer.lacks_values:
                self._context.lacks_values[id(entry.item)] = entry.parent.layer.lacks_values
            self._context.deployed_by[id(entry.item)] = self._label(entry)
            items.append(entry.item)
        self._mask_secrets(entries)
        return items

    def _mask_secrets(self, entries: list[Entry]) -> None:
        context = self._context
        deployed = (entry.item for entry in entries if entry.parent)
        policy = context.setting.policy.raw if context.setting.policy else {}
        context.secrets.mask_in_reports(deployed, policy, context.intake.included)

    def _drop_settled_notes(self, followed: list[Layer]) -> None:
        read = {os.path.realpath(path) for layer in followed for path in layer.intake.included}
        self._context.ledger.withdraw(
            lambda remark: remark.code in _SETTLED_BY_A_LAYER and os.path.realpath(remark.at.file) in read
        )

    def _label(self, entry: Entry) -> str:
        """Return the names of the layers that lead to an object, such as "overlays/prod" or "apps/web"."""
        names = []
        for layer_entry in entry.lineage[:-1]:
            if layer_entry.module == "kustomize":
                start = files.beside(".", self._context.variant.at)
                names.append(Path(os.path.relpath(layer_entry.file.parent, start)).as_posix())
            else:
                names.append(text_at(layer_entry.item, "metadata", "name"))
        if entry.parent and entry.parent.layer:
            names.append(entry.parent.layer.remarks.get(id(entry.item), ""))
        return "/".join(filter(None, names)) or self._context.deployed_by.get(id(entry.item), "")


def _check_shape(layer: Layer, module: str) -> None:
    """Raise an InputError with each field that the cluster would refuse for its type."""

    def require_filled(text: str, shape: Shape, name: str, at: Location) -> None:
        if shape is not str or name in _CHOOSING:
            layer.require_filled(text, at)

    shapes.check(layer.item, {"spec": _SPECS.get(module, {})}, "", place(layer.item), require_filled)
