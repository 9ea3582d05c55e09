"""Short ways to write Flyte workloads, and to read the pods that they give."""

import pytest

from placeproof.data import dig, plain
from placeproof.errors import InputError
from support import render_workload

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def requirement(text):
    key, value = text.split("=")
    return {"key": key, "operator": "In", "values": [value]}


def affinity(*alternatives):
    """Each alternative is "key=value", or several of those with commas between."""
    found = [{"matchExpressions": [requirement(each) for each in term.split(",")]} for term in alternatives]
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": found}}}


def toleration(key):
    return {"key": key, "operator": "Exists"}


CAPACITY = {
    "interruptible-node-selector-requirement": requirement("capacity=spot"),
    "non-interruptible-node-selector-requirement": requirement("capacity=on-demand"),
    "interruptible-tolerations": [toleration("spot")],
}


def nest(path, value):
    for key in reversed(path.split(".")):
        value = {key: value}
    return value


def pod_template(name, spec, namespace="flyte"):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "PodTemplate", "metadata": metadata, "template": {"spec": spec}}


def container(name, **resources):
    return {"name": name, "image": "busybox", "resources": resources}


def pods(folder, k8s=None, task=None, *, version="2.0.43", interruptible=False, **source):
    """Pods by role, from a bare plugins.k8s block unless `values` is given."""
    source = {"version": version, "values": nest("plugins.k8s", k8s or {}), "task": task or {}} | source
    source.setdefault("run", {"interruptible": interruptible})
    found = render_workload(folder, {"interruptible": interruptible, "flyte": source})
    return {each.template.role: each for each in found.values()}


def pod(*args, **keys):
    return pods(*args, **keys)["main"]


def error(*args, **keys):
    with pytest.raises(InputError) as caught:
        pods(*args, **keys)
    return str(caught.value)


def spec(pod):
    return pod.manifest["spec"]


def terms(pod):
    """The required node affinity, in the notation of `affinity`."""
    return [
        ",".join(f"{each['key']}={'|'.join(each.get('values', [each['operator']]))}" for each in found)
        for term in dig(spec(pod), "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or ()
        for found in [term.get("matchExpressions", ())]
    ]


def tolerated(pod):
    return [each["key"] for each in spec(pod).get("tolerations", ())]


def sizes(pod, side="requests", index=0, key="containers"):
    return plain(spec(pod)[key][index]["resources"][side])


def noted(pod, text):
    return any(text in str(note) for note in pod.notes)


def severities(pod):
    return {note.code: note.lead for note in pod.notes}
