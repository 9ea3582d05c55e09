"""The settings that the command line, the pytest plugin and the environment share."""

from __future__ import annotations

import os
from dataclasses import dataclass

from placeproof.errors import Location, input_error, suggest

BACKENDS = ("auto", "embedded", "kind")


@dataclass(frozen=True, kw_only=True)
class Options:
    backend: str = "auto"
    kubernetes: str | None = None
    kind_image: str | None = None
    bin_dir: str | None = None
    keep: bool = False
    strict: bool = False  # a warning makes the tests that it touches unproven
    fetch: bool = False  # hosts that the user's files name may be contacted

    @classmethod
    def resolve(
        cls,
        *,
        backend: str | None = None,
        kubernetes: str | None = None,
        kind_image: str | None = None,
        keep: bool = False,
        strict: bool = False,
        fetch: bool = False,
    ) -> Options:
        """Flags win over the PLACEPROOF_ variables."""
        backend = backend or _variable("BACKEND") or "auto"
        if backend not in BACKENDS:
            raise input_error(
                Location(note="--backend"), f"unknown backend {backend!r}", suggest(backend, BACKENDS)
            )
        return cls(
            backend=backend,
            kubernetes=kubernetes or _variable("KUBERNETES"),
            kind_image=kind_image or _variable("KIND_IMAGE"),
            bin_dir=_variable("BIN_DIR"),
            keep=keep or _is_set("KEEP"),
            strict=strict or _is_set("STRICT"),
            fetch=fetch,
        )


def _variable(name: str) -> str | None:
    return os.environ.get(f"PLACEPROOF_{name}") or None


def _is_set(name: str) -> bool:
    return (_variable(name) or "").lower() in ("1", "true", "yes", "on")


DEFAULTS = Options()
