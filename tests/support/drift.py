"""Deploys the gate's example on a cluster with the real controllers, and lets that cluster drift."""

import json

from placeproof.controlplane import wait
from support import ROOT, pod, run, thing, write
from support.admission import POD_RULE
from support.kubectl import up, workload
from support.running import listing, usual_nodes

EXAMPLE = ROOT / "policies" / "gate"
_ADMISSION = "admissionregistration.k8s.io/v1beta1"
_ADD = "[JSONPatch{op: 'add', path: '/spec/tolerations/-', value: {'key': 'capacity', 'operator': 'Exists'}}]"
_MUTATOR = thing(
    "MutatingAdmissionPolicy",
    "spot",
    _ADMISSION,
    spec={
        "matchConstraints": {
            "resourceRules": [POD_RULE],
            "objectSelector": {"matchLabels": {"app": "tracking"}},
        },
        "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": _ADD}}],
    },
)
_BINDING = thing("MutatingAdmissionPolicyBinding", "spot", _ADMISSION, spec={"policyName": "spot"})


def check_that_each_drift_is_named(folder, backend):
    # The nodes are written as EKS makes them, and not by the reader that is on trial.
    # A policy with no binding does nothing, but the server then has the API for such policies.
    idle = _MUTATOR | {"metadata": {"name": "idle"}}
    nodes = write(folder / "nodes.yaml", listing(*usual_nodes(), idle))
    with up(folder, "--cluster", nodes, "--backend", backend) as cluster:
        context = cluster.kubectl("config current-context").strip()

        def verified():
            source = ["--kubeconfig", cluster.kubeconfig, "--context", context]
            taken = run("snapshot", *source, "-o", "prod.yaml", cwd=folder)
            assert taken.returncode == 0, taken.stderr
            flags = ["--snapshot", "prod.yaml", "--json", "--backend", "embedded"]
            return json.loads(run("verify", EXAMPLE, *flags, cwd=folder).stdout)

        for namespace in ("ml", "trial"):
            cluster.kubectl(f"create namespace {namespace}")
        for part in ("apps/tracking", "jobs", "trial"):
            cluster.kubectl(f"apply -f {EXAMPLE / 'repository' / part}")
        cluster.pods("-n ml", 2)
        cluster.pods("-n trial", 1)
        report = verified()
        assert (report["differences"], report["agree"]) == ([], {"nodes": 3, "pods": 3})

        cluster.kubectl("taint node cheap-1 capacity-")
        cluster.kubectl("apply -f -", listing(_MUTATOR, _BINDING))
        probe = pod(labels={"app": "tracking"}, namespace="ml")
        is_enforced = lambda: "capacity" in cluster.kubectl("create --dry-run=server -o yaml -f -", probe)  # noqa: E731
        wait.until(is_enforced, "the mutating policy", lambda: None)
        cluster.kubectl("delete pod -n ml -l app=tracking")
        cluster.kubectl("apply -f -", workload("Deployment", "unlisted", pod(), "trial"))
        cluster.pods("-n ml", 2)
        cluster.pods("-n trial", 2)
        found = {own["kind"]: own for own in verified()["differences"]}
    assert {kind: own["names"][0] for kind, own in found.items()} == {
        "node-differs": "cheap-1",
        "pod-differs": "ml/tracking",
        "unknown-pod": "trial/unlisted",
    }
    assert "the repository has the taint capacity=spot:NoSchedule" in found["node-differs"]["message"]
    assert "the cluster has a toleration of capacity=*" in found["pod-differs"]["message"]
