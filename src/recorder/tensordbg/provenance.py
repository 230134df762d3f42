"""Follows bad values through one op: which it passed on, which it made, and whether an overflow vanished in it."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from tensordbg import format as fmt
from tensordbg.datum import Datum, Overflow, Spoilage, Taint
from tensordbg.format import INF, NAN
from tensordbg.segments import Claim

MOST_CLAIMS = 32


class Arrays(Protocol):
    """The few things that differ between PyTorch's tensors and NumPy's arrays."""

    def reals(self, values: Any) -> Any:
        """As float32 or wider. A complex element is as bad as its worse part."""

    def broadcast(self, values: Any, dims: Sequence[int]) -> Any:
        """None if the shapes do not fit."""

    def first_true(self, mask: Any) -> int | None:
        """Its row-major position."""

    def to_bytes(self, values: Any) -> bytes: ...

    def as_written(self, values: Any, writer: Datum) -> Any:
        """The tensor of which `values` is a view, or None if that cannot be had."""


class Traits(NamedTuple):
    elementwise: bool = False
    gives_constants: bool = False  # its values are literals of the program
    taken_if_true: int | None = None  # for a select: which of operands 1 and 2 it takes where operand 0 is true
    divisor: int | None = None  # the operand whose zero is a pole, and whose infinity vanishes
    is_power: bool = False  # operand 0 is such a divisor where operand 1 is negative
    only_poles: bool = False  # it never overflows
    is_exp: bool = False
    has_scratch: bool = False  # the outputs after the first are for its gradient, and infinities there are padding
    takes_masks: bool = False  # a gradient, of operand 0, whose forward op could read or save harmless infinities
    clamps: bool = False
    receives: bool = False  # from other ranks, so what its own operands lack need not have been made here


class Operand:
    """A tensor or a number as an op read it."""

    __slots__ = ("values", "number", "writers", "health", "overwritten", "passed_on", "at_first_bad")

    def __init__(self, values: Any = None, writers: Sequence[Datum] = (), number: float | None = None) -> None:
        self.values = values  # None for a number, and for a tensor that is gone
        self.number = number
        self.writers = writers  # for a number, what item() took it from
        self.health = 0 if number is None else fmt.health_of(number)
        self.overwritten = False
        self.passed_on = True
        self.at_first_bad: float | None = None  # for a tensor that is gone: its value at the output's first bad element

    def health_from(self, writer: Datum) -> int:
        if writer.garbage is not None or not writer.is_measured:
            return self.unexplained_health()
        return self.health & writer.health

    def health_of_writers(self) -> int:
        return functools.reduce(operator.or_, (writer.health for writer in self.writers), 0)

    def unexplained_health(self) -> int:
        """The bits of its health that none of its writers has."""
        return self.health & ~self.health_of_writers()

    def taints(self) -> list[Taint]:
        return [w.taint for w in self.writers if w.taint and (self.health_from(w) or w.taint.spoilage)]

    def computed(self) -> int:
        """The bits of its health that were not given as constants."""
        if self.number is not None and not self.writers:
            return 0
        given = computed = 0
        for writer in self.writers:
            if writer.taint and writer.is_measured:
                given |= writer.health
                computed |= writer.taint.computed
        return self.health & (computed | ~given)

    def entries(self) -> list[bytes]:
        flags = 0 if self.passed_on else fmt.NOT_PASSED_ON
        if self.number is not None and not self.writers:
            return [fmt.SCALAR_INPUT.pack(fmt.SCALAR, self.health, flags, self.number)]
        if not self.writers:
            return [fmt.INPUT.pack(fmt.UNKNOWN, self.health, flags, 0, 0, 0, 0)]
        kind = fmt.MUTATION if self.overwritten else fmt.DATA
        flags |= 0 if self.number is None else fmt.THROUGH_ITEM
        return [
            writer.as_input(kind, self.health_from(writer), flags | (fmt.SAME_OPERAND if i else 0))
            for i, writer in enumerate(self.writers)
        ]


def encode_inputs(operands: Sequence[Operand], more: bytes = b"") -> bytes:
    entries = [entry for operand in operands for entry in operand.entries()]
    if len(entries) >= fmt.MOST_INPUTS:
        entries = sorted(entries, key=lambda entry: not entry[1])[: fmt.MOST_INPUTS - 1]  # the bad ones first
    return b"".join(entries) + more


def is_bad(reals: Any) -> Any:
    return (reals != reals) | (abs(reals) == math.inf)


def _has_overflowed_upwards(operand: Operand) -> bool:
    """Downwards it is mostly a mask: the lowest number, added to itself."""
    return bool(operand.health & fmt.POS_INF) and any(taint.overflow for taint in operand.taints())


class Judge:
    """Finds the flags and the taint of one output of one op. `values` may be None, as may those of the operands."""

    def __init__(self, arrays: Arrays, traits: Traits, operands: Sequence[Operand], output: Datum, values: Any) -> None:
        self.arrays, self.traits, self.operands, self.output, self.values = arrays, traits, operands, output, values
        self.flags = 0
        self.warning: str | None = None  # with a place for the source line
        self.own_infinities: Any = None  # where it made some, beside others that it passed on

    def aligned(self, position: int) -> Any:
        """An operand's reals in the output's shape, or None."""
        values = self.operands[position].values if position < len(self.operands) else None
        if values is None or self.values is None or not self.traits.elementwise:
            return None
        return self.arrays.broadcast(self.arrays.reals(values), self.output.layout.dims)

    def _chosen(self, position: int) -> Any:
        """For a branch of a select, where it was taken."""
        selects = self.traits.taken_if_true and position and len(self.operands) == 3
        condition = self.aligned(0) if selects else None
        return None if condition is None else (condition != 0) == (position == self.traits.taken_if_true)

    def _mark_what_was_passed_on(self, health: int) -> None:
        bad = [(position, operand) for position, operand in enumerate(self.operands) if operand.health]
        for position, operand in bad:
            operand.passed_on = bool(health)
            if self.traits.takes_masks and position:  # it may be why a good gradient gave NaN, and nothing else
                operand.passed_on = bool(health & NAN) and not self.operands[0].health
            reals = self.aligned(position) if health and operand.computed() else None
            if reals is not None:
                reached = is_bad(reals) & is_bad(self.arrays.reals(self.values))
                chosen = self._chosen(position)
                operand.passed_on = bool((reached if chosen is None else reached & chosen).any())

    def _find_own_infinities(self, health: int, carriers: Sequence[Operand]) -> int:
        """Returns their bits. It looks only for a sign that no input has, so that adding a mask costs nothing."""
        given = 0
        for operand in carriers:
            given |= operand.health & INF
        if not given or not health & INF & ~given or not self.traits.elementwise or self.values is None:
            return 0
        own = abs(self.arrays.reals(self.values)) == math.inf
        for position, operand in enumerate(self.operands):
            reals = self.aligned(position)
            if reals is not None:
                own = own & ~is_bad(reals)
            elif operand.health:
                return 0
        self.own_infinities = own if own.any() else None
        return 0 if self.own_infinities is None else health & INF & ~given

    def _divisor(self) -> int | None:
        if self.traits.is_power and len(self.operands) > 1:
            exponent = self.operands[1].number
            return 0 if exponent is not None and exponent < 0 else None
        return self.traits.divisor if (self.traits.divisor or 0) < len(self.operands) else None

    def _is_overflow(self) -> bool:
        divisor = 0 if self.traits.is_power and self.operands[-1].number is None else self._divisor()
        if divisor is None or self.traits.only_poles:
            return not self.traits.only_poles
        for number in self.operands[divisor].number, self.operands[divisor].at_first_bad:
            if number is not None:
                return number != 0
        reals = self.aligned(divisor)
        return reals is not None and bool(((abs(self.arrays.reals(self.values)) == math.inf) & (reals != 0)).any())

    def _new_spoilage(self, health: int) -> Spoilage | None:
        divisor = self._divisor()
        if divisor is None or not self.operands[divisor].health & INF:
            return None
        overflow = next((taint.overflow for taint in self.operands[divisor].taints() if taint.overflow), None)
        reals = self.aligned(divisor) if overflow else None
        elements = None if reals is None else (abs(reals) == math.inf) & ~is_bad(self.arrays.reals(self.values))
        if not overflow or (health if elements is None else not elements.any()):
            return None
        if overflow.from_exp and not health:
            self.warning = "An exp overflowed, and the division at {} made 0 of it, as in a sigmoid spelled out."
        return None if overflow.from_exp else Spoilage(overflow.origin, self.output.reference, elements)

    def _inherited_spoilage(self) -> Spoilage | None:
        for position, operand in enumerate(self.operands):
            for spoilage in (taint.spoilage for taint in operand.taints() if taint.spoilage):
                elements = spoilage.elements
                in_place = self.traits.elementwise and operand.writers[0].layout.dims == self.output.layout.dims
                if elements is None or not in_place or tuple(elements.shape) != self.output.layout.dims:
                    return spoilage._replace(elements=None)
                chosen = self._chosen(position)
                elements = elements if chosen is None else elements & chosen
                if elements.any():
                    return spoilage._replace(elements=elements)
        return None

    def taint(self, health: int, claim: Claim | None, is_backward: bool = False) -> Taint | None:
        """Also sets `flags`. `claim` is for the output's own segment."""
        self._mark_what_was_passed_on(health)
        spoilage = (self._inherited_spoilage() or self._new_spoilage(health)) if self.output.layout.is_float else None
        if self.traits.clamps and not health and any(map(_has_overflowed_upwards, self.operands)):
            self.warning = "The op at {} clamped an overflow, so what follows is finite but may be wrong."
        if not health and not spoilage:
            return None
        carriers = [operand for operand in self.operands if operand.health and operand.passed_on]
        taints = [taint for operand in carriers for taint in operand.taints()]
        overflow = next((taint.overflow for taint in taints if taint.overflow and health & INF), None)
        computed = self._find_own_infinities(health, carriers)
        self.flags |= fmt.MAKES_INF if computed else 0
        gives_constants = self.traits.gives_constants or (self.traits.has_scratch and self.output.slot > 0)
        for kind, makes in (NAN, fmt.MAKES_NAN), (INF, fmt.MAKES_INF):
            sources = [operand for operand in carriers if operand.health & kind]
            is_passed_on = self.traits.receives or any(o.number is None or o.writers for o in sources)
            if health & kind and not is_passed_on:
                self.flags |= makes
            if any(o.computed() & kind for o in sources) or not (sources or gives_constants):
                computed |= health & kind
        if self.flags & fmt.MAKES_INF and computed & INF and self.operands and self._is_overflow():
            self.flags |= fmt.OVERFLOW
            overflow = Overflow(self.output.reference, self.traits.is_exp)
        self.flags |= (fmt.CONSTANT if health and not computed else 0) | (fmt.SPOILED if spoilage else 0)
        if spoilage:
            taints = [taint for operand in self.operands for taint in operand.taints()]
        faults = [taint for taint in taints if taint.computed or taint.spoilage]
        root = min((taint.root for taint in faults), default=self.output.reference)
        began_in_backward = all(taint.began_in_backward for taint in faults) if faults else is_backward
        return Taint(computed, root, merge_claims(taints, claim), overflow, spoilage, began_in_backward)


def merge_claims(taints: Sequence[Taint], own: Claim | None) -> tuple[Claim, ...]:
    claims = sorted({c for t in taints for c in t.claims} | ({own} if own else set()), key=lambda c: c.segment.number)
    if len(claims) > MOST_CLAIMS:
        del claims[MOST_CLAIMS // 2 : -MOST_CLAIMS // 2]
    return tuple(claims)
