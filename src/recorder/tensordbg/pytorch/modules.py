"""The names of modules and parameters. Nothing here keeps one alive, or sets an attribute on it."""

from __future__ import annotations

import functools
import gc
import inspect
import sys
import weakref
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from torch import Tensor
from torch.nn import Module

from tensordbg.datum import Datum, Plain
from tensordbg.sites import Site

WRAPPED_CHILDREN = "_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"
REPLICATING_WRAPPERS = "DistributedDataParallel", "DataParallel", "DeepSpeedEngine"


def join(*parts: str) -> str:
    return ".".join(part for part in parts if part)


class Scope:
    """A module under one outermost module. `label` begins the names of its tensors."""

    __slots__ = (
        "module",
        "path",
        "label",
        "replicated",
        "class_name",
        "has_parameters",
        "outputs",
        "output_site",
        "watched",
    )

    def __init__(self, module: Module, path: str, label: str, replicated: bool) -> None:
        self.module = weakref.ref(module)
        self.path, self.label, self.replicated = path, label, replicated
        self.has_parameters = next(module.parameters(), None) is not None
        self.class_name = type(module).__name__
        self.outputs: list[tuple[Datum | Plain, tuple[int, ...]]] = []  # of this step, each with its shape
        self.output_site: Site | None = None
        self.watched: dict[str, Any] = {}  # watched.py's own


def _walk(module: Module, path: str, replicated: bool, seen: set[int]) -> Iterator[tuple[Module, str, bool]]:
    seen.add(id(module))
    yield module, path, replicated
    wraps = any(cls.__name__ in REPLICATING_WRAPPERS for cls in type(module).__mro__)
    for name, child in module._modules.items():
        if child is not None and id(child) not in seen:
            wrapped = name in WRAPPED_CHILDREN or (wraps and name == "module")
            copies = replicated or type(module).__name__ == "DistributedDataParallel"
            yield from _walk(child, path if wrapped else join(path, name), copies, seen)


def _tensor_names(module: Module) -> list[str]:
    return [*module._parameters.keys(), *module._buffers.keys()]  # a scripted module's cannot be iterated


def _holds(outer: Module, inner: Module) -> bool:
    return any(module is inner for module in outer.modules())


@functools.lru_cache(maxsize=4096)
def _is_method_of_a_module(code: CodeType) -> bool:
    """Reading a frame's locals makes Python keep them until it returns, so no other frame's are read."""
    classes = [Module]
    for cls in classes:
        classes += cls.__subclasses__()
    bases = {base for cls in classes for base in cls.__mro__}
    methods = [vars(base)[code.co_name] for base in bases if inspect.isfunction(vars(base).get(code.co_name))]
    return any(getattr(inspect.unwrap(method), "__code__", None) == code for method in methods)


def _owner_on_the_stack(module: Module) -> Module:
    """A method such as generate() calls the parts of its model, which is itself never called."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code.co_varnames[:1] == ("self",) and _is_method_of_a_module(frame.f_code):
            caller = frame.f_locals.get("self")
            if isinstance(caller, Module) and "_modules" in vars(caller) and _holds(caller, module):
                module = caller
        frame = frame.f_back
    return module


class Modules:
    def __init__(self) -> None:
        self.scopes: dict[int, Scope] = {}  # by the module's id, which a dead module's successor may have too
        self._parameter_scopes: dict[int, Scope] = {}
        self._passing: dict[str, Scope] = {}

    def find(self, module: Module) -> Scope | None:
        scope = self.scopes.get(id(module))
        return scope if scope is not None and scope.module() is module else None

    def living(self) -> Iterator[tuple[Scope, Module]]:
        for key, scope in list(self.scopes.items()):
            module = scope.module()
            if module is None:
                del self.scopes[key]
            else:
                yield scope, module

    def name_outermost(self, module: Module) -> Scope:
        root = _owner_on_the_stack(module)
        if next(root.parameters(), None) is None and next(root.buffers(), None) is None:
            # Such as a loss, which a program may make anew in every step.
            label = type(module).__name__
            return self._passing.get(label) or self._passing.setdefault(label, Scope(module, "", label, False))
        self._name_tree(root, "", self._prefix_for(root), False)
        return self.scopes[id(module)]

    def name_inner(self, module: Module, outer: Scope) -> Scope:
        """For one that was added since its parent was named. One that is nobody's child takes its caller's name."""
        parent = outer.module()
        if parent is None or not _holds(parent, module):
            return outer
        self._name_tree(parent, outer.path, outer.label.removesuffix(outer.path).rstrip("."), outer.replicated)
        return self.scopes[id(module)]

    def name_owners(self, parameters: list[Tensor]) -> None:
        """Searches the heap, for a model that is only called within compiled code or through forward()."""
        wanted = set(map(id, parameters))
        found = [m for m in gc.get_objects() if issubclass(type(m), Module) and "_modules" in vars(m)]
        children = {id(child) for module in found for child in module._modules.values()}
        for module in found:
            if id(module) not in children and not wanted.isdisjoint(map(id, module.parameters())):
                self._name_tree(module, "", self._prefix_for(module), False)

    def _name_tree(self, root: Module, path: str, prefix: str, replicated: bool) -> None:
        for module, inner_path, copies in _walk(root, path, replicated, set()):
            old, label = self.find(module), join(prefix, inner_path)
            if old is None or (old.path, old.label, old.replicated) != (inner_path, label, copies):
                self.scopes[id(module)] = Scope(module, inner_path, label, copies)
        self._parameter_scopes = {id(p): s for s, m in self.living() for p in m._parameters.values()}

    def _prefix_for(self, root: Module) -> str:
        """A second model's names begin with its class, if they would else be the first one's too."""
        tree = list(_walk(root, "", False, set()))
        own = {id(module) for module, _, _ in tree}
        others = [(scope.label, module) for scope, module in self.living() if id(module) not in own]
        taken = {join(label, name) for label, m in others for name in _tensor_names(m)}
        names = [join(path, name) for m, path, _ in tree for name in _tensor_names(m)]
        kind = type([module for module, path, _ in tree if not path][-1]).__name__
        prefixes = ("" if not n else kind if n == 1 else f"{kind}_{n - 1}" for n in range(len(others) + 2))
        return next(prefix for prefix in prefixes if not any(join(prefix, name) in taken for name in names))

    def scope_of_parameter(self, parameter: Tensor | None) -> Scope | None:
        return None if parameter is None else self._parameter_scopes.get(id(parameter))
