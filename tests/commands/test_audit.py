"""audit: a healthy model has no findings, and each planted fault is found in its place."""

import math
import random
import struct
import unittest

from harness import Case, names
from writer import pack, write_files, write_safetensors
from writer_pickle import tensor, torch_file

ROWS, COLUMNS, LAYERS = 24, 40, 4
FAULTY = "layers.2.dense.weight"


def healthy(seed=0):
    rng, tensors = random.Random(seed), {}
    for layer in range(LAYERS):
        tensors[f"layers.{layer}.dense.weight"] = [ROWS, COLUMNS], [rng.gauss(0, 0.1) for _ in range(ROWS * COLUMNS)]
        tensors[f"layers.{layer}.dense.bias"] = [ROWS], [0] * ROWS
        tensors[f"layers.{layer}.norm.weight"] = [ROWS], [1] * ROWS
    return tensors


class Audit(Case):
    def save(self, tensors):
        stored = {name: ("F32", shape, pack(values, "float32")) for name, (shape, values) in tensors.items()}
        return write_safetensors(self.fresh() / "model.safetensors", stored)

    def planted(self, change):
        """`change` gives the new value of the faulty matrix from a row, a column and the old value."""
        tensors = healthy()
        shape, values = tensors[FAULTY]
        tensors[FAULTY] = shape, [change(*divmod(at, COLUMNS), value) for at, value in enumerate(values)]
        return self.save(tensors)

    def findings(self, path, command="audit", status=0):
        found = self.answer(path, command, status=status)["findings"]
        return [(finding["kind"], finding["tensor"]["name"], finding["detail"]) for finding in found]

    def test_a_fresh_model_is_counted_and_has_no_findings(self):
        path = self.save(healthy())
        answer, each = self.answer(path, "audit"), ROWS * COLUMNS + 2 * ROWS
        self.assertEqual((answer["parameters"], answer["bytes"], answer["findings"]), (4 * each, 16 * each, []))
        self.assertIn({"name": "layers.3.norm", "parameters": 24, "bytes": 96, "tensors": 1}, answer["modules"])
        self.assertEqual(sum(module["parameters"] for module in answer["modules"]), answer["parameters"])
        self.assertEqual([dtype["name"] for dtype in answer["dtypes"]], ["float32"])
        self.assertRegex(self.text(path, "audit"), r"(?s)^4,032 parameters.*No findings.* layers\.\*\.dense  \(4\)")

    def test_each_fault_is_found_alone_and_links_to_its_place(self):
        faults = [
            ("nan", "1 nan of 960, first at [3, 5]", [3, 5], lambda r, c, x: math.nan if (r, c) == (3, 5) else x),
            ("inf", "1 -inf of 960, first at [0, 9]", [0, 9], lambda r, c, x: -math.inf if (r, c) == (0, 9) else x),
            ("dead_rows", "row 7 is all zeros; 2 of 24 are", [7, 0], lambda r, c, x: 0 if r in (7, 9) else x),
            ("dead_columns", "column 39 is all zeros", [0, 39], lambda r, c, x: -0.0 if c == 39 else x),
            ("outlier", "column 4 has", [0, 4], lambda r, c, x: 20 * x if c == 4 else x),
            ("outlier", "row 23 has", [23, 0], lambda r, c, x: 15 * x if r == 23 else x),
            ("constant", "all 960 values are 0.5", None, lambda r, c, x: 0.5),
            ("constant", "all 960 values are 1.0", None, lambda r, c, x: 1),
            ("scale", "times above", None, lambda r, c, x: 10 * x),
            ("scale", "times below", None, lambda r, c, x: x / 10),
        ]
        for kind, detail, index, change in faults:
            with self.subTest(detail):
                path = self.planted(change)
                (finding,) = self.answer(path, "audit", status=int(kind in ("nan", "inf")))["findings"]
                self.assertEqual((finding["kind"], finding["tensor"]["name"]), (kind, FAULTY))
                self.assertIn(detail, finding["detail"])
                self.assertIn(FAULTY, self.text(path, finding["command"]))
                self.assertIn(str(index or "pt -s"), finding["command"])

    def test_copies_are_one_finding_and_lookalikes_are_none(self):
        first = [float(i % 7) for i in range(2000)]
        swapped = [*first[:-2], first[-1], first[-2]]  # the same start and the same scale
        path = self.save({name: ([2000], first) for name in "abc"} | {"d": ([2000], swapped)})
        self.assertEqual(self.findings(path), [("duplicate", "b", "equals a, as does 1 more")])

    def test_findings_come_worst_first(self):
        tensors = healthy()
        tensors["layers.0.dense.weight"][1][:COLUMNS] = [0] * COLUMNS
        tensors["layers.1.norm.weight"] = [ROWS], [0] * ROWS
        tensors["layers.2.dense.bias"][1][0] = math.inf
        tensors["layers.3.dense.weight"][1][0] = math.nan
        tensors["layers.3.dense.bias"][1][0] = math.nan
        self.assertEqual(
            [finding[:2] for finding in self.findings(self.save(tensors), status=1)],
            [
                ("nan", "layers.3.dense.bias"),
                ("nan", "layers.3.dense.weight"),
                ("inf", "layers.2.dense.bias"),
                ("constant", "layers.1.norm.weight"),
                ("dead_rows", "layers.0.dense.weight"),
            ],
        )

    def test_channels_keep_their_axes_in_any_layout_and_on_any_threads(self):
        shape, rng = (3, 700, 2, 500), random.Random(1)
        pool = [rng.uniform(1, 2) for _ in range(701)]
        for fortran in (False, True):
            outer, inner = (500, 700) if fortran else (700, 500)
            rows = [
                [
                    0 if (699, 17)[not fortran] == j or (699, 17)[fortran] == i else pool[(i + j) % 701]
                    for j in range(inner)
                ]
                for i in range(outer)
            ]
            if fortran:
                data = b"".join(pack([x for x in row for _ in range(3)], "float32") * 2 for row in rows)
            else:
                data = b"".join(pack(row, "float32") * 2 for row in rows) * 3
            header = repr({"descr": "<f4", "fortran_order": fortran, "shape": shape}).encode() + b"\n"
            path = self.folder / "w.npy"
            path.write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data)
            answers = [self.answer(path, "audit", flags=["--threads", threads]) for threads in "13"]
            self.assertEqual(answers[0], answers[1])
            self.assertEqual(
                [finding["detail"] for finding in answers[0]["findings"]],
                ["channel 699 of axis 1 is all zeros", "channel 17 of axis 3 is all zeros"],
            )

    def test_a_cast_loses_exactly_what_rounds_away(self):
        cases = {  # two that stay, then one that overflows and one that flushes
            "float16": [65519.99, 2**-25 * 1.001, -65520, -(2**-25)],
            "float8_e4m3fn": [464, 2**-10 * 1.001, 464.01, 2**-10],
        }
        for dtype, values in cases.items():
            path = self.save({"w": ([8], [*values, 0, 1, 2, values[-1]])})
            answer = self.answer(path, f"audit --cast {dtype}", status=1)
            self.assertEqual(
                [(each["overflow"], each["underflow"]) for each in answer["cast"]["tensors"]], [(1 / 8, 2 / 8)]
            )
            self.assertEqual([finding["kind"] for finding in answer["findings"]], ["overflow", "underflow"])
            self.assertRegex(self.text(path, f"audit --cast {dtype}", status=1), r"12\.5% +25%  w\n")
        self.assert_refused(path, "audit --cast flaot16", 'did you mean "float16"')
        self.assert_refused(path, "audit --cast int8", "float dtype")

    def test_tied_weights_count_once_and_optimizer_state_apart(self):
        values = [float(i) for i in range(20)]
        shared = tensor(values)
        state = {"state": {0: {"exp_avg": tensor([0] * 20), "exp_avg_sq": tensor([math.inf] * 20)}}, "param_groups": []}
        saved = {"model": {"embed.weight": shared, "head.weight": shared}, "optimizer": state}
        path = write_files(self.fresh(), {"last.pt": torch_file(saved)}) / "last.pt"
        answer = self.answer(path, "audit", status=1)
        self.assertEqual((answer["parameters"], answer["bytes"], answer["tied"]), (20, 80, 1))
        self.assertEqual(answer["state"], {"values": 40, "bytes": 160, "tensors": 2})
        self.assertEqual([finding["kind"] for finding in answer["findings"]], ["inf"])
        self.assertIn("model.head.weight is tied to model.embed.weight", self.text(path, "audit", status=1))

    def test_check_still_cautions_about_large_tensors(self):
        count = 1 << 16
        tensors = {"zeros": [0] * count, "late": [0] * (count - 1) + [1], "fine": [1] * count}
        out = self.text(write_safetensors(self.fresh() / "t.safetensors", tensors), "check")
        self.assertEqual([name for name in tensors if f" {name}" in out.replace("all zeros", "")], ["zeros"])

    def test_what_cannot_be_read_is_never_called_clean(self):
        path = self.save(healthy())
        path.write_bytes(path.read_bytes()[:-2000])
        out, errors = self.call(path, "audit", status=2)
        self.assertIn("No findings in what was read", out)
        self.assertIn("incomplete", errors)
        self.assert_refused(write_safetensors(self.fresh() / "empty.safetensors", {}), "audit", "no tensors")

    def test_a_step_without_values_does_not_pass(self):
        self.assertIn("no tensor here has stored values", self.call("--pytorch-demo", "audit --run 0", status=2)[1])

    def test_lt_sorts_by_any_statistic_and_puts_the_unknown_last(self):
        tensors = {"a": [-9, 0, 0, math.inf], "none": [math.nan] * 2, "b": [1, 2, 3, 0], "c": [5, 5, math.nan, -1]}
        path = write_safetensors(self.fresh() / "t.safetensors", tensors)
        orders = {
            "min": "a c b none",
            "max": "a b c none",
            "max -r": "c b a none",
            "mean": "a b c none",
            "std": "b c a none",
            "magnitude": "b c a none",
            "nan -r": "none c a b",
            "inf -r": "a b c none",
            "zero -r": "a b c none",
        }
        for key, order in orders.items():
            self.assertEqual(names(self.answer(path, f"lt -s {key}")["tensors"]), order.split(), key)
        self.assertRegex(self.text(path, "lt -s mean"), r"(?s)mean.* -3 +a\n")


if __name__ == "__main__":
    unittest.main()
