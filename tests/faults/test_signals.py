"""A run that is interrupted or killed leaves no process, and the next run removes its files."""

import os
import signal

import pytest

from support.faults import QUICK, SLOW

ENDINGS = pytest.mark.parametrize(
    ("number", "status"),
    [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)],
    ids=["SIGINT", "SIGTERM", "SIGKILL"],
)


def interrupt(sandbox, run, number, status):
    assert run.family()
    if number == signal.SIGINT:
        os.killpg(run.process.pid, number)  # as a terminal does; the run leads a session of its own
    else:
        run.process.send_signal(number)
    assert run.end().status == status, run.said
    assert "passed" not in run.said
    assert bool(sandbox.litter()) == (number == signal.SIGKILL)


def next_run_cleans_up(sandbox):
    sandbox.policy(QUICK)
    assert sandbox.run().summary == {"passed": 1}
    assert sandbox.litter() == []


@ENDINGS
def test_during_the_download(sandbox, channel, number, status):
    channel.flowing.clear()
    run = sandbox.start()
    run.wait_for(lambda: list(sandbox.cache.glob("*.partial/package/bin/*")), "unpacking")
    interrupt(sandbox, run, number, status)
    assert not list(sandbox.cache.glob("*/checked.json"))
    if number == signal.SIGKILL:
        channel.flowing.set()
        next_run_cleans_up(sandbox)


@ENDINGS
def test_during_the_start(sandbox, number, status):
    sandbox.policy(SLOW)
    run = sandbox.start()
    run.child("kube-apiserver")
    interrupt(sandbox, run, number, status)


@ENDINGS
def test_during_the_probes(sandbox, number, status):
    sandbox.policy(SLOW)
    interrupt(sandbox, sandbox.start().probing(), number, status)
    if number == signal.SIGKILL:
        next_run_cleans_up(sandbox)
