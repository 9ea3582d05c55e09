"""A program: driver KIND NAME [IMAGE] creates a cluster with pytest-kind or, with no image, deletes it.

pytest-kind writes in the working directory and to standard output, so it gets a process of its own,
which runs in the cluster's folder.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import threading
from pathlib import Path

from pytest_kind import KindCluster


def _create(cluster: KindCluster) -> None:
    abandoned = threading.Event()
    ended = threading.Event()
    # kind must not inherit the pipe: on Windows, a read in progress blocks every other use of it.
    parent = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def undo_when_abandoned() -> None:
        os.read(parent, 1)  # it returns when the parent gives up or dies
        abandoned.set()
        # Without its nodes kind fails at once. Killing it could leave a container still being made.
        while not ended.is_set():
            with contextlib.suppress(subprocess.CalledProcessError):
                cluster.delete()
            ended.wait(0.5)

    undoing = threading.Thread(target=undo_when_abandoned, daemon=True)
    undoing.start()
    try:
        cluster.create("config.json")
    finally:
        ended.set()
        if abandoned.is_set():
            undoing.join()
            cluster.delete()


def _main(kind: str, name: str, image: str | None = None) -> int:
    # Given no kind_path, it would download a kind of its own.
    cluster = KindCluster(name, Path("kubeconfig").absolute(), image=image, kind_path=Path(kind))
    try:
        if image:
            _create(cluster)
        else:
            cluster.delete()
    except subprocess.CalledProcessError:
        return 1  # kind has said why
    except OSError as error:
        print(f"ERROR: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
