"""Synthetic traces of the recorder: a long job, and a wide one. The last step of each goes NaN.

A step has 1,000 ops in 20 layers, a collective and 400 watched tensors. It is encoded once, with a mark for its number.
"""

import ctypes
import math
import os
import struct

import writer_trace
from bench import Skip
from writer_trace import CLOSED, DROPPED, SENT_BAD, SKETCH, WATCH, Datum, Process, Received

LAYERS, OPS, WATCHED, OPS_IN_BLOCK, KEPT = 20, 1000, 400, 200, 8
MARK = 0x3D5A6B7C
GOOD = [number / 64 for number in range(64)]
BAD = [math.nan, *GOOD[1:]]


def use_fast_checksum(bench):
    library = bench.binary.parent / "src" / "recorder" / "libsummary.so"
    if not library.exists():
        raise Skip("the binary is not in its build folder")
    checksum = ctypes.CDLL(str(library)).td_summary_checksum
    checksum.restype = ctypes.c_uint32
    writer_trace.crc32c = lambda data: checksum(data, ctypes.c_size_t(len(data)))


def encode_step(process, bad_from):
    """Return the blocks of the ops, the watch record, and the gradient that is sent. `bad_from` counts ops."""
    process.counts, process.time = {}, MARK << 32
    ops, last = [], None
    for number in range(OPS):
        layer, turn = divmod(number, OPS // LAYERS)
        site = process.site(f"layers.{layer}.part{turn // 10}/mul_{turn}", line=1 + turn % 39)
        values = BAD if number >= bad_from else GOOD
        inputs = [last] if last else []
        if number == OPS - 1:
            sent, inputs = last, [last, Received(MARK, int(values is BAD))]
        elif turn == 0:
            inputs.append(Datum(2 * MARK - 1, layer, process.site(f"layers.{layer}.weight0", "parameter"), 0))
        last, entry = process.entry(2 * MARK, site, values, inputs, [4, 16], SKETCH)
        ops.append(entry + struct.pack("<64f", *GOOD))
    watched = b""
    for number in range(WATCHED):
        part, layer = divmod(number, LAYERS)
        name, role = (f"weight{part}", "parameter") if part < 10 else (f"part{part - 10}/output", "output")
        site = process.site(f"layers.{layer}.{name}", role)
        watched += process.entry(2 * MARK + 1, site, values, [last], [4, 16])[1]
    return [b"".join(ops[at : at + OPS_IN_BLOCK]) for at in range(0, OPS, OPS_IN_BLOCK)], watched, sent


def numbered(data, step):
    for mark, number in ((2 * MARK - 1, max(2 * step - 1, 1)), (2 * MARK, 2 * step), (MARK, step)):
        data = data.replace(struct.pack("<I", mark), struct.pack("<I", number))
    return data


def write_steps(process, steps, bad_from, keep):
    good, bad = encode_step(process, OPS), encode_step(process, bad_from)
    for step in range(steps):
        blocks, watched, sent = bad if step == steps - 1 else good
        spoiled = step == steps - 1
        process.step, process.collectives, process.counts = step, step, {}
        process.open_ops()
        process.counts = {2 * step: [OPS, spoiled * (OPS - bad_from)], 2 * step + 1: [WATCHED, spoiled * WATCHED]}
        if step == 0 or step >= steps - keep:
            for block in blocks:
                end = process.append(f"ops-{2 * step}", "D", numbered(block, step)) + len(block) + 9
            process.enter(sent._replace(segment=2 * step))
            process.segment(2 * step, CLOSED | SENT_BAD * bool(sent.holds), 0, end)
        else:
            process.segment(2 * step, CLOSED | DROPPED)
        start = process.append("watch", "D", numbered(watched, step))
        process.segment(2 * step + 1, WATCH | CLOSED, start, len(watched) + 9)
        process.append("index", "T", struct.pack("<2I", step, 0))
    process.harm("state", Datum(2 * steps - 1, 0, 0, 1))
    process.end("harm")


def long_job(bench, folder, steps):
    """All ops are kept."""
    use_fast_checksum(bench)
    write_steps(Process(folder, 0, 1), steps, OPS // 2, steps)


def wide_job(bench, folder, ranks, steps):
    """The fault begins in the rank before the last. The others only receive it, and share their files by hard links."""
    use_fast_checksum(bench)
    write_steps(Process(folder, ranks - 2, ranks), steps, OPS // 2, KEPT)
    model = Process(folder, 0, ranks)
    own = (model.folder / "index").stat().st_size
    write_steps(model, steps, OPS - 1, KEPT)
    shared = (model.folder / "index").read_bytes()[own:]
    for rank in (*range(1, ranks - 2), ranks - 1):
        process = Process(folder, rank, ranks, f"node{rank // 8}")
        (process.folder / "sites").unlink()
        with (process.folder / "index").open("ab") as index:
            index.write(shared)
        for path in model.folder.iterdir():
            if path.name != "index":
                os.link(path, process.folder / path.name)
