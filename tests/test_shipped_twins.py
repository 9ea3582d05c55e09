"""A shipped test fails once the thing that it is about is broken.

Here are the scenarios, and the rules that none of `mutate`'s mutants can fail.
"""

import shutil

import pytest

from placeproof.engine.suite import load_cases
from placeproof.report.findings import as_text
from support import ROOT

CONTENTION, GPUS, SPOT = (f"scenarios/{name}.policy.yaml" for name in ("contention", "gpus", "spot-loss"))
GATE_POOLS = "gate/repository/infra/eksctl.yaml"
PODS, BROKEN = "nautilus/pods.yaml", "nautilus/broken-pods.yaml"
# The start of a test's name: the file to edit, its old and new text, and what the failure says.
TWINS = {
    "no pod of another team": ("reserved/tight.yaml", "has(t.key) &&", "!has(t.key) ||", "operator: Exists"),
    "the team that pays": (
        "reserved/reserved.policy.yaml",
        "nodeSelector: {team: vision}",
        "",
        "pool shared",
    ),
    "non-interruptible work waits": (
        CONTENTION,
        "manifest: {}",
        "manifest: {spec: {tolerations: [{operator: Exists}]}}",
        "should be on pool on-demand",
    ),
    "a toleration reserves nothing": (
        CONTENTION,
        "nodeSelector: {eks.amazonaws.com/capacityType: SPOT}",
        "",
        "should be Pending",
    ),
    "urgent work preempts": (GPUS, ", priorityClassName: urgent", "", "but is Pending"),
    "a quota refuses": (GPUS, "- apply: quota.yaml", "", "should be rejected"),
    "work falls back": (GPUS, "values: [NVIDIA-A100]", "values: [none]", "should be on a100"),
    "a NoExecute taint evicts": (SPOT, "Seconds: 120", "Seconds: 60", "to be evicted after 60s"),
    "a drain ignores": (SPOT, "- drain: spot", "- cordon: spot", "should be evicted"),
    "a GPU request alone": (PODS, "nvidia.com/gpu: 1", "nvidia.com/gpu: 0", "against 'only: gpu'"),
    "a preferred product comes": (PODS, "values: [Tesla-V100-SXM2-32GB]", "values: [none]", "ties with"),
    "a fraction of a GPU": (BROKEN, "gpu: 0.5", "gpu: 1", "rejected"),
    "a GPU request below": (BROKEN, "gpu: 2", "gpu: 1", "rejected"),
    "a toleration does not make room": ("polyaxon/presets.policy.yaml", "gpu: 8", "gpu: 1", "can land on"),
    "the Spark driver stays": (
        "platforms/rollup.yaml",
        "  driver:",
        "  driver:\n    tolerations: [{operator: Exists}]",
        "cheap",
    ),
    "Spark executors run only": ("platforms/spark.policy.yaml", "webhook: true", "webhook: false", "steady"),
    "no profile but the GPU one": (
        "platforms/hub-values.yaml",
        "  profileList:",
        "  extraTolerations: [{key: nvidia.com/gpu, operator: Exists}]\n  profileList:",
        "t4",
    ),
    "the GPU profile gets": ("platforms/hub-values.yaml", 'gpu: "1"', 'gpu: "2"', "nvidia.com/gpu"),
    "Terraform's taint": ("pools/infra/main.tf", '"NO_SCHEDULE"', '"PREFER_NO_SCHEDULE"', "pool cheap"),
    "Terraform's spot group": ("pools/infra/main.tf", ".2xlarge", ".xlarge", "can land nowhere"),
    "eksctl's taint": ("pools/eksctl.yaml", "    taints:", "    # taints:", "eksctl.yaml:6"),
    "no NodePool lets": ("pools/nodepools.yaml", "[c, m, r]", "[c, g]", "NodePool steady, as an on-demand g"),
    "pods that name no": ("pools/classes.yaml", "Family: n2}", "Family: n2, spot: true}", "as a spot n2-"),
    "a queued job can fall back": ("admission/queues.yaml", "nominalQuota: 200", "nominalQuota: 1", "spot"),
    "a job that selects on-demand": ("admission/pinned-job.yaml", "ON_DEMAND", "SPOT", "ResourceFlavor"),
    "a namespace that opts in": ("admission/tolerate-spot.yaml", "spot: allowed", "spot: always", "spot"),
    "production stays off spot": (
        "admission/tolerate-spot.yaml",
        "{matchLabels: {example.com/spot: allowed}}",
        "{}",
        "ClusterPolicy",
    ),
    "critical pods never land on spot": (
        GATE_POOLS,
        "capacity, value: spot, effect: NoS",
        "a, effect: PreferNoS",
        "tracking",
    ),
    "only accelerator pods land": (
        GATE_POOLS,
        "present, effect: NoS",
        "present, effect: PreferNoS",
        "pool accel",
    ),
    "accelerator pods land only": (
        "gate/repository/jobs/train.yaml",
        "resources: {limits: {nvidia.com/gpu: 1}}}]",
        "}]\n    metadata: {annotations: {gpu-fraction: '0.5'}}",
        "pool general",
    ),
    "a task that names a T4": (
        "union/gke.policy.yaml",
        "cloud.google.com/gke-accelerator",
        "example.com/accelerator",
        "Pending",
    ),
}


def cases_in(folder):
    return [case for path in folder.glob("*.policy.yaml") for case in load_cases(path)]


@pytest.mark.parametrize("start", TWINS)
def test_the_twin_fails(engine, tmp_path, start):
    name, old, new, said = TWINS[start]
    for folder in ("policies", "kind-configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    path = tmp_path / "policies" / name
    path.write_text(path.read_text().replace(old, new))
    [case] = (
        each
        for each in cases_in(tmp_path / "policies" / name.partition("/")[0])
        if each.name.startswith(start)
    )
    finding = engine.run(case)
    assert finding.status == "failed"
    assert said in as_text(finding).partition("\n")[2]  # the first line only repeats the name


def test_every_scenario_has_a_twin():
    names = [case.name for case in cases_in(ROOT / "policies" / "scenarios") if not case.plan]
    assert names
    assert [name for name in names if not name.startswith(tuple(TWINS))] == []
