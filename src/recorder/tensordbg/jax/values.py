"""Records arrays as datums, and remembers which datum an array of the program came from."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax

from tensordbg import evidence
from tensordbg import format as fmt
from tensordbg.datum import Datum
from tensordbg.jax.arrays import health_of, layout_of, local, to_host
from tensordbg.jax.ops import traits_of
from tensordbg.provenance import Operand, Traits
from tensordbg.sites import SiteKey

if TYPE_CHECKING:
    from tensordbg.jax.recorder import JaxRecorder


class Value(NamedTuple):
    array: Any  # None if only a side effect could give it again
    writers: tuple[Datum, ...] = ()
    is_literal: bool = False


class Values:
    """The caller holds the recorder's lock."""

    def __init__(self, recorder: JaxRecorder) -> None:
        self.recorder = recorder
        self._writers: dict[int, tuple[weakref.ref[Any], tuple[Datum, ...]]] = {}

    def remember(self, array: Any, writers: tuple[Datum, ...]) -> None:
        if isinstance(array, jax.Array) and writers:
            key, known = id(array), self._writers
            known[key] = weakref.ref(array, lambda _: known.pop(key, None)), writers

    def writers_of(self, array: Any) -> tuple[Datum, ...]:
        return self._writers.get(id(array), (None, ()))[1]

    def _operand(self, value: Value, needs_values: bool) -> Operand:
        layout = layout_of(value.array)
        if value.is_literal and (layout is None or not layout.dims) and not isinstance(value.array, complex):
            return Operand(number=float(value.array.real if layout and "complex" in layout.dtype else value.array))
        operand = Operand(to_host(local(value.array), layout) if layout and needs_values else None, value.writers)
        operand.health = operand.health_of_writers()
        if layout and operand.health and any(writer.layout.dims != layout.dims for writer in value.writers):
            operand.health = health_of(value.array)  # one turn's slice of a scan's input may be better than all
        return operand

    def write(
        self, key: SiteKey, slot: int, array: Any, inputs: Sequence[Value], traits: Traits | None = None, flags: int = 0
    ) -> Value:
        recorder, part = self.recorder, local(array)
        layout = layout_of(part)
        if layout is None:
            return Value(array)
        site, host = recorder.trace.sites[key], to_host(part, layout)
        summary = recorder.measurer.on_host(host, layout)
        is_suspect = bool(summary[fmt.HEALTH_AT]) or any(w.taint for value in inputs for w in value.writers)
        operands = [self._operand(value, is_suspect) for value in inputs]
        if traits is None:  # what comes from outside: an infinity is taken for a mask, and a NaN for bad data
            traits = Traits(gives_constants=not summary[fmt.HEALTH_AT] & fmt.NAN)
        datum = recorder.trace.reserve(site, slot, layout)
        recorder.complete(site, traits, operands, datum, summary, host, flags)
        if key.role == "tap" or recorder.wants_values(site, slot):
            evidence.store_whole(recorder.trace, recorder.arrays, site, datum, host)
        return Value(array, (datum,))

    def write_op(self, key: SiteKey, arrays: Sequence[Any], inputs: Sequence[Value]) -> list[Value]:
        return [self.write(key, slot, array, inputs, traits_of(key.op or "")) for slot, array in enumerate(arrays)]

    def argument(self, key: SiteKey, array: Any) -> Value:
        writers = self.writers_of(array)
        return self.write(key, 0, array, [Value(array, writers)] if writers else [], Traits() if writers else None)
