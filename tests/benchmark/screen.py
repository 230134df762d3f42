"""The program on a 150x40 pseudo-terminal, timed from a key to the last byte of the redraw."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

DOWN, UP, PAGE_DOWN, PAGE_UP, HOME, END = b"\x1b[B", b"\x1b[A", b"\x1b[6~", b"\x1b[5~", b"\x1b[H", b"\x1b[F"
CLICK_MIDDLE_OF_SCROLL_BAR = b"\x1b[<0;150;20M\x1b[<0;150;20m"
F10 = b"\x1b[21~"


class Screen:
    """Use it in a `with`."""

    def __init__(self, bench, *arguments):
        self.fd, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("4H", 40, 150, 0, 0))
        self.started = time.perf_counter()
        self.process = subprocess.Popen([bench.binary, *arguments], stdin=child, stdout=child, start_new_session=True)
        os.close(child)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.write(self.fd, F10)
        while self.process.poll() is None:
            if select.select([self.fd], [], [], 0.01)[0]:
                try:
                    os.read(self.fd, 1 << 16)
                except OSError:
                    self.process.wait()
        os.close(self.fd)

    def until(self, text):
        seen = b""
        while text not in seen:
            if not select.select([self.fd], [], [], 60)[0]:
                sys.exit(f"the screen never showed {text!r}")
            seen += os.read(self.fd, 1 << 16)
        return time.perf_counter()

    def settle(self, quiet):
        """When the last byte came, before `quiet` seconds without any."""
        last = time.perf_counter()
        while select.select([self.fd], [], [], quiet)[0]:
            os.read(self.fd, 1 << 16)
            last = time.perf_counter()
        return last

    def time(self, keys, shows=b""):
        start = time.perf_counter()
        os.write(self.fd, keys)
        return (self.until(shows) if shows else self.settle(0.04)) - start

    def slowest_key(self):
        """Of 63 that go from the start of the pane to its end."""
        keys = [HOME, *[DOWN, PAGE_DOWN] * 10, CLICK_MIDDLE_OF_SCROLL_BAR, *[PAGE_DOWN, UP] * 10]
        return max(self.time(key) for key in [*keys, END, *[PAGE_UP, UP] * 10])

    def cpu_seconds(self):
        user, system = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
