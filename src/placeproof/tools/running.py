"""The one way to run another program to its end."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from placeproof.errors import ClusterError

_SECONDS = 120
# A program gets no credentials and none of the user's settings. Windows cannot start one without SYSTEMROOT.
_KEPT = ("SYSTEMROOT", "TMPDIR", "TEMP", "TMP")
# What a program needs to reach a host from behind a proxy.
_NETWORK = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR")


class ToolError(ClusterError):
    """A program cannot be fetched or started, or it gave no answer in time."""


@dataclass(frozen=True)
class Completed:
    status: int
    stdout: bytes
    stderr: bytes

    @property
    def complaint(self) -> str:
        """Return why it failed, in its own words."""
        return self.stderr.decode(errors="replace").strip() or f"it ended with status {self.status}"


def run(
    program: str | Path,
    arguments: Sequence[str | Path],
    *,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout_seconds: float | None = _SECONDS,
    detached: bool = False,
) -> Completed:
    """Run a program with only the variables in `environment`, and return what it printed.

    The caller decides what a status other than 0 means. With `detached`, Ctrl-C does not reach the program.
    """
    variables = {name: os.environ[name] for name in _KEPT if name in os.environ} | dict(environment or {})
    try:
        done = subprocess.run(
            [program, *arguments],
            cwd=folder,
            env=variables,
            input=stdin,
            capture_output=True,
            timeout=timeout_seconds,
            start_new_session=detached,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0) if detached else 0,
        )
    except subprocess.TimeoutExpired:
        command = " ".join([Path(program).name, *map(str, arguments[:1])])
        raise ToolError(f"'{command}' gave no answer in {timeout_seconds:g} s") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ToolError(f"cannot run {program}: {reason}\n  Install it again, or repair it.") from None
    return Completed(done.returncode, done.stdout, done.stderr)


def network_variables() -> dict[str, str]:
    """Return the user's proxy and certificate settings, for a program that may contact a host."""
    return {name: value for name, value in os.environ.items() if name.upper() in _NETWORK}
