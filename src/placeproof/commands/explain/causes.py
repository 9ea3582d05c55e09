"""What lies behind one check's refusal of one node, and the change that would lift it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from placeproof.commands.explain.capacity import Shortage, format_amount, full_name
from placeproof.commands.explain.subject import Subject
from placeproof.data import Json, dig, mapping, maps
from placeproof.errors import listed
from placeproof.model import podspec, quantity
from placeproof.model.cluster import CORDON, ZONE, Node
from placeproof.model.labels import Taint
from placeproof.rules import reasons

_HAS = "; the node has "
_UNCORDON = "uncordon the node"
_ZONAL = (ZONE, "topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/zone")


class Cause(NamedTuple):
    need: str  # what the pod asks for; it is the same on alike nodes
    fact: str = ""  # what this node has in its place
    change: str = ""  # what would lift the refusal


def causes(check: str, subject: Subject, node: Node) -> list[Cause]:
    """Return what lies behind one check's refusal of a node."""
    if check in _DETAILED:
        detailed = list(_DETAILED[check](subject, node))
        if detailed:
            return detailed
    general = []
    for reason in reasons.refusal(check, subject.pod, subject.verdict, node):
        need, separator, fact = reason.partition(_HAS)
        general.append(Cause(need, separator.removeprefix("; ") + fact))
    return general


def changes(subject: Subject, node: Node) -> tuple[str, ...]:
    """Return the fewest changes that would let the pod onto a node."""
    needed: list[str] = []
    for check in subject.refusing(node):
        if check == "taint":
            needed += _taint_changes(subject.admitted, node)
        elif check == "affinity":
            needed += _affinity_changes(subject.admitted, node)
        elif check == "cordon":
            needed.append(_UNCORDON)
        else:
            needed += [cause.change or f"pass the {check} check" for cause in causes(check, subject, node)]
    return tuple(dict.fromkeys(needed))


def untolerated(admitted: Json, node: Node) -> list[Taint]:
    """Return the taints that keep a pod off a node."""
    tolerations = maps(admitted, "spec", "tolerations")
    return [
        taint
        for taint in node.taints
        if taint.effect != "PreferNoSchedule"
        and not any(podspec.tolerates(toleration, taint) for toleration in tolerations)
    ]


def shortage_fact(subject: Subject, node: Node, shortage: Shortage, *, several: bool) -> str:
    """Say how much of a resource a node has. With `several`, it is the roomiest node of a group."""
    if not shortage.size:
        return "the nodes have none" if several else "the node has none"
    holder = f"the roomiest, {node.name}," if several else "the node"
    size = format_amount(shortage.resource, shortage.size)
    if shortage.wanted > shortage.size:
        return f"{holder} has only {size} in all"
    free = format_amount(shortage.resource, shortage.free)
    users = listed(subject.room.holders(node, shortage.resource), most=2)
    return f"{holder} has {free} free of {size}, held by {users}"


def need_of(shortage: Shortage) -> str:
    if shortage.resource == "pods":
        return "needs room for one more pod"
    return f"asks for {format_amount(shortage.resource, shortage.wanted)} {shortage.resource}"


def other_gpu(wanted: str, offered: str) -> bool:
    """Say whether two resources are a whole GPU and a MIG slice, or two sizes of slice."""
    return wanted != offered and all(
        name == "nvidia.com/gpu" or name.startswith("nvidia.com/mig-") for name in (wanted, offered)
    )


def _taint_changes(admitted: Json, node: Node) -> list[str]:
    taints = untolerated(admitted, node)
    if not taints:
        return [_UNCORDON]
    return [_UNCORDON if taint == CORDON else f"tolerate {taint}" for taint in taints]


def _affinity_changes(admitted: Json, node: Node) -> list[str]:
    selector = mapping(admitted, "spec", "nodeSelector")
    obstacles = [
        f"the selector {key}={value}" for key, value in selector.items() if node.labels.get(key) != value
    ]
    unmet_by_term = [
        _unmet(term, node) for term in podspec.required_terms(admitted) if podspec.expressions(term)
    ]
    for expression in min(unmet_by_term, key=len, default=[]):
        obstacles.append(f"the expression {podspec.expression_text(expression)}")
    return [f"drop or correct {obstacle}" for obstacle in obstacles or ["the empty term"]]


def _unmet(term: Json, node: Node) -> list[Json]:
    return [expression for expression in podspec.expressions(term) if not podspec.holds(expression, node)]


def _resources(subject: Subject, node: Node) -> Iterator[Cause]:
    for shortage in subject.shortages(node):
        # There is no fact here, because a group gives the figures of its roomiest node.
        yield Cause(need_of(shortage), "", _resource_change(shortage, node))


def _resource_change(shortage: Shortage, node: Node) -> str:
    name = shortage.resource
    if shortage.wanted <= shortage.size:
        if name == "pods":
            return "free a pod's place"
        return f"free {format_amount(name, shortage.wanted - shortage.free)} {name}"
    for offered, size in node.allocatable.items():
        if other_gpu(name, offered) and quantity.amount(size):
            return f"ask for {offered} in place of {name}"
    if shortage.free:
        return f"ask for at most {format_amount(name, shortage.free)} {name}"
    return f"ask for no {name}"


def _volumes(subject: Subject, node: Node) -> Iterator[Cause]:
    for volume in maps(subject.admitted, "spec", "volumes"):
        claim = dig(volume, "persistentVolumeClaim", "claimName")
        if not claim:
            continue
        spec = mapping(subject.find("PersistentVolumeClaim", claim), "spec")
        if spec.get("volumeName"):
            lead = f"the claim {claim} is bound to {spec['volumeName']}"
            terms = _volume_terms(subject.find("PersistentVolume", spec["volumeName"]))
        else:
            lead = f"the claim {claim} has the class {spec.get('storageClassName')}"
            terms = _topologies(subject.find("StorageClass", spec.get("storageClassName")))
        if not terms or any(podspec.term_holds(term, node) for term in terms):
            continue
        key = next((str(expression.get("key")) for expression in _unmet(terms[0], node)), "")
        need = f"{lead}, which needs {' or '.join(podspec.of_term(term).text for term in terms)}"
        change = f"move the data of {claim} to a volume that the node can reach"
        yield Cause(need, _label_fact(node, key), change)


def _volume_terms(volume: Json) -> list[Json]:
    """Return the node selector terms of a PersistentVolume, from its affinity or else its zone labels."""
    terms = maps(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms")
    labels = mapping(volume, "metadata", "labels")
    zonal = [_in_expression(key, str(labels[key]).split("__")) for key in _ZONAL if key in labels]
    if zonal and not terms:
        return [{"matchExpressions": zonal}]
    return terms


def _topologies(storage_class: Json) -> list[Json]:
    """Return a StorageClass's allowed topologies as node selector terms."""
    terms = []
    for topology in maps(storage_class, "allowedTopologies"):
        parts = maps(topology, "matchLabelExpressions")
        expressions = [_in_expression(part.get("key"), part.get("values")) for part in parts]
        terms.append({"matchExpressions": expressions})
    return terms


def _in_expression(key: object, values: object) -> Json:
    return {"key": key, "operator": "In", "values": values}


def _ports(subject: Subject, node: Node) -> Iterator[Cause]:
    for port in sorted(_host_ports(subject.admitted)):
        holders = [full_name(pod) for pod in subject.room.pods_on(node) if port in _host_ports(pod)]
        if holders:
            yield Cause(f"needs the host port {port}", f"{holders[0]} has it", f"free the host port {port}")


def _host_ports(pod: Json) -> set[str]:
    containers = (*maps(pod, "spec", "containers"), *maps(pod, "spec", "initContainers"))
    ports = (port for container in containers for port in maps(container, "ports") if port.get("hostPort"))
    return {f"{port['hostPort']}/{port.get('protocol') or 'TCP'}" for port in ports}


def _spread(subject: Subject, node: Node) -> Iterator[Cause]:
    # The scheduler does not say which of several constraints refused the node, so all are named.
    needs = []
    facts = []
    for constraint in maps(subject.admitted, "spec", "topologySpreadConstraints"):
        if constraint.get("whenUnsatisfiable") == "DoNotSchedule":
            needs.append(f"over {constraint['topologyKey']} with maxSkew {constraint['maxSkew']}")
            facts.append(_label_fact(node, constraint["topologyKey"]))
    if needs:
        yield Cause(f"must spread {', and '.join(needs)}", ", and ".join(facts), "relax the topology spread")


def _pod_affinity(subject: Subject, node: Node) -> Iterator[Cause]:
    needs = []
    for key, verb in (("podAffinity", "share"), ("podAntiAffinity", "not share")):
        for term in maps(subject.admitted, "spec", "affinity", key, podspec.REQUIRED):
            selector = _selector_text(mapping(term, "labelSelector"))
            needs.append(f"must {verb} {term['topologyKey']} with pods that match {selector}")
    if needs:
        need = ", and ".join(needs) + " (a running pod's anti-affinity counts too)"
        yield Cause(need, "", "relax the pod affinity")
    else:
        yield Cause("a running pod's anti-affinity rules the node out", "", "move the pod that repels it")


def _selector_text(selector: Json) -> str:
    parts = [f"{key}={value}" for key, value in mapping(selector, "matchLabels").items()]
    parts += map(podspec.expression_text, maps(selector, "matchExpressions"))
    return ", ".join(parts) or "anything"


def _devices(subject: Subject, node: Node) -> Iterator[Cause]:
    names = listed(str(claim.get("name")) for claim in maps(subject.admitted, "spec", "resourceClaims"))
    if names:
        yield Cause(f"the node has no free devices for the claim {names}", "", f"supply devices for {names}")


def _label_fact(node: Node, key: str) -> str:
    return f"the node has {node.labels[key]!r}" if key in node.labels else f"the node has no label {key}"


_DETAILED: dict[str, Callable[[Subject, Node], Iterator[Cause]]] = {
    "resources": _resources,
    "volumes": _volumes,
    "ports": _ports,
    "spread": _spread,
    "podAffinity": _pod_affinity,
    "devices": _devices,
}
