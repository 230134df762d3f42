"""Runs a jaxpr again, primitive by primitive, and records each. It repeats no side effect."""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal

from tensordbg.jax.places import Place
from tensordbg.jax.values import Value, Values

_CALLS = "jit pjit closed_call core_call remat checkpoint remat2 custom_jvp_call custom_vjp_call".split()
_LOOPS = "scan", "while", "cond"
_BODIES = "jaxpr", "call_jaxpr"
_OPAQUE = "shard_map pmap xla_pmap ffi_call custom_call pallas_call pure_callback custom_linear_solve".split()
_UNKNOWN = Value(None)
SECONDS_BETWEEN_REPORTS = 3


def bind(eqn: Any, arrays: Sequence[Any]) -> list[Any]:
    params = eqn.primitive.get_bind_params(eqn.params)
    functions, params = params if isinstance(params, tuple) else ((), params)  # a pair until JAX 0.9
    with eqn.ctx.manager:
        result = eqn.primitive.bind(*functions, *arrays, **params)
    return result if eqn.primitive.multiple_results else [result]


def is_compound(eqn: Any) -> bool:
    return eqn.primitive.name in _CALLS or eqn.primitive.name in _LOOPS


def operands_of(eqn: Any, inputs: Sequence[Value]) -> list[Value]:
    exponent = [Value(eqn.params["y"], is_literal=True)] if eqn.primitive.name == "integer_pow" else []
    return [*inputs, *exponent]


def _scan_operands(params: dict[str, Any], inputs: list[Value]) -> list[list[Value]]:
    """The constants, the carry, and what is scanned over."""
    if "ft_in" in params:  # from JAX 0.11 on
        return [list(group) for group in params["ft_in"].update(inputs).unpack()]
    carried, scanned = params["num_consts"], params["num_consts"] + params["num_carry"]
    return [inputs[:carried], inputs[carried:scanned], inputs[scanned:]]


def _has_side_effect(eqn: Any) -> bool:
    return any("NamedAxis" not in type(effect).__name__ for effect in eqn.effects)


class Replay:
    def __init__(self, values: Values, name: str) -> None:
        self._values, self._name = values, name
        self.count = 0  # of primitives
        self.has_backward = False
        self._places: dict[tuple[int, Place], Place] = {}
        self._reported_at = time.monotonic()

    def run(self, jaxpr: Any, args: Sequence[Value], place: Place) -> list[Value]:
        """Takes a jaxpr or a closed one."""
        consts, jaxpr = getattr(jaxpr, "consts", ()), getattr(jaxpr, "jaxpr", jaxpr)
        env = dict(zip(jaxpr.invars, args))
        env.update((var, self._constant(const, place)) for var, const in zip(jaxpr.constvars, consts))

        def read(var: Any) -> Value:
            if isinstance(var, Literal):
                return self._constant(var.val, place) if var.aval.shape else Value(var.val, is_literal=True)
            return env[var]

        last_use = {id(var): eqn for eqn in jaxpr.eqns for var in eqn.invars} | {id(var): None for var in jaxpr.outvars}
        for eqn in jaxpr.eqns:
            if (id(eqn), place) not in self._places:
                self._places[id(eqn), place] = place.of(eqn.source_info)
            outputs = self._equation(eqn, [read(var) for var in eqn.invars], self._places[id(eqn), place])
            env.update(zip(eqn.outvars, outputs))
            for var in eqn.invars:
                if not isinstance(var, Literal) and last_use[id(var)] is eqn:
                    env.pop(var, None)
        return [read(var) for var in jaxpr.outvars]

    def _constant(self, array: Any, place: Place) -> Value:
        writers = self._values.writers_of(array)
        plain = array if isinstance(array, jax.Array) else np.asarray(array)
        return Value(array, writers or self._values.write_op(place.site_key("constant"), [plain], [])[0].writers)

    def _equation(self, eqn: Any, inputs: list[Value], place: Place) -> list[Value]:
        name = eqn.primitive.name
        if name in _CALLS:
            return self.run(next(eqn.params[key] for key in _BODIES if key in eqn.params), inputs, place)
        if name in _LOOPS:
            outputs = getattr(self, f"_{name}")(eqn, inputs, place)
            return [_UNKNOWN] * len(eqn.outvars) if outputs is None else outputs
        if _has_side_effect(eqn) or any(value.array is None for value in inputs):
            return [_UNKNOWN] * len(eqn.outvars)
        self.has_backward |= place.is_backward
        self._report_progress()
        outputs = self._values.write_op(
            place.site_key(name), bind(eqn, [value.array for value in inputs]), operands_of(eqn, inputs)
        )
        if name in _OPAQUE and any(writer.health for value in outputs for writer in value.writers):
            note_opaque(self._values, name)
        return outputs

    def _report_progress(self) -> None:
        self.count += 1
        if time.monotonic() - self._reported_at > SECONDS_BETWEEN_REPORTS:
            self._reported_at = time.monotonic()
            print(f"tensordbg: replaying {self._name}: {self.count:,} primitives so far", file=sys.stderr)

    def _cond(self, eqn: Any, inputs: list[Value], place: Place) -> list[Value] | None:
        index, *operands = inputs
        return None if index.array is None else self.run(eqn.params["branches"][int(index.array)], operands, place)

    def _scan(self, eqn: Any, inputs: list[Value], place: Place) -> list[Value]:
        params = eqn.params
        (consts, carry, scanned), turns = _scan_operands(params, inputs), []
        order = range(params["length"])[:: -1 if params["reverse"] else 1]
        for turn in order:
            slices = [x if x.array is None else Value(jnp.asarray(x.array)[turn], x.writers) for x in scanned]
            outputs = self.run(params["jaxpr"], consts + carry + slices, place)
            carry = outputs[: len(carry)]
            turns.append(outputs[len(carry) :])
        columns = list(zip(*turns[:: order.step])) or [()] * (len(eqn.outvars) - len(carry))
        return carry + [self._stack(column, var.aval, place) for column, var in zip(columns, eqn.outvars[len(carry) :])]

    def _stack(self, turns: Sequence[Value], aval: Any, place: Place) -> Value:
        if any(value.array is None for value in turns):
            return _UNKNOWN
        if not turns:
            return Value(jnp.zeros(aval.shape, aval.dtype))
        arrays = [value.array for value in turns]
        is_key = not isinstance(aval.dtype, np.dtype)  # NumPy spares a compilation for each length, but has no keys
        stacked = jnp.stack(arrays) if is_key else jnp.asarray(np.stack(arrays).astype(aval.dtype))
        if hasattr(aval, "sharding") and any(aval.sharding.spec):
            stacked = jax.device_put(stacked, aval.sharding.spec)
        return self._values.write_op(place.site_key("scan"), [stacked], turns)[0]

    def _while(self, eqn: Any, inputs: list[Value], place: Place) -> list[Value] | None:
        params = eqn.params
        body_at, carry_at = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
        carry = inputs[carry_at:]
        while True:
            (going,) = self.run(params["cond_jaxpr"], inputs[:body_at] + carry, place)
            if going.array is None:
                return None
            if not np.any(going.array):
                return carry
            outputs = self.run(params["body_jaxpr"], inputs[body_at:carry_at] + carry, place)
            carry = (
                outputs if np.all(going.array) else [self._keep(going, *pair, place) for pair in zip(carry, outputs)]
            )

    def _keep(self, going: Value, old: Value, new: Value, place: Place) -> Value:
        """Under vmap, the lanes that have finished keep their carry."""
        if old.array is None or new.array is None:
            return _UNKNOWN
        mask = jax.lax.broadcast_in_dim(going.array, np.shape(new.array), range(going.array.ndim))
        kept = jax.lax.select_n(mask, old.array, new.array)
        return self._values.write_op(place.site_key("select_n"), [kept], [Value(mask, going.writers), old, new])[0]


def note_opaque(values: Values, what: str) -> None:
    values.recorder.trace.note("warning", f"{what} is recorded as one op, so the cause may be any op within it.")
