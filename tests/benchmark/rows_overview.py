"""The screen on a trace of ten million ops in 10,000 steps."""

from bench import row
from recordings import long_job
from rows_screen import FRAME
from screen import DOWN, UP, Screen

LEFT, RIGHT, F5, F6, F9 = b"\x1b[D", b"\x1b[C", b"\x1b[15~", b"\x1b[17~", b"\x1b[20~"


@row
def keys(bench):
    trace = bench.data(long_job, 10_000)
    bench.command(trace, "map").run()  # warms the page cache, as for every other row
    with Screen(bench, trace) as screen:
        screen.until(b"why?")
        screen.settle(0.5)
        bench.within("the slowest of 63 keys in the list of a trace", screen.slowest_key(), FRAME)
        bench.within("the slowest of 20 changes of step", max(map(screen.time, [F5] * 10 + [F6] * 10)), FRAME)
        screen.time(b"walk layers.10.part0/mul_0:0\r", b"recipient")
        screen.settle(0.2)
        bench.within("the slowest of 60 keys in `walk`", max(map(screen.time, [LEFT, RIGHT, RIGHT] * 20)), FRAME)
        bench.within("`map` over 10,000 steps", screen.time(b"map\r", b"8000"), 0.5)
        screen.settle(0.2)
        bench.within("the slowest of 60 keys in it", max(map(screen.time, [LEFT, DOWN, F9, F9, UP] * 12)), FRAME)
