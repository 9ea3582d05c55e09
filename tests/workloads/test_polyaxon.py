"""Polyaxon's patching, case by case. tests/oracle holds the same code to the real package."""

import pytest

from placeproof.data import dig, place
from placeproof.model import queues
from support import render_whole, render_workload, texts, write

A, B, C = ({"key": key, "operator": "Exists"} for key in "abc")
STRATEGIES = ("post_merge", "pre_merge", "replace", "isnull")
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
GPU = "nvidia.com/gpu"
BOX = {"container": {"image": "i"}}
HELPER = {"requests": {"cpu": "0.1", "memory": "60Mi"}, "limits": {"cpu": "1", "memory": "500Mi"}}


def terms(key):
    return {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "Exists"}]}]}


def needs(key):
    return {"nodeAffinity": {REQUIRED: terms(key)}}


def job(resources=None, **environment):
    container = {"image": "i", "resources": resources}
    return {"kind": "component", "run": {"kind": "job", "environment": environment, "container": container}}


def preset(strategy=None, resources=None, **environment):
    patch = {"environment": environment, "container": {"resources": resources}}
    return {"patchStrategy": strategy, "runPatch": patch}


@pytest.fixture
def pods(tmp_path):
    def render(operation, *saved, files=()):
        source = {"operation": operation, "presets": list(files), "savedPresets": list(saved)}
        return render_workload(tmp_path, {"polyaxon": source})

    return render


@pytest.fixture
def spec(pods):
    return lambda *args, **keys: pods(*args, **keys)["w"].manifest["spec"]


WISH = {PREFERRED: [{"weight": 1, "preference": {}}]}
X, Y = {"x": "base", "both": "base"}, {"y": "new", "both": "new"}
# The key, its value in the run and in the preset, and the result under each of STRATEGIES.
PATCHES = {
    "scalar": ("priorityClassName", "base", "new", ["new", "base", "new", "base"]),
    "selector": ("nodeSelector", X, Y, [X | Y, Y | X, Y, X]),
    "tolerations": ("tolerations", [A, B], [B, C], [[A, B, C], [B, C, A], [B, C], [A, B]]),
    "required terms": ("affinity", needs("x"), needs("z"), [needs("z"), needs("x"), needs("z"), needs("x")]),
    "required and preferred": (
        "affinity",
        needs("x"),
        {"nodeAffinity": WISH},
        [{"nodeAffinity": WISH | {REQUIRED: terms("x")}}] * 2 + [{"nodeAffinity": WISH}, needs("x")],
    ),
    "another affinity": (
        "affinity",
        needs("x"),
        {"podAffinity": WISH},
        [needs("x") | {"podAffinity": WISH}] * 4,
    ),
    "null selector": ("nodeSelector", X, None, [None, X, None, X]),
    "null tolerations": ("tolerations", [A], None, [None, [A], None, [A]]),
    "empty selector": ("nodeSelector", X, {}, [X, X, {}, X]),
    "empty tolerations": ("tolerations", [A], [], [[A], [A], [], [A]]),
    "an empty base is set": ("tolerations", [], [A], [[A], [A], [A], []]),
    "a missing base is filled": ("tolerations", None, [A], [[A]] * 4),
}


@pytest.mark.parametrize(("key", "base", "new", "expected"), PATCHES.values(), ids=PATCHES)
def test_strategies(spec, key, base, new, expected):
    assert [spec(job(**{key: base}), preset(each, **{key: new})).get(key) for each in STRATEGIES] == expected


def test_resources_by_strategy(spec):
    base, new = {"requests": {"cpu": "1"}}, {"requests": {"cpu": "2"}, "limits": {GPU: "1"}}
    found = [spec(job(base), preset(each, new))["containers"][0]["resources"] for each in STRATEGIES]
    assert found == [new, new | base, new, base]


def test_the_default_is_post_merge_and_only_exact_repeats_go(spec):
    short, long = {"key": "a", "value": "x"}, {"key": "a", "value": "x", "operator": "Equal"}
    assert spec(job(tolerations=[short]), preset(tolerations=[long, short]))["tolerations"] == [short, long]


def test_a_second_required_affinity_erases_the_first_with_a_note(pods):
    gpu, spot = (
        preset(tolerations=[A], affinity=needs("gpu")),
        preset(tolerations=[B], affinity=needs("spot")),
    )
    pod = pods(job(), gpu | {"name": "gpu"}, spot)["w"]
    assert pod.manifest["spec"]["tolerations"] == [A, B]
    assert pod.manifest["spec"]["affinity"] == needs("spot")
    [note] = texts(pod.notes)
    assert "(saved preset gpu): this required node affinity reaches no pod" in note
    assert texts(pods(job(), gpu)["w"].notes) == ()


def test_what_the_api_server_would_refuse_is_left_for_it(spec):
    typo = {"key": "a", "operator": "Equals", "value": True}
    found = spec(job({"limits": {"cpu": 2}}), preset(None, {"requests": {"cpu": 4}}, tolerations=[typo]))
    assert found["containers"][0]["resources"] == {"limits": {"cpu": "2"}, "requests": {"cpu": "4"}}
    assert found["tolerations"] == [typo]


def test_a_file_and_a_saved_preset_differ(spec):
    run, more = job({"limits": {GPU: 1}}), preset("isnull", {"limits": {GPU: 4}})
    assert spec(run, files=[more])["containers"][0]["resources"] == {"limits": {GPU: "4"}}
    assert spec(run, more)["containers"][0]["resources"] == {"limits": {GPU: "1"}}


def test_files_reach_the_component_by_the_operations_strategy(spec):
    operation = {"kind": "operation", "patchStrategy": "replace", "component": job(tolerations=[A])}
    files = [preset(tolerations=[B]), preset("pre_merge", tolerations=[C])]
    assert spec(operation, files=files)["tolerations"] == [C, B]


@pytest.mark.parametrize(("strategy", "kept"), [("post_merge", A), ("replace", B)])
def test_with_no_run_to_give_a_kind_one_patch_is_dropped(spec, strategy, kept):
    assert spec(BOX, files=[preset(tolerations=[A]), preset(strategy, tolerations=[B])])["tolerations"] == [
        kept
    ]


def test_the_environment_goes_straight_to_the_pod(spec):
    given = {"nodeName": "n1", "schedulerName": "s", "priorityClassName": "high", "priority": 0}
    assert spec(job(**given)).items() >= given.items()


def test_selector_values_become_text_as_pyyaml_reads_them(tmp_path, spec):
    text = "container: {image: i}\nenvironment: {node_selector: {a: true, b: yes, c: 8.0, d: y, e: 1e3}}"
    write(tmp_path / "op.yaml", text)
    assert spec("op.yaml")["nodeSelector"] == {"a": "true", "b": "true", "c": "8.0", "d": "y", "e": "1e3"}


def test_shortcuts_come_before_the_run_patch(spec):
    short = {"resources": {"cpu": 2, "gpu": 1, "memory": "1Gi..2Gi"}, "environment": {"nodeSelector": X}}
    found = spec(job(), short | preset(nodeSelector=Y))
    assert found["nodeSelector"] == X | Y
    assert found["containers"][0]["resources"] == {
        "requests": {"cpu": "2", GPU: "1", "memory": "1Gi"},
        "limits": {GPU: "1", "memory": "2Gi"},
    }


@pytest.mark.parametrize(
    ("plugins", "sidecars", "inits"),
    [
        ({}, 1, 1),
        ({"collectArtifacts": False}, 1, 0),
        ({"collectArtifacts": False, "collectLogs": False}, 0, 0),
    ],
)
def test_the_sidecar_and_the_init_container(spec, plugins, sidecars, inits):
    found = spec(job(), {"plugins": plugins})
    assert [each["resources"] for each in found["containers"][1:]] == [HELPER] * sidecars
    assert [each["resources"] for each in found.get("initContainers", [])] == [HELPER] * inits


DISTRIBUTED = {
    "pytorchjob": ("PyTorchJob", ["master", "worker"]),
    "tfjob": ("TFJob", ["chief", "ps", "worker", "evaluator"]),
    "mpijob": ("MPIJob", ["launcher", "worker"]),
    "raycluster": ("RayCluster", ["head", "small"]),
    "daskcluster": ("DaskCluster", ["scheduler", "worker"]),
}


def keyed(roles, value):
    return {role: value for role in roles if role != "small"} | (
        {"workers": {"small": value}} if "small" in roles else {}
    )


@pytest.mark.parametrize("kind", DISTRIBUTED)
def test_a_flat_patch_reaches_every_role_and_a_keyed_one_its_own(pods, kind):
    owner, roles = DISTRIBUTED[kind]
    last = {"runPatch": keyed(roles[-1:], {"replicas": 3, "environment": {"tolerations": [B]}})}
    found = pods({"run": {"kind": kind} | keyed(roles, BOX)}, preset(tolerations=[A]), last)
    assert {
        key: (pod.template.kind, pod.template.replicas, pod.manifest["spec"]["tolerations"])
        for key, pod in found.items()
    } == {f"w/{role}": (owner, 1, [A]) for role in roles} | {f"w/{roles[-1]}": (owner, 3, [A, B])}


def test_an_absent_role_is_made_and_an_unknown_ray_group_is_not(pods):
    torch = pods({"run": {"kind": "pytorchjob", "master": BOX}}, {"runPatch": {"worker": BOX}})
    assert list(torch) == ["w/master", "w/worker"]
    run = {"kind": "raycluster", "head": BOX, "workers": {"small": BOX}, "enableInTreeAutoscaling": True}
    ray = pods({"run": run}, {"runPatch": {"workers": {"large": BOX}}})
    assert {key: pod.template.worker for key, pod in ray.items()} == {"w/head": False, "w/small": True}
    assert ray["w/head"].manifest["spec"]["containers"][-1]["name"] == "autoscaler"


def test_a_service_on_the_hosts_network_takes_its_ports(pods):
    run = {"kind": "service", "replicas": 2, "ports": [8888], "environment": {"hostNetwork": True}} | BOX
    template = pods({"name": "My_Notebook", "namespace": "ml", "run": run})["w"].template
    assert (template.kind, template.name, template.replicas) == ("Deployment", "my-notebook", 2)
    assert template.pod["metadata"]["namespace"] == "ml"
    assert template.pod["spec"]["containers"][0]["ports"] == [{"containerPort": 8888}]


def test_only_host_ports_stay(spec):
    ports = [{"containerPort": 80}, {"container_port": 81, "host_port": 8081}]
    [main, _] = spec({"container": {"image": "i", "ports": ports}})["containers"]
    assert main["ports"] == [{"containerPort": 81, "hostPort": 8081}]


def test_a_scheduling_policys_queue_marks_the_pods(pods):
    run = {"kind": "mpijob", "worker": BOX, "schedulingPolicy": {"queue": "q"}}
    assert queues.foreign_scheduler(pods({"run": run})["w/worker"].template) == "the Volcano queue 'q'"


def test_origins_name_the_file_the_line_and_the_preset(tmp_path, spec):
    component = """
        run:
          kind: job
          container: {image: i}
          environment:
            nodeSelector: {disk: ssd}
            tolerations: [{key: a}]
    """
    gpu = f"""
        runPatch:
          environment:
            tolerations:
              - {{key: b}}
            nodeSelector:
              pool: gpu
            affinity:
              nodeAffinity:
                {REQUIRED}:
                  nodeSelectorTerms:
                    - matchExpressions:
                        - {{key: zone, operator: Exists}}
    """
    own, added = (
        str(write(tmp_path / "parts/c.yaml", component)),
        str(write(tmp_path / "gpu-batch.yaml", gpu)),
    )
    write(tmp_path / "parts/op.yaml", "kind: operation\npathRef: c.yaml\nrunPatch: {connections: []}")
    for note, found in {
        "saved preset gpu-batch": spec("parts/op.yaml", "gpu-batch.yaml"),
        "preset gpu-batch": spec("parts/op.yaml", files=["gpu-batch.yaml"]),
    }.items():
        assert [place(each) for each in found["tolerations"]] == [(own, 6, ""), (added, 4, note)]
        selector = found["nodeSelector"]
        assert [place(selector, key) for key in selector] == [(own, 5, ""), (added, 6, note)]
        [term] = dig(found, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms")
        assert [place(term), place(term["matchExpressions"][0])] == [(added, 11, note), (added, 12, note)]


def test_what_is_not_judged_is_noted(tmp_path):
    run = {
        "kind": "service",
        "replicas": "{{ n }}",
        "connections": ["data"],
        "container": {"image": "{{ i }}"},
    }
    run["environment"] = {"labels": {"team": "{{ team }}"}}
    operation = {"run": run, "build": {"hubRef": "kaniko"}, "hooks": [{}], "queue": "q", "presets": ["p"]}
    whole = render_whole(tmp_path, {"polyaxon": {"operation": operation, "savedPresets": [{"name": "p"}]}})
    [pod] = whole.pods
    assert pod.manifest["metadata"]["labels"]["team"] == "templated"
    words = ("build", "hooks", "team", "queue", "connections", "replicas")
    for word, note in zip(words, (*whole.remarks, *pod.notes), strict=True):
        assert word in note.text
