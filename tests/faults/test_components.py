"""A component that dies, hangs or cannot start is exit 3: never a pass, and never an xfail."""

import os
import socket

import pytest

from support import CLUSTER, pod, policy, write
from support.faults import SLOW, SLOW_AND_PLAIN, launcher


def failed(run, *texts, tests=1):
    assert (run.end().status, run.summary) == (3, {"error": tests}), run.said
    for text in texts:
        assert text in run.said


@pytest.mark.parametrize("program", ["etcd", "kube-apiserver", "kube-scheduler"])
def test_dying_mid_run(sandbox, program):
    sandbox.policy(SLOW)
    # With so long a time-out, only noticing the death can end the run in time.
    run = sandbox.start(env={"PLACEPROOF_TIMEOUT": "3600"}).probing()
    run.child(program).kill()
    failed(run, f"{program} was killed by signal 9. The end of its log:", tests=2)
    assert sandbox.litter() == []


@pytest.mark.parametrize("slow", [SLOW, SLOW_AND_PLAIN], ids=["fed", "plain"])
def test_a_scheduler_that_hangs(sandbox, slow):
    sandbox.policy(slow)
    run = sandbox.start(env={"PLACEPROOF_TIMEOUT": "10"}).probing()
    run.child("kube-scheduler").suspend()
    failed(run, "timed out after 10 s waiting for the scheduler", "PLACEPROOF_TIMEOUT", tests=2)


@pytest.mark.parametrize("program", ["etcd", "kube-apiserver", "kube-scheduler"])
def test_failing_to_start(sandbox, program):
    sandbox.replace(program, "#!/bin/sh\necho its first words; seq 100; echo its last words >&2; exit 7\n")
    run = sandbox.start()
    failed(run, f"{program} exited with status 7", "its last words")
    assert "its first words" not in run.said
    assert sandbox.litter() == []


def test_a_file_that_is_not_a_program(sandbox):
    sandbox.replace("etcd", "\x7fELF, cut short")
    failed(sandbox.start(), f"cannot start {sandbox.bin}/etcd: Exec format error")


def test_a_program_missing_from_bin_dir(sandbox):
    (sandbox.bin / "kube-scheduler").unlink()
    failed(sandbox.start(), f"PLACEPROOF_BIN_DIR has no program {sandbox.bin}/kube-scheduler")


def test_where_fails_too(sandbox):
    sandbox.replace("etcd", "#!/bin/sh\nexit 1\n")
    run = sandbox.run("where", "a.policy.yaml", "--backend", "embedded")
    assert run.status == 3
    assert "etcd exited with status 1" in run.said


def test_a_port_taken_just_before_the_api_server_binds_it(sandbox):
    flags, gate = sandbox.home / "flags", sandbox.home / "gate"
    os.mkfifo(gate)
    first_time = f"if [ ! -e '{flags}' ]; then echo \"$@\" >'{flags}'; read _ <'{gate}'; fi"
    sandbox.replace("kube-apiserver", launcher("kube-apiserver", first_time))
    run = sandbox.start(env={"PLACEPROOF_TIMEOUT": "3600"})
    run.wait_for(lambda: flags.exists() and flags.read_text().endswith("\n"), "choosing a port")
    port = int(flags.read_text().partition("--secure-port=")[2].split()[0])
    with socket.create_server(("127.0.0.1", port)):  # the worst kind: it connects, and says nothing
        gate.write_text("go\n")
        assert run.end().summary == {"passed": 1}, run.said


@pytest.mark.parametrize("seconds", ["0", "soon", "9" * 400], ids=["zero", "a word", "endless"])
def test_a_time_out_that_cannot_be_used(sandbox, seconds):
    run = sandbox.run(env={"PLACEPROOF_TIMEOUT": seconds})
    assert run.status == 2
    assert "PLACEPROOF_TIMEOUT: cannot wait for" in run.said


def test_a_plane_that_started_early_and_was_never_used_is_removed(sandbox):
    sandbox.policy(policy(pods={"app": pod()}, rules=[{"only": "spot"}]))
    other = policy(CLUSTER | {"provider": "aks"}, pods={"app": pod()}, rules=[{"never": "spot"}])
    write(sandbox.project / "b.policy.yaml", other)
    run = sandbox.run("test", "--json", "--backend", "embedded", "-x")
    assert run.summary == {"failed": 1}
    assert run.said.count("starting Kubernetes") == 2
    assert sandbox.litter() == []
