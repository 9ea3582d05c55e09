"""The machine around a run: its proxy, kubeconfig, users and paths, and who else can reach the cluster."""

import os
import resource
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from placeproof.controlplane import rundir
from support import CLUSTER, pod, write
from support.channel import Channel
from support.faults import SLOW, Sandbox, real_programs

NOBODY = 65534
WITH_THE_CLIENT = f"""
from kubernetes.client import CoreV1Api

def test_client(placeproof):
    cluster = placeproof.cluster({CLUSTER!r})
    assert len(CoreV1Api(cluster.api).list_node().items) == 4
    assert cluster.where({pod()!r}).eligible == ["general-1", "general-2"]
"""


def test_only_the_owner_can_reach_the_cluster(sandbox):
    sandbox.policy(SLOW)
    run = sandbox.start().probing()
    listening = {
        (process.name(), each.laddr.ip)
        for process in (run.process, *run.family())
        for each in process.net_connections()
        if each.status == psutil.CONN_LISTEN
    }
    assert listening == {(run.process.name(), "127.0.0.1"), ("kube-apiserver", "127.0.0.1")}
    for path in ("/api/v1/nodes", "/version"):
        assert [run.api(path, token=token)[0] for token in (None, "", "guess")] == [200, 401, 401]

    [folder] = sandbox.tmp.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert (folder / "etcd:0").is_socket()
    # Anyone can read a process's arguments.
    token = (folder / "tokens.csv").read_text().split(",")[0]
    assert not any(token in " ".join(process.cmdline()) for process in run.family())


def test_the_proxy_and_the_users_kubeconfig_are_left_alone(sandbox, proxy):
    # Whoever opened one of these pipes would wait for a writer for ever, and the run would not end.
    (sandbox.home / ".kube").mkdir()
    for path in (sandbox.home / ".kube" / "config", sandbox.home / "named"):
        os.mkfifo(path)
    write(sandbox.project / "test_client.py", WITH_THE_CLIENT)
    env = dict.fromkeys(
        ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy"), proxy.address
    )
    env["KUBECONFIG"] = str(sandbox.home / "named")
    run = sandbox.run("--placeproof-backend=embedded", command=[sys.executable, "-m", "pytest"], env=env)
    assert (run.status, "2 passed" in run.said) == (0, True), run.said
    assert proxy.requests == []


def test_long_paths_with_spaces(tmp_path):
    root = tmp_path.joinpath(*["Zoë's [old] files, 100% $(kept) " * 6] * 4)
    with closing(Sandbox(root)) as sandbox, Channel() as channel:
        sandbox.fetch_from(channel.address)
        run = sandbox.run()
        assert (run.status, run.summary) == (0, {"passed": 1}), run.said
        assert sandbox.litter() == []


def test_a_full_temporary_folder(sandbox):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    run = sandbox.run(env={"PYTHONDONTWRITEBYTECODE": "1"}, preexec_fn=limit)
    assert (run.status, run.summary) == (3, {"error": 1})
    assert "file too large" in run.said
    assert sandbox.litter() == []


def test_a_sweep_takes_only_what_dead_runs_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    live = rundir.RunDir()
    made = {name: tmp_path / f"placeproof-run-{name}" for name in ("dead", "being-made", "half-made")}
    for folder in (*made.values(), other := tmp_path / "other"):
        folder.mkdir()
    for folder in (made["dead"], other):
        (folder / "owned").touch()
    (link := tmp_path / "placeproof-run-link").symlink_to(other)
    for folder in (made["half-made"], live.path):
        os.utime(folder, (time.time() - 3600,) * 2)
    rundir.sweep()
    assert set(tmp_path.iterdir()) == {live.path, made["being-made"], other, link}
    assert list(other.iterdir()) == [other / "owned"]
    live.remove()


@pytest.fixture
def unprivileged():
    """A sandbox, and the arguments that run the command in it as a user who is not root."""
    # Other users cannot enter pytest's own temporary folders.
    with tempfile.TemporaryDirectory() as name, closing(Sandbox(root := Path(name))) as sandbox:
        if os.getuid():
            yield sandbox, {}
            return
        for folder in (root, *root.iterdir()):
            os.chown(folder, NOBODY, NOBODY)
        keys = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        sandbox.env["PYTHONPATH"] = os.pathsep.join(path for path in sys.path if _holds_packages(path))
        # This interpreter may be in root's home. The system's can use its packages, if it is the same minor.
        for python in (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"):
            probe = ["/bin/sh", "-c", '"$0" -c "import placeproof.cli, pydantic_core"', python]
            if subprocess.run(probe, env=sandbox.env, cwd=root, capture_output=True, **keys).returncode == 0:
                yield sandbox, keys | {"command": [python, "-m", "placeproof"]}
                return
        pytest.skip("no other user may run this Python, or read this checkout")


def _holds_packages(path):
    return path.endswith("site-packages") or Path(path, "placeproof", "py.typed").exists()


def test_a_user_who_is_not_root_and_a_read_only_cache(unprivileged, monkeypatch):
    sandbox, keys = unprivileged
    for name, path in real_programs().items():  # the originals may be in root's home too
        (sandbox.bin / name).unlink()
        shutil.copy(path, sandbox.bin / name)
    monkeypatch.setenv("PLACEPROOF_BIN_DIR", str(sandbox.bin))
    with Channel() as channel:
        sandbox.fetch_from(channel.address)
        first = sandbox.start(**keys)
        assert first.child("kube-apiserver").uids().effective != 0
        assert first.end().summary == {"passed": 1}, first.said

        for folder in (sandbox.cache, *sandbox.cache.glob("*/")):
            folder.chmod(0o555)
        assert sandbox.run(**keys).summary == {"passed": 1}
        other = sandbox.run(env={"PLACEPROOF_KUBERNETES": "1.33"}, **keys)
        assert other.status == 3
        assert f"cannot store kubernetes-server 1.33.4 in {sandbox.cache}: Permission denied" in other.said
