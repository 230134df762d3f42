"""Within a dispatch mode, PyTorch switches off every feature that comes before it: lazy conjugation, autocast, vmap.

The op has been through those, but the ops that its kernel calls have not. Left off, they make a complex pinv wrong,
and crash on the zeros without memory that forward-mode gradients use.
"""

from __future__ import annotations

import functools
import operator
import threading
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet

_CONJUGATE, _NEGATIVE, _ZERO = DispatchKey.Conjugate, DispatchKey.Negative, DispatchKey.ZeroTensor
_set_excluded = torch._C._dispatch_tls_set_dispatch_key_excluded

_AUTOCASTS = "AutocastCPU", "AutocastCUDA", "AutocastXPU"
_AUTOGRAD = "AutogradFunctionality", "ADInplaceOrView"
_ALWAYS = (
    "Conjugate Negative ZeroTensor FuncTorchDynamicLayerFrontMode FuncTorchDynamicLayerBackMode FuncTorchBatched "
    "FuncTorchVmapMode FuncTorchGradWrapper"
).split()


class _Enclosing(threading.local):
    excluded: DispatchKeySet | None = None  # within the kernel that is running, if with_all_features() called that


_enclosing = _Enclosing()


def _key_set(names: Iterable[str]) -> DispatchKeySet:
    return functools.reduce(operator.or_, (DispatchKeySet(getattr(DispatchKey, name)) for name in names))


def has_kernel(func: Any, *keys: str) -> bool:
    return any(torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), getattr(DispatchKey, key)) for key in keys)


def with_lazy_tensors(call: Callable[..., Any]) -> Callable[..., Any]:
    """For PyTorch's own kernels, which need no more. It leaves the three on, as they were before the mode."""

    def call_with_lazy_tensors(*args: Any, **kwargs: Any) -> Any:
        _set_excluded(_CONJUGATE, False)
        _set_excluded(_NEGATIVE, False)
        _set_excluded(_ZERO, False)
        return call(*args, **kwargs)

    return call_with_lazy_tensors


def _excluded_by_program() -> DispatchKeySet:
    with torch._C._RestorePythonTLSSnapshot():
        return torch._C._dispatch_tls_local_exclude_set()


def with_all_features(func: Any, call: Callable[..., Any]) -> Callable[..., Any]:
    """For a kernel that may do anything. An op's own rule for autocast or autograd has switched that off."""
    names = _ALWAYS + [name for name in _AUTOCASTS if not has_kernel(func, name)]
    if not has_kernel(func, "Autograd", "AutogradCPU", "AutogradCUDA", "CompositeImplicitAutograd"):
        names += _AUTOGRAD
    features = _key_set(names)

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
