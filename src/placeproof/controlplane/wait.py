"""Waiting for evidence. Silence is an error, never an answer."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from placeproof.errors import ClusterError
from placeproof.limits import timeout_seconds as timeout_seconds

T = TypeVar("T")


def timed_out(what: str, seconds: float) -> ClusterError:
    fix = "On a slow machine, set PLACEPROOF_TIMEOUT to more seconds."
    return ClusterError(f"timed out after {seconds:g} s waiting for {what}\n  {fix}")


def until(evidence: Callable[[], T | None], what: str, check: Callable[[], None], scale: float = 1) -> T:
    """Poll until `evidence` gives something true. `check` raises if it never could."""
    import tenacity  # here, so that a report of bad input does not wait for it

    seconds = timeout_seconds() * scale
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda result: not result),
        wait=tenacity.wait_exponential(multiplier=0.004, exp_base=1.3, max=0.05),
        stop=tenacity.stop_after_delay(seconds),
        after=lambda _: check(),
    )
    try:
        result = retrying(evidence)
    except tenacity.RetryError:
        raise timed_out(what, seconds) from None
    assert result is not None
    return result
