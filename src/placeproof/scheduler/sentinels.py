"""Barriers for admission.

Admission plugins read caches that lag behind writes. Each cache is filled in order, so once a
sentinel written after a change shows in a dry run, the change does too.
"""

from __future__ import annotations

import itertools
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from placeproof.controlplane import wait
from placeproof.controlplane.api import Api, Reply, collection_of, url, url_of
from placeproof.data import Json, dig, maps
from placeproof.model import versions
from placeproof.scheduler.ask import PROBE
from placeproof.scheduler.instance import Ref
from placeproof.scheduler.manifests import bare

HOME = "placeproof-system"
STAMP = "placeproof/stamp"
GUARDED = "placeproof-guarded"  # its pod security level refuses every sentinel
PARAMETERS = "placeproof-parameters"  # a policy that keeps the API server watching ConfigMaps
_LEVEL = "pod-security.kubernetes.io/enforce"
_POLICIES = "admissionregistration.k8s.io/v1"


def pod(name: str = "sentinel", namespace: str = HOME, resources: Json | None = None, **spec: object) -> Json:
    container = {"name": "none", "image": "none", "imagePullPolicy": "Never", "resources": resources or {}}
    body = {"containers": [container], "automountServiceAccountToken": False, **spec}
    result = bare("Pod", name, namespace, spec=body)
    result["metadata"]["labels"] = {PROBE: "sentinel"}
    return result


class Sentinels:
    def __init__(self, api: Api, version: str) -> None:
        self._api = api
        self._version = version
        self._accounts: set[tuple[str, str]] = set()
        self._unprimed = {"LimitRange", "ResourceQuota", "RuntimeClass"}
        # Ending in 1, a stamp is printed as it is, and never as 1k.
        self._stamps = itertools.count(secrets.randbelow(10**6) * 10 + 1, 10)
        self._barriers: dict[str, Callable[[int], None]] = {
            "Namespace": self._namespaces,
            "PriorityClass": self._priorities,
            "RuntimeClass": self._runtimes,
            "LimitRange": self._limits,
            "ResourceQuota": self._quotas,
            "ValidatingAdmissionPolicy": self._policies,
            "ValidatingAdmissionPolicyBinding": self._policies,
            "MutatingAdmissionPolicy": self._mutating_policies,
            "MutatingAdmissionPolicyBinding": self._mutating_policies,
        }
        for namespace in (HOME, GUARDED):
            self.account(namespace)

    def stamp(self) -> int:
        return next(self._stamps)

    def account(self, namespace: str, name: str = "default") -> Reply | None:
        """Make a namespace and a ServiceAccount if they are missing. Return the refusal, if there is one."""
        if (namespace, name) not in self._accounts:
            for item in (bare("Namespace", namespace), bare("ServiceAccount", name, namespace)):
                reply = self._api.request("POST", collection_of(item), item)
                if not reply.ok and reply.status != 409:
                    return reply
            self._accounts.add((namespace, name))
        return None

    def forget_accounts(self) -> None:
        self._accounts.clear()

    def sync(self, kinds: set[str]) -> None:
        """Return once admission has seen every change so far to these kinds."""
        # Until their caches hold a sentinel, these plugins ask the server instead, which proves nothing.
        for kind in kinds & self._unprimed:
            self._barriers[kind](self.stamp())
        self._unprimed -= kinds
        for barrier in dict.fromkeys(barrier for kind, barrier in self._barriers.items() if kind in kinds):
            barrier(self.stamp())

    @contextmanager
    def without_pod_security(self, objects: Mapping[Ref, Json], namespaces: set[str]) -> Iterator[None]:
        """Lift the pod security levels of some namespaces for a while. `objects` are the loaded ones."""
        levels = {
            name: dig(objects.get(("Namespace", "", name)), "metadata", "labels", _LEVEL)
            for name in namespaces
        }
        enforced = {name: level for name, level in levels.items() if level not in (None, "privileged")}
        self._set_levels(dict.fromkeys(enforced, "privileged"))
        yield
        self._set_levels(enforced)

    def _set_levels(self, levels: Mapping[str, str]) -> None:
        for name, level in levels.items():
            self._api.patch(url("Namespace", name=name), {"metadata": {"labels": {_LEVEL: level}}})
        if levels:
            self.sync({"Namespace"})

    def await_parameters(self) -> None:
        """Return once admission policies have seen every change to ConfigMaps.

        The sentinel's policy is never removed. Once no policy reads ConfigMaps, the API server stops
        watching them, and does not start again.
        """
        stamp = str(self.stamp())
        self._write(bare("ConfigMap", "sentinel", HOME, data={"stamp": stamp}))
        validation = {"expression": "false", "messageExpression": "'stamp ' + params.data.stamp"}
        name = PARAMETERS
        policy, binding = _refusal(name, "pods", validation, objectSelector={"matchLabels": {PROBE: name}})
        policy["spec"]["paramKind"] = {"apiVersion": "v1", "kind": "ConfigMap"}
        binding["spec"]["paramRef"] = {
            "name": "sentinel",
            "namespace": HOME,
            "parameterNotFoundAction": "Allow",
        }
        replies = [self._api.request("POST", collection_of(item), item) for item in (policy, binding)]
        if all(reply.status != 404 for reply in replies):  # Kubernetes 1.29 has no such policies
            self._until(_marked(name), lambda reply: reply.message.endswith(f"stamp {stamp}"))

    def forbid_host_deletion(self) -> bool:
        """Add a policy against it, and return whether that is new. Kubernetes 1.29 has no policies."""
        deletes = "object.spec.persistentVolumeReclaimPolicy == 'Delete'"
        validation = {
            "expression": f"!(has(object.spec.hostPath) && {deletes})",
            "message": "with Delete, this hostPath would be removed from your own machine: use Retain",
        }
        made = _refusal(HOME, "persistentvolumes", validation)
        return all(self._api.request("POST", collection_of(item), item).ok for item in made)

    def default_class(self, expected: set[str]) -> None:
        """Return once a claim with no class gets one of the `expected`, or none if there are none."""
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}}
        claim = bare("PersistentVolumeClaim", "sentinel", HOME, spec=spec)
        self._until(
            claim,
            lambda reply: (
                reply.ok and dig(reply.body, "spec", "storageClassName") in ([*expected] or (None,))
            ),
        )

    def _until(self, item: Json, shown: Callable[[Reply], object]) -> None:
        def seen() -> bool:
            return bool(shown(self._api.request("POST", collection_of(item), item, dryRun="All")))

        wait.until(seen, "admission to see a change", self._api.check)

    def _write(self, item: Json) -> None:
        if not self._api.request("PATCH", url_of(item), item).ok:
            self._api.create(item)

    def _namespaces(self, stamp: int) -> None:
        labels = {_LEVEL: "restricted", f"{_LEVEL}-version": f"v1.{stamp}"}
        self._api.patch(url("Namespace", name=GUARDED), {"metadata": {"labels": labels}})
        self._until(pod(namespace=GUARDED), lambda reply: f"restricted:v1.{stamp}" in reply.message)

    def _priorities(self, stamp: int) -> None:
        item = bare("PriorityClass", f"placeproof-{stamp}", version="scheduling.k8s.io/v1", value=0)
        self._api.create(item)
        self._until(pod(priorityClassName=f"placeproof-{stamp}"), lambda reply: reply.ok)
        self._api.delete(url_of(item))

    def _runtimes(self, stamp: int) -> None:
        scheduling = {"nodeSelector": {STAMP: str(stamp)}}
        self._write(
            bare("RuntimeClass", HOME, version="node.k8s.io/v1", handler="none", scheduling=scheduling)
        )
        asked = pod(runtimeClassName=HOME)
        self._until(asked, lambda reply: dig(reply.body, "spec", "nodeSelector", STAMP) == str(stamp))

    def _limits(self, stamp: int) -> None:
        limits = [{"type": "Container", "default": {"memory": stamp}, "defaultRequest": {"memory": stamp}}]
        self._write(bare("LimitRange", "sentinel", HOME, spec={"limits": limits}))

        def defaulted(reply: Reply) -> bool:
            containers = maps(reply.body, "spec", "containers")
            return any(dig(own, "resources", "limits", "memory") == str(stamp) for own in containers)

        self._until(pod(), defaulted)

    def _quotas(self, stamp: int) -> None:
        hard = {f"requests.{STAMP}": stamp}
        item = bare("ResourceQuota", "sentinel", HOME, spec={"hard": hard})
        self._write(item)
        self._api.patch(f"{url_of(item)}/status", {"status": {"hard": hard, "used": dict.fromkeys(hard, 0)}})
        greedy = pod(resources={"limits": {STAMP: stamp + 1}})
        self._until(greedy, lambda reply: reply.message.endswith(f"limited: requests.{STAMP}={stamp}"))

    def _policies(self, stamp: int) -> None:
        name = f"placeproof-{stamp}"
        made = _refusal(name, "pods", {"expression": "false"}, objectSelector={"matchLabels": {PROBE: name}})
        for item in made:
            self._api.create(item)
        self._until(_marked(name), lambda reply: name in reply.message)
        for item in made:
            self._api.delete(url_of(item))

    def _mutating_policies(self, stamp: int) -> None:
        """A mutating policy has no status, and the API server loads them again only once a second."""
        name = f"placeproof-{stamp}"
        version = f"admissionregistration.k8s.io/{versions.mutating_policy_api(self._version)}"
        patch = f'[JSONPatch{{op: "add", path: "/metadata/labels/seen", value: "{name}"}}]'
        spec = {
            "matchConstraints": {
                "resourceRules": [_rule("pods", "CREATE")],
                "objectSelector": {"matchLabels": {PROBE: name}},
            },
            "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}}],
        }
        made = [
            bare("MutatingAdmissionPolicy", name, version=version, spec=spec),
            bare("MutatingAdmissionPolicyBinding", name, version=version, spec={"policyName": name}),
        ]
        for item in made:
            self._api.create(item)
        self._until(_marked(name), lambda reply: dig(reply.body, "metadata", "labels", "seen") == name)
        for item in made:
            self._api.delete(url_of(item))


def _marked(name: str) -> Json:
    """Return a sentinel pod that only the policy of this name selects."""
    marked = pod()
    marked["metadata"]["labels"] = {PROBE: name}
    return marked


def _rule(resource: str, *operations: str) -> Json:
    return {"apiGroups": [""], "apiVersions": ["v1"], "operations": list(operations), "resources": [resource]}


def _refusal(name: str, resource: str, validation: Json, **matching: object) -> list[Json]:
    """Return a validating policy and its binding."""
    rule = _rule(resource, "CREATE", "UPDATE")
    policy = {"matchConstraints": {"resourceRules": [rule], **matching}, "validations": [validation]}
    binding = {"policyName": name, "validationActions": ["Deny"]}
    return [
        bare("ValidatingAdmissionPolicy", name, version=_POLICIES, spec=policy),
        bare("ValidatingAdmissionPolicyBinding", name, version=_POLICIES, spec=binding),
    ]
