"""Whole screens, against the text in screens/. `UPDATE_SCREENS=1 scripts/test terminal_screens` rewrites it."""

import unittest

from terminal import FIXTURES, TerminalTest

WIDE, NARROW = (150, 40), (80, 24)
DATA = FIXTURES.parents[1] / "data"  # paths show in the title, so they are given from a folder


class Screens(TerminalTest):
    def test_the_demo_opens_on_its_fault(self):
        self.open("demo", cwd=DATA, size=WIDE).see_screen("demo_wide")
        self.open("demo", cwd=DATA, size=NARROW).see_screen("demo_narrow")

    def test_pages_fit_a_narrow_terminal(self):
        term = self.open("demo", cwd=DATA, size=NARROW)
        for name, command in [("why", "why"), ("tensor", "pt norm/unit:0"), ("walk", "walk norm/unit")]:
            term.run(command)
            term.see_screen(f"{name}_narrow")


if __name__ == "__main__":
    unittest.main()
