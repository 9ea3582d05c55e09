"""Objects that each give many pods: a hub with many choices, and a long Argo workflow."""

import yaml

from bench.measure import Row


def _policy(folder, workload):
    policy = {
        "apiVersion": "placeproof/v1",
        "kind": "Policy",
        "cluster": {"pools": {"general": {}, "cheap": {"spot": True, "taints": ["spot=true:NoSchedule"]}}},
        "workloads": {"many": workload},
        "rules": [{"never": "spot"}],
    }
    (folder / "many.policy.yaml").write_text(yaml.safe_dump(policy))
    return folder


def _hub(profiles, sizes):
    def option():
        overrides = {f"size-{index}": {"cpu_guarantee": (index + 1) / 100} for index in range(sizes)}
        return {"choices": {name: {"kubespawner_override": own} for name, own in overrides.items()}}

    profile_list = [
        {"display_name": f"Team {index}", "profile_options": {"size": option()}} for index in range(profiles)
    ]
    return {"jupyterhub": {"values": {"singleuser": {"profileList": profile_list}}}}


def _workflow(steps):
    names = [f"step-{index}" for index in range(steps)]
    dag = {"name": "all", "dag": {"tasks": [{"name": name, "template": name} for name in names]}}
    templates = [dag, *({"name": name, "container": {"image": name}} for name in names)]
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": {"name": "long"}}
    return {"manifest": head | {"spec": {"entrypoint": "all", "templates": templates}}}


def platforms(work):
    profiles = work.scaled(50)
    hub = _policy(work.folder(), _hub(profiles, sizes=20))
    yield Row(f"A hub with {profiles * 20:,} choices", work.test(hub, tests=1, pods=profiles * 20))
    steps = work.scaled(1000)
    workflow = _policy(work.folder(), _workflow(steps))
    yield Row(f"An Argo workflow with {steps:,} templates", work.test(workflow, tests=1, pods=steps))
