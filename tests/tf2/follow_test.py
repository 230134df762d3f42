#!/usr/bin/env python3
"""Follow a TensorFlow 2 dump from an empty folder while it is appended in odd-sized pieces.

Usage: follow_test.py BINARY
"""

import itertools
import json
import random
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

FIXTURE = Path(__file__).resolve().parents[1] / "fixtures" / "tf2" / "nan_health"
FIRST_BAD_STEP = 3
PATIENCE = 60  # seconds; reached only when a test fails


def records(data):
    """Yield the wall time and the end of each record."""
    end = 0
    while end < len(data):
        length, wall_time = struct.unpack_from("<Q5xd", data, end)
        end += 16 + length
        yield wall_time, end


class Writer:
    """Replays the fixture into a folder, each file at a pace of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.contents = {path.name: path.read_bytes() for path in sorted(FIXTURE.iterdir())}
        self.written = dict.fromkeys(self.contents, 0)
        self.random = random.Random(1)

    def end_of_step(self, step):
        executions = next(data for name, data in self.contents.items() if name.endswith(".execution"))
        starts_and_ends = itertools.pairwise([(0, 0), *records(executions)])
        calls = [when for (_, start), (when, end) in starts_and_ends if b"__inference_" in executions[start:end]]
        return calls[step]

    def write_until(self, wall_time, spill=0):
        """Append the records up to that time, and `spill` bytes of each file's next."""
        goals = {}
        for name, data in self.contents.items():
            whole = max((end for when, end in records(data) if when <= wall_time), default=0)
            goals[name] = min(whole + spill, len(data))
        while behind := [name for name in goals if self.written[name] < goals[name]]:
            for name in behind:
                start = self.written[name]
                self.written[name] = min(start + self.random.randrange(1, 1500, 2), goals[name])
                with (self.folder / name).open("ab") as file:
                    file.write(self.contents[name][start : self.written[name]])
            time.sleep(0.01)


class FollowCheck(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.writer = Writer(Path(folder.name))
        command = [BINARY, "--follow", "--json", "-c", "check", folder.name]
        self.check = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(self.check.communicate)
        self.addCleanup(self.check.kill)

    def test_check_waits_through_healthy_steps_and_then_names_the_op_and_its_line(self):
        self.writer.write_until(self.writer.end_of_step(FIRST_BAD_STEP - 1), spill=17)
        with self.assertRaises(subprocess.TimeoutExpired):
            self.check.wait(2)

        self.writer.write_until(self.writer.end_of_step(FIRST_BAD_STEP), spill=17)
        output, errors = self.check.communicate(timeout=PATIENCE)
        self.assertEqual(self.check.returncode, 1, errors)
        answer = json.loads(output)
        self.assertEqual(answer["damaged"], 0)
        self.assertEqual(answer["first"]["op"], "Log")
        self.assertEqual(answer["first"]["run"], FIRST_BAD_STEP)
        self.assertEqual(answer["first"]["source"], {"file": "train.py", "line": 20})


if __name__ == "__main__":
    BINARY = sys.argv.pop(1)
    unittest.main()
