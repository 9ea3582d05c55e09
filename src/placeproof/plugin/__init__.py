"""The pytest plugin's entry point. It is loaded in every project, so it imports almost nothing."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from placeproof.errors import PlaceproofError
from placeproof.files import discover

if TYPE_CHECKING:
    from placeproof.api import Harness
    from placeproof.plugin.run import PytestRun

RUN = pytest.StashKey["PytestRun"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("placeproof", "placement policies")
    group.addoption("--placeproof-backend", metavar="auto|embedded|kind", help="where the cluster runs")
    group.addoption("--placeproof-kubernetes", metavar="VERSION", help="the Kubernetes minor, such as 1.33")
    group.addoption("--placeproof-kind-image", metavar="IMAGE", help="the node image for kind")
    group.addoption("--placeproof-keep", action="store_true", help="leave kind clusters for the next run")
    group.addoption(
        "--placeproof-strict", action="store_true", help="make tests that a warning touches unproven"
    )
    group.addoption(
        "--placeproof-fetch", action="store_true", help="fetch the charts that are not in the cache"
    )
    group.addoption("--placeproof-json", metavar="FILE", help="write the policies' results there as JSON")
    group.addoption("--placeproof-html", metavar="FILE", help="write the policies' results there as a page")
    group.addoption("--placeproof-shard", metavar="I/N", help="run the I-th of N parts of the policy files")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Listener(config))


def run_of(config: pytest.Config) -> PytestRun:
    if RUN not in config.stash:
        from placeproof.plugin.run import PytestRun

        config.stash[RUN] = PytestRun(config)
    return config.stash[RUN]


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not (discover.is_policy(file_path) or discover.is_misnamed(file_path)):
        return None
    from placeproof.plugin.items import PolicyCollector

    return PolicyCollector.from_parent(parent, path=file_path)


@pytest.fixture
def placeproof(request: pytest.FixtureRequest) -> Iterator[Harness]:
    """Throwaway clusters: `placeproof.cluster(PATH).where(pod)` gives the real scheduler's verdict."""
    from placeproof.api import Harness

    with ExitStack() as cleanup:
        yield Harness(run_of(request.config).engine, [request.path.parent, request.config.rootpath], cleanup)


class _Listener:
    """Results travel on pytest's reports, so that they arrive from xdist's workers too."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        outcome = getattr(item, "placeproof_outcome", None)
        error = call.excinfo.value if call.excinfo else None
        if call.when == "call" and outcome:
            report.placeproof = outcome
        elif isinstance(error, PlaceproofError) and report.failed:
            from placeproof.text import safe

            report.longrepr = safe(str(error))
            report.placeproof = {"exitCode": error.exit_code}
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        report = yield
        outcome = getattr(collector, "placeproof_outcome", None)
        if outcome:
            report.placeproof = outcome
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        finding = getattr(report, "placeproof", {}).get("finding", {})
        return ("failed", "U", "UNPROVEN") if finding.get("status") == "unproven" else None

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        outcome = getattr(report, "placeproof", None)
        if outcome:
            run_of(self._config).record(outcome)

    pytest_collectreport = pytest_runtest_logreport

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self._config.getoption("placeproof_shard"):
            run_of(self._config).shard(items)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if RUN in self._config.stash:
            self._config.stash[RUN].finish(session)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if RUN in self._config.stash:
            self._config.stash[RUN].summarise(terminalreporter)
