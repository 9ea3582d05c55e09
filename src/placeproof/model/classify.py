"""The one place that says what an object is."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum

from placeproof.data import Json, mapping
from placeproof.model import known_kinds
from placeproof.model.objects import APPLIED, group_of, is_applied


class Role(Enum):
    APPLIED = "is applied"
    MAKES_PODS = "makes pods"
    EXPANDS = "deploys other objects"
    CHANGES_PODS = "can change pods"
    MAKES_NODES = "makes nodes"
    REFERRED_TO = "is for other objects to refer to"
    HARMLESS = "is harmless"
    UNKNOWN = "is unknown"


_TABLES = {
    Role.MAKES_PODS: known_kinds.MAKE_PODS,
    Role.EXPANDS: known_kinds.EXPAND,
    Role.CHANGES_PODS: known_kinds.CHANGE_PODS,
    Role.MAKES_NODES: known_kinds.MAKE_NODES,
    Role.REFERRED_TO: known_kinds.REFERRED_TO,
    Role.HARMLESS: known_kinds.HARMLESS,
}
_ROLES = {
    (group, kind): role for role, table in _TABLES.items() for group, kinds in table.items() for kind in kinds
}
_POD_KIND = re.compile(r"""kind["']?\s*:\s*["']?Pod(Template)?\b""")
# Beside the kinds that make nodes, and those whose name starts with Cluster.
_CLUSTER_WIDE = (
    *("MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration"),
    *("MutatingPolicy", "Assign", "AssignImage", "AssignMetadata", "ModifySet", "CustomResourceDefinition"),
    *("ResourceFlavor", "Cohort", "Topology", "AdmissionCheck", "WorkloadPriorityClass"),
)


def classify(item: Json) -> Role:
    if is_applied(item):
        return Role.APPLIED
    group = group_of(item)
    return _ROLES.get((group, item["kind"])) or _ROLES.get((group, "*"), Role.UNKNOWN)


def is_namespaced(item: Json) -> bool:
    if is_applied(item):
        return APPLIED[item["kind"]].namespaced
    kind = item["kind"]
    if kind in _CLUSTER_WIDE or (kind.startswith("Cluster") and kind != "Cluster"):
        return False
    return classify(item) is not Role.MAKES_NODES


def may_hold_pod(item: Json) -> bool:
    """Return whether an object is a ConfigMap in which a launcher may keep a pod template."""
    is_config_map = item["kind"] == "ConfigMap" and not group_of(item)
    return is_config_map and any(_POD_KIND.search(str(text)) for text in mapping(item, "data").values())


def by_role(items: Iterable[Json]) -> defaultdict[Role, list[Json]]:
    groups: defaultdict[Role, list[Json]] = defaultdict(list)
    for item in items:
        groups[classify(item)].append(item)
    return groups
