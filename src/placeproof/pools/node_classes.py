"""Karpenter's node classes, which hold the image and the kubelet's settings for a NodePool's nodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from placeproof.data import Json, dig, place
from placeproof.files.unknown import Unknown, entry, unknown_in
from placeproof.model.cluster import OS
from placeproof.model.guess import LabelGuess, NodeGuess
from placeproof.model.objects import group_of
from placeproof.model.pool_specs import PoolSpec
from placeproof.pools import bootstrap, guessed, kubelet
from placeproof.pools.draft import PoolDraft
from placeproof.pools.reading import Pools

WINDOWS_BUILD = "node.kubernetes.io/windows-build"
_GROUPS = {"EC2NodeClass": "karpenter.k8s.aws", "AKSNodeClass": "karpenter.azure.com"}


def is_node_class(item: Json) -> bool:
    return _GROUPS.get(str(item.get("kind"))) == group_of(item)


def latest(known: Sequence[Json], items: Sequence[Json]) -> list[Json]:
    """Return some node classes with those among `items`, which replace any of the same kind and name."""
    new = list(filter(is_node_class, items))
    return [*(item for item in known if not any(replaces(other, item) for other in new)), *new]


def replaces(new: Json, old: Json) -> bool:
    return all(dig(new, *path) == dig(old, *path) for path in (["kind"], ["metadata", "name"]))


def is_used_by(item: Json, spec: PoolSpec) -> bool:
    """Return whether a pool may refer to a node class. A name that is unknown may be any."""
    if spec.node_class is None or spec.cloud != ("aks" if item["kind"] == "AKSNodeClass" else "eks"):
        return False
    name = dig(item, "metadata", "name")
    return bool(unknown_in(name)) or spec.node_class in ("", name)


def changes_nodes(item: Json) -> bool:
    """Return whether a node class says anything that bears on placement."""
    draft = PoolDraft("", place(item), "none")
    _add_settings(draft, item)
    return bool(draft.labels or draft.label_guesses or draft.guesses or draft.reserved)


def applied(pools: Pools, classes: Sequence[Json]) -> Pools:
    """Return the pools with what their node classes say."""
    specs = []
    notes = list(pools.notes)
    for spec in pools.specs:
        draft = PoolDraft(spec.name, spec.at, spec.cloud, spec.noun)
        own = [item for item in classes if is_used_by(item, spec)]
        for item in own:
            _add_settings(draft, item)
        if OS in draft.labels and len(own) > 1:
            draft.labels.pop(OS)
            fix = f"It may use several node classes. Give the NodePool a requirement on {OS}."
            draft.label_guesses[OS] = LabelGuess(values=("linux", "windows"), fix=fix)
        specs.append(_with_settings(spec, draft) if own else spec)
        notes += draft.notes
    return replace(pools, specs=specs, notes=notes)


def _add_settings(draft: PoolDraft, item: Json) -> None:
    settings = entry(item, "spec", default={})
    images = _images(settings)
    unknown = unknown_in(images)
    if any(str(image).lower().startswith("windows") for image in images):
        draft.add_label(OS, "windows", place(settings))
    elif unknown:
        fix = f"That is because its image depends on {unknown.source}. {unknown.fix}"
        draft.label_guesses[OS] = LabelGuess(values=("linux", "windows"), fix=fix)
    script = entry(settings, "userData")
    at = place(settings, "userData")
    if isinstance(script, Unknown):
        draft.guess("its taints depend", script, at, about_taints=True)
        draft.add_unknown_labels(script, at)
    else:
        # Karpenter passes flags of its own, and it depends on the image which of the two win.
        bootstrap.add_guesses(draft, str(script), at)
    kubelet.add_reservations(draft, entry(settings, "kubelet"), place(settings, "kubelet"))


def _images(settings: Any) -> list[Any]:
    """Return the image families that a node class names. An alias is a family and a version."""
    family = entry(settings, "amiFamily") or entry(settings, "imageFamily")
    if family:
        return [family]
    terms = entry(settings, "amiSelectorTerms", default=[])
    aliases = [entry(term, "alias") for term in terms] if isinstance(terms, list) else [terms]
    return [alias.partition("@")[0] if isinstance(alias, str) else alias for alias in aliases]


def _with_settings(spec: PoolSpec, draft: PoolDraft) -> PoolSpec:
    facts = dict(draft.label_guesses)
    if any(rule.key == OS for rule in spec.requirements):
        facts.pop(OS, None)
    spec = replace(
        spec,
        label_guesses={**facts, **spec.label_guesses},
        guesses=(*spec.guesses, *draft.guesses),
        reserved=(*spec.reserved, *draft.reserved),
    )
    if OS not in draft.labels:
        return spec
    if not spec.allows(OS, "windows"):
        why = "its node class has a Windows image, which its requirements do not allow"
        return replace(
            spec, guesses=(*spec.guesses, NodeGuess(why, "Correct one of them.", draft.origins[OS]))
        )
    build = LabelGuess(fix=guessed.label_fix(spec.name, WINDOWS_BUILD))
    unstated = {} if WINDOWS_BUILD in {**spec.labels, **spec.variants[0]} else {WINDOWS_BUILD: build}
    variants = ({**variant, OS: "windows"} for variant in spec.variants)
    return replace(
        spec,
        labels={**spec.labels, OS: "windows"},
        variants=tuple({repr(variant): variant for variant in variants}.values()),
        open_keys=(*spec.open_keys, WINDOWS_BUILD),
        label_guesses={**unstated, **spec.label_guesses},
        origins={**draft.origins, **spec.origins},
    )
