"""The examples in the help work, and bad input is refused in one line."""

import os

from harness import DEMO, FIXTURES, Case

# The examples that need more than the demo holds, and those that act on earlier pages.
PATHS = {
    "list_source": FIXTURES / "tf2" / "nan_full",
    "print_source": FIXTURES / "tf2" / "nan_full",
    "list_profile": FIXTURES / "tf1" / "profile" / "run_metadata.pb",
}
BEFORE = dict.fromkeys(["/", "@", "match", "copy"], ["pt norm/unit:0", "/nan"])
BEFORE |= {"prev": ["lt", "runs"], "next": ["lt", "runs", "prev"], "press": ["lt", "runs", "prev"]}
NEED_A_JOB = "continue step next_module break delete where output detach".split()


class Examples(Case):
    def test_each_example_runs_in_text_and_in_json(self) -> None:
        commands = self.answer(DEMO, "help")["commands"]
        self.assertGreater(len(commands), 30)
        for command in commands:
            name, example = command["name"], command["example"]
            path, before = PATHS.get(name, DEMO), BEFORE.get(name, [])
            with self.subTest(example=example):
                if name == "copy":
                    self.assertIn("needs the full screen", self.call(path, *before, example, status=2)[1])
                    continue
                if name in NEED_A_JOB:
                    self.assert_refused(path, example, "needs a running job")
                    continue
                status = int(name in ("audit", "check", "diff"))
                answers = self.answers(path, *before, example, status=status)
                self.assertEqual(len(answers), len(before) + (name != "quit"))
                self.assertEqual(self.call(path, *before, example, status=status)[1], "")

    def test_each_command_has_help_that_shows_its_example(self) -> None:
        commands = self.answer(DEMO, "help")["commands"]
        text = self.text(DEMO, *(f"help {command['name']}" for command in commands))
        for command in commands:
            self.assertIn(command["example"], text)


class BadInput(Case):
    def test_a_bad_command_names_the_thing_at_fault(self) -> None:
        for command, *pieces in [
            ("prnt_tensor head", "prnt_tensor", "print_tensor"),
            ("lt --nope", "--nope"),
            ("lt -f has_nans", "has_nans", '"has_nan"'),
            ("lt -n (", "("),
            ("lt -s colour", "colour"),
            ("lt --where 'max >'",),
            ("pt", "TENSOR"),
            ("pt norm/unti:0", "norm/unti", "norm/unit"),
            ("pt loss:7", "loss"),
            ("pt norm/size:0[99]", "99"),
            ("pt norm/size:0[::0]", "step"),
            ("pt norm/size:0 -n 5", "5"),
            ("pt norm/size:0 -r [1]", "[1]"),
            ("pt 'head", "quote"),
            ("ni nobody", "nobody"),
            ("li -r -d -1 loss", "-1"),
            ("@[0, 0]", "tensor"),
            ("eval 1 +",),
            ("eval `nobody:0`", "nobody"),
            ("run -t 99999999999999999999", "9999"),
            ("why --run 7", "7"),
            ("diff", "--run"),
            ("diff nowhere", "nowhere"),
            ("diff --run 1 --rename x", "REGEX=TEXT"),
            ("diff --run 1 --rtol -1", "-1"),
            ("diff --run 1 --atol nan", "nan"),
            ("check --exclude [", "["),
            ("trend nobody", "nobody"),
            ("grid norm/size:0 --axes 0,0", "0"),
            ("grid norm/size:0 --axes 0,9", "9"),
            ("config set mouse_mode perhaps", "perhaps"),
            ("filter add has_nan max > 1", "built in"),
            ("help nothing", "nothing"),
            ("prev", "no earlier page"),
        ]:
            with self.subTest(command=command):
                self.assert_refused(DEMO, command, *pieces)

    def test_a_path_that_is_no_dump_is_named(self) -> None:
        (self.folder / "empty").mkdir()
        (self.folder / "notes.txt").write_text("not a dump at all\n")
        os.mkfifo(self.folder / "pipe")
        for name in ("missing", "empty", "notes.txt", "pipe"):
            self.assert_refused(name, "lt", name)

    def test_an_error_stops_a_script_and_a_finding_does_not(self) -> None:
        self.assertEqual(len(self.answers(DEMO, "check", "version", status=1)), 2)
        self.assertEqual(len(self.answers(DEMO, "version", "nonsense", "version", status=2)), 1)
        self.assertEqual(len(self.answers(DEMO, script=b"version\nnonsense\nversion\n", status=2)), 1)

    def test_a_script_reads_the_same_however_it_was_saved(self) -> None:
        expected = self.text(DEMO, "lt", "pt norm/size:0")
        for script in (
            b"lt\npt norm/size:0",
            b"\xef\xbb\xbflt\r\npt norm/size:0\r\n",
            b"# first\n\n  lt  \n\t\n  # then\n:pt\tnorm/size:0\n",
        ):
            self.assertEqual(self.text(DEMO, script=script), expected)
