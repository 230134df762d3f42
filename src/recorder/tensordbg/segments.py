"""Segments, and which of them `--keep` lets go."""

from __future__ import annotations

import os
import weakref
from collections import deque

from tensordbg.format import OUTSIDE_TRAINING, SEGMENT_ENTRY
from tensordbg.options import Options

MOST_LINGERING = 64


class Claim:
    """A bad tensor holds one for each segment on its path, so that the path outlives `--keep` as long as it does."""

    __slots__ = ("segment", "__weakref__")

    def __init__(self, segment: Segment) -> None:
        self.segment = segment


class Segment:
    def __init__(self, number: int, step: int, flags: int) -> None:
        self.number, self.step, self.flags = number, step, flags
        self.count = self.bad = self.unmeasured = self.offset = self.length = 0
        self.encoded_number = number.to_bytes(4, "little")
        self.pinned = False
        self.paths: list[str] = []  # of its files, once it is closed
        self._claim: weakref.ref[Claim] | None = None

    def claim(self) -> Claim:
        claim = self._claim() if self._claim else None
        if claim is None:
            claim = Claim(self)
            self._claim = weakref.ref(claim)
        return claim

    @property
    def is_claimed(self) -> bool:
        return self._claim is not None and self._claim() is not None

    def entry(self) -> bytes:
        counts = self.count, self.bad, self.unmeasured
        return SEGMENT_ENTRY.pack(self.number, self.step, self.flags, *counts, self.offset, self.length)


def keep_marker(options: Options, step: int) -> str:
    return os.path.join(options.folder, f"keep-{step}")


class Retention:
    """Keeps the last N steps, and within a step the last N calls outside training."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._steps: deque[list[Segment]] = deque()
        self._lingering: list[Segment] = []

    def expire_after(self, segment: Segment) -> list[Segment]:
        """Takes a segment of ops that has just been closed, and returns those to drop."""
        keep = self._options.keep
        if keep is None or self._options.names_step(segment.step):
            return []
        if not self._steps or self._steps[-1][0].step != segment.step:
            self._steps.append([])
        step = self._steps[-1]
        step.append(segment)
        calls = [s for s in step if s.flags & OUTSIDE_TRAINING]
        if len(calls) > keep:
            step.remove(calls[0])
            self._lingering.append(calls[0])
        if len(self._steps) > keep:
            self._lingering += [s for s in self._steps.popleft() if s.step]
        return self._release()

    def _release(self) -> list[Segment]:
        claimed = [s for s in self._lingering if s.is_claimed and not s.pinned]
        expired = [s for s in self._lingering if not s.is_claimed and not s.pinned]
        if len(claimed) > MOST_LINGERING:  # the oldest hold the origins, and the newest what harm starts from
            expired.append(claimed.pop(MOST_LINGERING // 2))
        self._lingering = claimed
        return [s for s in expired if s.flags & OUTSIDE_TRAINING or not self._other_rank_needs(s.step)]

    def _other_rank_needs(self, step: int) -> bool:
        return os.path.exists(keep_marker(self._options, step))
