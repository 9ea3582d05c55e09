"""An object in the tree of what deploys what."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from placeproof import gitops, limits
from placeproof.data import Json, mapping, place, text_at
from placeproof.errors import Problem
from placeproof.gitops.layer import Layer
from placeproof.model.objects import group_of, namespace_of
from placeproof.model.unread import title


@dataclass(eq=False)
class Entry:
    """An object, with the one that deploys it and those that it deploys."""

    item: Json
    parent: Entry | None = None
    layer: Layer | None = None  # None until it is followed
    children: list[Entry] = field(default_factory=list)
    why_unsure: str = ""  # for a layer that may not be on the cluster

    @cached_property
    def module(self) -> str | None:
        return gitops.module_of(self.item)

    @cached_property
    def lineage(self) -> list[Entry]:
        """The entries that lead to this one, and this one last."""
        return [*self.parent.lineage, self] if self.parent else [self]

    @cached_property
    def destination(self) -> str | None:
        """Where Argo CD or Flux deploys it, if one does: such as "name prod", or "" for their own cluster."""
        if not self.parent:
            return None
        inherited = self.parent.destination
        spec = mapping(self.parent.item, "spec")
        if self.parent.module == "argocd.application":
            server = re.sub(r":443(?=/|$)", "", text_at(spec, "destination", "server").lower()).rstrip("/")
            ways = {"name": text_at(spec, "destination", "name"), "server": server}
        elif self.parent.module in ("flux.kustomization", "flux.release"):
            names = (text_at(spec, "kubeConfig", key, "name") for key in ("secretRef", "configMapRef"))
            name = "".join(names)
            ways = {"kubeConfig": name and f"{namespace_of(self.parent.item)}/{name}"}
        else:
            return inherited
        for key, name in ways.items():
            if name not in ("", "in-cluster") and not name.startswith("https://kubernetes.default.svc"):
                return f"{key} {name}"
        return inherited or ""

    @property
    def file(self) -> Path:
        return Path(place(self.item).file)

    @property
    def identity(self) -> tuple[str, ...]:
        return (str(self.file),) if self.module == "kustomize" else identity(self.item)

    def closeness(self, other: Entry) -> tuple[int, int]:
        """Return how many layers, and then how many folders, lead to both. Two clusters may share names."""
        shared_layers = set(self.lineage) & set(other.lineage)
        shared_folders = set(self.lineage[0].file.parents) & set(other.lineage[0].file.parents)
        return len(shared_layers), len(shared_folders)

    def with_descendants(self) -> Iterator[Entry]:
        yield self
        for child in self.children:
            yield from child.with_descendants()


def identity(item: Json) -> tuple[str, ...]:
    name = text_at(item, "metadata", "name") or text_at(item, "metadata", "generateName")
    return (group_of(item), item["kind"], text_at(item, "metadata", "namespace"), name)


def owner_with(wanted: tuple[str, ...], entry: Entry) -> Entry | None:
    """Return an entry, or the ApplicationSet that generated it, if that has the identity that is wanted."""
    is_generated = entry.parent and entry.parent.module == "argocd.application_set"
    owners = entry.lineage[-2:] if is_generated else [entry]
    return next((owner for owner in owners if owner.identity == wanted), None)


def endless(entry: Entry) -> Iterator[Problem]:
    """Yield a problem if a layer deploys one that led to it, or is nested too deeply."""
    ancestors = [ancestor.identity for ancestor in entry.lineage[:-1]] if entry.module else []
    if entry.module and entry.identity in ancestors:
        circle = entry.lineage[ancestors.index(entry.identity) :]
        names = ", which deploys ".join(title(member.item) for member in circle)
        yield Problem(place(entry.item), f"these objects form a cycle: {names}", "Remove one of the links.")
    elif len(ancestors) >= limits.LAYER_DEPTH:
        cause = f"{title(entry.item)} is nested past the limit of {limits.LAYER_DEPTH} layers"
        yield Problem(place(entry.item), cause, "Deploy it from an object higher up.")
