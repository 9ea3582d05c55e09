"""What a first policy says: the rules that most teams want, and where each of the user's pods lands."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from placeproof.data import Json
from placeproof.discovery import polyaxon
from placeproof.engine.reach import Reach
from placeproof.engine.views import View
from placeproof.model import podspec
from placeproof.model.pod import Pod
from placeproof.model.requests import requested
from placeproof.writing.rules import RuleClaim
from placeproof.writing.selectors import Selectors

OWN = "app"  # the workload that holds the user's manifests


def claims(view: View) -> Iterator[RuleClaim]:
    nodes = view.nodes
    members = {name: nodes.maybe(name) for name in ("spot", "gpu", "onDemand")}
    # Only the built-in sets that tell this cluster's nodes apart are of use.
    sets = {name: names for name, names in members.items() if names and names != nodes.all}
    # A DaemonSet is meant to be everywhere.
    placed = [pod for pod, reach in view.judged if reach.likely and pod.template.kind != "DaemonSet"]
    placed = [pod for pod in placed if pod.workload != polyaxon.ANY_STACK]
    if "spot" in sets:
        yield from _about_spot(view, placed, sets["spot"])
    # A preset may be meant for spot, and all of them at once may fit nowhere. So only GPUs are spoken of.
    stacks = [pod for pod in view.pods if pod.workload == polyaxon.ANY_STACK]
    if "gpu" in sets:
        yield from _about_gpus(view, [*placed, *stacks], sets["gpu"])
    for pod, reach in view.judged:
        if pod in stacks:
            continue
        if not reach.likely:
            verb = "can land somewhere"
            reason = reach.message or reach.outcome
            yield RuleClaim(pods=[pod], assertion={"can": "all"}, verb=verb, verb_of_one=verb, reason=reason)
        elif (pod.workload == OWN or not sets) and not pod.range:
            yield RuleClaim(
                pods=[pod],
                assertion=_where_it_lands(view, pod, reach, sets),
                verb="land where it does today",
                verb_of_one="lands where it does today",
            )


def _about_spot(view: View, placed: Sequence[Pod], spot: frozenset[str]) -> Iterator[RuleClaim]:
    steady = [pod for pod in placed if pod.workload != OWN or not _asks_for(spot, pod, view.reaches[pod.id])]
    for subject, selector in (
        ("non-interruptible pods", {"interruptible": False}),
        ("Ray submitters of interruptible jobs", {"role": "submitter", "interruptible": True}),
    ):
        yield _claim(view, steady, subject, selector, {"never": "spot"}, "never land{} on spot")
    subject = "interruptible pods"
    thrifty: Json = {"interruptible": True}
    if any(pod.template.role == "submitter" for pod in view.pods):
        # A submitter gets no affinity, so the rule for all pods cannot demand that guard of the rest.
        guarded = _claim(
            view,
            steady,
            "non-interruptible pods, Ray submitters aside,",
            {"interruptible": False, "not": {"role": "submitter"}},
            {"never": "spot", "blockedBy": ["affinity"]},
            "avoid{} spot by affinity",
        )
        yield replace(guarded, is_wanted=False)
        subject += ", Ray submitters aside,"
        thrifty["not"] = {"role": "submitter"}
    yield _claim(view, placed, subject, thrifty, {"only": "spot"}, "use{} only spot")


def _about_gpus(view: View, placed: Sequence[Pod], gpu_nodes: frozenset[str]) -> Iterator[RuleClaim]:
    offered = {name for node in gpu_nodes for name in view.cluster.by_name[node].allocatable if "/" in name}
    asked = sorted({name for pod in placed for name in requested(pod.manifest)} & offered)
    users = {"requests": asked if len(asked) > 1 else min(asked, default="nvidia.com/gpu")}
    yield _claim(view, placed, "GPU pods", users, {"only": "gpu"}, "land{} only on GPU nodes")
    yield _claim(view, placed, "pods with no GPU", {"not": users}, {"never": "gpu"}, "stay{} off GPU nodes")


def _claim(
    view: View, among: Sequence[Pod], subject: str, selector: Json, assertion: Json, verb: str
) -> RuleClaim:
    """Return a claim about those of some pods that a selector picks. In `verb`, {} stands for the -s."""
    ids = {pod.id for pod in among}
    return RuleClaim(
        pods=[pod for pod in Selectors(view.pods).picked(selector) if pod.id in ids],
        assertion=assertion,
        verb=verb.format(""),
        verb_of_one=verb.format("s"),
        subject=subject,
        selector=selector,
    )


def _where_it_lands(view: View, pod: Pod, reach: Reach, sets: dict[str, frozenset[str]]) -> Json:
    reached = frozenset[str]().union(*(view.pools[pool] for pool in reach.likely_pools))
    fills_its_pools = reached == reach.likely
    if len(reached) == len(view.cluster.nodes):
        return {"covers" if fills_its_pools else "can": "all"}
    key = "covers" if pod.template.kind == "DaemonSet" and fills_its_pools else "only"
    for name, members in sets.items():
        if members == reached:
            return {key: name}
    return {key: [{"pool": pool} for pool in reach.likely_pools]}


def _asks_for(spot: frozenset[str], pod: Pod, reach: Reach) -> bool:
    """Say whether a manifest means to reach spot: it runs nowhere else, or tolerates spot's own taint."""
    if reach.likely <= spot:
        return True
    nodes = reach.cluster.nodes
    spot_taints = {taint for node in nodes if node.name in spot for taint in node.taints}
    spot_taints -= {taint for node in nodes if node.name not in spot for taint in node.taints}
    named = [toleration for toleration in podspec.tolerations(pod.manifest) if toleration.get("key")]
    return any(podspec.tolerates(toleration, taint) for toleration in named for taint in spot_taints)
