"""A server on loopback. It speaks Helm's HTTP index, the OCI registry's protocol, and git's."""

import hashlib
import io
import json
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

_MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def _digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class ChartServer:
    def __init__(self):
        self.requests = []
        self.pages = {}
        self.git_folder = None  # the clone that it serves as /org/repo
        self._entries = {}
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                outer.requests.append(self.path)
                if outer.git_folder and self.path.endswith("/org/repo/info/refs?service=git-upload-pack"):
                    refs = outer._upload_pack("--advertise-refs")
                    self.send_git("advertisement", b"001e# service=git-upload-pack\n0000" + refs)
                    return
                content = outer.pages.get(self.path.partition("?")[0])
                self.send_response(404 if content is None else 200)
                self.send_header("Content-Type", _MANIFEST if "/manifests/" in self.path else "text/plain")
                self.send_header("Content-Length", str(len(content or b"")))
                self.send_header("Docker-Content-Digest", _digest(content or b""))
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(content or b"")

            do_HEAD = do_GET

            def do_POST(self):
                wanted = self.rfile.read(int(self.headers["Content-Length"]))
                self.send_git("result", outer._upload_pack(given=wanted))

            def send_git(self, kind, content):
                self.send_response(200)
                self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.http = f"http://127.0.0.1:{self._server.server_port}"
        self.oci = f"oci://127.0.0.1:{self._server.server_port}/charts"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _upload_pack(self, *flags, given=b""):
        command = ["git", "upload-pack", "--stateless-rpc", *flags, self.git_folder]
        return subprocess.run(command, input=given, capture_output=True).stdout

    def publish(self, folder):
        about = yaml.safe_load((folder / "Chart.yaml").read_text())
        name = about["name"]
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            archive.add(folder, name)
        file_name = f"{name}-{about['version']}.tgz"
        self._entries.setdefault(name, []).append({**about, "urls": [file_name]})
        self.pages[f"/{file_name}"] = buffer.getvalue()
        self.pages["/index.yaml"] = json.dumps({"apiVersion": "v1", "entries": self._entries}).encode()
        self._publish_as_image(about, buffer.getvalue())

    def _publish_as_image(self, about, archive):
        top = f"/v2/charts/{about['name']}"

        def blob(media_type, content):
            self.pages[f"{top}/blobs/{_digest(content)}"] = content
            media_type = f"application/vnd.cncf.helm.{media_type}"
            return {"mediaType": media_type, "digest": _digest(content), "size": len(content)}

        config = blob("config.v1+json", json.dumps(about).encode())
        layers = [blob("chart.content.v1.tar+gzip", archive)]
        manifest = json.dumps(
            {"schemaVersion": 2, "mediaType": _MANIFEST, "config": config, "layers": layers}
        )
        for tag in (about["version"], _digest(manifest.encode())):
            self.pages[f"{top}/manifests/{tag}"] = manifest.encode()
        tags = [entry["version"] for entry in self._entries[about["name"]]]
        self.pages[f"{top}/tags/list"] = json.dumps({"tags": tags}).encode()
