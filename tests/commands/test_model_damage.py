"""A model file that is cut, incomplete, past a limit or not decoded is never called clean."""

import json
import random
import shutil
import struct
import zipfile

from harness import FIXTURES, PATIENCE, Case, names
from writer import field

MODELS = FIXTURES / "models"


class Damage(Case):
    def copy(self, name):
        source, target = MODELS / name, self.fresh()
        if source.is_dir():
            return shutil.copytree(source, target)
        target.mkdir()
        return shutil.copyfile(source, target / name)

    def assert_unclean(self, path, *pieces):
        said = "".join(self.call(path, "check", status=2))
        for piece in pieces:
            self.assertIn(piece, said)

    def test_a_file_that_is_cut_anywhere_is_not_clean(self):
        chance = random.Random(1)
        for name, inner in (
            ("quantised.gguf", ""),
            ("flax.msgpack", ""),
            ("dtypes.onnx", ""),
            ("chunked.h5", ""),
            ("model.keras", ""),
            ("external", "model.data"),
            ("checkpoint", "ckpt.index"),
            ("checkpoint", "ckpt.data-00000-of-00001"),
            ("saved_model", "saved_model.pb"),
            ("orbax", "manifest.ocdbt"),
            ("orbax_files", "params.w/1.0"),
        ):
            path = self.copy(name)
            data = (path / inner).read_bytes()
            for length in chance.sample(range(8, len(data) - 32), 6):  # the last bytes may be padding
                with self.subTest(name, length=length):
                    (path / inner).write_bytes(data[:length])
                    self.assertIn(name if not inner else path.name, "".join(self.call(path, "check", status=2)))

    def test_changed_bytes_never_crash_it(self):
        chance = random.Random(2)
        for name in ("quantised.gguf", "flax.msgpack", "graph.onnx", "chunked.h5", "graph.pbtxt"):
            path = self.copy(name)
            for _ in range(10):
                data = bytearray((MODELS / name).read_bytes())
                for at in chance.sample(range(len(data)), 4):
                    data[at] = chance.randrange(256)
                path.write_bytes(data)
                process = self.start(path, "check")
                errors = process.communicate(timeout=PATIENCE)[1]
                self.assertIn(process.returncode, (0, 1, 2), errors)

    def test_the_tensors_before_a_cut_stay_readable(self):
        for name, first in (("quantised.gguf", "Q4_0"), ("flax.msgpack", "loss"), ("dtypes.onnx", "raw.f16")):
            path = self.copy(name)
            path.write_bytes(path.read_bytes()[:-100])
            self.assertEqual(
                self.answer(path, f"pt {first}")["values"], self.answer(MODELS / name, f"pt {first}")["values"]
            )

    def test_a_missing_file_of_a_model_is_named(self):
        for name, lost, cause in (
            ("split", "model-00002-of-00003.gguf", "model-00002-of-00003.gguf"),
            ("external", "model.data", "model.data"),
            ("checkpoint", "ckpt.data-00000-of-00001", "ckpt.data-00000-of-00001"),
            ("checkpoint", "ckpt.index", ".index file is missing"),
            ("saved_model", "variables/variables.index", "variables.index"),
            ("orbax", "manifest.ocdbt", "manifest.ocdbt"),
            ("orbax_files", "params.w/0.1", "lacks 1 of its chunks"),
            ("orbax_files", "params.w/.zarray", "not stored"),
        ):
            with self.subTest(lost):
                path = self.copy(name)
                (path / lost).unlink()
                self.assert_unclean(path, cause)

    def test_an_interrupted_save_is_not_passed_over_beside_a_sound_file(self):
        orbax, flax, tensorflow = self.copy("orbax"), self.copy("flax.msgpack"), self.copy("checkpoint")
        for name in ("_METADATA", "manifest.ocdbt"):
            (orbax / name).unlink()
        flax.with_name("checkpoint_7").write_bytes(flax.read_bytes()[:25])
        (tensorflow / "ckpt.index").write_bytes(b"")
        for folder, cause in ((orbax, "did not finish"), (flax.parent, "checkpoint_7"), (tensorflow, "ckpt.data")):
            shutil.copy(MODELS / "quantised.gguf", folder)
            self.assert_unclean(folder, cause)

    def test_an_unfinished_copy_is_not_passed_over_beside_a_sound_file(self):
        for name in ("last.ckpt", "best.pth.tar", "mobile.ptl", "flax_model.msgpack", "checkpoint_7"):
            for data in (b"", bytes(5000), b"PK\3\4\0\0\x08"):
                path = self.copy("model.keras").with_name(name)
                path.write_bytes(data)
                self.assert_unclean(path.parent, name)

    def test_another_programs_checkpoint_is_left_alone(self):
        path = self.copy("model.keras").with_name("job.ckpt")
        path.write_text("resume at line 7\n")
        self.call(path.parent, "check", status=0)

    def test_bytes_that_no_tensor_accounts_for_are_damage(self):
        for name, inner in (("quantised.gguf", ""), ("flax.msgpack", ""), ("checkpoint", "ckpt.data-00000-of-00001")):
            path = self.copy(name)
            (path / inner).write_bytes((path / inner).read_bytes() + struct.pack("<25f", *[float("nan")] * 25))
            self.assert_unclean(path, "the last" if inner else "its last")

    def test_a_wrong_checksum_is_damage(self):
        for name, inner, at in (("checkpoint", "ckpt.index", 40), ("orbax", "manifest.ocdbt", 40)):
            path = self.copy(name)
            data = bytearray((path / inner).read_bytes())
            data[at] ^= 1
            (path / inner).write_bytes(data)
            self.assert_unclean(path, "checksum")

    def test_a_changed_byte_of_a_tensorflow_variable_fails_its_checksum(self):
        path = self.copy("checkpoint")
        file = path / "ckpt.data-00000-of-00001"
        sound = file.read_bytes()
        for at in (0, len(sound) // 2, len(sound) - 1):  # a whole variable, and two slices
            file.write_bytes(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
            self.assert_unclean(path, "checksum")

    def test_a_keras_archive_with_a_wrong_checksum_is_damage(self):
        path = self.copy("model.keras")
        with zipfile.ZipFile(path) as archive:
            crc = archive.getinfo("model.weights.h5").CRC
        path.write_bytes(path.read_bytes().replace(struct.pack("<I", crc), struct.pack("<I", crc ^ 1)))
        self.assert_unclean(path, "checksum")

    def test_onnx_test_data_is_not_passed_over(self):
        folder = self.copy("model.keras").parent
        (folder / "output_0.pb").write_bytes(b"\x08\x01\x10\x01" + field(9, struct.pack("<f", float("nan"))))
        self.assert_unclean(folder, "output_0.pb", "onnx.load_tensor")

    def test_a_flax_file_whose_top_is_a_list_is_read(self):
        folder = self.copy("model.keras").parent
        array = b"\x93\x91\x01\xa7float32\xc4\x04" + struct.pack("<f", float("nan"))
        (folder / "layers.msgpack").write_bytes(b"\x91\xc7" + bytes([len(array), 1]) + array)
        self.assertEqual(self.answer(folder, "check", status=1)["first"]["node"], "layers/0")

    def test_what_is_not_decoded_is_listed_and_named(self):
        self.assertEqual(names(self.answer(MODELS / "grid.gguf", "lt")["tensors"]), ["norm", "weight"])
        self.assert_unclean(MODELS / "grid.gguf", "weight")
        self.assert_refused(MODELS / "grid.gguf", "pt weight", "IQ2_XXS", "llama-quantize")
        self.assertEqual(self.answer(MODELS / "unread.h5", "check", status=2)["unknown"], 3)
        for name, cause in (("elsewhere", "another file"), ("record", "a record"), ("unwritten", "0 stored bytes")):
            self.assert_refused(MODELS / "unread.h5", f"pt {name}", cause)

    def test_an_unknown_zarr_codec_is_named(self):
        path = self.copy("orbax_files")
        metadata = path / "params.w" / ".zarray"
        metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"compressor": {"id": "blosc"}}))
        self.assert_unclean(path, "params.w")
        self.assert_refused(path, "pt params.w", '"blosc"')

    def test_external_data_must_lie_in_the_models_folder(self):
        path = self.copy("external") / "model.onnx"
        shutil.copyfile(MODELS / "external" / "model.data", self.folder / "up.data")
        path.write_bytes(path.read_bytes().replace(b"model.data", b"../up.data"))
        self.assert_unclean(path, "names no file in its folder")

    def test_without_libhdf5_it_says_what_to_install(self):
        self.env["TENSORDBG_HDF5"] = str(self.folder / "absent.so")
        self.assert_refused(MODELS / "model.keras", "lt", "model.keras", "libhdf5", "apt install")

    def test_a_keras_archive_that_was_compressed_again_says_how_to_open_it(self):
        path = self.folder / "model.keras"
        with zipfile.ZipFile(MODELS / "model.keras") as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
            new.writestr("model.weights.h5", old.read("model.weights.h5"))
        self.assert_refused(path, "lt", "unzip")

    def test_hdf5_inside_an_archive_says_to_extract_it(self):
        path = self.folder / "both.npz"
        shutil.copyfile(MODELS / "expected" / "split.npz", path)
        with zipfile.ZipFile(path, "a") as archive:
            archive.write(MODELS / "chunked.h5", "weights.h5")
        self.assert_unclean(path, "extract it")

    def test_deep_nesting_is_refused_by_its_limit(self):
        graph = b""
        for _ in range(200):
            graph = field(1, field(4, b"If") + field(5, field(6, graph)))
        array = struct.pack("<IQ", 9, 1)
        for name, data in (
            ("a.gguf", b"GGUF" + struct.pack("<IQQQcI", 3, 0, 1, 1, b"k", 9) + array * 200),
            ("a.msgpack", b"\x81\xa1k" * 200),
            ("a.onnx", b"\x08\x09" + field(7, graph)),
            ("a.pbtxt", b"node {" + b"a {" * 200),
        ):
            (self.folder / name).write_bytes(data)
            self.assert_unclean(self.folder / name, "limit of 100")

    def test_a_stated_count_is_not_trusted(self):
        path = self.folder / "huge.gguf"
        path.write_bytes(b"GGUF" + struct.pack("<IQQ", 3, 2**60, 0))
        self.assert_refused(path, "lt", "cut short")
