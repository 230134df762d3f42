"""Values in a held job, against the same in a file."""

import subprocess
import time

from bench import duration, row

JOB = "import torch\nlayer = torch.nn.Linear(16384, 16384, bias=False)\nwhile True: layer(torch.ones(1, 16384))"


class Typed:
    """A command to time in a program that stays. `version` marks the end of its answer."""

    def __init__(self, process, command):
        self.process, self.command = process, command

    def seconds(self):
        start = time.perf_counter()
        print(self.command, "version", sep="\n", file=self.process.stdin, flush=True)
        next(line for line in self.process.stdout if line.startswith("tensordbg"))
        return time.perf_counter() - start


@row
def weight(bench):
    def start(*words):
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        return bench.cleanup.enter_context(subprocess.Popen([bench.binary, *words], **pipes))

    saved = bench.scratch / "weight.npy"
    held = start("debug", "-o", bench.scratch / "trace", "--", bench.python("torch"), "-c", JOB)
    Typed(held, f"run\npt weight -w {saved}").seconds()
    opened = start(saved)
    for command in "pt weight", "eval np.max(`weight`)":
        live, stored = bench.medians(Typed(held, command), Typed(opened, command))
        work = f"`{command.replace('`', '')}`, 1 GiB in a held job"
        bench.report(work, f"{duration(live)}; from a file {duration(stored)}")
