"""Every test here runs with --keep, so that all share two clusters: one with workers and one without."""

import pytest

from placeproof import tools
from placeproof.controlplane.kind import KindPlane, docker, lifecycle, records
from placeproof.options import Options
from placeproof.pools import read_cluster
from support.kind import WORKERS, shape_of


@pytest.fixture(scope="package", autouse=True)
def kept_clusters(tmp_path_factory):
    """A cache of the tests' own, so that they never adopt or remove a developer's kept cluster."""
    daemon, cache = docker.daemon(), tmp_path_factory.mktemp("cache")
    lifecycle.program()
    for record in tools.cache_dir().glob("*/checked.json"):
        (cache / record.parent.name).symlink_to(record.parent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLACEPROOF_CACHE_DIR", str(cache))
        patch.setenv("PLACEPROOF_BACKEND", "kind")
        patch.setenv("PLACEPROOF_KEEP", "1")
        patch.setenv("KUBECONFIG", str(users_kubeconfig := cache / "config"))
        yield
        folders = list(records.home().glob("placeproof-*"))
        for folder in folders:
            records.Lease(folder, daemon).remove()
        assert [state for folder in folders for state in docker.node_states(folder.name)] == []
        assert not users_kubeconfig.exists()


@pytest.fixture(scope="module")
def plane():
    plane = KindPlane(shape_of(WORKERS), Options.resolve())
    try:
        for node in read_cluster(str(WORKERS)).nodes:
            plane.configure_worker(node)
        yield plane
    finally:
        plane.close()
