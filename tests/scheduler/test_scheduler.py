"""The traps in asking the scheduler, each of which once gave a wrong answer."""

import random
from functools import reduce

import pytest
from kubernetes.client import ApiException, CoreV1Api

from placeproof import ClusterError
from placeproof.engine.verdicts import Verdicts
from placeproof.policy.rule import CHECKS
from placeproof.pools import read_cluster
from placeproof.report.findings import as_text
from placeproof.scheduler import profiles, sentinels
from placeproof.scheduler.feed.panel import Panel
from support import CLUSTER, pod, pods_from, texts, thing
from support.running import required

ZONE = "topology.kubernetes.io/zone"
HARD = "requiredDuringSchedulingIgnoredDuringExecution"
SPACE = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
ZONES = {"pools": {"n": {"count": 2, "zones": ["a", "b"]}}}


def volume(zone, name="disk", **spec):
    terms = [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}]
    body = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "csi": {"driver": "d", "volumeHandle": name},
    }
    return thing(
        "PersistentVolume",
        name,
        spec=body | {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}} | spec,
    )


def storage_class(mode="WaitForFirstConsumer", zone="b"):
    item = thing(
        "StorageClass", "fast", "storage.k8s.io/v1", provisioner="disk.example.com", volumeBindingMode=mode
    )
    item["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": "true"}
    return item | {"allowedTopologies": [{"matchLabelExpressions": [{"key": ZONE, "values": [zone]}]}]}


def mounting(claim):
    return [{"name": "v", "persistentVolumeClaim": {"claimName": claim}}]


def devices(node):
    version = "resource.k8s.io/v1"
    pool = {"name": "p", "generation": 1, "resourceSliceCount": 1}
    request = {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]}}
    return [
        thing("DeviceClass", "gpu", version, spec={}),
        thing(
            "ResourceSlice",
            "s",
            version,
            spec={"driver": "gpu.example.com", "nodeName": node, "pool": pool, "devices": [{"name": "d"}]},
        ),
        thing("ResourceClaimTemplate", "one", version, spec={"spec": request}),
    ]


WANTS_DEVICE = [{"name": "gpu", "resourceClaimTemplateName": "one"}]


def test_every_node_of_a_large_cluster_is_tried(where):
    [verdict] = where(pod(), cluster=CLUSTER | {"pools": {"many": {"count": 260}}})
    assert len(sorted(verdict.likely)) == 260


@pytest.fixture(params=["fed", "plain"])
def on_each_path(request, engine):
    """The same as `where`, on the fast path and then on the plain one."""

    def verdicts(*objects, cluster, **wanted):
        described = read_cluster(cluster)
        pods = pods_from(objects, cluster=described)
        return Verdicts(engine.sessions.lease, plain=request.param == "plain").of(described, pods, **wanted)

    return verdicts


def test_probes_use_no_capacity_and_leave_nothing(on_each_path, engine):
    cluster = CLUSTER | {"pools": {"one": {"cpu": 1}}}
    verdicts = on_each_path(*(pod(f"p{n}", cpu=f"{900 + n}m") for n in range(20)), cluster=cluster)
    assert {(tuple(each.nodes), each.message) for each in verdicts} == {(("one-1",), "")}
    with engine.sessions.lease(read_cluster(cluster)) as session:
        assert session.api.items("Pod") == []
        assert not any(
            node["metadata"]["name"].startswith("placeproof") for node in session.api.items("Node")
        )


def test_a_probe_never_preempts(on_each_path):
    cluster = CLUSTER | {"pools": {"one": {"cpu": 1}}, "objects": [pod("victim", cpu=1, nodeName="one-1")]}
    for priority in ("system-node-critical", "system-cluster-critical"):
        [verdict] = on_each_path(
            pod(cpu=1, priorityClassName=priority, namespace="kube-system"), cluster=cluster
        )
        assert verdict.message == "0/1 nodes are available: 1 Insufficient cpu."


def test_no_answer_is_stale_when_clusters_alternate(on_each_path):
    for turn in range(25):
        tainted, free = ("a", "b") if turn % 2 else ("b", "a")
        pools = {tainted: {"taints": [f"turn={turn}:NoSchedule"]}, free: {}, f"new{turn}": {"cpu": 1}}
        hog = pod("hog", cpu=1, nodeName=f"new{turn}-1")
        [verdict] = on_each_path(pod(), cluster=CLUSTER | {"pools": pools, "objects": [hog]})
        assert verdict.nodes == {f"{free}-1"}


def test_each_distinct_question_is_asked_once(where, engine, monkeypatch):
    with engine.sessions.lease(read_cluster(CLUSTER)) as session:
        asked = []
        real = session.fed.ask
        monkeypatch.setattr(session.fed, "ask", lambda questions: asked.extend(questions) or real(questions))
    twins = [pod(name, cpu="123m") for name in ("a", "b", "c")]
    first, *others = (reach.as_json() for reach in (*where(*twins), *where(*twins)))
    assert others == [first] * 5
    assert len(asked) == 1


def test_a_scheduler_error_is_not_an_empty_set(engine, monkeypatch):
    cluster = read_cluster(CLUSTER)
    with engine.sessions.lease(cluster) as session:
        session.load(cluster, {})
        session.sync(profiles.PROBER)
        monkeypatch.setitem(session._prober._extender._verbs, "filter", lambda call: {"Error": "broken"})
        with pytest.raises(ClusterError, match="SchedulerError: broken"):
            session._prober.ask(sentinels.pod(), profiles.FULL)


def test_nor_is_one_on_the_fast_path(engine, monkeypatch):
    cluster = read_cluster(CLUSTER)
    with engine.sessions.lease(cluster) as session:
        panel = Panel(session, cluster, {})
        question = (sentinels.pod(), profiles.FULL)
        assert panel.ask([question])[0].nodes
        monkeypatch.setattr(session.fed.start(), "_on_filter", lambda *_: 1 / 0)
        with pytest.raises(ClusterError, match="SchedulerError"):
            panel.ask([question])


def test_a_pod_that_names_an_absent_node_stays_pending_on_the_oldest_version(where):
    named = required({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["gone"]}]})
    [reach] = where(pod(affinity=named), cluster=CLUSTER | {"kubernetes": "1.29"})
    assert reach.outcome == "unschedulable"


def test_a_claim_follows_its_volume_from_one_cluster_to_the_next(where):
    for zone, node in (("a", "n-1"), ("b", "n-2"), ("a", "n-1")):
        claim = thing("PersistentVolumeClaim", "home", spec=SPACE)
        [verdict] = where(
            volume(zone), claim, pod(volumes=mounting("home"), labels={"n": node}), cluster=CLUSTER | ZONES
        )
        assert sorted(verdict.likely) == [node]


def stateful():
    template = {"metadata": {"labels": {"a": "b"}}, "spec": pod()["spec"]}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template, "serviceName": "db"}
    return thing(
        "StatefulSet",
        "db",
        "apps/v1",
        spec=spec | {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": SPACE}]},
    )


def test_claims_that_a_controller_would_make(where):
    ephemeral = pod(volumes=[{"name": "v", "ephemeral": {"volumeClaimTemplate": {"spec": SPACE}}}])
    for zone, node in (("b", "n-2"), ("a", "n-1")):
        verdicts = where(storage_class(zone=zone), stateful(), ephemeral, cluster=CLUSTER | ZONES)
        assert [sorted(each.likely) for each in verdicts] == [[node], [node]]


def first_replica_bound(**spec):
    """A StatefulSet whose first replica already has a volume in zone a."""
    held = SPACE | {"volumeName": "disk", "storageClassName": "fast"}
    db = stateful()
    db["spec"] |= spec
    claim = thing("PersistentVolumeClaim", "data-db-0", spec=held)
    return [storage_class(), volume("a", storageClassName="fast"), claim, db]


def test_a_stateful_set_keeps_the_claim_that_it_has(where):
    [verdict] = where(*first_replica_bound(), cluster=CLUSTER | ZONES)
    assert sorted(verdict.likely) == ["n-1"]


def test_a_stateful_set_is_eligible_wherever_any_replica_is(where):
    [verdict] = where(*first_replica_bound(replicas=2), cluster=CLUSTER | ZONES)
    assert sorted(verdict.likely) == ["n-1", "n-2"]
    assert "different volumes" in texts(verdict.notes)[0]


def test_replicas_with_different_volumes_have_no_one_preference(findings):
    given = first_replica_bound(replicas=2)
    [finding] = findings(cluster=CLUSTER | ZONES, pods={"w": given}, rules=[{"prefers": "n-1"}])
    assert finding.status == "failed"
    assert "has no one preference" in as_text(finding)


@pytest.mark.parametrize(("phase", "eligible"), [("Bound", ["n-1"]), ("Released", [])])
def test_a_released_volume_does_not_bind_to_a_new_claim_of_the_same_name(where, phase, eligible):
    disk = volume("a", claimRef={"namespace": "default", "name": "home", "uid": "old"}) | {
        "status": {"phase": phase}
    }
    claim = thing("PersistentVolumeClaim", "home", spec=SPACE)
    [verdict] = where(disk, claim, pod(volumes=mounting("home")), cluster=CLUSTER | ZONES)
    assert sorted(verdict.likely) == eligible


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ([storage_class("Immediate"), stateful()], "a provisioner would choose the zone"),
        ([stateful()], "a default StorageClass or a volume"),
        ([pod(volumes=mounting("home"))], "there is no PersistentVolumeClaim 'home'"),
        (
            [
                thing("PersistentVolumeClaim", "home", spec=SPACE | {"volumeName": "disk"}),
                pod(volumes=mounting("home")),
            ],
            "bound to a missing volume",
        ),
    ],
)
def test_a_volume_that_could_be_anywhere_leaves_every_node_possible_and_none_sure(where, objects, cause):
    [reach] = where(*objects, cluster=CLUSTER | ZONES)
    assert reach.possibly == set(reach.cluster.by_name)
    assert reach.sure_pools == []
    assert cause in reach.doubts[0].text


def test_a_host_path_volume_is_never_deleted_from_the_host(placeproof, tmp_path):
    disk = volume("a", persistentVolumeReclaimPolicy="Delete", hostPath={"path": str(tmp_path)}, csi=None)
    core = CoreV1Api(placeproof.cluster(CLUSTER | {"objects": [disk]}).api)
    assert core.read_persistent_volume("disk").spec.persistent_volume_reclaim_policy == "Retain"
    with pytest.raises(ApiException, match="removed from your own machine"):
        core.create_persistent_volume(disk | {"metadata": {"name": "another"}})


def test_device_claims(where):
    for node in ("n-1", "n-2"):
        [verdict] = where(
            *devices(node), pod(resourceClaims=WANTS_DEVICE), cluster=CLUSTER | ZONES, checks=True
        )
        assert sorted(verdict.likely) == sorted(verdict.checks["devices"]) == [node]


def random_pod(rng, name):
    app = {"matchLabels": {"app": rng.choice(["web", "db"])}}
    term = {
        "key": "placeproof/pool",
        "operator": rng.choice(["In", "NotIn"]),
        "values": rng.sample(["plain", "cheap", "accel"], 2),
    }
    choices = {
        "tolerations": rng.choice([[{"operator": "Exists"}], [{"key": "spot", "operator": "Exists"}]]),
        "nodeSelector": {ZONE: rng.choice("ab")},
        "affinity": rng.choice(
            [
                {"nodeAffinity": {HARD: {"nodeSelectorTerms": [{"matchExpressions": [term]}]}}},
                {
                    rng.choice(["podAffinity", "podAntiAffinity"]): {
                        HARD: [{"labelSelector": app, "topologyKey": ZONE}]
                    }
                },
            ]
        ),
        "topologySpreadConstraints": [
            {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": app}
        ],
        "volumes": mounting("home"),
    }
    spec = {key: value for key, value in choices.items() if rng.random() < 0.35}
    result = pod(
        name, labels=app["matchLabels"], cpu=rng.choice([1, 1, 6]), gpu=rng.choice([0, 0, 0, 1]), **spec
    )
    if rng.random() < 0.3:
        result["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    if rng.random() < 0.04:
        result["spec"]["resourceClaims"] = WANTS_DEVICE
    return result


def test_the_checks_intersect_to_the_full_verdict(where):
    rng, both = random.Random(20), {"count": 2, "zones": ["a", "b"]}
    pools = {name: CLUSTER["pools"].get(name, {"cpu": 8}) | both for name in ("plain", "cheap", "accel")}
    web = pod("web", labels={"app": "web"}, cpu=4, nodeName="plain-1")
    web["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    closed = thing(
        "Node", "closed", spec={"unschedulable": True}, status={"allocatable": {"cpu": 8, "pods": 9}}
    )
    closed["metadata"]["labels"] = {ZONE: "b"}
    objects = [
        web,
        closed,
        volume("b"),
        thing("PersistentVolumeClaim", "home", spec=SPACE),
        *devices("plain-2"),
    ]
    pods = [random_pod(rng, f"p{number}") for number in range(100)]
    verdicts = where(*pods, cluster=CLUSTER | {"pools": pools, "objects": objects}, checks=True)
    for subject, verdict in zip(pods, verdicts, strict=True):
        assert reduce(frozenset.intersection, verdict.checks.values()) == verdict.likely, subject
    # The sample means something only if every check refuses someone, and both outcomes occur.
    assert {check for each in verdicts for check, nodes in each.checks.items() if len(nodes) < 7} == set(
        CHECKS
    )
    assert {each.outcome for each in verdicts} == {"schedulable", "unschedulable"}


def test_a_pod_that_another_control_plane_admitted_gets_its_account(engine):
    cluster = read_cluster(CLUSTER)
    admitted = pod(namespace="admitted-elsewhere", serviceAccountName="own")
    with engine.sessions.lease(cluster) as session:
        session.load(cluster, {})
        [answer] = session.ask([(admitted, profiles.FULL)])
    assert answer.nodes == {"general-1", "general-2"}
