"""Lists, runs, trends, plots and profiles."""

import struct
from math import inf, nan

from harness import FIXTURES, Case, names
from writer import Run, constants, write_npy, write_runs


class Lists(Case):
    def test_conditions_and_filters_choose_tensors(self) -> None:
        run = constants(big=[60.0, 1.0], zero=[0.0, 0.0], broken=[nan], mask=[-inf, 0.0])
        run.node("count", "Size", ["big"], [99], dtype="int32")
        run.node("word", "Const", [], ["a"], dtype="object")
        cases = {
            "--where \"max > 50 and dtype == 'float32'\"": ["big"],
            "--where 'max > 50'": ["big", "count"],
            "--where 'max <= 50'": ["zero", "mask"],
            "--where \"op == 'Size' or nan > 0\"": ["broken", "count"],
            "-f has_nan": ["broken"],
            "-f has_inf": ["mask"],
            "-f has_inf_or_nan -fenn ma.*": ["broken"],
            "-f all_zero": ["zero"],
            "-n b -s tensor_name -r": ["broken", "big"],
            "-t Si": ["count"],
        }
        answers = self.answers(self.write(run), *(f"lt {words}" for words in cases))
        chosen = [[tensor["node"] for tensor in answer["tensors"]] for answer in answers]
        self.assertEqual(dict(zip(cases, chosen, strict=True)), cases)

    def test_a_walk_shows_the_neighbours_with_their_health(self) -> None:
        run = constants(x=[-1.0])
        run.node("root", "Sqrt", ["x"], [nan])
        run.node("after", "Neg", ["root"])
        lines = [line.split() for line in self.text(self.write(run), "walk root").splitlines()]
        self.assertEqual(lines[:2], [["in", "x", "Const", "ok"], [">", "NODE", "root", "Sqrt", "1", "nan"]])
        self.assertEqual(lines[2][:3], ["out", "after", "Neg"])

    def test_a_profile_is_sorted_and_filtered(self) -> None:
        path = FIXTURES / "tf1/profile/run_metadata.pb"
        every, slow = (answer["ops"] for answer in self.answers(path, "lp -s exec_time -r", "lp -e >20us"))
        times = [op["exec_time_us"] for op in every]
        self.assertEqual(times, sorted(times, reverse=True))
        self.assertCountEqual(slow, [op for op in every if op["exec_time_us"] > 20])
        self.assertTrue(0 < len(slow) < len(every))


class Runs(Case):
    def setUp(self) -> None:
        super().setUp()
        # More than ten, so that an order by text would show.
        self.losses = [2.0**i for i in range(10)] + [inf, nan]
        runs = [constants(steady=[1.0], slow=[1.0 + i], loss=[loss]) for i, loss in enumerate(self.losses)]
        self.dump = self.fresh()
        for number, run in enumerate(runs):
            run.write(self.dump / f"run_5_{number}")

    def test_run_moves_on_back_and_to_a_match(self) -> None:
        moves = {"run": 1, "run -t 3": 4, "run -f has_nan": 11, "run --back": 10, "run 2": 2}
        answers = self.answers(self.dump, *(command for move in moves for command in (move, "pt slow")))
        self.assertEqual([answer["values"][0] - 1 for answer in answers[1::2]], list(moves.values()))

    def test_there_is_no_run_after_the_last(self) -> None:
        self.assert_refused(self.dump, "run -t 12", "11")

    def test_a_trend_has_a_point_for_each_run(self) -> None:
        points = self.answer(self.dump, "trend loss")["points"]
        self.assertEqual([point["run"] for point in points], list(range(12)))
        self.assertEqual([point["max"] for point in points], self.losses[:10] + [None, None])
        self.assertRegex(self.text(self.dump, "trend loss"), r"run 10.*first")

    def test_a_trend_covers_the_turns_of_a_loop(self) -> None:
        run = constants(x=[1.0])
        run.record("x", [3.0])
        points = self.answer(write_runs(self.fresh(), [run]), "trend x")["points"]
        self.assertEqual([(point["number"], point["mean"]) for point in points], [(0, 1), (1, 3)])

    def test_without_a_name_the_fastest_growth_comes_first(self) -> None:
        self.assertEqual(names(self.answer(self.dump, "trend")["points"]), ["loss:0", "slow:0"])

    def test_growth_is_a_factor_for_each_run_and_ends_at_the_fault(self):
        steps = [(1.0, 1.0), (3.0, 1.0), (9.0, 1.0), (nan, 1.0), (nan, 1000.0)]
        dump = write_runs(self.fresh(), [constants(loss=[loss], late=[late]) for loss, late in steps])
        trend = self.answer(dump, "trend")
        self.assertEqual(names(trend["points"]), ["loss:0"])
        self.assertAlmostEqual(trend["growth"][0], 3)


class Plots(Case):
    def test_a_pooled_cell_shows_its_largest_magnitude_with_its_sign(self):
        path = write_npy(self.folder / "long.npy", [1.0, -5.0] * 2048, [1, 4096])
        self.assertEqual(set(self.answer(path, "heatmap long")["values"]), {-5.0})

    def test_the_bins_of_integers_are_equally_wide(self):
        histogram = self.answer(self.write(constants("int32", x=list(range(5)))), "histogram x")
        self.assertEqual((histogram["edges"], histogram["counts"]), ([0, 1, 2, 3, 4, 5], [1] * 5))

    def test_one_nan_survives_pooling(self) -> None:
        path = write_npy(self.folder / "wide.npy", [], [2000, 2000])
        with open(path, "r+b") as file:
            file.seek(128 + 4 * (1234 * 2000 + 567))
            file.write(struct.pack("<f", nan))
        plot = self.answer(path, "heatmap wide")
        cell = 1234 // plot["step"][0] * plot["shape"][1] + 567 // plot["step"][1]
        self.assertEqual([i for i, value in enumerate(plot["values"]) if value], [cell])
        self.assertEqual(sum("N" in line for line in self.text(path, "heatmap wide").splitlines()[3:]), 1)

    def test_plots_are_ascii_in_the_c_locale(self) -> None:
        dump = write_runs(self.fresh(), [constants(x=[1.0, 2.0 + i, nan]) for i in range(3)])
        for command in ("heatmap x", "histogram x", "trend x"):
            for locale, ascii_only in (("C", True), ("C.UTF-8", False)):
                self.env["LC_ALL"] = locale
                self.assertEqual(self.text(dump, command).isascii(), ascii_only, command)

    def test_a_histogram_counts_each_finite_value_once(self) -> None:
        tensors = {
            "plain": [-3.0, 0.0, 1e-9, 1.0, 1.0, 8.0, nan, inf, -inf, -inf],
            "flat": [5.0] * 6,
            "vast": [-1.7e308, 1.7e308, 5e-324, 0.0, 1.0, 2.0],
        }
        commands = [f"histogram {name}" for name in tensors]
        answers = self.answers(self.write(constants("float64", **tensors)), *commands)
        for answer in answers:
            self.assertEqual(sum(answer["counts"]), 6)
            self.assertEqual(answer["edges"], sorted(answer["edges"]))
        self.assertEqual([answers[0][key] for key in ("nan", "pos_inf", "neg_inf")], [1, 1, 2])

    def test_odd_tensors_can_be_plotted(self) -> None:
        run = constants("float64", vast=[-1.7e308, 1.7e308, 5e-324], bad=[nan, inf], zero=[0.0])
        run.node("scalar", "Const", [], [1.0], shape=[])
        run.node("flags", "Const", [], [True, False], dtype="bool")
        run.node("long", "Const", [], [-(2**63), 2**63 - 1], dtype="int64")
        run.node("empty", "Const", [], [], shape=[0, 3])
        dump, views = self.write(run), ("heatmap", "histogram", "histogram --log", "grid", "trend")
        for flags in ([], ["--json"], ["--width", "5"]):
            self.text(
                dump, *(f"{v} {n}" for v in views for n in "vast bad zero scalar flags long".split()), flags=flags
            )
        for view in ("heatmap", "histogram", "histogram --log"):
            self.assert_refused(dump, f"{view} empty", "empty:0 holds no numbers")
        self.assert_refused(dump, "grid empty", "empty:0 is empty")
        self.assertEqual([point["size"] for point in self.answer(dump, "trend empty")["points"]], [0])

    def test_a_grid_shows_the_chosen_axes(self) -> None:
        run = Run()
        run.node("x", "Const", [], list(range(12)), shape=[2, 2, 3], dtype="int32")
        plain, turned = self.answers(self.write(run), "grid x", "grid x --axes 2,0")
        self.assertEqual((plain["values"], turned["values"]), ([0, 1, 2, 3, 4, 5], [0, 6, 1, 7, 2, 8]))
