"""One throwaway cluster stands for production. It has RBAC, an audit log and an incident."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from placeproof.commands.up import run as up
from placeproof.controlplane import wait
from placeproof.controlplane.api import Api, collection_of, url
from placeproof.controlplane.embedded import flags
from placeproof.engine import Engine
from placeproof.files import documents
from placeproof.options import Options
from placeproof.pools import read_cluster
from placeproof.scheduler.ask import scheduling_failure
from support import DATA, write

CLUSTER = {
    "provider": "eks",
    "pools": {
        "general": {"zones": ["a"]},
        "gpu": {
            "count": 3,
            "zones": ["a", "b"],
            "resources": {"nvidia.com/gpu": 2},
            "taints": ["nvidia.com/gpu=present:NoSchedule"],
        },
    },
}
RBAC = "rbac.authorization.k8s.io"


@dataclass
class Production:
    api: Api
    kubeconfig: Path
    audit: Path

    def config(self, path, namespace=None, **user):
        """A kubeconfig with the context `prod`. The current context leads nowhere."""
        config = json.loads(self.kubeconfig.read_text())
        config["users"][0]["user"] = {
            key: value for key, value in (config["users"][0]["user"] | user).items() if value
        }
        config["contexts"][0] |= {"name": "prod"}
        config["contexts"][0]["context"] |= {"namespace": namespace} if namespace else {}
        path.write_text(json.dumps(config | {"current-context": "missing"}))
        return path

    def grant(self, user, resource, namespace=None):
        role = "Role" if namespace else "ClusterRole"
        scope = f"/apis/{RBAC}/v1" + (f"/namespaces/{namespace}" if namespace else "")
        metadata = {"name": f"{user}-{resource}"}
        rules = [{"apiGroups": [""], "resources": [resource], "verbs": ["list"]}]
        self.api.must("POST", f"{scope}/{role.lower()}s", {"metadata": metadata, "rules": rules})
        binding = {"roleRef": {"kind": role, **metadata}, "subjects": [{"kind": "User", "name": user}]}
        self.api.must("POST", f"{scope}/{role.lower()}bindings", {"metadata": metadata, **binding})
        asked = {
            "user": user,
            "resourceAttributes": {"verb": "list", "resource": resource, "namespace": namespace},
        }
        review = ("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": asked})
        wait.until(lambda: self.api.must(*review)["status"]["allowed"], "the grant", self.api.check)

    def requests(self):
        """What snapshots have sent so far."""
        events = map(json.loads, self.audit.read_text().split("\n")[:-1])
        return [event for event in events if event.get("userAgent") == "placeproof"]


@pytest.fixture(scope="package")
def production(tmp_path_factory):
    folder, usual = tmp_path_factory.mktemp("production"), flags.api_server
    rules = [{"level": "Metadata", "omitStages": ["ResponseStarted", "ResponseComplete"]}]
    policy = write(folder / "audit.yaml", {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules})
    extra = [
        "--authorization-mode=RBAC",
        f"--audit-policy-file={policy}",
        f"--audit-log-path={folder}/audit.log",
    ]

    def guarded(*arguments):
        return [flag for flag in usual(*arguments) if not flag.startswith("--authorization-mode")] + extra

    with Engine(Options.resolve(backend="embedded")) as engine, pytest.MonkeyPatch.context() as patch:
        patch.setattr(flags, "api_server", guarded)
        lease = partial(engine.sessions.lease, for_user=True)  # the lean server has no RBAC
        with up.running(lease, read_cluster(CLUSTER), [], []) as plane:
            patch.undo()
            _make_incident(plane.api)
            yield Production(plane.api, plane.kubeconfig, folder / "audit.log")


def _make_incident(api):
    """gpu-1 is full, gpu-2 is in the wrong zone for the volume, and gpu-3 is cordoned."""

    def until(evidence):
        return wait.until(evidence, "the incident", api.check)

    until(lambda: api.attempt("GET", "/readyz").ok)
    hidden = {"providerID": "aws:///hush", "podCIDR": "10.66.1.0/24", "unschedulable": True}
    api.patch(url("Node", name="gpu-3"), {"metadata": {"annotations": {"note": "hush"}}, "spec": hidden})
    until(lambda: len(api.get(url("Node", name="gpu-3"))["spec"]["taints"]) == 2)
    status = {
        "addresses": [{"type": "InternalIP", "address": "10.66.0.1"}],
        "conditions": [{"type": "Ready", "status": "True", "message": "hush", "reason": "hush"}],
        "images": [{"names": ["hush"]}],
        "nodeInfo": {"machineID": "hush", "kubeletVersion": "v1.34.1"},
    }
    api.patch(f"{url('Node', name='gpu-3')}/status", {"status": status})
    for item in documents.load(DATA / "snapshot" / "incident.yaml"):
        if item["metadata"]["name"] == "trainer":
            until(lambda: api.get(url("PersistentVolumeClaim", "ml", "data"))["status"]["phase"] == "Bound")
            until(lambda: api.get(url("Pod", "locked", "confined"))["status"]["phase"] == "Running")
        # Admission refuses a pod until it has seen the account and the classes.
        until(lambda item=item: api.request("POST", collection_of(item), item, fieldValidation="Strict").ok)
    trainer = url("Pod", "ml", "trainer")
    until(lambda: "volume" in (scheduling_failure(api.get(trainer)) or {}).get("message", "").lower())
    api.patch(f"{url('Pod', 'ml', 'server')}/status", {"status": {"message": "hush", "podIP": "10.66.0.2"}})
