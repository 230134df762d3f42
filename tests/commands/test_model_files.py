"""Model files from their real producers read as those producers' own loaders read them."""

import re
import struct

from harness import FIXTURES, Case, names

MODELS = FIXTURES / "models"


class Values(Case):
    def contents(self, path):
        listed = names(self.answer(path, "lt")["tensors"])
        answers = self.answers(path, *(f'pt "{name}"' for name in listed))
        return [(answer["name"], answer["shape"], answer["values"]) for answer in answers]

    def test_every_tensor_has_the_name_shape_and_values_that_its_loader_gives(self):
        expected = sorted((MODELS / "expected").iterdir())
        self.assertEqual(len(expected), 15)
        for twin in expected:
            with self.subTest(twin.stem):
                self.assertEqual(self.contents(MODELS / twin.stem), self.contents(twin))
                self.assertEqual(self.answer(MODELS / twin.stem, "check")["unknown"], 0)

    def test_narrow_dtypes_keep_their_names(self):
        for path, name, dtype in (
            ("flax.msgpack", "params.bf16", "bfloat16"),
            ("orbax_zarr3", "params.b", "bfloat16"),
            ("dtypes.onnx", "int4", "int4"),
            ("model.keras", "layers/dense/vars/0", "bfloat16"),
            ("chunked.h5", "plain/mask", "bool"),
            ("checkpoint", "f16", "float16"),
        ):
            self.assertEqual(self.answer(MODELS / path, f"pt {name}")["dtype"], dtype)

    def test_a_slice_may_cross_blocks_and_chunks(self):
        for path, command in (
            ("quantised.gguf", "pt Q4_K[:, 250:3:-37]"),
            ("orbax_zarr3", "pt params.w[8:12, 25:35:3]"),
            ("deep_tree", "pt grid[1::2, 2:]"),
            ("checkpoint", "pt sliced[:, 8260:8280]"),
        ):
            twin = MODELS / "expected" / f"{path}.npz"
            self.assertEqual(self.answer(MODELS / path, command)["values"], self.answer(twin, command)["values"])

    def test_any_file_of_a_model_opens_all_of_it(self):
        for path, count in (
            ("split/model-00001-of-00003.gguf", 3),
            ("split/model-00003-of-00003.gguf", 3),
            ("saved_model/saved_model.pb", 2),
            ("checkpoint/ckpt.index", 10),
            ("checkpoint/ckpt", 10),
            ("orbax/manifest.ocdbt", 3),
        ):
            self.assertEqual(self.answer(MODELS / path, "check")["tensors"], count)

    def test_a_compressed_dataset_is_read_across_its_slabs(self):
        for index, value in (("0, 70000", 1), ("2, 97151", 0), ("2, 97152", 2), ("2, -1", "nan")):
            self.assertEqual(self.answer(MODELS / "long.h5", f"pt wide[{index}]")["values"], [value])
        first = self.answer(MODELS / "long.h5", "check", status=1)["first"]
        self.assertEqual((first["nan"], first["zero"]), (1, 3 * 10**6 - 3))


class Descriptions(Case):
    def test_a_quantised_tensor_shows_its_stored_type(self):
        path = MODELS / "quantised.gguf"
        for tensor in self.answer(path, "lt")["tensors"]:
            self.assertEqual(tensor["stored_as"], tensor["name"])
        self.assertIn("stored as: Q6_K\n", self.text(path, "pt Q6_K[0, 0]"))
        self.assertRegex(self.text(path, "lt -l"), r"MXFP4 +2x32 ")

    def test_metadata_is_in_run_info(self):
        self.assertIn("llama.block_count: 3\n", self.text(MODELS / "quantised.gguf", "run_info"))
        self.assertIn("epoch: 3\n", self.text(MODELS / "flax.msgpack", "run_info"))
        self.assertIn("producer: test\n", self.text(MODELS / "graph.onnx", "run_info"))

    def test_a_keras_variable_names_its_layer(self):
        self.assertIn('"head"', self.answer(MODELS / "model.keras", "pt layers/dense/vars/0")["note"])


class TrainingFolders(Case):
    def test_deepspeeds_steps_keep_their_whole_names(self):
        for step in ("global_step1", "global_step2"):
            (self.folder / step).mkdir()
            for rank in (0, 1):
                (self.folder / step / f"rank{rank}.msgpack").write_bytes((MODELS / "flax.msgpack").read_bytes())
        self.assertIn("global_step2", self.text(self.folder, "runs"))
        self.assertIn("loss", names(self.answer(self.folder, "lt")["tensors"]))


class Graphs(Case):
    def edges(self, path, node, kind):
        return [(edge["node"], edge["slot"]) for edge in self.answer(path, f'ni "{node}"')[kind]]

    def test_onnx_nodes_are_joined_through_values_and_subgraphs(self):
        path, inner = MODELS / "graph.onnx", "/If/then_branch/"
        self.assertEqual(self.edges(path, "/fc/Gemm", "inputs"), [("x", 0), ("kernel:0", 0)])
        self.assertEqual(self.edges(path, f"{inner}sum", "inputs"), [("/Split", 1), (f"{inner}bias", 0)])
        self.assertEqual(self.edges(path, "/If", "control_inputs"), [(f"{inner}sum", None)])
        self.assertIn("|- (1) /fc/Gemm\n", self.text(path, "lo kernel:0"))
        self.assertRegex(self.text(path, "walk /Split"), r"in +/fc/Gemm")

    def test_onnx_attributes_and_small_constants_are_shown(self):
        path = MODELS / "graph.onnx"
        self.assertIn("  alpha:\n    0.5\n\n  transB:\n    1\n", self.text(path, "ni -a /fc/Gemm"))
        self.assertIn("[2, 2]", self.text(path, "ni -a /Split"))
        self.assertIn("float32 (): 0.25", self.text(path, "ni -a epsilon"))

    def test_a_small_constant_is_listed_once_it_is_not_finite(self):
        for name, stored, planted in (
            ("graph.onnx", 0.25, "epsilon"),
            ("saved_model/saved_model.pb", 0.5, "/mul/x"),
        ):
            copy = self.folder / "copy"
            data = (MODELS / name).read_bytes()
            copy.write_bytes(data.replace(struct.pack("<f", stored), struct.pack("<f", float("nan"))))
            self.assertTrue(self.answer(copy, "check", status=1)["first"]["name"].endswith(planted))

    def describe(self, path):
        nodes = [node["node"] for node in self.answer(path, "lt")["nodes"]]
        self.assertEqual(len(nodes), 8)
        return self.text(path, *(f"ni -a {node}" for node in nodes))

    def test_a_text_graph_reads_as_its_binary_twin(self):
        self.assertEqual(self.describe(MODELS / "graph.pbtxt"), self.describe(MODELS / "graph.pb"))

    def test_a_text_graph_may_be_spelled_in_every_legal_way(self):
        text = (MODELS / "graph.pbtxt").read_text()
        text = text.replace('input: "split"\n  input: "split:1"', "input: ['split', \"sp\" 'lit\\x3a1'];")
        text = re.sub(r" \{\n", ": < # a } comment\n", re.sub(r"\}\n", ">,\n", text))
        path = self.folder / "edited"
        path.write_bytes(b"\xef\xbb\xbf# note\n" + text.replace("\n", "\r\n").encode())
        self.assertEqual(self.describe(path), self.describe(MODELS / "graph.pb"))

    def test_a_fault_in_a_text_graph_names_its_line(self):
        path = self.folder / "graph.pbtxt"
        path.write_text('node { name: "a" op: "A" }\nnode {\n  name: 7\n}\n')
        self.assertIn("line 3: expected a string", self.call(path, "check", status=2)[1])


class RawBytes(Case):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "logits.bin"
        self.path.write_bytes(struct.pack("<6f", *range(6)))

    def test_the_shape_may_be_spelled_in_the_usual_ways(self):
        for shape in ("2,3", "2x3", "(2, 3)", "[-1, 3]", "2,-1"):
            answer = self.answer(self.path, "pt logits", flags=["--dtype", "float32", f"--shape={shape}"])
            self.assertEqual((answer["shape"], answer["values"]), ([2, 3], [0, 1, 2, 3, 4, 5]))

    def test_without_a_shape_it_is_flat(self):
        self.assertEqual(self.answer(self.path, "pt logits[1::2]", flags=["--dtype", "bf16"])["values"], [*range(6)])
        self.assertEqual(self.answer(self.path, "pt logits[1]", flags=["--dtype", ">u4"])["values"], [0x803F])

    def test_bytes_that_look_like_a_format_are_still_raw(self):
        self.path.write_bytes(b"GGUF\3\0\0\0")
        self.assertEqual(self.answer(self.path, "pt logits", flags=["--dtype", "int32"])["shape"], [2])

    def test_what_does_not_fit_is_refused(self):
        for flags, cause in (
            (["--dtype", "float32", "--shape", "2,2"], "it has 24 bytes, but --dtype and --shape need 16"),
            (["--dtype", "float32", "--shape", "4,-1"], "a multiple of 16"),
            (["--dtype", "flaot32"], "did you mean"),
            (["--dtype", "float32", "--shape", "2;3"], "not a shape"),
            (["--shape", "6"], "needs --dtype"),
            ([], "--dtype"),
        ):
            self.assert_refused(self.path, "lt", cause, flags=flags)
