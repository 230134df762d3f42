"""Drives tensordbg in a private tmux server. Every wait polls, and shows the screen if it gives up."""

import difflib
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

BINARY = str(Path(sys.argv.pop(1)).resolve())
FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
SCREENS = Path(__file__).resolve().parent / "screens"
PATIENCE = int(os.environ.get("PATIENCE_SECONDS", "60"))


class Terminal:
    def __init__(self, size, arguments, env=None, cwd="."):
        self.folder = tempfile.TemporaryDirectory(prefix="td")
        self.home = Path(self.folder.name)
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "TMUX", "LC_"))}
        self.env |= {"HOME": str(self.home), "LANG": "C.UTF-8", "HISTFILE": ""}
        self.env.pop("NO_COLOR", None)
        (self.home / "tmux.conf").write_text("set -g status off\nset -s escape-time 0\nset -s set-clipboard on\n")
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", self.home, "bash --norc --noprofile")
        self.start(arguments, env, cwd)

    def start(self, arguments, env=None, cwd="."):
        settings = [f"{key}={value}" for key, value in (env or {}).items()]
        command = shlex.join(["env", f"--chdir={cwd}", *settings, BINARY, *map(str, arguments)])
        (self.home / "start").write_text(f"stty -g > before\necho $$ > pid\nexec {command} 2> errors\n")
        self.run("clear; sh start; echo status $?; stty -g > after")

    def tmux(self, *words):
        base = ["tmux", "-u", "-S", self.home / "socket", "-f", self.home / "tmux.conf"]
        words = [str(word) for word in [*base, *words]]
        return subprocess.run(words, env=self.env, check=True, capture_output=True, text=True).stdout

    def close(self):
        shell = self.flag("pane_pid")
        self.tmux("kill-server")
        self.poll(lambda: not Path(f"/proc/{shell}/cwd").exists(), "the shell to end", screen=False)
        self.poll(lambda: not Path(f"/proc/{self.pid}/cwd").exists(), "the program to end", screen=False)
        self.folder.cleanup()

    @property
    def pid(self):
        return int((self.home / "pid").read_text())

    def screen(self, styled=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if styled else []))

    def flag(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def press(self, *keys):
        for key in keys:
            self.tmux("send-keys", key)
            if key == "Escape":
                time.sleep(0.1)  # or the terminal's next byte would make it Alt

    def send(self, text):
        self.tmux("send-keys", "-H", *(f"{byte:02x}" for byte in text.encode()))

    def run(self, line):
        self.send(line + "\r")

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def wait_for_size(self, width, height):
        """tmux tells the tty late of a resize that follows another."""
        tty = ["stty", "--file", self.flag("pane_tty"), "size"]
        self.poll(lambda: subprocess.check_output(tty, text=True) == f"{height} {width}\n", "the tty's new size")

    def poll(self, condition, what, screen=True):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            if time.monotonic() > deadline:
                errors = (self.home / "errors").read_text()
                raise AssertionError(f"waited in vain for {what}:\n{self.screen() if screen else ''}\n{errors}")
            time.sleep(0.02)
        return result

    def see(self, pattern, styled=False):
        return self.poll(lambda: re.search(pattern, self.screen(styled), re.MULTILINE), repr(pattern))

    def see_no(self, pattern):
        self.poll(lambda: not re.search(pattern, self.screen(), re.MULTILINE), f"{pattern!r} to go")

    def see_screen(self, name):
        """The whole screen must become screens/NAME.txt. With UPDATE_SCREENS=1 that is written instead."""
        path = SCREENS / f"{name}.txt"
        if os.environ.get("UPDATE_SCREENS"):
            path.write_text(self.settled_screen(), encoding="utf-8")
        expected = path.read_text(encoding="utf-8")
        try:
            self.poll(lambda: self.screen() == expected, path.name, screen=False)
        except AssertionError as error:
            lines = difflib.unified_diff(
                expected.split("\n"), self.screen().split("\n"), "expected", "seen", lineterm=""
            )
            raise AssertionError("\n".join([str(error), *lines])) from None

    def settled_screen(self):
        before, now = None, self.screen()
        while now != before:
            time.sleep(1)
            before, now = now, self.screen()
        return now

    def where(self, pattern):
        found = self.see(pattern)
        before = found.string[: found.start(found.lastindex or 0)]
        return len(before.rsplit("\n", 1)[-1]) + 1, before.count("\n") + 1

    def mouse(self, button, x, y):
        self.send(f"\x1b[<{button};{x};{y}M" + (f"\x1b[<{button};{x};{y}m" if button < 32 else ""))

    def click(self, pattern):
        self.mouse(0, *self.where(pattern))

    def see_restored(self, status):
        self.see(f"status {status}$")
        self.poll(lambda: (self.home / "after").exists() and (self.home / "after").read_text(), "the shell")
        assert (self.home / "after").read_text() == (self.home / "before").read_text(), "the tty's modes changed"
        flags = [self.flag(name) for name in ("alternate_on", "mouse_any_flag", "cursor_flag")]
        assert flags == ["0", "0", "1"], flags
        assert not (self.home / "errors").read_text(), (self.home / "errors").read_text()


class TerminalTest(unittest.TestCase):
    size = (150, 40)

    def open(self, *arguments, size=None, env=None, cwd="."):
        terminal = Terminal(size or self.size, arguments or ["--demo"], env, cwd)
        self.addCleanup(terminal.close)
        terminal.see(r"^> +\S|why\?")  # the list, or in one pane the answer that it opens on
        return terminal

    def open_list(self, *arguments, **options):
        """At the top of the first run's flat list, whether or not the screen had moved to a fault."""
        terminal = self.open(*arguments, **options)
        terminal.run("lt --run 0 --fold none -s timestamp")
        terminal.see(r"\A.*\n.*\n  Tensor .*\n(?!..[-+] |.   )")
        terminal.press("Home")
        terminal.see(r"\A.*\n.*\n.*\n> \S")
        return terminal

    def scratch(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name)


def write_npy(path, shape, values):
    """A float32 array of zeros, but for `values`, which maps positions to their bytes. Sparse, so it can be huge."""
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {tuple(shape)}, }}".ljust(117) + "\n"
    count = 1
    for length in shape:
        count *= length
    with open(path, "wb") as file:
        file.write(b"\x93NUMPY\x01\x00\x76\x00" + header.encode())
        file.truncate(128 + 4 * count)
        for position, value in values.items():
            file.seek(128 + 4 * position)
            file.write(value)
    return path
