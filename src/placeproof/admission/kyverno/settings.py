"""What Kyverno's own ConfigMap and flags keep from its policies. It follows pkg/config and cmd/internal."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from placeproof.admission.kyverno import rules
from placeproof.admission.matching import Namespaces, has_real_conditions
from placeproof.data import Json, dig, leaves, mapping, maps, place
from placeproof.errors import input_error
from placeproof.model import parameters, podspec
from placeproof.model.flags import is_true
from placeproof.model.labels import selects
from placeproof.model.objects import group_of, namespace_of

# What the Helm chart makes Kyverno skip, as [kind, namespace, name].
_DEFAULT_FILTERS = "[*,kube-system,*] [*,kube-public,*] [*,kube-node-lease,*] [*,kyverno,*] [ReplicaSet,*,*]"
_EXCEPTION_FLAGS = ("enablePolicyException", "exceptionNamespace")
_EXCLUSIONS = ("excludeUsernames", "excludeGroups", "excludeRoles", "excludeClusterRoles")
# Kubernetes' own controllers, by the kind of the owner for which each creates objects.
_CONTROLLERS = {
    "Deployment": "deployment-controller",
    "ReplicaSet": "replicaset-controller",
    "ReplicationController": "replication-controller",
    "StatefulSet": "statefulset-controller",
    "DaemonSet": "daemon-set-controller",
    "CronJob": "cronjob-controller",
    "Job": "job-controller",
}
_WITH_REGISTRY = re.compile(r"([^/]*[.:][^/]*|localhost)/")
# No user and no operator has one of these names.
_OF_THE_SYSTEM = re.compile(r"system:(node|kube-|controller:|serviceaccounts?:(kube-system|kyverno)\b).*")


class Settings:
    def __init__(self, config_maps: Sequence[Json], namespaces: Namespaces) -> None:
        self._namespaces = namespaces
        flags = parameters.flags_of("kyverno", config_maps)
        # Their defaults go by the version.
        is_settled = flags and (flags.version or all(map(flags.text, _EXCEPTION_FLAGS)))
        self.flags = flags if is_settled else None
        self.config_map = max(
            filter(parameters.configures_kyverno, reversed(config_maps)), key=_likelihood, default={}
        )
        self._data = mapping(self.config_map, "data")
        filters = str(self._data.get("resourceFilters") or "") if self.config_map else _DEFAULT_FILTERS
        self._filters = re.findall(r"\[([^,\]]*),([^,\]]*)(?:,([^,\]]*))?\]", filters)
        webhooks = self._json("webhooks")
        # Before Kyverno 1.13 it is a list, of which the first entry counts.
        self._webhook = mapping(webhooks[0] if isinstance(webhooks, list) and webhooks else webhooks)
        self.namespace_selector = mapping(self._webhook, "namespaceSelector")
        self._conditions = maps(self._json("matchConditions"))

    def honours(self, exception: Json) -> bool:
        """Return whether a PolicyException counts. If the flags are not given, it is taken to."""
        if self.flags is None:
            return True
        version = self.flags.version or (1, 13)
        if not self.flags.is_on("enablePolicyException", default=(1, 11) <= version < (1, 13)):
            return False
        allowed = self.flags.text("exceptionNamespace")
        if not allowed:  # from 1.13, the older kind needs a namespace
            return version < (1, 13) or group_of(exception) == "policies.kyverno.io"
        return allowed in ("*", namespace_of(exception))

    def skips(self, item: Json) -> bool:
        """Return whether an object is hidden from every policy."""
        return self.hides(item) or not selects(self.namespace_selector, self._namespaces.labels(item))

    def hides(self, item: Json) -> bool:
        """Return the same, whatever the labels of its namespace."""
        own = (item["kind"], namespace_of(item), str(dig(item, "metadata", "name") or ""))
        for kind, namespace, name in self._filters:
            if all(map(fnmatchcase, own, (rules.bare_kind(kind), namespace, name))):
                return True
        if not selects(mapping(self._webhook, "objectSelector"), podspec.labels(item)):
            return True
        sender = _sender(item) or {"excludeGroups": ["system:authenticated"]}
        return self._lists(sender, as_exception=False) and not self._lists(sender, as_exception=True)

    def may_skip(self, item: Json) -> str:
        """Return the key of the ConfigMap by which an object may be hidden, if that cannot be told."""
        if has_real_conditions(self._conditions):
            return "matchConditions"
        for key in () if _sender(item) else _EXCLUSIONS:
            if any(
                not own.startswith("!") and not _OF_THE_SYSTEM.fullmatch(own) for own in self._entries(key)
            ):
                return key
        return ""

    def registry_setting(self, item: Json) -> str:
        """Return the key of the ConfigMap by which the CLI would take an object's images for others."""
        key = ""
        if (self._data.get("defaultRegistry") or "docker.io") != "docker.io":
            key = "defaultRegistry"
        elif not is_true(str(self._data.get("enableDefaultRegistryMutation", "true"))):
            key = "enableDefaultRegistryMutation"
        images = (parent[own] for path, parent, own in leaves(item) if path[-1:] == ("image",))
        return key if key and not all(_WITH_REGISTRY.match(str(image)) for image in images) else ""

    def _lists(self, sender: dict[str, list[str]], *, as_exception: bool) -> bool:
        """Return whether an exclusion names a sender. An entry that starts with "!" is an exception."""
        for key, names in sender.items():
            for entry in self._entries(key):
                pattern = entry.removeprefix("!").strip()
                if entry.startswith("!") == as_exception and any(
                    fnmatchcase(name, pattern) for name in names
                ):
                    return True
        return False

    def _entries(self, key: str) -> list[str]:
        return [entry.strip() for entry in str(self._data.get(key) or "").split(",") if entry.strip()]

    def _json(self, key: str) -> Any:
        try:
            return json.loads(str(self._data.get(key) or "null"))
        except (ValueError, RecursionError):
            cause = f"{key}: Kyverno expects JSON here"
            raise input_error(place(self._data, key), cause, "Check its braces, quotes and commas.") from None


def _likelihood(config_map: Json) -> tuple[bool, bool]:
    """Rank the ConfigMaps that look like Kyverno's own. A policy's own may have keys of the same names."""
    return "resourceFilters" in mapping(config_map, "data"), dig(config_map, "metadata", "name") == "kyverno"


def _sender(item: Json) -> dict[str, list[str]]:
    """Return who creates an object, by the keys that could exclude it, if that is Kubernetes itself."""
    for owner in maps(item, "metadata", "ownerReferences"):
        name = _CONTROLLERS.get(str(owner.get("kind")))
        if name and group_of(owner) in ("", "apps", "batch"):
            groups = ["system:authenticated", "system:serviceaccounts", "system:serviceaccounts:kube-system"]
            return {
                "excludeUsernames": [f"system:serviceaccount:kube-system:{name}"],
                "excludeGroups": groups,
                "excludeClusterRoles": [f"system:controller:{name}"],
            }
    return {}
