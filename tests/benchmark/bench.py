"""What a row of the benchmark is written with.

A row is a function in a module rows_GROUP.py, marked with @row. It takes a Bench, asks it for data and for things to
time, and reports lines of the table. Data is made with the standard library alone.
"""

import contextlib
import functools
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MEMORY_LIMIT_MIB = 64
LONGEST_REPEATING = 20  # seconds; slow peers get fewer rounds
ROWS = {}

# Times the code once for each line of its input, so that imports are paid once and never counted.
PEER_LOOP = """
import os, sys, time
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
setup, code, *paths = sys.argv[1:]
exec(setup)
for _ in sys.stdin:
    start = time.perf_counter()
    exec(code)
    print(time.perf_counter() - start, flush=True)
"""


class Skip(Exception):
    """The row cannot be measured here. The message says what is missing."""


def row(function):
    ROWS[f"{function.__module__.removeprefix('rows_')}.{function.__name__}"] = function
    return function


def duration(seconds):
    return f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


@functools.cache
def has_modules(python, modules):
    code = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
    return subprocess.run([python, "-c", code, *modules]).returncode == 0


class Program:
    """A command line to time."""

    def __init__(self, label, words, status=0):
        self.label, self.words, self.status = label, [str(word) for word in words], status

    def run(self, *before, stdout=subprocess.DEVNULL):
        done = subprocess.run([*before, *self.words], stdout=stdout, stderr=subprocess.PIPE, text=True)
        if done.returncode != self.status:
            sys.exit(f"{self.words[:6]} ended with status {done.returncode}: {done.stderr}")
        return done

    def seconds(self):
        start = time.perf_counter()
        self.run()
        return time.perf_counter() - start

    def peak_mib(self):
        # GNU time, since a child of this process would be charged with Python's own memory.
        if not shutil.which("time"):
            raise Skip("GNU time is not installed")
        return int(self.run("time", "-f", "%M").stderr.split()[-1]) / 1024


class Peer:
    """Python code to time, in a process that stays."""

    def __init__(self, label, process):
        self.label, self.process = label, process

    def seconds(self):
        print(file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline() or sys.exit(f"{self.label} failed"))


class Bench:
    def __init__(self, name, options, scratch):
        self.name, self.options = name, options
        self.binary = options.binary.resolve()
        self.scratch = scratch  # an empty folder, which is removed after the row
        self.cleanup = contextlib.ExitStack()
        self.missed = False

    def data(self, make, *arguments):
        """The folder that make(bench, folder, *arguments) fills. It is made once, and kept between runs."""
        folder = self.options.data.resolve() / "-".join([make.__name__, *map(str, arguments)])
        if not folder.exists():
            print(f"Making {folder}", file=sys.stderr)
            part = folder.with_name(folder.name + ".part")
            shutil.rmtree(part, ignore_errors=True)
            part.mkdir(parents=True)
            make(self, part, *arguments)
            subprocess.run(["sync", "-f", part], check=True)  # or writing back would disturb the timings
            part.rename(folder)
        return folder

    def command(self, path, *commands, status=0, flags=(), label=""):
        words = [word for command in commands for word in ("-c", command)]
        return Program(label, [self.binary, *flags, *words, path], status)

    def python(self, *modules):
        """The first Python that has the modules."""
        for python in [*self.options.peer, sys.executable]:
            if has_modules(python, modules):
                return python
        raise Skip(f"no --peer has {' and '.join(modules)}")

    def peer(self, label, modules, setup, code, *paths):
        """`setup` runs once and is not timed. Both see the list `paths`."""
        words = [self.python(*modules), "-c", PEER_LOOP, setup, code, *paths]
        process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return Peer(label, self.cleanup.enter_context(process))

    def medians(self, *timed):
        """Taken in turns, after one round that warms the cache."""
        deadline, rounds = time.monotonic() + LONGEST_REPEATING, []
        while len(rounds) <= self.options.repeats and (len(rounds) < 2 or time.monotonic() < deadline):
            rounds.append([each.seconds() for each in timed])
        return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]

    def report(self, work, measured, target="-", holds=None):
        self.missed |= holds is False
        verdict = {True: "yes", False: "NO", None: "-"}[holds]
        print(f"| {self.name} | {work} | {measured} | {target} | {verdict} |", flush=True)

    def within(self, work, seconds, limit):
        self.report(work, duration(seconds), f"{limit * 1000:g} ms", seconds <= limit)

    def ratio(self, work, ours, baseline, *, at_most=None, faster=None, memory_mib=MEMORY_LIMIT_MIB):
        """`ours` takes `at_most` times as long as the baseline, or is `faster` times faster; and fits the memory."""
        own, base = self.medians(ours, baseline)
        memory = ours.peak_mib()
        if faster:
            ratio, target, holds = f"{base / own:.1f} x faster than", f"{faster:g} x faster", base / own >= faster
        else:
            ratio, target, holds = f"{own / base:.2f} x", f"{at_most:g} x", own / base <= at_most
        measured = f"{duration(own)}, {memory:.0f} MiB: {ratio} {baseline.label} ({duration(base)})"
        self.report(work, measured, target, holds and memory <= memory_mib)


def files_in(*folders):
    return [path for folder in folders for path in folder.rglob("*") if path.is_file()]


def cat(*folders):
    return Program("cat", ["cat", *files_in(*folders)])


def find(folder):
    return Program("find", ["find", folder, "-type", "f", "-printf", "%s"])
