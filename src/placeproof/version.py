"""The version of placeproof."""

__version__ = "0.1.0"
