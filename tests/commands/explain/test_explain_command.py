"""The real command, and the page that walks through it."""

import json
import re
import shlex
import shutil

import pytest

from placeproof.commands.explain import run as explain
from placeproof.engine import world
from support import DATA, ROOT, write
from support.command import call

INCIDENT, EXAMPLE = DATA / "incident", DATA / "example" / "union.policy.yaml"


def test_the_incident_page_shows_what_the_commands_print(tmp_path):
    folder = shutil.copytree(INCIDENT, tmp_path / "incident")
    page = (ROOT / "docs" / "incident.md").read_text()
    shown = re.findall(r"```console\n\$ placeproof (.*?)\n(.*?)```", page, re.DOTALL)
    assert len(shown) >= 2
    for command, output in shown:
        result = call(*shlex.split(command), cwd=folder)
        assert result.returncode == 0, result.stderr
        # On the page, a line of dots stands for lines that are left out.
        pattern = ".*".join(map(re.escape, output.split("...\n")))
        assert re.fullmatch(pattern, result.stdout, re.DOTALL), result.stdout
    [case] = folder.glob("*.policy.yaml")
    fixed = case.read_text().replace("value: Spot", "value: spot")
    write(folder / "unfixed.policy.yaml", case.read_text().replace("pending: true", "placedOn: gpu-spot"))
    write(folder / "fixed.policy.yaml", fixed.replace("pending: true", "placedOn: gpu-spot"))
    tests = json.loads(call("test", "--json", cwd=folder).stdout)["tests"]
    assert {each["file"].partition(".")[0]: each["status"] for each in tests} == {
        "train": "passed",
        "unfixed": "failed",
        "fixed": "passed",
    }


def test_json_for_a_rejected_pod_from_standard_input():
    case = DATA / "cases" / "unquoted-true"
    result = call(
        "explain",
        "--cluster",
        case / "nodes.yaml",
        "-f",
        "-",
        "--json",
        stdin=(case / "workload.yaml").read_text(),
    )
    [entry] = json.loads(result.stdout)["pods"]
    assert (result.returncode, entry["outcome"], entry["groups"]) == (0, "rejected", [])
    assert "nodeSelector" in entry["message"]


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ([], "there is nothing to judge"),
        ([EXAMPLE, "--pod", "tsak"], "Did you mean 'task'?"),
        (["--cluster", INCIDENT / "snapshot.yaml", "--pod", "ml/trian-0"], "Did you mean 'ml/train-0'?"),
        (["--cluster", EXAMPLE.with_name("cluster.yaml")], "has no pod to explain"),
    ],
)
def test_bad_input_starts_no_cluster(arguments, phrase):
    result = call("explain", *arguments)
    assert result.returncode == 2
    assert phrase in result.stderr
    assert "starting" not in result.stderr


@pytest.mark.parametrize(
    ("patterns", "ids"),
    [
        (["task[steady,gpu]"], ["task[steady,gpu]"]),
        (["tune"], ["tune/head", "tune/trials", "tune/submitter"]),
        (["task[*,cpu]", "*/head"], ["task[steady,cpu]", "task[thrifty,cpu]", "tune/head"]),
    ],
)
def test_pods_are_chosen_by_id_workload_or_glob(patterns, ids):
    assert {pod.id for pod in explain.narrowed(world.from_policy(EXAMPLE)[0], patterns).pods} == set(ids)
