"""`verify`: each real node against its pool."""

import pytest

from support import ROOT, pod, policy, thing
from support.audit import controller, node_pool
from support.running import GPU, POOL, SPOT, listing, node, usual_nodes

EKSCTL = {"eksctl.yaml": (ROOT / "policies/gate/repository/infra/eksctl.yaml").read_text()}
ZONE = "topology.kubernetes.io/zone"


def by_hand(provider="eks", **pools):
    return {
        "cluster.yaml": {
            "apiVersion": "placeproof/v1",
            "kind": "Cluster",
            "provider": provider,
            "pools": pools,
        }
    }


def selecting(**labels):
    return {"app.yaml": controller("Deployment", "web", nodeSelector=labels)}


def test_nodes_that_their_pools_would_give_agree(verify):
    report = verify(EKSCTL, [*usual_nodes(), node("general", 2)])
    assert (report["kinds"], report["agree"]) == ([], {"nodes": 4, "pods": 0})


@pytest.mark.parametrize(
    "real",
    [
        node("general", labels={"unused": "label"}),
        node("general", taints=[{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]),
        node("general", machine="m6a.2xlarge"),
        node("general", **{"vpc.amazonaws.com/pod-eni": "9"}),
        node(
            "lead",
            labels={POOL: None},
            taints=[{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}],
        ),
    ],
)
def test_what_placement_does_not_depend_on_is_no_difference(verify, real):
    assert verify(EKSCTL, [real])["kinds"] == []


@pytest.mark.parametrize(
    ("real", "line", "words"),
    [
        (
            node("cheap", spot=True),
            10,
            "the repository has the taint capacity=spot:NoSchedule, and the cluster does not",
        ),
        (node("general", taints=[SPOT]), 5, "the cluster has the taint capacity=spot:NoSchedule"),
        (node("general", spot=True), 5, "it is spot on the cluster, and not in the repository"),
        (node("cheap", taints=[SPOT]), 7, "it is spot in the repository, and not on the cluster"),
        (node("general", machine="m6i.xlarge", cpu="3920m"), 5, "the cluster offers 3920m cpu"),
        (node("accel", machine="g5.2xlarge", taints=[GPU]), 11, "the cluster offers no nvidia.com/gpu"),
        (node("general", gpus=1), 5, "the cluster offers 1 nvidia.com/gpu, and the repository none"),
        (node("general", labels={"team": "ml"}), 5, "the cluster has the label team=ml"),
    ],
)
def test_a_node_that_differs_is_named_with_the_line_of_its_pool(verify, real, line, words):
    [difference] = verify(EKSCTL | selecting(team="ml"), [real])["differences"]
    assert (difference["kind"], difference["names"]) == ("node-differs", [real["metadata"]["name"]])
    assert words in difference["message"]
    assert (difference["file"], difference["line"]) == ("eksctl.yaml", line)


def test_a_small_difference_in_size_counts_if_a_pod_lies_in_it(verify):
    pools = by_hand(general={"cpu": 8, "memory": "32Gi"})
    assert verify(pools, [node("general")])["kinds"] == []
    assert verify(pools | {"a.yaml": controller("Deployment", "a", cpu="8")}, [node("general")])["kinds"] == [
        "node-differs"
    ]


def test_a_node_that_no_pool_makes_is_unknown(verify):
    [difference] = verify(EKSCTL, [node("extra", spot=True), node("extra", 2, spot=True)])["differences"]
    assert (difference["kind"], difference["names"]) == ("unknown-node", ["extra-1", "extra-2"])
    assert "2 nodes of the pool extra (spot; with no taint)" in difference["message"]


def test_a_guess_that_the_cluster_settles_comes_with_the_line_that_states_it(verify):
    files = by_hand(general={}) | selecting(**{ZONE: "eu-west-1a"})
    report = verify(files, [node("general"), node("general", 2)])
    [settled] = report["settled"]
    assert report["kinds"] == []
    assert (
        settled["state"]
        == "pools: {general: {zones: [eu-west-1a, eu-west-1b], cpu: 7910m, memory: 31200000Ki}}"
    )
    stated = by_hand(general={"zones": ["eu-west-1a", "eu-west-1b"], "cpu": "7910m", "memory": "31200000Ki"})
    again = verify(files | stated, [node("general"), node("general", 2)])
    assert (again["kinds"], again["settled"]) == ([], [])
    assert verify(files | stated, [node("general", 3)])["kinds"] == ["node-differs"]


def test_a_pool_whose_name_is_made_up_is_found_by_its_labels(verify):
    pools = by_hand(
        "none", plain={}, batch={"labels": {"tier": "batch"}, "taints": ["tier=batch:NoSchedule"]}
    )
    report = verify(
        pools,
        [
            node("a", labels={POOL: None}),
            node("b", labels={"tier": "batch"}),
            node("c", gpus=1, labels={POOL: None}),
        ],
    )
    assert [(own["kind"], own["names"]) for own in report["differences"]] == [
        ("node-differs", ["b-1"]),
        ("unknown-node", ["c-1"]),
    ]


def test_a_node_of_another_named_pool_is_unknown_however_alike(verify):
    assert verify(by_hand(general={}), [node("general"), node("extra")])["kinds"] == ["unknown-node"]


def test_zones_and_sizes_that_vary_are_not_settled(verify):
    files = by_hand(general={}, cheap={}) | selecting(**{ZONE: "eu-west-1a"})
    report = verify(files, [node("general"), node("general", 2, cpu="2"), node("cheap")])
    assert [own["state"] for own in report["settled"]] == [
        "pools: {general: {zones: [eu-west-1a, eu-west-1b], memory: 31200000Ki}}",
        "pools: {cheap: {cpu: 7910m, memory: 31200000Ki}}",
    ]


def test_the_code_counts_before_an_older_snapshot(verify):
    drifted = [node("cheap", spot=True)]
    cluster = {"nodes": ["old.yaml", "eksctl.yaml"]}
    files = EKSCTL | {"old.yaml": listing(*drifted), "a.policy.yaml": policy(cluster, {"a": pod()})}
    assert verify(files, drifted)["kinds"] == ["node-differs"]


def test_a_label_that_no_pod_can_tell_from_none_is_no_difference(verify):
    assert (
        verify(EKSCTL | selecting(vendor="nvidia"), [node("general", labels={"vendor": "intel"})])["kinds"]
        == []
    )


def test_a_spot_node_differs_though_no_selector_can_tell(verify):
    key = "karpenter.sh/capacity-type"
    files = EKSCTL | selecting(**{key: "on-demand"})
    assert verify(files, [node("general", labels={key: "spot"})])["kinds"] == ["node-differs"]


def test_a_label_that_only_an_author_may_use_is_compared(verify):
    values = {"plugins": {"k8s": {"interruptible-node-selector": {"tier": "cheap"}}}}
    task = {
        "flyte": {"version": "2.0.43", "values": values, "task": {"cpu": 1}},
        "authorsMaySet": ["interruptible"],
    }
    files = EKSCTL | {"a.policy.yaml": policy("eksctl.yaml", workloads={"task": task})}
    assert verify(files, [node("general", labels={"tier": "cheap"})])["kinds"] == ["node-differs"]


def test_a_node_that_is_starting_is_no_difference(verify):
    unready = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}
    assert verify(EKSCTL, [node("accel", machine="g5.2xlarge", taints=[GPU, unready])])["kinds"] == []


def test_a_startup_taint_of_the_repository_is_no_difference(verify):
    pool = node_pool("default", "m6i")
    real = of_karpenter("m6i.xlarge", "on-demand")
    real["spec"]["taints"] = [{"key": "warming", "effect": "NoSchedule"}]
    assert verify({"pool.yaml": pool}, [real])["kinds"] == ["node-differs"]
    pool["spec"]["template"]["spec"]["startupTaints"] = real["spec"]["taints"]
    assert verify({"pool.yaml": pool}, [real])["kinds"] == []


def of_karpenter(machine, capacity):
    labels = {
        POOL: None,
        "eks.amazonaws.com/capacityType": None,
        "karpenter.sh/nodepool": "default",
        "karpenter.sh/capacity-type": capacity,
    }
    return node("default", machine=machine, labels=labels, cpu="3920m", memory="14800Mi")


@pytest.mark.parametrize(
    ("machine", "capacity", "words"),
    [
        ("m6i.xlarge", "on-demand", ""),
        ("m6i.xlarge", "spot", "it is spot on the cluster"),
        ("c5.xlarge", "on-demand", "the machine type c5.xlarge, which the repository does not allow"),
    ],
)
def test_a_node_of_karpenter_must_be_one_that_its_node_pool_allows(verify, machine, capacity, words):
    report = verify({"pool.yaml": node_pool("default", "m6i", "r6i")}, [of_karpenter(machine, capacity)])
    assert [words in own["message"] for own in report["differences"]] == ([True] if words else [])


def test_a_repository_with_no_pool_makes_no_node(verify):
    report = verify({"note.yaml": thing("ConfigMap"), **selecting()}, [node("general")])
    assert report["kinds"] == ["unknown-node"]
