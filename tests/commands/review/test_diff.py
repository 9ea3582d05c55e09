import json
import shutil
from copy import deepcopy

import pytest

from placeproof.commands.diff import run as diff
from placeproof.commands.diff.report import as_json
from placeproof.engine import Engine
from placeproof.errors import InputError
from placeproof.options import Options
from support import CLUSTER, DATA, SPOT_TAINT, pod, policy, thing, write
from support.command import call
from support.git import commit, edit, git

ON_DEMAND = {"eks.amazonaws.com/capacityType": "ON_DEMAND"}
PODS = {"web": pod("web"), "batch": pod("batch", tolerations=[SPOT_TAINT])}


def pools(**changes):
    """The usual cluster, with some pools' keys changed. None removes a pool."""
    merged = {name: {**CLUSTER["pools"].get(name, {}), **(keys or {})} for name, keys in changes.items()}
    kept = {name: keys for name, keys in (CLUSTER["pools"] | merged).items() if changes.get(name, 1)}
    return deepcopy(CLUSTER | {"pools": kept})


@pytest.fixture
def since(engine, tmp_path):
    """The diff of `tmp_path` since its last commit, as JSON."""
    return lambda: json.loads(json.dumps(as_json(diff.run(engine, "HEAD", [tmp_path]), {})))


@pytest.fixture
def between(since, tmp_path):
    def compare(before, after):
        commit(write(tmp_path / "a.policy.yaml", before).parent)
        write(tmp_path / "a.policy.yaml", after)
        return since()

    return compare


def moves(found):
    """For each pod: +gained, -lost, and !check@pool for a guard."""
    return {
        each["id"]: [
            *(f"+{move['pool']}" for move in each["gained"]),
            *(f"-{move['pool']}" for move in each["lost"]),
            *(f"!{check}@{move['pool']}" for move in each["guardsLost"] for check in move["checks"]),
        ]
        for each in found["pods"]
    }


def events(found):
    return [each["text"] for each in found["events"]]


def test_a_blanket_toleration_through_the_command(tmp_path):
    folder = shutil.copytree(DATA / "example", tmp_path / "deploy")
    commit(tmp_path)
    with (folder / "values.yaml").open("a") as file:
        file.write("        default-tolerations: [{operator: Exists}]\n")
    summary = write(tmp_path / "summary.md", "")
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    result = call("diff", "main", "--check", cwd=folder, env=env)
    assert result.returncode == 1
    opened, _, guards = result.stdout.partition("Guards lost:")
    assert "task[steady,cpu] in deploy/union.policy.yaml on cluster.yaml\n    gains accel (GPU)" in opened
    assert "new toleration: every taint, from deploy/values.yaml:14" in opened
    assert "task[steady,gpu]" in guards
    assert "loses the taint guard on cheap-accel (spot, GPU): only affinity now holds" in guards
    assert "- gains `accel` (GPU)" in summary.read_text()


def test_a_stacked_preset_loses_its_gpu_affinity(since, tmp_path):
    def preset(key, value, **more):
        term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        return {
            "isPreset": True,
            "runPatch": {"environment": {"affinity": {"nodeAffinity": required}, **more}},
        }

    write(
        tmp_path / "gpu.yaml",
        preset("team", "ml", tolerations=[{"key": "nvidia.com/gpu", "operator": "Exists"}]),
    )
    write(
        tmp_path / "steady.yaml", {"isPreset": True, "runPatch": {"environment": {"nodeSelector": ON_DEMAND}}}
    )
    operation = {"kind": "component", "run": {"kind": "job", "container": {"image": "train"}}}
    train = {"polyaxon": {"operation": operation, "savedPresets": ["gpu.yaml", "steady.yaml"]}}
    write(
        tmp_path / "a.policy.yaml",
        policy(pools(accel={"labels": {"team": "ml"}}), workloads={"train": train}),
    )
    commit(tmp_path)
    write(tmp_path / "steady.yaml", preset("eks.amazonaws.com/capacityType", "ON_DEMAND"))
    found = since()
    assert moves(found) == {"train": ["+general"]}
    [dropped] = [each for each in found["pods"][0]["edits"] if each["text"] == "team In [ml]"]
    assert not dropped["added"]
    assert dropped["origin"].startswith("gpu.yaml:")


def test_a_removed_taint_opens_a_pool_and_comes_first(between):
    guarded = {"careful": pod("careful", nodeSelector=ON_DEMAND)} | PODS
    found = between(policy(pods=guarded), policy(pools(cheap={"taints": []}), guarded))
    assert list(moves(found).items()) == [("web/web", ["+cheap"]), ("careful/careful", ["!taint@cheap"])]
    web, careful = found["pods"]
    assert (web["opensSpotOrGpu"], careful["opensSpotOrGpu"]) == (True, False)
    assert web["gained"][0]["reasons"][0].startswith(
        "the pool lost the taint spot=true:NoSchedule, at a.policy"
    )
    assert careful["guardsLost"][0]["holding"] == ["affinity"]
    assert careful["before"]["pools"] == careful["after"]["pools"] == ["general"]


POD_CHANGES = {
    "a dropped selector leaves only the taint": (pod(nodeSelector=ON_DEMAND), pod(), ["!affinity@cheap"]),
    "a dropped toleration": (pod(tolerations=[SPOT_TAINT]), pod(), ["-cheap"]),
    "a request that fits nowhere": (pod(), pod(cpu="99"), ["-general"]),
    "a rejected pod": (pod(), pod(nodeSelectors={}), ["-general"]),
    "a nodeName": (pod(), pod(nodeName="cheap-1"), ["+cheap", "-general"]),
    "pending to rejected": (pod(cpu="99"), pod(nodeSelectors={}), []),
}


@pytest.mark.parametrize(("before", "after", "expected"), POD_CHANGES.values(), ids=POD_CHANGES)
def test_changes_to_a_pod(between, before, after, expected):
    assert moves(between(policy(pods={"w": before}), policy(pods={"w": after}))) == {"w/p": expected}


SPREAD = {"maxSkew": 1, "topologyKey": "rack", "whenUnsatisfiable": "DoNotSchedule"}
NEAR = {"topologyKey": "rack", "labelSelector": {"matchLabels": {"app": "db"}}}
OTHER_GUARDS = {
    "resources": {"gpu": 1},
    "spread": {"topologySpreadConstraints": [SPREAD]},
    "podAffinity": {"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [NEAR]}}},
    "volumes": {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]},
}


@pytest.mark.parametrize(("check", "guard"), OTHER_GUARDS.items(), ids=OTHER_GUARDS)
def test_other_checks_are_guards_too(between, check, guard):
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": size}
    size["storageClassName"] = "local"
    local = thing("StorageClass", "local", "storage.k8s.io/v1", provisioner="kubernetes.io/no-provisioner")
    before = [pod(**guard), *([claim, local] if check == "volumes" else [])]
    assert f"!{check}@cheap" in moves(between(policy(pods={"w": before}), policy(pods={"w": pod()})))["w/p"]


def test_part_of_a_pool(between):
    cluster = pools(general={"zones": ["a", "b"]})
    pinned = pod(nodeSelector={"topology.kubernetes.io/zone": "a"})
    [change] = between(policy(cluster, {"w": pinned}), policy(cluster, {"w": pod()}))["pods"]
    assert [(move["pool"], move["nodes"]) for move in change["gained"]] == [("general", ["general-2"])]


CLUSTER_CHANGES = {
    "a new open pool": (pools(extra={"spot": True}), ["+extra"], ["the pool extra (spot) is new"]),
    "a new closed pool": (pools(extra={"taints": ["a:NoSchedule"]}), None, ["the pool extra is new"]),
    "a removed pool": (pools(general=None), ["-general"], ["the pool general is removed"]),
    "a pool becomes spot": (
        pools(general={"spot": True}),
        ["+general"],
        ["the pool general was neither spot nor GPU, and is now spot"],
    ),
    "a pool gets GPUs": (
        pools(general={"resources": {"nvidia.com/gpu": 1}}),
        ["+general"],
        ["the pool general was neither spot nor GPU, and is now GPU"],
    ),
}


@pytest.mark.parametrize(("cluster", "moved", "told"), CLUSTER_CHANGES.values(), ids=CLUSTER_CHANGES)
def test_changes_to_the_cluster(between, cluster, moved, told):
    found = between(policy(pods={"w": pod()}), policy(cluster, {"w": pod()}))
    assert (moves(found).get("w/p"), events(found), found["changed"]) == (moved, told, True)


HARMLESS = {
    "more nodes": policy(pools(general={"count": 4}, cheap={"count": 3}), PODS),
    "a pool scaled to zero": policy(pools(cheap={"count": 0}), PODS),
    "a label that nothing selects": policy(pools(general={"labels": {"team": "a"}}), PODS),
    "a larger request": policy(pods=PODS | {"web": pod("web", cpu="2")}),
    "one more guard": policy(pods=PODS | {"web": pod("web", nodeSelector=ON_DEMAND)}),
    "a toleration of nothing there": policy(pods=PODS | {"web": pod("web", tolerations=[{"key": "x"}])}),
}


@pytest.mark.parametrize("after", HARMLESS.values(), ids=HARMLESS)
def test_a_harmless_edit_gives_an_empty_diff(between, after):
    found = between(policy(pods=PODS), after)
    assert (found["changed"], found["pods"], found["events"]) == (False, [], [])


def test_nodes_are_matched_by_their_labels_and_not_their_numbers(between):
    pods = {"w": pod(nodeSelector={"topology.kubernetes.io/zone": "a"})}
    before, after = (policy(pools(general={"zones": zones}), pods) for zones in (["a", "b"], ["b", "a"]))
    assert moves(between(before, after)) == {}


def test_a_changed_preference_gets_a_note(between):
    term = {"matchExpressions": [{"key": "a", "operator": "Exists"}]}
    wish = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": term}]}
    found = between(policy(pods={"w": pod(affinity={"nodeAffinity": wish})}), policy(pods={"w": pod()}))
    assert moves(found) == {}
    assert "the preferences of w/p changed" in found["notes"][0]


def test_moved_files_and_new_rules_start_no_cluster(tmp_path):
    write(tmp_path / "nodes.yaml", CLUSTER)
    commit(write(tmp_path / "a.policy.yaml", policy("nodes.yaml", PODS)).parent)
    git(tmp_path, "mv", "nodes.yaml", "eks.yaml")
    git(tmp_path, "rm", "a.policy.yaml")
    write(tmp_path / "sub" / "b.policy.yaml", policy("../eks.yaml", PODS, rules=[{"never": "gpu"}]))
    with Engine(Options()) as idle:
        assert not diff.run(idle, "HEAD", [tmp_path])
        assert not idle.ran_on["backend"]
    result = call("diff", "HEAD", "--check", cwd=tmp_path)
    assert (result.returncode, result.stdout[:31]) == (0, "No placement changed since HEAD")


def test_workloads_policies_and_clusters_come_and_go(since, tmp_path):
    write(tmp_path / "a.policy.yaml", policy(pods={"web": PODS["web"], "old": pod()}))
    write(tmp_path / "gone.policy.yaml", policy(pods={"gone": pod()}))
    commit(tmp_path)
    (tmp_path / "gone.policy.yaml").unlink()
    write(tmp_path / "a.policy.yaml", policy([pools(cheap=None), CLUSTER], PODS))
    write(tmp_path / "fresh.policy.yaml", policy(pods={"fresh": pod()}))
    found = since()
    assert [(each["id"], each["cluster"], each["change"]) for each in found["pods"]] == [
        ("batch/batch", "inline-2", "added"),
        ("old/p", "inline-2", "removed"),
        ("web/web", "inline-1", "added"),
        ("batch/batch", "inline-1", "added"),
        ("fresh/p", "inline", "added"),
        ("gone/p", "inline", "removed"),
    ]
    assert found["pods"][0]["opensSpotOrGpu"]
    assert events(found) == ["the cluster is new", "the policy is new", "the policy is removed"]


def test_what_was_broken_at_the_base_counts_as_new(since, tmp_path):
    write(tmp_path / "a.policy.yaml", policy("missing.yaml", {"w": pod()}))
    write(tmp_path / "b.policy.yaml", policy(pods={"v": pod(schedulerName="my-scheduler")}))
    commit(tmp_path)
    write(tmp_path / "a.policy.yaml", policy(pods={"w": pod()}))
    write(tmp_path / "b.policy.yaml", policy(pods={"v": pod()}))
    found = since()
    assert moves(found) == {"w/p": ["+general"], "v/p": ["+general"]}
    assert found["notes"][0] == "at HEAD, a.policy.yaml:3: missing.yaml does not exist"
    assert found["notes"][1].startswith("at HEAD, b.policy.yaml:")
    assert "placeproof-base" not in json.dumps(found)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("cluster:", "clutser:", "unknown key"),
        ("spec:", "spec:\n        schedulerName: x", "cannot be judged"),
    ],
)
def test_what_is_broken_now_is_an_error(since, tmp_path, old, new, cause):
    commit(write(tmp_path / "a.policy.yaml", policy(pods=PODS)).parent)
    edit(tmp_path / "a.policy.yaml", old, new)
    with pytest.raises(InputError, match=cause):
        since()


def test_paths_may_be_gone_but_must_have_existed(engine, tmp_path):
    write(tmp_path / "team" / "a.policy.yaml", policy(pods=PODS))
    write(tmp_path / "docs" / "notes.txt", "")
    commit(tmp_path)
    shutil.rmtree(tmp_path / "team")
    assert len(diff.run(engine, "HEAD", [tmp_path / "team"]).changes) == 2
    for name, cause in (("taem", "does not exist"), ("docs", "no cluster was found"), ("..", "outside")):
        with pytest.raises(InputError, match=cause):
            diff.run(engine, "HEAD", [tmp_path / "docs", tmp_path / name])


def test_a_pod_that_goes_to_another_scheduler_is_listed(between):
    [text] = events(between(policy(pods={"w": pod()}), policy(pods={"w": pod(schedulerName="volcano")})))
    assert "what cannot be proven of w/p changed" in text


def test_a_change_to_a_field_that_no_pod_gets_is_listed(between):
    def widget(key):
        spec = {"template": {"spec": pod()["spec"]}, "worker": {"tolerations": [{"key": key}]}}
        item = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "x"}, "spec": spec}
        return policy(workloads={"w": {"manifest": item, "templatePaths": {"main": "spec.template"}}})

    [event] = between(widget("a"), widget("spot"))["events"]
    assert event["text"].endswith("the Widget x changed")
