"""Snapshots hold the policies and queues that change pods."""

from placeproof.commands.snapshot import dumps, server
from placeproof.controlplane import wait
from placeproof.engine.world import from_files
from support import ask, pod, thing, write
from support.admission import ADD_SPOT, POD_RULE, json_patch, kyverno

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
TAINT = {"key": "spot", "effect": "NoSchedule"}
NODE = thing("Node", "n", spec={"taints": [TAINT]}, status={"allocatable": {"cpu": "4", "pods": "9"}})


def definition(kind, plural, version):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = [{"name": version, "served": True, "storage": True, "schema": schema}]
    spec = {"group": "kyverno.io", "scope": "Cluster", "names": {"kind": kind, "plural": plural}}
    return {"metadata": {"name": f"{plural}.kyverno.io"}, "spec": spec | {"versions": served}}


def test_a_kind_is_found_outside_its_groups_preferred_version(production, tmp_path):
    api = production.api
    made = [definition("ClusterPolicy", "clusterpolicies", "v1"), definition("Other", "others", "v2")]
    for item in made:
        api.must("POST", DEFINITIONS, item)
    policy = kyverno("default", mutate=json_patch(ADD_SPOT))
    wait.until(lambda: api.attempt("POST", "/apis/kyverno.io/v1/clusterpolicies", policy).ok, "it", api.check)
    wait.until(
        lambda: len(api.attempt("GET", "/apis/kyverno.io").body.get("versions", ())) == 2, "it", api.check
    )
    saved = server.take("prod", str(production.config(tmp_path / "config"))).as_yaml()
    for item in made:
        api.must("DELETE", f"{DEFINITIONS}/{item['metadata']['name']}")
    wait.until(lambda: api.attempt("GET", "/apis/kyverno.io").status == 404, "the removal", api.check)
    assert "kind: ClusterPolicy" in saved
    assert "managedFields" not in saved


def test_a_saved_policy_still_acts_and_a_webhook_is_a_doubt(engine, tmp_path):
    webhook = {"name": "inject.example.com", "rules": [POD_RULE], "clientConfig": {"url": "https://hush"}}
    call = [{"name": "c", "apiCall": {"service": {"url": "https://hush"}}}]
    objects = (
        NODE,
        kyverno("default", mutate=json_patch(ADD_SPOT)),
        kyverno("elsewhere", context=call, mutate=json_patch(ADD_SPOT)),
        thing("MutatingWebhookConfiguration", "w", "admissionregistration.k8s.io/v1", webhooks=[webhook]),
    )
    snapshot = dumps.take([str(write(tmp_path / "dump.yaml", objects))])
    assert "hush" not in snapshot.as_yaml()
    assert "inject.example.com" in snapshot.notes()[0]
    saved = write(tmp_path / "saved.yaml", snapshot.as_yaml())
    given = from_files(str(saved), [str(write(tmp_path / "pod.yaml", pod()))])
    [verdict] = ask(engine, given.cluster, given.pods)
    assert sorted(verdict.likely) == ["n"]
    assert [record.lead for record in given.cluster.remarks] == ["unproven"]
