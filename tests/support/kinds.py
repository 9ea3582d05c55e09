"""Short ways to write custom resources, and to read the pods that they give."""

import pytest

from placeproof.data import plain
from placeproof.errors import InputError
from placeproof.model.codes import Sort
from support import render_whole
from support.flyte import affinity, terms, tolerated, toleration

__all__ = ["affinity", "terms", "tolerated", "toleration"]


def rendered(folder, *items, **keys):
    return render_whole(folder, {"manifest": list(items), **keys})


def pods_of(folder, *items, **keys):
    """The pods of some objects, by role."""
    return {pod.template.role: pod for pod in rendered(folder, *items, **keys).pods}


def refusal(folder, *items, **keys):
    """The message with which some objects are refused. Each of its problems must have a line."""
    with pytest.raises(InputError) as caught:
        rendered(folder, *items, **keys)
    assert all(problem.at.line for problem in caught.value.problems)
    return str(caught.value)


def unproven(folder, *items, **keys):
    """All that makes the tests of some objects unproven, as one text."""
    other = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "other"}, "spec": pod_spec()}
    workloads = rendered(folder, *items, other, **keys)
    notes = workloads.remarks + [note for pod in workloads.pods for note in pod.notes]
    return "\n".join(str(note.problem) for note in notes if note.lead == "unproven")


def warnings(pod):
    return [note.code for note in pod.notes if note.lead == "warning"]


def pod_spec(name="main", **fields):
    return {"containers": [{"name": name, "image": "app"}], **fields}


def running(name, image, arguments):
    """A Deployment that runs a program, such as an operator."""
    template = {"spec": {"containers": [{"name": "main", "image": image, "args": arguments.split()}]}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {"template": template},
    }


def field(pod, key):
    return plain(pod.manifest["spec"].get(key))


def labels(pod):
    return plain(pod.manifest["metadata"]["labels"])


def names(pod, key="containers"):
    return [entry["name"] for entry in field(pod, key) or ()]


def resources(pod, index=0):
    return field(pod, "containers")[index].get("resources")


def replicas(pods):
    return {role: pod.template.replicas for role, pod in pods.items()}


def assumptions(pod):
    return [note.code for note in pod.notes if note.code.sort is Sort.ASSUMPTION]
