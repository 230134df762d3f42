"""--ui_type=readline: editing, completion and history at the prompt."""

import unittest

from terminal import Terminal, TerminalTest


class Prompt(TerminalTest):
    def test_a_line_is_edited_completed_recalled_and_cleared(self):
        terminal = Terminal(self.size, ["--demo", "--ui_type=readline"])
        self.addCleanup(terminal.close)
        terminal.see("^tensordbg>")
        terminal.send("xpt")
        terminal.press("C-a", "DC", "End")
        terminal.run(" norm/si\t")
        terminal.see(r'^Tensor "norm/size:0')
        terminal.send("nonsense")
        terminal.see("^tensordbg> nonsense")  # the terminal discards what is unread at Ctrl-C
        terminal.press("C-c")
        terminal.see(r"nonsense.*\ntensordbg>")
        terminal.press("Up", "C-w")
        terminal.run("0[1]")
        terminal.see(r'^Tensor "norm/size:0.*\[1\]')
        terminal.press("C-d")
        terminal.see_restored(0)
        self.assertNotIn("nonsense", (terminal.home / ".local/state/tensordbg/history").read_text())


if __name__ == "__main__":
    unittest.main()
