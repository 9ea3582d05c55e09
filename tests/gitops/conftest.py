import pytest

from placeproof.gitops import downloads
from support.chart_server import ChartServer
from support.layers import Repository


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
