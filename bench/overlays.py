"""Many overlays of one base, against a bare loop of `kustomize build`."""

import json
import re
import shlex

import yaml

from bench.measure import Row, median, once
from placeproof import tools
from placeproof.gitops.programs import KUSTOMIZE


def _base():
    labels = {"app": "web"}
    container = {"name": "main", "image": "web", "resources": {"requests": {"cpu": "100m"}}}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    head = {"metadata": {"name": "web"}}
    return [
        {"apiVersion": "apps/v1", "kind": "Deployment", **head}
        | {"spec": {"selector": {"matchLabels": labels}, "template": template}},
        {
            "apiVersion": "v1",
            "kind": "Service",
            **head,
            "spec": {"selector": labels, "ports": [{"port": 80}]},
        },
        {"apiVersion": "v1", "kind": "ServiceAccount", **head},
    ]


def _overlay(name):
    pod = {"spec": {"tolerations": [{"key": name, "operator": "Exists"}]}}
    patch = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web"},
        "spec": {"template": pod},
    }
    return {
        "resources": ["../../base"],
        "nameSuffix": f"-{name}",
        "patches": [{"target": {"kind": "Deployment"}, "patch": yaml.safe_dump(patch)}],
    }


def repository(folder, count):
    """Write a base, its overlays, and a policy with a workload for each. Return the overlays' folders."""
    names = [f"team-{index}" for index in range(count)]
    policy = {
        "apiVersion": "placeproof/v1",
        "kind": "Policy",
        "cluster": {"pools": {"general": {}, "cheap": {"spot": True, "taints": ["spot=true:NoSchedule"]}}},
        "workloads": {name: {"kustomize": f"overlays/{name}"} for name in names},
        "rules": [{"never": "spot"}],
    }
    contents = {
        "base/web.yaml": yaml.safe_dump_all(_base()),
        "base/kustomization.yaml": json.dumps({"resources": ["web.yaml"]}),
        "overlays.policy.yaml": yaml.safe_dump(policy),
        **{f"overlays/{name}/kustomization.yaml": yaml.safe_dump(_overlay(name)) for name in names},
    }
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return [folder / "overlays" / name for name in names]


def overlays(work):
    count = max(2, round(100 * work.scale))
    folder = work.folder()
    program = tools.on_path_or_fetched(KUSTOMIZE)
    loop = " && ".join(shlex.join([str(program), "build", str(path)]) for path in repository(folder, count))
    loops = []
    runs = []
    # They take turns, and so share any drift in the machine's speed.
    for _ in range(work.runs):
        loops.append(once(["sh", "-c", loop]))
        loops[-1].expect(loops[-1].out.count("kind: Deployment") == count, f"{count} Deployments")
        runs.append(work.test(folder, tests=1, pods=count, runs=1))
    bare = median(loops)
    measured = median(runs)
    yield Row(f"{count} overlays: a bare loop of `kustomize build`", bare)
    ratio = measured.seconds / (bare.seconds + work.example.seconds)
    shown = bool(re.search(r"placeproof: rendering workloads: \d+ of \d+", measured.err))
    yield Row(
        f"{count} overlays",
        measured,
        f"{ratio:.2f} times the loop and the example; "
        + ("progress shown" if shown else "no progress shown"),
        "1.5 times the loop and the example; progress shown",
        ratio <= 1.5 and shown,
    )
