"""Traces of ten million ops, and of 1,024 ranks."""

import statistics

from bench import Program, duration, row
from recordings import long_job, wide_job
from screen import Screen

MEMORY_MIB = 256


def bounded(bench, work, program, limit):
    (seconds,), memory = bench.medians(program), program.peak_mib()
    measured, holds = f"{duration(seconds)}, {memory:.0f} MiB", seconds <= limit and memory <= MEMORY_MIB
    bench.report(work, measured, f"{limit} s, {MEMORY_MIB} MiB", holds)


def time_to_first_tensors(bench, trace):
    with Screen(bench, trace) as screen:
        return screen.until(b"Health") - screen.started


@row
def long(bench):
    trace = bench.data(long_job, 10_000)
    times = [time_to_first_tensors(bench, trace) for _ in range(bench.options.repeats)]
    bench.within("the first screen, ten million ops", statistics.median(times), 0.2)
    bounded(bench, "`why`, ten million ops", bench.command(trace, "why"), 2)
    bounded(bench, "`trend` of a weight, 10,000 steps", bench.command(trace, "trend layers.3.weight0"), 2)


@row
def wide(bench):
    check = bench.command(bench.data(wide_job, 1024, 100), "check", status=1)
    few_files = Program("", ["prlimit", "--nofile=1024", *check.words], status=1)
    bounded(bench, "`check`, 1,024 ranks x 100 steps, 1,024 open files", few_files, 5)
