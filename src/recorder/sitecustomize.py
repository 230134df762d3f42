"""Starts the recorder in each Python process of a job. `tensordbg record` puts this file first on PYTHONPATH."""

import importlib.machinery
import importlib.util
import os
import sys


def _run_shadowed_sitecustomize() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    others = [folder for folder in sys.path if os.path.abspath(folder) != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if "TENSORDBG_RECORD" in os.environ and sys.version_info >= (3, 9):  # noqa: UP036 - a job may start any Python
    import tensordbg.startup

    tensordbg.startup.record_this_process()
_run_shadowed_sitecustomize()
