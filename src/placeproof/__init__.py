"""Prove where Kubernetes pods can and cannot land.

The public surface is the `placeproof` command, the pytest plugin and its fixture, and the names
below. Every submodule is private.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from placeproof.errors import ClusterError, InputError, PlaceproofError, Unproven
from placeproof.version import __version__ as __version__

if TYPE_CHECKING:
    from placeproof.api import Cluster, Harness, Placement

__all__ = ["Cluster", "ClusterError", "Harness", "InputError", "Placement", "PlaceproofError", "Unproven"]

if not TYPE_CHECKING:

    def __getattr__(name):
        """pytest imports this package in every project, so the API loads only when it is named."""
        if name not in __all__:
            raise AttributeError(f"module 'placeproof' has no attribute {name!r}")
        from placeproof import api

        return getattr(api, name)
