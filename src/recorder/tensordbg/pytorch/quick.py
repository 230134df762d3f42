"""The way that nearly every op takes: on the CPU, from inputs that one datum wrote whole, to good outputs.

It writes what calls.py would, with less work. Whatever else it meets, it leaves to that module untouched.
A call of a function here costs a tiny model one percent of its step, which is why some are spelled out.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Union

from torch import Tensor
from torch._C import _get_tracing_state
from torch.nn import Parameter

from tensordbg import format as fmt
from tensordbg import native
from tensordbg.datum import Taint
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
        self.key, self.threads, self.summariser = recorder.writers.key, recorder.places.threads, recorder.summariser
        self.defers, self.always_defers = recorder.defers, recorder.always_defers
        self.wants_values = recorder.wants_values if recorder.options.values else None

    def _entries(self, value: Any) -> bytes:
        kind = type(value)
        if (kind is float and _isfinite(value)) or kind is int or kind is bool:
            return _pack_scalar(SCALAR, 0, 0, value)
        if kind is list:
            return b"".join([self._entries(item) for item in value if item is not None])
        tag = getattr(value.untyped_storage(), self.key)
        if type(tag) is tuple:
            return tag[0]
        if not tag.quick or self.defers(value):
            raise ValueError("it is bad, or on a device")
        return tag.quick

    def _overwritten(self, target: Tensor) -> bytes:
        storage = target.untyped_storage()
        tag = getattr(storage, self.key)
        if not storage.resizable() or (type(tag) is not tuple and self.defers(target)):
            raise ValueError("it must be looked at before the op: NumPy may share it, or it is on a device")
        return _MUTATION + (tag[0] if type(tag) is tuple else tag.plain)[1:]

    def _foreach_inputs(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[bytes]:
        inputs = [self._overwritten(target) if op.reads_target else b"" for target in args[0]]
        for argument in op.other_reads:
            value = argument.value(args, kwargs)
            if type(value) is list:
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
            inputs = b""
            if op.reads_target:
                storage = args[0].untyped_storage()
                tag = getattr(storage, self.key)
                is_plain = type(tag) is tuple and storage.resizable()
                inputs = _MUTATION + tag[0][1:] if is_plain else self._overwritten(args[0])
            for position in op.positions_read[len(args)]:
                value = args[position]
                kind = type(value)
                if kind is Tensor or kind is Parameter:
                    tag = getattr(value.untyped_storage(), self.key)
                    inputs += tag[0] if type(tag) is tuple else self._entries(value)
                elif kind is float and _isfinite(value):
                    inputs += _pack_scalar(SCALAR, 0, 0, value)
                elif value is not None:
                    inputs += self._entries(value)
            if kwargs:
                for name in op.keywords_read:
                    if (value := kwargs.get(name)) is not None:
                        inputs += self._entries(value)
            return inputs
        except _NOT_QUICK:
            return None

    def record(self, op: Op, inputs: Any, tensor: Tensor, slot: int = 0, where: Where | None = None) -> bool:
        """False if it has recorded nothing."""
        try:
            if not tensor.is_cpu or self.always_defers:
                return False
            layout, storage = row_major_layouts.get(tensor.shape), tensor.untyped_storage()
            if layout is None or layout.origin is not tensor.dtype or not tensor.is_contiguous():
                if _get_tracing_state():  # under jit.trace, a shape is made of tensors
                    return False
                layout = layout_of(tensor)
            address = tensor.data_ptr()
            if not address or layout.nbytes != storage.nbytes() or (not op.in_place and storage.__dict__):
                return False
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
        elif type(result) is tuple and len(result) <= 0xFF:  # an entry has one byte for the slot
            outputs = [(slot, inputs, tensor) for slot, tensor in enumerate(result) if tensor is not None]
        else:
            return False
        where = self.places.locate(self.threads.state)
        with self.lock:
            for slot, encoded, tensor in outputs:
                if self.record(op, encoded, tensor, slot, where):
                    recorded.append(tensor)
                elif not isinstance(tensor, Tensor) or tensor.numel():
                    return False
        return True

    def record_mask(self, op: Op, args: tuple[Any, ...], tensor: Tensor) -> bool:
        """For good values that masked_fill has put -inf into, as in each layer of attention. Else False."""
        try:
            source, mask, value = args
            if value != -math.inf or self.defers(tensor) or self.wants_values:
                return False
            inputs = self._entries([source, mask]) + _pack_scalar(SCALAR, fmt.NEG_INF, 0, value)
            if native.health(layout_of(source), source.data_ptr()):
                return False
            layout, thread = layout_of(tensor), self.threads.state
        except _NOT_QUICK:
            return False
        place, phase, forward = self.places.locate(thread)
        with self.lock:
            summary = self.summariser.measure(layout, tensor.data_ptr())
            if summary[fmt.HEALTH_AT] != fmt.NEG_INF:
                return False
            datum = self.trace.reserve(self.places.site(place, op.name, phase), 0, layout)
            taint = Taint(0, datum.reference, (self.trace.claim(),), began_in_backward=phase == "backward")
            self.trace.fill(datum, fmt.CONSTANT | fmt.MAKES_INF, inputs + forward, summary, taint)
            setattr(tensor.untyped_storage(), self.key, datum)
            self.places.claim_nodes(thread, place, datum.entry)
        return True
