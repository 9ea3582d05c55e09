"""A free choice of the scheduler's must never decide a result."""

from support import CLUSTER, SPOT_TAINT, pod
from support.nodes import node
from support.steps import RUN, TWO, expect, scale


def test_an_earlier_tie_cannot_make_a_later_step_pass(play):
    cluster = CLUSTER | {"pools": {"a": {"cpu": 1}, "b": {"cpu": 1}}}
    steps = (
        {"run": "first"},
        {"run": "second"},
        {"expect": {"pods": {"workload": "second"}, "placedOn": "b"}},
    )
    text = play({"first": pod(cpu=1), "second": pod(cpu=1)}, *steps, cluster=cluster, status="failed")
    assert "only by luck: this happens when the scheduler's ties go to b" in text


def test_a_tie_cannot_keep_a_count_at_zero(play):
    cluster = CLUSTER | {"pools": {"a": {}, "cheap": CLUSTER["pools"]["cheap"]}}
    expect = {"expect": {"count": 0, "placedOn": "spot"}}
    assert "only by luck" in play(
        {"w": pod(tolerations=[SPOT_TAINT])}, RUN, expect, cluster=cluster, status="failed"
    )
    play({"w": pod()}, RUN, expect, cluster=cluster)


def test_a_pod_outlasts_a_scale_down_only_by_luck(play):
    assert "only by luck" in play(
        {"w": pod()}, RUN, scale(1), expect(stays=True), cluster=TWO, status="failed"
    )


def test_a_tie_cannot_keep_a_node_free_for_a_pod_that_selects_it(play):
    nodes = [node(name, {"placeproof/pool": "cpu", "disk": name}) for name in ("hdd", "ssd")]
    pods = {"first": pod(cpu=3), "w": pod(cpu=3, nodeSelector={"disk": "ssd"})}
    steps = ({"run": "first"}, RUN, expect("w", placedOn="all"))
    assert "only by luck" in play(pods, *steps, cluster={"objects": nodes}, status="failed")


def test_equal_victims_are_equally_likely(play):
    hogs = [pod(name, cpu=1, nodeName=f"{name}-1") for name in "ab"]
    cluster = CLUSTER | {"pools": {"a": {"cpu": 1}, "b": {"cpu": 1}}, "objects": hogs}
    urgent = {"w": pod(cpu=1, priorityClassName="system-node-critical")}
    for name in "ab":
        play(
            urgent, RUN, {"expect": {"pods": {"name": name}, "stays": True}}, cluster=cluster, status="failed"
        )
