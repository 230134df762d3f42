"""A chain of 100,000 nodes, on a stack far too small for any recursion over it."""

import resource
import signal
from math import nan

from harness import Case, limited, names
from writer import constants

LENGTH = 100_000
LAST = f"n{LENGTH}"
SMALL_STACK = limited(resource.RLIMIT_STACK, 1 << 20)


class DeepGraph(Case):
    def test_no_command_recurses_along_the_chain(self) -> None:
        run = constants(x=[-1.0])
        run.node("n0", "Sqrt", ["x"], [nan])
        # The first stretch is recorded, and the rest only at its end, which keeps the files few.
        recorded = [*range(1, 3000), LENGTH]
        for i in range(1, LENGTH + 1):
            run.node(f"n{i}", "Neg", [f"n{i - 1}"])
        for i in reversed(recorded):
            run.record(f"n{i}", [nan])
        dump = self.write(run.fetch(LAST))
        commands = ["why", f"why {LAST}", f"li -r -d {2 * LENGTH} {LAST}", f"lo -r -d {2 * LENGTH} x"]
        why, traced, inputs, outputs = self.answers(dump, *commands, **SMALL_STACK)
        self.assertEqual(names(why["path"]), [f"n{i}:0" for i in [0, *recorded]])
        self.assertEqual(traced["path"], why["path"])
        self.assertEqual((inputs["inputs"][-1]["node"], inputs["inputs"][-1]["depth"]), ("x", LENGTH + 1))
        self.assertEqual(outputs["recipients"][-1]["node"], LAST)

        # As text the tree takes gigabytes of indentation, so it must stream.
        process = self.start(dump, commands[2], **SMALL_STACK)
        assert process.stdout
        self.assertIn(f"(1000) n{LENGTH - 1000}\n".encode(), process.stdout.read(8 << 20))
        process.stdout.close()
        self.assertEqual(process.wait(), -signal.SIGPIPE)
