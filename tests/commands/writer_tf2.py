"""Write a small TensorFlow 2 dump, in the mode CURT_HEALTH."""

import functools
import struct

from writer import field, pack, varint, write_files

METADATA, GRAPH, EXECUTION, TRACE = 3, 8, 9, 10
CURT_HEALTH = 2
SUFFIXES = ("metadata", "source_files", "stack_frames", "graphs", "execution", "graph_execution_traces")


@functools.cache
def crc32c_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ crc32c_of_byte(crc & 255 ^ byte)
    return crc ^ 0xFFFFFFFF


def masked_crc32c(data):
    crc = crc32c(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def event(seconds, kind, body):
    payload = struct.pack("<Bd", 1 << 3 | 1, seconds) + field(kind, body)
    length = struct.pack("<Q", len(payload))
    return length + masked_crc32c(length) + payload + masked_crc32c(payload)


def health(bad):
    return field(1, 2) + field(2, field(2, field(1, 2))) + field(4, pack([-1, bad], "float64"))


class FileSet:
    """It has one function, `step`, whose ops are not described."""

    def __init__(self):
        self.files = dict.fromkeys(SUFFIXES, b"")
        self.seconds = 0
        self.append("metadata", METADATA, field(1, "2.19.1") + field(3, "run"))
        self.append("graphs", GRAPH, field(1, "root"))
        self.append("graphs", GRAPH, field(1, "f") + field(2, "step") + field(6, "root"))

    def append(self, suffix, kind, body):
        self.seconds += 1
        self.files[suffix] += event(self.seconds, kind, body)

    def eager(self, op, output, inputs=(), bad=False):
        """`output` and `inputs` are tensor ids."""
        ids = field(4, b"".join(map(varint, inputs))) + field(5, varint(output))
        self.append(
            "execution", EXECUTION, field(1, op) + field(2, 1) + ids + field(6, CURT_HEALTH) + field(7, health(bad))
        )

    def step(self, **bad):
        """One call of the function, with a trace for each named node."""
        for node, is_bad in bad.items():
            trace = field(1, "f") + field(2, node) + field(4, CURT_HEALTH) + field(5, health(is_bad))
            self.append("graph_execution_traces", TRACE, trace)
        self.append("execution", EXECUTION, field(1, "__inference_step_1") + field(3, "f"))

    def write(self, folder):
        return write_files(folder, {f"tfdbg_events.1.host.{suffix}": data for suffix, data in self.files.items()})
