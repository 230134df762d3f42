"""Reading the recorder's traces: every command, dropped steps, damage, and a trace that is still being written."""

import json
import math
import shutil
import struct

from harness import FIXTURES, Case, names
from writer_trace import HEADER, Process

NAN = math.nan


def train(process, steps, bad_step=None):
    """Each step reads the weight that the step before wrote."""
    weight = None
    for step in range(process.step, process.step + steps):
        x = process.op("lift_fresh", [1.0, -1.0 if step == bad_step else 2.0], line=3)
        product = process.op("head/mul", [step + 1.0, -2.0], x, *filter(None, [weight]), 0.5, line=5)
        log = process.op("head/log", [0.0, NAN if step == bad_step else 1.0], product, line=6)
        update = process.op("optimizer/add_", [1.0, NAN if log.holds else 2.0**step], log, line=9, phase="optimizer")
        weight = process.watch("head.weight", [1.0, NAN if log.holds else 2.0**step], update)
        if log.holds:
            process.store(log, [0.0, NAN])
            process.harm("state", weight)
        process.end_step()
    return process


class Traces(Case):
    def trace(self, steps=3, **options):
        process = train(Process(self.fresh()), steps, **options)
        process.end()
        return process

    def test_a_step_lists_its_ops_and_then_what_was_watched(self):
        tensors = self.answer(self.trace().folder.parent, "lt -l --run 1")["tensors"]
        self.assertEqual(
            names(tensors), ["lift_fresh:0", "head/mul:0", "head/log:0", "optimizer/add_:0", "head.weight"]
        )
        wanted = {"op": "aten.mul", "module": "head", "phase": "forward", "rank": 0, "run": 1, "device": "cpu"}
        wanted |= {"dtype": "float32", "shape": [2], "min": -2, "max": 2, "std": 2, "nan": 0}
        wanted |= {"source": {"file": "train.py", "line": 5}}
        self.assertEqual({key: tensors[1][key] for key in wanted}, wanted)

    def test_conditions_know_the_module_and_the_phase(self):
        answer = self.answer(self.trace().folder.parent, "lt --where \"module == 'head' and phase == 'forward'\"")
        self.assertEqual(names(answer["tensors"]), ["head/mul:0", "head/log:0"])

    def test_values_are_shown_where_they_are_stored(self):
        trace = self.trace(bad_step=2).folder.parent
        stored, other = self.answers(trace, "pt head/log:0 --run 2", "pt head/log:0 --run 1")
        self.assertEqual((stored["values"], stored["nan"]), ([0, "nan"], 1))
        self.assertEqual((other["values"], other["max"]), (None, 1))
        self.assertIn("--values", self.text(trace, "pt head/log:0"))

    def test_a_stored_part_says_which_part_it_is(self):
        process = Process(self.fresh())
        process.store(process.op("big", [float(i) for i in range(12)], shape=[3, 4]), [5, 6], [(1, 1), (1, 2)])
        answer = self.answer(process.folder.parent, "pt big:0")
        self.assertEqual(answer["values"], [5, 6])
        self.assertIn("[1:2, 1:3]", answer["note"])
        self.assertIn("of big:0, only [1:2, 1:3]", self.call(process.folder.parent, "eval np.max(`big:0`)")[1])

    def test_edges_reach_into_a_step_that_was_dropped(self):
        process = self.trace()
        process.drop(1)
        node, tree = self.answers(process.folder.parent, "ni -t head/mul --run 2", "lo -r lift_fresh --run 2")
        self.assertEqual([edge["node"] for edge in node["inputs"]], ["lift_fresh", "head.weight (step 1)"])
        self.assertEqual([edge["node"] for edge in node["recipients"]], ["head/log"])
        self.assertEqual([frame["line"] for frame in node["traceback"]], [5, 40])
        self.assertEqual([edge["node"] for edge in tree["recipients"]][:3], ["head/mul", "head/log", "optimizer/add_"])

    def test_an_input_from_an_earlier_step_leads_there(self):
        trace = self.trace(bad_step=2).folder.parent
        node = self.answer(trace, "ni -d 'head.weight (step 1)' --run 2")
        self.assertEqual([(dump["name"], dump["run"]) for dump in node["dumps"]], [("head.weight", 1)])

    def test_a_site_that_feeds_itself_is_listed_once(self):
        process = Process(self.fresh())
        state = process.op("zeros", [0.0])
        for _ in range(2):
            state = process.op("cell/add", [1.0], process.op("cell/tanh", [1.0], state), state)
        lines = self.text(process.folder.parent, "li -r cell/add").splitlines()[1:6]
        wanted = ["(1) cell/tanh", "(2) zeros", "(2) cell/add (repeated)", "(1) zeros", "(1) cell/add (repeated)"]
        self.assertEqual([line.lstrip("|- ") for line in lines], wanted)

    def test_the_source_comes_from_the_trace(self):
        self.assertRegex(self.text(self.trace().folder.parent, "ps train.py"), r"line_6 = 6.*\n?.*head/log")

    def test_a_dropped_step_keeps_its_watch_record(self):
        process = self.trace()
        (process.folder / "ops-2").unlink()
        listed, info, check = self.answers(process.folder.parent, "lt --run 1", "run_info --run 1", "check")
        self.assertEqual(names(listed["tensors"]), ["head.weight"])
        self.assertIn("dropped", {fact["key"]: fact["value"] for fact in info["details"]}["ops"])
        self.assertEqual((check["tensors"], check["damaged"]), (11, 0))
        self.assert_refused(process.folder.parent, "pt head/log:0 --run 1", "step 1, whose ops were dropped")

    def test_a_trend_spans_all_steps(self):
        process = self.trace(5)
        process.drop(2)
        weight, again, product = self.answers(process.folder.parent, *["trend head.weight"] * 2, "trend head/mul:0")
        self.assertEqual([(point["run"], point["max"]) for point in weight["points"]], [(n, 2**n) for n in range(5)])
        self.assertEqual(again, weight)
        self.assertEqual([point["run"] for point in product["points"]], [0, 1, 3, 4])

    def test_growth_is_ranked_by_the_step(self):
        answer = self.answer(self.trace(9).folder.parent, "trend")
        self.assertAlmostEqual(answer["growth"][names(answer["points"]).index("head.weight")], 2)

    def test_a_job_killed_at_any_byte_opens_and_is_not_called_clean(self):
        whole = self.trace(2, bad_step=1).folder
        for path in sorted(whole.iterdir()):
            data = path.read_bytes()
            for size in {*range(0, len(data), 41), 5, len(data) - 1}:
                with self.subTest(file=path.name, size=size):
                    path.write_bytes(data[:size])
                    process = self.start(whole.parent, "problems", "lt -l", "check", flags=["--json"])
                    out, errors = process.communicate()
                    self.assertIn(process.returncode, (1, 2), errors)
                    self.assertEqual(len(out.splitlines()), 3, errors)
            path.write_bytes(data)

    def test_a_flipped_bit_is_named_and_the_rest_is_read(self):
        process = self.trace()
        for name, at in (("ops-2", 200), ("sites", -20), ("watch", -3)):
            with self.subTest(name):
                path = process.folder / name
                data = bytearray(whole := path.read_bytes())
                data[at] ^= 4
                path.write_bytes(data)
                problems, listed = self.answers(process.folder.parent, "problems", "lt")
                self.assertIn(str(path), [problem["file"] for problem in problems["problems"]])
                self.assertIn("head/log:0", names(listed["tensors"]))
                path.write_bytes(whole)

    def test_the_index_is_read_past_a_damaged_block(self):
        index = self.trace().folder / "index"
        data = bytearray(index.read_bytes())
        data[data.index(b"T" + struct.pack("<2I", 0, 0)) + 1] ^= 1
        index.write_bytes(data)
        check = self.answer(index.parent.parent, "check", status=2)
        self.assertEqual((check["tensors"], check["damaged"]), (15, 1))

    def test_what_the_recorder_missed_is_not_called_clean(self):
        process = train(Process(self.fresh()), 1)
        process.note("missing", "The disk is full.")
        process.end()
        self.assertIn("The disk is full.", self.call(process.folder.parent, "check", status=2)[1])

    def test_a_later_version_is_refused_by_its_number(self):
        index = self.trace().folder / "index"
        index.write_bytes(index.read_bytes().replace(HEADER, HEADER[:8] + struct.pack("<I", 2)))
        self.assert_refused(index.parent.parent, "lt", "version 2")

    def test_unknown_blocks_are_ignored(self):
        process = Process(self.fresh())
        for name in ("index", "sites", "ops-0"):
            process.append(name, "Z", b"later")
        train(process, 1).end()
        self.assertEqual(self.answer(process.folder.parent, "lt", "problems")["problems"], [])

    def test_a_job_that_recorded_nothing_is_not_clean(self):
        (trace := self.fresh()).mkdir()
        (trace / "job-node0-1.json").write_text(json.dumps({"tensordbg_trace": 1, "command": ["true"]}))
        self.assertIn("recorded nothing", self.call(trace, "check", status=2)[1])

    def test_a_followed_trace_shows_ops_as_they_come(self):
        (trace := self.fresh()).mkdir()
        reader = self.start(trace, flags=["--json", "--follow"])
        self.assertEqual(self.ask(reader, "lt")["tensors"], [])
        process = Process(trace)
        process.op("first", [1.0])
        self.assertEqual(names(self.ask(reader, "lt")["tensors"]), ["first:0"])
        train(process, 2)
        self.assertEqual(len(self.ask(reader, "lt")["tensors"]), 6)
        self.assertEqual(len(self.ask(reader, "lt --run 1")["tensors"]), 5)
        process.drop(1)
        self.assertEqual(self.ask(reader, "lt -l --run 1")["tensors"][1]["max"], 2)
        self.assertEqual(self.ask(reader, "problems")["problems"], [])

    def test_a_trace_of_version_1_opens_whole(self):
        trace = shutil.copytree(FIXTURES / "trace" / "version1", self.fresh())
        problems, why = self.answers(trace, "problems", "why")
        self.assertEqual(problems["problems"], [])
        self.assertEqual((why["origin"]["op"], why["origin"]["rank"], why["origin"]["run"]), ("aten.log", 1, 1))
        self.assertIn("nan", self.answer(trace, f"pt {why['origin']['name']} --rank 1 --run 1")["values"])
