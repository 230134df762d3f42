"""Work that waits for readings from devices, which are fetched many at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from tensordbg.pytorch.device.cuda_driver import CudaDriver, CudaError
from tensordbg.pytorch.device.cuda_meter import CudaMeter
from tensordbg.pytorch.device.torch_meter import Measurement, TorchMeter

MOST_WAITING, MOST_HELD_BYTES = 1024, 64 << 20


class DeviceQueue:
    """A reading is a function, to be called after the next fetch(). Every method runs within unobserved()."""

    def __init__(self, inform: Callable[[str], None]) -> None:
        self.waiting: list[Callable[[], None]] = []
        self._has_readings = False
        self._held_bytes = 0
        self._streams: set[torch.Stream] = set()
        self._inform, self._any_device = inform, TorchMeter()
        self._gpus: dict[torch.device, CudaMeter | None] = {}

    @property
    def has_work(self) -> bool:
        return bool(self.waiting or self._has_readings)

    @property
    def is_full(self) -> bool:
        return len(self.waiting) >= MOST_WAITING or self._held_bytes >= MOST_HELD_BYTES

    def _meet(self, device: torch.device) -> CudaMeter | None:
        try:
            return CudaMeter(device, CudaDriver(device)) if device.type == "cuda" and torch.version.cuda else None
        except (OSError, CudaError) as error:
            self._inform(f"Recording on {device} is slow, since its own kernel cannot be used: {error}.")
            return None

    def _begin_reading(self, tensor: Tensor) -> CudaMeter | None:
        self._has_readings, device = True, tensor.device
        self.note_stream(tensor)
        if device not in self._gpus:
            self._gpus[device] = self._meet(device)
        return self._gpus[device]

    def note_stream(self, tensor: Tensor) -> None:
        if not tensor.is_cpu:
            self._streams.add(torch.accelerator.current_stream(tensor.get_device()))

    def copy(self, tensor: Tensor) -> Tensor:
        """With its whole storage, so that the tensor which it is a view of can be had too."""
        storage = tensor.untyped_storage().clone()
        self._held_bytes += storage.nbytes()
        self.note_stream(tensor)
        return tensor.new_empty(0).set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())

    def health(self, tensor: Tensor) -> Callable[[], int]:
        gpu = self._begin_reading(tensor)
        return (gpu and gpu.health(tensor)) or self._any_device.health(tensor)

    def measure(self, tensor: Tensor) -> Measurement:
        gpu = self._begin_reading(tensor)
        return (gpu and gpu.measure(tensor)) or self._any_device.measure(tensor)

    def probe(
        self, output: Tensor, measurement: Measurement, operands: Sequence[Tensor]
    ) -> Callable[[], Sequence[Any]]:
        """The position of the first NaN or else infinity, then the output and operands of its shape there."""
        gpu = self._begin_reading(output)
        return (gpu and gpu.probe(measurement, operands)) or self._any_device.probe(output, operands)

    def differ(self, one: Tensor, other: Tensor) -> Callable[[], bool]:
        self._begin_reading(one)
        numbers = self._any_device.read((one != other).any())
        return lambda: bool(numbers[0])

    def wait(self) -> None:
        """Only for streams that the program computes on: a collective's may wait for an op yet to come."""
        while self._streams:
            self._streams.pop().synchronize()

    def fetch(self) -> None:
        self.wait()
        self._has_readings, self._held_bytes = False, 0
        self._any_device.fetch()
        for gpu in filter(None, self._gpus.values()):
            gpu.fetch()
