"""Scenarios on a cluster that has running pods."""

import pytest

from support import CLUSTER, pod, thing
from support.steps import APP, RUN, TWO, expect


def test_a_dump_s_pods_can_be_deleted_and_preempted_and_are_back_for_the_next_test(play):
    cluster = CLUSTER | {"pools": {"one": {"cpu": 1}}, "objects": [pod("hog", cpu=1, nodeName="one-1")]}
    hog = {"pods": {"name": "hog"}}
    urgent = pod(priorityClassName="system-node-critical")
    play({"w": pod()}, RUN, expect(pending=True), {"delete": hog}, expect(placedOn="one"), cluster=cluster)
    play({"w": urgent}, RUN, expect(placedOn="one"), {"expect": hog | {"preempted": True}}, cluster=cluster)
    play({"w": pod()}, RUN, expect(pending=True), cluster=cluster)


def replica(name, ready="True", **spec):
    item = pod(name, labels={"app": "x"}, **spec)
    item["metadata"]["ownerReferences"] = [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "app"}]
    return item | {"status": {"conditions": [{"type": "Ready", "status": ready}]}}


@pytest.mark.parametrize(
    ("sibling", "outcome"),
    [
        (replica("b", nodeName="cpu-2"), "evicted"),
        (replica("b", "False", nodeName="cpu-2"), "stays"),
        (replica("b", "False"), "stays"),
    ],
    ids=["ready", "unready", "pending"],
)
def test_a_sibling_that_is_down_has_used_up_the_budget(play, sibling, outcome):
    budget = thing("PodDisruptionBudget", version="policy/v1", spec={"selector": APP, "maxUnavailable": 1})
    cluster = TWO | {"objects": [budget, replica("a", nodeName="cpu-1"), sibling]}
    play(
        {"w": pod()}, {"drain": "cpu-1"}, {"expect": {"pods": {"name": "a"}, outcome: True}}, cluster=cluster
    )


def test_a_scenario_s_own_pod_does_not_hide_a_dump_s_from_a_selector(play):
    cluster = TWO | {"objects": [replica("old", nodeName="cpu-1")]}
    mine = pod(labels={"app": "x"}, nodeSelector={"kubernetes.io/hostname": "cpu-2"})
    steps = (RUN, {"drain": "cpu-1"}, {"expect": {"pods": {"labels": "app=x"}, "stays": True}})
    assert "default/old" in play({"w": mine}, *steps, cluster=cluster, status="failed")
