"""What a written policy says: an xfail for each finding, and rules for what holds today."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from placeproof.commands.audit.checks import coverage, roles
from placeproof.commands.audit.checks.inquiry import Inquiry
from placeproof.commands.audit.model import AuditFinding
from placeproof.data import Json
from placeproof.engine.views import View
from placeproof.errors import listed
from placeproof.model.pod import Pod
from placeproof.model.requests import requested
from placeproof.writing import polyaxon
from placeproof.writing.rules import RuleClaim

# For each check: what its rule says of several pods, and of one.
_VERBS = {
    "rejected": ("be admitted", "is admitted"),
    "pending": ("can land somewhere", "can land somewhere"),
    "critical-on-spot": ("never land on {}", "never lands on {}"),
    "cpu-on-accelerator": ("stay off {}", "stays off {}"),
    "daemonset-gap": ("run on {}", "runs on {}"),
    "unused-pool": ("be able to use {}", "can use {}"),
}


def claims(audited: Inquiry, findings: Sequence[AuditFinding], view: View) -> Iterator[RuleClaim]:
    """Yield an xfail for each finding, and then what holds for the other pods."""
    inquiry = Inquiry(audited.engine, view, tasks=audited.tasks)
    # The audit sets some pods aside, and overlooks a placeholder in others. Neither sort gets a rule.
    outcomes = {pod_id: reach.outcome for pod_id, reach in audited.view.reaches.items()}
    judged = [(pod, reach) for pod, reach in view.judged if outcomes.get(pod.id) == reach.outcome]
    placed = [pod for pod, reach in judged if reach.likely]
    cpu_only = [pod for pod, reach in judged if reach.likely and roles.is_cpu_only(pod, reach)]
    devices = {
        name for pod in placed for name in requested(pod.manifest) if roles.is_accelerator_resource(name)
    }
    without_devices = {"not": [{"requests": sorted({"nvidia.com/gpu", *devices})}, {"kind": "DaemonSet"}]}
    for finding in findings:
        ids = {pod.id for pod in finding.pods}
        pods = [pod for pod, _ in judged if pod.id in ids]
        if finding.check == "unused-pool":
            pods = [pod for pod in placed if not pod.range]
        verb, verb_of_one = (words.format(_target(finding)) for words in _VERBS[finding.check])
        selector = without_devices if finding.check == "cpu-on-accelerator" else None
        reason = f"{finding.at}: {finding.message}".replace(f"{Path.cwd()}{os.sep}", "")
        yield RuleClaim(
            pods=pods,
            assertion=finding.rule,
            verb=verb,
            verb_of_one=verb_of_one,
            selector=selector,
            reason=reason,
        )
    if inquiry.nodes.maybe("spot"):
        critical = [pod for pod in placed if roles.critical_noun(inquiry, pod)]
        yield _holding(critical, {"never": "spot"}, "critical-on-spot", "spot")
    if roles.accelerator_nodes(inquiry):
        yield _holding(
            cpu_only, {"never": "accelerator"}, "cpu-on-accelerator", "accelerator nodes", without_devices
        )
        # The audit tried each of Polyaxon's presets alone. The policy tries them together too.
        stacks = [pod for pod in view.pods if pod.workload.endswith(polyaxon.ANY_STACK)]
        claim = _holding(
            stacks, {"never": "accelerator"}, "cpu-on-accelerator", "accelerator nodes", without_devices
        )
        yield replace(claim, is_wanted=True)
    daemons = [pod for pod in placed if coverage.is_for_every_node(pod)]
    yield _holding(daemons, {"covers": "all"}, "daemonset-gap", "every node")
    yield _holding([pod for pod in placed if not pod.range], {"can": "all"}, "pending", "", {})


def _target(finding: AuditFinding) -> str:
    [nodes] = finding.rule.values()
    return f"{nodes} nodes" if isinstance(nodes, str) else listed(finding.pools, most=3)


def _holding(
    pods: Sequence[Pod], assertion: Json, check: str, target: str, selector: Json | None = None
) -> RuleClaim:
    verb, verb_of_one = (words.format(target) for words in _VERBS[check])
    return RuleClaim(
        pods=pods, assertion=assertion, verb=verb, verb_of_one=verb_of_one, selector=selector, is_wanted=False
    )
