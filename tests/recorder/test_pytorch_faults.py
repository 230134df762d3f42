"""Each kind of fault is traced to its op, step and line, on the CPU and on the path that a GPU takes."""

import contextlib
import threading

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader
from training import Apply, OnDevicePath, TorchCase, around, batches, train


def unit(x):
    size = x.abs().sum(-1, keepdim=True)
    return x / size  # FAULT


def root(x):
    return x.square().sqrt()  # FAULT


def steep(x):
    return x + (x - x.detach()).sqrt()  # FAULT


def with_prior(x):
    return x + torch.tensor([1.0, 1, 1, 0]).log()


def attend(x):
    x = x[None, None]
    return F.scaled_dot_product_attention(x, x, x, attn_mask=torch.ones(6, 6).tril().log())


# Each saves infinities for its gradient, and has a finite result.
SAVING_INFINITIES = {
    "attention": attend,
    "ctc": lambda x: F.ctc_loss(x.log_softmax(-1), torch.tensor([1, 2]), (6,), (2,)),
    "cross entropy": lambda x: F.cross_entropy(with_prior(x), torch.zeros(6, dtype=torch.long)),
    "pooling": lambda x: F.max_pool1d(with_prior(x), 4),
}


@contextlib.contextmanager
def attention_of_a_gpu():
    """It pads its logsumexp with +inf. Here its gradient overflows."""

    def forward(q, k, v, *_, **__):
        return v.clone(), F.pad(q.sum(-1), (0, 26), value=torch.inf), torch.tensor(0), torch.tensor(0)

    def backward(gradient, *_, **__):
        return gradient * 0, gradient * 0, gradient * 1e30 * 1e30, None

    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("_scaled_dot_product_efficient_attention", forward, "CPU")
        library.impl("_scaled_dot_product_efficient_attention_backward", backward, "CPU")
        yield lambda x: torch.ops.aten._scaled_dot_product_efficient_attention(x, x, x, None, True)[0]  # FAULT


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 12

    def __getitem__(self, index):
        return unit(torch.ones(4) * (index != 7))


class Batch:
    def __init__(self, samples):
        self.x = torch.stack(samples)


class Faults(TorchCase):
    def test_a_forward_op_with_its_values(self):
        with self.recording():
            train(around(unit), batches(blank_in=2))
        why = self.assert_blames("0/0", op="aten.div", run=2, phase="forward", module="1", name="1/div:0")
        self.assertEqual((why["evidence"]["index"], why["evidence"]["inputs"]), ([1, 0], [0, 0]))
        values = self.answer(self.trace, "run 2", "pt 1/div:0")["values"]
        self.assertEqual([value == "nan" for value in values], [4 <= i < 8 for i in range(24)])
        self.assertEqual(self.answer(self.trace, "run 2", "pt 1/sum:0")["values"][1], 0)

    def test_an_op_that_makes_infinities_beside_a_masks_is_the_origin(self):
        def sample(x):
            masked = x + torch.tensor([0.0, 1, 1, 1]).log()
            cooled = masked / 0.0  # FAULT
            return cooled.softmax(-1)

        with self.recording():
            Apply(sample)(torch.ones(4))
        why = self.assert_blames("division by zero", op="aten.div")
        self.assertEqual((why["evidence"]["index"], why["evidence"]["inputs"]), ([1], [1, 0]))

    def test_a_tensor_too_large_to_store_still_gives_its_element(self):
        x = torch.ones(1200, 1000)
        x[700, 300] = -2
        with self.recording():
            Apply(lambda x: x * 2)(x.log())  # FAULT
        why = self.assert_blames("negative", op="aten.log")
        self.assertEqual((why["evidence"]["index"], why["evidence"]["inputs"]), ([700, 300], [-2]))

    def test_a_backward_op_has_its_forward_line(self):
        with self.recording():
            train(around(root), batches(blank_in=1))
        self.assert_blames("sqrt", op="aten.div", run=1, phase="backward", module="1")

    def test_a_bad_gradient_is_not_blamed_on_the_infinities_that_an_op_saved(self):
        for name, function in SAVING_INFINITIES.items():
            with self.subTest(name):
                with self.recording():
                    train(nn.Sequential(nn.Linear(4, 4), Apply(function), Apply(steep)), batches())
                self.assert_blames("sqrt", run=0, phase="backward", module="2")

    def test_the_padding_of_a_gpus_attention_is_no_origin(self):
        with attention_of_a_gpu() as attention, self.recording():
            train(around(lambda x: attention(x[None, None])), batches())
        self.assert_blames(op="aten._scaled_dot_product_efficient_attention_backward")
        padding = self.answer(self.trace, "why 1/_scaled_dot_product_efficient_attention:1 --run 0")
        self.assertRegex(padding["evidence"]["cause"], "constant")

    def test_a_parameter_of_no_module_that_its_first_update_makes_infinite(self):
        with self.recording():
            weight = torch.ones(3, requires_grad=True)
            steep(weight).sum().backward()
            torch.optim.SGD([weight]).step()
        self.assertEqual(self.assert_blames("sqrt", run=0)["harm"]["kind"], "state")

    def test_both_kinds_of_checkpointing(self):
        for reentrant in False, True:
            with self.subTest(reentrant=reentrant):
                inner = Apply(root)
                model = around(lambda x, inner=inner, kind=reentrant: checkpoint(inner, x, use_reentrant=kind))
                model[1].inner = inner
                with self.recording():
                    train(model, batches(blank_in=2))
                self.assert_blames(run=2, phase="backward", module="1.inner")

    def test_the_backward_of_a_write_through_a_view(self):
        def partly(x):
            x = x.abs()
            x[:, :2].sqrt_()  # FAULT
            return x * 2

        with self.recording():
            train(around(partly), batches(blank_in=1))
        self.assert_blames(run=1, phase="backward")

    def test_a_hand_written_backward_keeps_its_own_line(self):
        class Halve(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return x / 2

            @staticmethod
            def backward(ctx, grad):
                (x,) = ctx.saved_tensors
                return grad * (x / (2 * x))  # FAULT

        with self.recording():
            train(around(Halve.apply), batches(blank_in=3))
        self.assert_blames("0/0", run=3, phase="backward", module="1")

    def test_every_form_of_adam_with_an_epsilon_that_rounds_to_zero(self):
        for foreach, op in (False, "aten.addcdiv_"), (True, "aten._foreach_addcdiv_"):
            with self.subTest(foreach=foreach), self.recording():
                table = nn.Embedding(3, 2).half()
                optimizer = torch.optim.Adam(table.parameters(), foreach=foreach)
                table(torch.tensor([0])).sum().backward()
                optimizer.step()  # FAULT
            self.assert_blames("(?i)epsilon|rounds", op=op, run=0, phase="optimizer", module=None)

    def test_optimizer_state_that_overflows_while_the_weights_stay_finite(self):
        with self.recording():
            layer = nn.Linear(2, 1)
            optimizer = torch.optim.Adam(layer.parameters())
            for scale in 1, 1e25:
                layer(torch.ones(2) * scale).sum().backward()
                optimizer.step()  # FAULT
        self.assert_blames(op="aten.addcmul_", run=1)

    def test_a_mask_is_not_blamed_for_a_row_that_is_masked_whole(self):
        def attend(x):
            return x.masked_fill(x == 0, float("-inf")).mul(2).softmax(-1)  # FAULT

        with self.recording():
            train(around(attend), batches(blank_in=2))
        self.assert_blames(op="aten._softmax", run=2)

    def test_a_nan_that_a_select_drops_is_not_blamed_for_a_later_one(self):
        def both(x):
            guarded = (x.detach() - 100).log()
            faulty = (x.abs() - 1e-30).sqrt()  # FAULT
            return torch.where(guarded > 0, guarded, faulty)

        with self.recording():
            train(around(both), batches(blank_in=2))
        self.assert_blames(op="aten.sqrt", run=2)

    def test_a_bad_column_that_is_never_read_is_not_blamed(self):
        def columns(x):
            table = -x.detach().abs() - 1
            table[:, 0].log_()
            table[:, 1].sqrt_()  # FAULT
            return x * table[:, 1:2]

        with self.recording():
            train(around(columns), batches(1))
        self.assert_blames(op="aten.sqrt_")

    def test_an_overflow_that_vanishes(self):
        def rms_norm(x):
            squares = x * x  # FAULT
            return x * squares.mean(-1, keepdim=True).rsqrt()

        model = around(rms_norm).half()
        with self.recording(), torch.inference_mode():
            for scale in 1, 1, 5000:
                self.assertTrue(model(batches(1)[0].half() * scale).isfinite().all())
        self.assert_blames(op="aten.mul", run=2)

    def test_an_op_that_raises_on_a_bad_input(self):
        with self.recording(), contextlib.suppress(RuntimeError):
            weights = torch.zeros(3) / 0  # FAULT
            torch.multinomial(weights, 1)
        self.assert_blames(op="aten.div")

    def test_a_distribution_that_rejects_its_parameters(self):
        with self.recording(), contextlib.suppress(ValueError):
            mean = torch.tensor([-1.0]).log()  # FAULT
            torch.distributions.Normal(mean, 1)
        self.assert_blames(op="aten.log")

    def test_a_closure_is_forward_though_the_optimizer_calls_it(self):
        def closure():
            loss = weight.log().sum()  # FAULT
            loss.backward()
            return loss

        with self.recording():
            weight = torch.tensor([-1.0], requires_grad=True)
            torch.optim.LBFGS([weight], max_iter=1).step(closure)
        self.assert_blames(op="aten.log", phase="forward")

    def test_a_loss_that_the_script_tests_and_skips_is_warned_of(self):
        model = around(torch.tanh)
        with self.recording(keep=1):
            for x in batches(blank_in=1):
                loss = (model(x).sum() * x.min() / x.min()).abs()
                if not loss.isnan():
                    loss.backward()
        self.assert_clean()
        self.assertIn("`why abs:0 --run 1`", self.problems())
        self.assertEqual(self.answer(self.trace, "why abs:0 --run 1")["origin"]["op"], "aten.div")

    def test_a_nan_is_followed_through_item(self):
        with self.recording():
            scale = (torch.zeros(()) / 0).item()  # FAULT
            train(around(lambda x: x * scale), batches(1))
        self.assert_blames(op="aten.div")

    def test_memory_that_nothing_wrote(self):
        self.fill_empty_memory_with_nan()
        with self.recording():
            offset = torch.empty(4)  # FAULT
            train(around(lambda x: x + offset), batches(1))
        self.assert_blames(op="aten.empty", phase="setup")

    def test_the_unwritten_part_of_a_buffer(self):
        self.fill_empty_memory_with_nan()
        with self.recording():
            offsets = torch.empty(2, 4)  # FAULT
            offsets[0] = 1
            train(around(lambda x: x + offsets[1]), batches(1))
        self.assert_blames(op="aten.empty")

    def test_a_write_by_numpy_is_unseen_and_not_the_next_ops_doing(self):
        with self.recording():
            x = torch.ones(1, 6, 4)
            x.numpy()[0, 0, 0] = np.nan
            x.mul_(2)  # FAULT
            train(around(torch.tanh), x)
        self.assert_blames(op="unseen")

    def test_a_path_outlives_keep_while_its_tensor_lives(self):
        def data():
            for step, x in enumerate(batches(12)):
                if step == 2:
                    cached = unit(x * 0)
                yield cached if step == 11 else x

        with self.recording(keep=2):
            train(around(torch.tanh), data())
        self.assert_blames(op="aten.div", run=2)

    def test_another_thread(self):
        with self.recording():
            thread = threading.Thread(target=train, args=(around(unit), batches(blank_in=1)))
            thread.start()
            thread.join()
        self.assert_blames(run=1, module="1")

    def assert_blames_the_worker(self, **options):
        with self.recording():
            loader = DataLoader(Samples(), batch_size=3, collate_fn=Batch, **options)
            train(around(torch.tanh), (batch.x for batch in loader))
        self.assert_blames("0/0", op="aten.div", run=2, module=None)

    def test_a_forked_worker(self):
        self.assert_blames_the_worker(num_workers=2, multiprocessing_context="fork")

    def test_a_worker_that_inherits_nothing_as_in_python_3_14(self):
        self.assert_blames_the_worker(num_workers=1, multiprocessing_context="forkserver")

    def test_a_sparse_gradient(self):
        with self.recording():
            model = nn.Sequential(nn.Embedding(5, 4, sparse=True), Apply(root))
            model[0].weight.data[3] = 0
            train(model, torch.tensor([[1], [3], [2]]))
        self.assert_blames(run=1, phase="backward")

    def test_an_overflow_in_place_in_a_slice_of_an_earlier_steps_tensor(self):
        with self.recording():
            sizes = torch.full((2, 6, 4), 1e30)
            train(around(torch.tanh), batches(1))
            sizes[1].mul_(1e30)  # FAULT
            train(around(lambda x: x / sizes[1]), batches(1))
        self.assertEqual(self.assert_blames(op="aten.mul_", run=1)["harm"]["kind"], "vanished")

    def test_every_float_dtype(self):
        narrow = torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz, torch.float8_e5m2fnuz
        for dtype in torch.float64, torch.bfloat16, torch.float16, torch.complex64, *narrow:
            with self.subTest(dtype=dtype):
                with self.recording():
                    x = torch.tensor([1.0, -1.0]).sqrt()  # FAULT
                    Apply(lambda x, dtype=dtype: x.to(dtype))(x)
                self.assertEqual(self.assert_blames(op="aten.sqrt")["path"][-1]["name"], "Apply/result")


class FaultsOnDevicePath(OnDevicePath, Faults):
    pass
