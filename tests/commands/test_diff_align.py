"""diff --align: ports of a small model, right and with one mistake each, and the pairing as a file."""

import itertools
import math
import random
from typing import NamedTuple

from harness import Case, names
from writer import pack
from writer_pickle import archive, npy_file
from writer_tf2 import FileSet


class Array(NamedTuple):
    shape: tuple
    values: list

    def transpose(self, *axes):
        axes = axes or (1, 0)
        steps = [math.prod(self.shape[axis + 1 :]) for axis in axes]
        shape = tuple(self.shape[axis] for axis in axes)
        indices = itertools.product(*map(range, shape))
        return Array(shape, [self.values[sum(map(math.prod, zip(index, steps, strict=True)))] for index in indices])

    def reshape(self, *shape):
        return Array(shape, self.values)

    def rows(self, start, end):
        length = math.prod(self.shape[1:])
        return Array((end - start, *self.shape[1:]), self.values[start * length : end * length])

    def plus(self, other, factor):
        return Array(self.shape, [x + factor * y for x, y in zip(self.values, other.values, strict=True)])


def normal(seed, *shape):
    pick = random.Random(seed)
    return Array(shape, [pick.gauss(0, 1) for _ in range(math.prod(shape))])


def filled(value, *shape):
    return Array(shape, [value] * math.prod(shape))


def original(layers=4):
    """Its keys and values are narrower than its queries, and it has constants."""
    model = {"stem.weight": normal("stem", 3, 3, 3, 3)}
    for i in range(layers):
        model[f"h.{i}.qkv.weight"] = normal(f"qkv{i}", 16, 8)
        model[f"h.{i}.qkv.bias"] = filled(0.0, 16)
        model[f"h.{i}.out.weight"] = normal(f"out{i}", 8, 8)
        model[f"h.{i}.norm.weight"] = filled(1.0, 8)
    return model


def port(model):
    ported = {"Conv/kernel": model["stem.weight"].transpose(2, 3, 1, 0)}
    for i in range(len(model) // 4):
        layer = f"layer_{i + 1}"
        for name, start, end in [("query", 0, 8), ("key", 8, 12), ("value", 12, 16)]:
            ported[f"{layer}/{name}/kernel"] = (
                model[f"h.{i}.qkv.weight"].rows(start, end).transpose().reshape(8, (end - start) // 2, 2)
            )
            ported[f"{layer}/{name}/bias"] = filled(0.0, end - start)
        ported[f"{layer}/out/kernel"] = model[f"h.{i}.out.weight"].transpose()
        ported[f"{layer}/norm/scale"] = model[f"h.{i}.norm.weight"]
    return dict(random.Random(1).sample(list(ported.items()), len(ported)))


class Aligning(Case):
    def save(self, arrays, dtype="float32"):
        code = {"float32": "<f4", "float16": "<f2"}[dtype]
        path = self.fresh().with_suffix(".npz")
        members = {
            f"{name}.npy": npy_file(code, shape, pack(values, dtype)) for name, (shape, values) in arrays.items()
        }
        path.write_bytes(archive(members))
        return path

    def align(self, a, b, status=0, words=""):
        return self.answer(self.save(a), f"diff {self.save(b)} --align {words}", status=status)


class Ports(Aligning):
    def setUp(self):
        super().setUp()
        self.model = original()
        self.right = port(self.model)

    def assert_suspects(self, ported, own, other, odd=None):
        """`own` is the suspect as seen from the port, and `other` from the original."""
        for a, b, name in [(ported, self.model, own), (self.model, ported, other)]:
            diff = self.align(a, b, 1, "--allow-rounding")
            self.assertRegex(diff["suspect"]["name"], name)
            self.assertEqual({each["kind"] for each in diff["odd"]}, {odd} - {None})
            self.assertEqual((diff["unmatched"], diff["unmatched_other"]), ([], []))

    def test_a_right_port_pairs_whole_from_either_side(self):
        for a, b, pairing in [
            (self.model, self.right, "`h.0.qkv.weight`[8:12] = `layer_1/key/kernel`.transpose(1, 2, 0).reshape(4, 8)"),
            (
                self.right,
                self.model,
                "`layer_1/key/kernel` = `h.0.qkv.weight`[8:12].reshape(2, 2, 8).transpose(2, 0, 1)",
            ),
        ]:
            diff = self.align(a, b, words="--complete")
            self.assertEqual((diff["conclusion"], diff["compared"]), ("same", 33))
            self.assertIn(pairing, [pair["pairing"] for pair in diff["pairs"]])
            self.assertIn(pairing, self.text(self.save(a), f"diff {self.save(b)} --align"))

    def test_a_port_in_float16_pairs_whole_too(self):
        diff = self.answer(
            self.save(self.model), f"diff {self.save(self.right, 'float16')} --align --allow-rounding --complete"
        )
        self.assertEqual((diff["conclusion"], diff["compared"]), ("same", 33))

    def test_a_square_kernel_that_was_not_transposed_is_the_suspect_though_its_values_match(self):
        wrong = self.right | {"layer_3/out/kernel": self.model["h.2.out.weight"]}
        self.assert_suspects(wrong, "layer_3/out/kernel", "h.2.out.weight", "axes")
        self.assertEqual(self.align(wrong, self.model, 1)["different"], 0)

    def test_a_reshape_in_place_of_a_transposition_is_the_suspect(self):
        wrong = self.right | {"layer_2/key/kernel": self.model["h.1.qkv.weight"].rows(8, 12).reshape(8, 2, 2)}
        self.assert_suspects(wrong, "layer_2/key/kernel", "h.1.qkv.weight", "axes")

    def test_swapped_parts_and_swapped_layers_are_suspects(self):
        def swapped(a, b):
            return self.right | {a: self.right[b], b: self.right[a]}

        self.assert_suspects(
            swapped("layer_2/key/kernel", "layer_2/value/kernel"), "layer_2/(key|value)", "h.1.qkv", "partner"
        )
        self.assert_suspects(
            swapped("layer_1/out/kernel", "layer_3/out/kernel"), "layer_[13]/out", "h.[02].out", "layer"
        )

    def test_a_tensor_with_other_values_gets_the_partner_of_its_siblings(self):
        self.assert_suspects(self.right | {"layer_4/key/kernel": normal(1, 8, 2, 2)}, "layer_4/key", "h.3.qkv.weight")
        self.assert_suspects(self.right | {"layer_2/norm/scale": normal(1, 8)}, "layer_2/norm", "h.1.norm")
        self.assert_suspects(
            self.right | {"layer_2/out/kernel": self.right["layer_1/out/kernel"]}, "layer_2/out", "h.1.out"
        )

    def test_of_two_layers_the_likelier_is_named_with_a_doubt(self):
        model = original(2) | {"head.weight": normal(1, 5, 8)}
        wrong = port(original(2)) | {
            "layer_1/out/kernel": model["h.0.out.weight"],
            "logits": model["head.weight"].transpose(),
        }
        diff = self.align(wrong, model, 1)
        self.assertEqual(diff["suspect"]["name"], "layer_1/out/kernel")
        self.assertIn("the other one", diff["doubts"][0])

    def test_a_stranger_without_siblings_stays_unpaired(self):
        diff = self.align(self.right | {"Conv/kernel": normal(1, 3, 3, 3, 3)}, self.model)
        self.assertEqual((names(diff["unmatched"]), names(diff["unmatched_other"])), (["Conv/kernel"], ["stem.weight"]))
        self.assertIn("2 tensors had no partner", diff["doubts"][0])

    def test_a_tensor_with_an_unpaired_part_is_not_called_paired(self):
        padded = normal(1, 10, 4)
        diff = self.align({"padded": padded}, {"exact": padded.rows(0, 7)}, 1, "--complete")
        self.assertEqual((diff["compared"], names(diff["unmatched"])), (1, ["padded"]))

    def test_layers_may_be_numbered_in_any_way_that_keeps_their_order(self):
        layers = [normal(i, 4, 4) for i in range(5)]
        for numbers in ([0, 2, 4, 5, 9], [4, 3, 2, 1, 0]):
            self.align(
                {f"a{i}": x for i, x in enumerate(layers)}, {f"b{i}": x for i, x in zip(numbers, layers, strict=True)}
            )

    def test_layers_that_are_all_off_by_one_are_a_fault(self):
        a, b = ({f"{name}{i}": normal(i + shift, 4, 4) for i in range(4)} for name, shift in [("a", 0), ("b", 1)])
        self.assertEqual(self.align(a, b, 1)["odd"][0]["expected"], "`a1` = `b1`")

    def test_namesakes_get_a_transform_too(self):
        turned = {name: array.transpose() for name, array in self.model.items() if "out" in name}
        self.assertEqual(self.align(self.model, self.model | turned)["conclusion"], "same")

    def test_the_axes_of_a_large_sparse_tensor_are_found(self):
        values = [0.0] * 200 * 200
        for position in random.Random(1).sample(range(len(values)), 200):
            values[position] = float(position)
        sparse = Array((200, 200), values)
        self.assertEqual(self.align({"a": sparse}, {"b": sparse.transpose()})["pairs"][0]["pairing"], "`a` = `b`.T")


class Activations(Aligning):
    def runs(self, errors):
        """A residual stream, in which neighbours are close too, and its port with the channels last."""
        own, other, x = {}, {}, normal(0, 3, 4, 5)
        for i, error in enumerate(errors):
            x = own[f"step_{'zyxwvu'[i]}"] = x.plus(normal(i + 1, 3, 4, 5), 0.1)
            other[f"tap_{'fedcba'[i]}"] = x.plus(normal(-i - 1, 3, 4, 5), error).transpose(1, 2, 0)
        return own, other

    def test_order_and_closeness_pair_them_across_a_missing_one(self):
        own, other = self.runs([0.0003] * 6)
        del other["tap_d"]
        diff = self.answer(self.save(own), f"diff {self.save(other, 'float16')} --align --allow-rounding")
        self.assertEqual(
            [pair["name"][-1] + pair["other"][-1] for pair in diff["pairs"]], ["zf", "ye", "wc", "vb", "ua"]
        )

    def test_what_follows_a_fault_is_paired_by_its_shape_as_a_guess(self):
        diff = self.align(*self.runs([0, 0, 0, 1, 1, 1]), 1)
        self.assertEqual((diff["suspect"]["name"], diff["compared"], diff["pairs"][3]["by"]), ("step_w", 6, "shape"))
        self.assertIn("is a guess", diff["doubts"][0])


class EagerOps(Case):
    def test_an_inserted_op_shifts_nothing(self):
        def eager(*ops):
            dump = FileSet()
            for number, op in enumerate(ops):
                dump.eager(op, number + 1)
            return dump.write(self.fresh())

        a, b = eager("Neg", "Abs", "Neg", "Exp"), eager("Abs", "Neg", "Exp")
        for words, number in [("", 1), ("--align", 0)]:
            (extra,) = self.answer(a, f"diff {b} {words}", status=2)["unmatched"]
            self.assertEqual((extra["op"], extra["number"]), ("Neg", number))


class PairingFiles(Aligning):
    def setUp(self):
        super().setUp()
        self.model, self.file = self.save(original()), self.folder / "pairs.txt"

    def test_a_saved_pairing_gives_the_same_pairs(self):
        ported = self.save(port(original()))
        found = self.answer(self.model, f"diff {ported} --align --save-pairing {self.file}")
        given = self.answer(self.model, f"diff {ported} --pairing {self.file} --complete")
        self.assertEqual([pair["pairing"] for pair in given["pairs"]], [pair["pairing"] for pair in found["pairs"]])

    def test_a_saved_pairing_holds_the_pattern_and_so_fails_until_the_port_is_mended(self):
        right = port(original())
        wrong = self.save(right | {"layer_3/out/kernel": original()["h.2.out.weight"]})
        self.text(self.model, f"diff {wrong} --align --save-pairing {self.file}", status=1)
        self.assertEqual(self.answer(self.model, f"diff {wrong} --pairing {self.file}", status=1)["different"], 1)
        self.text(self.model, f"diff {self.save(right)} --pairing {self.file}")

    def test_a_typed_pairing_may_compute_and_come_from_any_editor(self):
        other = self.save({"gamma": filled(0.0, 8)})
        self.file.write_bytes(b"\xef\xbb\xbf# mine\r\n\r\n  `h.0.norm.weight`=1 + `gamma`  # offset by one\r\n")
        self.assertEqual(self.answer(self.model, f"diff {other} --pairing {self.file}")["compared"], 1)

    def test_mistakes_name_their_line(self):
        for line, cause in [
            ("stem.weight = stem.weight", "backquotes"),
            ("`stem.weight` `stem.weight`", "backquotes"),
            ("`stem.weight` = `a` + `b`", "one name"),
            ("`stem.weight` = `stem.wieght`", "did you mean"),
            ("`stem.weight` = `stem.weight`.reshape(5)", "stem.weight"),
        ]:
            self.file.write_text(f"# mine\n{line}\n")
            self.assert_refused(self.model, f"diff {self.model} --pairing {self.file}", f"{self.file}:2: ", cause)
        self.file.write_text("`a` = `b`", encoding="utf-16")
        self.assert_refused(self.model, f"diff {self.model} --pairing {self.file}", "not UTF-8")

    def test_one_pair_is_shown_with_its_transform(self):
        wrong = self.save(port(original()) | {"layer_1/key/kernel": filled(0.0, 8, 2, 2)})
        page, grid = self.answers(self.model, f"diff {wrong} --align --pair h.0.qkv.weight", "grid", status=1)
        self.assertEqual((page["errors"][0]["other"]["name"], len(grid["values"])), ("layer_1/key/kernel", 32))
