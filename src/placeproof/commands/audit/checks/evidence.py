"""What a dump shows of a finding today."""

from __future__ import annotations

from dataclasses import replace

from placeproof.commands.audit.model import AuditFinding
from placeproof.engine.views import View
from placeproof.errors import counted
from placeproof.model import podspec, providers
from placeproof.model.requests import ZERO, add_up, requests


def added(finding: AuditFinding, view: View) -> AuditFinding:
    """Return a finding with what its running pods do now, if it has any."""
    replicas = [one for pod in finding.pods if pod.template.running for one in pod.template.running.replicas]
    if not replicas:
        return finding
    nodes = [node for pool in finding.pools for node in view.cluster.pools[pool]]
    now = ""
    if finding.check == "critical-on-spot":
        spot = view.special["spot"].intersection(node.name for node in nodes) or view.special["spot"]
        count = sum(podspec.node_name(pod) in spot for pod in replicas)
        now = f"{count or 'none'} of these {'run' if count > 1 else 'runs'} on spot now."
    elif finding.check == "cpu-on-accelerator":
        dear = [node for node in nodes or view.cluster.nodes if providers.is_accelerator(node)]
        noun = "GPU" if all(map(providers.is_gpu, dear)) else "accelerator"
        names = {node.name for node in dear}
        there = [pod for pod in replicas if podspec.node_name(pod) in names]
        cpus = float(add_up(map(requests, there)).get("cpu", ZERO))
        held = f"{'hold' if there[1:] else 'holds'} {round(cpus, 2):,g} {'CPU' if cpus == 1 else 'CPUs'}"
        now = f"{counted(len(there), 'CPU pod')} {held} on {noun} nodes now."
        now = now if there else f"none of these runs on {noun} nodes now."
    elif finding.check == "pending":
        count = sum(not podspec.node_name(pod) for pod in replicas)
        now = f"{count:,} of these {'are' if count > 1 else 'is'} Pending now."
        now = now if count else "these still run, and a replacement would not."
    return replace(finding, now=now)
