"""The DaemonSet controller's part: one pod for each node, pinned to it."""

from __future__ import annotations

from dataclasses import replace

from placeproof.data import copy, maps
from placeproof.model import podspec
from placeproof.model.pod import Pod
from placeproof.model.template import child
from placeproof.probe.instance import instance
from placeproof.scenario.world import World


def pods_for(world: World, daemon: Pod) -> list[Pod]:
    """For the nodes that lack one. The controller goes by taints and affinity alone."""
    session = world.session
    subject = instance(daemon, session.state.objects)
    if not session.admit([subject])[0].ok:
        return [daemon]  # one pod, to be rejected
    nodes = frozenset.intersection(*world.let_by(subject.pod, ("taint", "affinity")).values())
    if named := podspec.node_name(subject.pod):
        nodes &= {named}
    present = (each for each in world.replicas if each.pod.id == daemon.id and each.fate != "deleted")
    have = {each.node or _pin(each.pod) for each in present}
    return [_pinned(daemon, node) for node in sorted(nodes - have)]


def _pin(pod: Pod) -> str:
    fields = (field for term in podspec.required_terms(pod.manifest) for field in maps(term, "matchFields"))
    return next((str(field["values"][0]) for field in fields), "")


def _pinned(pod: Pod, node: str) -> Pod:
    """The controller replaces the required affinity with the node's name."""
    body = copy(pod.manifest)
    field = {"key": "metadata.name", "operator": "In", "values": [node]}
    required = child(child(child(body["spec"], "affinity"), "nodeAffinity"), podspec.REQUIRED)
    required["nodeSelectorTerms"] = [{"matchFields": [field]}]
    return replace(pod, template=replace(pod.template, pod=body))
