"""Writes one process's part of a trace. The caller sees to it that one thread at a time does."""

from __future__ import annotations

import ctypes
import os
import socket
import struct
import sys
import time
from typing import Any

from tensordbg import files, native
from tensordbg import format as fmt
from tensordbg.datum import Datum, Plain, Reference, Taint
from tensordbg.files import BlockFile
from tensordbg.native import Layout, Summariser
from tensordbg.options import Options
from tensordbg.segments import Claim, Retention, Segment, keep_marker
from tensordbg.sites import Site, Sites

SEGMENT_FILES = "ops", "values", "collectives"
DATUMS_A_BLOCK = 512
LONGEST_SEGMENT = 1 << 18
BRIEF_NANOSECONDS = 20_000_000  # watched steps that are shorter share a write
MOST_HELD_BACK = 4 << 20  # bytes that a process keeps in memory before it has shown that it is more than a launcher
MOST_PINNED_FAULTS = 8
MOST_NOTES = 1000
RESERVE = 1 << 14  # bytes of disk set aside, so that a full disk can be noted in the trace

_pack_head, _pack_input, _clock = fmt.DATUM_HEAD.pack, fmt.INPUT.pack, time.monotonic_ns
_pack_output, _summarise_output = native.OUTPUT.pack, native.library.td_summarise_output


class Trace:
    def __init__(self, options: Options, framework: str, version: str) -> None:
        self.options = options
        self.folder = files.free_process_folder(options.folder)
        self.index, self._site_file, self._watch, self._values = map(self._file, ("index", "sites", "watch", "values"))
        self.sites = Sites(self._site_file)
        self.step = 0
        self.rank: tuple[int, int | None] | None = None  # with the world's size
        self.segment: Segment | None = None  # the open one of ops
        self.segment_flags = 0  # for the next
        self.on_disk = self.failed = self.harmed = False
        self.flushed_at = self._started = _clock()
        self._ops = self._evidence = self._collectives = self._values  # until a segment opens
        self._records: list[bytes] = []
        self._record = ctypes.create_string_buffer(
            fmt.DATUM_HEAD.size + native.MOST_INPUT_BYTES + native.LONGEST_SUMMARY
        )
        self._awaited = 0  # datums that are reserved and not yet filled
        self._awaited_evidence: list[dict[str, object]] = []
        self._segments = 0
        self._retention = Retention(options)
        self._noted: set[object] = set()
        self._harms: set[tuple[str, int]] = set()
        self._faults: set[Reference | None] = set()
        process = dict(host=socket.gethostname(), pid=os.getpid(), command=getattr(sys, "orig_argv", sys.argv))
        process |= dict(folder=os.getcwd(), started=time.time_ns() // 1000, framework=framework, version=version)
        self.index.append_json(b"p", {**process, "dtypes": fmt.DTYPES, "options": options.describe()})

    def _file(self, name: str) -> BlockFile:
        return BlockFile(f"{self.folder}/{name}")

    def now(self) -> int:
        return (_clock() - self._started) // 1000

    def _new_segment(self, flags: int) -> Segment:
        self._segments += 1
        return Segment(self._segments - 1, self.step, flags)

    def open_segment(self) -> Segment:
        if self.segment is None:
            self.segment = segment = self._new_segment(self.segment_flags)
            self._ops, self._evidence, self._collectives = (self._file(f"{n}-{segment.number}") for n in SEGMENT_FILES)
            self.index.append(b"S", segment.entry())
        return self.segment

    def claim(self) -> Claim:
        return self.open_segment().claim()

    def add_plain(self, site: Site, slot: int, inputs: bytes, layout: Layout, address: int) -> Plain | None:
        """Measures, reserves and fills in one, for an output of good inputs. A bad one it leaves out, with None."""
        segment = self.segment or self.open_segment()
        output = _pack_output(slot, site.id, segment.number, segment.count, address, self._started, len(inputs))
        record: Any = self._record[: _summarise_output(layout.encoded, output, inputs, self._record)]
        if not record:
            return None
        segment.count += 1  # with no call before the next line, so that Ctrl-C cannot part them
        self._records.append(record)
        if not segment.count % DATUMS_A_BLOCK:
            self.flush()
            if segment.count >= LONGEST_SEGMENT and not self._awaited:  # a program may never end a step
                self.close_segment()
                self.segment_flags = fmt.OUTSIDE_TRAINING
        return output[:16], record, layout

    def reserve(self, site: Site, slot: int, layout: Layout, offset: int = 0) -> Datum:
        """Gives a datum its place in the open segment. Nothing more is written until fill() has completed it."""
        segment = self.open_segment()
        self._records.append(_pack_head(site.id, min(slot, 0xFFFF), 0, 0, self.now()))
        self._awaited += 1
        return new_datum(segment, site, slot, layout, offset)

    def fill(self, datum: Datum, flags: int, inputs: bytes, summary: bytes, taint: Taint | None) -> None:
        segment = self.open_segment()
        at = datum.reference[1] - segment.count
        site, slot, _, _, microseconds = fmt.DATUM_HEAD.unpack(self._records[at])
        flags |= fmt.SKETCH if summary[fmt.MEASURED_AT] else 0
        self._records[at] = _pack_head(site, slot, flags, len(inputs) >> 4, microseconds) + inputs + summary
        self._awaited -= 1
        complete_datum(segment, datum, flags, summary, taint)
        if len(self._records) >= DATUMS_A_BLOCK:
            self.flush()

    def new_watch_segment(self) -> Segment:
        return self._new_segment(fmt.WATCH_SEGMENT | fmt.CLOSED)

    def add_watch_segment(self, segment: Segment, records: list[bytes]) -> None:
        segment.offset = self._watch.append(b"D", *records)
        segment.length = self._watch.size - segment.offset
        self.index.append(b"S", segment.entry())

    def add_collective(self, fields: dict[str, object], sends_bad: bool) -> None:
        """It is on disk before the collective is entered, which may hang."""
        self.open_segment().flags |= fmt.SENT_BAD if sends_bad else 0
        self._collectives.append_json(b"c", fields)
        self.commit()
        self.flush()

    def add_evidence(self, datum: Datum, fields: dict[str, object]) -> None:
        self._awaited_evidence.append({"datum": datum.reference, **fields})

    @property
    def evidence_bytes(self) -> int:
        return self._evidence.size if self.segment else 0

    def add_values(self, datum: Datum, box: list[tuple[int, int]], data: bytes, is_evidence: bool) -> None:
        """`box` has a start and a length for each axis."""
        head = bytes((fmt.DTYPES.index(datum.layout.dtype), len(box))) + b"".join(struct.pack("<QQ", *a) for a in box)
        number = self.open_segment().number if is_evidence else fmt.KEPT_VALUES
        offset = (self._evidence if is_evidence else self._values).append(b"W", head, data)
        self.index.append(b"V", fmt.VALUES_ENTRY.pack(*datum.reference, number, offset))
        if not is_evidence and self.segment and datum.reference[0] == self.segment.number:
            self.segment.pinned = True
        if self._values.waiting_bytes > MOST_HELD_BACK:
            self.flush()

    def note(self, kind: str, text: str, datum: Datum | None = None, topic: object = None) -> None:
        """Once for each topic, which by default is the text."""
        if (topic or text) in self._noted or (len(self._noted) >= MOST_NOTES and kind != "missing"):
            return
        self._noted.add(topic or text)
        fields: dict[str, object] = {"kind": kind, "step": self.step, "text": text}
        self.index.append_json(b"n", fields | ({"datum": datum.reference} if datum else {}))
        if kind != "warning" and self.on_disk:
            print(f"tensordbg: {text}", file=sys.stderr)

    def has_noted(self, topic: object) -> bool:
        return topic in self._noted

    def note_rank(self, rank: int, world_size: int | None) -> None:
        if self.rank != (rank, world_size):
            self.rank = rank, world_size
            self.index.append_json(b"r", {"rank": rank, "world_size": world_size})

    def harm(self, kind: str, datums: list[Datum], **more: object) -> None:
        if (kind, self.step) in self._harms:
            return
        self._harms = {harm for harm in self._harms if harm[1] == self.step} | {(kind, self.step)}
        self.harmed = True
        self.index.append_json(b"h", {"kind": kind, "step": self.step, "datums": [d.reference for d in datums]} | more)
        self.commit()
        self.pin([datum.taint for datum in datums if datum.taint])
        self.flush()

    def harm_from_error(self, datums: list[Datum], site: Site, text: str) -> None:
        if datums:
            self.harm("error", datums, site=site.id, text=text)

    def pin(self, taints: list[Taint]) -> None:
        """Keeps the paths of a fault, in every rank. A NaN that stays harms every later step, and is kept once."""
        root = min((taint.root for taint in taints), default=None)
        if root in self._faults or len(self._faults) >= MOST_PINNED_FAULTS:
            return
        self._faults.add(root)
        segments = {claim.segment for taint in taints for claim in taint.claims}
        for segment in segments:
            segment.pinned = True
        for step in {self.step} | {segment.step for segment in segments}:
            files.touch(keep_marker(self.options, step))

    def keep_segment_with_its_step(self) -> None:
        self.segment_flags = 0
        if self.segment:
            self.segment.flags &= ~fmt.OUTSIDE_TRAINING

    def close_segment(self) -> None:
        segment = self.segment
        if segment is None:
            return
        if self._awaited:  # Ctrl-C came between reserve() and fill()
            blank = Summariser().encode(Layout("bool", 1, ()), None)
            self._records = [r + blank if len(r) == fmt.DATUM_HEAD.size else r for r in self._records]
            self._awaited = 0
        self._seal_block()
        segment.flags |= fmt.CLOSED
        segment.length = self._ops.size if segment.count else 0
        self.index.append(b"S", segment.entry())
        self.commit()
        expired = self._retention.expire_after(segment)
        for old in expired:
            old.flags |= fmt.DROPPED
            self.index.append(b"S", old.entry())
        self.flush()
        for file in self._ops, self._evidence, self._collectives:
            file.close()
            segment.paths += [file.path] if file.was_made else []
        self._ops = self._evidence = self._collectives = self._values
        self.segment = None
        for old in expired:
            for path in old.paths:
                files.remove(path)

    def end_step(self, skipped: bool = False) -> None:
        self.close_segment()
        self.index.append(b"T", fmt.STEP_ENTRY.pack(self.step, skipped))
        self.commit()
        if self.options.records_any_ops or self.rank or _clock() - self.flushed_at > BRIEF_NANOSECONDS:
            self.flush()

    def _seal_block(self) -> None:
        if self._records and not self._awaited:
            self._ops.append(b"D", *self._records)
            self._records.clear()
        while self._awaited_evidence and not self._awaited:
            self._ops.append_json(b"x", self._awaited_evidence.pop(0))

    def commit(self) -> None:
        """Makes the process's folder. A launcher runs a few ops as it imports a library, and should leave none."""
        if self.on_disk or self.failed:
            return
        self.on_disk = True
        try:
            os.mkdir(self.folder)
            with open(os.path.join(self.folder, "reserve"), "wb") as reserve:
                reserve.write(bytes(RESERVE))
        except OSError as error:
            self._give_up(error)

    def flush(self) -> None:
        if self._awaited:
            return
        self._seal_block()
        if self._ops.waiting_bytes + self._values.waiting_bytes > MOST_HELD_BACK:
            self.commit()
        self.flushed_at = _clock()
        try:
            for file in self._files() if self.on_disk else ():
                file.close() if self.failed else file.flush()
        except OSError as error:
            self._give_up(error)

    def _files(self) -> tuple[BlockFile, ...]:
        """In the order of writing: what is referred to comes first."""
        return self._site_file, self._values, self._evidence, self._ops, self._collectives, self._watch, self.index

    def _give_up(self, error: OSError) -> None:
        self.failed = True
        for file in self._files():
            file.close()
        try:
            self.note("missing", f"Nothing is recorded from step {self.step} on: {error.strerror} in {self.folder}.")
            files.remove(os.path.join(self.folder, "reserve"))
            self.index.flush()
        except OSError:
            pass  # the missing end of the trace says as much

    def finish(self, reason: str, text: str | None = None) -> None:
        self.close_segment()
        self.index.append_json(b"e", {"reason": reason} | ({"text": text} if text else {}))
        self.commit()
        self.flush()
        self.abandon()
        files.remove(os.path.join(self.folder, "reserve"))

    def abandon(self) -> None:
        """Writes no more, as in a forked child, whose parent goes on with these files."""
        self.failed = True
        for file in self._files():
            file.close()


def new_datum(segment: Segment, site: Site, slot: int, layout: Layout, offset: int) -> Datum:
    datum = Datum()
    datum.entry = _pack_input(fmt.DATA, 0, 0, min(slot, 0xFF), site.id, segment.number, segment.count)
    datum.summary, datum.layout, datum.offset = b"", layout, offset
    datum.plain = datum.quick = datum.taint = datum.garbage = None
    segment.count += 1
    return datum


def complete_datum(segment: Segment, datum: Datum, flags: int, summary: bytes, taint: Taint | None) -> None:
    datum.summary, datum.taint = summary, taint
    if not summary[fmt.MEASURED_AT]:
        segment.unmeasured += datum.layout.is_float and not flags & fmt.UNWRITTEN
    elif summary[fmt.HEALTH_AT]:
        segment.bad += 1
        if flags & fmt.CONSTANT and not flags & fmt.SPOILED and not datum.health & fmt.NAN:
            datum.quick = datum.as_input(fmt.DATA, datum.health, fmt.NOT_PASSED_ON)
    elif taint is None:
        datum.plain = datum.quick = datum.entry
