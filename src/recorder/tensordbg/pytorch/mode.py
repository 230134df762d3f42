"""The dispatch mode through which every op passes. It never changes what an op returns or raises."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.utils._python_dispatch import TorchDispatchMode

from tensordbg.pytorch.calls import OpCall, record_opaque
from tensordbg.pytorch.ops import Kind, Op
from tensordbg.pytorch.quick import QuickPath
from tensordbg.pytorch.tensors import has_own_dispatch, unobserved

if TYPE_CHECKING:
    from tensordbg.pytorch.recorder import TorchRecorder

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_ops: dict[int, Op] = {}  # by the id of the overload, whose own hash is slow


class RecordingMode(TorchDispatchMode):
    def __init__(self, recorder: TorchRecorder) -> None:
        super().__init__()
        self.recorder = recorder
        self.quick: QuickPath

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # nothing is compiled while ops are recorded, and importing Dynamo takes a second

    def dispatch(self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        recorder = self.recorder
        op = _ops.get(id(func))
        if op is None or types or not recorder.recording_ops:
            kwargs = kwargs or {}
            if not recorder.recording_ops:
                return func(*args, **kwargs)
            if subclasses := {kind.__name__ for kind in types if has_own_dispatch(kind)}:
                # A DTensor's ops come back as those of its local tensors. A fake tensor has no values.
                return func(*args, **kwargs) if subclasses <= {"FakeTensor", "FunctionalTensor"} else NotImplemented
            op = op or _ops.setdefault(id(func), Op(func))
        if op.needs_no_record:
            return op.call(*args, **kwargs) if kwargs else op.call(*args)
        inputs = self.quick.inputs(op, args, kwargs) if op.is_quick and not recorder.always_defers else None
        if inputs is None:
            return self._record(op, args, kwargs or {})
        try:
            result = op.call(*args, **kwargs) if kwargs else op.call(*args)
        except Exception as error:
            with recorder.guard(op.name), unobserved():
                OpCall(recorder, op, args, kwargs or {}).record_error(error)
            raise
        recorded: Sequence[Tensor] = ()
        try:
            kind = result.__class__
            if kind is Tensor or kind is Parameter:
                if self.quick.record(op, inputs, result):
                    return result
            elif op.kind is Kind.ITEM:
                if kind is not float or math.isfinite(result):
                    return result
            elif self.quick.record_several(op, inputs, args, result, recorded := []):
                return result
        except Exception as error:
            recorder.note_failure(op.name, error)
            return result
        with recorder.guard(op.name), unobserved():  # the other outputs' inputs have their writers still
            OpCall(recorder, op, args, kwargs or {}).record(result, recorded)
        return result

    def _record(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        recorder, call = self.recorder, None
        if op.kind is Kind.VIEW:
            places = recorder.places
            if places.made_nodes():
                places.claim_nodes(places.thread, places.locate(places.thread)[0], b"")
            return op.call(*args, **kwargs)
        if op.kind is Kind.COMPOSITE and not any(isinstance(a, Tensor) and a.is_nested for a in args):
            return self._open_composite(op, args, kwargs)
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

    def _open_composite(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        torch._C._push_on_torch_dispatch_stack(self)
        try:
            return op.func._op_dk(_COMPOSITE, *args, **kwargs)
        finally:
            torch._C._pop_torch_dispatch_stack(None)


def wrap_rule_finder(find: Callable[[Any, type], Any]) -> Callable[[Any, type], Any]:
    """PyTorch looks for a custom rule before every op, in three calls. This mode has none."""
    return lambda op, kind: None if kind is RecordingMode else find(op, kind)


def wrap_higher_order_dispatch(dispatch: Callable[..., Any]) -> Callable[..., Any]:
    """An op such as flex_attention counts as one. It refuses any mode that has no rule in its own table."""

    def dispatch_with_rule(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
        operator.python_key_table.setdefault(RecordingMode, functools.partial(_record_higher_order, operator))
        return dispatch(operator, *args, **kwargs)

    return dispatch_with_rule


def _record_higher_order(operator: Any, mode: RecordingMode, /, *args: Any, **kwargs: Any) -> Any:
    result = operator(*args, **kwargs)
    with mode.recorder.guard(operator.name()), unobserved():
        if mode.recorder.recording_ops:
            record_opaque(mode.recorder, f"higher_order.{operator.name()}", args, result)
    return result


# Set after the class is made, or PyTorch 2.8 would wrap it in Dynamo's guard, which costs a microsecond an op.
RecordingMode.__torch_dispatch__ = RecordingMode.dispatch
