"""The tensors that keep their names from step to step: parameters, gradients, buffers and optimizer state."""

from __future__ import annotations

import weakref
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.parameter import UninitializedTensorMixin

from tensordbg.native import Layout
from tensordbg.pytorch.modules import Modules, Scope, join
from tensordbg.pytorch.tensors import PLAIN_TYPES
from tensordbg.sites import Site, SiteKey, Sites


class Watched:
    __slots__ = ("site", "is_state", "health", "layout", "stamp", "summary", "related")

    def __init__(self, site: Site, health: int = 0) -> None:
        self.site, self.is_state = site, site.key.role != "gradient"
        self.related: dict[str, Watched] = {}  # of a parameter: its gradient and optimizer state
        # As it was last seen:
        self.health, self.summary = health, b""
        self.layout: Layout | None = None  # if it was good, row-major and on the CPU
        self.stamp: object = None  # while this stays the same, so do its values

    def is_laid_out_as(self, tensor: Tensor) -> bool:
        """FSDP frees a storage under its tensor, which then has no address."""
        layout = self.layout
        return bool(
            layout
            and type(tensor) in PLAIN_TYPES
            and tensor.dtype is layout.origin
            and tensor.shape == layout.dims
            and tensor.is_cpu
            and tensor.is_contiguous()
            and tensor.data_ptr()
        )


Named = list[tuple[Watched, Tensor]]


class WatchList:
    def __init__(self, sites: Sites, modules: Modules, health_of: Callable[[Tensor], int]) -> None:
        self._sites, self._modules, self._health_of = sites, modules, health_of
        self.optimizers: weakref.WeakSet[torch.optim.Optimizer] = weakref.WeakSet()
        self._loose: dict[int, tuple[weakref.ref[Tensor], Watched]] = {}  # parameters of no module

    @property
    def has_loose_parameters(self) -> bool:
        return bool(self._loose)

    def _meet(self, name: str, role: str, tensor: Tensor, scope: Scope | None) -> Watched:
        """Notes what is not finite from the start, such as an observer's bounds: that is no harm."""
        replicated = scope is not None and scope.replicated and role == "parameter" and type(tensor) in PLAIN_TYPES
        key = SiteKey(name, role, None, scope.path if scope else None, None, str(tensor.device), (), replicated)
        return Watched(self._sites[key], self._health_of(tensor))

    def of_modules(self) -> dict[int, tuple[Watched, Tensor]]:
        """By the tensor's id, so that tied weights count once."""
        found = {}
        for scope, module in self._modules.living():
            if not (module._parameters or module._buffers):
                continue
            for role, tensors in ("parameter", module._parameters), ("buffer", module._buffers):
                for name, tensor in tensors.items():
                    watched = scope.watched.get(name)
                    if watched is None and tensor is not None and not isinstance(tensor, UninitializedTensorMixin):
                        watched = scope.watched[name] = self._meet(join(scope.label, name), role, tensor, scope)
                    if watched is not None and tensor is not None and id(tensor) not in found:
                        found[id(tensor)] = watched, tensor
        return found

    def with_loose_parameters(self) -> dict[int, tuple[Watched, Tensor]]:
        found = self.of_modules()
        groups = [group for optimizer in self.optimizers for group in optimizer.param_groups]
        loose = [p for group in groups for p in group["params"] if id(p) not in found]
        if any(id(p) not in self._loose or self._loose[id(p)][0]() is not p for p in loose):
            self._modules.name_owners(loose)
            found = self.of_modules()
            loose = [p for p in loose if id(p) not in found]
            self._loose = {
                id(p): (weakref.ref(p), self._meet(f"parameter_{number}", "parameter", p, None))
                for number, p in enumerate(loose)
            }
        found.update((id(p), (self._loose[id(p)][1], p)) for p in loose)
        return found

    def _relate(self, parameter: Watched, name: str, role: str) -> Watched:
        key = parameter.site.key._replace(stem=f"{parameter.site.name}.{name}", role=role, replicated=False)
        return parameter.related.setdefault(name, Watched(self._sites[key]))

    def everything(self, with_optimizer_state: bool) -> Named:
        states: dict[int, dict[str, object]] = {}
        for optimizer in self.optimizers if with_optimizer_state else ():
            states.update((id(parameter), state) for parameter, state in optimizer.state.items())
        named = []
        for key, pair in self.with_loose_parameters().items():
            named.append(pair)
            watched, tensor = pair
            gradient = tensor.grad if tensor.is_leaf else None
            if gradient is not None:
                named.append((watched.related.get("grad") or self._relate(watched, "grad", "gradient"), gradient))
            if key in states:
                for name, value in states[key].items():
                    if isinstance(value, Tensor) and name != "step":
                        named.append((watched.related.get(name) or self._relate(watched, name, "state"), value))
        return named
