"""diff --align on a checkpoint of very many tensors, against a plain diff of two copies of it."""

import random
import shutil
from array import array

from arrays import transposed
from bench import row
from writer import write_safetensors

WIDTH = 16


def ported_checkpoint(bench, folder, count):
    """The port has other names and transposed kernels, and holds as three tensors what the original fuses."""
    rng, original, port = random.Random(0), {}, {}

    def weights(length):
        return array("f", [rng.random() - 0.5 for _ in range(length)])

    for layer in range(count // 5):
        qkv, square = weights(3 * WIDTH * WIDTH), WIDTH * WIDTH
        original[f"blocks.{layer}.qkv.weight"] = ("F32", [3 * WIDTH, WIDTH], qkv.tobytes())
        kernels = {name: qkv[i * square : (i + 1) * square] for i, name in enumerate(("query", "key", "value"))}
        for name, other in (("up", "Dense_0"), ("down", "Dense_1")):
            kernels[other] = weights(square)
            original[f"blocks.{layer}.{name}.weight"] = ("F32", [WIDTH, WIDTH], kernels[other].tobytes())
        for name, values in kernels.items():
            port[f"encoder_{layer}/{name}/kernel"] = ("F32", [WIDTH, WIDTH], transposed(values, WIDTH).tobytes())
        for name, other, values in (
            ("up.bias", "Dense_0/bias", weights(WIDTH)),
            ("ln.weight", "norm/scale", [1.0] * WIDTH),
        ):
            original[f"blocks.{layer}.{name}"] = port[f"encoder_{layer}/{other}"] = list(values)
    write_safetensors(folder / "port.safetensors", port)
    shutil.copy(write_safetensors(folder / "original.safetensors", original), folder / "copy.safetensors")


@row
def align(bench):
    folder = bench.data(ported_checkpoint, 100_000)
    original = folder / "original.safetensors"
    plain = bench.command(original, f"diff {folder}/copy.safetensors", label="a plain `diff` of a copy")
    for other in ("copy", "port"):
        aligned = bench.command(original, f"diff {folder}/{other}.safetensors --align --complete")
        bench.ratio(f"`diff --align`, 100,000 tensors against a {other}", aligned, plain, at_most=3, memory_mib=256)
