"""Records examples/train.py into data/pytorch-demo, with nothing of this machine in it. Needs `pip install . torch`."""

import os
import shutil
import sys
import threading
from pathlib import Path
from unittest import mock

import tensordbg
import torch  # noqa: F401 - recording begins with the framework loaded

data = Path(__file__).resolve().parent
demo = data / "pytorch-demo"
shutil.rmtree(demo, ignore_errors=True)
os.chdir(data.parent / "examples")
# Run as the top frame of a thread, the example has no frame of this file above it.
code = compile(Path("train.py").read_text(), "train.py", "exec")
with (
    mock.patch("socket.gethostname", return_value="demo"),
    mock.patch("os.getcwd", return_value="."),
    mock.patch.object(sys, "orig_argv", ["python", "train.py"]),
    tensordbg.record(demo, keep_going=True),
):
    thread = threading.Thread(target=exec, args=(code, {}))
    thread.start()
    thread.join()
(process,) = (path for path in demo.iterdir() if path.is_dir())
process.rename(demo / "demo-1-0")
