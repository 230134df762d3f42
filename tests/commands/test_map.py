"""The map of a job, and the drawing of the graph, as plain text and JSON."""

import math

from harness import DEMO, Case
from writer import Run, pack, write_safetensors

NAN = math.nan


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

    def test_a_tensor_that_a_step_lacks_is_null(self):
        dump = self.steps(lambda step: {"a": [1]} | ({"b": [2]} if step else {}), range(2))
        self.assertEqual(rows(self.answer(dump, "map")), {"a": [1, 1], "b": [None, 2]})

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


class Patterns(Case):
    def test_a_pattern_that_matches_only_further_on_is_suggested(self):
        errors = self.call(DEMO, "lt -n unit")[1]
        self.assertIn("-n '.*unit' finds 1", errors)
        self.assertIn("norm/unit:0", self.text(DEMO, "lt -n '.*unit'"))
        self.assertEqual(self.call(DEMO, "lt -n absent")[1], "")
