"""Why a pod is eligible, what it would pick, and where it goes when that is gone."""

from placeproof.commands.explain import report
from placeproof.commands.explain import run as explain
from support import CLUSTER, DATA, SPOT_TAINT, pod, run, write
from support.explain import as_json, dumped, explained, given, node, refusals, required

ON_SPOT = {"key": "eks.amazonaws.com/capacityType", "operator": "In", "values": ["SPOT"]}
PREFERS_SPOT = {
    "nodeAffinity": {
        "preferredDuringSchedulingIgnoredDuringExecution": [
            {"weight": 50, "preference": {"matchExpressions": [ON_SPOT]}}
        ]
    }
}


def dump(folder, *objects, pods=()):
    return explain.from_dump(str(write(folder / "dump.yaml", objects)), pods)


def apart(key, label):
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": label}}}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def test_a_preference_decides_and_the_pod_falls_back(engine, tmp_path):
    [entry] = as_json(engine, given(tmp_path, pod(tolerations=[SPOT_TAINT], affinity=PREFERS_SPOT)))
    [cheap] = (group for group in entry["groups"] if group["pools"] == ["cheap"])
    assert "tolerates spot=*:NoSchedule, from" in cheap["why"][0]
    assert (entry["pick"]["pools"], entry["pick"]["tie"]) == (["cheap"], False)
    assert "+200 for preferred node affinity (NodeAffinity)" in entry["pick"]["why"]
    assert (entry["fallback"]["gone"], entry["fallback"]["pick"]["pools"]) == ("cheap", ["general"])


def test_a_tie_is_called_a_tie(engine, tmp_path):
    found = explained(engine, given(tmp_path, pod(tolerations=[SPOT_TAINT])))
    text = report.as_text(found, engine.ran_on)
    assert "It would pick any of cheap, general\n  3 nodes tie at" in text
    assert "With cheap gone, it would pick general" in text


def test_a_pick_that_only_size_decides_says_so(engine, tmp_path):
    cluster = {"provider": "eks", "pools": {"small": {"cpu": 4}, "large": {"cpu": 64}}}
    [entry] = as_json(engine, given(tmp_path, pod(cpu="2"), cluster=cluster))
    assert entry["pick"]["pools"] == ["large"]
    assert entry["pick"]["why"][-1] == "no stated preference decides this, so it can change with load"


def test_with_the_only_pool_gone_nothing_is_left(engine, tmp_path):
    found = explained(engine, given(tmp_path, pod(), cluster={"provider": "eks", "pools": {"one": {}}}))
    assert "With one gone, no node is left" in report.as_text(found, engine.ran_on)


def test_a_pool_that_is_gone_takes_its_pods_with_it(engine, tmp_path):
    """A cordoned node's pods would still be in the zone, and the pod would still follow them there."""
    near = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "db"}}}
    follows = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [near]}}
    nodes = node("big", zone="a", size={"cpu": "64"}), node("small", zone="a")
    pods = dumped("db", "big", labels={"app": "db"}), dumped("web", cpu="3", affinity=follows)
    [entry] = as_json(engine, dump(tmp_path, *nodes, *pods))
    assert entry["eligible"] == ["big", "small"]
    assert (entry["fallback"]["gone"], entry["fallback"]["outcome"]) == ("big", "unschedulable")


def test_a_running_pod_is_not_in_its_own_way_and_is_found(engine, tmp_path):
    objects = node("a"), node("b"), dumped("one", "a", cpu="3"), dumped("two", "b", cpu="2500m")
    [entry] = as_json(engine, dump(tmp_path, *objects, pods=["one"]))
    assert (entry["id"], entry["runsOn"], entry["eligible"]) == ("default/one", "a", ["a"])
    assert refusals(entry)["b"] == {
        "resources": ["asks for 3 cpu; the node has 1500m free of 4, held by default/two"]
    }
    assert entry["nearest"] == [{"pools": ["b"], "nodes": ["b"], "changes": ["free 1500m cpu"]}]


def test_a_running_pod_whose_node_has_since_been_tainted(engine, tmp_path):
    objects = node("a", taints=["new:NoSchedule"]), node("b"), dumped("one", "a")
    text = report.as_text(explained(engine, dump(tmp_path, *objects, pods=["default/o*"])), engine.ran_on)
    assert "It runs on a, which would not take it now." in text


def test_checks_that_depend_on_running_pods_name_them(engine, tmp_path):
    spread = {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    spread["labelSelector"] = {"matchLabels": {"app": "web"}}
    old = dumped("old", "a", labels={"app": "web"})
    new = dumped(
        "new", labels={"app": "web"}, topologySpreadConstraints=[spread], affinity=apart("zone", "web")
    )
    for each in (old, new):
        each["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 8080}]
    [entry] = as_json(engine, dump(tmp_path, node("a", zone="x"), node("b", zone="y"), old, new))
    why = refusals(entry)["a"]
    assert why["ports"] == ["needs the host port 8080/TCP; default/old has it"]
    assert why["spread"] == ["must spread over zone with maxSkew 1; the node has 'x'"]
    assert why["podAffinity"][0].startswith("must not share zone with pods that match app=web")


def test_a_pod_that_could_preempt_is_told_so(engine, tmp_path):
    urgent = dumped("urgent", cpu="3", priorityClassName="system-cluster-critical")
    [entry] = as_json(engine, dump(tmp_path, node("a"), dumped("low", "a", cpu="3"), urgent))
    assert entry["outcome"] == "unschedulable"
    assert "may preempt" in entry["notes"][0]


def test_a_pool_at_zero_is_judged_as_if_started(engine, tmp_path):
    cluster = {
        "provider": "eks",
        "pools": {"on": {}, "off": {"count": 0, "resources": {"nvidia.com/gpu": 1}}},
    }
    [entry] = as_json(engine, given(tmp_path, pod(gpu=1), cluster=cluster))
    assert entry["outcome"] == "unschedulable"
    rows = [(each["pools"], each["running"], each["eligible"]) for each in entry["groups"]]
    assert rows == [(["on"], True, False), (["off"], False, True)]


def test_what_admission_added(engine, tmp_path):
    limits = {"limits": [{"type": "Container", "default": {"memory": "100Gi"}}]}
    ranged = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "l"}, "spec": limits}
    [entry] = as_json(engine, given(tmp_path, pod(gpu=1), ranged))
    assert {
        "toleration nvidia.com/gpu=*:NoSchedule",
        "requests memory=100Gi for the container main",
    } <= set(entry["admissionAdded"])
    assert refusals(entry)["accel-1"] == {
        "resources": ["asks for 100Gi memory; the node has only 64Gi in all"]
    }


def test_a_gated_pod_is_also_judged_without_its_gate(engine, tmp_path):
    [entry] = as_json(engine, given(tmp_path, pod(schedulingGates=[{"name": "example.com/wait"}])))
    assert (entry["outcome"], entry["askedWithout"], entry["pick"]) == ("gated", "schedulingGates", None)
    assert list(refusals(entry)["cheap-1"]) == ["taint"]


def test_near_misses(engine, tmp_path):
    capacity, group = "eks.amazonaws.com/capacityType", "eks.amazonaws.com/nodegroup"
    typo = pod("resource")
    typo["spec"]["containers"][0]["resources"]["limits"] = {"nvidia.com/gpus": 1}
    table = [
        (
            pod("effect", tolerations=[SPOT_TAINT | {"effect": "NoExecute"}]),
            "has the wrong effect for spot=true",
        ),
        (pod("key", tolerations=[SPOT_TAINT | {"key": "sopt"}]), "has the wrong key for spot=true"),
        (pod("label", nodeSelector={"eks.amazonaws.com/capacitytype": "SPOT"}), f"did you mean {capacity}?"),
        (pod("cloud", nodeSelector={"cloud.google.com/gke-spot": "true"}), f"did you mean {capacity}?"),
        (pod("value", nodeSelector={capacity: "spot"}), "did you mean 'SPOT'?"),
        (pod("excluded", affinity=required([(capacity, "NotIn", "spot")])), "did you mean 'SPOT'?"),
        (
            pod("ored", affinity=required([(group, "In", "accel")], [(capacity, "In", "ON_DEMAND")])),
            "are ORed",
        ),
        (
            pod("both", nodeSelector={group: "accel"}, affinity=required([(group, "In", "cheap")])),
            "contradicts",
        ),
        (typo, "did you mean nvidia.com/gpu?"),
        (pod("fine", tolerations=[SPOT_TAINT], nodeSelector={capacity: "SPOT"}), None),
        (pod("either", affinity=required([(group, "In", "general")], [(group, "In", "cheap")])), None),
    ]
    entries = as_json(engine, given(tmp_path, *(item for item, _ in table), cluster=CLUSTER))
    for entry, (_, phrase) in zip(entries, table, strict=True):
        texts = [miss["text"] for miss in entry["nearMisses"]]
        assert [phrase in text for text in texts] == ([True] if phrase else []), (entry["id"], texts)


def test_many_nodes_with_no_pool_fit_a_screen(engine, tmp_path):
    nodes = [
        node(f"n{n}", taints=[f"team=t{n}:NoSchedule"] * (n % 3 == 0), size={"cpu": f"{n + 1}"}, rack=f"r{n}")
        for n in range(120)
    ]
    racks = [f"r{n}" for n in range(0, 120, 2)]
    found = explained(
        engine, dump(tmp_path, *nodes, dumped("p", cpu="60", affinity=required([("rack", "In", *racks)])))
    )
    lines = report.as_text(found, engine.ran_on).splitlines()
    [entry] = report.as_json(found, engine.ran_on)["pods"]
    assert len(lines[:-2]) <= 60
    assert lines[-1] == "Judged 1 pod on 120 pools; 0 objects were not judged."
    assert max(map(len, lines)) < 220
    assert {name: list(why) for name, why in refusals(entry).items()} == {
        f"n{n}": ["taint"] * (n % 3 == 0) + ["affinity"] * (n % 2) + ["resources"] * (n < 59)
        for n in range(120)
    }


def test_a_snapshot_is_explained_as_the_dump_that_it_was_made_from(engine, tmp_path):
    source, target = DATA / "incident" / "snapshot.yaml", tmp_path / "snapshot.yaml"
    assert run("snapshot", "--from", source, "-o", target).returncode == 0
    [before], [after] = (as_json(engine, explain.from_dump(str(path), ())) for path in (source, target))
    assert (after["id"], after["outcome"]) == ("ml/train-0", "unschedulable")
    assert refusals(after) == refusals(before)
