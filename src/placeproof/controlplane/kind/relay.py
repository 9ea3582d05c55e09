"""Carries connections from a node's loopback to a port on this process's loopback.

A node cannot connect to the host: Docker's gateway is the host only on rootful Linux. So relay.pl runs
in the node, and the two ends exchange frames over its standard input and output. A frame is a
connection's number, a length, and that many bytes. A connection opens with its first bytes, and an empty
frame closes it; the node's end always sends one, last. Number 0 announces the port in the node.
"""

from __future__ import annotations

import contextlib
import socket
import struct
import threading
from pathlib import Path
from typing import IO

_HEADER = struct.Struct("!II")


def command() -> list[str]:
    return ["perl", "-e", Path(__file__).with_name("relay.pl").read_text()]


class Relay:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes], port: int) -> None:
        self.port_in_node: int | None = None
        self._incoming = incoming
        self._outgoing = outgoing
        self._port = port
        self._writing = threading.Lock()
        self._connections: dict[int, socket.socket | None] = {}
        threading.Thread(target=self._receive, daemon=True).start()

    def _receive(self) -> None:
        with self._incoming:
            while len(header := self._incoming.read(_HEADER.size)) == _HEADER.size:
                number, size = _HEADER.unpack(header)
                data = self._incoming.read(size)
                if number == 0:
                    self.port_in_node = int(data)
                elif data:
                    self._deliver(number, data)
                else:
                    self._drop(number)
        for number in list(self._connections):
            self._drop(number)

    def _deliver(self, number: int, data: bytes) -> None:
        if number not in self._connections:
            connection = self._connect()
            self._connections[number] = connection
            threading.Thread(target=self._answer, args=(number, connection), daemon=True).start()
        connection = self._connections[number]
        if connection:
            with contextlib.suppress(OSError):  # its reader sees the same error, and says so
                connection.sendall(data)

    def _connect(self) -> socket.socket | None:
        try:
            connection = socket.create_connection(("127.0.0.1", self._port), timeout=None)
        except OSError:
            return None
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def _drop(self, number: int) -> None:
        connection = self._connections.pop(number, None)
        if connection:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)  # closing alone would not wake its reader
            connection.close()

    def _answer(self, number: int, connection: socket.socket | None) -> None:
        with contextlib.suppress(OSError):
            while connection and (data := connection.recv(65536)):
                self._send(number, data)
        self._send(number, b"")

    def _send(self, number: int, data: bytes) -> None:
        # If the relay has ended, the plane's check reports it.
        with self._writing, contextlib.suppress(OSError, ValueError):
            self._outgoing.write(_HEADER.pack(number, len(data)) + data)
            self._outgoing.flush()
