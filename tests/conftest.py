import sys

import pytest

from placeproof import progress
from placeproof.engine.suite import load_cases
from placeproof.gitops import downloads
from placeproof.plugin import run_of
from placeproof.pools import read_cluster
from support import CLUSTER, ask, command, policy, world_of, write
from support.chart_server import ChartServer
from support.layers import Repository


def pytest_addoption(parser):
    parser.addoption("--backwards", action="store_true", help="run the tests last to first")


def pytest_collection_modifyitems(config, items):
    """No test may depend on another's order, and this shows it."""
    if config.getoption("backwards"):
        items.reverse()


@pytest.fixture(scope="session", autouse=True)
def engine(pytestconfig):
    """The run's one engine, which the `placeproof` fixture uses too. Tests share its control planes."""
    run = run_of(pytestconfig)
    progress.write = lambda line: print(line, file=sys.stderr)  # captured, and shown only on failure
    command.shared_engine = run.engine
    return run.engine


@pytest.fixture
def findings(engine, tmp_path):
    """Runs a policy, given as the keys of `support.policy`, and returns a Finding for each test."""

    def run(**keys):
        return [engine.run(case) for case in load_cases(write(tmp_path / "a.policy.yaml", policy(**keys)))]

    return run


@pytest.fixture
def where(engine):
    """The verdicts for some objects, on a cluster as it is."""

    def verdicts(*objects, cluster=CLUSTER, **wanted):
        world = world_of(objects, read_cluster(cluster))
        return ask(engine, world.cluster, world.pods, **wanted)

    return verdicts


@pytest.fixture
def repository(tmp_path):
    """A folder with room around it, for paths that lead outside."""
    return Repository(tmp_path / "repository")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A repository of charts, with an empty cache of downloads. The programs stay where they are."""
    monkeypatch.setattr(downloads, "folder", lambda: tmp_path / "fetched")
    started = ChartServer()
    yield started
    started.close()
