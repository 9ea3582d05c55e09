"""Snapshots of a running cluster."""

import json
import re
import sys

import pytest

from placeproof.commands.snapshot import dumps, server
from placeproof.commands.snapshot.client import ApiAnswer, Client
from placeproof.controlplane import wait
from placeproof.controlplane.api import url
from placeproof.controlplane.embedded import free_port
from placeproof.errors import ClusterError, InputError
from placeproof.model.objects import APPLIED
from placeproof.pools import read_cluster
from placeproof.scheduler import wipe
from placeproof.scheduler.ask import scheduling_failure
from support import ask, pod, pods_from, run, write

SECRET = re.compile(r"hush|10\.66\.", re.IGNORECASE)


@pytest.fixture(scope="module")
def saved(production, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    before = (config := production.config(folder / "config")).read_bytes()
    result = run(
        "snapshot", "--context", "prod", "-o", "prod.yaml", cwd=folder, env={"KUBECONFIG": str(config)}
    )
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert "4 nodes, 3 pods" in result.stderr
    assert config.read_bytes() == before
    assert sorted(path.name for path in folder.iterdir()) == ["config", "prod.yaml"]
    return folder / "prod.yaml"


@pytest.fixture(scope="module")
def raw(production, tmp_path_factory):
    """The same cluster as kubectl would dump it."""
    items = wipe.listing(production.api, ["Node", "Pod", "Secret", *APPLIED])
    kept = [item for item in items if not wipe.is_harness(item)]
    return write(
        tmp_path_factory.mktemp("raw") / "raw.yaml", {"apiVersion": "v1", "kind": "List", "items": kept}
    )


def reasons(message):
    return message.partition(" preemption:")[0].partition(" no new claims")[0]


def test_an_incident_has_the_same_verdict_and_reasons_on_another_cluster(production, saved, raw, engine):
    said = scheduling_failure(production.api.get(url("Pod", "ml", "trainer")))["message"]
    verdicts = []
    for cluster in (read_cluster(str(saved)), read_cluster(str(raw))):
        verdicts += ask(engine, cluster, pods_from(cluster.pending), checks=True)
    copy, original = verdicts
    assert (copy.outcome, reasons(copy.message)) == ("unschedulable", reasons(said))
    assert copy.checks == original.checks
    refused = {check: set(copy.cluster.by_name) - nodes for check, nodes in copy.checks.items()}
    assert {check: nodes for check, nodes in refused.items() if nodes} == {
        "resources": {"general-1", "gpu-1"},
        "ports": {"gpu-1"},
        "volumes": {"gpu-2"},
        "cordon": {"gpu-3"},
        "taint": {"gpu-3"},
    }


def test_running_pods_can_be_asked_afresh_and_quotas_still_count_them(saved, engine):
    cluster = read_cluster(str(saved))
    confined, serving = ask(engine, cluster, pods_from(cluster.running))
    assert (sorted(confined.likely), sorted(serving.likely)) == (["general-1"], ["gpu-1", "gpu-2"])
    assert (serving.admitted["spec"]["priority"], serving.admitted["spec"]["overhead"]) == (
        1000,
        {"cpu": "500m"},
    )
    [greedy] = ask(engine, cluster, pods_from([pod(namespace="ml", gpu=2)]))
    assert "exceeded quota: gpus" in greedy.message


def test_no_planted_secret_gets_in(saved, raw):
    assert len(SECRET.findall(raw.read_text())) > 60
    assert SECRET.findall(saved.read_text()) == []
    assert SECRET.findall(dumps.take([str(raw)]).as_json()) == []


def test_a_dump_gives_the_same_objects(saved, raw):
    assert dumps.take([str(raw)]).as_yaml().partition("---")[2] == saved.read_text().partition("---")[2]


def test_pages_change_nothing_and_only_lists_are_read(production, saved, monkeypatch):
    monkeypatch.setattr(server, "PAGE", 2)
    assert server.take("prod", str(saved.with_name("config"))).as_yaml() == saved.read_text()
    sent = production.requests()
    assert any("/nodes?" in each["requestURI"] and "continue=" in each["requestURI"] for each in sent)
    assert {each["verb"] for each in sent} == {"get", "list"}
    assert not any(
        re.search(r"secrets|configmaps(?!\?fieldSelector=metadata\.name)", each["requestURI"])
        for each in sent
    )


def test_a_list_that_expires_is_read_again(saved, monkeypatch):
    get, expired = Client.get, []

    def expiring(client, path, **query):
        if "continue" in query and len(expired) < most:
            expired.append(path)
            return ApiAnswer(410, {})
        return get(client, path, **query)

    monkeypatch.setattr(server, "PAGE", 2)
    monkeypatch.setattr(Client, "get", expiring)
    most = 1
    assert server.take("prod", str(saved.with_name("config"))).as_yaml() == saved.read_text()
    most = 10
    with pytest.raises(ClusterError, match="list of nodes expire 3 times"):
        server.take("prod", str(saved.with_name("config")))


def test_a_user_who_may_only_list_nodes_gets_a_usable_one(production, tmp_path, engine):
    production.grant("visitor", "nodes")
    config = production.config(tmp_path / "config", **{"as": "visitor"})
    result = run("snapshot", "--context", "prod", "--kubeconfig", config)
    assert result.returncode == 0, result.stderr
    cluster = read_cluster(str(write(tmp_path / "nodes.yaml", result.stdout)))
    [note] = (remark.text for remark in cluster.remarks)
    assert note in result.stderr
    assert {"pods", "namespaces", "priorityclasses", "persistentvolumes"} <= set(re.findall(r"\w+", note))
    assert "nodepools" not in note  # this cluster has no Karpenter
    assert sorted(ask(engine, cluster, pods_from([pod(gpu=1)]))[0].likely) == ["gpu-1", "gpu-2"]


def test_a_user_gets_the_pods_of_their_own_namespace(production, tmp_path):
    production.grant("member", "nodes")
    production.grant("member", "pods", "ml")
    snapshot = server.take("prod", str(production.config(tmp_path / "config", "ml", **{"as": "member"})))
    cluster = read_cluster(str(write(tmp_path / "own.yaml", snapshot.as_yaml())))
    assert [each["metadata"]["name"] for each in (*cluster.running, *cluster.pending)] == [
        "server",
        "trainer",
    ]
    assert "the snapshot could read these only in the namespace ml: pods" in [
        own.text for own in cluster.remarks
    ]


def test_node_pools_are_read_where_karpenter_is_installed(production, tmp_path):
    api, definitions = production.api, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "karpenter.sh",
        "scope": "Cluster",
        "names": {"kind": "NodePool", "plural": "nodepools"},
        "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
    }
    template = {
        "metadata": {"annotations": {"a": "hush"}},
        "spec": {"taints": [{"key": "a", "effect": "NoSchedule"}]},
    }
    item = {"apiVersion": "karpenter.sh/v1beta1", "kind": "NodePool", "metadata": {"name": "burst"}}
    api.must("POST", definitions, {"metadata": {"name": "nodepools.karpenter.sh"}, "spec": spec})
    try:
        path, body = "/apis/karpenter.sh/v1beta1/nodepools", item | {"spec": {"template": template}}
        wait.until(lambda: api.request("POST", path, body).ok, "the kind to be served", api.check)
        wait.until(lambda: api.request("GET", "/apis/karpenter.sh").ok, "discovery", api.check)
        snapshot = server.take("prod", str(production.config(tmp_path / "config")))
    finally:
        api.must("DELETE", f"{definitions}/nodepools.karpenter.sh")
        wait.until(lambda: api.request("GET", "/apis/karpenter.sh").status == 404, "it to go", api.check)
    assert not SECRET.search(write(tmp_path / "prod.yaml", snapshot.as_yaml()).read_text())
    cluster = read_cluster({"nodes": str(tmp_path / "prod.yaml"), "pools": {"burst": {}}})
    assert {(node.pool, str(*node.taints)) for node in cluster.spare} == {("burst", "a:NoSchedule")}


def plugin(script):
    version = "client.authentication.k8s.io/v1"
    return {"token": None, "exec": {"apiVersion": version, "command": sys.executable, "args": ["-c", script]}}


def test_a_credential_plugin_signs_in(production, saved, tmp_path):
    token = json.loads(production.kubeconfig.read_text())["users"][0]["user"]["token"]
    reply = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "kind": "ExecCredential",
        "status": {"token": token},
    }
    config = production.config(tmp_path / "config", **plugin(f"print({json.dumps(reply)!r})"))
    assert server.take("prod", str(config)).as_yaml() == saved.read_text()


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ({"token": "wrong"}, "does not accept your credentials"),
        ({"as": "nobody"}, "does not let you list nodes"),
        (plugin("raise SystemExit(7)"), "credential plugin, which failed: .*exited with 7"),
        (plugin("print(1)"), "printed no ExecCredential"),
    ],
)
def test_a_refusal_says_why(production, tmp_path, user, message):
    with pytest.raises(ClusterError, match=message):
        server.take("prod", str(production.config(tmp_path / "config", **user)))


def kubeconfig(**parts):
    return {
        "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{free_port()}"}}],
        "users": [{"name": "u", "user": {"token": "hush"}}],
        "contexts": [{"name": "prod", "context": {"cluster": "c", "user": "u"}}],
        **parts,
    }


def test_a_cluster_that_is_down_leaves_the_old_file(tmp_path):
    old, config = write(tmp_path / "old.yaml", "kept"), write(tmp_path / "config", kubeconfig())
    result = run("snapshot", "--context", "prod", "--kubeconfig", config, "-o", old)
    assert (result.returncode, old.read_text()) == (3, "kept")
    assert "cannot be reached" in result.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "there is no kubeconfig here"),
        (kubeconfig(contexts=[{"name": "prod2", "context": {}}]), "Did you mean 'prod2'"),
        (kubeconfig(clusters=[{"name": "c", "cluster": {"extension": "hush"}}]), "Expected key server"),
        (kubeconfig(users=[{"name": "u", "usr": {"token": "hush"}}]), "Expected key user"),
        ("users:\n- token: hush: [", "config:2: this kubeconfig cannot be used"),
        ("[]", "this kubeconfig cannot be used"),
    ],
)
def test_a_bad_kubeconfig_is_reported_without_its_secrets(tmp_path, content, message):
    path = write(tmp_path / "config", content) if content else tmp_path / "config"
    with pytest.raises(InputError, match=message) as raised:
        Client("prod", str(path))
    assert "hush" not in str(raised.value)
