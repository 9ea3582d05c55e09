"""Verdicts for views that go on when some pod cannot be judged."""

from __future__ import annotations

from collections.abc import Sequence

from placeproof.engine import Engine
from placeproof.errors import InputError
from placeproof.model.cluster import Cluster
from placeproof.model.pod import Pod
from placeproof.model.verdict import Verdict


def verdicts(
    engine: Engine, cluster: Cluster, pods: Sequence[Pod], *, checks: bool = False
) -> tuple[list[tuple[Pod, Verdict]], list[str]]:
    """The pods that can be judged with their verdicts, and why each of the others cannot."""
    try:
        return list(zip(pods, engine.verdicts(cluster, pods, checks=checks), strict=True)), []
    except InputError as error:
        if len(pods) == 1:
            return [], [f"{problem.at}: {problem.cause}" for problem in error.problems]
    half = len(pods) // 2
    first, second = (verdicts(engine, cluster, part, checks=checks) for part in (pods[:half], pods[half:]))
    return first[0] + second[0], list(dict.fromkeys(first[1] + second[1]))
