"""An Application's sources, and where their files are."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from placeproof.data import Json, mapping, maps, place, text_at
from placeproof.gitops import helm, repository, revisions
from placeproof.gitops.layer import Layer


def of(application: Json) -> list[Json]:
    """Return an Application's sources. With `sources`, Argo CD does not look at `source`."""
    spec = mapping(application, "spec")
    single = mapping(spec, "sourceHydrator", "drySource") or mapping(spec, "source")
    return maps(spec, "sources") or ([single] if single else [])


def locate(layer: Layer, source: Json) -> Path:
    use = (text_at(source, "repoURL"), text_at(source, "path"))
    return repository.locate(
        layer, use, place(source, "path"), shown_to_be_this(layer), revisions.of_argo(source)
    )


def shown_to_be_this(layer: Layer) -> set[str]:
    key = ("argocd sources", layer.working_tree.root)
    return layer.round.get(key, lambda: repository.shown_to_be_this(layer, _uses(layer)))


def _uses(layer: Layer) -> Iterator[repository.Use]:
    for application in layer.known("argoproj.io", "Application"):
        for source in of(application):
            yield text_at(source, "repoURL"), text_at(source, "path")


def published(source: Json) -> helm.Published:
    """Return the chart that a source names in a repository of charts."""
    address = text_at(source, "repoURL").rstrip("/")
    name = text_at(source, "chart")
    if address and "://" not in address:  # this is how Argo CD writes an OCI registry
        address = f"oci://{address}"
    if not name:
        address, _, name = address.rpartition("/")
    elif address.startswith("oci://") and "/" in name:
        address, _, name = f"{address}/{name}".rpartition("/")
    version = text_at(source, "targetRevision")
    return helm.Published(name, "" if version == "HEAD" else version, address, place(source, "chart"))


def with_environment(text: str, application: Json, source: Json) -> str:
    """Return a text with the variables of Argo CD's build environment filled. Any other is left as it is."""
    environment = {
        "ARGOCD_APP_NAME": text_at(application, "metadata", "name"),
        "ARGOCD_APP_NAMESPACE": text_at(application, "spec", "destination", "namespace"),
        "ARGOCD_APP_PROJECT_NAME": text_at(application, "spec", "project"),
        "ARGOCD_APP_SOURCE_PATH": text_at(source, "path"),
        "ARGOCD_APP_SOURCE_REPO_URL": text_at(source, "repoURL"),
        "ARGOCD_APP_SOURCE_TARGET_REVISION": text_at(source, "targetRevision"),
        # The commit is not known, and any will do.
        "ARGOCD_APP_REVISION": "a" * 40,
        "ARGOCD_APP_REVISION_SHORT": "a" * 7,
        "ARGOCD_APP_REVISION_SHORT_8": "a" * 8,
    }

    def value(match: re.Match[str]) -> str:
        return "$" if match[0] == "$$" else environment.get(match[1] or match[2], match[0])

    return re.sub(r"\$\$|\$\{(\w+)\}|\$(\w+)", value, text)
