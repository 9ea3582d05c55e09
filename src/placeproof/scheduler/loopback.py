"""A small HTTP server on loopback, which answers only this run's schedulers."""

from __future__ import annotations

import math
import secrets
import socket
import socketserver
import struct
import threading
from io import BufferedIOBase
from typing import Any, NamedTuple

from placeproof.limits import timeout_seconds

_LONGEST_LINE = 2000


class HttpRequest(NamedTuple):
    method: str
    target: str  # the path and the query, after the secret prefix
    body: bytes


def reply(body: bytes, status: int = 200) -> bytes:
    head = b"HTTP/1.1 %d .\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % (status, len(body)) + body


class LoopbackServer(socketserver.ThreadingTCPServer):
    """It speaks just the HTTP that Go's client sends, as every probe waits on it and http.server is slow."""

    daemon_threads = True
    block_on_close = False
    request_queue_size = 128  # a scheduler opens some twenty connections at once

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        # Other users of the machine can reach loopback, and must not be able to forge a verdict.
        self.prefix = f"/{secrets.token_hex(16)}"
        self.port: int = self.server_address[1]
        self._open = True
        threading.Thread(target=self._serve, daemon=True).start()

    def answer(self, request: HttpRequest, stream: BufferedIOBase) -> bytes:
        """Return the whole response. A server that keeps the connection for later writes to `stream`."""
        raise NotImplementedError

    def close(self) -> None:
        self._open = False
        try:
            socket.create_connection(("127.0.0.1", self.port), timeout=1).close()  # wakes `_serve`
        except OSError:
            return

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The scheduler reports a broken call as SchedulerError, and that is where it is raised."""

    def _serve(self) -> None:
        with self:
            while self._open:
                self.handle_request()


class _Connection(socketserver.StreamRequestHandler):
    server: LoopbackServer
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # A scheduler that has stalled must not hold up a write for ever. Reads may wait as long as they like.
        seconds = struct.pack("ll", math.ceil(timeout_seconds()), 0)
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, seconds)
        while request := self._read():
            self.wfile.write(self.server.answer(request, self.wfile))

    def _read(self) -> HttpRequest | None:
        """Return None at the end of the connection, or for a request without the secret."""
        method, _, rest = self.rfile.readline(_LONGEST_LINE).decode("latin-1").partition(" ")
        if not rest.startswith(self.server.prefix):
            return None
        length = 0
        while line := self.rfile.readline().strip():
            name, _, value = line.partition(b":")
            if name.lower() == b"content-length":
                length = int(value)
        target = rest.removeprefix(self.server.prefix).rpartition(" ")[0]
        return HttpRequest(method, target, self.rfile.read(length))
