"""Helpers that the tests share."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from placeproof.data import NOWHERE, place, plain
from placeproof.engine.world import of_objects
from placeproof.files import documents
from placeproof.gitops.context import Setting, setting_for
from placeproof.model.cluster import Cluster
from placeproof.model.pod import Contribution
from placeproof.policy import variants as workloads
from placeproof.policy.base import validate
from placeproof.policy.workload import Workload
from placeproof.workloads import loose_context, render_all, require_pods

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
COMMAND = [sys.executable, "-m", "placeproof"]
SPOT_TAINT = {"key": "spot", "operator": "Exists", "effect": "NoSchedule"}
CLUSTER = {
    "provider": "eks",
    "pools": {
        "general": {"count": 2},
        "cheap": {"spot": True, "taints": ["spot=true:NoSchedule"]},
        "accel": {"resources": {"nvidia.com/gpu": 2}, "taints": ["nvidia.com/gpu=present:NoSchedule"]},
    },
}


def pod(name="p", *, labels=None, namespace=None, cpu="100m", gpu=0, **spec):
    resources = {"requests": {"cpu": cpu}, **({"limits": {"nvidia.com/gpu": gpu}} if gpu else {})}
    metadata = {"name": name, "labels": labels or {}, **({"namespace": namespace} if namespace else {})}
    containers = [{"name": "main", "image": "app", "resources": resources}]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"containers": containers, **spec},
    }


def thing(kind, name="x", version="v1", **rest):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **rest}


def policy(cluster=CLUSTER, pods=None, workloads=None, **keys):
    """`pods` is short for workloads with a manifest: name to object, or to a list of objects."""
    workloads = {name: {"manifest": item} for name, item in (pods or {}).items()} | (workloads or {})
    return {
        "apiVersion": "placeproof/v1",
        "kind": "Policy",
        "cluster": cluster,
        "workloads": workloads,
        **keys,
    }


def run(*arguments, cwd=None, env=None, stdin=None):
    """The real command, in a process of its own. Whatever happens, it must show no traceback."""
    # CI's own variables would send the tests' failures to its job page.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GITHUB_")}
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=environment | (env or {}),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=900,
    )
    assert "Traceback" not in result.stdout + result.stderr, result.stdout + result.stderr
    return result


def write(path, content):
    """Write text (dedented), one document, or a tuple of documents. Returns the path."""
    if not isinstance(content, str):
        parts = content if isinstance(content, tuple) else (content,)
        content = "---\n".join(documents.dump(plain(part)) for part in parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(content).lstrip("\n"), encoding="utf-8")
    return path


def render_workload(folder, workload, name="w"):
    """The pods of one workload (a dict or YAML text) by id. Its paths are relative to `folder`."""
    return {pod.id: pod for pod in render_whole(folder, workload, name).pods}


def render_whole(folder, workload, name="w"):
    """All that the variants of one workload contribute, as if they were one."""
    [raw] = documents.load(write(folder / "workload.yaml", workload))
    variants = workloads.expand(name, validate(Workload, raw), {}, place(raw))
    whole = joined(render_all(variants, Setting())[0])
    require_pods(whole.pods, whole.remarks)
    return whole


def joined(contributions):
    parts = ("pods", "objects", "mutators", "node_makers", "remarks")
    lists = {part: [item for own in contributions for item in getattr(own, part)] for part in parts}
    return Contribution(scope=contributions[0].scope, **lists)


def world_of(objects, cluster=None, judge_as=None):
    """The world of some loose objects, on a cluster that has been read."""
    cluster = cluster or Cluster(name="")
    return of_objects(cluster, objects, loose_context(setting_for(cluster), judge_as, NOWHERE))


def pods_from(objects, judge_as=None, cluster=None):
    return world_of(objects, cluster, judge_as).pods


def texts(notes):
    """Notes as a report words them."""
    return tuple(str(note) for note in notes)


def ask(engine, cluster, pods, **wanted):
    """The verdicts for some pods, on a cluster as it is."""
    return engine.reaches(engine.prepare(cluster, pods), pods, **wanted)
