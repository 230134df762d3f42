"""Seeing a whole job: how the screen opens, the map, the divider, and what long names and headings become."""

import math
import re
import struct
import subprocess
import unittest

from jobs import Process, add_step, write_checkpoint, write_job
from terminal import TerminalTest, write_npy

HEADING = r"│ \S+ from layers.1.mlp/addmm:0"


class Opening(TerminalTest):
    def followed_job(self):
        process = Process(self.scratch() / "job")
        add_step(process, 1, ops=True)
        process.end_step()
        term = self.open("--follow", process.folder.parent)
        term.see("so far")
        return term, process

    def overflow(self, process):
        process.harm("loss", add_step(process, math.inf, ops=True))
        process.end_step()
        process.end("harm")

    def test_it_moves_to_a_fault_once_that_is_known(self):
        term, process = self.followed_job()
        self.overflow(process)
        term.see(HEADING)
        term.see(r"^> +addmm:0 .* 1 inf")

    def test_after_a_key_it_stays_where_it_is(self):
        term, process = self.followed_job()
        term.press("Down")
        selected = term.see(r"^(> +output)")[1]
        self.overflow(process)
        term.see(r"why\?")
        term.send("x")
        term.see("tensordbg> x")
        self.assertIn(selected, term.screen())
        self.assertNotRegex(term.screen(), HEADING)

    def test_a_followed_map_grows_and_keeps_its_folds(self):
        term, process = self.followed_job()
        term.run("map")
        term.see("step 0 *$")
        term.press("Down", "F9")
        term.see(r"^>\+ layers ")
        self.overflow(process)
        term.see(r"^>\+ layers +▁+ I+ ")


class Map(TerminalTest):
    def setUp(self):
        self.term = self.open(write_job(self.scratch() / "job"))
        self.term.run("map")
        self.term.see(r"^ layers.1.mlp, steps? .*199: inf")

    def test_enter_goes_to_the_op_in_that_step_and_escape_returns(self):
        self.term.press("Enter")
        self.term.see(r"step 199 \(200 steps\)")
        self.term.see('Tensor "layers.1.mlp/addmm:0')
        self.term.press("Escape")
        self.term.see(r"^ layers.1.mlp.*199: inf")

    def test_a_click_goes_to_a_step_without_ops(self):
        self.term.click(r"mlp +▁+(▂)")
        self.term.see('Tensor "layers.1.mlp/output')
        self.term.see(r"step 11\d \(200 steps\)")

    def test_zooming_keeps_the_cell_and_adds_no_pages(self):
        self.term.press("F8")
        self.term.see(r"step 150 ")
        self.term.press("Left")
        self.term.see(r"^ layers.1.mlp, step 198: 5\d{4}")
        self.term.press("F5")
        self.term.see(r"step 125 ")
        self.term.press("F7", "F4")
        self.term.see(r"\[weights\].*\n +step 0 ")
        self.term.press("M-Left")
        self.term.see_no("max ")

    def test_it_turns_to_the_ranks_of_a_step(self):
        folder = self.scratch()
        for rank in range(3):
            process = Process(folder, rank, 3)
            for step in range(2):
                add_step(process, 1000 if (rank, step) == (2, 1) else 1)
                process.end_step()
            process.end()
        term = self.open(folder)
        term.run("map")
        term.see("on rank 0")
        term.press("S-F4")
        term.see(r"in step 1 .*\n +rank 0 +1 +2")
        term.click(r"mlp +▁+ ▁+ (▇)")
        term.see(r"step 1 \(2 steps\), rank 2")


class Panes(TerminalTest):
    def divider(self, term):
        return term.where(r"^  Tensor .*?([│┃])")[0]

    def test_the_divider_moves_by_key_and_by_mouse(self):
        term = self.open(write_checkpoint(self.scratch() / "model.safetensors"))
        start = self.divider(term)
        term.press("C-Right", "C-Right", "C-Left")
        term.poll(lambda: self.divider(term) == start + 4, "the divider to move right")
        term.send(f"\x1b[<0;{start + 4};9M\x1b[<32;{start + 9};9M\x1b[<32;100;12M\x1b[<0;100;12m")
        term.poll(lambda: self.divider(term) == 100, "the divider to follow the mouse")

    def test_names_stay_apart_however_narrow_the_list(self):
        term = self.open(write_checkpoint(self.scratch() / "model.safetensors"), size=(100, 200))
        term.run("lt --fold none")
        for column in (50, 46, 42, 38, 34):
            term.poll(lambda at=column: self.divider(term) == at, "the divider to move")
            term.poll(lambda: len(set(re.findall(r"(?m)^[> ] (\S+) .* ok ", term.screen()))) == 193, "193 names")
            term.press("C-Left")

    def test_a_search_finds_whole_names_in_folded_branches(self):
        term = self.open(write_checkpoint(self.scratch() / "model.safetensors"))
        term.run(r"/layers\.2\d\.self_attn\.v")
        term.see(r"^> +v_proj.weight(.*\n)+ model.language_model.layers.20.self_attn.v_proj.weight +match 1")
        term.press("F3", "F3", "S-F3")
        term.see(r"layers.21.self_attn.v_proj.weight +match 2")

    def test_a_long_heading_wraps_and_the_cursor_still_finds_its_element(self):
        name = "_".join(f"word{number}" for number in range(20))
        term = self.open(write_npy(self.scratch() / f"{name}.npy", (2, 2), {3: struct.pack("<f", 4.5)}), size=(80, 24))
        term.press("Enter")
        term.see(r'^ Tensor "word0_\w+\n \w+_word19":')
        term.click(r"(4\.5)")
        term.see(r"\[1, 1\] = 4\.5")
        term.run("@[0, 1]")
        term.see(r"\[0, 1\] = 0")


class Colours(TerminalTest):
    def test_no_text_colour_is_too_pale_for_white_or_too_dark_for_black(self):
        term = self.open(write_job(self.scratch() / "job"), env={"TERM": "tmux-256color"})
        used = set()
        for command, shown in (("why", HEADING), ("map", "max "), ("walk", "┏"), ("runs", "Health")):
            term.run(command)
            term.see(shown)
            used |= set(map(int, re.findall(r"38;5;(\d+)", term.screen(styled=True))))
        self.assertGreater(len(used), 3)
        for number in used:
            light = luminance(number)
            self.assertGreater(min(1.05 / (light + 0.05), (light + 0.05) / 0.05), 2.9, number)

    def test_nan_is_red_in_direct_colour(self):
        if subprocess.run(["infocmp", "xterm-direct"], capture_output=True).returncode:
            self.skipTest("no terminfo entry for xterm-direct")
        self.open(env={"TERM": "xterm-direct"}).see(r"38;2;255;0;0m.{0,8}NaN", styled=True)


def luminance(number):
    """Of a colour in the 256-colour palette, as WCAG reckons it."""
    cube = [(0, 95, 135, 175, 215, 255)[(number - 16) // size % 6] for size in (36, 6, 1)]
    channels = [8 + 10 * (number - 232)] * 3 if number >= 232 else cube
    linear = [((channel / 255 + 0.055) / 1.055) ** 2.4 if channel else 0 for channel in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


if __name__ == "__main__":
    unittest.main()
