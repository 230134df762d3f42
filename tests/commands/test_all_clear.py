"""check and why never pass over what was not read, and never name a culprit for a poor reason."""

from math import inf, nan
from typing import Any

from harness import FIXTURES, Case, names
from writer import Run, constants, field, run_folder, write_files, write_npy, write_runs
from writer_pickle import Call, Global, tensor, torch_file


def step(weight: float, batch: float) -> Run:
    run = constants(batch=[batch], rate=[0.1])
    run.node("w", "VarHandleOp")
    run.node("read", "ReadVariableOp", ["w"], [weight])
    run.node("root", "Sqrt", ["batch"], [nan if batch < 0 else 1.0])
    run.node("update", "ResourceApplyGradientDescent", ["w", "rate", "root"])
    return run.fetch("read")


def chain(*, middle: bool) -> Run:
    run = constants(x=[1.0])
    run.node("y", "Neg", ["x"], [-1.0] if middle else None)
    run.node("z", "Neg", ["y"], [1.0])
    return run.fetch("z")


class Files(Case):
    def arrays(self, **files: list[float]) -> Any:
        folder = self.fresh()
        for name, values in files.items():
            path = folder / f"{name.replace('__', '/')}.npy"
            path.parent.mkdir(parents=True, exist_ok=True)
            write_npy(path, values, [len(values)])
        return folder

    def test_an_empty_exclude_leaves_nothing_out(self) -> None:
        dump = self.arrays(loss=[nan], mask=[-inf])
        check = self.answer(dump, "check --exclude '' --exclude mask", status=1)
        self.assertEqual((check["tensors"], check["origin"]["name"]), (1, "loss"))

    def test_an_excluded_name_does_not_hide_a_later_one_without_a_graph(self) -> None:
        check = self.answer(self.arrays(mask=[-inf], weight=[nan]), "check --exclude mask", status=1)
        self.assertEqual(check["origin"]["name"], "weight")

    def test_a_pattern_that_is_too_costly_is_an_error(self) -> None:
        dump = self.arrays(**{"a" * 60 + "b": [nan]})
        for command in ("lt -n '{}'", "check --exclude '^{}'", "lt --where \"matches(name, '^{}')\""):
            self.assert_refused(dump, command.format("(a|aa)+$"), "(a|aa)+$", "too long")

    def test_values_that_cannot_be_read_are_named_and_give_status_2(self) -> None:
        run = constants(x=[1.0], y=[1.0])
        dump = self.write(run)
        unknown_dtype = field(5, field(1, field(8, field(1, 77) + field(2, b"") + field(4, b"1234"))))
        next(dump.rglob("y_0_*")).write_bytes(unknown_dtype)
        check = self.answer(dump, "check", status=2)
        self.assertEqual((check["unknown"], names(check["unread"])), (1, ["y:0"]))
        for command, status in (("check", 2), ("why", 0)):
            text = self.text(dump, command, status=status)
            self.assertTrue(text.startswith("Cannot tell: 1 tensor could not be read\n"), text)
            self.assertIn("Not read:\n  y:0: its dtype is one that tensordbg does not know\n", text)
        self.assertEqual(self.answer(dump, "check --exclude y")["unread"], [])

    def test_a_damaged_file_is_named_whole_though_its_name_holds_a_colon(self) -> None:
        dump = self.arrays(**{"fine": [1.0], "best: 3": [1.0, 2.0]})
        cut = dump / "best: 3.npy"
        cut.write_bytes(cut.read_bytes()[:-3])
        self.assertEqual([problem["file"] for problem in self.answer(dump, "problems")["problems"]], [str(cut)])
        self.assertIn(f"Damaged:\n  {cut}: ", self.text(dump, "check", status=2))

    def test_health_counts_infinities_beside_nan(self) -> None:
        self.assertIn("2 nan, 3 inf", self.text(self.arrays(x=[nan, nan, inf, inf, -inf]), "lt -l"))

    def test_the_order_of_names_is_said_to_mean_little(self) -> None:
        self.assertIn('"first" means little', self.answer(self.arrays(a=[nan], b=[nan]), "why")["reason"])

    def test_advice_fits_the_format(self) -> None:
        run = Run()
        run.node("x", "Const")
        run.count_nans("x", 0)
        errors = self.call(self.write(run), "check", status=2)[1]
        self.assertIn("DebugIdentity", errors)
        self.assertNotIn("FULL_HEALTH", errors)

    def test_tensors_that_were_never_stored_are_named_but_are_not_unread(self) -> None:
        rebuild = Global("torch._utils", "_rebuild_meta_tensor_no_storage")
        meta = Call(rebuild, (Global("torch", "float32"), (2,), (1,), False))
        files = {"alone.pt": torch_file({"w": meta}), "beside.pt": torch_file({"w": meta, "b": tensor([1.0])})}
        folder = write_files(self.fresh(), files)
        self.assertIn("Health not recorded:\n  w: ", self.text(folder / "beside.pt", "check"))
        errors = self.call(folder / "alone.pt", "check", status=2)[1]
        self.assertTrue(errors.endswith("none of them has stored values\n"), errors)

    def test_a_bare_graph_is_said_not_to_be_judged(self) -> None:
        self.assertIn("constants are not judged", self.text(FIXTURES / "tf1/profile/run_metadata.pb", "check"))

    def test_a_tensor_is_followed_back_through_step_files(self) -> None:
        loss, weight = [1.0, nan, 1.0, nan, nan, nan], [1.0, 1.0, 1.0, 1.0, nan, nan]
        files = {f"step_{i}__loss": [v] for i, v in enumerate(loss)}
        files |= {f"step_{i}__weight": [v] for i, v in enumerate(weight)}
        why = self.answer(self.arrays(**files), "why weight --run 5")
        path = [(tensor["name"], tensor["run"]) for tensor in why["path"]]
        self.assertEqual(path, [("loss", 3), ("loss", 4), ("weight", 4), ("weight", 5)])
        self.assertTrue(why["by_time"])


class Graphs(Case):
    def test_a_variable_that_was_finite_since_is_not_blamed_on_an_old_write(self) -> None:
        runs = [step(1.0, -1.0), *(step(1.0, 1.0) for _ in range(3)), step(nan, 1.0)]
        origin = self.answer(write_runs(self.fresh(), runs), "why read --run 4")["origin"]
        self.assertEqual((origin["name"], origin["run"]), ("read:0", 4))

    def test_runs_that_do_not_show_the_variable_leave_the_streak_whole(self) -> None:
        runs = [step(1.0, -1.0), constants(other=[1.0]), constants(other=[1.0]), step(nan, 1.0)]
        origin = self.answer(write_runs(self.fresh(), runs), "why read --run 3")["origin"]
        self.assertEqual((origin["name"], origin["run"]), ("root:0", 0))

    def test_any_number_of_masks_may_meet_a_nan_in_an_unrecorded_stretch(self) -> None:
        for count in (1, 15, 17, 200):
            masks = {f"mask{i}": [-inf] for i in range(count)}
            run = constants(x=[-1.0], **masks)
            run.node("root", "Sqrt", ["x"], [nan])
            run.node("sum", "AddN", [*masks, "root"])
            run.node("scaled", "Mul", ["sum", "x"])
            run.node("loss", "Neg", ["scaled"], [nan])
            for why in self.answers(self.write(run.fetch("loss")), "why", "why loss"):
                self.assertEqual(names(why["path"]), ["root:0", "loss:0"], count)

    def test_a_write_through_unrecorded_ops_is_blamed_on_the_nan_and_not_on_a_mask(self) -> None:
        first = constants(mask=[-inf], x=[-1.0])
        first.node("root", "Sqrt", ["x"], [nan])
        first.node("sum", "AddV2", ["mask", "root"])
        first.node("w", "VarHandleOp")
        first.node("update", "AssignVariableOp", ["w", "sum"])
        why = self.answer(write_runs(self.fresh(), [first, step(nan, 1.0)]), "why read --run 1")
        self.assertEqual(names(why["path"]), ["root:0", "read:0"])

    def test_a_path_without_a_recorded_ending_is_not_harmless(self) -> None:
        for slot, values, dtype in ((1, [0], "int32"), (0, [1.0], "float32")):
            run = constants(x=[-1.0])
            run.node("root", "Sqrt", ["x"], [nan])
            run.node("merge", "Merge", ["root", "x"])
            run.record("merge", values, slot=slot, dtype=dtype)
            why = self.answer(self.write(run.fetch("merge")), "why")
            self.assertEqual((why["origin"]["name"], why["harmless"]), ("root:0", []))
            self.assertIn("nothing proves it harmless", why["reason"])

    def test_a_missing_file_that_the_watch_list_expects_gets_a_warning(self) -> None:
        for watched, warnings in (("xyz", 1), ("xz", 0)):
            run = chain(middle=False)
            for name in watched:
                run.node(f"__dbg_{name}:0_0_DebugIdentity", "DebugIdentity", [name])
            errors = self.call(self.write(run), "check")[1]
            self.assertEqual(errors.count("y:0: it has no file, though it was computed and watched"), warnings, errors)

    def test_a_missing_file_that_other_runs_have_gets_a_warning(self) -> None:
        for lacking in (0, 1):
            dump = write_runs(self.fresh(), [chain(middle=number != lacking) for number in range(2)])
            (problem,) = self.answer(dump, "problems")["problems"]
            self.assertEqual(problem["file"], str(run_folder(dump, lacking)))
            self.assertIn("y:0: it has no file", problem["cause"])
