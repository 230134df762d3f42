"""Writes traces as docs/trace-format.md describes them, with the standard library alone."""

import json
import math
import struct
import zlib
from pathlib import Path
from typing import NamedTuple

from writer import varint
from writer_tf2 import crc32c

DTYPES = ["float32", "float16", "int64"]
HOLDS_NAN, HOLDS_NEG_INF, HOLDS_POS_INF = 1, 2, 4
DATA, MUTATION, SCALAR, COLLECTIVE, FORWARD, UNKNOWN = range(6)
WATCH, CLOSED, DROPPED, SENT_BAD = 1, 2, 4, 8
SKETCH, MAKES_NAN, MAKES_INF = 1, 16, 32
HEADER = b"TDTRACE\n" + struct.pack("<I", 1)
SOURCE = "".join(f"line_{number} = {number}\n" for number in range(1, 41))


class Datum(NamedTuple):
    segment: int
    position: int
    site: int
    holds: int

    @property
    def reference(self):
        return [self.segment, self.position]


class Received(NamedTuple):
    """An input that came through the process's collective of that number."""

    number: int
    holds: int
    part: int = 0


def block(kind, payload):
    body = kind.encode() + (json.dumps(payload).encode() if kind.islower() else payload)
    return struct.pack("<II", len(body), crc32c(body)) + body


def holds_of(values):
    found = (any(map(math.isnan, values)), -math.inf in values, math.inf in values)
    return sum(bit for bit, has in zip((HOLDS_NAN, HOLDS_NEG_INF, HOLDS_POS_INF), found, strict=True) if has)


def pack_input(source):
    if isinstance(source, Datum):
        return struct.pack("<4B3I", DATA, source.holds, 0, 0, source.site, source.segment, source.position)
    if isinstance(source, Received):
        return struct.pack("<4B3I", COLLECTIVE, source.holds, 0, 0, 0, source.number, source.part)
    return struct.pack("<4BId", SCALAR, 0, 0, 0, 0, source)


def pack_figures(values, shape):
    finite = [value for value in values if math.isfinite(value)]
    moments = [math.nan] * 4
    if finite:
        mean = sum(finite) / len(finite)
        moments = [min(finite), max(finite), mean, math.sqrt(sum((x - mean) ** 2 for x in finite) / len(finite))]
    counts = [*shape, finite.count(0), sum(value < 0 for value in finite)]
    if holds_of(values):
        counts += [sum(map(math.isnan, values)), values.count(-math.inf), values.count(math.inf)]
    digest = zlib.crc32(struct.pack(f"<{len(values)}f", *values))
    return struct.pack("<4B4dQ", 0, len(shape), holds_of(values), 1, *moments, digest) + b"".join(map(varint, counts))


class Process:
    """One rank. Call op() and watch() for each step's datums, end_step() after them, and at last end()."""

    def __init__(self, trace: Path, rank=None, world_size=None, host="node0", pid=None):
        pid = pid or 100 + (rank or 0)
        self.folder = trace / f"{host}-{pid}"
        self.folder.mkdir(parents=True)
        self.sites, self.counts = {}, {}
        self.step = self.time = self.collectives = 0
        self.watched = b""
        process = {"host": host, "pid": pid, "command": ["python", "train.py"], "started": 0, "dtypes": DTYPES}
        self.append("index", "p", process | {"framework": "pytorch", "version": "2.8.0"})
        self.append("sites", "f", {"id": 0, "path": "train.py", "library": False, "text": SOURCE})
        if rank is not None:
            self.append("index", "r", {"rank": rank, "world_size": world_size})
        if world_size:
            self.append("index", "g", {"name": "0", "ranks": list(range(world_size))})

    def append(self, name, kind, payload):
        """Return where the block starts."""
        with (self.folder / name).open("ab") as file:
            if not file.tell():
                file.write(HEADER)
            start = file.tell()
            file.write(block(kind, payload))
        return start

    def site(self, name, role="op", line=1, phase="forward"):
        if name not in self.sites:
            self.sites[name] = len(self.sites)
            module, _, op = name.rpartition("/") if role == "op" else (name.rpartition(".")[0], "", None)
            site = {"id": self.sites[name], "name": name, "role": role, "op": op and f"aten.{op}", "module": module}
            stack = [[0, 40, "<module>"], [0, line, "forward"]] if role == "op" else []
            more = {"phase": phase, "device": "cpu", "stack": stack, "replicated": role == "parameter"}
            self.append("sites", "s", site | more)
        return self.sites[name]

    def segment(self, number, flags, offset=0, length=0):
        datums, bad = self.counts.setdefault(number, [0, 0])
        self.append("index", "S", struct.pack("<6I2Q", number, number // 2, flags, datums, bad, 0, offset, length))

    def open_ops(self):
        """The ops of step N are segment 2N, and its watch record is the next."""
        if 2 * self.step not in self.counts:
            self.segment(2 * self.step, 0)
        return 2 * self.step

    def entry(self, segment, site, values, inputs, shape=None, flags=0):
        counts = self.counts.setdefault(segment, [0, 0])
        datum = Datum(segment, counts[0], site, holds_of(values))
        counts[0] += 1
        counts[1] += bool(datum.holds)
        self.time += 1000
        passed_on = sum({source.holds for source in inputs if isinstance(source, tuple)})
        if datum.holds and not passed_on:
            flags |= MAKES_NAN if datum.holds & HOLDS_NAN else MAKES_INF
        head = struct.pack("<I3HQ", site, 0, flags, len(inputs), self.time)
        return datum, head + b"".join(map(pack_input, inputs)) + pack_figures(values, shape or [len(values)])

    def op(self, name, values, *inputs, line=1, phase="forward", shape=None):
        datum, entry = self.entry(self.open_ops(), self.site(name, "op", line, phase), values, inputs, shape, SKETCH)
        sketch = [sum(filter(math.isfinite, values[bucket::64])) for bucket in range(min(len(values), 64))]
        self.append(f"ops-{datum.segment}", "D", entry + struct.pack(f"<{len(sketch)}f", *sketch))
        return datum

    def watch(self, name, values, *inputs, role="parameter"):
        datum, entry = self.entry(2 * self.step + 1, self.site(name, role, phase="optimizer"), values, inputs)
        self.watched += entry
        return datum

    def store(self, datum, values, box=None):
        """`box` has a (start, length) for each axis."""
        box = box or [(0, len(values))]
        axes = b"".join(struct.pack("<2Q", *axis) for axis in box)
        start = self.append("values", "W", bytes([0, len(box)]) + axes + struct.pack(f"<{len(values)}f", *values))
        self.append("index", "V", struct.pack("<3IQ", *datum.reference, 2**32 - 1, start))

    def enter(self, *parts, line=1, op="all_reduce", shape=(2,), group="0"):
        """Enter a collective, and return its number, which is also its place in the group's sequence."""
        number, self.collectives = self.collectives, self.collectives + 1
        entered = {"number": number, "group": group, "sequence": number, "site": self.site(f"at{line}/{op}", line=line)}
        sent = [[[*part.reference, part.holds]] for part in parts]
        rest = {"time": self.time, "dtype": "float32", "shape": shape, "sent": sent}
        self.append(f"collectives-{self.open_ops()}", "c", entered | rest)
        return number

    def end_step(self):
        ops = 2 * self.step
        if ops in self.counts:
            self.segment(ops, CLOSED, 0, (self.folder / f"ops-{ops}").stat().st_size)
        if self.watched:
            self.segment(ops + 1, WATCH | CLOSED, self.append("watch", "D", self.watched), len(self.watched) + 9)
        self.append("index", "T", struct.pack("<2I", self.step, 0))
        self.step, self.watched = self.step + 1, b""

    def drop(self, step):
        for path in self.folder.glob(f"*-{2 * step}"):
            path.unlink()
        self.segment(2 * step, CLOSED | DROPPED)

    def harm(self, kind, *datums):
        step = datums[0].segment // 2
        self.append("index", "h", {"kind": kind, "step": step, "datums": [datum.reference for datum in datums]})

    def note(self, kind, text):
        self.append("index", "n", {"kind": kind, "step": self.step, "text": text})

    def end(self, reason="exit", text=None):
        self.append("index", "e", {"reason": reason, "text": text})
