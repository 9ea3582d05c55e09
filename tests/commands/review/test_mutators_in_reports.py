"""`mutate`, `diff`, `explain` and `audit` see the policies and queues that change pods."""

import json

from support import SPOT_TAINT, pod, policy, write
from support.admission import cluster, group, kueue, queue
from support.command import call
from support.git import commit

ON_DEMAND = {"eks.amazonaws.com/capacityType": "ON_DEMAND"}
QUEUED = pod(labels={"kueue.x-k8s.io/queue-name": "team"})


def queued_on(**flavor):
    return cluster(kueue("ResourceFlavor", "only", **flavor), *queue("team", group(only={"cpu": 10})))


def printed(folder, *arguments):
    return json.loads(call(*arguments, "--json", cwd=folder).stdout)


def test_a_flavor_s_lost_labels_survive_a_rule_that_is_too_weak(tmp_path):
    described = queued_on(nodeLabels=ON_DEMAND, tolerations=[SPOT_TAINT])
    for rule, survives in (({"can": "all"}, True), ({"never": "spot"}, False)):
        write(tmp_path / "a.policy.yaml", policy(described, {"w": QUEUED}, rules=[rule]))
        kinds = [survivor["kind"] for survivor in printed(tmp_path, "mutate")["survivors"]]
        assert ("flavor-labels-dropped" in kinds) is survives


def test_a_diff_names_the_flavor_that_opens_a_pool(tmp_path):
    write(tmp_path / "a.policy.yaml", policy(queued_on(), {"w": QUEUED}))
    commit(tmp_path)
    write(tmp_path / "a.policy.yaml", policy(queued_on(tolerations=[SPOT_TAINT]), {"w": QUEUED}))
    [change] = printed(tmp_path, "diff", "HEAD")["pods"]
    assert [move["pool"] for move in change["gained"]] == ["cheap"]
    assert "ResourceFlavor" in change["edits"][0]["origin"]


def test_explain_names_the_flavor_and_saves_it(tmp_path):
    write(tmp_path / "a.policy.yaml", policy(queued_on(tolerations=[SPOT_TAINT]), {"w": QUEUED}))
    [explained] = printed(tmp_path, "explain", "a.policy.yaml", "--save", "b.policy.yaml")["pods"]
    assert any("spot" in line and "ResourceFlavor" in line for line in explained["admissionAdded"])
    assert call("test", "b.policy.yaml", cwd=tmp_path).returncode == 0


def test_an_audit_applies_a_queue_from_another_folder(tmp_path):
    described = queued_on(tolerations=[SPOT_TAINT])
    write(tmp_path / "queues" / "all.yaml", tuple(described.pop("objects")))
    write(tmp_path / "cluster.yaml", described)
    write(tmp_path / "jobs" / "pod.yaml", QUEUED)
    [judged] = printed(tmp_path, "audit")["pods"]
    assert judged["pools"] == ["cheap", "general"]
