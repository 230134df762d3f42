"""Reading JAX's arrays: in place on the CPU, and by one compiled reduction where they lie elsewhere."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tensordbg import native
from tensordbg.datum import Datum
from tensordbg.format import DTYPES, SKETCH_SIZE
from tensordbg.native import MEASURES, Layout, Summariser


@functools.lru_cache(maxsize=1 << 14)
def layout_for(dtype: Any, shape: tuple[int, ...]) -> Layout | None:
    """None for what holds no numbers, such as a PRNG key or an empty array."""
    if not isinstance(dtype, np.dtype) or 0 in shape:
        return None
    if dtype.name in DTYPES:
        return Layout(dtype.name, dtype.itemsize, shape)
    return Layout("float32", 4, shape) if jnp.issubdtype(dtype, jnp.floating) else None


def layout_of(value: Any) -> Layout | None:
    return layout_for(value.dtype, value.shape) if isinstance(value, (jax.Array, np.ndarray, np.generic)) else None


def local(array: Any) -> Any:
    """Of an array that spans machines, a part that is here: the recorder starts no communication."""
    return array.addressable_data(0) if isinstance(array, jax.Array) and not array.is_fully_addressable else array


def to_host(array: Any, layout: Layout) -> Any:
    host = np.asarray(array, order="C")
    return host if host.dtype.name == layout.dtype else host.astype(layout.dtype)


def health_of(array: Any) -> int:
    part = local(array)
    layout = layout_of(part)
    if layout is None or not layout.is_float:
        return 0
    host = to_host(part, layout)
    return native.health(layout, host.ctypes.data)


def _reduce(arrays: Sequence[Any]) -> list[tuple[Any, Any, Any]]:
    reductions = []
    for array in arrays:
        x = jnp.abs(array) if jnp.iscomplexobj(array) else array
        x = x if x.dtype == jnp.float64 else x.astype(jnp.float32)
        finite = jnp.isfinite(x)
        clean = jnp.where(finite, x, 0)
        counts = [mask.sum() for mask in (finite, jnp.isnan(x), jnp.isneginf(x), jnp.isposinf(x), x == 0, clean < 0)]
        mean = (clean / jnp.maximum(counts[0], 1)).sum()
        squares = jnp.square(jnp.where(finite, x - mean, 0)).sum()
        moments = jnp.where(finite, x, jnp.inf).min(), jnp.where(finite, x, -jnp.inf).max(), mean, squares
        bits = jax.lax.bitcast_convert_type(x.astype(jnp.float32), jnp.uint32)
        reductions.append((jnp.stack(counts), jnp.stack(moments), (bits * (bits | 1)).sum()))
    return reductions


class Measurer:
    def __init__(self, summariser: Summariser, jit: Callable[..., Any]) -> None:
        self._summariser, self._reduce = summariser, jit(_reduce)

    def on_host(self, host: Any, layout: Layout) -> bytes:
        return self._summariser.measure(layout, host.ctypes.data)

    def results(self, arrays: Sequence[Any], layouts: Sequence[Layout]) -> list[bytes]:
        """Summaries whose sketches may be blank. The arrays do not leave their devices."""
        summaries, elsewhere = [], []
        for position, (array, layout) in enumerate(zip(arrays, layouts)):
            if is_in_host_memory(array.sharding):
                summaries.append(self.on_host(to_host(array, layout), layout))
            else:
                summaries.append(b"")
                elsewhere.append(position)
        for group in _by_devices(arrays, elsewhere):
            reductions = jax.device_get(self._reduce([arrays[position] for position in group]))
            for position, (counts, moments, checksum) in zip(group, reductions):
                measures = MEASURES.pack(*counts.tolist(), *moments.tolist(), int(checksum), *[0.0] * SKETCH_SIZE)
                summaries[position] = self._summariser.encode(layouts[position], measures)
        return summaries


@functools.lru_cache(maxsize=256)
def is_in_host_memory(sharding: Any) -> bool:
    return len(sharding.device_set) == 1 and next(iter(sharding.device_set)).platform == "cpu"


def _by_devices(arrays: Sequence[Any], positions: list[int]) -> list[list[int]]:
    groups: dict[object, list[int]] = {}
    for position in positions:
        groups.setdefault(frozenset(arrays[position].sharding.device_set), []).append(position)
    return list(groups.values())


class NumpyArrays:
    """See provenance.Arrays."""

    def reals(self, values: Any) -> Any:
        with np.errstate(all="ignore"):
            return values.real / 2 + values.imag / 2 if np.iscomplexobj(values) else values.astype(np.float64)

    def broadcast(self, values: Any, dims: Sequence[int]) -> Any:
        fits = values.ndim == 0 or (values.ndim == len(dims) and all(a in (1, b) for a, b in zip(values.shape, dims)))
        return np.broadcast_to(values, dims) if fits else None

    def first_true(self, mask: Any) -> int | None:
        return int(np.argmax(mask)) if np.any(mask) else None

    def to_bytes(self, values: Any) -> bytes:
        return np.asarray(values).tobytes()

    def as_written(self, values: Any, writer: Datum) -> Any:
        return values if values.shape == writer.layout.dims else None
