"""The watch record that ends each step, and the harm that it may find in the model's and the optimizer's state."""

from __future__ import annotations

from typing import TYPE_CHECKING

from torch import Tensor, strided

from tensordbg import format as fmt
from tensordbg.datum import Datum, as_plain
from tensordbg.native import Layout
from tensordbg.pytorch.device.torch_meter import Measurement
from tensordbg.pytorch.observe import Observation, local_floats
from tensordbg.pytorch.routine import Routine
from tensordbg.pytorch.tensors import PLAIN_TYPES, layout_of
from tensordbg.pytorch.watched import Named, Watched, WatchList
from tensordbg.recorder import WatchSegment

if TYPE_CHECKING:
    from tensordbg.pytorch.recorder import TorchRecorder


class Watcher:
    """Every method runs under the recorder's lock, within unobserved()."""

    def __init__(self, recorder: TorchRecorder) -> None:
        self.recorder = recorder
        self.list = WatchList(recorder.trace.sites, recorder.modules, recorder.observer.health)
        self._routine: Routine | None = None

    def _fresh_segment(self) -> bytes | None:
        """What an op measured in that segment is not read again. b"" stands for any, and None for none.

        An optimizer with kernels of its own updates what no op wrote in this step, or what one zeroed in the first.
        """
        trace = self.recorder.trace
        if not self.recorder.steps.had_backward:
            return b""
        return trace.segment.encoded_number if trace.step and trace.segment else None

    def _summary_from_ops(self, tensor: Tensor) -> Datum | None:
        storage, fresh = tensor.untyped_storage(), self._fresh_segment()
        writer = self.recorder.writers.of_storage(storage)
        if type(writer) is not Datum or not writer.plain or not storage.resizable() or fresh is None:
            return None
        return writer if writer.entry.startswith(fresh, fmt.SEGMENT_AT) else None

    def _add_from_ops(self, segment: WatchSegment, named: Named, retags: bool) -> Named:
        """Adds the tensors that are as good and as plain as they were in the last step. Returns the others."""
        key, fresh, others = self.recorder.writers.key, self._fresh_segment(), []
        if fresh is None:
            return named
        for pair in named:
            watched, tensor = pair
            if watched.layout and type(tensor) in PLAIN_TYPES and tensor.layout is strided:
                storage = tensor.untyped_storage()
                tag = getattr(storage, key, None)
                entry, record, layout = tag if type(tag) is tuple else as_plain(tag)
                is_same = layout is watched.layout and tensor.shape == watched.layout.dims
                if is_same and entry.startswith(fresh, fmt.SEGMENT_AT) and storage.resizable():
                    entry = segment.add_good(watched.site, fmt.summary_in(record), layout, entry)
                    if retags and watched.is_state:
                        setattr(storage, key, (entry, record, layout))
                    continue
            others.append(pair)
        return others

    def _add_by_measuring(self, segment: WatchSegment, named: Named) -> Named:
        """The same where no ops are recorded."""
        measure, trains, others = self.recorder.summariser.measure, self.recorder.steps.had_backward, []
        for pair in named:
            watched, tensor = pair
            if (layout := watched.layout) and watched.is_laid_out_as(tensor):
                stamp = None if trains else self._stamp(watched, tensor)
                summary = watched.summary if stamp and stamp == watched.stamp else measure(layout, tensor.data_ptr())
                if not summary[fmt.HEALTH_AT]:
                    segment.add_good(watched.site, summary, layout, b"")
                    watched.stamp, watched.summary = stamp, summary
                    continue
            others.append(pair)
        return others

    @staticmethod
    def _stamp(watched: Watched, tensor: Tensor) -> object:
        """For weights that nothing trains, so that inference does not read them all in every call."""
        if watched.site.key.role != "parameter" or tensor.is_inference() or not tensor.untyped_storage().resizable():
            return None
        return tensor.data_ptr(), tensor._version

    def _observe(self, named: Named) -> list[tuple[Watched, Tensor, Observation]]:
        recorder = self.recorder
        started: list[tuple[Watched, Tensor, Layout, bytes | Measurement]] = []
        for watched, tensor in named:
            local = local_floats(tensor)
            if local is None:
                continue
            layout, writer = layout_of(local), self._summary_from_ops(local) if recorder.recording_ops else None
            stamp = None if recorder.recording_ops or recorder.steps.had_backward else self._stamp(watched, local)
            if writer and writer.layout is layout:
                started.append((watched, local, layout, writer.summary))
            elif stamp and stamp == watched.stamp and not local.is_cpu:
                started.append((watched, local, layout, watched.summary))
            else:
                started.append((watched, local, layout, recorder.observer.start_measuring(local, layout)))
            is_plain = local is tensor and layout.is_row_major and not recorder.defers(local)
            watched.layout, watched.stamp = layout if is_plain else None, stamp
        return [(w, local, recorder.observer.observe(w.site, local, layout, m)) for w, local, layout, m in started]

    def _is_harmed(self, watched: Watched, datum: Datum) -> bool:
        health, before = datum.health, watched.health
        if self.recorder.recording_ops:
            return bool(health & fmt.NAN or (not before and datum.taint and datum.taint.computed))
        if watched.site.key.role != "buffer":
            return bool(health & fmt.NAN or (health and not before))
        # Without ops, a buffer may be unwritten memory, and one that is wholly one infinity an observer's reset.
        is_reset = health in (fmt.NEG_INF, fmt.POS_INF) and fmt.has_no_finite_value(datum.summary)
        return bool(health and not before and not is_reset)

    def state_went_bad(self) -> bool:
        """Since the last record. For the end of a program, where no step may be left to record."""
        named = self.list.everything(self.recorder.recording_ops)
        seen = self._observe([(watched, tensor) for watched, tensor in named if watched.is_state])
        return any(observation.summary[fmt.HEALTH_AT] & ~watched.health for watched, _, observation in seen)

    def _routine_for(self, named: Named) -> Routine | None:
        floats = [(watched, tensor) for watched, tensor in named if tensor.is_floating_point() or tensor.is_complex()]
        if self.list.has_loose_parameters or not all(watched.layout for watched, _ in floats):
            return None
        return Routine(self.recorder.modules, self.list.optimizers, floats)

    def write_record(self, skipped: bool) -> None:
        recorder = self.recorder
        recorder.settle()
        segment = WatchSegment(recorder, fmt.SKIPPED if skipped else 0)
        recorder.observer.add_outputs_and_losses(segment)
        retags = recorder.options.records_ops(recorder.trace.step + 1)  # so that the next step's edges lead here
        is_routine = recorder.steps.had_backward and not recorder.recording_ops and not retags
        if is_routine and self._routine and segment.add_encoded(self._routine.records, self._routine.count):
            segment.write()
            return
        named = self.list.everything(recorder.recording_ops)
        if recorder.recording_ops:
            others = self._add_from_ops(segment, named, retags)
        else:
            others = named if retags else self._add_by_measuring(segment, named)
        harmed: list[Datum] = []
        tainted: list[Datum] = []
        for watched, tensor, observation in self._observe(others):
            datum = segment.add(*observation)
            stores = datum.is_measured and recorder.wants_values(watched.site)
            if stores:
                segment.store(watched.site, datum, tensor)
            if stores or not datum.plain:
                watched.layout = None  # so that the next step takes this way too
            if watched.is_state and datum.is_measured:
                if datum.taint:
                    (harmed if self._is_harmed(watched, datum) else tainted).append(datum)
                watched.health, watched.summary = datum.health, datum.summary
                if retags:
                    datum.offset = tensor.storage_offset()
                    recorder.writers.set(tensor.untyped_storage(), datum.layout, datum.offset, datum)
        segment.write()
        self._routine = self._routine_for(named) if is_routine else None
        if harmed:
            recorder.trace.harm("state", sorted(harmed, key=lambda datum: not datum.health & fmt.NAN))
        elif not skipped:
            recorder.check_spoilage(tainted)
        for datum in harmed + tainted:  # once told, or skipped with its step, an overflow is over
            datum.forget_spoilage()
