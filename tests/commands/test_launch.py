"""`record` as a launcher: options, statuses, signals, processes and the folder. No framework is needed, as the jobs
here play the recorder's part themselves."""

import fcntl
import json
import os
import pty
import resource
import signal
import subprocess
import sys
import termios
from pathlib import Path

from harness import BINARY, DEMO, Case, limited

PRELUDE = """
import json, os, signal, struct, subprocess, sys, time
OPTIONS = json.loads(os.environ.get("TENSORDBG_RECORD", "{}"))

def write(kind):
    folder = f"{OPTIONS['folder']}/host-{os.getpid()}"
    os.makedirs(folder, exist_ok=True)
    with open(folder + "/index", "ab") as index:
        index.write(b"" if index.tell() else b"TDTRACE\\n\\1\\0\\0\\0")
        index.write(struct.pack("<II", 3, 0) + kind + b"{}")

def stop():
    open(OPTIONS["folder"] + "/stop", "w").close()

def wait_for(name):
    while not os.path.exists(name):
        time.sleep(0.01)

def daemon(code="pass"):
    code = f"import signal, time; {code}; print(flush=True); time.sleep(600)"
    quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, start_new_session=True, **quiet)
    child.stdout.readline()
    return child.pid
"""


def python(code, *arguments):
    return [sys.executable, "-c", PRELUDE + code, *arguments]


def is_running(pid):
    return Path(f"/proc/{pid}/cwd").exists()


class Launcher(Case):
    def setUp(self):
        super().setUp()
        self.temporary = self.folder / "temporary"
        self.temporary.mkdir()
        self.env |= {"PATH": os.environ["PATH"], "TMPDIR": str(self.temporary)}

    def launch(self, *words, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        settings = {"env": self.env | (env or {}), "cwd": self.folder, "start_new_session": True} | pipes | options
        process = subprocess.Popen([BINARY, *words], **settings)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def record(self, command, *flags, **options):
        return self.launch("record", "-o", "trace", *flags, "--", *command, **options)


class Options(Launcher):
    def told(self, *flags):
        return json.loads(self.finish(self.record(python("print(json.dumps(OPTIONS))"), *flags), 2)[0])

    def test_the_recorder_is_told_the_options(self):
        usual = {"watch": False, "steps": None, "keep": 8, "keep_going": False, "values": None}
        usual["folder"] = str(self.folder / "trace")
        for flags, changes in [
            ([], {}),
            (["--watch", "--keep-going"], {"watch": True, "keep_going": True}),
            (["--keep", "all", "--values", 'a"\\d'], {"keep": None, "values": 'a"\\d'}),
            (["--keep=3", "--steps", "5:9"], {"keep": 3, "steps": [5, 9]}),
            (["--steps", "5:"], {"steps": [5, None]}),
            (["--steps", ":2"], {"steps": [0, 2]}),
            (["--steps", "7"], {"steps": [7, 8]}),
        ]:
            self.assertEqual(self.told(*flags), usual | changes)

    def test_a_bad_line_is_refused_before_anything_runs(self):
        for words, piece in [
            (["--steps", "3:3", "--", "touch", "ran"], "holds no step"),
            (["--steps", "a:b", "--", "touch", "ran"], "FIRST:END"),
            (["--keep", "0", "--", "touch", "ran"], "--keep"),
            (["--values", "(", "--", "touch", "ran"], "--values"),
            (["--wach", "--", "touch", "ran"], "--watch"),
            (["touch", "ran"], "needs --"),
            (["touch", "--", "ran"], "needs --"),
            (["--"], "needs --"),
        ]:
            self.assertIn(piece, self.finish(self.launch("record", *words), 2)[1])
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["home", "temporary"])

    def test_without_a_command_record_is_the_name_of_a_dump(self):
        (self.folder / "record").symlink_to(DEMO)
        self.assertEqual(self.finish(self.launch("record", "-c", "lt"))[0], self.text(DEMO, "lt"))
        self.assertIn("--keep-going", self.finish(self.launch("record", "--help"))[0])

    def test_the_second_demo_shows_a_trace_without_a_framework(self):
        self.assertEqual(self.answer("--pytorch-demo", "why")["origin"]["module"], "pool")

    def test_the_users_pythonpath_follows_a_private_folder_that_is_removed(self):
        code = "first, rest = os.environ['PYTHONPATH'].split(':'); print(rest, oct(os.stat(first).st_mode), first)"
        rest, mode, first = self.finish(self.record(python(code), env={"PYTHONPATH": "mine"}), 2)[0].split()
        self.assertEqual((rest, mode, Path(first).parent), ("mine", "0o40700", self.temporary))
        self.assertEqual(list(self.temporary.iterdir()), [])

    def test_under_a_scheduler_the_recorder_lies_where_other_machines_see_it(self):
        job = self.record(python("print(os.environ['PYTHONPATH'])"), env={"SLURM_JOB_ID": "7"})
        self.assertEqual(Path(self.finish(job, 2)[0].strip()).parent, self.folder / "trace")
        self.assertFalse((self.folder / "trace").exists())


class Statuses(Launcher):
    def test_harm_comes_before_the_commands_own_status(self):
        for name, code, status in [
            ("clean", "write(b'p')", 0),
            ("failed", "write(b'p'); sys.exit(7)", 7),
            ("unrecorded", "sys.exit(7)", 7),
            ("killed", "write(b'p'); os.kill(os.getpid(), 9)", 137),
            ("harmed", "write(b'p'); write(b'h'); sys.exit(7)", 1),
        ]:
            self.finish(self.launch("record", "-o", f"made/{name}", "--", *python(code)), status)

    def test_input_and_output_are_the_commands_own(self):
        job = self.record(python("write(b'p'); print(input()[::-1])"))
        self.assertEqual(self.finish(job, script=b"abc\n")[0], "cba\n")

    def test_an_empty_trace_is_explained_and_leaves_no_folder(self):
        (self.folder / "plain").touch()
        for command, piece in [
            (["no-such-program"], "cannot run no-such-program: no such command"),
            (["./plain"], "Permission denied"),
            ([sys.executable, "-c", "-1"], "imported neither PyTorch"),
            ([sys.executable, "-W", "ignore", "-uI", "-c", "pass"], "with -uI, Python does not load"),
        ]:
            self.assertIn(piece, self.finish(self.record(command), 2)[1])
            self.assertFalse((self.folder / "trace").exists())
            self.assertEqual(list(self.temporary.iterdir()), [])

    def test_a_debugged_job_that_fails_at_once_is_a_stop_with_its_output_and_status(self):
        commands = ["-c", "run", "-c", "continue", "-c", "output"]
        out, errors = self.finish(self.launch("debug", "--json", *commands, "--", "sh", "-c", "echo broken; exit 3"), 3)
        ran, continued, printed = map(json.loads, out.splitlines())
        self.assertEqual(ran["stopped"], continued["stopped"])
        self.assertEqual((ran["stopped"]["reason"], ran["stopped"]["status"]), ("end", 3))
        self.assertEqual((printed["output"], errors.splitlines()[0]), ("broken\n", "broken"))

    def test_a_full_disk_does_not_keep_the_command_from_running(self):
        out, errors = self.finish(self.record(["echo", "ran"], **limited(resource.RLIMIT_FSIZE, 0)), 2)
        self.assertEqual(out, "ran\n")
        self.assertRegex(errors, "nothing was recorded: cannot write .*File too large")


class Processes(Launcher):
    COUNTING = """
write(b"p")
seen = []
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
    signal.signal(number, lambda number, frame: seen.append(number))
print("ready", flush=True)
while not seen:
    time.sleep(0.01)
time.sleep(0.3)
print("got", *seen, "end")
"""

    def test_a_signal_reaches_the_job_once(self):
        for number, send in [(1, os.kill), (2, os.killpg), (10, os.kill), (15, os.killpg)]:
            job = self.launch("record", "--", *python(self.COUNTING))
            job.stdout.readline()
            send(job.pid, number)
            self.assertEqual(self.finish(job)[0], f"got {number} end\n")

    def test_a_job_reads_the_terminal_and_gets_its_ctrl_c_once(self):
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        command = python("print(open('/dev/tty').readline().strip(), end=' ')" + self.COUNTING)
        job = self.record(command, stdin=terminal, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.write(keyboard, b"typed\n")
        self.assertEqual(job.stdout.readline(), b"typed ready\n")
        os.write(keyboard, b"\x03")
        self.assertEqual(self.finish(job)[0], "got 2 end\n")

    def test_nothing_is_left_however_the_launcher_ends(self):
        for number in (signal.SIGTERM, signal.SIGKILL):
            job = self.launch("record", "--", *python("print(os.getpid(), daemon(), flush=True); time.sleep(600)"))
            pids = job.stdout.readline().split()
            job.send_signal(number)
            self.finish(job, -number)
            self.wait_for(lambda pids=pids: not any(is_running(int(pid)) for pid in pids))
            self.wait_for(lambda: not list(self.temporary.iterdir()))

    def test_what_outlives_the_command_is_ended_even_if_it_ignores_the_request(self):
        out, errors = self.finish(
            self.record(python("write(b'p'); print(daemon('signal.signal(15, signal.SIG_IGN)'))"))
        )
        self.assertFalse(is_running(int(out)))
        self.assertIn("ended 1 process that", errors)

    def test_harm_stops_all_quietly_once_the_other_ranks_have_ended_their_step(self):
        code = """
print(daemon(), flush=True)
for rank in range(2):
    if not os.fork():
        write(b"p")
        open(f"began{rank}", "w").close()
        wait_for("began1" if rank == 0 else OPTIONS["folder"] + "/stop")
        time.sleep(rank * 0.3)
        print("rank", rank, flush=True)
        write(b"h"), write(b"e"), stop(), time.sleep(600)
os.wait()
print("a rank died", flush=True)
"""
        pid, *rest = self.finish(self.record(python(code)), 1)[0].splitlines()
        self.assertEqual(rest, ["rank 0", "rank 1"])
        self.assertFalse(is_running(int(pid)))

    def test_a_rank_that_never_ends_its_step_is_not_waited_for(self):
        errors = self.finish(self.record(python("write(b'p'); write(b'h'); stop(); time.sleep(600)")), 1)[1]
        self.assertIn("at the first harm", errors)


class Folders(Launcher):
    WAITING = "write(b'p'); print(flush=True); wait_for('done')"

    def test_a_folder_that_holds_anything_is_refused_and_left_alone(self):
        (self.folder / "trace").mkdir()
        (self.folder / "trace" / ".notes").touch()
        self.assertIn("trace is not empty", self.finish(self.record(["touch", "ran"]), 2)[1])
        self.assertEqual([path.name for path in (self.folder / "trace").iterdir()], [".notes"])
        self.assertFalse((self.folder / "ran").exists())

    def test_an_old_trace_is_refused_even_to_the_same_command(self):
        self.finish(self.record(python("write(b'p')"), env={"RANK": "0"}))
        self.assertIn("an earlier trace", self.finish(self.record(python("write(b'p')"), env={"RANK": "1"}), 2)[1])

    def test_each_default_folder_is_new_and_named(self):
        for _ in range(2):
            errors = self.finish(self.launch("record", "--", *python("write(b'p')")))[1]
            (job,) = (self.folder / errors.splitlines()[0].split()[-1]).glob("job-*.json")
            self.assertEqual(json.loads(job.read_text())["command"], python("write(b'p')"))

    def test_only_a_launcher_of_the_same_running_job_joins(self):
        for serial, (first, second, joins) in enumerate(
            [
                ("--node_rank=0 --master_addr localhost", "--node_rank=1 --master_addr 127.0.0.1", True),
                ("--rank 0", "--rank 1", True),
                ("0 2", "1 2", True),
                ("RANK=0", "RANK=1", True),
                ("--nnodes 2", "--nnodes 2", True),
                ("TENSORDBG_JOB=a one", "TENSORDBG_JOB=a two", True),
                ("same", "same", False),
                ("--seed 1", "--seed 2", False),
                ("--lora_rank 4", "--lora_rank 8", False),
                ("--rank 0 --port 29500", "--rank 1 --port 29501", False),
                ("RANK=0 SLURM_JOB_ID=1", "RANK=1 SLURM_JOB_ID=2", False),
            ]
        ):
            with self.subTest(first=first, second=second):
                jobs = []
                for words in (first.split(), second.split()):
                    env = dict(word.split("=") for word in words if word[0].isupper())
                    command = python(self.WAITING, *(word for word in words if not word[0].isupper()))
                    jobs.append(self.launch("record", "-o", str(serial), "--", *command, env=env))
                    jobs[-1].stdout.readline()
                (self.folder / "done").touch()
                try:
                    self.finish(jobs[0])
                    self.assertIn("joining" if joins else "another job", self.finish(jobs[1], 0 if joins else 2)[1])
                    self.assertEqual(len(list(self.folder.glob(f"{serial}/job-*"))), 1 + joins)
                finally:
                    (self.folder / "done").unlink()

    def test_launchers_that_start_together_all_join_and_all_stop_on_one_harm(self):
        code = """
write(b"p"), open("began" + os.environ["RANK"], "w").close()
for rank in range(4):
    wait_for(f"began{rank}")
if os.environ["RANK"] == "2":
    write(b"h"), stop()
write(b"e"), time.sleep(600)
"""
        for job in [self.record(python(code), env={"RANK": str(rank)}) for rank in range(4)]:
            self.finish(job, 1)
