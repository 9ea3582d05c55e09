"""Runs the command in the tests' own process, on the control planes that all tests share.

Use `support.run` where the process itself matters: signals, streams, start-up, or another backend.
"""

import io
import os
import sys
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest import mock

from placeproof import PlaceproofError, cli
from placeproof.cli import shared
from placeproof.text import safe

shared_engine = None  # tests/conftest.py sets it


class BorrowedSessions:
    """The shared control planes, which a command must not close."""

    def __init__(self):
        self.used = {}

    @contextmanager
    def lease(self, *arguments, **keys):
        with shared_engine.sessions.lease(*arguments, **keys) as session:
            self.used[session.plane.backend, session.plane.version] = None
            yield session

    def expect(self, clusters):
        pass

    def close(self):
        pass


def call(*arguments, cwd=".", env=None, stdin=""):
    """Return what `support.run` would."""
    make_engine = shared.engine

    def borrowing(*flags, **keys):
        engine = make_engine(*flags, **keys)
        for name in ("backend", "kubernetes", "bin_dir"):
            assert getattr(engine.options, name) == getattr(shared_engine.options, name), "use support.run"
        engine.sessions = BorrowedSessions()
        return engine

    # CI's own variables would send the tests' failures to its job page.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GITHUB_")}
    streams = [io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2)]
    with (
        chdir(cwd),
        mock.patch.dict(os.environ, environment | (env or {}), clear=True),
        mock.patch.object(shared, "engine", borrowing),
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()))),
        redirect_stdout(streams[0]),
        redirect_stderr(streams[1]),
    ):
        code = _exit_code([str(argument) for argument in arguments])
    return CompletedProcess(arguments, code, *(stream.buffer.getvalue().decode() for stream in streams))


def _exit_code(arguments):
    try:
        cli.build()(arguments, prog_name="placeproof")
    except PlaceproofError as error:
        print(safe(str(error)), file=sys.stderr)
        return error.exit_code
    except SystemExit as end:
        return end.code or 0
    raise AssertionError("Typer always exits")
