"""What the recorder's tests share. A line that should be blamed ends in `# FAULT`."""

import contextlib
import linecache
import subprocess
import sys
import textwrap

import tensordbg
from harness import BINARY, Case


class RecorderCase(Case):
    def setUp(self):
        super().setUp()
        self.env |= {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo", "TENSORDBG_TRACEBACKS": "1"}
        self.trace = self.fresh()

    @contextlib.contextmanager
    def recording(self, **options):
        """Records the block, in this process, into a new `self.trace`."""
        self.trace = self.fresh()
        with tensordbg.record(self.trace, **({"keep_going": True} | options)):
            yield

    def script(self, text, name="train.py"):
        path = self.folder / name
        path.write_text(textwrap.dedent(text))
        return path

    def start_recording(self, *words, flags=(), trace=None):
        """Starts `tensordbg record FLAGS -o self.trace -- python WORDS`."""
        self.trace = trace or self.fresh()
        command = [BINARY, "record", *flags, "-o", self.trace, "--", sys.executable, *words]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(command, env=self.env, cwd=self.folder, **pipes)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.terminate)
        return process

    def record(self, *words, flags=(), status=0):
        """Returns the output and the errors."""
        return self.finish(self.start_recording(*words, flags=flags), status)

    def tensors(self, flags=None):
        """By default, those of every run."""
        every = [flags] if flags else [f"--run {i}" for i in range(len(self.answer(self.trace, "runs")["runs"]))]
        answers = self.answers(self.trace, *(f"lt -l {each}" for each in every))
        return [tensor for answer in answers for tensor in answer["tensors"]]

    def problems(self):
        return "".join(self.call(self.trace, "problems"))

    def assert_clean(self):
        check = self.answer(self.trace, "check")
        self.assertGreater(check["tensors"], 0)
        self.assertEqual((check["damaged"], check["unknown"]), (0, 0))

    def assert_blames(self, cause="^", **expected):
        """Returns the answer of why."""
        why = self.answer(self.trace, "check", "why", status=1)
        origin = why["origin"]
        line = linecache.getline(origin["source"]["file"], origin["source"]["line"])
        self.assertTrue(line.endswith("# FAULT\n"), f"{origin['name']} at {line!r}")
        self.assertEqual({key: origin[key] for key in expected}, expected)
        self.assertRegex(why["evidence"]["cause"] or "", cause)
        return why
