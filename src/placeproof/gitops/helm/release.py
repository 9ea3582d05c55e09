"""What Helm is asked to render."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from placeproof.data import Json, place
from placeproof.errors import InputError, Location, shown
from placeproof.files import documents
from placeproof.gitops.helm.chart import Chart


class Values(NamedTuple):
    """One values file, or one inline map."""

    name: str
    text: str  # for Helm
    documents: list[Any]  # for origins

    @classmethod
    def of_map(cls, values: Json) -> Values:
        return cls(str(place(values)), documents.dump(values), [values])

    @classmethod
    def of_text(cls, text: str, path: Path) -> Values:
        try:
            return cls(shown(path), text, documents.parse(text, str(path)))
        except InputError:  # whether the file is valid is for Helm to say
            return cls(shown(path), text, [])

    def split(self) -> list[Values]:
        """Return each document of the text by itself. Helm 3 reads only the first."""
        if "\n---" not in self.text:
            return [self]
        parsed = Values.of_text(self.text, Path(self.name)).documents
        return [Values.of_map(own) for own in parsed if isinstance(own, dict)] or [self]


@dataclass(frozen=True, kw_only=True)
class Release:
    chart: Chart
    name: str
    namespace: str
    at: Location
    values: Sequence[Values] = ()
    flags: Sequence[str] = ()  # more arguments of `helm template`
    api_versions: Sequence[str] = ()  # beside those that the cluster is known to have
    has_all_apis: bool = False  # the user has listed them, so no other is in doubt
    kubernetes: str = ""  # in place of the cluster's version
    # Helm itself installs and upgrades it, and so asks the server. Argo CD and Kustomize run `helm template`.
    asks_server: bool = False
    disabled_hooks: frozenset[str] = frozenset()  # the events at which such a Helm runs no hook
    may_lack_flags: bool = False  # a plain `kustomize build` tells Helm nothing of the cluster
