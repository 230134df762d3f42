"""Starts each backward pass. A walk up the stack ends at this file's frame: what lies above is not the op's source."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch

from tensordbg.pytorch.places import ENGINE
from tensordbg.sites import file_kinds

if TYPE_CHECKING:
    from tensordbg.pytorch.steps import Steps


def wrap_engine(run_backward: Callable[..., Any], steps: Steps) -> Callable[..., Any]:
    def backward(outputs: Sequence[Any], *args: Any, **kwargs: Any) -> Any:
        if torch._C._current_graph_task_id() >= 0 or torch.compiler.is_compiling():
            return run_backward(outputs, *args, **kwargs)  # as for a checkpointed block: no loss starts it
        steps.begin_backward(outputs, accumulates=kwargs.get("accumulate_grad", True))
        try:
            if not steps.recorder.recording_ops:
                return run_backward(outputs, *args, **kwargs)
            # A device's own thread would number its nodes apart, and have neither the program's stack nor its module.
            with torch.autograd.set_multithreading_enabled(False):
                return run_backward(outputs, *args, **kwargs)
        finally:
            steps.end_backward(accumulates=kwargs.get("accumulate_grad", True))

    file_kinds[backward.__code__.co_filename] = ENGINE
    return backward
