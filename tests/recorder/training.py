"""Small PyTorch programs for the tests to record."""

import os
from unittest import mock

import torch
from recording import RecorderCase
from torch import nn


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def around(function, width=4):
    """A model whose module "1" is the function. A row of zeros reaches it as zeros."""
    return nn.Sequential(nn.Linear(4, width, bias=False), Apply(function), nn.Linear(width, 1))


def batches(count=4, blank_in=None):
    data = torch.rand(count, 6, 4) + 0.5
    if blank_in is not None:
        data[blank_in, 1] = 0
    return data


def train(model, data, optimizer=None):
    optimizer = optimizer or torch.optim.SGD(model.parameters(), lr=0.01)
    for x in data:
        loss = (model(x).float() - 1).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


class TorchCase(RecorderCase):
    def setUp(self):
        super().setUp()
        torch.manual_seed(0)

    def fill_empty_memory_with_nan(self):
        torch.use_deterministic_algorithms(True)
        self.addCleanup(torch.use_deterministic_algorithms, False)


class OnDevicePath:
    """Runs a case's tests as on a GPU."""

    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, TENSORDBG_DEVICE_PATH="1"))
