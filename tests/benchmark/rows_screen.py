"""How soon the full screen answers, and what it costs while it waits."""

import statistics
import time

from bench import row
from dumps import deep, heavy, huge, many, many_devices, repeated_traces, traces
from rows_layouts import deflated
from screen import END, HOME, PAGE_DOWN, Screen

FRAME = 0.016
CTRL_U = b"\x15"


def time_to_first_tensors(bench, dump):
    with Screen(bench, dump) as screen:
        return screen.until(b"Health") - screen.started


@row
def start(bench):
    for make in (many, heavy, huge, deep, traces):
        times = [time_to_first_tensors(bench, bench.data(make)) for _ in range(bench.options.repeats)]
        bench.within(f"the first screen with tensors, {make.__name__}", statistics.median(times), 0.1)


@row
def values(bench):
    with Screen(bench, bench.data(huge)) as screen:
        screen.until(b"why?")
        bench.within("`pt -a`, huge", screen.time(b"pt -a big:0\r", b"[0, 0] = "), 1)
        bench.within("then `@nan`", screen.time(b"@nan\r", b"12345"), 1)
        screen.settle(0.2)
        bench.within("the slowest of 63 keys in its values", screen.slowest_key(), FRAME)
        screen.time(b"/7{12}\r", b"cancels")
        bench.within("Ctrl-C in a search", screen.time(b"\x03", b"elled"), 0.1)


@row
def tree(bench):
    with Screen(bench, bench.data(deep)) as screen:
        screen.settle(0.5)
        bench.within("`li -c -r train`, deep", screen.time(b"li -c -r train\r", b"Depth limit"), 1)


@row
def long_list(bench):
    with Screen(bench, bench.data(repeated_traces, 6)) as screen:
        screen.until(b"why?")
        screen.time(b"lt --all --fold none\r")
        screen.settle(1)
        bench.within("the slowest of 63 keys in a list of 1.1 million rows", screen.slowest_key(), FRAME)


@row
def slow_source(bench):
    """Letters typed after each move show whether the screen's thread is free while the values are fetched."""
    with Screen(bench, bench.data(deflated) / "fortran.npz") as screen:
        screen.until(b"Health")
        times = []
        for keys in [b"", b"pt -a w\r", END, HOME, *[PAGE_DOWN] * 4]:
            times.append(screen.time(keys + b"#", b"#"))
            for letter in (b"&", b"#") * 15:
                times.append(screen.time(letter, letter))
                time.sleep(0.01)
            screen.time(CTRL_U)
            screen.settle(0.3)
        bench.within("the slowest key while a deflated Fortran array is read", max(times), FRAME)


@row
def idle(bench):
    with Screen(bench, "--follow", bench.data(many_devices, 2)) as screen:
        screen.until(b"Health")
        screen.settle(3)
        start, used = time.perf_counter(), screen.cpu_seconds()
        time.sleep(8)
        share = (screen.cpu_seconds() - used) / (time.perf_counter() - start)
        bench.report("`--follow` on 128,000 tensors that do not change", f"{share:.1%} of a core", "3%", share <= 0.03)
