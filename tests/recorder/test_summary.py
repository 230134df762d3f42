"""The C library's summaries, and the device's, against NumPy's statistics of random tensors."""

import random
import struct
import unittest

import numpy as np
import torch
from tensordbg import native
from tensordbg.format import SUMMARY_HEAD
from tensordbg.pytorch.device.queue import DeviceQueue
from tensordbg.pytorch.tensors import layout_of
from tensordbg.pytorch.writers import Region

DTYPES = torch.float32, torch.float32, torch.float64, torch.float16, torch.bfloat16, torch.float8_e5m2, torch.int32


def on_cpu(tensor):
    return native.Summariser().measure(layout_of(tensor), tensor.data_ptr())


def on_device(tensor):
    queue = DeviceQueue(print)
    measurement = queue.measure(tensor)
    queue.fetch()
    return native.Summariser().encode(layout_of(tensor), measurement())


def sketch(summary, size=64):
    return np.frombuffer(summary[-4 * min(size, 64) :], np.float32)


def random_view(rng, base):
    view = base.permute(rng.sample(range(base.dim()), base.dim())) if rng.random() < 0.5 else base
    return view[
        tuple(
            slice(rng.randrange(n), None, rng.choice([1, 1, 2])) if rng.random() < 0.4 else slice(None)
            for n in view.shape
        )
    ]


class Summaries(unittest.TestCase):
    def test_any_dtype_layout_scale_and_special_value(self):
        rng = random.Random(1)
        torch.manual_seed(1)
        for case in range(150):
            x = torch.randn([rng.choice([1, 3, 17, 40]) for _ in range(rng.randrange(4))], dtype=torch.float64)
            dtype = rng.choice(DTYPES)
            x = (x * 10 + rng.choice([0, 0, 3000])) * (rng.choice([1, 1e-25, 1e25]) if dtype is torch.float32 else 1)
            for special in (0, np.nan, np.inf, -np.inf) if dtype.is_floating_point and rng.random() < 0.4 else ():
                x.view(-1)[rng.randrange(x.numel())] = special
            x = random_view(rng, x.to(dtype))
            values = x.double().numpy().ravel()
            finite = values[np.isfinite(values)]
            health = np.isnan(values).any() + 2 * np.isneginf(values).any() + 4 * np.isposinf(values).any()
            expected = [finite.min(), finite.max(), finite.mean(), finite.std()] if len(finite) else [np.nan] * 4
            scale = np.abs(finite).max(initial=0)
            with self.subTest(case=case):
                for summary in on_cpu(x), on_device(x):
                    head = SUMMARY_HEAD.unpack_from(summary)
                    self.assertEqual(head[2], health)
                    np.testing.assert_allclose(head[4:8], expected, rtol=1e-5, atol=1e-7 * scale)
                self.assertEqual(on_cpu(x), on_cpu(x.contiguous()))
                self.assertEqual(native.health(layout_of(x), x.data_ptr()), health)
                counts = slice(SUMMARY_HEAD.size, -4 * min(x.numel(), 64))
                self.assertEqual(on_cpu(x)[counts], on_device(x)[counts])
                np.testing.assert_allclose(*(sketch(f(x), x.numel()) for f in (on_cpu, on_device)), atol=1e-4 * scale)

    def test_the_sketch_estimates_a_distance_wherever_it_lies(self):
        torch.manual_seed(2)
        x = torch.randn(256, 256)
        one_channel, one_row = x.clone(), x.clone()
        one_channel[:, 7] += 1
        one_row[7] = 0
        for other in x.bfloat16(), x * 1.01, x.flip(0), one_channel, one_row:
            estimate = np.linalg.norm(sketch(on_cpu(x)) - sketch(on_cpu(other)))
            self.assertAlmostEqual(estimate / (x - other).norm().item(), 1, delta=0.35)

    def test_the_hash_tells_one_bit_a_swap_and_two_signs(self):
        torch.manual_seed(3)
        x = torch.randn(5000)
        others = [x.clone() for _ in range(4)]
        others[0].view(torch.int32)[77] ^= 1
        others[1].view(torch.int32)[4999] ^= 1
        others[2][[0, 64]] = x[[64, 0]]
        others[3][[0, 128]] *= -1
        for measure in on_cpu, on_device:
            self.assertEqual(len({struct.unpack_from("<Q", measure(each), 36) for each in [x, x.clone(), *others]}), 5)

    def test_regions_that_share_an_element_overlap(self):
        rng, apart = random.Random(4), 0
        base = torch.arange(6 * 5 * 4).view(6, 5, 4)
        for _ in range(2000):
            a, b = (random_view(rng, base).select(rng.randrange(3), 0) for _ in range(2))
            first, second = (Region.of(layout_of(view), view.storage_offset()) for view in (a, b))
            in_a, in_b = set(a.flatten().tolist()), set(b.flatten().tolist())
            self.assertTrue(first.overlaps(second) or in_a.isdisjoint(in_b))
            self.assertTrue(not first.covers(second) or in_a >= in_b)
            apart += not first.overlaps(second)
        self.assertGreater(apart, 200)
