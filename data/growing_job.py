"""The job in the pictures of the map and of `why`: a float16 transformer whose one MLP grows until it overflows."""

import torch
from torch import Tensor, nn

WIDTH, TOKENS = 32, 50


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.attention = nn.MultiheadAttention(WIDTH, 4, batch_first=True)
        self.up = nn.Linear(WIDTH, 4 * WIDTH)
        self.down = nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm(x)
        mixed: Tensor = self.attention(normed, normed, normed, need_weights=False)[0]
        hidden = self.up(normed).relu().square()
        update: Tensor = self.down(hidden)
        return x + mixed + update


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(TOKENS, WIDTH)
        self.layers = nn.Sequential(*(Layer() for _ in range(3)))
        self.norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, TOKENS)

    def forward(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.head(self.norm(self.layers(self.embed(tokens))))
        return logits


torch.manual_seed(0)
model = Model()
slipped = list(model.get_submodule("layers.1.up").parameters())
others = [parameter for name, parameter in model.named_parameters() if not name.startswith("layers.1.up")]
optimizer = torch.optim.AdamW([{"params": others}, {"params": slipped}], lr=1e-3)
for step in range(600):
    if step == 150:
        optimizer.param_groups[1]["weight_decay"] = -30  # the fault: a schedule with the wrong sign
    tokens = torch.randint(TOKENS, (8, 12))
    with torch.autocast("cpu", torch.float16):
        loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.roll(1, 1).flatten())
    optimizer.zero_grad()
    torch.autograd.backward(loss)
    optimizer.step()
