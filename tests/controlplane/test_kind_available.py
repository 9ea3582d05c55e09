"""What the kind backend says when it cannot run. Nothing here needs Docker."""

import shutil
import sys

import pytest

from placeproof import progress, tools
from placeproof.controlplane import Backends
from placeproof.controlplane.base import Shape
from placeproof.controlplane.embedded import binaries
from placeproof.controlplane.kind import KindPlane, check_available
from placeproof.errors import ClusterError
from placeproof.options import Options
from placeproof.pools import read_cluster
from support.kind import WORKERS, program

WORKING = '[ "$1" = info ] && echo linux daemon-1'


@pytest.fixture
def path(tmp_path, monkeypatch):
    """The only folder on PATH."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLACEPROOF_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path


@pytest.fixture
def no_embedded(monkeypatch):
    def locate(*_):
        raise tools.Unavailable("its programs are built for Linux only")

    monkeypatch.setattr(binaries, "locate", locate)


def test_no_docker(path):
    with pytest.raises(ClusterError, match=r"no docker on PATH\n  Install Docker") as caught:
        KindPlane(Shape("1.34"), Options())
    assert caught.value.exit_code == 3


@pytest.mark.skipif(not shutil.which("docker"), reason="needs the Docker client")
def test_a_stopped_daemon(tmp_path, monkeypatch):
    monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/d")
    with pytest.raises(ClusterError, match=r"daemon cannot be reached: .+\n  Start Docker"):
        check_available()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo permission denied >&2; exit 1", "cannot be reached: permission denied"),
        ("echo ' '; echo is it running >&2", "cannot be reached: is it running"),
        ("echo windows daemon-1", "Switch it to Linux containers"),
        ("while :; do :; done", "'docker info' gave no answer in 0.5 s"),
    ],
)
def test_a_daemon_that_will_not_do(path, monkeypatch, script, message):
    if "while" in script:
        monkeypatch.setenv("PLACEPROOF_TIMEOUT", "0.5")
    program(path / "docker", script)
    with pytest.raises(ClusterError, match=message):
        check_available()


def test_no_extra(path, monkeypatch):
    program(path / "docker", WORKING)
    monkeypatch.setitem(sys.modules, "pytest_kind", None)
    with pytest.raises(ClusterError, match="pip install pytest-kind"):
        check_available()


def test_a_missing_image_is_tried_once_and_starts_nothing(path):
    program(path / "docker", f'echo "$1" >>{path}/calls; {WORKING} || {{ echo not found >&2; exit 1; }}')
    with pytest.raises(ClusterError, match=r"node image kindest/node:v1.31.14: not found\n.*--kind-image"):
        KindPlane(Shape("1.31"), Options())
    assert (path / "calls").read_text().split() == ["info", "image", "pull"]


def test_auto_prefers_embedded(path, monkeypatch):
    program(path / "docker", WORKING)
    monkeypatch.setattr(binaries, "locate", lambda *_: {})
    assert Backends(Options()).shape(read_cluster(str(WORKERS))).workers == set()


def test_auto_falls_back_on_kind_and_says_so(path, no_embedded, monkeypatch):
    program(path / "docker", WORKING)
    monkeypatch.setattr(progress, "write", (said := []).append)
    shape = Backends(Options()).shape(read_cluster(str(WORKERS)))
    assert shape.workers == {"general-1", "spot-1", "accelerator-1"}
    assert "using kind, because the embedded backend cannot run" in said[0]


def test_auto_says_what_to_install(path, no_embedded):
    with pytest.raises(ClusterError, match=r"(?s)embedded: its programs.*kind: .*Install Docker"):
        Backends(Options()).shape(read_cluster(str(WORKERS)))
