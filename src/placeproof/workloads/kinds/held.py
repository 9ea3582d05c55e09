"""The pod templates that a launcher keeps in a ConfigMap, as Airflow's executor and Spark do."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from placeproof.data import Json, Map, copy, dig, mapping, maps, place, plain, text_at
from placeproof.errors import InputError, Location, input_error
from placeproof.files import documents, stand_ins
from placeproof.model.classify import may_hold_pod
from placeproof.model.codes import Code
from placeproof.model.objects import name_of, namespace_of
from placeproof.model.remarks import Doubt, Effect, Note, Remark
from placeproof.model.shapes import child
from placeproof.model.unread import ignoring, title

# In YAML the key starts its line. An indented one may be a rule's, or an example in a program's settings.
_KIND = r"""["']?kind["']?\s*:\s*["']?Pod(Template)?["']?\s*($|[,}#])"""
_IS_PLAINLY_POD = re.compile(rf"(?m)^{_KIND}|\A\s*\{{(\s*\"apiVersion\"[^,]*,)?\s*{_KIND}")
_NO_TEMPLATE = re.compile(r"(?i).*\.(md|markdown|rst|adoc|html?|example|sample)|readme(\.txt)?")


@dataclass
class Held:
    """What a ConfigMap holds."""

    pods: dict[str, Json] = field(default_factory=dict)  # by role
    remarks: list[Remark] = field(default_factory=list)
    rest: Json | None = None  # the ConfigMap without its templates, if it has anything else


def in_config_map(item: Json) -> Held:
    data = mapping(item, "data") if may_hold_pod(item) else {}
    keys = [key for key, text in data.items() if isinstance(text, str) and "Pod" in text]
    keys = [key for key in keys if not _NO_TEMPLATE.fullmatch(key)]
    if not keys:
        return Held(rest=item)
    held = Held()
    rest = copy(item)
    for key in keys:
        left = _take(item, key, held)
        if left:
            rest["data"][key] = left
        else:
            del rest["data"][key]
    if not held.pods and not held.remarks:
        return Held(rest=item)
    return replace(held, rest=rest if rest["data"] else None)


def _take(item: Json, key: str, held: Held) -> str:
    """Add the pods of one entry to `held`, and return the text that is left."""
    data = item["data"]
    text: str = data[key]
    at = place(data, key)
    if key == "helperPod.yaml" and "config.json" in data:
        cause = f"{key} of {title(item)} is not judged: local-path-provisioner runs it on its volume's node"
        held.remarks.append(Note(Code.UNUSED_TEMPLATE, cause, at))
        return ""
    try:
        loaded = stand_ins.parsed(text, partial(_documents, at=at))
        pods = [_pod(own, item, key) for own in loaded if _is_template(own)]
    except InputError as error:
        if not _IS_PLAINLY_POD.search(text):
            return text
        cause = (
            f"{title(item)} holds a pod template in {key}, which cannot be read: {error.problems[0].cause}"
        )
        fix = ignoring(item, "Give a dump of one of its pods as a manifest.")
        held.remarks.append(Doubt(Code.UNREAD_TEMPLATE, cause, at, fix, could=Effect.ADD_PODS))
        return ""
    if not pods:
        return text
    for number, pod in enumerate(pods, 1):
        held.pods[key if number == 1 else f"{key}-{number}"] = pod
    return "---\n".join(documents.dump(plain(own)) for own in loaded if not _is_template(own))


def _documents(text: str, at: Location) -> list[Any]:
    return documents.embedded(Map({"text": text}, at), "text")


def _is_template(document: Any) -> bool:
    """A reference to a pod has a kind too, and nothing else of one."""
    if dig(document, "kind") == "PodTemplate":
        return "template" in document
    return dig(document, "kind") == "Pod" and ("spec" in document or "metadata" in document)


def _pod(document: Json, holder: Json, key: str) -> Json:
    """Return a whole Pod. The launcher names it, and adds what the template leaves out."""
    template = document["template"] if document["kind"] == "PodTemplate" else document
    parts = (template, dig(template, "metadata"), dig(template, "spec"))
    if template is None or not all(isinstance(part, dict | None) for part in parts):
        raise input_error(place(document), "its metadata or its spec is not a map")
    pod: Json = copy(template)
    pod.update(apiVersion="v1", kind="Pod")
    pod["metadata"] = copy(mapping(template, "metadata"))
    pod["metadata"].pop("generateName", None)
    name = re.sub("[^a-z0-9]+", "-", f"{name_of(holder)}-{key}".lower())[:63].strip("-")
    namespace = text_at(template, "metadata", "namespace") or text_at(document, "metadata", "namespace")
    child(pod, "metadata").update(name=name, namespace=namespace or namespace_of(holder))
    spec = child(pod, "spec")
    stand_ins.add_containers(spec)
    volumes = [volume.get("name") for volume in maps(spec, "volumes")]
    for container in (*maps(spec, "containers"), *maps(spec, "initContainers")):
        if "volumeMounts" in container:
            mounts = maps(container, "volumeMounts")
            container["volumeMounts"] = [mount for mount in mounts if mount.get("name") in volumes]
    return stand_ins.in_one_notation(pod)
