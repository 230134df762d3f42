"""Unchanged scripts under `tensordbg record`: stopping, compiling, child processes, a full disk, and ranks."""

from recording import RecorderCase

TRAINING = """
import torch
from torch import nn

class Root(nn.Module):
    def forward(self, x):
        return x.square().sqrt()  # FAULT

def train(wrap=lambda model: model, blank_in=2, steps=5, rank=0):
    torch.manual_seed(0)
    model = wrap(nn.Sequential(nn.Linear(4, 4, bias=False), Root(), nn.Linear(4, 2)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(steps):
        optimizer.zero_grad()
        model(torch.rand(3, 4) * (step != blank_in)).sum().backward()
        optimizer.step()
        print("ended", step)
"""

RANKS = """
import sys, torch.distributed as dist

def main(rank, meeting):
    dist.init_process_group("gloo", init_method=f"file://{meeting}", rank=rank, world_size=2)
    work(rank)
    dist.barrier()
    dist.destroy_process_group()

if __name__ == "__main__":
    torch.multiprocessing.start_processes(main, (sys.argv[1],), nprocs=2, start_method="fork")
"""


class Scripts(RecorderCase):
    def test_harm_stops_the_job_before_its_handlers_can_save_ruined_weights(self):
        script = self.script(TRAINING + "try:\n    train()\nfinally:\n    print('saved')\n")
        out, errors = self.record(script, status=1)
        self.assertEqual(out, "ended 0\nended 1\n")
        self.assertIn("train.py:7", errors)
        self.assert_blames(run=2, phase="backward", module="1")

    def test_compiled_code_runs_eagerly_but_under_watch(self):
        script = self.script(
            TRAINING
            + "def backend(graph, inputs):\n    print('compiling')\n    return graph\n"
            + "train(lambda model: torch.compile(model, backend=backend, fullgraph=True))\n"
        )
        out, errors = self.record(script, status=1)
        self.assertNotIn("compiling", out)
        self.assertIn("eagerly", errors)
        self.assert_blames(run=2, module="1")
        out, errors = self.record(script, flags=["--watch"], status=1)
        self.assertEqual(out, "compiling\nended 0\nended 1\n")
        self.assertRegex(errors, r"(?s)0\.weight.*--steps")

    def test_a_spawned_worker(self):
        script = self.script("""
            import torch

            class Samples(torch.utils.data.IterableDataset):
                def __iter__(self):
                    for value in 1.0, -1.0:
                        yield {"x": torch.full((4,), value).log()}  # FAULT

            if __name__ == "__main__":
                model = torch.nn.Linear(4, 1)
                for batch in torch.utils.data.DataLoader(Samples(), num_workers=1, multiprocessing_context="spawn"):
                    model(batch["x"])
            """)
        self.record(script, status=1)
        self.assert_blames(op="aten.log", run=1)

    def test_a_full_disk_spares_the_job_and_is_not_called_clean(self):
        limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (40000, 40000))\n"
        out, errors = self.record(self.script(limit + TRAINING + "train(blank_in=None, steps=200)\n"))
        self.assertIn("ended 199", out)
        self.assertRegex(errors, r"Nothing is recorded from step \d+ on")
        self.assertGreater(self.answer(self.trace, "check", status=2)["tensors"], 100)


class Ranks(RecorderCase):
    def run_ranks(self, work, status=1, flags=()):
        script = self.script(TRAINING + work + RANKS)
        return self.record(script, self.fresh(), flags=flags, status=status)

    def test_ddp_on_both_paths(self):
        for path in "0", "1":
            self.env["TENSORDBG_DEVICE_PATH"] = path
            self.run_ranks("def work(rank):\n    train(nn.parallel.DistributedDataParallel, 2 if rank else None)\n")
            self.assert_blames(rank=1, run=2, phase="backward", module="1")
            bad = {t["name"] for t in self.tensors("--rank 0 --run 2") if t["nan"] and t["name"].endswith(".grad")}
            self.assertEqual(bad, {"0.weight.grad"})

    def test_tensor_parallelism(self):
        self.run_ranks("""
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

def work(rank):
    def split(model):
        parallelize_module(model, dist.init_device_mesh("cpu", (2,)), {"0": ColwiseParallel(), "2": RowwiseParallel()})
        if rank:
            model[0].weight.data.to_local()[0] = 0
        return model
    train(split, None)
""")
        self.assert_blames(rank=1, run=0, phase="backward", module="1")

    def test_a_sender_that_meets_no_harm_keeps_its_step(self):
        work = """
def work(rank):
    layer = nn.Linear(2, 2)
    for step in range(8):
        sent, received = layer(torch.ones(2)).detach(), torch.empty(2)
        sent = sent * 0 / (not rank or step != 2)  # FAULT
        for request in dist.irecv(received, 1 - rank), dist.isend(sent, 1 - rank):
            request.wait()
        nn.Tanh()(received)
"""
        self.run_ranks(work, flags=["--keep-going", "--keep", "2"])
        self.assert_blames("0/0", rank=1, run=2)

    def test_an_asynchronous_collective_is_measured_when_it_has_completed(self):
        self.run_ranks("""
import time

def work(rank):
    time.sleep(rank / 4)
    x = torch.tensor([1.0 - 2 * rank]).sqrt()  # FAULT
    gathered = [torch.empty(1), torch.empty(1)]
    request = dist.all_gather(gathered, x, async_op=True)
    torch.ones(1).exp()
    request.wait()
    if not rank:
        nn.Linear(2, 1)(torch.cat(gathered))
""")
        self.assert_blames(rank=1, op="aten.sqrt")
