"""What users stored with a release still opens whole, and gives the results that it gave."""

import json
import shutil

import pytest

from placeproof.engine.suite import load_cases
from placeproof.pools import read_cluster
from support import DATA
from support.git import edit

RELEASED = DATA / "released"
STATUSES = {
    f"{path.parents[1].name}/{name}": statuses
    for path in sorted(RELEASED.glob("*/json/statuses.json"))
    for name, statuses in json.loads(path.read_text()).items()
}
# These compare alternatives in one policy. The changelog's upgrade step is `isolated`, on this workload.
NEED_ISOLATED = {
    "aee2d80/policies/reserved/reserved.policy.yaml": "job",
    "aee2d80/policies/union/any-task/own-tolerations.policy.yaml": "task",
}


def test_every_released_policy_has_its_results_recorded():
    paths = {path.relative_to(RELEASED).as_posix() for path in RELEASED.rglob("*.policy.yaml")}
    assert paths == STATUSES.keys()


def statuses(engine, path):
    findings = [engine.run(case) for case in load_cases(path)]
    return sorted([finding.name, finding.cluster, finding.status] for finding in findings)


@pytest.mark.parametrize("name", [name for name in STATUSES if name not in NEED_ISOLATED])
def test_a_released_policy_gives_the_same_results(engine, name):
    assert statuses(engine, RELEASED / name) == STATUSES[name]


@pytest.mark.parametrize("name", NEED_ISOLATED)
def test_the_upgrade_step_gives_the_same_results(engine, tmp_path, name):
    path = shutil.copytree(RELEASED, tmp_path / "released") / name
    assert statuses(engine, path) != STATUSES[name]
    workload = f"\n  {NEED_ISOLATED[name]}:\n"
    edit(path, workload, f"{workload}    isolated: true\n")
    assert statuses(engine, path) == STATUSES[name]


def test_the_released_snapshot_opens_whole():
    cluster = read_cluster(str(RELEASED / "fc27454" / "snapshot.yaml"))
    assert cluster.kubernetes == "1.34"
    assert [node.name for node in cluster.nodes] == ["general-1", "gpu-1", "gpu-2", "gpu-3"]
    assert len(cluster.objects) == 12
    assert len(cluster.running) == 2
    assert len(cluster.pending) == 1
