"""Data loader workers. A worker's ops travel with its batch, and join the trace in the step that first reads it."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch.utils.data._utils.worker as worker
from torch import Tensor

from tensordbg.datum import Datum
from tensordbg.options import Options
from tensordbg.parcel import Parcel, ParcelTrace, unpack
from tensordbg.pytorch.tensors import layout_of, stored_parts, tensors_in, unobserved
from tensordbg.pytorch.writers import Arrival
from tensordbg.startup import Recording

if TYPE_CHECKING:
    from tensordbg.pytorch.recorder import TorchRecorder

Written = list[tuple[Tensor, list[int]]]  # a batch's tensors, each with its writers' positions in the parcel


def _receive(batch: Any, parcel: Parcel, written: Written) -> Any:
    """Runs in the rank, as the batch is unpickled."""
    for recorder in Recording.current.recorders if Recording.current else ():
        if recorder.framework[0] == "pytorch":
            with recorder.guard("A worker's batch"), unobserved():
                _expect(recorder, parcel, written)  # type: ignore[arg-type]
    return batch


def _expect(recorder: TorchRecorder, parcel: Parcel, written: Written) -> None:
    views = [(weakref.ref(t.untyped_storage()), layout_of(t), t.storage_offset(), at) for t, at in written]

    def arrive() -> None:
        recorder.settle()
        datums = unpack(parcel, recorder.trace)
        for storage_of, layout, offset, positions in views:
            if (storage := storage_of()) is not None:
                for datum in (datums[position] for position in positions):
                    if len(positions) == 1:
                        recorder.writers.set(storage, layout, offset, datum)
                    else:
                        recorder.writers.set(storage, datum.layout, datum.offset, datum)

    arrival = Arrival(arrive)
    for tensor, _ in written:
        recorder.writers.set(tensor.untyped_storage(), layout_of(tensor), tensor.storage_offset(), arrival)
    if parcel.harms or parcel.notes:
        arrival.complete()


class _Shipment:
    """Unpickles as the bare batch, so that the loader never sees it."""

    def __init__(self, *contents: Any) -> None:
        self.contents = contents

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return _receive, self.contents


class _ShippingQueue:
    def __init__(self, queue: Any, recorder: TorchRecorder, trace: ParcelTrace) -> None:
        self._queue, self._recorder, self._trace = queue, recorder, trace

    def __getattr__(self, name: str) -> Any:
        return getattr(self._queue, name)

    def put(self, message: tuple[Any, Any]) -> None:
        index, batch = message
        with self._recorder.guard("A worker's batch"), unobserved():
            self._recorder.settle()
            written: Written = []
            for tensor in (
                part for each in tensors_in(batch, in_any_object=True) for part in stored_parts(each) if part is each
            ):
                own: list[Datum] = [w for w in self._recorder.writers.of(tensor) if self._trace.holds(w)]
                written += [(tensor, [w.reference[1] for w in own])] if own else []
            batch = _Shipment(batch, self._trace.take(), written)
        self._queue.put((index, batch))


class WorkerLoop:
    """Stands in for the function that each worker runs."""

    def __init__(self, loop: Callable[..., None], recorder: TorchRecorder) -> None:
        self._loop, self._recorder = loop, recorder

    def __call__(self, kind: Any, dataset: Any, index_queue: Any, data_queue: Any, *args: Any, **kwargs: Any) -> None:
        trace = self._recorder.become_worker()
        queue = _ShippingQueue(data_queue, self._recorder, trace) if self._recorder.recording_ops else data_queue
        self._loop(kind, dataset, index_queue, queue, *args, **kwargs)

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return _loop_of_spawned_worker, (self._recorder.options,)


def _loop_of_spawned_worker(options: Options) -> Callable[..., None]:
    """Under the command it records already, but it inherits nothing of a `with tensordbg.record` block."""
    if Recording.current is None:
        Recording(options, owns_process=False).start()
    return worker._worker_loop
