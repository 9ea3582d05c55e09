"""Who may adopt or remove a cluster. Here a cluster is a file, and docker and kind are scripts."""

import os

import pytest

from placeproof import progress
from placeproof.controlplane.base import Shape
from placeproof.controlplane.kind import KindPlane, records
from placeproof.errors import ClusterError
from placeproof.options import Options
from support.kind import program

DOCKER = """
case $1 in
  info) echo linux here ;;
  image) echo sha256:1 ;;
  ps) [ ! -e "$CLUSTERS/${4##*=}" ] || echo running ;;
esac
"""
KIND = """
case $1 in
  create) touch "$CLUSTERS/${3#*=}"; echo 'ERROR: no room' >&2; exit 1 ;;
  delete) [ -z "$STUCK" ] && rm -f "$CLUSTERS/${3#*=}" ;;
esac
"""


@pytest.fixture
def clusters(tmp_path, monkeypatch):
    (folder := tmp_path / "clusters").mkdir()
    program(tmp_path / "docker", DOCKER)
    program(tmp_path / "kind", KIND)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PLACEPROOF_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("CLUSTERS", str(folder))
    return folder


def made(clusters, kept_for=None, *, daemon="here", in_use=False):
    lease = records.Lease.new(daemon)
    (clusters / lease.name).touch()
    lease.record(kept_for)
    if not in_use:
        lease.release()
    return lease


def names(folder):
    return {path.name for path in folder.glob("placeproof-*")}


def test_a_sweep_removes_only_what_a_killed_run_left(clusters):
    made(clusters)
    (clusters / made(clusters, "deleted by its user").name).unlink()
    spared = [made(clusters, in_use=True), made(clusters, "key"), made(clusters, daemon="elsewhere")]
    (clusters / "placeproof-0123456789").touch()  # it has no record
    records.sweep("here")
    assert names(records.home()) == {lease.name for lease in spared}
    assert names(clusters) == {"placeproof-0123456789", *(lease.name for lease in spared)}


def test_a_kept_cluster_goes_to_one_run_of_its_shape(clusters):
    kept = made(clusters, "key")
    assert records.adopt("here", "other key") is None
    assert records.adopt("elsewhere", "key") is None
    adopted = records.adopt("here", "key")
    assert adopted.name == kept.name
    assert records.adopt("here", "key") is None
    adopted.release()  # as when its run is killed
    records.sweep("here")
    assert names(clusters) == set()


def test_a_cluster_that_will_not_go_is_tried_again(clusters, monkeypatch):
    monkeypatch.setattr(progress, "write", (said := []).append)
    lease = made(clusters, in_use=True)
    monkeypatch.setenv("STUCK", "1")
    lease.remove()
    assert f"delete cluster --name {lease.name}" in said[-1]
    monkeypatch.delenv("STUCK")
    records.sweep("here")
    assert names(clusters) == names(records.home()) == set()


def test_a_failed_start_says_why_and_leaves_nothing_even_with_keep(clusters, monkeypatch, capfd):
    monkeypatch.chdir(clusters)
    with pytest.raises(ClusterError, match=r"(?s)could not create a cluster from own:1.*ERROR: no room"):
        KindPlane(Shape("1.34"), Options(kind_image="own:1", keep=True))
    assert list(clusters.iterdir()) == []
    assert names(records.home()) == set()
    assert capfd.readouterr().out == ""
