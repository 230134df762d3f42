"""Pickles, NumPy's files and PyTorch's archives, written opcode by opcode so that the tests need neither library."""

import io
import struct
import zipfile
from dataclasses import dataclass, field


@dataclass
class Global:
    module: str
    name: str


@dataclass
class Call:
    function: Global
    arguments: tuple = ()
    state: object = None
    opcode: bytes = b"R"


@dataclass
class Storage:
    data: bytes


@dataclass
class Pairs:
    """A dict whose keys need not be hashable."""

    items: list


def floats(values):
    return struct.pack(f"<{len(values)}f", *values)


def instance(state, name="Thing", arguments=()):
    return Call(Global("user", name), arguments, state, b"\x81")


def module(**attributes):
    return instance({"_parameters": {}, "_buffers": {}, "_modules": {}, **attributes}, "Net")


def numpy_dtype(code):
    return Call(Global("numpy", "dtype"), (code, False, True), (3, "<", None, None, None, -1, -1, 0))


def numpy_scalar(code, data):
    return Call(Global("numpy._core.multiarray", "scalar"), (numpy_dtype(code), data))


def numpy_array(code, shape, data):
    start = (Global("numpy", "ndarray"), (0,), b"b")
    state = (1, tuple(shape), numpy_dtype(code), False, data)
    return Call(Global("numpy._core.multiarray", "_reconstruct"), start, state)


def array(values):
    return numpy_array("f4", [len(values)], floats(values))


def object_array(items, shape=None):
    return numpy_array("O8", [len(items)] if shape is None else shape, list(items))


def view(storage, shape, offset=0):
    strides = [1]
    for length in reversed(shape[1:]):
        strides.insert(0, strides[0] * length)
    arguments = (storage, offset, tuple(shape), tuple(strides[: len(shape)]), False, {})
    return Call(Global("torch._utils", "_rebuild_tensor_v2"), arguments)


def tensor(values, shape=None):
    return view(Storage(floats(values)), [len(values)] if shape is None else shape)


@dataclass
class Pickler:
    """Without `storages`, a storage is embedded, as pickle.dump does it."""

    protocol: int = 2
    storages: object = None
    keys: dict = field(default_factory=dict)
    memo: dict = field(default_factory=dict)

    def dumps(self, value):
        body = self.encode(value) + b"."
        return bytes([0x80, self.protocol]) + (b"\x95" + struct.pack("<Q", len(body))) * (self.protocol > 3) + body

    def all_of(self, values):
        return b"(" + b"".join(map(self.encode, values))

    def once(self, opcodes):
        """Text and globals are written once and then recalled, as Python does with the same object."""
        if opcodes in self.memo:
            return b"j" + struct.pack("<I", self.memo[opcodes])
        self.memo[opcodes] = len(self.memo)
        return opcodes + b"r" + struct.pack("<I", self.memo[opcodes])

    def encode(self, value):
        kind = type(value)
        if value is None or kind is bool:
            return {None: b"N", True: b"\x88", False: b"\x89"}[value]
        if kind is int:
            return bytes([ord("K"), value]) if 0 <= value < 256 else b"\x8a\x08" + struct.pack("<q", value)
        if kind is float:
            return b"G" + struct.pack(">d", value)
        if kind is str:
            text = value.encode()
            return self.once(b"X" + struct.pack("<I", len(text)) + text)
        if kind is bytes and self.protocol == 2:
            return self.encode(Call(Global("_codecs", "encode"), (value.decode("latin1"), "latin1")))
        if kind is bytes:
            return b"B" + struct.pack("<I", len(value)) + value
        if kind is tuple:
            return self.all_of(value) + b"t"
        if kind is list:
            return b"]" + self.all_of(value) + b"e"
        if kind in (dict, Pairs):
            pairs = value.items() if kind is dict else value.items
            return b"}" + self.all_of(part for pair in pairs for part in pair) + b"u"
        if kind is Global:
            return self.once(f"c{value.module}\n{value.name}\n".encode())
        if kind is Call:
            made = self.encode(value.function) + self.encode(value.arguments) + value.opcode
            return made if value.state is None else made + self.encode(value.state) + b"b"
        return self.encode_storage(value)

    def encode_storage(self, value):
        if self.storages is None:
            return self.encode(Call(Global("torch.storage", "_load_from_bytes"), (legacy_torch(value),)))
        if id(value) not in self.keys:
            self.keys[id(value)] = str(len(self.storages))
            self.storages.append(value)
        fields = ("storage", Global("torch", "FloatStorage"), self.keys[id(value)], "cpu", len(value.data) // 4)
        return self.encode(fields) + b"Q"


def pickled(value, protocol=4):
    return Pickler(protocol).dumps(value)


def archive(members, deflate=False):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED) as target:
        for name, data in members.items():
            target.writestr(name, data)
    return out.getvalue()


def torch_members(value, protocol=2, name="data"):
    pickler = Pickler(protocol, [])
    members = {f"top/{name}.pkl": pickler.dumps(value)}
    return members | {f"top/{name}/{key}": storage.data for key, storage in enumerate(pickler.storages)}


def torch_file(value, protocol=2):
    return archive(torch_members(value, protocol))


def legacy_torch(value):
    pickler = Pickler(2, [])
    head = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19." + pickled(1001, 2) + pickled({}, 2)
    pickles = head + pickler.dumps(value) + pickled(list(pickler.keys.values()), 2)
    return pickles + b"".join(struct.pack("<q", len(each.data) // 4) + each.data for each in pickler.storages)


def npy_file(code, shape, data):
    header = repr({"descr": code, "fortran_order": False, "shape": tuple(shape)}).encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data


def npy(values):
    return npy_file("<f4", [len(values)], floats(values))


def object_npy(value):
    return npy_file("|O", [], pickled(object_array([value], [])))
