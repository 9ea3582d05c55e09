"""`verify`: each running pod against the pod that placeproof makes."""

import pytest

from support import ROOT, pod, policy, thing
from support.admission import kyverno, merge
from support.audit import controller, ray_job
from support.running import (
    GPU,
    POOL,
    PROTECTED,
    SPOT,
    daemon,
    node,
    on_pool,
    owned,
    owner_object,
    replica,
    usual_nodes,
)

EKSCTL = {"eksctl.yaml": (ROOT / "policies/gate/repository/infra/eksctl.yaml").read_text()}
WEB = EKSCTL | {"web.yaml": controller("Deployment", "web")}
PINNED = {"nodeSelector": {POOL: "general"}}
AILING = {
    "key": "node.kubernetes.io/not-ready",
    "operator": "Exists",
    "effect": "NoExecute",
    "tolerationSeconds": 60,
}


@pytest.fixture
def kinds(verify):
    return lambda files, *pods: verify(files, [*usual_nodes(), *pods])["kinds"]


def test_pods_that_are_as_written_agree(verify):
    report = verify(
        WEB, [*usual_nodes(), replica("web", 1), replica("web", 2, tolerations=[AILING], cpu="200m")]
    )
    assert (report["kinds"], report["agree"]) == ([], {"nodes": 3, "pods": 2})


@pytest.mark.parametrize(
    ("real", "words"),
    [
        ({"tolerations": [SPOT]}, "the cluster has a toleration of capacity=spot:NoSchedule"),
        ({"nodeSelector": {POOL: "general"}}, f"the cluster has the nodeSelector {POOL}=general"),
        ({"affinity": on_pool("general")}, f"the required node affinity {POOL} In [general]"),
        ({"priorityClassName": "high"}, "the priorityClassName high"),
        ({"schedulerName": "volcano"}, "the schedulerName volcano"),
        ({"annotations": PROTECTED}, "the annotation karpenter.sh/do-not-disrupt=true"),
        ({"cpu": "4"}, "it asks for 4 cpu on the cluster, and 100m in the repository"),
        ({"gpu": 1}, "1 nvidia.com/gpu on the cluster"),
    ],
)
def test_a_pod_that_differs_is_named_with_its_line(verify, real, words):
    [difference] = verify(WEB, [*usual_nodes(), replica("web", 1), replica("web", 2, **real)])["differences"]
    assert (difference["kind"], difference["names"][0], difference["file"]) == (
        "pod-differs",
        "default/web",
        "web.yaml",
    )
    assert words in difference["message"]


def test_what_only_the_repository_has_differs_too(verify, tmp_path):
    files = EKSCTL | {"web.yaml": controller("Deployment", "web", nodeSelector={POOL: "general"})}
    [difference] = verify(files, [*usual_nodes(), replica("web")])["differences"]
    assert "the repository has the nodeSelector" in difference["message"]
    assert (
        "nodeSelector" in (tmp_path / "repository/web.yaml").read_text().splitlines()[difference["line"] - 1]
    )


def test_pods_are_compared_after_admission(kinds):
    guarded = WEB | {
        "guard.yaml": kyverno("guard", resources={}, mutate=merge(nodeSelector={POOL: "general"}))
    }
    assert kinds(guarded, replica("web", nodeSelector={POOL: "general"})) == []
    assert kinds(guarded, replica("web")) == ["pod-differs"]


def test_what_the_plugins_of_the_cloud_add_is_no_difference(kinds):
    gpu = EKSCTL | {"web.yaml": controller("Deployment", "web", gpu=1)}
    added = {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
    assert kinds(gpu, replica("web", on="accel-1", gpu=1, tolerations=[added])) == []


def test_a_pod_where_the_scheduler_would_not_put_it_is_misplaced(verify):
    [difference] = verify(WEB, [*usual_nodes(), replica("web", 1), replica("web", 2, "cheap-1")])[
        "differences"
    ]
    assert (difference["kind"], difference["names"]) == ("misplaced", ["default/web", "cheap-1"])
    assert difference["message"].endswith("for its taints")


def test_another_difference_explains_a_misplaced_pod(verify):
    assert verify(WEB, [node("cheap", spot=True), replica("web", on="cheap-1")])["kinds"] == ["node-differs"]
    tolerant = replica("web", on="cheap-1", tolerations=[SPOT])
    assert verify(WEB, [*usual_nodes(), tolerant])["kinds"] == ["pod-differs"]


def test_a_pod_that_needs_another_beside_it_is_not_misplaced(kinds):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "db"}}}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    files = EKSCTL | {"web.yaml": controller("Deployment", "web", affinity=affinity)}
    assert kinds(files, replica("web", affinity=affinity)) == []


def test_a_daemon_set_is_compared_without_its_own_term(kinds):
    keys = {"tolerations": [GPU], "affinity": on_pool("accel")}
    files = EKSCTL | {"plugin.yaml": controller("DaemonSet", "plugin", **keys)}
    running = daemon("plugin", "accel-1", tolerations=[GPU])
    assert kinds(files, running) == []
    assert kinds(files, running, owner_object("DaemonSet", "plugin", **keys)) == []
    assert kinds(files, running, owner_object("DaemonSet", "plugin")) == ["pod-differs"]
    assert kinds(files, daemon("plugin", "general-1", tolerations=[GPU])) == ["misplaced"]


def test_an_unknown_pod_comes_with_the_workload_that_covers_it(verify, kinds):
    [difference] = verify(WEB, [*usual_nodes(), replica("stray", 1), replica("stray", 2)])["differences"]
    assert (difference["kind"], difference["names"]) == ("unknown-pod", ["default/stray"])
    assert difference["message"].endswith("workloads: {running: {running: ../prod.yaml}}")
    covered = policy("eksctl.yaml", {"web": "web.yaml"}, {"running": {"running": "../prod.yaml"}})
    assert kinds(WEB | {"a.policy.yaml": covered}, replica("stray")) == []
    assert kinds(WEB, replica("web", tolerations=[SPOT])) == ["pod-differs"]


def test_the_pods_of_the_cloud_are_only_counted(verify):
    chart = replica("scaler", namespace="kube-system", labels={"app.kubernetes.io/instance": "scaler"})
    report = verify(WEB, [*usual_nodes(), replica("coredns", namespace="kube-system"), chart])
    assert ([own["names"] for own in report["differences"]], report["counted"]["cloudPods"]) == (
        [["kube-system/scaler"]],
        1,
    )


@pytest.mark.parametrize("entry", [{"namespace": "trial"}, {"kind": "Deployment", "name": "str*"}])
def test_the_ignore_of_a_policy_applies(kinds, entry):
    ignoring = policy("eksctl.yaml", {"web": "web.yaml"}, ignore=[entry | {"because": "it is a trial"}])
    assert kinds(WEB | {"a.policy.yaml": ignoring}, replica("stray", namespace="trial")) == []


@pytest.mark.parametrize("entry", [{"file": "../prod.yaml"}, {"kind": "Pod"}, {"kind": "HelmRelease"}])
def test_no_entry_hides_a_pod_that_is_judged(kinds, entry):
    ignoring = policy("eksctl.yaml", {"web": "web.yaml"}, ignore=[entry | {"because": "it is so"}])
    drifted = replica("web", tolerations=[SPOT], labels={"app.kubernetes.io/instance": "web"})
    assert kinds(WEB | {"a.policy.yaml": ignoring}, drifted) == ["pod-differs"]


def test_an_ignored_release_takes_its_pods_with_it(kinds):
    entry = {
        "kind": "HelmRelease",
        "name": "info",
        "file": "release.yaml",
        "because": "its chart is not here",
    }
    files = WEB | {"a.policy.yaml": policy("eksctl.yaml", {"web": "web.yaml"}, ignore=[entry])}
    assert (
        kinds(files, replica("a", namespace="apps", labels={"app.kubernetes.io/instance": "apps-info"})) == []
    )


def test_an_entry_with_no_name_covers_no_release(kinds):
    files = WEB | {
        "a.policy.yaml": policy(
            "eksctl.yaml", {"web": "web.yaml"}, ignore=[{"kind": "Application", "because": "so"}]
        )
    }
    assert kinds(files, replica("rogue", labels={"app.kubernetes.io/instance": "rogue"})) == ["unknown-pod"]


def test_a_real_template_that_has_changed_differs(kinds):
    files = EKSCTL | {"db.yaml": controller("StatefulSet", "db")}
    changed = owner_object("StatefulSet", "db", tolerations=[SPOT])
    assert kinds(files, owned("StatefulSet/db", "db-0"), changed) == ["pod-differs"]


@pytest.mark.parametrize(("template", "found"), [({}, ["pod-differs"]), (PINNED, [])])
def test_a_real_template_that_has_lost_a_written_limit_differs(kinds, template, found):
    files = EKSCTL | {"db.yaml": controller("StatefulSet", "db", **PINNED)}
    owner = owner_object("StatefulSet", "db", **template) | {"status": {"replicas": 1, "updatedReplicas": 0}}
    assert kinds(files, owned("StatefulSet/db", "db-0", **PINNED), owner) == found


def test_an_update_that_leaves_placement_alone_is_no_difference(kinds):
    guard = kyverno("guard", resources={}, mutate=merge(nodeSelector={POOL: "general"}))
    files = EKSCTL | {"db.yaml": controller("StatefulSet", "db"), "guard.yaml": guard}
    updating = owner_object("StatefulSet", "db") | {"status": {"replicas": 2, "updatedReplicas": 1}}
    assert kinds(files, owned("StatefulSet/db", "db-0", nodeSelector={POOL: "general"}), updating) == []


def test_a_class_that_only_the_cluster_has_misplaces_no_pod(kinds):
    files = EKSCTL | {"web.yaml": controller("Deployment", "web", priorityClassName="high")}
    assert kinds(files, replica("web", priorityClassName="high", priority=9)) == []


def test_a_node_name_in_the_real_template_differs(kinds):
    owner = owner_object("ReplicaSet", "web-7c9d8", "Deployment/web", nodeName="general-1")
    assert kinds(WEB, replica("web"), owner) == ["pod-differs"]


def test_one_role_is_not_explained_by_another(kinds):
    def role(name, **spec):
        return {"metadata": {"labels": {"component": name}}, "spec": pod(**spec)["spec"]}

    item = thing(
        "Stream", "a", "example.com/v1", spec={"x": role("lead"), "y": role("task", tolerations=[SPOT])}
    )
    workload = {"manifest": item, "templatePaths": {"one": "spec.x", "two": "spec.y"}}
    files = EKSCTL | {"a.policy.yaml": policy("eksctl.yaml", workloads={"w": workload})}
    for name, expected in (("task", []), ("lead", ["pod-differs"])):
        assert (
            kinds(files, owned("Stream/a", "a-0", labels={"component": name}, tolerations=[SPOT])) == expected
        )


def test_a_term_about_the_own_release_is_the_same_under_any_name(kinds):
    def apart(release):
        term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": release}}}
        return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}

    name = "{{ .Release.Name }}-web"
    chart = {
        "web/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.0.0"},
        "web/templates/a.yaml": controller("Deployment", name, affinity=apart(name)),
    }
    assert kinds(EKSCTL | chart, replica("shop-web", affinity=apart("shop-web"))) == []
    assert kinds(EKSCTL | chart, replica("shop-web", affinity=apart("other"))) == ["pod-differs"]
    assert kinds(EKSCTL | chart, replica("miner")) == ["unknown-pod"]


def test_a_manifest_with_no_namespace_may_run_in_one(kinds):
    assert kinds(WEB, replica("web", namespace="shop")) == []
    assert kinds(WEB, replica("web", namespace="shop"), replica("web")) == ["unknown-pod"]


def test_the_pods_of_an_operator_are_matched_by_role(kinds):
    files = EKSCTL | {"tune.yaml": ray_job(nodeSelector={POOL: "general"})}
    head = {"labels": {"ray.io/node-type": "head"}}
    assert kinds(files, owned("RayCluster/tune-x7k2p", "h", nodeSelector={POOL: "general"}, **head)) == []
    assert kinds(files, owned("RayCluster/tune-x7k2p", "h", **head)) == ["pod-differs"]
    assert kinds(files, owned("PyTorchJob/tune-a", "h")) == ["unknown-pod"]
    assert kinds(files, owned("RayCluster/other", "h", **head)) == ["unknown-pod"]


def test_a_chart_on_its_own_may_run_under_any_name(kinds):
    chart = {
        "web/Chart.yaml": {"apiVersion": "v2", "name": "web", "version": "1.0.0"},
        "web/templates/a.yaml": controller("Deployment", "web")
        | {"metadata": {"name": "{{ .Release.Name }}-web"}},
    }
    assert kinds(EKSCTL | chart, replica("shop-web", namespace="shop")) == []


def test_a_task_agrees_with_a_sample_of_any_size(kinds):
    values = {"plugins": {"k8s": {"default-node-selector": {POOL: "general"}}}}
    source = {"version": "2.0.43", "values": values, "task": {"cpu": 1}, "run": {"interruptible": False}}
    files = EKSCTL | {"a.policy.yaml": policy("eksctl.yaml", workloads={"task": {"flyte": source}})}
    kept = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
    assert (
        kinds(
            files, owned("flyteworkflow/a", "a-n0", cpu="6", annotations=kept, nodeSelector={POOL: "general"})
        )
        == []
    )
    assert kinds(files, owned("flyteworkflow/a", "a-n0", annotations=kept)) == ["pod-differs"]
    assert kinds(files, owned("TaskAction/a", "a-n0", annotations=kept)) == ["pod-differs"]


def test_a_steady_task_is_not_explained_by_an_interruptible_one(kinds):
    values = {"plugins": {"k8s": {"interruptible-tolerations": [SPOT]}}}
    source = {"version": "2.0.43", "values": values, "task": {"cpu": 1}}
    matrix = {"capacity": {"steady": {}, "thrifty": {"interruptible": True}}}
    files = EKSCTL | {
        "a.policy.yaml": policy("eksctl.yaml", workloads={"t": {"flyte": source, "matrix": matrix}})
    }
    keys = {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}, "tolerations": [SPOT]}
    for said, expected in (("true", []), ("false", ["pod-differs"])):
        assert (
            kinds(files, owned("flyteworkflow/a", "a-n0", labels={"interruptible": said}, **keys)) == expected
        )


def test_a_job_that_is_not_running_is_no_difference(kinds):
    assert kinds(WEB | {"note.yaml": thing("ConfigMap")}) == []
