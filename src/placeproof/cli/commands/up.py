from __future__ import annotations

import shlex
import signal
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from placeproof import progress, text
from placeproof.cli import shared
from placeproof.errors import Location, counted, input_error, listed

if TYPE_CHECKING:
    from placeproof.model.cluster import Cluster

_STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def command(
    arguments: shared.More = None,
    cluster: shared.Cluster = None,
    files: shared.Files = None,
    judge_as: shared.JudgeAs = None,
    as_json: shared.AsJson = False,
    backend: shared.Backend = None,
    kubernetes: shared.Kubernetes = None,
    kind_image: shared.KindImage = None,
) -> None:
    """Keep a cluster running for kubectl, until Ctrl-C.

    It is a policy's cluster or --cluster, as it is. Manifests given with -f are created in it.
    """
    from dataclasses import replace

    from placeproof.commands.up import run as up
    from placeproof.engine import Engine
    from placeproof.engine.world import build
    from placeproof.model.remarks import as_json as notes_as_json
    from placeproof.options import Options

    more = list(arguments or ())
    described = _cluster(cluster, more)
    if more and not files:
        raise input_error(Location(), "there are several clusters", "Give one policy, or --cluster FILE.")
    pods, objects, notes = up.manifests_in([*(files or ()), *more], judge_as)
    options = Options.resolve(backend=backend, kubernetes=kubernetes, kind_image=kind_image)
    for number in _STOPS:
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _stop)
    # Anything may have been installed in this cluster, so it is never kept for a test.
    with (
        Engine(replace(options, keep=False)) as engine,
        up.running(partial(engine.sessions.lease, for_user=True), described, pods, objects) as plane,
        suppress(KeyboardInterrupt),
    ):
        notes = [*build(described, []).cluster.remarks, *up.caveats(described), *notes]
        for line in text.note_lines(notes):
            progress.say(line)
        size = counted(len(described.nodes), "node")
        progress.say(f"{size} up ({text.ran_on(engine.ran_on)}). Ctrl-C removes everything.")
        if as_json:
            shared.show_json({**engine.ran_on, "kubeconfig": str(plane.kubeconfig), **notes_as_json(notes)})
        else:
            print(f"export KUBECONFIG={shlex.quote(str(plane.kubeconfig))}", flush=True)
        while True:
            plane.check()
            time.sleep(0.2)


def _cluster(named: str | None, arguments: list[str]) -> Cluster:
    """Return the cluster to start, and take the policy out of `arguments`."""
    from placeproof.engine.loading import load_policy, read_cluster
    from placeproof.files.discover import is_policy

    policy = next((argument for argument in arguments if is_policy(Path(argument))), None)
    if not policy and arguments and not named:
        policy = arguments[0]
    if policy:
        arguments.remove(policy)
    if named:
        return read_cluster(named)
    if not policy:
        raise input_error(Location(), "there is no cluster to start", "Give a policy, or --cluster FILE.")
    loaded = load_policy(Path(policy))
    if len(loaded.clusters) > 1:
        fix = f"Choose one with --cluster: {listed(cluster.name for cluster in loaded.clusters)}."
        raise input_error(loaded.at, "this policy has several clusters", fix)
    return loaded.clusters[0]


def _stop(*_: object) -> None:
    """Stop the cluster. A second signal must not cut the clean-up short."""
    for number in _STOPS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt
