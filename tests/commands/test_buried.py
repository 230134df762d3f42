"""No NaN in a file of tensors is passed over, wherever it lies: it is read, or named as unread."""

import gzip
import math
import pickle
import random
import struct
from array import array as typed_array

from harness import FIXTURES, Case, names
from writer import write_files, write_safetensors
from writer_pickle import (
    Call,
    Global,
    Pairs,
    Storage,
    archive,
    array,
    floats,
    instance,
    legacy_torch,
    module,
    npy,
    npy_file,
    numpy_array,
    numpy_dtype,
    numpy_scalar,
    object_array,
    object_npy,
    pickled,
    tensor,
    torch_file,
    torch_members,
    view,
)

ARRAYS = FIXTURES / "arrays"
NAN = math.nan


class Files(Case):
    def put(self, name, data):
        return write_files(self.folder, {name: data}) / name

    def values(self, path):
        """The values of every tensor, by name."""
        found = names(self.answer(path, "lt")["tensors"])
        answers = self.answers(path, *(f"pt '{name}'" for name in found))
        return {name: answer["values"] for name, answer in zip(found, answers)}

    def assert_unread(self, path, *pieces):
        out, errors = self.call(path, "check", status=2)
        for piece in ("1 of unknown health", *pieces):
            self.assertIn(piece, out + errors)


class Objects(Files):
    def test_arrays_of_objects_are_read_as_data(self):
        self.assertEqual(self.values(ARRAYS / "dict.npy"), {"logits": [1, "nan"], "losses": [0.5, "nan"]})
        self.assertEqual(self.values(ARRAYS / "ragged.npz"), {"rows.0": [1], "rows.1": [2, "nan"]})
        grid = npy_file("|O", [2, 2], pickled(object_array([None, "a", array([5]), NAN], [2, 2])))
        self.assertEqual(self.values(self.put("grid.npy", grid)), {"1.0": [5], "1.1": ["nan"]})

    def test_what_cannot_hold_a_float_leaves_the_status_alone(self):
        self.text(ARRAYS / "objects.npy", "check")
        self.text(self.put("dates.npy", npy_file("<M8[s]", [1], bytes(8))), "check")
        self.text(self.put("ids.npy", npy_file([("first", "<i4")], [1], bytes(4))), "check")
        self.assert_unread(self.put("points.npy", npy_file([("x", "<f4")], [1], bytes(4))), "record of fields")

    def test_every_object_is_walked_and_keys_keep_their_meaning(self):
        expected = {
            "module.weight": [1, "nan"],
            "module.weight.main_grad": [0, 1, 2],
            "module.table": [0, 1],
            "compiled._orig_mod.weight": [1, "nan"],
            "args.mean": [2],
            "cache.keys.0": [0],
            "by_key.2": [0, 1],
            "by_key.0": [0, 1, 2],
            "by_key.é": [0],
            "by_key.test": [0],
            "mixed.#0": [0],
            "mixed.0": [0, 1],
            "unnamed": [0, 1, 2, 3],
        }
        self.assertEqual(self.values(ARRAYS / "objects.pt"), expected)

    def test_an_enum_goes_by_its_value_or_its_name_as_it_was_pickled(self):
        label = Global("user", "Label")
        keys = [Call(label, (1,)), Call(Global("builtins", "getattr"), (label, "CAT"))]
        path = self.put("a.pt", torch_file(Pairs([(keys[0], tensor([10])), (keys[1], tensor([20]))])))
        self.assertEqual(self.values(path), {"1": [10], "CAT": [20]})

    def test_numpy_scalars_are_facts(self):
        self.assertRegex(
            self.text(ARRAYS / "objects.pt", "run_info"), r"(?s)args.rate\W+0.1\n.*epoch\W+314\n.*best\W+inf"
        )

    def test_a_long_chain_of_objects_is_no_fault(self):
        link = tensor([NAN])
        for _ in range(120):
            link = instance({"next": link})
        self.assertEqual(self.values(self.put("a.pt", torch_file(link))), {"unnamed": ["nan"]})

    def test_torchscript_has_constants_and_extra_files(self):
        self.assertEqual(self.values(ARRAYS / "frozen.pt"), {"constants.0": [1, "nan"]})
        self.assertEqual(self.values(ARRAYS / "extra_file.pt"), {"weight": [1, "nan"], "extra/mean": [7]})

    def test_the_inputs_of_a_trace_have_no_values_and_are_no_damage(self):
        members = torch_members({"w": tensor([1])}) | torch_members((tensor([2]),), name="traced_inputs")
        path = self.put("a.pt", archive(members | {"top/traced_inputs/0": b""}))
        self.assertEqual(self.answer(path, "check")["tensors"], 1)

    def test_pythons_own_arrays_are_read(self):
        for protocol in 2, 4:
            data = pickle.dumps({"x": typed_array("f", [1, NAN])}, protocol)
            self.assertEqual(self.values(self.put("a.pkl", data)), {"x": [1, "nan"]})

    def test_permuted_axes_give_the_right_shape(self):
        answer = self.answer(ARRAYS / "plain5.pkl", "pt turned")
        self.assertEqual((answer["shape"], answer["values"]), ([2, 2, 3], [0, 1, 2, 6, 7, 8, 3, 4, 5, 9, 10, 11]))
        dtype = numpy_dtype("f4")
        turned = Call(
            Global("numpy._core.numeric", "_frombuffer"), (floats(range(6)), dtype, (1, 2, 3), "K", (2, 0, 1))
        )
        answer = self.answer(self.put("a.pkl", pickled(turned, 5)), "pt a")
        self.assertEqual((answer["shape"], answer["values"]), ([3, 1, 2], [0, 3, 1, 4, 2, 5]))

    def test_a_large_array_stays_on_disk(self):
        count = 12 << 20
        large = numpy_array("f4", [count], floats([-1.1]) * (count - 2) + floats([NAN, 7]))
        for protocol in 2, 5:
            path = self.put("a.pt", torch_file({"large": large, "w": tensor([3])}, protocol))
            answers = self.answers(path, "pt large[-3:]", "pt w", "check", status=1)
            self.assertEqual(
                [each["values"] for each in answers[:2]], [[struct.unpack("<f", floats([-1.1]))[0], "nan", 7], [3]]
            )
            self.assertEqual((answers[2]["first"]["nan"], answers[2]["damaged"]), (1, 0))


class LooseNumbers(Files):
    def test_only_numpys_number_is_listed_and_only_if_it_is_nan(self):
        def numbers(value):
            one, two, three = (numpy_scalar("f4", floats([value])) for _ in range(3))
            return {"w": tensor([1]), "setting": value, "scalar": one, "log": [value, two], "deep": [[{"x": three}]]}

        expected = {"w": [1], "scalar": ["nan"], "log.1": ["nan"], "deep.0.0.x": ["nan"]}
        for protocol in 2, 4:
            path = self.put("a.pt", torch_file(numbers(NAN), protocol))
            self.assertEqual(self.values(path), expected)
            self.assertEqual(self.answer(path, "check", status=1)["bad"], 3)
            self.assertEqual(self.values(self.put("a.pt", torch_file(numbers(math.inf), protocol))), {"w": [1]})

    def test_a_numpy_scalar_keeps_its_dtype(self):
        answer = self.answer(self.put("a.pkl", pickled({"z": numpy_scalar("c8", floats([1, NAN]))})), "pt z")
        self.assertEqual((answer["dtype"], answer["shape"], answer["values"]), ("complex64", [], [[1, "nan"]]))

    def test_a_numpy_scalar_that_is_not_read_is_named_if_it_may_be_nan(self):
        self.assert_unread(self.put("a.pkl", pickled([array([1]), numpy_scalar("f16", bytes(16))])), "f16")
        self.text(self.put("a.pkl", pickled([array([1]), numpy_scalar("M8", bytes(8))])), "check")

    def test_an_hdf5_attribute_is_listed_only_if_it_has_a_nan_or_is_not_read(self):
        path = FIXTURES / "models" / "attributes.h5"
        listed = ["attrs.loss", "layer.attrs.record", "layer.attrs.scales", "layer/w", "layer/w.attrs.phase"]
        self.assertEqual(names(self.answer(path, "lt")["tensors"]), listed)
        self.assertEqual(self.answer(path, "pt layer.attrs.scales")["values"], [1, "nan"])
        check = self.answer(path, "check", status=1)
        self.assertEqual((check["bad"], names(check["unread"])), (3, ["layer.attrs.record"]))


class Containers(Files):
    def test_bytes_that_no_directory_accounts_for_are_unread(self):
        clean, bad = torch_file(tensor([1])), torch_file(tensor([NAN]))
        safetensors = write_safetensors(self.folder / "x", {"w": [1]}).read_bytes()
        for name, data in {
            "two.pt": clean + bad,
            "two.npz": archive({"a.npy": npy([1])}) + archive({"a.npy": npy([NAN])}),
            "tail.npy": npy([1]) + floats([NAN]),
            "tail.npz": archive({"a.npy": npy([1]) + floats([NAN])}),
            "tail.safetensors": safetensors + floats([NAN]),
            "tail.pkl": pickled(array([1])) + floats([NAN]),
            "old.pt": legacy_torch(tensor([1])) + floats([NAN]),
        }.items():
            with self.subTest(name):
                self.assert_unread(self.put(name, data), "unread_bytes", f"{name} does not account for")

    def test_a_gap_between_tensors_is_unread_unless_it_is_padding(self):
        header = b'{"a":{"dtype":"F32","shape":[1],"data_offsets":[4,8]}}'
        start = struct.pack("<Q", len(header)) + header
        self.assert_unread(self.put("a.safetensors", start + floats([NAN, 1])), "4 bytes at byte 62")
        self.text(self.put("a.safetensors", start + floats([0, 1])), "check")

    def test_a_member_that_the_directory_lacks_is_unread(self):
        data = archive({"a.npy": npy([NAN]), "empty": b"", "b.npy": npy([1])})
        first, second, end = (
            data.index(b"PK\1\2"),
            data.index(b"PK\1\2", data.index(b"PK\1\2") + 1),
            data.index(b"PK\5\6"),
        )
        tail = data[end : end + 8] + struct.pack("<HHIIH", 2, 2, end - second, first, 0)
        self.assert_unread(self.put("a.npz", data[:first] + data[second:end] + tail), "a.npz does not account for")

    def test_a_storage_that_no_tensor_views_is_unread(self):
        members = torch_members(tensor([1])) | {"top/data/7": floats([NAN])}
        self.assert_unread(self.put("a.pt", archive(members)), "data/7")

    def test_arrays_and_pickles_end_to_end_are_all_read(self):
        self.assertEqual(self.values(self.put("a.npy", npy([1]) + npy([NAN]))), {"a": [1], "a~2": ["nan"]})
        pickles = pickled({"x": array([1])}) + pickled({"x": array([NAN])})
        self.assertEqual(self.values(self.put("a.pkl", pickles)), {"x": [1], "x~2": ["nan"]})

    def test_files_inside_files_are_read_up_to_a_depth(self):
        inner = torch_file({"state": torch_file({"scale": tensor([NAN])})})
        self.assertEqual(
            self.values(self.put("a.zip", archive({"run/m.pt": inner}, True))), {"run/m/state.scale": ["nan"]}
        )
        for _ in range(9):
            inner = archive({"a.npz": inner})
        self.assert_unread(self.put("deep.npz", inner), "past the limit on their depth")

    def test_a_format_that_is_not_read_is_named(self):
        for name, data, words in [
            ("m.tflite", b"\0\0\0\0TFL3", "TensorFlow Lite"),
            ("weights", b"tjgg\3\0\0\0", "GGJT"),
            ("x.npy.gz", gzip.compress(npy([NAN])), "compressed"),
            ("__0_0.distcp", torch_file(tensor([NAN])), "torch.distributed.checkpoint"),
            ("old.pkl", pickle.dumps({"x": NAN}, 0), "protocol 0 or 1"),
            ("model.pt", archive({"m/.data/extern_modules": b"torch", "m/m/m.pkl": b""}), "torch.package"),
            ("scaler.joblib", b"x\x9c", "joblib"),
        ]:
            with self.subTest(name):
                folder = write_files(self.fresh(), {"a.npy": npy([1]), name: data, "notes.txt": b"hello"})
                self.assert_unread(folder, name, words)
                self.assert_refused(folder / name, "lt", name, words)

    def test_the_checksum_of_a_stored_member_is_verified(self):
        for count in 4, 1 << 20:
            ones = [2.03125] * count  # no byte of it is above 127, so protocol 2 leaves it as it is
            shared = Storage(floats(ones))
            for name, data in {
                "a.pt": torch_file(tensor(ones)),
                "b.pt": torch_file(array(ones), 4),
                "c.npz": archive({"a.npy": npy(ones)}),
                "d.pt": torch_file([view(shared, [count // 4], i * count // 4) for i in range(4)]),
                "e.pt": torch_file(array(ones), 2),
            }.items():
                with self.subTest(name, count=count):
                    self.text(self.put(name, data), "check")
                    at = data.index(floats(ones[:1])) + 4 * (count - 1)
                    flipped = self.put(name, data[:at] + b"\1" + data[at + 1 :])
                    self.assertIn("fails its checksum", self.call(flipped, "check", status=2)[1])

    def test_a_checksum_that_was_never_computed_is_no_fault(self):
        data = torch_file(tensor([1]))
        at = data.rindex(b"PK\1\2") + 16
        self.text(self.put("a.pt", data[:at] + bytes(4) + data[at + 4 :]), "check")


class HiddenNan(Files):
    """One NaN at a random place in random nestings of containers, objects and files."""

    def filler(self, rng):
        return rng.choice([None, 3, "text", b"bytes", tensor([1, 2]), array([3]), [], instance({"x": 0.5})])

    def wrap(self, rng, value):
        around = [self.filler(rng) for _ in range(rng.randrange(3))]
        around.insert(rng.randint(0, len(around)), value)
        named = {f"k{i}": item for i, item in enumerate(around)}
        parameter = Global("torch._utils", "_rebuild_parameter_with_state")
        return rng.choice(
            [
                lambda: around,
                lambda: tuple(around),
                lambda: named,
                lambda: Pairs([(value, self.filler(rng))]),
                lambda: instance(named),
                lambda: instance((None, named)),
                lambda: instance(value),
                lambda: instance(None, arguments=tuple(around)),
                lambda: Call(Global("user", "make"), tuple(around), {"x": 1}),
                lambda: module(**named),
                lambda: module(_modules={"child": module(_buffers=named)}),
                lambda: Call(Global("collections", "OrderedDict"), ([list(pair) for pair in named.items()],)),
                lambda: Call(parameter, (tensor([1]), False, {}, named)),
                lambda: object_array(around),
                lambda: self.store(rng, value)[1],
            ]
        )()

    def store(self, rng, value):
        return rng.choice(
            [
                lambda: (".pt", torch_file(value, rng.choice([2, 4]))),
                lambda: (".pt", archive(torch_members({}) | torch_members((value,), name="constants"))),
                lambda: (".pth", legacy_torch(value)),
                lambda: (".pkl", pickled(value, rng.choice([2, 4, 5]))),
                lambda: (".npy", object_npy(value)),
                lambda: (".npz", archive({"a.npy": npy([1]), "b.npy": object_npy(value)}, rng.random() < 0.5)),
            ]
        )()

    def write_nesting(self, seed, special):
        rng = random.Random(seed)
        values = [1.0] * rng.randint(1, 40)
        values[rng.randrange(len(values))] = special
        value = rng.choice([tensor(values), array(values), numpy_scalar("f4", floats([special]))])
        for _ in range(rng.randrange(6)):
            value = self.wrap(rng, value)
        extension, data = self.store(rng, value)
        name = rng.choice(["x", "inner/x", "step_2/x"]) + extension
        if rng.random() < 0.2:
            name, data = "x.zip", archive({name: data}, rng.random() < 0.5)
        return write_files(self.fresh(), {"step_1/a.npy": npy([1]), name: data})

    def test_check_finds_it_and_passes_the_same_files_without_it(self):
        for seed in range(150):
            with self.subTest(seed):
                self.assertEqual(self.answer(self.write_nesting(seed, NAN), "check", status=1)["first"]["nan"], 1)
                self.text(self.write_nesting(seed, 2.0), "check")
