"""Pods under Kyverno's policies, against the same pods with none and one bare call of its CLI."""

import json

from bench.measure import Row, median, once
from placeproof import tools
from placeproof.admission.kyverno.cli import PACKAGE

_POLICIES = 10


def _pod(number):
    container = {"name": "main", "image": "job", "resources": {"requests": {"cpu": f"{number + 1}m"}}}
    metadata = {"name": f"job-{number}", "namespace": "default", "labels": {"team": f"team-{number % 5}"}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}}


def _policy(number):
    """Half of them give one team a toleration. The others give every pod a label."""
    resources = {"kinds": ["Pod"]}
    if number < _POLICIES // 2:
        resources["selector"] = {"matchLabels": {"team": f"team-{number}"}}
        toleration = {"key": f"team-{number}", "operator": "Exists"}
        patch = [{"op": "add", "path": "/spec/tolerations/-", "value": toleration}]
        mutation = {"patchesJson6902": json.dumps(patch)}
    else:
        mutation = {"patchStrategicMerge": {"metadata": {"labels": {f"mark-{number}": "set"}}}}
    rule = {"name": "rule", "match": {"any": [{"resources": resources}]}, "mutate": mutation}
    head = {"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": f"policy-{number}"}}
    return head | {"spec": {"rules": [rule]}}


def _write(folder, count, objects):
    pools = {"general": {}, "cheap": {"spot": True, "taints": ["spot=true:NoSchedule"]}}
    policy = {
        "apiVersion": "placeproof/v1",
        "kind": "Policy",
        "cluster": {"pools": pools, "objects": objects},
        "workloads": {"jobs": {"manifest": "pods.yaml"}},
        "rules": [{"never": "spot"}],
    }
    contents = {
        "pods.yaml": map(_pod, range(count)),
        "kyverno.yaml": map(_policy, range(_POLICIES)),
        "jobs.policy.yaml": [policy],
    }
    for name, documents in contents.items():
        (folder / name).write_text("\n---\n".join(map(json.dumps, documents)))
    return folder


def kyverno(work):
    count = max(5, round(200 * work.scale))
    without = _write(work.folder(), count, [])
    under = _write(work.folder(), count, ["kyverno.yaml"])
    command = [tools.fetch(PACKAGE) / "kyverno", "apply", "kyverno.yaml", "--resource", "pods.yaml"]
    calls = []
    plain_runs = []
    runs = []
    # They take turns, and so share any drift in the machine's speed.
    for _ in range(work.runs):
        calls.append(once(command, cwd=under))
        calls[-1].expect(
            calls[-1].out.count("Mutation has been applied") == count * _POLICIES, "every mutation"
        )
        plain_runs.append(work.test(without, tests=1, pods=count, runs=1))
        runs.append(work.test(under, tests=1, pods=count, runs=1))
    call, plain, got = map(median, (calls, plain_runs, runs))
    title = f"{count} pods under {_POLICIES} Kyverno policies"
    yield Row(f"{title}: one bare call of the CLI", call)
    yield Row(f"{title}: the same pods with no policy", plain)
    limit = 2 * plain.seconds + call.seconds
    result = f"{got.seconds / limit:.2f} times the limit"
    yield Row(
        title, got, result, "under 2 times the run with no policy, plus the bare call", got.seconds < limit
    )
