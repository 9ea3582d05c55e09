"""A platform that is given as its chart starts pods that the chart does not hold."""

import json

import pytest

from support import CLUSTER, pod, render_workload, thing, write
from support.kinds import field, pod_spec, warnings

# Like the real chart, this one hands its values to the hub in a Secret.
SECRET = """
    {{- $all := merge (dict "Chart" (dict "Name" .Chart.Name)) .Values }}
    apiVersion: v1
    kind: Secret
    metadata: {name: hub}
    data:
      values.yaml: {{ toYaml $all | b64enc }}
"""
ANYWHERE = {"tolerations": [{"operator": "Exists"}]}
PROFILES = [{"display_name": "small"}, {"display_name": "big", "kubespawner_override": ANYWHERE}]
CODE = {"hub": {"extraConfig": {"one": "c.KubeSpawner.tolerations = []", "two": "class A(Spawner): pass"}}}
SCHEDULER = "labs-user-scheduler"
NEVER_SPOT = [{"never": "spot"}]


def deployment(image, *arguments):
    spec = pod_spec()
    spec["containers"][0] |= {"image": image, "args": list(arguments)}
    labels = {"app": "platform"}
    template = {"metadata": {"labels": labels}, "spec": spec}
    return thing(
        "Deployment", "platform", "apps/v1", spec={"selector": {"matchLabels": labels}, "template": template}
    )


@pytest.fixture
def chart(tmp_path):
    write(tmp_path / "chart/Chart.yaml", {"apiVersion": "v2", "name": "jupyterhub", "version": "4.4.0"})
    write(tmp_path / "chart/values.yaml", {"singleuser": {"uid": 1000}})
    write(tmp_path / "chart/templates/secret.yaml", SECRET)
    write(tmp_path / "chart/templates/hub.yaml", deployment("quay.io/jupyterhub/k8s-hub:4.4.0"))


def release(*values):
    return {"helm": {"chart": "chart", "namespace": "labs", "values": list(values)}}


def test_a_hubs_chart_gives_its_users_pods(findings, chart):
    workloads = {"hub": release({"singleuser": {"profileList": PROFILES}})}
    [finding] = findings(cluster=CLUSTER, workloads=workloads, rules=NEVER_SPOT)
    assert [failure.pods for failure in finding.failures] == [["hub/jupyter/big"]]


def test_the_users_pods_have_the_releases_namespace_and_priority(tmp_path, chart):
    names = thing("ConfigMap", "hub", data={"priority": "labs-users"})
    write(tmp_path / "chart/templates/names.yaml", names)
    pods = render_workload(tmp_path, release({"scheduling": {"podPriority": {"enabled": True}}}))
    assert pods["w/jupyter"].manifest["metadata"]["namespace"] == "labs"
    assert field(pods["w/jupyter"], "priorityClassName") == "labs-users"
    assert warnings(pods["w/platform"]) == []


@pytest.mark.parametrize(
    ("scheduler", "name"), [({}, None), ({"plugins": {"filter": {"disabled": [{"name": "*"}]}}}, SCHEDULER)]
)
def test_the_user_scheduler_is_kube_scheduler_unless_it_filters(tmp_path, chart, scheduler, name):
    write(
        tmp_path / "chart/templates/names.yaml", thing("ConfigMap", "hub", data={"user-scheduler": SCHEDULER})
    )
    write(tmp_path / "chart/templates/placeholder.yaml", pod("placeholder", schedulerName=SCHEDULER))
    pods = render_workload(tmp_path, release({"scheduling": {"userScheduler": scheduler}}))
    assert field(pods["w/placeholder"], "schedulerName") == name


def test_python_in_a_release_has_a_way_out_that_works(findings, chart):
    [stuck] = findings(workloads={"hub": release(CODE)}, rules=NEVER_SPOT)
    assert stuck.status == "unproven"
    advice = stuck.unproven[0].fix
    assert 'ignore: [{kind: Secret, name: "hub"' in advice
    removal = json.loads(advice.splitlines()[0].partition("a last value: ")[2])
    workloads = {"hub": release(CODE), "users": {"jupyterhub": {"values": [{"jupyterhub": CODE}, removal]}}}
    ignore = [{"kind": "Secret", "name": "hub", "because": "users is the same hub"}]
    [mended] = findings(workloads=workloads, ignore=ignore, rules=NEVER_SPOT)
    assert mended.status == "passed"


def test_a_secret_that_only_feeds_values_gives_no_pod(tmp_path):
    secret = thing("Secret", data={"values.yaml": "c2luZ2xldXNlcjoge30K"})  # singleuser: {}
    assert list(render_workload(tmp_path, {"manifest": [secret, deployment("app")]})) == ["w/platform"]


@pytest.mark.parametrize(
    ("program", "source"),
    [
        (["cr.flyte.org/flyteorg/flytepropeller-release:v1.16.8"], {"flyte": {"version": "1.16.8"}}),
        (["cr.flyte.org/flyteorg/flyte-binary-v2"], {"flyte": {"version": "2.0.43"}}),
        (["union/unionoperator", "leaseworker", "run"], {"flyte": {"version": "2.0.43"}}),
        (["mirror/hub", "jupyterhub", "--config", "hub.py"], {"jupyterhub": {"values": []}}),
    ],
)
def test_a_platform_warns_until_its_pods_are_a_workload(findings, program, source):
    platform = {"platform": {"manifest": deployment(*program)}}
    [alone] = findings(workloads=platform, rules=NEVER_SPOT)
    [together] = findings(workloads=platform | {"others": source}, rules=NEVER_SPOT)
    assert "unjudged-pods" in [note.code for note in alone.notes]
    assert "unjudged-pods" not in [note.code for note in together.notes]


def test_flytes_webhook_starts_no_task(tmp_path):
    pods = render_workload(tmp_path, {"manifest": deployment("flyteorg/flytepropeller", "webhook")})
    assert warnings(pods["w/platform"]) == []
