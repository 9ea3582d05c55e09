"""Rules and scenarios choose their pods as admission leaves them."""

import pytest

from placeproof.report.findings import as_text
from support import SPOT_TAINT, pod
from support.admission import cluster, controller, kyverno

CRITICAL = {"labels": "tier=critical"}


def labelling(app, **resources):
    resources = {"selector": {"matchLabels": {"app": app}}, **resources}
    mutation = {"patchStrategicMerge": {"metadata": {"labels": {"tier": "critical"}}}}
    return kyverno("label", resources=resources, mutate=mutation)


def test_a_run_step_sees_the_labels_of_a_policy_from_an_earlier_step(findings):
    pods = {
        "db": controller(name="db", labels={"tier": "critical"}),
        "web": controller(name="web", tolerations=[SPOT_TAINT], nodeSelector={"placeproof/pool": "cheap"}),
    }
    steps = [{"apply": [labelling("web")]}, {"run": {"pods": CRITICAL}}, {"expect": {"placedOn": "general"}}]
    [finding] = findings(pods=pods, rules=[], scenarios=[{"name": "s", "steps": steps}])
    assert finding.status == "failed", as_text(finding)
    assert "web" in finding.failures[0].pods[0]


@pytest.mark.parametrize(("labelled", "status"), [("db", "passed"), ("batch", "unproven")])
def test_a_pod_that_cannot_be_judged_stops_only_a_rule_that_selects_it(findings, labelled, status):
    pods = {
        "db": controller(name="db", labels={"tier": "critical"}),
        "batch": controller(name="batch", schedulerName="home-made"),
    }
    rules = [{"name": "r", "pods": CRITICAL, "never": "spot"}]
    [finding] = findings(cluster=cluster(labelling(labelled)), pods=pods, rules=rules)
    assert finding.status == status, as_text(finding)


def test_a_doubt_about_a_pod_that_is_not_selected_stands_in_no_way(findings):
    pods = {"db": controller(name="db"), "other": pod(priorityClassName="${CLASS}")}
    rules = [{"name": "r", "pods": CRITICAL | {"workload": "db"}, "can": "general"}]
    [finding] = findings(cluster=cluster(labelling("db")), pods=pods, rules=rules)
    assert finding.status == "passed", as_text(finding)
