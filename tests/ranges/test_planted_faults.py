"""Each fault that is planted must be found, and shrunk to the choices that cause it."""

import pytest

from placeproof.files import documents
from support import CLUSTER, pod, thing
from support.ranges import CAPACITY, ON_DEMAND, UNTAINTED, any_pod, any_task, guard, simplest

NEVER_GPU = [{"never": "gpu", "pods": {"not": {"requests": "nvidia.com/gpu"}}}]
STEADY = [{"never": "spot", "pods": {"interruptible": False}}]
DEFAULTS = "has(t.key) && t.key.startsWith('node.kubernetes.io/')"
GPU = "key: nvidia.com/gpu"
TERMS = "object.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"


def pasted(finding):
    [workloads] = documents.parse(finding.failures[0].workload, "pasted")
    return workloads


def required(*terms):
    terms = [{"matchExpressions": [term]} for term in terms]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


@pytest.mark.parametrize(
    ("overlooked", "toleration"),
    [
        ("!has(t.key)", "{operator: Exists}"),
        ("!has(t.key) && has(t.effect)", "{operator: Exists, effect: NoSchedule}"),
        ("has(t.key) && !has(t.effect)", f"{{{GPU}, operator: Equal, value: present}}"),
        ("has(t.key) && !has(t.value)", f"{{{GPU}, operator: Exists, effect: NoSchedule}}"),
        ("!has(t.operator)", f"{{{GPU}, value: present, effect: NoSchedule}}"),
    ],
)
def test_a_toleration_that_admission_overlooks(findings, overlooked, toleration):
    objects = guard(f"object.spec.tolerations.all(t, ({DEFAULTS}) || ({overlooked}))")
    workloads = any_pod("tolerations", "priorityClassName")
    [finding] = findings(cluster=CLUSTER | {"objects": objects}, workloads=workloads, rules=NEVER_GPU)
    assert simplest(finding) == f"app/p (tolerations: [{toleration}])"


def test_a_pool_that_takes_two_tolerations(findings):
    cluster = {
        "pools": {"general": {}, "reserved": {"taints": ["team=a:NoSchedule", "paid=yes:NoExecute"]}},
        "objects": guard("object.spec.tolerations.all(t, has(t.key))"),
    }
    [finding] = findings(cluster=cluster, workloads=any_pod("tolerations"), rules=[{"never": "reserved"}])
    assert "key: team" in simplest(finding)
    assert "key: paid" in simplest(finding)
    assert len(finding.failures) == 1
    assert finding.failures[0].others == 5 * 6 - 1  # the ways with a key, for each of the two taints


def test_a_second_term_that_admission_overlooks(findings):
    first = f"{TERMS}[0].matchExpressions[0]"
    objects = guard(f"{first}.operator == 'In' && {first}.values == ['ON_DEMAND']")
    workloads = any_pod("affinity", item=pod(affinity=required(ON_DEMAND)))
    [finding] = findings(cluster=UNTAINTED | {"objects": objects}, workloads=workloads, rules=STEADY)
    assert simplest(finding) == f"app/p (affinity: {CAPACITY} In [ON_DEMAND] or {CAPACITY} NotIn [ON_DEMAND])"


def test_another_label_for_the_same_pool(findings):
    objects = guard(
        f"object.spec.nodeSelector.all(key, key != '{CAPACITY}' || object.spec.nodeSelector[key] != 'SPOT')"
    )
    workloads = any_pod("nodeSelector", item=pod(nodeSelector={CAPACITY: "ON_DEMAND"}))
    [finding] = findings(cluster=UNTAINTED | {"objects": objects}, workloads=workloads, rules=STEADY)
    assert simplest(finding) == "app/p (nodeSelector: {eks.amazonaws.com/nodegroup: cheap})"


def test_a_selector_that_an_author_takes_out(findings):
    workloads = any_pod("nodeSelector", item=pod(nodeSelector={CAPACITY: "ON_DEMAND"}))
    [finding] = findings(cluster=UNTAINTED, workloads=workloads, rules=STEADY)
    assert simplest(finding) == "app/p (no nodeSelector)"


def test_a_runtime_class_that_adds_a_toleration(findings):
    scheduling = {"tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}]}
    objects = [
        thing("RuntimeClass", "gvisor", "node.k8s.io/v1", handler="runsc"),
        thing("RuntimeClass", "nvidia", "node.k8s.io/v1", handler="nvidia", scheduling=scheduling),
    ]
    workloads = any_pod("runtimeClassName", "nodeSelector", "gpu")
    [finding] = findings(cluster=CLUSTER | {"objects": objects}, workloads=workloads, rules=NEVER_GPU)
    assert simplest(finding) == "app/p (runtimeClassName: nvidia)"
    effect = "'runtimeClassName: nvidia' adds a toleration of nvidia.com/gpu=*; opens accel"
    assert effect in finding.failures[0].reasons


def test_a_namespace_that_admission_leaves_out(findings):
    exempt = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["platform"]}
    objects = [
        *guard(
            f"object.spec.tolerations.all(t, {DEFAULTS})", namespaceSelector={"matchExpressions": [exempt]}
        ),
        thing("Namespace", "research"),
        thing("Namespace", "platform"),
    ]
    workloads = any_pod("namespace", "tolerations")
    [finding] = findings(cluster=CLUSTER | {"objects": objects}, workloads=workloads, rules=NEVER_GPU)
    assert simplest(finding).startswith("app/p (namespace: platform; tolerations: [{key: nvidia.com/gpu")
    assert "'namespace: platform' gets the pod past admission" in finding.failures[0].reasons


def test_a_priority_class_that_admission_trusts(findings):
    trusted = "has(object.spec.priorityClassName) && object.spec.priorityClassName == 'urgent'"
    objects = [
        *guard(f"({trusted}) || object.spec.tolerations.all(t, {DEFAULTS})"),
        thing("PriorityClass", "urgent", "scheduling.k8s.io/v1", value=1000),
    ]
    workloads = any_pod("priorityClassName", "tolerations")
    [finding] = findings(cluster=CLUSTER | {"objects": objects}, workloads=workloads, rules=NEVER_GPU)
    assert simplest(finding).startswith("app/p (priorityClassName: urgent; tolerations:")


def test_a_node_name_in_a_deployment(findings):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod()["spec"]}
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    workloads = any_pod("nodeName", "gpu", item=thing("Deployment", "web", "apps/v1", spec=spec))
    [finding] = findings(workloads=workloads, rules=STEADY)
    assert simplest(finding).startswith("app/web (nodeName: cheap")
    [again] = findings(workloads=pasted(finding), rules=STEADY)
    assert again.failures[0].problem == finding.failures[0].problem


def test_the_ray_submitter(findings):
    workloads = any_task("interruptible", "gpu", "plugin")
    [finding] = findings(cluster=UNTAINTED, workloads=workloads, rules=STEADY)
    assert simplest(finding) == "task/submitter (plugin: ray)"
    [again] = findings(cluster=UNTAINTED, workloads=pasted(finding), rules=STEADY)
    assert again.failures[0].pods == ["task-regression/submitter"]


def test_a_ray_groups_affinity_on_flyte_1(findings):
    workloads = any_task("affinity", version="1.16.8", task={"ray": {"workers": {"trials": {}}}})
    rules = [{"never": "spot", "pods": {"role": "worker"}}]
    [finding] = findings(cluster=UNTAINTED, workloads=workloads, rules=rules)
    assert simplest(finding) == "task/trials (affinity: kubernetes.io/hostname Exists in each Ray group)"


def test_an_affinity_that_takes_the_place_of_the_default(findings):
    workloads = any_task("affinity", "gpu", settings={"default-affinity": required(ON_DEMAND)})
    [finding] = findings(cluster=UNTAINTED, workloads=workloads, rules=STEADY)
    assert simplest(finding) == "task (affinity: kubernetes.io/hostname Exists)"
    assert f"drops the affinity {CAPACITY} In [ON_DEMAND]" in finding.failures[0].reasons[0]


def test_an_accelerator_whose_toleration_opens_spot(findings):
    device = "k8s.amazonaws.com/accelerator"
    spot_gpus = {
        "spot": True,
        "resources": {"nvidia.com/gpu": 1},
        "labels": {device: "nvidia-l4"},
        "taints": [f"{device}=nvidia-l4:NoSchedule"],
    }
    cluster = {"provider": "eks", "pools": {"general": {}, "l4": spot_gpus}}
    [finding] = findings(cluster=cluster, workloads=any_task("gpu", "accelerator", settings={}), rules=STEADY)
    assert simplest(finding) == "task (accelerator: L4)"


def test_a_pod_template_whose_term_is_ored(findings):
    linux = required({"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]})
    templates = [
        thing("PodTemplate", "plain", template={"spec": {"containers": []}}),
        thing("PodTemplate", "linux", template={"spec": {"containers": [], "affinity": linux}}),
    ]
    workloads = any_task("podTemplateName", "gpu", podTemplates=templates)
    [finding] = findings(cluster=UNTAINTED, workloads=workloads, rules=STEADY)
    assert simplest(finding) == "task (podTemplateName: linux)"


def run_with(*choices, **source):
    component = {"kind": "component", "run": {"kind": "job", "container": {"image": "app"}}}
    return {"run": {"polyaxon": {"operation": component, **source}, "authorsMaySet": list(choices)}}


def preset(name, **environment):
    return {"name": name, "runPatch": {"environment": environment}}


def test_two_presets_in_the_other_order(findings):
    tolerations = [{"key": "spot", "operator": "Exists"}]
    presets = [
        preset("linux", affinity=required({"key": "kubernetes.io/os", "operator": "Exists"})),
        preset("quiet", labels={"log": "less"}),
        preset("careful", tolerations=tolerations, affinity=required(ON_DEMAND)),
    ]
    [finding] = findings(workloads=run_with("presets", savedPresets=presets), rules=STEADY)
    assert simplest(finding) == "run (presets: [careful, linux])"
    [again] = findings(workloads=pasted(finding), rules=STEADY)
    assert again.failures[0].pods == ["run-regression"]


def test_a_toleration_in_a_polyaxon_operation(findings):
    [finding] = findings(workloads=run_with("tolerations", "gpu", "namespace"), rules=STEADY)
    assert simplest(finding).startswith("run (tolerations: [{key: spot")
    [again] = findings(workloads=pasted(finding), rules=STEADY)
    assert again.status == "failed"
