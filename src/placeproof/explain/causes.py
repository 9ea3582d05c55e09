"""What lies behind one check's refusal of one node, and the change that would lift it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from placeproof.data import Json, dig, mapping, maps
from placeproof.errors import listed
from placeproof.explain.capacity import Shortage, full_name, spelt
from placeproof.explain.subject import Subject
from placeproof.judge import reasons
from placeproof.model import podspec as said
from placeproof.model import quantity
from placeproof.model.cluster import CORDON, ZONE, Node
from placeproof.model.labels import Taint

_HAS = "; the node has "
_UNCORDON = "uncordon the node"
_ZONAL = (ZONE, "topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/zone")


class Cause(NamedTuple):
    need: str  # the same on alike nodes
    fact: str = ""  # this node's own side
    change: str = ""


def causes(check: str, subject: Subject, node: Node) -> list[Cause]:
    found = list(_DETAILED[check](subject, node)) if check in _DETAILED else []
    if found:
        return found
    parts = (text.partition(_HAS) for text in reasons.refusal(check, subject.pod, subject.verdict, node))
    return [Cause(need, has.removeprefix("; ") + fact) for need, has, fact in parts]


def changes(subject: Subject, node: Node) -> tuple[str, ...]:
    """The fewest that would let the pod onto a node."""
    found: list[str] = []
    for check in subject.refusing(node):
        if check == "taint":
            taints = untolerated(subject.admitted, node)
            found += [_UNCORDON if each == CORDON else f"tolerate {each}" for each in taints] or [_UNCORDON]
        elif check == "affinity":
            found += _relaxations(subject.admitted, node)
        elif check == "cordon":
            found.append(_UNCORDON)
        else:
            found += [each.change or f"pass the {check} check" for each in causes(check, subject, node)]
    return tuple(dict.fromkeys(found))


def untolerated(admitted: Json, node: Node) -> list[Taint]:
    tolerations = maps(admitted, "spec", "tolerations")
    hard = (taint for taint in node.taints if taint.effect != "PreferNoSchedule")
    return [taint for taint in hard if not any(said.tolerates(each, taint) for each in tolerations)]


def short_of(subject: Subject, node: Node, short: Shortage, several: bool) -> str:
    """The node's side of a shortage. Of `several`, it is the one with most room."""
    name, who = short.resource, f"the roomiest, {node.name}," if several else "the node"
    if not short.size:
        return "the nodes have none" if several else "the node has none"
    if short.wanted > short.size:
        return f"{who} has only {spelt(name, short.size)} in all"
    holders = listed(subject.room.holders(node, name), most=2)
    return f"{who} has {spelt(name, short.free)} free of {spelt(name, short.size)}, held by {holders}"


def need_of(short: Shortage) -> str:
    if short.resource == "pods":
        return "needs room for one more pod"
    return f"asks for {spelt(short.resource, short.wanted)} {short.resource}"


def other_gpu(wanted: str, offered: str) -> bool:
    """Whether two resources are a whole GPU and a MIG slice, or two sizes of slice."""
    return wanted != offered and all(
        name == "nvidia.com/gpu" or name.startswith("nvidia.com/mig-") for name in (wanted, offered)
    )


def _relaxations(admitted: Json, node: Node) -> list[str]:
    selector = mapping(admitted, "spec", "nodeSelector")
    found = [
        f"the selector {key}={value}" for key, value in selector.items() if node.labels.get(key) != value
    ]
    unmet = [
        [said.expression_text(part) for part in said.expressions(term) if not said.holds(part, node)]
        for term in said.required_terms(admitted)
        if said.expressions(term)
    ]
    found += [f"the expression {text}" for text in min(unmet, key=len, default=[])]
    return [f"drop or correct {each}" for each in found or ["the empty term"]]


def _resources(subject: Subject, node: Node) -> Iterator[Cause]:
    for short in subject.shortages(node):
        name = short.resource
        if short.wanted <= short.size:
            change = (
                "free a pod's place"
                if name == "pods"
                else f"free {spelt(name, short.wanted - short.free)} {name}"
            )
        elif kin := [
            each for each, size in node.allocatable.items() if other_gpu(name, each) and quantity.amount(size)
        ]:
            change = f"ask for {kin[0]} in place of {name}"
        else:
            change = f"ask for {f'at most {spelt(name, short.free)}' if short.free else 'no'} {name}"
        yield Cause(need_of(short), "", change)  # a group gives the figures of its roomiest node


def _volumes(subject: Subject, node: Node) -> Iterator[Cause]:
    for volume in maps(subject.admitted, "spec", "volumes"):
        if not (name := dig(volume, "persistentVolumeClaim", "claimName")):
            continue
        spec = mapping(subject.find("PersistentVolumeClaim", name), "spec")
        if bound := spec.get("volumeName"):
            lead, terms = (
                f"the claim {name} is bound to {bound}",
                _reach(subject.find("PersistentVolume", bound)),
            )
        else:
            lead = f"the claim {name} has the class {spec.get('storageClassName')}"
            terms = _topologies(subject.find("StorageClass", spec.get("storageClassName")))
        if terms and not any(said.term_holds(term, node) for term in terms):
            key = next(
                (part.get("key") for part in said.expressions(terms[0]) if not said.holds(part, node)), ""
            )
            need = f"{lead}, which needs {' or '.join(said.of_term(term).text for term in terms)}"
            yield Cause(
                need, _label(node, str(key)), f"move the data of {name} to a volume that the node can reach"
            )


def _reach(volume: Json) -> list[Json]:
    labels = mapping(volume, "metadata", "labels")
    zonal = [_among(key, str(labels[key]).split("__")) for key in _ZONAL if key in labels]
    terms = maps(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms")
    return terms or ([{"matchExpressions": zonal}] if zonal else [])


def _topologies(storage_class: Json) -> list[Json]:
    return [
        {
            "matchExpressions": [
                _among(part.get("key"), part.get("values")) for part in maps(term, "matchLabelExpressions")
            ]
        }
        for term in maps(storage_class, "allowedTopologies")
    ]


def _among(key: object, values: object) -> Json:
    return {"key": key, "operator": "In", "values": values}


def _ports(subject: Subject, node: Node) -> Iterator[Cause]:
    for port in sorted(_host_ports(subject.admitted)):
        if holder := next((pod for pod in subject.room.pods_on(node) if port in _host_ports(pod)), None):
            yield Cause(
                f"needs the host port {port}", f"{full_name(holder)} has it", f"free the host port {port}"
            )


def _host_ports(pod: Json) -> set[str]:
    containers = (*maps(pod, "spec", "containers"), *maps(pod, "spec", "initContainers"))
    ports = (port for container in containers for port in maps(container, "ports") if port.get("hostPort"))
    return {f"{port['hostPort']}/{port.get('protocol') or 'TCP'}" for port in ports}


def _spread(subject: Subject, node: Node) -> Iterator[Cause]:
    hard = [
        each
        for each in maps(subject.admitted, "spec", "topologySpreadConstraints")
        if each.get("whenUnsatisfiable") == "DoNotSchedule"
    ]
    # The scheduler does not say which of several refused.
    if texts := [f"over {each['topologyKey']} with maxSkew {each['maxSkew']}" for each in hard]:
        facts = ", and ".join(_label(node, each["topologyKey"]) for each in hard)
        yield Cause(f"must spread {', and '.join(texts)}", facts, "relax the topology spread")


def _neighbours(subject: Subject, node: Node) -> Iterator[Cause]:
    texts = [
        f"must {verb} {term['topologyKey']} with pods that match {_selector(mapping(term, 'labelSelector'))}"
        for key, verb in (("podAffinity", "share"), ("podAntiAffinity", "not share"))
        for term in maps(subject.admitted, "spec", "affinity", key, said.REQUIRED)
    ]
    if texts:
        yield Cause(
            ", and ".join(texts) + " (a running pod's anti-affinity counts too)", "", "relax the pod affinity"
        )
    else:
        yield Cause("a running pod's anti-affinity rules the node out", "", "move the pod that repels it")


def _selector(selector: Json) -> str:
    labels = [f"{key}={value}" for key, value in mapping(selector, "matchLabels").items()]
    return ", ".join([*labels, *map(said.expression_text, maps(selector, "matchExpressions"))]) or "anything"


def _devices(subject: Subject, node: Node) -> Iterator[Cause]:
    if names := listed(str(claim.get("name")) for claim in maps(subject.admitted, "spec", "resourceClaims")):
        yield Cause(f"the node has no free devices for the claim {names}", "", f"supply devices for {names}")


def _label(node: Node, key: str) -> str:
    return f"the node has {node.labels[key]!r}" if key in node.labels else f"the node has no label {key}"


_DETAILED: dict[str, Callable[[Subject, Node], Iterator[Cause]]] = {
    "resources": _resources,
    "volumes": _volumes,
    "ports": _ports,
    "spread": _spread,
    "podAffinity": _neighbours,
    "devices": _devices,
}
