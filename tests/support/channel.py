"""Servers on loopback: a tiny conda channel, and a listener that only records."""

import contextlib
import hashlib
import http.server
import io
import json
import random
import tarfile
import threading

from placeproof.controlplane.embedded import binaries
from placeproof.model import versions
from support.faults import launcher

SERVER = f"kubernetes-server-{binaries.PATCHES[versions.DEFAULT]}"
ETCD = "etcd-3.4.16"
_PROGRAMS = {SERVER: ("kube-apiserver", "kube-scheduler", "kube-controller-manager"), ETCD: ("etcd",)}


class Listener(http.server.ThreadingHTTPServer):
    """It records each request's first line, and has nothing to give."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.files = [], {}
        self.flowing = threading.Event()  # clear it, and packages stop half-way
        self.flowing.set()
        self.stalled = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self):
        self.flowing.set()
        self.shutdown()
        super().server_close()


class Channel(Listener):
    """Its packages hold scripts that become the real programs."""

    def __init__(self):
        super().__init__()
        self.address += "/mirror"
        self.index = {}
        for package, programs in _PROGRAMS.items():
            self.add(package, {f"bin/{name}": launcher(name).encode() for name in programs})

    def add(self, package, files):
        name, _, version = package.rpartition("-")
        content = _archive({**files, "share/padding": random.Random(0).randbytes(300_000)})
        self.files[f"{package}-0.tar.bz2"] = content
        self.index[f"{package}-0.tar.bz2"] = {
            **{"name": name, "version": version, "build": "0", "build_number": 0, "depends": []},
            **{"size": len(content), "sha256": hashlib.sha256(content).hexdigest()},
        }
        self.publish()

    def publish(self):
        self.files["repodata.json"] = json.dumps({"packages": self.index}).encode()

    def downloads(self):
        return sorted(line.split()[1].rpartition("/")[2] for line in self.requests if ".tar.bz2" in line)


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.requestline)
        content = self.server.files.get(self.path.rpartition("/")[2])
        self.send_response(404 if content is None else 200)
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        if content and self.command == "GET":
            with contextlib.suppress(OSError):  # the run may have been killed
                self.wfile.write(content[: len(content) * 3 // 4])
                if self.path.endswith(".tar.bz2") and not self.server.flowing.is_set():
                    self.server.stalled.set()
                    self.server.flowing.wait()
                self.wfile.write(content[len(content) * 3 // 4 :])

    do_HEAD = do_CONNECT = do_GET

    def log_message(self, *_):
        pass


def _archive(files):
    buffer = io.BytesIO()
    # Small blocks, so that part of the archive can be unpacked before the rest arrives.
    with tarfile.open(fileobj=buffer, mode="w:bz2", compresslevel=1) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()
