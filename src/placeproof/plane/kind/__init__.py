"""The kind backend: the control plane in a container, and real kubelets for a kind config's workers."""

from placeproof.plane.kind.docker import check_available
from placeproof.plane.kind.plane import KindPlane

__all__ = ["KindPlane", "check_available"]
