import socket
from contextlib import closing

import pytest

from support.channel import Channel, Listener
from support.faults import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    with closing(Sandbox(tmp_path)) as made:
        yield made


@pytest.fixture
def channel(sandbox):
    """With it, the sandbox starts from an empty cache."""
    with Channel() as server:
        sandbox.fetch_from(server.address)
        yield server


@pytest.fixture
def proxy():
    with Listener() as server:
        yield server


@pytest.fixture
def dead_address():
    """A port that is held, so that nothing else can take it, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
