"""What the recorders of all frameworks share: judging outputs, observing tensors, and stopping at harm."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from tensordbg import evidence, files
from tensordbg import format as fmt
from tensordbg.datum import Datum, Taint
from tensordbg.native import Layout, Summariser
from tensordbg.options import HarmFound
from tensordbg.provenance import Arrays, Judge, Operand, Traits, encode_inputs
from tensordbg.sites import Site
from tensordbg.startup import Recording
from tensordbg.trace import Trace, complete_datum, new_datum

SECONDS_UNTIL_STOPPED = 30
_OBSERVER = Traits()
_ABSENT = object()
_pack_head, _pack_input = fmt.DATUM_HEAD.pack, fmt.INPUT.pack


class WatchSegment:
    """Collects watch datums, which observe a tensor and are never dropped."""

    def __init__(self, recorder: Recorder, flags: int = 0) -> None:
        self._recorder, self._trace, self._flags = recorder, recorder.trace, flags
        self._segment = self._trace.new_watch_segment()
        self._records: list[bytes] = []
        self._stored: list[tuple[Site, Datum, Any]] = []
        self._time = self._trace.now()

    def add(self, site: Site, summary: bytes, layout: Layout, operand: Operand | None = None, flags: int = 0) -> Datum:
        """`summary` comes with its sketch. `operand` gives the writers, where ops are recorded."""
        datum = new_datum(self._segment, site, 0, layout, 0)
        health, taint, inputs = summary[fmt.HEALTH_AT], None, b""
        if operand is not None and operand.writers:
            inputs = len(operand.writers) == 1 and not health and operand.writers[0].plain or b""
            if not inputs:
                judge = Judge(self._recorder.arrays, _OBSERVER, [operand], datum, None)
                taint, inputs = judge.taint(health, None), encode_inputs([operand])
                flags |= judge.flags & (fmt.CONSTANT | fmt.SPOILED)
        elif health:
            taint = Taint(0 if flags & fmt.CONSTANT else health, datum.reference, ())
        kept = summary[: len(summary) - layout.sketch_bytes] if summary[fmt.MEASURED_AT] else summary
        flags |= self._flags
        self._records.append(_pack_head(site.id, 0, flags, len(inputs) >> 4, self._time) + inputs + kept)
        complete_datum(self._segment, datum, flags, summary, taint)
        return datum

    def add_good(self, site: Site, summary: bytes, layout: Layout, writer: bytes) -> bytes:
        """add() without the datum, for a good tensor and at most one plain writer. Returns its entry."""
        head = _pack_head(site.id, 0, self._flags, len(writer) >> 4, self._time)
        self._records.append(head + writer + summary[: -layout.sketch_bytes])
        segment = self._segment
        segment.count += 1
        return _pack_input(fmt.DATA, 0, 0, 0, site.id, segment.number, segment.count - 1)

    def add_encoded(self, encode: Callable[[int, int], bytes | None], count: int) -> bool:
        """`encode` makes `count` good datums from the flags and the time, or fails with None."""
        records = encode(self._flags, self._time)
        if records is not None:
            self._records.append(records)
            self._segment.count += count
        return records is not None

    def store(self, site: Site, datum: Datum, values: Any) -> None:
        self._stored.append((site, datum, values))

    def write(self) -> None:
        self._trace.add_watch_segment(self._segment, self._records)
        for site, datum, values in self._stored:
            evidence.store_whole(self._trace, self._recorder.arrays, site, datum, values)


class _Guard:
    """Takes the lock, and keeps a failure of the recorder from the program."""

    __slots__ = ("_recorder", "_lock", "_what")

    def __init__(self, recorder: Recorder, what: str) -> None:
        self._recorder, self._lock, self._what = recorder, recorder.lock, what

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self._lock.release()
        if isinstance(error, Exception):
            self._recorder.note_failure(self._what, error)
        return isinstance(error, Exception)


class Recorder:
    """`lock` guards the trace and the summariser."""

    arrays: Arrays

    def __init__(self, recording: Recording, framework: str, version: str) -> None:
        self.recording, self.options = recording, recording.options
        self.framework = framework, version
        self.trace = Trace(self.options, framework, version)
        self.lock = threading.RLock()
        self.summariser = Summariser()
        self.steps_by_hand = False
        self.finished = False
        self._patches: list[tuple[object, str, object]] = []
        self._stop_marker = os.path.join(self.options.folder, "stop")

    def step_by_hand(self) -> None:
        raise NotImplementedError

    def tap(self, name: str, tensor: Any) -> Any:
        raise NotImplementedError

    def end_last_step(self) -> None:
        raise NotImplementedError

    def patch(self, owner: object, name: str, replacement: object) -> None:
        self._patches.append((owner, name, vars(owner).get(name, _ABSENT)))
        setattr(owner, name, replacement)

    def detach(self) -> None:
        while self._patches:
            owner, name, original = self._patches.pop()
            delattr(owner, name) if original is _ABSENT else setattr(owner, name, original)

    def note_failure(self, what: str, error: Exception) -> None:
        if os.environ.get("TENSORDBG_TRACEBACKS"):
            traceback.print_exception(type(error), error, error.__traceback__)
        cause = f"{type(error).__name__}: {error}".splitlines()[0].rstrip(".")
        with self.lock:
            self.trace.note("missing", f"{what} could not be recorded: {cause}.", topic=what)

    def guard(self, what: str) -> _Guard:
        return _Guard(self, what)

    def wants_values(self, site: Site, slot: int = 0) -> bool:
        return self.options.values is not None and self.options.values.search(site.tensor_name(slot)) is not None

    def complete(
        self,
        site: Site,
        traits: Traits,
        operands: Sequence[Operand],
        datum: Datum,
        summary: bytes,
        values: Any,
        flags: int = 0,
        more_inputs: bytes = b"",
    ) -> int:
        """Judges and writes a datum that was reserved, and returns its flags. `values` is None if they are gone."""
        trace, health, taint = self.trace, summary[fmt.HEALTH_AT], None
        judge = Judge(self.arrays, traits, operands, datum, values)
        try:
            if health or any(operand.health or operand.taints() for operand in operands):
                taint = judge.taint(health, trace.claim(), site.key.phase == "backward")
        finally:
            trace.fill(datum, flags | judge.flags, encode_inputs(operands, more_inputs), summary, taint)
        if judge.warning:
            trace.note("warning", judge.warning.format(site.source), datum)
        if values is not None and taint and taint.computed and judge.flags & (fmt.MAKES_NAN | fmt.MAKES_INF):
            evidence.store_evidence(trace, site, judge)
            trace.flush()
        return judge.flags

    def check_spoilage(self, datums: Sequence[Datum]) -> None:
        for datum in datums:
            if datum.taint and datum.taint.spoilage:
                origin, absorber, _ = datum.taint.spoilage
                self.trace.harm("vanished", [datum], origin=origin, absorber=absorber)

    def stop_if_harmed(self) -> None:
        """Call it where a step has ended, with the lock free."""
        if self.options.keep_going or self.finished:
            return
        if self.trace.harmed and not self.recording.owns_process:
            raise self._harm_found()
        if self.recording.owns_process and (self.trace.harmed or os.path.exists(self._stop_marker)):
            self._wait_to_be_stopped()

    def _harm_found(self) -> HarmFound:
        return HarmFound(f"a NaN or an infinity did harm; for the cause, run: tensordbg -c why {self.options.folder}")

    def _wait_to_be_stopped(self) -> None:
        """An exception would run the program's handlers, which may save the ruined weights over good ones."""
        self.finished = True
        with self.lock:
            self.trace.finish("harm")
        for stream in sys.stdout, sys.stderr:
            with contextlib.suppress(Exception):
                stream.flush()
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        files.touch(self._stop_marker)
        try:
            time.sleep(SECONDS_UNTIL_STOPPED)
        finally:
            os._exit(1)

    def finish(self, error: BaseException | None) -> None:
        if self.finished:
            return
        self.finished = True
        with self.guard("The last step"):
            self.end_last_step()
        self.detach()
        trace = self.trace
        with self.lock:
            only_launched_others = self.recording.owns_process and self._other_process_recorded()
            if trace.on_disk or (trace.segment and not only_launched_others):
                failed = isinstance(error, Exception) and not isinstance(error, HarmFound)
                text = f"{type(error).__name__}: {error}"[:4096] if failed else None
                trace.finish("error" if failed else "harm" if isinstance(error, HarmFound) else "exit", text)
        if trace.harmed and error is None and not self.recording.owns_process and not self.options.keep_going:
            raise self._harm_found()

    def _other_process_recorded(self) -> bool:
        with contextlib.suppress(OSError), os.scandir(self.options.folder) as entries:
            return any(entry.is_dir() for entry in entries)
        return False
