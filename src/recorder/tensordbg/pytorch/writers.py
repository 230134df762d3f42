"""Which datums last wrote a tensor. The answer hangs on its storage, so views share it and it dies with the memory."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import NamedTuple, Union

from torch import Tensor, UntypedStorage

from tensordbg.datum import Datum, as_datum
from tensordbg.native import Layout
from tensordbg.pytorch.tensors import layout_of

MOST_PARTS = 512
_recordings = itertools.count()


class Region(NamedTuple):
    """A view's place in its storage, in bytes."""

    start: int
    end: int
    axes: tuple[tuple[int, int], ...]  # stride and length, by rising stride; none if it has no gaps
    item_size: int
    nbytes: int

    @classmethod
    def of(cls, layout: Layout, offset: int) -> Region:
        start, size = offset * layout.item_size, layout.item_size
        axes = sorted((s * size, n) for s, n in zip(layout.strides, layout.dims) if s and n > 1)
        nbytes = size
        for _, length in axes:
            nbytes *= length
        return cls(start, start + layout.span, () if nbytes == layout.span else tuple(axes), size, nbytes)

    def _width_within(self, period: int) -> int:
        if not self.axes:
            return self.end - self.start
        return self.item_size + sum(stride * (length - 1) for stride, length in self.axes if stride % period)

    def overlaps(self, other: Region) -> bool:
        """May err towards True. Two columns of one table interleave, and do not overlap."""
        if self.start >= other.end or other.start >= self.end:
            return False
        for period, _ in self.axes + other.axes:
            gap = (other.start - self.start) % period
            if self._width_within(period) <= gap and other._width_within(period) <= period - gap:
                return False
        return True

    def covers(self, other: Region) -> bool:
        """May err towards False."""
        return self == other or (not self.axes and self.start <= other.start and other.end <= self.end)


class Arrival:
    """Stands for values that another process sends. They are taken to be there once something reads them."""

    plain = quick = None

    def __init__(self, arrive: Callable[[], None]) -> None:
        self._arrive: Callable[[], None] | None = arrive
        self.copied_in = False  # the backend will deliver them with a copy of its own

    @property
    def is_pending(self) -> bool:
        return self._arrive is not None

    def complete(self) -> None:
        arrive, self._arrive = self._arrive, None
        if arrive:
            arrive()


Writer = Union[Datum, Arrival]


class Parts:
    """The writers of a storage that was written piece by piece, oldest first."""

    plain = quick = None

    def __init__(self) -> None:
        self.writers: dict[Region, Writer] = {}

    def add(self, region: Region, writer: Writer) -> None:
        self.writers = {r: w for r, w in self.writers.items() if r.end <= region.start or not region.covers(r)}
        self.writers[region] = writer
        base, *rest = self.writers
        if sum(r.nbytes for r in rest if base.covers(r)) >= base.nbytes and not _any_overlap(rest):
            del self.writers[base]
        elif len(self.writers) > MOST_PARTS:
            self._forget_one()

    def _forget_one(self) -> None:
        """Never the base, unless it stood for unwritten memory: what is forgotten would count as that."""
        base, *rest = self.writers
        first = self.writers[base]
        if isinstance(first, Datum) and first.garbage is not None:
            del self.writers[base]
        else:
            del self.writers[next((r for r in rest if self.writers[r].plain), rest[0])]

    def of(self, region: Region) -> list[tuple[Region, Writer]]:
        found = []
        for part, writer in reversed(self.writers.items()):
            if part.overlaps(region):
                found.append((part, writer))
                if part.covers(region):
                    break
        found.reverse()
        if len(found) > 1 and _is_garbage(found[0][1]) and sum(r.nbytes for r, _ in found[1:]) >= region.nbytes:
            del found[0]
        return found


def _is_garbage(writer: Writer) -> bool:
    return isinstance(writer, Datum) and writer.garbage is not None


def _any_overlap(regions: list[Region]) -> bool:
    ordered = sorted(regions)
    return any(a.overlaps(b) for a, b in zip(ordered, ordered[1:]))


class Writers:
    def __init__(self) -> None:
        self.key = f"_tensordbg_{next(_recordings)}"  # those of an earlier trace must not be found

    def of_storage(self, storage: UntypedStorage | None) -> Writer | Parts | None:
        tag = getattr(storage, self.key, None)
        return as_datum(tag) if isinstance(tag, tuple) else tag

    def whole(self, tensor: Tensor) -> Writer | Parts | None:
        return self.of_storage(tensor.untyped_storage())

    def parts(self, tensor: Tensor) -> list[tuple[Region, Writer]]:
        """Leaves arrivals as they are."""
        tag, region = self.whole(tensor), Region.of(layout_of(tensor), tensor.storage_offset())
        return tag.of(region) if isinstance(tag, Parts) else [(region, tag)] if tag else []

    def of(self, tensor: Tensor) -> list[Datum]:
        """Oldest first. Completes the arrivals among them."""
        tag = self.whole(tensor)
        if tag is None or isinstance(tag, Datum):
            return [tag] if tag else []
        for _, writer in self.parts(tensor):
            if isinstance(writer, Arrival):
                writer.complete()
        return [writer for _, writer in self.parts(tensor) if isinstance(writer, Datum)]

    def set(self, storage: UntypedStorage, layout: Layout, offset: int, writer: Writer) -> None:
        if layout.nbytes == layout.span == storage.nbytes():
            setattr(storage, self.key, writer)
            return
        tag = self.of_storage(storage)
        if not isinstance(tag, Parts):
            earlier, tag = tag, Parts()
            setattr(storage, self.key, tag)
            if earlier:
                tag.writers[Region(0, storage.nbytes(), (), 1, storage.nbytes())] = earlier
        tag.add(Region.of(layout, offset), writer)

    def forget(self, tensor: Tensor) -> None:
        vars(tensor.untyped_storage()).pop(self.key, None)
