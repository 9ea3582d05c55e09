"""The admission webhook that makes every pod on a real worker run the pause image, whoever creates it."""

from __future__ import annotations

import base64
import hashlib
import json
import secrets
import ssl
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

import trustme

from placeproof.controlplane import wait
from placeproof.controlplane.api import HARNESS, Api, url
from placeproof.controlplane.base import PAUSED
from placeproof.controlplane.kind import pause
from placeproof.data import Json, fingerprint, mapping, maps
from placeproof.errors import ClusterError

_CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
_NAME = "pause.placeproof.invalid"
_CANARY = "placeproof-canary"


class Webhook:
    def __init__(self, api: Api, image: str) -> None:
        self._api = api
        self._image = image
        self._token = secrets.token_hex(16)
        authority = trustme.CA()
        self._authority = base64.b64encode(authority.cert_pem.bytes()).decode()
        self._server = _Server(self)
        authority.issue_cert("127.0.0.1").configure_cert(self._server.tls)
        self.port: int = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def register(self, port_in_node: int, workers: frozenset[str]) -> None:
        """Add the webhook, and return once the API server calls it."""
        self._api.must("POST", _CONFIGURATIONS, self._configuration(port_in_node, workers))
        account = {"name": "default", "namespace": "default"}
        self._api.ensure({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})
        canary = {"metadata": {"name": _CANARY}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
        wait.until(
            lambda: (
                self._token in self._api.attempt("POST", url("Pod", "default"), canary, dryRun="All").message
            ),
            "the API server to call the pause webhook",
            self._api.check,
        )

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def serves(self, path: str) -> bool:
        """Return whether a path has the secret. Other users of this machine can reach the port."""
        return secrets.compare_digest(path.partition("?")[0].encode(), f"/{self._token}".encode())

    def answer(self, request: Json) -> Json:
        if request["dryRun"]:
            return _refusal({"message": self._token})
        if request.get("subResource"):
            return _refusal({"message": "this cluster runs only the pause image"})
        try:
            return self._create(request) if request["operation"] == "CREATE" else _keep_images(request)
        except ClusterError as error:
            return _refusal({"code": 500, "message": str(error)})

    def _create(self, request: Json) -> Json:
        pod = request["object"]
        # Validation comes after this webhook, and would never see what is about to be taken out.
        as_user = request["userInfo"]["username"] != HARNESS
        trial = self._api.request(
            "POST", url("Pod", request["namespace"]), pod, as_user=as_user, dryRun="All"
        )
        if not trial.ok:
            return _refusal(trial.body)
        spec = pause.spec(pod["spec"], self._image)
        # Its handler is not on the node. Admission has applied the rest, but wants a class for an overhead.
        if spec.pop("runtimeClassName", None) and spec.get("overhead"):
            spec["runtimeClassName"] = self._runtime_class(spec["overhead"])
        notes = pause.without_apparmor(mapping(pod, "metadata", "annotations")) | {PAUSED: "true"}
        return _changes({"/spec": spec, "/metadata/annotations": notes})

    def _runtime_class(self, overhead: Json) -> str:
        name = f"placeproof-{hashlib.sha256(fingerprint(overhead).encode()).hexdigest()[:10]}"
        kind = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}}
        self._api.ensure({**kind, "handler": "runc", "overhead": {"podFixed": overhead}})
        return name

    def _configuration(self, port: int, workers: frozenset[str]) -> Json:
        conditions = {
            "real": f"!request.dryRun || object.metadata.?name.orValue('') == '{_CANARY}'",
            "may-reach-a-worker": f"!has(object.spec.nodeName) || object.spec.nodeName in {sorted(workers)}",
        }
        pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods", "pods/ephemeralcontainers"]}
        webhook = {
            "name": _NAME,
            "clientConfig": {"url": f"https://127.0.0.1:{port}/{self._token}", "caBundle": self._authority},
            "rules": [{**pods, "operations": ["CREATE", "UPDATE"]}],
            "objectSelector": {"matchExpressions": [{"key": "placeproof/probe", "operator": "DoesNotExist"}]},
            "matchConditions": [{"name": name, "expression": text} for name, text in conditions.items()],
            "failurePolicy": "Fail",  # on a kept cluster nobody answers, and no pod can be created
            "sideEffects": "NoneOnDryRun",
            "admissionReviewVersions": ["v1"],
            "timeoutSeconds": 30,
        }
        return {"metadata": {"name": _NAME}, "webhooks": [webhook]}


def _keep_images(request: Json) -> Json:
    """Undo an update's change of images. It can change nothing else that a pod runs."""
    old = request["oldObject"]["spec"]
    new = request["object"]["spec"]
    return _changes(
        {
            f"/spec/{key}/{index}/image": before["image"]
            for key in ("containers", "initContainers")
            for index, (before, _) in enumerate(zip(maps(old, key), maps(new, key), strict=False))
        }
    )


def _changes(values: Json) -> Json:
    patch = json.dumps([{"op": "add", "path": path, "value": value} for path, value in values.items()])
    return {"allowed": True, "patchType": "JSONPatch", "patch": base64.b64encode(patch.encode()).decode()}


def _refusal(status: Json) -> Json:
    return {"allowed": False, "status": status}


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, webhook: Webhook) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.webhook = webhook
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)

    def finish_request(self, request: Any, address: Any) -> None:
        """Make the handshake here, in the connection's own thread."""
        try:
            with self.tls.wrap_socket(request, server_side=True) as secured:
                super().finish_request(secured, address)
        except OSError:
            return  # the API server hung up, and tells its own client


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        if not self.server.webhook.serves(self.path):
            self.send_error(404)
            return
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        response = {"uid": request["uid"], **self.server.webhook.answer(request)}
        body = json.dumps({**review, "response": response}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Standard error is for progress."""
