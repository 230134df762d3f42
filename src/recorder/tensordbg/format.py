"""The constants and layouts of docs/trace-format.md."""

from __future__ import annotations

import math
import struct

VERSION = 1
FILE_HEADER = b"TDTRACE\n" + struct.pack("<I", VERSION)
FRAME = struct.Struct("<II")  # length, checksum
LONGEST_BLOCK = 1 << 30

DTYPES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64 complex32 complex64 "
    "complex128 float8_e5m2 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz float8_e8m0fnu"
).split()

SEGMENT_ENTRY = struct.Struct("<6I2Q")  # number, step, flags, datums, bad, unmeasured, offset, length
STEP_ENTRY = struct.Struct("<II")  # step, flags
VALUES_ENTRY = struct.Struct("<3IQ")  # segment, position, file, offset
KEPT_VALUES = EVERY_PART = 2**32 - 1
WATCH_SEGMENT, CLOSED, DROPPED, SENT_BAD, OUTSIDE_TRAINING = 1, 2, 4, 8, 16

DATUM_HEAD = struct.Struct("<I3HQ")  # site, slot, flags, inputs, time
SKETCH, UNSEEN, UNWRITTEN, CONSTANT, MAKES_NAN, MAKES_INF, OVERFLOW, SPOILED, SKIPPED = (1 << bit for bit in range(9))

INPUT = struct.Struct("<4B3I")  # kind, health, flags, slot, site, segment, position
SCALAR_INPUT = struct.Struct("<BBB5xd")  # kind, health, flags, value
SEGMENT_AT = 8
MOST_INPUTS = 2**16 - 1
DATA, MUTATION, SCALAR, COLLECTIVE, FORWARD, UNKNOWN = range(6)
SAME_OPERAND, NOT_PASSED_ON, THROUGH_ITEM = 1, 2, 4

SUMMARY_HEAD = struct.Struct("<4B4dQ")  # dtype, rank, health, measured, min, max, mean, std, hash
HEALTH_AT, MEASURED_AT = 2, 3
NAN, NEG_INF, POS_INF = 1, 2, 4
INF = NEG_INF | POS_INF
SKETCH_SIZE = 64


def health_of(number: float) -> int:
    return 0 if math.isfinite(number) else NAN if math.isnan(number) else POS_INF if number > 0 else NEG_INF


def json_number(number: float | None) -> float | str | None:
    return number if number is None or math.isfinite(number) else str(number)


def has_no_finite_value(summary: bytes) -> bool:
    return math.isnan(SUMMARY_HEAD.unpack_from(summary)[4])


def summary_in(record: bytes) -> bytes:
    """Of a whole datum."""
    return record[DATUM_HEAD.size + INPUT.size * (record[8] | record[9] << 8) :]


def magnitude(summary: bytes) -> float:
    """The largest finite magnitude, or 0 if there is none."""
    low, high = SUMMARY_HEAD.unpack_from(summary)[4:6]
    return 0.0 if math.isnan(low) else max(-low, high)
