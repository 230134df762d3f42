"""Measures a tensor on an NVIDIA GPU with one kernel, that of measure.cu."""

from __future__ import annotations

import ctypes
import functools
import math
import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from tensordbg.format import NAN, NEG_INF, POS_INF, SKETCH_SIZE
from tensordbg.native import BLOCK, MEASURES, Layout
from tensordbg.pytorch.device.cuda_driver import CudaDriver, CudaError
from tensordbg.pytorch.device.torch_meter import Measurement, within_float32
from tensordbg.pytorch.tensors import layout_of

THREADS, MOST_BLOCKS, MOST_AXES, ROWS_A_PAGE = 256, 1024, 8, 1024
_ROW = struct.Struct(f"<10Q3d{SKETCH_SIZE}d")
_SPECIALS, _ADDRESSES, _DOUBLE = struct.Struct("<3Q"), struct.Struct("<3Q"), struct.Struct("<d")
_FIRST_NAN, _FIRST_INF, _CENTRE = 8, 9, 12
_ONES = 2**64 - 1
_SOURCE = Path(__file__).with_name("measure.cu")

# What an element is read as, what it is compared as, and what makes the one of the other.
_TYPES = {
    "float16": ("unsigned short", "float", "from_float16"),
    "bfloat16": ("unsigned short", "float", "from_bfloat16"),
    "float32": ("unsigned", "float", "from_float32"),
    "float64": ("u64", "double", "from_float64"),
    "bool": ("unsigned char", "float", "(float)"),
    "uint8": ("unsigned char", "float", "(float)"),
    "int8": ("signed char", "float", "(float)"),
    "int16": ("short", "float", "(float)"),
    "int32": ("int", "double", "(double)"),
    "int64": ("long long", "double", "(double)"),
}


def source_for(dtype: str) -> str:
    definitions = zip(("ELEMENT", "REAL", "DECODE"), _TYPES[dtype])
    return "".join(f"#define {name} {value}\n" for name, value in definitions) + _SOURCE.read_text("utf-8")


@functools.lru_cache(maxsize=4096)
def _geometry(layout: Layout, in_any_order: bool) -> tuple[int, bytes] | None:
    """The blocks to launch and the end of a `struct work`, or None if the kernel cannot read such a tensor."""
    axes = [(stride, length) for length, stride in zip(layout.dims, layout.strides) if length > 1][::-1]
    merged: list[list[int]] = []
    for stride, length in sorted(axis for axis in axes if axis[0]) if in_any_order else axes:
        if merged and math.prod(merged[-1]) == stride:
            merged[-1][0] *= length
        else:
            merged.append([length, stride])
    if layout.dtype not in _TYPES or len(merged) > MOST_AXES:
        return None
    size = math.prod(length for length, _ in merged)
    words = [size, len(merged), *(number for axis in merged for number in axis)]
    blocks = min(MOST_BLOCKS, math.ceil(size / (BLOCK * THREADS // SKETCH_SIZE)))
    return blocks, struct.pack(f"<{len(words)}Q", *words)


def _from_ordered(key: int) -> float:
    return _DOUBLE.unpack((key ^ (1 << 63 if key >> 63 else _ONES)).to_bytes(8, "little"))[0]


class _Page:
    """Rows for the kernels of one stream, on which they are also zeroed."""

    def __init__(self, device: torch.device) -> None:
        self.rows = torch.zeros(ROWS_A_PAGE * _ROW.size, dtype=torch.uint8, device=device)
        self.address, self.used, self.fetched = self.rows.data_ptr(), 0, b""

    def fetch(self) -> None:
        rows = self.rows[: self.used].cpu()
        self.fetched = ctypes.string_at(rows.data_ptr(), self.used)
        del self.rows


class _Row:
    """A Measurement."""

    __slots__ = ("page", "offset", "size")

    def __init__(self, page: _Page, size: int) -> None:
        self.page, self.offset, self.size = page, page.used, size
        page.used += _ROW.size

    @property
    def address(self) -> int:
        return self.page.address + self.offset

    def fields(self) -> tuple[Any, ...]:
        return _ROW.unpack_from(self.page.fetched, self.offset)

    def health(self) -> int:
        nan, neg_inf, pos_inf = _SPECIALS.unpack_from(self.page.fetched, self.offset)
        return (nan and NAN) | (neg_inf and NEG_INF) | (pos_inf and POS_INF)

    def __call__(self) -> bytes:
        nan, neg_inf, pos_inf, zero, negative, hash_, low, high, _, _, total, squares, centre, *sketch = self.fields()
        finite = self.size - nan - neg_inf - pos_inf
        shift = total / max(finite, 1)
        moments = _from_ordered(low ^ _ONES), _from_ordered(high), centre + shift, max(squares - total * shift, 0)
        return MEASURES.pack(finite, nan, neg_inf, pos_inf, zero, negative, *moments, hash_, *within_float32(sketch))


class CudaMeter:
    """Does what TorchMeter does, for one GPU. Each method gives None for a tensor that it leaves to that."""

    def __init__(self, device: torch.device, driver: CudaDriver) -> None:
        self._device, self._driver = device, driver
        self._kernels: dict[str, list[object]] = {}
        self._pages: list[_Page] = []
        self._open_pages: dict[int, _Page] = {}  # by stream
        self._try_out()

    def _try_out(self) -> None:
        """A kernel that did nothing would make every tensor look good."""
        row = self._launch(torch.tensor([1, -2, math.nan], dtype=torch.float32, device=self._device))
        self.fetch()
        if row is None or MEASURES.unpack(row())[:8] != (2, 1, 0, 0, 0, 1, -2, 1):
            raise CudaError("it gave a wrong result")

    def _compiled(self, dtype: str) -> list[object]:
        if dtype not in self._kernels:
            self._kernels[dtype] = self._driver.compile(source_for(dtype), ("measure", "pick"))
        return self._kernels[dtype]

    def _launch(self, tensor: Tensor, in_any_order: bool = False, picks_for: _Row | None = None) -> _Row | None:
        layout, stream = layout_of(tensor), self._driver.current_stream()
        geometry = _geometry(layout, in_any_order)
        if geometry is None:
            return None
        page = self._open_pages.get(stream)
        if page is None or page.used == ROWS_A_PAGE * _ROW.size:
            page = self._open_pages[stream] = _Page(self._device)
            self._pages.append(page)
        row, (measure, pick) = _Row(page, layout.size), self._compiled(layout.dtype)
        work = _ADDRESSES.pack(tensor.data_ptr(), row.address, picks_for.address if picks_for else 0) + geometry[1]
        self._driver.launch(*((pick, 1, 1) if picks_for else (measure, geometry[0], THREADS)), stream, work)
        return row

    def health(self, tensor: Tensor) -> Callable[[], int] | None:
        row = self._launch(tensor, in_any_order=True)
        return row.health if row else None

    def measure(self, tensor: Tensor) -> Measurement | None:
        return self._launch(tensor)

    def probe(self, output: Measurement, operands: Sequence[Tensor]) -> Callable[[], list[float | None]] | None:
        if not isinstance(output, _Row):
            return None
        picked = [self._launch(operand, picks_for=output) for operand in operands]

        def numbers() -> list[float | None]:
            fields = output.fields()
            flat, is_positive = divmod(fields[_FIRST_INF] ^ _ONES, 2)
            first = [flat, math.inf if is_positive else -math.inf]
            first = [fields[_FIRST_NAN] ^ _ONES, math.nan] if fields[_FIRST_NAN] else first
            return [*first, *(row.fields()[_CENTRE] if row else None for row in picked)]

        return numbers

    def fetch(self) -> None:
        pages, self._pages, self._open_pages = self._pages, [], {}
        for page in pages:
            page.fetch()
