"""DaemonSets, whose controller's part the harness plays."""

from support import pod
from support.steps import RUN, TWO, deployment, expect, scale


def test_a_daemon_set_runs_on_each_node_that_it_tolerates_and_outlasts_a_drain(play):
    play(
        {"w": deployment(1, "DaemonSet")},
        RUN,
        expect(count=2, placedOn="general"),
        {"drain": "all"},
        expect(count=2, stays=True),
    )


def test_it_takes_its_share_of_a_new_node_first(play):
    pods = {"agent": deployment(1, "DaemonSet", cpu="600m"), "w": pod(cpu="600m")}
    steps = ({"run": "agent"}, RUN, scale(3), expect("agent", count=3, placedOn="cpu"))
    play(pods, *steps, expect("w", pending=True), cluster=TWO | {"pools": {"cpu": {"count": 2, "cpu": 1}}})


def test_once_deleted_it_follows_no_more(play):
    pods = {"agent": deployment(1, "DaemonSet"), "w": pod()}
    steps = ({"run": "agent"}, RUN, {"delete": {"pods": {"workload": "agent"}}}, scale(3))
    play(pods, *steps, expect(count=1, stays=True), cluster=TWO)


def test_a_second_run_adds_nothing(play):
    play({"w": deployment(1, "DaemonSet")}, RUN, RUN, expect(count=2, placedOn="cpu"), cluster=TWO)


def test_a_node_name_narrows_it_and_a_gate_holds_it(play):
    pinned = deployment(1, "DaemonSet", nodeName="cpu-2")
    play({"w": pinned}, RUN, expect(placedOn="cpu-2"), expect(count=1, stays=True), cluster=TWO)
    gated = deployment(1, "DaemonSet", schedulingGates=[{"name": "wait"}])
    assert "scheduling gate" in play({"w": gated}, RUN, expect(placedOn="cpu"), cluster=TWO, status="failed")
