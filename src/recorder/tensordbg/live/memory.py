"""Finds a recorded tensor among those that PyTorch still holds, and reads parts of it. It keeps none alive.

Memory is measured again before it is served, so what was overwritten since, by an op or behind the recorder's back,
is never passed off as the recorded values.
"""

from __future__ import annotations

import ctypes
import gc
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, UntypedStorage

from tensordbg.datum import Datum
from tensordbg.live.requests import GONE, answer, hash_in, wanted
from tensordbg.native import Layout
from tensordbg.pytorch.tensors import layout_of, view_of
from tensordbg.pytorch.writers import Parts, Writers

_AS_OUTPUT = "_tensordbg_output"  # on a storage: the layout and offset in which a module returned it


class View(NamedTuple):
    storage: weakref.ref[UntypedStorage]
    layout: Layout
    offset: int

    def open(self) -> UntypedStorage | None:
        storage = self.storage()
        end = self.offset * self.layout.item_size + self.layout.span
        return storage if storage is not None and end <= storage.nbytes() else None

    def read(self, first: int, length: int) -> memoryview:
        storage, start = self.open(), first + self.offset * self.layout.item_size
        if storage is None:
            raise LookupError(GONE)
        if storage.device.type != "cpu":
            part = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage, start, (length,))
            storage, start = part.cpu().untyped_storage(), 0
        array = (ctypes.c_char * length).from_address(storage.data_ptr() + start)
        array.owner = storage  # type: ignore[attr-defined]
        return memoryview(array)


def note_output(tensor: Tensor) -> None:
    setattr(tensor.untyped_storage(), _AS_OUTPUT, (layout_of(tensor), tensor.storage_offset()))


class Memory:
    """For one hold."""

    def __init__(self, writers: Writers, measure: Callable[[Tensor, Layout], bytes]) -> None:
        self._writers, self._measure = writers, measure
        self._storages: list[weakref.ref[UntypedStorage]] | None = None
        self._measured: dict[tuple[object, ...], View] = {}

    def measure(self, tensor: Tensor, is_output: bool = False) -> bytes:
        layout = layout_of(tensor)
        summary = self._measure(tensor, layout)
        view = View(weakref.ref(tensor.untyped_storage()), layout, tensor.storage_offset())
        self._measured.setdefault((layout.dtype, layout.dims, hash_in(summary), is_output), view)
        return summary

    def _candidates(self, hash_: int, is_output: bool) -> Iterator[View]:
        """A search of the heap costs a hold a little, and the running job nothing."""
        if self._storages is None:
            self._storages = [weakref.ref(each) for each in gc.get_objects() if type(each) is UntypedStorage]
        for storage in self._storages:
            tag = self._writers.of_storage(storage())
            for writer in tag.writers.values() if isinstance(tag, Parts) else (tag,):
                if isinstance(writer, Datum) and hash_in(writer.summary) == hash_:
                    place = getattr(storage(), _AS_OUTPUT, None) if is_output else (writer.layout, writer.offset)
                    yield from (View(storage, *place),) if place else ()

    def _find(self, dtype: str, dims: tuple[int, ...], hash_: int, is_output: bool) -> View:
        key = dtype, dims, hash_, is_output
        for view in () if key in self._measured else self._candidates(hash_, is_output):
            storage = view.open() if (view.layout.dtype, view.layout.dims) == (dtype, dims) else None
            if storage is not None and key not in self._measured:
                self.measure(view_of(storage, view.layout, view.offset), is_output)
        if key not in self._measured:
            raise LookupError(GONE)
        return self._measured[key]

    def serve(self, request: dict[str, Any]) -> bytes | memoryview:
        view = self._find(*wanted(request), request["output"])
        return answer(request, view.layout, view.read)
