"""Settings and history: where they live, and that they survive damage and one another."""

import os
import pty
import subprocess
from pathlib import Path

from harness import Case, names
from writer import constants


class Stored(Case):
    def setUp(self) -> None:
        super().setUp()
        self.dump = self.write(constants(small=[1.0], large=[99.0]))
        self.settings = self.home / ".config/tensordbg/settings"
        self.history = self.home / ".local/state/tensordbg/history"

    def put(self, path: Path, data: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    def depth(self) -> str:
        return self.answer(self.dump, "config show")["settings"][0]["value"]

    def type_in(self, *commands: str) -> subprocess.Popen[bytes]:
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        process = self.start(self.dump, flags=["--ui_type=readline"], stdin=terminal)
        os.close(terminal)
        os.write(keyboard, "\n".join([*commands, "quit\n"]).encode())
        return process

    def test_reading_and_scripts_leave_the_home_empty(self) -> None:
        self.text(self.dump, "config show", "lt")
        self.text(self.dump, script=b"lt\n")
        self.assertEqual(os.listdir(self.home), [])

    def test_a_comment_may_follow_a_value(self):
        lines = "version = 1 # of this file\ngraph_recursion_depth = 7\t# it's deep\nfilter big = max > 50 #large\n"
        self.put(self.settings, lines.encode())
        self.assertEqual(self.call(self.dump, "lt")[1], "")
        self.assertEqual(self.depth(), "7")
        self.assertEqual(names(self.answer(self.dump, "lt -f big")["tensors"]), ["large:0"])

    def test_a_quoted_hash_is_no_comment(self):
        self.put(self.settings, b"filter odd = name == 'a #b' # rare\n")
        self.assertIn({"key": "odd", "value": "name == 'a #b'"}, self.answer(self.dump, "filter")["filters"])

    def test_a_setting_persists_with_a_version(self) -> None:
        self.text(self.dump, "config set graph_recursion_depth 7")
        self.assertEqual(self.settings.read_text(), "version = 1\ngraph_recursion_depth = 7\n")
        self.assertEqual(self.depth(), "7")

    def test_the_xdg_folders_are_used_if_they_are_absolute(self) -> None:
        self.env |= {"XDG_CONFIG_HOME": str(self.folder / "config"), "XDG_STATE_HOME": str(self.folder / "state")}
        self.finish(self.type_in("config set mouse_mode off"))
        self.assertIn("mouse_mode = off", (self.folder / "config/tensordbg/settings").read_text())
        self.assertIn("mouse_mode off", (self.folder / "state/tensordbg/history").read_text())
        self.assertEqual(os.listdir(self.home), [])
        self.env["XDG_CONFIG_HOME"] = "relative"
        self.text(self.dump, "config set mouse_mode off")
        self.assertTrue(self.settings.exists())

    def test_settings_read_the_same_however_they_were_saved_and_keep_their_comments(self) -> None:
        self.put(self.settings, b"\xef\xbb\xbf# mine\r\n\r\nversion = 1\r\n  graph_recursion_depth=3  \r\n")
        self.assertEqual(self.call(self.dump, "config set mouse_mode off")[1], "")
        self.assertEqual(self.depth(), "3")
        self.assertIn("# mine\n", self.settings.read_text())

    def test_damaged_or_newer_settings_warn_and_are_left_alone(self) -> None:
        for data in (b"\0\xff\1", b"graph_recursion_depth 3\n", b"version = 2\ngraph_recursion_depth = 3\n"):
            self.put(self.settings, data)
            self.assertIn(f"warning: {self.settings}", self.call(self.dump, "lt")[1])
            self.call(self.dump, "config set graph_recursion_depth 4")
            self.assertEqual(self.settings.read_bytes(), data)
            self.assertEqual(self.depth(), "20")

    def test_instances_at_once_lose_none_of_one_anothers_changes(self) -> None:
        batches = [[f"filter add f{i}_{k} max > {k}" for k in range(4)] for i in range(3)]
        for process in [self.type_in(*batch) for batch in batches]:
            self.finish(process)
        self.assertEqual(self.settings.read_text().count("\nfilter f"), 12)
        self.assertCountEqual(
            [line for line in self.history.read_text().split("\n") if "max" in line], sum(batches, [])
        )

    def test_a_stored_filter_serves_later_sessions_until_it_is_removed(self) -> None:
        self.text(self.dump, "filter add big max > 50")
        self.assertEqual(names(self.answer(self.dump, "lt -f big")["tensors"]), ["large:0"])
        self.text(self.dump, "filter remove big")
        self.assert_refused(self.dump, "lt -f big", "big")

    def test_the_history_grows_over_sessions_and_keeps_the_latest(self) -> None:
        self.finish(self.type_in("lt", "lt", "nonsense"))
        self.assertEqual(self.history.read_text(), "# tensordbg history, version 1\nlt\nnonsense\nquit\n")
        self.put(self.history, self.history.read_bytes() + b"".join(b"pt %d\n" % i for i in range(1500)))
        self.finish(self.type_in("runs"))
        lines = self.history.read_text().splitlines()
        self.assertEqual((len(lines), lines[-3:]), (1001, ["pt 1499", "runs", "quit"]))

    def test_a_damaged_history_warns_and_is_left_alone(self) -> None:
        self.put(self.history, b"something else\n")
        out, errors = self.finish(self.type_in("lt"))
        self.assertIn("large:0", out)
        self.assertIn("left alone", errors)
        self.assertEqual(self.history.read_bytes(), b"something else\n")
