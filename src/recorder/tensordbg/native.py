"""The recorder's C library, which measures tensors in memory. native/summary.h is the other side."""

from __future__ import annotations

import ctypes
import functools
import math
import os
import struct
from collections.abc import Sequence

from tensordbg.format import DATUM_HEAD, DTYPES, SKETCH_SIZE, SUMMARY_HEAD

BLOCK, SIGN_WINDOWS, MAX_RANK, LONGEST_SUMMARY, MOST_INPUT_BYTES = 1024, 64, 64, 1024, 1 << 16
MEASURES = struct.Struct(f"<6Q4dQ{SKETCH_SIZE}f")
OUTPUT = struct.Struct("3xBIIIPLL")  # slot, site, segment, position, address, the trace's start, bytes of inputs

# PyDLL keeps the interpreter's lock, which most calls are too short to be worth releasing.
library = ctypes.PyDLL(os.path.join(os.path.dirname(__file__), "libsummary.so"))
library.td_summary_dtype.restype = ctypes.c_void_p
library.td_summary_checksum.restype = ctypes.c_uint32
library.td_summary_checksum.argtypes = [ctypes.c_char_p, ctypes.c_size_t]
library.td_sketch_plan.argtypes = [ctypes.c_uint64] + [ctypes.c_void_p] * 3


class Layout:
    """How a tensor lies in memory from its first element on. Strides count elements, and none is negative."""

    __slots__ = "dtype dims strides item_size size nbytes span is_float sketch_bytes encoded origin".split()

    def __init__(self, dtype: str, item_size: int, dims: Sequence[int], strides: Sequence[int] | None = None) -> None:
        if dtype not in DTYPES or len(dims) > MAX_RANK:
            raise ValueError(f"cannot measure a tensor of {dtype} with {len(dims)} axes")
        self.dtype, self.item_size, self.dims = dtype, item_size, tuple(dims)
        self.strides = tuple(row_major_strides(dims) if strides is None else strides)
        axes = list(zip(self.dims, self.strides))
        self.origin: object = None  # the framework's own dtype, for whoever caches layouts
        self.size = math.prod(dims)
        self.nbytes = self.size * item_size
        self.span = (1 + sum((length - 1) * stride for length, stride in axes)) * item_size if self.size else 0
        self.is_float = "float" in dtype or "complex" in dtype
        self.sketch_bytes = 4 * min(self.size, SKETCH_SIZE)
        head = struct.pack("<QII", library.td_summary_dtype(dtype.encode()), DTYPES.index(dtype), len(dims))
        self.encoded = head + b"".join(struct.pack("<qq", *axis) for axis in axes)

    @property
    def is_row_major(self) -> bool:
        wanted = row_major_strides(self.dims)
        return all(length == 1 or a == b for length, a, b in zip(self.dims, self.strides, wanted))


def row_major_strides(dims: Sequence[int]) -> list[int]:
    return [math.prod(dims[axis + 1 :]) for axis in range(len(dims))]


class Summariser:
    """Makes summaries: a datum's bytes from its dtype to its sketch. One thread at a time may use it."""

    def __init__(self) -> None:
        self._out = ctypes.create_string_buffer(LONGEST_SUMMARY)
        self._address = ctypes.c_void_p()
        self._summarise = library.td_summarise

    def measure(self, layout: Layout, address: int) -> bytes:
        self._address.value = address
        return self._out[: self._summarise(layout.encoded, self._address, self._out)]  # type: ignore[return-value]

    def encode(self, layout: Layout, measures: bytes | None) -> bytes:
        """From MEASURES made elsewhere, or with None for a tensor that was not measured."""
        length = library.td_summary_encode(layout.encoded, measures, self._out)
        return self._out.raw[:length]


class RecordBatch:
    """Makes the watch datums of many tensors, which have no inputs, in one call."""

    def __init__(self, sites_and_layouts: Sequence[tuple[int, Layout]]) -> None:
        self._count = count = len(sites_and_layouts)
        self._sites = (ctypes.c_uint32 * count)(*(site for site, _ in sites_and_layouts))
        self._layouts = (ctypes.c_char_p * count)(*(layout.encoded for _, layout in sites_and_layouts))
        self._pack_addresses = struct.Struct(f"{count}P").pack
        self._out = ctypes.create_string_buffer(count * (DATUM_HEAD.size + LONGEST_SUMMARY))

    def measure(self, addresses: Sequence[int], flags: int, time: int) -> bytes | None:
        """None if one of them is bad, or has no memory."""
        head, packed = DATUM_HEAD.pack(0, 0, flags, 0, time), self._pack_addresses(*addresses)
        length = library.td_summarise_all(self._count, self._sites, self._layouts, packed, head, self._out)
        return ctypes.string_at(self._out, length) if length >= 0 else None


def health(layout: Layout, address: int) -> int:
    return library.td_summary_health(layout.encoded, ctypes.c_void_p(address)) if layout.is_float else 0


def checksum(data: bytes) -> int:
    return library.td_summary_checksum(data, len(data))


@functools.lru_cache(maxsize=4096)
def _encoded_dims(dims: tuple[int, ...]) -> bytes:
    out = bytearray()
    for length in dims:
        while length >= 0x80:
            out.append(length & 0x7F | 0x80)
            length >>= 7
        out.append(length)
    return bytes(out)


def reshaped(summary: bytes, old: tuple[int, ...], new: tuple[int, ...]) -> bytes:
    if old == new:
        return summary
    rest = summary[SUMMARY_HEAD.size + len(_encoded_dims(old)) :]
    return bytes([summary[0], len(new)]) + summary[2 : SUMMARY_HEAD.size] + _encoded_dims(new) + rest
