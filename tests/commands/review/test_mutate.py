import json
import re
import shutil

import pytest

from placeproof.commands.mutate import mutants, report
from placeproof.commands.mutate import run as mutate
from placeproof.engine.suite import load_cases
from placeproof.files import search
from support import CLUSTER, DATA, ROOT, SPOT_TAINT, pod, policy, texts, write
from support.command import call

TWO_POOLS = {**CLUSTER, "pools": {name: CLUSTER["pools"][name] for name in ("general", "cheap")}}
ON_DEMAND = {"eks.amazonaws.com/capacityType": "ON_DEMAND"}
ANYWHERE = [{"can": "all"}]


def requiring(*expressions):
    terms = [{"matchExpressions": [{"key": k, "operator": "In", "values": [v]} for k, v in expressions]}]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


@pytest.fixture
def score(engine, tmp_path):
    def of(**keys):
        if keys:
            write(tmp_path / "a.policy.yaml", policy(**keys))
        cases = mutate.load(search.policies([tmp_path]), engine.options)
        assert [each for each in map(engine.run, cases) if each.exit_code] == []
        return mutate.run(engine, cases)

    return of


def kinds(found):
    return sorted(survivor.mutation.kind for survivor in found.survivors)


def test_pasting_the_suggested_rules_mends_a_weakened_policy(tmp_path, score):
    file = shutil.copytree(DATA / "example", tmp_path, dirs_exist_ok=True) / "union.policy.yaml"
    file.write_text(weak := file.read_text().partition("  - name: interruptible pods use only spot")[0])
    result = call("mutate", "--check", cwd=tmp_path)
    assert result.returncode == 1
    assert file.read_text() == weak
    assert "no rule speaks of these pods: task[thrifty,cpu], task[thrifty,gpu], tune/head" in result.stdout
    assert "no rule speaks of these pools of cluster.yaml: general, accel" in result.stdout
    assert "trying 33 mutants" in result.stderr
    assert re.search(r"\nJudged \d+ pods on 4 pools; 0 objects were not judged.\n$", result.stdout)
    file.write_text(weak + "".join(re.findall(r"(?m)^  - name: .*\n(?:    .*\n)+", result.stdout)))
    assert score().survivors == []


ZONED = {**TWO_POOLS, "pools": {**TWO_POOLS["pools"], "general": {"count": 2, "zones": ["a", "b"]}}}
WEAK = {
    "a selector": (
        TWO_POOLS,
        pod(tolerations=[SPOT_TAINT], nodeSelector=ON_DEMAND),
        ["selector-dropped", "selector-preferred"],
    ),
    "a taint": (TWO_POOLS, pod(), ["blanket-toleration", "taint-removed", "taint-softened"]),
    "a toleration": (TWO_POOLS, pod(tolerations=[SPOT_TAINT] * 2), ["toleration-removed"]),
    "part of a pool": (
        ZONED,
        pod(affinity=requiring(("topology.kubernetes.io/zone", "a"), *ON_DEMAND.items())),
        ["affinity-dropped", "affinity-preferred", "expression-dropped"],
    ),
    "a pending pod": (
        TWO_POOLS,
        pod(nodeSelector={"no": "such"}),
        ["selector-dropped", "selector-preferred"],
    ),
    "a rejected pod": (TWO_POOLS, pod(tolerations=[SPOT_TAINT, {"operator": "Eq"}]), ["toleration-removed"]),
}


@pytest.mark.parametrize(("cluster", "subject", "expected"), WEAK.values(), ids=WEAK)
def test_each_suggested_rule_holds_and_catches_its_mutant(score, cluster, subject, expected):
    keys = {"cluster": cluster, "pods": {"w": subject, "pinned": pod(nodeName="general-1")}}
    weak = [{"pods": {"workload": "pinned"}, "can": "all"}]
    found = score(**keys, rules=weak)
    assert kinds(found) == expected
    for survivor in found.survivors:
        left = score(**keys, rules=[*weak, survivor.rule]).survivors
        assert survivor.mutation.text not in [each.mutation.text for each in left]


def test_a_guard_that_has_a_twin_changes_nothing_unless_blocked_by_names_it(score):
    keys = {"cluster": TWO_POOLS, "pods": {"w": pod(nodeSelector=ON_DEMAND)}}
    counts = [
        (found.caught, found.inert, found.survived)
        for more in ({}, {"blockedBy": ["affinity"]}, {"blockedBy": ["taint", "affinity"]})
        for found in [score(**keys, rules=[{"never": "spot", **more}])]
    ]
    assert counts == [(0, 5, 0), (2, 3, 0), (5, 0, 0)]


def test_an_xfail_that_starts_to_pass_catches_a_mutant(score):
    found = score(cluster=TWO_POOLS, pods={"w": pod()}, rules=[{"can": "spot", "xfail": "no toleration"}])
    assert (found.caught, found.survivors) == (3, [])


def test_a_softened_taint_still_meets_prefers(score):
    assert kinds(score(cluster=TWO_POOLS, pods={"w": pod()}, rules=[{"prefers": "general"}])) == [
        "taint-softened"
    ]


def test_policies_that_share_a_cluster_share_its_mutants(score, tmp_path):
    write(tmp_path / "cluster.yaml", TWO_POOLS)
    write(tmp_path / "b.policy.yaml", policy("cluster.yaml", {"v": pod()}, rules=[{"never": "spot"}]))
    assert kinds(score(cluster="cluster.yaml", pods={"w": pod()}, rules=ANYWHERE)) == ["blanket-toleration"]


def test_a_suggested_rule_holds_on_every_cluster_of_its_policy(score):
    clusters = [
        {"pools": {f"open-{each}": {}, f"shut-{each}": {"taints": ["a:NoSchedule"]}}, "provider": "eks"}
        for each in "ab"
    ]
    keys = {"cluster": clusters, "pods": {"w": pod()}}
    found = score(**keys, rules=ANYWHERE)
    assert found.survived == 6
    rules = {each.rule["name"]: each.rule for each in found.survivors}
    assert score(**keys, rules=[*ANYWHERE, *rules.values()]).survivors == []


def test_clusters_that_disagree_get_a_rule_for_one_alone(score):
    shut = {"taints": ["a:NoSchedule"]}
    clusters = [{"provider": "eks", "pools": each} for each in ({"x": {}, "y": shut}, {"x": shut, "y": {}})]
    found = score(cluster=clusters, pods={"w": pod()}, rules=ANYWHERE)
    assert [each["holdsOnEveryCluster"] for each in report.as_json(found, {})["survivors"]] == [False] * 6
    assert "a policy for inline-2 alone" in report.as_text(found, {"backend": ""})


def test_a_pod_that_no_rule_names_and_that_cannot_be_judged_is_noted(score):
    pods = {"w": pod(), "queued": pod(schedulerName="my-scheduler")}
    found = score(cluster=TWO_POOLS, pods=pods, rules=[{"pods": {"workload": "w"}, "only": "general"}])
    assert (found.survivors, found.silences[0].pods) == ([], ["queued/p"])
    assert "queued/p cannot be judged" in texts(found.notes)[0]


def test_a_mutant_leaves_its_original_alone(tmp_path):
    subject = pod(
        tolerations=[SPOT_TAINT], nodeSelector=ON_DEMAND, affinity=requiring(("a", "b"), ("c", "d"))
    )
    [case] = load_cases(write(tmp_path / "a.policy.yaml", policy(pods={"w": subject}, rules=ANYWHERE)))
    before = json.dumps(case.world.pods[0].manifest)
    made = [json.dumps(broken.manifest) for _, broken in mutants.of_pod(case.world.pods[0])]
    assert len({before, *made}) == 9
    assert json.dumps(case.world.pods[0].manifest) == before


def test_rules_must_pass_first(tmp_path):
    write(tmp_path / "a.policy.yaml", policy(pods={"w": pod()}, rules=[{"only": "spot"}]))
    result = call("mutate", cwd=tmp_path)
    assert result.returncode == 1
    assert "the rule 'only: spot' failed" in result.stdout
    assert "no mutant was tried" in result.stderr


@pytest.mark.parametrize("library", ["union", "polyaxon"])
def test_the_shipped_policies_leave_no_survivor(engine, library):
    found = mutate.run(engine, mutate.load(search.policies([ROOT / "policies" / library]), engine.options))
    assert not found.survivors, report.as_text(found, engine.ran_on)
    assert found.caught > 20
