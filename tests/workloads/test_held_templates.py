"""Pod templates that a launcher keeps in a ConfigMap, and templates that a controller completes."""

import json

import pytest

from placeproof.model.remarks import doubts_in
from support import SPOT_TAINT, pod, thing
from support.layers import SPOT, application

START = "apiVersion: v1\nkind: Pod\n"
ON_SPOT = f"  tolerations: [{json.dumps(SPOT)}]\n"


def holder(data):
    return thing("ConfigMap", "launcher", data=data)


def render(repository, data):
    repository.add({"app.yaml": (pod("web"), holder(data))})
    return repository.render("app.yaml")


@pytest.mark.parametrize(
    "start",
    [
        START + "metadata: {name: placeholder-name}\nspec:\n  containers: [{name: base, image: ''}]\n",
        START + "spec:\n  restartPolicy: Never\n",
        "kind: Pod\nspec:\n  containers: [{volumeMounts: [{name: added-later, mountPath: /a}]}]\n",
        START + "metadata:\n  name: {{ task }}\nspec:\n  containers:\n  - name: a\n    image: {{ image }}\n",
    ],
    ids=["empty image", "no container", "no name and no volume", "Jinja"],
)
@pytest.mark.parametrize(("end", "status"), [("", "passed"), (ON_SPOT, "failed")])
def test_what_the_launcher_fills_in_may_be_left_out(findings, start, end, status):
    rules = [{"pods": {"role": "Task_1.yaml"}, "never": "spot"}]
    [finding] = findings(pods={"app": holder({"Task_1.yaml": start + end})}, rules=rules)
    assert finding.status == status


def test_each_template_has_its_key_as_its_role_and_keeps_its_lines(repository):
    text = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: launcher, namespace: jobs}\ndata:\n"
    text += "  a.yaml: |\n    kind: Pod\n    spec:\n      tolerations: [{operator: Exists}]\n"
    template = thing("PodTemplate", template={"spec": pod()["spec"]})
    repository.add({"app.yaml": f"{text}  b.json: '{json.dumps(template)}'\n"})
    result = repository.render("app.yaml")
    assert list(result.pods) == ["launcher/a.yaml", "launcher/b.json"]
    first = result.pods["launcher/a.yaml"].manifest
    assert first["metadata"]["namespace"] == "jobs"
    assert result.origin(first["spec"], "tolerations") == "app.yaml:8"
    assert doubts_in(result.notes) == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (START + "spec:\n{% if spot %}\n  priority: 1\n{% endif %}\n", "cannot be read"),
        (START + "spec:\n  containers: [a\n", "cannot be read"),
        (START + "spec:\n  restartPolicy: Never\n  {{ more }}\n", "cannot be read"),
        (START + "spec: {{ spec }}\n", "is not a map"),
        (START + "spec:\n  nodeSelector:\n    pool: {{ pool }}\n", "needs ${pool}"),
        (START + "spec:\n  tolerations: [{key: '{{ taint }}'}]\n", "needs ${taint}"),
        (START + "spec:\n  tolerations: ${tolerations}\n", "needs ${tolerations}"),
    ],
)
def test_a_template_that_is_not_known_is_a_doubt(repository, text, said):
    result = render(repository, {"pod.yaml": text})
    assert list(result.pods) == ["web"]
    assert said in result.said("unproven")


@pytest.mark.parametrize(
    "data",
    [
        {"README.md": f"Write this:\n```\n{START}spec: {{}}\n```"},
        {"pod.yaml.example": START + "spec: {}"},
        {"target.yaml": START + "name: web"},
        {"rules.yaml": "match:\n  kind: Pod\n  {% endif %}"},
        {"helperPod.yaml": START + "spec:\n" + ON_SPOT, "config.json": "{}"},
    ],
    ids=lambda data: next(iter(data)),
)
def test_what_is_no_template_is_quiet(repository, data):
    result = render(repository, data)
    assert list(result.pods) == ["web"]
    assert doubts_in(result.notes) == []


def test_the_other_entries_are_still_searched_for_placement(repository):
    result = render(repository, {"pod.yaml": START + "spec: {}", "runner.toml": "node_selector = {a = 'b'}"})
    assert list(result.pods) == ["web", "launcher/pod.yaml"]
    assert "says in runner.toml where" in result.said("unproven")


def test_a_config_map_that_another_object_reads_is_not_counted_again(repository):
    spec = {"image": "spark", "sparkConfigMap": "launcher", "driver": {}, "executor": {}}
    spark = thing("SparkApplication", "etl", "sparkoperator.k8s.io/v1beta2", spec=spec)
    repository.add({"app.yaml": (holder({"pod.yaml": START + "spec: {}"}), spark)})
    assert list(repository.render("app.yaml").pods) == ["etl/driver", "etl/executor"]


def test_a_template_goes_where_its_application_deploys(repository):
    repository.add({"apps/map.yaml": holder({"pod.yaml": START + "spec: {}"})})
    [held] = repository.render([application(path="apps")]).pods.values()
    assert held.manifest["metadata"]["namespace"] == "shop"
    assert held.template.destinations


def runners(name, **more):
    return thing("RunnerSet", name, "example.com/v1", spec={"template": {"spec": pod()["spec"]}, **more})


@pytest.mark.parametrize(
    ("others", "tolerations", "status"),
    [([], [], "passed"), ([], [SPOT_TAINT], "failed"), ([runners("b")], [], "unproven")],
    ids=["stand-in", "stand-in on spot", "another object lacks the role"],
)
def test_a_role_with_no_container_gets_a_stand_in(findings, others, tolerations, status):
    workload = {
        "manifest": [runners("a", listener={"spec": {"tolerations": tolerations}}), *others],
        "templatePaths": {"runner": "spec.template", "listener": "spec.listener"},
    }
    [finding] = findings(workloads={"w": workload}, rules=[{"pods": {"role": "listener"}, "never": "spot"}])
    assert finding.status == status


def test_a_built_in_kind_gets_no_stand_in(repository):
    bare = pod()
    del bare["spec"]["containers"][0]["image"]
    assert "image" not in repository.render([bare]).pod["spec"]["containers"][0]


@pytest.mark.parametrize(
    ("key", "metadata", "status"),
    [
        ("driver.yaml", "{}", "failed"),
        ("pod.yaml", "{labels: {spark-role: driver}}", "failed"),
        ("executor.yaml", "{}", "passed"),
    ],
)
def test_the_template_of_a_spark_driver_is_critical(findings, key, metadata, status):
    rules = [{"pods": {"critical": True}, "never": "spot", "allowEmpty": True}]
    text = f"{START}metadata: {metadata}\nspec:\n{ON_SPOT}"
    [finding] = findings(pods={"app": holder({key: text})}, rules=rules)
    assert finding.status == status
