"""Attaches a recorder to each framework as the program imports it."""

from __future__ import annotations

import atexit
import functools
import importlib
import os
import sys
from collections.abc import Callable

from tensordbg.imports import when_imported
from tensordbg.options import Options

TYPE_CHECKING = False  # importing typing would slow the start of every Python process of the job
if TYPE_CHECKING:
    from tensordbg.recorder import Recorder

RECORDERS = {"torch": "tensordbg.pytorch.recorder", "jax": "tensordbg.jax.recorder"}
LIVE_RECORDERS = {"torch": "tensordbg.live.pytorch", "jax": "tensordbg.live.jax"}


class Recording:
    """`owns_process` says that harm stops the process, where otherwise it raises HarmFound."""

    current: Recording | None = None

    def __init__(self, options: Options, owns_process: bool, is_live: bool = False) -> None:
        self._modules = LIVE_RECORDERS if is_live else RECORDERS
        self.options, self.owns_process = options, owns_process
        self.recorders: list[Recorder] = []
        self.cancels: list[Callable[[], None]] = []

    def start(self) -> None:
        Recording.current = self
        self.cancels = [when_imported(name, functools.partial(self._attach, name)) for name in RECORDERS]

    def _attach(self, framework: str) -> None:
        try:
            self.recorders.append(importlib.import_module(self._modules[framework]).attach(self))
        except Exception as error:
            if not self.owns_process:
                raise
            print(f"tensordbg: cannot record {framework}: {type(error).__name__}: {error}", file=sys.stderr)
        if self.owns_process:  # handlers run last first, and this one needs the framework still whole
            atexit.register(self.finish_at_exit)

    def finish(self, error: BaseException | None = None) -> None:
        Recording.current = None
        for cancel in self.cancels:
            cancel()
        while self.recorders:
            self.recorders.pop().finish(error)

    def finish_at_exit(self) -> None:
        self.finish(getattr(sys, "last_value", None))


def record_this_process() -> None:
    import json

    options = json.loads(os.environ["TENSORDBG_RECORD"])
    is_live = options.pop("live", False)
    Recording(Options(**options), owns_process=True, is_live=is_live).start()
