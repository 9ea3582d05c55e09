"""Charts through the real helm."""

import shutil

import pytest

from placeproof.data import place
from placeproof.errors import InputError
from support import render_whole, render_workload, texts, write

POD = """
    apiVersion: v1
    kind: Pod
    metadata:
      name: {{ .Release.Name }}-web
    spec:
      containers: [{name: c, image: {{ required "an image is needed" .Values.image }}}]
      nodeSelector:
        kubernetes.io/os: linux
        {{- toYaml .Values.nodeSelector | nindent 4 }}
      tolerations:
        - {key: fixed, operator: Exists}
        {{- toYaml .Values.tolerations | nindent 4 }}
"""
DEFAULTS = """
    image: i
    nodeSelector:
      disk: ssd
    tolerations:
      - {key: default, operator: Exists}
"""


@pytest.fixture
def chart(tmp_path):
    write(tmp_path / "chart/Chart.yaml", {"apiVersion": "v2", "name": "demo", "version": "1.0.0"})
    write(tmp_path / "chart/values.yaml", DEFAULTS)
    write(tmp_path / "chart/templates/pod.yaml", POD)
    return tmp_path / "chart"


def render(chart, **keys):
    return render_workload(chart.parent, {"helm": {"chart": chart.name} | keys})


def test_values_merge_in_order_and_keep_their_lines(chart):
    first = write(chart.parent / "a,b.yaml", "nodeSelector: {pool: cpu}\ntolerations:\n  - {key: spot}")
    pod = render(chart, values=[first.name, {"nodeSelector": {"pool": "gpu"}}])["w/w-web"].manifest
    selector, template = pod["spec"]["nodeSelector"], (str(chart / "templates/pod.yaml"), 0)
    assert selector == {"kubernetes.io/os": "linux", "disk": "ssd", "pool": "gpu"}
    assert [place(selector, key)[:2] for key in selector] == [
        template,
        (str(chart / "values.yaml"), 3),
        (str(chart.parent / "workload.yaml"), 6),
    ]
    found = {each["key"]: place(each)[:2] for each in pod["spec"]["tolerations"]}
    assert found == {"fixed": template, "spot": (str(first), 3)}


def test_a_value_in_two_places_is_traced_to_the_template(chart):
    same = [{"key": "spot"}]
    pod = render(chart, values={"tolerations": same, "other": {"tolerations": same}})["w/w-web"]
    assert place(pod.manifest["spec"]["tolerations"][1]).file.endswith("pod.yaml")


def test_objects_go_to_the_releases_namespace(chart):
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}}
    priority = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "p"}}
    write(
        chart / "templates/more.yaml",
        (quota, priority, quota | {"metadata": {"name": "r", "namespace": "own"}}),
    )
    whole = render_whole(chart.parent, {"helm": {"chart": chart.name, "namespace": "ml"}})
    assert whole.pods[0].manifest["metadata"]["namespace"] == "ml"
    found = {each["metadata"]["name"]: each["metadata"].get("namespace") for each in whole.objects}
    assert found == {"q": "ml", "p": None, "r": "own"}


def test_an_archive(chart):
    archive = chart.parent / "demo-1.0.0.tgz"
    shutil.move(shutil.make_archive(str(chart), "gztar", chart.parent, "chart"), archive)
    toleration = render(archive)["w/w-web"].manifest["spec"]["tolerations"][0]
    assert place(toleration) == (str(archive), 0, "demo/templates/pod.yaml")


def test_a_repeated_key_is_settled_as_helm_settles_it(chart):
    write(chart / "templates/pod.yaml", POD + "      nodeSelector: {pool: 'y'}\n")
    pod = render(chart)["w/w-web"]
    assert pod.manifest["spec"]["nodeSelector"] == {"pool": "y"}
    assert "nodeSelector is given twice" in texts(pod.notes)[0]


def test_the_users_own_set_up_is_not_read(chart, monkeypatch):
    # Helm would complain of the plugin, and lookup finds nothing without a cluster.
    broken = write(chart.parent / "plugins/p/plugin.yaml", "not: [yaml")
    monkeypatch.setenv("KUBECONFIG", str(broken))
    monkeypatch.setenv("HELM_PLUGINS", str(broken.parents[1]))
    write(chart / "templates/look.yaml", '{{ if lookup "v1" "Node" "" "" }}{{ fail "a cluster" }}{{ end }}')
    assert list(render(chart)) == ["w/w-web"]
    with pytest.raises(InputError) as raised:
        render(chart, values={"image": None})
    assert "plugin" not in str(raised.value)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"values": {"image": None}}, "an image is needed"),
        ({"values": "bad.yaml"}, "bad.yaml: error converting YAML"),
        ({"values": "gone.yaml"}, "gone.yaml does not exist"),
        ({"values": [3]}, "expected a path or a map"),
        ({"chart": "repo/published"}, "`helm pull` it first"),
        ({"chart": None}, "'chart' is missing"),
        ({"chart": "chart/templates"}, "Chart.yaml file is missing"),
    ],
)
def test_errors(chart, keys, said):
    write(chart.parent / "bad.yaml", "a: [")
    with pytest.raises(InputError) as raised:
        render_workload(chart.parent, {"helm": {"chart": "chart"} | keys})
    assert said in str(raised.value)
    assert "--debug" not in str(raised.value) and "placeproof-values" not in str(raised.value)
    assert raised.value.problems[0].at.line
