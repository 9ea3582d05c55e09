"""Runs pytest for `placeproof test`: policies only, whatever else the project holds."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Sequence
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pytest

from placeproof import plugin
from placeproof.engine import Engine
from placeproof.errors import InputError, Location, input_error
from placeproof.plugin.items import PolicyTest
from placeproof.plugin.run import PytestRun
from placeproof.report import target
from placeproof.report.findings import Results

# The project's own test set-up may need packages that are not installed beside placeproof.
_APART = (
    *("--disable-plugin-autoload", "--noconftest", "--assert=plain"),
    *("-p", "placeproof.plugin", "-p", __name__),
    *("-p", "no:cacheprovider", "-p", "no:doctest", "-W", "ignore::pytest.PytestConfigWarning"),
    *(
        part
        for name in ("addopts", "filterwarnings", "minversion", "required_plugins", "testpaths")
        for part in ("-o", f"{name}=")
    ),
    *("-p", "no:unraisableexception"),  # it sweeps the whole heap five times at the end
    *("-o", "python_files=", "-o", "strict_config=false"),
)


# This module is a plugin too, so that these two hooks reach xdist's workers.
@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path: Path) -> Generator[None, Any, Any]:
    return [node for node in (yield) if not isinstance(node, pytest.Module)]


@pytest.hookimpl(tryfirst=True)
def pytest_collect_directory(path: Path, parent: pytest.Collector) -> pytest.Dir:
    """Collect a plain folder. pytest would import the __init__.py of a Package."""
    return pytest.Dir.from_parent(parent, path=path)


class _Host:
    """Gives the plugin the command's engine, so that later reports reuse its answers."""

    run: PytestRun | None = None
    error: InputError | None = None
    interrupted = False
    unreadable = False

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def pytest_configure(self, config: pytest.Config) -> None:
        self.run = PytestRun(config, self._engine)
        config.stash[plugin.RUN] = self.run
        if config.args_source is config.ArgsSource.INVOCATION_DIR:
            config.args = ["."]  # pytest would spell the folder out, and then refuse a "[" in its name

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        if config.option.xmlpath:
            target.check(os.path.expandvars(Path(config.option.xmlpath).expanduser()), "results.xml")

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        """Report a --junitxml file that cannot be written after all. pytest would show a traceback."""
        try:
            yield
        except OSError as error:
            name = session.config.option.xmlpath
            if not name:
                raise
            fix = "Name a file that you can write to, such as results.xml."
            self.error = input_error(Location(), f"cannot write {name}: {error.strerror}", fix)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """End the run on bad input. pytest would end it too, but is slow to format a traceback first."""
        self.unreadable = bool(
            session.testsfailed and not session.config.option.continue_on_collection_errors
        )
        if not (self.unreadable or session.config.option.collectonly) and session.items:
            tests = (item for item in session.items if isinstance(item, PolicyTest))
            self._engine.sessions.expect(dict.fromkeys(test.case.world.cluster for test in tests))
        return self.unreadable or None

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.interrupted = excinfo.type is KeyboardInterrupt


def run_policies(
    engine: Engine, arguments: list[str], *, shard: str | None, quiet: bool, plugins: Sequence[object] = ()
) -> tuple[Results, int]:
    """Return the results and the exit code. With `quiet`, pytest's own output goes to standard error."""
    options = engine.options
    given = {
        "backend": options.backend,
        "kubernetes": options.kubernetes,
        "kind-image": options.kind_image,
        "shard": shard,
    }
    # xdist's workers make engines of their own, from these.
    flags = [f"--placeproof-{name}={value}" for name, value in given.items() if value]
    flags += [f"--placeproof-{name}" for name in ("keep", "strict", "fetch") if getattr(options, name)]
    if any(argument.startswith(("-n", "--numprocesses")) for argument in arguments):
        if not find_spec("xdist"):
            raise input_error(
                Location(note="-n"), "this needs pytest-xdist", "Install it: pip install pytest-xdist"
            )
        flags += ["-p", "xdist.plugin", "--dist=loadfile"]
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):  # meant for the project's own tests, like addopts
        os.environ.pop(name, None)
    host = _Host(engine)
    stream = sys.stderr if quiet else sys.stdout
    with redirect_stdout(stream):
        status = pytest.main(
            [*_APART, "--capture=no", "--no-header", "-rN", *flags, *arguments], plugins=[host, *plugins]
        )
    if host.error:
        raise host.error
    if host.interrupted:
        raise KeyboardInterrupt
    results = host.run.results if host.run else Results()
    if results.findings:
        print(results.coverage, file=stream, flush=True)
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        fix = "Policies are files named *.policy.yaml. `placeproof init` writes a first one."
        raise input_error(Location(), "no rule or scenario was selected, so nothing is proved", fix)
    bad_input = host.unreadable or status == pytest.ExitCode.USAGE_ERROR
    return results, max(results.exit_code, 2 if bad_input else int(status))
