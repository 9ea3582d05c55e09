"""`placeproof test --watch`: reruns the policies whose inputs change, on a control plane that stays warm."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, NoReturn

import pytest

from placeproof import progress
from placeproof.cli.runner import run_policies
from placeproof.engine import Engine
from placeproof.errors import ClusterError, InputError, Location, counted, input_error, listed, shown
from placeproof.files import search
from placeproof.files.footprint import Footprint
from placeproof.plugin.items import PolicyCollector
from placeproof.report.findings import Results
from placeproof.text import safe

_LEAST_PAUSE = 0.03  # seconds between two looks at the files


class _Tracker:
    """A pytest plugin. It notes what each policy reads, and leaves out those whose inputs are unchanged."""

    def __init__(self) -> None:
        self.failing: set[Path] = set()
        self._footprints: dict[Path, Footprint] = {}
        self._arguments: list[str] = []
        self._policies: list[Path] | None = None

    def is_stale(self) -> bool:
        """Return whether a policy has come or gone, or an input of one has changed."""
        changed = [path for path, footprint in self._footprints.items() if footprint.has_changed()]
        for path in changed:
            del self._footprints[path]
            self.failing.discard(path)
        return bool(changed) or self._search() != self._policies

    def _search(self) -> list[Path]:
        paths = search.absolute([Path(argument.partition("::")[0]) for argument in self._arguments])
        return search.under(paths, search.skipped_folders(paths))

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._arguments = session.config.args
        self._policies = self._search()

    @pytest.hookimpl(specname="pytest_make_collect_report", tryfirst=True)
    def pytest_skip_unchanged(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        # pytest refuses a test's id if its file gives no test.
        names_tests = any("::" in argument for argument in self._arguments)
        if isinstance(collector, PolicyCollector) and collector.path in self._footprints and not names_tests:
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        if not isinstance(collector, PolicyCollector):
            return (yield)
        footprint = self._footprints.get(collector.path) or Footprint()
        with footprint.recording():
            report = yield
        self._footprints[collector.path] = footprint
        if report.failed:
            self.failing.add(collector.path)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Iterator[None]:
        with self._footprints[item.path].recording():  # a scenario reads its manifests as it plays
            yield

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if report.failed:
            self.failing.add(item.path)
        return report


def watch(engine: Engine, arguments: list[str], show: Callable[[Results], None], *, quiet: bool) -> NoReturn:
    """Run until interrupted. Bad input is shown and the watch goes on, but a failed cluster ends it."""
    if any(argument.startswith(("-n", "--numprocesses")) for argument in arguments):
        raise input_error(
            Location(note="--watch"), "it keeps one control plane warm, so it cannot use -n", "Leave one out."
        )
    tracker = _Tracker()
    # One half-saved policy must not keep the others from running.
    arguments = ["--continue-on-collection-errors", *arguments]
    while True:
        try:
            results, code = run_policies(engine, arguments, shard=None, quiet=quiet, plugins=[tracker])
            show(results)
        except InputError as error:
            print(safe(str(error)), file=sys.stderr)
            code = error.exit_code
        if code == ClusterError.exit_code:
            raise ClusterError("the watch ends, because the cluster has failed")
        progress.say(safe(f"{_standing(tracker.failing)}; watching for changes. Press Ctrl-C to stop."))
        _await_change(tracker)
        engine.forget()


def _standing(failing: set[Path]) -> str:
    if not failing:
        return "no test is failing"
    return f"not passing in {counted(len(failing), 'file')} ({listed(sorted(map(shown, failing)))})"


def _await_change(tracker: _Tracker) -> None:
    """Look at the files again and again. That also works on mounted folders, which send no events."""
    while True:
        start = time.monotonic()
        if tracker.is_stale():
            return
        # A large repository is looked at less often, so that the watch takes a quarter of a core at most.
        time.sleep(max(_LEAST_PAUSE, 3 * (time.monotonic() - start)))
