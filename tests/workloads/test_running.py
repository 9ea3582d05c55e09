"""The source `running`: what could replace the pods of a dump. Each case holds for its snapshot too."""

import shutil

import pytest

from placeproof import InputError
from placeproof.commands.snapshot import dumps
from placeproof.report.findings import as_text
from support import DATA, pod, render_workload, thing, write
from support.admission import kyverno, merge
from support.running import (
    ANY_TAINT,
    POOL,
    PROTECTED,
    SPOT,
    daemon,
    dumped,
    listing,
    node,
    on_pool,
    owned,
    owner_object,
    replica,
    usual_nodes,
)

RUNNING = {"prod": {"running": "prod.yaml"}}
CRITICAL = {"pods": {"critical": True}, "never": "spot", "allowEmpty": True}


@pytest.fixture(params=["dump", "snapshot"])
def save(request, tmp_path):
    def written(*items, nodes=None):
        path = write(tmp_path / "prod.yaml", listing(*(nodes or usual_nodes()), *items))
        if request.param == "snapshot":
            path.write_text(dumps.take([str(path)]).as_yaml())

    return written


@pytest.fixture
def judge(save, findings):
    def one(rule, *items, nodes=None, **keys):
        save(*items, nodes=nodes)
        [finding] = findings(**({"cluster": "prod.yaml", "workloads": RUNNING} | keys), rules=[rule])
        return finding

    return one


@pytest.fixture
def pods_of(save, tmp_path):
    def rendered(*items):
        save(*items)
        return render_workload(tmp_path, {"running": "prod.yaml"})

    return rendered


def test_replicas_that_are_placed_alike_are_one_pod(pods_of):
    pods = pods_of(replica("web", 1), replica("web", 2), replica("web", 3, revision="5f6b7"))
    assert {key: own.template.replicas for key, own in pods.items()} == {"w/web": 3}
    assert pods["w/web"].template.kind == "Deployment"


@pytest.mark.parametrize(
    "other",
    [{"tolerations": [SPOT]}, {"cpu": "4"}, {"annotations": PROTECTED}, {"labels": {"role": "primary"}}],
    ids=lambda other: next(iter(other)),
)
def test_a_replica_that_differs_is_a_pod_of_its_own(pods_of, other):
    assert list(pods_of(replica("web", 1), replica("web", 2, **other))) == ["w/web", "w/web#2"]


def test_a_pod_is_named_for_its_top_owner(pods_of):
    head = {"ray.io/node-type": "head"}
    pods = pods_of(
        owned("Job/report-29876543", "report-29876543-a"),
        owned("StatefulSet/prometheus-main", "prometheus-main-0"),
        owner_object("StatefulSet", "prometheus-main", "Prometheus/main"),
        owned("RayCluster/tune-x", "tune-x-head", labels=head),
        dumped(thing("RayCluster", "tune-x", "ray.io/v1"), "RayJob/tune"),
        owned("Job/tune", "tune-a"),
        owner_object("Job", "tune", "RayJob/tune"),
        owned(None, "alone"),
        owned(None, "waiting", on=None),
    )
    assert {key: own.template.kind for key, own in pods.items()} == {
        "w/report": "CronJob",
        "w/main": "Prometheus",
        "w/tune/head": "RayJob",
        "w/tune/submitter": "RayJob",
        "w/alone": "Pod",
        "w/waiting": "Pod",
    }


def test_finished_and_static_pods_are_left_out(pods_of):
    finished = owned("Job/old", "old-a") | {"status": {"phase": "Succeeded"}}
    assert list(
        pods_of(finished, owned("Node/cheap-1", "kube-proxy-cheap-1", "cheap-1"), replica("web"))
    ) == ["w/web"]


def test_a_static_pod_may_have_only_its_annotation(pods_of):
    mirror = owned(None, "etcd", annotations={"kubernetes.io/config.mirror": "a"})
    assert list(pods_of(mirror, replica("web"))) == ["w/web"]


def test_owners_that_own_each_other_end_the_search(pods_of):
    ring = [owner_object("Job", "a", "Job/b"), owner_object("Job", "b", "Job/a")]
    assert list(pods_of(owned("Job/a", "a-x"), *ring)) == ["w/b"]


def test_a_rule_is_about_where_the_replacement_could_go(judge):
    assert judge({"never": "spot"}, replica("web")).status == "passed"
    assert judge({"never": "spot"}, replica("web", tolerations=[SPOT])).status == "failed"


def test_a_daemon_set_is_freed_from_its_node(judge):
    everywhere = [daemon("logs", own["metadata"]["name"], tolerations=[ANY_TAINT]) for own in usual_nodes()]
    assert judge({"covers": "all"}, *everywhere).status == "passed"
    assert judge({"covers": "all"}, daemon("logs", "general-1")).status == "failed"


def test_a_daemon_set_gets_back_the_affinity_that_its_pods_have_lost(judge):
    plugin = daemon("plugin", "accel-1", tolerations=[ANY_TAINT])
    template = owner_object("DaemonSet", "plugin", affinity=on_pool("accel"))
    assert judge({"never": "spot"}, plugin, template).status == "passed"
    assert judge({"covers": "all"}, plugin, template).status == "failed"
    assert judge({"covers": "all"}, plugin).status == "unproven"
    assert judge({"never": "spot"}, plugin).status == "unproven"


def test_a_node_name_in_the_template_stays(judge):
    on_spot = owned("Job/fix", "fix-a", "cheap-1")
    assert (
        judge({"never": "spot"}, on_spot, owner_object("Job", "fix", nodeName="cheap-1")).status == "failed"
    )
    assert judge({"never": "spot"}, on_spot, owner_object("Job", "fix")).status == "passed"
    assert judge({"never": "spot"}, on_spot).status == "unproven"


def test_a_pod_with_no_owner_may_have_a_node_name_too(judge):
    assert judge({"never": "spot"}, owned(None, "fix", "cheap-1")).status == "unproven"
    assert judge({"never": "spot"}, owned(None, "fix", "accel-1")).status == "passed"


@pytest.mark.parametrize(
    ("template", "running", "updated", "status"),
    [
        ({"tolerations": [SPOT]}, {}, 0, "unproven"),
        ({"tolerations": [SPOT]}, {"tolerations": [SPOT], "nodeSelector": {POOL: "general"}}, 0, "unproven"),
        ({"tolerations": [SPOT]}, {"tolerations": [SPOT], "nodeSelector": {POOL: "general"}}, 1, "passed"),
        ({}, {}, 0, "passed"),
        ({"runtimeClassName": "on-spot"}, {}, 0, "unproven"),
        ({"gpu": 1}, {}, 0, "unproven"),
        ({}, {"nodeSelector": {"node.kubernetes.io/instance-type": "m6i.2xlarge"}}, 0, "unproven"),
        ({"tolerations": [{"key": "merged-away"}]}, {}, 1, "passed"),
    ],
)
def test_a_template_may_have_changed_under_its_pods(judge, template, running, updated, status):
    owner = owner_object("StatefulSet", "db", **template) | {
        "status": {"replicas": 1, "updatedReplicas": updated}
    }
    assert judge({"never": "spot"}, owned("StatefulSet/db", "db-0", **running), owner).status == status


def test_a_newer_template_may_make_a_pod_critical(judge):
    owner = owner_object("StatefulSet", "db", tolerations=[SPOT], priorityClassName="system-cluster-critical")
    assert judge(CRITICAL, owned("StatefulSet/db", "db-0", tolerations=[SPOT]), owner).status == "unproven"


def test_a_limit_that_came_later_does_not_hide_a_pod(judge):
    limits = thing("LimitRange", spec={"limits": [{"type": "Container", "max": {"cpu": "50m"}}]})
    assert judge({"never": "spot"}, replica("web", tolerations=[SPOT]), limits).status == "failed"


def test_a_pod_that_is_on_spot_now_is_not_excused_by_fitting_nowhere(judge):
    large = {"tolerations": [SPOT], "cpu": "99"}
    assert judge({"never": "spot"}, replica("web", on="cheap-1", **large)).status == "unproven"
    assert judge({"never": "spot"}, replica("web", on=None, **large)).status == "passed"


def test_a_scenario_can_start_a_pod_whose_class_is_not_given(save, findings):
    save(replica("web", priorityClassName="high", priority=9))
    scenario = {"name": "a", "steps": [{"run": "prod"}, {"expect": {"placedOn": "general"}}]}
    [finding] = findings(cluster="prod.yaml", workloads=RUNNING, scenarios=[scenario])
    assert finding.status == "passed", as_text(finding)


def test_no_mutating_policy_sees_the_pod_again(judge):
    guard = kyverno("guard", resources={}, mutate=merge(nodeSelector={POOL: "general"}))
    finding = judge({"never": "spot"}, replica("web", tolerations=[SPOT]), guard)
    assert finding.status == "failed", as_text(finding)


def test_no_validating_policy_refuses_it(judge):
    locked = thing("Namespace", "default")
    locked["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    assert judge({"can": "general"}, replica("web"), locked).status == "passed"


def test_it_keeps_its_classes_on_a_cluster_that_lacks_them(judge):
    classes = {
        "priorityClassName": "high",
        "priority": 9,
        "runtimeClassName": "kata",
        "overhead": {"cpu": "1"},
    }
    rule = {"pods": {"priorityClass": "high"}, "can": "general"}
    assert judge(rule, replica("web", **classes)).status == "passed"
    assert judge(rule, replica("web", cpu="7", **classes)).status == "failed"


def test_merged_label_keys_are_taken_apart(judge):
    merged = {"key": "pod-template-hash", "operator": "In", "values": ["7c9d8"]}
    spread = {
        "topologyKey": "topology.kubernetes.io/zone",
        "maxSkew": 1,
        "whenUnsatisfiable": "DoNotSchedule",
        "matchLabelKeys": ["pod-template-hash"],
        "labelSelector": {"matchLabels": {"app": "web"}, "matchExpressions": [merged]},
    }
    assert judge({"can": "general"}, replica("web", topologySpreadConstraints=[spread])).status == "passed"


def test_a_pod_that_needs_another_beside_it_is_still_judged(judge):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "db"}}}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    assert judge({"never": "spot"}, replica("web", affinity=affinity)).status == "passed"
    assert (
        judge({"never": "spot"}, replica("web", affinity=affinity, tolerations=[SPOT])).status == "unproven"
    )


def with_volume(number, zone):
    name = f"data-db-{number}"
    where = {"matchExpressions": [{"key": "topology.kubernetes.io/zone", "operator": "In", "values": [zone]}]}
    modes = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    volume = modes | {
        "capacity": {"storage": "1Gi"},
        "csi": {"driver": "disk.example.com", "volumeHandle": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [where]}},
    }
    claim = modes | {"volumeName": name, "resources": {"requests": {"storage": "1Gi"}}}
    mount = {"name": "data", "persistentVolumeClaim": {"claimName": name}}
    labels = {
        "statefulset.kubernetes.io/pod-name": f"db-{number}",
        "apps.kubernetes.io/pod-index": str(number),
    }
    return [
        owned("StatefulSet/db", f"db-{number}", labels=labels, volumes=[mount], tolerations=[SPOT]),
        thing("PersistentVolumeClaim", name, spec=claim),
        thing("PersistentVolume", name, spec=volume),
    ]


def test_replicas_with_volumes_in_other_zones_are_judged_apart(judge):
    nodes = [node("general"), node("general", 2), node("cheap", 2, spot=True, taints=[SPOT])]
    here = [*with_volume(0, "eu-west-1a"), *with_volume(1, "eu-west-1a")]
    assert judge({"never": "spot"}, *here, nodes=nodes).pods == ["prod/db"]
    assert judge({"never": "spot"}, *here, nodes=nodes).status == "passed"
    assert judge({"never": "spot"}, *here, *with_volume(2, "eu-west-1b"), nodes=nodes).status == "failed"


@pytest.mark.parametrize(
    "critical",
    [
        replica("web", tolerations=[SPOT], annotations=PROTECTED),
        replica("dns", tolerations=[SPOT], priorityClassName="system-cluster-critical", priority=2 * 10**9),
        owned("RayCluster/a", "a-head", tolerations=[SPOT], labels={"ray.io/node-type": "head"}),
        owned(
            "PyTorchJob/t", "t-0", tolerations=[SPOT], labels={"interruptible": "false", "execution-id": "a"}
        ),
        owned(None, "etl-driver", tolerations=[SPOT], labels={"spark-role": "driver"}),
        owned("flyteworkflow/a", "a-n0", tolerations=[SPOT], labels={"interruptible": "false"}),
    ],
    ids=lambda item: item["metadata"]["name"],
)
def test_what_makes_a_running_pod_critical(judge, critical):
    assert judge(CRITICAL, critical).status == "failed"


def test_a_task_that_asks_for_spot_is_not_critical(judge):
    kept = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
    task = owned(
        "flyteworkflow/a", "a-n0", tolerations=[SPOT], labels={"interruptible": "true"}, annotations=kept
    )
    assert judge(CRITICAL, task).status == "passed"


@pytest.mark.parametrize(("least", "status"), [(1, "passed"), (2, "failed")])
def test_the_budgets_of_the_dump_count_on_any_cluster(judge, least, status):
    spec = {"minAvailable": least, "selector": {"matchLabels": {"app": "web"}}}
    budget = thing("PodDisruptionBudget", "web", "policy/v1", spec=spec)
    pods = [replica("web", 1, tolerations=[SPOT]), replica("web", 2, cpu="1", tolerations=[SPOT])]
    cluster = {"pools": {"general": {}, "cheap": {"spot": True}}}
    assert judge(CRITICAL, *pods, budget, cluster=cluster).status == status


def budget(**labels):
    return thing(
        "PodDisruptionBudget", "a", "policy/v1", spec={"minAvailable": 1, "selector": {"matchLabels": labels}}
    )


def test_the_extra_pods_of_a_rollout_do_not_loosen_a_budget(judge):
    staying = replica("web", 1, tolerations=[SPOT])
    going = replica("web", 2, tolerations=[SPOT])
    assert judge(CRITICAL, staying, going, budget(app="web")).status == "passed"
    going["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    assert judge(CRITICAL, staying, going, budget(app="web")).status == "failed"
    surge = replica("web", 2, tolerations=[SPOT], revision="5f6b7")
    assert judge(CRITICAL, staying, surge, budget(app="web")).status == "failed"


def test_a_budget_counts_only_the_pods_that_it_selects(judge):
    roles = enumerate(["primary", "replica", "replica"])
    pods = [
        owned("Cluster/db", f"db-{own}", tolerations=[SPOT], labels={"role": role}) for own, role in roles
    ]
    assert judge(CRITICAL, *pods, budget(role="primary")).status == "failed"
    assert judge(CRITICAL, *pods, budget(role="replica")).status == "passed"


def test_a_budget_counts_the_pods_of_each_controller(judge):
    items = [budget(app="search")]
    for name in ("hot", "warm"):
        owner = owner_object("StatefulSet", name, "Search/main")
        owner["spec"]["replicas"] = 1
        items += [
            owner,
            owned(f"StatefulSet/{name}", f"{name}-0", tolerations=[SPOT], labels={"app": "search"}),
        ]
    assert judge(CRITICAL, *items).status == "passed"
    assert judge(CRITICAL, *items[:3]).status == "failed"


def test_a_pod_that_is_missing_for_a_moment_does_not_tighten_a_budget(judge):
    owner = owner_object("Deployment", "web")
    owner["spec"]["replicas"] = 2
    assert judge(CRITICAL, replica("web", tolerations=[SPOT]), owner, budget(app="web")).status == "passed"


def test_a_missing_standby_does_not_loosen_the_budget_of_a_primary(judge):
    owner = owner_object("StatefulSet", "db", tolerations=[SPOT])
    owner["spec"]["replicas"] = 2
    primary = owned("StatefulSet/db", "db-0", tolerations=[SPOT], labels={"role": "primary"})
    assert judge(CRITICAL, primary, owner, budget(role="primary")).status == "failed"


@pytest.mark.parametrize("is_going", [False, True])
@pytest.mark.parametrize(("replicas", "status"), [(1, "failed"), (2, "passed")])
def test_a_stateful_set_keeps_its_stated_pods_through_a_restart(judge, is_going, replicas, status):
    owner = owner_object("StatefulSet", "db", tolerations=[SPOT])
    owner["spec"]["replicas"] = replicas
    pods = [owned("StatefulSet/db", f"db-{n}", tolerations=[SPOT], labels={"app": "db"}) for n in (0, 1)]
    if is_going:
        pods[1]["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    assert judge(CRITICAL, *pods, owner, budget(app="db")).status == status


def test_a_pod_that_is_dumped_twice_counts_once(judge):
    twice = [replica("web", tolerations=[SPOT])] * 2
    assert judge(CRITICAL, *twice, budget(app="web")).status == "failed"


def test_a_job_s_pods_count_together_whatever_their_size(judge):
    pods = [owned("Job/a", f"a-{cpu}", cpu=cpu, tolerations=[SPOT], labels={"app": "a"}) for cpu in "12"]
    assert judge(CRITICAL, *pods, budget(app="a")).status == "passed"


def test_a_task_of_flyte_2_may_or_may_not_be_critical(judge):
    assert judge(CRITICAL, owned("TaskAction/a", "a-0")).status == "passed"
    on_spot = owned("TaskAction/a", "a-0", tolerations=[SPOT])
    assert judge(CRITICAL, on_spot).status == "unproven"
    assert judge({"never": "spot"}, on_spot).status == "failed"
    on_spot["metadata"]["labels"] = {"ray.io/node-type": "worker"}
    assert judge(CRITICAL, on_spot).status == "unproven"


def test_an_entry_for_another_file_ignores_no_running_pod(judge):
    ignore = [{"kind": "Deployment", "name": "web", "file": "examples/**", "because": "it is an example"}]
    assert judge({"never": "spot"}, replica("web", tolerations=[SPOT]), ignore=ignore).status == "failed"


def test_selectors_and_budgets_see_the_labels_of_each_replica(judge):
    index = "apps.kubernetes.io/pod-index"
    pods = [owned("StatefulSet/db", f"db-{own}", tolerations=[SPOT], labels={index: own}) for own in "012"]
    assert (
        judge({"pods": {"labels": f"{index}=1"}, "never": "spot", "allowEmpty": True}, *pods).status
        == "failed"
    )
    assert judge(CRITICAL, *pods, budget(**{index: "1"})).status == "failed"


def test_a_selector_of_annotations_misses_no_pod(judge):
    marked = replica("web", 2, tolerations=[SPOT], annotations={"team": "ml"})
    rule = {"pods": {"annotations": {"team": "ml"}}, "never": "spot", "allowEmpty": True}
    assert judge(rule, replica("web", 1, tolerations=[SPOT]), marked).status == "failed"


def test_it_stands_beside_a_workload_of_the_same_name(judge):
    workloads = RUNNING | {"web": {"manifest": pod("web", tolerations=[SPOT])}}
    finding = judge({"never": "spot"}, replica("web"), workloads=workloads)
    assert (finding.status, finding.pods) == ("failed", ["prod/web", "web/web"])


def test_ignore_names_the_top_owner(judge):
    ignore = [{"kind": "Deployment", "name": "trial", "because": "it is a trial"}]
    pods = [replica("web"), replica("trial", tolerations=[SPOT])]
    assert judge({"never": "spot"}, *pods, ignore=ignore).status == "passed"


def test_the_schedulers_that_are_kube_scheduler_are_judged(judge):
    assert (
        judge({"can": "general"}, replica("a", schedulerName="gke.io/optimize-utilization-scheduler")).status
        == "passed"
    )
    assert judge({"can": "general"}, replica("a", schedulerName="other")).status == "unproven"


def test_a_queue_may_give_the_replacement_another_flavor(judge):
    queued = replica("web", labels={"kueue.x-k8s.io/queue-name": "q"}, nodeSelector={POOL: "general"})
    assert judge({"never": "spot"}, queued).status == "unproven"
    job = owner_object("Job", "train")
    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "q"}
    assert judge({"never": "spot"}, owned("Job/train", "train-a"), job).status == "unproven"


def test_a_released_snapshot_cannot_say_which_pods_are_critical(findings, tmp_path):
    shutil.copy(DATA / "released" / "fc27454" / "snapshot.yaml", tmp_path / "prod.yaml")
    rules = [CRITICAL, {"name": "all", "never": "spot", "allowEmpty": True}]
    by_trait, of_all = findings(cluster="prod.yaml", workloads=RUNNING, rules=rules)
    assert [own.code for own in by_trait.unproven] == ["trimmed-pods"]
    assert (of_all.status, len(of_all.pods)) == ("passed", 3), as_text(of_all)


def test_a_snapshot_that_could_not_list_every_pod_proves_nothing(findings, tmp_path):
    header = {"apiVersion": "placeproof/v1", "kind": "Snapshot", "partial": {"pods": "default"}}
    write(tmp_path / "prod.yaml", (header, *usual_nodes(), replica("web")))
    [finding] = findings(cluster="prod.yaml", workloads=RUNNING, rules=[{"never": "spot"}])
    assert finding.status == "unproven"


def test_a_file_with_no_dumped_pod_is_an_error(tmp_path):
    write(tmp_path / "prod.yaml", listing(*usual_nodes()))
    with pytest.raises(InputError, match=r"workload\.yaml:1: running: this holds no dumped pod"):
        render_workload(tmp_path, {"running": "prod.yaml"})
