"""Dumps with the names and the length of real jobs."""

import math
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "commands"))

from writer import write_safetensors
from writer_trace import Process

MODULES = ["embed", "layers.0.attention", "layers.0.mlp", "layers.1.attention", "layers.1.mlp", "head"]


def add_step(process, growth, ops=False):
    """The output of layers.1.mlp is `growth` times too large. Returns the loss, if ops are recorded."""
    last = None
    for number, module in enumerate(MODULES):
        spoiled = number > 4 and math.isinf(growth)
        values = [math.nan if spoiled else (1 + number) * (growth if number == 4 else 1), 0.5]
        if ops:
            last = process.op(f"{module}/addmm", values, *filter(None, [last]), line=1 + number)
        process.watch(f"{module}/output", values, *filter(None, [last]), role="output")
        process.watch(f"{module}.weight", [0.25])
    return last


def write_job(folder, steps=200):
    """One module's output grows from halfway, and overflows in the last step."""
    process = Process(folder)
    for step in range(steps - 1):
        add_step(process, 1.1 ** max(0, step - steps // 2), ops=step == 0)
        process.end_step()
    process.harm("loss", add_step(process, math.inf, ops=True))
    process.end_step()
    process.end("harm")
    return folder


def write_checkpoint(path, layers=32):
    parts = ["input_layernorm", *(f"self_attn.{name}_proj" for name in "qkvo"), "post_attention_layernorm"]
    names = [f"model.language_model.layers.{layer}.{part}.weight" for layer in range(layers) for part in parts]
    return write_safetensors(path, {name: [1.5, -2] for name in [*names, "output_head.weight"]})
