"""Collectives, as edges between ranks. None is ever waited for: a result is measured when it is first read."""

from __future__ import annotations

import os
import weakref
from collections import Counter
from typing import TYPE_CHECKING, Any

import torch
import torch.distributed as dist
from torch import Tensor

from tensordbg import format as fmt
from tensordbg.provenance import Operand, Traits
from tensordbg.pytorch.calls import Call, stored_tensors
from tensordbg.pytorch.ops import Op
from tensordbg.pytorch.tensors import layout_of, unobserved, view_of
from tensordbg.pytorch.writers import Arrival, Parts

if TYPE_CHECKING:
    from tensordbg.pytorch.recorder import TorchRecorder

_SENT = "tensors tensor input inputs input_tensor input_tensors input_list".split()
_RECEIVED = "output outputs output_tensor output_tensors output_lists out".split()
_SENDS, _RECEIVES = ("send", "isend"), ("recv", "irecv", "recv_any_source")
_ALL_REDUCES = "allreduce", "allreduce_coalesced", "all_reduce", "all_reduce_coalesced"
_BARRIERS = "barrier", "monitored_barrier"
_ONE_SHAPE = *_ALL_REDUCES, "broadcast", "reduce", "_allgather_base", "_reduce_scatter_base", *_SENDS, *_RECEIVES
_NO_COLLECTIVES = "check_for_nan", "wait_tensor", "batch_p2p_ops"
_FROM_OTHER_RANKS = Traits(receives=True)
MOST_UNREAD = 1024


def _launcher_rank() -> tuple[int, int | None] | None:
    for rank, size in (
        ("RANK", "WORLD_SIZE"),
        ("SLURM_PROCID", "SLURM_NTASKS"),
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ):
        if os.environ.get(rank, "").isdecimal():
            return int(os.environ[rank]), int(os.environ[size]) if os.environ.get(size, "").isdecimal() else None
    return None


def _first(op: Op, names: list[str], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return next((op.arguments[name].value(args, kwargs) for name in names if name in op.arguments), None)


class Collectives:
    def __init__(self, recorder: TorchRecorder, is_forked: bool = False) -> None:
        self.recorder = recorder
        self._inherited_group = dist.group.WORLD if is_forked and dist.is_available() else None
        self._launcher_rank = _launcher_rank()
        self._sequences: Counter[str] = Counter()
        self._entered = 0
        self._unread: list[tuple[Arrival, Any]] = []  # each with its Work, where it has one

    def note_rank(self) -> None:
        if dist.is_available() and dist.is_initialized():
            rank = None if dist.group.WORLD is self._inherited_group else (dist.get_rank(), dist.get_world_size())
        else:
            rank = self.recorder.trace.rank or self._launcher_rank
        if rank:
            self.recorder.trace.note_rank(*rank)

    def _group(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, str, list[int]]:
        group = _first(op, ["process_group", "group_name"], args, kwargs)
        if isinstance(group, str):
            group = dist.distributed_c10d._resolve_process_group(group)
        elif isinstance(group, torch.ScriptObject):
            group = dist.ProcessGroup.unbox(group)
        name, ranks = group.group_name, dist.get_process_group_ranks(group)
        if op.stem in _SENDS + _RECEIVES:
            peer = _first(op, ["dst", "src"], args, kwargs)
            if peer is None:  # from any source, so that nothing can be matched with it
                return group, f"{name}:any>{ranks[group.rank()]}", [ranks[group.rank()]]
            ranks = [ranks[group.rank()], ranks[peer]][:: 1 if op.stem in _SENDS else -1]
            name = f"{name}:{ranks[0]}>{ranks[1]}:{_first(op, ['tag'], args, kwargs)}"
        return group, name, ranks

    def _pieces(self, bucket: Tensor) -> list[Tensor]:
        """The gradients that were copied into a flat bucket, if they fill it. Else the bucket."""
        writers, size = self.recorder.writers, bucket.element_size()
        if not isinstance(writers.whole(bucket), Parts) or bucket.dim() != 1 or not bucket.is_contiguous():
            return [bucket]
        regions, at = sorted(region for region, _ in writers.parts(bucket)), bucket.storage_offset() * size
        if [r.start for r in regions] + [at + bucket.numel() * size] != [at] + [r.end for r in regions]:
            return [bucket]
        return list(bucket.split([(region.end - region.start) // size for region in regions]))

    def _enter(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Call, list[Tensor], list[Operand]]:
        """Returns the call, the tensors that it will fill in place, and the operands that were sent."""
        recorder, trace = self.recorder, self.recorder.trace
        self.note_rank()
        group, name, ranks = self._group(op, args, kwargs)
        given = [] if op.stem in _BARRIERS else stored_tensors(_first(op, _SENT, args, kwargs))
        root = _first(op, ["root_rank", "src"], args, kwargs)
        only_receives = op.stem in _RECEIVES or (op.stem == "broadcast" and root != group.rank())
        only_sends = op.stem in _SENDS or (op.stem == "reduce" and root != group.rank())
        only_sends |= op.stem == "broadcast" and not only_receives and op.name.startswith("c10d.")
        pieces = [piece for t in given for piece in self._pieces(t)] if op.stem in _ALL_REDUCES else given
        filled = _first(op, _RECEIVED, args, kwargs)
        in_place = filled is None and (op.name.startswith("c10d.") or op.short_name.endswith("_") or op.stem == "irecv")

        call = Call(recorder, op.name, _FROM_OTHER_RANKS)
        call.reads_garbage = False  # flat buffers have padding
        operands = [] if only_receives else [call.read(piece, overwritten=True) for piece in pieces]
        recorder.settle()
        sent = [[(*w.reference, o.health_from(w)) for w in o.writers] for o in operands]
        if not self._sequences[name]:
            trace.index.append_json(b"g", {"name": name, "ranks": ranks})
        site = call.site(given[0]) if given else recorder.places.site(call.place, op.name, call.phase)
        fields: dict[str, object] = dict(number=self._entered, group=name, sequence=self._sequences[name], site=site.id)
        dtype, shape = (layout_of(given[0]).dtype, given[0].shape) if given else (None, None)
        fields |= dict(time=trace.now(), dtype=dtype, shape=shape if op.stem in _ONE_SHAPE else None, sent=sent)
        self._sequences[name] += 1
        self._entered += 1
        trace.add_collective(fields, sends_bad=any(operand.health for operand in operands))
        for operand in operands:
            operand.overwritten = in_place
        return call, [] if only_sends else pieces if in_place else stored_tensors(filled), operands

    def _expect(self, op: Op, call: Call, number: int, tensors: list[Tensor], operands: list[Operand]) -> Arrival:
        writers, is_by_part = self.recorder.writers, op.stem in _ALL_REDUCES and len(tensors) == len(operands)
        views = [(weakref.ref(t.untyped_storage()), layout_of(t), t.storage_offset()) for t in tensors]

        def arrive() -> None:
            for part, (storage_of, layout, offset) in enumerate(views):
                storage = storage_of()
                if storage is None or storage.nbytes() < offset * layout.item_size + layout.span:
                    continue
                tensor = view_of(storage, layout, offset)
                if any(writer is arrival for _, writer in writers.parts(tensor)):
                    link = fmt.INPUT.pack(fmt.COLLECTIVE, 0, 0, 0, 0, number, part if is_by_part else fmt.EVERY_PART)
                    call.write(tensor, 0, operands[part : part + 1] if is_by_part else operands, 0, link)

        arrival = Arrival(arrive)
        arrival.copied_in = "reduce_scatter" in op.stem and tensors[0].is_cpu and op.name.startswith("c10d.")
        for tensor in tensors:
            writers.set(tensor.untyped_storage(), layout_of(tensor), tensor.storage_offset(), arrival)
        return arrival

    def record(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        recorder, entered = self.recorder, None
        with recorder.guard(op.name), unobserved():
            if op.stem not in _NO_COLLECTIVES and not recorder.is_capturing():
                number, entered = self._entered, self._enter(op, args, kwargs)
        result = op.call(*args, **kwargs)
        with recorder.guard(op.name), unobserved():
            if op.stem == "wait_tensor":
                for tensor in stored_tensors(result):
                    recorder.writers.of(tensor)
            elif entered:
                call, filled, operands = entered
                is_functional = not op.name.startswith("c10d.")
                filled = filled or (stored_tensors(result) if is_functional and op.stem not in _SENDS else [])
                if filled:
                    work = None if is_functional else result[-1] if isinstance(result, tuple) else result
                    self._unread.append((self._expect(op, call, number, filled, operands), work))
                    self._unread = [pair for pair in self._unread[-MOST_UNREAD:] if pair[0].is_pending]
                call.finish()
        return result

    def complete_finished(self) -> None:
        """For results that no op has read, such as a metric that was only printed."""
        unread, self._unread = self._unread, []
        for arrival, work in unread:
            if arrival.is_pending and isinstance(work, torch.ScriptObject) and dist.Work.unbox(work).is_completed():
                arrival.complete()

    def is_delivery(self, op: Op, args: tuple[Any, ...]) -> bool:
        """Gloo ends a reduce-scatter with a copy from a buffer that it reduced out of sight."""
        if op.name != "aten.copy_" or not self._unread or not (targets := stored_tensors(args[0])):
            return False
        for _, writer in self.recorder.writers.parts(targets[0]):
            if isinstance(writer, Arrival) and writer.copied_in:
                writer.copied_in = False
                return True
        return False
