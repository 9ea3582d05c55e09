import shutil

import pytest
from jsonschema import Draft7Validator

from placeproof.commands.init import run as first
from placeproof.data import plain
from placeproof.engine.suite import load_cases
from placeproof.files import documents
from placeproof.policy import schema
from support import CLUSTER, DATA, ROOT, SPOT_TAINT, pod, thing, write
from support.command import call

EXAMPLE = DATA / "example"
STEADY = "non-interruptible pods never land on spot"


@pytest.fixture
def init(engine, tmp_path, monkeypatch):
    """Runs it in this process. Returns what it said, and each rule's status."""
    monkeypatch.chdir(tmp_path)

    def start(**given):
        said = first.init(engine, first.Given(folder=tmp_path / "placement", **given))
        for path in (tmp_path / "placement").glob("*.yaml"):
            Draft7Validator(schema.build()).validate(plain(documents.load(path)[0]))
            assert str(tmp_path) not in path.read_text()
        return "\n".join(said), statuses(engine, tmp_path)

    return start


def statuses(engine, folder):
    """As under --strict."""
    cases = load_cases(folder / "placement" / first.POLICY)
    return {case.name: engine.run(case, strict=True).status for case in cases}


def test_with_no_argument_it_writes_a_policy_that_passes(tmp_path):
    result = call("init", cwd=tmp_path)
    assert result.returncode == 0
    assert "placeproof test placement/placement.policy.yaml" in result.stdout
    assert "4 passed" in call("test", "--strict", cwd=tmp_path).stdout
    folder = tmp_path / "placement"
    assert (folder / schema.FILE_NAME).read_text() == schema.text()
    for name in (first.POLICY, first.CLUSTER):
        assert (folder / name).read_text().startswith(f"# yaml-language-server: $schema={schema.FILE_NAME}\n")


@pytest.mark.parametrize("name", [first.POLICY, first.CLUSTER])
def test_it_overwrites_nothing(tmp_path, name):
    mine = write(tmp_path / name, "mine")
    result = call("init", ".", cwd=tmp_path)
    assert (result.returncode, mine.read_text(), list(tmp_path.iterdir())) == (2, "mine", [mine])


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["--values", "absent.yaml"], "absent.yaml does not exist"),
        (["--flyte-version", "new"], "'new' is not a Flyte version"),
        (["-f", "-"], "Save it to a file first"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, arguments, phrase):
    result = call("init", *arguments, cwd=tmp_path, stdin="")
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])
    assert phrase in result.stderr


def test_the_rules_follow_the_user_s_own_files(init, engine, tmp_path):
    for name in ("values.yaml", "cluster.yaml"):
        shutil.copy(EXAMPLE / name, tmp_path)
    _, found = init(values=["values.yaml"], cluster="cluster.yaml", flyte_version="2.0.43")
    assert list(found.values()) == ["passed"] * 6
    values = tmp_path / "values.yaml"
    values.write_text(values.read_text().replace("[ON_DEMAND]", "[ON_DEMAND, SPOT]"))
    assert "failed" in statuses(engine, tmp_path).values()


def test_values_alone_get_a_guessed_cluster_and_are_told_so(init):
    said, found = init(values=[str(shutil.copy(EXAMPLE / "values.yaml", "."))])
    assert set(found.values()) == {"passed"}
    assert "cluster.yaml is a guess" in said
    assert "Flyte 2.0.43 is assumed" in said


def test_pods_that_reach_spot_are_an_xfail(init, tmp_path):
    write(tmp_path / "open.yaml", {"provider": "eks", "pools": {"general": {}, "cheap": {"spot": True}}})
    said, found = init(flyte_version="2.0.43", cluster="open.yaml")
    assert found[STEADY] == "xfailed"
    assert f"xfail: {STEADY}: today it can land on the pool cheap" in said


def test_manifests_get_a_rule_each_and_the_odd_ones_stand_out(init, tmp_path):
    write(tmp_path / "nodes.yaml", CLUSTER)
    pods = (
        pod("web"),
        pod("batch", tolerations=[SPOT_TAINT]),
        pod("blanket", tolerations=[{"operator": "Exists"}]),
        pod("lost", nodeSelector={"no": "such"}),
        pod("queued", schedulerName="volcano"),
    )
    write(tmp_path / "k8s" / "pods.yaml", pods)
    said, found = init(manifests=["k8s"], cluster="nodes.yaml")
    assert {name for name, status in found.items() if status != "passed"} == {
        "app/blanket should never land on spot",
        "app/blanket should stay off GPU nodes",
        "app/lost should land somewhere",
    }
    assert set(found.values()) == {"passed", "xfailed"}
    assert {"app/web never lands on spot", "app/web lands where it does today"} <= set(found)
    assert STEADY not in found
    assert "app/queued cannot be judged" in said


def test_the_working_directory_as_manifests_does_not_take_in_the_new_files(init, tmp_path):
    write(tmp_path / "pod.yaml", pod(nodeSelector={"disk": "ssd"}, cpu="40"))
    assert init(manifests=["."])[1] == {"app/p lands where it does today": "passed"}


def test_a_cluster_alone_gets_sample_pods_that_fit_it(init):
    _, found = init(cluster=str(shutil.copy(EXAMPLE / "cluster.yaml", ".")))
    assert list(found.values()) == ["passed"] * 3


def test_a_rule_for_one_pod_in_five_is_not_named_for_all_five(init, tmp_path):
    write(tmp_path / "open.yaml", {"provider": "eks", "pools": {"general": {}, "cheap": {"spot": True}}})
    careful = pod("careful", nodeSelector={"eks.amazonaws.com/capacityType": "ON_DEMAND"})
    write(tmp_path / "pods.yaml", (careful, *(pod(f"p{number}") for number in range(4))))
    _, found = init(manifests=["pods.yaml"], cluster="open.yaml")
    assert {name: status for name, status in found.items() if "spot" in name} == {
        "app/careful never lands on spot": "passed",
        "these 4 pods should never land on spot: app/p0, app/p1, app/p2 and 1 more": "xfailed",
    }


def test_rules_for_a_karpenter_cluster_hold_when_they_are_tested(init, tmp_path):
    capacity = {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["spot", "on-demand"]}
    pool = thing(
        "NodePool", "any", "karpenter.sh/v1", spec={"template": {"spec": {"requirements": [capacity]}}}
    )
    write(tmp_path / "nodes.yaml", {"nodes": [pool], "pools": {"any": {"cpu": 8, "memory": "32Gi"}}})
    zoned = pod(
        "zoned", nodeSelector={"karpenter.sh/capacity-type": "on-demand", "kubernetes.io/arch": "arm64"}
    )
    write(tmp_path / "pods.yaml", (pod("web"), zoned))
    _, found = init(manifests=["pods.yaml"], cluster="nodes.yaml")
    assert found["app/web should never land on spot"] == "xfailed"
    assert set(found.values()) == {"passed", "xfailed"}


def test_what_cannot_be_read_is_ignored_by_name_and_no_rule_speaks_for_it(init, tmp_path):
    write(tmp_path / "nodes.yaml", CLUSTER)
    mystery = thing("Mystery", "m", "example.com/v1", spec={"tolerations": [SPOT_TAINT]})
    write(tmp_path / "pods.yaml", (pod("web"), mystery))
    said, found = init(manifests=["pods.yaml"], cluster="nodes.yaml")
    assert set(found.values()) == {"passed"}
    assert STEADY not in found
    assert "1 object could not be judged" in said
    assert "kind: Mystery" in (tmp_path / "placement" / first.POLICY).read_text()


def test_an_assumption_is_confirmed_by_its_file_in_a_folder_that_is_new(init, tmp_path):
    write(tmp_path / "nodes.yaml", CLUSTER)
    shutil.copy(DATA / "traps/defaults/argo-parameter-with-no-entrypoint/app.yaml", tmp_path)
    _, found = init(manifests=["app.yaml"], cluster="nodes.yaml")
    assert set(found.values()) == {"passed"}
    assert "doubt: assumed-parameter" in (tmp_path / "placement" / first.POLICY).read_text()


def test_polyaxon_s_presets_get_rules_for_every_order(init, tmp_path):
    shutil.copytree(ROOT / "policies" / "polyaxon" / "presets", tmp_path / "presets")
    shutil.copy(ROOT / "policies" / "polyaxon" / "broken" / "toleration-only.yaml", tmp_path)
    _, found = init(
        presets=["presets", "toleration-only.yaml"], cluster=str(shutil.copy(EXAMPLE / "cluster.yaml", "."))
    )
    assert found["GPU pods land only on GPU nodes"] == "passed"
    assert found["pods with no GPU stay off GPU nodes"] == "xfailed"
