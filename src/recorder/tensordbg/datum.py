"""What the recorder remembers of a tensor that an op wrote. It holds no reference to the tensor."""

from __future__ import annotations

from typing import Any, NamedTuple

from tensordbg.format import DATUM_HEAD, HEALTH_AT, INPUT, MEASURED_AT, summary_in
from tensordbg.native import Layout
from tensordbg.segments import Claim

Reference = tuple[int, int]  # segment, position
# A good tensor that fills its storage: its entry as an input, the bytes of the datum that measured it, and its layout.
# Nearly every op gives one and few are looked at again, and a Datum costs several times as much to make.
Plain = tuple[bytes, bytes, Layout]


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
    began_in_backward: bool = False


class Datum:
    __slots__ = ("entry", "plain", "quick", "summary", "layout", "offset", "taint", "garbage")

    entry: bytes  # as an input of another datum
    plain: bytes | None  # the same if it is measured and untainted
    quick: bytes | None  # the same, or for a mask its entry as an input of an op whose outputs are good
    summary: bytes  # empty until it is measured
    layout: Layout
    offset: int  # in elements, within its storage
    taint: Taint | None
    garbage: Any  # for memory that nothing wrote, a sample of what it held; else None

    @property
    def reference(self) -> Reference:
        return INPUT.unpack(self.entry)[5:]

    @property
    def slot(self) -> int:
        return INPUT.unpack(self.entry)[3]

    @property
    def health(self) -> int:
        return self.summary[HEALTH_AT]

    @property
    def is_measured(self) -> bool:
        return bool(self.summary and self.summary[MEASURED_AT])

    def forget_spoilage(self) -> None:
        if self.health and self.taint:
            self.taint = self.taint._replace(spoilage=None)
        else:
            self.taint, self.plain, self.quick = None, self.entry, self.entry

    def as_input(self, kind: int, health: int, flags: int) -> bytes:
        return bytes((kind, health, flags)) + self.entry[3:]


def as_datum(writer: Datum | Plain) -> Datum:
    if isinstance(writer, Datum):
        return writer
    (entry, record, layout), datum = writer, Datum()
    datum.entry = datum.plain = datum.quick = entry
    datum.summary = summary_in(record)
    datum.layout = layout
    datum.offset = 0
    datum.taint = datum.garbage = None
    return datum


def as_plain(writer: object) -> Plain | tuple[bytes, bytes, None]:
    """Whatever is no good datum has no layout."""
    if isinstance(writer, Datum) and writer.plain:
        return writer.plain, bytes(DATUM_HEAD.size) + writer.summary, writer.layout
    return b"", b"", None
