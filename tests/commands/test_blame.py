"""why and check on traces: the rules of blame in docs/diagnosis.md, one small trace each."""

from math import inf, nan

from harness import Case, names
from writer_trace import DATA, MAKES_INF, MAKES_NAN, SKETCH, Process, Received, pack_input

CONSTANT, OVERFLOW, UNSEEN = 8, 64, 2
PASSED_OVER = 2


class Step(Process):
    """A process whose ops can carry the recorder's further findings."""

    def made(self, name, values, *inputs, flags=0, dtype=0, passed_over=(), forward=None, at=None, **site):
        """`at` has the operands' values at the first element, which is then the first bad one."""
        packed = [bytearray(pack_input(source)) for source in inputs]
        for position in passed_over:
            packed[position][2] = PASSED_OVER
        if forward:
            packed.append(bytearray(pack_input(forward)))
            packed[-1][DATA] = 4
        site = self.site(name, **site)
        datum, entry = self.entry(self.open_ops(), site, values, [1.0] * len(packed), flags=flags)
        head, figures = bytearray(entry[:18]), bytearray(entry[18 + 16 * len(packed) :])
        head[6] = flags & ~SKETCH
        figures[0] = dtype
        self.append(f"ops-{datum.segment}", "D", bytes(head + b"".join(packed) + figures))
        if at:
            numbers = [x if x is None or -inf < x < inf else str(x) for x in (values[0], *at)]
            evidence = {"datum": datum.reference, "index": [0], "output": numbers[0], "inputs": numbers[1:]}
            self.append(f"ops-{datum.segment}", "x", evidence)
        return datum

    def ruin(self, source, kind="loss", name="loss", values=(nan,)):
        harmed = self.watch(name, list(values), source, role="loss" if kind == "loss" else "parameter")
        self.end_step()
        self.harm(kind, harmed)
        return harmed

    def healthy_step(self, size=1.0):
        self.op("layer/mul", [size])
        self.end_step()


class Blame(Case):
    def setUp(self):
        super().setUp()
        self.trace = self.fresh()
        self.job = Step(self.trace)

    def why(self, command="why"):
        self.job.end()
        return self.answer(self.trace, command)

    def test_blame_runs_back_from_harm_and_not_on_from_the_first_nan(self):
        job = self.job
        job.healthy_step()
        harmless = job.op("norm/div", [nan], line=3)
        job.op("norm/masked_fill", [0.0], harmless)
        negative = job.op("head/sub", [-2.0])
        root = job.made("head/sqrt", [nan], negative, flags=MAKES_NAN, at=[-2.0], line=7)
        job.ruin(job.op("head/sum", [nan], root))
        why = self.why()
        self.assertEqual(names(why["path"]), ["head/sqrt:0", "head/sum:0", "loss"])
        self.assertEqual((why["origin"]["run"], why["origin"]["source"]["line"], why["proven"]), (1, 7, True))
        evidence = {"index": [0], "inputs": [-2.0], "output": "nan", "cause": "sqrt of a negative number"}
        self.assertEqual(why["evidence"], evidence)
        check = self.answer(self.trace, "check", status=1)
        self.assertEqual((check["first"]["name"], check["tensors"], check["bad"]), ("norm/div:0", 7, 4))
        self.assertFalse(self.answer(self.trace, "why norm/div --run 1")["harmful"])
        self.assertTrue(self.answer(self.trace, "why head/sum --run 1")["harmful"])
        self.assertRegex(self.text(self.trace, "why"), r"\n +6  line_6 = 6\n +> +7  line_7 = 7\n +8  line_8 = 8\n")

    def test_bad_values_without_harm_pass_unless_strict(self):
        self.job.op("norm/div", [nan])
        self.job.end_step()
        self.assertIsNone(self.why()["origin"])
        self.assertTrue(self.text(self.trace, "check").startswith("No harmful NaN"))
        self.assertTrue(self.text(self.trace, "check --strict", status=1).startswith("NaN from norm/div:0"))
        self.assertEqual(self.answer(self.trace, "check --strict --exclude norm")["bad"], 0)

    def test_the_earliest_of_several_origins_is_named_unless_it_is_excluded(self):
        early, late = self.job.op("a/log", [nan]), self.job.op("b/log", [nan])
        self.job.ruin(self.job.op("c/add", [nan], late, self.job.op("a/neg", [nan], early)))
        self.assertEqual(self.why()["origin"]["name"], "a/log:0")
        self.assertEqual(self.answer(self.trace, "check --exclude ^a/", status=1)["origin"]["name"], "b/log:0")

    def test_a_branch_that_a_select_passed_over_is_not_blamed(self):
        unused, used = self.job.op("a/log", [nan]), self.job.op("b/log", [nan])
        self.job.ruin(self.job.made("c/where", [nan], self.job.op("c/gt", [1.0]), unused, used, passed_over=[1]))
        self.assertEqual(self.why()["origin"]["name"], "b/log:0")

    def test_a_nan_is_followed_through_nans_and_not_through_an_earlier_infinity(self):
        pole, root = self.job.op("a/log", [-inf]), self.job.op("b/sqrt", [nan])
        self.job.ruin(self.job.op("c/add", [nan], pole, root))
        self.assertEqual(self.why()["origin"]["name"], "b/sqrt:0")

    def test_the_gradient_of_sqrt_at_0_is_blamed_and_not_the_nan_after_it(self):
        job = self.job
        zero = job.op("pool/sqrt", [0.0], line=5)
        backward = {"line": 5, "phase": "backward"}
        gradient = job.made("pool/grad/div", [inf], 0.25, zero, flags=MAKES_INF, forward=zero, at=[0.25, 0], **backward)
        job.ruin(job.op("pool/grad/mul", [nan], gradient, zero), "state", "embed.weight")
        job.ruin(job.op("embed/mm", [nan]))
        why = self.why()
        self.assertEqual(why["evidence"]["cause"], "division by zero: the gradient of sqrt at 0")
        reason = "it becomes NaN in pool/grad/mul:0, and reaches embed.weight in step 0; the loss is bad from step 1"
        self.assertEqual(why["reason"], reason)
        self.assertIn("inf from pool/grad/div:0 (aten.div), step 0, backward\n", self.text(self.trace, "why"))

    def test_the_path_ends_in_a_parameter_rather_than_in_the_optimizers_state(self):
        job = self.job
        average = job.op("optimizer/lerp_", [nan], job.op("a/grad/div", [nan]))
        state = job.watch("weight.exp_avg", [nan], average, role="state")
        weight = job.watch("weight", [nan], job.op("optimizer/addcdiv_", [nan], average))
        job.end_step()
        job.harm("state", state, weight)
        self.assertEqual(self.why()["reason"], "it reaches weight in step 0")

    def test_a_mask_yields_to_the_op_that_makes_nan_of_it(self):
        mask = self.job.made("attention/full", [-inf], -inf, flags=CONSTANT)
        scores = self.job.made("attention/add", [-inf], mask, flags=CONSTANT)
        self.job.ruin(self.job.op("attention/_softmax", [nan], scores))
        why = self.why()
        self.assertEqual(why["origin"]["name"], "attention/_softmax:0")
        self.assertIn("masked whole", why["evidence"]["cause"])
        self.assertRegex(self.text(self.trace, "why"), "Mask +attention/full:0")

    def test_a_softmax_that_is_given_inf_does_not_lead_to_a_minus_inf_beside_it(self):
        job = self.job
        bias, overflow = job.op("a/log", [0.0, -inf, 0.0]), job.op("b/mm", [2.0, 1.0, inf])
        scores = job.op("c/mul", [1.0, -inf, inf], job.op("c/add", [2.0, -inf, inf], overflow, bias), 0.5)
        job.ruin(job.made("c/_softmax", [nan] * 3, scores, at=[1.0]))
        self.assertEqual(self.why()["origin"]["name"], "b/mm:0")

    def test_an_infinity_may_change_its_sign_on_the_way(self):
        job = self.job
        both = job.op("b/cat", [-inf, inf], job.op("a/log", [-inf]), job.op("a/exp", [inf]))
        job.ruin(job.op("c/_softmax", [nan, nan], job.op("c/mul", [inf, -inf], both, -1.0)))
        self.assertEqual(self.why()["origin"]["name"], "a/log:0")

    def test_a_mask_is_named_only_where_no_computed_infinity_reaches_the_harm(self):
        mask = self.job.made("a/full", [-inf], -inf, flags=CONSTANT)
        self.job.ruin(self.job.op("c/add", [-inf], mask, self.job.op("b/log", [-inf])), values=[-inf])
        self.assertEqual(self.why()["origin"]["name"], "b/log:0")
        alone = self.answer(self.trace, "why a/full")
        self.assertEqual(alone["evidence"]["cause"], "it was given an infinity as a number")

    def test_a_gradient_that_is_written_by_hand_is_not_called_that_of_a_forward_op(self):
        zero = self.job.op("a/sqrt", [0.0], line=5)
        self.job.ruin(self.job.made("a/grad/div", [nan], zero, zero, forward=zero, at=[0, 0], line=9))
        self.assertEqual(self.why()["evidence"]["cause"], "0/0")

    def test_a_softmax_that_is_spelled_out_is_known_by_its_maximum(self):
        mask = self.job.made("attention/full", [-inf], -inf, flags=CONSTANT)
        peak = self.job.made("attention/amax", [-inf], mask, flags=CONSTANT)
        peak = self.job.made("attention/clone", [-inf], peak, flags=CONSTANT)
        self.job.ruin(self.job.made("attention/sub", [nan], mask, peak, at=[-inf, -inf]))
        self.assertRegex(self.why()["evidence"]["cause"], "^inf - inf: a softmax row is masked whole")

    def test_an_infinity_that_took_no_part_in_the_nan_is_not_blamed(self):
        divisor = self.job.op("a/exp", [0.0, inf])
        self.job.ruin(self.job.made("b/div", [nan, 0.0], 0.0, divisor, flags=MAKES_NAN, at=[0.0, 0.0]))
        why = self.why()
        self.assertEqual((why["origin"]["name"], why["evidence"]["cause"]), ("b/div:0", "0/0"))

    def test_an_epsilon_that_rounds_to_0_is_named(self):
        job = self.job
        guarded = job.made("optimizer/add_", [0.0], job.op("optimizer/sqrt", [0.0]), 1e-8, dtype=1)
        job.ruin(job.made("optimizer/div", [nan], 0.0, job.op("optimizer/mul", [0.0], guarded, 2.0), at=[0.0, 0.0]))
        self.assertEqual(self.why()["evidence"]["cause"], "0/0: the epsilon 1e-08 rounds to 0 in float16")

    def test_a_write_that_the_recorder_cannot_see_is_not_blamed_on_its_reader(self):
        self.job.ruin(self.job.made("a/unseen", [nan], flags=UNSEEN))
        self.assertIn("cannot see", self.why()["evidence"]["cause"])

    def test_an_overflow_that_vanishes_is_harm_and_shows_how_its_input_grew(self):
        job = self.job
        for size in (1.0, 10.0, 100.0):
            job.healthy_step(size)
        total = job.made("unit/sum", [inf], job.op("layer/mul", [1000.0]), flags=MAKES_INF | OVERFLOW, dtype=1)
        absorber = job.op("unit/div", [0.0], 1.0, job.op("unit/sqrt", [inf], total))
        result = job.watch("result", [0.0], absorber, role="result")
        job.end_step()
        vanished = {"origin": total.reference, "absorber": absorber.reference, "datums": [result.reference]}
        job.append("index", "h", {"kind": "vanished", "step": 3} | vanished)
        why = self.why()
        self.assertEqual(names(why["path"]), ["unit/sum:0", "unit/sqrt:0", "unit/div:0", "result"])
        self.assertEqual(why["reason"], "it vanishes in unit/div:0, and leaves the result in step 3 finite but wrong")
        self.assertEqual([point["max"] for point in why["growth"]], [1, 10, 100, 1000])
        self.assertIn("layer/mul:0: 1 in step 0, 10 in 1, 100 in 2, 1000 in 3", self.text(self.trace, "why"))

    def test_a_dropped_step_is_named_and_nothing_is_blamed_in_its_place(self):
        job = self.job
        job.healthy_step()
        lost = job.op("a/log", [nan])
        job.end_step()
        job.ruin(job.op("b/add", [nan], lost))
        job.drop(1)
        why = self.why()
        self.assertEqual((why["proven"], why["evidence"]["cause"]), (False, None))
        self.assertEqual(why["lacks"], [{"kind": "dropped", "rank": 0, "run": 1}])
        self.assertEqual(why["record"], "tensordbg record --steps 1:2 -- python train.py")
        self.assertIn("the ops of step 1 were dropped", self.text(self.trace, "check", status=1))

    def test_a_tensor_long_after_the_fault_points_to_the_first_harm(self):
        job, weight = self.job, 1.0
        for _ in range(3):
            weight = job.ruin(job.op("optimizer/add_", [nan], weight), "state", "weight")
        job.drop(1)
        why = self.why("why weight --run 2")
        self.assertEqual((why["proven"], why["record"]), (False, None))
        self.assertIn("the first harm is in step 0", self.text(self.trace, "why weight --run 2"))

    def test_a_watched_step_names_its_bad_tensors_and_the_command_that_records_it(self):
        job = self.job
        job.watch("weight", [1.0])
        job.end_step()
        job.watch("weight.grad", [inf], role="gradient")
        harmed = job.watch("weight", [nan])
        job.end_step()
        job.harm("state", harmed)
        why = self.why()
        self.assertEqual((names(why["watched"]), why["proven"]), (["weight", "weight.grad"], False))
        self.assertIn("\n  tensordbg record --steps 1:2 -- python train.py\n", self.text(self.trace, "why"))

    def test_harm_whose_tensors_are_gone_is_still_a_finding(self):
        self.job.harm("error", self.job.op("a/log", [nan]))
        self.job.end_step()
        self.job.drop(0)
        self.assertEqual(self.why()["harm"]["kind"], "error")
        self.assertIn("Harm in step 0, whose tensors cannot be read", self.text(self.trace, "check", status=1))

    def test_what_the_recorder_missed_cannot_be_called_clean(self):
        self.job.healthy_step()
        self.job.note("missing", "An op could not be recorded.")
        self.job.end()
        self.assertIn("An op could not be recorded.", self.text(self.trace, "check", status=2))

    def test_following_ends_with_the_job(self):
        self.job.healthy_step()
        self.job.end()
        self.assertEqual(self.answer(self.trace, "check", flags=["--follow"])["status"], 0)


class Ranks(Case):
    def all_reduce(self, size, guilty, absent=()):
        """One step in which the guilty ranks send NaN, and every rank's weight gets it."""
        trace = self.fresh()
        for rank in set(range(size)) - set(absent):
            job = Step(trace, rank, size)
            gradient = job.op("layer/grad/div", [nan if rank in guilty else 1.0], phase="backward")
            total = job.op("layer/grad/all_reduce", [nan], Received(job.enter(gradient), 1), phase="backward")
            harmed = job.watch("weight", [nan], job.op("optimizer/add_", [nan], total))
            job.end_step()
            if rank in guilty:
                job.segment(0, 2 | 8, 0, (job.folder / "ops-0").stat().st_size)
            job.harm("state", harmed)
            job.end()
        return trace

    def test_the_rank_that_began_it_is_told_from_those_that_received_it(self):
        trace = self.all_reduce(24, guilty={13})
        why = self.answer(trace, "why")
        self.assertEqual((why["origin"]["rank"], why["origin"]["name"]), (13, "layer/grad/div:0"))
        self.assertIn("rank 13 began it; ranks 0-12, 14-23 only received it\n", self.text(trace, "why"))

    def test_several_ranks_may_have_begun_it(self):
        ranks = self.answer(self.all_reduce(4, guilty={1, 3}), "why")["ranks"]
        self.assertEqual((ranks["began"], ranks["received"]), ([1, 3], [0, 2]))

    def test_a_rank_that_sent_bad_values_is_never_called_a_receiver(self):
        ranks = self.answer(self.all_reduce(30, guilty=set(range(1, 30))), "why")["ranks"]
        self.assertEqual(ranks["received"], [0])
        self.assertEqual(ranks["began"] + ranks["also_harmed"], list(range(1, 30)))

    def test_nobody_is_blamed_for_a_missing_rank(self):
        trace = self.all_reduce(3, guilty={1}, absent={1})
        why = self.answer(trace, "why")
        self.assertEqual((why["proven"], why["ranks"]["began"], why["ranks"]["missing"]), (False, [], [1]))
        self.assertIn("what rank 1 sent is not in the trace", self.text(trace, "check", status=1))

    def test_a_job_with_a_missing_rank_is_not_clean(self):
        trace = self.fresh()
        job = Step(trace, 0, 2)
        job.healthy_step()
        job.end()
        self.assertIn("nothing is here of rank 1", self.text(trace, "check", status=2))
