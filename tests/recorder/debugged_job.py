"""The job that the tests debug. It prints its weights before each step, and its arguments switch quirks on."""

import json
import os
import sys
import time

import torch
import torch.distributed as dist
from torch import nn

QUIRKS = sys.argv[1:]


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.drop, self.last = nn.Linear(4, 6), nn.Dropout(0.2), nn.Linear(6, 1)
        self.turned = nn.Parameter(torch.arange(6.0).reshape(2, 3).t(), requires_grad=False)

    def forward(self, x):
        hidden = self.drop(self.first(x))
        scaled = hidden * x.abs().max()  # SCALED
        return self.last(scaled)


def say(**fields):
    sys.stdout.write(json.dumps({"rank": rank, "pid": os.getpid(), **fields}) + "\n")


def batches():
    data = [torch.randn(5, 4) * (step + 1) for step in range(6)]
    workers = {"num_workers": 1, "multiprocessing_context": "fork"} if "loader" in QUIRKS else {}
    return torch.utils.data.DataLoader(data, batch_size=None, **workers)


rank = int(os.environ.get("RANK", 0))
torch.manual_seed(rank)
model = net = Net()
if "RANK" in os.environ:
    dist.init_process_group("gloo")
    model = nn.parallel.DistributedDataParallel(net)
optimizer = torch.optim.Adam(net.parameters(), lr=0.1)
for step, x in enumerate(batches()):
    say(step=step, weight=net.first.weight.tolist(), largest=max(map(abs, sum(x.tolist(), []))))
    if step == 2 and "numpy" in QUIRKS:
        net.last.bias.detach().numpy()[:] = 7
    while step == 2 and "stall" in QUIRKS and not os.path.exists("go"):
        open(f"stalled{rank}", "a").write("."), time.sleep(0.01)  # STALL
    if step == 2 and "crash" in QUIRKS:
        raise ValueError("a \x1b[31mbad batch")
    optimizer.zero_grad()
    loss = model(x).square().mean()
    if step == 3 and "nan" in QUIRKS and rank == int(os.environ.get("WORLD_SIZE", 1)) - 1:
        loss = (loss - 1e9).log()  # FAULT
    loss.backward()
    optimizer.step()
say(done=[p.tolist() for p in net.parameters()], random=torch.rand(1).item())
open(f"done{rank}", "w").close()
