"""Expressions on 4096 x 4096 float32 values, against loading the file and computing the same."""

from bench import row
from rows_layouts import layouts


def against_peers(bench, expression, in_torch=None, **target):
    file = bench.data(layouts) / "base/plain/w.npy"
    ours, work = bench.command(file, f'eval "{expression.replace("(x", "(`w`")}"'), f"`eval`, `{expression}`"
    numpy = bench.peer("NumPy", ["numpy"], "import numpy as np", f"x = np.load(paths[0]); {expression}; del x", file)
    bench.ratio(work, ours, numpy, **target)
    if in_torch:
        code = f"torch.from_numpy(np.load(paths[0])).{in_torch}"
        bench.ratio(work, ours, bench.peer("PyTorch", ["torch"], "import numpy as np, torch", code, file), **target)


@row
def column_sums(bench):
    against_peers(bench, "np.sum(x, axis=0)", at_most=1.5)


@row
def column_spreads(bench):
    against_peers(bench, "np.std(x, axis=0)", "std(0)", faster=1)


@row
def norm(bench):
    against_peers(bench, "np.linalg.norm(x)", "norm()", faster=1)


@row
def percentiles(bench):
    against_peers(bench, "np.percentile(x, [1, 50, 99])", faster=1)
