"""Healthy programs make NaNs and infinities too. They are not stopped, and recording changes none of their bits."""

import itertools
import warnings

import torch
from torch import nn
from torch.nn.attention.flex_attention import flex_attention
from training import Apply, OnDevicePath, TorchCase, around, batches, train


class Healthy(TorchCase):
    def check(self, program, warning=None):
        """The program returns a module or a tensor."""
        results = []
        for context in torch.enable_grad(), self.recording(keep_going=False):
            torch.manual_seed(0)
            with context:
                result = program()
            results.append(result.state_dict() if isinstance(result, nn.Module) else result)
        torch.testing.assert_close(*results, rtol=0, atol=0, equal_nan=True)
        self.assert_clean()
        if warning:
            self.assertIn(warning, self.problems())
        else:
            self.assertEqual(self.answer(self.trace, "problems")["problems"], [])

    def check_function(self, function, **options):
        def program():
            model = around(function)
            train(model, batches(blank_in=1), torch.optim.AdamW(model.parameters()))
            return model

        self.check(program, **options)

    def test_a_thread_of_pytorchs_own(self):
        unit = torch.jit.CompilationUnit("def forked(x):\n  return torch.jit.wait(torch.jit.fork(torch.tanh, x))\n")
        self.check(lambda: Apply(unit.forked)(batches()))

    def test_an_op_that_conjugates_lazily_within_its_kernel(self):
        self.check(lambda: Apply(torch.linalg.pinv)(torch.randn(4, 4, dtype=torch.complex64)))

    def test_composite_ops_under_inference_mode_keep_autocast_and_conjugation(self):
        def program():
            x = torch.randn(4, 4)
            with torch.inference_mode(), torch.autocast("cpu"):
                wide = torch.linalg.tensorinv(x, 1), torch.cdist(x, x, compute_mode="use_mm_for_euclid_dist")
                return nn.GRU(4, 4)(x), torch.einsum("ij,jk", x, x), torch.linalg.vecdot(x * 1j, x + 1j), wide

        self.check(program)

    def test_the_body_of_a_custom_op_has_the_features_of_any_other_code(self):
        def gradient(x):
            with torch.enable_grad():
                x = x.detach().requires_grad_()
                return torch.autograd.grad(x.sin().sum(), x)[0]

        bodies = {
            "autocast": lambda x: x @ x,
            "conjugate": lambda x: ((x * 1j).conj() * 1j).real.clone(),
            "transforms": torch.vmap(torch.func.grad(lambda row: row.sin().sum())),
            "autograd": gradient,
            "own_autocast": lambda x: x @ x,
        }
        with torch.library._scoped_library("bodies", "DEF") as library:
            for name, body in bodies.items():
                library.define(f"{name}(Tensor x) -> Tensor")
                library.impl(name, body, "CPU")
            torch.library.register_autocast("bodies::own_autocast", "cpu", torch.float32, lib=library)
            for name, enabled in itertools.product(bodies, (False, True)):
                with self.subTest(name, autocast=enabled), torch.autocast("cpu", enabled=enabled):
                    self.check(lambda name=name: Apply(getattr(torch.ops.bodies, name))(torch.randn(4, 4)))

    def test_a_randomised_relu_only_writes_its_noise(self):
        self.check_function(nn.RReLU())

    def test_circular_padding_and_fused_momentum_begin_with_empty_memory(self):
        def program():
            model = nn.Conv2d(2, 2, 3, padding=1, padding_mode="circular")
            train(model, torch.rand(2, 2, 5, 5), torch.optim.SGD(model.parameters(), momentum=0.9, fused=True))
            return model

        self.check(program)

    def test_forward_mode_with_an_operand_that_has_no_tangent(self):
        def program():
            x = torch.randn(4)
            return torch.func.jvp(Apply(lambda y: y.add(x, alpha=2)), (x,), (x,))

        self.check(program)

    def test_dropout_under_vmap(self):
        self.check(lambda: torch.vmap(nn.Dropout(), randomness="same")(batches()))

    def test_a_convolution_under_jit_trace(self):
        def program():
            model = nn.Sequential(nn.Conv1d(2, 2, 3), Apply(lambda x: x.flip(x.size(1)))).requires_grad_(False)
            with warnings.catch_warnings():
                warnings.simplefilter("error", torch.jit.TracerWarning)
                return torch.jit.trace(model, torch.randn(1, 2, 5), check_trace=False)(torch.randn(1, 2, 5))

        self.check(program)

    def test_masks(self):
        self.check_function(lambda x: (x + torch.full((6, 4), float("-inf")).triu(1)).softmax(-1))

    def test_the_nans_that_pytorchs_own_gradients_discard(self):
        self.check_function(lambda x: nn.functional.normalize(x) + x.norm(dim=-1, keepdim=True) + x.std(-1, True, True))

    def test_a_sigmoid_spelled_out_is_only_warned_of(self):
        self.check_function(lambda x: x + 1 / (1 + (x.detach() + 200).exp()), warning="exp overflowed")

    def test_an_overflow_that_is_clamped_is_only_warned_of(self):
        self.check_function(lambda x: x + (x.detach() + 100).exp().clamp(max=1), warning="clamped an overflow")

    def test_an_overflow_that_a_select_passes_over(self):
        def guarded(x):
            large = x.detach().abs() * 1e30 * 1e30
            return torch.where(large.isfinite(), 1 / (1 + large), x)

        self.check_function(guarded)

    def test_a_missing_value_in_a_result_is_only_warned_of(self):
        self.check(lambda: Apply(lambda x: x.masked_fill(x > 1, float("nan")))(batches()), warning="constant")

    def test_finite_garbage_is_warned_of(self):
        self.check_function(lambda x: x + torch.empty(4).isnan() * 0, warning="nothing wrote")

    def test_empty_memory_that_is_filled_in_pieces(self):
        self.fill_empty_memory_with_nan()

        def pieces(x):
            by_columns, by_mask, first = torch.empty_like(x), torch.empty_like(x), torch.arange(6) < 2
            by_columns[:, :1], by_columns[:, 1:] = x[:, 3:], x[:, :3]
            by_mask[first] = x[first]
            by_mask[~first] = x[~first]
            return by_columns + by_mask + torch.addmm(torch.empty(6, 4), x, torch.eye(4), beta=0)

        self.check_function(pieces)

    def test_a_scaler_skips_steps_with_each_form_of_optimizer(self):
        def program(**form):
            model, scaler = around(torch.tanh), torch.amp.GradScaler("cpu", init_scale=2.0**19)
            optimizer = torch.optim.AdamW(model.parameters(), **form)
            for x in batches(6):
                with torch.autocast("cpu", torch.float16):
                    loss = (model(x).float() - 1).square().mean()
                optimizer.zero_grad()
                scaler.scale(loss).backward()
                scaler.unscale_(optimizer)
                nn.utils.clip_grad_norm_(model.parameters(), 1)
                scaler.step(optimizer)
                scaler.update()
            self.assertLess(scaler.get_scale(), 2**19)
            return model

        for form in {}, {"foreach": True}, {"fused": True}:
            with self.subTest(**form):
                self.check(lambda form=form: program(**form))
                self.assertEqual(len(self.answer(self.trace, "trend 0.weight")["points"]), 6)

    def test_an_observers_reset(self):
        def program():
            model = around(torch.tanh)
            model.register_buffer("lowest", torch.zeros(()))
            train(model, batches(1))
            model.lowest.fill_(float("inf"))
            train(model, batches(1))
            return model

        self.check(program)

    def test_many_kinds_of_layer(self):
        class Zoo(nn.Module):
            def __init__(self):
                super().__init__()
                self.image = nn.Sequential(nn.LazyConv2d(4, 3), nn.BatchNorm2d(4), nn.MaxPool2d(2), nn.Dropout())
                self.lstm, self.norm = nn.LSTM(4, 4), nn.utils.parametrizations.spectral_norm(nn.Linear(4, 4))
                self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 1)

            def forward(self, x):
                x = self.image(x.contiguous(memory_format=torch.channels_last)).flatten(2).mT
                x = self.encoder(self.norm(self.lstm(x)[0]), src_key_padding_mask=(torch.arange(9) > 6).expand(2, 9))
                return torch.fft.rfft(x).abs()

        def program():
            model = Zoo()
            model(torch.rand(2, 3, 8, 8))
            train(model, torch.rand(2, 2, 3, 8, 8))
            with torch.inference_mode():
                return model.eval()(torch.rand(2, 3, 8, 8))

        self.check(program)

    def test_transforms_and_second_derivatives(self):
        def program():
            model, x = around(torch.tanh), batches()[0].requires_grad_()
            (slope,) = torch.autograd.grad(model(x).sum(), x, create_graph=True)
            slope.square().sum().backward()
            each = torch.func.vmap(torch.func.grad(lambda row: model(row).sum()))(x.detach())
            return each + torch.func.jvp(model, (x.detach(),), (slope.detach(),))[1]

        self.check(program)

    def test_a_model_made_on_the_meta_device(self):
        def program():
            with torch.device("meta"):
                model = around(torch.tanh)
                model(torch.ones(4))
            for parameter in model.to_empty(device="cpu").parameters():
                nn.init.normal_(parameter)
            train(model, batches())
            return model

        self.check(program)

    def test_scripted_traced_and_exported_modules(self):
        def program():
            layer, x = nn.Linear(4, 4), batches()
            forms = torch.jit.script(layer), torch.jit.trace(layer, x), torch.export.export(layer, (x,)).module()
            return torch.stack([form(x) for form in forms])

        self.check(program)

    def test_higher_order_ops(self):
        def program():
            x = torch.rand(1, 1, 4, 16)
            attended = flex_attention(x, x, x, lambda score, b, h, q, k: torch.where(q >= k, score, float("-inf")))
            torch.cond(attended.sum() > 0, torch.sin, torch.cos, (attended.requires_grad_(),)).sum().backward()
            return attended.grad

        self.check(program)


class HealthyOnDevicePath(OnDevicePath, Healthy):
    pass
