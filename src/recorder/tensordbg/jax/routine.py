"""Most calls' results differ from the last call's in their numbers alone. One call of the C library then writes the
whole watch record."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from tensordbg.native import Layout, RecordBatch
from tensordbg.sites import Site

_kind = operator.attrgetter("aval", "sharding")


class Routine:
    """Made from a call whose results were all good arrays in the host's memory. It holds none of them."""

    def __init__(self, leaves: Sequence[Any], structure: object, watched: Sequence[tuple[int, Site, Layout]]) -> None:
        self._structure, self._kinds = structure, list(map(_kind, leaves))
        self._positions = [position for position, _, _ in watched]
        self._batch = RecordBatch([(site.id, layout) for _, site, layout in watched])
        self.count = len(watched)

    def fits(self, leaves: Sequence[Any], structure: object) -> bool:
        return structure == self._structure and list(map(_kind, leaves)) == self._kinds

    def records(self, leaves: Sequence[Any], flags: int, time: int) -> bytes | None:
        """None if a result is bad."""
        addresses = [leaves[position].block_until_ready().unsafe_buffer_pointer() for position in self._positions]
        return self._batch.measure(addresses, flags, time)
