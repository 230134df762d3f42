"""The large TensorFlow dumps, in the bytes that TensorFlow 2.19 writes."""

import math
import os
import random
import shutil
import struct

import writer_tf2
from arrays import normal
from bench import ROOT
from writer import EPOCH, device_folder, field, varint, write_files

DEVICE = "/job:localhost/replica:0/task:0/device:CPU:0"
FLOAT32, FLOAT64, FULL_HEALTH = 1, 2, 4


def tensor(dtype, shape, data):
    return field(1, dtype) + field(2, b"".join(field(2, field(1, size)) for size in shape)) + field(4, data)


def wall_time(microseconds):
    return b"\x09" + struct.pack("<d", (EPOCH + microseconds) / 1e6)


class Folder:
    """One run of tfdbg on one device."""

    def __init__(self, path):
        self.path, self.nodes, self.clock = path / device_folder(0), [], 0

    def node(self, name, op, *inputs):
        self.nodes.append(
            field(1, name) + field(2, op) + b"".join(field(3, each) for each in inputs) + field(4, DEVICE)
        )
        return name

    def dump(self, name, shape, values):
        self.clock += 10
        value = (
            field(1, name) + field(7, f"{name}:0:DebugIdentity") + field(8, tensor(FLOAT32, shape, values.tobytes()))
        )
        event = wall_time(self.clock) + field(5, field(1, value))
        write_files(self.path, {f"{name}_0_DebugIdentity_{EPOCH + self.clock}": event})

    def finish(self):
        graph = b"".join(field(1, node) for node in self.nodes)
        write_files(self.path, {f"_tfdbg_graph_hash1_{EPOCH}": wall_time(0) + field(4, graph)})


def many(bench, path):
    folder, names = Folder(path), [f"while/Tanh_{i}" for i in range(16)]
    for before, name in zip([folder.node("start", "Const"), *names], names, strict=False):
        folder.node(name, "Tanh", before)
    for turn in range(4000):
        values = normal(64, turn)
        for name in names:
            folder.dump(name, [64], values)
    folder.finish()


def heavy(bench, path):
    folder = Folder(path)
    before = folder.node("x", "Placeholder")
    for layer in range(256):
        values = normal(2048 * 1024, layer)
        if layer >= 252:
            values[2000 * 1024 + 1000] = math.nan
        before = folder.node(f"layer{layer}/act", "Sqrt" if layer == 252 else "Sin", before)
        folder.dump(before, [2048, 1024], values)
    folder.finish()


def heavy_copy(bench, path):
    shutil.copytree(bench.data(heavy), path, dirs_exist_ok=True)


def huge(bench, path):
    folder, values = Folder(path), normal(16384 * 16384)
    values[12345 * 16384 + 6789] = math.nan
    folder.dump(folder.node("big", "Neg", folder.node("x", "Placeholder")), [16384, 16384], values)
    folder.finish()


def deep(bench, path):
    folder = Folder(path)

    def op(name, kind, *inputs):
        folder.dump(folder.node(name, kind, *inputs), [4, 16], normal(64, len(folder.nodes)))
        return name

    value, updates = op("x", "Const"), []
    for block in (f"block{i}" for i in range(60)):
        product = op(f"{block}/MatMul", "MatMul", value, op(f"{block}/w", "VariableV2"))
        value = op(f"{block}/add", "AddV2", value, op(f"{block}/Tanh", "Tanh", product))
    gradient = op("loss", "Mean", value)
    for block in (f"block{i}" for i in reversed(range(60))):
        inner = op(f"gradients/{block}/TanhGrad", "TanhGrad", f"{block}/Tanh", gradient)
        updates.append(op(f"train/update_{block}/ApplyAdam", "ApplyAdam", f"{block}/w", inner))
        back = op(f"gradients/{block}/MatMul", "MatMul", inner, f"{block}/w")
        gradient = op(f"gradients/{block}/AddN", "AddN", gradient, back)
    folder.node("train", "NoOp", *(f"^{update}" for update in updates))
    folder.finish()


def event(microseconds, kind, message):
    return writer_tf2.event((EPOCH + microseconds) / 1e6, kind, message)


def traces(bench, path):
    """2,300 calls of a function of 82 ops, whose values are NaN from the middle of call 2,250 on."""
    rng, outer, graph, frame = random.Random(0), "0" * 36, "1" * 36, "2" * 36
    names = [f"gradient_tape/layer_{i}/MatMul" for i in range(82)]
    location = field(8, field(1, "host") + field(2, frame))
    files = {
        "metadata": [event(0, 3, field(1, "2.19.1") + field(2, "debug.Event:1") + field(3, "0123abcd"))],
        "source_files": [event(0, 4, field(1, "train.py") + field(2, "host") + field(3, "step()"))],
        "stack_frames": [event(0, 6, field(1, frame) + field(2, field(2, 1) + field(4, "step")))],
        "graphs": [event(0, 8, field(1, outer)), event(0, 8, field(1, graph) + field(2, "step") + field(6, outer))],
        "execution": [],
        "graph_execution_traces": [],
    }
    for i, name in enumerate(names):
        op = field(1, "MatMul") + field(2, name) + field(3, "step") + field(4, graph)
        op += (field(6, f"{names[i - 1]}:0") if i else b"") + field(7, 1) + location + field(9, varint(i))
        files["graphs"].append(event(0, 7, op))
    for call in range(2300):
        for i, name in enumerate(names):
            negative = rng.randrange(129)
            counts = [128, 0, 0, 0] if (call, i) >= (2250, 41) else [0, negative, 0, 128 - negative]
            health = tensor(FLOAT64, [11], struct.pack("<11d", i, -1, FLOAT32, 2, 128, 0, 0, *counts))
            trace = field(1, graph) + field(2, name) + field(4, FULL_HEALTH) + field(5, health) + field(6, DEVICE)
            files["graph_execution_traces"].append(event(1000 * call + 10 * i + 10, 10, trace))
        execution = field(1, "__inference_step_1") + field(3, graph) + field(6, FULL_HEALTH) + location
        files["execution"].append(event(1000 * call + 990, 9, execution))
    write_files(path, {f"tfdbg_events.1700000000.host.{kind}": b"".join(records) for kind, records in files.items()})


def repeated_traces(bench, path, times):
    for file in bench.data(traces).iterdir():
        (path / file.name).write_bytes(file.read_bytes() * (times if file.suffix == ".graph_execution_traces" else 1))


def many_devices(bench, path, count):
    """Hard links, so that the copies cost no space."""
    for device in range(count):
        shutil.copytree(bench.data(many) / device_folder(0), path / device_folder(device), copy_function=os.link)


def runs(bench, path, count):
    """The demo's first run, again and again."""
    first = shutil.copytree(min((ROOT / "data/demo").iterdir()), path / "run_1_0")
    for run in range(1, count):
        shutil.copytree(first, path / f"run_1_{run}", copy_function=os.link)
