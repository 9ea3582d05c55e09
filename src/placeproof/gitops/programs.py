"""Runs Helm or Kustomize in a temporary folder that holds all that it may read."""

from __future__ import annotations

import hashlib
import os
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from placeproof import tools
from placeproof.tools.parallel import CORES, Memo

HELM = tools.Package("kubernetes-helm", "3.19.0", ("helm",))
KUSTOMIZE = tools.Package("kustomize", "5.8.1", ("kustomize",))

# The key is all of a program's input, so a result stays right when the user's files change.
_RESULTS = Memo(most=1024)
_TURNS = threading.Semaphore(CORES)
_FETCHING = threading.Lock()


def run(package: tools.Package, arguments: Sequence[str], inputs: Mapping[str, bytes]) -> tools.Completed:
    """Run a program on some files, given by relative path. It runs once for each distinct input."""

    def work() -> tools.Completed:
        with _TURNS, tempfile.TemporaryDirectory(prefix="placeproof-render-") as scratch:
            folder = Path(scratch).resolve()
            for name, content in inputs.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            done = run_in(folder, package, arguments)
        if done.status < 0:
            raise tools.ToolError(f"{package.programs[0]} was ended by the signal {-done.status}")
        return tools.Completed(
            done.status, done.stdout, done.stderr.replace(os.fsencode(f"{folder}{os.sep}"), b"")
        )

    return _RESULTS.get((package, tuple(arguments), digest(inputs)), work)


def run_in(
    folder: Path, package: tools.Package, arguments: Sequence[str], *, online: bool = False
) -> tools.Completed:
    """Run a program with none of the user's repositories, plugins, credentials or clusters."""
    home = str(folder / ".home")
    environment = {f"HELM_{part}_HOME": home for part in ("CACHE", "CONFIG", "DATA")}
    environment |= dict.fromkeys(("DOCKER_CONFIG", "KUBECONFIG", "KUSTOMIZE_PLUGIN_HOME"), home)
    # A program on PATH may be a version manager's script, which needs these two.
    environment |= {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    if online:
        # Kustomize would start git, and that reads the user's settings from HOME.
        environment |= tools.network_variables() | {"GIT_ALLOW_PROTOCOL": "none"}
    return tools.run(path_of(package), arguments, folder=folder, environment=environment)


def path_of(package: tools.Package) -> Path:
    with _FETCHING:
        return tools.on_path_or_fetched(package)


def digest(inputs: Mapping[str, bytes]) -> str:
    whole = hashlib.sha256()
    for name in sorted(inputs):
        whole.update(f"{name!r} {len(inputs[name])}\n".encode())
        whole.update(inputs[name])
    return whole.hexdigest()
