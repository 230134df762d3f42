"""What recording costs a training step. Each variant is a process of its own, and they step in turns."""

import os
import subprocess
from pathlib import Path

from bench import Peer, duration, row

TRAINING = Path(__file__).with_name("training.py")


def job(bench, size, label, peer=(), flags=None):
    python = bench.python(*(("jax", "flax", "optax") if size == "jax" else ("torch",)))
    record = [] if flags is None else [bench.binary, "record", *flags, "-o", bench.scratch / label, "--"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    process = subprocess.Popen(
        [*record, python, TRAINING, size, *peer], env=os.environ | {"OMP_NUM_THREADS": "1"}, **pipes
    )
    return Peer(label, bench.cleanup.enter_context(process))


def compare(bench, size, peers, variants):
    jobs = [job(bench, size, "plain"), *(job(bench, size, peer, [peer]) for peer in peers)]
    jobs += [job(bench, size, label, flags=flags) for label, flags, _ in variants]
    for each in jobs:  # all have started before any is timed
        each.seconds()
    plain, *others = bench.medians(*jobs)
    ratios = [seconds / plain for seconds in others]
    beside = ", ".join(f"{peer} {ratio:.2f} x" for peer, ratio in zip(peers, ratios, strict=False))
    for (label, _, limit), ratio in zip(variants, ratios[len(peers) :], strict=True):
        measured = f"{ratio:.2f} x a plain step ({duration(plain)}); {beside}"
        holds = ratio <= limit and ratio < min(ratios[: len(peers)])
        bench.report(f"`record`, {label}, {size}", measured, f"{limit:g} x", holds)


@row
def small(bench):
    compare(bench, "small", ["detect_anomaly", "DebugMode"], [("every op", [], 3.5), ("watch", ["--watch"], 1.1)])


@row
def medium(bench):
    compare(bench, "medium", ["detect_anomaly", "DebugMode"], [("every op", [], 1.2), ("watch", ["--watch"], 1.1)])


@row
def jax(bench):
    compare(bench, "jax", ["jax_debug_nans"], [("healthy", [], 1.2)])


@row
def memory(bench):
    process, peaks = job(bench, "small", "trace", flags=[]).process, []
    for steps in 1000, 9000:
        print(steps, file=process.stdin, flush=True)
        peaks.append(float(process.stdout.readline()))
    growth = peaks[1] - peaks[0]
    bench.report("`record`, memory from step 1,000 to 10,000", f"{growth:+.1f} MiB", "flat", growth < 4)
