"""The HTTP endpoint that a scheduler calls as its extender."""

from __future__ import annotations

import json
import secrets
import socket
import socketserver
import threading
from collections.abc import Callable, Mapping
from typing import Any

from placeproof.data import Json


class Extender(socketserver.ThreadingTCPServer):
    """Speaks just the HTTP that Go's client sends: every probe waits on it, and http.server is slow."""

    daemon_threads = True
    block_on_close = False

    def __init__(self, verbs: Mapping[str, Callable[[Json], Any]]) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        # Other users of the machine can reach loopback, and must not be able to forge a verdict.
        self.prefix = f"/{secrets.token_hex(16)}"
        self.routes = {
            f"POST {self.prefix}/{verb} HTTP/1.1\r\n".encode(): call for verb, call in verbs.items()
        }
        self.port: int = self.server_address[1]
        self._open = True
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        with self:
            while self._open:
                self.handle_request()

    def close(self) -> None:
        self._open = False
        try:
            socket.create_connection(("127.0.0.1", self.port), timeout=1).close()  # wakes `_serve`
        except OSError:
            return

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The scheduler reports a broken call as SchedulerError, and that is where it is raised."""


class _Connection(socketserver.StreamRequestHandler):
    server: Extender
    disable_nagle_algorithm = True

    def handle(self) -> None:
        while call := self.server.routes.get(self.rfile.readline(200)):
            length = 0
            while line := self.rfile.readline().strip():
                name, _, value = line.partition(b":")
                length = int(value) if name.lower() == b"content-length" else length
            body = json.dumps(call(json.loads(self.rfile.read(length)))).encode()
            head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
            self.wfile.write(head % len(body) + body)
