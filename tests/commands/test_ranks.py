"""Jobs of several processes: choosing a rank, missing ones, collectives that were not met, and drift."""

import math
import os
import resource

from harness import DEMO, Case, limited
from writer_trace import Process, Received


def step(processes, bad_rank=None, weights=None):
    """Each rank's gradient is summed over all, and becomes its weight."""
    spoiled = bad_rank is not None
    for rank, process in enumerate(processes):
        gradient = process.op("head/log", [rank, math.nan if rank == bad_rank else 1.0], line=6)
        number = process.enter(gradient, line=8)
        total = [1.0, math.nan if spoiled else 1.0]
        summed = process.op("at8/all_reduce", total, gradient, Received(number, int(spoiled)), line=8)
        weight = process.watch("head.weight", weights[rank] if weights else total, summed)
        if spoiled:
            process.harm("state", weight)
        process.end_step()


def end(processes):
    for process in processes:
        process.end()


class Ranks(Case):
    def job(self, size=3, steps=2, folders=None):
        self.trace = self.fresh()
        parts = folders or [""] * size
        processes = [Process(self.trace / parts[rank], rank, size, f"node{rank // 2}") for rank in range(size)]
        for _ in range(steps):
            step(processes)
        return processes

    def test_one_rank_is_current_and_an_option_names_another(self):
        end(self.job())
        first, moved, after, other = self.answers(self.trace, "lt -l", "rank 2", "lt -l", "pt head/log:0 --rank 1")
        self.assertEqual([answer["tensors"][0]["rank"] for answer in (first, moved, after)], [0, 2, 2])
        self.assertEqual((after["tensors"][0]["max"], other["rank"], other["min"]), (2, 1, 1))
        self.assertEqual(
            len(self.answer(self.trace, "lt --rank 1 --where 'process_rank == 1 and rank == 1'")["tensors"]), 3
        )
        self.assert_refused(self.trace, "rank 3", "no rank 3", "the last is 2")

    def test_the_run_stays_when_the_rank_changes(self):
        end(self.job())
        answer = self.answer(self.trace, "run 1", "rank 1", "run_info")
        self.assertEqual((answer["run"], answer["rank"], answer["ranks"]), (1, 1, 3))

    def test_released_prefixes_keep_their_meaning(self):
        self.assertEqual(self.answer(DEMO, "run_info --r 1")["run"], 1)
        self.assertTrue(self.answer(DEMO, "pt norm/size:0 --ran [-1e9,1e9]")["highlighted"])
        self.assertEqual(self.answer(DEMO, "run_info --ra 0")["rank"], None)

    def test_the_fault_is_traced_to_the_rank_that_sent_it(self):
        processes = self.job()
        step(processes, bad_rank=2)
        end(processes)
        why, ranks = self.answers(self.trace, "why", "ranks")
        self.assertEqual([why["origin"][key] for key in ("name", "rank", "run")], ["head/log:0", 2, 2])
        self.assertEqual(
            [(row["health"], row["bad_run"]) for row in ranks["ranks"]], [("bad", 2)] * 2 + [("origin", 2)]
        )
        self.assertEqual((ranks["unmatched"], ranks["drift"]), ([], None))

    def test_the_folders_of_several_machines_open_together(self):
        end(self.job(4, folders=["b", "b", "a", "a"]))
        rows = self.answer(self.trace, "ranks")["ranks"]
        self.assertEqual([(row["host"], row["last_run"]) for row in rows], [("node0", 1)] * 2 + [("node1", 1)] * 2)
        first = [str(self.trace / "a")]
        self.assertEqual(self.answer(self.trace / "b", "check", "ranks", flags=first)["ranks"], rows)
        self.assert_refused(self.trace / "b", f"lt > {self.trace}/b/list", "inside the dump", flags=first)
        self.assert_refused(DEMO, "lt", "demo is no trace", flags=first)

    def test_traces_of_different_jobs_are_not_taken_for_ranks(self):
        for rank in (None, 0):
            trace = self.fresh()
            for part in ("monday", "tuesday"):
                Process(trace / part, rank).op("add", [1.0])
            self.assert_refused(trace, "lt", "different jobs", "monday", "tuesday")

    def test_a_missing_rank_is_named_and_the_job_is_not_called_clean(self):
        end(self.job(4, folders=["a", "a", "b", "b"]))
        self.assertIn("ranks 0, 1", self.call(self.trace / "b", "check", status=2)[1])
        ranks, listed = self.answers(self.trace / "b", "ranks", "lt")
        self.assertEqual([row["state"] for row in ranks["ranks"]], ["missing"] * 2 + ["exited"] * 2)
        self.assertEqual(listed["tensors"][0]["rank"], 2)
        self.assertIn("nothing of rank 0", self.call(self.trace / "b", "rank 0", status=2)[1])

    def test_nothing_is_claimed_of_a_cut_rank_or_of_one_that_only_received_its_nan(self):
        processes = self.job(2)
        index = processes[1].folder / "index"
        size = index.stat().st_size
        step(processes, bad_rank=1)
        os.truncate(index, size + 3)
        answer = self.answer(self.trace, "ranks")
        self.assertEqual(([row["health"] for row in answer["ranks"]], answer["unmatched"]), (["bad", None], []))

    def test_a_skipped_collective_names_who_waits_and_who_never_came(self):
        processes = self.job()
        for rank, process in enumerate(processes):
            loss = process.op("loss/mean", [1.0, 2.0], line=11)
            if rank != 1:
                process.enter(loss, line=12)
        processes[1].op("save/clone", [1.0], line=14)
        answer = self.answer(self.trace, "ranks")
        self.assertEqual([row["last_op"]["source"]["line"] for row in answer["ranks"]], [12, 14, 12])
        (found,) = answer["unmatched"]
        self.assertEqual((found["sequence"], found["absent"], found["unknown"]), (2, [1], []))
        self.assertEqual([(each["ranks"], each["source"]["line"]) for each in found["entered"]], [([0, 2], 12)])
        self.assertRegex(self.text(self.trace, "ranks"), r"rank 1 did not enter it.*save/clone.*train.py:14\n.*line_14")

    def test_another_shape_or_op_is_shown_with_each_line(self):
        for odd in ({"shape": [3]}, {"op": "broadcast"}):
            for rank, process in enumerate(self.job()):
                process.enter(process.op("loss/mean", [1.0]), **(odd | {"line": 20} if rank == 2 else {"line": 12}))
            (found,) = self.answer(self.trace, "ranks")["unmatched"]
            entered = [(each["ranks"], each["source"]["line"], each["shape"]) for each in found["entered"]]
            self.assertEqual(entered, [([0, 1], 12, [2]), ([2], 20, odd.get("shape", [2]))])

    def test_the_collective_that_holds_up_another_comes_first(self):
        for rank, process in enumerate(self.job(steps=0)):
            loss = process.op("loss/mean", [1.0])
            if rank < 2:
                process.append("index", "g", {"name": f"pair{rank}", "ranks": [rank, rank + 1]})
                process.enter(loss, group=f"pair{rank}")
        unmatched = self.answer(self.trace, "ranks")["unmatched"]
        self.assertEqual([(each["group"], each["absent"]) for each in unmatched], [("pair1", [2]), ("pair0", [1])])

    def test_each_part_of_a_bucket_comes_from_the_same_part_of_the_others(self):
        for rank, process in enumerate(self.job(steps=0)):
            parts = [process.op(f"layer{part}/log", [math.nan if part == rank else 1.0]) for part in range(2)]
            number = process.enter(*parts)
            for part in range(2):
                process.op(f"layer{part}/all_reduce", [math.nan], parts[part], Received(number, 1, part))
        for part in range(2):
            origin = self.answer(self.trace, f"why layer{part}/all_reduce:0 --rank 2")["origin"]
            self.assertEqual((origin["name"], origin["rank"]), (f"layer{part}/log:0", part))

    def test_one_collective_entered_from_different_lines_is_fine(self):
        for rank, process in enumerate(self.job()):
            process.enter(process.op("loss/mean", [1.0]), line=12 + rank)
        self.assertEqual(self.answer(self.trace, "ranks")["unmatched"], [])

    def test_drift_names_the_first_step_and_parameter(self):
        processes = self.job()
        step(processes, weights=[[1.0], [1.0], [1.5]])
        step(processes, weights=[[1.0], [3.0], [2.0]])
        end(processes)
        wanted = {"name": "head.weight", "run": 2, "reference": 0, "ranks": [2]}
        self.assertEqual(self.answer(self.trace, "ranks")["drift"], wanted)

    def test_more_ranks_than_open_files(self):
        processes = self.job(60, steps=0)
        step(processes, bad_rank=41)
        end(processes)
        answer = self.answer(self.trace, "ranks", "check", status=1, **limited(resource.RLIMIT_NOFILE, 32))
        self.assertEqual((answer["origin"]["rank"], answer["tensors"], answer["damaged"]), (41, 180, 0))
