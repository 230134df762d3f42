"""JAX programs: the replay finds the primitive at fault through every kind of nesting, and changes nothing."""

import functools
import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"

import jax
import jax.numpy as jnp
import numpy as np
import optax
import tensordbg
from flax import linen, nnx
from harness import names
from jax.experimental import io_callback
from recording import RecorderCase

GOOD, BLANK = np.float32([1, 2, 3, 4]), np.float32([1, 0, 3, 4])


def ratio(x):
    return x / x  # FAULT


class Faults(RecorderCase):
    def hunt(self, make, **expected):
        """`make` compiles a function, which is healthy in call 0 and not in call 1."""
        with self.recording():
            function = make()
            for x in GOOD, BLANK:
                function(x)
        return self.assert_blames(**({"run": 1, "op": "div"} | expected))

    def test_through_each_kind_of_nesting(self):
        @jax.custom_vjp
        def custom(x):
            return ratio(x)

        custom.defvjp(lambda x: (ratio(x), None), lambda _, g: (g,))
        forms = {
            "jit": lambda x: jax.jit(ratio)(x) + 1,
            "remat": lambda x: jax.checkpoint(ratio)(x) + 1,
            "vmap": jax.vmap(ratio),
            "cond": lambda x: jax.lax.cond(x[0] > 0, ratio, jnp.sin, x),
            "custom": custom,
            "keys": lambda x: ratio(x * jax.random.uniform(jax.random.split(jax.random.key(0))[1], minval=1, maxval=2)),
            "while under vmap": jax.vmap(
                lambda x: jax.lax.while_loop(lambda s: s[0] <= x, lambda s: (s[0] + 2, ratio(x)), (0.0, x))[1]
            ),
        }
        for name, form in forms.items():
            with self.subTest(name):
                self.hunt(lambda form=form: jax.jit(form), cause="0/0")

    def test_a_loops_turn_is_the_dump_number(self):
        self.hunt(lambda: jax.jit(lambda x: jax.lax.scan(lambda s, v: (s, ratio(v)), 0, x, reverse=True)[1]), number=2)

    def test_a_gradient_with_donated_and_static_arguments(self):
        def loss(params, x):
            return jnp.sqrt(params["scale"] * x).sum()  # FAULT

        def update(rate, params, *, x):
            return jax.tree.map(lambda p, g: p - rate * g, params, jax.grad(loss)(params, x))

        def make():
            step = jax.jit(update, static_argnums=0, donate_argnums=1)
            return lambda x: step(0.1, {"scale": jnp.ones(4)}, x=x)

        self.hunt(make)
        self.assertIn("update/params.scale", names(self.tensors()))

    def test_grad_and_an_optimizer_outside_jit(self):
        def loss(weights, x):
            logs = jnp.log(weights * x)  # FAULT
            return jnp.where(x > 0, logs, 0).sum()

        self.hunt(lambda: functools.partial(jax.grad(loss), jnp.ones(4)), phase="backward")
        self.hunt(lambda: functools.partial(jax.grad(jax.jit(loss)), jnp.ones(4)), phase="backward")

    def test_eager_code_before_a_compiled_call(self):
        def make():
            double = jax.jit(lambda x: 2 * x)
            return lambda x: double(ratio(jnp.asarray(x)))

        self.hunt(make, cause="0/0")

    def test_a_program_with_only_eager_code(self):
        self.hunt(lambda: lambda x: float(ratio(jnp.asarray(x)).sum()), run=0)

    def test_a_function_that_was_compiled_before_recording_began(self):
        function = jax.jit(ratio)
        function(GOOD)
        self.hunt(lambda: function, cause="0/0")

    def test_compiled_ahead_of_time(self):
        self.hunt(lambda: jax.jit(ratio).lower(GOOD).compile())

    def test_sharded_arrays(self):
        sharding = jax.NamedSharding(jax.make_mesh((2,), ("x",)), jax.P("x"))

        def make():
            function = jax.jit(ratio)
            return lambda x: function(jax.device_put(x, sharding))

        self.hunt(make)
        result = self.answer(self.trace, "trend ratio/result")["points"]
        self.assertEqual([(point["nan"], point["mean"]) for point in result], [(0, 1), (1, 1)])

    def test_pmap_is_one_op_and_the_answer_says_so(self):
        with self.recording():
            jax.pmap(ratio)(BLANK.reshape(2, 2))  # FAULT
        self.assert_blames(op="pmap")
        self.assertIn("one op", self.text(self.trace, "why"))

    def test_linen_and_nnx(self):
        class Inner(linen.Module):
            def __call__(self, x):
                return ratio(x)

        class Outer(linen.Module):
            @linen.compact
            def __call__(self, x):
                return Inner(name="inner")(x)

        self.hunt(lambda: functools.partial(jax.jit(Outer().apply), {}), module="Outer/inner")
        self.hunt(lambda: lambda x: Outer().apply({}, jnp.asarray(x)), module="Outer/inner")
        layer = nnx.Linear(4, 4, rngs=nnx.Rngs(0))
        self.hunt(lambda: functools.partial(nnx.jit(lambda model, x: model(ratio(x))), layer))

    def test_no_side_effect_is_repeated(self):
        calls = []

        def noisy(x):
            jax.debug.callback(calls.append, x[1])
            io_callback(lambda: calls.append(None), None)
            return ratio(x)

        self.hunt(lambda: jax.jit(noisy))
        jax.effects_barrier()
        self.assertEqual(len(calls), 4)

    def test_a_nan_that_only_the_compiler_makes(self):
        with self.recording():
            result = jax.jit(lambda x: x * 1e30 * 1e30)(np.float32([0]))
        self.assertTrue(np.isnan(result).all())
        self.assertIn("compiler", self.text(self.trace, "check", "why", status=1))


class Healthy(RecorderCase):
    def test_masks_guards_and_constant_state_replay_once(self):
        def step(best, x):
            masked = jnp.where(x > 1, x, -jnp.inf)
            return best, jax.nn.log_softmax(masked), jnp.where(x > 0, jnp.log(x), 0).var()

        with self.recording(keep_going=False):
            step, best = jax.jit(step), jnp.float32(jnp.inf)
            for _ in range(3):
                best, *_ = step(best, BLANK)
        self.assert_clean()
        self.assertEqual({tensor["run"] for tensor in self.tensors() if tensor["op"] == "log"}, {0})

    def test_each_call_has_the_statistics_of_its_own_results(self):
        with self.recording():
            function = jax.jit(lambda x: {"count": len(x), "doubled": 2 * x})
            for x in GOOD, BLANK, GOOD + 1, GOOD[:2], GOOD[2:]:
                function(x)
        points = self.answer(self.trace, "trend lambda/result.doubled")["points"]
        self.assertEqual([(p["size"], p["mean"]) for p in points], [(4, 5), (4, 4), (4, 7), (2, 3), (2, 7)])

    def test_a_step_that_loss_scaling_skips(self):
        def step(weights, scale):
            gradient = jax.grad(lambda w: (w.astype(jnp.float16) * 2).astype(jnp.float32).sum() * scale)(weights)
            return jnp.where(jnp.isfinite(gradient).all(), weights - gradient / scale, weights), gradient.sum()

        with self.recording(keep_going=False):
            self.assertEqual(jax.jit(step)(GOOD, 1e6)[1], np.inf)
        self.assert_clean()

    def test_steps_values_and_taps_record_healthy_calls(self):
        optimizer = optax.sgd(0.5)

        def step(weights):
            gradient = jax.grad(lambda w: tensordbg.tap("squares", w * w).sum() / 2)(weights)
            return optax.apply_updates(weights, optimizer.update(gradient, optimizer.init(weights))[0])

        with self.recording(steps="1:2", values="step/weights"):
            step, weights = jax.jit(step), GOOD
            for _ in range(3):
                weights = step(weights)
        self.assertEqual({tensor["run"] for tensor in self.tensors() if tensor["op"] == "mul"}, {1})
        self.assertEqual(self.answer(self.trace, "run 1", "pt step/weights")["values"], list(GOOD / 2))
        self.assertEqual(self.answer(self.trace, "run 1", "pt squares")["values"], list(GOOD**2 / 4))
