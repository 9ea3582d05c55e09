"""Keeps what was read from a Secret out of messages, pods and reports."""

from __future__ import annotations

import base64
import binascii
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from placeproof import masking
from placeproof.data import Json, copy, dig, leaves, mapping
from placeproof.errors import InputError
from placeproof.files import documents, files
from placeproof.model.cluster import Cluster

_SHORTEST = 4  # a shorter value would match by chance
_SHORTEST_IN_REPORTS = 6  # a whole report has far more words to match
# These hold Kubernetes' own words, such as NoSchedule, or quantities.
_FIXED_WORDS = re.compile(r"apiVersion|kind|operator|effect|type|topologyKey|cpu|memory|.*Policy|when[A-Z].*")
_NAMES = ("name", "namespace", "image", "chart")
# A pod can carry any text in these.
_FREE_TEXT = {"args", "command", "annotations", "workingDir", "mountPath", "volumeAttributes"}


class Secrets:
    def __init__(self) -> None:
        self._values: set[str] = set()

    def add(self, value: Any) -> None:
        """Remember a text, or every scalar in some data."""
        for _, parent, key in leaves([value]):
            if parent[key] is None or isinstance(parent[key], bool):
                continue
            text = str(parent[key])
            forms = (text, *text.splitlines(), base64.b64encode(text.encode(errors="replace")).decode())
            if len(text) >= _SHORTEST:
                self._values.update(form.strip() for form in forms if len(form.strip()) >= _SHORTEST)

    def hidden_in(self, text: str) -> str:
        """Return a text without the values that are remembered."""
        return _without(self._values.copy(), text)

    def mask_in_reports(self, items: Iterable[Json], policy: Json, paths: set[Path]) -> None:
        """Mask the values that some objects have taken over, wherever text leaves the program.

        A value is no secret if the policy, or the files at `paths`, use it as a name in plain text.
        """
        masking.add_for_pods(self._values)
        candidates = {value.lower() for value in self._values if len(value) >= _SHORTEST_IN_REPORTS}
        if not candidates:
            return
        written = "\n".join(text for item in items for text in _texts_in(item)).lower()
        taken_over = {value for value in candidates if value in written}
        if taken_over:
            public = "\n".join(_plain_names(policy, paths)).lower()
            masking.add(value for value in taken_over if value not in public)


def shown(item: Json) -> Json:
    """Return an object for printing or saving, with no secret in its environment, arguments and the like."""
    if not masking.for_pods():
        return item
    item = copy(item)
    for path, parent, key in leaves(item):
        if isinstance(parent[key], str) and _is_free_text(path):
            parent[key] = _without(masking.for_pods(), parent[key])
    return item


def mask_copies(written: Json, admitted: Json, refusal: str, policies: str) -> None:
    """Mask what admission has copied from a pod's free text into its other fields, even if it is short."""
    if not masking.for_pods():
        return

    def text_of(pod: Json, *, free: bool) -> str:
        values = (parent[key] for path, parent, key in leaves(pod) if _is_free_text(path) == free)
        return "\n".join(map(str, values)).lower()

    sources = text_of(written, free=True)
    plain_text = text_of(written, free=False) + policies.lower()
    copies = text_of(admitted, free=False) + refusal.lower()
    values = map(str.lower, masking.for_pods())
    masking.add(value for value in values if value in sources and value in copies and value not in plain_text)


def _without(values: Iterable[str], text: str) -> str:
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, masking.HIDDEN)
    return text


def keep_showing(cluster: Cluster) -> None:
    """Keep a cluster's pools, labels and taints in reports, even if a Secret selects them."""
    for node in (*cluster.nodes, *cluster.spare) if masking.is_active() else ():
        taints = (text for taint in node.taints for text in (taint.key, taint.value))
        masking.add_public([node.pool, *node.labels, *node.labels.values(), *taints])


def _texts_in(item: Json) -> Iterator[str]:
    if item["kind"] == "Secret":
        return
    for path, parent, key in leaves(item):
        # A release's values count once they are in the objects of its chart.
        if path[:2] != ("spec", "values") and not _FIXED_WORDS.fullmatch(path[-1]):
            yield str(parent[key])


def _plain_names(policy: Json, paths: set[Path]) -> Iterator[str]:
    yield from mapping(policy, "workloads")
    for _, parent, key in leaves([policy.get(part) for part in ("rules", "scenarios", "nodeSets")]):
        yield str(parent[key])
    for path in paths:
        yield str(path)
        if path.suffix in files.SUFFIXES:
            with suppress(InputError):
                yield from _names_in(documents.load(path))


def _names_in(loaded: list[Any]) -> Iterator[str]:
    # A file of bare values may be the source of a generated Secret.
    items = [document for document in loaded if dig(document, "kind")]
    for path, parent, key in leaves(items):
        if key in _NAMES and {"data", "stringData"}.isdisjoint(path):
            yield str(parent[key])


def entries_of(item: Json) -> dict[str, str | None]:
    """Return the entries of a ConfigMap, a Secret or a SealedSecret. One that is encrypted is None."""
    if item["kind"] == "SealedSecret":
        return dict.fromkeys(mapping(item, "spec", "encryptedData"))
    entries: dict[str, str | None] = {}
    for key, value in mapping(item, "data").items():
        text = "" if value is None else str(value)
        entries[key] = _decoded(text) if item["kind"] == "Secret" else text
    entries |= {key: str(value) for key, value in mapping(item, "stringData").items()}
    return {key: None if text is None or "ENC[AES256_GCM," in text else text for key, text in entries.items()}


def _decoded(text: str) -> str | None:
    try:
        return base64.b64decode("".join(text.split()), validate=True).decode()
    except (binascii.Error, ValueError):
        return None


def _is_free_text(path: tuple[str, ...]) -> bool:
    if path[-2:] in (("env", "value"), ("httpHeaders", "value"), ("httpGet", "path"), ("httpGet", "host")):
        return True
    # Kubernetes and its queues act on their own annotations.
    return not _FREE_TEXT.isdisjoint(path) and "k8s.io/" not in path[-1] and "kubernetes.io/" not in path[-1]
