"""A range reaches the same pools as a much larger set of pods that are written out one by one."""

import itertools

import pytest

from placeproof.engine.suite import load_cases
from support import pod, policy, write
from support.ranges import UNTAINTED, any_pod, any_task, guard

POOLS = {
    "general": {"labels": {"tier": "1"}},
    "one": {"labels": {"tier": "2"}, "taints": ["a=x:NoSchedule"]},
    "two": {"labels": {"tier": "3"}, "taints": ["a=x:NoSchedule", "b=y:NoExecute"]},
}
OWN = "object.spec.tolerations.filter(t, !has(t.key) || t.key.size() == 1)"


@pytest.fixture
def reached(engine, tmp_path):
    """The places that any pod of some workloads reaches, each with what tells its pod apart."""

    def places(cluster, workloads):
        path = write(tmp_path / "a.policy.yaml", policy(cluster, workloads=workloads, rules=[{"can": "all"}]))
        [case] = load_cases(path)
        verdicts = engine.reaches(engine.ready(case).world.cluster, case.world.pods)
        return {
            (pod.template.role, pod.interruptible, pool)
            for pod, verdict in zip(case.world.pods, verdicts, strict=True)
            for pool in verdict.likely_pools
        }

    return places


def every_toleration():
    for key, effect in itertools.product(("a", "b"), (None, "NoSchedule", "NoExecute")):
        for how in ({"operator": "Exists"}, {"operator": "Equal", "value": "xy"[key == "b"]}):
            yield {"key": key, **how} | ({"effect": effect} if effect else {})
    yield from ({"operator": "Exists", "effect": effect} for effect in ("NoSchedule", "NoExecute"))
    yield {"operator": "Exists"}


@pytest.mark.parametrize(
    ("expression", "pools"),
    [
        (f"{OWN}.all(t, has(t.key) && t.key != 'b')", {"general", "one"}),
        (f"{OWN}.all(t, !has(t.key) ? has(t.effect) : t.key == 'b')", {"general", "one", "two"}),
        (f"{OWN}.size() < 2 && {OWN}.all(t, has(t.effect))", {"general", "one"}),
        (f"{OWN}.all(t, has(t.effect) && t.effect == 'NoExecute')", {"general"}),
    ],
)
def test_tolerations(reached, expression, pools):
    cluster = {"pools": POOLS, "objects": guard(expression)}
    lists = [list(some) for size in (0, 1, 2) for some in itertools.combinations(every_toleration(), size)]
    one_by_one = [pod(f"p{number}", tolerations=tolerations) for number, tolerations in enumerate(lists)]
    expected = {("main", False, pool) for pool in pools}
    assert reached(cluster, {"app": {"manifest": one_by_one}}) == expected
    assert reached(cluster, any_pod("tolerations")) == expected


def test_a_flyte_task(reached):
    [searched] = any_task(
        "interruptible", "gpu", "accelerator", task={"ray": {"workers": {"w": {}}}}
    ).values()
    sizes = {"cpu": {}, "gpu": {"gpu": 1}} | {name: {"gpu": 1, "accelerator": name} for name in ("T4", "L4")}
    matrix = {
        "capacity": {"steady": {}, "thrifty": {"interruptible": True}},
        "size": {name: {"flyte": {"task": task}} for name, task in sizes.items()},
    }
    one_by_one = reached(UNTAINTED, {"task": {"flyte": searched["flyte"], "matrix": matrix}})
    assert ("submitter", False, "cheap") in one_by_one
    assert reached(UNTAINTED, {"task": searched}) == one_by_one
