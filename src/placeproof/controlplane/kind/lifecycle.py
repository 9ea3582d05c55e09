"""Creating and deleting a kind cluster, whose name is that of its folder."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from placeproof import progress, tools
from placeproof.controlplane import wait
from placeproof.controlplane.kind import docker
from placeproof.data import Json
from placeproof.errors import ClusterError

_KIND = tools.Package("kubernetes-kind", "0.31.0", ("kind",))
_STEP = re.compile(r"^ • ([A-Za-z -]+[A-Za-z]).*\n", re.MULTILINE)
_SLOW = 10  # times the usual time-out; kubeadm has time-outs of its own, and explains them


def program() -> Path:
    return tools.on_path_or_fetched(_KIND)


def create(folder: Path, config: Json, image: str) -> None:
    (folder / "config.json").write_text(json.dumps(config))
    log = folder / "create.log"
    said = 0
    child = _drive(log, image)

    def ended() -> bool:
        nonlocal said
        for step in _STEP.findall(_text(log))[said:]:
            progress.say(f"  kind: {step[0].lower()}{step[1:]}")
            said += 1
        return child.poll() is not None

    try:
        wait.until(ended, "kind to create the cluster", lambda: None, _SLOW)
    finally:
        _finish(child)
    if child.returncode:
        fix = "Check that 'kind create cluster' works with this image, and that Docker has memory to spare."
        raise ClusterError(f"kind could not create a cluster from {image}:\n{_failure(log)}\n  {fix}")


def delete(folder: Path) -> None:
    log = folder / "delete.log"
    if docker.node_states(folder.name):
        _finish(_drive(log))
        if docker.node_states(folder.name):
            fix = f"The next run tries again. Or run: {removal(folder.name)}"
            raise ClusterError(f"kind could not remove the cluster {folder.name}:\n{_failure(log)}\n  {fix}")


def removal(name: str) -> str:
    return f"{program()} delete cluster --name {name}"


def _drive(log: Path, *image: str) -> subprocess.Popen[bytes]:
    script = Path(__file__).with_name("driver.py")
    command = [sys.executable, "-P", str(script), str(program()), log.parent.name, *image]
    # A file and not a pipe, so that the driver can still clean up when this process is killed.
    with log.open("wb") as output:
        return subprocess.Popen(
            command,
            cwd=log.parent,
            env={**os.environ, "KIND_EXPERIMENTAL_PROVIDER": "docker"},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            **docker.DETACHED,
        )


def _finish(child: subprocess.Popen[bytes]) -> None:
    assert child.stdin
    child.stdin.close()
    try:
        child.wait(wait.timeout_seconds() * 2)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


def _text(log: Path) -> str:
    return log.read_text(encoding="utf-8", errors="replace")


def _failure(log: Path) -> str:
    lines = [line for line in _text(log).splitlines() if line.strip()]
    # kind gives its error first, and then all that kubeadm printed.
    shown = [line for line in lines[:-12] if line.startswith("ERROR")] + lines[-12:]
    return "\n".join(f"  | {line[:400]}" for line in shown)
