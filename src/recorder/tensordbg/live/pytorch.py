"""The PyTorch recorder under the debugger."""

from __future__ import annotations

from types import FrameType
from typing import TYPE_CHECKING, Any

from torch import Tensor

from tensordbg.live.link import Link
from tensordbg.live.memory import Memory, note_output
from tensordbg.live.news import LiveTrace
from tensordbg.native import Layout
from tensordbg.pytorch.mode import RecordingMode
from tensordbg.pytorch.modules import Scope
from tensordbg.pytorch.observe import Observer, local_floats
from tensordbg.pytorch.quick import QuickPath
from tensordbg.pytorch.recorder import TorchRecorder
from tensordbg.pytorch.steps import Steps
from tensordbg.pytorch.tensors import is_ordinary, layout_of, tensors_in, unobserved
from tensordbg.pytorch.writers import Arrival, Writers
from tensordbg.recorder import WatchSegment
from tensordbg.trace import Trace

if TYPE_CHECKING:
    from tensordbg.startup import Recording


class LiveObserver(Observer):
    def see_output(self, scope: Scope, result: Any) -> None:
        super().see_output(scope, result)
        for tensor in filter(is_ordinary, tensors_in(result, 2)):
            note_output(tensor)


class LiveSteps(Steps):
    def end(self, is_last: bool = False) -> None:
        trace = self.recorder.trace
        if isinstance(trace, LiveTrace):
            trace.is_ending_step = True
        try:
            super().end(is_last)
        finally:
            if isinstance(trace, LiveTrace):
                trace.is_ending_step = False


class LiveRecorder(TorchRecorder):
    _link: Link | None = None
    _memory: Memory

    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self.steps = LiveSteps(self)

    def _begin(self, trace: Trace, writers: Writers, is_forked: bool) -> None:
        if self._link:
            self._link.forget()
        if type(trace) is not Trace:  # a data loader's worker is never held
            self._link = None
            return super()._begin(trace, writers, is_forked)
        trace = LiveTrace(self.options, *self.framework)
        super()._begin(trace, writers, is_forked)
        self.lock = self._link = Link(trace, self)  # type: ignore[assignment]
        self.observer, self.mode.quick = LiveObserver(self), QuickPath(self)
        self.let_go()

    def _measure(self, tensor: Tensor, layout: Layout) -> bytes:
        if not self.defers(tensor):
            return self.summariser.measure(layout, tensor.data_ptr())
        measurement = self.queue.measure(tensor)
        self.settle()
        return self.summariser.encode(layout, measurement())

    def _is_arriving(self, tensor: Tensor) -> bool:
        return any(isinstance(writer, Arrival) and writer.is_pending for _, writer in self.writers.parts(tensor))

    def _write_changed_state(self, trace: LiveTrace) -> None:
        """Gives the parameters, gradients and state datums in this step, so that they can be named before it ends."""
        seen = []
        for watched, whole in self.watcher.list.everything(True):
            tensor = local_floats(whole)
            if tensor is not None and not self._is_arriving(tensor):
                summary = self._memory.measure(tensor)
                if not trace.failed and not trace.has_watched(watched.site, summary):
                    seen.append(self.observer.observe(watched.site, tensor, layout_of(tensor), summary))
        if seen:
            trace.flush()
            segment = WatchSegment(self)
            for observation in seen:
                segment.add(*observation)
            segment.write()

    def show_state(self, trace: LiveTrace) -> None:
        with self.guard("The state at a stop"), unobserved():
            self.settle()
            if trace.on_disk and self.places.phase != "setup":
                self._write_changed_state(trace)

    def serve(self, request: dict[str, Any]) -> bytes | memoryview:
        with unobserved():
            return self._memory.serve(request)

    def let_go(self) -> None:
        self._memory = Memory(self.writers, self._measure)

    def describe(self) -> dict[str, object]:
        self.collectives.note_rank()
        return {"has_ops": self.recording_ops}

    def is_within_op(self, frame: FrameType) -> bool:
        return frame.f_code is RecordingMode.dispatch.__code__


def attach(recording: Recording) -> LiveRecorder:
    recorder = LiveRecorder(recording)
    recorder.attach()
    return recorder
