"""Under --watch, most steps' records differ from the last in their numbers alone. One call of the C library then
writes all of it, which keeps the cost of watching near that of reading the tensors."""

from __future__ import annotations

import operator
from itertools import chain, repeat
from typing import Any

from torch import Tensor

from tensordbg.native import RecordBatch
from tensordbg.pytorch.modules import Modules
from tensordbg.pytorch.watched import Named

_grad, _kind = operator.attrgetter("grad"), operator.attrgetter("__class__", "dtype", "nbytes", "ndim", "is_cpu")


class Routine:
    """Made from a step whose watched tensors were all good, row-major and on the CPU. It holds none of them."""

    def __init__(self, modules: Modules, optimizers: Any, named: Named) -> None:
        self._scopes, self._optimizers = modules.scopes, optimizers
        held, gradients = self._gather()
        self._outline = self._outline_of(held, gradients)
        places = {id(tensor): place for place, tensor in enumerate(held + gradients)}
        self._places = [places[id(tensor)] for _, tensor in named]
        self._kinds = [_kind(tensor) for _, tensor in named]
        self._batch = RecordBatch([(watched.site.id, watched.layout) for watched, _ in named if watched.layout])
        self.count = len(named)

    def _gather(self) -> tuple[list[Any], list[Any]]:
        modules = [module for scope in self._scopes.values() if (module := scope.module()) is not None]
        parameters = [p for module in modules for p in module._parameters.values() if p is not None]
        buffers = chain.from_iterable([module._buffers.values() for module in modules])
        return [*parameters, *buffers], list(map(_grad, parameters))

    def _outline_of(self, held: list[Any], gradients: list[Any]) -> object:
        trained = [len(group["params"]) for optimizer in self._optimizers for group in optimizer.param_groups]
        return list(map(id, held)), list(map(operator.is_, gradients, repeat(None))), trained

    def records(self, flags: int, time: int) -> bytes | None:
        """None if anything but the numbers has changed, or if one of those is bad."""
        held, gradients = self._gather()
        if self._outline_of(held, gradients) != self._outline:
            return None
        tensors = list(map((held + gradients).__getitem__, self._places))
        try:
            if list(map(_kind, tensors)) != self._kinds or not all(map(Tensor.is_contiguous, tensors)):
                return None
            return self._batch.measure(list(map(Tensor.data_ptr, tensors)), flags, time)
        except RuntimeError:  # a gradient has become sparse
            return None
