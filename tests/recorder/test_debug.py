"""`tensordbg debug` on a real PyTorch job, driven by -c and through standard input."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from test_launch import Launcher, is_running

JOB = Path(__file__).with_name("debugged_job.py")
ONE_THREAD = {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo", "PYTHONDONTWRITEBYTECODE": "1"}


def line_of(mark):
    return next(number for number, line in enumerate(JOB.read_text().splitlines(), 1) if line.endswith(f"# {mark}"))


def said(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith('{"rank"')]


def flat(rows):
    return [value for row in rows for value in row]


def place(answer):
    stopped = answer["stopped"]
    return stopped["reason"], stopped["run"], stopped["tensor"] and stopped["tensor"]["name"]


class Debugging(Launcher):
    launcher = ()

    def debug(self, *quirks, commands=(), flags=()):
        words = [word for command in commands for word in ("-c", command)]
        job = [sys.executable, *self.launcher, JOB, *quirks]
        return self.launch("debug", "-o", "trace", "--json", *flags, *words, "--", *job, env=ONE_THREAD)

    def drive(self, *commands, quirks=(), flags=(), status=0):
        out, errors = self.finish(self.debug(*quirks, commands=commands, flags=flags), status)
        self.assertNotIn("could not be recorded", errors)
        return [json.loads(line) for line in out.splitlines()], said(errors)

    def printed(self, debugger):
        return said(self.ask(debugger, "output")["output"])


class Stops(Debugging):
    def test_each_way_of_running_stops_where_it_should(self):
        commands = ["where", "output", "run", "run -t 2", "next_module", "step", "next_module", "continue", "run 1"]
        (start, output, one, three, module, op, later, end, earlier), _ = self.drive(*commands)
        self.assertEqual((place(start), output["output"]), (("start", 0, None), ""))
        self.assertEqual((place(one), place(three)), (("run", 0, None), ("run", 2, None)))
        self.assertEqual({tensor["run"] for tensor in three["tensors"]}, {2})
        self.assertEqual(place(module), ("module", 3, "first/addmm:0"))
        self.assertEqual((op["stopped"]["reason"], op["stopped"]["tensor"]["module"]), ("step", "drop"))
        self.assertEqual(place(later), ("module", 3, "abs:0"))
        self.assertEqual((end["stopped"]["reason"], end["stopped"]["status"]), ("end", 0))
        self.assertEqual({tensor["run"] for tensor in earlier["tensors"]}, {1})

    def test_a_conditional_breakpoint_stops_at_the_right_op_and_step(self):
        commands = ["break ^max --if 'max > 6'", "continue", "delete 1", f"break debugged_job.py:{line_of('SCALED')}"]
        (_, by_value, _, _, by_line, listed), lines = self.drive(*commands, "continue", "break")
        self.assertEqual([line["largest"] > 6 for line in lines], [False] * (len(lines) - 1) + [True])
        self.assertGreater(len(lines), 1)
        self.assertEqual(place(by_value), ("breakpoint", lines[-1]["step"], "max:0"))
        self.assertEqual(place(by_line), ("breakpoint", lines[-1]["step"], "mul:0"))
        self.assertEqual((by_line["stopped"]["line"], by_line["inputs"][1]["name"]), (line_of("SCALED"), "max:0"))
        self.assertEqual([(each["number"], each["hits"]) for each in listed["breakpoints"]], [(2, 1)])

    def test_a_filter_stops_at_the_op_and_harm_holds_with_its_tensors_alive(self):
        commands = ["run -f has_nan", "continue", "why", "pt last/addmm:0", "pt first.weight", "check"]
        (found, harm, why, output, weight, _), lines = self.drive(*commands, quirks=["nan"], status=1)
        self.assertEqual(place(found), ("filter", 3, "log:0"))
        self.assertEqual((place(harm), harm["stopped"]["line"]), (("harm", 3, "log:0"), line_of("FAULT")))
        self.assertEqual(why["origin"]["name"], "log:0")
        self.assertEqual(len(output["values"]), 5)
        self.assertEqual(weight["values"], flat(lines[3]["weight"]))

    def test_ctrl_c_holds_a_job_that_runs_no_ops(self):
        debugger, stalled = self.debug("stall"), self.folder / "stalled0"
        debugger.stdin.write(b"continue\n"), debugger.stdin.flush()
        self.wait_for(stalled.exists)
        debugger.send_signal(signal.SIGINT)
        stopped = json.loads(debugger.stdout.readline())["stopped"]
        self.assertEqual((stopped["reason"], stopped["run"], stopped["line"]), ("interrupt", 2, line_of("STALL")))
        size = stalled.stat().st_size
        self.assertEqual(self.ask(debugger, "pt first.weight")["values"], flat(self.printed(debugger)[2]["weight"]))
        time.sleep(0.2)
        self.assertEqual(stalled.stat().st_size, size)
        (self.folder / "go").touch()
        self.assertEqual(self.ask(debugger, "continue")["stopped"]["reason"], "end")
        self.finish(debugger)

    def test_watching_stops_at_the_ends_of_steps(self):
        (step, weight, _), lines = self.drive("step", "pt first.weight", "run", flags=["--watch"])
        self.assertEqual((place(step), weight["values"]), (("run", 0, None), flat(lines[1]["weight"])))


class Values(Debugging):
    def test_what_is_read_at_a_stop_is_the_jobs_own(self):
        debugger = self.debug("numpy")
        self.ask(debugger, "run -t 2")
        after_step = self.ask(debugger, "pt first.weight")["values"]
        self.assertEqual(self.ask(debugger, "pt turned[1:]")["values"], [1, 4, 2, 5])
        for name in "first.weight.grad", "first.weight.exp_avg_sq":
            self.assertEqual(len(self.ask(debugger, f"pt {name}")["values"]), 24)
        gone = self.ask(debugger, "pt first/addmm:0")
        self.assertEqual((gone["values"], gone["shape"]), (None, [5, 6]))
        self.assertRegex(gone["note"], "gone")
        self.assertLess(gone["min"], gone["max"])

        self.ask(debugger, "break ^mul:")
        self.assertEqual(place(self.ask(debugger, "continue")), ("breakpoint", 2, "mul:0"))
        self.assertEqual(after_step, flat(self.printed(debugger)[2]["weight"]))
        self.assertEqual(self.ask(debugger, "pt first.weight")["values"], after_step)
        self.assertEqual(self.ask(debugger, "eval np.all(`mul:0` == `drop/mul:0` * `max:0`)")["values"], [True])
        self.assertEqual(self.ask(debugger, "pt last.bias")["values"], [7])
        self.assertIsNone(self.ask(debugger, "pt last.bias --run 1")["values"])  # NumPy has overwritten it
        self.ask(debugger, "pt first.weight -w saved.npy")
        self.assertEqual(self.answer(self.folder / "saved.npy", "pt saved")["values"], after_step)
        self.finish(debugger)

    def test_a_run_that_is_held_and_read_ends_with_the_bits_of_a_plain_one(self):
        plain = subprocess.run([sys.executable, JOB, "loader"], capture_output=True, text=True, cwd=self.folder)
        commands = [
            "step",
            "run",
            "break grad/",
            "continue",
            "pt first.weight -s",
            "step",
            "step",
            "delete",
            "continue",
        ]
        _, lines = self.drive(*commands, quirks=["loader"])
        self.assertIn("done", lines[-1])
        self.assertEqual([line | {"pid": 0} for line in lines], [line | {"pid": 0} for line in said(plain.stdout)])

    def test_the_path_for_devices_serves_the_same_values(self):
        self.env["TENSORDBG_DEVICE_PATH"] = "1"
        (_, stop, product, weight), lines = self.drive("break ^mul:", "continue", "pt mul:0", "pt first.weight")
        self.assertEqual((place(stop), len(product["values"])), (("breakpoint", 0, "mul:0"), 30))
        self.assertEqual(weight["values"], flat(lines[0]["weight"]))

    def test_a_jax_program_is_held_between_calls_and_its_arrays_are_read(self):
        script = "import jax\ndouble = jax.jit(lambda x: x * 2)\nx = jax.numpy.arange(3.0)\nwhile True: x = double(x)"
        debugger = self.launch("debug", "--json", "--", sys.executable, "-c", script, env=ONE_THREAD)
        ran = self.ask(debugger, "run -t 3")
        self.assertEqual(place(ran), ("run", 2, None))
        self.assertEqual(self.ask(debugger, f"pt {ran['tensors'][-1]['name']}")["values"], [0, 8, 16])
        self.finish(debugger)


class Endings(Debugging):
    def at(self, stage):
        """The debugger, and the id of the job's process."""
        debugger = self.debug("stall")
        if stage == "held":
            self.ask(debugger, "run")
        elif stage == "running":
            debugger.stdin.write(b"continue\n"), debugger.stdin.flush()
            self.wait_for((self.folder / "stalled0").exists)
        elif stage == "at its start":
            self.ask(debugger, "where")
        pid = debugger.pid
        for _ in "keeper", "job":
            children = Path(f"/proc/{pid}/task/{pid}/children")
            self.wait_for(children.read_text)
            pid = int(children.read_text())
        return debugger, pid

    def each_stage(self):
        for stage in "starting", "at its start", "held", "running":
            self.setUp()
            yield stage

    def test_a_killed_debugger_takes_the_job_with_it(self):
        for stage in self.each_stage():
            debugger, pid = self.at(stage)
            debugger.kill()
            self.wait_for(lambda pid=pid: not is_running(pid) and not list(self.temporary.glob("tensordbg-*")))

    def test_a_killed_job_leaves_the_debugger_working(self):
        for stage in self.each_stage():
            debugger, pid = self.at(stage)
            os.kill(pid, signal.SIGKILL)
            if stage == "running":
                debugger.stdout.readline()
            self.wait_for(lambda debugger=debugger: self.ask(debugger, "where")["stopped"]["reason"] == "end")
            if stage == "held":
                self.assertRegex(self.ask(debugger, "pt first.weight")["note"], "has ended")
            self.assertIn("signal 9", self.finish(debugger, 137)[1])

    def test_a_job_whose_keeper_is_killed_too_runs_on(self):
        debugger, pid = self.at("held")
        (self.folder / "go").touch()
        os.kill(int(Path(f"/proc/{pid}/stat").read_text().split()[3]), signal.SIGKILL)
        debugger.kill()
        self.wait_for(lambda: not is_running(pid))

    def test_quitting_ends_the_job_and_only_its_user_could_reach_it(self):
        debugger, pid = self.at("held")
        self.assertEqual((self.folder / "trace" / "live").stat().st_mode, 0o140600)
        self.finish(debugger, script=b"quit\n")
        self.assertFalse(is_running(pid) or (self.folder / "done0").exists() or (self.folder / "trace/live").exists())

    def test_a_detached_job_outlives_the_debugger(self):
        debugger, _ = self.at("held")
        self.ask(debugger, "detach")
        debugger.stdin.close()
        self.assertEqual(debugger.wait(), 0)
        (self.folder / "go").touch()
        self.assertIn("done", said(debugger.stderr.read().decode())[-1])
        self.assertEqual(self.answer(self.folder / "trace", "run 5", "check")["bad"], 0)


class Ranks(Debugging):
    def setUp(self):
        super().setUp()
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
        self.launcher = "-m", "torch.distributed.run", "--nproc-per-node=2", *address

    def test_all_are_held_and_the_one_that_stopped_is_current(self):
        debugger = self.debug("nan")
        ran = self.ask(debugger, "run")
        self.assertEqual((place(ran), ran["stopped"]["rank"]), (("run", 0, None), 0))
        weights = [self.ask(debugger, f"pt first.weight --rank {rank}")["values"] for rank in range(2)]
        self.assertEqual([line["step"] for line in self.printed(debugger)], [0, 0])
        self.ask(debugger, "break last/addmm --if 'process_rank == 1'")
        stopped = self.ask(debugger, "continue")["stopped"]
        self.assertEqual((stopped["rank"], stopped["tensor"]["rank"], stopped["run"]), (1, 1, 1))
        self.assertEqual(weights, [flat(self.printed(debugger)[-1]["weight"])] * 2)
        self.assertEqual(self.ask(debugger, "step")["stopped"]["rank"], 1)
        self.ask(debugger, "delete")
        harm = self.ask(debugger, "continue")
        self.assertEqual((place(harm), harm["stopped"]["rank"]), (("harm", 3, "log:0"), 1))
        self.assertEqual(len(self.ask(debugger, "ranks")["ranks"]), 2)
        pids = {line["pid"] for line in self.printed(debugger)}
        self.finish(debugger, 1)
        self.assertFalse(any(map(is_running, pids)))
