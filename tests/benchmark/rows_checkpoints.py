"""PyTorch checkpoints: the cost of their checksums, and the memory that many tensors with names of their own take."""

import json

from bench import MEMORY_LIMIT_MIB, cat, row
from writer import write_safetensors
from writer_pickle import Storage, floats, numpy_array, tensor, torch_file, view

TENSORS, MOST_IN_PICKLE, SHARDS = 150_000, 250_000, 100
BYTES_A_TENSOR, BYTES_A_NAME, BYTES_IN_PICKLE = 200, 250, 400


def name(number):
    return f"layers.{number // 300}.experts.{number % 300}.weight"


def small_tensors(bench, folder, count):
    (folder / "model.pt").write_bytes(torch_file({name(i): tensor([i, 1]) for i in range(count)}))


def many_shards(bench, folder):
    index, each = {}, 2 * TENSORS // SHARDS
    for shard in range(SHARDS):
        file = f"model-{shard + 1:05}-of-{SHARDS:05}.safetensors"
        tensors = {name(i): [i, 1] for i in range(shard * each, (shard + 1) * each)}
        write_safetensors(folder / file, tensors)
        index |= dict.fromkeys(tensors, file)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": index}))


def large_tensors(bench, folder):
    values = floats([i % 999 / 999 for i in range(1 << 16)]) * 64
    tensors = {f"w{i}": view(Storage(values), [len(values) // 4]) for i in range(32)}
    (folder / "model.pt").write_bytes(torch_file(tensors))


def large_array(bench, folder):
    count = 48 << 20
    (folder / "model.pt").write_bytes(torch_file({"x": numpy_array("f4", [count], floats([-1.1]) * count)}))


def hold_bound(bench, work, command, count, bytes_each):
    bound, peak = MEMORY_LIMIT_MIB + count * bytes_each / 2**20, command.peak_mib()
    bench.report(f"`check`, {work}", f"{peak:.0f} MiB", f"{bound:.0f} MiB", peak <= bound)


@row
def memory(bench):
    each = BYTES_A_TENSOR + BYTES_A_NAME
    for count in TENSORS, MOST_IN_PICKLE:
        one = bench.command(bench.data(small_tensors, count) / "model.pt", "check")
        hold_bound(bench, f"one .pt of {count:,} tensors", one, count, each + BYTES_IN_PICKLE)
    shards = bench.command(bench.data(many_shards), "check")
    hold_bound(bench, f"{2 * TENSORS:,} tensors in {SHARDS} shards", shards, 2 * TENSORS, each)
    pickled = bench.command(bench.data(large_array) / "model.pt", "check")
    hold_bound(bench, "a pickled NumPy array of 192 MiB", pickled, 1, each)


@row
def checksums(bench):
    folder = bench.data(large_tensors)
    bench.ratio("`check`, a .pt of 512 MiB with its checksums", bench.command(folder, "check"), cat(folder), at_most=3)
