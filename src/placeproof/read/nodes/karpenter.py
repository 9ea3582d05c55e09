"""The nodes that a Karpenter NodePool could start."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from placeproof.data import Json, as_list, dig, mapping, place, spelling
from placeproof.errors import Location, input_error, listed, located, suggest
from placeproof.model import providers, quantity
from placeproof.model.cluster import HOSTNAME, ZONE, Node
from placeproof.model.labels import Requirement, Taint, check_key, check_name, check_value, parse_taint
from placeproof.model.notes import Note
from placeproof.model.objects import group_of, name_of
from placeproof.read.formats.cluster import Pool
from placeproof.read.nodes import pools

NAME = "karpenter.sh/nodepool"
_CAPACITY, _ARCH, _OS = "karpenter.sh/capacity-type", "kubernetes.io/arch", "kubernetes.io/os"
_REGION = "topology.kubernetes.io/region"
_OLD_NAMES = {f"beta.{_ARCH}": _ARCH, f"beta.{_OS}": _OS, "failure-domain.beta.kubernetes.io/zone": ZONE}
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte")
# These choose a machine, and one size stands for them all. A GPU's model is not one of them: pods select it.
_MACHINE = re.compile(r".*/(instance|sku)-(?!gpu-name).*")
_WELL_KNOWN = re.compile(
    r"(node\.kubernetes\.io|karpenter\.k8s\.aws|karpenter\.azure\.com|eks\.amazonaws\.com)/(instance|sku)-.*"
)


@dataclass(frozen=True)
class NodePool:
    name: str
    requirements: tuple[Requirement, ...]  # the template's labels among them
    taints: tuple[Taint, ...]
    at: Location

    def allows(self, key: str, value: str) -> bool:
        return all(each.matches({key: value}) for each in self.requirements if each.key == key)

    def choices(self) -> dict[str, list[str]]:
        """The values of each label whose values are listed."""
        return {key: [*values] for key, operator, values in self.requirements if operator == "In"}


def is_node_pool(item: Json) -> bool:
    return item["kind"] == "NodePool" and group_of(item) == "karpenter.sh"


def read(item: Json) -> NodePool:
    name, spec = name_of(item), mapping(item, "spec", "template", "spec")
    if not isinstance(dig(item, "spec", "template"), dict):
        raise input_error(place(item), f"the NodePool {name!r} has no spec.template", "Dump it with -o yaml.")
    with located(place(item)):
        requirements = [Requirement(NAME, "In", (check_value(check_name(name)),))]
    labels = mapping(item, "spec", "template", "metadata", "labels")
    for key, value in labels.items():
        with located(place(labels, key)):
            text = "" if value is None else check_value(spelling(labels, key))
            requirements.append(Requirement(check_key(key), "In", (text,)))
    # Karpenter puts this label on its nodes, and it tells which cloud they are in.
    group, kind, node_class = (dig(spec, "nodeClassRef", key) for key in ("group", "kind", "name"))
    if group and kind and node_class:
        with located(place(spec, "nodeClassRef")):
            key = check_key(f"{group}/{kind}".lower())
            requirements.append(Requirement(key, "In", (check_value(str(node_class)),)))
    taints = []
    for index, entry in enumerate(given := as_list(spec, "requirements")):
        with located(place(given, index)):
            requirements.append(_requirement(entry, place(given, index)))
    for index, entry in enumerate(given := as_list(spec, "taints")):
        with located(place(given, index)):
            taints.append(parse_taint(entry))
    return NodePool(name, tuple(requirements), tuple(taints), place(item))


def _requirement(entry: object, at: Location) -> Requirement:
    if not isinstance(entry, dict) or not isinstance(entry.get("key"), str):
        raise input_error(at, "this is not a requirement", "Give it a key, an operator and values.")
    if (operator := str(entry.get("operator"))) not in _OPERATORS:
        raise input_error(at, f"unknown operator {operator!r}", suggest(operator, _OPERATORS))
    if not all(isinstance(value, str) for value in as_list(entry, "values")):
        raise input_error(at, "a requirement's values are text", "Quote true and numbers.")
    values = tuple(map(check_value, as_list(entry, "values")))
    if operator in ("Gte", "Lte"):
        step = -1 if operator == "Gte" else 1
        operator, values = operator[:2], tuple(str(int(each) + step) for each in values if each.isdecimal())
    return Requirement(_OLD_NAMES.get(entry["key"]) or check_key(entry["key"]), operator, values)


def nodes(found: NodePool, pool: Pool | None, others: Sequence[Node]) -> list[Node]:
    """One for each combination that the NodePool allows. The caller gives them their names."""
    model = _largest(found, others)
    if model is None and pool is None:
        cause = f"the NodePool {found.name!r} has no node, so the size of its nodes is unknown"
        size = f"pools: {{{found.name}: {{cpu: 16, memory: 64Gi}}}}"
        raise input_error(
            found.at, cause, f"Name this file under a Cluster's nodes, and add {size} beside it."
        )
    axes = _axes(found, pool, model, others)
    pools.check_node_count(math.prod(map(len, axes.values())), found.at)
    pinned = (Requirement(key, "In", (value,)) for key, value in (pool.labels if pool else {}).items())
    base = Node(
        name=found.name,
        pool=model.pool if model else found.name,
        labels={},
        allocatable=model.allocatable if model else pools.size(Pool()),
        taints=found.taints,
        unknown=model.unknown - {"taints"} if model else frozenset(),
        label_constraints=(*found.requirements, *pinned),
        at=found.at,
    )
    made = []
    for values in itertools.product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        labels = _inherited(found, model, chosen[ZONE]) | chosen
        node = replace(base, labels=labels | {f"beta.{key}": labels[key] for key in (_OS, _ARCH)})
        made.append(pools.described(node, pool) if pool else node)
    return made


def notes(found: NodePool, pool: Pool | None, others: Sequence[Node]) -> Iterator[Note]:
    """What Karpenter would choose to suit the pod, and so could differ."""
    fixed = {key for key, values in found.choices().items() if len(values) == 1 or not _is_machine(key)}
    keys = {each.key for each in found.requirements if each.operator != "DoesNotExist"}
    if open_keys := sorted(keys - fixed - {_CAPACITY, _ARCH, _OS, ZONE}):
        yield Note(
            "open-labels",
            f"the NodePool {found.name} has only the values that pods ask for, of: {listed(open_keys)}",
        )
    sized = pool and pool.model_fields_set & {"cpu", "memory", "resources"}
    if not sized and (model := _largest(found, others)):
        advice = "if it can start larger nodes, size its pool in a Cluster"
        yield Note("guessed-size", f"the NodePool {found.name} is sized like {model.name}; {advice}")


def _largest(found: NodePool, others: Sequence[Node]) -> Node | None:
    return max((node for node in others if node.labels.get(NAME) == found.name), key=_bulk, default=None)


def is_open(key: str, node: Node) -> bool:
    """Whether Karpenter would set this label to suit a pod."""
    if key in (_CAPACITY, _ARCH, _OS, ZONE):  # the pool already has a node for each of these
        return False
    if any(each.key == key for each in node.label_constraints or ()):
        return True
    return bool(_WELL_KNOWN.fullmatch(key)) and ("-gpu-" not in key or providers.is_gpu(node))


def _is_machine(key: str) -> bool:
    return _MACHINE.fullmatch(key) is not None


def _axes(
    found: NodePool, pool: Pool | None, model: Node | None, others: Sequence[Node]
) -> dict[str, list[str]]:
    usual = {
        _CAPACITY: ["on-demand", "spot", "reserved"],
        ZONE: _values(others, ZONE) or ["zone-a"],
        _ARCH: ["amd64", "arm64"],
        _OS: ["linux"],
    }
    if len(regions := _values(others, _REGION)) == 1:
        usual[_REGION] = regions
    axes = {}
    for key, values in (
        usual | found.choices() | ({ZONE: pool.zones} if pool and pool.zones else {})
    ).items():
        if not (allowed := [value for value in dict.fromkeys(values) if found.allows(key, value)]):
            cause = f"the NodePool {found.name!r} allows none of these values of {key}: {listed(values)}"
            zones = f", or list its zones under pools.{found.name}" if key == ZONE else ""
            raise input_error(found.at, cause, f"Correct its requirements{zones}.")
        if _is_machine(key):
            allowed = [model.labels[key]] if model and model.labels.get(key) in allowed else allowed[:1]
        axes[key] = allowed
    return axes


def _inherited(found: NodePool, model: Node | None, zone: str) -> dict[str, str]:
    """What the cloud and the add-ons put on a running node, they would put on the next."""
    if model is None:
        return {}
    old_zone = model.labels.get(ZONE)
    return {
        key: zone if value == old_zone else value  # storage drivers repeat the zone under their own keys
        for key, value in model.labels.items()
        if key not in (HOSTNAME, *providers.SPOT_LABELS)
        and found.allows(key, value)
        and (zone == old_zone or not key.endswith("/zone-id"))
    }


def _values(others: Iterable[Node], key: str) -> list[str]:
    return sorted({node.labels[key] for node in others if key in node.labels})


def _bulk(node: Node) -> tuple[object, ...]:
    sizes = (quantity.amount(node.allocatable.get(key)) for key in ("nvidia.com/gpu", "cpu", "memory"))
    return providers.offers_gpu(node.allocatable), *sizes, node.name
