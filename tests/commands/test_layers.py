"""Includes run one way, ui -> format -> core, and curses stays in its folder."""

import re
import unittest
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT

LAYERS = ["core", "format", "ui"]
SOURCE = ROOT / "src"


def includes() -> Iterator[tuple[Path, str]]:
    for path in sorted(SOURCE.rglob("*.[ch]")):
        for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE):
            yield path.relative_to(SOURCE), header


class Layers(unittest.TestCase):
    def test_no_layer_includes_one_above_it(self) -> None:
        pairs = {(path.parts[0], header.split("/")[0]) for path, header in includes()}
        crossings = {(own, other) for own, other in pairs if other in [*LAYERS, ".."] and other != own}
        self.assertEqual(crossings, {("ui", "format"), ("ui", "core"), ("format", "core")})

    def test_only_the_screen_includes_curses(self) -> None:
        library = re.compile(r"(ncursesw?/)?(n?curses|term|panel)\.h")
        users = {path for path, header in includes() if library.fullmatch(header)}
        self.assertEqual([str(path) for path in users if path.parts[:2] != ("ui", "curses")], [])

    def test_only_main_reaches_into_the_screen(self) -> None:
        users = {path for path, header in includes() if header.startswith("ui/curses/")}
        self.assertEqual([str(path) for path in users if path.parts[:2] != ("ui", "curses")], ["ui/main.c"])
