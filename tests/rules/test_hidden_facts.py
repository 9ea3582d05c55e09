"""Knowing less proves nothing more: hide one fact, and a test that did not pass still does not."""

import random
import re
from copy import deepcopy

import pytest

from placeproof.report.findings import as_text
from support import pod, thing

POOLS = ("a", "b", "c")
ZONE = "topology.kubernetes.io/zone"


def random_group(rng, name):
    return {
        "name": name,
        "instanceType": rng.choice(["m5.large", "m5.4xlarge", "m5.16xlarge"]),
        "spot": rng.random() < 0.5,
        "availabilityZones": [rng.choice(["us-east-1a", "us-east-1b"])],
        "labels": {"team": rng.choice("xy")},
        "taints": [{"key": key, "value": "v", "effect": "NoSchedule"} for key in "st" if rng.random() < 0.3],
    }


def random_pod(rng):
    unlike = {"matchExpressions": [{"key": "team", "operator": "NotIn", "values": [rng.choice("xy")]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [unlike]}}
    traits = [
        {"tolerations": [{"key": rng.choice("st"), "operator": "Exists"}]},
        {"nodeSelector": rng.choice([{"team": rng.choice("xy")}, {ZONE: "us-east-1a"}])},
        {"affinity": {"nodeAffinity": required}},
    ]
    spec = {key: value for trait in traits if rng.random() < 0.5 for key, value in trait.items()}
    return pod(cpu=rng.choice(["1", "8", "32"]), **spec)


def rules_for(workload):
    node_sets = [*POOLS, "team=x"]
    assertions = [{key: nodes} for key in ("never", "only", "can", "covers") for nodes in node_sets]
    return [
        {"name": f"{workload} {assertion}", "pods": {"workload": workload}, **assertion}
        for assertion in (*assertions, {"pending": True})
    ]


def hidden(group):
    """Yield the group with each of its facts in turn left to a placeholder that nothing fills."""
    for key in ("instanceType", "availabilityZones", "labels", "taints"):
        yield group | {key: "${HIDDEN}"}
    yield group | {"labels": {"team": "${HIDDEN}"}}


@pytest.mark.parametrize("seed", range(4))
def test_hiding_a_fact_makes_no_test_pass(findings, seed):
    rng = random.Random(seed)
    groups = [random_group(rng, name) for name in POOLS]
    pods = {f"w{number}": random_pod(rng) for number in range(4)}
    rules = [rule for workload in pods for rule in rules_for(workload)]

    def results(groups):
        config = thing("ClusterConfig", version="eksctl.io/v1alpha5", managedNodeGroups=deepcopy(groups))
        config["metadata"]["region"] = "us-east-1"
        return findings(cluster={"nodes": [config]}, pods=pods, rules=rules)

    groups[0]["labels"] = {"team": "x"}  # a set of nodes must not be empty, nor hold every node
    groups[1]["labels"] = {"team": "y"}
    known = results(groups)
    assert {finding.status for finding in known} >= {"passed", "failed"}
    for other in hidden(groups[2]):
        for before, after in zip(known, results([*groups[:2], other]), strict=True):
            # `never` and `only` need the pod to land somewhere, and for that "possibly" is enough.
            is_stranded = any("can land nowhere" in failure.problem for failure in before.failures)
            if before.status != "passed" and not (is_stranded and re.search("never|only", before.name)):
                assert after.status != "passed", f"{other}\n{as_text(before)}"
