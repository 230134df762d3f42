"""Ops outside the program's own jit. JAX compiles each as a small function, so one hook sees them all."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from jax._src import source_info_util
from jax.extend.core import Literal

from tensordbg import format as fmt
from tensordbg.jax.arrays import health_of
from tensordbg.jax.places import Place
from tensordbg.jax.replay import Replay, is_compound, operands_of
from tensordbg.jax.values import Value

if TYPE_CHECKING:
    from tensordbg.jax.recorder import JaxRecorder

_ONLY_PREPARE = "convert_element_type", "broadcast_in_dim"


def _input(recorder: JaxRecorder, array: Any, place: Place) -> Value:
    values = recorder.values
    if isinstance(array, (bool, int, float)) or (not hasattr(array, "sharding") and np.ndim(array) == 0):
        return Value(array, is_literal=True)
    writers = values.writers_of(array)
    if not writers:
        plain = array if hasattr(array, "sharding") else np.asarray(array)
        writers = values.write(place.site_key("unseen"), 0, plain, [], flags=fmt.UNSEEN).writers
        values.remember(array, writers)
    return Value(array, writers)


def record_eager(recorder: JaxRecorder, name: str, closed: Any, args: Sequence[Any], results: Sequence[Any]) -> None:
    """One datum for each result. Only where bad values come or go is a function of several primitives replayed."""
    values, jaxpr = recorder.values, closed.jaxpr
    place = Place("").of(source_info_util.current())
    inputs = [_input(recorder, arg, place) for arg in args]
    eqns = jaxpr.eqns
    if len(eqns) == 1 and not is_compound(eqns[0]) and not jaxpr.constvars and eqns[0].outvars == jaxpr.outvars:
        env = dict(zip(jaxpr.invars, inputs))
        given = [Value(var.val, is_literal=True) if isinstance(var, Literal) else env[var] for var in eqns[0].invars]
        outputs = values.write_op(place.site_key(eqns[0].primitive.name), results, operands_of(eqns[0], given))
    elif any(map(health_of, results)) or any(w.taint and w.taint.computed for v in inputs for w in v.writers):
        outputs = Replay(values, name).run(closed, inputs, place)
        for slot, (result, output) in enumerate(zip(results, outputs)):
            if not output.writers or bool(health_of(result)) != any(w.health for w in output.writers):
                outputs[slot] = values.write(
                    place.site_key(name), slot, result, [output] if output.is_literal else inputs
                )
    else:
        main = [eqn.primitive.name for eqn in eqns if eqn.primitive.name not in _ONLY_PREPARE]
        outputs = values.write_op(place.site_key(main[0] if len(main) == 1 else name), results, inputs)
    for result, output in zip(results, outputs):
        values.remember(result, output.writers)
