import shutil

import pytest
from jsonschema import Draft7Validator

from placeproof.data import plain
from placeproof.engine.suite import load_cases
from placeproof.init import run as first
from placeproof.read import documents
from placeproof.read.formats import schema
from support import CLUSTER, DATA, SPOT_TAINT, pod, run, write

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
    return {case.name: engine.run(case).status for case in load_cases(folder / "placement" / first.POLICY)}


def test_with_no_argument_it_writes_a_policy_that_passes(tmp_path):
    result = run("init", cwd=tmp_path)
    assert result.returncode == 0
    assert "placeproof test placement/placement.policy.yaml" in result.stdout
    assert "4 passed" in run("test", cwd=tmp_path).stdout
    folder = tmp_path / "placement"
    assert (folder / schema.FILE_NAME).read_text() == schema.text()
    for name in (first.POLICY, first.CLUSTER):
        assert (folder / name).read_text().startswith(f"# yaml-language-server: $schema={schema.FILE_NAME}\n")


@pytest.mark.parametrize("name", [first.POLICY, first.CLUSTER])
def test_it_overwrites_nothing(tmp_path, name):
    mine = write(tmp_path / name, "mine")
    result = run("init", ".", cwd=tmp_path)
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
    result = run("init", *arguments, cwd=tmp_path, stdin="")
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])
    assert phrase in result.stderr


def test_the_rules_follow_the_user_s_own_files(init, engine, tmp_path):
    for name in ("values.yaml", "cluster.yaml"):
        shutil.copy(EXAMPLE / name, tmp_path)
    _, found = init(values=["values.yaml"], cluster="cluster.yaml", flyte_version="2.0.43")
    assert list(found.values()) == ["passed"] * 5
    values = tmp_path / "values.yaml"
    values.write_text(values.read_text().replace("[ON_DEMAND]", "[ON_DEMAND, SPOT]"))
    assert statuses(engine, tmp_path)[STEADY] == "failed"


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
        f"{STEADY} (the rest)",
        "pods with no GPU stay off GPU nodes (the rest)",
        "app/lost can land somewhere",
    }
    assert set(found.values()) == {"passed", "xfailed"}
    assert {STEADY, "app/web lands where it does today"} <= set(found)
    assert "app/queued cannot be judged" in said


def test_the_working_directory_as_manifests_does_not_take_in_the_new_files(init, tmp_path):
    write(tmp_path / "pod.yaml", pod(nodeSelector={"disk": "ssd"}, cpu="40"))
    assert init(manifests=["."])[1] == {"app/p lands where it does today": "passed"}


def test_a_cluster_alone_gets_sample_pods_that_fit_it(init):
    _, found = init(cluster=str(shutil.copy(EXAMPLE / "cluster.yaml", ".")))
    assert list(found.values()) == ["passed"] * 3
