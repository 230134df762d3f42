"""diff: pairing, tolerances and what it leads with."""

import random
from math import inf, nan
from typing import Any

from harness import FIXTURES, Case, names
from writer import Run, constants, pack, write_npy, write_runs, write_safetensors


def chain(slope: float) -> Run:
    run = constants(x=[1.0, 2.0])
    run.node("scaled", "Mul", ["x", "x"], [slope, 2 * slope])
    run.node("hidden", "Neg", ["scaled"])
    run.node("out", "Neg", ["hidden"], [slope, 2 * slope])
    return run


class Diff(Case):
    def diff(self, a: Run, b: Run, words: str = "", status: int = 1) -> Any:
        return self.answer(self.write(a), f"diff {self.write(b)} {words}", status=status)

    def test_twins_by_tensorflow_part_at_the_changed_layer(self) -> None:
        diff = self.answer(FIXTURES / "tf1/twins_a", f"diff {FIXTURES}/tf1/twins_b", status=1)
        self.assertEqual((diff["first"]["name"], diff["compared"], diff["different"]), ("layer2/act:0", 16, 5))

    def test_it_leads_with_the_tensor_whose_inputs_agree_whatever_the_clock(self) -> None:
        run = chain(1.0)
        run.records.reverse()
        self.assertEqual(self.diff(run, chain(2.0))["first"]["name"], "scaled:0")

    def test_the_errors_are_measured(self) -> None:
        a, b = [3.0, 110.0, 2.0, 0.0], [3.0, 100.0, 1.0, 0.0]
        (error,) = self.diff(constants(x=a), constants(x=b))["errors"]
        expected = {"different": 2, "max_abs_error": 10, "max_abs_index": [1], "max_rel_error": 1, "max_rel_index": [2]}
        self.assertEqual({key: error[key] for key in expected}, expected)
        self.assertAlmostEqual(error["cosine"], 11011 / (12113 * 10010) ** 0.5)

    def test_the_suggested_tolerance_passes_and_a_smaller_one_does_not(self) -> None:
        pick = random.Random(1)
        for _ in range(4):
            a, b = (constants(x=[pick.gauss(0, 1) for _ in range(50)]) for _ in "ab")
            atol = self.diff(a, b)["errors"][0]["passing_atol"]
            self.diff(a, b, f"--atol {atol}", status=0)
            self.diff(a, b, f"--atol {atol * 0.98}")

    def test_the_default_tolerance_is_that_of_the_coarser_dtype(self) -> None:
        for dtype, value, near, far in [
            ("float16", 100.0, 100.09, 100.11),
            ("bfloat16", 100.0, 101.5, 101.7),
            ("float32", 100.0, 100.00013, 100.00015),
            ("float64", 100.0, 100.00001, 100.000011),
        ]:
            a, b = constants(dtype, near=[value], far=[value]), constants("float64", near=[near], far=[far])
            self.assertEqual(names(self.diff(a, b)["errors"]), ["far:0"], dtype)

    def test_a_float8_may_be_off_by_one_step(self):
        one, next_up, two = (("F8_E4M3", [1], bytes([bits])) for bits in (0x38, 0x39, 0x40))
        a = write_safetensors(self.folder / "a.safetensors", {"near": one, "far": one})
        b = write_safetensors(self.folder / "b.safetensors", {"near": next_up, "far": two})
        self.assertEqual(names(self.answer(a, f"diff {b}", status=1)["errors"]), ["far"])

    def test_a_nan_in_one_part_of_a_complex_number_does_not_hide_the_other(self):
        a, b = (
            write_safetensors(self.folder / f"{part}.safetensors", {"z": ("C64", [1], pack([nan, part], "float32"))})
            for part in (1, 2)
        )
        self.text(a, f"diff {b}", status=1)

    def test_strings_differ_from_numbers(self):
        (error,) = self.diff(constants("object", x=["1"]), constants(x=[1.0]))["errors"]
        self.assertEqual(error["verdict"], "kind")

    def test_a_pair_that_cannot_be_read_is_no_agreement(self):
        a, b = (self.write(constants(x=[1.0], y=[2.0])) for _ in "ab")
        next(b.rglob("y_0_*")).write_bytes(b"")
        diff = self.answer(a, f"diff {b}", status=2)
        self.assertEqual((diff["compared"], diff["damaged"]), (1, 1))

    def test_integers_are_exact_beyond_a_double(self) -> None:
        self.diff(constants("int64", x=[2**62]), constants("int64", x=[2**62 + 1]))
        self.diff(constants("int64", x=[7]), constants("int32", x=[7]), status=0)

    def test_the_relative_tolerance_scales_with_the_other_side(self) -> None:
        self.diff(constants(x=[1.0]), constants(x=[2.0]), "--rtol 0.5 --atol 0", status=0)
        self.diff(constants(x=[2.0]), constants(x=[1.0]), "--rtol 0.5 --atol 0")

    def test_nan_and_infinities_equal_only_their_like(self) -> None:
        a = constants(same=[nan, inf, -inf, 0.0], sign=[inf], number=[nan], huge=[1e38])
        b = constants(same=[-nan, inf, -inf, -0.0], sign=[-inf], number=[1.0], huge=[inf])
        self.assertEqual(names(self.diff(a, b, "--rtol 10")["errors"]), ["sign:0", "number:0", "huge:0"])

    def test_a_difference_in_nans_alone_shows_no_error_of_zero(self) -> None:
        text = self.text(self.write(constants(x=[nan])), f"diff {self.write(constants(x=[1.0]))}", status=1)
        self.assertRegex(text, r"Max absolute +-")

    def test_shapes_and_strings_can_differ(self) -> None:
        a, b = constants("object", same=["a"], word=["a", "b"]), constants("object", same=["a"], word=["a", "bc"])
        a.node("x", "Const", [], [1.0, 1.0], shape=[1, 2])
        b.node("x", "Const", [], [1.0, 1.0], shape=[2, 1])
        errors = self.diff(a, b)["errors"]
        self.assertEqual([(error["node"], error["verdict"]) for error in errors], [("word", "values"), ("x", "shape")])

    def test_summaries_differ_in_any_figure_and_never_prove_agreement(self) -> None:
        changed = {
            "nan": [1.0, nan, nan, inf, 3.0],
            "inf": [1.0, 2.0, nan, -inf, 3.0],
            "min": [0.5, 2.0, nan, inf, 3.0],
            "max": [1.0, 2.0, nan, inf, 3.5],
        }
        usual = [1.0, 2.0, nan, inf, 3.0]
        a = self.write(constants(same=usual, **dict.fromkeys(changed, usual)), summaries=True)
        for summaries in (True, False):
            b = self.write(constants(same=usual, **changed), summaries=summaries)
            diff = self.answer(a, f"diff {b}", status=1)
            verdicts = {error["node"]: error["verdict"] for error in diff["errors"]}
            self.assertEqual(verdicts, dict.fromkeys(changed, "summary"))
            self.assertEqual((diff["compared"], diff["not_compared"]), (4, 1))

    def test_pairs_go_by_name_and_number_whatever_the_device(self) -> None:
        a, b = constants(x=[1.0], mine=[1.0]), Run()
        a.record("x", [2.0])
        b.node("x", "Const", [], [1.0], device=1)
        b.record("x", [2.0], device=1)
        b.record("x", [3.0], device=1)
        diff = self.diff(a, b, status=0)
        self.assertEqual((diff["compared"], names(diff["unmatched"])), (2, ["mine:0"]))
        self.assertEqual([tensor["number"] for tensor in diff["unmatched_other"]], [2])

    def test_names_can_be_rewritten(self) -> None:
        a, b = constants(layer_1=[1.0], layer_2=[2.0]), constants(block1=[1.0], block2=[5.0])
        self.assertEqual(self.diff(a, b, status=2)["compared"], 0)
        for rename in ("layer_=block", "block=layer_", r"'layer_(\d)=block$1'"):
            diff = self.diff(a, b, f"--rename {rename}")
            self.assertEqual((diff["compared"], diff["errors"][0]["other"]["name"]), (2, "block2:0"))

    def test_formats_can_be_mixed(self) -> None:
        array = write_npy(self.folder / "out.npy", [1.0, 2.5], [2], "float64")
        diff = self.answer(self.write(chain(1.0)), f"diff {array}", status=1)
        self.assertEqual((diff["compared"], diff["errors"][0]["max_abs_error"]), (1, 0.5))

    def test_runs_are_compared_with_one_another_or_side_by_side(self) -> None:
        dump = write_runs(self.fresh(), [chain(1.0), chain(1.0), chain(3.0)])
        self.text(dump, "diff --run 1")
        self.text(dump, "diff --run 2", status=1)
        other = write_runs(self.fresh(), [chain(1.0), chain(2.0)])
        diff = self.answer(dump, f"diff {other}", status=1)
        self.assertEqual((diff["first"]["name"], diff["first"]["run"], len(diff["unmatched"])), ("scaled:0", 1, 3))

    def test_a_pair_shows_both_values_at_the_worst_element(self) -> None:
        a, b = self.write(constants(x=[1.0, 12.5], y=[1.0])), self.write(constants(x=[1.0, 77.25], y=[1.0]))
        self.assertRegex(self.text(a, f"diff {b} --pair x", status=1), r"(?s)\[1\].*12\.5.*77\.25")
        self.assertEqual(self.answer(a, f"diff {b} --pair x", "grid", status=1)["values"], [0, 64.75])
        self.assertEqual(self.answer(a, f"diff {b} --pair y")["different"], 0)
