"""What the recorder must know of JAX's primitives to follow a bad value through them."""

from __future__ import annotations

import functools

from tensordbg.provenance import Traits

_ELEMENTWISE = frozenset(
    "abs acos acosh add add_any asin asinh atan atan2 atanh cbrt ceil clamp convert_element_type copy cos cosh digamma "
    "div erf erf_inv erfc exp exp2 expm1 floor integer_pow lgamma log log1p logistic max min mul neg nextafter "
    "polygamma pow reduce_precision rem round rsqrt select_n sign sin sinh sqrt square stop_gradient sub tan "
    "tanh".split()
)
_ONLY_POLES = frozenset("log log1p atanh erf_inv lgamma digamma polygamma".split())
# With nothing to reduce, or out of range, these give an infinity that was never computed.
_GIVE_CONSTANTS = frozenset("constant reduce_max reduce_min".split())


@functools.cache
def traits_of(primitive: str) -> Traits:
    return Traits(
        elementwise=primitive in _ELEMENTWISE,
        gives_constants=primitive in _GIVE_CONSTANTS,
        taken_if_true=2 if primitive == "select_n" else None,
        divisor={"div": 1, "rsqrt": 0}.get(primitive),
        is_power=primitive in ("pow", "integer_pow"),
        only_poles=primitive in _ONLY_POLES,
        is_exp=primitive in ("exp", "exp2", "expm1", "cosh", "sinh"),
        clamps=primitive in ("clamp", "min"),
    )
