"""How the screen treats the terminal and its user: leaving, signals, pastes, errors, sizes and long jobs."""

import os
import random
import re
import shutil
import signal
import struct
import unittest
from pathlib import Path

from terminal import FIXTURES, TerminalTest, write_npy


class Manners(TerminalTest):
    def test_every_way_out_restores_the_terminal(self):
        for keys in (["F10"], ["C-d"], ["q", "Enter"], ["C-c"]):
            with self.subTest(keys):
                term = self.open_list()
                term.see(r"why\?")
                term.press(*keys)
                if keys == ["C-c"]:
                    term.poll(lambda t=term: "status" in t.screen() or t.press("C-c"), "Ctrl-C to quit")
                term.see_restored(0)

    def test_a_signal_restores_the_terminal(self):
        for number in (signal.SIGTERM, signal.SIGHUP):
            with self.subTest(number):
                term = self.open_list()
                os.kill(term.pid, number)
                term.see_restored(128 + number)

    def test_ctrl_z_gives_the_shell_back_and_fg_the_screen(self):
        term = self.open_list()
        term.press("C-z")
        term.see("Stopped")
        self.assertEqual([term.flag("alternate_on"), term.flag("mouse_any_flag")], ["0", "0"])
        term.run("fg")
        term.see(r"^> attention/mask:0")
        term.click("node_info")
        term.see("Node attention/mask")

    def test_an_error_is_one_line_and_the_screen_carries_on(self):
        term = self.open_list()
        term.run("pt norm/unti:0")
        term.see('no tensor "norm/unti:0" in the dump; did you mean "norm/unit:0"')
        term.press("Down", "Down")
        term.see(r"^> all_axes:0")
        term.see('Tensor "all_axes:0')

    def test_quick_clicks_count_and_the_wheel_scrolls_the_pane_under_it(self):
        term = self.open_list(size=(300, 20))
        term.send("\x1b[<0;5;6M\x1b[<0;5;6m\x1b[<0;52;2M\x1b[<0;52;2m")
        term.see("Node all_axes")
        for _ in range(9):
            term.mouse(65, 280, 10)
        term.see_no("Node all_axes")
        term.see(r"^> all_axes:0")

    def test_pasted_text_never_runs(self):
        term = self.open_list()
        term.send("\x1b[200~quit\rquit\n\x1b[201~")
        term.see("tensordbg> quit quit")

    def test_history_is_browsed_by_prefix_and_outlives_the_program(self):
        term = self.open_list()
        for line in ("pt loss:0", "ni loss", "quit"):
            term.run(line)
        term.see("status 0")
        term.start(["--demo"])
        term.see(r"^> +\S")
        term.press("p", "Up")
        term.see("tensordbg> pt loss:0")
        term.press("C-u", "C-r", "n", "i", "Enter")
        term.see("Node loss")

    def test_copy_reaches_the_clipboard(self):
        term = self.open_list()
        term.run("copy name")
        term.see("Copied attention/mask:0")
        self.assertEqual(term.tmux("show-buffer"), "attention/mask:0")

    def test_ctrl_c_stops_a_long_job_and_keeps_the_page(self):
        term = self.open(write_npy(self.scratch() / "vast.npy", (1 << 17, 1 << 17), {}))
        term.press("Enter")
        term.see(r"^ \[0, 0\]")
        term.run(r"/7\.5")
        term.see(r"searching.*Ctrl-C cancels")
        term.press("C-c")
        term.see("Cancelled")
        term.press("Right")
        term.see(r"^ \[0, 1\] = 0\.0")
        term.press("F10")
        term.see_restored(0)

    def test_an_idle_screen_does_not_wake(self):
        term = self.open_list()
        term.see(r"why\?")

        def rests():
            status = Path(f"/proc/{term.pid}/status")
            counts = set()
            for _ in range(60):
                term.screen()
                counts.add(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status.read_text(), re.M)[1])
            return len(counts) == 1

        term.poll(rests, "the program to sleep")

    def test_it_draws_under_other_terminals_and_in_the_c_locale(self):
        for name in ("xterm-256color", "screen-256color", "tmux-256color", "vt100", "no-such-terminal"):
            with self.subTest(name):
                term = self.open_list(env={"TERM": name, "LC_ALL": "C", "NO_COLOR": "1"})
                term.run("heatmap norm/unit:0")
                term.see("NNNNNNNN")
                self.assertTrue(term.screen().isascii())
                self.assertNotRegex(term.screen(styled=True), r"\x1b\[(\d+;)*3[0-8][;m]")
                term.press("Escape", "End", "Home")
                term.see(r"^> attention/mask:0")

    def test_names_stay_text_and_wide_ones_line_up(self):
        folder = self.scratch()
        for name in ("a\x1b]0;title\x07", "b漢字漢字", "c" * 150 + "_end"):
            write_npy(folder / f"{name}.npy", (2,), {0: struct.pack("<f", 1.5)})
        term = self.open(folder)
        term.see(r"^> a\\x1b\]0;title\\x07")
        term.see(r"1\.5")
        plain = term.see(r"^  c+~_end +2 +ok")[0]
        self.assertEqual(len(term.see(r"^  b漢字漢字 +2 +ok")[0]) + 4, len(plain))
        self.assertNotEqual(term.flag("pane_title"), "title")

    def test_a_followed_dump_grows_without_moving_the_selection(self):
        folder, source = self.scratch(), FIXTURES / "tf2/nan_health"
        shutil.copytree(source, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        folder.chmod(0o700)
        traces = next(folder.glob("*.graph_execution_traces"))
        whole = traces.read_bytes()
        traces.write_bytes(whole[:3001])
        term = self.open_list("--follow", folder)
        term.press("Down", "Down")
        term.see("so far")
        selected = term.see(r"^  \S.*\n  \S.*\n  \S.*\n(> \S+)")[1]
        with traces.open("ab") as file:
            file.write(whole[3001:])
        term.see(r"-inf from Log:0 \(Log\)")
        term.see("^" + re.escape(selected))
        term.see_no("problem")

    def test_random_keys_clicks_and_resizes_do_no_harm(self):
        keys = "Up Down Down Left Right Enter Tab Escape Home End PageUp PageDown S-Left S-Right M-Left M-Right"
        keys = (keys + " F1 F2 F3 S-F3 F4 F5 F6 F7 F8 F9 S-F4 C-Left C-Right C-t C-r C-p C-w BSpace l / @").split()
        commands = (
            "why|map|check|grid|heatmap|histogram|walk|trend|diff --run 1|li -c -r loss|lo -r attention/mask|/nan"
        )
        commands += "|/0|@max|@[1, 1]|lt -l|lt -f has_nan|eval `loss:0` * 2|pt norm/unit:0[::-1] -s|runs|help|copy page"
        for seed, arguments in enumerate((["--demo"], [FIXTURES / "tf2/nan_full"])):
            chance, term = random.Random(seed), self.open(*arguments)
            for _ in range(int(os.environ.get("MONKEY_STEPS", "400"))):
                kind = chance.random()
                if kind < 0.55:
                    term.tmux("send-keys", *chance.choices(keys, k=3))
                elif kind < 0.8:
                    term.mouse(chance.choice([0, 0, 0, 32, 64, 65, 66]), chance.randint(1, 120), chance.randint(1, 30))
                elif kind < 0.93:
                    term.send("\x07\x05\x15" + chance.choice(commands.split("|")) + "\r")
                else:
                    term.resize(chance.choice([1, 3, 9, 40, 80, 100, 150]), chance.choice([1, 2, 4, 7, 24, 40]))
            term.resize(100, 30)
            term.wait_for_size(100, 30)  # or the shell would redraw its prompt over the status
            term.press("C-g", "F10")
            term.see_restored(0)


if __name__ == "__main__":
    unittest.main()
