"""Usage: run.py LIBRARY NAME[.CLASS[.TEST]]. Runs test_NAME.py in TENSORDBG_PYTHON, with the package on its path."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
HERE = Path(__file__).resolve().parent

if not os.environ.get("TENSORDBG_PYTHON"):
    print("Set TENSORDBG_PYTHON to a Python with PyTorch and JAX, as scripts/test does")
    sys.exit(SKIPPED)
with tempfile.TemporaryDirectory() as site:
    package = shutil.copytree(HERE.parents[1] / "src/recorder/tensordbg", Path(site, "tensordbg"))
    shutil.copy(sys.argv[1], package)
    path = os.pathsep.join([site, str(HERE), str(HERE.parent / "commands")])
    env = os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1", "TENSORDBG_TRACEBACKS": "1"}
    words = [os.environ["TENSORDBG_PYTHON"], "-B", "-m", "unittest", f"test_{sys.argv[2]}"]
    sys.exit(subprocess.run(words, env=env, cwd=site).returncode)
