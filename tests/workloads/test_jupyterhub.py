"""The `jupyterhub` source: the chart's part. tests/oracle compares the profiles with the real KubeSpawner."""

import pytest

from placeproof import InputError
from support import CLUSTER, SPOT_TAINT, render_workload, thing
from support.flyte import nest, requirement
from support.kinds import assumptions, field, names, resources, terms, tolerated, toleration

DEDICATED = ["hub.jupyter.org/dedicated", "hub.jupyter.org_dedicated"]


def hub(folder, *values):
    return render_workload(folder, {"jupyterhub": {"values": list(values)}})


def user_pod(folder, *values):
    [pod] = hub(folder, *values).values()
    return pod


def profiles(*entries):
    return nest("singleuser.profileList", list(entries))


def profile(name="Small", **overrides):
    return {"display_name": name, "kubespawner_override": overrides}


def unproven(pod):
    return "\n".join(
        str(note.problem) for note in pod.notes if note.lead == "unproven" and note.code != "unknown-volume"
    )


def test_the_charts_defaults(tmp_path):
    pod = user_pod(tmp_path, {})
    assert pod.id == "w"
    assert tolerated(pod) == DEDICATED
    assert resources(pod)["requests"] == {"memory": str(2**30)}
    assert names(pod, "initContainers") == ["block-cloud-metadata"]
    assert field(pod, "schedulerName") is None
    assert assumptions(pod) == ["unknown-volume"]


def test_every_choice_is_a_pod_with_its_profiles_slug_as_the_role(tmp_path):
    sizes = {"choices": {"s": profile(cpu_guarantee=1), "l": profile(cpu_guarantee=8)}}
    typed = {"enabled": True, "kubespawner_override": {"image": "{value}"}}
    images = {"choices": {"py": profile(image="py")}, "unlisted_choice": typed}
    big = profile("Big (GPU)") | {"profile_options": {"size": sizes, "image": images}}
    pods = hub(tmp_path, profiles(profile() | {"slug": "tiny"}, big))
    assert list(pods) == [
        "w/tiny",
        "w/big-gpu/s/py",
        "w/big-gpu/s/unlisted-choice",
        "w/big-gpu/l/py",
        "w/big-gpu/l/unlisted-choice",
    ]
    assert pods["w/big-gpu/l/py"].template.role == "big-gpu"
    assert resources(pods["w/big-gpu/l/py"])["requests"]["cpu"] == "8"
    assert not any(map(unproven, pods.values()))


def test_a_profile_merges_the_selector_and_replaces_the_tolerations(tmp_path):
    base = {"singleuser": {"nodeSelector": {"a": "1", "b": "1"}, "extraTolerations": [toleration("extra")]}}
    override = profile("Own", node_selector={"b": None, "c": "1"}, tolerations=[toleration("own")])
    pods = hub(tmp_path, base, profiles(profile(), override))
    assert tolerated(pods["w/small"]) == [*DEDICATED, "extra"]
    assert tolerated(pods["w/own"]) == ["own"]
    assert field(pods["w/own"], "nodeSelector") == {"a": "1", "c": "1"}


def test_requiring_user_nodes_is_only_an_alternative_to_an_extra_term(tmp_path):
    extra = nest("singleuser.extraNodeAffinity.required", [{"matchExpressions": [requirement("zone=a")]}])
    purpose = nest("scheduling.userPods.nodeAffinity.matchNodePurpose", "require")
    assert terms(user_pod(tmp_path, extra, purpose)) == ["zone=a", "hub.jupyter.org/node-purpose=user"]


@pytest.mark.parametrize("wrapper", ["jupyterhub", "basehub.jupyterhub"])
def test_an_umbrella_charts_values(tmp_path, wrapper):
    first = nest("jupyterhub.singleuser.nodeSelector", {"a": "1", "b": "1"})
    second = nest(f"{wrapper}.singleuser.nodeSelector.b", None)
    assert field(user_pod(tmp_path, first, second), "nodeSelector") == {"a": "1"}


def test_the_charts_priority_class_is_applied_with_its_pods(findings):
    values = nest("scheduling.podPriority.enabled", True)
    [finding] = findings(
        workloads={"hub": {"jupyterhub": {"values": values}}},
        rules=[{"can": "general"}],
        ignore=[{"doubt": "unknown-volume", "because": "it is not the point"}],
    )
    assert finding.status == "passed"


def test_a_users_own_claim_follows_its_storage_class(findings):
    topology = {"matchLabelExpressions": [{"key": "eks.amazonaws.com/capacityType", "values": ["SPOT"]}]}
    zonal = thing("StorageClass", "zonal", "storage.k8s.io/v1", provisioner="example.com/disk")
    zonal |= {"volumeBindingMode": "WaitForFirstConsumer", "allowedTopologies": [topology]}
    values = {
        "singleuser": {"extraTolerations": [SPOT_TAINT], **nest("storage.dynamic.storageClass", "zonal")}
    }
    [finding] = findings(
        cluster=CLUSTER | {"objects": [zonal]},
        workloads={"hub": {"jupyterhub": {"values": values}}},
        rules=[{"only": "cheap"}],
    )
    assert finding.status == "passed"


def python(code):
    return nest("hub.extraConfig.mine", code)


TYPED_POOL = {"enabled": True, "kubespawner_override": {"node_selector": {"pool": "{value}"}}}


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ([python("c.KubeSpawner.tolerations = []")], "hub.extraConfig.mine may change the spawner"),
        ([python("c.JupyterHub.spawner_class = Mine")], '{"hub": {"extraConfig": {"mine": null}}}'),
        ([nest("hub.config.JupyterHub.spawner_class", "mine.Spawner")], "the spawner mine.Spawner"),
        ([nest("hub.config.Spawner.group_overrides.staff", {"groups": ["a"]})], "group_overrides can change"),
        ([profiles(profile(nodeSelector={"a": "b"}))], "Did you mean 'node_selector'?"),
        ([profiles(profile(affinity={}))], "Did you mean 'node_affinity_required'?"),
        (
            [profiles(profile() | nest("profile_options.pool.unlisted_choice", TYPED_POOL))],
            "may type any value",
        ),
        (
            [nest("scheduling.userScheduler.plugins.filter.disabled", [{"name": "*"}])],
            "its own filter plugins",
        ),
        ([{"jupyterhub": {}}, nest("singleuser.nodeSelector.a", "b")], "ignores singleuser at the top"),
        ([nest("spec.values.singleuser.nodeSelector.a", "b")], "none of the JupyterHub chart's keys"),
    ],
)
def test_what_is_not_run_or_not_read_is_unproven(tmp_path, values, said):
    assert said in unproven(user_pod(tmp_path, *values))


@pytest.mark.parametrize(
    "values",
    [
        [python("# Not the spawner.\nc.Authenticator.admin_users = {'a'}\nc.Spawner.default_url = '/lab'")],
        [python("c.KubeSpawner.tolerations = []"), python(None)],
        [profiles(profile(default_url="/lab", environment={"A": "b"}))],
    ],
)
def test_what_cannot_place_a_pod_is_left_alone(tmp_path, values):
    assert unproven(user_pod(tmp_path, *values)) == ""


MANY = {"choices": {str(number): profile() for number in range(15)}}


@pytest.mark.parametrize(
    ("values", "said"),
    [
        (nest("singleuser.tolerations", [SPOT_TAINT]), "Use extraTolerations."),
        (
            nest("singleuser.extraNodeAffinity.requiredDuringScheduling", []),
            "has no requiredDuringScheduling",
        ),
        (nest("singleuser.memory.limit", "4Gi"), "cannot read '4Gi'"),
        (profiles(profile(cpu_limit="500m")), "cannot read '500m'"),
        (profiles({"display_name": "A", "node_selector": {}}), "Move it under kubespawner_override."),
        (
            profiles({"display_name": "A", "kubespawner_overrides": {}}),
            "Did you mean 'kubespawner_override'?",
        ),
        (profiles(profile() | {"profile_options": dict.fromkeys("abcd", MANY)}), "over 20,000 choices"),
    ],
)
def test_a_slip_is_refused_with_its_line(tmp_path, values, said):
    with pytest.raises(InputError) as caught:
        hub(tmp_path, values)
    assert said in str(caught.value)
    assert caught.value.problems[0].at.line


def test_the_charts_empty_selector_beats_one_for_the_base_class(tmp_path):
    pod = user_pod(tmp_path, nest("hub.config.Spawner.node_selector", {"pool": "a"}))
    assert field(pod, "nodeSelector") is None


def test_only_some_settings_have_an_old_name(tmp_path):
    pod = user_pod(tmp_path, profiles(profile(singleuser_node_selector={"pool": "a"})))
    assert field(pod, "nodeSelector") == {"pool": "a"}
    pod = user_pod(tmp_path, profiles(profile(singleuser_tolerations=[SPOT_TAINT])))
    assert tolerated(pod) == DEDICATED
    assert "Did you mean 'tolerations'?" in unproven(pod)
