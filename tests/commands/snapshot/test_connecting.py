"""Reaching a cluster as kubectl does: older certificates, proxies and prompts."""

import datetime
import json
import socket
import socketserver
import ssl
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from placeproof.commands.snapshot import server
from placeproof.errors import ClusterError
from support import run, write

NODE = {"metadata": {"name": "n1"}, "status": {"allocatable": {"cpu": "1"}}}


class Api(BaseHTTPRequestHandler):
    """One node, behind a gateway that hides the namespaces."""

    def do_GET(self):
        path = self.path.partition("?")[0]
        bodies = {"/version": {"gitVersion": "v1.34.1"}, "/api/v1/nodes": {"items": [NODE]}}
        is_hidden = path in ("/api/v1/namespaces", "/apis/karpenter.sh")
        status = 404 if is_hidden else 200
        self.send_response(status if self.headers["Authorization"] == "Bearer good" else 401)
        self.end_headers()
        self.wfile.write(json.dumps(bodies.get(path, {"items": []})).encode())

    def log_message(self, *_):
        pass


class Socks(socketserver.StreamRequestHandler):
    """A SOCKS5 proxy that knows every name as this machine."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\x05\x00")
        self.server.names.add(self.rfile.read(self.rfile.read(5)[4]).decode())
        port = int.from_bytes(self.rfile.read(2))
        with socket.create_connection(("127.0.0.1", port)) as upstream:
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
            threading.Thread(target=copy, args=(self.request, upstream), daemon=True).start()
            copy(upstream, self.request)


def copy(source, target):
    with suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)


@contextmanager
def serving(listener):
    threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
    with listener:
        yield listener.server_address[1]
        listener.shutdown()


def old_certificates(folder):
    """A CA and a server with no key identifiers, as older EKS and GKE clusters have."""
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("ca", "server")}
    now = datetime.datetime.now(datetime.UTC)
    extensions = {
        "ca": x509.BasicConstraints(ca=True, path_length=None),
        "server": x509.SubjectAlternativeName([x509.DNSName("localhost")]),
    }
    for name, key in keys.items():
        certificate = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=ca"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=key.public_key(),
            serial_number=1,
            not_valid_before=now - datetime.timedelta(days=1),
            not_valid_after=now + datetime.timedelta(days=1),
        )
        signed = certificate.add_extension(extensions[name], False).sign(keys["ca"], hashes.SHA256())
        pem = serialization.Encoding.PEM
        write(folder / f"{name}.crt", signed.public_bytes(pem).decode())
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        write(folder / f"{name}.key", private.decode())


@pytest.fixture
def config(tmp_path):
    """Starts the server. Writes a kubeconfig for it, given more keys for its cluster."""
    old_certificates(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key")
    listener = ThreadingHTTPServer(("127.0.0.1", 0), Api)
    listener.socket = context.wrap_socket(listener.socket, server_side=True)
    with serving(listener) as port:

        def written(user=None, **keys):
            cluster = {"server": f"https://localhost:{port}", "certificate-authority": "ca.crt", **keys}
            content = {
                "clusters": [{"name": "c", "cluster": cluster}],
                "users": [{"name": "u", "user": user or {"token": "good"}}],
                "contexts": [{"name": "prod", "context": {"cluster": "c", "user": "u"}}],
            }
            return str(write(tmp_path / "config", content))

        yield written


def test_an_older_ca_is_accepted_where_python_is_strict(config, monkeypatch):
    create = urllib3.util.create_urllib3_context

    def as_on_python_3_13(*arguments, **keys):
        context = create(*arguments, **keys)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(urllib3.util, "create_urllib3_context", as_on_python_3_13)
    monkeypatch.setattr(urllib3.connection, "create_urllib3_context", as_on_python_3_13)
    assert server.take("prod", config()).summary().startswith("1 node")


def test_a_certificate_from_another_ca_is_refused(config, tmp_path):
    old_certificates(tmp_path / "other")
    with pytest.raises(ClusterError, match="certificate verify failed"):
        server.take("prod", config(**{"certificate-authority": "other/ca.crt"}))


def test_a_404_on_namespaces_is_not_an_empty_list(config):
    assert server.take("prod", config()).unreadable == ["namespaces"]


def test_a_socks_proxy_is_used_and_resolves_the_name(config):
    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks)
    proxy.daemon_threads = True
    proxy.names = set()
    with serving(proxy) as port:
        snapshot = server.take("prod", config(**{"proxy-url": f"socks5://127.0.0.1:{port}"}))
    assert snapshot.summary().startswith("1 node")
    assert proxy.names == {"localhost"}


def plugin(script):
    version = "client.authentication.k8s.io/v1"
    return {"exec": {"apiVersion": version, "command": sys.executable, "args": ["-c", script]}}


def test_a_sign_in_prompt_shows_when_the_output_is_redirected(config):
    reply = json.dumps({"kind": "ExecCredential", "status": {"token": "good"}})
    user = plugin(f"import sys; print('enter the code X7', file=sys.stderr); print({reply!r})")
    result = run("snapshot", "--context", "prod", "--kubeconfig", config(user))
    assert result.returncode == 0
    assert "enter the code X7" in result.stderr


def test_a_token_that_has_run_out_is_renewed(config):
    script = (
        "import json, pathlib; mark = pathlib.Path('asked');"
        "print(json.dumps({'status': {'token': 'good' if mark.exists() else 'stale'}})); mark.touch()"
    )
    assert server.take("prod", config(plugin(script))).summary().startswith("1 node")


def test_a_missing_plugin_is_named_with_its_hint(config):
    user = {"exec": {"apiVersion": "v1", "command": "./absent", "installHint": "Install the cloud's CLI."}}
    with pytest.raises(ClusterError, match=r"absent cannot be run: .*Install the cloud's CLI"):
        server.take("prod", config(user))
