"""What the readers make of unusual records and files, as the commands show it."""

import json
from math import nan

from harness import FIXTURES, Case, names
from writer import EPOCH, Run, constants, device_folder, tensor_event, write_files, write_safetensors
from writer_tf2 import FileSet


class SessionDumps(Case):
    def test_a_summary_gives_the_same_figures_as_the_values(self):
        run = constants(x=[1.0, 5.0, nan])
        values, summary = (self.answer(self.write(run, summaries=flag), "trend x")["points"] for flag in (False, True))
        for figure in ("size", "nan", "min", "max", "mean", "std"):
            self.assertEqual(summary[0][figure], values[0][figure], figure)

    def test_a_count_of_no_nans_does_not_make_a_dump_clean(self):
        run = Run()
        run.node("x", "Const")
        run.count_nans("x", 0)
        self.assertEqual(self.answer(self.write(run), "check", status=2)["unknown"], 1)

    def test_the_summary_of_an_uninitialized_tensor_says_so(self):
        event = tensor_event([0.0] * 12, [12], "float64")
        dump = write_files(self.fresh(), {f"{device_folder(0)}/w_0_DebugNumericSummary_{EPOCH}": event})
        self.assertIn("uninitialized", self.text(dump, "pt w"))

    def test_two_dumps_of_one_microsecond_are_both_read(self):
        stem = f"{device_folder(0)}/x_0_DebugIdentity_{EPOCH}"
        files = {stem: tensor_event([1.0], [1], "float32"), f"{stem}-1": tensor_event([2.0], [1], "float32")}
        self.assertEqual(self.answer(write_files(self.fresh(), files), "pt x -n 1")["values"], [2.0])

    def test_more_values_than_the_shape_holds_are_damage(self):
        run = Run()
        run.node("x", "Const", [], [1.0, nan], shape=[1])
        self.assert_refused(self.write(run), "pt x", "8 bytes for 1 values")


class DebugEvents(Case):
    def test_a_producer_is_found_though_tensor_ids_do_not_rise(self):
        ops = FileSet()
        ops.eager("Fill", 9)
        ops.eager("Log", 5, inputs=[9], bad=True)
        ops.eager("Neg", 10, inputs=[5], bad=True)
        path = self.answer(ops.write(self.fresh()), "why eager/Neg")["path"]
        self.assertEqual(names(path), ["eager/Log:0", "eager/Neg:0"])

    def test_without_a_graph_the_clock_links_bad_values_only_within_a_step(self):
        steps = FileSet()
        steps.step(a=True, b=True)
        steps.step(a=False, b=True)
        paths = [names(why["path"]) for why in self.answers(steps.write(self.fresh()), "why b -n 0", "why b -n 1")]
        self.assertEqual(paths, [["a:0", "b:0"], ["b:0"]])

    def test_a_line_of_source_leads_to_its_first_bad_dump(self):
        ops = self.answer(FIXTURES / "tf2/nan_health", "ps train.py")["ops"]
        (log,) = (op for op in ops if (op["line"], op["op"]) == (20, "Log"))
        self.assertEqual((log["bad"], log["tensor"]["run"]), (True, 3))


class TensorFiles(Case):
    def test_numbered_files_that_share_few_names_are_not_runs(self):
        for number, letters in enumerate(["abcd", "aefg"]):
            write_safetensors(self.folder / f"parts/part{number}.safetensors", dict.fromkeys(letters, [1.0]))
        self.assertEqual(len(self.answer(self.folder / "parts", "lt")["tensors"]), 8)

    def test_an_index_cannot_lead_out_of_its_folder_by_a_detour(self):
        write_safetensors(self.folder / "outside.safetensors", {"w": [1.0]})
        (self.folder / "model/inner").mkdir(parents=True)
        index = self.folder / "model/model.safetensors.index.json"
        index.write_text(json.dumps({"weight_map": {"w": "inner/../../outside.safetensors"}}))
        self.assert_refused(index, "lt", "names no file in the index's folder")
