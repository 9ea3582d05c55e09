"""Runs a kubeconfig's credential plugin, as kubectl does.

The Python client would hide the plugin's prompts whenever standard output is redirected.
"""

from __future__ import annotations

import base64
import json
import os
import subprocess
import sys
from pathlib import Path

from placeproof.data import Json, dig, maps


class PluginError(Exception):
    """Its message says how the plugin failed."""


def from_plugin(plugin: Json, cluster: Json, folder: Path) -> Json:
    """Return the plugin's credentials, as the keys of a kubeconfig's user. `folder` holds the kubeconfig."""
    interactive = plugin.get("interactiveMode") != "Never" and sys.stdin is not None and sys.stdin.isatty()
    spec: Json = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(cluster)
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    environment = {variable["name"]: variable["value"] for variable in maps(plugin, "env")}
    try:
        result = subprocess.run(
            [plugin["command"], *(plugin.get("args") or ())],
            cwd=folder,
            env={**os.environ, **environment, "KUBERNETES_EXEC_INFO": json.dumps(request)},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            shell=sys.platform == "win32",  # there, the clouds' plugins are batch files
        )
    except OSError as error:
        hint = plugin.get("installHint") or ""
        raise PluginError(f"{plugin['command']} cannot be run: {error.strerror}. {hint}".strip()) from None
    if result.returncode:
        raise PluginError(f"{plugin['command']} exited with {result.returncode}; its own message is above")
    credentials = _credentials_in(result.stdout)
    if not credentials:
        raise PluginError(f"{plugin['command']} printed no ExecCredential with a token or a certificate")
    return credentials


def _cluster_info(cluster: Json) -> Json:
    for extension in maps(cluster, "extensions"):
        if extension.get("name") == "client.authentication.k8s.io/exec":
            return {**cluster, "config": extension.get("extension")}
    return cluster


def _credentials_in(output: bytes) -> Json:
    try:
        reply = json.loads(output)
    except ValueError:
        return {}
    credentials = {}
    token = dig(reply, "status", "token")
    if token:
        credentials["token"] = token
    certificate = dig(reply, "status", "clientCertificateData")
    key = dig(reply, "status", "clientKeyData")
    if certificate and key:
        credentials["client-certificate-data"] = base64.b64encode(certificate.encode()).decode()
        credentials["client-key-data"] = base64.b64encode(key.encode()).decode()
    return credentials
