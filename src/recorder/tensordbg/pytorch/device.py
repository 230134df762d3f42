"""Measures tensors with PyTorch's own ops, where they lie, and fetches many results with one wait."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
from torch import Tensor

from tensordbg import native
from tensordbg.format import NAN, NEG_INF, POS_INF, SKETCH_SIZE
from tensordbg.native import BLOCK, MEASURES, SIGN_WINDOWS
from tensordbg.pytorch.tensors import TorchArrays

CHUNK_BLOCKS = 1 << 12  # bounds the memory that measuring takes
MOST_WAITING, MOST_HELD_BYTES = 1024, 64 << 20
_COUNTS, _FIELDS = 6, 12  # a chunk's row: the counts and moments of td_tally, two halves of a hash, then the sketch
_BITS = {1: torch.uint8, 2: torch.int16, 4: torch.int32}
_HALVES = torch.float16, torch.bfloat16


class Reading:
    """Numbers that are still on the device."""

    numbers: list[float]


class _SketchPlan:
    """The C library's signs and buckets, on one device."""

    def __init__(self, blocks: int, device: torch.device) -> None:
        windows, turns = (torch.empty(blocks, dtype=torch.int32, device="cpu") for _ in range(2))
        signs = torch.empty(SIGN_WINDOWS, BLOCK, dtype=torch.float32, device="cpu")
        native.library.td_sketch_plan(blocks, windows.data_ptr(), turns.data_ptr(), signs.data_ptr())
        self.windows, self.turns, self.signs = windows.to(device), turns.to(device), signs.to(device)
        self.lanes = torch.arange(SKETCH_SIZE, device=device)


def health_from(flags: list[float]) -> int:
    return sum(bit for bit, found in zip((NAN, NEG_INF, POS_INF), flags) if found)


def measures_from(reading: Reading) -> bytes:
    """Merges the chunks of DeviceQueue.measure() into native.MEASURES."""
    width = _FIELDS + SKETCH_SIZE
    rows = [reading.numbers[at : at + width] for at in range(0, len(reading.numbers), width)]
    counts = [int(sum(row[i] for row in rows)) for i in range(_COUNTS)]
    mean = sum(row[0] / counts[0] * row[8] for row in rows if row[0])
    squares = sum(row[9] + row[0] * (row[8] - mean) * (row[8] - mean) for row in rows if row[0])
    low, high = min(row[6] for row in rows), max(row[7] for row in rows)
    checksum = sum((int(row[10]) << 32 | int(row[11])) * (2 * i + 1) for i, row in enumerate(rows)) % 2**64
    sketch = [max(-3e38, min(3e38, sum(row[_FIELDS + i] for row in rows))) for i in range(SKETCH_SIZE)]
    return MEASURES.pack(*counts, low, high, mean, squares, checksum, *sketch)


class DeviceQueue:
    """Work that waits for readings, in order. The caller runs every method within unobserved()."""

    def __init__(self) -> None:
        self.waiting: list[Callable[[], None]] = []
        self.held_bytes = 0
        self._readings: dict[torch.device, list[tuple[Reading, Tensor]]] = {}
        self._streams: set[torch.Stream] = set()
        self._plans: dict[torch.device, _SketchPlan] = {}

    @property
    def has_work(self) -> bool:
        return bool(self.waiting or self._readings)

    @property
    def is_full(self) -> bool:
        return len(self.waiting) >= MOST_WAITING or self.held_bytes >= MOST_HELD_BYTES

    @staticmethod
    def reals(tensor: Tensor) -> Tensor:
        """Without a wider copy, for which a device may have no room."""
        return tensor.detach() if tensor.dtype in _HALVES else TorchArrays().reals(tensor)

    def read(self, *numbers: Tensor) -> Reading:
        reading, vector = Reading(), torch.cat([each.reshape(-1).double() for each in numbers])
        self._readings.setdefault(vector.device, []).append((reading, vector))
        self.note_stream(vector)
        return reading

    def copy(self, tensor: Tensor) -> Tensor:
        """With its whole storage, so that the tensor which it is a view of can be had too."""
        storage = tensor.untyped_storage().clone()
        self.held_bytes += storage.nbytes()
        self.note_stream(tensor)
        return tensor.new_empty(0).set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())

    def note_stream(self, tensor: Tensor) -> None:
        if not tensor.is_cpu:
            self._streams.add(torch.accelerator.current_stream(tensor.device))

    def health(self, tensor: Tensor) -> Reading:
        """For health_from()."""
        x = self.reals(tensor)
        return self.read(x.isnan().any(), x.isneginf().any(), x.isposinf().any())

    def extremes(self, tensor: Tensor) -> Reading:
        """One kernel, for a tensor that is thought to be good. A NaN hides the infinities beside it."""
        return self.read(torch.stack(self.reals(tensor).aminmax()))

    def measure(self, tensor: Tensor) -> Reading:
        """For measures_from()."""
        flat, size = tensor.detach().resolve_conj().resolve_neg().reshape(-1), CHUNK_BLOCKS * BLOCK
        blocks = math.ceil(flat.numel() / BLOCK)
        plan = self._plans.get(flat.device)
        if plan is None or len(plan.windows) < blocks:
            plan = self._plans[flat.device] = _SketchPlan(max(blocks, CHUNK_BLOCKS), flat.device)
        rows = (self._measure_chunk(chunk, i * CHUNK_BLOCKS, plan) for i, chunk in enumerate(flat.split(size)))
        return self.read(*(number for row in rows for number in row))

    def _measure_chunk(self, chunk: Tensor, first_block: int, plan: _SketchPlan) -> list[Tensor]:
        if chunk.is_complex():
            parts = self.reals(chunk)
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

    def wait(self) -> None:
        """Only for streams that the program computes on: a collective's may wait for an op yet to come."""
        while self._streams:
            self._streams.pop().synchronize()

    def fetch(self) -> None:
        self.wait()
        readings, self._readings = self._readings, {}
        for pairs in readings.values():
            numbers, at = torch.cat([vector for _, vector in pairs]).tolist(), 0
            for reading, vector in pairs:
                reading.numbers, at = numbers[at : at + len(vector)], at + len(vector)
        self.held_bytes = 0
