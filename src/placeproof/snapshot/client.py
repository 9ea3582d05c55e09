"""The only code that speaks to a user's own cluster. It can send nothing but GET."""

from __future__ import annotations

import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import urllib3

from placeproof.data import Json
from placeproof.errors import ClusterError, InputError, Location, input_error, suggest
from placeproof.plane import wait

# A busy server says when to come back. A redirect could lead to another host, so none is followed.
_RETRIES = urllib3.Retry(
    total=3,
    redirect=False,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=0.2,
    raise_on_status=False,
)


class Answer(NamedTuple):
    status: int
    body: Json


class Client:
    def __init__(self, context: str, kubeconfig: str | None) -> None:
        from kubernetes.client import Configuration, rest
        from kubernetes.config import kube_config

        self.context, self._settings = context, Configuration()
        paths = kubeconfig or os.environ.get("KUBECONFIG") or str(Path("~/.kube/config").expanduser())
        self._at = Location(paths)
        with self._understood():
            merged = kube_config.KubeConfigMerger(paths).config
            if merged is None:
                raise input_error(
                    self._at, "there is no kubeconfig here", "Set KUBECONFIG, or give --kubeconfig."
                )
            if context not in (names := [each["name"] for each in merged.value["contexts"]]):
                raise input_error(self._at, f"there is no context {context!r}", suggest(context, names))
            # With no persister, a refreshed token is never written back.
            loader = kube_config.KubeConfigLoader(merged, active_context=context, config_base_path=None)
            chosen = loader.current_context["context"]
            # Or the client would fall back on localhost.
            merged["clusters"].get_with_name(chosen["cluster"])["cluster"]["server"]
            user = merged["users"].get_with_name(chosen.get("user"), safe=True)
            self._identity = _impersonation(user.value.get("user") or {} if user else {})
            self.namespace: str = chosen.get("namespace") or "default"
            with self._signing_in():
                loader.load_and_set(self._settings)
            self._pool = rest.RESTClientObject(self._settings).pool_manager

    def get(self, path: str, **query: str) -> Answer:
        """Any answer that the API server itself gives, short of a failure or a refusal to sign in."""
        headers = self._identity | {"Accept": "application/json", "User-Agent": "placeproof"}
        with self._signing_in():  # a token may have run out
            headers.extend({each["key"]: each["value"] for each in self._settings.auth_settings().values()})
        address = self._settings.host + path + (f"?{urlencode(query)}" if query else "")
        try:
            response = self._pool.request(
                "GET",
                address,
                headers=headers,
                retries=_RETRIES,
                redirect=False,
                timeout=wait.timeout_seconds(),
            )
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            raise self.failure(f"cannot be reached: {getattr(error, 'reason', error)}") from None
        try:
            body = json.loads(response.data)
        except ValueError:
            body = None
        if response.status == 401:
            raise self.failure("does not accept your credentials")
        if response.status in (403, 404, 410) or (response.status == 200 and isinstance(body, dict)):
            return Answer(response.status, body if isinstance(body, dict) else {})
        said = body.get("message", "") if isinstance(body, dict) else "not an API server's answer"
        raise self.failure(f"answered {response.status} to GET {path}: {said}")

    def failure(self, cause: str) -> ClusterError:
        from shlex import quote as for_shell

        fix = f"Check it with: kubectl --context {for_shell(self.context)} get nodes"
        return ClusterError(f"the cluster of the context {self.context!r} {cause}\n  {fix}")

    @contextmanager
    def _understood(self) -> Iterator[None]:
        """The client raises whatever a malformed file leads to, and may quote credentials as it does."""
        try:
            yield
        except (InputError, ClusterError):
            raise
        except Exception as error:
            mark = getattr(error, "problem_mark", None)
            said = re.split(r" in |\{", str(error))[0] if not mark else "it is not valid YAML"
            at = Location(mark.name, mark.line + 1) if mark else self._at
            raise input_error(
                at, f"this kubeconfig cannot be used: {said}", "Check it with kubectl."
            ) from None

    @contextmanager
    def _signing_in(self) -> Iterator[None]:
        """When a credential plugin fails, the client only logs it, and goes on as nobody."""
        heard = BufferingHandler(capacity=1000)
        heard.setLevel(logging.ERROR)
        logging.getLogger().addHandler(heard)
        try:
            yield
        finally:
            logging.getLogger().removeHandler(heard)
        if heard.buffer:
            raise self.failure(f"needs a credential plugin, which failed: {heard.buffer[0].getMessage()}")


def _impersonation(user: dict[str, Any]) -> urllib3.HTTPHeaderDict:
    """kubectl acts as the user that the kubeconfig names. The client would use the stronger one behind it."""
    named = [("User", user.get("as")), ("Uid", user.get("as-uid"))]
    named += [("Group", group) for group in user.get("as-groups") or ()]
    for key, values in (user.get("as-user-extra") or {}).items():
        named += [(f"Extra-{quote(key, safe='')}", value) for value in values]
    return urllib3.HTTPHeaderDict([(f"Impersonate-{name}", value) for name, value in named if value])
