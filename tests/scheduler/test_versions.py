"""What depends on a component's flags or log lines, on every supported version."""

import pytest

from placeproof.engine import Engine
from placeproof.engine.suite import load_cases
from placeproof.model.versions import MINORS
from placeproof.options import Options
from placeproof.report.findings import as_text
from support import DATA, ROOT

SCENARIOS = ROOT / "policies/scenarios"


@pytest.mark.parametrize("minor", MINORS)
def test_checks_scores_and_deadlines(minor):
    paths = (
        DATA / "example/union.policy.yaml",
        SCENARIOS / "gpus.policy.yaml",
        SCENARIOS / "spot-loss.policy.yaml",
    )
    with Engine(Options(backend="embedded", kubernetes=minor)) as engine:
        found = [engine.run(case) for path in paths for case in load_cases(path)]
    assert [as_text(each) for each in found if each.exit_code] == []
    assert engine.ran_on["kubernetes"].startswith(f"{minor}.")
