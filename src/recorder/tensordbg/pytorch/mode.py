"""The dispatch mode through which every op passes. It never changes what an op returns or raises."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from tensordbg import format as fmt
from tensordbg.pytorch.calls import OpCall, record_opaque
from tensordbg.pytorch.ops import Kind, Op
from tensordbg.pytorch.tensors import PLAIN_TYPES, layout_of, layouts, unobserved

if TYPE_CHECKING:
    from tensordbg.pytorch.recorder import TorchRecorder

_NO_KWARGS: dict[str, Any] = {}
_MUTATION = bytes([fmt.MUTATION])
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_pack_scalar, _isfinite = fmt.SCALAR_INPUT.pack, math.isfinite
_ops: dict[int, Op] = {}  # by the id of the overload, whose own hash is slow


def _unwraps_itself(kind: type) -> bool:
    """A DTensor's ops come back as those of its local tensors. A fake tensor has no values to come back with."""
    return kind not in PLAIN_TYPES and kind.__name__ not in ("FakeTensor", "FunctionalTensor")


class RecordingMode(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self, recorder: TorchRecorder) -> None:
        super().__init__()
        self.recorder = recorder

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # nothing is compiled while ops are recorded, and importing Dynamo takes a second

    def dispatch(self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        recorder, kwargs = self.recorder, kwargs or _NO_KWARGS
        op = _ops.get(id(func))
        if op is None or types or not recorder.recording_ops:
            if not recorder.recording_ops:
                return func(*args, **kwargs)
            if not isinstance(func, torch._ops.OpOverload):
                return self._record_opaque(func, args, kwargs)
            if any(map(_unwraps_itself, types)):
                return NotImplemented
            if any(kind not in PLAIN_TYPES for kind in types):
                return func(*args, **kwargs)
            op = op or _ops.setdefault(id(func), Op(func))
        places = recorder.places
        if not op.is_quick or recorder.always_defers:
            if op.kind is not Kind.VIEW:
                return self._record(op, args, kwargs)
            if places.made_nodes():
                places.claim_nodes(places.locate()[0], b"")
            return op.call(*args, **kwargs)

        # The quick path, for good tensors that one datum wrote whole. With anything else, this loop raises.
        key, inputs, given = recorder.writers.key, b"", len(args)
        try:
            for position, name, _ in op.reads:
                value = args[position] if position < given else kwargs.get(name)
                kind = value.__class__
                if kind is int or (kind is float and _isfinite(value)):
                    inputs += _pack_scalar(fmt.SCALAR, 0, 0, value)
                elif value is not None:
                    inputs += getattr(value.untyped_storage(), key).plain
        except (AttributeError, TypeError, RuntimeError):
            return self._record(op, args, kwargs)
        if op.reads_target:
            if not args[0].untyped_storage().resizable():
                return self._record(op, args, kwargs)
            inputs = _MUTATION + inputs[1:]
        try:
            result = op.call(*args, **kwargs)
        except Exception as error:
            with recorder.guard(op.name), unobserved():
                OpCall(recorder, op, args, kwargs).record_error(error)
            raise
        with recorder.lock:
            try:
                if not self._record_plain(op, inputs, result):
                    with unobserved():
                        OpCall(recorder, op, args, kwargs).record(result)
            except Exception as error:
                recorder.note_failure(op.name, error)
        return result

    def _record_plain(self, op: Op, inputs: bytes, result: Any) -> bool:
        """False, with nothing recorded, unless every output is a good tensor on the CPU."""
        recorder, measured = self.recorder, []
        key = recorder.writers.key
        try:
            for slot, tensor in enumerate(result if result.__class__ is tuple else (result,)):
                if tensor is None:
                    continue
                layout = layouts.get((tensor.dtype, tensor.shape, tensor.stride())) or layout_of(tensor)
                if not layout.size:
                    continue
                storage, address = tensor.untyped_storage(), tensor.data_ptr()
                is_whole = layout.nbytes == storage.nbytes() and (op.in_place or not hasattr(storage, key))
                if not (address and is_whole and tensor.is_cpu):
                    return False
                summary = recorder.summariser.measure(layout, address)
                if summary[fmt.HEALTH_AT]:
                    return False
                measured.append((slot, storage, layout, summary))
        except (AttributeError, RuntimeError, ValueError):
            return False
        places = recorder.places
        place, phase, forward = places.locate()
        site = place.sites.get((op.name, phase, "cpu")) or places.site(place, op.name, phase)
        if recorder.options.values is not None and any(recorder.wants_values(site, m[0]) for m in measured):
            return False
        for slot, storage, layout, summary in measured:
            datum = recorder.trace.add_plain(site, slot, inputs + forward, summary, layout, 0)
            setattr(storage, key, datum)
            if places.made_nodes():
                places.claim_nodes(place, datum.entry)
        return True

    def _record(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        recorder, call = self.recorder, None
        if op.kind is Kind.COMPOSITE and not any(isinstance(a, Tensor) and a.is_nested for a in args):
            torch._C._push_on_torch_dispatch_stack(self)
            try:
                return op.func._op_dk(_COMPOSITE, *args, **kwargs)
            finally:
                torch._C._pop_torch_dispatch_stack(None)
        if op.kind is Kind.COLLECTIVE:
            return recorder.collectives.record(op, args, kwargs)
        with recorder.guard(op.name), unobserved():
            if not recorder.must_not_disturb(op, args):
                call = OpCall(recorder, op, args, kwargs)
        try:
            result = op.call(*args, **kwargs)
        except Exception as error:
            with recorder.guard(op.name), unobserved():
                if call:
                    call.record_error(error)
            raise
        with recorder.guard(op.name), unobserved():
            if call:
                call.record(result)
            if recorder.queue.is_full:
                recorder.settle()
        return result

    def _record_opaque(self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A higher-order op, such as cond or flex_attention, counts as one op."""
        result = func(*args, **kwargs)
        with self.recorder.guard(func.name()), unobserved():
            record_opaque(self.recorder, f"higher_order.{func.name()}", args, result)
        return result


# Set after the class is made, or PyTorch 2.8 would wrap it in Dynamo's guard, which costs a microsecond an op.
RecordingMode.__torch_dispatch__ = RecordingMode.dispatch  # type: ignore[method-assign]
