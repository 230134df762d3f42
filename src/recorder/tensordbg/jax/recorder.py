"""Attaches the recorder to JAX: to jit and pmap, to grad and Flax's apply outside them, and to eager ops."""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jax._src import core, distributed, pjit
from jax._src.array import ArrayImpl

from tensordbg import format as fmt
from tensordbg.imports import when_imported
from tensordbg.jax.arrays import Measurer, NumpyArrays, layout_of, local, to_host
from tensordbg.jax.calls import Call, Function, Traced
from tensordbg.jax.compiled import Compiled, without_donation
from tensordbg.jax.eager import record_eager
from tensordbg.jax.places import TAP_SCOPE
from tensordbg.jax.values import Values
from tensordbg.provenance import Operand
from tensordbg.recorder import Recorder, WatchSegment
from tensordbg.sites import HIDDEN, USER, SiteKey, file_kinds, stack_at
from tensordbg.startup import Recording


class _ThreadState(threading.local):
    is_hidden = False  # what JAX runs now is the recorder's own work, or a compiled function of the program
    may_cache = False  # JAX may make a shortcut to it, past the hook for eager ops
    in_eager_call = False


class JaxRecorder(Recorder):
    arrays = NumpyArrays()

    def __init__(self, recording: Recording) -> None:
        super().__init__(recording, "jax", jax.__version__)
        self.thread = _ThreadState()
        self.values = Values(self)
        self.measurer = Measurer(self.summariser, self._own_jit(jax.jit))
        self._functions: dict[object, Function] = {}
        self._function_names: Counter[str] = Counter()
        self._step_is_open = False  # an eager call's step lasts until the next call, to hold its optimizer's ops
        self._had_call = False
        self._cancel_flax_wait: Callable[[], None] = lambda: None

    def attach(self) -> None:
        file_kinds.hide(jax.__file__)
        self.patch(jax, "jit", self._wrap_compiler(jax.jit, is_opaque=False))
        self.patch(jax, "pmap", self._wrap_compiler(jax.pmap, is_opaque=True))
        for name in "grad", "value_and_grad":
            self.patch(jax, name, self._wrap_transformation(getattr(jax, name)))
        self._cancel_flax_wait = when_imported("flax.linen", self._meet_flax)
        if self.options.records_any_ops:
            self.patch(pjit, "_pjit_call_impl_python", self._wrap_dispatch(pjit._pjit_call_impl_python))
            self.patch(pjit, "_get_fastpath_data", self._wrap_shortcut(pjit._get_fastpath_data))
            self.patch(ArrayImpl, "_value", self._wrap_fetch(ArrayImpl._value))
            if not self.recording.owns_process:
                jax.clear_caches()  # of the shortcuts that earlier ops made

    def detach(self) -> None:
        self._cancel_flax_wait()
        super().detach()

    @contextlib.contextmanager
    def _hidden(self, may_cache: bool = False) -> Iterator[None]:
        thread = self.thread
        before, thread.is_hidden, thread.may_cache = (thread.is_hidden, thread.may_cache), True, may_cache
        try:
            yield
        finally:
            thread.is_hidden, thread.may_cache = before

    def _own_jit(self, jit: Callable[..., Any]) -> Callable[..., Any]:
        return lambda function: self._hidden(may_cache=True)(jit(function))

    def _is_programs_own(self) -> bool:
        """Whether a call is neither being traced nor a part of another."""
        thread = self.thread
        return not (self.finished or thread.is_hidden or thread.in_eager_call) and core.trace_state_clean()

    def function_for(self, function: Any) -> Function:
        """By its code, as a program may compile it anew in every step."""
        inner = inspect.unwrap(function)
        while isinstance(inner, functools.partial):
            inner = inspect.unwrap(inner.func)
        name = getattr(inner, "__name__", type(inner).__name__).strip("<>")
        key = name, getattr(inner, "__code__", None), type(getattr(function, "__self__", None))
        return self._function_named(name, key)

    def _function_named(self, name: str, key: object) -> Function:
        if key not in self._functions:
            earlier = self._function_names[name]
            self._function_names[name] += 1
            self._functions[key] = Function(f"{name}_{earlier}" if earlier else name)
        return self._functions[key]

    def _wrap_compiler(self, compiler: Callable[..., Any], is_opaque: bool) -> Callable[..., Any]:
        @functools.wraps(compiler)
        def compile_function(*args: Any, **options: Any) -> Any:
            caller = sys._getframe(1).f_code
            if self.finished or (caller.co_name == "<module>" and file_kinds[caller.co_filename] == HIDDEN):
                return compiler(*args, **options)  # a library's helper is no step of the program
            if not args:
                return functools.partial(compile_function, **options)
            original = compiler(*args, **(without_donation(options) if self.options.records_any_ops else options))
            return Compiled(self, original, args[0], options, is_opaque)

        return compile_function

    def call_compiled(
        self, function: Function, run: Any, args: tuple[Any, ...], kwargs: dict[str, Any], traced: Callable[[], Traced]
    ) -> Any:
        if not self._is_programs_own():
            return run(*args, **kwargs)
        self._begin_call(function)
        with self._hidden(may_cache=True):
            result = run(*args, **kwargs)
        is_skipped = False
        with self.guard(f"A call of {function.name}"), self._hidden():
            if not self._record_routine_call(function, result):
                is_skipped = self._record_call(function, result, (args, kwargs), traced)
        if not self.steps_by_hand:
            self._end_step(is_skipped)
        return result

    def _record_routine_call(self, function: Function, result: Any) -> bool:
        routine, (leaves, structure) = function.routine, jax.tree_util.tree_flatten(result)
        if routine is None or not routine.fits(leaves, structure):
            return False
        records = routine.records(leaves, 0, self.trace.now())
        if records is not None:
            segment = self.trace.new_watch_segment()
            segment.count = routine.count
            self.trace.add_watch_segment(segment, [records])
        return records is not None

    def _record_call(self, function: Function, result: Any, arguments: Any, traced: Callable[[], Traced]) -> bool:
        """Returns whether the step was skipped."""
        call = Call(self, function, result)
        if call.needs_replay():
            with self.guard(f"The replay of {function.name}"):
                call.replay(traced)
        elif any(each.health for each in call.results):
            call.arguments = _living_leaves(arguments)
        is_skipped = call.judge()
        function.routine = call.routine()
        return is_skipped

    def _begin_call(self, function: Function) -> None:
        if self._step_is_open:
            self._end_step()
        with self.guard("A step's start"):
            self._had_call = True
            self.trace.commit()
            if not self.steps_by_hand and self.trace.step != function.calls:
                self.trace.close_segment()
                self.trace.step = function.calls
            function.calls += 1

    def _end_step(self, is_skipped: bool = False) -> None:
        self._step_is_open = False
        with self.guard("A step's end"):
            if distributed.global_state.num_processes > 1:
                self.trace.note_rank(distributed.global_state.process_id, distributed.global_state.num_processes)
            self.trace.end_step(is_skipped)
        self.stop_if_harmed()
        self.trace.step += 1

    def _as_step(
        self, run: Callable[..., Any], function_of: Callable[[tuple[Any, ...]], Function]
    ) -> Callable[..., Any]:
        @functools.wraps(run)
        def run_eagerly(*args: Any, **kwargs: Any) -> Any:
            if not self._is_programs_own():
                return run(*args, **kwargs)
            function = function_of(args)
            self._begin_call(function)
            self.thread.in_eager_call = True
            try:
                result = run(*args, **kwargs)
            finally:
                self.thread.in_eager_call = False
            with self.guard(f"A call of {function.name}"), self._hidden():
                call = Call(self, function, result)
                call.arguments = _living_leaves((args, kwargs))
                if self.options.records_ops(self.trace.step):
                    call.take_writers()
                call.judge()
            self._step_is_open = not self.steps_by_hand
            if self.trace.harmed and not self.options.keep_going:
                self._end_step()
            return result

        return run_eagerly

    def _wrap_transformation(self, transform: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(transform)
        def differentiate(fun: Any, *args: Any, **kwargs: Any) -> Any:
            return self._as_step(transform(fun, *args, **kwargs), lambda _: self.function_for(fun))

        return differentiate

    def _meet_flax(self) -> None:
        module = sys.modules["flax.linen"].Module
        self.patch(module, "apply", self._as_step(module.apply, lambda args: self.function_for(type(args[0]))))

    def _wrap_shortcut(self, make: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args, **kwargs: make(*args, **kwargs) if self.thread.may_cache else None

    def _call_unwrapped(self, dispatch: Callable[..., Any], args: tuple[Any, ...], params: dict[str, Any]) -> Any:
        """For a function of the program that was compiled before recording began, or by another name than jit."""
        jaxpr, answers = params["jaxpr"], []
        key = params["name"], jaxpr.jaxpr.debug_info.func_src_info
        function = self._function_named(params["name"], key)
        params = params | {"donated_invars": (False,) * len(args)}

        def run(*arrays: Any) -> Any:
            answers.append(dispatch(*arrays, **params))
            return answers[0][0]

        names = [".".join(re.findall(r"\w+", name)) for name in jaxpr.jaxpr.debug_info.safe_arg_names(len(args))]
        self.call_compiled(function, run, args, {}, lambda: (jaxpr, list(zip(names, map(jnp.asarray, args)))))
        return answers[0]

    def _wrap_dispatch(self, dispatch: Callable[..., Any]) -> Callable[..., Any]:
        def dispatch_and_record(*args: Any, **params: Any) -> Any:
            jaxpr = params["jaxpr"]
            if self._is_programs_own() and sys._getframe(1).f_code.co_name == "_run_python_pjit":
                file = (jaxpr.jaxpr.debug_info.func_src_info or "").partition(" at ")[2].rpartition(":")[0]
                if file and file_kinds[file] == USER:
                    return self._call_unwrapped(dispatch, args, params)
            answer = dispatch(*args, **params)
            if not self.thread.is_hidden and self.options.records_ops(self.trace.step) and not self.trace.failed:
                with self.guard(params["name"]), self._hidden(), core.eval_context():
                    given = [arg for arg, donated in zip(args, params["donated_invars"]) if not donated]
                    if len(given) == len(args):
                        record_eager(self, params["name"], jaxpr, args, answer[0])
            return answer

        return dispatch_and_record

    def _wrap_fetch(self, fetch: Any) -> property:
        """A program that has no function of its own has no results either, but for what it prints or converts."""

        def value(array: Any) -> Any:
            if not self._had_call and self._is_programs_own():
                with self.guard("A result"):
                    nans = [w for w in self.values.writers_of(array) if w.taint and w.taint.computed & fmt.NAN]
                    if nans:
                        self.trace.harm("result", nans, name="the program")
            return fetch.fget(array)

        return property(value)

    def step_by_hand(self) -> None:
        was_counting, self.steps_by_hand = not self.steps_by_hand, True
        already_ended = was_counting and self._had_call and not self._step_is_open
        if not already_ended and (self.trace.on_disk or self.trace.segment):
            self._end_step()

    def tap(self, name: str, tensor: Any) -> Any:
        if isinstance(tensor, core.Tracer):  # it has no values yet; a replay will meet it as an op of this name
            with jax.named_scope(f"{TAP_SCOPE}{name}"):
                return jax.lax.copy_p.bind(tensor)
        layout = layout_of(local(tensor)) if isinstance(tensor, jax.Array) else None
        if layout:
            with self.guard(f"The tap {name}"), self._hidden():
                site = self.trace.sites[SiteKey(name, "tap", device=None, stack=stack_at(sys._getframe()))]
                host, operand = to_host(local(tensor), layout), Operand(writers=self.values.writers_of(tensor))
                operand.health = operand.health_of_writers()
                self.trace.commit()
                self.trace.flush()
                segment = WatchSegment(self)
                segment.store(site, segment.add(site, self.measurer.on_host(host, layout), layout, operand), host)
                segment.write()
        return tensor

    def end_last_step(self) -> None:
        if self.trace.on_disk and (self._step_is_open or self.trace.segment):
            self.trace.end_step()


def _living_leaves(tree: Any) -> list[Any]:
    return [leaf for leaf in jax.tree_util.tree_leaves(tree) if not (isinstance(leaf, ArrayImpl) and leaf.is_deleted())]


def attach(recording: Recording) -> JaxRecorder:
    recorder = JaxRecorder(recording)
    recorder.attach()
    return recorder
