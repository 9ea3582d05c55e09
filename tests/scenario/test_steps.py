"""Steps, with the real scheduler and controllers."""

import random
from dataclasses import replace
from datetime import datetime

import pytest

from placeproof import InputError
from placeproof.controlplane import components, wait
from placeproof.controlplane.api import url_of
from placeproof.data import plain
from placeproof.engine.suite import load_cases
from placeproof.files.documents import load
from placeproof.gitops.context import Setting
from placeproof.scenario.steps import Stage, Steps
from placeproof.scenario.world import Scene
from support import CLUSTER, DATA, ROOT, pod, policy, thing, write
from support.steps import APP, RUN, TWO, deployment, expect, scale, taint, timeout_seconds


@pytest.mark.parametrize(
    ("preemption", "serving", "training"),
    [
        ("PreemptLowerPriority", {"placedOn": "gpu-1"}, {"preempted": True}),
        ("Never", {"pending": True}, {"stays": True}),
    ],
)
def test_case_priority_preemption(play, preemption, serving, training):
    urgent = thing("PriorityClass", "urgent", "scheduling.k8s.io/v1", value=1000, preemptionPolicy=preemption)
    cluster = CLUSTER | {
        "pools": {"cpu": {}, "gpu": {"resources": {"nvidia.com/gpu": 1}}},
        "objects": [urgent],
    }
    pods = {
        "training": pod(gpu=1, terminationGracePeriodSeconds=0),
        "serving": pod(gpu=1, priorityClassName="urgent"),
    }
    steps = ({"run": "training"}, expect(placedOn="gpu-1"), {"run": "serving"})
    play(pods, *steps, expect("serving", **serving), expect("training", **training), cluster=cluster)


def test_case_spread_counts_a_tainted_node(play):
    case = DATA / "cases/spread-counts-tainted-node"
    counted, honoured = (plain(load(case / "workload.yaml")[0]) for _ in range(2))
    honoured["spec"]["template"]["spec"]["topologySpreadConstraints"][0]["nodeTaintsPolicy"] = "Honor"
    play(
        {"counted": counted, "honoured": honoured},
        {"run": "counted"},
        expect(count=2, placedOn=["cpu-1", "cpu-2"]),
        expect(count=2, pending=True),
        {"delete": {"pods": {"workload": "counted"}}},
        {"run": "honoured"},
        expect(count=4, placedOn=["cpu-1", "cpu-2"]),
        {"drain": "cpu-1"},
        expect(count=2, stays=True),
        cluster=str(case / "nodes.yaml"),
    )


@pytest.mark.parametrize(
    ("pin", "replacement"),
    [
        ({"nodeName": "cpu-1"}, {"evicted": {"after": "0s"}}),
        ({"nodeSelector": {"kubernetes.io/hostname": "cpu-1"}}, {"pending": True}),
    ],
    ids=["loop", "control"],
)
def test_case_noexecute_eviction_loop(play, pin, replacement):
    steps = (
        RUN,
        expect(placedOn="cpu-1"),
        taint("cpu-1", add="maintenance=now:NoExecute"),
        expect(evicted=True),
    )
    play(
        {"w": deployment(1, terminationGracePeriodSeconds=0, **pin)},
        *steps,
        RUN,
        expect(**replacement),
        cluster=TWO,
    )


def test_the_deadline_is_the_controller_s_own(play):
    # Computed from the tolerations, it would be 5 s.
    steps = (RUN, taint(add="a:NoExecute"), taint(add="b:NoExecute"), expect(evicted={"after": "300s"}))
    play({"w": pod(tolerations=timeout_seconds(a=300, b=5))}, *steps, cluster=TWO)


def test_a_taint_that_is_lifted_in_time_evicts_nobody(play):
    steps = (
        RUN,
        taint(add="a:NoExecute"),
        expect(evicted={"after": "2m"}),
        taint(remove="a"),
        expect(stays=True),
    )
    play({"w": pod(tolerations=timeout_seconds(a=120))}, *steps, cluster=TWO)


def test_an_unreachable_node_gives_the_default_five_minutes(play):
    down = taint("cpu-1", add="node.kubernetes.io/unreachable:NoExecute")
    play(
        {"w": pod()},
        {"cordon": "cpu-2"},
        RUN,
        down,
        expect(evicted={"after": "300s"}),
        {"uncordon": "cpu-2"},
        RUN,
        expect(placedOn="cpu-2"),
        cluster=TWO,
    )


def stage_of(world):
    return Stage(
        cluster=world.cluster,
        node_sets={},
        pods=world.pods,
        setting=Setting(),
        seen_by=lambda _: [world.cluster],
    )


def test_a_short_toleration_runs_out_for_real(engine, tmp_path):
    scenario = {"name": "s", "steps": [RUN, taint(add="a:NoExecute"), expect(evicted={"after": "2s"})]}
    [case] = load_cases(
        write(
            tmp_path / "a.policy.yaml",
            policy(TWO, {"w": pod(tolerations=timeout_seconds(a=2))}, scenarios=[scenario]),
        )
    )
    with engine.sessions.lease(case.world.cluster) as session:
        world = Scene(session, case.world.cluster)
        steps = Steps(world, stage_of(case.world))
        steps.take(case.test.steps[0])
        [replica] = world.replicas
        # The taint goes on with no step, so that nothing ends the pod before it has been looked at.
        session.running.ensure(components.EVICTIONS)
        world.set_nodes(
            [replace(node, taints=(case.test.steps[1].taint.add,)) for node in world.nodes.values()]
        )

        def evicted():
            found = session.api.get(url_of(replica.body))
            return "deletionTimestamp" in found["metadata"] and found

        ended = wait.until(evicted, "the real eviction", session.api.check)
        world.settle()
        world.clear()
    [mark] = (each for each in ended["status"]["conditions"] if each["type"] == "DisruptionTarget")
    start, end = map(
        datetime.fromisoformat, (ended["metadata"]["creationTimestamp"], mark["lastTransitionTime"])
    )
    assert mark["reason"] == "DeletionByTaintManager"
    assert (end - start).total_seconds() >= 2
    assert (replica.fate, replica.deadline) == ("evicted", 2)


def test_a_taint_that_is_lifted_too_late_is_an_error(engine, tmp_path):
    scenario = {"name": "s", "steps": [RUN, taint(add="a:NoExecute"), taint(remove="a"), expect(stays=True)]}
    given = policy(TWO, {"w": pod(tolerations=timeout_seconds(a=1))}, scenarios=[scenario])
    [case] = load_cases(write(tmp_path / "a.policy.yaml", given))
    run, add, lift, _ = case.test.steps
    with engine.sessions.lease(case.world.cluster) as session:
        world = Scene(session, case.world.cluster)
        steps = Steps(world, stage_of(case.world))
        steps.take(run)
        steps.take(add)
        [replica] = world.replicas

        def evicted():
            found = session.api.get(url_of(replica.body))
            return not found or "deletionTimestamp" in found["metadata"]

        wait.until(evicted, "the real eviction", session.api.check)
        with pytest.raises(InputError, match=r"the 1s that .* really ran out before this step"):
            steps.take(lift)
        world.clear()


@pytest.mark.parametrize(
    ("budget", "evicted"),
    [({"minAvailable": 3}, 1), ({"maxUnavailable": "50%"}, 2), ({"maxUnavailable": 0}, 0)],
)
def test_a_drain_respects_budgets(play, budget, evicted):
    guard = thing("PodDisruptionBudget", version="policy/v1", spec={"selector": APP, **budget})
    steps = (
        RUN,
        {"drain": "all"},
        expect(count=evicted, evicted=True),
        expect(count=4 - evicted, stays=True),
    )
    play({"w": [guard, deployment(4)]}, *steps, cluster=TWO)


def test_anti_affinity_shows_between_replicas(play):
    apart = [{"labelSelector": APP, "topologyKey": "kubernetes.io/hostname"}]
    app = deployment(
        3, affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}
    )
    play({"w": app}, RUN, expect(count=2, placedOn="cpu"), expect(count=1, pending=True), cluster=TWO)


def test_a_waiting_pod_follows_the_pod_that_it_needs(play):
    near = [{"labelSelector": APP, "topologyKey": "kubernetes.io/hostname"}]
    follower = pod(affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": near}})
    play(
        {"w": follower, "lead": deployment(1)},
        RUN,
        expect(pending=True),
        {"run": "lead"},
        expect(placedOn="cpu"),
        cluster=TWO,
    )


def test_scaling_to_zero_and_back(play):
    play(
        {"w": pod()},
        RUN,
        scale(0),
        expect(evicted=True),
        RUN,
        expect(pending=True),
        scale(1),
        expect(placedOn="cpu-1"),
        cluster=TWO,
    )


def test_a_quota_counts_waiting_pods_and_releases_deleted_ones(play):
    pods = {"stuck": pod(cpu=99), "w": pod()}
    quota = {"apply": thing("ResourceQuota", spec={"hard": {"pods": 1}})}
    free = {"delete": {"pods": {"workload": "stuck"}}}
    play(
        pods,
        quota,
        {"run": "stuck"},
        RUN,
        expect("w", rejected="exceeded quota"),
        free,
        RUN,
        expect("w", placedOn="cpu"),
        cluster=TWO,
    )


def test_apply_runs_pods(play):
    play(
        {"w": pod()},
        {"apply": deployment(2)},
        {"expect": {"pods": {"name": "app"}, "count": 2, "placedOn": "cpu"}},
        cluster=TWO,
    )


def test_a_claim_that_needs_a_provisioner_is_an_error_and_not_a_wait(play):
    fast = thing(
        "StorageClass",
        "fast",
        "storage.k8s.io/v1",
        provisioner="a.example.com",
        volumeBindingMode="WaitForFirstConsumer",
    )
    claim = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "fast",
        "resources": {"requests": {"storage": 1}},
    }
    subject = pod(volumes=[{"name": "v", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}}])
    assert "needs a provisioner" in play(
        {"w": [fast, subject]}, RUN, expect(placedOn="cpu"), cluster=TWO, status="error"
    )


def test_any_order_gives_the_same_results_and_leaves_nothing(engine):
    cases = [
        case for path in sorted(ROOT.glob("policies/scenarios/*.policy.yaml")) for case in load_cases(path)
    ]
    for seed in (1, 2):
        order = random.Random(seed).sample(cases, len(cases))
        assert [case.name for case in order if engine.run(case).exit_code] == []
    with engine.sessions.lease(cases[0].world.cluster) as session:
        assert session.api.items("Pod") == session.api.items("ReplicaSet") == []


def test_scaling_down_takes_the_last_nodes_whatever_ran_before(play):
    pinned = {"w": pod(nodeSelector={"kubernetes.io/hostname": "cpu-1"})}
    for cluster in (TWO | {"pools": {"cpu": {"count": 11}}}, TWO):
        play(pinned, RUN, scale(1), expect(stays=True), cluster=cluster)


def test_a_node_name_does_not_get_past_the_kubelet(play):
    pods = {"w": pod(cpu=3, nodeName="cpu-1"), "odd": pod(nodeName="cpu-2", nodeSelector={"a": "b"})}
    play(
        pods,
        {"run": {"pods": {"workload": "w"}, "count": 2}},
        expect(count=1, placedOn="cpu-1"),
        expect(count=1, rejected="the kubelet of cpu-1 refuses it, on resources"),
        {"run": "odd"},
        expect("odd", rejected="on affinity"),
        cluster=TWO | {"pools": {"cpu": {"count": 2, "cpu": 4}}},
    )


def test_a_node_name_that_is_not_there_is_an_error(play):
    text = play({"w": pod(nodeName="cpu-9")}, RUN, expect(stays=True), cluster=TWO, status="error")
    assert "'cpu-9' is not in the cluster" in text
