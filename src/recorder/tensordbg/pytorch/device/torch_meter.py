"""Measures tensors on any device with PyTorch's own ops, at about forty kernels each."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from tensordbg import evidence, native
from tensordbg.format import NAN, NEG_INF, POS_INF, SKETCH_SIZE
from tensordbg.native import BLOCK, MEASURES, SIGN_WINDOWS
from tensordbg.pytorch.tensors import TorchArrays

CHUNK_BLOCKS = 1 << 12  # bounds the memory that measuring takes
_COUNTS, _FIELDS = 6, 12  # a chunk's row: the counts and moments of td_tally, two halves of a hash, then the sketch
_BITS = {1: torch.uint8, 2: torch.int16, 4: torch.int32}
_HALVES = torch.float16, torch.bfloat16

Measurement = Callable[[], bytes]  # gives native.MEASURES, once it has been fetched


class _SketchPlan:
    """The C library's signs and buckets, on one device."""

    def __init__(self, blocks: int, device: torch.device) -> None:
        windows, turns = (torch.empty(blocks, dtype=torch.int32, device="cpu") for _ in range(2))
        signs = torch.empty(SIGN_WINDOWS, BLOCK, dtype=torch.float32, device="cpu")
        native.library.td_sketch_plan(blocks, windows.data_ptr(), turns.data_ptr(), signs.data_ptr())
        self.windows, self.turns, self.signs = windows.to(device), turns.to(device), signs.to(device)
        self.lanes = torch.arange(SKETCH_SIZE, device=device)


def within_float32(sketch: list[float]) -> list[float]:
    return sketch if -3e38 < min(sketch) and max(sketch) < 3e38 else [max(-3e38, min(3e38, x)) for x in sketch]


def _reals(tensor: Tensor) -> Tensor:
    """Without a wider copy, for which a device may have no room."""
    return tensor.detach() if tensor.dtype in _HALVES else TorchArrays().reals(tensor)


def _merge_chunks(numbers: list[float]) -> bytes:
    width = _FIELDS + SKETCH_SIZE
    rows = [numbers[at : at + width] for at in range(0, len(numbers), width)]
    counts = [int(sum(row[i] for row in rows)) for i in range(_COUNTS)]
    mean = sum(row[0] / counts[0] * row[8] for row in rows if row[0])
    squares = sum(row[9] + row[0] * (row[8] - mean) * (row[8] - mean) for row in rows if row[0])
    low, high = min(row[6] for row in rows), max(row[7] for row in rows)
    checksum = sum((int(row[10]) << 32 | int(row[11])) * (2 * i + 1) for i, row in enumerate(rows)) % 2**64
    sketch = [sum(row[_FIELDS + i] for row in rows) for i in range(SKETCH_SIZE)]
    return MEASURES.pack(*counts, low, high, mean, squares, checksum, *within_float32(sketch))


class TorchMeter:
    """See DeviceQueue."""

    def __init__(self) -> None:
        self._unread: dict[torch.device, list[tuple[list[float], Tensor]]] = {}
        self._plans: dict[torch.device, _SketchPlan] = {}

    def read(self, *parts: Tensor) -> list[float]:
        """The list is empty until fetch()."""
        numbers: list[float] = []
        vector = torch.cat([part.reshape(-1).double() for part in parts])
        self._unread.setdefault(vector.device, []).append((numbers, vector))
        return numbers

    def health(self, tensor: Tensor) -> Callable[[], int]:
        x = _reals(tensor)
        found = self.read(x.isnan().any(), x.isneginf().any(), x.isposinf().any())
        return lambda: sum(bit for i, bit in enumerate((NAN, NEG_INF, POS_INF)) if found[i])

    def measure(self, tensor: Tensor) -> Measurement:
        flat, size = tensor.detach().resolve_conj().resolve_neg().reshape(-1), CHUNK_BLOCKS * BLOCK
        blocks = math.ceil(flat.numel() / BLOCK)
        plan = self._plans.get(flat.device)
        if plan is None or len(plan.windows) < blocks:
            plan = self._plans[flat.device] = _SketchPlan(max(blocks, CHUNK_BLOCKS), flat.device)
        rows = (self._measure_chunk(chunk, i * CHUNK_BLOCKS, plan) for i, chunk in enumerate(flat.split(size)))
        numbers = self.read(*(number for row in rows for number in row))
        return lambda: _merge_chunks(numbers)

    def _measure_chunk(self, chunk: Tensor, first_block: int, plan: _SketchPlan) -> list[Tensor]:
        if chunk.is_complex():
            parts = _reals(chunk)
            x = torch.where(parts.isfinite(), chunk.to(torch.complex128).abs(), parts)
        else:
            x = chunk.double() if chunk.element_size() > 2 and chunk.dtype is not torch.float32 else chunk.float()
        finite = x.isfinite()
        clean = torch.where(finite, x, 0)
        counts = torch.stack([finite, x.isnan(), x.isneginf(), x.isposinf(), x == 0, clean < 0]).sum(1)
        mean = clean.sum(dtype=torch.float64) / counts[0].clamp(min=1)
        squares = torch.where(finite, clean.double() - mean, 0).square().sum()
        low, high = torch.where(finite, x, math.inf).min(), torch.where(finite, x, -math.inf).max()

        bits = chunk.clone(memory_format=torch.contiguous_format).view(_BITS[min(chunk.element_size(), 4)]).long()
        checksum = (bits * torch.arange(1, 2 * len(bits), 2, device=x.device).mul_(0x9E3779B1)).sum()

        blocks = torch.nn.functional.pad(clean.float().nan_to_num(0, 0, 0), (0, -len(x) % BLOCK)).view(-1, BLOCK)
        drawn = slice(first_block, first_block + len(blocks))
        lanes = (blocks * plan.signs[plan.windows[drawn]]).view(len(blocks), -1, SKETCH_SIZE).sum(1)
        sketch = lanes.gather(1, (plan.lanes + plan.turns[drawn, None]) % SKETCH_SIZE).sum(0)
        return [counts, low, high, mean, squares, checksum >> 32 & 0xFFFFFFFF, checksum & 0xFFFFFFFF, sketch]

    def probe(self, output: Tensor, operands: Sequence[Tensor]) -> Callable[[], list[float]]:
        reals = _reals(output).reshape(-1)
        flat = (reals.isnan().to(torch.uint8) + ~reals.isfinite()).argmax()[None]
        index = tuple(evidence.unravel(flat, output.shape))  # torch.unravel_index would wait for the device
        numbers = self.read(flat, reals[flat], *(_reals(operand[index]) for operand in operands))
        return lambda: numbers

    def fetch(self) -> None:
        unread, self._unread = self._unread, {}
        for pairs in unread.values():
            fetched, at = torch.cat([vector for _, vector in pairs]).tolist(), 0
            for numbers, vector in pairs:
                numbers += fetched[at : at + len(vector)]
                at += len(vector)
