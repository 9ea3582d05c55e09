"""What users stored with a release still opens whole, and gives the results that it gave."""

import json

import pytest

from placeproof.engine.suite import load_cases
from placeproof.pools import read_cluster
from support import DATA

RELEASED = DATA / "released" / "fc27454"
STATUSES = json.loads((RELEASED / "json" / "statuses.json").read_text())


def test_every_released_policy_has_its_results_recorded():
    paths = {path.relative_to(RELEASED).as_posix() for path in RELEASED.rglob("*.policy.yaml")}
    assert paths == STATUSES.keys()


@pytest.mark.parametrize("name", STATUSES)
def test_a_released_policy_gives_the_same_results(engine, name):
    findings = [engine.run(case) for case in load_cases(RELEASED / name)]
    assert sorted([finding.name, finding.cluster, finding.status] for finding in findings) == STATUSES[name]


def test_the_released_snapshot_opens_whole():
    cluster = read_cluster(str(RELEASED / "snapshot.yaml"))
    assert cluster.kubernetes == "1.34"
    assert [node.name for node in cluster.nodes] == ["general-1", "gpu-1", "gpu-2", "gpu-3"]
    assert len(cluster.objects) == 12
    assert len(cluster.running) == 2
    assert len(cluster.pending) == 1
