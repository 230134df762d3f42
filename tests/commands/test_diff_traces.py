"""diff on traces, which hold sketches and no values. Small programs are really computed, and written as traces."""

import math
import random

from harness import Case, names
from writer_trace import Process


class Program:
    """Its tensors are (datum, values). Each op's result is off by about `noise`, as by rounding."""

    def __init__(self, folder, noise=0.0, **process):
        self.process, self.noise, self.pick = Process(folder, **process), noise, random.Random(1)

    def op(self, name, function, *operands, line, **options):
        columns = [x[1] if isinstance(x, tuple) else [x] * 64 for x in operands]
        values = [function(*row) * (1 + self.pick.gauss(0, self.noise)) for row in zip(*columns, strict=True)]
        return self.given(name, values, *operands, line=line, **options)

    def given(self, name, values, *operands, **options):
        inputs = [x[0] if isinstance(x, tuple) else x for x in operands]
        return self.process.op(name, values, *inputs, **options), values

    def batch(self, seed=0, name="data/randn", **options):
        pick = random.Random(seed)
        return self.given(name, [pick.gauss(0, 1) for _ in range(64)], **({"line": 1} | options))

    def end(self, result):
        self.process.watch("loss", result[1], result[0], role="loss")
        self.process.end_step()


def blocks(program, x, scale=0.5, cast=False, act="tanh", extra=False, skip=False):
    """Three turns of one loop, so that they share their call sites. The options change the second."""
    for turn in range(3):
        changed = turn == 1
        if cast and changed:
            x = program.op("block/_to_copy", float, x, line=2)
        h = program.op("block/mul", lambda a, b: a * b, x, scale if changed else 0.5, line=3)
        if extra and changed:
            h = program.op("block/abs", abs, h, line=9)
        name = act if changed else "tanh"
        out = program.op(f"block/{name}", getattr(math, name), h, line=4)
        x = program.op("block/add", lambda a, b: a + b, h if skip and changed else x, out, line=5)
    return x


class Traces(Case):
    def record(self, body=blocks, noise=0.0, **options):
        folder = self.fresh()
        program = Program(folder, noise)
        program.end(body(program, program.batch(), **options))
        program.process.end()
        return folder

    def diff(self, a, b, status=1):
        return self.answer(a, f"diff {b} --allow-rounding", status=status)

    def suspect(self, a, b):
        suspect = self.diff(a, b)["suspect"]
        return suspect["name"], suspect["number"], suspect["source"]["line"]

    def test_an_inserted_cast_shifts_nothing(self):
        diff = self.diff(self.record(cast=True), self.record(), 0)
        self.assertEqual((diff["conclusion"], diff["compared"], diff["forks"]), ("same", 11, []))
        self.assertEqual(names(diff["unmatched"]), ["block/_to_copy:0"])

    def test_an_extra_call_of_the_same_code_shifts_nothing(self):
        def twice(program, x):
            blocks(program, program.batch(7, "data/rand"))
            return blocks(program, x)

        diff = self.diff(self.record(twice), self.record(), 0)
        self.assertEqual((diff["conclusion"], diff["compared"]), ("same", 11))
        self.assertEqual([(fork["this"]["count"], fork["other"]["count"]) for fork in diff["forks"]], [(10, 0)])

    def test_the_first_op_with_other_bits_is_named_however_small_its_error(self):
        a, b = self.record(noise=2e-7), self.record()
        diff = self.answer(a, f"diff {b}", status=1)
        self.assertEqual((diff["conclusion"], diff["first"]["name"]), ("rounding", "block/mul:0"))
        self.assertIn("First that is not bit-identical: block/mul:0", self.text(a, f"diff {b}", status=1))
        self.assertEqual(self.answer(a, f"diff {b} --rtol 1e-4")["conclusion"], "same")

    def test_another_number_is_found_and_shown(self):
        a, b = self.record(scale=0.51, noise=2e-7), self.record()
        self.assertEqual(self.suspect(a, b), ("block/mul:0", 1, 3))
        self.assertRegex(
            self.text(a, f"diff {b}", status=1), r"(?s)train.py:3\n +line_3 = 3\n.*given 0.51 here, but 0.5 there"
        )

    def test_a_replaced_op_is_the_suspect_on_either_side(self):
        a, b = self.record(act="cos"), self.record()
        self.assertEqual((self.suspect(a, b), self.suspect(b, a)), (("block/cos:0", 0, 4), ("block/tanh:0", 1, 4)))
        self.assertEqual(self.diff(a, b)["unmatched"], [])

    def test_an_op_that_only_this_side_ran_is_blamed_for_what_it_spoils(self):
        a, b = self.record(extra=True), self.record()
        self.assertEqual((self.suspect(a, b), self.suspect(b, a)), (("block/abs:0", 0, 9), ("block/tanh:0", 1, 4)))

    def test_an_extra_last_op_is_not_lost(self):
        doubled = self.record(lambda program, x: program.op("last/neg", lambda a: -2 * a, blocks(program, x), line=9))
        self.assertEqual(self.suspect(doubled, self.record()), ("last/neg:0", 0, 9))

    def test_another_operand_is_a_fork(self):
        diff = self.diff(self.record(skip=True), self.record())
        (fork,) = diff["forks"]
        writers = (fork["this"]["writer"]["name"], fork["other"]["writer"]["name"])
        self.assertEqual((diff["suspect"]["name"], writers), ("block/add:0", ("block/mul:0", "block/add:0")))

    def test_a_difference_of_near_values_hands_on_their_error(self):
        def centred(program, x):
            bright = program.op("m/add", lambda a, b: a + b, x, 10000.0, line=3)
            return program.op("m/sub", lambda a, b: a - b, bright, 10000.0, line=4)

        self.assertEqual(self.diff(self.record(centred, 2e-7), self.record(centred), 0)["conclusion"], "rounding")

    def test_two_ways_to_one_result_are_no_fault(self):
        def scaled(program, x, first, second):
            h = program.op("m/mul", lambda a, b: a * b, x, first, line=3)
            return program.op("m/div", lambda a, b: a / b, h, second, line=4)

        base = self.record(scaled, first=2.0, second=4.0)
        self.assertIsNone(self.diff(self.record(scaled, first=4.0, second=8.0), base, 0)["suspect"])
        self.assertEqual(self.suspect(self.record(scaled, first=4.0, second=9.0), base)[0], "m/mul:0")

    def test_a_random_start_is_only_blamed_if_it_is_used(self):
        def started(program, x, seed, used):
            start = program.batch(seed, "init/normal_", phase="setup")
            return blocks(program, start if used else x)

        for used in (False, True):
            a, b = (self.record(started, seed=seed, used=used) for seed in (1, 2))
            suspect = self.diff(a, b, int(used))["suspect"]
            self.assertEqual(suspect and suspect["name"], "init/normal_:0" if used else None)

    def test_weights_may_be_loaded_in_any_order(self):
        def loaded(program, x, order):
            weights = {seed: program.batch(seed, "setup/_to_copy", phase="setup") for seed in order}
            return program.op("m/sub", lambda a, b: a - b, weights[1], weights[2], line=3)

        diff = self.diff(self.record(loaded, order=(1, 2)), self.record(loaded, order=(2, 1)), 0)
        self.assertEqual((diff["conclusion"], diff["compared"]), ("same", 5))

    def test_the_same_op_after_gradients_may_magnify_rounding(self):
        def magnified(program, x, factor):
            gradient = program.op("m/tanh", math.tanh, x, line=3)
            return program.op("optimizer/sign", lambda a: a * factor, gradient, line=6, phase="optimizer")

        base = self.record(magnified, factor=1.0)
        self.diff(self.record(magnified, 2e-7, factor=1.5), base, 0)
        self.assertEqual(self.suspect(self.record(magnified, factor=1.5), base)[0], "optimizer/sign:0")

    def test_a_compiled_function_may_have_computed_in_a_narrower_format(self):
        def compiled(factor):
            process = Process(folder := self.fresh())
            process.watch("result", [factor, 2 * factor], role="result")
            process.end_step()
            process.end()
            return folder

        self.assertIn("16-bit format", self.diff(compiled(1.003), compiled(1.0), 0)["doubts"][0])
        self.assertEqual(self.diff(compiled(1.1), compiled(1.0))["suspect"]["name"], "result")

    def test_a_trace_that_is_cut_is_not_called_the_same(self):
        whole, cut = self.record(), self.record()
        (ops,) = cut.rglob("ops-0")
        ops.write_bytes(ops.read_bytes()[:-900])
        for a, b in [(whole, cut), (cut, whole)]:
            self.assertIn("Not everything could be read.", self.diff(a, b, 2)["doubts"])

    def test_dropped_ops_are_admitted(self):
        folders = [self.fresh(), self.fresh()]
        for folder, scale in zip(folders, (0.5, 0.7), strict=True):
            program = Program(folder)
            for _ in range(2):
                program.end(blocks(program, program.batch(), scale))
            program.process.drop(0)
            program.process.end()
        diff = self.diff(*folders)
        self.assertEqual((diff["suspect"]["name"], diff["suspect"]["run"]), ("loss", 0))
        self.assertIn("--steps 0:1", diff["doubts"][-1])


class Ranks(Case):
    def job(self, *scales):
        folder = self.fresh()
        for rank, scale in enumerate(scales):
            program = Program(folder, rank=rank, world_size=len(scales))
            for step in range(2):
                x = blocks(program, program.batch(step), scale if step else 0.5)
                program.process.store(program.process.watch("w", x[1], x[0]), x[1])
                program.end(x)
            program.process.end()
        return folder

    def test_two_ranks_are_compared_step_by_step(self):
        job = self.job(0.5, 0.5, 0.7)
        self.assertEqual(self.answer(job, "diff --rank 1")["conclusion"], "same")
        suspect = self.answer(job, "diff --rank 2", status=1)["suspect"]
        self.assertEqual((suspect["name"], suspect["run"], suspect["rank"]), ("block/mul:0", 1, 0))
        self.assertRegex(
            self.text(job, "diff --rank 2", status=1), "between rank 0 and rank 2\n1 of them are parameters, first w"
        )
        self.text(job, "diff --rank 2 --from 0")
        self.text(job, "rank 2", "diff --rank 1", status=1)
        self.assert_refused(job, "diff --rank 3", "rank 3")

    def test_two_jobs_are_compared_in_every_rank(self):
        a, b = self.job(0.5, 0.5), self.job(0.5, 0.7)
        self.assertEqual(self.answer(a, f"diff {b}", status=1)["suspect"]["rank"], 1)
        self.text(a, f"diff {b} --rank 0")

    def test_eval_reaches_another_rank(self):
        job = self.job(0.5, 0.5, 0.7)
        same, other = self.answers(job, *(f"eval (`w` == `w --rank {rank}`).all() --run 1" for rank in (1, 2)))
        self.assertEqual((same["values"], other["values"]), ([True], [False]))
