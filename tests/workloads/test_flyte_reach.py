"""Settings that are written, and that never reach the code that builds the pod."""

import pytest

from support.flyte import (
    CAPACITY,
    error,
    nest,
    pod,
    pod_template,
    pods,
    severities,
    sizes,
    spec,
    terms,
    tolerated,
    toleration,
)

UNION = "config.k8s.plugins.k8s"
BINARY = "configuration.inline.plugins.k8s"
HTTP = {"plugins": {"ray": {"submissionMode": "HTTPMode"}}}
DEFAULT_TEMPLATE = {"default-pod-template-name": "base"}


@pytest.mark.parametrize(
    ("values", "has_submitter"),
    [
        (nest("config.k8s", HTTP), True),
        (nest("leaseworker", HTTP), True),
        (nest("config.task_logs", HTTP), True),
        (nest("leaseworker.task_logs", HTTP), False),
        (nest("leaseworker.task_logs", HTTP) | nest("executor.task_logs.plugins.logs.a", "b"), True),
        (nest("executor.task_logs", HTTP) | {"clusterName": "a"}, False),
        (nest("config.enabled_plugins", HTTP), False),
        (nest("config.enabled_plugins", HTTP) | nest("flyteconnector.enabled", False), True),
    ],
)
def test_the_ray_settings_that_reach_unions_leaseworker(tmp_path, values, has_submitter):
    by_role = pods(tmp_path, task={"ray": {}}, values=values)
    assert ("submitter" in by_role) == has_submitter
    assert severities(by_role["head"]) == ({"idle-setting": "warning"} if has_submitter else {})


@pytest.mark.parametrize(("version", "winner"), [("2.0.43", "leaseworker"), ("1.16.8", "config.k8s")])
def test_unions_propeller_has_an_order_of_its_own(tmp_path, version, winner):
    blocks = ("config.k8s", "config.copilot", "leaseworker")
    values = [nest(f"{block}.plugins.k8s.default-node-selector.from", block) for block in blocks]
    assert spec(pod(tmp_path, values=values, version=version))["nodeSelector"] == {"from": winner}


def test_the_leaseworkers_raw_config_overrides_the_task_resources(tmp_path):
    values = nest("leaseworker.raw_config.task_resources.defaults.cpu", 6)
    assert sizes(pod(tmp_path, values=values)) == {"cpu": "6", "memory": "500Mi"}


@pytest.mark.parametrize(
    ("version", "task_flag", "run_flag", "capacity", "notes"),
    [
        ("2.0.43", True, False, "on-demand", {}),
        ("2.0.43", False, True, "spot", {}),
        ("2.0.9", True, None, "spot", {"default-run": "note"}),
        ("2.0.43", False, None, "on-demand", {"default-run": "note"}),
        ("2.0.8", True, True, "on-demand", {"ignored-setting": "note"}),
        ("1.16.8", True, None, "spot", {}),
        ("1.16.8", False, True, "on-demand", {"assumed-run": "unproven"}),
    ],
)
def test_the_runs_flag_decides_in_open_source_flyte_2(
    tmp_path, version, task_flag, run_flag, capacity, notes
):
    run = None if run_flag is None else {"interruptible": run_flag}
    task = pod(tmp_path, values=nest(BINARY, CAPACITY), version=version, interruptible=task_flag, run=run)
    assert terms(task) == [f"capacity={capacity}"]
    assert severities(task) == notes


def test_union_takes_the_tasks_flag(tmp_path):
    task = pod(tmp_path, values=nest(UNION, CAPACITY), interruptible=True, run=None)
    assert terms(task) == ["capacity=spot"]
    assert severities(task) == {}


@pytest.mark.parametrize(
    ("path", "version", "is_used", "notes"),
    [
        (BINARY, "2.0.28", False, {"ignored-setting": "note"}),
        (BINARY, "2.0.29", True, {}),
        (UNION, "2.0.28", True, {}),
        ("plugins.k8s", "2.0.28", True, {"assumed-edition": "unproven"}),
    ],
)
def test_open_source_flyte_2_loads_templates_from_2_0_29(tmp_path, path, version, is_used, notes):
    template = pod_template("base", {"tolerations": [toleration("a")]})
    task = pod(tmp_path, values=nest(path, DEFAULT_TEMPLATE), version=version, podTemplates=template)
    assert bool(tolerated(task)) == is_used
    assert severities(task) == notes


def test_what_an_early_flyte_2_cannot_run_is_refused(tmp_path):
    keys = {"values": nest(BINARY, CAPACITY), "version": "2.0.23"}
    assert "no ray plugin" in error(tmp_path, task={"ray": {}}, **keys)
    named = {"podTemplateName": "base"}
    assert "before 2.0.29" in error(tmp_path, task=named, podTemplates=pod_template("base", {}), **keys)


@pytest.mark.parametrize(
    ("template_namespace", "given", "is_used", "severity"),
    [
        ("shop-development", {"namespace": "shop-production"}, False, "unproven"),
        ("flyte-development", {"namespace": "shop-production"}, False, "unproven"),
        ("platform", {"namespace": "shop-production"}, True, "unproven"),
        ("flyte-system", {"namespace": "shop-production"}, True, "note"),
        ("platform", {}, True, "unproven"),
        (None, {"namespace": "shop-production"}, True, "note"),
        ("platform", {"namespace": "shop-production", "flyteNamespace": "platform"}, True, None),
        ("flyte", {"namespace": "shop-production", "flyteNamespace": "platform"}, False, "note"),
    ],
)
def test_a_template_must_be_in_the_tasks_namespace_or_flytes(
    tmp_path, template_namespace, given, is_used, severity
):
    template = pod_template("base", {"tolerations": [toleration("a")]}, template_namespace)
    task = pod(tmp_path, DEFAULT_TEMPLATE, podTemplates=template, **given)
    assert bool(tolerated(task)) == is_used
    assert list(severities(task).values()) == ([severity] if severity else [])


@pytest.mark.parametrize(
    ("values", "code", "severity"),
    [
        (nest("configuration.inlineConfigMap", "more"), "unseen-config", "unproven"),
        (nest("configuration.externalConfigMap", "other"), "unseen-config", "unproven"),
        (nest("platform.configmap.k8s.plugins.k8s", CAPACITY), "unknown-chart", "unproven"),
        ({"replicaCount": 1}, "default-config", "note"),
        (nest("leaseworker.enabled", False), "assumed-component", "unproven"),
        ({"orgName": "a", "extraObjects": [pod_template("a", {})]}, "unused-template", "note"),
        (
            {"orgName": "a", "extraObjects": [pod_template("a", {"tolerations": [toleration("a")]})]},
            "unread-template",
            "unproven",
        ),
        (
            {"orgName": "a", "extraObjects": ["kind: PodTemplate\ntemplate: {spec: {nodeSelector: {a: b}}}"]},
            "unread-template",
            "unproven",
        ),
    ],
)
def test_what_is_not_seen_could_hide_a_false_pass(tmp_path, values, code, severity):
    assert severities(pod(tmp_path, values=values))[code] == severity
