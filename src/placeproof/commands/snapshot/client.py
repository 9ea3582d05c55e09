"""The only code that speaks to a user's own cluster. It can send nothing but GET."""

from __future__ import annotations

import json
import os
import re
import shlex
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import urllib3

from placeproof.commands.snapshot import credentials
from placeproof.controlplane import wait
from placeproof.data import Json
from placeproof.errors import ClusterError, InputError, Location, input_error, suggest

# A busy server says when to come back. A redirect could lead to another host, so none is followed.
_RETRIES = urllib3.Retry(
    total=3,
    redirect=False,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=0.2,
    raise_on_status=False,
)


class ApiAnswer(NamedTuple):
    status: int
    body: Json


class Client:
    def __init__(self, context: str, kubeconfig: str | None) -> None:
        self.context = context
        self._paths = kubeconfig or os.environ.get("KUBECONFIG") or str(Path("~/.kube/config").expanduser())
        self._at = Location(self._paths)
        self._connect()

    def _connect(self) -> None:
        """Read the kubeconfig, and sign in."""
        from kubernetes.client import Configuration
        from kubernetes.config import kube_config

        with self._understood():
            merged = kube_config.KubeConfigMerger(self._paths).config
            if merged is None:
                fix = "Set KUBECONFIG, or give --kubeconfig."
                raise input_error(self._at, "there is no kubeconfig here", fix)
            names = [entry["name"] for entry in merged.value["contexts"]]
            if self.context not in names:
                cause = f"there is no context {self.context!r}"
                raise input_error(self._at, cause, suggest(self.context, names))
            # With no persister, a refreshed token is never written back.
            loader = kube_config.KubeConfigLoader(merged, active_context=self.context, config_base_path=None)
            chosen = loader.current_context["context"]
            cluster = merged["clusters"].get_with_name(chosen["cluster"])["cluster"]
            cluster["server"]  # it must be there, or the client would fall back on localhost
            entry = merged["users"].get_with_name(chosen.get("user"), safe=True)
            user: Json = {}
            if entry:
                user = entry.value.get("user") or {}
            self._identity = _impersonation(user)
            self.namespace: str = chosen.get("namespace") or "default"
            self._has_plugin = bool(user.get("exec")) and not (user.get("token") or user.get("tokenFile"))
            if self._has_plugin:
                user.update(self._run_plugin(user.pop("exec"), cluster.value, Path(entry.path).parent))
            self._settings = Configuration()
            loader.load_and_set(self._settings)
            self._pool = _connections(self._settings, cluster.value.get("proxy-url") or "")

    def _run_plugin(self, plugin: Json, cluster: Json, folder: Path) -> Json:
        try:
            return credentials.from_plugin(plugin, cluster, folder)
        except credentials.PluginError as error:
            raise self.failure(f"needs a credential plugin, which failed: {error}") from None

    def get(self, path: str, **query: str) -> ApiAnswer:
        """Return the API server's answer. A failure, or a refusal to sign in, is a ClusterError."""
        response = self._request(path, query)
        if response.status == 401 and self._has_plugin:  # its token may have run out
            self._connect()
            response = self._request(path, query)
        try:
            body = json.loads(response.data)
        except ValueError:
            body = None
        if response.status == 401:
            raise self.failure("does not accept your credentials")
        if response.status in (403, 404, 410):
            return ApiAnswer(response.status, {})
        if not isinstance(body, dict):
            raise self.failure(f"answered {response.status} to GET {path}: not an API server's answer")
        if response.status != 200:
            raise self.failure(f"answered {response.status} to GET {path}: {body.get('message', '')}")
        return ApiAnswer(response.status, body)

    def _request(self, path: str, query: dict[str, str]) -> urllib3.BaseHTTPResponse:
        headers = self._identity | {"Accept": "application/json", "User-Agent": "placeproof"}
        headers.extend({header["key"]: header["value"] for header in self._settings.auth_settings().values()})
        address = self._settings.host + path
        if query:
            address += f"?{urlencode(query)}"
        timeout = wait.timeout_seconds()
        try:
            return self._pool.request(
                "GET", address, headers=headers, retries=_RETRIES, redirect=False, timeout=timeout
            )
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            raise self.failure(f"cannot be reached: {getattr(error, 'reason', error)}") from None

    def failure(self, cause: str) -> ClusterError:
        fix = f"Check it with: kubectl --context {shlex.quote(self.context)} get nodes"
        return ClusterError(f"the cluster of the context {self.context!r} {cause}\n  {fix}")

    @contextmanager
    def _understood(self) -> Iterator[None]:
        """Report a malformed kubeconfig. The client's own errors may quote credentials."""
        try:
            yield
        except (InputError, ClusterError):
            raise
        except Exception as error:
            at = self._at
            cause = re.split(r" in |\{", str(error))[0]
            mark = getattr(error, "problem_mark", None)
            if mark:
                at = Location(mark.name, mark.line + 1)
                cause = "it is not valid YAML"
            fix = "Check it with kubectl."
            raise input_error(at, f"this kubeconfig cannot be used: {cause}", fix) from None


def _connections(settings: Any, proxy: str) -> urllib3.PoolManager:
    """Return a pool that reaches the server as kubectl would. `proxy` is the kubeconfig's own."""
    from kubernetes.client import rest

    is_socks = proxy.startswith("socks5")
    if is_socks:
        settings.proxy = ""  # older clients refuse the scheme
    pool: urllib3.PoolManager = rest.RESTClientObject(settings).pool_manager
    if settings.host.startswith("https:"):
        pool.connection_pool_kw["ssl_context"] = _tls_context(settings)
    if is_socks:
        from urllib3.contrib.socks import SOCKSProxyManager

        # kubectl lets the proxy resolve the server's name, which is often a private one.
        return SOCKSProxyManager(proxy.replace("socks5:", "socks5h:", 1), **pool.connection_pool_kw)
    return pool


def _tls_context(settings: Any) -> ssl.SSLContext:
    """Verify as Go does. Python 3.13 also demands extensions that older EKS and GKE certificates lack."""
    required = ssl.CERT_REQUIRED if settings.verify_ssl else ssl.CERT_NONE
    context = urllib3.util.create_urllib3_context(cert_reqs=required)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if not settings.ssl_ca_cert:
        context.load_default_certs()
    return context


def _impersonation(user: dict[str, Any]) -> urllib3.HTTPHeaderDict:
    """Return the headers that act as the user whom the kubeconfig names. The client would ignore them."""
    named = [("User", user.get("as")), ("Uid", user.get("as-uid"))]
    named += [("Group", group) for group in user.get("as-groups") or ()]
    for key, values in (user.get("as-user-extra") or {}).items():
        named += [(f"Extra-{quote(key, safe='')}", value) for value in values]
    return urllib3.HTTPHeaderDict([(f"Impersonate-{name}", value) for name, value in named if value])
