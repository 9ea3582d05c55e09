"""A rule passes only if it holds however the guesses about nodes turn out."""

from dataclasses import replace

import pytest

from placeproof.engine.suite import load_cases
from support import pod, policy, write
from support.explain import required
from support.nodes import node, node_pool

ZONE, ARCH = "topology.kubernetes.io/zone", "kubernetes.io/arch"
TYPE, PRODUCT = "node.kubernetes.io/instance-type", "nvidia.com/gpu.product"
NODE_POOL, CAPACITY = "karpenter.sh/nodepool", "karpenter.sh/capacity-type"
TAINTS = ["spot=true:NoSchedule"]
GPUS = {"nvidia.com/gpu": 1}
NEVER, CAN = {"never": "spot"}, {"can": "general"}
SPREAD = [{"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}}]


def pools(general=None, cheap=None, provider="eks"):
    return {
        "provider": provider,
        "pools": {"general": general or {}, "cheap": {"spot": True} | (cheap or {})},
    }


def asking(**requests):
    return pod(containers=[{"name": "main", "image": "app", "resources": {"limits": requests}}])


def affine(*expressions, **keys):
    return pod(affinity=required(list(expressions)), **keys)


def dump(*items, **keys):
    return {"nodes": [{"apiVersion": "v1", "kind": "List", "items": list(items)}], **keys}


LARGE = {"cpu": 64, "memory": "512Gi", "resources": {"ephemeral-storage": "1Ti"}}
STEADY = node("steady", {ZONE: "a"}, size={"cpu": "64", "nvidia.com/gpu": "1"})
SPOT = {"eks.amazonaws.com/capacityType": "SPOT", "eks.amazonaws.com/nodegroup": "cheap"}
KARPENTER = node("k", {NODE_POOL: "default", CAPACITY: "on-demand"})
TAINTED_SPOT = node("s", SPOT, taints=TAINTS)
ON_DEMAND_ONLY = node_pool("default", {CAPACITY: ["on-demand"]})

# Each case: the pod, the rule, a cluster on which the rule rests on a guess, one that states the fact, and
# some words of the reason.
CASES = {
    "cpu": (asking(cpu=32), NEVER, pools(LARGE), pools(LARGE, {"cpu": 16}), "cheap: {cpu: 32}"),
    "cpu behind a taint": (asking(cpu=32), NEVER, pools(LARGE), pools(LARGE, {"taints": TAINTS}), "cpu"),
    "memory": (asking(memory="100Gi"), NEVER, pools(LARGE), pools(LARGE, {"memory": "64Gi"}), "memory"),
    "disk": (
        asking(**{"ephemeral-storage": "200Gi"}),
        NEVER,
        pools(LARGE),
        pools(LARGE, {"resources": {"ephemeral-storage": "100Gi"}}),
        "resources: {ephemeral-storage",
    ),
    "only": (
        asking(cpu=32),
        {"only": "general"},
        pools(LARGE),
        pools(LARGE, {"cpu": 8}),
        "cpu is a guess (16)",
    ),
    "a size with no unit": (
        asking(memory="8Gi"),
        NEVER,
        pools({}, {"memory": 64}),
        pools({}, {"memory": "4Gi"}),
        "Check the unit",
    ),
    "can, on a default size": (asking(cpu=12), CAN, pools(), pools({"cpu": 16}), "could be kept off"),
    "covers, on a default size": (asking(cpu=12), {"covers": "general"}, pools(), pools(LARGE), "cpu"),
    "a zone": (
        pod(nodeSelector={ZONE: "b"}),
        NEVER,
        pools({"zones": ["b"]}),
        pools({"zones": ["b"]}, {"zones": ["c"]}),
        "zones: [ZONE]",
    ),
    "can, on an invented zone": (
        pod(nodeSelector={ZONE: "zone-a"}),
        CAN,
        pools(),
        pools({"zones": ["zone-a"]}),
        ZONE,
    ),
    "can, on having a zone at all": (
        pod(topologySpreadConstraints=SPREAD),
        CAN,
        pools(provider="none"),
        pools(provider="eks"),
        "zones: []",
    ),
    "a set by zone": (
        pod(nodeSelector={"placeproof/pool": "cheap"}),
        {"never": f"{ZONE}=b"},
        pools({"zones": ["b"]}),
        pools({"zones": ["b"]}, {"zones": ["c"]}),
        ZONE,
    ),
    "an instance type": (
        pod(nodeSelector={TYPE: "m5.large"}),
        NEVER,
        pools({"labels": {TYPE: "m5.large"}}),
        pools({"labels": {TYPE: "m5.large"}}, {"labels": {TYPE: "c5.large"}}),
        TYPE,
    ),
    "can, on a missing label": (
        affine((TYPE, "NotIn", "t3.micro")),
        CAN,
        pools(),
        pools({"labels": {TYPE: "a"}}),
        TYPE,
    ),
    "a GPU's product": (
        pod(gpu=1, nodeSelector={PRODUCT: "A100"}),
        NEVER,
        pools({"resources": GPUS, "labels": {PRODUCT: "A100"}}, {"resources": GPUS}),
        pools({"resources": GPUS, "labels": {PRODUCT: "A100"}}),
        PRODUCT,
    ),
    "blockedBy affinity": (
        pod(nodeSelector={ZONE: "b"}),
        NEVER | {"blockedBy": "affinity"},
        pools({"zones": ["b"]}, {"taints": TAINTS}),
        pools({"zones": ["b"]}, {"taints": TAINTS, "zones": ["c"]}),
        ZONE,
    ),
    "pending, on a label": (
        pod(nodeSelector={ZONE: "b"}),
        {"pending": True},
        pools({"zones": ["a"]}),
        pools({"zones": ["a"]}, {"zones": []}),
        ZONE,
    ),
    "prefers": (
        pod(
            affinity={
                "nodeAffinity": {
                    "preferredDuringSchedulingIgnoredDuringExecution": [
                        {
                            "weight": 9,
                            "preference": {
                                "matchExpressions": [{"key": ZONE, "operator": "In", "values": ["b"]}]
                            },
                        }
                    ]
                }
            }
        ),
        {"prefers": "general"},
        pools({"zones": ["b"]}),
        pools({"zones": ["b"]}, {"zones": ["c"]}),
        ZONE,
    ),
    "an architecture beside Arm nodes": (
        pod(nodeSelector={ARCH: "arm64"}),
        NEVER,
        dump(node("arm", {ARCH: "arm64"}), pools={"cheap": {"spot": True}}),
        dump(node("arm", {ARCH: "arm64"}), pools={"cheap": {"spot": True, "labels": {ARCH: "amd64"}}}),
        ARCH,
    ),
    "a GPU label and no GPU": (
        pod(gpu=1),
        NEVER,
        dump(STEADY, node("s", SPOT | {PRODUCT: "T4"})),
        dump(STEADY, node("s", SPOT)),
        "device plugin",
    ),
    "a NodePool that could start spot": (
        pod(),
        NEVER,
        dump(KARPENTER, TAINTED_SPOT),
        dump(KARPENTER, TAINTED_SPOT, ON_DEMAND_ONLY),
        "lack its NodePool, default",
    ),
    "a tainted NodePool that is missing": (
        pod(),
        NEVER,
        dump(STEADY, KARPENTER, TAINTED_SPOT),
        dump(STEADY, node("k", {NODE_POOL: "default", CAPACITY: "spot"}, taints=TAINTS)),
        "kubectl get nodepools",
    ),
    "a pool named spot": (
        pod(),
        {"only": "onDemand"},
        {"pools": {"spot": {}, "other": {"spot": True, "taints": TAINTS}}},
        {"pools": {"base": {}, "other": {"spot": True, "taints": TAINTS}}},
        "spot: true",
    ),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_rule_that_rests_on_a_guess_is_unproven_until_the_fact_is_stated(findings, case):
    item, rule, guessed, stated, words = case
    [doubted] = findings(cluster=guessed, pods={"w": item}, rules=[rule])
    assert doubted.status == "unproven"
    assert doubted.exit_code == 2
    assert words in doubted.detail
    assert all(note.at.line for note in doubted.unproven)
    [proven] = findings(cluster=stated, pods={"w": item}, rules=[rule])
    assert proven.status == "passed", proven.detail


@pytest.mark.parametrize(
    ("item", "rule"),
    [
        (asking(cpu=2, memory="4Gi"), CAN),
        (pod(nodeSelector={ARCH: "amd64", "kubernetes.io/os": "linux"}), {"covers": "all"}),
        (asking(cpu=128), {"pending": True}),
        (asking(cpu=32), NEVER | {"blockedBy": "resources"}),
        (pod(nodeSelector={"eks.amazonaws.com/capacityType": "ON_DEMAND"}, cpu=32), NEVER),
    ],
    ids=["a small pod", "the usual system", "pending", "blockedBy resources", "a selector decides"],
)
def test_a_guess_that_the_result_does_not_depend_on_changes_nothing(findings, item, rule):
    general = {} if "can" in rule else {"cpu": 64}
    [finding] = findings(cluster=pools(general), pods={"w": item}, rules=[rule])
    assert finding.status == "passed", finding.detail


def test_a_failure_is_not_softened_by_a_guess(findings):
    [finding] = findings(cluster=pools(LARGE), pods={"big": asking(cpu=32), "small": pod()}, rules=[NEVER])
    assert finding.status == "failed"


def test_an_xfail_does_not_absorb_a_guess(findings):
    [finding] = findings(cluster=pools(LARGE), pods={"w": asking(cpu=32)}, rules=[NEVER | {"xfail": "open"}])
    assert finding.status == "unproven"


def test_too_many_guessed_labels_are_not_sampled(findings):
    keys = [f"nvidia.com/gpu.{number}" for number in range(7)]
    item = affine(*((key, "DoesNotExist") for key in keys))
    [finding] = findings(cluster=pools({"resources": GPUS}), pods={"w": item}, rules=[CAN])
    assert "over 64 combinations" in finding.detail


def test_a_listing_proves_neither_can_nor_pending(findings, tmp_path):
    write(tmp_path / "nodes.txt", "NAME STATUS ROLES AGE VERSION LABELS\nn1 Ready <none> 1d v1.34.0 a=b\n")
    pods = {"plain": pod(), "chip": asking(**{"aws.amazon.com/neuron": 1})}
    rules = [{"pods": {"workload": "plain"}, "can": "all"}, {"pods": {"workload": "chip"}, "pending": True}]
    can, pending = findings(cluster="nodes.txt", pods=pods, rules=rules)
    assert can.status == "unproven"
    assert "taints" in can.detail
    assert pending.status == "unproven"


@pytest.mark.parametrize(
    ("cluster", "rule", "code"),
    [
        (pools({}, {"taints": TAINTS}), {"never": "placeproof/pool in (cheap,dear)"}, "unmatched-value"),
        (pools({}, {"taints": TAINTS}), {"pods": {"labels": "app in (a,bb)"}, **NEVER}, "unmatched-value"),
    ],
)
def test_a_likely_slip_in_a_set_is_a_warning(findings, cluster, rule, code):
    [finding] = findings(cluster=cluster, pods={"w": pod(labels={"app": "a"})}, rules=[rule])
    assert finding.status == "passed"
    assert [note.code for note in finding.notes if note.lead == "warning"] == [code]


@pytest.mark.parametrize(
    ("cpu", "rule", "expected"),
    [
        (6, NEVER, "unproven"),
        (8, CAN, "unproven"),
        (6, CAN, "passed"),
        (6, {"never": "tainted"}, "passed"),
    ],
)
def test_a_rule_cannot_rest_on_the_guessed_size_of_a_pod(engine, tmp_path, cpu, rule, expected):
    sizes = {"general": {"cpu": 8}, "cheap": {"spot": True, "cpu": 4}, "tainted": {"taints": TAINTS}}
    path = write(tmp_path / "a.policy.yaml", policy({"pools": sizes}, {"w": pod(cpu=cpu)}, rules=[rule]))
    [case] = load_cases(path)
    pods = [replace(one, template=replace(one.template, size_is_guessed=True)) for one in case.world.pods]
    assert engine.check(replace(case.plan, candidates=pods)).status == expected
