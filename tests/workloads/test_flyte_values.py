"""Versions, charts, Helm's merge and Flyte's loader."""

import pytest

from placeproof.data import place
from placeproof.errors import InputError
from support import render_whole, render_workload, texts, write
from support.flyte import (
    CAPACITY,
    error,
    nest,
    noted,
    pod,
    pods,
    requirement,
    sizes,
    spec,
    terms,
    tolerated,
    toleration,
)

UNION, CORE = "config.k8s.plugins.k8s", "configmap.k8s.plugins.k8s"
BINARY = "configuration.inline.plugins.k8s"
STEADY = "non-interruptible-node-selector-requirement"


@pytest.mark.parametrize(
    ("written", "note"),
    [
        ("2.0.43", None),
        ("v1.11.0", None),
        ("1.16.0-b2", None),
        ("1.15", "judged as 1.15.3"),
        ("2", "judged as 2.0.43"),
        ("1.20", "Flyte 1.20 is newer than those modelled, and is judged as the newest, 1.16.8"),
        ("2.0.44", "judged as the newest, 2.0.43"),
        ("2026.8.3", "judged as the newest, 2.0.43"),
    ],
)
def test_versions(tmp_path, written, note):
    remarks = render_workload(tmp_path, f"flyte: {{version: {written}}}")["w"].notes
    notes = texts(remark for remark in remarks if remark.lead == "note")
    assert [note in each and "workload.yaml:1" in each for each in notes] == ([True] if note else [])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{task: {}}", "version is missing"),
        ("{version: 1.10.7}", "too old"),
        ("{version: 1.10}", "Flyte 1.10 is too old"),
        ("{version: 0.19}", "too old"),
        ("{version: latest}", "not a Flyte version"),
        ("{version: [2]}", "not a Flyte version"),
    ],
)
def test_refused_versions(tmp_path, source, cause):
    with pytest.raises(InputError, match=f"workload.yaml:1: .*{cause}"):
        render_workload(tmp_path, f"flyte: {source}")


@pytest.mark.parametrize("version", ["1.16.8", "2.0.43"])
@pytest.mark.parametrize("path", [UNION, CORE, BINARY, "plugins.k8s", f"flyte-binary.{BINARY}", ""])
def test_every_chart_works_with_either_line(tmp_path, path, version):
    task = pod(tmp_path, values=nest(path, CAPACITY) if path else CAPACITY, version=version)
    assert (terms(task), texts(task.notes)) == (["capacity=on-demand"], ())


@pytest.mark.parametrize(
    ("path", "version", "cpu", "memory"),
    [
        (UNION, "2.0.43", "100m", "500Mi"),
        (CORE, "1.16.8", "100m", "500Mi"),
        (BINARY, "1.16.8", "2", "200Mi"),
        (BINARY, "2.0.43", "1000m", "1024Mi"),
        ("plugins.k8s", "1.16.8", "1000m", "1024Mi"),
    ],
)
def test_the_charts_own_defaults(tmp_path, path, version, cpu, memory):
    task = pod(tmp_path, values=nest(path, CAPACITY), version=version)
    assert sizes(task) == sizes(task, "limits") == {"cpu": cpu, "memory": memory}


def test_null_deletes_a_charts_default(tmp_path):
    values = nest("config.task_resource_defaults.task_resources.defaults.memory", None)
    assert sizes(pod(tmp_path, values=values))["memory"] == "100Mi"
    values["config"]["k8s"] = None
    assert sizes(pod(tmp_path, values=values))["memory"] == "1024Mi"


def test_flyte_binary_2_has_no_task_resources(tmp_path):
    task = pod(tmp_path, values=nest("configuration.inline.task_resources.defaults.cpu", 3))
    assert sizes(task)["cpu"] == "1000m"
    assert noted(task, "Flyte 2 ignores task_resources")


def test_files_merge_as_helm_merges_them(tmp_path):
    first = CAPACITY | {
        "default-tolerations": [toleration("a")],
        "default-node-selector": {"kept": "1", "dropped": "1"},
    }
    second = {
        "default-tolerations": [toleration("b")],
        "default-node-selector": {"dropped": None, "new": "2"},
    }
    write(tmp_path / "a.yaml", nest(UNION, first))
    write(tmp_path / "b.yaml", nest(UNION, second | {STEADY: {"values": ["reserved"]}}))
    task = pod(tmp_path, values=["a.yaml", "b.yaml"])
    selector = spec(task)["nodeSelector"]
    assert (tolerated(task), terms(task)) == (["b"], ["capacity=reserved"])
    assert {key: place(selector, key).file[-6:] for key in selector} == {"kept": "a.yaml", "new": "b.yaml"}
    assert terms(pod(tmp_path, values=["a.yaml", nest(UNION, {STEADY: None})])) == []
    assert tolerated(pod(tmp_path, values="a.yaml")) == ["a"], "the cached file must stay as it was read"


def test_unions_leaseworker_block_wins_whatever_the_order_of_files(tmp_path):
    paths = {"leaseworker.plugins.k8s": "a", "config.copilot.plugins.k8s": "ab", UNION: "abc"}
    values = [
        nest(path, {"default-node-selector": dict.fromkeys(keys, keys)}) for path, keys in paths.items()
    ]
    assert spec(pod(tmp_path, values=values))["nodeSelector"] == {"a": "a", "b": "ab", "c": "abc"}


def test_two_charts_values_are_refused(tmp_path):
    assert "values of one chart" in error(tmp_path, values=[nest(UNION, CAPACITY), nest(CORE, CAPACITY)])


@pytest.mark.parametrize(
    ("values", "note"),
    [
        (nest("config.plugins.k8s", CAPACITY), f"ignored under config.plugins.k8s; move it to {UNION}"),
        ({"clusterName": "a"} | nest("plugins.k8s", CAPACITY), "ignored under plugins.k8s"),
        (nest("configuration.inlineConfigMap", "more"), "adds configuration that these values do not show"),
        ({"extraObjects": [{"kind": "PodTemplate"}]}, "give it under podTemplates"),
        ({"extraObjects": ["apiVersion: v1\nkind: PodTemplate\n"]}, "give it under podTemplates"),
        ({"replicaCount": 1}, "no plugins.k8s block"),
        (nest(UNION, {"interruptibleTolerations": []}), "did you mean 'interruptible-tolerations'?"),
        (nest(UNION, {"priority-class": "high"}), "ignores the key 'priority-class'"),
    ],
)
def test_settings_that_do_nothing_get_a_note(tmp_path, values, note):
    task = pod(tmp_path, values=values)
    assert terms(task) == []
    assert any(note in each and "workload.yaml:" in each for each in texts(task.notes))


def test_there_is_no_key_for_non_interruptible_tolerations(tmp_path):
    task = pod(tmp_path, {"non-interruptible-tolerations": [toleration("a")]})
    assert tolerated(task) == []
    assert noted(task, "ignores the key") and not noted(task, "did you mean")


def test_a_misspelt_field_is_dropped_as_flyte_drops_it(tmp_path):
    task = pod(tmp_path, {"default-tolerations": [{"keys": "spot", "operator": "Exists"}]})
    assert spec(task)["tolerations"] == [{"operator": "Exists"}]
    assert noted(task, "did you mean 'key'?")


def test_names_ignore_case_and_values_keep_it(tmp_path):
    task = pod(tmp_path, {STEADY.title(): {"Key": "Pool", "OPERATOR": "In", "values": ["Big"]}})
    assert (terms(task), texts(task.notes)) == (["Pool=Big"], ())


@pytest.mark.parametrize(
    ("written", "loaded", "warns"),
    [
        ({"NodePool": "Gpu"}, {"nodepool": "Gpu"}, True),
        ([{"NodePool": "Gpu"}], {"NodePool": "Gpu"}, False),
        ([{"a": "1", "b": "1"}, {"a": "2"}], {"a": "2", "b": "1"}, False),
        ({"example.com/Pool": "a"}, {"example.com/Pool": "a"}, False),
        ({"spot": True}, {"spot": "1"}, True),
        ({"count": 4}, {"count": "4"}, False),
    ],
)
def test_maps(tmp_path, written, loaded, warns):
    task = pod(tmp_path, {"default-node-selector": written})
    assert (spec(task)["nodeSelector"], bool(texts(task.notes))) == (loaded, warns)


@pytest.mark.parametrize(("before", "since"), [("1.16.6", "1.16.7"), ("2.0.38", "2.0.39")])
def test_older_loaders_split_dotted_keys(tmp_path, before, since):
    by_gpu = {"nvidia.com/gpu": [toleration("gpu")]}
    assert tolerated(pod(tmp_path, {"resource-tolerations": by_gpu}, {"gpu": 1}, version=since)) == ["gpu"]
    assert tolerated(pod(tmp_path, {"resource-tolerations": [by_gpu]}, {"gpu": 1}, version=before)) == ["gpu"]
    split = pod(tmp_path, {"resource-tolerations": by_gpu}, {"gpu": 1}, version=before)
    assert tolerated(split) == [] and noted(split, "splits the key 'nvidia.com/gpu'")
    assert "cannot load" in error(tmp_path, {"default-node-selector": {"a.io/b": "c"}}, version=before)


def test_weak_typing(tmp_path):
    written = {STEADY: {"key": "zone", "operator": "In", "values": "a,b"}}
    task = pod(tmp_path, written | {"default-tolerations": toleration("lone")})
    assert (terms(task), tolerated(task)) == (["zone=a|b"], ["lone"])
    task = pod(tmp_path, {STEADY: {"key": "gke-spot", "operator": "NotIn", "values": [True]}})
    assert terms(task) == ["gke-spot=1"] and noted(task, 'write "true"')


@pytest.mark.parametrize(
    ("k8s", "cause"),
    [
        ({STEADY: [requirement("a=b")]}, "expects one map"),
        ({"default-tolerations": ["spot"]}, "expects one map"),
        ({"default-node-selector": ["a=b"]}, "expects a map or a list of maps"),
        ({"scheduler-name": ["a"]}, "expects a single value"),
        ({"default-cpus": "lots"}, "not a quantity"),
        ({"default-tolerations": [{"tolerationSeconds": "5m"}]}, "expects a whole number"),
        ({"enable-host-networking-pod": "maybe"}, "expects true or false"),
        ({STEADY: requirement("pool={{ .Values.pool }}")}, "unrendered template"),
        ({"default-node-selector": [{"{{ .Values.key }}": "a"}]}, "unrendered template"),
        ({"default-tolerations": "{{ toYaml .Values.tolerations }}"}, "unrendered template"),
        ({"default-pod-template-name": "{{ .Release.Name }}"}, "unrendered template"),
        ("text", "expected a map"),
    ],
)
def test_values_that_cannot_be_judged(tmp_path, k8s, cause):
    message = error(tmp_path, k8s)
    assert cause in message and "workload.yaml:" in message


def test_every_problem_is_reported_at_once(tmp_path):
    assert error(tmp_path, {STEADY: [], "default-cpus": "lots"}).count("workload.yaml:") == 2


def test_templates_elsewhere_are_left_alone(tmp_path):
    templated = [{"NAME": "{{ .Values.name }}"}]
    k8s = {"default-env-vars": templated, "default-annotations": templated, "co-pilot": {"image": "{{ .x }}"}}
    assert texts(pod(tmp_path, values=nest(UNION, k8s) | {"host": "{{ .Values.host }}"}).notes) == ()
    source = {"version": "2.0.43", "values": nest("plugins.k8s.default-labels", templated)}
    [doubt] = render_whole(tmp_path, {"flyte": source}).remarks
    assert "the label NAME is a template" in doubt.text


@pytest.mark.parametrize(
    ("version", "values"),
    [
        ("1.13.3", nest("plugins.k8s.add-tolerations-for-extended-resources", ["nvidia.com/gpu"])),
        ("1.16.8", nest("plugins.k8s.accelerator-devices", [{"T4": "t4"}])),
        ("2.0.40", nest("plugins.ray.submissionMode", "HTTPMode")),
    ],
)
def test_keys_from_later_versions_are_ignored(tmp_path, version, values):
    submitter = pods(tmp_path, task={"gpu": 1, "ray": {}}, version=version, values=values)["submitter"]
    assert tolerated(submitter) == [] and noted(submitter, f"Flyte {version} ignores")
