"""Seeded weights, and the array files that hold them."""

import functools
import math
import pickle
import pickletools
import random
import struct
import zipfile
from array import array

POOL = 1 << 20
PIECE = 1 << 14


@functools.cache
def pool():
    rng = random.Random(0)
    return array("f", (rng.gauss(0, 1) for _ in range(POOL)))


def normal(count, seed=0):
    """Standard normal float32 values, cut from a pool at random places, since drawing each would take minutes."""
    rng, values = random.Random(seed), array("f")
    while len(values) < count:
        start = rng.randrange(POOL - PIECE)
        values += pool()[start : start + min(PIECE, count - len(values))]
    return values


def nudged(values):
    """A copy with other low bits in every value, as another order of summing leaves them."""
    data = bytearray(values.tobytes())
    data[::4] = data[::4].translate(bytes(byte ^ 3 for byte in range(256)))
    return array("f", data)


def transposed(values, columns):
    out = array("f")
    for column in range(columns):
        out += values[column::columns]
    return out


def bfloat16(values):
    return array("H", values.tobytes())[1::2].tobytes()


def float8_e4m3fn(values):
    """Rounded towards zero. The values must be below 448."""

    def narrow(bits):
        exponent, mantissa = (bits >> 7 & 0xFF) - 120, bits >> 4 & 7
        return bits >> 8 & 0x80 | (
            (exponent << 3 | mantissa) & 0x7F if exponent > 0 else (8 | mantissa) >> 1 - exponent
        )

    table = [narrow(bits) for bits in range(1 << 16)]
    return bytes(map(table.__getitem__, array("H", bfloat16(values))))


def npy(values, shape, fortran=False):
    """`values` are in the order of the file."""
    header = repr({"descr": "<f4", "fortran_order": fortran, "shape": shape}).ljust(117) + "\n"
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + values.tobytes()


def write_deflated(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in members.items():
            archive.writestr(f"{name}.npy", data)


def write_torch(path, values, shape, strides):
    """What torch.save writes for {"w": a float32 tensor}. The pickle names classes that may not be installed."""

    def plain(*items):
        return b"".join(pickletools.optimize(pickle.dumps(item, 2))[2:-1] for item in items)

    storage = b"(%bctorch\nFloatStorage\n%btQ" % (plain("storage"), plain("0", "cpu", math.prod(shape)))
    arguments = b"(%b%bccollections\nOrderedDict\n)Rt" % (storage, plain(0, shape, strides, False))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("w/data.pkl", b"\x80\2}%bctorch._utils\n_rebuild_tensor_v2\n%bRs." % (plain("w"), arguments))
        archive.writestr("w/data/0", values.tobytes())
        archive.writestr("w/version", "3\n")
