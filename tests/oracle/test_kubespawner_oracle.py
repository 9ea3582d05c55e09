"""Our pods for a hub's users against those of the real KubeSpawner."""

import random

import pytest

from placeproof.data import plain
from placeproof.model.account import Account
from placeproof.model.quantity import parse
from placeproof.workloads.platforms.jupyterhub import settings as traits
from support import render_workload
from support.kinds import toleration

NAMES = ("Small", "GPU (T4) server", "Très grand", "1,000 GB_of RAM", "R & Python's", "~2 CPU: 7.5G")
# With these, the chart sets nothing that is compared, and hub.config holds all the settings.
BARE_CHART = {
    "singleuser": {
        "cloudMetadata": {"blockWithIptables": False},
        "storage": {"type": "none"},
        **dict.fromkeys(("memory", "uid", "fsGid", "extraLabels")),
    },
    "scheduling": {"userPods": None},
}
COMPARED = (
    "nodeSelector",
    "affinity",
    "tolerations",
    "priorityClassName",
    "schedulerName",
    "runtimeClassName",
)


def random_settings(chance, *, is_override):
    def letter():
        return chance.choice("abc")

    def term():
        key = chance.choice(["matchExpressions", "match_expressions"])
        return {key: [{"key": letter(), "operator": "In", "values": [letter()]}]}

    def list_or_map(make):
        return chance.choice([[], [make()], [make(), make()], {letter(): make(), letter(): make()}])

    def pod_term():
        return {"labelSelector": {"matchLabels": {"app": letter()}}, "topologyKey": letter()}

    gone = {letter(): None} if is_override and chance.random() < 0.4 else {}
    pod_config = {
        "tolerations": [toleration(letter())],
        "runtimeClassName": letter(),
        "priority_class_name": letter(),
        "nodeSelector": {letter(): letter()},
    }
    settings = {
        "node_selector": {letter(): letter()} | gone,
        "tolerations": list_or_map(lambda: toleration(letter())),
        "node_affinity_required": list_or_map(term),
        "node_affinity_preferred": list_or_map(lambda: {"weight": 5, "preference": {"matchFields": []}}),
        "pod_affinity_required": list_or_map(pod_term),
        "pod_anti_affinity_preferred": list_or_map(lambda: {"weight": 1, "podAffinityTerm": pod_term()}),
        "cpu_guarantee": chance.choice([0, 0.05, 2]),
        "cpu_limit": chance.choice([None, 4, 7.5]),
        "mem_guarantee": chance.choice(["512M", "1.5G", 2_000_000_000]),
        "mem_limit": chance.choice([None, "8G", "0.1T"]),
        "extra_resource_limits": {chance.choice(["nvidia.com/gpu", "cpu"]): "1"},
        "extra_resource_guarantees": {"ephemeral-storage": "1Gi"},
        "priority_class_name": letter(),
        "scheduler_name": letter(),
        "extra_labels": {f"team-{letter()}": letter()},
        "extra_containers": list_or_map(lambda: {"name": letter(), "image": "side"}),
        "extra_pod_config": dict([chance.choice(list(pod_config.items()))]),
    }
    return {key: value for key, value in settings.items() if chance.random() < 0.25}


def random_hub(seed):
    chance = random.Random(seed)

    def layer(name):
        return {"display_name": name, "kubespawner_override": random_settings(chance, is_override=True)}

    def option():
        return {"choices": {key: layer(key) for key in chance.sample("xyz", chance.randint(1, 2))}}

    profiles = [
        layer(name)
        | {"profile_options": {key: option() for key in chance.sample("pq", chance.randint(0, 2))}}
        for name in chance.sample(NAMES, chance.randint(0, 2))
    ]
    return random_settings(chance, is_override=False) | {"profile_list": profiles}


def summary(pod):
    spec = plain(pod["spec"])
    sizes = spec["containers"][0]["resources"]
    return {
        **{key: spec.get(key) or None for key in COMPARED},
        **{side: {name: parse(size) for name, size in sizes[side].items()} for side in sizes},
        "containers": [container["name"] for container in spec["containers"]],
        "labels": {key: value for key, value in pod["metadata"]["labels"].items() if key.startswith("team")},
    }


@pytest.fixture(scope="module")
def asked(oracle):
    hubs = [random_hub(seed) for seed in range(120)]
    return hubs, oracle("ask_kubespawner.py", hubs)


def test_random_profiles_agree(asked, tmp_path):
    hubs, answers = asked
    for settings, theirs in zip(hubs, answers["pods"], strict=True):
        values = BARE_CHART | {"hub": {"config": {"KubeSpawner": settings}}}
        pods = render_workload(tmp_path, {"jupyterhub": {"values": values}}).values()
        ours = {"/".join([pod.template.role, *pod.template.choices]): summary(pod.manifest) for pod in pods}
        assert ours == {name: summary(pod) for name, pod in theirs.items()}


def test_every_modelled_setting_is_a_real_one(asked):
    _, answers = asked
    assert set(traits.MODELLED) <= set(answers["settings"])


def test_no_real_setting_is_taken_for_a_slip(asked):
    _, answers = asked
    account = Account()
    traits.known(dict.fromkeys(answers["settings"]), account, account)
    assert list(account) == []
