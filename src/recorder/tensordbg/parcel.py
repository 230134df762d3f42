"""Datums on their way from a data loader's worker to the trace of its rank."""

from __future__ import annotations

from typing import Any, NamedTuple

from tensordbg import format as fmt
from tensordbg.datum import Datum, Plain, Taint
from tensordbg.native import Layout
from tensordbg.options import Options
from tensordbg.segments import Segment
from tensordbg.sites import Site, SiteKey
from tensordbg.trace import Trace, complete_datum, new_datum

FIRST_PARCEL = 2**31  # a worker numbers its segments from here, apart from those that it inherited by fork


class PackedDatum(NamedTuple):
    site: SiteKey
    slot: int
    flags: int
    inputs: bytes
    summary: bytes
    layout: tuple[Any, ...]
    offset: int
    computed: int | None  # None if it has no taint


class Parcel(NamedTuple):
    segment: int
    datums: list[PackedDatum]
    evidence: list[tuple[int, dict[str, object]]]  # these refer to datums by position
    values: list[tuple[int, list[tuple[int, int]], bytes, bool]]
    notes: list[tuple[str, str]]
    harms: list[tuple[list[int], SiteKey, str]]  # ops that raised an error


def _geometry(layout: Layout) -> tuple[Any, ...]:
    return layout.dtype, layout.item_size, layout.dims, layout.strides


class ParcelTrace(Trace):
    """Collects what a trace would write, and touches no file."""

    def __init__(self, options: Options) -> None:
        super().__init__(options, "", "")
        self.abandon()
        self._parcel = Parcel(FIRST_PARCEL, [], [], [], [], [])

    def take(self) -> Parcel:
        parcel, self.segment = self._parcel, None
        self._parcel = Parcel(parcel.segment + 1, [], [], [], [], [])
        return parcel

    def holds(self, datum: Datum) -> bool:
        return datum.reference[0] == self._parcel.segment

    def open_segment(self) -> Segment:
        self.segment = self.segment or Segment(self._parcel.segment, 0, 0)
        return self.segment

    def add_plain(self, site: Site, slot: int, inputs: bytes, layout: Layout, address: int) -> Plain | None:
        plain = super().add_plain(site, slot, inputs, layout, address)
        if plain:
            summary = fmt.summary_in(plain[1])
            self._parcel.datums.append(PackedDatum(site.key, slot, 0, inputs, summary, _geometry(layout), 0, None))
            self._records.clear()
        return plain

    def reserve(self, site: Site, slot: int, layout: Layout, offset: int = 0) -> Datum:
        self._parcel.datums.append(PackedDatum(site.key, slot, 0, b"", b"", _geometry(layout), offset, None))
        return new_datum(self.open_segment(), site, slot, layout, offset)

    def fill(self, datum: Datum, flags: int, inputs: bytes, summary: bytes, taint: Taint | None) -> None:
        datums, at = self._parcel.datums, datum.reference[1]
        datums[at] = datums[at]._replace(flags=flags, inputs=inputs, summary=summary, computed=taint and taint.computed)
        complete_datum(self.open_segment(), datum, flags, summary, taint)

    def add_evidence(self, datum: Datum, fields: dict[str, object]) -> None:
        self._parcel.evidence.append((datum.reference[1], fields))

    def add_values(self, datum: Datum, box: list[tuple[int, int]], data: bytes, is_evidence: bool) -> None:
        if self.holds(datum):
            self._parcel.values.append((datum.reference[1], box, data, is_evidence))

    def note(self, kind: str, text: str, datum: Datum | None = None, topic: object = None) -> None:
        if (topic or text) not in self._noted:
            self._noted.add(topic or text)
            self._parcel.notes.append((kind, text))

    def harm_from_error(self, datums: list[Datum], site: Site, text: str) -> None:
        self._parcel.harms.append(([d.reference[1] for d in datums if self.holds(d)], site.key, text))

    def flush(self) -> None:
        pass

    def close_segment(self) -> None:
        """A batch is one segment, however long."""


def _rebase(inputs: bytes, segment: int, datums: list[Datum]) -> bytes:
    entries = []
    for at in range(0, len(inputs), fmt.INPUT.size):
        entry = inputs[at : at + fmt.INPUT.size]
        kind, health, flags, _, _, number, position = fmt.INPUT.unpack(entry)
        if kind in (fmt.DATA, fmt.MUTATION, fmt.FORWARD) and number == segment:
            entry = datums[position].as_input(kind, health, flags)
        elif kind in (fmt.DATA, fmt.MUTATION, fmt.FORWARD) and number >= FIRST_PARCEL:
            entry = b"" if kind == fmt.FORWARD else fmt.INPUT.pack(fmt.UNKNOWN, health, flags, 0, 0, 0, 0)
        entries.append(entry)
    return b"".join(entries)


def unpack(parcel: Parcel, trace: Trace) -> list[Datum]:
    datums: list[Datum] = []
    layouts = {geometry: Layout(*geometry) for geometry in {packed.layout for packed in parcel.datums}}
    for packed in parcel.datums:
        datum = trace.reserve(trace.sites[packed.site], packed.slot, layouts[packed.layout], packed.offset)
        taint = None if packed.computed is None else Taint(packed.computed, datum.reference, (trace.claim(),))
        trace.fill(datum, packed.flags, _rebase(packed.inputs, parcel.segment, datums), packed.summary, taint)
        datums.append(datum)
    for position, fields in parcel.evidence:
        trace.add_evidence(datums[position], fields)
    for position, box, data, is_evidence in parcel.values:
        trace.add_values(datums[position], box, data, is_evidence)
    for kind, text in parcel.notes:
        trace.note(kind, text)
    for positions, site, text in parcel.harms:
        trace.harm_from_error([datums[position] for position in positions], trace.sites[site], text)
    return datums
