"""Follows the training loop: module calls, backward passes, optimizers and scalers. Says where a step ends."""

from __future__ import annotations

import functools
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any

import torch
from torch.nn import Module
from torch.optim.optimizer import Optimizer, register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from tensordbg.format import OUTSIDE_TRAINING
from tensordbg.pytorch.backward import wrap_engine
from tensordbg.pytorch.modules import Scope
from tensordbg.pytorch.tensors import unobserved

if TYPE_CHECKING:
    from tensordbg.pytorch.recorder import TorchRecorder

FLUSH_NANOSECONDS = 200_000_000  # the most that a kill loses, and that --follow lags, while modules are called
_is_compiling, _jit_tracing_state = torch.compiler.is_dynamo_compiling, torch._C._get_tracing_state
_STEP_WRAPPER = Optimizer.profile_hook_step(print).__code__


def _is_within_another_step() -> bool:
    """A subclass's step() may call its parent's, and the hooks then run for both."""
    frame: FrameType | None = sys._getframe()
    wrappers = 0
    while frame:
        wrappers += frame.f_code is _STEP_WRAPPER
        frame = frame.f_back
    return wrappers > 1


class Steps:
    # Dynamo must not trace these, where it meets them between compiled graphs.
    ENTRY_POINTS = (
        "enter_outermost leave_outermost begin_backward end_backward meet_parameters after_optimizer end".split()
    )

    def __init__(self, recorder: TorchRecorder) -> None:
        self.recorder = recorder
        self.had_backward = self.had_call = self.skipped = False  # in this step; skipped by a scaler
        self._made_optimizer = False
        self._have_stepped: weakref.WeakSet[Optimizer] = weakref.WeakSet()
        self._in_scaler = False
        self._hooks: list[Any] = []

    def attach(self) -> None:
        recorder = self.recorder
        self.call_module = self._wrap_call(Module.__call__)
        recorder.patch(Module, "__call__", self.call_module)
        recorder.patch(torch.autograd, "_engine_run_backward", wrap_engine(torch.autograd._engine_run_backward, self))
        recorder.patch(Optimizer, "__init__", self._wrap_optimizer_init(Optimizer.__init__))
        recorder.patch(torch.amp.GradScaler, "step", self._wrap_scaler_step(torch.amp.GradScaler.step))
        self._hooks = [
            register_optimizer_step_pre_hook(self._before_optimizer),
            register_optimizer_step_post_hook(lambda optimizer, *_: self.after_optimizer(optimizer)),
        ]

    def detach(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def _wrap_call(self, call: Callable[..., Any]) -> Callable[..., Any]:
        """Unlike hooks, a wrapper leaves a module its fast path, and adds nothing to a compiled graph."""
        recorder = self.recorder

        def call_module(module: Module, /, *args: Any, **kwargs: Any) -> Any:
            if _is_compiling():
                return call(module, *args, **kwargs)
            thread = recorder.places.threads.state
            outer = thread.scope
            if (outer is not None and not recorder.recording_ops) or _jit_tracing_state():
                return call(module, *args, **kwargs)
            if outer is None:
                scope, is_outermost = self.enter_outermost(module)
            else:
                scope, is_outermost = recorder.modules.find(module) or self._name_inner(module, outer), False
            thread.scope = scope
            try:
                result = call(module, *args, **kwargs)
            finally:
                thread.scope = outer
            if recorder.recording_ops and not recorder.places.backward_passes and scope is not outer:
                self._leave(scope, result)
            if is_outermost:
                self.leave_outermost(scope, result)
            return result

        return call_module

    def _name_inner(self, module: Module, outer: Scope) -> Scope:
        with self.recorder.guard("A module's name"):
            return self.recorder.modules.name_inner(module, outer)
        return outer

    def _leave(self, scope: Scope, result: Any) -> None:
        recorder = self.recorder
        try:
            if not recorder.in_worker:
                recorder.observer.see_output(scope, result)
            if time.monotonic_ns() - recorder.trace.flushed_at > FLUSH_NANOSECONDS and not recorder.is_capturing():
                with recorder.lock, unobserved():
                    recorder.settle()
                    recorder.trace.flush()
        except Exception as error:
            recorder.note_failure("A module's output", error)

    def enter_outermost(self, module: Module) -> tuple[Scope, bool]:
        """The second result is False for a call that is not the program's own, such as a recomputation."""
        recorder = self.recorder
        recorder.places.thread.in_optimizer = None  # in case its step raised
        scope = recorder.modules.find(module)
        if scope is None:
            scope = Scope(module, "", "", False)
            with recorder.guard("A module's name"), unobserved():
                scope = recorder.modules.name_outermost(module)
                if recorder.modules.find(module):
                    recorder.watcher.list.of_modules()
        if torch._C._current_graph_task_id() >= 0 or recorder.in_worker or recorder.is_tracing():
            return scope, False
        if scope.has_parameters:
            if self.had_call and not self._made_optimizer and not recorder.steps_by_hand:
                self.end()
            elif self._made_optimizer or recorder.steps_by_hand:
                self._begin_segment(module)
            self.had_call = True
            if not recorder.trace.step:
                with recorder.guard("The rank"):
                    recorder.collectives.note_rank()
                    recorder.trace.commit()
        if scope.has_parameters or recorder.places.phase == "setup":
            recorder.places.phase = "forward"
        return scope, True

    def _begin_segment(self, module: Module) -> None:
        """Each call outside training has a segment of its own, so that --keep bounds a long validation."""
        recorder = self.recorder
        is_outside = not torch.is_grad_enabled() or (not module.training and self._is_long_run_of_calls())
        flags = OUTSIDE_TRAINING if is_outside else 0
        was_outside = recorder.trace.segment_flags
        if flags or was_outside:
            with recorder.guard("A segment's end"), unobserved():
                recorder.settle()
                recorder.trace.close_segment()
                recorder.trace.segment_flags = flags
        if flags and was_outside and recorder.trace.harmed and not recorder.options.keep_going:
            self.end()  # the step may not end for hours

    def _is_long_run_of_calls(self) -> bool:
        """A model in eval mode may be trained all the same, or be validated with gradients left on."""
        segment = self.recorder.trace.segment
        return bool(self.recorder.trace.segment_flags or (segment and segment.count > 100_000))

    def leave_outermost(self, scope: Scope, result: Any) -> None:
        with self.recorder.guard("A module's result"), unobserved():
            self.recorder.observer.see_result(scope, result)

    def begin_backward(self, outputs: Sequence[Any], accumulates: bool) -> None:
        recorder = self.recorder
        with recorder.guard("The loss"), unobserved():
            recorder.places.backward_passes += 1
            recorder.places.backward_caller = recorder.places.caller()
            if recorder.trace.segment_flags:  # what led to a loss was training after all
                recorder.trace.keep_segment_with_its_step()
            if not recorder.is_tracing():
                self.had_backward = True
                recorder.trace.commit()
                for output in outputs:
                    if isinstance(output, torch.Tensor) and (accumulates or output.numel() == 1):
                        recorder.observer.see_loss(output)

    def end_backward(self, accumulates: bool) -> None:
        places = self.recorder.places
        places.backward_passes -= 1
        if accumulates:
            places.phase = "optimizer"

    def _wrap_optimizer_init(self, init: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(init)
        def __init__(optimizer: Optimizer, *args: Any, **kwargs: Any) -> None:
            init(optimizer, *args, **kwargs)
            self._made_optimizer = True
            self.recorder.watcher.list.optimizers.add(optimizer)

        return __init__

    def _before_optimizer(self, optimizer: Optimizer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if _is_compiling():
            return
        if self.had_backward:
            self.meet_parameters(optimizer)
        places = self.recorder.places
        places.phase = "optimizer"
        # A third of all ops are the optimizer's, and unless it calls the program back they have one line.
        calls_back = any(map(callable, (*args[1:], *kwargs.values()))) or optimizer._optimizer_step_pre_hooks
        calls_back = calls_back or optimizer._optimizer_step_post_hooks or optimizer.defaults.get("differentiable")
        if self.recorder.recording_ops and type(optimizer).__module__.startswith("torch.optim.") and not calls_back:
            places.thread.in_optimizer = None if places.backward_passes else (places.caller(), "optimizer", b"")

    def meet_parameters(self, optimizer: Optimizer) -> None:
        """Before their first update, or an infinity from that would seem to have been there from the start."""
        if optimizer not in self._have_stepped and not self.recorder.is_tracing():
            self._have_stepped.add(optimizer)
            with self.recorder.guard("An optimizer's parameters"), unobserved():
                self.recorder.watcher.list.with_loose_parameters()

    def after_optimizer(self, optimizer: Optimizer) -> None:
        self.recorder.places.thread.in_optimizer = None
        self._made_optimizer = True
        self.recorder.watcher.list.optimizers.add(optimizer)
        if self._in_scaler or self.recorder.places.backward_passes or _is_within_another_step():
            return
        self.recorder.places.phase = "forward"
        if self.had_backward and not self.recorder.steps_by_hand and not self.recorder.is_capturing():
            self.end()

    def _wrap_scaler_step(self, step: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(step)
        def scaler_step(scaler: Any, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
            if not scaler.is_enabled() or self._in_scaler:
                return step(scaler, optimizer, *args, **kwargs)
            self._in_scaler = True
            try:
                result = step(scaler, optimizer, *args, **kwargs)
            finally:
                self._in_scaler = False
            with self.recorder.guard("The scaler's step"), unobserved():
                found = scaler._per_optimizer_states[id(optimizer)]["found_inf_per_device"].values()
                self.skipped = any(flag.item() for flag in found)
            self.after_optimizer(optimizer)
            return result

        return scaler_step

    def end(self, is_last: bool = False) -> None:
        recorder, is_step = self.recorder, True
        with recorder.guard("The watch record"), unobserved():
            recorder.collectives.note_rank()
            recorder.collectives.complete_finished()
            is_step = not is_last or self.had_call or self.had_backward or recorder.watcher.state_went_bad()
            if is_step:
                recorder.watcher.write_record(self.skipped)
        with recorder.guard("A step's end"):
            if recorder.scalars:
                recorder.warn_of_skipped_loss()
            if is_step or recorder.trace.segment:
                recorder.trace.end_step(self.skipped)
            recorder.trace.segment_flags = 0
        self.had_backward = self.had_call = self.skipped = False
        if not is_last:
            recorder.stop_if_harmed()
            recorder.begin_step(recorder.trace.step + 1)
