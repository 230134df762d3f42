"""The CUDA kernel against the C library: on a GPU where there is one, and else emulated on the CPU."""

import ctypes
import functools
import random
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from tensordbg import native
from tensordbg.format import SUMMARY_HEAD
from tensordbg.pytorch.device import cuda_meter
from tensordbg.pytorch.device.cuda_driver import LONGEST_ARGUMENT, CudaError
from tensordbg.pytorch.device.queue import DeviceQueue
from tensordbg.pytorch.tensors import layout_of, unobserved
from test_summary import on_cpu, random_view, sketch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@functools.cache
def emulated(source):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernels").write_text(source.replace('extern "C" ', ""))
        flags = ["-x", "c", "-O1", "-shared", "-fPIC", f'-DKERNELS="{folder}/kernels"', "-o", f"{folder}/library"]
        subprocess.run(["cc", *flags, Path(__file__).with_name("emulated_gpu.h")], check=True)
        return ctypes.CDLL(f"{folder}/library")


class EmulatedDriver:
    def compile(self, source, names):
        return [(emulated(source), name) for name in names]

    def current_stream(self):
        return 0

    def launch(self, kernel, blocks, threads, stream, argument):
        library, name = kernel
        library.launch(library[name], blocks, threads, argument.ljust(LONGEST_ARGUMENT))


class Kernel(unittest.TestCase):
    def setUp(self):
        if DEVICE == "cpu":
            meter = cuda_meter.CudaMeter(torch.device("cpu"), EmulatedDriver())
            self.enterContext(mock.patch.object(DeviceQueue, "_meet", return_value=meter))
            self.enterContext(mock.patch.object(cuda_meter, "MOST_BLOCKS", 3))
        self.enterContext(mock.patch.object(cuda_meter, "ROWS_A_PAGE", 3))
        self.queue = DeviceQueue(self.fail)

    def summaries(self, *tensors):
        with unobserved():
            measurements = [self.queue.measure(tensor) for tensor in tensors]
            self.queue.fetch()
        return [native.Summariser().encode(layout_of(t), m()) for t, m in zip(tensors, measurements, strict=True)]

    def test_any_dtype_layout_scale_and_special_value(self):
        rng = random.Random(1)
        torch.manual_seed(1)
        self.queue._any_device = mock.Mock(spec=["fetch"])
        for case, name in enumerate([*cuda_meter._TYPES, "float32", "float16"] * 6):
            dtype = getattr(torch, name)
            x = torch.randn([rng.choice([1, 3, 17, 40, 40]) for _ in range(rng.randrange(4))], dtype=torch.float64)
            scales = {"float32": [1, 1e-25, 1e25], "float16": [1, 1e-7]}.get(name, [1])
            x = (x * 10 + rng.choice([0, 0, 3000])) * rng.choice(scales)
            for special in rng.sample([0, np.nan, np.inf, -np.inf], rng.randrange(5)) if "float" in name else ():
                x.view(-1)[rng.choice([0, rng.randrange(x.numel())])] = special
            x = random_view(rng, x.to(dtype).to(DEVICE))
            x = x[None].expand(2, *x.shape) if rng.random() < 0.2 else x
            with self.subTest(case=case, dtype=name):
                health, expected = self.queue.health(x), on_cpu(x.cpu())
                found, packed = self.summaries(x, x.contiguous())
                head, wanted = SUMMARY_HEAD.unpack_from(found), SUMMARY_HEAD.unpack_from(expected)
                scale = np.nan_to_num(np.abs(wanted[4:6]).max())
                np.testing.assert_equal((health(), head[:6]), (wanted[2], wanted[:6]))
                np.testing.assert_allclose(head[6:8], wanted[6:8], rtol=1e-5, atol=1e-7 * scale)
                self.assertEqual(head[8], SUMMARY_HEAD.unpack_from(packed)[8])
                counts = slice(SUMMARY_HEAD.size, -4 * min(x.numel(), 64))
                self.assertEqual(found[counts], expected[counts])
                np.testing.assert_allclose(sketch(found, x.numel()), sketch(expected, x.numel()), atol=1e-4 * scale)

    def test_the_hash_tells_one_bit_a_swap_and_two_signs(self):
        x = torch.randn(5000, dtype=torch.float64, device=DEVICE)
        others = [x.clone() for _ in range(4)]
        others[0].view(torch.int64)[4999] ^= 1
        others[1][[0, 64]] = x[[64, 0]]
        others[2][[0, 128]] *= -1
        self.assertEqual(len({SUMMARY_HEAD.unpack_from(summary)[8] for summary in self.summaries(x, *others)}), 4)

    def test_a_probe_finds_the_first_nan_or_else_infinity_and_the_operands_there(self):
        column = torch.arange(300.0, device=DEVICE).half()[:, None].expand(300, 70)
        output, probes = torch.zeros(70, 300, device=DEVICE).T, []
        for index, special in ((250, 3), -np.inf), ((100, 69), np.inf), ((299, 0), np.nan), ((200, 1), np.nan):
            output[index] = special
            probes.append(self.queue.probe(output, self.queue.measure(output), [column]))
        self.queue.fetch()
        expected = [[17503, -np.inf, 250], [7069, np.inf, 100], [20930, np.nan, 299], [14001, np.nan, 200]]
        np.testing.assert_equal([probe() for probe in probes], expected)

    def test_within_a_transform(self):
        x, found = torch.arange(3.0, device=DEVICE), []
        torch.func.grad(lambda y: found.extend(self.summaries(x)) or y.sum())(x)
        self.assertEqual(found, self.summaries(x))

    def test_other_dtypes_and_many_axes_are_left_to_pytorch(self):
        x = torch.arange(1024.0, device=DEVICE)
        for other in x.to(torch.complex64), x.view([2] * 10).permute(*range(9, -1, -1)):
            self.assertEqual(SUMMARY_HEAD.unpack_from(self.summaries(other)[0])[4:7], (0, 1023, 511.5))


class Failures(unittest.TestCase):
    def test_a_kernel_that_does_nothing_is_not_used(self):
        with mock.patch.object(EmulatedDriver, "launch"), self.assertRaisesRegex(CudaError, "wrong result"):
            cuda_meter.CudaMeter(torch.device("cpu"), EmulatedDriver())

    def test_the_user_is_told_why_it_is_slow(self):
        told, failure = [], CudaError("nvrtcCompileProgram failed with status 5")
        with mock.patch("tensordbg.pytorch.device.queue.CudaDriver", side_effect=failure):
            with mock.patch("torch.version.cuda", "13.0"):
                self.assertIsNone(DeviceQueue(told.append)._meet(torch.device("cuda:0")))
        self.assertRegex(told[0], "cuda:0 is slow.*status 5")
