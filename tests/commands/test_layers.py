"""The shape of the source tree: includes run one way, modules form no circle, and each file says what it is for."""

import graphlib
import re
import unittest
from pathlib import PurePosixPath

from harness import ROOT

# A folder includes only folders before it, and its own subfolders. One that is not listed is part of its parent.
ORDER = """
    core/base
    core/io
    core/tensor  core/tensor/kernels
    core/expr
    core/dump
    core/readers
        core/readers/protobuf
        core/readers/tensorflow  core/readers/tensorflow/v1  core/readers/tensorflow/v2
        core/readers/arrays  core/readers/arrays/formats
        core/readers/trace
    core/analysis  core/analysis/diagnosis
    core/launch
    core/live
    format
    ui/engine
    ui/commands  ui/commands/shared
    ui/curses
    ui/manual
    ui
    recorder
""".split()
APART = {"ui/commands", "ui/curses", "ui/manual"}
FRAMEWORKS = re.compile(r"tensorflow|tfdbg|keras|torch|\b(tf[12]?|aten|jax|flax|xla)\b|gradient_tape", re.IGNORECASE)
OPS = re.compile(
    r"\b(Add(V2|N)|Assign\w*|Const|Exp|Identity\w*|Log|MatMul|Max|Merge|Mul|NextIteration|Placeholder\w*|RealDiv"
    r"|\w*Variable\w*|Select\w*|Softmax|Sqrt|Sub|Switch|While|_Arg|_Recv|_Retval|_Send|\w+_backward\w*|c10d)\b"
)

SOURCES = {
    PurePosixPath(path.relative_to(ROOT / "src")): path.read_text(encoding="utf-8")
    for path in sorted((ROOT / "src").rglob("*.[ch]"))
}
INCLUDES = [
    (path, PurePosixPath(header))
    for path, text in SOURCES.items()
    for header in re.findall(r'^\s*#\s*include\s*"(.+?)"', text, re.MULTILINE)
]


def layer(path):
    return next((str(folder) for folder in path.parents if str(folder) in ORDER), None)


def may_include(path, header):
    own, other = layer(path), layer(header)
    if own is None or other is None:
        return False
    if len({folder for folder in APART for file in (path, header) if file.is_relative_to(folder)}) > 1:
        return False
    if header.is_relative_to("core/readers") and not path.is_relative_to("core/readers"):
        return str(header) == "core/readers/open.h"
    return ORDER.index(other) <= ORDER.index(own) or header.is_relative_to(own)


def circle_among(includes):
    """A .c file and its header are one module, but all .c files that share a private header are one with that."""
    private = {path: header for path, header in includes if path.suffix == ".c" and header.stem.endswith("_private")}
    needs = {}
    for path, header in includes:
        own, other = str(private.get(path, path).with_suffix("")), str(header.with_suffix(""))
        needs.setdefault(own, set()).update({other} - {own})
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []


class Layers(unittest.TestCase):
    maxDiff = None

    def test_each_file_lies_in_a_folder_of_the_order(self):
        self.assertEqual([str(path) for path in SOURCES if layer(path) is None], [])

    def test_no_include_points_up(self):
        self.assertEqual([f"{path} -> {header}" for path, header in INCLUDES if not may_include(path, header)], [])

    def test_modules_form_no_circle(self):
        self.assertEqual(circle_among(INCLUDES), [])

    def test_the_rules_catch_what_they_are_meant_to(self):
        for path, header in [
            ("core/base/a.c", "core/io/b.h"),
            ("core/dump/a.c", "../b.h"),
            ("format/a.c", "core/readers/arrays/b.h"),
            ("ui/curses/a.c", "ui/commands/shared/b.h"),
            ("ui/engine/a.c", "ui/batch.h"),
        ]:
            self.assertFalse(may_include(PurePosixPath(path), PurePosixPath(header)), path)
        mutual = [(PurePosixPath(f"{a}.c"), PurePosixPath(f"{b}.h")) for a, b in ("ab", "ba")]
        self.assertEqual(set(circle_among(mutual)), {"a", "b"})

    def test_only_the_screen_includes_curses(self):
        curses = re.compile(r"#\s*include\s*<(ncursesw?/)?(n?curses|term|panel)\.h>")
        users = {layer(path) for path, text in SOURCES.items() if curses.search(text)}
        self.assertEqual(users, {"ui/curses"})

    def test_only_main_reaches_into_the_screen(self):
        users = {str(path) for path, header in INCLUDES if layer(header) == "ui/curses" != layer(path)}
        self.assertEqual(users, {"ui/main.c"})

    def test_analysis_names_no_framework_and_no_op(self):
        found = []
        for path, text in SOURCES.items():
            if path.is_relative_to("core/analysis"):
                strings = " ".join(re.findall(r'"(?:[^"\\\n]|\\.)*"', text))
                found += [f"{path}: {match[0]}" for match in (*FRAMEWORKS.finditer(text), *OPS.finditer(strings))]
        self.assertEqual(found, [])

    def test_each_file_opens_with_its_purpose(self):
        """A .c file may leave that to its header."""
        stated = {path for path, text in SOURCES.items() if re.match(r"/\*\s+\S", text)}
        self.assertEqual([str(path) for path in SOURCES if not {path, path.with_suffix(".h")} & stated], [])
