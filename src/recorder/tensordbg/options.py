"""What the user asked to have recorded. Every Python process of a job imports this, so it imports little."""

from __future__ import annotations

import re


class HarmFound(FloatingPointError):
    """Raised within `tensordbg.record` at the end of the first step in which a NaN or an infinity did harm."""


class Options:
    def __init__(
        self,
        folder: str,
        watch: bool = False,
        steps: tuple[int, int | None] | None = None,
        keep: int | None = 8,
        keep_going: bool = False,
        values: str | None = None,
    ) -> None:
        if keep is not None and keep < 1:
            raise ValueError(f"keep must be at least 1, or 'all', not {keep}")
        if steps and (steps[0] < 0 or (steps[1] is not None and steps[1] <= steps[0])):
            raise ValueError(f"steps {steps[0]}:{steps[1]} holds no step")
        self.folder, self.watch, self.steps, self.keep, self.keep_going = folder, watch, steps, keep, keep_going
        self.values = None if values is None else re.compile(values)

    @property
    def records_any_ops(self) -> bool:
        return bool(self.steps) or not self.watch

    def names_step(self, step: int) -> bool:
        return self.steps is not None and self.steps[0] <= step and (self.steps[1] is None or step < self.steps[1])

    def records_ops(self, step: int) -> bool:
        return self.names_step(step) if self.steps else not self.watch

    def describe(self) -> dict[str, object]:
        values = self.values and self.values.pattern
        return dict(watch=self.watch, steps=self.steps, keep=self.keep, keep_going=self.keep_going, values=values)
