"""The rules of docs/diagnosis.md, one small graph each."""

import random
from math import inf, nan
from typing import Any

from harness import FIXTURES, Case, names
from writer import Run, constants, write_runs


def log_of_zero() -> Run:
    run = constants(x=[1.0, 0.0])
    run.node("log", "Log", ["x"], [0.0, -inf])
    return run


def loop(turns: int, bad_turn: int) -> Run:
    """while (...) x = log(x), with the tensors that TensorFlow dumps for it."""
    run = constants(start=[5.0])
    run.node("enter", "Enter", ["start"], [5.0])
    run.node("merge", "Merge", ["enter", "next"])
    run.node("go", "LoopCond")
    run.node("switch", "Switch", ["merge", "go"])
    run.node("log", "Log", ["switch:1"])
    run.node("next", "NextIteration", ["log"])
    value = 5.0
    for turn in range(turns):
        run.record("merge", [value])
        run.record("switch", [value], slot=1)
        value = nan if turn >= bad_turn else -1.0 if turn + 1 == bad_turn else value + 1
        run.record("log", [value])
        run.record("next", [value])
    run.record("merge", [value])
    run.record("switch", [value])
    run.node("exit", "Exit", ["switch"], [value])
    return run.fetch("exit")


def training_step(weight: float, batch: float) -> Run:
    run = constants(batch=[batch], rate=[0.1])
    run.node("w", "VarHandleOp")
    run.node("read", "ReadVariableOp", ["w"], [weight])
    run.node("root", "Sqrt", ["batch"], [nan if batch < 0 else 1.0])
    run.node("gradient", "Mul", ["read", "root"], [nan if batch < 0 else weight])
    run.node("update", "ResourceApplyGradientDescent", ["w", "rate", "gradient"])
    run.node("loss", "Square", ["read"], [weight * weight])
    return run.fetch("loss")


class Origins(Case):
    def why(self, run: Run, command: str = "why", **options: Any) -> Any:
        return self.answer(self.write(run, **options), command)

    def test_the_path_crosses_devices(self) -> None:
        run = log_of_zero()
        run.node("twice", "AddV2", [run.send("log", 0, 1)] * 2, [0.0, -inf], device=1)
        run.records.reverse()
        for command in ("why", "why twice"):
            self.assertEqual(names(self.why(run.fetch("twice", 1), command)["path"]), ["log:0", "twice:0"])

    def test_the_right_turn_of_a_loop_is_named(self) -> None:
        for command in ("why", "why exit", "why log -n 5"):
            why = self.why(loop(6, 3), command)
            self.assertEqual((why["origin"]["name"], why["origin"]["number"]), ("log:0", 3))
            self.assertEqual(why["evidence"]["inputs"], [-1.0])

    def test_turns_are_matched_by_count_when_each_node_has_its_own_clock(self) -> None:
        for seed in range(6):
            run, pick = loop(6, 2), random.Random(seed)
            stems = sorted({stem for stem, _ in run.records})
            pick.shuffle(stems)
            run.records = [record for stem in stems for record in run.records if record[0] == stem]
            why = self.why(run)
            self.assertEqual((why["origin"]["name"], why["origin"]["number"]), ("log:0", 2))
            self.assertEqual(why["path"][-1]["name"], "exit:0")

    def test_a_gradient_that_ran_first_yields_to_its_op(self) -> None:
        run = constants(x=[0.0])
        run.node("gradients/norm/unit_grad/RealDiv_1", "RealDiv", ["x", "x"], [nan])
        run.node("norm/unit", "RealDiv", ["x", "x"], [nan])
        self.assertEqual(self.why(run.fetch("norm/unit"))["origin"]["name"], "norm/unit:0")

    def test_a_mask_that_is_fed_but_not_recorded_still_yields_to_the_softmax(self) -> None:
        run = constants(scores=[1.0, 2.0])
        run.node("mask", "Placeholder")
        run.node("masked", "AddV2", ["scores", "mask"], [-inf, -inf])
        run.node("weights", "Softmax", ["masked"], [nan, nan])
        self.assertEqual(self.why(run.fetch("weights"))["origin"]["name"], "weights:0")

    def test_the_path_leads_through_unrecorded_nodes(self) -> None:
        run = log_of_zero()
        run.node("hidden", "Neg", ["log"])
        run.node("out", "Abs", ["hidden"], [0.0, inf])
        run.records.reverse()
        self.assertEqual(names(self.why(run.fetch("out"))["path"]), ["log:0", "out:0"])

    def test_many_origins_may_join_in_one_unrecorded_stretch(self) -> None:
        run, total = constants(x=[-1.0]), "x"
        for i in range(100):
            total = run.node(f"sum{i}", "AddV2", [total, run.node(f"root{i}", "Sqrt", ["x"], [nan])])
        run.node("out", "Neg", [total], [nan])
        why, traced = self.answers(self.write(run.fetch("out")), "why", "why out")
        self.assertEqual((names(why["path"]), why["harmless"]), (["root0:0", "out:0"], []))
        self.assertEqual(traced["origin"]["op"], "Sqrt")

    def test_an_unrecorded_input_gets_no_cause_made_up_for_it(self) -> None:
        run = constants(x=[1.0])
        run.node("hidden", "Log", ["x"])
        run.node("out", "Mul", ["hidden", "x"], [inf])
        evidence = self.why(run.fetch("out"))["evidence"]
        self.assertEqual((evidence["inputs"], evidence["cause"]), ([None, 1.0], None))

    def test_a_poisoned_variable_leads_back_to_its_run(self) -> None:
        steps = [training_step(1.0, 1.0), training_step(1.0, -1.0), training_step(nan, 1.0), training_step(nan, 1.0)]
        dump = write_runs(self.fresh(), steps, shuffle=random.Random(1))
        for commands in (["why"], ["why loss"], ["why loss --run 3"], ["run -t 3", "why loss"]):
            origin = self.answer(dump, *commands)["origin"]
            self.assertEqual((origin["name"], origin["run"]), ("root:0", 1))
        path = [(tensor["node"], tensor["run"]) for tensor in self.answer(dump, "why loss --run 3")["path"]]
        self.assertEqual(path, [("root", 1), ("gradient", 1), ("read", 3), ("loss", 3)])

    def test_a_variable_that_was_restored_leads_back_to_its_latest_poisoning(self) -> None:
        clean, poisoning, poisoned = training_step(1.0, 1.0), training_step(1.0, -1.0), training_step(nan, 1.0)
        dump = write_runs(self.fresh(), [poisoning, poisoned, clean, poisoning, poisoned, poisoned])
        for asked, blamed in [(1, 0), (4, 3), (5, 3)]:
            path = self.answer(dump, f"why loss --run {asked}")["path"]
            self.assertEqual([tensor["run"] for tensor in path], [blamed, blamed, asked, asked])

    def test_eager_ops_are_followed_from_one_to_the_next(self) -> None:
        why, _ = self.answers(FIXTURES / "tf2" / "eager_full", "why", "check", status=1)
        self.assertEqual([(tensor["op"], tensor["number"]) for tensor in why["path"]], [("Mul", 5), ("Sub", 0)])

    def test_a_read_that_waits_for_the_update_leads_back_to_it(self) -> None:
        run = training_step(1.0, -1.0)
        run.node("train", "NoOp", ["^update"])
        run.node("reread", "ReadVariableOp", ["w", "^train"], [nan])
        run.fetch("reread")
        for _ in range(2):
            self.assertEqual(self.why(run)["origin"]["name"], "root:0")
            self.assertEqual(names(self.why(run, "why reread")["path"]), ["root:0", "gradient:0", "reread:0"])
            run.records.reverse()

    def test_a_variable_that_was_bad_from_the_start_is_the_origin(self) -> None:
        run = training_step(nan, 1.0)
        run.records.reverse()
        origin = self.answer(write_runs(self.fresh(), [run, run]), "why loss --run 1")["origin"]
        self.assertEqual((origin["name"], origin["run"]), ("read:0", 0))

    def test_without_a_graph_time_decides_and_the_answer_says_so(self) -> None:
        run = log_of_zero()
        run.node("after", "Neg", ["log"], [0.0, inf])
        why = self.why(run, graph=False)
        self.assertEqual((why["origin"]["name"], why["by_time"]), ("log:0", True))
        self.assertIn("no graph", why["reason"])

    def test_a_finite_tensor_has_no_origin(self) -> None:
        self.assertEqual(self.text(self.write(log_of_zero()), "why x"), "x:0 holds no NaN or infinity\n")

    def test_dumps_by_tensorflow_are_judged_alike(self) -> None:
        why = self.answer(FIXTURES / "tf1" / "masked_row", "why")
        self.assertIn("Softmax", why["origin"]["op"])
        self.assertIn("masked whole", why["evidence"]["cause"])
        why = self.answer(FIXTURES / "tf1" / "summaries_only", "why")
        self.assertEqual(names(why["path"]), ["root:0", "total:0"])
        self.assertEqual(why["evidence"]["cause"], "sqrt of a negative number")


class Harm(Case):
    def reason(self, run: Run, status: int | None, command: str = "check") -> str:
        why, _ = self.answers(self.write(run), "why", command, status=status)
        return why["reason"] or why["harmless"][0]["reason"]

    def test_an_overflow_that_vanishes_in_arithmetic_is_harmful(self) -> None:
        run = constants(x=[100.0])
        run.node("big", "Exp", ["x"], [inf])
        run.node("ratio", "RealDiv", ["x", "big"], [0.0])
        self.assertIn("vanishes in ratio:0", self.reason(run.fetch("ratio"), 1))

    def test_a_select_that_was_not_recorded_proves_nothing(self) -> None:
        run = log_of_zero()
        run.node("choose", "SelectV2", ["x", "log", "x"])
        run.node("out", "Neg", ["choose"], [0.0, 0.0])
        self.assertIn("choose (SelectV2) is not recorded", self.reason(run.fetch("out"), 1))

    def test_a_guard_needs_no_record_of_its_bool(self) -> None:
        for op in ("IsFinite", "Greater"):
            run = log_of_zero()
            run.node("usable", op, ["log"])
            run.node("safe", "SelectV2", ["usable", "log", "x"], [0.0, 0.0])
            self.assertIn("dropped by", self.reason(run.fetch("safe"), 0))

    def test_a_softmax_that_is_spelled_out_drops_a_mask_but_a_bare_maximum_does_not(self) -> None:
        for last, values, status, reason in [("Exp", [1.0, 0.0], 0, "dropped by"), ("Shape", [2.0], 1, "vanishes in")]:
            run = constants(mask=[2.0, -inf])
            run.node("most", "Max", ["mask"], [2.0])
            run.node("shifted", "Sub", ["mask", "most"], [0.0, -inf])
            run.node("out", last, ["shifted"], values)
            self.assertIn(reason, self.reason(run.fetch("out"), status))

    def test_every_path_must_be_harmless(self) -> None:
        run = log_of_zero()
        run.node("back", "Exp", ["log"], [1.0, 0.0])
        run.node("shape", "Shape", ["log"], [2], dtype="int32")
        self.assertIn("dropped by back:0", self.reason(run.fetch("back"), 0))
        self.assertIn("dropped by back:0", self.reason(run, 1, "check --strict"))
        self.assertIn("reaches a result", self.reason(run.fetch("log"), 1))
        self.assertIn("reaches a result", self.reason(run, 0, "check --exclude ^log"))

    def test_a_mask_that_is_forgiven_on_one_path_still_answers_for_another(self) -> None:
        run = constants(mask=[-inf, -inf], zero=[0.0, 0.0])
        run.node("weights", "Softmax", ["mask"], [nan, nan])
        run.node("safe", "SelectV2", ["zero", "weights", "zero"], [0.0, 0.0])
        self.assertIn("dropped by safe:0", self.reason(run.fetch("safe"), 0))
        run.node("leak", "AddV2", ["mask", "zero"], [-inf, -inf])
        self.assertEqual(self.reason(run.fetch("leak"), 1), "a mask; it reaches a result")

    def test_a_guarded_value_is_not_blamed_for_what_comes_through_the_other_branch(self) -> None:
        run = log_of_zero()
        run.node("y", "Const", [], [1.0, -1.0])
        run.node("root", "Sqrt", ["y"], [1.0, nan])
        run.node("positive", "Const", [], [True, False], dtype="bool")
        run.node("choose", "SelectV2", ["positive", "log", "root"], [0.0, nan])
        dump = self.write(run.fetch("choose"))
        for command in ("why", "why choose"):
            self.assertEqual(names(self.answer(dump, command)["path"]), ["root:0", "choose:0"])

    def test_the_branch_of_a_cond_that_is_not_taken_drops_a_mask(self) -> None:
        run = constants(mask=[0.0, -inf])
        run.node("training", "Const", [], [True], dtype="bool")
        for switch in ("if_true", "if_false"):
            run.node(switch, "Switch", ["mask", "training"])
            run.record(switch, [0.0, -inf], slot=1)
        run.node("taken", "Softmax", ["if_true:1"], [1.0, 0.0])
        run.node("not_taken", "Exp", ["if_false"])
        run.node("out", "Merge", ["not_taken", "taken"], [1.0, 0.0])
        self.assertIn("a mask; dropped by", self.reason(run.fetch("out"), 0))

    def test_a_constant_with_more_than_minus_infinity_is_no_mask(self) -> None:
        run = constants(mask=[-inf, inf])
        run.node("weights", "Softmax", ["mask"], [nan, nan])
        self.assertEqual(self.answer(self.write(run.fetch("weights")), "why")["origin"]["name"], "mask:0")

    def test_cautions_do_not_fail_the_check(self) -> None:
        check = self.answer(self.write(constants("float16", high=[60000.0], low=[9.0], dead=[0.0, 0.0])), "check")
        self.assertEqual((names(check["near_overflow"]), names(check["all_zero"])), (["high:0"], ["dead:0"]))


class Causes(Case):
    def evidence(self, op: str, operands: list[float], output: float, dtype: str = "float32") -> Any:
        inputs = {f"in{i}": [1.0, value] for i, value in enumerate(operands)}
        run = constants("float32", **inputs)
        run.node("out", op, inputs, [1.0, output], dtype=dtype)
        return self.answer(self.write(run.fetch("out")), "why out")["evidence"]

    def test_each_cause_is_put_in_words(self) -> None:
        for op, operands, output, cause in [
            ("Log", [0.0], -inf, "log of 0"),
            ("Log", [-1.0], nan, "log of a negative number"),
            ("Log1p", [-1.0], -inf, "log of 0"),
            ("Sqrt", [-4.0], nan, "sqrt of a negative number"),
            ("Rsqrt", [0.0], inf, "1/sqrt(0)"),
            ("Acos", [1.5], nan, "outside [-1, 1]"),
            ("RealDiv", [0.0, 0.0], nan, "0/0"),
            ("RealDiv", [2.0, 0.0], inf, "division by zero"),
            ("RealDiv", [2.0**100, 2.0**-100], inf, "overflow past the range of float32"),
            ("FloorMod", [2.0, 0.0], nan, "remainder"),
            ("Pow", [-2.0, 0.5], nan, "fractional power"),
            ("SqrtGrad", [0.0, 1.0], inf, "gradient of sqrt at 0"),
            ("Sub", [-inf, -inf], nan, "inf - inf"),
            ("Mul", [0.0, -inf], nan, "0 * inf"),
            ("Exp", [89.0], inf, "exp past the range of float32"),
        ]:
            with self.subTest(cause=cause):
                evidence = self.evidence(op, operands, output)
                self.assertIn(cause, evidence["cause"])
                self.assertEqual(evidence["index"], [1])
                self.assertEqual([float(value) for value in evidence["inputs"]], operands)

    def test_a_cast_names_the_range_that_it_left(self) -> None:
        cause = self.evidence("Cast", [70000.0], inf, "float16")["cause"]
        self.assertEqual(cause, "a cast past the range of float16, which ends at 65504")

    def test_inputs_are_read_after_broadcasting(self) -> None:
        run = Run()
        run.node("row", "Const", [], [5.0, 6.0, 7.0])
        run.node("column", "Const", [], [1.0, 0.0], shape=[2, 1])
        run.node("out", "RealDiv", ["row", "column"], [5.0, 6.0, 7.0, inf, inf, inf], shape=[2, 3])
        evidence = self.answer(self.write(run), "why")["evidence"]
        self.assertEqual((evidence["index"], evidence["inputs"], evidence["output"]), ([1, 0], [5.0, 0.0], "inf"))
