"""Pods for Volcano, KAI and YuniKorn, without judgeAs."""

import pytest

from placeproof.report.findings import as_text
from support import SPOT_TAINT, pod
from support.admission import POOL, cluster, config_map, gatekeeper

NEVER = {"name": "r", "never": "spot"}
ON_GENERAL = {"tolerations": [SPOT_TAINT], "nodeSelector": {POOL: "general"}}
SMALL_SPOT = {"pools": {"general": {"cpu": 8}, "cheap": {"spot": True, "cpu": 1}}}


@pytest.mark.parametrize("scheduler", ["volcano", "kai-scheduler", "yunikorn"])
@pytest.mark.parametrize("spec", [{}, ON_GENERAL], ids=["taint", "affinity"])
def test_a_rule_that_the_shared_checks_uphold_passes_and_says_so(findings, scheduler, spec):
    [finding] = findings(pods={"w": pod(schedulerName=scheduler, **spec)}, rules=[NEVER])
    assert finding.status == "passed"
    assert "shared-filters" in [note.code for note in finding.notes]


def test_a_broken_rule_fails(findings):
    [finding] = findings(pods={"w": pod(schedulerName="volcano", tolerations=[SPOT_TAINT])}, rules=[NEVER])
    assert finding.status == "failed"


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ({"cluster": SMALL_SPOT}, NEVER),
        ({}, {"name": "r", "can": "general"}),
        (
            {"cluster": cluster(config_map("c", **{"volcano-scheduler.conf": "tiers: [{plugins: []}]"}))},
            NEVER,
        ),
    ],
    ids=["size decides", "can", "predicates are off"],
)
def test_anything_else_is_unproven(findings, keys, rule):
    [finding] = findings(pods={"w": pod(schedulerName="volcano", cpu="2")}, rules=[rule], **keys)
    assert "is meant for the scheduler 'volcano'" in as_text(finding)
    assert finding.unproven


def test_a_scheduler_that_a_policy_names_counts_too(findings):
    rename = gatekeeper("Assign", "a", "spec.schedulerName", assign={"value": "my-own"})
    [finding] = findings(cluster=cluster(rename), pods={"w": pod()}, rules=[NEVER])
    assert "is meant for the scheduler 'my-own'" in as_text(finding)
    assert finding.unproven


def test_a_scenario_is_unproven(findings):
    scenario = {"name": "s", "steps": [{"run": "w"}, {"expect": {"placedOn": "general"}}]}
    [finding] = findings(pods={"w": pod(schedulerName="volcano")}, scenarios=[scenario])
    assert finding.unproven
