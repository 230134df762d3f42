"""What the recorder remembers of a tensor that an op wrote. It holds no reference to the tensor."""

from __future__ import annotations

from typing import Any, NamedTuple

from tensordbg.format import HEALTH_AT, INPUT, MEASURED_AT
from tensordbg.native import Layout
from tensordbg.segments import Claim

Reference = tuple[int, int]  # segment, position


class Spoilage(NamedTuple):
    """An overflow vanished, and left finite values that are wrong."""

    origin: Reference
    absorber: Reference
    elements: Any  # a mask of the wrong ones while ops keep them in place, else None


class Overflow(NamedTuple):
    origin: Reference
    from_exp: bool


class Taint(NamedTuple):
    """The history of a tensor that is bad or spoiled."""

    computed: int  # the bits of its health that were not given as constants
    root: Reference  # the earliest origin
    claims: tuple[Claim, ...]  # oldest first
    overflow: Overflow | None = None
    spoilage: Spoilage | None = None


class Datum:
    __slots__ = ("entry", "plain", "summary", "layout", "offset", "taint", "garbage")

    entry: bytes  # as an input of another datum
    plain: bytes | None  # the same if it is measured and untainted, which is all that the quick path asks
    summary: bytes  # empty until it is measured
    layout: Layout
    offset: int  # in elements, within its storage
    taint: Taint | None
    garbage: Any  # for memory that nothing wrote, a sample of what it held; else None

    @property
    def reference(self) -> Reference:
        return INPUT.unpack(self.entry)[5:]

    @property
    def health(self) -> int:
        return self.summary[HEALTH_AT]

    @property
    def is_measured(self) -> bool:
        return bool(self.summary and self.summary[MEASURED_AT])

    def as_input(self, kind: int, health: int, flags: int) -> bytes:
        return bytes((kind, health, flags)) + self.entry[3:]
