"""Stores the values around an op that made a NaN or an infinity, and those that the user asked for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tensordbg import format as fmt
from tensordbg.datum import Datum
from tensordbg.native import row_major_strides
from tensordbg.provenance import Arrays, Judge
from tensordbg.sites import Site
from tensordbg.trace import Trace

WHOLE_BYTES = 4 << 20
# A site that keeps making bad values that do no harm, such as the backward of a norm, must not slow every step.
FRESH_ORIGINS, ROUTINE_BYTES = 8, 64 << 10
SEGMENT_BYTES = 256 << 20
WINDOW = 64  # elements along each of the last two axes

Box = list[tuple[int, int]]


def unravel(flat: Any, dims: Sequence[int]) -> list[Any]:
    return [flat // stride % length for length, stride in zip(dims, row_major_strides(dims))]


def whole_box(dims: Sequence[int]) -> Box:
    return [(0, length) for length in dims]


def _window(index: Sequence[int], dims: Sequence[int]) -> Box:
    widths = [min(length, WINDOW if axis >= len(dims) - 2 else 1) for axis, length in enumerate(dims)]
    return [(max(0, min(i - width // 2, length - width)), width) for i, width, length in zip(index, widths, dims)]


def store_whole(trace: Trace, arrays: Arrays, site: Site, datum: Datum, values: Any) -> None:
    if datum.layout.nbytes >= fmt.LONGEST_BLOCK - 4096:
        trace.note("warning", f"The values of {site.name} are not stored: they take 1 GiB or more.")
    else:
        trace.add_values(datum, whole_box(datum.layout.dims), arrays.to_bytes(values), is_evidence=False)


def _store(trace: Trace, arrays: Arrays, datum: Datum, values: Any, flat: int | None, limit: int) -> None:
    dims = datum.layout.dims
    if datum.layout.nbytes <= limit:
        trace.add_values(datum, whole_box(dims), arrays.to_bytes(values), is_evidence=True)
    elif flat is not None:
        box = _window(unravel(flat, dims), dims)
        window = values[tuple(slice(start, start + length) for start, length in box)]
        trace.add_values(datum, box, arrays.to_bytes(window), is_evidence=True)


def add_element(trace: Trace, datum: Datum, flat: int, output: float, inputs: Sequence[float | None]) -> None:
    fields = {"index": unravel(flat, datum.layout.dims), "output": fmt.json_number(output)}
    trace.add_evidence(datum, {**fields, "inputs": [fmt.json_number(number) for number in inputs]})


def _first_made(judge: Judge, reals: Any) -> int | None:
    if judge.own_infinities is not None and not judge.flags & fmt.MAKES_NAN:
        return judge.arrays.first_true(judge.own_infinities)
    return judge.arrays.first_true(reals != reals if judge.flags & fmt.MAKES_NAN else abs(reals) == math.inf)


def store_evidence(trace: Trace, site: Site, judge: Judge) -> None:
    arrays, datum, dims = judge.arrays, judge.output, judge.output.layout.dims
    reals = arrays.reals(judge.values)
    flat = _first_made(judge, reals)
    if flat is None:
        return
    index = tuple(unravel(flat, dims))
    inputs = []
    for position, operand in enumerate(judge.operands):
        aligned = judge.aligned(position)
        if aligned is None and operand.values is not None and len(judge.operands) == 1:
            aligned = arrays.reals(operand.values) if tuple(operand.values.shape) == dims else None
        inputs.append(operand.number if aligned is None else float(aligned[index]))
    add_element(trace, datum, flat, float(reals[index]), inputs)

    site.origins += 1
    if trace.evidence_bytes > SEGMENT_BYTES:
        return
    limit = WHOLE_BYTES if site.origins <= FRESH_ORIGINS else ROUTINE_BYTES
    _store(trace, arrays, datum, judge.values, flat, limit)
    readable = {o.writers[0].entry: o for o in judge.operands if o.values is not None and len(o.writers) == 1}
    for operand in readable.values():
        writer = operand.writers[0]
        written = arrays.as_written(operand.values, writer) if writer.is_measured else None
        if written is not None:
            in_step = writer.layout.size == datum.layout.size and writer.layout.is_row_major
            _store(trace, arrays, writer, written, flat if in_step else None, limit)
