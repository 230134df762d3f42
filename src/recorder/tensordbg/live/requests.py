"""The debugger's requests for values. It asks for a tensor by its dtype, shape and hash."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from tensordbg import format as fmt
from tensordbg.native import Layout

GONE = "it is gone: the job has freed or overwritten it"


def hash_in(summary: bytes) -> int | None:
    return fmt.SUMMARY_HEAD.unpack_from(summary)[-1] if summary and summary[fmt.MEASURED_AT] else None


def wanted(request: dict[str, Any]) -> tuple[str, tuple[int, ...], int]:
    return request["dtype"], tuple(request["shape"]), int(request["hash"], 16)


def answer(request: dict[str, Any], layout: Layout, read: Callable[[int, int], memoryview]) -> bytes | memoryview:
    """Without a range, the strides. With one, those bytes of the memory that they span."""
    if "length" not in request:
        return json.dumps(layout.strides).encode()
    if tuple(request["strides"]) != layout.strides:
        raise LookupError(GONE)
    first, length = request["offset"], request["length"]
    if not 0 <= first <= first + length <= layout.span:
        raise LookupError("the range lies outside the tensor")
    return read(first, length)
