"""A trace's files: checksummed blocks that are only ever appended."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import time
from collections.abc import Mapping

from tensordbg import native
from tensordbg.format import FILE_HEADER, FRAME


class BlockFile:
    """Blocks wait in memory until flush(), which makes the file if need be."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.size = len(FILE_HEADER)
        self._waiting: list[bytes] = []
        self._written = 0
        self._descriptor: int | None = None
        self.was_made = False

    @property
    def waiting_bytes(self) -> int:
        return self.size - self._written

    def append(self, kind: bytes, *payload: bytes) -> int:
        """Returns the block's offset."""
        body, offset = b"".join((kind, *payload)), self.size
        self._waiting += FRAME.pack(len(body), native.checksum(body)), body
        self.size += FRAME.size + len(body)
        return offset

    def append_json(self, kind: bytes, fields: Mapping[str, object]) -> None:
        self.append(kind, json.dumps(fields, separators=(",", ":"), ensure_ascii=False).encode(errors="replace"))

    def flush(self) -> None:
        """After a failure the file holds whole blocks, and those that waited are lost."""
        if not self._waiting:
            return
        data = memoryview(b"".join(self._waiting if self._written else [FILE_HEADER, *self._waiting]))
        self._waiting = []
        if self._descriptor is None:
            self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
            self.was_made = True
        try:
            while data:
                data = data[os.write(self._descriptor, data) :]
        except OSError:
            os.ftruncate(self._descriptor, self._written)
            self.size = self._written or len(FILE_HEADER)
            raise
        self._written = self.size

    def close(self) -> None:
        self._waiting = []
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def touch(path: str) -> None:
    with contextlib.suppress(OSError), open(path, "ab"):
        pass


def free_process_folder(trace: str) -> str:
    """Containers share host names and process ids, and one process may record two frameworks."""
    return os.path.join(trace, f"{socket.gethostname()}-{os.getpid()}-{os.urandom(3).hex()}")


def holds_other_than_running_ranks(trace: str) -> bool:
    """The ranks of one job each enter `tensordbg.record` with the same folder, within moments of one another."""
    entries = list(os.scandir(trace))
    if "RANK" not in os.environ and "SLURM_PROCID" not in os.environ:
        return bool(entries)
    recently = time.time() - 600
    return any(not os.path.exists(os.path.join(e.path, "reserve")) or e.stat().st_mtime < recently for e in entries)
