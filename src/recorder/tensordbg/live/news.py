"""Collects what a trace was given since the debugger was last told."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from tensordbg import format as fmt
from tensordbg.datum import Datum, Plain, Reference, Taint, as_datum
from tensordbg.files import BlockFile
from tensordbg.native import Layout
from tensordbg.options import Options
from tensordbg.segments import Segment
from tensordbg.sites import USER, Frame, Site, SiteKey, Sites, file_kinds
from tensordbg.trace import Trace


def _varints(data: bytes) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield number
            number = shift = 0


def _statistics(summary: bytes) -> dict[str, Any]:
    dtype, rank, health, measured, *moments, _ = fmt.SUMMARY_HEAD.unpack_from(summary)
    numbers = _varints(summary[fmt.SUMMARY_HEAD.size :])
    fields = {"dtype": fmt.DTYPES[dtype], "shape": [next(numbers) for _ in range(rank)], "measured": bool(measured)}
    if measured:
        fields |= zip(("zero", "negative", "nan", "neg_inf", "pos_inf")[: 5 if health else 2], numbers)
        fields |= ((name, value) for name, value in zip(("min", "max", "mean", "std"), moments) if math.isfinite(value))
    return fields


def _lines(key: SiteKey) -> list[Frame]:
    """An op's source, and the user's own line if that lies in a library."""
    return [*key.stack[-1:], *[frame for frame in key.stack if file_kinds[frame[0]] == USER][-1:]]


class NumberedSites(Sites):
    def __init__(self, file: BlockFile) -> None:
        super().__init__(file)
        self.numbered: dict[int, Site] = {}

    def __getitem__(self, key: SiteKey) -> Site:
        site = super().__getitem__(key)
        return self.numbered.setdefault(site.id, site)


class LiveTrace(Trace):
    sites: NumberedSites

    def __init__(self, options: Options, framework: str, version: str) -> None:
        self.reports_tensors = False
        self.unwanted: set[int] = set()  # the keys of the tensors that no breakpoint is on
        self.is_ending_step = False  # its news wait, so that the step's end is one stop
        self.is_quiet = False  # what is written for a hold is no news
        self.last: Reference | None = None
        self.last_op: Site | None = None
        self._news: dict[str, Any] = {}
        self._dumps: Counter[tuple[str, int]] = Counter()
        self._reserved: dict[Reference, tuple[Site, int]] = {}
        self._watched: dict[int, tuple[int, bytes]] = {}
        super().__init__(options, framework, version)
        self.sites = NumberedSites(self._site_file)

    def take_news(self) -> dict[str, Any]:
        news, self._news = self._news, {}
        return news

    def _tell(self, site: Site, slot: int, reference: Reference, summary: bytes) -> None:
        key, number = site.key, site.id << 16 | slot & 0xFFFF
        self._dumps[site.name, slot] += 1
        if key.role == "op" and not self.is_quiet:
            self.last, self.last_op = reference, site
        if self.reports_tensors and not self.is_quiet and number not in self.unwanted:
            fields = dict(key=number, name=site.tensor_name(slot), node=site.name, slot=slot, op=key.op)
            fields |= dict(module=key.module, phase=key.phase, role=key.role, device=key.device, lines=_lines(key))
            fields |= dict(datum=reference, number=self._dumps[site.name, slot] - 1)
            self._news.setdefault("tensors", []).append(fields | _statistics(summary))

    def add_plain(self, site: Site, slot: int, inputs: bytes, layout: Layout, address: int) -> Plain | None:
        plain = super().add_plain(site, slot, inputs, layout, address)
        if plain:
            datum = as_datum(plain)
            self._tell(site, slot, datum.reference, datum.summary)
        return plain

    def reserve(self, site: Site, slot: int, layout: Layout, offset: int = 0) -> Datum:
        datum = super().reserve(site, slot, layout, offset)
        self._reserved[datum.reference] = site, slot
        return datum

    def fill(self, datum: Datum, flags: int, inputs: bytes, summary: bytes, taint: Taint | None) -> None:
        super().fill(datum, flags, inputs, summary, taint)
        self._tell(*self._reserved.pop(datum.reference), datum.reference, summary)

    def add_watch_segment(self, segment: Segment, records: list[bytes]) -> None:
        super().add_watch_segment(segment, records)
        for position, record in enumerate(records):
            (number, slot, *_), summary = fmt.DATUM_HEAD.unpack_from(record), fmt.summary_in(record)
            self._watched[number] = self.step, summary[: fmt.SUMMARY_HEAD.size]
            self._tell(self.sites.numbered[number], slot, (segment.number, position), summary)
        if records and not self.options.records_ops(self.step):
            self.last = segment.number, 0

    def has_watched(self, site: Site, summary: bytes) -> bool:
        """Whether the site's last datum is of this step, and the same."""
        return self._watched.get(site.id) == (self.step, summary[: fmt.SUMMARY_HEAD.size])

    def harm(self, kind: str, datums: list[Datum], **more: object) -> None:
        super().harm(kind, datums, **more)
        self._news.setdefault("harm", [datum.reference for datum in datums[:1]])

    def commit(self) -> None:
        if not self.on_disk:
            self._news["began"] = True
        super().commit()

    def end_step(self, skipped: bool = False) -> None:
        super().end_step(skipped)
        self._dumps.clear()
        self._news["ends_step"], self.is_ending_step = True, False
