"""Commands on large TensorFlow dumps, against reading the files and against TensorFlow's own tools."""

import os
import subprocess
import sys

from bench import cat, duration, files_in, find, row
from dumps import heavy, heavy_copy, huge, many, runs, traces

FILTER = "lt -f has_inf_or_nan"


@row
def listing(bench):
    dump = bench.data(many)
    bench.ratio("`lt`, many", bench.command(dump, "lt"), find(dump), at_most=1.5)
    bench.ratio(f"`{FILTER}`, many", bench.command(dump, FILTER), find(dump), at_most=2.5)


@row
def health(bench):
    dump = bench.data(heavy)
    bench.ratio(f"`{FILTER}`, heavy", bench.command(dump, FILTER), cat(dump), at_most=1)


@row
def diff(bench):
    dump, copy = bench.data(heavy), bench.data(heavy_copy)
    bench.ratio("`diff` with a copy, heavy", bench.command(dump, f"diff {copy}"), cat(dump, copy), at_most=1.5)


@row
def values(bench):
    dump = bench.data(huge)
    bench.ratio("`pt`, huge", bench.command(dump, "pt big:0"), cat(dump), at_most=0.5)
    bench.ratio("`pt -s`, huge", bench.command(dump, "pt -s big:0"), cat(dump), at_most=3)


@row
def search(bench):
    setup = "from tensorflow.python.debug.cli import analyzer_cli as a, cli_config as c\n"
    setup += "from tensorflow.python.debug.lib.debug_data import DebugDumpDir"
    config = f"c.CLIConfig({str(bench.scratch / 'tfdbg')!r})"
    code = f"a.DebugAnalyzer(DebugDumpDir(paths[0], validate=False), {config})"
    code += ".print_tensor(['-a', 'layer9/act:0'], {'cols': 100})"
    dump = bench.data(heavy)
    ours = bench.command(dump, "pt layer9/act:0", r"/7{9}\d{3}", status=1)
    bench.ratio("a search in 2M values", ours, bench.peer("tfdbg", ["tensorflow"], setup, code, dump), faster=80)


@row
def records(bench):
    setup = "from tensorflow.python.debug.lib.debug_events_reader import DebugDataReader"
    dump = bench.data(traces)
    peer = bench.peer("DebugDataReader", ["tensorflow"], setup, "DebugDataReader(paths[0]).update()", dump)
    bench.ratio("`check`, traces", bench.command(dump, "check", status=1), peer, faster=30)


@row
def busy_cores(bench):
    """The margin is for noise, which busy cores make large."""
    dump = bench.data(runs, 300)
    for _ in os.sched_getaffinity(0):
        spinner = bench.cleanup.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
        bench.cleanup.callback(spinner.kill)
    alone = bench.command(dump, "check", status=1, flags=["--threads", "1"], label="one thread")
    bench.ratio("`check`, 300 small runs, every core busy", bench.command(dump, "check", status=1), alone, at_most=1.1)


@row
def cold(bench):
    """Drops only the pages of the dump's own files, so it needs no privileges."""
    dump, times = bench.data(heavy), []
    for program in (bench.command(dump, FILTER), cat(dump)):
        for path in files_in(dump):
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        times.append(duration(program.seconds()))
    bench.report(f"`{FILTER}`, heavy, once from a cold cache", f"{times[0]}; cat {times[1]}")
