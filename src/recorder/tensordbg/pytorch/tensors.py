"""Reading PyTorch's tensors without disturbing them."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from tensordbg.datum import Datum
from tensordbg.native import Layout
from tensordbg.pytorch.dispatch_keys import set_jit_trace

MOST_LAYOUTS = 1 << 14  # shapes may differ in every step
PLAIN_TYPES = Tensor, torch.nn.Parameter

_layouts: dict[object, Layout] = {}
row_major_layouts: dict[torch.Size, Layout] = {}  # the last of each shape, which is a quicker key


def layout_of(tensor: Tensor) -> Layout:
    shape, dtype, strides = key = tensor.shape, tensor.dtype, None if tensor.is_contiguous() else tensor.stride()
    layout = _layouts.get(key)
    if layout is None:
        if len(_layouts) >= MOST_LAYOUTS:
            _layouts.clear()
            row_major_layouts.clear()
        layout = _layouts[key] = Layout(str(dtype).removeprefix("torch."), tensor.element_size(), shape, strides)
        layout.origin = dtype
    if strides is None:
        row_major_layouts[shape] = layout
    return layout


class unobserved:
    """For the recorder's own ops, which none of the program's modes, autograd, autocast and jit.trace may see."""

    __slots__ = ("_guards", "_had_grad", "_jit_trace")

    def __enter__(self) -> None:
        self._guards = [torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction()]
        if torch._C._is_any_autocast_enabled():
            self._guards.append(torch._C._DisableAutocast())
        if torch._C._are_functorch_transforms_active():  # a new tensor would be a wrapper, without an address
            self._guards.append(torch._C._DisableFuncTorch())
        for guard in self._guards:
            guard.__enter__()
        self._had_grad, self._jit_trace = torch.is_grad_enabled(), torch._C._get_tracing_state()
        torch._C._set_grad_enabled(False)
        if self._jit_trace:
            set_jit_trace(None)

    def __exit__(self, *_: object) -> None:
        if self._jit_trace:
            set_jit_trace(self._jit_trace)
        torch._C._set_grad_enabled(self._had_grad)
        for guard in reversed(self._guards):
            guard.__exit__(None, None, None)


def has_own_dispatch(kind: type[Tensor]) -> bool:
    return kind.__torch_dispatch__ is not Tensor.__torch_dispatch__


def is_ordinary(tensor: Tensor) -> bool:
    """Whether it has values of its own in one storage. The others raise, or have no address."""
    try:
        return (
            type(tensor) in PLAIN_TYPES
            and tensor.data_ptr() != 0
            and tensor.nbytes != 0
            and not (tensor.is_nested or tensor.is_quantized or tensor.is_mkldnn)
        )
    except RuntimeError:
        return False


def stored_parts(tensor: Tensor) -> list[Tensor]:
    """The plain strided tensors that hold a tensor's values in this process. None do for a meta or fake one."""
    if is_ordinary(tensor):
        return [tensor]
    if has_own_dispatch(type(tensor)):
        names = tensor.__tensor_flatten__()[0] if hasattr(tensor, "__tensor_flatten__") else ()
        inner = [getattr(tensor, name) for name in names]
        return [part for each in inner if isinstance(each, Tensor) for part in stored_parts(each)]
    if tensor.is_meta or tensor.is_quantized or torch._is_functional_tensor(tensor):
        return []
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return stored_parts(torch._C._functorch.get_unwrapped(tensor))
    if tensor.layout is not torch.strided or tensor.is_nested:
        with unobserved():
            if tensor.is_mkldnn:
                return [tensor.to_dense()]
            return [tensor._values() if tensor.is_sparse else tensor.values()]
    if tensor._is_zerotensor() or not tensor.numel():
        return []
    return [tensor] if tensor.untyped_storage().nbytes() else []  # FSDP frees a storage under its tensor


def tensors_in(value: Any, depth: int = 6, in_any_object: bool = False) -> Iterator[Tensor]:
    """Those in a module's result or a loader's batch."""
    if isinstance(value, Tensor):
        yield value
    elif depth and not isinstance(value, (str, bytes, int, float, torch.nn.Module)):
        if isinstance(value, Mapping):
            items: Any = value.values()
        elif isinstance(value, (list, tuple)):
            items = value
        else:
            is_data = in_any_object or hasattr(value, "__dataclass_fields__")
            items = getattr(value, "__dict__", {}).values() if is_data else ()
        for item in items:
            yield from tensors_in(item, depth - 1, in_any_object)


def view_of(storage: torch.UntypedStorage, layout: Layout, offset: int) -> Tensor:
    with unobserved():
        empty = torch.empty(0, dtype=getattr(torch, layout.dtype), device=storage.device)
        return empty.set_(storage, offset, layout.dims, layout.strides)


class TorchArrays:
    """See provenance.Arrays. The caller runs these within unobserved()."""

    def reals(self, values: Tensor) -> Tensor:
        if values.is_complex():
            return values.real.double() / 2 + values.imag.double() / 2
        return values.detach() if values.dtype is torch.float64 else values.detach().float()

    def broadcast(self, values: Tensor, dims: Sequence[int]) -> Tensor | None:
        fits = values.dim() <= len(dims) and all(a in (1, b) for a, b in zip(values.shape[::-1], dims[::-1]))
        return values.expand(dims) if fits else None

    def first_true(self, mask: Tensor) -> int | None:
        flat = mask.reshape(-1)
        first = int(flat.view(torch.uint8).argmax())
        return first if flat[first] else None

    def to_bytes(self, values: Tensor) -> bytes:
        packed = values.detach().cpu().resolve_conj().resolve_neg().contiguous()
        return ctypes.string_at(packed.data_ptr(), packed.numel() * packed.element_size())

    def as_written(self, values: Tensor, writer: Datum) -> Tensor | None:
        storage, layout = values.untyped_storage(), writer.layout
        inside = writer.offset * layout.item_size + layout.span <= storage.nbytes()
        return view_of(storage, layout, writer.offset) if inside else None
