"""The map of a job, and the drawing of the graph, as plain text and JSON."""

import math
import random

from harness import DEMO, FIXTURES, Case
from writer import Run, pack, write_safetensors
from writer_trace import Process

NAN, INF = math.nan, math.inf


def rows(answer):
    return {row["name"]: row["values"] for row in answer["rows"]}


class Map(Case):
    def steps(self, tensors_at, numbers, dtype="float32"):
        folder = self.fresh()
        folder.mkdir()
        for number in numbers:
            tensors = {
                name: ("F" + dtype[-2:], [len(values)], pack(values, dtype))
                for name, values in tensors_at(number).items()
            }
            write_safetensors(folder / f"step_{number}.safetensors", tensors)
        return folder

    def test_every_cell_is_the_largest_magnitude_under_it(self):
        chance = random.Random(1)
        names = [f"layers.{layer}.{part}" for layer in range(3) for part in ("attn", "mlp.up", "mlp.down")]
        data = {step: {name: [chance.randint(-999, 999), 0.5] for name in names} for step in range(0, 1500, 10)}
        answer = self.answer(self.steps(data.get, data), "map")
        columns = [range(column["first"], column["last"] + 1, 10) for column in answer["columns"]]
        self.assertEqual([step for column in columns for step in column], list(data))
        self.assertLess(len(columns), len(data))
        self.assertIn("layers.1.mlp", rows(answer))
        for row, values in rows(answer).items():
            under = [name for name in names if name.startswith(row)]
            expected = [
                max(abs(value) for step in column for name in under for value in data[step][name]) for column in columns
            ]
            self.assertEqual(values, expected, row)

    def test_one_bad_value_shows_among_many_steps(self):
        def tensors(step):
            return {"a.x": [NAN if step == 77 else 1], "a.y": [1], "b": [INF if step == 30 else 1e30]}

        dump = self.steps(tensors, range(200))
        text = self.text(dump, "map")
        self.assertRegex(text, r"\n- a +▁+N▁+ +1\n    x +▁+N▁+ .*NaN from step 77\n")
        self.assertRegex(text, r"\n  b +▁+I▁+ .*inf from step 30\n")
        self.assertRegex(text, r"\n    y +▁+ +1\n")
        zoomed = self.answer(dump, "map a --steps 76:79")
        self.assertEqual(rows(zoomed), {"a": [1, "nan", 1], "a.x": [1, "nan", 1], "a.y": [1, 1, 1]})

    def test_growth_rises_noise_stays_flat_and_the_float16_limit_is_noted(self):
        dump = self.steps(lambda step: {"grows": [2.0**step], "noise": [1 + step % 2 / 8]}, range(16), "float16")
        text = self.text(dump, "map", flags=("--width", "150"))
        self.assertRegex(text, r"\ngrows [▁ ]+[▂ ]+[▃ ]+[▄ ]+[▅ ]+[▆ ]+[▇ ]+.*near float16's limit from step 15\n")
        self.assertRegex(text, r"\nnoise [▁ ]+1 \.\. 1\.1\n")
        self.env["LC_ALL"] = "C"
        self.assertTrue(self.text(dump, "map").isascii())

    def test_the_quantities_are_told_apart_and_a_hidden_nan_is_marked(self):
        def tensors(step):
            return {"fc.weight": [1], "fc.bias": [2], "fc.weight.grad": [NAN], "fc.weight.exp_avg": [4]}

        dump = self.steps(tensors, (500, 1000))
        self.assertRegex(self.text(dump, "map"), r"gradients\(N\) \[weights\] state.*\n +step 500 +1000\n")
        self.assertEqual(rows(self.answer(dump, "map --of state")), {"fc.weight.exp_avg": [4, 4]})
        self.assertEqual(rows(self.answer(dump, "map --depth 1")), {"fc": [2, 2]})

    def test_a_tensor_that_a_step_lacks_is_null(self):
        dump = self.steps(lambda step: {"a": [1]} | ({"b": [2]} if step else {}), range(2))
        self.assertEqual(rows(self.answer(dump, "map")), {"a": [1, 1], "b": [None, 2]})

    def test_it_opens_on_the_quantity_that_went_bad_first(self):
        def opens_on(**bad_from):
            process = Process(self.fresh())
            for step in range(4):
                for name, role in (
                    ("a/output", "output"),
                    ("b/output", "output"),
                    ("a.w.grad", "gradient"),
                    ("a.w", "parameter"),
                ):
                    process.watch(name, [NAN if step >= bad_from.get(role, 9) else 1], role=role)
                process.end_step()
            process.end()
            return self.answer(process.folder.parent, "map")["of"]

        self.assertEqual(opens_on(gradient=1), "outputs")
        self.assertEqual(opens_on(output=1, gradient=1, parameter=1), "outputs")
        self.assertEqual(opens_on(output=3, gradient=1, parameter=1), "gradients")
        self.assertEqual(opens_on(output=3, parameter=1), "weights")

    def test_bad_requests_are_refused(self):
        self.assert_refused(DEMO, "map --steps 5", "FIRST:END")
        self.assert_refused(DEMO, "map --steps 50:60", "no steps in 50:60")
        self.assert_refused(DEMO, "map --across ranks", "has no ranks")
        self.assert_refused(DEMO, "map nothing", 'starts with "nothing"')


class Drawing(Case):
    def test_only_edges_with_bad_values_are_heavy(self):
        top = self.text(DEMO, "walk norm/unit --draw").splitlines()[0]
        self.assertRegex(top, r"dense/output ─+┬─▶ ┏ norm/unit ━*┓ ━━┳━▶ ")
        self.env["LC_ALL"] = "C"
        plain = self.text(DEMO, "walk norm/unit --draw")
        self.assertRegex(plain, r"dense/output -+\+-> # norm/unit =*# ==#=> ")
        self.assertTrue(plain.isascii())

    def test_a_wide_fan_folds_around_its_bad_member(self):
        run = Run()
        run.node("root", "Const", values=[1])
        for number in range(200):
            run.node(f"user{number}", "Log", ["root"], values=[NAN if number == 150 else 1])
        dump = self.write(run)
        text = self.text(dump, "walk root --draw")
        shown = text.count("▶ user")
        self.assertIn("▶ user150\n", text)
        self.assertIn(f"+ {200 - shown} more\n", text)
        self.assertRegex(self.text(dump, "walk root --draw --choose 1"), r"▶ user0\n(.*\n)+.* 1 bad\n")

    def test_a_trace_is_walked_call_by_call_and_from_step_to_step(self):
        process = Process(self.fresh())
        weight = process.watch("fc.weight", [1], process.op("optimizer/add_", [1]))
        process.end_step()
        first = process.op("fc/mm", [1], weight)
        process.op("fc/mm", [2], process.op("fc/relu", [1], first))
        process.watch("fc/output", [1], first, role="output")
        process.end_step()
        process.end()

        def neighbours(command):
            answer = self.answer(process.folder.parent, command)
            sides = (answer["inputs"], answer["recipients"])
            return [[(each["tensor"]["name"], each["tensor"]["run"]) for each in side] for side in sides]

        self.assertEqual(neighbours("walk fc/mm -n 0 --run 1"), [[("fc.weight", 0)], [("fc/relu:0", 1)]])
        self.assertEqual(neighbours("walk fc/mm -n 1 --run 1"), [[("fc/relu:0", 1)], []])
        self.assertEqual(neighbours("walk fc.weight"), [[("optimizer/add_:0", 0)], [("fc/mm:0", 1)]])
        self.assertIn("step 1, 1, ok", self.text(process.folder.parent, "walk fc.weight --draw"))


class Patterns(Case):
    def test_a_pattern_that_matches_only_further_on_is_suggested(self):
        errors = self.call(DEMO, "lt -n unit")[1]
        self.assertIn("-n '.*unit' finds 1", errors)
        self.assertIn("norm/unit:0", self.text(DEMO, "lt -n '.*unit'"))
        self.assertEqual(self.call(DEMO, "lt -n absent")[1], "")
        self.assertIn("-p '.*rain' finds 1", self.call(FIXTURES / "tf2/nan_full", "list_source -p rain")[1])
        self.assertIn(
            "-t '.*atMul' finds", self.call(FIXTURES / "tf1/profile/run_metadata.pb", "list_profile -t atMul")[1]
        )
