"""How placement differs between two views of a policy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from operator import attrgetter

from placeproof.data import Json, fingerprint, mapping, maps
from placeproof.diff.model import Change, Edit, Event, Move, Place, titled
from placeproof.judge import reasons
from placeproof.judge.view import View, guards
from placeproof.model.cluster import HOSTNAME, Cluster, Node
from placeproof.model.pod import Pod
from placeproof.model.podspec import constraints
from placeproof.model.verdict import Verdict
from placeproof.read.formats.rule import CHECKS

# What a container runs matters to admission, and never to the scheduler.
_CONTENT = ("image", "command", "args", "env", "envFrom")
_LOCAL = {"projected", "configMap", "secret", "emptyDir", "downwardAPI"}  # volumes that any node can serve


def suspects(old: View, new: View) -> list[str]:
    """The pods on both sides whose placement could differ. The others need no question."""
    shared = [pod.id for pod in new.pods if pod.id in old.by_id]
    if (old.cluster.key, old.pools, old.special) != (new.cluster.key, new.pools, new.special):
        return shared
    return [each for each in shared if _submitted(old.by_id[each]) != _submitted(new.by_id[each])]


def needs_checks(old: View, new: View, pod_id: str) -> bool:
    """Whether a guard could have come or gone."""
    return old.cluster.key != new.cluster.key or _shape(old.by_id[pod_id]) != _shape(new.by_id[pod_id])


def worth_asking(verdicts: Iterable[Verdict]) -> list[str]:
    """The checks that these pods give something to look at. At rest no cordon or port refuses any."""
    found = {"taint", "affinity", "resources"}
    for spec in (mapping(verdict.admitted, "spec") for verdict in verdicts):
        uses = {
            "devices": spec.get("resourceClaims"),
            "volumes": any(_LOCAL.isdisjoint(volume) for volume in maps(spec, "volumes")),
            "spread": spec.get("topologySpreadConstraints"),
            "podAffinity": mapping(spec, "affinity").keys() - {"nodeAffinity"},
        }
        found.update(check for check, used in uses.items() if used)
    return [check for check in CHECKS if check in found]


def _submitted(pod: Pod) -> str:
    template = pod.template
    return fingerprint(
        [pod.manifest, template.owner, template.claims, template.queue, pod.objects, pod.judge_as]
    )


def _shape(pod: Pod) -> str:
    spec = mapping(pod.manifest, "spec")
    containers = [
        {key: each[key] for key in each if key not in _CONTENT} for each in maps(spec, "containers")
    ]
    return fingerprint(
        [pod.manifest.get("metadata"), {**spec, "containers": containers}, pod.template.claims, pod.objects]
    )


def arrival(new: View, pod: Pod) -> Change:
    after = new.verdicts[pod.id]
    gained = []
    for pool in after.pools:
        traits = new.traits(reached := after.nodes & new.pools[pool])
        why = reasons.admitted_to(pod, after, _sample(new, reached)) if traits else ()
        gained.append(Move(pool, traits, reasons=tuple(why)))
    return Change(pod, new.policy, new.cluster.name, None, _place(after), _dear_first(gained))


def departure(old: View, pod: Pod, new: View | None) -> Change:
    before, seen = old.verdicts[pod.id], new or old
    lost = tuple(Move(pool, old.traits(before.nodes & old.pools[pool])) for pool in before.pools)
    return Change(pod, seen.policy, seen.cluster.name, _place(before), None, lost=lost)


def compare(old: View, new: View, pod_id: str, named: Callable[[str], str]) -> Change | None:
    """`named` turns a path of the old side into the one that the user knows."""
    was, pod = old.by_id[pod_id], new.by_id[pod_id]
    before, after = old.verdicts[pod_id], new.verdicts[pod_id]
    gained, lost, unguarded = [], [], list[Move]()
    for pool in {**new.pools, **old.pools}:
        then, now = old.pools.get(pool, frozenset()), new.pools.get(pool, frozenset())
        had, has = before.nodes & then, after.nodes & now
        # Within a pool that was open already, nodes that come and go are no change.
        pairs = _twins(old.cluster, new.cluster, pool).items()
        more = frozenset(its for earlier, its in pairs if its in has and earlier not in had) if had else has
        fewer = (
            frozenset(earlier for earlier, its in pairs if earlier in had and its not in has) if has else had
        )
        became = tuple(trait for trait in new.traits(has) if trait not in old.traits(had)) if had else ()
        if more:
            why = reasons.admitted_to(pod, after, _sample(new, more))
            why = [*_pool_edits(old, new, pool), *why]
            gained.append(Move(pool, new.traits(more) or became, _part(more, now, had), reasons=tuple(why)))
        elif became:
            gained.append(Move(pool, became, reasons=(f"the pool now has {' and '.join(became)} nodes",)))
        if fewer:
            closed = frozenset(its for earlier, its in pairs if earlier in fewer) or now
            why = reasons.kept_off(pod, after, _sample(new, closed)) if now else []
            why = [*_pool_edits(old, new, pool), *why]
            lost.append(Move(pool, old.traits(fewer), _part(fewer, then, has), reasons=tuple(why)))
        unguarded += _unguarded(old, new, pod, pool)
    if not (gained or lost or unguarded or before.outcome != after.outcome):
        return None
    edits = (
        *_edits(was.manifest, pod.manifest, False, named),
        *_edits(pod.manifest, was.manifest, True, str),
    )
    return Change(
        pod,
        new.policy,
        new.cluster.name,
        _place(before),
        _place(after),
        _dear_first(gained),
        _dear_first(lost),
        _dear_first(unguarded),
        edits,
    )


@lru_cache(maxsize=64)
def _twins(old: Cluster, new: Cluster, pool: str) -> dict[str, str]:
    """Each old node's name now. Names are dealt out in order, so labels identify a node before they do."""
    twins: dict[str, str] = {}
    for key in (attrgetter("name", "likeness"), attrgetter("likeness"), attrgetter("name")):
        taken, free = set(twins.values()), dict[object, list[str]]()
        for node in new.pools.get(pool, ()):
            if node.name not in taken:
                free.setdefault(key(node), []).append(node.name)
        for node in old.pools.get(pool, ()):
            if node.name not in twins and (names := free.get(key(node))):
                twins[node.name] = names.pop(0)
    return twins


def rethought(old: View, new: View) -> list[str]:
    """The pods whose preferred node affinity changed."""

    def wishes(pod: Pod) -> set[str]:
        return {each.text for each in constraints(pod.manifest) if each.kind == "preference"}

    return [pod.id for pod in new.pods if pod.id in old.by_id and wishes(pod) != wishes(old.by_id[pod.id])]


def _unguarded(old: View, new: View, pod: Pod, pool: str) -> Iterator[Move]:
    """Checks that no longer refuse nodes which the pod still cannot reach."""
    before, after = old.verdicts[pod.id], new.verdicts[pod.id]
    if not (before.checks and after.checks and pool in old.pools and pool in new.pools):
        return
    then, now = old.pools[pool], new.pools[pool]
    twins = _twins(old.cluster, new.cluster, pool)
    alike: dict[frozenset[str], list[str]] = {}
    for check, passed in before.checks.items():
        # Nodes that are new to the pool count only if the check used to refuse all of it.
        refused = now if then.isdisjoint(passed) else frozenset(twins[name] for name in twins.keys() - passed)
        if bare := (refused & after.checks[check]) - after.nodes:
            alike.setdefault(bare, []).append(check)
    for bare, checks in alike.items():
        why = (
            line for check in checks for line in reasons.let_through(check, pod, after, _sample(new, bare))
        )
        nodes, told = _part(bare, now, frozenset()), (*_pool_edits(old, new, pool), *why)
        yield Move(pool, new.traits(bare), nodes, tuple(checks), guards(after, bare), told)


def pool_events(old: View, new: View) -> Iterator[Event]:
    for pool in {**new.pools, **old.pools}:
        then, now = (view.traits(view.pools.get(pool, frozenset())) for view in (old, new))
        if pool not in old.pools:
            text = f"the pool {titled(pool, now)} is new"
        elif pool not in new.pools:
            text = f"the pool {titled(pool, then)} is removed"
        elif then != now:
            was, has = (" and ".join(traits) or "neither spot nor GPU" for traits in (then, now))
            text = f"the pool {pool} was {was}, and is now {has}"
        else:
            continue
        yield Event(new.policy, new.cluster.name, text)


def _pool_edits(old: View, new: View, pool: str) -> list[str]:
    if pool not in old.pools or pool not in new.pools:
        return ["the pool is new" if pool in new.pools else "the pool is removed"]
    then, now = (_marks(view.cluster.pools[pool]) for view in (old, new))
    at = new.cluster.pools[pool][0].at
    return [
        *(f"the pool lost the {mark}, at {at}" for mark in sorted(then - now)),
        *(f"the pool got the {mark}, at {at}" for mark in sorted(now - then)),
    ]


def _marks(nodes: list[Node]) -> set[str]:
    """What all of a pool's nodes have."""
    return set.intersection(
        *(
            {f"taint {taint}" for taint in node.taints}
            | {f"label {key}={value}" for key, value in node.labels.items() if key != HOSTNAME}
            for node in nodes
        )
    )


def _edits(pod: Json, other: Json, added: bool, named: Callable[[str], str]) -> Iterator[Edit]:
    known = {each[:2] for each in constraints(other)}
    for kind, text, origin in dict.fromkeys(constraints(pod)):
        if (kind, text) not in known:
            yield Edit(added, kind, text, named(origin))


def _place(verdict: Verdict) -> Place:
    return Place(verdict.outcome, tuple(verdict.pools), verdict.message)


def _part(nodes: frozenset[str], pool: frozenset[str], others: frozenset[str]) -> tuple[str, ...]:
    return tuple(sorted(nodes)) if others or nodes != pool else ()


def _sample(view: View, nodes: frozenset[str]) -> Node:
    return view.cluster.by_name[min(nodes)]


def _dear_first(moves: list[Move]) -> tuple[Move, ...]:
    return tuple(sorted(moves, key=lambda move: (not move.traits, move.pool)))
