"""The Cluster Autoscaler's status in a dump. It names the groups that have no node to dump."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from placeproof.data import Json, dig, place, text_at
from placeproof.errors import StatePool
from placeproof.model.cluster import Node
from placeproof.model.codes import Code
from placeproof.model.remarks import Effect, Remark, assumed

# From 1.30 the status is YAML, and before that it is text. Both give a group's name before its sizes.
_GROUP = re.compile(r"(?m)^[ -]*[nN]ame: +(\S+)$")
_AT_ZERO = re.compile(r"cloudProviderTarget[:=] ?0\b")
_CAN_GROW = re.compile(r"maxSize[:=] ?[1-9]")


def groups_at_zero(items: Iterable[Json], nodes: Sequence[Node]) -> list[Remark]:
    """Return a doubt for each group that can start nodes, has none, and is no pool of the cluster."""
    doubts: list[Remark] = []
    for item in items:
        if item["kind"] != "ConfigMap" or dig(item, "metadata", "name") != "cluster-autoscaler-status":
            continue
        _, *parts = _GROUP.split(text_at(item, "data", "status"))
        for name, about in zip(parts[::2], parts[1::2], strict=True):
            if (
                _AT_ZERO.search(about)
                and _CAN_GROW.search(about)
                and not any(_is_of(name, own.pool) for own in nodes)
            ):
                cause = f"the autoscaler can start nodes in the group {name}, and the dump has none of them"
                fix = StatePool("Describe its nodes under the Cluster's pools, with the pool's own name.")
                doubts.append(
                    assumed(
                        Code.GROUP_AT_ZERO, cause, place(item["data"], "status"), fix, could=Effect.ADD_NODES
                    )
                )
    return doubts


def _is_of(group: str, pool: str) -> bool:
    """Return whether a group is a pool's. Each cloud puts the pool's name between a prefix and an id."""
    name = re.escape(pool)
    forms = (name, rf"eks-{name}-[0-9a-f-]+", rf"aks-{name}-\d+-vmss", rf".*gke-.+-{name}-[0-9a-f]+-grp")
    return any(re.fullmatch(form, group) for form in forms)
