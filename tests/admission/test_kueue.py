"""Kueue's flavors, with the real scheduler's verdict on each."""

import json

import pytest

from placeproof.report.findings import as_text
from support import SPOT_TAINT, pod, thing
from support.admission import (
    POOL,
    beside,
    cluster,
    controller,
    doubts,
    group,
    kueue,
    kyverno,
    program,
    queue,
    verdicts_by_name,
)

TAINT = {"key": "spot", "value": "true", "effect": "NoSchedule"}
FLAVORS = [
    kueue("ResourceFlavor", "steady", nodeLabels={POOL: "general"}),
    kueue("ResourceFlavor", "spot", nodeLabels={POOL: "cheap"}, tolerations=[SPOT_TAINT]),
    kueue("ResourceFlavor", "opt-in", nodeLabels={POOL: "cheap"}, nodeTaints=[TAINT]),
    kueue("ResourceFlavor", "cards", nodeLabels={POOL: "accel"}),
    kueue("ResourceFlavor", "rack", nodeLabels={POOL: "cheap"}, tolerations=[SPOT_TAINT], topologyName="t"),
    kueue("ResourceFlavor", "any"),
]
ROOMY = {"cpu": 100}
FALLBACK = queue("fallback", group(steady={"cpu": 4}, spot=ROOMY))


def in_queue(name):
    return {"kueue.x-k8s.io/queue-name": name}


def job(name, queue_name, **keys):
    return controller("Job", name, labels=in_queue(queue_name), **keys)


def required(operator, key, *values):
    term = {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}


@pytest.fixture(scope="module")
def verdicts(engine):
    nothing = {"cpu": 0}
    objects = [
        *FLAVORS,
        *FALLBACK,
        *queue("opt-in", group(**{"steady": ROOMY, "opt-in": ROOMY})),
        *queue("lender", group(spot={"cpu": {"nominalQuota": 10, "lendingLimit": 2}}), cohortName="team"),
        *queue("borrower", group(steady=ROOMY, spot=nothing), cohortName="team"),
        *queue(
            "no-debts",
            group(steady=ROOMY, spot={"cpu": {"nominalQuota": 0, "borrowingLimit": 0}}),
            cohortName="team",
        ),
        kueue("Cohort", "branch", parentName="team"),
        *queue("nested", group(steady=ROOMY, spot=nothing), cohortName="branch"),
        *queue("alone", group(steady=ROOMY, spot=nothing)),
        *queue("gpus", group(any=ROOMY), group(cards={"nvidia.com/gpu": 8})),
        *queue("racks", group(steady=ROOMY, rack=ROOMY)),
        *queue("counted", group(steady={"cpu": 100, "pods": 2})),
        *queue("closed", group(steady=ROOMY), namespaceSelector=None),
        *queue("stopped", group(steady=ROOMY), stopPolicy="Hold"),
        *queue("inactive", group(steady=ROOMY, absent=ROOMY)),
        *queue("remote", group(steady=ROOMY), admissionChecks=["multikueue"]),
    ]
    simple = ("fallback", "opt-in", "borrower", "no-debts", "nested", "alone", "racks", "remote")
    workloads = [
        *(job(name, name) for name in (*simple, "closed", "stopped", "inactive", "unknown")),
        controller("Job", "unqueued"),
        job("large", "fallback", replicas=5, cpu="1"),
        job("huge", "fallback", replicas=101, cpu="1"),
        job("selective", "fallback", nodeSelector={POOL: "general"}),
        job("averse", "fallback", affinity=required("NotIn", POOL, "cheap")),
        job("other-key", "fallback", affinity=required("NotIn", "tier", "cheap")),
        job("opted-in", "opt-in", tolerations=[SPOT_TAINT]),
        job("past-lending", "borrower", cpu="3"),
        job("uncovered", "fallback", gpu=1),
        job("gpu", "gpus", gpu=1),
        job("three-pods", "counted", replicas=3),
        controller("CronJob", "cron", labels=in_queue("fallback")),
        controller("Deployment", "deployed", labels=in_queue("fallback"), replicas=50, cpu="1"),
        pod("bare", labels=in_queue("fallback")),
    ]
    return verdicts_by_name(engine, cluster(*objects), workloads)


@pytest.mark.parametrize(
    ("name", "pools"),
    [
        ("unqueued", ["general"]),
        ("fallback", ["cheap", "general"]),
        ("large", ["cheap"]),  # five CPUs never fit a quota of four
        ("selective", ["general"]),
        ("averse", ["general"]),
        ("other-key", ["cheap", "general"]),
        ("opt-in", ["general"]),
        ("opted-in", ["cheap", "general"]),
        ("borrower", ["cheap", "general"]),  # a quota of zero is not closed in a cohort
        ("nested", ["cheap", "general"]),
        ("past-lending", ["general"]),
        ("no-debts", ["general"]),
        ("alone", ["general"]),
        ("gpu", ["accel"]),
        ("racks", ["general"]),
        ("cron", ["cheap", "general"]),
        ("deployed", ["cheap", "general"]),  # each of its pods is a workload
        ("bare", ["cheap", "general"]),
    ],
)
def test_a_pod_is_eligible_wherever_a_possible_flavor_leads(verdicts, name, pools):
    assert verdicts[name].likely_pools == pools
    assert doubts(verdicts[name]) == ""


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("huge", "spot can have at most 100 cpu, not 101"),
        ("uncovered", "does not cover the resource nvidia.com/gpu"),
        ("three-pods", "at most 2 pods, not 3"),
        ("closed", "has no namespaceSelector"),
        ("stopped", "is stopped"),
        ("inactive", "there is no ResourceFlavor 'absent'"),
        ("unknown", "has no LocalQueue 'unknown'"),
    ],
)
def test_a_workload_that_no_flavor_admits_is_gated(verdicts, name, words):
    assert verdicts[name].outcome == "gated"
    assert words in verdicts[name].message


def test_a_queue_that_sends_jobs_elsewhere_is_unproven(verdicts):
    assert "sends its jobs to other clusters" in doubts(verdicts["remote"])


def test_the_pod_sets_of_one_workload_share_the_quota(where):
    head = {"template": {"spec": pod(cpu="3")["spec"]}}
    workers = {
        "groupName": "w",
        "replicas": 1,
        "template": {"spec": pod(cpu="3", nodeSelector={POOL: "general"})["spec"]},
    }
    ray = thing("RayCluster", "r", "ray.io/v1", spec={"headGroupSpec": head, "workerGroupSpecs": [workers]})
    ray["metadata"]["labels"] = in_queue("fallback")
    of_head, of_worker = where(ray, cluster=cluster(*FLAVORS, *FALLBACK))
    assert of_head.likely_pools == ["cheap"]
    assert of_worker.likely_pools == ["general"]


def test_a_job_with_no_label_goes_to_the_default_queue(where):
    default = queue("default", group(spot=ROOMY))
    of_job, of_pod = where(controller("Job"), pod(), cluster=cluster(*FLAVORS, *default))
    assert of_job.likely_pools == ["cheap"]
    assert of_pod.possible_pools == ["cheap", "general"]
    assert of_pod.sure_pools == []


def test_the_configuration_can_hide_a_resource(where):
    resources = {"excludeResourcePrefixes": ["nvidia.com"]}
    configuration = thing("Configuration", "c", "config.kueue.x-k8s.io/v1beta2", resources=resources)
    objects = [*FLAVORS, *queue("q", group(any=ROOMY)), configuration]
    [verdict] = where(job("j", "q", gpu=1), cluster=cluster(*objects))
    assert verdict.likely_pools == ["accel"]


@pytest.mark.parametrize("judge_as", [{}, {"judgeAs": "default-scheduler"}], ids=["plain", "judgeAs"])
def test_never_must_hold_for_every_flavor(findings, judge_as):
    workloads = {"w": {"manifest": job("j", "fallback"), **judge_as}}
    rules = [{"name": "r", "never": "spot"}]
    [finding] = findings(cluster=cluster(*FLAVORS, *FALLBACK), workloads=workloads, rules=rules)
    assert finding.status == "failed"
    assert "(the ResourceFlavor 'spot')" in as_text(finding)


def test_a_queue_that_is_not_given_is_unproven(findings):
    [finding] = findings(pods={"w": job("j", "fallback")}, rules=[{"name": "r", "never": "spot"}])
    assert finding.status == "unproven"
    assert "Add its LocalQueue" in finding.detail


def test_a_scenario_refuses_to_queue(findings):
    scenario = {"name": "s", "steps": [{"run": "w"}, {"expect": {"placedOn": "general"}}]}
    [finding] = findings(
        cluster=cluster(*FLAVORS, *FALLBACK), pods={"w": job("j", "fallback")}, scenarios=[scenario]
    )
    assert "a scenario cannot play queueing" in finding.detail


def settings(*frameworks, **keys):
    listed = {"integrations": {"frameworks": list(frameworks)}} if frameworks else {}
    return {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", **listed, **keys}


def marked(item, *path, key="labels", **more):
    """The object with the queue `q` in the metadata at a path."""
    holder = item
    for step in path:
        holder = holder[step]
    holder.setdefault("metadata", {}).setdefault(key, {}).update(in_queue("q") | more)
    return item


def pod_template():
    return {"spec": pod()["spec"] | {"restartPolicy": "Never"}}


def torch():
    spec = {"pytorchReplicaSpecs": {"Master": {"template": pod_template()}}}
    return thing("PyTorchJob", "t", "kubeflow.org/v1", spec=spec)


def job_set():
    jobs = [{"name": "a", "template": {"spec": {"template": pod_template()}}}]
    return thing("JobSet", "s", "jobset.x-k8s.io/v1alpha2", spec={"replicatedJobs": jobs})


def ray_job():
    spec = {"submissionMode": "HTTPMode", "rayClusterSpec": {"headGroupSpec": {"template": pod_template()}}}
    return thing("RayJob", "r", "ray.io/v1", spec=spec)


def workflow(**spec):
    step = {"name": "a", "container": pod()["spec"]["containers"][0]}
    return thing(
        "Workflow", "w", "argoproj.io/v1alpha1", spec={"entrypoint": "a", "templates": [step], **spec}
    )


def spark():
    spec = {"type": "Scala", "image": "x", "sparkVersion": "3.5.0", "mainApplicationFile": "local:///a.jar"}
    return thing("SparkApplication", "s", "sparkoperator.k8s.io/v1beta2", spec=spec | {"driver": {}})


SPARK = "sparkoperator.k8s.io/sparkapplication"
SPARK_GATE = "SparkApplicationIntegration"
IN = (["cheap"], ["cheap"])
OUT = (["general"], ["general"])
EITHER = ([], ["cheap", "general"])
MANAGED = {
    "on a CronJob": (marked(controller("CronJob")), [], OUT),
    "on its jobTemplate": (marked(controller("CronJob"), "spec", "jobTemplate"), [], IN),
    "as an annotation": (marked(controller("Job"), key="annotations"), [], OUT),
    "on a Job's pods": (marked(controller("Job"), "spec", "template"), [], IN),
    "the same, with only jobs on": (marked(controller("Job"), "spec", "template"), [settings()], OUT),
    "on a Deployment": (marked(controller()), [], IN),
    "the same, with only jobs": (marked(controller()), [settings()], OUT),
    "the same, with only pods": (marked(controller()), [settings("pod")], OUT),
    "deployment turns pod on": (marked(pod()), [settings("deployment")], IN),
    "on a DaemonSet": (marked(controller("DaemonSet")), [], OUT),
    "on a Workflow": (marked(workflow()), [], OUT),
    "in its podMetadata": (workflow(podMetadata={"labels": in_queue("q")}), [], IN),
    "on a PyTorchJob": (marked(torch()), [], EITHER),
    "the same, turned on": (marked(torch()), [settings("kubeflow.org/pytorchjob")], IN),
    "the same, left off": (marked(torch()), [settings("pod")], OUT),
    "on a JobSet with only jobs on": (marked(job_set()), [settings()], OUT),
    "on its Job": (marked(job_set(), "spec", "replicatedJobs", 0, "template"), [settings()], IN),
    "a RayJob's reaches its cluster": (marked(ray_job()), [settings("ray.io/raycluster")], IN),
    "on Spark": (marked(spark()), [], EITHER),
    "the same, with its gate": (marked(spark()), [settings(SPARK, featureGates={SPARK_GATE: True})], IN),
    "the same, with its flag": (
        marked(spark()),
        [settings(SPARK), program("kueue", f"--feature-gates={SPARK_GATE}=true")],
        IN,
    ),
    "the same, with neither": (marked(spark()), [settings(SPARK), program("kueue")], OUT),
    "in Kueue's own namespace": (marked(controller("Job")), [settings(namespace="default")], OUT),
    "an empty selector takes that in": (
        marked(controller("Job")),
        [settings(namespace="default", managedJobsNamespaceSelector={})],
        IN,
    ),
}


@pytest.mark.parametrize("case", MANAGED)
def test_kueue_reads_one_label_on_a_kind_that_is_on(where, case):
    item, given, pools = MANAGED[case]
    verdict = beside(where, item, *FLAVORS, *queue("q", group(spot=ROOMY | {"memory": "1Ti"})), *given)
    assert (verdict.sure_pools, verdict.possible_pools) == pools


@pytest.mark.parametrize(("given", "status"), [("high", "passed"), ("other", "unproven")])
def test_a_missing_priority_class_holds_a_job(findings, given, status):
    item = marked(controller("Job"), **{"kueue.x-k8s.io/priority-class": "high"})
    objects = [*FLAVORS, *queue("q", group(steady=ROOMY)), kueue("WorkloadPriorityClass", given)]
    rules = [{"name": "c", "can": "general"}, {"name": "n", "never": "spot"}]
    can, never = findings(cluster=cluster(*objects), pods={"w": item}, rules=rules)
    assert can.status == status
    assert never.status == "passed"


def test_a_namespace_that_kueue_selects_by_label_must_be_given(where):
    given = settings(managedJobsNamespaceSelector={"matchLabels": {"managed": "yes"}})
    item = marked(controller("Job", namespace="ml"))
    [verdict] = where(item, cluster=cluster(*FLAVORS, *queue("q", group(spot=ROOMY)), given))
    assert "the Namespace ml is not given" in doubts(verdict)


def test_a_job_that_a_workflow_creates_names_its_own_queue(where):
    step = {"name": "a", "resource": {"action": "create", "manifest": json.dumps(marked(controller("Job")))}}
    objects = [*FLAVORS, *queue("q", group(spot=ROOMY)), settings()]
    of_step, of_job = where(workflow(templates=[step]), cluster=cluster(*objects))
    assert of_step.likely_pools == ["general"]
    assert of_job.likely_pools == ["cheap"]


@pytest.mark.parametrize("item", [pod(), controller("Job")])
def test_kueue_may_not_see_the_queue_that_kyverno_gives(where, item):
    patch = {"patchStrategicMerge": {"metadata": {"labels": in_queue("q")}}}
    policy = kyverno("default", kinds=[item["kind"]], mutate=patch)
    verdict = beside(where, item, *FLAVORS, *queue("q", group(spot=ROOMY)), policy)
    assert verdict.likely_pools == ["cheap"]
    assert "is called again" in doubts(verdict)
