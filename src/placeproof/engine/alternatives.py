"""Which of the workloads' objects are on the cluster for every pod, and which only in some cases.

The variants of a matrix are alternatives, and so are two objects of one name.
An isolated workload is one that no other workload sees.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

from placeproof import limits
from placeproof.data import Json, dig, fingerprint, place
from placeproof.engine import destinations
from placeproof.errors import input_error
from placeproof.model.classify import Role, classify
from placeproof.model.cluster import Alternative, Cluster, Node
from placeproof.model.codes import Code
from placeproof.model.objects import APPLIED, identity_of, is_applied
from placeproof.model.pod import Contribution, Pod, could_touch
from placeproof.model.remarks import Doubt, Effect, Ledger, Scope
from placeproof.model.unread import ignoring, not_judged, sets_defaults, title, two_of_one_name


@dataclass
class Holdings:
    objects: list[Json] = field(default_factory=list)
    mutators: list[Json] = field(default_factory=list)
    node_makers: list[Json] = field(default_factory=list)


Varying = tuple[Alternative, Sequence[Json]]  # an alternative, with those of its objects that make nodes
_ByName = dict[tuple[str, ...], Json]


def divided(contributions: Sequence[Contribution], ledger: Ledger) -> tuple[Holdings, list[Varying]]:
    """Return the objects that every pod sees, and the alternatives."""
    by_workload: dict[str, dict[Scope, _ByName]] = defaultdict(dict)
    for own in contributions:
        by_workload[own.scope.workload][own.scope] = _by_name(own, ledger)
    _report_namesakes(contributions, by_workload, ledger)
    versions: dict[tuple[str, ...], dict[str, tuple[Json, list[Scope]]]] = defaultdict(dict)
    varying: list[Varying] = []
    for workload, variants in by_workload.items():
        common = _common(variants)
        for name, item in common.items():
            versions[name].setdefault(fingerprint(item), (item, []))[1].extend(variants)
        rests: dict[str, tuple[list[Json], list[Scope]]] = {}
        for scope, items in variants.items():
            rest = [item for name, item in items.items() if name not in common or scope.is_isolated]
            is_alone = scope.is_isolated or (scope.is_discovered and len(variants) == 1)
            rests.setdefault(fingerprint(rest), (rest, []))[1].append(replace(scope, is_isolated=is_alone))
        if any(rest for rest, _ in rests.values()):
            varying += (
                _alternative(f"the workload {workload}", rest, owners) for rest, owners in rests.values()
            )
    shared: list[Json] = []
    rivalries: dict[Hashable, list[tuple[list[Json], list[Scope]]]] = {}
    for name, own_versions in versions.items():
        if len(own_versions) == 1:
            shared += (item for item, _ in own_versions.values())
            continue
        # Two overlays may differ in many objects, and the cluster gets those of one overlay together.
        camps = tuple(tuple(owners) for _, owners in own_versions.values())
        key = camps if all(scope.is_discovered for camp in camps for scope in camp) else name
        sides = rivalries.setdefault(key, [([], owners) for _, owners in own_versions.values()])
        for (held, _), (item, _) in zip(sides, own_versions.values(), strict=True):
            held.append(item)
    for sides in rivalries.values():
        varying[:0] = (_alternative(_full_title(sides[0][0][0]), items, owners) for items, owners in sides)
    return _sorted(shared), varying


def _full_title(item: Json) -> str:
    namespace = dig(item, "metadata", "namespace")
    return f"{title(item)} in {namespace}" if namespace else title(item)


def _by_name(contribution: Contribution, ledger: Ledger) -> _ByName:
    """Of the applied objects of one name, the last wins. Of two pools or policies, either could be meant."""
    by_name: _ByName = {}
    for item in contribution.for_cluster:
        # A file of settings has no name.
        name: tuple[str, ...] = identity_of(item) if dig(item, "metadata", "name") else (fingerprint(item),)
        makes_nodes = classify(item) is Role.MAKES_NODES
        if not makes_nodes or place(by_name.get(name, item)).file != place(item).file:
            name += tuple(sorted(filter(None, contribution.destinations.get(id(item), ()))))
        if not is_applied(item) and by_name.get(name, item) != item:
            cause = f"this workload gives {title(item)} twice, with other content ({place(by_name[name])})"
            could = Effect.KEEP_OFF if makes_nodes else Effect.MOVE  # both pools are there, so none is hidden
            fix = "Give each in a workload with isolated: true, or as an option of a matrix."
            ledger.add(Doubt(Code.NAMESAKES, cause, place(item), fix, could=could, scope=contribution.scope))
            name = (*name, fingerprint(item))
        by_name[name] = item
    return by_name


def _common(variants: Mapping[Scope, _ByName]) -> _ByName:
    """Return what the other workloads see of one workload, whichever of its variants is deployed."""
    seen = [_for_others(scope, items) for scope, items in variants.items() if not scope.is_isolated]
    if not seen:
        return {}
    return {name: item for name, item in seen[0].items() if all(own.get(name) == item for own in seen[1:])}


def _for_others(scope: Scope, items: _ByName) -> _ByName:
    """A discovered quota or claim that names no namespace gets one when it is applied, with its own pods."""
    if scope.is_isolated:
        return {}
    if not scope.is_discovered:
        return items
    return {name: item for name, item in items.items() if not _lacks_namespace(item)}


def _lacks_namespace(item: Json) -> bool:
    is_namespaced = is_applied(item) and item["kind"] != "Namespace" and APPLIED[item["kind"]].namespaced
    return is_namespaced and not dig(item, "metadata", "namespace")


def _report_namesakes(
    contributions: Sequence[Contribution], by_workload: Mapping[str, Mapping[Scope, _ByName]], ledger: Ledger
) -> None:
    holders: dict[tuple[str, ...], list[tuple[Scope, Json]]] = defaultdict(list)
    for variants in by_workload.values():
        for scope, items in variants.items():
            for name, item in _for_others(scope, items).items():
                holders[name].append((scope, item))
    owners = {
        own.scope: {(pod.template.kind, pod.template.name) for pod in own.pods} for own in contributions
    }
    has_mutators = any(own.mutators for own in contributions)

    def are_rivals(one: Scope, other: Scope) -> bool:
        """Discovered workloads that make the same pods are alternatives, as two overlays of a base are."""
        are_found = one.is_discovered and other.is_discovered
        return one.workload != other.workload and not (are_found and owners[one] & owners[other])

    for given in holders.values():
        if len({fingerprint(item) for _, item in given}) == 1:
            continue
        for scope, item in given:
            if rival := next(
                (twin for other, twin in given if twin != item and are_rivals(scope, other)), None
            ):
                # The pods of a third workload are judged beside each of the two.
                doubt = replace(two_of_one_name(item, rival), scope=replace(scope, is_isolated=True))
                if not scope.is_discovered:
                    ledger.add(replace(doubt, could=Effect.MOVE))
                elif item["kind"] != "Namespace" or has_mutators or any(map(sets_defaults, [item, rival])):
                    ledger.add(not_judged(item, replace(doubt, fix=ignoring(item, "Make them the same."))))


def _sorted(items: Iterable[Json]) -> Holdings:
    holdings = Holdings()
    homes = {Role.APPLIED: holdings.objects, Role.MAKES_NODES: holdings.node_makers}
    for item in items:
        homes.get(classify(item), holdings.mutators).append(item)
    return holdings


def _alternative(group: str, items: Sequence[Json], owners: Sequence[Scope]) -> Varying:
    held = _sorted(items)
    alternative = Alternative(
        group=group,
        owners=tuple(owners),
        objects=tuple(held.objects),
        mutators=tuple(held.mutators),
        makes_nodes=bool(held.node_makers),
    )
    return alternative, held.node_makers


class Sight(NamedTuple):
    """The cluster as it is for a pod, in one case."""

    cluster: Cluster  # it has no alternatives left
    case: str = ""  # a clause such as "with the workload web as web[prod] gives it"
    absent: frozenset[str] = frozenset()  # the nodes that only other alternatives make
    held: tuple[int, ...] = ()  # the positions of the alternatives that are there


class Sights:
    """Works out what each pod sees of one cluster. Pods that see the same get the very same cluster."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._whole = [Sight(cluster)]
        self._groups: dict[str, list[int]] = defaultdict(list)
        for position, alternative in enumerate(cluster.alternatives):
            self._groups[alternative.group].append(position)
        self._known: dict[Hashable, list[Sight]] = {}
        self._with = cache(self._holding)

    def of(self, pod: Pod) -> list[Sight]:
        if not self._groups and not self._cluster.destinations:
            return self._whole
        axes = [self._choices(group, pod) for group in self._groups.values()]
        homes = destinations.of_pod(pod, self._cluster)
        key = (*map(tuple, axes), *homes)
        if key not in self._known:
            if math.prod(map(len, axes)) > limits.ALTERNATIVES:
                cause = f"{pod.id} could meet over {limits.ALTERNATIVES} sets of others' variants"
                raise input_error(
                    pod.template.at, cause, "Add isolated: true to the workloads that are alternatives."
                )
            self._known[key] = [
                self._sight(chosen, axes, home, is_only_home=len(homes) == 1)
                for chosen in itertools.product(*axes)
                for home in homes
            ]
        return self._known[key]

    def _bears_on(self, position: int, pod: Pod) -> bool:
        """Return whether an alternative holds anything that could touch a pod."""
        alternative = self._cluster.alternatives[position]
        if alternative.mutators or alternative.makes_nodes:
            return True
        return any(could_touch(item, pod, self._cluster.mutators_text) for item in alternative.objects)

    def _choices(self, group: Sequence[int], pod: Pod) -> list[int | None]:
        """Return the alternatives of a group that a pod could meet. None is one that cannot touch it."""
        alternatives = self._cluster.alternatives
        own = [position for position in group if alternatives[position].is_own(pod.workload, pod.variant)]
        if own:
            return [own[0]]
        choices: dict[int | None, None] = {}
        for position in group:
            alternative = alternatives[position]
            if not all(owner.is_isolated for owner in alternative.owners):
                choices[position if self._bears_on(position, pod) else None] = None
        return list(choices) or [None]

    def _sight(
        self,
        chosen: Sequence[int | None],
        axes: Sequence[Sequence[int | None]],
        home: str | None,
        *,
        is_only_home: bool,
    ) -> Sight:
        clauses = [] if is_only_home else [f"on {destinations.shown(home or destinations.HERE)}"]
        for group, position, axis in zip(self._groups, chosen, axes, strict=True):
            if len(axis) > 1 and position is None:
                clauses.append(f"with another form of {group}")
            elif len(axis) > 1 and position is not None:
                clauses.append(f"with {group} as {self._cluster.alternatives[position].owners[0]} gives it")
        held = tuple(position for position in chosen if position is not None)
        cluster, absent = self._with(held, home)
        return Sight(cluster, " and ".join(clauses), absent, held)

    def _holding(self, positions: tuple[int, ...], home: str | None) -> tuple[Cluster, frozenset[str]]:
        whole = self._cluster
        held = [whole.alternatives[position] for position in positions]
        cluster = replace(
            whole,
            nodes=seen_nodes(whole.nodes, positions),
            objects=(*whole.objects, *(item for own in held for item in own.objects)),
            mutators=(*whole.mutators, *(item for own in held for item in own.mutators)),
            alternatives=(),
        )
        cluster = destinations.only_on(home, cluster)
        return cluster, frozenset(whole.by_name.keys() - cluster.by_name.keys())


def seen_nodes(nodes: Sequence[Node], held: Collection[int]) -> tuple[Node, ...]:
    """Return the nodes that are there with some alternatives. Their pools replace those of the same name."""
    replaced = {(node.spec.noun, node.spec.name) for node in nodes if node.spec and node.only_in in held}

    def is_there(node: Node) -> bool:
        if node.only_in is not None:
            return node.only_in in held
        return not node.spec or (node.spec.noun, node.spec.name) not in replaced

    return tuple(filter(is_there, nodes))
