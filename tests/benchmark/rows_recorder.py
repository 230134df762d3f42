"""What recording costs a training step. The variants take turns within one process, as processes differ by more."""

import os
import shutil
import subprocess
from pathlib import Path

from bench import ROOT, duration, row

TRAINING = Path(__file__).with_name("training.py")
PEERS = ["detect_anomaly", "DebugMode"]


def train(bench, size, *variants):
    python = bench.python(*(("jax", "flax", "optax") if size == "jax" else ("torch",)))
    package = shutil.copytree(ROOT / "src/recorder/tensordbg", bench.scratch / "tensordbg")
    shutil.copy(bench.binary.parent / "src/recorder/libsummary.so", package)
    env = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(bench.scratch)}
    done = subprocess.run([python, TRAINING, size, *variants], env=env, stdout=subprocess.PIPE, check=True)
    return list(map(float, done.stdout.split()))


def compare(bench, size, peers, limits, floors=()):
    variants = [*floors, *peers, *limits]
    plain, *others = train(bench, size, *variants)
    ratios = dict(zip(variants, others, strict=True))
    beside = ", ".join(f"{other} {ratios[other]:.2f} x" for other in [*floors, *peers])
    for variant, limit in limits.items():
        measured = f"{ratios[variant]:.2f} x a plain step ({duration(plain)}); {beside}"
        holds = ratios[variant] <= limit and all(ratios[variant] < ratios[peer] for peer in peers)
        bench.report(f"`record{' --watch' * (variant == 'watch')}`, {size}", measured, f"{limit:g} x", holds)


@row
def small(bench):
    compare(bench, "small", PEERS, {"record": 3.5, "watch": 1.1}, ["empty_mode"])


@row
def medium(bench):
    compare(bench, "medium", PEERS, {"record": 1.2, "watch": 1.1}, ["empty_mode"])


@row
def jax(bench):
    compare(bench, "jax", ["jax_debug_nans"], {"record": 1.2})


@row
def memory(bench):
    early, late = train(bench, "small", "memory")
    bench.report("`record`, memory from step 1,000 to 10,000", f"{late - early:+.1f} MiB", "flat", late - early < 4)
