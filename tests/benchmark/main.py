"""Measure tensordbg against its targets. The status is 1 if one is missed."""

import argparse
import fnmatch
import importlib
import os
import sys
import tempfile
from pathlib import Path

from bench import ROOT, ROWS, Bench, Skip


def parse_options():
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="a group (layouts), a row (layouts.write) or a pattern")
    parser.add_argument("--list", action="store_true", help="name the rows, and measure nothing")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/tensordbg")
    parser.add_argument("--data", type=Path, default=ROOT / "build-benchmark", help="where the data is made and kept")
    parser.add_argument(
        "--peer",
        metavar="PYTHON",
        action="append",
        default=[],
        help="a Python with NumPy, PyTorch, gguf or TensorFlow; may be repeated. A row without its peer is skipped",
    )
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()

    for module in sorted(Path(__file__).parent.glob("rows_*.py")):
        importlib.import_module(module.stem)
    chosen = set() if options.rows else set(ROWS)
    for wanted in options.rows:
        found = fnmatch.filter(ROWS, wanted) + fnmatch.filter(ROWS, f"{wanted}.*")
        chosen.update(found or parser.error(f'no row matches "{wanted}"; see --list'))
    options.rows = [name for name in ROWS if name in chosen]
    return options


def main():
    options = parse_options()
    if options.list:
        print(*options.rows, sep="\n")
        return 0
    print("| Row | Work | Measured | Target | Holds |", "|---" * 5 + "|", sep="\n")
    missed = False
    for name in options.rows:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ |= {"XDG_CONFIG_HOME": scratch, "XDG_STATE_HOME": scratch, "TERM": "xterm-256color"}
            bench = Bench(name, options, Path(scratch))
            try:
                with bench.cleanup:
                    ROWS[name](bench)
            except Skip as reason:
                print(f"| {name} | skipped: {reason} | - | - | - |", flush=True)
            missed |= bench.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
