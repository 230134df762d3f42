"""A classifier whose loss turns NaN in step 4. To see why: tensordbg record -- python examples/train.py"""

import torch
from torch import Tensor, nn

PADDING = 0


class Pool(nn.Module):
    """Averages a sentence's tokens, with more weight on the long vectors."""

    def forward(self, x: Tensor) -> Tensor:
        size = (x * x).sum(-1, keepdim=True).sqrt()
        return (x * size).mean(1)


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(50, 8, padding_idx=PADDING)
        self.project = nn.Linear(8, 16, bias=False)
        self.pool = Pool()
        self.head = nn.Linear(16, 2)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.pool(self.project(self.embed(tokens))))


torch.manual_seed(0)
model = Classifier()
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for step in range(8):
    tokens, labels = torch.randint(1, 50, (4, 6)), torch.randint(2, (4,))
    if step == 3:
        tokens[1, 4:] = PADDING  # the first short sentence
    loss = nn.functional.cross_entropy(model(tokens), labels)
    print(f"step {step}: loss {loss.item():.4f}")
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
