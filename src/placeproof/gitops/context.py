"""What a source or a kind may know beyond its own object."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from placeproof.data import Json, dig
from placeproof.files import variables
from placeproof.files.ignore import Ignore
from placeproof.files.intake import Intake
from placeproof.files.secrets import Secrets
from placeproof.model import versions
from placeproof.model.notes import Note
from placeproof.model.objects import group_of, namespace_of
from placeproof.options import Options
from placeproof.policy.policy import PolicyFile
from placeproof.policy.variants import Variant
from placeproof.tools.parallel import Memo

ByKind = dict[tuple[str, str], list[Json]]  # by API group and kind


def _add_by_kind(by_kind: ByKind, items: Iterable[Json]) -> None:
    for item in items:
        by_kind.setdefault((group_of(item), item["kind"]), []).append(item)


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What is the same for every workload that is rendered for one cluster."""

    kubernetes: str = versions.DEFAULT  # the cluster's minor
    cluster_objects: tuple[Json, ...] = ()  # all of the cluster's objects but its nodes and pods
    policy: PolicyFile | None = None  # None for manifests that are given with -f
    ignore: Ignore = field(default_factory=Ignore)
    options: Options = field(default_factory=Options)
    root: Path | None = None  # in place of a policy's `root`
    lenient: bool = False  # what is broken is recorded as not judged, and raises no error
    memo: Memo = field(default_factory=Memo, compare=False)  # what this run has loaded or fetched

    @cached_property
    def cluster_objects_by_kind(self) -> ByKind:
        by_kind: ByKind = {}
        _add_by_kind(by_kind, self.cluster_objects)
        return by_kind


class Context:
    """One variant of a workload, while it is rendered."""

    def __init__(self, variant: Variant, setting: Setting) -> None:
        self.variant = variant
        self.setting = setting
        self.variables = variables.read(variant.spec.raw) if "variables" in variant.spec.raw else {}
        self.intake = self.new_intake()
        self.notes: list[Note] = []  # from the layers that were followed
        self.secrets = Secrets()
        self.deployed_by: dict[int, str] = {}  # by an object's id(): what tells it from its namesakes
        self._own_objects: ByKind = {}
        self._used: set[int] = set()

    def new_intake(self) -> Intake:
        return Intake(
            self.setting.ignore,
            variables=self.variables,
            builds=True,
            lenient=self.setting.lenient,
            policy_at=self.variant.at,
        )

    def add(self, items: Iterable[Json]) -> None:
        """Let the workload's objects be found by `find` and `all_of`."""
        _add_by_kind(self._own_objects, items)

    def all_of(self, group: str, kind: str) -> Iterator[Json]:
        """Yield the objects of a kind. The workload's own come first, and the latest of those first."""
        yield from reversed(self._own_objects.get((group, kind), ()))
        yield from self.setting.cluster_objects_by_kind.get((group, kind), ())

    def find(self, group: str, kind: str, name: str, namespace: str | None = None) -> Json | None:
        """Return the object of that name, and mark it as used. With no `namespace`, any namespace will do."""
        for item in self.all_of(group, kind):
            if dig(item, "metadata", "name") == name and namespace in (None, namespace_of(item)):
                self.mark_used(item)
                return item
        return None

    def mark_used(self, item: Json) -> None:
        """Say that an object has been read for another's sake, so that it is not reported as skipped."""
        self._used.add(id(item))

    def is_used(self, item: Json) -> bool:
        return id(item) in self._used

    def used_cluster_objects(self) -> list[Json]:
        if not self._used:
            return []
        return [item for item in self.setting.cluster_objects if self.is_used(item)]
