"""The way that nearly every op takes: on the CPU, from inputs that one datum wrote whole, to good outputs.

It writes what calls.py would, with less work. Whatever else it meets, it leaves to that module untouched.
A call of a function here costs a tiny model one percent of its step, which is why some are spelled out.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Union

from torch import Tensor
from torch.nn import Parameter

from tensordbg import format as fmt
from tensordbg.format import SCALAR
from tensordbg.pytorch.ops import Op
from tensordbg.pytorch.places import Where
from tensordbg.pytorch.tensors import layout_of, row_major_layouts

if TYPE_CHECKING:
    from tensordbg.pytorch.recorder import TorchRecorder

Inputs = Union[bytes, list[bytes]]  # encoded; for a foreach op, those of each element
_MUTATION = bytes([fmt.MUTATION])
_pack_scalar, _isfinite = fmt.SCALAR_INPUT.pack, math.isfinite

# No writer, several, a bad one; a sparse tensor, a dtype that cannot be measured. Asking first would cost every op.
_NOT_QUICK = AttributeError, TypeError, RuntimeError, ValueError


class QuickPath:
    def __init__(self, recorder: TorchRecorder) -> None:
        self.trace, self.lock, self.places = recorder.trace, recorder.lock, recorder.places
        self.acquire, self.release = self.lock.acquire, self.lock.release  # twice as quick as a with statement
        self.key, self.threads = recorder.writers.key, recorder.places.threads
        self.wants_values = recorder.wants_values if recorder.options.values else None

    def _entries(self, value: Any) -> bytes:
        kind = value.__class__
        if kind is list:
            return b"".join([self._entries(item) for item in value if item is not None])
        if kind is int or kind is bool or (kind is float and _isfinite(value)):
            return _pack_scalar(SCALAR, 0, 0, value)
        tag = getattr(value.untyped_storage(), self.key)
        return tag[0] if tag.__class__ is tuple else tag.quick + b""

    def _overwritten(self, target: Tensor) -> bytes:
        storage = target.untyped_storage()
        if not storage.resizable():
            raise ValueError("NumPy may share it")
        tag = getattr(storage, self.key)
        return _MUTATION + (tag[0] if tag.__class__ is tuple else tag.plain)[1:]

    def _foreach_inputs(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[bytes]:
        inputs = [self._overwritten(target) if op.reads_target else b"" for target in args[0]]
        for argument in op.other_reads:
            value = argument.value(args, kwargs)
            if value.__class__ is list:
                inputs = [before + self._entries(item) for before, item in zip(inputs, value)]
            elif value is not None:
                shared = self._entries(value)
                inputs = [before + shared for before in inputs]
        return inputs

    def inputs(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any] | None) -> Inputs | None:
        """Call it before the op runs."""
        try:
            if op.is_foreach:
                return self._foreach_inputs(op, args, kwargs or {})
            inputs = self._overwritten(args[0]) if op.reads_target else b""
            for position in op.positions_read[len(args)]:
                value = args[position]
                kind = value.__class__
                if kind is Tensor or kind is Parameter:
                    tag = getattr(value.untyped_storage(), self.key)
                    inputs += tag[0] if tag.__class__ is tuple else tag.quick
                elif kind is float and _isfinite(value):
                    inputs += _pack_scalar(SCALAR, 0, 0, value)
                elif value is not None:
                    inputs += self._entries(value)
            if kwargs:
                for name in op.keywords_read:
                    inputs += b"" if kwargs.get(name) is None else self._entries(kwargs[name])
            return inputs
        except _NOT_QUICK:
            return None

    def record(self, op: Op, inputs: Any, tensor: Tensor, slot: int = 0, where: Where | None = None) -> bool:
        """False if it has recorded nothing."""
        try:
            layout, storage = row_major_layouts.get(tensor.shape), tensor.untyped_storage()
            if layout is None or layout.origin is not tensor.dtype or not tensor.is_contiguous():
                layout = layout_of(tensor)
            if not (tensor.is_cpu and layout.nbytes == storage.nbytes() and (op.in_place or not storage.__dict__)):
                return False
            address = tensor.data_ptr()
        except _NOT_QUICK:
            return False
        thread = self.threads.state
        place, phase, forward = where or thread.in_optimizer or self.places.locate(thread)
        self.acquire()
        try:
            site = place.cpu_sites[phase].get(op) or self.places.cpu_site(place, op, phase)
            if self.wants_values and self.wants_values(site, slot):
                return False
            plain = self.trace.add_plain(site, slot, inputs + forward, layout, address)
            if plain is None:
                return False
            setattr(storage, self.key, plain)
            if phase != "optimizer":
                self.places.claim_nodes(thread, place, plain[0])
            return True
        finally:
            self.release()

    def record_several(self, op: Op, inputs: Any, args: tuple[Any, ...], result: Any, recorded: list[Tensor]) -> bool:
        """False if it has left some outputs. It adds the others to `recorded`."""
        if op.is_foreach:
            outputs = [(0, each, tensor) for each, tensor in zip(inputs, args[0] if op.in_place else result)]
        elif result.__class__ is tuple and len(result) <= 0xFF:  # an entry has one byte for the slot
            outputs = [(slot, inputs, tensor) for slot, tensor in enumerate(result) if tensor is not None]
        else:
            outputs = [(0, inputs, result)]  # of a subclass
        where = self.places.locate(self.threads.state)
        with self.lock:
            for slot, encoded, tensor in outputs:
                if self.record(op, encoded, tensor, slot, where):
                    recorded.append(tensor)
                elif not isinstance(tensor, Tensor) or tensor.numel():
                    return False
        return True
