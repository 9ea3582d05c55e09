"""The names that a pytest user imports, and the assertions of a Placement."""

import subprocess
import sys

import pytest

from placeproof import InputError, Unproven
from support import CLUSTER, SPOT_TAINT, pod, thing, write

TOLERANT = pod(tolerations=[SPOT_TAINT])


@pytest.fixture
def cluster(placeproof):
    return placeproof.cluster(CLUSTER)


@pytest.mark.parametrize(
    ("name", "holds", "breaks", "said"),
    [
        ("assert_never", "gpu", "spot", "can land on the pool cheap"),
        ("assert_only", ["general", "cheap"], "general", "can land on the pool cheap"),
        ("assert_can", {"pool": "cheap"}, "gpu", "cannot land on gpu"),
    ],
)
def test_an_assertion_holds_and_breaks_as_a_rule_does(cluster, name, holds, breaks, said):
    check = getattr(cluster.where(TOLERANT), name)
    check(holds)
    with pytest.raises(AssertionError, match=said):
        check(breaks)


def test_a_pod_that_lands_nowhere_does_not_meet_never(cluster):
    with pytest.raises(AssertionError, match="can land nowhere"):
        cluster.where(pod(nodeSelector={"no": "such"})).assert_never("spot")


def test_a_misspelt_set_is_an_error(cluster):
    with pytest.raises(InputError, match="Did you mean 'spot'"):
        cluster.where(pod()).assert_never("sopt")


def test_pods_takes_a_workload_s_keys(cluster, tmp_path):
    write(tmp_path / "db" / "pods.yaml", (pod("one"), pod("two", tolerations=[SPOT_TAINT])))
    write(tmp_path / "db" / "kustomization.yaml", {"resources": ["pods.yaml"]})
    one, two = cluster.pods(kustomize=tmp_path / "db")
    assert one.id == "pods/one"
    assert one.role == "main"
    assert one.surely == ["general"]
    assert two.possibly == ["cheap", "general"]


def test_a_loop_over_pods_cannot_pass_on_what_was_not_read(cluster):
    unread = thing("Cache", version="example.com/v1", spec={"replicas": 1, "tolerations": [SPOT_TAINT]})
    with pytest.raises(Unproven, match="Cache"):
        cluster.pods(manifest=[pod(), unread])


@pytest.mark.parametrize("name", ["outcome", "eligible", "pools"])
def test_what_a_guess_decides_cannot_be_read(cluster, name):
    placement = cluster.where(pod(nodeSelector={"topology.kubernetes.io/zone": "somewhere"}))
    assert placement.surely == []
    assert placement.possibly == ["general"]
    with pytest.raises(Unproven, match="zone is not stated"):
        getattr(placement, name)


def test_a_user_s_test_can_be_type_checked(tmp_path):
    source = """
        from placeproof import Cluster, Harness, Placement, Unproven

        def test_database(placeproof: Harness) -> None:
            cluster: Cluster = placeproof.cluster("infra/")
            pods: list[Placement] = cluster.pods(kustomize="apps/db")
            try:
                pods[0].assert_never("spot")
            except Unproven:
                pods[0].assert_nevr("spot")
    """
    write(tmp_path / "test_own.py", source)
    mypy = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "test_own.py"]
    said = subprocess.run(mypy, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert 'test_own.py:9: error: "Placement" has no attribute "assert_nevr"' in said
    assert "Found 1 error" in said


def test_an_unread_maker_of_nodes_leaves_the_pools_open(placeproof):
    machines = thing("MachineDeployment", version="cluster.x-k8s.io/v1beta1")
    [placement] = placeproof.cluster(CLUSTER | {"objects": [machines]}).pods(manifest=pod())
    assert placement.outcome == "schedulable"
    with pytest.raises(Unproven, match="MachineDeployment"):
        _ = placement.pools


def test_a_cluster_must_be_a_path_or_a_dict(placeproof):
    with pytest.raises(InputError, match="Give a path or a dict"):
        placeproof.cluster(None)
