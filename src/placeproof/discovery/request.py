"""What discovery is asked."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from placeproof.data import Json, as_list, copy, joined, put
from placeproof.errors import Location
from placeproof.files import variables
from placeproof.files.ignore import Ignore
from placeproof.gitops.context import Setting
from placeproof.model.cluster import Cluster
from placeproof.policy.policy import Discover
from placeproof.policy.variants import Variant


@dataclass(frozen=True, kw_only=True)
class Request:
    """A policy's `discover`, with the rest of the policy that bears on it. Paths are absolute."""

    written: Discover
    at: Location
    folder: Path
    setting: Setting  # with no cluster yet
    read_cluster: Callable[[object, Location, Ignore], Cluster]
    clusters: Sequence[Cluster] = ()  # they replace those that would be found
    listed: Sequence[Variant] = ()
    with_running: bool = False  # whether the pods in a cluster's dump are a workload too
    searches: bool = True  # if not, the folder's files are left alone
    named_files: frozenset[Path] = frozenset()  # by the policy's `cluster` and `workloads`

    @cached_property
    def variables(self) -> Json:
        return variables.read(self.written.raw)

    def with_variables(self, keys: Json, at: Location) -> Json:
        """Return a workload or a Cluster with the variables of `discover`."""
        written = copy(keys, at=at)
        if self.written.variables:
            put(written, self.written.raw, "variables")
            written["variables"] = joined(as_list(keys, "variables"), as_list(written, "variables"))
        return written

    def shown(self, path: Path) -> str:
        """Return a path from the folder, so that a name is the same in every checkout."""
        return Path(os.path.relpath(path, self.folder)).as_posix()
