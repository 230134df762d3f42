"""The dispatch mode through which every op passes. It never changes what an op returns or raises."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from tensordbg.pytorch.calls import OpCall, record_opaque
from tensordbg.pytorch.ops import Kind, Op
from tensordbg.pytorch.quick import QuickPath
from tensordbg.pytorch.tensors import has_own_dispatch, unobserved

if TYPE_CHECKING:
    from tensordbg.pytorch.recorder import TorchRecorder

_WITHOUT_VALUES = {"FakeTensor", "FunctionalTensor"}
known_ops: dict[int, Op] = {}  # by the id of the overload, whose own hash is slow


class RecordingMode(TorchDispatchMode):
    def __init__(self, recorder: TorchRecorder) -> None:
        super().__init__()
        self.recorder = recorder
        self.ops: dict[int, Op] = {}  # none while it only passes ops on
        self.quick: QuickPath

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # nothing is compiled while ops are recorded, and importing Dynamo takes a second

    def dispatch(self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        op = self.ops.get(id(func))
        if op is None or types:
            if not self.recorder.recording_ops:
                return func(*args, **kwargs or {})
            if subclasses := {kind.__name__ for kind in types if has_own_dispatch(kind)}:
                # A DTensor's ops come back as those of its local tensors. A fake tensor has no values.
                return func(*args, **kwargs or {}) if subclasses <= _WITHOUT_VALUES else NotImplemented
            op = op or known_ops.setdefault(id(func), Op(func))
        if op.needs_no_record:
            return op.call(*args, **kwargs) if kwargs else op.call(*args)
        inputs = self.quick.inputs(op, args, kwargs) if op.is_quick else None
        if inputs is None:
            return self._record(op, args, kwargs or {})
        try:
            result = op.call(*args, **kwargs) if kwargs else op.call(*args)
        except Exception as error:
            self._record_error(op, args, kwargs, error)
            raise
        recorded: Sequence[Tensor] = ()
        try:
            if op.returns_tensor:
                if self.quick.record(op, inputs, result):
                    return result
            elif op.is_item:
                if type(result) is not float or math.isfinite(result):
                    return result
            elif self.quick.record_several(op, inputs, args, result, recorded := []):
                return result
        except Exception as error:
            self.recorder.note_failure(op.name, error)
            return result
        self._record_result(op, args, kwargs, result, None, recorded)  # the inputs of the rest have their writers still
        return result

    def _record(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        recorder, kind, call = self.recorder, op.kind, None
        if kind is Kind.VIEW:
            recorder.places.claim_for_view()
            return op.call(*args, **kwargs)
        if kind is Kind.COMPOSITE and not any(isinstance(a, Tensor) and a.is_nested for a in args):
            return self._open_composite(op, args, kwargs)
        if kind is Kind.COLLECTIVE:
            return recorder.collectives.record(op, args, kwargs)
        if op.is_read_beforehand:
            with recorder.guard(op.name), unobserved():
                call = self._read_inputs(op, args, kwargs)
            if call is None:
                return op.call(*args, **kwargs)
        try:
            result = op.call(*args, **kwargs)
        except Exception as error:
            self._record_error(op, args, kwargs, error, call)
            raise
        with recorder.guard(op.name):
            if not (op.name == "aten.masked_fill" and self.quick.record_mask(op, args, result)):
                self._record_result(op, args, kwargs, result, call)
        return result

    def _read_inputs(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any] | None) -> OpCall | None:
        return None if self.recorder.must_not_disturb(op, args) else OpCall(self.recorder, op, args, kwargs or {})

    def _record_error(self, op: Op, args: Any, kwargs: Any, error: Exception, call: OpCall | None = None) -> None:
        with self.recorder.guard(op.name), unobserved():
            if call := call or self._read_inputs(op, args, kwargs):
                call.record_error(error)

    def _record_result(
        self, op: Op, args: Any, kwargs: Any, result: Any, call: OpCall | None = None, recorded: Sequence[Tensor] = ()
    ) -> None:
        with self.recorder.guard(op.name), unobserved():
            if call := call or self._read_inputs(op, args, kwargs):
                call.record(result, recorded)
                if self.recorder.queue.is_full:
                    self.recorder.settle()

    def _open_composite(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        torch._C._push_on_torch_dispatch_stack(self)
        try:
            return op.call_parts(*args, **kwargs)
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
