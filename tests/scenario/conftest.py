import pytest

from placeproof.report.findings import as_text
from support import CLUSTER


@pytest.fixture
def play(findings):
    """Plays steps, checks the status, and returns the report's text."""

    def run(pods, *steps, cluster=CLUSTER, status="passed"):
        [finding] = findings(cluster=cluster, pods=pods, scenarios=[{"name": "s", "steps": list(steps)}])
        assert finding.status == status, as_text(finding)
        return as_text(finding)

    return run
