"""Keeps what was read from a Secret out of messages, and out of the pods that reports show."""

from __future__ import annotations

import base64
import binascii
from typing import Any

from placeproof.data import Json, leaves, mapping

_HIDDEN = "(hidden)"
_SHORTEST = 4  # a shorter value would match by chance
# A pod can carry any text in these, and none of it bears on placement.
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
        for value in sorted(self._values.copy(), key=len, reverse=True):
            text = text.replace(value, _HIDDEN)
        return text

    def hide_in_pods(self, item: Json) -> None:
        """Take the values out of an object's environment, arguments and the like."""
        if not self._values:
            return
        for path, parent, key in leaves(item):
            if isinstance(parent[key], str) and _is_free_text(path):
                parent[key] = self.hidden_in(parent[key])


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
