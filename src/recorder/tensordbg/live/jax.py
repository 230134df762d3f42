"""The JAX recorder under the debugger. A compiled function is one step, and cannot be held within."""

from __future__ import annotations

from types import FrameType
from typing import TYPE_CHECKING, Any

import jax

from tensordbg.jax.arrays import layout_of, local, to_host
from tensordbg.jax.recorder import JaxRecorder
from tensordbg.live.link import Link
from tensordbg.live.news import LiveTrace
from tensordbg.live.requests import GONE, answer, hash_in, wanted
from tensordbg.recorder import Recorder

if TYPE_CHECKING:
    from tensordbg.startup import Recording


class _Linked(Recorder):
    """It comes between the two recorders, so that all parts of JAX's are made with this trace and this lock."""

    def __init__(self, recording: Recording, framework: str, version: str) -> None:
        super().__init__(recording, framework, version)
        self.trace = LiveTrace(self.options, framework, version)
        self.lock = Link(self.trace, self)  # type: ignore[assignment,arg-type]


class LiveRecorder(JaxRecorder, _Linked):
    _found: tuple[object, Any] = None, None  # the last array that was asked for, on the host

    def show_state(self, trace: LiveTrace) -> None:
        """A step's results are in the trace as soon as it has any."""

    def let_go(self) -> None:
        self._found = None, None  # a view on the host would keep the array from being donated

    def _find(self, dtype: str, dims: tuple[int, ...], hash_: int) -> Any:
        for array in map(local, jax.live_arrays()):
            layout = layout_of(array)
            if layout and (layout.dtype, layout.dims) == (dtype, dims):
                if hash_in(self.measurer.results([array], [layout])[0]) == hash_:
                    return to_host(array, layout)
        raise LookupError(GONE)

    def serve(self, request: dict[str, Any]) -> bytes | memoryview:
        key = wanted(request)
        if self._found[0] != key:
            with self._hidden():
                self._found = key, self._find(*key)
        host = self._found[1]
        layout = layout_of(host)
        assert layout
        return answer(
            request, layout, lambda first, length: host.reshape(-1).view("uint8")[first : first + length].data
        )

    def describe(self) -> dict[str, object]:
        return {"has_ops": False}

    def is_within_op(self, frame: FrameType) -> bool:
        return self.thread.is_hidden


def attach(recording: Recording) -> LiveRecorder:
    recorder = LiveRecorder(recording)
    recorder.attach()
    return recorder
