"""Argo Workflows: which templates make pods, and where each pod's placement comes from."""

import json

import pytest

from placeproof.workloads.kinds.argo import calls
from support import SPOT_TAINT, render_workload, thing
from support.kinds import (
    affinity,
    assumptions,
    field,
    labels,
    names,
    pod_spec,
    pods_of,
    refusal,
    rendered,
    resources,
    terms,
    tolerated,
    toleration,
    unproven,
)

VERSION = "argoproj.io/v1alpha1"


def leaf(name="work", **keys):
    return {"name": name, "container": {"image": "app"}, **keys}


def dag(name, *tasks, **keys):
    """A task is a template's name, or the task itself."""
    tasks = [{"template": task} if isinstance(task, str) else task for task in tasks]
    return {"name": name, "dag": {"tasks": [{"name": "task"} | task for task in tasks]}, **keys}


def workflow(*templates, kind="Workflow", name="flow", **spec):
    spec = {"entrypoint": templates[0]["name"], "templates": list(templates), **spec} if templates else spec
    return thing(kind, name, VERSION, spec=spec)


def placed(level):
    return {
        "nodeSelector": {level: "x"},
        "tolerations": [toleration(level)],
        "affinity": affinity(f"{level}=x"),
    }


def parameters(**values):
    return {"parameters": [{"name": name, "value": value} for name, value in values.items()]}


@pytest.mark.parametrize(
    ("on_template", "on_dag", "winner"),
    [(placed("own"), placed("dag"), "own"), ({}, placed("dag"), "dag"), ({"tolerations": []}, {}, "flow")],
)
def test_the_nearest_level_wins_whole(tmp_path, on_template, on_dag, winner):
    pod = pods_of(tmp_path, workflow(dag("all", "work", **on_dag), leaf(**on_template), **placed("flow")))[
        "work"
    ]
    assert field(pod, "nodeSelector") == {winner: "x"}
    assert tolerated(pod) == [winner]
    assert terms(pod) == [f"{winner}=x"]


def test_one_template_under_two_dags_is_two_pods(tmp_path):
    templates = [
        dag("all", "a", "b", **placed("all")),
        dag("a", "work", **placed("a")),
        dag("b", "work"),
        leaf(),
    ]
    pods = rendered(tmp_path, workflow(*templates)).pods
    assert {pod.id: tolerated(pod) for pod in pods} == {"w/flow/work/a": ["a"], "w/flow/work/b": []}
    assert [pod.template.role for pod in pods] == ["work", "work"]


def test_template_defaults_hide_the_workflows_placement(tmp_path):
    item = workflow(leaf(nodeSelector={"own": "x"}), templateDefaults=placed("defaults"), **placed("flow"))
    pod = pods_of(tmp_path, item)["work"]
    assert field(pod, "nodeSelector") == {"defaults": "x", "own": "x"}
    assert tolerated(pod) == ["defaults"]


@pytest.mark.parametrize(("own", "expected"), [({}, "flow"), ({"priorityClassName": "own"}, "own")])
def test_priority_comes_from_the_template_else_the_workflow(tmp_path, own, expected):
    item = workflow(dag("all", "work", priorityClassName="dag"), leaf(**own), podPriorityClassName="flow")
    assert field(pods_of(tmp_path, item)["work"], "priorityClassName") == expected


@pytest.mark.parametrize("is_one_key", [True, False])
def test_defaults_the_referenced_template_and_the_workflow_merge_tolerations_by_key(tmp_path, is_one_key):
    settings = {
        "workflowDefaults": {"spec": {"tolerations": [toleration("a"), toleration("b")]}},
        "executor": {"resources": {"requests": {"cpu": "50m"}}},
        "mainContainer": {"resources": {"requests": {"cpu": "1"}}},
    }
    data = (
        {"config": json.dumps(settings)}
        if is_one_key
        else {key: json.dumps(settings[key]) for key in settings}
    )
    config_map = thing("ConfigMap", "argo-workflow-controller-configmap", data=data)
    template = workflow(leaf("main"), kind="WorkflowTemplate", name="base", tolerations=[toleration("c")])
    own = {
        "workflowTemplateRef": {"name": "base"},
        "tolerations": [toleration("b") | {"effect": "NoExecute"}],
    }
    cron = thing("CronWorkflow", "nightly", VERSION, spec={"workflowSpec": own})
    pod = rendered(tmp_path, config_map, template, cron).pods[-1]
    assert tolerated(pod) == ["a", "b", "c"]
    assert field(pod, "tolerations")[1]["effect"] == "NoExecute"
    assert names(pod) == ["wait", "main"]
    assert resources(pod, 0) == {"requests": {"cpu": "50m"}}
    assert resources(pod, 1) == {"requests": {"cpu": "1"}}


@pytest.mark.parametrize("is_one_key", [False, True])
def test_the_controllers_config_map_may_have_any_name(tmp_path, is_one_key):
    defaults = json.dumps({"spec": {"tolerations": [toleration("a")]}})
    data = {"config": f"workflowDefaults: {defaults}"} if is_one_key else {"workflowDefaults": defaults}
    pods = pods_of(tmp_path, thing("ConfigMap", "settings", data=data), workflow(leaf()))
    assert tolerated(pods["work"]) == ["a"]


def test_patches_apply_in_order_with_their_parameters(tmp_path):
    own_patch = "containers: [{name: main, resources: {limits: {cpu: '{{inputs.parameters.cpu}}'}}}]"
    template = leaf(podSpecPatch=own_patch, inputs=parameters(cpu="1"), tolerations=[toleration("own")])
    flow_patch = json.dumps({"tolerations": [toleration("{{workflow.parameters.key}}")]})
    item = workflow(template, podSpecPatch=flow_patch, arguments=parameters(key="patched", cpu=3))
    pod = pods_of(tmp_path, item)["work"]
    assert tolerated(pod) == ["patched"]
    assert resources(pod, 1) == {"limits": {"cpu": "3"}}


@pytest.mark.parametrize(
    "loop", [{"withItems": [{"z": "a"}, {"z": "b"}]}, {"withParam": '[{"z": "a"}, {"z": "b"}]'}]
)
def test_each_turn_of_a_loop_is_judged(tmp_path, loop):
    task = {"template": "work", "arguments": parameters(zone="{{item.z}}"), **loop}
    template = leaf(
        inputs={"parameters": [{"name": "zone"}]}, nodeSelector={"zone": "{{inputs.parameters.zone}}"}
    )
    pods = rendered(tmp_path, workflow(dag("all", task), template)).pods
    assert [field(pod, "nodeSelector") for pod in pods] == [{"zone": "a"}, {"zone": "b"}]


def test_exit_handlers_hooks_inline_steps_and_recursion(tmp_path):
    steps = [
        [{"name": "again", "template": "all", "hooks": {"exit": {"template": "hook"}}}],
        [{"name": "inlined", "inline": {"script": {"image": "app"}}}],
    ]
    item = workflow({"name": "all", "steps": steps}, leaf("hook"), leaf("bye"), leaf("unused"), onExit="bye")
    assert set(pods_of(tmp_path, item)) == {"hook", "inlined", "bye"}


def test_a_library_is_judged_as_its_callers_use_it(tmp_path):
    library = workflow(leaf("called"), leaf("spare"), kind="WorkflowTemplate", name="lib", entrypoint=None)
    caller = workflow(dag("all", {"templateRef": {"name": "lib", "template": "called"}}), **placed("flow"))
    pods = rendered(tmp_path, library, caller).pods
    assert {pod.id: tolerated(pod) for pod in pods} == {"w/lib/spare": [], "w/flow/called": ["flow"]}


def test_a_default_that_a_run_may_override_is_a_doubt(tmp_path):
    spec = {"nodeSelector": {"pool": "{{workflow.parameters.pool}}"}, "arguments": parameters(pool="a")}
    assert assumptions(pods_of(tmp_path, workflow(leaf(), **spec))["work"]) == []
    pod = pods_of(tmp_path, workflow(leaf(), kind="WorkflowTemplate", **spec))["work"]
    assert assumptions(pod) == ["assumed-parameter"]
    stated = pods_of(tmp_path, workflow(leaf(), kind="WorkflowTemplate", **spec), variables={"pool": "b"})[
        "work"
    ]
    assert assumptions(stated) == []
    assert stated.manifest["spec"]["nodeSelector"] == {"pool": "b"}


def test_a_parameter_that_only_sizes_a_pod_is_a_doubt_about_its_size_alone(tmp_path):
    container = {"name": "main", "resources": {"limits": {"cpu": "{{workflow.parameters.cpu}}"}}}
    patch = json.dumps({"nodeSelector": {"pool": "a"}, "containers": [container]})
    item = workflow(leaf(), kind="WorkflowTemplate", podSpecPatch=patch, arguments=parameters(cpu="2"))
    assert assumptions(pods_of(tmp_path, item)["work"]) == ["unknown-size"]


def test_each_value_of_an_enum_is_judged(tmp_path):
    arguments = {"parameters": [{"name": "pool", "value": "a", "enum": ["a", "b"]}]}
    selector = {"pool": "{{workflow.parameters.pool}}"}
    item = workflow(leaf(), kind="WorkflowTemplate", arguments=arguments, nodeSelector=selector)
    assert [field(pod, "nodeSelector")["pool"] for pod in rendered(tmp_path, item).pods] == ["a", "b"]


ARTIFACTS = {"outputs": {"artifacts": [{"name": "out", "path": "/out"}]}}
ON_SPOT = {"tolerations": [SPOT_TAINT], "nodeSelector": {"eks.amazonaws.com/capacityType": "SPOT"}}


@pytest.mark.parametrize(("patch", "pools"), [(None, ["general"]), (json.dumps(ON_SPOT), ["cheap"])])
def test_the_agent_follows_the_workflow_and_the_collector_does_not(where, patch, pools):
    templates = [dag("all", "work", "ping"), leaf(**ARTIFACTS), {"name": "ping", "http": {"url": "x"}}]
    collecting = {"strategy": "OnWorkflowDeletion", "podSpecPatch": patch}
    work, agent, collector = where(workflow(*templates, artifactGC=collecting, **ON_SPOT))
    assert work.likely_pools == ["cheap"]
    assert agent.likely_pools == ["cheap"]
    assert collector.likely_pools == pools


def test_there_is_no_collector_without_a_strategy(tmp_path):
    assert list(pods_of(tmp_path, workflow(leaf(**ARTIFACTS)))) == ["work"]


def creating(item):
    return {"name": "make", "resource": {"action": "create", "manifest": json.dumps(item)}}


def test_the_pods_of_a_created_object_are_judged_too(tmp_path):
    job = thing("Job", "j-{{workflow.uid}}", "batch/v1", spec={"template": {"spec": pod_spec()}})
    pods = pods_of(tmp_path, workflow(creating(job), **placed("flow")))
    assert {role: tolerated(pod) for role, pod in pods.items()} == {"make": ["flow"], "job": []}
    assert labels(pods["make"])["workflows.argoproj.io/workflow"] == "flow"


LATER = "{{steps.first.outputs.result}}"
RESTART = workflow(workflowTemplateRef={"name": "flow"})


@pytest.mark.parametrize(
    ("item", "said"),
    [
        (workflow(leaf(nodeSelector={"pool": LATER})), "the nodeSelector of 'work' depends on"),
        (workflow(leaf(nodeSelector={LATER: "x"})), "the nodeSelector of 'work' depends on"),
        (workflow(leaf(podSpecPatch=LATER)), "podSpecPatch depends on"),
        (workflow(dag("all", LATER)), "the template that this step calls"),
        (
            workflow(dag("all", {"templateRef": {"name": "lib", "template": "a"}})),
            "'lib', which is not given",
        ),
        (
            workflow(workflowTemplateRef={"name": "lib", "clusterScope": True}),
            "ClusterWorkflowTemplate 'lib'",
        ),
        (workflow(creating(thing("Rollout", "r", VERSION))), "creates a Rollout"),
        (workflow(creating(RESTART), kind="WorkflowTemplate"), "creates a Workflow"),
    ],
)
def test_what_only_a_run_can_know_is_unproven(tmp_path, item, said):
    assert said in unproven(tmp_path, item)


@pytest.mark.parametrize(
    ("item", "said"),
    [
        (workflow(leaf(), priorityClassName="p"), "Write podPriorityClassName."),
        (workflow(leaf(runtimeClassName="r")), "Move it to its podSpecPatch."),
        (workflow(leaf(container={"image": "app", **ON_SPOT})), "the template, beside container"),
        (workflow(dag("all", {"template": "work", **ON_SPOT}), leaf()), "the template that it calls"),
        (workflow(dag("all", "wrok"), leaf()), "Did you mean 'work'?"),
        (workflow(leaf(podSpecPatch="{a: [")), "podSpecPatch is not valid YAML"),
        (workflow({"name": "all", "steps": [{"template": "all"}]}), "expected a list of lists"),
    ],
)
def test_a_slip_is_refused_with_its_remedy(tmp_path, item, said):
    assert said in refusal(tmp_path, item)


def test_loops_past_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "MOST_CALLS", 5)
    task = {"template": "work", "arguments": parameters(n="{{item}}"), "withItems": list(range(9))}
    assert "over 5 different calls" in refusal(tmp_path, workflow(dag("all", task), leaf()))


def template_with(parameter, **keys):
    inputs = {"parameters": [parameter]}
    return workflow(leaf(inputs=inputs, **keys), kind="WorkflowTemplate")


def test_an_input_of_the_entrypoint_is_a_parameter_too(tmp_path):
    selector = {"pool": "{{inputs.parameters.pool}}"}
    item = template_with({"name": "pool", "default": "a"}, nodeSelector=selector)
    assert assumptions(pods_of(tmp_path, item)["work"]) == ["assumed-parameter"]
    item = template_with({"name": "pool", "default": "a", "enum": ["a", "b"]}, nodeSelector=selector)
    pods = render_workload(tmp_path, {"manifest": item}).values()
    assert [pod.manifest["spec"]["nodeSelector"]["pool"] for pod in pods] == ["a", "b"]
    assert not any(map(assumptions, pods))


@pytest.mark.parametrize(
    ("enum", "pools", "doubted"), [(["c"], ["c"], []), (None, ["c"], ["assumed-parameter"])]
)
def test_each_template_keeps_its_own_enum(tmp_path, enum, pools, doubted):
    def taking(name, default, enum):
        inputs = {"parameters": [{"name": "pool", "default": default, "enum": enum}]}
        return leaf(name, inputs=inputs, nodeSelector={"pool": "{{inputs.parameters.pool}}"})

    item = workflow(taking("one", "a", ["a", "b"]), taking("two", "c", enum), kind="WorkflowTemplate")
    by_role = {"one": [], "two": []}
    for pod in render_workload(tmp_path, {"manifest": item}).values():
        by_role[pod.template.role].append(pod.manifest["spec"]["nodeSelector"]["pool"])
        assert assumptions(pod) == (doubted if pod.template.role == "two" else [])
    assert by_role == {"one": ["a", "b"], "two": pools}


def test_a_controller_may_refuse_a_workflows_own_placement(tmp_path):
    data = {"workflowRestrictions": "templateReferencing: Strict"}
    settings = thing("ConfigMap", "workflow-controller-configmap", data=data)
    assert assumptions(pods_of(tmp_path, settings, workflow(leaf()))["work"]) == ["assumed-feature"]
