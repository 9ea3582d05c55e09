"""The Docker client, which is how everything but the API server is reached."""

from __future__ import annotations

import importlib.util
import shutil
import subprocess
import sys
from typing import Any

from placeproof import progress
from placeproof.errors import ClusterError
from placeproof.plane import wait

_CLUSTER = "io.x-k8s.kind.cluster"
# Ctrl-C goes to this process alone, which then ends its children in order.
DETACHED: dict[str, Any]
if sys.platform == "win32":
    DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    DETACHED = {"start_new_session": True}


def check_available() -> None:
    """Raise ClusterError, with what to do, unless kind could run here."""
    daemon()


def daemon() -> str:
    """The id of the Docker daemon, once everything that the backend needs is known to be there."""
    path = program()
    if importlib.util.find_spec("pytest_kind") is None:
        raise ClusterError(
            "the kind backend needs pytest-kind\n  It is the extra placeproof[kind]: pip install pytest-kind"
        )
    done = attempt("info", "--format", "{{.OSType}} {{.ID}}", seconds=min(wait.timeout_seconds(), 20))
    # Some clients exit with 0 when the daemon is down, and print empty fields.
    system, _, identity = done.stdout.strip().partition(" ")
    if done.returncode or not system:
        fix = f"Start Docker, and check that '{path} info' works for your user."
        raise ClusterError(f"the Docker daemon cannot be reached: {_complaint(done)}\n  {fix}")
    if system != "linux":
        raise ClusterError(f"Docker runs {system} containers here\n  Switch it to Linux containers.")
    return identity


def program() -> str:
    if path := shutil.which("docker"):
        return path
    fix = "Install Docker and start it" + (", or use --backend embedded." if sys.platform == "linux" else ".")
    raise ClusterError(f"the kind backend needs Docker, and there is no docker on PATH\n  {fix}")


def attempt(*arguments: str, seconds: float | None) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [program(), *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
            **DETACHED,
        )
    except subprocess.TimeoutExpired as error:
        fix = "Restart Docker. On a slow machine, set PLACEPROOF_TIMEOUT to more seconds."
        raise ClusterError(
            f"'docker {arguments[0]}' gave no answer in {error.timeout:g} s\n  {fix}"
        ) from None
    except OSError as error:
        raise ClusterError(f"cannot run {program()}: {error.strerror}\n  Install Docker again.") from None


def must(*arguments: str) -> str:
    done = attempt(*arguments, seconds=wait.timeout_seconds())
    if done.returncode:
        raise ClusterError(f"'docker {arguments[0]}' failed: {_complaint(done)}")
    return done.stdout


def shell(container: str, script: str, *arguments: str) -> str:
    return must("exec", container, "sh", "-ec", script, "sh", *arguments)


def image_id(image: str) -> str:
    """It pulls a missing image, because kind would retry a failed pull for ten seconds."""
    inspect = ("image", "inspect", "--format", "{{.Id}}", "--", image)
    if attempt(*inspect, seconds=wait.timeout_seconds()).returncode:
        progress.say(f"pulling the node image {image} (first use)")
        if (pull := attempt("pull", "--quiet", "--", image, seconds=None)).returncode:
            fix = "Check its name and the network, or name an image that Docker has with --kind-image."
            raise ClusterError(f"cannot get the node image {image}: {_complaint(pull)}\n  {fix}")
    return must(*inspect).strip()


def node_states(cluster: str) -> list[str]:
    """The state of each of a kind cluster's containers, such as 'running'."""
    return must("ps", "--all", "--filter", f"label={_CLUSTER}={cluster}", "--format", "{{.State}}").split()


def _complaint(done: subprocess.CompletedProcess[str]) -> str:
    return " ".join(done.stderr.split())[-600:] or f"it exited with status {done.returncode}"
