"""Keys and a token made for one run."""

from __future__ import annotations

import base64
import json
import secrets
import ssl
from pathlib import Path

import trustme


class Credentials:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Elliptic keys take a millisecond; the RSA ones that the API server would make, half a second.
        authority = trustme.CA()
        served = authority.issue_cert("127.0.0.1", "localhost")
        self._authority = authority.cert_pem.bytes()
        self.token = secrets.token_hex(24)
        (folder / "server.crt").write_bytes(served.cert_chain_pems[0].bytes())
        (folder / "server.key").write_bytes(served.private_key_pem.bytes())
        (folder / "accounts.key").write_bytes(authority.private_key_pem.bytes())
        (folder / "tokens.csv").write_text(f"{self.token},placeproof,placeproof,system:masters\n")

    def tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cadata=self._authority.decode())

    def write_kubeconfig(self, port: int) -> Path:
        authority = base64.b64encode(self._authority).decode()
        parts = {
            "cluster": {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": authority},
            "user": {"token": self.token},
            "context": {"cluster": "placeproof", "user": "placeproof"},
        }
        config = {f"{key}s": [{"name": "placeproof", key: value}] for key, value in parts.items()}
        path = self._folder / "kubeconfig"
        path.touch(0o600)
        path.write_text(
            json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "placeproof", **config})
        )
        return path
