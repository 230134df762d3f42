"""Where an op runs: its module, its line, its phase, and for a backward op the forward op that it belongs to."""

from __future__ import annotations

import sys
import threading
from collections import defaultdict
from types import FrameType
from typing import Any

import torch

from tensordbg.format import FORWARD
from tensordbg.pytorch.modules import Modules, Scope
from tensordbg.pytorch.ops import Op
from tensordbg.sites import HIDDEN, LIBRARY, USER, Site, SiteKey, Sites, Stack, file_kinds, stack_at

MOST_NODES_AN_OP = 16  # with those of the views before it
ENGINE = 3  # the kind of the file whose frame starts each backward pass
FORWARD_GENERATIONS, GENERATION_SIZE, LARGEST_GENERATION = 3, 4096, 1 << 19

_FORWARD = bytes([FORWARD])
sequence_number = torch._C._autograd._get_sequence_nr
_current_node, _current_task, _frame_at = (
    torch._C._current_autograd_node,
    torch._C._current_graph_task_id,
    sys._getframe,
)


class Place:
    """A line within a module."""

    __slots__ = ("scope", "stack", "sites", "cpu_sites", "code")

    def __init__(self, scope: Scope | None, stack: Stack, code: object = None) -> None:
        self.scope, self.stack = scope, stack
        self.sites: dict[tuple[str, str, str], Site] = {}  # by op, phase and device; or name, role and device
        self.cpu_sites: dict[str, dict[Op, Site]] = defaultdict(dict)  # some of those by phase, for the quick path
        self.code = code  # keeps the ids in its key from being reused


Where = tuple[Place, str, bytes]  # an op's place, its phase, and its forward op as an input, if it has one


class ThreadState:
    __slots__ = ("scope", "sequence", "in_optimizer")

    def __init__(self) -> None:
        self.scope: Scope | None = None
        self.sequence = sequence_number()  # autograd's, as of the last op; each thread counts its own
        self.in_optimizer: Where | None = None  # during a step() that runs none of the program's code


class Threads(threading.local):
    """Each attribute of a thread-local object is slow to get, so there is only one."""

    def __init__(self) -> None:
        self.state = ThreadState()


class Places:
    def __init__(self, sites: Sites, modules: Modules) -> None:
        self.sites, self._modules = sites, modules
        self.threads = Threads()
        self.phase = "setup"
        self.backward_passes = 0  # that are under way
        self.backward_caller = Place(None, ())
        self._places: dict[object, Place] = {}
        self._forward: list[dict[int, tuple[Place, bytes]]] = [{}]  # by sequence number, newest generation first

    @property
    def thread(self) -> ThreadState:
        return self.threads.state

    def _at(self, frame: FrameType | None, scope: Scope | None) -> Place | None:
        """None if only the autograd engine, or nothing, called."""
        kind = 0
        while frame is not None and not (kind := file_kinds[frame.f_code.co_filename]):
            frame = frame.f_back
        if frame is None or kind == ENGINE:
            return None
        own: FrameType | None = frame
        key: tuple[object, ...] = scope, id(frame.f_code), frame.f_lasti
        if kind == LIBRARY:
            while own is not None and file_kinds[own.f_code.co_filename] != USER:
                own = own.f_back
            key += (id(own.f_code), own.f_lasti) if own else ()
        place = self._places.get(key)
        if place is None:
            place = self._places[key] = Place(scope, stack_at(frame), (frame.f_code, own and own.f_code))
        return place

    def _within(self, scope: Scope | None, other: Place) -> Place:
        return self._places.get((scope, other)) or self._places.setdefault((scope, other), Place(scope, other.stack))

    def _forward_of(self, node: Any) -> tuple[Place, bytes] | None:
        # A write through a view makes this node after the op, and its own before it.
        number = node._sequence_nr() - (type(node).__name__ == "CopySlices")
        for generation in self._forward:
            if number in generation:
                return generation[number]
        return None

    def locate(self, thread: ThreadState) -> Where:
        """Of the op that is running."""
        scope = thread.scope
        try:
            place = self._at(_frame_at(3), scope)  # at least so many frames are the recorder's
        except ValueError:  # a thread of PyTorch's own has no others
            place = None
        node = _current_node() if self.backward_passes else None
        if node is None and (not self.backward_passes or _current_task() < 0):
            # What autograd tracks after a backward pass, as in an optimizer's closure, leads to the next one.
            is_forward = self.phase == "optimizer" and thread.sequence != sequence_number()
            return place or self._within(scope, self.backward_caller), "forward" if is_forward else self.phase, b""
        forward = None if scope or node is None else self._forward_of(node)
        if forward is None:
            scope = scope or self._modules.scope_of_parameter(getattr(node, "variable", None))
            return self._within(scope, place or self.backward_caller), "backward", b""
        return self._within(forward[0].scope, place) if place else forward[0], "backward", forward[1]

    def caller(self) -> Place:
        """The program's line that is running, also where that has started a backward pass."""
        frame: FrameType | None = sys._getframe()
        while frame and file_kinds[frame.f_code.co_filename] in (HIDDEN, ENGINE):
            frame = frame.f_back
        return self._at(frame, None) or self.backward_caller

    def site(self, place: Place, op: str, phase: str, device: str = "cpu") -> Site:
        site = place.sites.get((op, phase, device))
        if site is None:
            folder = {"backward": "grad", "optimizer": "optimizer", "setup": "setup"}.get(phase)
            label, module = (place.scope.label, place.scope.path) if place.scope else ("", None)
            stem = "/".join(part for part in (label, folder, op.rpartition(".")[2]) if part)
            site = self.sites[SiteKey(stem, "op", op, module, phase, device, place.stack)]
            place.sites[op, phase, device] = site
        return site

    def cpu_site(self, place: Place, op: Op, phase: str) -> Site:
        return place.cpu_sites[phase].setdefault(op, self.site(place, op.name, phase))

    def made_nodes(self) -> bool:
        """Whether autograd has made a node since the last call of claim_nodes()."""
        return self.thread.sequence != sequence_number()

    def claim_for_view(self) -> None:
        thread = self.threads.state
        if thread.sequence != sequence_number():
            self.claim_nodes(thread, self.locate(thread)[0], b"")

    def claim_nodes(self, thread: ThreadState, place: Place, entry: bytes) -> None:
        """Takes any new nodes to be those of the op that has just run, whose output is `entry` if it has one."""
        first, end = thread.sequence, sequence_number()
        if first == end:
            return
        thread.sequence, newest = end, self._forward[0]
        newest[end - 1] = forward = place, entry and _FORWARD + entry[1:]
        if end - first > 1:
            for number in range(max(first, end - MOST_NODES_AN_OP), end - 1):
                newest[number] = forward
        if len(newest) > LARGEST_GENERATION:
            self.age()

    def age(self) -> None:
        """A graph may outlive its step, as a generator's does the discriminator's step, but not for long."""
        if len(self._forward[0]) > GENERATION_SIZE:
            self._forward = [{}, *self._forward[: FORWARD_GENERATIONS - 1]]
