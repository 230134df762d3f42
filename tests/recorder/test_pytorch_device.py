"""What only a GPU does, acted out on the CPU."""

import ctypes
import struct
import warnings
from unittest import mock

import tensordbg
import torch
from tensordbg.pytorch.device.queue import DeviceQueue
from tensordbg.pytorch.recorder import TorchRecorder
from torch.utils.data import DataLoader, TensorDataset
from training import OnDevicePath, TorchCase, around, batches, train


def write_unseen(tensor, number):
    ctypes.memmove(tensor.data_ptr(), struct.pack("f", number), 4)


class Device(OnDevicePath, TorchCase):
    def test_the_op_after_a_foreign_kernel_is_not_said_to_have_made_its_nan(self):
        with self.recording():
            x = torch.ones(1, 6, 4)
            write_unseen(x, torch.nan)
            x.mul_(2)  # FAULT
            train(around(torch.tanh), x)
        self.assertFalse(self.assert_blames()["proven"])

    def test_nothing_waits_while_a_cuda_graph_is_captured(self):
        for watch in False, True:
            with self.subTest(watch=watch), mock.patch("tensordbg.pytorch.steps.FLUSH_NANOSECONDS", 0):
                with self.recording(watch=watch):
                    model, data = around(torch.tanh), batches(2)
                    optimizer = torch.optim.SGD(model.parameters())
                    train(model, data, optimizer)
                    data = data * 2  # its readings are still on the device
                    with (
                        mock.patch("torch.cuda.is_initialized", return_value=True),
                        mock.patch("torch.cuda.is_current_stream_capturing", return_value=True),
                        mock.patch.object(DeviceQueue, "wait") as wait,
                        mock.patch.object(DeviceQueue, "_begin_reading") as read,
                    ):
                        train(model, tensordbg.tap("data", data), optimizer)
                self.assertEqual((wait.call_count, read.call_count), (0, 0))
                self.assertIn("within a CUDA graph", "".join(self.call(self.trace, "check", "problems", status=2)))

    def test_a_failed_assertion_on_the_device_is_harm(self):
        def draw(*_):
            self.enterContext(mock.patch.object(DeviceQueue, "wait", side_effect=RuntimeError("device-side assert")))
            return torch.zeros(6, 1, dtype=torch.long)

        with torch.library._scoped_library("aten", "IMPL") as library, warnings.catch_warnings(action="ignore"):
            library.impl("multinomial", draw, "CPU")
            with self.recording():
                weights = torch.zeros(6, 4) / 0  # FAULT
                weights.multinomial(1)
        self.assertIn("device-side assert", self.assert_blames(op="aten.div")["harm"]["error"])

    def test_a_worker_inherits_no_datum_that_is_still_on_the_device(self):
        with self.recording():
            rows = TensorDataset(torch.ones(12, 4) * 2)
            train(around(torch.tanh), (x for (x,) in DataLoader(rows, batch_size=6, num_workers=1)))
        self.assert_clean()

    def test_backward_runs_on_the_programs_thread_while_ops_are_recorded(self):
        seen = []
        for watch in False, True:
            with self.recording(watch=watch):
                x = torch.ones(1, requires_grad=True)
                x.register_hook(lambda _: seen.append(torch.autograd.is_multithreading_enabled()))
                x.backward()
        self.assertEqual(seen, [False, True])


class BetweenDevices(OnDevicePath, TorchCase):
    """Here float64 lies on the device, and the rest on the CPU."""

    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.object(TorchRecorder, "defers", lambda _, tensor: tensor.dtype is torch.float64))

    def test_a_copy_from_the_device_is_measured_when_it_has_arrived(self):
        with self.recording():
            target = torch.zeros(1)
            with mock.patch.object(DeviceQueue, "wait", side_effect=lambda: write_unseen(target, 7)):
                target.copy_(torch.ones(1, dtype=torch.float64), non_blocking=True)
        self.assertEqual(self.answer(self.trace, "pt -s setup/copy_:0")["max"], 7)

    def test_a_copy_to_the_device_is_not_blamed_for_a_buffer_that_was_refilled(self):
        with self.recording():
            buffer = torch.ones(1, 6, 4)
            write_unseen(buffer, torch.nan)
            data = buffer.double()  # FAULT
            train(around(torch.tanh).double(), data)
        self.assert_blames(op="unseen")
