"""--follow on tfdbg folders that are written in pieces."""

import json
import signal
import subprocess
from collections.abc import Iterator
from math import inf, nan
from pathlib import Path

from harness import Case
from writer import constants, run_folder, write_files


def step(faulty: bool = False) -> dict[str, bytes]:
    run = constants(mask=[0.0, -inf], x=[1.0, -1.0 if faulty else 1.0])
    run.node("masked", "AddV2", ["x", "mask"], [1.0, -inf])
    run.node("weights", "Softmax", ["masked"], [1.0, 0.0])
    run.node("root", "Sqrt", ["x"], [1.0, nan if faulty else 1.0])
    return run.fetch("weights").fetch("root").files()


def in_pieces(folder: Path, files: dict[str, bytes]) -> Iterator[None]:
    """Write each file empty, then half, then whole, and yield after each."""
    for name, data in files.items():
        for length in (0, len(data) // 2, len(data)):
            write_files(folder, {name: data[:length]})
            yield


class Follow(Case):
    def setUp(self) -> None:
        super().setUp()
        self.root = self.fresh()
        self.root.mkdir()

    def follow(self, *commands: str) -> subprocess.Popen[bytes]:
        return self.start(self.root, *commands, flags=["--follow", "--json"])

    def test_check_waits_from_an_empty_folder_until_the_fault(self) -> None:
        checker, asker = self.follow("check"), self.follow()
        for number in range(4):
            for _ in in_pieces(run_folder(self.root, number), step(faulty=number == 2)):
                self.ask(asker, "runs")  # paces the writer
        check = json.loads(self.finish(checker, 1)[0])
        self.assertEqual((check["origin"]["name"], check["origin"]["run"], check["damaged"]), ("root:0", 2, 0))

    def test_a_fault_in_the_last_step_is_reported_once_the_writer_is_quiet(self) -> None:
        write_files(run_folder(self.root, 0), step(faulty=True))
        self.assertEqual(json.loads(self.finish(self.follow("check"), 1)[0])["origin"]["name"], "root:0")

    def test_a_half_written_mask_step_never_stops_it(self) -> None:
        files = list(step().items())
        waiting = []
        for count in range(1, len(files)):
            self.root = self.fresh()
            name, data = files[count]
            write_files(run_folder(self.root, 0), dict(files[:count]) | {name: data[:-3]})
            waiting.append((self.root, self.follow("check")))
        # One that starts later, and can only answer after the writer has gone quiet, shows that they all saw that.
        self.root = self.fresh()
        self.test_a_fault_in_the_last_step_is_reported_once_the_writer_is_quiet()
        for root, checker in waiting:
            self.assertIsNone(checker.poll())
            write_files(run_folder(root, 0), dict(files))
            write_files(run_folder(root, 1), step(faulty=True))
            write_files(run_folder(root, 2), step())
        for _, checker in waiting:
            check = json.loads(self.finish(checker, 1)[0])
            self.assertEqual((check["origin"]["name"], check["origin"]["run"], check["damaged"]), ("root:0", 1, 0))

    def test_a_file_that_is_being_written_is_no_damage_and_is_listed_once(self) -> None:
        asker = self.follow()
        for _ in in_pieces(run_folder(self.root, 0), step()):
            self.ask(asker, "lt -l")
            self.assertEqual(self.ask(asker, "problems")["damaged"], 0)
        self.assertEqual([tensor["neg_inf"] for tensor in self.ask(asker, "lt -l")["tensors"]], [1, 0, 1, 0, 0])
        self.assertEqual(self.ask(asker, "problems")["problems"], [])
        self.finish(asker)

    def test_an_interrupt_ends_the_wait(self) -> None:
        checker = self.follow("version", "check")
        assert checker.stdout
        checker.stdout.readline()
        checker.send_signal(signal.SIGINT)
        self.assertEqual(self.finish(checker, -signal.SIGINT), ("", ""))
