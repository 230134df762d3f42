"""Holds the process while the debugger wants it held.

The recorder takes its lock around all that it does, so the link stands in for that lock. Whenever a thread lets go of
it, the trace is whole and an op is done: there the debugger is told the news, and there the thread waits.
"""

from __future__ import annotations

import _thread
import contextlib
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, Protocol

from tensordbg.live.channel import Channel
from tensordbg.live.news import LiveTrace
from tensordbg.sites import USER, file_kinds, stack_at

# How long a process gets to come to its next op, and then to heed a signal. It may be waiting for another rank.
SECONDS_FOR_AN_OP, SECONDS_FOR_A_SIGNAL, SECONDS_FOR_THE_LOCK = 0.05, 0.2, 2
HOLD_SIGNAL = signal.SIGURG  # programs ignore it


class Framework(Protocol):
    """What the link asks of a recorder."""

    def show_state(self, trace: LiveTrace) -> None:
        """Brings the trace up to date with the model, for a hold."""

    def serve(self, request: dict[str, Any]) -> bytes | memoryview:
        """Answers a request for values, or raises LookupError with the reason."""

    def let_go(self) -> None:
        """Forgets what was found during a hold."""

    def describe(self) -> dict[str, object]:
        """What it adds to the news."""

    def is_within_op(self, frame: FrameType) -> bool: ...


def _is_importing_a_library(frame: FrameType | None) -> bool:
    """Launchers run a few ops so, and are no part of the job's steps."""
    while frame and file_kinds[frame.f_code.co_filename] != USER:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


class Link:
    def __init__(self, trace: LiveTrace, framework: Framework) -> None:
        self._trace, self._framework = trace, framework
        self._lock, self._depth = threading.RLock(), 0
        self._channels: list[Channel] = []
        self._has_begun = False
        self._asking = threading.Lock()
        self._verdicts: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._is_open = False
        self._free, self._waits = threading.Event(), threading.Event()
        self._waiter = threading.main_thread().ident or 0
        self._heeds_signal = False
        self._free.set()

    def acquire(self) -> None:
        self._lock.acquire()
        self._depth += 1

    def release(self, *_: object) -> None:
        self._depth -= 1
        is_done = not self._depth and not self._trace.is_ending_step
        try:
            news = self._take_news() if is_done else None
        except Exception as error:
            print(f"tensordbg: the job runs on without the debugger: {type(error).__name__}: {error}", file=sys.stderr)
            news = None
            self.close()
        finally:
            self._lock.release()
        if news:
            self._ask(news)
        if is_done and not self._free.is_set():
            self._wait()

    __enter__, __exit__ = acquire, release

    def _take_news(self) -> dict[str, Any] | None:
        trace = self._trace
        news = trace.take_news()
        if not self._has_begun and (news or (trace.last and not _is_importing_a_library(sys._getframe()))):
            self._has_begun = news["start"] = True
            self._connect()
        if not (news and self._is_open):
            return None
        news |= self._framework.describe()
        return news | dict(step=trace.step, rank=trace.rank and trace.rank[0], recorded=trace.on_disk)

    def _connect(self) -> None:
        folder, process = os.path.split(self._trace.folder)
        try:
            for purpose in "values", "orders":
                self._channels.append(Channel(folder, process, purpose))
        except OSError:  # the debugger has detached, or is on another machine
            return self.close()
        self._is_open = True
        if threading.current_thread() is threading.main_thread() and signal.getsignal(HOLD_SIGNAL) == signal.SIG_DFL:
            signal.signal(HOLD_SIGNAL, self._on_signal)
            self._heeds_signal = True
        # The program does not see these threads, nor does it wait for them, nor are they recorded.
        for channel, handle in zip(self._channels, (self._serve, self._obey)):
            _thread.start_new_thread(self._listen, (channel, handle))

    def close(self) -> None:
        self._is_open = self._trace.reports_tensors = False
        for channel in self._channels:
            channel.close()

    def forget(self) -> None:
        """For a forked child, and for a process that turns out to be a data loader's worker."""
        self.close()
        self._has_begun, self._free = True, threading.Event()
        self._free.set()
        if self._heeds_signal and threading.current_thread() is threading.main_thread():
            signal.signal(HOLD_SIGNAL, signal.SIG_DFL)

    def _ask(self, news: dict[str, Any]) -> None:
        """News that reach a debugger that is holding the job are told again afterwards, so no breakpoint is missed."""
        with self._asking, contextlib.suppress(OSError):
            while self._is_open:
                self._channels[1].send(news)
                if self._verdicts.get() != "again":
                    break
                self._wait()

    def _wait(self) -> None:
        self._waiter = threading.get_ident()
        self._waits.set()
        self._free.wait()

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        """Holds code that runs no ops. Within an op it is better to wait for the op's end."""
        while frame:
            if frame.f_globals is globals() or self._framework.is_within_op(frame):
                return
            frame = frame.f_back
        if not self._depth and not self._trace.is_ending_step and not self._free.is_set():
            self._wait()

    def _listen(self, channel: Channel, handle: Callable[[Channel, dict[str, Any]], None]) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            with contextlib.suppress(OSError):
                for message in channel.messages():
                    handle(channel, message)
        finally:
            if handle == self._obey:  # whatever became of the debugger, the job runs on
                self.close()
                self._free.set()
                self._verdicts.put("go")

    def _obey(self, channel: Channel, message: dict[str, Any]) -> None:
        order, trace = message["order"], self._trace
        trace.reports_tensors = message["tensors"]
        if order == "resume":
            trace.unwanted = set()
            self._framework.let_go()
            self._free.set()
        elif order == "go":
            trace.unwanted.update(message["unwanted"])
            self._verdicts.put(order)
        else:
            was_free = self._free.is_set()
            if was_free:
                self._waits.clear()
                self._free.clear()
            if order != "pause":
                self._verdicts.put(order)
            if was_free:
                channel.send(self._come_to_rest(is_cause=order == "stop"))

    def _come_to_rest(self, is_cause: bool) -> dict[str, Any]:
        trace = self._trace
        if not self._asking.locked() and not self._waits.wait(SECONDS_FOR_AN_OP):
            self._waiter = threading.main_thread().ident or 0
            if signal.getsignal(HOLD_SIGNAL) == self._on_signal:
                signal.pthread_kill(self._waiter, HOLD_SIGNAL)
        self._waits.wait(SECONDS_FOR_A_SIGNAL * (not self._asking.locked()))
        if self._lock.acquire(timeout=SECONDS_FOR_THE_LOCK):
            self._depth += 1
            try:
                if is_cause:
                    trace.commit()
                trace.is_quiet = True
                self._framework.let_go()
                self._framework.show_state(trace)
                trace.flush()
            finally:
                trace.is_quiet = False
                self._depth -= 1
                self._lock.release()
        stack = stack_at(sys._current_frames().get(self._waiter))
        module = trace.last_op and trace.last_op.key.module
        return dict(held=True, step=trace.step, datum=trace.last, module=module, stack=stack, recorded=trace.on_disk)

    def _serve(self, channel: Channel, request: dict[str, Any]) -> None:
        if self._free.is_set() or not self._lock.acquire(timeout=SECONDS_FOR_THE_LOCK):
            return channel.reply(b"the job is running; hold it to read them", refused=True)
        self._depth += 1
        try:
            channel.reply(self._framework.serve(request))
        except Exception as error:  # as for a device that is out of memory
            channel.reply(str(error).encode(errors="replace"), refused=True)
        finally:
            self._depth -= 1
            self._lock.release()
