"""Each view, in a narrow terminal with one pane and in a wide one with two."""

import json
import struct
import unittest

from terminal import FIXTURES, TerminalTest, write_npy

NAN = struct.pack("<f", float("nan"))


class Wide(TerminalTest):
    def test_the_title_names_the_fault_and_a_click_explains_it(self):
        term = self.open_list()
        term.see(r"NaN from norm/unit:0 \(RealDiv\)")
        term.see(r"attention/mask:0 +Const +6x6 +15 -inf")
        term.click(r"why\?")
        term.see(r"Cause +0/0")
        term.click(r"  (loss:0) +Mean +1 nan *[┃│]?$")
        term.see('Tensor "loss:0')

    def test_arrows_walk_the_list_and_open_the_selection(self):
        term = self.open_list()
        term.press("Down", "Down", "Down", "Down", "Down", "Up")
        term.see(r"^> attention/scores:0")
        term.press("Right")
        term.see('Tensor "attention/scores:0')
        term.press("Right")
        term.see(r"^ \[0, 1\] = ")
        term.press("Down")
        term.see(r"^ \[0, 5\] = ")
        term.press("Left", "End")
        term.see_no(r"^> attention/scores:0")
        term.press("Home")
        term.see(r"^> attention/mask:0")

    def test_the_menu_acts_on_the_selection(self):
        term = self.open_list()
        term.run("pt norm/unit:0")
        term.see('Tensor "norm/unit:0')
        term.click("node_info")
        term.see("Node norm/unit")
        term.click(r"\[Sqrt\] (norm/size)")
        term.see("Node norm/size")
        term.click("print_tensor")
        term.see('Tensor "norm/size:0')
        term.click(r" (list_outputs|lo) ")
        term.see('Recipients of node "norm/size"')
        term.press("M-Left")
        term.see('Tensor "norm/size:0')
        term.click("^ < (>)")
        term.see("Recipients of node")

    def test_a_search_highlights_and_steps_through_matches(self):
        term = self.open_list()
        term.run("pt norm/unit:0")
        term.run("/nan")
        term.see(r"\[1, 0\] = nan +match 1")
        term.see(r"\x1b\[(43|48;5;221)mnan", styled=True)
        term.press("F3", "F3", "S-F3")
        term.see(r"\[1, 1\] = nan +match 2")
        term.run("/absent")
        term.see("No match for /absent")

    def test_a_match_among_the_elided_values_opens_the_whole_tensor_there(self):
        path = write_npy(self.scratch() / "big.npy", (3000, 3000), {1234 * 3000 + 567: struct.pack("<f", 4.25)})
        term = self.open(path)
        term.press("Enter")
        term.see(r"\.\.\.,")
        term.run(r"/4\.25")
        term.see(r"\[1234, 567\] = 4\.25")
        term.see(r" 4\.25,")
        term.resize(61, 17)
        term.see(r"^.{0,58} 4\.25,")
        term.see(r"\[1234, 567\] = 4\.25")

    def test_the_cursor_follows_clicks_and_the_links_in_the_head(self):
        term = self.open_list()
        term.run("pt attention/mask:0")
        term.see(r"^ \[0, 0\] = 0\.0")
        term.click(r"\[  0\.,   0\.,   0\., (-inf)")
        term.press("F4")
        term.see(r"\[2, 3\] = -inf +0xff800000")
        term.click("@inf < (>)")
        term.see(r"\[2, 4\] = -inf")

    def test_a_heatmap_zooms_in_on_one_nan_down_to_its_value(self):
        path = write_npy(self.scratch() / "big.npy", (150, 900), {123 * 900 + 456: NAN})
        term = self.open(path)
        term.run("heatmap")
        for cell in (r"of \d+x\d\d values", "is one value"):
            term.see(cell)
            term.click(r"^ *\d+ [·]*(NN)")
        term.see("Grid of big")
        term.see(r"\[123, 456\] = nan")

    def test_the_grid_steps_through_planes_and_keeps_its_headings(self):
        path = write_npy(self.scratch() / "cube.npy", (3, 200, 50), {(200 + 199) * 50 + 49: struct.pack("<f", 7.5)})
        term = self.open(path)
        term.run("grid cube")
        term.see(r"\[0, rows, columns\]")
        term.press("F6", "End", *["Right"] * 49)
        term.see(r"\[1, 199, 49\] = 7\.5")
        term.see(r" 48 +49\b")
        term.press("F8")
        term.see(r"\[1, columns, rows\]")

    def test_histogram_switches_to_log_bins(self):
        term = self.open_list()
        term.run("histogram norm/unit:0")
        term.see(r"nan +4 █")
        term.click("values +(log)")
        term.see("24 magnitudes")

    def test_walk_follows_edges_and_shows_values(self):
        term = self.open_list()
        term.run("walk norm/unit")
        term.see("┏ norm/unit ")
        term.press("Left")
        term.see(r"^ dense/output:0, run 0")
        term.press("Down")
        term.see("float32 6x1")
        term.press("Left")
        term.see("┌ norm/total ")
        term.press("Right")
        term.see("┌ norm/size ")
        term.click("▶ (norm/unit)")
        term.see("┏ norm/unit ")
        term.press("Enter")
        term.see('Tensor "norm/unit:0')

    def test_a_tree_folds_and_a_repeat_leads_to_its_place(self):
        term = self.open_list()
        term.run("li -r norm/unit")
        term.see(r"\^ \(\d\) dense/output .*\(repeated\)")
        term.press("Left")
        term.see(r"\+ \(1\) dense/output")
        term.see_no("attention/gated  Mul")
        term.click(r"\(repeated\)")
        term.press("Right")
        term.see("attention/gated  Mul")

    def test_the_list_folds_by_scope_and_sorts_by_a_click(self):
        term = self.open_list()
        term.press("F7")
        term.see(r"- attention \(6\) +15 -inf")
        term.press("Left")
        term.see(r"^> \+ attention \(6\)")
        term.press("F6")
        term.see("run 1 ")
        term.see(r"^> \+ attention \(6\)")
        term.click(r"\+ (attention)")
        term.see(r"^ +mask:0 +Const")
        term.run("lt --run 0 --fold auto")
        term.see("run 0 ")
        term.click("Health")
        term.see(r"Health \^")
        term.press("Home")
        term.see(r"^> norm/unit:0")

    def test_the_list_folds_by_loop_turn(self):
        term = self.open_list(FIXTURES / "tf2/control_flow")
        term.run("lt --fold turn")
        term.see(r"\+ turn 3 \(\d+\)")

    def test_the_selection_stays_across_runs(self):
        term = self.open_list()
        term.run("pt dense/kernel:0")
        term.see('Tensor "dense/kernel:0')
        term.press("F6")
        term.see(r"^> dense/kernel:0 .* nan")
        term.see(r"run 1 \(2 runs\)")

    def test_a_diff_row_opens_both_values_and_their_error(self):
        term = self.open_list()
        term.run("diff --run 1")
        term.click(r"First to differ: (\S)")
        term.see(r"> \[.*worst")
        term.click("heatmap")
        term.see("Heatmap of the error of")

    def test_why_leads_to_the_source_line(self):
        term = self.open(FIXTURES / "tf2/nan_full")
        term.run("why")
        term.click("train.py:20")
        term.see(r"L20 .*tf.math.log")
        term.see(r"Log +Log +4 -inf")

    def test_f1_shows_the_keys_of_the_view_at_hand(self):
        term = self.open_list()
        term.run("grid norm/unit:0")
        term.see("Grid of")
        term.press("F1")
        term.see("Keys in the grid view")
        term.see("F8 +choose the axis of the rows")

    def test_the_finder_opens_a_name_by_its_letters(self):
        term = self.open_list()
        term.press("C-t")
        term.send("nrmunit")
        term.see(r"^> norm/unit:0 *$")
        term.press("Enter")
        term.see('Tensor "norm/unit:0')

    def test_two_thousand_long_completions_scroll(self):
        names = [f"{'long_scope/' * 20}{number:04}" for number in range(2000)]
        entry = {"dtype": "F32", "shape": [0], "data_offsets": [0, 0]}
        header = json.dumps(dict.fromkeys(names, entry)).encode()
        path = self.scratch() / "many.safetensors"
        path.write_bytes(struct.pack("<Q", len(header)) + header)
        term = self.open(path)
        term.send("print_t\tlo\t")
        term.see("2000 of 2000")
        term.press("PageDown", "PageDown", "Down")
        term.see(r"^> long_scope.*/0028")
        term.press("Enter", "Enter")
        term.see(r"shape: \(0,\)")
        term.see(r"/0028( |$)")


class Narrow(Wide):
    size = (80, 24)


if __name__ == "__main__":
    unittest.main()
