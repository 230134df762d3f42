"""What the command tests share. TENSORDBG names the binary; each test gets a home and a folder of its own."""

import json
import os
import resource
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from writer import Run

BINARY = os.path.abspath(os.environ["TENSORDBG"])
SANITIZED = os.environ.get("TENSORDBG_SANITIZERS", "none") not in ("", "none")
ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
DEMO = ROOT / "data" / "demo"
PATIENCE = 120  # seconds; reached only when a test fails
SANITIZER_STATUS = 99  # by default they exit with 1, which would pass for a finding


def names(tensors: list[Any]) -> list[str]:
    return [tensor["name"] for tensor in tensors]


def limited(kind: int, amount: int) -> dict[str, Any]:
    return {"preexec_fn": lambda: resource.setrlimit(kind, (amount, amount))}


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="tensordbg-test-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name).resolve()
        self.home = self.folder / "home"
        self.home.mkdir()
        self.env = {"HOME": str(self.home), "LC_ALL": "C.UTF-8"}
        for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
            self.env[name] = f"{os.environ.get(name, '')}:exitcode={SANITIZER_STATUS}"
        self.serial = 0

    def fresh(self) -> Path:
        self.serial += 1
        return self.folder / f"dump{self.serial}"

    def write(self, run: Run, **options: Any) -> Path:
        return run.write(self.fresh(), **options)

    def start(
        self, path: Path | str, *commands: str, flags: Sequence[str] = (), **options: Any
    ) -> subprocess.Popen[bytes]:
        words = [BINARY, *flags, *(word for command in commands for word in ("-c", command)), path]
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(words, env=self.env, cwd=self.folder, **(pipes | options))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: subprocess.Popen[bytes], status: int = 0, script: bytes | None = None) -> tuple[str, str]:
        """Return the output and the errors, which must be UTF-8."""
        out, errors = (data.decode() if data else "" for data in process.communicate(script, timeout=PATIENCE))
        self.assertEqual(process.returncode, status, f"{process.args!r}\n{errors}{out}")
        return out, errors

    def call(
        self, path: Path | str, *commands: str, status: int = 0, script: bytes | None = None, **options: Any
    ) -> tuple[str, str]:
        return self.finish(self.start(path, *commands, **options), status, script)

    def text(self, path: Path | str, *commands: str, **options: Any) -> str:
        return self.call(path, *commands, **options)[0]

    def answers(self, path: Path | str, *commands: str, flags: Sequence[str] = (), **options: Any) -> list[Any]:
        out = self.text(path, *commands, flags=("--json", *flags), **options)
        return [json.loads(line, parse_constant=self.fail) for line in out.split("\n")[:-1]]

    def answer(self, path: Path | str, *commands: str, **options: Any) -> Any:
        return self.answers(path, *commands, **options)[-1]

    def ask(self, process: subprocess.Popen[bytes], command: str) -> Any:
        """The next answer of a --json process that reads its commands from standard input."""
        assert process.stdin and process.stdout
        process.stdin.write(command.encode() + b"\n")
        process.stdin.flush()
        return json.loads(process.stdout.readline())

    def assert_refused(self, path: Path | str, command: str, *pieces: str, **options: Any) -> None:
        """Status 2, no output, and one line that holds each of the pieces."""
        out, errors = self.call(path, command, status=2, **options)
        self.assertEqual(out, "")
        self.assertRegex(errors, r"\Atensordbg: [^\n]+\n\Z")
        for piece in pieces:
            self.assertIn(piece, errors)

    def wait_for(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline, "it never happened")
            time.sleep(0.005)
