"""The HTTP endpoint that a scheduler calls as its extender."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from io import BufferedIOBase
from typing import Any

from placeproof.data import Json
from placeproof.scheduler.loopback import HttpRequest, LoopbackServer, reply


class Extender(LoopbackServer):
    def __init__(self, verbs: Mapping[str, Callable[[Json], Any]]) -> None:
        self._verbs = verbs
        super().__init__()

    def answer(self, request: HttpRequest, stream: BufferedIOBase) -> bytes:
        verb = self._verbs[request.target.removeprefix("/")]
        return reply(json.dumps(verb(json.loads(request.body))).encode())
