"""The Docker client, which is how everything but the API server is reached."""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import sys
from typing import Any

from placeproof import progress, tools
from placeproof.controlplane import wait
from placeproof.errors import ClusterError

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
    """Return the id of the Docker daemon, once everything that the backend needs is known to be there."""
    path = program()
    if importlib.util.find_spec("pytest_kind") is None:
        raise ClusterError(
            "the kind backend needs pytest-kind\n  It is the extra placeproof[kind]: pip install pytest-kind"
        )
    done = attempt("info", "--format", "{{.OSType}} {{.ID}}", seconds=min(wait.timeout_seconds(), 20))
    # Some clients exit with 0 when the daemon is down, and print empty fields.
    system, _, identity = done.stdout.decode(errors="replace").strip().partition(" ")
    if done.status or not system:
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


def attempt(*arguments: str, seconds: float | None) -> tools.Completed:
    # The client finds its daemon, its context and its credential helpers through the user's variables.
    try:
        return tools.run(program(), arguments, environment=os.environ, timeout_seconds=seconds, detached=True)
    except tools.ToolError as error:
        if "gave no answer" not in str(error):
            raise
        fix = "Restart Docker. On a slow machine, set PLACEPROOF_TIMEOUT to more seconds."
        raise ClusterError(f"{error}\n  {fix}") from None


def must(*arguments: str) -> str:
    done = attempt(*arguments, seconds=wait.timeout_seconds())
    if done.status:
        raise ClusterError(f"'docker {arguments[0]}' failed: {_complaint(done)}")
    return done.stdout.decode(errors="replace")


def shell(container: str, script: str, *arguments: str) -> str:
    return must("exec", container, "sh", "-ec", script, "sh", *arguments)


def image_id(image: str) -> str:
    """Return an image's id. A missing one is pulled here, as kind retries a failed pull for 10 s."""
    inspect = ("image", "inspect", "--format", "{{.Id}}", "--", image)
    if attempt(*inspect, seconds=wait.timeout_seconds()).status:
        progress.say(f"pulling the node image {image} (first use)")
        pull = attempt("pull", "--quiet", "--", image, seconds=None)
        if pull.status:
            fix = "Check its name and the network, or name an image that Docker has with --kind-image."
            raise ClusterError(f"cannot get the node image {image}: {_complaint(pull)}\n  {fix}")
    return must(*inspect).strip()


def node_states(cluster: str) -> list[str]:
    """Return the state of each of a kind cluster's containers, such as 'running'."""
    return must("ps", "--all", "--filter", f"label={_CLUSTER}={cluster}", "--format", "{{.State}}").split()


def _complaint(done: tools.Completed) -> str:
    return " ".join(done.complaint.split())[-600:]
