"""Records a PyTorch or JAX program for tensordbg, the terminal debugger for tensors.

`tensordbg record -- python train.py` needs none of this. It is for notebooks, and for parts of a program.
"""

from tensordbg.api import record, step, tap
from tensordbg.options import HarmFound

__all__ = ["HarmFound", "record", "step", "tap"]
