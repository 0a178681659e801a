"""Messages over a worker's socket. Whenever it has to wait, it calls `watch`."""

import socket
from collections.abc import Callable
from typing import Any

from grader.runner.protocol import LENGTH, frame

Watch = Callable[[], None]


class TooLarge(Exception):
    pass


class Connection:
    def __init__(self, connection: socket.socket, tick: float, largest: float) -> None:
        connection.settimeout(tick)
        self._socket = connection
        self._largest = largest
        self._unread = bytearray()

    def send(self, message: Any, watch: Watch) -> None:
        rest = memoryview(frame(message))
        while rest:
            try:
                rest = rest[self._socket.send(rest) :]
            except TimeoutError:
                watch()

    def receive(self, watch: Watch) -> bytes:
        """Raises EOFError if the worker has gone."""
        size: int = LENGTH.unpack(self._read(LENGTH.size, watch))[0]
        if size > self._largest:
            raise TooLarge
        return self._read(size, watch)

    def _read(self, size: int, watch: Watch) -> bytes:
        chunks = 0
        while len(self._unread) < size:
            try:
                chunk = self._socket.recv(1 << 16)
            except TimeoutError:
                watch()
                continue
            if not chunk:
                raise EOFError
            self._unread += chunk
            chunks += 1
            if chunks % 64 == 0:  # A slow trickle must not stop the clock.
                watch()
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data
