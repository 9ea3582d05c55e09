"""Helpers for the tests that run on kind."""

import sys

from placeproof.controlplane import wait
from placeproof.controlplane.api import url
from placeproof.controlplane.base import Shape
from placeproof.controlplane.kind import docker
from placeproof.model import versions
from placeproof.pools import read_cluster
from support import DATA

WORKERS = DATA / "kind" / "workers.yaml"
EXAMPLE = DATA / "example" / "cluster.yaml"
UNPULLABLE = "registry.invalid/trainer:1"


def shape_of(path):
    cluster = read_cluster(str(path))
    workers = frozenset(node.name for node in cluster.nodes if node.worker)
    return Shape(versions.DEFAULT, cluster.admission, workers)


def pod(name, container=None, **spec):
    containers = [{"name": "main", "image": UNPULLABLE, **(container or {})}]
    metadata = {"name": name, "namespace": "default"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"containers": containers, **spec},
    }


def running(api, name):
    """The pod, once its kubelet says that it is Ready."""

    def ready():
        found = api.get(url("Pod", "default", name))
        assert found["status"]["phase"] in ("Pending", "Running"), found["status"]
        conditions = {each["type"]: each["status"] for each in found["status"].get("conditions", ())}
        return found if conditions.get("Ready") == "True" else None

    return wait.until(ready, f"{name} to run", api.check)


def programs_in(container):
    """The names of the programs that run in a node."""
    script = "for each in /proc/[0-9]*; do readlink $each/exe || true; done"
    return [path.rpartition("/")[2] for path in docker.shell(container, script).splitlines()]


def program(path, script):
    """A shell script that stands in for a program."""
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def command(*arguments):
    return [sys.executable, "-m", "placeproof", *map(str, arguments)]
