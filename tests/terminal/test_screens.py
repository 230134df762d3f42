"""Whole screens, against the text in screens/. `UPDATE_SCREENS=1 scripts/test terminal_screens` rewrites it."""

import unittest

from jobs import write_checkpoint, write_job
from terminal import FIXTURES, TerminalTest

DATA = FIXTURES.parents[1] / "data"  # paths show in the title, so they are given from a folder


class Wide(TerminalTest):
    suffix = "wide"

    def see_pages(self, term, **commands):
        for name, command in commands.items():
            term.run(command)
            term.see_screen(f"{name}_{self.suffix}")

    def test_the_demo_opens_on_its_fault_and_shows_each_view(self):
        term = self.open("demo", cwd=DATA)
        term.see_screen(f"demo_{self.suffix}")
        self.see_pages(term, list="lt", walk="walk", tensor="pt norm/unit:0", grid="grid", runs="runs")
        self.see_pages(term, heatmap="heatmap dense/output:0", histogram="histogram", tree="li -r norm/unit")
        self.see_pages(term, trend="trend loss:0")

    def test_a_trace_is_mapped_and_walked(self):
        term = self.open("job", cwd=write_job(self.scratch() / "job").parent)
        term.see("from layers.1.mlp/addmm:0.*\n(.*\n)*.*from layers.1.mlp/addmm:0")
        self.see_pages(term, map="map", trace_walk="walk", trace_list="lt")

    def test_the_map_and_the_graph_read_in_ascii_without_colour(self):
        term = self.open("job", cwd=write_job(self.scratch() / "job").parent, env={"LC_ALL": "C", "NO_COLOR": "1"})
        term.see("from layers.1.mlp/addmm:0.*\n(.*\n)*.*from layers.1.mlp/addmm:0")
        self.see_pages(term, ascii_map="map", ascii_walk="walk")

    def test_a_checkpoint_is_a_tree_and_its_names_stay_apart_in_a_flat_list(self):
        term = self.open("model.safetensors", cwd=write_checkpoint(self.scratch() / "model.safetensors").parent)
        term.see_screen(f"checkpoint_{self.suffix}")
        self.see_pages(term, checkpoint_flat="lt -l --fold none")


class Narrow(Wide):
    size, suffix = (80, 24), "narrow"


if __name__ == "__main__":
    unittest.main()
