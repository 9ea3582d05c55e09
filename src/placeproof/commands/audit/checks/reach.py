"""Pods that can land where they should not: on accelerator nodes, or on spot."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from placeproof.commands.audit.checks.inquiry import Inquiry, lines_of
from placeproof.commands.audit.model import AuditFinding, FixTrial
from placeproof.data import Json, place
from placeproof.engine.reach import Reach
from placeproof.errors import Location, counted, listed
from placeproof.model import podspec, providers, traits
from placeproof.model.cluster import Cluster, Node
from placeproof.model.codes import Code
from placeproof.model.labels import Taint
from placeproof.model.pod import Pod
from placeproof.model.remarks import Remark
from placeproof.model.requests import requested
from placeproof.policy.base import validate
from placeproof.policy.rule import Rule
from placeproof.rules import plans
from placeproof.rules.assertions import Broken, Undecided
from placeproof.rules.outlooks import with_subjects

_MEANS_SPOT = re.compile("spot|interrupt|preempt", re.IGNORECASE)


@dataclass(frozen=True)
class _Check:
    name: str
    set_name: str  # the built-in set that the pods should stay off
    members: frozenset[str]

    def is_broken(self, _: Pod, reach: Reach) -> bool:
        return bool(reach.likely & self.members)


def _critical_noun(inquiry: Inquiry, pod: Pod) -> str:
    return traits.critical_noun(pod, inquiry.view.reaches[pod.id].admitted or pod.manifest)


def _asks_for_accelerator(pod: Pod, reach: Reach) -> bool:
    return traits.asks_for_accelerator(reach.admitted or pod.manifest)


def _cpu_pods(inquiry: Inquiry) -> list[Pod]:
    plain = (pod for pod, reach in inquiry.view.judged if not _asks_for_accelerator(pod, reach))
    return [pod for pod in plain if pod.template.kind != "DaemonSet"]


def cpu_on_accelerator(inquiry: Inquiry) -> Iterator[AuditFinding]:
    # A pool that is named accelerator would stand in the place of the built-in set.
    nodes = frozenset(node.name for node in inquiry.view.cluster.nodes if providers.is_accelerator(node))
    yield from _findings(inquiry, _Check("cpu-on-accelerator", "accelerator", nodes), _cpu_pods(inquiry))


def critical_on_spot(inquiry: Inquiry) -> Iterator[AuditFinding]:
    pods = [pod for pod, _ in inquiry.view.judged if _critical_noun(inquiry, pod)]
    yield from _findings(inquiry, _Check("critical-on-spot", "spot", inquiry.nodes.maybe("spot")), pods)


def _findings(inquiry: Inquiry, check: _Check, pods: Sequence[Pod]) -> Iterator[AuditFinding]:
    """Sort the pods by what lets them onto the nodes, and yield one finding for each cause."""
    view = inquiry.view
    by_open_pool: dict[str, dict[str, Pod]] = {}
    by_own_line: dict[tuple[str, str, Location], dict[str, Pod]] = {}
    outside = _Outside(view.cluster, check.members)
    for pod in pods:
        reach = view.reaches[pod.id]
        nodes = [view.cluster.by_name[name] for name in sorted(reach.likely & check.members)]
        if len(reach.forms) < 2:  # then the nodes of a pool that have the same taints have the same cause
            nodes = list({(node.pool, node.taints): node for node in nodes}.values())
        for node in nodes:
            cause = _own_cause(check, pod, reach, node, outside)
            if cause:
                by_own_line.setdefault(cause, {})[pod.id] = pod
            else:
                by_open_pool.setdefault(node.pool, {})[pod.id] = pod
    mixed: dict[str, Pod] = {}
    for pool, group in by_open_pool.items():
        if check.set_name == "spot" and not view.pools[pool] <= check.members:
            mixed |= group
        else:
            yield _of_open_pool(inquiry, check, pool, list(group.values()))
    if mixed:
        yield _of_mixed_pools(inquiry, check, list(mixed.values()))
    by_cause: dict[tuple[str, str], list[tuple[Location, Pod]]] = {}
    for (kind, text, at), group in by_own_line.items():
        by_cause.setdefault((kind, text), []).extend((at, pod) for pod in group.values())
    for (kind, text), uses in by_cause.items():
        yield _of_own_lines(inquiry, check, kind, text, uses)


class _Outside:
    """What the nodes outside a set have. A taint or a label that they have too sets no node apart."""

    def __init__(self, cluster: Cluster, members: frozenset[str]) -> None:
        others = [node for node in cluster.nodes if node.name not in members]
        self.has_nodes = bool(others)
        self.taints = {taint for node in others for taint in node.taints}
        self.labels = {label for node in others for label in node.labels.items()}


def _own_cause(
    check: _Check, pod: Pod, reach: Reach, node: Node, outside: _Outside
) -> tuple[str, str, Location] | None:
    """Return the kind, the words and the line of what in a pod takes it to a node, if anything does."""
    admitted = reach.traced(node)
    if reach.outcome == "bypassed":
        return "nodeName", node.name, place(pod.manifest["spec"], "nodeName")
    selector = podspec.node_selector(admitted)
    for key, value in selector.items() if reach.likely <= check.members else ():
        if outside.has_nodes and (key, value) not in outside.labels:
            return "selector", f"{key}={value}", place(selector, key)
    for taint in node.hard_taints:
        for toleration in podspec.tolerations(admitted) if taint not in outside.taints else ():
            if podspec.tolerates(toleration, taint):
                return "toleration", podspec.of_toleration(toleration).text, place(toleration)
    return None


def _subject(inquiry: Inquiry, check: _Check, pods: Sequence[Pod]) -> str:
    if check.set_name == "accelerator":
        return f"{counted(len(pods), 'pod')} with no accelerator request"
    nouns = dict.fromkeys(_critical_noun(inquiry, pod) for pod in pods)
    if len(pods) == 1:
        return f"a {_critical_noun(inquiry, pods[0])}"
    return f"{len(pods):,} critical pods ({', '.join(nouns)})"


def _finding(
    inquiry: Inquiry,
    check: _Check,
    pods: Sequence[Pod],
    pools: Sequence[str],
    lines: Sequence[Location],
    *,
    message: str,
    change: str,
) -> AuditFinding:
    view = inquiry.view
    is_whole = all(view.pools[pool] <= check.members for pool in pools)
    nodes: object = check.set_name
    if is_whole:
        nodes = {"pool": pools[0]} if len(pools) == 1 else [{"pool": pool} for pool in pools]

    def unless(pod: Pod) -> list[str]:
        if check.set_name == "spot" and traits.may_be_interruptible(pod):
            return [f"{pod.id} does not show whether its task is interruptible"]
        return inquiry.unless({"never": nodes}, Broken, pod)

    at, *also_at = lines_of(lines) or lines_of(pod.template.at for pod in pods) or [view.cluster.at]
    return AuditFinding(
        check=check.name,
        cluster=view.cluster.name,
        pods=pods,
        pools=pools,
        at=at,
        also_at=also_at,
        message=message,
        change=change,
        guesses=inquiry.guesses(pods, unless),
    )


def _of_open_pool(inquiry: Inquiry, check: _Check, pool: str, pods: Sequence[Pod]) -> AuditFinding:
    view = inquiry.view
    inside = view.pools[pool] & check.members
    sample = view.cluster.by_name[min(inside)]
    subject = _subject(inquiry, check, pods)

    def reaches(_: Pod, reach: Reach) -> bool:
        return bool(reach.likely & inside)

    if inside == view.pools[pool]:
        taint = _taint_for(inquiry, check, sample)
        lack = "no taint of its own" if sample.hard_taints else "no taint"
        message = f"the {check.set_name} pool {pool} has {lack}, so {subject} can land on it"
        change = f"Give the pool the taint {taint}."
        trial = inquiry.try_nodes(
            lambda node: replace(node, taints=(*node.taints, taint)) if node.name in inside else node,
            pods,
            reaches,
        )
    else:
        message = f"the pool {pool} may start accelerator nodes with no taint, so {subject} can land on those"
        change = (
            "Keep accelerators out of this pool's machine types, and give them a tainted pool of their own."
        )
        trial = inquiry.try_nodes(lambda node: None if node.name in inside else node, pods, reaches)
    finding = _finding(inquiry, check, pods, [pool], [sample.at], message=message, change=change)
    # An autoscaler starts such a machine only for a pod that asks for it, and that this pool takes.
    if inside != view.pools[pool]:
        users = (reach for pod, reach in view.judged if _asks_for_accelerator(pod, reach))
        if not any(reach.likely & inside for reach in users):
            finding = replace(finding, guesses=["no pod that was read would have it start such a node"])
    return replace(finding, trial=trial)


def _taint_for(inquiry: Inquiry, check: _Check, node: Node) -> Taint:
    """Return a taint that the pods which belong on the node already tolerate, or else the usual one."""
    if check.set_name == "accelerator":
        devices = sorted(filter(providers.is_accelerator_resource, node.allocatable))
        # With the device's own name as its key, many clusters add the toleration to the pods that ask for it.
        key = "nvidia.com/gpu" if "nvidia.com/gpu" in devices or not devices else devices[0]
        belonging = [pod for pod, _ in inquiry.view.judged if key in requested(pod.manifest)]
        pattern = re.compile(re.escape(key))
        usual = Taint(key, "true", "NoSchedule")
    else:
        belonging = [pod for pod, _ in inquiry.view.judged if not _critical_noun(inquiry, pod)]
        pattern = _MEANS_SPOT
        usual = Taint("capacity", "spot", "NoSchedule")
    for toleration in (toleration for pod in belonging for toleration in podspec.tolerations(pod.manifest)):
        taint = Taint(toleration.get("key") or "", toleration.get("value") or "true", "NoSchedule")
        is_free = all(other.key != taint.key for other in node.hard_taints)
        if taint.key and is_free and pattern.search(str(taint)) and podspec.tolerates(toleration, taint):
            return taint
    return usual


def _on_demand_label(inquiry: Inquiry, check: _Check, pools: Sequence[str]) -> tuple[str, str] | None:
    """Return a label that the on-demand nodes of some pools have, and that no spot node has."""
    for node in (node for pool in pools for node in inquiry.view.cluster.pools[pool]):
        for key in providers.SPOT_LABELS if node.name not in check.members else ():
            if key in node.labels:
                return key, node.labels[key]
    return None


def _reached_pools(inquiry: Inquiry, check: _Check, pods: Sequence[Pod]) -> list[str]:
    reached = frozenset[str]().union(*(inquiry.view.reaches[pod.id].likely for pod in pods))
    return list(inquiry.view.cluster.pools_of(reached & check.members))


def _of_mixed_pools(inquiry: Inquiry, check: _Check, pods: Sequence[Pod]) -> AuditFinding:
    """A pool that starts both spot and on-demand nodes has one set of taints, so the pods must choose."""
    view = inquiry.view
    pools = [pool for pool in _reached_pools(inquiry, check, pods) if not view.pools[pool] <= check.members]
    label = _on_demand_label(inquiry, check, pools)
    inside = frozenset[str]().union(*(view.pools[pool] for pool in pools)) & check.members
    noun = "the pool {} starts" if len(pools) == 1 else "the pools {} start"
    subject = _subject(inquiry, check, pods)
    message = f"{noun.format(listed(pools, most=3))} spot nodes too, and nothing keeps {subject} off those"
    change = "Split the pool in two, and give the spot half a taint."
    trial = None
    if label:
        change = f"Give each pod the nodeSelector {label[0]}: {label[1]}"
        trial = inquiry.try_pods(
            lambda spec: {"nodeSelector": {**(spec.get("nodeSelector") or {}), label[0]: label[1]}},
            pods,
            lambda _, reach: bool(reach.likely & inside),
        )
    return replace(_finding(inquiry, check, pods, pools, [], message=message, change=change), trial=trial)


def _of_own_lines(
    inquiry: Inquiry, check: _Check, kind: str, text: str, uses: Sequence[tuple[Location, Pod]]
) -> AuditFinding:
    pods = list({pod.id: pod for _, pod in uses}.values())
    pools = _reached_pools(inquiry, check, pods)
    subject = _subject(inquiry, check, pods)
    target = f"the {check.set_name} {'pool' if len(pools) == 1 else 'pools'} {listed(pools, most=3)}"
    trial: FixTrial | None = None

    def without(spec: Json) -> Json:
        if kind == "selector":
            selector = spec.get("nodeSelector") or {}
            return {
                "nodeSelector": {key: value for key, value in selector.items() if f"{key}={value}" != text}
            }
        tolerations = spec.get("tolerations") or []
        return {"tolerations": [own for own in tolerations if podspec.of_toleration(own).text != text]}

    if kind == "toleration":
        message = f"a toleration of {text} lets {subject} onto {target}"
        change = "Remove the toleration, or narrow it to the taints that the pod needs."
        trial = inquiry.try_pods(without, pods, check.is_broken)
    elif kind == "selector":
        message = f"the selector {text} sends {subject} to {target}"
        change = "Select other nodes for it, unless you mean it to run there."
    else:
        message = f"nodeName pins {subject} to {target}, past the scheduler"
        change = "Remove nodeName, and use a selector."
    finding = _finding(inquiry, check, pods, pools, [at for at, _ in uses], message=message, change=change)
    return replace(finding, trial=trial)


def possible(inquiry: Inquiry) -> Iterator[AuditFinding]:
    """Yield what no pod is known to do, and some would if a guess turned out otherwise."""
    judged = inquiry.view.judged
    suspects = {
        ("critical-on-spot", "never", "spot"): [pod for pod, _ in judged if _critical_noun(inquiry, pod)],
        ("cpu-on-accelerator", "never", "accelerator"): _cpu_pods(inquiry),
        ("pending", "can", "all"): [
            pod for pod, reach in judged if reach.likely and pod.template.kind != "DaemonSet"
        ],
    }
    for (check, key, name), pods in suspects.items():
        members = inquiry.nodes.maybe(name)
        if key == "never":
            pods = [pod for pod in pods if members.isdisjoint(inquiry.view.reaches[pod.id].likely)]
        pods = [pod for pod in pods if not inquiry.may_be_elsewhere(pod)]
        if not members or not pods:
            continue
        plan = plans.plan(validate(Rule, {key: name}), inquiry.nodes, pods)
        by_guess: dict[Remark, list[Pod]] = {}
        for pod, result in zip(pods, inquiry.engine.results(plan, pods, strict=False), strict=True):
            for reason in result.reasons if isinstance(result, Undecided) else ():
                if reason.code is Code.GUESS:
                    by_guess.setdefault(reason, []).append(pod)
        by_pods: dict[tuple[str, ...], list[Remark]] = {}
        for guess, own in by_guess.items():
            by_pods.setdefault(tuple(pod.id for pod in own), []).append(guess)
        for guess, *more in by_pods.values():
            own = by_guess[guess]
            outcome = f"land on {name} nodes" if key == "never" else "stay Pending"
            yield AuditFinding(
                check=check,
                cluster=inquiry.view.cluster.name,
                pods=own,
                pools=[],
                at=guess.at,
                message=f"{counted(len(own), 'pod')} could {outcome}",
                change=str(guess.fix),
                guesses=list(map(str, with_subjects((pod, one) for one in (guess, *more) for pod in own))),
            )
