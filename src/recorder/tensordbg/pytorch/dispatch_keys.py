"""Within a dispatch mode, PyTorch switches off every feature that comes before it: lazy conjugation, autocast, vmap.

The op has been through those, but the ops that its kernel calls have not. Left off, they make a complex pinv wrong,
turn a convolution into a constant in jit.trace, and crash on the zeros without memory of forward-mode gradients.
"""

from __future__ import annotations

import functools
import operator
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet


def _keys(names: str) -> list[DispatchKey]:
    return [torch._C._dispatch_key_parse(name) for name in names.split()]


_TRACER = torch._C._dispatch_key_parse("Tracer")
_BASIC = [*_keys("Conjugate Negative ZeroTensor"), _TRACER]
_TRANSFORMS = _keys(
    "FuncTorchDynamicLayerFrontMode FuncTorchDynamicLayerBackMode FuncTorchBatched FuncTorchVmapMode "
    "FuncTorchGradWrapper"
)
_AUTOGRAD = [DispatchKey.AutogradFunctionality, DispatchKey.ADInplaceOrView]
_AUTOGRAD_RULES = _keys("Autograd AutogradCPU AutogradCUDA CompositeImplicitAutograd")
_AUTOCASTS = _keys("AutocastCPU AutocastCUDA AutocastXPU")
_set_excluded = torch._C._dispatch_tls_set_dispatch_key_excluded


class _Enclosing(threading.local):
    excluded: DispatchKeySet | None = None  # within the kernel that is running, if with_all_features() called that


_enclosing = _Enclosing()


def has_kernel(func: Any, *keys: DispatchKey) -> bool:
    return any(torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), key) for key in keys)


def set_jit_trace(state: Any) -> None:
    _set_excluded(_TRACER, False)  # or PyTorch refuses
    torch._C._set_tracing_state(state)


def with_basic_features(call: Callable[..., Any]) -> Callable[..., Any]:
    """Enough for PyTorch's own kernels. It leaves them on, as they were before the mode."""

    def call_with_basic_features(*args: Any, **kwargs: Any) -> Any:
        for key in _BASIC:
            _set_excluded(key, False)
        return call(*args, **kwargs)

    return call_with_basic_features


def _excluded_by_program() -> DispatchKeySet:
    with torch._C._RestorePythonTLSSnapshot():
        return torch._C._dispatch_tls_local_exclude_set()


def with_all_features(func: Any, call: Callable[..., Any]) -> Callable[..., Any]:
    """For a kernel that may do anything. An op's own rule for autocast or autograd has switched that off."""
    keys = _BASIC + _TRANSFORMS + [key for key in _AUTOCASTS if not has_kernel(func, key)]
    if not has_kernel(func, *_AUTOGRAD_RULES):
        keys += _AUTOGRAD
    features = functools.reduce(operator.or_, map(DispatchKeySet, keys))

    def call_with_all_features(*args: Any, **kwargs: Any) -> Any:
        outer = _enclosing.excluded
        wanted = features - (_excluded_by_program() if outer is None else outer)
        _enclosing.excluded = excluded = torch._C._dispatch_tls_local_exclude_set() - wanted
        try:
            with torch._C._ForceDispatchKeyGuard(torch._C._dispatch_tls_local_include_set(), excluded):
                return call(*args, **kwargs)
        finally:
            _enclosing.excluded = outer

    return call_with_all_features
