"""An archive or a stub beside sound files is passed over only if it is known to hold no tensors."""

import gzip
import io
import math
import random
import tarfile

from harness import FIXTURES, Case, names
from writer import write_files
from writer_pickle import archive, array, legacy_torch, npy, pickled, tensor, torch_file

NOTES = {"README": b"notes\n" * 20}
BAD = npy([math.nan])


def tar(members, compression="", form=tarfile.PAX_FORMAT):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=f"w:{compression}", format=form) as target:
        for name, data in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            target.addfile(header, io.BytesIO(data))
    return out.getvalue()


class Archives(Case):
    def check_beside_sound_file(self, name, data, status):
        return self.answer(write_files(self.fresh(), {"a.npy": npy([1]), name: data}), "check", status=status)

    def assert_unread(self, name, data):
        with self.subTest(name):
            (unread,) = self.check_beside_sound_file(name, data, 2)["unread"]
            self.assertTrue(unread["file"].endswith(name))

    def test_one_without_tensors_is_clutter(self):
        for name, data in {
            "code.zip": archive(NOTES, True),
            "empty.zip": archive({}),
            "code.tar": tar(NOTES),
            "empty.tar": tar({}),
            "code.tar.gz": tar(NOTES, "gz"),
            "mac.tar": tar({"._w.npy": b"attributes"}),
            "log.gz": gzip.compress(b"text"),
            "list.msgpack": b"\x92\1\2",
            "tokens.bin": bytes(5000),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.check_beside_sound_file(name, data, 0)["tensors"], 1)

    def test_a_member_is_told_by_its_content(self):
        members = NOTES | {"weights": BAD}
        for deflate in False, True:
            check = self.check_beside_sound_file("b.zip", archive(members, deflate), 1)
            self.assertEqual(check["first"]["name"], "b/weights")
        self.assert_unread("b.tar", tar(members))
        self.assert_unread("b.gz", gzip.compress(BAD))
        for form in tarfile.PAX_FORMAT, tarfile.GNU_FORMAT:
            self.assert_unread("long.tar", tar({"d" * 120 + "/w.npy": BAD}, form=form))

    def test_a_tar_archive_is_named_whatever_its_name_and_compression(self):
        members = NOTES | {"w.npy": BAD}
        for name, compression in ("backup", ""), ("backup", "gz"), ("b.tgz", "gz"), ("b.tar.bz2", "bz2"):
            self.assert_unread(name, tar(members, compression))
        self.assert_unread("nested.tar", tar({"inner.tgz": tar(members, "gz")}))

    def test_what_lies_too_far_into_a_compressed_tar_archive_is_not_taken_for_clutter(self):
        self.assert_unread("b.tgz", tar({"log": bytes(17 << 20), "w.npy": BAD}, "gz"))

    def test_a_cut_zip_archive_is_damage_and_keeps_its_first_tensors(self):
        data = archive(NOTES | {"w.npy": BAD, "more": bytes(500)})[:-300]
        check = self.check_beside_sound_file("b.zip", data, 1)
        self.assertEqual((check["first"]["name"], check["damaged"]), ("b/w", 1))

    def test_a_member_that_cannot_be_inflated_is_damage(self):
        data = bytearray(archive({"weights": BAD}, True))
        data[data.index(b"weights") + 20] ^= 0xFF
        self.assertEqual(self.check_beside_sound_file("b.zip", data, 2)["damaged"], 1)

    def test_a_file_that_is_cut_before_its_tensors_is_not_clean(self):
        members = {"README": random.Random(1).randbytes(600), "w.npy": BAD}
        flax = (FIXTURES / "models" / "flax.msgpack").read_bytes()
        for name, data in [
            ("b.zip", archive(members)),
            ("b.tar", tar(members)),
            ("b.tgz", tar(members, "gz")),
            ("b.msgpack", flax),
            ("checkpoint_7", flax),
            ("last.ckpt", torch_file(tensor([1] * 200))),
            ("last.ckpt", legacy_torch(tensor([1] * 200))),
            ("model.bin", pickled({"w": array([1] * 200)}, 2)),
        ]:
            for length in 0, 1, 2, 3, 5, 12, 35, 300, 700:
                with self.subTest(name, length=length):
                    self.check_beside_sound_file(name, data[:-1][:length], 2)

    def test_a_cut_archive_leaves_the_names_of_a_model_beside_it_alone(self):
        model = FIXTURES / "models" / "flax.msgpack"
        folder = write_files(self.fresh(), {model.name: model.read_bytes(), "b.zip": archive(NOTES)[:-30]})
        self.assertEqual(*(names(self.answer(path, "lt")["tensors"]) for path in (model, folder)))
