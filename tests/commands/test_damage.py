"""Damage fails a check, warnings do not, clutter is neither, and text from a dump stays text."""

import json
import os
import re
from math import nan
from pathlib import Path

from harness import Case, names
from writer import Run, constants, device_folder, tensor_event, write_files, write_runs


def healthy() -> Run:
    run = constants(x=[1.0, 2.0])
    run.node("scope/y", "Neg", ["x"], [-1.0, -2.0])
    return run.fetch("scope/y")


class Damage(Case):
    def setUp(self) -> None:
        super().setUp()
        self.dump = self.write(healthy())
        self.device = self.dump / device_folder(0)
        self.victim = next(self.device.glob("scope/y_*"))

    def assert_damaged(self, path: Path, cause: str = "") -> None:
        check = self.answer(self.dump, "check", status=2)
        self.assertEqual((check["tensors"], check["damaged"]), (2, 1))
        out = self.text(self.dump, "pt x", "problems")
        self.assertIn("array([1., 2.]", out)
        self.assertRegex(out, f"{re.escape(path.name)}.*{cause}")

    def test_a_file_cut_at_any_byte_is_damage(self) -> None:
        data, run = tensor_event([1.0, 2.0], [2], "float32"), healthy()
        cut = {f"{device_folder(0)}/cut{length}_0_DebugIdentity_1": data[:length] for length in range(len(data))}
        dump = write_files(self.fresh(), run.files() | cut)
        self.assertEqual(self.answer(dump, "check", status=2)["damaged"], len(data))

    def test_an_empty_file_is_named_with_its_cause(self) -> None:
        self.victim.write_bytes(b"")
        self.assert_damaged(self.victim, "empty")
        self.assert_refused(self.dump, "pt scope/y", self.victim.name, "empty")

    def test_a_fifo_in_place_of_a_tensor_does_not_block(self) -> None:
        self.victim.unlink()
        os.mkfifo(self.victim)
        self.assert_damaged(self.victim)

    def test_a_link_to_nothing_is_damage(self) -> None:
        self.victim.unlink()
        self.victim.symlink_to("gone")
        self.assert_damaged(self.victim, "No such file")

    def test_a_file_that_vanishes_after_indexing_is_damage(self) -> None:
        process = self.start(self.dump, flags=["--json"])
        self.ask(process, "lt")
        self.victim.unlink()
        out, errors = self.finish(process, 2, b"check\n")
        self.assertEqual(json.loads(out)["damaged"], 1)
        self.assertIn(self.victim.name, errors)

    def test_a_cut_graph_is_damage(self) -> None:
        graph = next(self.device.glob("_tfdbg_graph_*"))
        graph.write_bytes(graph.read_bytes()[:-5])
        self.assert_damaged(graph)

    def test_a_finding_outranks_damage(self) -> None:
        self.victim.write_bytes(b"")
        write_files(self.device, {"z_0_DebugIdentity_1": tensor_event([nan], [1], "float32")})
        self.assertEqual(self.answer(self.dump, "check", status=1)["damaged"], 1)

    def test_a_damaged_dump_is_never_called_clean_or_equal(self) -> None:
        self.victim.write_bytes(b"")
        self.assertIn("Cannot tell", self.text(self.dump, "why"))
        self.text(self.write(healthy()), f"diff {self.dump}", status=2)

    def test_damage_in_a_later_run_counts(self) -> None:
        dump = write_runs(self.fresh(), [healthy(), healthy()])
        max(dump.rglob("x_0_*")).write_bytes(b"")
        self.assertEqual(self.answer(dump, "check", status=2)["damaged"], 1)
        self.assertEqual(self.answer(dump, "problems")["damaged"], 1)

    def test_clutter_is_passed_over(self) -> None:
        junk = [".DS_Store", "notes.txt", f"._{self.victim.name}", "._" + device_folder(0), "._tfdbg_graph_hash1_1"]
        for folder in (self.dump, self.device, self.victim.parent):
            write_files(folder, dict.fromkeys(junk, b"\0\5\x16\7"))
            os.mkfifo(folder / "pipe")
            (folder / "up").symlink_to("..")
            (folder / "itself").symlink_to("itself")
        moved = self.dump.rename(self.folder / "mes données 2")
        for path in (f"{moved}/", moved / device_folder(0)):
            listing, _, problems = self.answers(path, "lt", "check", "problems")
            self.assertEqual((names(listing["tensors"]), problems["problems"]), (["x:0", "scope/y:0"], []))

    def test_a_linked_scope_is_followed(self) -> None:
        (self.device / "scope").rename(self.folder / "elsewhere")
        (self.device / "scope").symlink_to(self.folder / "elsewhere")
        self.assertEqual(self.answer(self.dump, "pt scope/y")["values"], [-1, -2])


class Warnings(Case):
    def assert_warns(self, dump: Path, words: str) -> None:
        self.assertRegex(self.call(dump, "check")[1], rf"\Atensordbg: warning: .*{words}.*\n\Z")
        problems = self.answer(dump, "problems")
        self.assertEqual((problems["damaged"], problems["warnings"]), (0, 1))

    def test_a_missing_graph(self) -> None:
        self.assert_warns(self.write(healthy(), graph=False), "graph is missing")

    def test_a_node_that_the_graph_lacks(self) -> None:
        run = healthy()
        run.record("stray", [1.0])
        self.assert_warns(self.write(run), "stray:0.*not in the graph")

    def test_a_skewed_clock(self) -> None:
        run = healthy()
        run.records.reverse()
        self.assert_warns(self.write(run), "scope/y:0.*earlier than one of its inputs")

    def test_one_name_on_two_devices(self) -> None:
        run = healthy()
        run.node("x", "Const", [], [7.0], device=1)
        dump = self.write(run)
        self.assert_warns(dump, "same name")
        choices = self.answer(dump, "pt x:0", status=2)["choices"]
        self.assertCountEqual([self.answer(dump, f"pt {name}")["values"] for name in choices], [[1, 2], [7]])

    def test_equal_times_are_ordinary(self) -> None:
        files = {re.sub(r"\d\d$", "00", name): data for name, data in healthy().files().items()}
        self.assertEqual(self.call(write_files(self.fresh(), files), "check")[1], "")


class HostileText(Case):
    TEXT = "a\x1b]0;title\x07\x1b[2J\x9b\udcff\r\u202e'\" z"
    CONTROLS = "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]"

    def setUp(self) -> None:
        super().setUp()
        run = Run()
        run.node(self.TEXT, self.TEXT, [], [nan], attributes={self.TEXT: self.TEXT})
        run.node("user", "Neg", [self.TEXT], [nan], attributes={self.TEXT: self.TEXT})
        run.node("words", "Const", [], [self.TEXT], dtype="object")
        run.record(self.TEXT + "stray", [1.0])
        self.dump = run.write(self.folder / self.TEXT)

    def test_it_never_reaches_the_terminal_raw(self) -> None:
        commands = ["lt -l", "why", "check", "ni -a -d user", "li -r -t user", "walk user", "pt words", "grid words"]
        commands += ["problems", "runs", "run_info", "diff --run 0", f'pt "{self.TEXT[:-4]}"']
        for flags in ([], ["--json"], ["--color", "always"]):
            out, errors = self.call(self.dump, *commands, flags=flags, status=2)
            self.assertNotRegex(re.sub(r"\x1b\[[0-9;]*m", "", out + errors), self.CONTROLS)
            self.assertIn("title", out)
            self.assertIn("title", errors.splitlines()[-1])

    def test_json_gives_it_back_with_only_the_invalid_byte_changed(self) -> None:
        listing, words = self.answers(self.dump, "lt", "pt words")
        before, after = self.TEXT.split("\udcff")
        for text in (listing["tensors"][0]["node"], words["values"][0]):
            self.assertTrue(text.startswith(before) and text.endswith(after), repr(text))
