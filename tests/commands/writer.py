"""Write tfdbg dump folders, .npy and safetensors files, with the standard library alone."""

import json
import math
import random
import statistics
import struct
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

# TensorFlow's number, and the struct code of one element.
DTYPES = {
    "float32": (1, "f"),
    "float64": (2, "d"),
    "int32": (3, "i"),
    "object": (7, ""),
    "int64": (9, "q"),
    "bool": (10, "?"),
    "bfloat16": (14, ""),
    "float16": (19, "e"),
}
EPOCH = 1_700_000_000_000_000


def varint(number: int) -> bytes:
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*out, number])


def field(number: int, value: int | str | bytes) -> bytes:
    """One protobuf field. Text may carry bytes that are not UTF-8, as file names do."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode(errors="surrogateescape") if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def pack(values: Sequence[Any], dtype: str) -> bytes:
    if dtype == "bfloat16":
        return b"".join(struct.pack("<f", value)[2:] for value in values)
    return struct.pack(f"<{len(values)}{DTYPES[dtype][1]}", *values)


def tensor_event(values: Sequence[Any], shape: Sequence[int], dtype: str) -> bytes:
    data = b"".join(field(8, text) for text in values) if dtype == "object" else field(4, pack(values, dtype))
    dims = b"".join(field(2, field(1, size)) for size in shape)
    return field(5, field(1, field(8, field(1, DTYPES[dtype][0]) + field(2, dims) + data)))


def summary_event(values: Sequence[Any], shape: Sequence[int], dtype: str) -> bytes:
    finite = [float(value) for value in values if math.isfinite(value)]
    signs = [sum(v < 0 for v in finite), finite.count(0), sum(v > 0 for v in finite)]
    counts = [len(values), sum(map(math.isnan, values)), values.count(-math.inf), *signs, values.count(math.inf)]
    moments = [math.inf, -math.inf, math.nan, math.nan]
    if finite:
        moments = [min(finite), max(finite), statistics.fmean(finite), statistics.pvariance(finite)]
    figures = [1, *counts, *moments, DTYPES[dtype][0], len(shape), *shape]
    return tensor_event(figures, [len(figures)], "float64")


def device_folder(device: int) -> str:
    return f"_tfdbg_device_,job_localhost,replica_0,task_0,device_CPU_{device}"


def write_files(folder: Path, files: dict[str, bytes]) -> Path:
    for name, data in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return Path(folder)


def write_npy(path: Path, values: Sequence[Any], shape: Sequence[int], dtype: str = "float32") -> Path:
    """With no values the data is a hole, so a huge array of zeros costs no disk."""
    code = DTYPES[dtype][1]
    size = struct.calcsize(code)
    header = repr({"descr": f"<{dtype[0]}{size}", "fortran_order": False, "shape": tuple(shape)}).ljust(117) + "\n"
    with open(path, "wb") as file:
        file.write(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + pack(values, dtype))
        file.truncate(10 + len(header) + size * math.prod(shape))
    return path


def write_safetensors(path, tensors):
    """Each tensor is a list of float32 values, or (dtype, shape, bytes) with the dtype as safetensors spells it."""
    header, data = {}, bytearray()
    for name, given in tensors.items():
        dtype, shape, raw = given if isinstance(given, tuple) else ("F32", [len(given)], pack(given, "float32"))
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [len(data), len(data) + len(raw)]}
        data += raw
    text = json.dumps(header).encode()
    write_files(path.parent, {path.name: struct.pack("<Q", len(text)) + text + data})
    return path


class Run:
    """One Session.run(): a graph for each device, and the tensors in the order in which they were computed."""

    def __init__(self) -> None:
        self.graphs: dict[int, list[bytes]] = {}
        self.records: list[tuple[str, tuple[Sequence[Any], Sequence[int], str]]] = []
        self.nan_counts: dict[str, int] = {}

    def node(
        self,
        name: str,
        op: str,
        inputs: Iterable[str] = (),
        values: Sequence[Any] | None = None,
        *,
        device: int = 0,
        attributes: dict[str, str] | None = None,
        **details: Any,
    ) -> str:
        """Add a node, and with `values` a dump of its first output."""
        parts = [field(1, name), field(2, op), *(field(3, source) for source in inputs)]
        parts += [field(5, field(1, key) + field(2, field(2, text))) for key, text in (attributes or {}).items()]
        self.graphs.setdefault(device, []).append(field(1, b"".join(parts)))
        if values is not None:
            self.record(name, values, device=device, **details)
        return name

    def record(
        self,
        name: str,
        values: Sequence[Any],
        *,
        shape: Sequence[int] | None = None,
        dtype: str = "float32",
        slot: int = 0,
        device: int = 0,
    ) -> None:
        shape = [len(values)] if shape is None else shape
        self.records.append((f"{device_folder(device)}/{name}_{slot}", (values, shape, dtype)))

    def count_nans(self, name, count):
        """Dump the node's first output with DebugNanCount, after all other records."""
        self.nan_counts[f"{device_folder(0)}/{name}_0"] = count

    def fetch(self, name: str, device: int = 0) -> "Run":
        self.node(f"_retval_{name}_0_0", "_Retval", [name], device=device)
        return self

    def send(self, name: str, source: int, target: int) -> str:
        """Carry a tensor to another device, and return its name there."""
        edge = {"tensor_name": f"edge_{name}_{target}"}
        self.node(f"{name}/send{target}", "_Send", [name], device=source, attributes=edge)
        return self.node(f"{name}/recv{target}", "_Recv", device=target, attributes=edge)

    def files(
        self, *, graph: bool = True, summaries: bool = False, shuffle: random.Random | None = None
    ) -> dict[str, bytes]:
        """The contents by path, in the order of writing. `shuffle` is a Random that scrambles the clock."""
        times = [EPOCH + 10 * i for i in range(len(self.records))]
        if shuffle:
            shuffle.shuffle(times)
        files = {}
        for device, nodes in self.graphs.items() if graph else ():
            files[f"{device_folder(device)}/_tfdbg_graph_hash1_{EPOCH}"] = field(4, b"".join(nodes))
        op, event = ("DebugNumericSummary", summary_event) if summaries else ("DebugIdentity", tensor_event)
        for (stem, tensor), time in zip(self.records, times, strict=True):
            files[f"{stem}_{op}_{time}"] = event(*tensor)
        for stem, count in self.nan_counts.items():
            files[f"{stem}_DebugNanCount_{EPOCH + 10 * len(times)}"] = tensor_event([count], [1], "int64")
        return files

    def write(self, folder: Path, **options: Any) -> Path:
        return write_files(folder, self.files(**options))


def run_folder(root: Path, number: int) -> Path:
    return Path(root, f"run_{EPOCH + number}_{number}")


def write_runs(root: Path, runs: Iterable[Run], **options: Any) -> Path:
    for number, run in enumerate(runs):
        run.write(run_folder(root, number), **options)
    return Path(root)


def constants(dtype: str = "float32", **tensors: Sequence[Any]) -> Run:
    run = Run()
    for name, values in tensors.items():
        run.node(name, "Const", values=values, dtype=dtype)
    return run
