"""Looks at a tensor between ops: a loss, an outermost module's result, a tap, or a module's output."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from torch import Tensor

from tensordbg import format as fmt
from tensordbg import native
from tensordbg.datum import Datum, Plain, as_datum
from tensordbg.native import Layout
from tensordbg.provenance import Operand
from tensordbg.pytorch.calls import Call
from tensordbg.pytorch.device.torch_meter import Measurement
from tensordbg.pytorch.modules import Scope
from tensordbg.pytorch.tensors import layout_of, stored_parts, tensors_in
from tensordbg.recorder import WatchSegment
from tensordbg.sites import Site, SiteKey

if TYPE_CHECKING:
    from tensordbg.pytorch.recorder import TorchRecorder

MOST_LOSSES = 256  # of one step
MOST_OUTPUTS_HELD = 32


class Observation(NamedTuple):
    site: Site
    summary: bytes
    layout: Layout
    operand: Operand | None  # None where ops are not recorded
    flags: int = 0


def local_floats(tensor: Tensor) -> Tensor | None:
    """What this process holds of a float tensor."""
    return next(iter(stored_parts(tensor)), None) if tensor.is_floating_point() or tensor.is_complex() else None


def _badness(output: tuple[Datum | Plain, tuple[int, ...]]) -> tuple[int, int, float]:
    writer = as_datum(output[0])
    return writer.health & fmt.NAN, writer.health, fmt.magnitude(writer.summary)


class Observer:
    """But for see_output(), every method runs under the recorder's lock, within unobserved()."""

    def __init__(self, recorder: TorchRecorder) -> None:
        self.recorder = recorder
        self._scopes_with_outputs: list[Scope] = []
        self._losses: list[Observation] = []

    def health(self, tensor: Tensor) -> int:
        local = local_floats(tensor)
        if local is None:
            return 0
        if not self.recorder.defers(local):
            return native.health(layout_of(local), local.data_ptr())
        health = self.recorder.queue.health(local)
        self.recorder.settle()
        return health()

    def start_measuring(self, tensor: Tensor, layout: Layout) -> bytes | Measurement:
        recorder = self.recorder
        if recorder.recording_ops:
            recorder.writers.of(tensor)  # completes what is arriving there
        if recorder.defers(tensor):
            return recorder.queue.measure(tensor)
        return recorder.summariser.measure(layout, tensor.data_ptr())

    def observe(self, site: Site, tensor: Tensor, layout: Layout, measured: bytes | Measurement) -> Observation:
        """Finds the writers. Memory that nothing wrote is neither good nor bad, as long as it is only observed."""
        recorder = self.recorder
        recorder.settle()
        summary = measured if isinstance(measured, bytes) else recorder.summariser.encode(layout, measured())
        if not recorder.recording_ops:
            return Observation(site, summary, layout, None)
        operand = Operand(writers=recorder.writers.of(tensor))
        operand.health = summary[fmt.HEALTH_AT]
        if operand.writers and operand.writers[0].garbage is not None and not operand.health_of_writers():
            if site.key.role in ("parameter", "buffer"):
                operand.health = 0
                return Observation(site, recorder.summariser.encode(layout, None), layout, operand, fmt.UNWRITTEN)
        elif operand.unexplained_health():
            operand.writers = [Call(recorder, "unseen").unseen(tensor)]
            recorder.settle()
        return Observation(site, summary, layout, operand)

    def _observe_now(self, name: str, role: str, tensor: Tensor, scope: Scope | None) -> Observation:
        layout, place = layout_of(tensor), self.recorder.places.caller()
        device = "cpu" if tensor.is_cpu else str(tensor.device)
        if (name, role, device) not in place.sites:
            key = SiteKey(name, role, None, scope.path if scope else None, None, device, place.stack)
            place.sites[name, role, device] = self.recorder.trace.sites[key]
        return self.observe(place.sites[name, role, device], tensor, layout, self.start_measuring(tensor, layout))

    def _write_at_once(self, observations: list[Observation], values: Tensor | None = None) -> list[Datum]:
        self.recorder.trace.flush()
        segment = WatchSegment(self.recorder)
        datums = [segment.add(*observation) for observation in observations]
        if values is not None:
            segment.store(observations[0].site, datums[0], values)
        segment.write()
        return datums

    def see_loss(self, loss: Tensor) -> None:
        recorder, local = self.recorder, local_floats(loss)
        if local is None:
            return
        seen = self._observe_now("loss", "loss", local, None)
        if seen.summary[fmt.HEALTH_AT] or (seen.operand and seen.operand.taints()) or recorder.wants_values(seen.site):
            datums = self._write_at_once([seen], local if recorder.wants_values(seen.site) else None)
            recorder.trace.harm("loss", datums) if datums[0].health else recorder.check_spoilage(datums)
        elif len(self._losses) < MOST_LOSSES:
            self._losses.append(seen)

    def _is_surely_good(self, tensor: Tensor) -> bool:
        recorder = self.recorder
        if not recorder.recording_ops:
            return not self.health(tensor)
        recorder.settle()
        writer = recorder.writers.whole(tensor)
        return bool(writer and writer.plain and tensor.untyped_storage().resizable())

    def see_result(self, scope: Scope, result: Any) -> None:
        recorder, suspects = self.recorder, []
        for local in map(local_floats, tensors_in(result)):
            if local is None or self._is_surely_good(local):
                continue
            seen = self._observe_now(f"{scope.label}/result".lstrip("/"), "result", local, scope)
            health = seen.summary[fmt.HEALTH_AT]
            harmful = (seen.operand.computed() if seen.operand else health) & (fmt.NAN | fmt.POS_INF)
            if harmful or (seen.operand and any(taint.spoilage for taint in seen.operand.taints())):
                suspects.append((seen, harmful))
            elif health & fmt.NAN:
                text = f"The result of the call at {seen.site.source} holds a NaN that was given as a constant."
                recorder.trace.note("warning", text, seen.operand.writers[-1] if seen.operand else None)
        if suspects:
            datums = self._write_at_once([seen for seen, _ in suspects])
            harmed = [datum for datum, (_, harmful) in zip(datums, suspects) if harmful]
            if harmed:
                recorder.trace.harm("result", harmed, name=scope.class_name)
            else:
                recorder.check_spoilage(datums)

    def tap(self, name: str, tensor: Tensor) -> None:
        for local in stored_parts(tensor)[:1]:
            self._write_at_once([self._observe_now(name, "tap", local, self.recorder.places.thread.scope)], local)

    def see_output(self, scope: Scope, result: Any) -> None:
        """A slice of what an op wrote has no summary of its own, and is passed over."""
        outputs = scope.outputs
        for tensor in (result,) if type(result) is Tensor else tensors_in(result, 2):
            try:
                writer, dims = getattr(tensor.untyped_storage(), self.recorder.writers.key, None), tensor.shape
            except RuntimeError:  # it has no storage, or no one shape
                continue
            if isinstance(writer, tuple):
                layout = writer[2]
            elif isinstance(writer, Datum) and writer.garbage is None:
                layout = writer.layout
            else:
                continue
            if layout.is_float and layout.size == tensor.numel():
                if not outputs:
                    self._scopes_with_outputs.append(scope)
                outputs.append((writer, dims))
        if len(outputs) > MOST_OUTPUTS_HELD and all(as_datum(writer).summary for writer, _ in outputs):
            outputs[:] = [max(outputs, key=_badness)]

    def add_outputs_and_losses(self, segment: WatchSegment) -> None:
        scopes, self._scopes_with_outputs = self._scopes_with_outputs, []
        for scope in scopes:
            writer, dims = scope.outputs[0] if len(scope.outputs) == 1 else max(scope.outputs, key=_badness)
            scope.outputs.clear()
            if scope.output_site is None:
                key = SiteKey(f"{scope.label}/output".lstrip("/"), "output", None, scope.path, "forward", None)
                scope.output_site = self.recorder.trace.sites[key]
            if isinstance(writer, tuple):
                entry, record, layout = writer
                summary = native.reshaped(fmt.summary_in(record), layout.dims, dims)
                segment.add_good(scope.output_site, summary, layout, entry)
            else:
                operand = Operand(writers=[writer])
                operand.health = writer.health
                summary = native.reshaped(writer.summary, writer.layout.dims, dims)
                segment.add(scope.output_site, summary, writer.layout, operand)
        losses, self._losses = self._losses, []
        for loss in losses:
            segment.add(*loss)
