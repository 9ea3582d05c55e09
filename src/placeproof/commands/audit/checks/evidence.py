"""What a dump shows of a finding today."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from placeproof.commands.audit.model import AuditFinding
from placeproof.data import Json
from placeproof.engine.views import View
from placeproof.errors import counted
from placeproof.model import podspec, providers
from placeproof.model.requests import ZERO, add_up, requests


def added(finding: AuditFinding, view: View) -> AuditFinding:
    """Return a finding with what its running pods do now, if it has any."""
    replicas = [one for pod in finding.pods if pod.template.running for one in pod.template.running.replicas]
    if not replicas:
        return finding
    if finding.check == "cpu-on-accelerator":
        return replace(finding, now=_on_accelerators(replicas, finding, view))
    each = ", with each replica counted" if len(replicas) > len(finding.pods) else ""
    if finding.check == "critical-on-spot":
        count = sum(podspec.node_name(pod) in view.special["spot"] for pod in replicas)
        now = f"{count:,} of these {'run' if count > 1 else 'runs'} on spot now{each}."
        return replace(finding, now=now if count else "none of these runs on spot now.")
    if finding.check == "pending":
        count = sum(not podspec.node_name(pod) for pod in replicas)
        now = f"{count:,} of these {'are' if count > 1 else 'is'} Pending now{each}."
        return replace(finding, now=now if count else "these still run, and a replacement would not.")
    return finding


def _on_accelerators(replicas: Sequence[Json], finding: AuditFinding, view: View) -> str:
    nodes = [node for pool in finding.pools for node in view.cluster.pools[pool]] or view.cluster.nodes
    dear = {node.name: node for node in nodes if providers.is_accelerator(node)}
    noun = "GPU" if all(map(providers.is_gpu, dear.values())) else "accelerator"
    there = [pod for pod in replicas if podspec.node_name(pod) in dear]
    if not there:
        return f"none of these runs on {noun} nodes now."
    cpus = round(float(add_up(map(requests, there)).get("cpu", ZERO)), 2)
    held = f"{'hold' if there[1:] else 'holds'} {cpus:,g} {'CPU' if cpus == 1 else 'CPUs'}"
    return f"{counted(len(there), 'CPU pod')} {held} on {noun} nodes now."
