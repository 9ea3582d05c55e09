"""A program: floor WORK.json asks a bare control plane where pods fit, and prints each one's node count.

It is what anyone could write in an hour. The three programs keep their defaults, except where one would
measure the disk (fsync) or a rate limit, or give a wrong answer. It reads no YAML, validates nothing, makes
no dry run and asks for no check's own verdict.
"""

import http.client
import http.server
import json
import queue
import secrets
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

PODS = "/api/v1/namespaces/default/pods"
BATCH = 500  # probes that are left behind slow the others
TOKEN = secrets.token_hex(16)
answers = queue.Queue()


class Extender(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answers.put((call["Pod"]["metadata"]["name"], len(call["NodeNames"])))
        body = b'{"NodeNames": []}'
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def send(api, method, path, body=None):
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    api.request(method, path, body and json.dumps(body), headers)
    response = api.getresponse()
    text = response.read()
    if response.status >= 300:
        raise OSError(f"{method} {path}: {text.decode()}")


def start_api_server(start, folder, key):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    (folder / "key").write_text(key)
    (folder / "tokens").write_text(f"{TOKEN},floor,floor,system:masters\n")
    start(
        "etcd",
        "--unsafe-no-fsync",
        "--listen-client-urls=unix://etcd:0",
        "--advertise-client-urls=unix://etcd:0",
        "--listen-peer-urls=unix://peer:0",
    )
    start(
        "kube-apiserver",
        "--etcd-servers=unix://etcd:0",
        "--cert-dir=.",
        "--bind-address=127.0.0.1",
        f"--secure-port={port}",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--token-auth-file=tokens",
        "--service-account-issuer=floor",
        "--service-account-key-file=key",
        "--service-account-signing-key-file=key",
        "--disable-admission-plugins=TaintNodesByCondition,ServiceAccount",
    )
    tls, deadline = ssl._create_unverified_context(), time.monotonic() + 120
    while True:
        api = http.client.HTTPSConnection("127.0.0.1", port, context=tls)
        try:
            send(api, "GET", "/readyz")
            return api
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def start_scheduler(start, folder, api_port):
    extender = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Extender)
    threading.Thread(target=extender.serve_forever, daemon=True).start()
    parts = {
        "cluster": {"server": f"https://127.0.0.1:{api_port}", "insecure-skip-tls-verify": True},
        "user": {"token": TOKEN},
        "context": {"cluster": "floor", "user": "floor"},
    }
    kubeconfig = {f"{key}s": [{"name": "floor", key: value}] for key, value in parts.items()}
    (folder / "kubeconfig").write_text(json.dumps({"current-context": "floor", **kubeconfig}))
    address = f"http://127.0.0.1:{extender.server_port}"
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "leaderElection": {"leaderElect": False},
        "clientConnection": {"kubeconfig": "kubeconfig", "qps": 100_000, "burst": 100_000},
        "percentageOfNodesToScore": 100,
        "extenders": [{"urlPrefix": address, "filterVerb": "filter", "nodeCacheCapable": True}],
    }
    (folder / "scheduler").write_text(json.dumps(config))
    start("kube-scheduler", "--config=scheduler", "--secure-port=0")


def ask(api, pods):
    sizes = {}
    for first in range(0, len(pods), BATCH):
        batch = pods[first : first + BATCH]
        for pod in batch:
            send(api, "POST", PODS, pod)
        while len(sizes) < first + len(batch):
            sizes.setdefault(*answers.get(timeout=120))
        send(api, "DELETE", PODS)
    return [sizes[pod["metadata"]["name"]] for pod in pods]


def main(work):
    children = []
    with tempfile.TemporaryDirectory() as name:

        def start(program, *flags):
            command = [work["programs"][program], *flags]
            children.append(subprocess.Popen(command, cwd=name, stderr=subprocess.DEVNULL))

        try:
            api = start_api_server(start, Path(name), work["key"])
            for node in work["nodes"]:
                send(api, "POST", "/api/v1/nodes", node)
            # Started after the nodes exist, it lists them all and needs no barrier.
            start_scheduler(start, Path(name), api.port)
            print(json.dumps(ask(api, work["pods"])))
        finally:
            for child in reversed(children):
                child.kill()
                child.wait()


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))
