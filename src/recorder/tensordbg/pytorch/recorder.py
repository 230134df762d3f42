"""Ties the parts of the PyTorch recorder together, and attaches them to PyTorch, to threads and to child processes."""

from __future__ import annotations

import functools
import multiprocessing.util
import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

import torch
import torch.utils.data._utils.worker as worker
from torch import Tensor
from torch._library import simple_registry
from torch._ops import HigherOrderOperator
from torch.distributions import Distribution

from tensordbg.datum import Datum
from tensordbg.imports import when_imported
from tensordbg.parcel import ParcelTrace
from tensordbg.pytorch.calls import Call, stored_tensors
from tensordbg.pytorch.collectives import Collectives
from tensordbg.pytorch.device.queue import DeviceQueue
from tensordbg.pytorch.loader import WorkerLoop
from tensordbg.pytorch.mode import RecordingMode, known_ops, wrap_higher_order_dispatch, wrap_rule_finder
from tensordbg.pytorch.modules import Modules
from tensordbg.pytorch.observe import Observer
from tensordbg.pytorch.ops import Op
from tensordbg.pytorch.places import Places
from tensordbg.pytorch.quick import QuickPath
from tensordbg.pytorch.steps import Steps
from tensordbg.pytorch.tensors import TorchArrays, unobserved
from tensordbg.pytorch.watch import Watcher
from tensordbg.pytorch.writers import Writers
from tensordbg.recorder import Recorder
from tensordbg.sites import USER, Site, file_kinds
from tensordbg.startup import Recording
from tensordbg.trace import Trace

_TRACING_MODES = torch._C._TorchDispatchModeKey.FAKE, torch._C._TorchDispatchModeKey.PROXY


class TorchRecorder(Recorder):
    arrays = TorchArrays()

    def __init__(self, recording: Recording) -> None:
        super().__init__(recording, "pytorch", torch.__version__)
        self.recording_ops = self.in_worker = False
        self.always_defers = os.environ.get("TENSORDBG_DEVICE_PATH") == "1"
        self.mode = RecordingMode(self)
        self.steps = Steps(self)
        self._mode_entered = False
        self._inherited: Writers | None = None
        self._cancel_dynamo_wait: Callable[[], None] = lambda: None
        self._begin(self.trace, Writers(), is_forked=False)

    def _begin(self, trace: Trace, writers: Writers, is_forked: bool) -> None:
        self.trace, self.lock = trace, threading.RLock()
        self.writers, self.modules, self.queue = writers, Modules(), DeviceQueue(functools.partial(trace.note, "info"))
        self.places = Places(trace.sites, self.modules)
        self.observer = Observer(self)
        self.watcher, self.collectives = Watcher(self), Collectives(self, is_forked)
        self.mode.quick = QuickPath(self)
        self.scalars: deque[tuple[Site, Datum]] = deque(maxlen=16)  # of this step, that may be bad losses
        self.last_bad_item: Datum | None = None  # what item() last gave a NaN or an infinity of, in this step

    def attach(self) -> None:
        file_kinds.hide(torch.__file__)
        self.steps.attach()
        self.patch(worker, "_worker_loop", WorkerLoop(worker._worker_loop, self))
        os.register_at_fork(before=self._before_fork, after_in_child=self._after_fork)
        # A forked child of multiprocessing runs no atexit handlers.
        multiprocessing.util.register_after_fork(self, TorchRecorder._finish_with_child)
        if self.options.records_any_ops:
            self.patch(threading.Thread, "_bootstrap_inner", self._wrap_thread(threading.Thread._bootstrap_inner))  # type: ignore[attr-defined]
            self.patch(HigherOrderOperator, "dispatch", wrap_higher_order_dispatch(HigherOrderOperator.dispatch))
            find_rule = wrap_rule_finder(simple_registry.find_torch_dispatch_rule)
            self.patch(simple_registry, "find_torch_dispatch_rule", find_rule)
            self.patch(torch, "cond", self._wrap_cond(torch.cond))
            for check in "__init__", "_validate_sample":
                self.patch(Distribution, check, self._wrap_validation(getattr(Distribution, check)))
            self.patch(torch, "compile", self._wrap_compile(torch.compile))
        self._cancel_dynamo_wait = when_imported("torch._dynamo", self._meet_dynamo)
        self.begin_step(0)

    def detach(self) -> None:
        self._cancel_dynamo_wait()
        self._record_ops(False)
        self.steps.detach()
        super().detach()

    def _wrap_thread(self, bootstrap: Callable[[threading.Thread], None]) -> Callable[[threading.Thread], None]:
        def bootstrap_with_mode(thread: threading.Thread) -> None:
            if thread.name == "QueueFeederThread":  # it only moves batches into shared memory
                return bootstrap(thread)
            torch._C._push_on_torch_dispatch_stack(self.mode)
            try:
                bootstrap(thread)
            finally:
                torch._C._pop_torch_dispatch_stack(None)

        return bootstrap_with_mode

    def _wrap_validation(self, validate: Callable[..., None]) -> Callable[..., None]:
        """A distribution rejects a NaN in Python, where no op raises."""

        @functools.wraps(validate)
        def validate_and_blame(distribution: Distribution, *args: Any, **kwargs: Any) -> None:
            try:
                validate(distribution, *args, **kwargs)
            except ValueError as error:
                with self.guard("A distribution's error"), unobserved():
                    if self.recording_ops:
                        call = Call(self, f"distributions.{type(distribution).__name__}")
                        tensors = stored_tensors([*vars(distribution).values(), *args])
                        call.blame_inputs([call.read(tensor) for tensor in tensors], error)
                raise

        return validate_and_blame

    def _wrap_cond(self, cond: Callable[..., Any]) -> Callable[..., Any]:
        """Its own gradient fails where nothing may be compiled. And this way the ops of the branch are seen."""

        @functools.wraps(cond)
        def branch(pred: Any, true_fn: Any, false_fn: Any, operands: Any = ()) -> Any:
            if torch.compiler.is_compiling() or not self.recording_ops or self.is_tracing():
                return cond(pred, true_fn, false_fn, operands)
            return true_fn(*operands) if pred else false_fn(*operands)

        return branch

    def _wrap_compile(self, compile_: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(compile_)
        def compile_later(*args: Any, **kwargs: Any) -> Any:
            if self.is_called_by_program(sys._getframe(1)):
                with self.guard("torch.compile"):
                    self.trace.commit()
                    self.trace.note("info", "torch.compile runs eagerly while ops are recorded; --watch leaves it on.")
            return compile_(*args, **kwargs)

        return compile_later

    @staticmethod
    def is_called_by_program(frame: Any) -> bool:
        """Libraries call torch.compile as they are imported, on functions that may never run."""
        return frame.f_code.co_name != "<module>" or file_kinds[frame.f_code.co_filename] == USER

    def _meet_dynamo(self) -> None:
        from torch._dynamo.eval_frame import skip_code

        skip_code(self.steps.call_module.__code__)
        for name in Steps.ENTRY_POINTS:
            setattr(self.steps, name, torch.compiler.disable(getattr(self.steps, name)))
        if self.recording_ops:
            torch.compiler.set_stance("force_eager")

    def _record_ops(self, wanted: bool) -> None:
        if wanted == self.recording_ops:
            return
        self.recording_ops, self.mode.ops = wanted, known_ops if wanted else {}
        if "torch._dynamo" in sys.modules:
            torch.compiler.set_stance("force_eager" if wanted else "default")
        depth = torch._C._len_torch_dispatch_stack()
        modes = [torch._C._get_dispatch_stack_at(i) for i in range(depth)]
        if wanted and self.mode not in modes:
            self.mode.__enter__()
            self._mode_entered = True
        elif not wanted and self._mode_entered and modes[-1:] == [self.mode]:  # else it stays, and passes ops on
            self.mode.__exit__(None, None, None)
            self._mode_entered = False

    def begin_step(self, step: int) -> None:
        self.trace.step, self.last_bad_item = step, None
        self.places.age()
        self._record_ops(self.options.records_ops(step) and not self.trace.failed)

    def _before_fork(self) -> None:
        """A worker inherits datums, and could never fetch their readings."""
        if self.queue.has_work and not self.finished and not self.is_capturing():
            with self.guard("The ops before a fork"), unobserved():
                self.settle()

    def _after_fork(self) -> None:
        if self.finished:
            return
        self.trace.abandon()
        self._inherited = self.writers
        self.steps.had_backward = self.steps.had_call = False
        self._begin(Trace(self.options, *self.framework), Writers(), is_forked=True)

    def _finish_with_child(self) -> None:
        if self.recording.owns_process:
            multiprocessing.util.Finalize(None, self.recording.finish_at_exit, exitpriority=-100)

    def become_worker(self) -> ParcelTrace:
        trace = ParcelTrace(self.options)
        self.trace.abandon()
        self._begin(trace, self._inherited or Writers(), is_forked=True)  # a dataset keeps its writers in the rank
        self.in_worker = self.finished = True
        self.places.phase = "forward"
        self._record_ops(self.options.records_any_ops)  # it works ahead, and cannot know for which step
        return trace

    def defers(self, tensor: Tensor) -> bool:
        return self.always_defers or not tensor.is_cpu

    def settle(self) -> None:
        """Waits for the device, and judges the ops that waited for it. Call it within unobserved()."""
        queue = self.queue
        if queue.has_work:
            queue.fetch()
            waiting, queue.waiting = queue.waiting, []
            for resolve in waiting:
                try:
                    resolve()
                except Exception as error:
                    self.note_failure("An op on the device", error)

    def is_tracing(self) -> bool:
        """Whether the program is being exported, captured or run on fake tensors, which computes nothing."""
        return self.is_capturing() or any(torch._C._get_dispatch_mode(key) is not None for key in _TRACING_MODES)

    def is_capturing(self) -> bool:
        """A wait for the device would ruin the CUDA graph that is being made."""
        if not (torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()):
            return False
        with self.lock:
            self.trace.note("missing", "What runs within a CUDA graph is not recorded.")
        return True

    def must_not_disturb(self, op: Op, args: tuple[Any, ...]) -> bool:
        return self.is_capturing() or self.collectives.is_delivery(op, args)

    def warn_of_garbage(self, allocation: Datum, reader: Site) -> None:
        self.trace.note("warning", f"{reader.key.op} at {reader.source} reads memory that nothing wrote.", allocation)

    def warn_of_skipped_loss(self) -> None:
        """A script that tests its loss may never start a backward pass from a bad one. Call it where a step ends."""
        bad = [(site, d) for site, d in self.scalars if d.taint and d.health & d.taint.computed]
        self.scalars.clear()
        if bad and not self.trace.harmed and not self.trace.has_noted("a skipped loss"):
            site, datum = bad[-1]
            command = f"`why {site.tensor_name(0)} --run {self.trace.step}`"
            text = f"A scalar at {site.source} is bad, and may be a loss that the script skipped. See {command}."
            self.trace.note("warning", text, datum, topic="a skipped loss")
            for claim in datum.taint.claims if datum.taint else ():
                claim.segment.pinned = True

    def step_by_hand(self) -> None:
        was_counting, self.steps_by_hand = not self.steps_by_hand, True
        already_ended = was_counting and self.trace.step and not (self.steps.had_call or self.steps.had_backward)
        if not already_ended and not self.in_worker and (self.trace.on_disk or self.trace.segment):
            self.steps.end()

    def tap(self, name: str, tensor: Any) -> Any:
        if isinstance(tensor, Tensor) and not (self.in_worker or torch.compiler.is_compiling() or self.is_capturing()):
            with self.guard(f"The tap {name}"), unobserved():
                self.trace.commit()
                self.observer.tap(name, tensor)
        return tensor

    def end_last_step(self) -> None:
        with unobserved():
            self.settle()
        self.collectives.note_rank()
        if self.trace.on_disk:
            self.steps.end(is_last=True)


def attach(recording: Recording) -> TorchRecorder:
    recorder = TorchRecorder(recording)
    recorder.attach()
    return recorder
