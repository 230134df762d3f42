"""A connection to the debugger's socket in the trace's folder."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import struct
import threading
from collections.abc import Iterator
from typing import Any

_REPLY_HEAD = struct.Struct("<II")  # whether it is a refusal, length


class Channel:
    def __init__(self, trace_folder: str, process: str, purpose: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        self._sending, self._owner = threading.Lock(), os.getpid()
        self._socket.settimeout(None)  # the program may have set a default
        folder = os.open(trace_folder, os.O_PATH)
        try:
            self._socket.connect(f"/proc/self/fd/{folder}/live")  # the whole path may be too long for a socket
            self.send({"process": process, "purpose": purpose})
        except OSError:
            self.close()
            raise
        finally:
            os.close(folder)

    def send(self, message: dict[str, Any]) -> None:
        with self._sending:
            self._socket.sendall(json.dumps(message).encode() + b"\n", socket.MSG_NOSIGNAL)

    def reply(self, payload: bytes | memoryview, refused: bool = False) -> None:
        self._socket.sendall(_REPLY_HEAD.pack(refused, len(payload)), socket.MSG_NOSIGNAL)
        self._socket.sendall(payload, socket.MSG_NOSIGNAL)

    def messages(self) -> Iterator[dict[str, Any]]:
        """Until the debugger has gone. A file object would keep the socket open in a forked child."""
        rest = b""
        while data := self._socket.recv(1 << 16):
            *lines, rest = (rest + data).split(b"\n")
            yield from map(json.loads, lines)

    def close(self) -> None:
        """A forked child leaves the connection to its parent."""
        if os.getpid() == self._owner:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
