"""A control plane on a kind cluster."""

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
from placeproof.controlplane.api import Api
from placeproof.controlplane.base import Component, Shape
from placeproof.controlplane.kind import bare, config, docker, lifecycle, programs, records, relay, workers
from placeproof.controlplane.kind.execs import Execs
from placeproof.data import dig, fingerprint
from placeproof.errors import ClusterError, Location, counted, input_error
from placeproof.model import versions
from placeproof.model.cluster import Node
from placeproof.options import Options
from placeproof.version import __version__

# containerd 1 and 2 name it differently.
_SANDBOX = re.compile(r"""^\s*sandbox(?:_image)?\s*=\s*["']([^"']+)["']""", re.MULTILINE)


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
        bare.strip(self.api, container, self.workers)
        programs.watch_api_server(self._sessions)
        if self.workers:
            self._run_only_pause(container)
            workers.mention_architecture(self.api, min(self.workers))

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
        workers.configure_worker(self.api, node)

    def check(self) -> None:
        self._sessions.check()

    def close(self) -> None:
        try:
            self._keep = self._keep and self.api.attempt("GET", "/version").ok  # a dead one is of no use
        finally:
            self._undo.close()
            self._keep = False
