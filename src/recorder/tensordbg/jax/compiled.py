"""Stand-ins for what jax.jit and jax.pmap return. They compile and run as the originals do, but donate nothing."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax.numpy as jnp

from tensordbg.jax.calls import Traced, named_leaves

if TYPE_CHECKING:
    from tensordbg.jax.recorder import JaxRecorder


def without_donation(options: dict[str, Any]) -> dict[str, Any]:
    """A replay needs the arguments of a call that has returned."""
    return {name: value for name, value in options.items() if not name.startswith("donate_")}


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return () if value is None else (value,) if isinstance(value, (int, str)) else tuple(value)


def _parameter_names(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


class Compiled:
    """Of jax.jit, or with `is_opaque` of jax.pmap."""

    def __init__(
        self, recorder: JaxRecorder, original: Any, function: Any, options: dict[str, Any], is_opaque: bool = False
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._recorder, self._original, self._is_opaque = recorder, original, is_opaque
        self._function = recorder.function_for(function)
        self._names = _parameter_names(function)
        static = _as_tuple(options.get("static_argnums", options.get("static_broadcasted_argnums")))
        self._static_positions, self._static_names = set(static), set(_as_tuple(options.get("static_argnames")))
        if not self._static_names:  # JAX infers either from the other
            self._static_names = {name for i, name in enumerate(self._names) if i in static}
        elif not static:
            self._static_positions = {i for i, name in enumerate(self._names) if name in self._static_names}

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_original"), name)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        return self._original.__reduce__()

    def __deepcopy__(self, memo: object) -> Compiled:
        return self

    def __repr__(self) -> str:
        return repr(self._original)

    def _arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[tuple[str, Any]]:
        """In the order of the jaxpr's inputs."""
        static = {position % len(args) for position in self._static_positions if -len(args) <= position < len(args)}
        names = self._names + [f"argument_{position}" for position in range(len(self._names), len(args))]
        given = [(names[position], arg) for position, arg in enumerate(args) if position not in static]
        given += [(name, kwargs[name]) for name in sorted(kwargs) if name not in self._static_names]
        return [leaf for name, tree in given for leaf in named_leaves(name, tree)]

    def _traced(self, jaxpr: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Traced:
        """The jaxpr is cached, so the program's Python does not run again."""
        named = self._arguments(args, kwargs)
        jaxpr = None if self._is_opaque else jaxpr or self._original.trace(*args, **kwargs).jaxpr
        if jaxpr and len(jaxpr.in_avals) != len(named):
            raise ValueError(f"its jaxpr has {len(jaxpr.in_avals)} inputs for {len(named)} arguments")
        return jaxpr, [
            (name, a if hasattr(a, "aval") and hasattr(a, "sharding") else jnp.asarray(a)) for name, a in named
        ]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._recorder.call_compiled(
            self._function, self._original, args, kwargs, lambda: self._traced(None, args, kwargs)
        )

    def lower(self, *args: Any, **kwargs: Any) -> Any:
        """What is compiled ahead of time is recorded as this function's."""
        lowered = self._original.lower(*args, **kwargs)
        jaxpr, compile_ = None if self._is_opaque else self._original.trace(*args, **kwargs).jaxpr, lowered.compile
        return _Forwarding(lowered, compile=lambda *a, **k: self._ahead_of_time(compile_(*a, **k), jaxpr))

    def _ahead_of_time(self, executable: Any, jaxpr: Any) -> Any:
        dynamic = Compiled(self._recorder, self._original, self.__wrapped__, {}, self._is_opaque)
        dynamic._names = [name for i, name in enumerate(self._names) if i not in self._static_positions]

        def call(*args: Any, **kwargs: Any) -> Any:
            traced = functools.partial(dynamic._traced, jaxpr, args, kwargs)
            return self._recorder.call_compiled(self._function, executable, args, kwargs, traced)

        return _Forwarding(executable, call=call)


class _Forwarding:
    """Passes for `original`, but for the attributes given. `call` stands for calling it."""

    def __init__(self, original: Any, **replaced: Callable[..., Any]) -> None:
        vars(self).update(replaced, _original=original)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_original"), name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.call(*args, **kwargs)

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # for isinstance()
        return type(self._original)
