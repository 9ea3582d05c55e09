"""Prove where Kubernetes pods can and cannot land.

The public surface is the `placeproof` command, the pytest plugin and its fixture, and the names
below. Every submodule is private.
"""

from placeproof.errors import ClusterError, InputError, PlaceproofError

__all__ = ["ClusterError", "InputError", "PlaceproofError"]
__version__ = "0.1.0"
