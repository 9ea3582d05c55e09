"""Gives objects the namespace that they are deployed to, and applies one Namespace over another."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from placeproof.data import Json, mapping, merge, place, put, text_at
from placeproof.model.classify import is_namespaced
from placeproof.model.codes import Code
from placeproof.model.remarks import Ledger, assumed
from placeproof.model.shapes import child
from placeproof.model.unread import not_judged
from placeproof.terraform import SUFFIXES


def default_to(namespace: str, items: Iterable[Json]) -> None:
    """Put the objects that name no namespace into this one, as Helm and Argo CD do."""
    for item in items:
        if namespace and is_namespaced(item) and not mapping(item, "metadata").get("namespace"):
            child(item, "metadata")["namespace"] = namespace


def clear_cluster_wide(items: Iterable[Json]) -> None:
    """Drop the namespace that Kustomize gives to every kind it does not know, as the API server does."""
    for item in items:
        if not is_namespaced(item):
            mapping(item, "metadata").pop("namespace", None)


def add_common_metadata(common: Json, items: Iterable[Json]) -> None:
    """Set labels and annotations on objects, but not on their pod templates."""
    for item in items:
        for part in ("labels", "annotations"):
            for key in mapping(common, part):
                put(child(child(item, "metadata"), part), common[part], key)


def applied_over(old: Json, new: Json, policies: str, ledger: Ledger) -> Json:
    """Return a Namespace after another is applied over it. `policies` is the text of those that change pods.

    To apply one removes only the labels and annotations that an earlier apply has set.
    """
    result = merge(old, new)
    record = text_at(old, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
    # One that Terraform has made has had no apply.
    earlier: Json | None = {} if place(old).file.endswith(SUFFIXES) else None
    with suppress(ValueError):
        earlier = json.loads(record)
    for part in ("labels", "annotations"):
        for key in mapping(old, "metadata", part).keys() - mapping(new, "metadata", part).keys():
            is_read = key.startswith("scheduler.alpha") or re.search(
                rf"(?<![\w/-]){re.escape(key)}(?![\w/-])", policies
            )
            if key in mapping(earlier, "metadata", part):
                del result["metadata"][part][key]
            elif is_read and earlier is None and key != "kubernetes.io/metadata.name":
                cause = f"this lacks {key}, which the cluster's Namespace has and is taken to keep"
                doubt = assumed(Code.KEPT_LABEL, cause, place(new), "If it stays, write it here too.")
                ledger.add(not_judged(new, doubt))
    return result
