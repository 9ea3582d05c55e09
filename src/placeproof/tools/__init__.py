"""Fetches other programs, and runs them."""

from placeproof.tools.packages import Package, Unavailable, cache_dir, fetch, on_path_or_fetched
from placeproof.tools.running import Completed, ToolError, network_variables, run

__all__ = [
    "Completed",
    "Package",
    "ToolError",
    "Unavailable",
    "cache_dir",
    "fetch",
    "network_variables",
    "on_path_or_fetched",
    "run",
]
