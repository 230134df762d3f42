"""What a trace holds: names, statistics, steps, and what the options keep."""

import gc
import io
import os
import weakref
from unittest import mock

import tensordbg
import torch
from harness import names
from torch import nn
from training import TorchCase, around, batches, train


class Contents(TorchCase):
    def steps_with_ops(self):
        return sorted({tensor["run"] for tensor in self.tensors() if tensor["name"] == "1/tanh:0"})

    def test_names_and_statistics(self):
        model = around(torch.tanh)
        optimizer = torch.optim.Adam(model.parameters())
        with self.recording():
            train(model, batches(3), optimizer)
        last = {tensor["name"]: tensor for tensor in self.tensors() if tensor["run"] == 2}
        self.assertLessEqual({"0/mm:0", "2/addmm:0", "1/grad/tanh_backward:0", "1/output", "loss"}, set(last))
        weight = model[0].weight
        for name, tensor in (
            ("", weight),
            (".grad", weight.grad),
            (".exp_avg_sq", optimizer.state[weight]["exp_avg_sq"]),
        ):
            seen, exact = last["0.weight" + name], tensor.detach().double()
            self.assertEqual((seen["shape"], seen["min"], seen["max"]), ([4, 4], exact.min(), exact.max()))
            self.assertAlmostEqual(seen["std"] / exact.std(correction=0).item(), 1)

    def test_the_cpu_and_the_devices_write_the_same_trace(self):
        traces = []
        for path in "0", "1":
            torch.manual_seed(0)
            with mock.patch.dict(os.environ, TENSORDBG_DEVICE_PATH=path), self.recording():
                model = around(torch.tanh, width=300)
                train(model, batches(2), torch.optim.Adam(model.parameters(), foreach=True))
            keys = "name", "shape", "min", "max", "source", "phase"
            traces.append(sorted(str([tensor[key] for key in keys]) for tensor in self.tensors()))
            traces.append(self.text(self.trace, "run 1", "li -r -d 6 2/addmm:0").partition("Inputs to")[2])
        self.assertEqual(traces[:2], traces[2:])

    def test_keep_holds_the_first_step_and_the_last_and_every_watch_record(self):
        with self.recording(keep=2):
            train(around(torch.tanh), batches(7))
        self.assertEqual(self.steps_with_ops(), [0, 5, 6])
        self.assertEqual([p["run"] for p in self.answer(self.trace, "trend 2.bias.grad")["points"]], list(range(7)))
        self.assert_clean()

    def test_keep_counts_validation_calls(self):
        with self.recording(keep=3):
            model = around(torch.tanh)
            train(model, batches(1))
            with torch.no_grad():
                for x in batches(20):
                    model(x)
        self.assertEqual(names(self.tensors("--run 1")).count("1/tanh:0"), 3)

    def test_steps_records_only_those(self):
        with self.recording(steps="2:4", keep=1):
            train(around(torch.tanh), batches(6))
        self.assertEqual(self.steps_with_ops(), [2, 3])
        self.assertIn("0.weight", self.text(self.trace, "run 2", "li 0/mm:0"))

    def test_watch_records_no_op_and_names_the_step(self):
        with self.recording(watch=True):
            train(around(lambda x: x.square().sqrt()), batches(5, blank_in=3))
        self.assertEqual({tensor["op"] for tensor in self.tensors()} & {"aten.mm", "aten.sqrt"}, set())
        self.assertRegex(self.text(self.trace, "check", "why", status=1), r"(?s)0\.weight.*--steps \d:4")

    def test_watch_measures_what_a_full_recording_does_while_the_model_changes(self):
        records = []
        for watch in False, True:
            torch.manual_seed(0)
            model = around(torch.tanh)
            optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
            changes = [
                lambda model=model: model[0].weight.requires_grad_(False),
                lambda model=model: model[1].register_buffer("late", torch.rand(3)),
                lambda model=model: setattr(model[2].bias, "data", torch.rand(1)),
                lambda model=model: setattr(model[1], "late", torch.rand(1).expand(5)),
            ]
            with self.recording(watch=watch):
                for change in changes:
                    change()
                    train(model, batches(3), optimizer)
            watched = [t for t in self.tensors() if t["op"] is None and not t["name"].endswith("output")]
            records.append(sorted((t["run"], t["name"], t["shape"], t["mean"]) for t in watched))
        self.assertEqual(*records)
        self.assertIn((11, "1.late", [5]), [record[:3] for record in records[1]])

    def test_values_and_taps_are_stored_and_outlive_keep(self):
        data = batches(6)
        model = around(lambda x: tensordbg.tap("hidden", x).tanh())
        with self.recording(values=r"tanh:0|2\.bias$", keep=1):
            train(model, data, torch.optim.SGD(model.parameters(), lr=0))
        hidden = model[0](data[2])
        for name, tensor in ("hidden", hidden), ("1/tanh:0", hidden.tanh()), ("2.bias", model[2].bias):
            self.assertEqual(self.answer(self.trace, "run 2", f"pt {name}")["values"], tensor.flatten().tolist())

    def test_without_an_optimizer_each_call_is_a_step(self):
        with self.recording():
            model = around(torch.tanh)
            for x in batches(3):
                nn.Softmax(-1)(model(x))
        self.assertEqual(self.steps_with_ops(), [0, 1, 2])

    def test_accumulation_and_an_optimizer_that_calls_its_parent_make_one_step(self):
        class Own(torch.optim.SGD):
            def step(self):
                super().step()

        with self.recording():
            model = around(torch.tanh)
            torch.optim.SGD(model.parameters())
            optimizer = Own(model.parameters())
            for step, x in enumerate(batches(6)):
                model(x).sum().backward()
                if step % 3 == 2:
                    optimizer.step()
        self.assertEqual([tensor["run"] for tensor in self.tensors() if tensor["name"] == "loss"], [0] * 3 + [1] * 3)

    def test_steps_by_hand(self):
        with self.recording():
            model = around(torch.tanh)
            for group in batches(5).split([1, 2, 2]):
                train(model, group)
                tensordbg.step()
        self.assertEqual([t["run"] for t in self.tensors() if t["name"] == "1/tanh:0"], [0, 1, 1, 2, 2])

    def test_two_models_keep_their_parameters_apart(self):
        with self.recording():
            teacher, student = around(torch.tanh), around(torch.tanh)
            optimizer = torch.optim.SGD(student.parameters())
            (student(batches()) - teacher(batches())).sum().backward()
            optimizer.step()
        self.assertLessEqual({"0.weight", "Sequential.0.weight"}, set(names(self.tensors())))

    def test_harm_raises_at_the_end_of_its_step(self):
        model, seen = around(lambda x: x / x), []
        model.register_forward_hook(lambda *_: seen.append(None))
        with self.assertRaises(tensordbg.HarmFound), self.recording(keep_going=False):
            train(model, batches(5, blank_in=1))
        self.assertEqual(len(seen), 2)

    def test_a_folder_that_holds_anything_is_refused(self):
        with self.assertRaisesRegex(FileExistsError, "not empty"), tensordbg.record(self.folder):
            pass

    def test_no_tensor_is_kept_alive_and_nothing_is_left_on_one(self):
        gc.disable()
        self.addCleanup(gc.enable)
        with self.recording():
            storages = []
            model = around(lambda x: storages.append(weakref.ref(x.untyped_storage())) or x / x)
            train(model, batches(blank_in=1))
            self.assertEqual([storage() for storage in storages], [None] * 4)
            saved = io.BytesIO()
            torch.save(model.state_dict(), saved)
            self.assertNotIn(b"tensordbg", saved.getvalue())
            weight = weakref.ref(model[0].weight)
            del model
            self.assertIsNone(weight())
        self.assertEqual(torch._C._len_torch_dispatch_stack(), 0)

    def test_an_interrupt_within_the_recorder_leaves_a_sound_trace(self):
        with self.assertRaises(KeyboardInterrupt), self.recording():
            x = torch.ones(2)
            with mock.patch("tensordbg.recorder.Recorder.complete", side_effect=KeyboardInterrupt):
                (x * 0).log()
        self.assert_clean()

    def test_a_failure_of_the_recorder_is_noted_and_spares_the_program(self):
        with mock.patch.dict(os.environ, TENSORDBG_TRACEBACKS=""), self.recording():
            too_many_axes = torch.zeros([1] * 65)
            train(around(torch.tanh), batches(1))
        self.assertEqual(too_many_axes.dim(), 65)
        self.assertIn("aten.zeros could not be recorded", "".join(self.call(self.trace, "check", "problems", status=2)))
