"""What one pytest session holds: the engine, and the results so far."""

from __future__ import annotations

import json
import re
import sys
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from placeproof import output, progress, text
from placeproof.data import Json
from placeproof.engine import Engine
from placeproof.errors import Location, PlaceproofError, input_error, shown
from placeproof.files import search
from placeproof.model.finding import Finding
from placeproof.model.remarks import Remark
from placeproof.options import Options
from placeproof.plugin.items import PolicyTest
from placeproof.report import github
from placeproof.report.findings import Results
from placeproof.rules import judging


def write_page(name: str, engine: Engine, results: Results) -> None:
    """Write the HTML report. Its grid reuses the engine's answers, and asks only for the rest."""
    from placeproof.engine import views
    from placeproof.report import html, target

    target.check(name)
    seen, notes = views.behind(engine, results.findings)
    target.write(name, html.page(seen, results.ran_on, notes, results=results))


def _unproven_folder(note: Remark) -> Finding:
    file = shown(note.at.file)
    finding = Finding(kind="policy", name=Path(file).name, file=file, line=1, status="passed")
    return judging.unproven(finding, [note])


class PytestRun:
    def __init__(self, config: pytest.Config, engine: Engine | None = None) -> None:
        """An `engine` that is given stays its owner's to close."""
        self._config = config
        self._given = engine
        self.results = Results()
        self._exit_code = 0
        self._column = 0  # how far pytest's line of dots had got when progress last broke it
        self._providers: dict[str, dict[str, None]] = {}
        previous = progress.write
        progress.write = self._say
        config.add_cleanup(lambda: setattr(progress, "write", previous))

    @cached_property
    def engine(self) -> Engine:
        if self._given:
            return self._given
        names = ("backend", "kubernetes", "kind_image", "keep", "strict", "fetch")
        engine = Engine(
            Options.resolve(**{name: self._config.getoption(f"placeproof_{name}") for name in names})
        )
        self._config.add_cleanup(engine.close)
        return engine

    def record(self, outcome: Json) -> None:
        self._exit_code = max(self._exit_code, outcome["exitCode"])
        if "finding" in outcome:
            finding = Finding.unpacked(outcome["finding"])
            # Each of xdist's workers collects every file, and so reports the same bad one.
            if finding.kind != "policy" or finding not in self.results.findings:
                self.results.findings.append(finding)
            if finding.provider:
                self._providers.setdefault(finding.provider, {})[Path(finding.cluster).name] = None
        for key, value in outcome.get("ranOn", {}).items():
            both = {*self.results.ran_on[key].split(", "), *value.split(", ")} - {""}
            self.results.ran_on[key] = ", ".join(sorted(both))

    def shard(self, items: list[pytest.Item]) -> None:
        """Keep one shard's tests. Whole files are dealt out, since a file's rules share answers."""
        given = self._config.getoption("placeproof_shard")
        match = re.fullmatch(r"(\d+)/(\d+)", given)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise pytest.UsageError(
                f"cannot run the shard {given!r}. Write I/N with I from 1 to N, such as 2/4."
            )
        files = sorted({item.path for item in items if isinstance(item, PolicyTest)})
        others = set(files) - set(files[int(match[1]) - 1 :: int(match[2])])
        self._config.hook.pytest_deselected(items=[item for item in items if item.path in others])
        items[:] = [item for item in items if item.path not in others]

    def finish(self, session: pytest.Session) -> None:
        if hasattr(self._config, "workerinput"):
            return
        if self.results.findings or self._given:
            self._note_unsearched_folders()
        if self._exit_code > 1:
            session.exitstatus = self._exit_code
        self.results.findings.sort(key=lambda finding: (finding.file, finding.cluster, finding.line))
        for option, write in (("json", self._write_json), ("html", self._write_page)):
            try:
                name = self._config.getoption(f"placeproof_{option}")
                if name:
                    write(name)
            except PlaceproofError as error:
                progress.say(text.safe(str(error)))
                session.exitstatus = max(error.exit_code, session.exitstatus)
        if github.active() and self.results.findings:
            from placeproof.report import markdown

            github.summarise(markdown.of_results(self.results))

    def _note_unsearched_folders(self) -> None:
        """Warn of the policies that did not run. Under --strict, each such folder is unproven."""
        paths = search.absolute([Path(argument) for argument in self._config.args])
        on_purpose = [search.absolute([Path(name)])[0] for name in self._config.getoption("ignore") or ()]
        notes = search.left_out(paths, self._config.getini("norecursedirs"), on_purpose)
        self.results.run_notes += notes
        if self.engine.options.strict and notes:
            self.results.findings += map(_unproven_folder, notes)
            self._exit_code = max(self._exit_code, 2)

    def _write_json(self, name: str) -> None:
        # With FILE forgotten, the next argument takes its place, and that is often a policy or a test.
        if name.lower().endswith((".yaml", ".yml", ".py")):
            raise input_error(
                Location(), f"the results would replace {name}", "Write --placeproof-json=results.json."
            )
        output.write(name, json.dumps(self.results.as_json(), indent=2) + "\n", parents=True)

    def _write_page(self, name: str) -> None:
        write_page(name, self.engine, self.results)

    def summarise(self, terminal: Any) -> None:
        title = text.ran_on(self.results.ran_on)
        if title:
            terminal.write_sep("-", f"placeproof: {title}")
        providers = (f"provider {name}: {', '.join(clusters)}" for name, clusters in self._providers.items())
        for line in (*providers, *text.note_lines(self.results.notes)):
            terminal.write_line(text.safe(line))
        for finding in self.results.findings:
            if finding.kind == "policy" and finding.unproven:
                terminal.write_line(text.safe(f"UNPROVEN: {finding.detail}"))
        if self.results.findings and not self._given:  # the command ends with this line itself
            terminal.write_line(str(self.results.coverage))
        if github.active():
            for line in github.error_lines(self.results.findings):
                terminal.write_line(line)

    def _say(self, line: str) -> None:
        plugins = self._config.pluginmanager
        capture = plugins.get_plugin("capturemanager")
        terminal = plugins.get_plugin("terminalreporter")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            column = self._config.get_terminal_writer().width_of_current_line if terminal else 0
            print(line if column in (0, self._column) else f"\n{line}", file=sys.stderr, flush=True)
            self._column = column
