"""The audit of a model, against the statistics of the same bytes."""

from arrays import bfloat16, normal
from bench import row
from writer import write_safetensors

WIDTH = 1024
LAYER = {"attention.weight": [4 * WIDTH, WIDTH], "up.weight": [4 * WIDTH, WIDTH], "down.weight": [WIDTH, 4 * WIDTH]}


def transformer(bench, folder, dtype):
    """Eight layers of 100 million values in all, and one tensor of as many."""
    tensors = {}
    for layer in range(8):
        for name, shape in LAYER.items():
            values = normal(shape[0] * shape[1], seed=len(tensors))
            tensors[f"layers.{layer}.{name}"] = (
                dtype,
                shape,
                bfloat16(values) if dtype == "BF16" else values.tobytes(),
            )
    write_safetensors(folder / "model.safetensors", tensors)
    whole = b"".join(data for _, _, data in tensors.values())
    write_safetensors(folder / "whole.safetensors", {"w": (dtype, [len(tensors) * 4 * WIDTH, WIDTH], whole)})


@row
def weights(bench):
    for dtype, name in {"F32": "float32", "BF16": "bfloat16"}.items():
        folder = bench.data(transformer, dtype)
        statistics = bench.command(folder / "whole.safetensors", "pt -s w", label="`pt -s`")
        for command in ("audit", "audit --cast float16"):
            ours = bench.command(folder / "model.safetensors", command)
            bench.ratio(f"`{command}`, 100M values of {name}", ours, statistics, at_most=2)
