"""Records one call of any op, with whatever it reads. The common case takes a quicker way, in mode.py."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from tensordbg import evidence, native
from tensordbg import format as fmt
from tensordbg.datum import Datum
from tensordbg.provenance import Operand, Traits
from tensordbg.pytorch.device.deferred import SAMPLE_BYTES, DeferredCall
from tensordbg.pytorch.ops import Argument, Kind, Op
from tensordbg.pytorch.tensors import layout_of, stored_parts
from tensordbg.sites import Site

if TYPE_CHECKING:
    from tensordbg.pytorch.recorder import TorchRecorder

_NO_TRAITS = Traits()
_TAKES_LITERALS = "full full_like new_full fill masked_fill scalar_tensor where clamp nan_to_num".split()


def _flatten(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from _flatten(item)
    elif isinstance(value, Tensor):
        yield from stored_parts(value)
    elif isinstance(value, (int, float)):
        yield value


def stored_tensors(value: Any) -> list[Tensor]:
    return [item for item in _flatten(value) if isinstance(item, Tensor)]


def _sample(address: int, size: int) -> bytes:
    """The two ends of a storage. If they change though no op wrote there, something unseen did."""
    width = min(size, SAMPLE_BYTES)
    return ctypes.string_at(address, width) + ctypes.string_at(address + size - width, width)


class Call:
    """Made before the op runs, and finished after it. Both happen under the lock, within unobserved()."""

    def __init__(self, recorder: TorchRecorder, name: str, traits: Traits = _NO_TRAITS) -> None:
        self.recorder, self.writers, self.name, self.traits = recorder, recorder.writers, name, traits
        self.place, self.phase, self.more_inputs = recorder.places.locate(recorder.places.thread)
        self.deferred: DeferredCall | None = None
        self.outputs: list[Datum] = []
        self.reads_garbage = True  # where it is given unwritten memory, the op computes from that
        self._unverified: set[Operand] = set()

    def site(self, tensor: Tensor, name: str | None = None) -> Site:
        return self.recorder.places.site(
            self.place, name or self.name, self.phase, "cpu" if tensor.is_cpu else str(tensor.device)
        )

    def _defer(self) -> DeferredCall:
        self.deferred = self.deferred or DeferredCall(self.recorder)
        return self.deferred

    def read(self, tensor: Tensor, overwritten: bool = False) -> Operand:
        writers = self.writers.of(tensor) or [self.unseen(tensor)]
        operand = Operand(tensor, writers)
        operand.overwritten = overwritten
        # NumPy may share a storage that cannot be resized, and write there unseen.
        is_shared = overwritten and tensor.is_cpu and not tensor.untyped_storage().resizable()
        if is_shared:
            self.recorder.settle()
        if not is_shared and (self.recorder.defers(tensor) or any(not writer.summary for writer in writers)):
            self._defer().read(operand, self.site(tensor) if self.reads_garbage else None)
        elif is_shared or not all(writer.plain for writer in writers):
            self.verify(operand)
        elif not overwritten:
            self._unverified.add(operand)
        if overwritten:
            operand.values = None
        return operand

    def verify(self, operand: Operand) -> None:
        """Looks at what the op really reads: a slice may be better than its writer, and unseen writes worse."""
        tensor = operand.values
        operand.health = native.health(layout_of(tensor), tensor.data_ptr())
        garbage = operand.writers[0].garbage
        if garbage is None:
            is_unseen = bool(operand.unexplained_health())
        else:
            storage = tensor.untyped_storage()
            # Beside written parts the sample has changed anyway, and nothing can be said.
            is_whole = self.writers.whole(tensor) is operand.writers[0]
            is_unseen = is_whole and garbage != _sample(storage.data_ptr(), storage.nbytes())
            if not is_unseen and self.reads_garbage and tensor.is_floating_point():
                self.recorder.warn_of_garbage(operand.writers[0], self.site(tensor))
        if is_unseen:
            operand.writers = [self.unseen(tensor)]

    def unseen(self, tensor: Tensor) -> Datum:
        call = Call(self.recorder, "unseen")
        call.more_inputs = b""
        call.write(tensor, 0, [], fmt.UNSEEN)
        return call.outputs[0]

    def allocate(self, tensor: Tensor) -> None:
        trace, layout, storage = self.recorder.trace, layout_of(tensor), tensor.untyped_storage()
        datum = trace.reserve(self.site(tensor), 0, layout)
        trace.fill(datum, fmt.UNWRITTEN, b"", self.recorder.summariser.encode(layout, None), None)
        self.sample_garbage(datum, tensor)
        setattr(storage, self.writers.key, datum)

    def sample_garbage(self, allocation: Datum, tensor: Tensor) -> None:
        storage = tensor.untyped_storage()
        on_device = self.recorder.defers(tensor)
        allocation.garbage = DeferredCall.sample(tensor) if on_device else _sample(storage.data_ptr(), storage.nbytes())

    def write(self, tensor: Tensor, slot: int, operands: Sequence[Operand], flags: int = 0, more: bytes = b"") -> None:
        """`more` holds inputs that are no operands."""
        recorder, layout, site = self.recorder, layout_of(tensor), self.site(tensor)
        summary = None
        if not recorder.defers(tensor):
            if self.deferred:  # a copy from a device may not have arrived
                recorder.queue.wait()
            summary = recorder.summariser.measure(layout, tensor.data_ptr())
        if summary is None or summary[fmt.HEALTH_AT]:
            for operand in self._unverified.intersection(operands):
                self._unverified.remove(operand)
                self.verify(operand)
        more = self.more_inputs + more
        if summary is None or self.deferred:
            datum = self._defer().write(site, slot, self.traits, operands, tensor, flags, more)
        else:
            datum = recorder.trace.reserve(site, slot, layout, tensor.storage_offset())
            recorder.complete(site, self.traits, operands, datum, summary, tensor, flags, more)
        if recorder.wants_values(site, slot):
            evidence.store_whole(recorder.trace, recorder.arrays, site, datum, tensor)
        if not layout.dims and self.phase == "forward" and self.recorder.places.made_nodes():
            recorder.scalars.append((site, datum))
        self.outputs.append(datum)
        self.writers.set(tensor.untyped_storage(), layout, datum.offset, datum)

    def blame_inputs(self, operands: Sequence[Operand], error: Exception) -> None:
        """An error counts as harm if an input holds NaN or +inf. One about shapes may well meet a mask's -inf."""
        if isinstance(error, torch.OutOfMemoryError):
            return
        self.recorder.settle()
        for operand in self._unverified:
            self.verify(operand)
        bad = [operand for operand in operands if operand.health & fmt.NAN or operand.computed() & fmt.POS_INF]
        datums = [writer for operand in bad for writer in operand.writers if operand.health_from(writer)]
        if datums:
            site = self.recorder.places.site(self.place, self.name, self.phase)
            self.recorder.trace.harm_from_error(datums, site, f"{type(error).__name__}: {error}"[:1024])

    def finish(self) -> None:
        places = self.recorder.places
        places.claim_nodes(places.thread, self.place, self.outputs[0].entry if self.outputs else b"")


class OpCall(Call):
    def __init__(self, recorder: TorchRecorder, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        super().__init__(recorder, op.name, op.traits)
        self.op, self.args, self.kwargs = op, args, kwargs
        self.written = op.arguments_written(args, kwargs)
        overwritten = {argument.position for argument in self.written}
        self.groups: list[tuple[bool, list[Operand]]] = []  # for each argument: whether it is a list, and its operands
        for argument in () if op.kind in (Kind.ALLOCATES, Kind.LITERAL) else op.arguments_read(args, kwargs):
            value = argument.value(args, kwargs)
            self.reads_garbage = self._computes_from(argument)
            items = value if op.is_foreach and isinstance(value, (list, tuple)) else _flatten(value)
            operands = [self._operand(item, argument.position in overwritten) for item in items]
            self.groups.append((isinstance(value, (list, tuple)), operands))
        if op.asserts_on_device and self.deferred:
            recorder.settle()  # afterwards nothing could be fetched

    def _computes_from(self, argument: Argument) -> bool:
        if argument.written:
            return self.op.name.startswith("aten.") and not self.op.writes_some
        # Circular padding copies its own corners before it has filled them.
        return not (self.op.name == "aten.copy_" and torch._C._is_alias_of(*self.args[:2]))

    def _operand(self, item: Any, overwritten: bool) -> Operand:
        if not isinstance(item, Tensor):
            return self._number(float(item))
        parts = stored_parts(item)
        return self.read(parts[0], overwritten) if parts else Operand()

    def _number(self, number: float) -> Operand:
        item = None if math.isfinite(number) or self.op.stem in _TAKES_LITERALS else self.recorder.last_bad_item
        came_from_item = item is not None and item.health & fmt.health_of(number)
        return Operand(number=number, writers=[item] if item and came_from_item else ())

    def operands(self, index: int | None = None) -> list[Operand]:
        """With an index, those of one element of a foreach op."""
        if index is None:
            return [operand for _, operands in self.groups for operand in operands]
        return [o for is_list, operands in self.groups for o in (operands[index : index + 1] if is_list else operands)]

    def _record_literal(self, tensor: Tensor) -> None:
        if self.writers.whole(tensor) is None:
            from_numpy = not tensor.untyped_storage().resizable()
            item = self.recorder.last_bad_item if tensor.numel() == 1 and not from_numpy else None
            lifted_item = item is not None and item.health & fmt.NAN and bool(tensor != tensor)
            self.traits = Traits(gives_constants=not from_numpy)
            operands = [Operand(number=math.nan, writers=[item])] if item and lifted_item else []
            self.write(tensor, 0, operands, fmt.UNSEEN if from_numpy else 0)

    def _record_item(self, number: Any) -> None:
        operands = self.operands()
        if isinstance(number, float) and not math.isfinite(number) and operands:
            self.recorder.settle()
            self.recorder.last_bad_item = next((w for w in reversed(operands[0].writers) if w.health), None)

    def _stays_garbage(self, target: Tensor) -> bool:
        """Some elements of unwritten memory were filled. What the others hold is still nobody's fault."""
        first, *others = self.operands()
        if not self.op.writes_some or len(first.writers) != 1 or first.writers[0].garbage is None:
            return False
        self.recorder.settle()
        if any(operand.health for operand in others) or bool(self.recorder.arrays.reals(target).isfinite().all()):
            return False
        self.sample_garbage(first.writers[0], target)
        return True

    def _record_outputs(self, result: Any, recorded: set[int]) -> None:
        targets = [argument.value(self.args, self.kwargs) for argument in self.written]
        returned = [] if self.op.returns_writes else list(result) if isinstance(result, tuple) else [result]
        if self.op.name == "fsdp.all_gather_copy_in":
            returned, targets = [], [result[0]]
        inputs = {id(tensor.untyped_storage()) for tensor in stored_tensors(self.args)} if returned else set()
        everything, slot = self.operands(), 0
        for position, value in enumerate(returned + targets):
            one_each = self.op.is_foreach and isinstance(value, (list, tuple))
            for index, item in enumerate(value if isinstance(value, (list, tuple)) else [value]):
                for tensor in stored_tensors(item)[:1]:
                    is_alias = position < len(returned) and id(tensor.untyped_storage()) in inputs
                    is_new = not is_alias and id(tensor) not in recorded
                    if is_new and not (self.op.writes_some and self._stays_garbage(tensor)):
                        self.write(tensor, slot, self.operands(index) if one_each else everything)
                slot += not one_each
            slot += one_each

    def _ran_into_assert(self, result: Tensor) -> bool:
        """Where the CPU raises an error, a GPU fails later, and for good."""
        if self.deferred and any(operand.health for operand in self.operands()):
            try:
                self.recorder.queue.note_stream(result)
                self.recorder.queue.wait()
            except RuntimeError as error:
                self.record_error(error)
                return True
        return False

    def record(self, result: Any, recorded: Sequence[Tensor] = ()) -> None:
        """`recorded` are outputs that have their datums."""
        if self.op.asserts_on_device and self._ran_into_assert(result):
            return
        if self.op.kind is Kind.ALLOCATES:
            for tensor in stored_tensors(result):
                self.allocate(tensor)
        elif self.op.kind is Kind.LITERAL:
            for tensor in stored_tensors(result):
                self._record_literal(tensor)
        elif self.op.kind is Kind.ITEM:
            self._record_item(result)
        else:
            self._record_outputs(result, set(map(id, recorded)))
        self.finish()

    def record_error(self, error: Exception) -> None:
        self.blame_inputs(self.operands(), error)


def record_opaque(recorder: TorchRecorder, name: str, args: Sequence[Any], result: Any) -> None:
    call = Call(recorder, name)
    operands = [call.read(tensor) for tensor in stored_tensors(args)]
    for slot, tensor in enumerate(stored_tensors(result)):
        if recorder.writers.whole(tensor) is None:
            call.write(tensor, slot, operands)
    call.finish()
