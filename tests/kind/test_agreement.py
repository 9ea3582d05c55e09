"""kind is the evidence that the embedded backend tells the truth."""

import pytest

from placeproof.engine import Engine, world
from placeproof.model.scores import STATED, best
from placeproof.options import Options
from placeproof.pools import read_cluster
from support import DATA, pods_from
from support.kind import EXAMPLE, WORKERS, pod

pytestmark = pytest.mark.kind


@pytest.fixture(scope="module")
def kind():
    with Engine(Options.resolve()) as engine:
        yield engine


@pytest.fixture(scope="module")
def embedded():
    with Engine(Options.resolve(backend="embedded")) as engine:
        yield engine


def answers(engine, cluster, pods):
    verdicts = engine.reaches(cluster, pods, checks=True, scores=True)
    return {
        each.id: {
            "outcome": verdict.outcome,
            "eligible": sorted(verdict.likely),
            "pools": verdict.likely_pools,
            "message": verdict.message,
            "checks": verdict.checks,
            "preferred": verdict.scores and best(verdict.scores, STATED),
        }
        for each, verdict in zip(pods, verdicts, strict=True)
    }


@pytest.mark.parametrize(
    ("cluster", "spot"), [(WORKERS, "spot-1"), (EXAMPLE, "cheap-1")], ids=["kind config", "Cluster"]
)
def test_both_backends_give_the_same_answers(kind, embedded, cluster, spot):
    given = world.from_files(str(cluster), [str(DATA / "kind" / "pods.yaml")])
    pods = [*given.pods, *world.from_policy(DATA / "example" / "union.policy.yaml")[0].pods]
    cluster = given.cluster
    found = answers(kind, cluster, pods)
    assert found == answers(embedded, cluster, pods)
    assert (kind.ran_on["backend"], embedded.ran_on["backend"]) == ("kind", "embedded")

    everywhere = set(cluster.by_name)
    refusing = {
        check
        for each in found.values()
        for check, nodes in (each["checks"] or {}).items()
        if nodes != everywhere
    }
    assert refusing >= {"taint", "affinity", "resources", "volumes", "spread", "podAffinity"}
    by_name = {pod_id.partition("/")[0]: each for pod_id, each in found.items()}
    assert by_name["tolerates-all"]["eligible"] == sorted(everywhere)
    assert by_name["prefers-spot"]["preferred"] == {spot}
    assert by_name["claims"]["eligible"] == ["general-1"]
    assert by_name["misspelt"]["outcome"] == "rejected"


def test_a_refusal_from_the_hosts_size_says_so(kind):
    cluster = read_cluster(str(WORKERS))
    huge = pods_from([pod("huge", {"resources": {"requests": {"cpu": "100000"}}})])
    [verdict] = kind.reaches(cluster, huge)
    assert verdict.outcome == "unschedulable"
    assert "Insufficient cpu" in verdict.message
    assert "the host's CPU and memory" in verdict.message
