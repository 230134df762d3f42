"""Files are whole or absent, and a reader or a disk that gives up ends the program cleanly."""

import os
import resource
import signal
import struct
import unittest

from harness import SANITIZED, Case, limited
from writer import constants, write_npy


class Output(Case):
    def setUp(self) -> None:
        super().setUp()
        self.dump = self.write(constants(x=[float(i) for i in range(3000)]))
        self.out = self.folder / "out"
        self.out.mkdir()

    def test_a_redirect_holds_what_would_be_printed(self) -> None:
        for flags in ([], ["--json"]):
            self.assertEqual(self.text(self.dump, "pt -a x > 'out/a b'", flags=flags), "")
            self.assertEqual((self.out / "a b").read_text(), self.text(self.dump, "pt -a x", flags=flags))

    def test_a_comparison_or_a_search_never_redirects(self) -> None:
        self.assertEqual(self.answer(self.dump, "eval `x:0`[:3] > 1")["values"], [False, False, True])
        self.text(self.dump, "pt x", "/a > b", status=1)
        self.assertCountEqual(os.listdir(self.folder), ["home", "out", self.dump.name])

    def test_a_slice_is_saved_as_npy(self) -> None:
        self.text(self.dump, "pt x:0[9:3:-2] -w out/x.npy")
        data = (self.out / "x.npy").read_bytes()
        self.assertRegex(data, rb"(?s)^\x93NUMPY.*'<f4'.*'shape': \(3,\)")
        self.assertEqual(data[-13:], b"\n" + struct.pack("<3f", 9, 7, 5))

    def test_a_name_that_ends_in_csv_gets_csv(self):
        cube = write_npy(self.folder / "cube.npy", [0.1, -2, float("nan"), float("-inf"), 1e-20, 6], [3, 1, 2])
        self.text(cube, "pt cube -w out/all.csv", "pt cube[:,0,1] -w out/column.CSV", "eval `cube`[0] > 0 -w out/b.csv")
        self.assertEqual((self.out / "all.csv").read_text(), "0.1,-2.0\nnan,-inf\n1e-20,6.0\n")
        self.assertEqual((self.out / "column.CSV").read_text(), "-2.0\n-inf\n6.0\n")
        self.assertEqual((self.out / "b.csv").read_text(), "1,0\n")
        self.text(self.dump, "pt x -w out/long.csv")
        self.assertEqual([float(line) for line in (self.out / "long.csv").read_text().split()], list(range(3000)))

    def test_text_in_csv_stays_text(self):
        words = ["007", 'a,"b"\n', "=1+1", "é"]
        header = b"{'descr': '<U8', 'fortran_order': False, 'shape': (2, 2)}"
        values = "".join(word.ljust(8, "\0") for word in words).encode("utf-32-le")
        (self.folder / "words.npy").write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + values)
        self.text("words.npy", "pt words -w out/words.csv")
        self.assertEqual((self.out / "words.csv").read_bytes().decode(), '"007","a,""b""\n"\n"\'=1+1","é"\n')

    def test_two_quick_signals_leave_no_file(self):
        huge = write_npy(self.folder / "huge.npy", [], [1 << 30])
        for second in (signal.SIGINT, signal.SIGTERM):
            process = self.start(huge, "pt huge -w out/new")
            self.wait_for(lambda: os.listdir(self.out))
            while process.poll() is None:
                process.send_signal(signal.SIGINT)
                process.send_signal(second)
            self.assertEqual(os.listdir(self.out), [])

    def test_a_full_disk_leaves_the_old_file(self) -> None:
        (self.out / "kept").write_text("old")
        for command in ("pt -a x > out/kept", "pt x -w out/kept", "pt x -w out/new"):
            self.assert_refused(self.dump, command, "cannot write", **limited(resource.RLIMIT_FSIZE, 1000))
            self.assertEqual(os.listdir(self.out), ["kept"])
            self.assertEqual((self.out / "kept").read_text(), "old")

    def test_a_signal_leaves_no_file(self) -> None:
        huge = write_npy(self.folder / "huge.npy", [], [1 << 30])
        for number, command in [(signal.SIGINT, "pt huge -w out/new"), (signal.SIGTERM, "pt -a huge > out/new")]:
            process = self.start(huge, command)
            self.wait_for(lambda: os.listdir(self.out))
            process.send_signal(number)
            self.finish(process, -number)
            self.assertEqual(os.listdir(self.out), [])

    def test_nothing_is_written_inside_the_dump(self) -> None:
        before = sorted(self.dump.rglob("*"))
        (self.folder / "alias").symlink_to(self.dump)
        for path in (self.dump / "new", "alias/new", f"out/../{self.dump.name}/new", before[-1]):
            for command in (f"lt > {path}", f"pt x -w {path}"):
                self.assert_refused(self.dump, command, "inside the dump")
        self.assertEqual(sorted(self.dump.rglob("*")), before)

    def test_nothing_is_written_inside_the_other_dump_of_a_diff(self) -> None:
        other = self.write(constants(x=[1.0]))
        self.assert_refused(self.dump, f"diff {other} > {other}/report", "inside the dump")

    def test_a_missing_folder_is_named(self) -> None:
        self.assert_refused(self.dump, "lt > nowhere/list", "nowhere/list")

    def test_a_closed_pipe_ends_it_silently(self) -> None:
        reader, writer = os.pipe()
        os.close(reader)
        process = self.start(self.dump, "lt", "lt > out/later", stdout=writer)
        os.close(writer)
        self.assertEqual(self.finish(process, -signal.SIGPIPE), ("", ""))
        self.assertEqual(os.listdir(self.out), [])

    def test_a_full_standard_output_is_an_error(self) -> None:
        with open("/dev/full", "wb") as full:
            self.assert_refused(self.dump, "lt", "No space left", stdout=full)


@unittest.skipIf(SANITIZED, "the sanitizers reserve terabytes of addresses")
class LittleMemory(Case):
    LIMIT = limited(resource.RLIMIT_AS, 200 << 20)

    def test_a_tensor_larger_than_memory_is_shown_measured_and_compared(self) -> None:
        huge = write_npy(self.folder / "huge.npy", [], [1 << 13, 1 << 13])
        text = self.text(huge, "pt huge", "check", "heatmap huge", f"diff {huge}", **self.LIMIT)
        self.assertIn("shape=(8192, 8192)", text)
        self.assertIn("No NaN or infinity", text)
        self.assert_refused(huge, "eval np.sort(`huge`, axis=None)", "eval_memory_limit", **self.LIMIT)

    def test_what_is_past_a_limit_is_refused(self) -> None:
        run = constants(x=[1.0])
        run.node("ranked", "Const", [], [1.0], shape=[1] * 1000)
        run.node("boastful", "Const", [], [1.0], shape=[1 << 40])
        dump = self.write(run)
        self.assert_refused(dump, "pt ranked", "64", **self.LIMIT)
        self.assert_refused(dump, "pt boastful", "boastful", **self.LIMIT)
        self.assert_refused(dump, "eval " + "(" * 20000 + "1" + ")" * 20000, "100", **self.LIMIT)
        self.assert_refused(dump, "pt " + "x" * 100000, "65536", **self.LIMIT)
