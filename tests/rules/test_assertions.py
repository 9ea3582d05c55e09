"""Every assertion, holding and failing, against the real scheduler."""

import pytest

from placeproof.report.findings import as_text
from support import CLUSTER, SPOT_TAINT, pod, texts

SPOT = {"key": "eks.amazonaws.com/capacityType", "operator": "In", "values": ["SPOT"]}
ON_DEMAND = SPOT | {"values": ["ON_DEMAND"]}


def required(*terms):
    selector = {"nodeSelectorTerms": [{"matchExpressions": [term]} for term in terms]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": selector}}


def preferred(term, weight=100):
    wish = {"weight": weight, "preference": {"matchExpressions": [term]}}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [wish]}}


PLAIN = pod()
BLANKET = pod(tolerations=[{"operator": "Exists"}])
PINNED = pod(affinity=required(ON_DEMAND))
WISHFUL = pod(tolerations=[SPOT_TAINT], affinity=preferred(ON_DEMAND))
NOWHERE = pod(nodeSelector={"disk": "tape"})
INVALID = pod(tolerations=[{"key": "a", "operator": "Equals"}])
GATED = pod(schedulingGates=[{"name": "example.com/wait"}])
BYPASS = pod(nodeName="cheap-1")

HOLDS = {
    "never": (PLAIN, {"never": "spot"}),
    "only": (pod(gpu=1), {"only": "gpu"}),
    "can": (BLANKET, {"can": ["spot", "gpu"]}),
    "covers": (BLANKET, {"covers": "all"}),
    "prefers": (WISHFUL, {"prefers": "general"}),
    "prefers, with one node eligible": (pod(gpu=1), {"prefers": "gpu"}),
    "pending": (NOWHERE, {"pending": True}),
    "rejected": (INVALID, {"rejected": 'Unsupported value: "Equals"'}),
    "blockedBy, with never": (PINNED, {"never": "spot", "blockedBy": ["taint", "affinity"]}),
    "blockedBy, with only": (pod(gpu=1), {"only": "gpu", "blockedBy": ["resources"]}),
    "blockedBy, with pending": (NOWHERE, {"pending": True, "blockedBy": ["affinity"]}),
    "a nodeName is the eligible set": (BYPASS, {"only": "cheap-1"}),
    "sets by selector, pool, negation and union": (
        PLAIN,
        {"only": [{"pool": "general"}, "accel-1"], "never": {"not": "eks.amazonaws.com/capacityType!=SPOT"}},
    ),
}
FAILS = {
    "never": (
        BLANKET,
        {"never": "spot"},
        "can land on the pool cheap",
        "tolerates every taint",
        "no node affinity",
    ),
    "never, by preference alone": (
        WISHFUL,
        {"never": "spot"},
        "a preference forbids nothing",
        "tolerates spot=*",
    ),
    "never, by landing nowhere": (NOWHERE, {"never": "spot"}, "can land nowhere", "needs disk=tape, from"),
    "never, when rejected": (INVALID, {"never": "spot"}, "is rejected, so", "Equals"),
    "never, when gated": (GATED, {"never": "spot"}, "scheduling gate"),
    "never, by nodeName": (BYPASS, {"never": "spot"}, "nodeName bypasses the scheduler"),
    "never, through an ORed term": (
        pod(tolerations=[SPOT_TAINT], affinity=required(ON_DEMAND, SPOT)),
        {"never": "spot"},
        "one of 2 that are ORed, eks.amazonaws.com/capacityType In [SPOT], from",
    ),
    "never, through admission": (pod(gpu=1), {"never": "gpu"}, "from admission"),
    "only": (BLANKET, {"only": "gpu"}, "pool general, against 'only: gpu'"),
    "only, by landing nowhere": (pod(gpu=3), {"only": "gpu"}, "Insufficient nvidia.com/gpu"),
    "can": (PLAIN, {"can": "spot"}, "cannot land on spot", "nothing tolerates spot=true:NoSchedule"),
    "can, of each item": (PLAIN, {"can": ["general", "gpu"]}, "cannot land on gpu"),
    "covers": (
        pod(nodeSelector={"kubernetes.io/hostname": "general-1"}),
        {"covers": "general"},
        "general (general-2)",
    ),
    "prefers, on a tie": (pod(tolerations=[SPOT_TAINT]), {"prefers": "general"}, "ties with cheap"),
    "prefers, when it loses": (WISHFUL, {"prefers": "spot"}, "scores below general"),
    "prefers, when not eligible": (PLAIN, {"prefers": "spot"}, "cannot land on spot"),
    "pending": (PLAIN, {"pending": True}, "against 'pending: true'"),
    "pending, when rejected": (INVALID, {"pending": True}, "is rejected"),
    "pending, when gated": (GATED, {"pending": True}, "scheduling gate"),
    "rejected": (PLAIN, {"rejected": "x"}, "is admitted, and should be rejected"),
    "rejected, for another reason": (INVALID, {"rejected": "quota"}, "does not contain 'quota'"),
    "blockedBy taint": (
        pod(tolerations=[SPOT_TAINT], affinity=required(ON_DEMAND)),
        {"never": "spot", "blockedBy": ["taint"]},
        "not by the taint check",
    ),
    "blockedBy affinity": (PLAIN, {"never": "spot", "blockedBy": ["affinity"]}, "not by the affinity check"),
    "blockedBy, with a nodeName": (BYPASS, {"never": "gpu", "blockedBy": ["taint"]}, "no check blocks it"),
    "xfail, when the rule holds": (PLAIN, {"never": "spot", "xfail": "known"}, "marked xfail (known)"),
}


@pytest.mark.parametrize("case", HOLDS.values(), ids=HOLDS)
def test_holds(findings, case):
    [finding] = findings(pods={"w": case[0]}, rules=[case[1]])
    assert (finding.status, finding.exit_code, finding.pods) == ("passed", 0, ["w/p"]), as_text(finding)


@pytest.mark.parametrize("case", FAILS.values(), ids=FAILS)
def test_fails(findings, case):
    [finding] = findings(pods={"w": case[0]}, rules=[case[1]])
    assert (finding.status, finding.exit_code) == ("failed", 1), as_text(finding)
    for part in (f"a.policy.yaml:{finding.line}: the rule", "w/p ", *case[2:]):
        assert part in as_text(finding)


def test_xfail_must_fail_for_every_pod(findings):
    rules = [
        {"name": name, "pods": {"workload": which}, "never": "spot", "xfail": "leak"}
        for name, which in (("one", "bad"), ("both", ["bad", "good"]))
    ]
    one, both = findings(pods={"bad": BLANKET, "good": PLAIN}, rules=rules)
    assert (one.status, one.exit_code) == ("xfailed", 0)
    assert (both.status, both.failures[0].pods) == ("failed", ["good/p"])


def test_pods_that_fail_alike_are_summarised(findings):
    matrix = {"n": {f"v{number}": {} for number in range(40)}}
    [finding] = findings(workloads={"w": {"manifest": BLANKET, "matrix": matrix}}, rules=[{"never": "spot"}])
    assert "each of 40 pods (w[v0]/p, w[v1]/p, w[v2]/p, w[v3]/p and 36 more)" in as_text(finding)
    assert len(as_text(finding).splitlines()) == 4


def test_a_rejected_pod_is_still_selected_by_its_requests(findings):
    half = pod(gpu="500m")
    [finding] = findings(
        pods={"whole": pod(gpu=1), "half": half},
        rules=[{"pods": {"requests": "nvidia.com/gpu"}, "only": "gpu"}],
    )
    assert (finding.status, finding.failures[0].pods) == ("failed", ["half/p"])


def test_requests_are_those_after_admission(findings):
    limits = [{"type": "Container", "default": {"nvidia.com/gpu": 1}}]
    defaults = {
        "apiVersion": "v1",
        "kind": "LimitRange",
        "metadata": {"name": "d"},
        "spec": {"limits": limits},
    }
    rule = {"pods": {"requests": "nvidia.com/gpu"}, "only": "gpu"}
    elsewhere = PLAIN | {"metadata": {"name": "p", "namespace": "other"}}
    [finding] = findings(pods={"defaulted": [defaults, PLAIN], "plain": elsewhere}, rules=[rule])
    assert (finding.status, finding.pods) == ("passed", ["defaulted/p"])


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ({"workload": ["a", "b"]}, ["a/one", "b[x]/two", "b[y]/two"]),
        ({"variant": "y"}, ["b[y]/two"]),
        ({"name": "t*"}, ["b[x]/two", "b[y]/two"]),
        ({"namespace": "ml"}, ["a/one"]),
        ({"labels": "team in (vision)"}, ["a/one"]),
        ({"interruptible": True, "kind": "Pod"}, ["b[x]/two"]),
        ({"role": "worker"}, ["r/trials"]),
        ({"not": {"role": "main"}}, ["r/head", "r/trials", "r/submitter"]),
    ],
)
def test_selecting(findings, selector, expected):
    workloads = {
        "a": {"manifest": pod("one", namespace="ml", labels={"team": "vision"})},
        "b": {"manifest": pod("two"), "matrix": {"m": {"x": {"interruptible": True}, "y": {}}}},
        "r": {"flyte": {"version": "2.0.43", "task": {"ray": {"workers": {"trials": {"replicas": 0}}}}}},
    }
    [finding] = findings(workloads=workloads, rules=[{"pods": selector, "never": "spot"}])
    assert (finding.status, finding.pods) == ("passed", expected)


def test_prefers_says_when_size_or_load_would_overturn_it(findings):
    cluster = {"pools": {"small": {"cpu": 1, "labels": {"a": "1"}}, "large": {"cpu": 64}}}
    slight = preferred({"key": "a", "operator": "Exists"}, weight=1)
    wishes = slight["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"]
    wishes.append(
        {
            "weight": 100,
            "preference": {"matchExpressions": [{"key": "kubernetes.io/os", "operator": "Exists"}]},
        }
    )
    pods = {
        "big": pod(cpu="900m", affinity=slight),
        "tiny": pod(cpu="1m", affinity=slight),
        "firm": pod(affinity=preferred({"key": "a", "operator": "Exists"})),
    }
    [finding] = findings(cluster=cluster, pods=pods, rules=[{"prefers": "small"}])
    assert finding.status == "passed"
    assert list(texts(finding.notes)) == [
        "big/p prefers small, but node size overturns that: the scheduler can pick large",
        "tiny/p prefers small, but load could overturn that in favour of large",
    ]


def test_a_list_of_clusters_runs_the_policy_on_each(findings):
    open_spot = CLUSTER | {"pools": {"general": {}, "cheap": {"spot": True}}}
    found = findings(cluster=[CLUSTER, open_spot], pods={"w": PLAIN}, rules=[{"never": "spot"}])
    assert [(each.cluster, each.status) for each in found] == [("inline-1", "passed"), ("inline-2", "failed")]
