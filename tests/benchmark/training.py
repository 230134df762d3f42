"""Usage: training.py SIZE[:DEVICE] VARIANT... Trains a transformer in each variant by turns, and prints the seconds
of a plain step and each variant's ratio to it. With `memory` it prints the peak MiB after 1,000 and 10,000 steps.

A `small` step is bound by its 1,200 ops, and a `medium` one by arithmetic. `large` is for a GPU, and computes in
bfloat16. The `jax` model has a million parameters.
"""

import contextlib
import resource
import statistics
import sys
import tempfile
import time

import tensordbg

# Vocabulary, width, heads, length, batch, and the steps that are timed in each turn.
SIZES = {
    "small": (128, 32, 4, 16, 2, 6),
    "medium": (2048, 384, 6, 128, 3, 2),
    "large": (32768, 2048, 16, 1024, 8, 4),
    "jax": (1024, 128, 4, 64, 8, 20),
}
LAYERS, WARM_UP = 4, 2
ROUNDS = {"small": 31, "medium": 7, "large": 3, "jax": 5}


def pytorch_steps(vocabulary, width, heads, length, batch, device="cpu"):
    import torch
    from torch import nn
    from torch.utils._python_dispatch import TorchDispatchMode

    class Layer(nn.Module):
        def __init__(self):
            super().__init__()
            self.before, self.between = nn.LayerNorm(width), nn.LayerNorm(width)
            self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
            self.mlp = nn.Sequential(
                nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width), nn.Dropout(0.1)
            )
            self.register_buffer("hidden", ~torch.ones(length, length, dtype=torch.bool).tril())

        def forward(self, x):
            q, k, v = (t.unflatten(-1, (heads, -1)).transpose(1, 2) for t in self.project(self.before(x)).chunk(3, -1))
            weights = (q @ k.mT / (width / heads) ** 0.5).masked_fill(self.hidden, -torch.inf).softmax(-1)
            x = x + self.merge((weights @ v).transpose(1, 2).flatten(2))
            return x + self.mlp(self.between(x))

    class EmptyMode(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            return func(*args, **kwargs)

        @classmethod
        def _should_skip_dynamo(cls):
            return False

    layers = [Layer() for _ in range(LAYERS)]
    model = nn.Sequential(nn.Embedding(vocabulary, width), *layers, nn.LayerNorm(width), nn.Linear(width, vocabulary))
    optimizer = torch.optim.AdamW(model.to(device).parameters())

    def step(peer):
        with contextlib.ExitStack() as contexts:
            if peer == "detect_anomaly":
                contexts.enter_context(torch.autograd.set_detect_anomaly(True))
            elif peer == "empty_mode":
                contexts.enter_context(EmptyMode())
            elif peer == "DebugMode":
                from torch.utils._debug_mode import DebugMode

                contexts.enter_context(DebugMode())
                contexts.enter_context(DebugMode.dispatch_hooks(log_hook=ranges))
            text = torch.randint(vocabulary, (batch, length + 1), device=device)
            optimizer.zero_grad()
            with torch.autocast(device, torch.bfloat16) if width > 1024 else contextlib.nullcontext():
                loss = nn.functional.cross_entropy(model(text[:, :-1]).flatten(0, 1), text[:, 1:].flatten())
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
        torch.get_device_module(device).synchronize()

    def ranges(func, types, args, kwargs, result):
        floats = [t for t in torch.utils._pytree.tree_leaves(result) if torch.is_tensor(t) and t.is_floating_point()]
        return {"ranges": [[float(end) for end in t.aminmax()] for t in floats if t.numel()]}

    return lambda variant: lambda: step(variant)


def jax_steps(vocabulary, width, heads, length, batch):
    import jax
    import numpy as np
    import optax
    from flax import linen as nn

    class Model(nn.Module):
        @nn.compact
        def __call__(self, tokens):
            x, mask = nn.Embed(vocabulary, width)(tokens), nn.make_causal_mask(tokens)
            for _ in range(LAYERS):
                x += nn.MultiHeadAttention(heads)(nn.LayerNorm()(x), mask=mask)
                x += nn.Dense(width)(nn.gelu(nn.Dense(4 * width)(nn.LayerNorm()(x))))
            return nn.Dense(vocabulary)(x)

    def loss_of(params, text):
        return optax.softmax_cross_entropy_with_integer_labels(Model().apply(params, text[:, :-1]), text[:, 1:]).mean()

    def update(params, moments, text):
        loss, gradients = jax.value_and_grad(loss_of)(params, text)
        changes, moments = optimizer.update(gradients, moments)
        return optax.apply_updates(params, changes), moments, loss

    optimizer, random = optax.adam(1e-3), np.random.default_rng(0)
    params = jax.jit(Model().init)(jax.random.key(0), np.zeros((batch, length), int))
    state = [params, optimizer.init(params)]

    def make_step(variant):
        jax.config.update("jax_debug_nans", variant == "jax_debug_nans")
        compiled = jax.jit(update)  # without donation, which on the CPU makes a plain step slower

        def step():
            *state[:], loss = compiled(*state, random.integers(vocabulary, size=(batch, length + 1)))
            loss.block_until_ready()

        return step

    return make_step


def seconds(step):
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


@contextlib.contextmanager
def running(variant):
    with tempfile.TemporaryDirectory() as folder:
        records = variant in ("record", "watch", "memory")
        with tensordbg.record(folder, watch=variant == "watch") if records else contextlib.nullcontext():
            yield


def main(where, *variants):
    size, *device = where.split(":")
    *sizes, steps = SIZES[size]
    make_step = (jax_steps if size == "jax" else pytorch_steps)(*sizes, *device)
    if variants == ("memory",):
        with running("memory"):
            step = make_step("memory")
            for count in 1000, 9000:
                for _ in range(count):
                    step()
                print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
        return

    def turn(variant):
        with running(variant):
            step = make_step(variant)
            return statistics.median([seconds(step) for _ in range(WARM_UP + steps)][WARM_UP:])

    # A shared machine changes its speed by half within seconds, so each turn is set against the plain ones around it.
    turn("record")  # as under `tensordbg record`, its mode is the first that PyTorch meets
    plain, ratios = [turn("plain")], {variant: [] for variant in variants}
    for _ in range(ROUNDS[size]):
        for variant in variants:
            taken = turn(variant)
            plain.append(turn("plain"))
            ratios[variant].append(taken / statistics.mean(plain[-2:]))
    print(*map(statistics.median, (plain, *ratios.values())))


if __name__ == "__main__":
    main(*sys.argv[1:])
