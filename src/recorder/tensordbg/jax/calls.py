"""One call of an outermost function: its watch record, its replay, and whether it did harm."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax

from tensordbg import format as fmt
from tensordbg.datum import Datum
from tensordbg.format import INF, NAN, NEG_INF, POS_INF
from tensordbg.jax.arrays import health_of, is_in_host_memory, layout_of, local, to_host
from tensordbg.jax.places import Place
from tensordbg.jax.replay import Replay, note_opaque
from tensordbg.jax.routine import Routine
from tensordbg.jax.values import Value
from tensordbg.native import Layout
from tensordbg.provenance import Operand
from tensordbg.recorder import WatchSegment
from tensordbg.sites import Site, SiteKey, stack_at

if TYPE_CHECKING:
    from tensordbg.jax.recorder import JaxRecorder

MOST_HARMFUL_REPLAYS = 3  # of one function, under --keep-going

# The jaxpr of the call, or None where it is opaque, and its arguments by name.
Traced = tuple[Any, list[tuple[str, Any]]]


def named_leaves(name: str, tree: Any) -> list[tuple[str, Any]]:
    """With dots, as brackets after a tensor's name would be a slice."""
    leaves = jax.tree_util.tree_flatten_with_path(tree)[0]
    paths = ((jax.tree_util.keystr(path, simple=True, separator="."), leaf) for path, leaf in leaves)
    return [(".".join(filter(None, (name, path))), leaf) for path, leaf in paths]


class Function:
    """What lasts from call to call."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.calls = self.harmful_replays = 0
        self.sites: dict[object, list[Site]] = {}  # of the results, by their tree's structure
        self.excused: dict[Site, int] = {}  # the bad bits of a result that a replay found to be no harm
        self.routine: Routine | None = None
        self.finite: set[Site] = set()  # the results that were so in the last call


class Result(NamedTuple):
    position: int
    site: Site
    array: Any
    layout: Layout
    summary: bytes

    @property
    def health(self) -> int:
        return self.summary[fmt.HEALTH_AT]

    @property
    def harmful_bits(self) -> int:
        return self.health & (NAN | POS_INF | (0 if self.layout.dims else NEG_INF))


class Call:
    """The caller holds the recorder's lock."""

    def __init__(self, recorder: JaxRecorder, function: Function, result: Any) -> None:
        self.recorder, self.trace, self.function = recorder, recorder.trace, function
        leaves, structure = jax.tree_util.tree_flatten(result)
        if structure not in function.sites:
            keys = (SiteKey(name, "result", device=None) for name, _ in named_leaves(f"{function.name}/result", result))
            function.sites[structure] = [self.trace.sites[key] for key in keys]
        found = []
        for position, (site, leaf) in enumerate(zip(function.sites[structure], leaves)):
            layout = layout_of(local(leaf)) if isinstance(leaf, jax.Array) else None
            if layout and (layout.is_float or recorder.wants_values(site)):
                found.append((position, site, leaf, layout))
        summaries = recorder.measurer.results([local(each[2]) for each in found], [each[3] for each in found])
        self.results = [Result(*each, summary) for each, summary in zip(found, summaries)]
        self._leaves, self._structure = leaves, structure
        self.replayed: dict[int, Value] = {}
        self.arguments: list[Any] = []
        self.has_backward = False

    def routine(self) -> Routine | None:
        """For the next call, if this one was plain enough."""
        options = self.recorder.options
        if options.steps or options.values or any(result.health for result in self.results):
            return None
        if not all(isinstance(leaf, jax.Array) and is_in_host_memory(leaf.sharding) for leaf in self._leaves):
            return None
        for result in self.results:
            order = result.array.format.layout.major_to_minor
            if result.array.dtype.name != result.layout.dtype or list(order) != sorted(order):
                return None
        return Routine(self._leaves, self._structure, [(r.position, r.site, r.layout) for r in self.results])

    def needs_replay(self) -> bool:
        options, function = self.recorder.options, self.function
        if not options.records_ops(self.trace.step):
            return False
        if options.steps or options.values:
            return True
        is_new = any(result.health & ~function.excused.get(result.site, 0) for result in self.results)
        return is_new and function.harmful_replays < MOST_HARMFUL_REPLAYS

    def replay(self, traced: Callable[[], Traced]) -> None:
        jaxpr, named = traced()
        values, name = self.recorder.values, self.function.name
        self.arguments = [array for _, array in named]
        place = Place(name, stack=stack_at(sys._getframe()))
        inputs = [
            values.argument(SiteKey(f"{name}/{n}", "argument", None, None, None, None, place.stack), a)
            for n, a in named
        ]
        replay = Replay(values, f"call {self.trace.step} of {name}")
        outputs = replay.run(jaxpr, inputs, place) if jaxpr else []
        self.has_backward = replay.has_backward
        self.replayed = {position: value for position, value in enumerate(outputs) if value.array is not None}
        for result in self.results:
            value = self.replayed.get(result.position)
            if value is None or value.is_literal:
                key = place.site_key("constant" if value else "opaque" if jaxpr else "pmap")
                self.replayed[result.position] = values.write_op(key, [result.array], [] if value else inputs)[0]
                if value is None and result.health:
                    note_opaque(values, f"What {name} computes from a side effect" if jaxpr else f"pmap of {name}")

    def take_writers(self) -> None:
        """For a function that ran eagerly, whose ops are recorded already."""
        for result in self.results:
            self.replayed[result.position] = Value(result.array, self.recorder.values.writers_of(result.array))
        self.has_backward = True

    def _operand(self, result: Result) -> Operand | None:
        value = self.replayed.get(result.position)
        if value is not None:
            writers: Sequence[Datum] = value.writers
        elif result.health:  # not replayed: at least it leads to the bad results of earlier calls that it was given
            writers = [w for array in self.arguments for w in self.recorder.values.writers_of(array) if w.health]
        else:
            return None
        operand = Operand(writers=writers)
        operand.health = operand.health_of_writers()
        return operand if writers else None

    def _write_watch_record(self, flags: int) -> list[tuple[Result, Datum]]:
        """Returns the results that are bad or spoiled."""
        recorder, segment, tainted = self.recorder, WatchSegment(self.recorder, flags), []
        links = recorder.options.steps or recorder.options.values
        for result in self.results:
            operand, stores = self._operand(result), recorder.wants_values(result.site)
            if not (operand or result.health or stores or links):
                segment.add_good(result.site, result.summary, result.layout, b"")
                continue
            is_excused = result.health and not result.health & ~self.function.excused.get(result.site, 0)
            constant = fmt.CONSTANT if is_excused and not self.replayed else 0
            datum = segment.add(result.site, result.summary, result.layout, operand, constant)
            recorder.values.remember(result.array, (datum,))
            if stores:
                segment.store(result.site, datum, to_host(local(result.array), result.layout))
            tainted += [(result, datum)] if datum.taint else []
        segment.write()
        return tainted

    def _is_state(self, result: Result) -> bool:
        """Whether it may be the new value of an argument."""
        return bool(result.layout.dims) and any(layout_of(array) is result.layout for array in self.arguments)

    def _is_skipped(self) -> bool:
        """Gradients overflowed, and loss scaling kept the state as it was."""
        state = [result for result in self.results if self._is_state(result)]
        operands = [self._operand(result) for result in self.results if result.harmful_bits]
        taints = [taint for operand in operands if operand for taint in operand.taints() if taint.computed]
        began_in_backward = bool(taints) and all(taint.began_in_backward for taint in taints)
        return began_in_backward and bool(state) and not any(result.health for result in state)

    def _is_harmed(self, result: Result, datum: Datum) -> bool:
        if not self.replayed:
            harmful = result.harmful_bits & ~self.function.excused.get(result.site, 0)
            return bool(
                harmful & NAN or (harmful and (result.site in self.function.finite or not self._was_given(INF)))
            )
        computed = datum.taint.computed if datum.taint else 0
        is_ruined_state = self.has_backward and self._is_state(result)
        went_bad = computed and result.site in self.function.finite
        return bool(result.harmful_bits & computed or (is_ruined_state and (result.health & NAN or went_bad)))

    def _was_given(self, bits: int) -> bool:
        return any(health_of(array) & bits for array in self.arguments)

    def judge(self) -> bool:
        """Writes the watch record and any harm. Returns whether the step was skipped."""
        trace, function = self.trace, self.function
        is_skipped = bool(self.replayed) and self._is_skipped()
        trace.flush()
        tainted = self._write_watch_record(fmt.SKIPPED if is_skipped else 0)
        harmed, disputed = [], []
        for result, datum in () if is_skipped else tainted:
            writers = self.replayed[result.position].writers if self.replayed else ()
            if writers and result.harmful_bits and not any(writer.health for writer in writers):
                disputed.append((datum, writers[0].reference))
            elif self._is_harmed(result, datum):
                harmed.append(datum)
            elif result.health:
                function.excused[result.site] = result.health | function.excused.get(result.site, 0)
                if result.health & NAN:
                    trace.note("warning", f"{result.site.name} holds a NaN that was given as a constant.", datum)
        if harmed:
            trace.harm("result", sorted(harmed, key=lambda datum: not datum.health & NAN), name=function.name)
        elif disputed:
            datums, replayed = zip(*disputed)
            trace.harm("compiler", list(datums), name=function.name, replayed=replayed)
        elif not is_skipped:
            self.recorder.check_spoilage([datum for _, datum in tainted])
        for _, datum in tainted:
            datum.forget_spoilage()
        function.harmful_replays += bool(self.replayed and (harmed or disputed))
        function.finite = {result.site for result in self.results if not result.health}
        return is_skipped
