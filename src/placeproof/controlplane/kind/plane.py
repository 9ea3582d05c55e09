"""A control plane on a kind cluster.

The cluster is stripped to an API server and its workers, so that nothing else can change an answer.
"""

from __future__ import annotations

import base64
import hashlib
import re
import ssl
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from placeproof import progress
from placeproof.controlplane import wait
from placeproof.controlplane.api import Api, each, url, url_of
from placeproof.controlplane.base import Component, Shape
from placeproof.controlplane.kind import config, docker, lifecycle, programs, records, relay
from placeproof.controlplane.kind.execs import Execs
from placeproof.data import Json, dig, fingerprint, mapping, maps
from placeproof.errors import ClusterError, Location, counted, input_error, listed
from placeproof.model import versions
from placeproof.model.cluster import CORDON, Node
from placeproof.options import Options
from placeproof.pools.pools import kubelet_labels
from placeproof.version import __version__

# containerd 1 and 2 name it differently.
_SANDBOX = re.compile(r"""^\s*sandbox(?:_image)?\s*=\s*["']([^"']+)["']""", re.MULTILINE)
_ARCH = "kubernetes.io/arch"
# The kubelet would put the first two back at its next update.
_PLATFORM = ("kubernetes.io/os", _ARCH, "beta.kubernetes.io/os", f"beta.{_ARCH}")
_STORAGE = "local-path-storage"
# An earlier run's, which nobody serves now.
_WEBHOOKS = [
    f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations"
    for kind in ("mutating", "validating")
]
_LEFTOVERS = (
    url("StorageClass", name="standard"),
    "/api/v1/namespaces/kube-system/services/kube-dns",  # a Service spreads the pods that it selects
    url("ServiceAccount", _STORAGE),
    url("ConfigMap", _STORAGE),
)


class KindPlane:
    backend = "kind"

    def __init__(self, shape: Shape, options: Options) -> None:
        self.workers = shape.workers
        self._shape = shape
        self._options = options
        self._image = config.image(shape, options)
        self._undo = ExitStack()
        self._keep = False
        daemon = docker.daemon()
        parts = [__version__, docker.image_id(self._image), config.cluster(shape)]
        self._key = hashlib.sha256(fingerprint(parts).encode()).hexdigest()
        lifecycle.program()
        try:
            records.sweep(daemon)
            if not self._adopt(daemon):
                self._create(daemon)
            self._check_version()
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                fix = "Free some space, or set PLACEPROOF_CACHE_DIR to a folder that you can write to."
                raise ClusterError(f"cannot set up the kind cluster: {error}\n  {fix}") from None
            raise
        self._keep = options.keep

    def _adopt(self, daemon: str) -> bool:
        while lease := records.adopt(daemon, self._key):
            self._undo.callback(self._give_up, lease)
            progress.say(f"using the kept kind cluster {lease.name}")
            try:
                if docker.node_states(lease.name) != ["running"] * (len(self.workers) + 1):
                    raise ClusterError("not all of its nodes are running")
                self._connect(lease)
                return True
            except (ClusterError, OSError) as error:
                progress.say(f"it cannot be used: {str(error).splitlines()[0]}")
                self._undo.close()
        return False

    def _create(self, daemon: str) -> None:
        lease = records.Lease.new(daemon)
        self._undo.callback(self._give_up, lease)
        size = counted(len(self.workers), "worker") if self.workers else "no workers"
        progress.say(f"creating the kind cluster {lease.name} from {self._image}, with {size}")
        lifecycle.create(lease.folder, config.cluster(self._shape), self._image)
        self._connect(lease)

    def _connect(self, lease: records.Lease) -> None:
        self.name = lease.name
        self.kubeconfig = lease.folder / "kubeconfig"
        container = f"{lease.name}-control-plane"
        self._relays: dict[int, int] = {}
        self._sessions = Execs(container, lease.folder)
        self._undo.callback(self._sessions.close)
        self.api = self._client(self.kubeconfig)
        self._undo.callback(self.api.close)
        wait.until(lambda: self.api.attempt("GET", "/readyz").ok, "the API server to answer", self.check)
        self.version: str = re.split("[-+]", self.api.must("GET", "/version")["gitVersion"])[0].lstrip("v")
        _strip_bare(self.api, container, self.workers)
        programs.watch_api_server(self._sessions)
        if self.workers:
            self._run_only_pause(container)
            mention_architecture(self.api, min(self.workers))

    def _client(self, kubeconfig: Path) -> Api:
        given = yaml.safe_load(kubeconfig.read_text())
        if not dig(given, "clusters"):
            raise ClusterError(f"{kubeconfig} names no cluster")
        cluster = given["clusters"][0]["cluster"]
        user = given["users"][0]["user"]
        tls = ssl.create_default_context(
            cadata=base64.b64decode(cluster["certificate-authority-data"]).decode()
        )
        identity = kubeconfig.with_name("client.pem")
        identity.write_bytes(
            b"".join(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key"))
        )
        tls.load_cert_chain(identity)
        server = urlsplit(cluster["server"])
        return Api(server.hostname, server.port, tls, None, self.check)

    def _run_only_pause(self, container: str) -> None:
        from placeproof.controlplane.kind.webhook import Webhook

        # The image that kubeadm names is not the one that the nodes have.
        sandbox = _SANDBOX.search(docker.shell(container, "cat /etc/containerd/config.toml"))
        if not sandbox:
            fix = "Use a node image that was built for kind."
            raise ClusterError(f"{self._image} names no pause image in /etc/containerd/config.toml\n  {fix}")
        webhook = Webhook(self.api, sandbox[1])
        self._undo.callback(webhook.close)
        webhook.register(self._relayed(webhook.port), self.workers)

    def _check_version(self) -> None:
        # The user's own image may be newer than any shape.
        wanted = versions.minor_of(self._options.kubernetes or self._shape.minor)
        if versions.minor_of(self.version) != wanted:
            cause = f"{self._image} runs Kubernetes {self.version}, not {wanted}"
            if self._options.kubernetes:
                raise input_error(Location(note="--kubernetes"), cause, "Leave out this or --kind-image.")
            progress.say(cause)

    def _give_up(self, lease: records.Lease) -> None:
        if not self._keep:
            progress.say(f"removing the kind cluster {lease.name}")
            lease.remove()
            return
        try:
            lease.record(kept_for=self._key)
        finally:
            lease.release()
        removal = lifecycle.removal(lease.name)
        progress.say(f"keeping the kind cluster {lease.name} for the next run. To remove it now: {removal}")

    def _relayed(self, port: int) -> int:
        if port not in self._relays:
            session = self._sessions.start(f"relay-{port}", "the relay", relay.command(), piped=True)
            assert session.client.stdout
            carrier = relay.Relay(session.client.stdout, session.input, port)
            self._relays[port] = wait.until(lambda: carrier.port_in_node, "the relay to listen", self.check)
        return self._relays[port]

    def expose(self, port: int) -> str:
        return f"http://127.0.0.1:{self._relayed(port)}"

    def start(self, component: Component) -> None:
        programs.start(self._sessions, component)

    def stop(self, name: str) -> None:
        self._sessions.stop(name)

    def log(self, name: str, offset: int) -> bytes:
        with self._sessions.log(name).open("rb") as file:
            file.seek(offset)
            return file.read()

    def configure_worker(self, node: Node) -> None:
        configure_worker(self.api, node)

    def check(self) -> None:
        self._sessions.check()

    def close(self) -> None:
        try:
            self._keep = self._keep and self.api.attempt("GET", "/version").ok  # a dead one is of no use
        finally:
            self._undo.close()
            self._keep = False


def configure_worker(api: Api, node: Node) -> None:
    """Gives a real worker the labels, taints and fake devices of a node from a kind config."""
    path = url("Node", name=node.name)
    now = api.must("GET", path)
    labels = mapping(now, "metadata", "labels")
    platform = {key: labels[key] for key in _PLATFORM if key in labels}
    _check_platform(node, platform)
    cordoned = node.cordoned or CORDON in node.taints
    taints = [taint._asdict() for taint in dict.fromkeys([*node.taints, *([CORDON] if cordoned else [])])]
    api.patch(
        path,
        {
            "metadata": {"labels": _replacing(labels, node.labels | platform)},
            "spec": {"taints": taints or None, "unschedulable": cordoned or None},
        },
    )
    # The kubelet keeps an extended resource that is in capacity, and would copy it only at its next update.
    status = {
        part: _replacing(_extended(mapping(now, "status", part)), _extended(node.allocatable))
        for part in ("capacity", "allocatable")
    }
    api.patch(f"{path}/status", {"status": status})


def mention_architecture(api: Api, worker: str) -> None:
    """Say so if real workers are not amd64, as the embedded backend's are."""
    real = mapping(api.must("GET", url("Node", name=worker)), "metadata", "labels").get(_ARCH)
    if real != kubelet_labels(worker)[_ARCH]:
        progress.say(f"real workers have this host's {_ARCH}={real}; to choose it, use a Cluster")


def _check_platform(node: Node, real: dict[str, str]) -> None:
    usual = kubelet_labels(node.name)
    for key, value in real.items():
        if node.labels.get(key, value) not in (value, usual[key]):
            cause = f"{node.name} cannot have {key}={node.labels[key]} on kind: its kubelet sets {value}"
            raise input_error(node.at, cause, "Describe the pool in a Cluster, or use --backend embedded.")


def _extended(resources: Json) -> Json:
    return {name: amount for name, amount in resources.items() if "/" in name}


def _replacing(old: Json, new: Json) -> Json:
    """Return the merge patch that leaves only `new`."""
    return dict.fromkeys(old) | new


def _strip_bare(api: Api, container: str, workers: frozenset[str]) -> None:
    """Strip a cluster. A kept one needs this again, since Docker's restart brings the kubelet back."""
    # A worker turns Ready only once kind's network add-on has run on it.
    wait.until(
        lambda: all(_ready(api.get(url("Node", name=name))) for name in workers),
        f"the workers to be Ready ({listed(sorted(workers))})",
        api.check,
        scale=3,
    )
    programs.take_over(container)
    each(api.delete, _WEBHOOKS)
    # The Node goes first: a mirror pod needs it.
    api.delete(url("Node", name=container))
    for kind in ("DaemonSet", "Deployment", "ReplicaSet", "Pod"):
        each(api.delete, map(url_of, api.items(kind)))
    each(api.delete, _LEFTOVERS)
    _remove_namespace(api, _STORAGE)


def _ready(node: Json | None) -> bool:
    conditions = maps(node, "status", "conditions")
    return any(own["type"] == "Ready" and own["status"] == "True" for own in conditions)


def _remove_namespace(api: Api, name: str) -> None:
    """Delete a namespace and its finalizer. No controller is left that would finish the deletion."""
    path = url("Namespace", name=name)
    api.delete(path)
    namespace = api.get(path)
    if namespace:
        api.must("PUT", f"{path}/finalize", {**namespace, "spec": {"finalizers": []}}, allow=404)
        api.delete(path)
