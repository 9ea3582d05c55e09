"""The first use: whatever goes wrong, the cache holds whole, checked programs or none."""

import os
import resource

import pytest

from support.channel import ETCD, SERVER

BOTH = [f"{ETCD}-0.tar.bz2", f"{SERVER}-0.tar.bz2"]


def refused(sandbox, *texts, **keys):
    run = sandbox.run(**keys)
    assert (run.status, run.summary) == (3, {"error": 1}), run.said
    for text in texts:
        assert text in run.said
    assert sandbox.litter() == []
    assert not list(sandbox.cache.glob("*/checked.json"))
    return run


def test_four_first_runs_at_once_download_once(sandbox, channel):
    channel.flowing.clear()
    runs = [sandbox.start() for _ in range(4)]
    runs[0].wait_for(lambda: sum("waiting for another run" in run.said for run in runs) == 3, "queueing")
    channel.flowing.set()
    assert [run.end().summary for run in runs] == [{"passed": 1}] * 4
    assert channel.downloads() == BOTH
    assert sandbox.litter() == []


def test_a_cached_copy_works_offline_and_a_damaged_one_is_fetched_again(sandbox, channel, dead_address):
    offline = {"PLACEPROOF_CHANNEL": f"http://{dead_address}/mirror"}
    first = sandbox.run()
    assert first.summary == {"passed": 1}
    assert f"fetching etcd 3.4.16 from {channel.address}" in first.said

    # A CI cache restores the content with new times. A killed run can have been fetching anything.
    os.utime(etcd := sandbox.cache / ETCD / "etcd", (0, 0))
    (sandbox.cache / "kubernetes-helm-3.0.0.partial" / "ready").mkdir(parents=True)
    (sandbox.cache / "kubernetes-helm-3.0.0.lock").touch()
    assert sandbox.run(env=offline).summary == {"passed": 1}
    assert sandbox.litter() == []

    etcd.write_bytes(etcd.read_bytes()[::-1])
    (sandbox.cache / SERVER / "kube-scheduler").unlink()
    again = sandbox.run()
    assert again.summary == {"passed": 1}
    assert again.said.count("the cached copy is damaged") == 2
    assert channel.downloads() == sorted(BOTH * 2)


def test_no_network(sandbox, dead_address):
    sandbox.fetch_from(f"http://someone:hunter2@{dead_address}/t/hunter3/mirror")
    run = refused(sandbox, "cannot fetch kubernetes-server", "Check the network")
    assert "hunter" not in run.said


def test_a_wrong_checksum(sandbox, channel):
    channel.index[f"{SERVER}-0.tar.bz2"]["sha256"] = "0" * 64
    channel.publish()
    refused(sandbox, "does not match the channel's SHA-256")


def test_an_archive_cut_short(sandbox, channel):
    channel.files[f"{SERVER}-0.tar.bz2"] = channel.files[f"{SERVER}-0.tar.bz2"][:200_000]
    refused(sandbox, "cannot fetch kubernetes-server")


def test_a_mirror_without_the_package(sandbox, channel):
    del channel.index[f"{SERVER}-0.tar.bz2"]
    channel.publish()
    refused(sandbox, "it has no build for linux-")


def test_a_package_without_the_program(sandbox, channel):
    channel.add(SERVER, {"bin/kube-apiserver": b""})
    refused(sandbox, "has no program kube-scheduler")


def test_a_stalled_transfer(sandbox, channel):
    channel.flowing.clear()
    refused(sandbox, "nothing arrived for 2 s", env={"PLACEPROOF_TIMEOUT": "2"})


def test_the_download_goes_through_the_proxy(sandbox, proxy, dead_address):
    sandbox.fetch_from(f"https://{dead_address}/mirror")
    refused(sandbox, "HTTPS_PROXY", env={"HTTPS_PROXY": proxy.address})
    assert set(proxy.requests) == {f"CONNECT {dead_address} HTTP/1.1"}


@pytest.mark.usefixtures("channel")
def test_a_full_cache(sandbox):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    env = {"PYTHONDONTWRITEBYTECODE": "1"}
    refused(sandbox, f"the free space in {sandbox.cache}", env=env, preexec_fn=limit)


@pytest.mark.usefixtures("channel")
def test_a_cache_that_cannot_be_made(sandbox):
    sandbox.cache.write_text("a file is in the way")
    refused(sandbox, "cannot store kubernetes-server", "PLACEPROOF_CACHE_DIR")
