"""Pools that something leaves out: a DaemonSet, or every pod."""

from __future__ import annotations

from collections.abc import Iterator

from placeproof.commands.audit.checks.inquiry import Inquiry, lines_of, toleration_of
from placeproof.commands.audit.model import AuditFinding
from placeproof.data import mapping, place
from placeproof.engine.reach import Reach
from placeproof.errors import listed
from placeproof.files import documents
from placeproof.model import podspec
from placeproof.model.cluster import OS
from placeproof.model.pod import Pod


def is_for_every_node(pod: Pod) -> bool:
    """Say whether a pod is a DaemonSet's that selects nothing, or nothing but Linux."""
    keys = {*podspec.node_selector(pod.manifest)}
    for term in podspec.required_terms(pod.manifest):
        keys.update(str(expression.get("key")) for expression in podspec.expressions(term))
    return pod.template.kind == "DaemonSet" and keys <= {OS}


def daemon_set_gaps(inquiry: Inquiry) -> Iterator[AuditFinding]:
    for pod, reach in inquiry.view.judged:
        if is_for_every_node(pod) and reach.checks:
            missed = reach.checks["affinity"] - reach.checks["taint"]
            if missed:
                yield _gap(inquiry, pod, reach, missed)


def _gap(inquiry: Inquiry, pod: Pod, reach: Reach, missed: frozenset[str]) -> AuditFinding:
    cluster = inquiry.view.cluster
    pools = cluster.pools_of(missed)
    taints = dict.fromkeys(taint for name in sorted(missed) for taint in cluster.by_name[name].hard_taints)
    missing = [taint for taint in taints if not podspec.is_tolerated(taint, pod.manifest)]
    added = [toleration_of(taint) for taint in missing] if len(missing) <= 2 else [{"operator": "Exists"}]
    written = ", ".join(documents.dump(toleration, flow=True) for toleration in added)
    trial = inquiry.try_pods(
        lambda spec: {"tolerations": [*(spec.get("tolerations") or ()), *added]},
        [pod],
        lambda _, after: not missed <= after.likely,
    )
    spec = mapping(pod.manifest, "spec")
    lines = lines_of([place(spec, "tolerations") if spec.get("tolerations") else pod.template.at, cluster.at])
    nodes = [{"pool": pool} for pool in pools]
    return AuditFinding(
        check="daemonset-gap",
        cluster=cluster.name,
        pods=[pod],
        pools=pools,
        at=lines[0],
        message=(
            f"the DaemonSet {pod.template.name} does not run on {listed(pools, most=4)},"
            f" since nothing tolerates {listed(map(str, missing), most=3)}"
        ),
        change=f"Add the toleration {written}",
        trial=trial,
        guesses=inquiry.guesses({"never": nodes}, [pod]),
        rule={"covers": nodes},
    )


def unused_pools(inquiry: Inquiry) -> Iterator[AuditFinding]:
    view = inquiry.view
    used = {pool for reach in view.reaches.values() for pool in reach.likely_pools}
    pods = [pod for pod, reach in view.judged if reach.likely]
    unused = [pool for pool in view.pools if pool not in used]
    # If some pods were not judged, that is the likeliest cause of all of these.
    groups = [unused] if inquiry.pod_doubts and unused else [[pool] for pool in unused]
    for pools in groups:
        nodes = [view.cluster.pools[pool][0] for pool in pools]
        subject = (
            f"the pool {pools[0]}" if len(pools) == 1 else f"{len(pools):,} pools ({listed(pools, most=4)})"
        )
        if len(pools) == 1 and nodes[0].hard_taints:
            subject += f", which has the taint {listed(map(str, nodes[0].hard_taints), most=3)}"
        at, *also_at = lines_of(node.at for node in nodes) or [view.cluster.at]
        yield AuditFinding(
            check="unused-pool",
            cluster=view.cluster.name,
            pods=[],
            pools=pools,
            at=at,
            also_at=also_at,
            message=f"no judged pod can use {subject}",
            change="Remove the pool, or let the pods that it is meant for select and tolerate it.",
            guesses=inquiry.pod_doubts[:1] or inquiry.guesses({"never": {"pool": pools[0]}}, pods),
            rule={"can": [{"pool": pool} for pool in pools]},
        )
