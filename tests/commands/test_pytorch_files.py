"""Distributed checkpoints, sparse tensors, plain pickles, the old torch.save and torch.export."""

import shutil

from test_buried import ARRAYS, Files
from writer import write_safetensors
from writer_pickle import Call, Global, Storage, floats, legacy_torch, pickled, tensor, view

MATRIX = [0, 1, 0, 0, 0, 0, 0, "nan"]


class Distributed(Files):
    def setUp(self):
        super().setUp()
        self.copy = shutil.copytree(ARRAYS / "distributed", self.folder / "copy")

    def test_shards_are_put_together_and_other_items_are_read(self):
        self.assertEqual(self.values(self.copy), {"columns": [*range(9)], "rows": [*range(9)], "seen": ["nan"]})
        self.assertEqual(self.answer(self.copy, "pt columns[1:,1:]")["values"], [4, 5, 7, 8])
        self.assertRegex(self.text(self.copy, "run_info"), r"epoch\W+3")
        self.assertEqual(self.answer(self.copy, "check", status=1)["unknown"], 0)

    def test_checkpoints_in_step_folders_are_runs(self):
        for step in 10, 20:
            shutil.copytree(self.copy, self.folder / f"steps/step_{step}/model")
        self.assertEqual(self.answer("steps", "pt model/rows --run 1")["values"], [*range(9)])

    def test_a_missing_or_cut_data_file_is_damage(self):
        data = self.copy / "__1_0.distcp"
        data.write_bytes(data.read_bytes()[:100])
        self.assertIn("__1_0.distcp ends before its values", self.call(self.copy, "pt rows", status=2)[1])
        data.unlink()
        self.assertIn("__1_0.distcp: No such file", self.call(self.copy, "pt rows", status=2)[1])

    def test_bytes_after_the_last_chunk_are_unread(self):
        with open(self.copy / "__1_0.distcp", "ab") as file:
            file.write(b"more")
        self.assertIn(
            "__1_0.distcp does not account for 4 bytes", self.call(self.copy, "check --exclude seen", status=2)[0]
        )

    def test_data_files_stay_inside_the_folder(self):
        metadata = self.copy / ".metadata"
        shutil.copy(self.copy / "__1_0.distcp", self.folder / "_0.distcp")
        metadata.write_bytes(metadata.read_bytes().replace(b"__1_0.distcp", b"../_0.distcp"))
        self.assertIn("names no file in its folder", self.call(self.copy, "pt rows", status=2)[1])

    def test_data_files_of_safetensors_are_listed_one_by_one(self):
        for rank in 0, 1:
            write_safetensors(self.copy / f"__{rank}_0.distcp", {"rows": [rank]})
        self.assertEqual(self.values(self.copy), {"__0_0/rows": [0], "__1_0/rows": [1]})
        (self.copy / "__1_0.distcp").unlink()
        self.assertIn("__1_0.distcp: No such file", self.call(self.copy, "check", status=2)[1])

    def test_a_dtensor_is_its_ranks_part(self):
        self.assertEqual(self.values(ARRAYS / "dtensor.pt"), {"rows": [6, 7, 8]})
        self.assertIn("DTensor of shape (3, 3)", "".join(self.call(ARRAYS / "dtensor.pt", "pt rows")))
        self.text(ARRAYS / "dtensor.pt", "check")


class Others(Files):
    def test_sparse_tensors_are_dense_unless_they_are_huge(self):
        expected = {f"like.{layout}": MATRIX for layout in ("coo", "rows", "csr", "csc", "bsr", "bsc")}
        expected |= {"batch": [*MATRIX, 0, 0, 1, 0, "nan", 0, 0, 0], "twice": [0, 5]}
        expected |= {"huge.indices": [5], "huge.values": ["nan"]}
        expected |= {"nested": [0, 0, 1], "nested.sizes": [1, 2], "nested.strides": [1, 1], "nested.offsets": [0, 1]}
        self.assertEqual(self.values(ARRAYS / "sparse.pt"), expected)

    def test_plain_pickles_hold_arrays_and_tensors(self):
        expected = {"turned": [0, 1, 2, 6, 7, 8, 3, 4, 5, 9, 10, 11], "tensor": [4, 5], "masked": [1, "nan"]}
        for protocol in 2, 5:
            self.assertEqual(self.values(ARRAYS / f"plain{protocol}.pkl"), expected)

    def test_joblib_is_refused_by_its_name(self):
        wrapper = pickled(Call(Global("joblib.numpy_pickle", "NumpyArrayWrapper")), 2)[:-1]
        self.assert_refused(self.put("a.pkl", wrapper + b"\xff" * 8 + b"."), "lt", "a.pkl", "joblib.load")

    def test_the_old_format_has_views_and_python_2s_ordered_dicts(self):
        shared = Storage(floats(range(6)))
        pairs = [["b", view(shared, [2], 3)], ["a", tensor([9])], ["all", view(shared, [2, 3])]]
        data = legacy_torch(Call(Global("collections", "OrderedDict"), (pairs,)))
        self.assertEqual(self.values(self.put("old", data)), {"b": [3, 4], "a": [9], "all": [*range(6)]})
        out, errors = self.call(self.put("cut", data[:-1]), "pt b", "pt a", status=2)
        self.assertIn("3., 4.", out)
        self.assertIn("a: cut short", errors)

    def test_an_exported_program_has_weights_constants_and_inputs(self):
        expected = {"0.weight": [1, "nan"], "scale": [1, 2], "data/sample_inputs/model/0.0": [0, 1]}
        self.assertEqual(self.values(ARRAYS / "exported.pt2"), expected)
