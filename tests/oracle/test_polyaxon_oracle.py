"""Our Polyaxon pods against those of the real package."""

from placeproof.data import fingerprint, plain
from placeproof.errors import InputError
from placeproof.files import documents
from support import ROOT, render_workload
from support.polyaxon_stacks import Stacks

# Added after Polyaxon, by the operators that it hands over to.
OPERATORS_OWN = ("init-pytorch", "kubectl-delivery", "wait-gcs-ready")
# Not passed on, as they place nothing.
LEFT_OUT = ("restartPolicy", "imagePullSecrets", "dnsPolicy", "dnsConfig", "hostAliases")


def summary(template, replicas):
    """The whole pod, but for commands, variables, mounts and the volumes that the agent adds."""
    spec = {key: value for key, value in plain(template["spec"]).items() if key not in LEFT_OUT}
    for key in ("containers", "initContainers"):
        spec[key] = [
            (
                "polyaxon-init" if container["name"].startswith("polyaxon-init") else container["name"],
                {side: amounts for side, amounts in container.get("resources", {}).items() if amounts},
                [
                    port["containerPort"]
                    for port in container.get("ports", ())
                    if (spec.get("hostNetwork") or "hostPort" in port) and port.get("name") != "metrics"
                ],
            )
            for container in spec.get(key, ())
            if container["name"] not in OPERATORS_OWN
        ]
    # Polyaxon runs its own init steps first. Their order does not change what the pod requests.
    spec["initContainers"].sort(key=fingerprint)
    spec["volumes"] = [volume for volume in spec.get("volumes", ()) if "persistentVolumeClaim" in volume]
    labels = template["metadata"]["labels"]
    shared = ("pool", "zone", "disk", *(f"app.kubernetes.io/{key}" for key in ("component", "part-of")))
    return spec | {"labels": {key: labels.get(key) for key in shared}, "replicas": replicas}


def ours(folder, case):
    try:
        templates = [pod.template for pod in render_workload(folder, {"polyaxon": case}).values()]
    except InputError:
        return "refused"
    return {each.role: summary(each.pod, each.replicas) for each in templates}


def theirs(answer):
    if "error" in answer:
        return "refused"
    return {
        role: summary(replica["template"], 1 if role == "head" else replica.get("replicas") or 1)
        for role, replica in answer["pods"].items()
    }


def test_random_preset_stacks_agree(polyaxon, tmp_path):
    seeds = [*range(519), 1607]  # the last has an empty list that Polyaxon drops between two files
    cases = [Stacks(seed).case() for seed in seeds]
    answers = polyaxon(cases)
    for seed, case, answer in zip(seeds, cases, answers, strict=True):
        assert ours(tmp_path, case) == theirs(answer), f"seed {seed}: {answer.get('error', '')}\n{case}"
    assert sum("pods" in answer for answer in answers) >= 500


def test_the_library_and_mistakes_agree(polyaxon, tmp_path):
    def load(folder):
        paths = sorted((ROOT / "policies" / "polyaxon" / folder).glob("*.yaml"))
        return [plain(documents.load(path)[0]) for path in paths]

    job = {"kind": "component", "run": {"kind": "job", "container": {"image": "i"}}}
    torch = {"kind": "component", "run": {"kind": "pytorchjob", "worker": {"container": {"image": "i"}}}}
    mistakes = [
        (job, {"runPatch": {"environment": {"topologySpreadConstraints": []}}}),
        (job, {"runPatch": {"environment": {"tolerations": [{"keys": "a"}]}}}),
        (job, {"runPatch": {"environment": {"tolerations": {"key": "a"}}}}),
        (job, {"runPatch": {"environment": {"nodeSelector": {"a": None}}}}),
        (job, {"runPatch": {"container": {"resources": {"limit": {"cpu": 1}}}}}),
        (job, {"runPatch": {"worker": {"replicas": 2}}}),
        (job, {"patchStrategy": "merge"}),
        (job, {"resources": {"gpu": 0.5}}),
        (job, {"resources": {"nvidia.com/gpu": 1}}),
        (job, {"resources": {"cpu": "2..1"}}),
        (job, {"run": {"kind": "rayjob"}}),
        (torch, {"runPatch": {"environment": {}, "worker": {"replicas": 2}}}),
        (torch, {"runPatch": {"master": {"replicas": 1}}}),
    ]
    wrong = [{"operation": run, "presets": [preset], "savedPresets": []} for run, preset in mistakes]
    presets = load("presets") + load("broken")
    library = [
        {"operation": operation, "presets": [], "savedPresets": []} | {way: [first, second]}
        for operation in load("operations")
        for way in ("presets", "savedPresets")
        for first in presets
        for second in presets
    ]
    assert library
    for case, answer in zip(wrong + library, polyaxon(wrong + library), strict=True):
        assert ours(tmp_path, case) == theirs(answer), f"{answer.get('error', '')}\n{case}"
        assert ("error" in answer) == (case in wrong)
