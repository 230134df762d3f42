"""The functions that a program may call."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from tensordbg.options import Options
from tensordbg.startup import Recording

TYPE_CHECKING = False  # see startup.py
if TYPE_CHECKING:
    from typing import Literal, TypeVar

    Tensor = TypeVar("Tensor")


def _parse_steps(steps: str | range | tuple[int, int | None] | None) -> tuple[int, int | None] | None:
    if isinstance(steps, range):
        return steps.start, steps.stop
    if not isinstance(steps, str):
        return steps
    first, colon, end = (part.strip() for part in steps.partition(":"))
    if not colon or not (first + end).isdecimal():
        raise ValueError(f"steps must be FIRST:END, such as '100:103', not {steps!r}")
    return int(first or 0), int(end) if end else None


@contextlib.contextmanager
def record(
    folder: str | os.PathLike[str],
    *,
    keep_going: bool = False,
    watch: bool = False,
    steps: str | range | tuple[int, int | None] | None = None,
    keep: int | Literal["all"] = 8,
    values: str | None = None,
) -> Iterator[None]:
    """Records the block into `folder`, with the options of `tensordbg record`.

    Unless `keep_going` is set, the first harm ends its step and raises HarmFound. Under `tensordbg record`, which
    records the whole program already, this does nothing.
    """
    if Recording.current:
        if not Recording.current.owns_process:
            raise RuntimeError(f"already recording into {Recording.current.options.folder}")
        yield
        return
    path = os.path.abspath(folder)
    options = Options(path, watch, _parse_steps(steps), None if keep == "all" else int(keep), keep_going, values)
    os.makedirs(path, exist_ok=True)
    from tensordbg.files import holds_other_than_running_ranks

    if holds_other_than_running_ranks(path):
        raise FileExistsError(f"{os.fspath(folder)} is not empty; record into a new folder")
    recording = Recording(options, owns_process=False)
    try:
        recording.start()
        yield
    except BaseException as error:
        recording.finish(error)
        raise
    recording.finish()


def step() -> None:
    """Ends a step by hand. From the first call on, nothing else ends one."""
    for recorder in Recording.current.recorders if Recording.current else ():
        recorder.step_by_hand()


def tap(name: str, tensor: Tensor) -> Tensor:
    """Names a tensor in the trace and stores its values. Returns the tensor."""
    for recorder in Recording.current.recorders if Recording.current else ():
        tensor = recorder.tap(name, tensor)
    return tensor
