"""Ten times the data may take twelve times as long, and 200 bytes for each added tensor."""

import json
import subprocess

from bench import duration, row
from dumps import many, many_devices, repeated_traces, runs, traces


def tensors_in(bench, dump):
    answer = subprocess.run(bench.command(dump, "check", flags=["--json"]).words, capture_output=True).stdout
    return json.loads(answer)["tensors"]


def grow(bench, command, status, *dumps):
    small, large = (bench.command(dump, command, status=status) for dump in dumps)
    times, counts = bench.medians(small, large), [tensors_in(bench, dump) for dump in dumps]
    factor, each = times[1] / times[0], (large.peak_mib() - small.peak_mib()) * 2**20 / (counts[1] - counts[0])
    bench.report(
        f"`{command}`, {counts[0]:,} to {counts[1]:,} tensors",
        f"{duration(times[0])} to {duration(times[1])}: {factor:.1f} x, {each:.0f} bytes each",
        "12 x, 200 bytes",
        factor <= 12 and each <= 200,
    )


@row
def tensors(bench):
    grow(bench, "lt -f has_inf_or_nan", 0, bench.data(many), bench.data(many_devices, 10))


@row
def records(bench):
    grow(bench, "check", 1, bench.data(traces), bench.data(repeated_traces, 10))


@row
def steps(bench):
    grow(bench, "check", 1, bench.data(runs, 100), bench.data(runs, 1000))
