"""The way that nearly every op takes: on the CPU, from inputs that one datum wrote whole, to good outputs.

It writes what calls.py would, with less work. Whatever else it meets, it leaves to that module untouched.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Union

from torch import Tensor
from torch.nn import Parameter

from tensordbg import format as fmt
from tensordbg.format import HEALTH_AT, SCALAR
from tensordbg.native import Layout
from tensordbg.pytorch.ops import Kind, Op
from tensordbg.pytorch.tensors import layout_of

if TYPE_CHECKING:
    from tensordbg.pytorch.recorder import TorchRecorder

Inputs = Union[bytes, list[bytes]]  # encoded; for a foreach op, those of each element
_MUTATION = bytes([fmt.MUTATION])
_pack_scalar, _isfinite = fmt.SCALAR_INPUT.pack, math.isfinite


class _NotQuick(Exception):
    pass


# No writer, several, a bad one; a sparse tensor, a dtype that cannot be measured. Asking first would cost every op.
_NOT_QUICK = AttributeError, TypeError, RuntimeError, ValueError, _NotQuick


class QuickPath:
    def __init__(self, recorder: TorchRecorder) -> None:
        self.trace, self.lock, self.places = recorder.trace, recorder.lock, recorder.places
        self.key, self.measure = recorder.writers.key, recorder.summariser.measure
        self.is_open = not recorder.always_defers
        self.wants_values = recorder.wants_values if recorder.options.values else None

    def _entries(self, value: Any) -> bytes:
        kind = value.__class__
        if kind is list:
            return b"".join([self._entries(item) for item in value if item is not None])
        if kind is int or kind is bool or (kind is float and _isfinite(value)):
            return _pack_scalar(SCALAR, 0, 0, value)
        return getattr(value.untyped_storage(), self.key).quick + b""

    def _overwritten(self, target: Tensor) -> bytes:
        storage = target.untyped_storage()
        if not storage.resizable():  # NumPy may share it
            raise _NotQuick
        return _MUTATION + getattr(storage, self.key).plain[1:]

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

    def inputs(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Inputs | None:
        """Call it before the op runs."""
        if not self.is_open:
            return None
        try:
            if op.is_foreach:
                return self._foreach_inputs(op, args, kwargs)
            inputs, key = self._overwritten(args[0]) if op.reads_target else b"", self.key
            for position in op.positions_read[len(args)]:
                value = args[position]
                kind = value.__class__
                if kind is Tensor or kind is Parameter:
                    inputs += getattr(value.untyped_storage(), key).quick
                elif kind is float and _isfinite(value):
                    inputs += _pack_scalar(SCALAR, 0, 0, value)
                elif value is not None:
                    inputs += self._entries(value)
            if kwargs:
                for name in op.keywords_read:
                    inputs += b"" if kwargs.get(name) is None else self._entries(kwargs[name])
            return inputs if len(inputs) < fmt.MOST_INPUTS else None
        except _NOT_QUICK:
            return None

    def _measured(self, tensor: Tensor, in_place: bool) -> tuple[Any, Layout, bytes]:
        layout = layout_of(tensor)
        storage = tensor.untyped_storage()
        address = tensor.data_ptr()
        if address and tensor.is_cpu and layout.nbytes == storage.nbytes() and (in_place or not storage.__dict__):
            summary = self.measure(layout, address)
            if not summary[HEALTH_AT]:
                return storage, layout, summary
        raise _NotQuick

    def record(self, op: Op, inputs: Any, result: Tensor) -> bool:
        """False if it has recorded nothing. It does what record_several() would, without the lists."""
        places = self.places
        thread = places.threads.state
        place = thread.optimizer_caller
        if place:
            phase = "optimizer"
        else:
            place, phase, forward = places.locate(thread)
            inputs += forward
        with self.lock:
            try:
                storage, layout, summary = self._measured(result, op.in_place)
            except _NOT_QUICK:
                return False
            site = place.sites.get((op.name, phase, "cpu")) or places.site(place, op.name, phase)
            if self.wants_values and self.wants_values(site, 0):
                return False
            datum = self.trace.add_plain(site, 0, inputs, summary, layout)
            setattr(storage, self.key, datum)
            if phase != "optimizer":
                places.claim_nodes(thread, place, datum.entry)
        return True

    def record_several(self, op: Op, inputs: Any, args: tuple[Any, ...], result: Any) -> bool:
        if op.kind is Kind.ITEM:
            return result.__class__ is not float or _isfinite(result)
        places, thread = self.places, self.places.thread
        with self.lock:
            try:
                if op.is_foreach:
                    tensors = args[0] if op.in_place else result
                    outputs = [(0, each, self._measured(t, op.in_place)) for t, each in zip(tensors, inputs)]
                elif result.__class__ is tuple:
                    given = [(slot, t) for slot, t in enumerate(result) if t is not None and t.numel()]
                    outputs = [(slot, inputs, self._measured(t, False)) for slot, t in given]
                else:
                    outputs = [(0, inputs, self._measured(result, op.in_place))]  # of a subclass
            except _NOT_QUICK:
                return False
            place, phase, forward = places.locate(thread)
            site = places.site(place, op.name, phase)
            if self.wants_values and any(self.wants_values(site, slot) for slot, _, _ in outputs):
                return False
            for slot, encoded, (storage, layout, summary) in outputs:
                datum = self.trace.add_plain(site, slot, encoded + forward, summary, layout)
                setattr(storage, self.key, datum)
                if slot == outputs[0][0]:
                    places.claim_nodes(thread, place, datum.entry)
        return True
