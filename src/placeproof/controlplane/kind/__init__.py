"""The kind backend: the control plane in a container, and real kubelets for a kind config's workers."""

from placeproof.controlplane.kind.docker import check_available
from placeproof.controlplane.kind.plane import KindPlane

__all__ = ["KindPlane", "check_available"]
