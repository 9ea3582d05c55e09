"""Snapshots from files, the allow-list, and the stored format."""

import json
import os
import random
from contextlib import suppress

import pytest

from placeproof import output
from placeproof.commands.snapshot import Snapshot, dumps, kinds
from placeproof.data import NOWHERE, plain
from placeproof.engine.loading import load_policy
from placeproof.errors import InputError
from placeproof.files import documents
from placeproof.files.objects import flatten
from placeproof.model.remarks import Effect
from placeproof.pools import read_cluster
from support import DATA, ask, pod, pods_from, run, texts, write
from support.nodes import node, node_pool

SAMPLE = DATA / "snapshot" / "v1.yaml"
INCIDENT = DATA / "snapshot" / "incident.yaml"
# Maps whose keys are the user's to choose, and which placement reads whole.
OPEN = {"labels", "matchLabels", "nodeSelector", "requests", "limits", "hard", "allocatable", "capacity"}
OPEN |= {"overhead", "podFixed", "defaultRequest"}
TERM = {"topologyKey": "zone", "labelSelector": {}, "namespaceSelector": {"matchLabels": {"a": "b"}}}
NODE_TERM = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
PLACING = {
    "schedulerName": "volcano",
    "activeDeadlineSeconds": 5,
    "nodeSelector": {"a": ""},
    "tolerations": [{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}],
    "schedulingGates": [{"name": "wait"}],
    "resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "one"}],
    "resources": {"requests": {"cpu": "2"}},
    "affinity": {
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [NODE_TERM, {}]},
            "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": NODE_TERM}],
        },
        "podAffinity": {
            "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": TERM}]
        },
        "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [TERM | {"namespaces": ["a"]}]},
    },
    "volumes": [{"name": "a", "ephemeral": {"volumeClaimTemplate": {"spec": {"storageClassName": ""}}}}],
}


def kept(*items):
    snapshot = Snapshot()
    snapshot.add(items)
    return json.loads(snapshot.as_json())["items"][1:]


def volume(name, phase="Available", **spec):
    head = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}}
    return head | {"spec": spec, "status": {"phase": phase}}


def planted(value, key=None):
    if isinstance(value, list):
        return [planted(item) for item in value]
    if not isinstance(value, dict):
        return value
    future = {"future": {"note": "hush"} if key in OPEN else "hush"}
    return {name: planted(child, name) for name, child in value.items()} | future


def test_an_unknown_field_is_dropped_at_every_depth():
    items = [*filter(kinds.is_kept, documents.load(INCIDENT)), node("a", taints=["a:NoSchedule"])]
    items += [pod(**PLACING), node_pool("burst", {"a": ["b"]}, taints=["a:NoSchedule"])]
    assert kept(*map(planted, items)) == kept(*items)
    assert "hush" not in json.dumps(kept(*items)).lower()


def test_what_places_a_pod_is_kept_as_it_is():
    [item] = kept(pod(**PLACING))
    assert {key: item["spec"][key] for key in PLACING} == PLACING
    assert item["metadata"]["uid"]


def test_only_the_tolerations_that_admission_will_add_again_are_dropped():
    down = {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"}
    usual, longer = (down | {"tolerationSeconds": seconds} for seconds in (300, 600))
    given = [[usual, {"key": "a"}], [longer], [usual, {"operator": "Exists"}]]
    items = kept(*(pod(name, tolerations=each) for name, each in zip("abc", given, strict=True)))
    assert [item["spec"]["tolerations"] for item in items] == [[{"key": "a"}], *given[1:]]


def test_host_ports_clash_as_before_without_their_addresses():
    def listening(name, address, **spec):
        ports = [{"containerPort": 80, **({"hostPort": 80, "hostIP": address} if address else {})}]
        return pod(name, containers=[{"name": "main", "ports": ports}], **spec)

    addresses = {"a": "10.66.0.1", "b": "10.66.0.2", "c": "10.66.0.1", "d": "0.0.0.0", "e": None}
    items = kept(*map(listening, addresses, addresses.values()), listening("f", None, hostNetwork=True))
    a, b, c, d, e, f = (item["spec"]["containers"][0].get("ports") for item in items)
    assert a == c != b
    assert "10.66" not in str([a, b])
    assert (d[0]["hostIP"], e, f) == ("0.0.0.0", None, [{"containerPort": 80, "hostPort": 80}])


def test_volumes_keep_their_driver_and_lose_their_source():
    items = kept(volume("a", awsElasticBlockStore={"volumeID": "hush"}), volume("b", "Released"), volume("c"))
    assert [item["spec"]["csi"] for item in items] == [
        {"driver": "ebs.csi.aws.com", "volumeHandle": "a"},
        {"driver": "none", "volumeHandle": "c"},
    ]


def test_finished_pods_and_nodes_with_no_size_are_left_out(tmp_path):
    items = (node("a"), node("new") | {"status": {}}, pod(nodeName="a") | {"status": {"phase": "Succeeded"}})
    snapshot = dumps.take([str(write(tmp_path / "dump.yaml", items))])
    cluster = read_cluster(str(write(tmp_path / "snapshot.yaml", snapshot.as_yaml())))
    assert ([*cluster.by_name], cluster.running) == (["a"], ())
    [doubt] = cluster.remarks
    assert doubt.text == "the snapshot lacks nodes that had not reported a size: new"
    assert doubt.could is Effect.ADD_NODES


def test_order_and_churn_do_not_show():
    items = plain([*filter(kinds.is_kept, documents.load(INCIDENT)), node("a", {"a": "1", "b": "2"})])
    before = json.dumps(kept(*items))
    random.Random(1).shuffle(items)
    for number, item in enumerate(items):
        item["metadata"] |= {"uid": str(number), "resourceVersion": str(number)}
        item["metadata"]["labels"] = dict(reversed(item["metadata"].get("labels", {}).items()))
    assert json.dumps(kept(*items)) == before


@pytest.mark.parametrize(
    ("kubelets", "minor", "note"),
    [
        (["v1.30.9-gke.1", "v1.31.2-eks-7f9249a"], "1.31", None),
        (
            ["v1.9.0", "v1.27.4+k3s1"],
            "1.29",
            "the snapshot's Kubernetes 1.27.4 cannot be run; the nearest is 1.29",
        ),
        (["v1.40.0"], "1.34", "the snapshot's Kubernetes 1.40.0 cannot be run; the nearest is 1.34"),
        ([""], None, None),
    ],
)
def test_the_version_falls_back_to_the_nearest(tmp_path, kubelets, minor, note):
    items = [node(f"n{index}") for index in range(len(kubelets))]
    for item, version in zip(items, kubelets, strict=True):
        item["status"]["nodeInfo"] = {"kubeletVersion": version}
    snapshot = dumps.take([str(write(tmp_path / "dump.yaml", tuple(items)))])
    cluster = read_cluster(str(write(tmp_path / "snapshot.yaml", snapshot.as_yaml())))
    assert (cluster.kubernetes, texts(cluster.remarks)) == (minor, (note,) if note else ())


def test_version_1_files_still_open(engine):
    """Users have committed these formats. Never edit the samples to make this pass."""
    cluster = read_cluster(str(SAMPLE))
    assert (cluster.provider, cluster.kubernetes, len(cluster.running)) == ("eks", "1.34", 2)
    assert "poddisruptionbudgets" in texts(cluster.remarks)[0]
    [verdict] = ask(engine, cluster, pods_from(cluster.pending))
    assert "Insufficient nvidia.com/gpu" in verdict.message
    assert len(load_policy(DATA / "example" / "union.policy.yaml").rules) == 5
    assert len(read_cluster(str(DATA / "example" / "cluster.yaml")).pools) == 4


def test_a_snapshot_of_a_snapshot_is_the_same(tmp_path):
    as_json = write(tmp_path / "snapshot.json", dumps.take([str(SAMPLE)]).as_json())
    assert documents.parse(dumps.take([str(as_json)]).as_yaml(), "") == documents.load(SAMPLE)
    assert read_cluster(str(as_json)).key == read_cluster(str(SAMPLE)).key


def test_the_command_takes_several_files_and_standard_input():
    result = run("snapshot", "--json", "--from", INCIDENT, "-", stdin=json.dumps(node("a")))
    assert [item["kind"] for item in json.loads(result.stdout)["items"]][:2] == ["Snapshot", "Node"]
    assert "left out: 1 Secret" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "The current context is never used"),
        ("--context a --from b", "a snapshot needs one source"),
        ("--from dump.yaml -o yaml", "not a format"),
        ("--from dump.yaml -o missing/out.yaml", "cannot write missing/out.yaml"),
        ("--from nodes.txt", "nodes.txt:1: this is kubectl's table"),
        ("--from empty.yaml -o dump.yaml", "nothing that placement depends on"),
    ],
)
def test_bad_input(tmp_path, arguments, message):
    before = write(tmp_path / "dump.yaml", node("a")).read_text()
    write(tmp_path / "empty.yaml", "")
    write(tmp_path / "nodes.txt", "NAME STATUS LABELS\n")
    result = run("snapshot", *arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout, (tmp_path / "dump.yaml").read_text()) == (2, "", before)
    assert message in result.stderr


@pytest.mark.parametrize("name", ["dump.yaml", "cluster.yaml", "a.policy.yaml"])
def test_only_a_snapshot_is_replaced(tmp_path, name):
    write(tmp_path / "dump.yaml", node("a"))
    write(tmp_path / "cluster.yaml", {"apiVersion": "placeproof/v1", "kind": "Cluster"})
    write(tmp_path / "a.policy.yaml", "half written")
    before = (tmp_path / name).read_text()
    result = run("snapshot", "--from", "dump.yaml", "-o", name, cwd=tmp_path)
    assert (result.returncode, (tmp_path / name).read_text()) == (2, before)
    assert f"would replace {name}" in result.stderr


def test_of_a_pod_s_status_only_unreadiness_is_kept():
    def status(ready):
        conditions = [{"type": "Ready", "status": ready, "message": "private"}]
        [item] = kept(pod(nodeName="a") | {"status": {"conditions": conditions}})
        return item.get("status")

    assert (status("True"), status("False")) == (None, {"conditions": [{"type": "Ready", "status": "False"}]})


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    old = write(tmp_path / "old.yaml", "kept")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        output.write(str(old), "new")
    assert ([*tmp_path.iterdir()], old.read_text()) == ([old], "kept")


def test_a_write_keeps_the_link_and_the_mode(tmp_path):
    (real := write(tmp_path / "real.yaml", "old")).chmod(0o600)
    (link := tmp_path / "link.yaml").symlink_to(real)
    output.write(str(link), "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_a_field_of_the_wrong_type_never_crashes():
    def spoilt(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            old = value[key]
            for value[key] in (None, 1, "a b", [[]], {"a": {}}):
                yield
            value[key] = old
            yield from spoilt(old)

    items = {item["kind"]: item for item in plain(documents.load(SAMPLE))[1:]} | {"Pod": pod(**PLACING)}
    refused = 0
    for kind, item in items.items():
        for _ in spoilt(item):
            with suppress(InputError):
                kept(*filter(kinds.is_kept, flatten([item], NOWHERE)))
            if kind in ("Node", "NodePool"):
                try:
                    read_cluster({"objects": [item], "pools": {"gpu": {}}})
                except InputError:
                    refused += 1
    assert refused > 50
