"""`tensordbg debug` on the full screen, with a real PyTorch job."""

import os
import signal
import sys
from pathlib import Path

from harness import BINARY, ROOT
from test_debug import JOB, line_of

sys.path.append(str(ROOT / "tests" / "terminal"))
sys.argv.insert(1, BINARY)  # the module takes it from there
from terminal import Terminal, TerminalTest  # noqa: E402


class Screen(TerminalTest):
    def debug(self, *quirks, size=(150, 40)):
        self.folder = self.scratch()
        terminal = Terminal(size, ["debug", "-o", "trace", "--", sys.executable, JOB, *quirks], cwd=self.folder)
        self.addCleanup(terminal.close)
        terminal.see(r"\A.*(starting|held before its first step)")
        return terminal

    def leave(self, terminal, status):
        terminal.press("F10")
        terminal.see(f"status {status}$")
        (terminal.home / "errors").write_text("")
        terminal.see_restored(status)

    def test_keys_and_clicks_step_break_and_continue_to_the_harm(self):
        terminal = self.debug("nan")
        terminal.see("F5 continue  F6 run  F7 step  F8 module  F9 break")
        terminal.press("F8")
        terminal.see(r"\A.*held in step 0 at first/addmm:0")
        terminal.see(r"out first/addmm:0 +float32 5x6, ok(.*\n)+.*L\d+ +> +hidden = ")
        terminal.click(f"L{line_of('SCALED')} ")
        terminal.see(rf"\*L{line_of('SCALED')} ")
        terminal.press("F5")
        terminal.see(r"\A.*at abs:0 \(breakpoint 1\)")
        terminal.click(r"^(>) +abs:0")
        terminal.see(r"Breakpoint 2 at \^abs:0\$")
        terminal.see(r"^>\* +abs:0")
        terminal.run("delete 1")
        terminal.press("F5")
        terminal.see(r"\A.*held in step 1 at abs:0 \(breakpoint 2\)")
        terminal.see(r"^>\* +abs:0")
        terminal.press("F9", "F6")
        terminal.see(r"\A.*held after step 1")
        terminal.press("F5")
        terminal.see(r"\A.*held in step 3 \(harm\)")
        terminal.see("Cause +log of a negative number")
        terminal.run("pt turned")
        terminal.see(r"\[2\., 5\.\]\]")
        self.assertNotIn('"weight"', terminal.screen())
        self.leave(terminal, 1)

    def test_ctrl_c_holds_the_job_and_a_crash_leaves_its_traceback_escaped(self):
        terminal = self.debug("stall", "crash", size=(80, 24))
        terminal.run("continue")
        terminal.poll((self.folder / "stalled0").exists, "the job to stall")
        terminal.see(r"\A.*running at step 2")
        terminal.press("C-c")
        terminal.see(r"\A.*held in step 2 \(interrupt\)")
        terminal.see(f"L{line_of('STALL')} +>")
        (self.folder / "go").touch()
        terminal.press("F5")
        terminal.see(r"\A.*ended with status 1")
        terminal.see(r"ValueError: a \\x1b\[31mbad batch")
        self.leave(terminal, 1)

    def test_a_signal_restores_the_terminal_and_ends_the_job(self):
        terminal = self.debug()
        terminal.see(r"\A.*held before its first step")
        keeper = Path(f"/proc/{terminal.pid}/task/{terminal.pid}/children").read_text().strip()
        os.kill(terminal.pid, signal.SIGTERM)
        terminal.see_restored(143)
        terminal.poll(lambda: not Path(f"/proc/{keeper}/cwd").exists(), "the job to end")
