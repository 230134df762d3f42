"""Runs a function when a module has been imported, without importing it."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Watcher:
    """A meta path finder that finds nothing itself."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self.name, self.action, self.searching = name, action, False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self.name or self.searching:
            return None
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec and spec.loader:
            self._act_after_loading(spec.loader)
        return spec

    def _act_after_loading(self, loader: Any) -> None:
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            # A script may only probe with find_spec(), so the watcher stays until the module has really run.
            if module.__name__ == self.name and self in sys.meta_path:
                self.cancel()
                self.action()

        loader.exec_module = exec_module

    def cancel(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)


def when_imported(name: str, action: Callable[[], None]) -> Callable[[], None]:
    """Calls `action` now if the module is loaded. Returns a function that cancels the wait."""
    watcher = _Watcher(name, action)
    if name in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, watcher)
    return watcher.cancel
