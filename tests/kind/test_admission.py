"""A MutatingAdmissionPolicy needs an API server with flags of its own, and so a cluster of its own."""

import pytest

from placeproof.engine import Engine
from placeproof.engine.suite import load_cases
from placeproof.options import Options
from placeproof.report.findings import as_text
from support import pod, policy, write
from support.admission import ADD_SPOT, POOL, admission_policy, cel_patch, cluster

pytestmark = pytest.mark.kind


def test_a_mutating_policy_acts_on_rules_and_scenarios(tmp_path):
    described = cluster(*admission_policy("batch", cel_patch(ADD_SPOT)))
    pods = {"batch": pod(namespace="batch", nodeSelector={POOL: "cheap"}), "web": pod()}
    rules = [{"pods": {"workload": "batch"}, "only": "spot"}, {"pods": {"workload": "web"}, "never": "spot"}]
    scenarios = [{"name": "s", "steps": [{"run": "batch"}, {"expect": {"placedOn": "spot"}}]}]
    path = write(tmp_path / "a.policy.yaml", policy(described, pods, rules=rules, scenarios=scenarios))
    with Engine(Options.resolve(keep=False)) as engine:
        findings = [engine.run(case) for case in load_cases(path)]
        assert engine.ran_on["backend"] == "kind"
    assert len(findings) == 3
    assert [as_text(finding) for finding in findings if finding.status != "passed"] == []
