"""The `placeproof` command. Errors are printed here, and nowhere else."""

from __future__ import annotations

import errno
import gc
import io
import os
import pkgutil
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from placeproof.cli import commands
from placeproof.errors import PlaceproofError
from placeproof.text import safe
from placeproof.version import __version__

_ORDER = (
    "audit",
    "test",
    "where",
    "explain",
    "render",
    "diff",
    "mutate",
    "snapshot",
    "verify",
    "up",
    "init",
    "schema",
)
_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO, errno.EBADF)


def _version(asked: bool) -> None:
    if asked:
        print(f"placeproof {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Prove where Kubernetes pods can and cannot land, with the real scheduler.

    Exit codes: 0 fine, 1 a rule failed, 2 bad input or an unproven rule, 3 the cluster failed.
    """


def build() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in sorted((module.name for module in pkgutil.iter_modules(commands.__path__)), key=_ORDER.index):
        module = import_module(f"{commands.__name__}.{name}")
        app.command(name, context_settings=getattr(module, "SETTINGS", None))(module.command)
    return app


def main() -> None:
    gc.set_threshold(100_000)  # nearly all that is imported or read stays to the end, so sweeps find little
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    received = [signal.SIGINT.value]

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt  # so that it cleans up as Ctrl-C does

    signal.signal(signal.SIGTERM, interrupt)
    try:
        build()(prog_name="placeproof")
    except PlaceproofError as error:
        print(safe(str(error)), file=sys.stderr)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(128 + received[-1])
    except SystemExit as end:  # Typer ends every interrupt with 130
        sys.exit(128 + received[-1] if end.code == 130 else end.code)
    except BrokenPipeError:
        os._exit(141)
    except OSError as error:
        if error.errno not in _CANNOT_WRITE:
            raise
        with suppress(OSError):
            target = error.filename or "the output"
            print(safe(f"cannot write {target}: {error.strerror}"), file=sys.stderr, flush=True)
        os._exit(2)  # the interpreter would try once more to write what is buffered
    finally:
        gc.freeze()  # or the interpreter sweeps it all once more on its way out
