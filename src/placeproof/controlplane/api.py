"""A thin client for the throwaway API server.

It sends users' objects as plain data, so that the API server judges them as written. The official
client would coerce them, and takes over a second to import.
"""

from __future__ import annotations

import copy
import json
import ssl
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, unquote, urlencode

import urllib3

from placeproof import progress
from placeproof.controlplane import wait
from placeproof.data import Json
from placeproof.errors import ClusterError
from placeproof.model.objects import APPLIED, Kind, namespace_of

T = TypeVar("T")
R = TypeVar("R")
# Users' admission policies exempt this user, so that they judge users' pods and not the harness's.
HARNESS = "placeproof:harness"
# This user submits a pod once its mutators have run. Validating policies judge it.
MUTATED = "placeproof:mutated"
CONNECTIONS = 8
KINDS = APPLIED | {
    "Node": Kind("", "nodes"),
    "Pod": Kind("", "pods", True),
    "Event": Kind("", "events", True),
    "ServiceAccount": Kind("", "serviceaccounts", True),
    "ConfigMap": Kind("", "configmaps", True),
    "MutatingAdmissionPolicy": Kind("admissionregistration.k8s.io", "mutatingadmissionpolicies"),
    "MutatingAdmissionPolicyBinding": Kind("admissionregistration.k8s.io", "mutatingadmissionpolicybindings"),
    "Secret": Kind("", "secrets", True),
    "ReplicationController": Kind("", "replicationcontrollers", True),
    **{
        kind: Kind("apps", f"{kind.lower()}s", True)
        for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")
    },
    **{kind: Kind("batch", f"{kind.lower()}s", True) for kind in ("Job", "CronJob")},
}
_EARLY_VERSIONS = ("admissionregistration.k8s.io/v1beta1", "admissionregistration.k8s.io/v1alpha1")
_BY_PLURAL = {kind.plural: name for name, kind in KINDS.items()}


class Reply(NamedTuple):
    status: int
    body: Json

    @property
    def ok(self) -> bool:
        return self.status < 300

    @property
    def message(self) -> str:
        return str(self.body.get("message", ""))


def url(kind: str, namespace: str | None = None, name: str = "", version: str = "") -> str:
    """Return the path of a kind's collection, or of one object. With no namespace, it spans them all."""
    group, plural, namespaced = KINDS[kind]
    version = version or (f"{group}/v1" if group else "v1")
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespaced and namespace else ""
    root = "/apis" if "/" in version else "/api"
    return f"{root}/{quote(version)}{scope}/{plural}" + (f"/{quote(name, safe='')}" if name else "")


def collection_of(item: Json) -> str:
    return url(item["kind"], namespace_of(item), version=item["apiVersion"])


def url_of(item: Json) -> str:
    return url(item["kind"], namespace_of(item), item["metadata"]["name"], item["apiVersion"])


def parse_url(path: str) -> tuple[str, str, str]:
    """Return the kind, the namespace and the name in a path. A part that is not there is empty."""
    parts = [unquote(part) for part in path.split("/")]
    parts = parts[4:] if parts[1] == "apis" else parts[3:]
    namespace = ""
    if parts[0] == "namespaces" and len(parts) > 2 and parts[2] in _BY_PLURAL:
        namespace = parts[1]
        parts = parts[2:]
    name = parts[1] if len(parts) > 1 else ""
    return _BY_PLURAL.get(parts[0], ""), namespace, name


class Api:
    def __init__(
        self, host: str, port: int, tls: ssl.SSLContext, token: str | None, check: Callable[[], None]
    ):
        self.check = check
        # A bare pool ignores HTTPS_PROXY.
        self._pool = urllib3.HTTPSConnectionPool(
            host,
            port,
            ssl_context=tls,
            maxsize=CONNECTIONS + 4,
            retries=False,
            timeout=wait.timeout_seconds(),
        )
        self._user = urllib3.HTTPHeaderDict({"Authorization": f"Bearer {token}"} if token else {})
        self._harness = self._user | {"Impersonate-User": HARNESS, "Impersonate-Group": "system:masters"}
        self._on_write: Callable[[str, str], None] | None = None

    def observed(self, on_write: Callable[[str, str], None]) -> Api:
        """Return this client, made to report the method and the path of every write."""
        other = copy.copy(self)
        other._on_write = on_write
        return other

    def acting_as(self, user: str, *groups: str) -> Api:
        """Return this client, with another user in place of the harness."""
        other = copy.copy(self)
        other._harness = self._harness.copy()
        other._harness["Impersonate-User"] = user
        for group in groups:
            other._harness.add("Impersonate-Group", group)
        return other

    def request(
        self, method: str, path: str, body: Any = None, *, as_user: bool = False, **query: str
    ) -> Reply:
        """Return any answer below 500. A broken connection or a server error is a ClusterError."""
        reply = self.attempt(method, path, body, as_user=as_user, **query)
        if reply.status >= 500 or reply.status == 401:
            raise self.failure(method, path, reply)
        return reply

    def attempt(
        self, method: str, path: str, body: Any = None, *, as_user: bool = False, **query: str
    ) -> Reply:
        """Return any answer. A broken connection gives the status 599."""
        if self._on_write and method != "GET" and "dryRun" not in query:
            self._on_write(method, path)
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            response = self._pool.urlopen(
                method,
                f"{path}?{urlencode(query)}" if query else path,
                body=None if body is None else json.dumps(body).encode(),
                headers=(self._user if as_user else self._harness) | {"Content-Type": content_type},
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            return Reply(599, {"message": str(error)})
        is_json = response.data.startswith(b"{")
        text = response.data.decode(errors="replace")
        return Reply(response.status, json.loads(text) if is_json else {"message": text})

    def failure(self, method: str, path: str, reply: Reply) -> ClusterError:
        self.check()
        return ClusterError(f"the API server failed on {method} {path}: {reply.message or reply.status}")

    def must(self, method: str, path: str, body: Any = None, *, allow: int = 0, **query: str) -> Json:
        reply = self.attempt(method, path, body, as_user=False, **query)
        if not reply.ok and reply.status != allow:
            raise self.failure(method, path, reply)
        return reply.body

    def get(self, path: str) -> Json | None:
        body = self.must("GET", path, allow=404)
        return None if body.get("kind") == "Status" or "message" in body else body

    def items(self, kind: str, namespace: str | None = None, **query: str) -> list[Json]:
        """List a kind. The list is empty if this version does not serve it."""
        body: Json = {}
        for version in _EARLY_VERSIONS if kind.startswith("MutatingAdmission") else [""]:
            body = self.must("GET", url(kind, namespace, version=version), allow=404, **query)
            if "items" in body:
                break
        return [{"apiVersion": body["apiVersion"], "kind": kind, **item} for item in body.get("items") or ()]

    def create(self, item: Json) -> Json:
        return self.must("POST", collection_of(item), item)

    def ensure(self, item: Json) -> None:
        self.must("POST", collection_of(item), item, allow=409)

    def patch(self, path: str, change: Json) -> Json:
        return self.must("PATCH", path, change)

    def delete(self, path: str) -> None:
        """Delete at once: with no kubelet, a graceful deletion never ends."""
        left = self.must("DELETE", path, allow=404, gracePeriodSeconds="0", propagationPolicy="Background")
        for item in left.get("items") or [left]:
            if item.get("metadata", {}).get("finalizers"):
                own = f"{path}/{item['metadata']['name']}" if "items" in left else path
                self.must("PATCH", own, {"metadata": {"finalizers": None}}, allow=404)

    def watch(self, path: str, selector: str) -> Iterator[Json]:
        """Return the events from the moment of this call. They end when the connection does."""
        query = {"labelSelector": selector}
        version = self.must("GET", path, labelSelector=selector, limit="1")["metadata"]["resourceVersion"]
        query |= {"watch": "1", "resourceVersion": version, "timeoutSeconds": str(10**7)}
        address = f"{path}?{urlencode(query)}"

        def events() -> Iterator[Json]:
            try:
                response = self._pool.urlopen(
                    "GET", address, headers=self._harness, preload_content=False, timeout=None
                )
                yield from map(json.loads, response)
            except (urllib3.exceptions.HTTPError, OSError, ValueError):
                return

        return events()

    def close(self) -> None:
        self._pool.close()


def each(work: Callable[[T], R], items: Iterable[T], what: str = "") -> list[R]:
    """Do `work` for every item, side by side. `what` names it in progress lines, if it takes long."""
    items = list(items)
    if len(items) < 2:
        return [work(item) for item in items]
    meter = progress.Meter(what, len(items))
    results = []
    failures: list[BaseException] = []

    def guarded(item: T) -> R:
        if failures:  # each later item would only wait for the same failure
            raise failures[0]
        try:
            return work(item)
        except BaseException as error:
            failures.append(error)
            raise

    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        for result in pool.map(guarded, items):
            results.append(result)
            if what:
                meter.advance()
    except KeyboardInterrupt:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    except BaseException:
        # Work still in flight must not land in whatever the plane is used for next.
        pool.shutdown(cancel_futures=True)
        raise
    pool.shutdown()
    return results
