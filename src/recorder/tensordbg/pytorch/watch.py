"""The watch record: the loss, parameters, gradients, buffers, optimizer state and module outputs of each step."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

from tensordbg import format as fmt
from tensordbg import native
from tensordbg.datum import Datum
from tensordbg.native import Layout
from tensordbg.provenance import Operand
from tensordbg.pytorch.calls import Call
from tensordbg.pytorch.device import Reading, measures_from
from tensordbg.pytorch.modules import Scope, join
from tensordbg.pytorch.tensors import PLAIN_TYPES, layout_of, stored_parts, tensors_in
from tensordbg.recorder import WatchSegment
from tensordbg.sites import Site, SiteKey, Stack

if TYPE_CHECKING:
    from tensordbg.pytorch.recorder import TorchRecorder

MOST_LOSSES = 256  # of one step
MOST_OUTPUTS_HELD = 32


class Watched:
    """A tensor that has the same name in every step."""

    __slots__ = ("site", "is_state", "health", "unchanged_if", "summary", "related")

    def __init__(self, site: Site, health: int = 0) -> None:
        self.site, self.is_state = site, site.key.role in ("parameter", "buffer", "state")
        self.health = health  # when it was last seen
        self.unchanged_if: object = None
        self.summary = b""
        self.related: dict[str, Watched] = {}  # of a parameter: its gradient and optimizer state


class Observation(NamedTuple):
    site: Site
    summary: bytes
    layout: Layout
    operand: Operand | None
    flags: int = 0


def _local_floats(tensor: Tensor) -> Tensor | None:
    """What this process holds of a float tensor."""
    if not (tensor.is_floating_point() or tensor.is_complex()):
        return None
    return next(iter(stored_parts(tensor)), None)


def _badness(output: tuple[Datum, Layout]) -> tuple[int, int, float]:
    health = output[0].health
    return health & fmt.NAN, health, fmt.magnitude(output[0].summary)


class Watcher:
    """Every method runs under the recorder's lock, within unobserved()."""

    def __init__(self, recorder: TorchRecorder) -> None:
        self.recorder = recorder
        self.optimizers: weakref.WeakSet[torch.optim.Optimizer] = weakref.WeakSet()
        self.scopes_with_outputs: list[Scope] = []
        self._losses: list[Observation] = []
        self._loose: dict[int, tuple[weakref.ref[Tensor], Watched]] = {}  # parameters of no module

    def _site(self, name: str, role: str, tensor: Tensor, scope: Scope | None = None, stack: Stack = ()) -> Site:
        replicated = bool(scope and scope.replicated) and role == "parameter" and type(tensor) in PLAIN_TYPES
        key = SiteKey(name, role, None, scope and scope.path, None, str(tensor.device), stack, replicated)
        return self.recorder.trace.sites[key]

    def _own_tensors(self, scope: Scope, module: torch.nn.Module) -> Iterator[tuple[Watched, Tensor]]:
        for role, tensors in ("parameter", module._parameters), ("buffer", module._buffers):
            for name, tensor in tensors.items():
                if tensor is not None and not torch.nn.parameter.is_lazy(tensor):
                    watched = scope.watched.get(name)
                    if not isinstance(watched, Watched):
                        site = self._site(join(scope.label, name), role, tensor, scope)
                        watched = scope.watched[name] = Watched(site, self._first_health(tensor))
                    yield watched, tensor

    def _first_health(self, tensor: Tensor) -> int:
        local = _local_floats(tensor)
        if local is None or (local.is_cpu and not local.data_ptr()):
            return 0
        if local.is_cpu:
            return native.health(layout_of(local), local.data_ptr())
        return (
            fmt.health_of(float(self.recorder.arrays.reals(local).sum(dtype=torch.float64) * 0)) and fmt.NAN | fmt.INF
        )

    def meet_new_modules(self) -> None:
        """Notes what is not finite from the start, such as an observer's bounds: that is no harm."""
        for scope, module in self.recorder.modules.living():
            if not scope.watched:
                list(self._own_tensors(scope, module))

    def _parameters_and_buffers(self) -> dict[int, tuple[Watched, Tensor]]:
        found: dict[int, tuple[Watched, Tensor]] = {}
        for scope, module in self.recorder.modules.living():
            if module._parameters or module._buffers:
                for pair in self._own_tensors(scope, module):
                    found.setdefault(id(pair[1]), pair)
        return found

    def _named_tensors(self) -> Iterator[tuple[Watched, Tensor]]:
        found = self._parameters_and_buffers()
        optimizers = list(self.optimizers)
        loose = [p for o in optimizers for group in o.param_groups for p in group["params"] if id(p) not in found]
        if any(self._loose.get(id(p), (lambda: None,))[0]() is not p for p in loose):
            self.recorder.modules.name_owners(loose)
            found = self._parameters_and_buffers()
            self._loose = {}
            for number, p in enumerate(p for p in loose if id(p) not in found):
                self._loose[id(p)] = weakref.ref(p), Watched(self._site(f"parameter_{number}", "parameter", p))
        found.update((id(p), (self._loose[id(p)][1], p)) for p in loose if id(p) not in found)
        states = [optimizer.state for optimizer in optimizers] if self.recorder.recording_ops else []
        for watched, tensor in found.values():
            yield watched, tensor
            if tensor.requires_grad and tensor.is_leaf and tensor.grad is not None:
                yield watched.related.get("grad") or self._relate(watched, "grad", "gradient"), tensor.grad
            for state in states:
                for name, value in state.get(tensor, {}).items():
                    if isinstance(value, Tensor) and name != "step":
                        yield watched.related.get(name) or self._relate(watched, name, "state"), value

    def _relate(self, parameter: Watched, name: str, role: str) -> Watched:
        key = parameter.site.key._replace(stem=f"{parameter.site.name}.{name}", role=role, replicated=False)
        return parameter.related.setdefault(name, Watched(self.recorder.trace.sites[key]))

    def _known_summary(self, watched: Watched, tensor: Tensor, layout: Layout) -> bytes | None:
        """Spares a pass over what an op has just measured, and over weights that nothing trains."""
        recorder = self.recorder
        if recorder.recording_ops:
            writer = recorder.writers.whole(tensor)
            if not isinstance(writer, Datum) or writer.layout is not layout or not writer.is_measured:
                return None
            is_fresh = recorder.trace.segment is not None and writer.reference[0] == recorder.trace.segment.number
            # Optimizers with kernels of their own write unseen, after any op of the first step.
            trusted = (is_fresh and recorder.trace.step) or not recorder.steps.had_backward
            return writer.summary if trusted and tensor.untyped_storage().resizable() else None
        if recorder.steps.had_backward or watched.site.key.role != "parameter" or tensor.is_inference():
            watched.unchanged_if = None
            return None
        stamp, watched.unchanged_if = watched.unchanged_if, (tensor.data_ptr(), tensor._version, layout)
        return watched.summary if stamp == watched.unchanged_if and tensor.untyped_storage().resizable() else None

    def _start_measuring(self, tensor: Tensor, layout: Layout) -> bytes | Reading:
        recorder = self.recorder
        if recorder.defers(tensor):
            return recorder.queue.measure(tensor)
        return recorder.summariser.measure(layout, tensor.data_ptr())

    def _summary(self, layout: Layout, measured: bytes | Reading) -> bytes:
        if isinstance(measured, bytes):
            return measured
        if not hasattr(measured, "numbers"):
            self.recorder.settle()
        return self.recorder.summariser.encode(layout, measures_from(measured))

    def _observe(self, site: Site, tensor: Tensor, layout: Layout, summary: bytes) -> Observation:
        """Finds the writers. Memory that nothing wrote is neither good nor bad, as long as it is only observed."""
        recorder = self.recorder
        if not recorder.recording_ops:
            return Observation(site, summary, layout, None)
        operand = Operand(writers=recorder.writers.of(tensor))
        operand.health, explained = summary[fmt.HEALTH_AT], 0
        recorder.settle()
        for writer in operand.writers:
            explained |= writer.health
        if operand.writers and operand.writers[0].garbage is not None and not explained:
            if site.key.role in ("parameter", "buffer"):
                operand.health = 0
                return Observation(site, recorder.summariser.encode(layout, None), layout, operand, fmt.UNWRITTEN)
        elif operand.health & ~explained:
            operand.writers = [Call(recorder, "unseen").unseen(tensor)]
            recorder.settle()
        return Observation(site, summary, layout, operand)

    def _observe_now(self, name: str, role: str, tensor: Tensor, scope: Scope | None = None) -> Observation:
        layout, stack = layout_of(tensor), self.recorder.places.locate()[0].stack
        if self.recorder.recording_ops:
            self.recorder.writers.of(tensor)  # it may be a collective's result
        summary = self._summary(layout, self._start_measuring(tensor, layout))
        return self._observe(self._site(name, role, tensor, scope, stack), tensor, layout, summary)

    def _write_at_once(self, observations: list[Observation]) -> list[Datum]:
        self.recorder.settle()
        self.recorder.trace.flush()
        segment = WatchSegment(self.recorder)
        datums = [segment.add(*observation) for observation in observations]
        segment.write()
        return datums

    def see_loss(self, loss: Tensor) -> None:
        local = _local_floats(loss)
        if local is None:
            return
        observation = self._observe_now("loss", "loss", local)
        health, operand = observation.summary[fmt.HEALTH_AT], observation.operand
        if health or (operand and operand.taints()):
            datums = self._write_at_once([observation])
            self.recorder.trace.harm("loss", datums) if health else self.recorder.check_spoilage(datums)
        elif len(self._losses) < MOST_LOSSES:
            self._losses.append(observation)

    def see_result(self, scope: Scope, result: Any) -> None:
        recorder, suspects = self.recorder, []
        for local in (local for local in map(_local_floats, tensors_in(result)) if local is not None):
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
                recorder.trace.harm("result", harmed, name=type(scope.module()).__name__)
            else:
                recorder.check_spoilage(datums)

    def tap(self, name: str, tensor: Tensor) -> None:
        for local in stored_parts(tensor)[:1]:
            seen = self._observe_now(name, "tap", local, self.recorder.places.thread.scope)
            self.recorder.trace.flush()
            segment = WatchSegment(self.recorder)
            segment.store(seen.site, segment.add(*seen), local)
            segment.write()

    def see_output(self, scope: Scope, result: Any) -> None:
        """Needs neither the lock nor unobserved(). A slice of what an op wrote has no summary, and is passed over."""
        for tensor in (result,) if result.__class__ is Tensor else tensors_in(result, 2):
            if tensor.__class__ is not Tensor or tensor.layout is not torch.strided or tensor.is_nested:
                continue
            if tensor.is_floating_point() and not torch._C._functorch.is_functorch_wrapped_tensor(tensor):
                writer = self.recorder.writers.whole(tensor)
                if isinstance(writer, Datum) and writer.layout.size == tensor.numel() and writer.garbage is None:
                    if not scope.outputs:
                        self.scopes_with_outputs.append(scope)
                    scope.outputs.append((writer, layout_of(tensor)))
        if len(scope.outputs) > MOST_OUTPUTS_HELD and all(writer.summary for writer, _ in scope.outputs):
            scope.outputs[:] = [max(scope.outputs, key=_badness)]

    def _module_outputs(self) -> Iterator[Observation]:
        scopes, self.scopes_with_outputs = self.scopes_with_outputs, []
        for scope in scopes:
            writer, layout = scope.outputs[0] if len(scope.outputs) == 1 else max(scope.outputs, key=_badness)
            scope.outputs.clear()
            site = scope.watched.get("/output")
            if not isinstance(site, Site):
                key = SiteKey(f"{scope.label}/output".lstrip("/"), "output", None, scope.path, "forward", None)
                site = scope.watched["/output"] = self.recorder.trace.sites[key]
            operand = Operand(writers=[writer])
            operand.health = writer.health
            yield Observation(site, native.reshaped(writer.summary, writer.layout.dims, layout.dims), layout, operand)

    def _is_harmed(self, watched: Watched, datum: Datum) -> bool:
        health, before = datum.health, watched.health
        if self.recorder.recording_ops:
            return bool(health & fmt.NAN or (not before and datum.taint and datum.taint.computed))
        if watched.site.key.role != "buffer":
            return bool(health & fmt.NAN or (health and not before))
        # Without ops, a buffer may be unwritten memory, and one that is wholly one infinity an observer's reset.
        is_reset = health in (fmt.NEG_INF, fmt.POS_INF) and fmt.has_no_finite_value(datum.summary)
        return bool(health and not before and not is_reset)

    def write_record(self, skipped: bool = False, only_if_harmed: bool = False, judges: bool = True) -> None:
        """Unless it `judges`, it finds no harm and leaves everything as it was, so it may be called in mid-step."""
        recorder, measured = self.recorder, []
        recorder.settle()
        for watched, tensor in self._named_tensors():
            is_plain = tensor.__class__ in PLAIN_TYPES and tensor.layout is torch.strided and tensor.is_cpu
            local = tensor if is_plain and tensor.is_floating_point() and tensor.data_ptr() else _local_floats(tensor)
            if local is not None:
                layout = layout_of(local)
                summary = self._known_summary(watched, local, layout) or self._start_measuring(local, layout)
                measured.append((watched, local, layout, summary))
        seen = [self._observe(w.site, t, layout, self._summary(layout, summary)) for w, t, layout, summary in measured]
        if only_if_harmed and not any(
            o.summary[fmt.HEALTH_AT] & ~m[0].health for o, m in zip(seen, measured) if m[0].is_state
        ):
            return
        segment = WatchSegment(recorder, fmt.SKIPPED if skipped else 0)
        if judges:
            for observation in *self._module_outputs(), *self._losses:
                segment.add(*observation)
            self._losses = []
        harmed, spoiled, stores = [], [], recorder.options.values is not None
        for (watched, tensor, layout, _), observation in zip(measured, seen):
            datum = segment.add(*observation)
            if stores and datum.is_measured and recorder.wants_values(watched.site):
                segment.store(watched.site, datum, tensor)
            if judges and watched.is_state and datum.is_measured:
                if datum.taint:
                    (harmed if self._is_harmed(watched, datum) else spoiled).append(datum)
                watched.health, watched.summary = datum.health, datum.summary
                if recorder.options.records_ops(recorder.trace.step + 1):
                    datum.offset = tensor.storage_offset()
                    recorder.writers.set(tensor.untyped_storage(), layout, datum.offset, datum)
        recorder.trace.flush() if harmed or spoiled else None
        segment.write()
        if harmed:
            recorder.trace.harm("state", sorted(harmed, key=lambda datum: not datum.health & fmt.NAN))
        elif not skipped:
            recorder.check_spoilage(spoiled)
        for datum in harmed + spoiled:  # once told, or skipped with its step, an overflow is over
            datum.taint = datum.taint._replace(spoilage=None) if datum.taint and datum.health else None
            datum.plain = None if datum.taint else datum.entry
