"""diff on two recordings of a real program: rounding passes, and a planted fault is traced to its line."""

import linecache

import torch
from torch import nn
from training import TorchCase


class Block(nn.Module):
    def __init__(self, in_place, scale):
        super().__init__()
        self.relu, self.qkv, self.scale = nn.ReLU(in_place), nn.Linear(32, 96), scale

    def forward(self, x):
        h = self.relu(x)  # IN PLACE
        q, k, v = self.qkv(h).chunk(3, -1)
        weights = (q @ k.mT * self.scale).softmax(-1)  # SCALE
        return x + weights @ v


class Diff(TorchCase):
    def trained(self, autocast=False, in_place=False, scale=32**-0.5):
        """The options change the second of three blocks."""
        torch.optim.Adam([torch.zeros(1)])  # the first imports Dynamo, which runs ops in PyTorch 2.8
        torch.manual_seed(0)
        with self.recording():
            model = nn.Sequential(
                nn.Linear(4, 32), Block(False, 32**-0.5), Block(in_place, scale), Block(False, 32**-0.5)
            )
            optimizer = torch.optim.Adam(model.parameters())
            for x in torch.randn(2, 4, 16, 4):
                with torch.autocast("cpu", enabled=autocast):
                    loss = model(x).float().square().mean()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        return self.trace

    def assert_suspects(self, a, b, mark):
        for own, other in [(a, b), (b, a)]:
            suspect = self.answer(own, f"diff {other} --allow-rounding", status=1)["suspect"]
            line = linecache.getline(suspect["source"]["file"], suspect["source"]["line"])
            self.assertEqual((suspect["module"][0], suspect["run"], line.split("# ")[-1]), ("2", 0, mark + "\n"))

    def test_a_rerun_is_the_same_and_autocast_is_rounding(self):
        base = self.trained()
        self.assertEqual(self.answer(base, f"diff {self.trained()}")["conclusion"], "same")
        diff = self.answer(base, f"diff {self.trained(autocast=True)} --allow-rounding")
        self.assertEqual((diff["conclusion"], diff["first"]["op"], diff["forks"]), ("rounding", "aten.addmm", []))

    def test_weights_from_before_the_recording_pair_however_they_are_first_read(self):
        model, x, traces = nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 8)), torch.randn(8, 8), []
        for autocast in (False, True):
            with self.recording(), torch.autocast("cpu", enabled=autocast):
                model(x)
            traces.append(self.trace)
        self.assertEqual(self.answer(traces[0], f"diff {traces[1]} --allow-rounding")["conclusion"], "rounding")

    def test_an_in_place_relu_that_spoils_a_skip_connection(self):
        self.assert_suspects(self.trained(in_place=True), self.trained(), "IN PLACE")

    def test_a_wrong_attention_scale_under_autocast(self):
        self.assert_suspects(self.trained(autocast=True, scale=8**-0.5), self.trained(), "SCALE")
