"""diff's conclusion, and what it says of checkpoints. Errors of a known size are planted in random tensors."""

import random
import re
from math import nan

from harness import Case, names
from writer import Run, constants, pack, write_runs, write_safetensors
from writer_pickle import archive, npy_file


def normal(seed, scale=1.0, count=256):
    pick = random.Random(seed)
    return [pick.gauss(0, scale) for _ in range(count)]


def disturbed(values, error, seed):
    """With a relative L2 error of about `error`, for values of size 1."""
    return [value + noise for value, noise in zip(values, normal(f"noise {seed}", error, len(values)), strict=True)]


def as_bfloat16(values):
    """Still in float32."""
    bits = [int.from_bytes(pack([value], "float32"), "little") for value in values]
    return b"".join(((each + 0x8000) & 0xFFFF0000).to_bytes(4, "little") for each in bits)


class Files(Case):
    def save(self, tensors):
        """An .npz file, which keeps their order. A tensor is a list of floats or of ints, or float32 bytes."""
        members = {}
        for name, values in tensors.items():
            code, dtype = (
                ("<i8", "int64") if isinstance(values, list) and isinstance(values[0], int) else ("<f4", "float32")
            )
            data = values if isinstance(values, bytes) else pack(values, dtype)
            members[f"{name}.npy"] = npy_file(code, (len(data) // int(code[2]),), data)
        path = self.fresh().with_suffix(".npz")
        path.write_bytes(archive(members))
        return path

    def pair_with(self, errors, narrow=False):
        """Two files whose tensors have those names and errors."""
        exact = {name: normal(name) for name in errors}
        rough = {name: disturbed(exact[name], error, name) for name, error in errors.items()}
        return {name: as_bfloat16(values) if narrow else values for name, values in rough.items()}, exact

    def conclude(self, a, b, words=""):
        diff = self.answer(self.save(a), f"diff {self.save(b)} {words}", status=1)
        self.doubts = " ".join(diff["doubts"])
        return diff["conclusion"], diff["suspect"] and diff["suspect"]["name"]


class Conclusions(Files):
    def test_an_error_that_grows_in_small_steps_is_rounding_whatever_its_size(self):
        errors = dict(zip("zyxwv", [0.004, 0.012, 0.04, 0.12, 0.4], strict=True))
        self.assertEqual(self.conclude(*self.pair_with(errors, narrow=True)), ("rounding", None))
        self.assertIn("could hide a fault", self.doubts)

    def test_the_suspect_is_the_first_jump_and_not_the_first_or_largest_difference(self):
        a, b = self.pair_with({"z": 0.004, "y": 0.008, "x": 0.1, "w": 0.9}, narrow=True)
        self.assertEqual(self.conclude(a, b), ("fault", "x"))
        self.assertEqual(self.doubts, "")
        self.assertEqual(self.conclude(b, a), ("fault", "x"))

    def test_the_format_is_read_from_the_values(self):
        errors = {"z": 0.004, "y": 0.008, "x": 0.008}
        self.assertEqual(self.conclude(*self.pair_with(errors, narrow=True)), ("rounding", None))
        self.assertEqual(self.conclude(*self.pair_with(errors)), ("fault", "z"))
        self.assertIn("16-bit format", self.doubts)

    def test_siblings_show_a_jump_that_noisier_neighbours_would_hide(self):
        errors = {f"{layer}.{name}": error for layer in range(4) for name, error in [("noisy", 0.012), ("calm", 0.003)]}
        self.assertEqual(self.conclude(*self.pair_with(errors, narrow=True)), ("rounding", None))
        self.assertEqual(self.conclude(*self.pair_with(errors | {"3.calm": 0.04}, narrow=True)), ("fault", "3.calm"))

    def test_cancellation_is_no_fault_but_a_new_error_of_its_size_is(self):
        small, noise = normal(1), normal(2, 0.001)
        b = {"z": [value + 1000 for value in small], "y": small}
        a = {name: [x + e for x, e in zip(values, noise, strict=True)] for name, values in b.items()}
        a["y"] = [value - 1000 for value in memoryview(pack(a["z"], "float32")).cast("f")]
        b["y"] = [value - 1000 for value in memoryview(pack(b["z"], "float32")).cast("f")]
        self.assertEqual(self.conclude(a, b), ("rounding", None))
        self.assertEqual(self.conclude(a | {"y": disturbed(b["y"], 0.001, 3)}, b), ("fault", "y"))

    def test_a_tensor_that_should_be_zero_is_set_aside_but_not_after_a_mere_copy(self):
        for error, expected in [(0.006, ("rounding", None)), (0, ("fault", "mean"))]:
            a, b = self.pair_with({"x": error}, narrow=True)
            self.assertEqual(self.conclude(a | {"mean": normal(1, 5e-4)}, b | {"mean": normal(2, 5e-4)}), expected)

    def test_a_nan_is_a_fault_however_small_the_rest(self):
        a, b = self.pair_with({"z": 0.004, "y": 0})
        self.assertEqual(self.conclude({"y": [nan, *a["y"][1:]]}, b), ("fault", "y"))

    def test_integers_may_flip_after_rounding_but_not_before(self):
        a, b = self.pair_with({"z": 0.006}, narrow=True)
        ids, flipped = {"ids": list(range(20))}, {"ids": [1, *range(1, 20)]}
        self.assertEqual(self.conclude(a | flipped, b | ids), ("rounding", None))
        self.assertIn("integers of ids", self.doubts)
        self.assertEqual(self.conclude(flipped | a, ids | b), ("fault", "ids"))

    def test_a_few_elements_that_are_far_off_raise_a_doubt(self):
        b = {"z": normal(1, count=1 << 16)}
        a = {"z": as_bfloat16([4.0 + b["z"][0], *b["z"][1:]])}
        self.assertEqual(self.conclude(a, b), ("rounding", None))
        self.assertIn("A few elements of z", self.doubts)

    def test_masks_of_two_dtypes_are_the_same_mask(self):
        a, b = constants("float16", mask=[1.0, -65504.0]), constants(mask=[1.0, -3.4e38])
        self.text(self.write(a), f"diff {self.write(b)} --allow-rounding")

    def test_a_file_in_name_order_borrows_the_order_of_the_other(self):
        a, b = self.pair_with({"z": 0, "y": 0.1, "x": 0.1})
        by_name = write_safetensors(self.folder / "a.safetensors", a)
        diff = self.answer(by_name, f"diff {self.save(b)}", status=1)
        self.assertEqual((diff["suspect"]["name"], diff["first"]["name"], diff["doubts"]), ("y", "x", []))
        diff = self.answer(by_name, f"diff {write_safetensors(self.folder / 'b.safetensors', b)}", status=1)
        self.assertIn("order of their names", diff["doubts"][0])

    def test_with_edges_an_op_is_judged_against_its_own_inputs(self):
        def graph(x, y, out, total):
            run = constants("bfloat16", x=x, y=y)
            run.node("total", "AddV2", ["x", "x"], total, dtype="bfloat16")
            run.node("out", "Tanh", ["y"], out, dtype="bfloat16")
            return self.write(run)

        x, y, out, total = (normal(seed) for seed in range(4))
        base = graph(x, y, out, total)
        for error, status in [(0.005, 0), (0.05, 1)]:
            other = graph(disturbed(x, 0.012, 1), y, disturbed(out, error, 2), disturbed(total, 0.04, 3))
            suspect = self.answer(base, f"diff {other} --allow-rounding", status=status)["suspect"]
            self.assertEqual(suspect and suspect["name"], "out:0" if status else None)

    def test_the_status_follows_the_conclusion_only_when_asked(self):
        for errors, statuses in [({"z": 0.006}, (1, 0)), ({"z": 0.3}, (1, 1))]:
            a, b = map(self.save, self.pair_with(errors, narrow=True))
            for words, status in zip(("", "--allow-rounding"), statuses, strict=True):
                self.text(a, f"diff {b} {words}", status=status)
        self.assertEqual(self.answer(a, f"diff {a}")["conclusion"], "same")

    def test_nothing_compared_is_no_conclusion_and_suggests_aligning(self):
        a, b = self.save({"x": [1.0]}), self.save({"y": [1.0]})
        self.assertIsNone(self.answer(a, f"diff {b} --allow-rounding", status=2)["conclusion"])
        self.assertIn("--align", self.call(a, f"diff {b}", status=2)[1])

    def test_summaries_with_other_means_differ(self):
        a, b = (self.write(constants(x=[0.0, x, x, x, 9.0]), summaries=True) for x in (0.0, 9.0))
        diff = self.answer(a, f"diff {b}", status=1)
        self.assertEqual((diff["conclusion"], diff["errors"][0]["verdict"]), ("fault", "summary"))

    def test_the_text_leads_with_the_conclusion_and_draws_the_jump(self):
        a, b = map(self.save, self.pair_with({"z": 0.004, "y": 0.004, "x": 0.4, "w": 0.4}, narrow=True))
        self.env["LC_ALL"] = "C"
        lines = self.text(a, f"diff {b}", status=1).splitlines()
        self.assertEqual(lines[0], "A fault enters at x")
        self.assertEqual(
            lines[4:8],
            ["  1e-1  |      ::::::", "  1e-2  |      ######", "  1e-3  |::::::######", " " * 15 + "^ suspect"],
        )

    def test_released_prefixes_name_the_options_that_they_did(self):
        a, b = self.save({"x": [1.0]}), self.save({"x": [2.0]})
        self.text(a, f"diff {b} --a 5 --p x --fro 0 --ru 0")


class Checkpoints(Files):
    def setUp(self):
        super().setUp()
        changes = {"embed.w": 0, "h.0.w": 0.01, "h.0.b": 0, "h.1.w": 0.001, "h.1.b": 0.3, "h.2.w": 0, "head.w": 0.1}
        a, b = self.pair_with(changes)
        self.a, self.b = self.save(a | {"extra": [1.0]}), self.save(b)

    def diff(self, words, status=1):
        return self.answer(self.a, f"diff {self.b} {words}", status=status)

    def test_layers_are_ranked_by_their_change(self):
        diff = self.diff("")
        layers = [(layer["name"], layer["changed"]) for layer in diff["layers"]]
        self.assertEqual(layers, [("h.1", 2), ("head", 1), ("h.0", 1), ("embed", 0), ("h.2", 0)])
        self.assertEqual(diff["unchanged"], ["embed.w", "h.0.b", "h.2.w"])
        self.assertIn("\nNot at all: embed, h.2\n", self.text(self.a, f"diff {self.b}", status=1))

    def test_a_folder_pairs_with_a_lone_file_by_its_aliases(self):
        write_safetensors(self.folder / "saved/model.safetensors", {"head.w": normal("head.w")})
        self.assertEqual(self.answer(self.folder / "saved", f"diff {self.b}")["compared"], 1)

    def test_rows_can_be_sorted_and_cut(self):
        self.assertEqual(names(self.diff("--sort name")["errors"]), ["h.0.w", "h.1.b", "h.1.w", "head.w"])
        self.assertEqual(names(self.diff("--sort abs")["errors"]), ["h.1.b", "head.w", "h.0.w", "h.1.w"])
        top = self.diff("--top 2")
        self.assertEqual(
            (names(top["errors"]), top["different"], top["first"]["name"]), (["h.1.b", "head.w"], 4, "h.0.w")
        )
        self.assertEqual(names(self.diff("--top 1 --sort order")["errors"]), ["h.0.w"])

    def test_names_choose_what_is_compared_and_what_must_be_complete(self):
        self.assertEqual(self.diff(r"--include '^h\.' --exclude '\.1\.'")["compared"], 3)
        self.diff("--include e[mx]", status=0)
        self.diff("--include e[mx] --complete")
        self.diff("--include embed --complete", status=0)


class OtherTensorsInEval(Files):
    def test_a_name_may_lie_in_another_run_or_dump(self):
        dump = write_runs(self.fresh(), [constants(x=[value]) for value in (1.0, 10.0, 100.0)])
        lone = write_safetensors(self.folder / "with space.safetensors", {"y": [1000.0]})
        command = f"eval `x` + `x --run 2` + `y --in '{lone}'` + `x --in {dump}` + `x  --run 0 --in {dump}` --run 1"
        self.assertEqual(self.answer(dump, command)["values"], [1121.0])
        self.assertEqual(self.answer(dump, f"eval `y --in '{lone}'`", "grid", "grid")["values"], [1000.0])

    def test_a_name_that_looks_like_options_is_still_a_name(self):
        self.assertEqual(self.answer(self.save({"x --run 1": [2.0]}), "eval `x --run 1`")["values"], [2.0])

    def test_mistakes_are_named(self):
        dump, other = self.write(constants(x=[1.0])), self.write(Run().fetch("z"))
        for name, piece in [
            ("x --run 4", "run 4"),
            ("x --run -1", "whole number"),
            ("x --step 1", "--in PATH"),
            ("x --in nowhere", "nowhere"),
        ]:
            self.assert_refused(dump, f"eval `{name}`", piece)
        self.assertRegex(self.call(dump, f"eval `x --in {other}`", status=2)[1], re.escape(f"{other}: no tensor"))

    def test_nothing_is_written_into_any_dump_that_is_read(self):
        dumps = [self.write(constants(x=[1.0])) for _ in range(3)]
        for target in dumps:
            self.assert_refused(
                dumps[0], f"eval `x --in {dumps[1]}` + `x --in {dumps[2]}` -w {target}/y.npy", "inside the dump"
            )
