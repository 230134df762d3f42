"""Usage: training.py small|medium|jax [PEER]. Trains a transformer: for each line of input, prints a step's seconds.

A `small` step is bound by its 1,200 ops, and a `medium` one by arithmetic. The `jax` model has a million parameters.
"""

import contextlib
import resource
import statistics
import sys
import time

# Vocabulary, width, heads, length, batch, and the steps that are timed for each line.
SIZES = {"small": (128, 32, 4, 16, 2, 30), "medium": (2048, 384, 6, 128, 3, 1), "jax": (1024, 128, 4, 64, 8, 5)}
LAYERS = 4


def pytorch_step(vocabulary, width, heads, length, batch, peer):
    import torch
    from torch import nn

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

    layers = [Layer() for _ in range(LAYERS)]
    model = nn.Sequential(nn.Embedding(vocabulary, width), *layers, nn.LayerNorm(width), nn.Linear(width, vocabulary))
    optimizer = torch.optim.AdamW(model.parameters())

    def step():
        with contextlib.ExitStack() as contexts:
            if peer == "detect_anomaly":
                contexts.enter_context(torch.autograd.set_detect_anomaly(True))
            elif peer == "DebugMode":
                from torch.utils._debug_mode import DebugMode

                contexts.enter_context(DebugMode())
                contexts.enter_context(DebugMode.dispatch_hooks(log_hook=ranges))
            text = torch.randint(vocabulary, (batch, length + 1))
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(text[:, :-1]).flatten(0, 1), text[:, 1:].flatten()).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()

    def ranges(func, types, args, kwargs, result):
        floats = [t for t in torch.utils._pytree.tree_leaves(result) if torch.is_tensor(t) and t.is_floating_point()]
        return {"ranges": [[float(end) for end in t.aminmax()] for t in floats if t.numel()]}

    return step


def jax_step(vocabulary, width, heads, length, batch, peer):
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

    jax.config.update("jax_debug_nans", peer == "jax_debug_nans")
    optimizer, update, random = optax.adam(1e-3), jax.jit(update, donate_argnums=(0, 1)), np.random.default_rng(0)
    params = jax.jit(Model().init)(jax.random.key(0), np.zeros((batch, length), int))
    state = [params, optimizer.init(params)]

    def step():
        *state[:], loss = update(*state, random.integers(vocabulary, size=(batch, length + 1)))
        loss.block_until_ready()

    return step


def seconds(step):
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


if __name__ == "__main__":
    *sizes, steps = SIZES[sys.argv[1]]
    step = (jax_step if sys.argv[1] == "jax" else pytorch_step)(*sizes, (sys.argv[2:] or [None])[0])
    step()
    for line in sys.stdin:
        median = statistics.median(seconds(step) for _ in range(int(line.strip() or steps)))
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024 if line.strip() else median, flush=True)
