"""Owners for a scenario's pods. The scheduler spreads the pods of one owner or Service by default."""

from __future__ import annotations

from placeproof.controlplane.api import each, url_of
from placeproof.data import Json, fingerprint, mapping, maps
from placeproof.model import podspec
from placeproof.model.objects import namespace_of
from placeproof.model.template import Template
from placeproof.scheduler import sentinels
from placeproof.scheduler.manifests import bare
from placeproof.scheduler.session import Session

SCALABLE = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet")


class Owners:
    """The scheduler joins the selectors of a pod's owner and Services. One ReplicaSet stands for them all."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._made: dict[str, Json] = {}

    def references(self, template: Template, pod: Json) -> list[Json]:
        """Return the ownerReferences with which an admitted pod is spread as in production."""
        selector = _selector(template, podspec.labels(pod))
        if not selector:
            return []
        key = fingerprint([namespace_of(pod), selector])
        if key not in self._made:
            self._made[key] = create_replica_set(self._session, pod, selector, podspec.labels(pod), size=0)
        return [reference_to(self._made[key])]

    def clear(self) -> None:
        each(self._session.api.delete, map(url_of, self._made.values()))
        self._made.clear()


def create_replica_set(session: Session, pod: Json, selector: Json, labels: Json, *, size: int) -> Json:
    """Create a ReplicaSet in a pod's namespace. No controller runs that would make pods for it."""
    template = {"metadata": {"labels": labels}, "spec": sentinels.pod()["spec"]}
    spec = {"replicas": size, "selector": selector, "template": template}
    name = f"placeproof-{session.unique_number()}"
    return session.api.create(bare("ReplicaSet", name, namespace_of(pod), "apps/v1", spec=spec))


def reference_to(owner: Json) -> Json:
    names = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": "apps/v1", "kind": "ReplicaSet", "controller": True, **names}


def _selector(template: Template, labels: Json) -> Json:
    keys = set(template.service_selector)
    expressions = []
    if template.kind in SCALABLE:
        own = mapping(template.owner, "spec", "selector")
        if template.kind == "ReplicationController":
            keys.update(own or labels)
        else:
            keys.update(mapping(own, "matchLabels"))
            expressions = maps(own, "matchExpressions")
    if template.kind == "Deployment":
        keys.add("pod-template-hash")
    matched = {key: value for key, value in labels.items() if key in keys}
    if not matched and not expressions:
        return {}
    return {"matchLabels": matched, "matchExpressions": expressions}
