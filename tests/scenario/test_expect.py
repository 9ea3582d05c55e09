"""Every kind of expect, failing. The shipped scenarios show each of them holding."""

import pytest

from placeproof import InputError
from support import pod
from support.steps import RUN

RECLAIM = {"taint": {"nodes": "all", "add": "gone:NoExecute"}}
PATIENT = pod(
    tolerations=[{"key": "gone", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 120}]
)
FAILS = {
    "placedOn, elsewhere": (pod(), [], {"placedOn": "spot"}, "should be on spot, but is on general-1"),
    "placedOn, while pending": (pod(cpu=99), [], {"placedOn": "all"}, "but is Pending: 0/4 nodes"),
    "placedOn, after eviction": (pod(), [RECLAIM], {"placedOn": "general"}, "was evicted from general-1"),
    "placedOn, by luck": (
        pod(),
        [],
        {"placedOn": "general-1"},
        "could equally have gone to general (general-2)",
    ),
    "pending": (pod(), [], {"pending": True}, "should be Pending, but is on general-1"),
    "pending, when gated": (pod(schedulingGates=[{"name": "a"}]), [], {"pending": True}, "scheduling gate"),
    "pending, when rejected": (pod(cpu="-1"), [], {"pending": True}, "but was rejected"),
    "pending, once there is room": (
        pod(nodeSelector={"kubernetes.io/hostname": "general-3"}),
        [{"expect": {"pending": True}}, {"scale": {"pool": "general", "count": 3}}],
        {"pending": True},
        "but is on general-3",
    ),
    "rejected": (pod(), [], {"rejected": "quota"}, "should be rejected with 'quota'"),
    "rejected, for another reason": (pod(cpu="-1"), [], {"rejected": "quota"}, "greater than or equal to 0"),
    "evicted": (
        pod(tolerations=[{"operator": "Exists"}]),
        [RECLAIM],
        {"evicted": True},
        "should be evicted, but is on",
    ),
    "evicted, by NoSchedule": (
        pod(),
        [{"taint": {"nodes": "all", "add": "a:NoSchedule"}}],
        {"evicted": True},
        "but is on",
    ),
    "evicted, a second out": (PATIENT, [RECLAIM], {"evicted": {"after": "119s"}}, "to be evicted after 120s"),
    "evicted, too soon": (pod(), [RECLAIM], {"evicted": {"after": "2m"}}, "at once"),
    "preempted": (pod(), [RECLAIM], {"preempted": True}, "should be preempted, but was evicted"),
    "stays, when evicted": (pod(), [RECLAIM], {"stays": True}, "should stay, but was evicted"),
    "stays, with a deadline": (PATIENT, [RECLAIM], {"stays": True}, "to be evicted after 120s"),
    "count": (
        pod(),
        [],
        {"count": 2, "placedOn": "general"},
        "exactly 2 of 1 pod should be on general, not 1",
    ),
}


@pytest.mark.parametrize(("subject", "steps", "expect", "said"), FAILS.values(), ids=FAILS)
def test_fails(play, subject, steps, expect, said):
    assert said in play({"w": subject}, RUN, *steps, {"expect": expect}, status="failed")


def test_a_failure_tells_the_story(play):
    steps = ({"run": "fits"}, {"run": "huge"}, {"expect": {"placedOn": "general"}}, {"cordon": "all"})
    text = play({"fits": pod(), "huge": pod(cpu=99)}, *steps, status="failed")
    for part in (
        "run: fits",
        "<- this one",
        "fits/p#1 is on general-1",
        "event Scheduled: Successfully",
        "event FailedScheduling: 0/4",
    ):
        assert part in text
    assert "cordon" not in text


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([{"expect": {"pending": True}}], "matches no pod at this step"),
        ([RUN, {"expect": {"pods": {"workload": ["w", "idle"]}, "stays": True}}], "no pod of idle"),
        ([RUN, {"delete": {"pods": {"workload": "w"}}}, {"expect": {"stays": True}}], "matches no pod"),
        (
            [RUN, {"taint": {"nodes": "all", "remove": "absent"}}, {"expect": {"stays": True}}],
            "has the taint absent",
        ),
    ],
)
def test_a_step_about_nothing_is_an_error(play, steps, said):
    assert said in play({"w": pod(), "idle": pod()}, *steps, status="error")


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([RUN], "expects nothing"),
        ([RUN, {"expect": {}}], "exactly one of placedOn"),
        ([{"run": "ww"}, {"expect": {"stays": True}}], "Choose from: w"),
        ([RUN, {"expect": {"placedOn": "spoot"}}], "Did you mean 'spot'"),
        ([{"scale": {"pool": "genral", "count": 1}}, {"expect": {"stays": True}}], "Did you mean 'general'"),
        ([{"apply": "absent.yaml"}, {"expect": {"stays": True}}], "absent.yaml does not exist"),
    ],
)
def test_bad_steps_are_found_before_a_cluster_starts(play, steps, said):
    with pytest.raises(InputError, match=said):
        play({"w": pod()}, *steps)
