"""Where bad values go and what counts as their end: the cases that a plausible shortcut would get wrong."""

from math import inf, nan

from harness import Case, names
from test_why import log_of_zero, training_step
from writer import Run, constants, write_runs


class Endings(Case):
    def reason(self, run, status):
        why, _ = self.answers(self.write(run), "why", "check", status=status)
        return why["reason"] or why["harmless"][0]["reason"]

    def test_a_comparison_is_no_guard_unless_it_only_steers_selects(self):
        for op, inputs in [("Cast", ["large"]), ("SelectV2", ["x", "large", "large"])]:
            run = log_of_zero()
            run.node("large", "Greater", ["log"], [True, False], dtype="bool")
            run.node("out", op, inputs, [1.0, 0.0])
            self.assertIn("vanishes in large:0", self.reason(run.fetch("out"), 1))

    def test_a_consumer_whose_infinities_were_not_counted_proves_nothing(self):
        run = log_of_zero()
        run.node("back", "Exp", ["log"])
        run.count_nans("back", 0)
        self.assertIn("nothing proves it harmless", self.reason(run.fetch("back"), 1))

    def test_the_index_that_a_merge_gives_absorbs_nothing(self):
        run = constants(mask=[0.0, -inf])
        run.node("merge", "Merge", ["mask"], [0.0, -inf])
        run.record("merge", [0], dtype="int32", slot=1)
        run.node("weights", "Softmax", ["merge"], [1.0, 0.0])
        self.assertIn("dropped by weights:0", self.reason(run.fetch("weights"), 0))

    def test_each_input_of_identity_n_reaches_only_its_own_output(self):
        run = constants(mask=[0.0, -inf], x=[1.0, 2.0])
        run.node("both", "IdentityN", ["mask", "x"], [0.0, -inf])
        run.record("both", [1.0, 2.0], slot=1)
        run.node("weights", "Softmax", ["both"], [1.0, 0.0])
        self.assertIn("dropped by weights:0", self.reason(run.fetch("weights"), 0))

    def test_a_turn_that_no_recorded_consumer_took_is_not_forgiven(self):
        run = log_of_zero()
        run.record("log", [0.0, -inf])
        run.node("back", "Exp", ["log"], [1.0, 0.0])
        why = self.answer(self.write(run.fetch("back")), "why")
        self.assertEqual((why["origin"]["number"], why["harmless"][0]["number"]), (0, 1))

    def test_overwriting_a_bad_variable_stores_nothing_bad(self):
        for old, new, stored in [(nan, 1.0, False), (1.0, nan, True)]:
            run = constants(new=[new])
            run.node("w", "VariableV2", [], [old])
            run.node("assign", "Assign", ["w", "new"])
            self.assertEqual("variable" in self.reason(run, 1), stored)

    def test_a_select_that_hands_on_an_infinity_does_not_take_the_blame(self):
        run = log_of_zero()
        run.node("choose", "SelectV2", ["x", "log", "x"], [0.0, -inf])
        self.assertEqual(names(self.answer(self.write(run.fetch("choose")), "why")["path"]), ["log:0", "choose:0"])


class Blame(Case):
    def test_no_path_is_claimed_through_an_op_with_a_graph_of_its_own(self):
        run = log_of_zero()
        run.node("loop", "While", ["log"])
        run.node("root", "Sqrt", ["loop"], [nan])
        self.assertEqual(names(self.answer(self.write(run.fetch("root")), "why root")["path"]), ["root:0"])

    def test_a_gradient_of_a_tape_yields_to_its_op(self):
        run = constants(x=[0.0])
        run.node("gradient_tape/norm/unit/RealDiv", "RealDiv", ["x", "x"], [nan])
        run.node("norm/unit", "RealDiv", ["x", "x"], [nan])
        self.assertEqual(self.answer(self.write(run.fetch("norm/unit")), "why")["origin"]["name"], "norm/unit:0")

    def test_only_the_first_nan_after_a_mask_is_an_origin_whatever_the_clock(self):
        run = constants(mask=[-inf, -inf])
        run.node("weights", "Softmax", ["mask"], [nan, nan])
        run.node("out", "Neg", ["weights"], [nan, nan])
        run.records.reverse()
        self.assertEqual(names(self.answer(self.write(run.fetch("out")), "why out")["path"]), ["weights:0", "out:0"])

    def test_a_tensor_that_was_dumped_in_two_ways_is_one_tensor(self):
        run = log_of_zero().fetch("log")
        dump = run.write(self.write(run), summaries=True)
        self.assertEqual(self.answer(dump, "why")["origin"]["debug_op"], "DebugIdentity")
        diff = self.answer(dump, f"diff {dump}")
        self.assertEqual((diff["compared"], diff["not_compared"]), (2, 0))


class Excluding(Case):
    def test_an_excluded_tensor_is_neither_counted_nor_warned_of(self):
        dump = self.write(constants(kept=[0.0, 0.0], skip_zero=[0.0, 0.0], skip_nan=[nan]))
        check = self.answer(dump, "check --exclude ^skip")
        self.assertEqual((check["tensors"], check["bad"], names(check["all_zero"])), (1, 0, ["kept:0"]))

    def test_the_variable_that_an_excluded_origin_poisoned_is_not_blamed_in_its_place(self):
        dump = write_runs(self.fresh(), [training_step(1.0, -1.0), training_step(nan, 1.0)])
        self.assertIsNone(self.answer(dump, "check --exclude ^root")["origin"])


class Evidence(Case):
    def evidence(self, run, **options):
        return self.answer(self.write(run.fetch("out"), **options), "why out")["evidence"]

    def test_after_a_mask_the_first_nan_is_shown_and_not_the_first_infinity(self):
        run = constants(mask=[-inf, -inf], gate=[1.0, 0.0])
        run.node("out", "Mul", ["mask", "gate"], [-inf, nan])
        evidence = self.evidence(run)
        self.assertEqual((evidence["index"], evidence["cause"]), ([1], "0 * inf"))

    def test_a_softmax_of_finite_values_is_not_said_to_be_masked(self):
        run = constants(scores=[1.0, 2.0])
        run.node("out", "Softmax", ["scores"], [nan, nan])
        self.assertIsNone(self.evidence(run)["cause"])

    def test_figures_alone_can_prove_a_cause(self):
        for op, values, inputs, cause in [("RealDiv", [0.0], 2, "0/0"), ("Mean", [], 1, "0/0: the mean of no values")]:
            run = constants(x=values)
            run.node("out", op, ["x"] * inputs, [nan])
            self.assertEqual(self.evidence(run, summaries=True)["cause"], cause)

    def test_where_counts_do_not_pair_the_turns_the_latest_input_is_taken(self):
        run = Run()
        run.node("x", "Neg", [], [4.0])
        run.node("out", "Sqrt", ["x"], [2.0])
        run.record("x", [-1.0])
        run.record("x", [-9.0])
        run.record("out", [nan])
        self.assertEqual(self.answer(self.write(run.fetch("out")), "why")["evidence"]["inputs"], [-9.0])
