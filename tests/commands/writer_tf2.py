"""Write the eager ops of a TensorFlow 2 dump, in the mode CURT_HEALTH."""

import struct

from writer import field, pack, varint, write_files

METADATA, EXECUTION, CURT_HEALTH = 3, 9, 2


def masked_crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def event(seconds, kind, body):
    payload = struct.pack("<Bd", 1 << 3 | 1, seconds) + field(kind, body)
    length = struct.pack("<Q", len(payload))
    return length + masked_crc32c(length) + payload + masked_crc32c(payload)


class EagerOps:
    def __init__(self):
        self.events = []

    def add(self, op, output, inputs=(), bad=False):
        """`output` and `inputs` are tensor ids."""
        health = field(1, 2) + field(2, field(2, field(1, 2))) + field(4, pack([-1, bad], "float64"))
        ids = field(4, b"".join(map(varint, inputs))) + field(5, varint(output))
        body = field(1, op) + field(2, 1) + ids + field(6, CURT_HEALTH) + field(7, health)
        self.events.append(event(2 + len(self.events), EXECUTION, body))

    def write(self, folder):
        files = dict.fromkeys(("source_files", "stack_frames", "graphs", "graph_execution_traces"), b"")
        files |= {
            "metadata": event(1, METADATA, field(1, "2.19.1") + field(3, "run")),
            "execution": b"".join(self.events),
        }
        return write_files(folder, {f"tfdbg_events.1.host.{suffix}": data for suffix, data in files.items()})
