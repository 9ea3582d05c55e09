"""Nodes and NodePools as kubectl dumps them."""

from placeproof.model.labels import parse_taint


def _taints(texts):
    return [parse_taint(text)._asdict() for text in texts]


def node(name, labels=None, *, taints=(), size=None, **spec):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}},
        "spec": {"taints": _taints(taints), **spec},
        "status": {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "58", **(size or {})}},
    }


def node_pool(name, requirements=None, *, labels=None, taints=(), **spec):
    """A requirement is a list of allowed values, or a tuple of an operator and its values."""
    listed = [
        {"key": key, "operator": "In", "values": given}
        if isinstance(given, list)
        else {"key": key, "operator": given[0], "values": [*given[1:]]}
        for key, given in (requirements or {}).items()
    ]
    template = {
        "metadata": {"labels": labels or {}},
        "spec": {"requirements": listed, "taints": _taints(taints), **spec},
    }
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {"template": template},
    }
