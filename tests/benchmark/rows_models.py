"""Quantised GGUF files of 134 million values, against gguf-py."""

import random
import struct

from bench import row

TENSORS, SIDE = 8, 4096
# The id, elements and bytes of a block, and where it has float16 scales.
TYPES = {
    "Q4_0": (2, 32, 18, [0]),
    "Q8_0": (8, 32, 34, [0]),
    "Q4_K": (12, 256, 144, [0, 2]),
    "Q6_K": (14, 256, 210, [208]),
}
GGUF_PY = """
for tensor in gguf.GGUFReader(paths[0]).tensors:
    numpy.isfinite(gguf.dequantize(tensor.data, tensor.tensor_type)).all()
"""


def quantised(bench, folder, name):
    kind, elements, size, scales = TYPES[name]
    blocks = bytearray(random.Random(0).randbytes(SIDE * SIDE // elements * size))
    for at in scales:
        blocks[at + 1 :: size] = b"\x14" * (len(blocks) // size)  # about 0.001
    header = b"GGUF" + struct.pack("<IQQ", 3, TENSORS, 0)
    for i in range(TENSORS):
        header += struct.pack("<Q2sIQQIQ", 2, b"w%d" % i, 2, SIDE, SIDE, kind, i * len(blocks))
    (folder / "model.gguf").write_bytes(header + bytes(-len(header) % 32) + blocks * TENSORS)


@row
def gguf(bench):
    for name in TYPES:
        file = bench.data(quantised, name) / "model.gguf"
        peer = bench.peer("gguf-py", ["gguf"], "import gguf, numpy", GGUF_PY, file)
        bench.ratio(f"`check`, GGUF {name}", bench.command(file, "check"), peer, faster=10)
