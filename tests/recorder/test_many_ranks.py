"""Real jobs of two ranks that hang, die, drift apart, or have a launcher each. All talk on 127.0.0.1."""

import json
import linecache
import signal
import socket

from recording import RecorderCase

SCRIPT = """\
    import os, signal, time
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    rank = dist.get_rank()
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for step in range(4):
        optimizer.zero_grad()
        x = torch.rand(3, 4) + 1
        {before}
        loss = model(x.log()).square().mean()  # FAULT
        loss.backward()
        {after}
        optimizer.step()
    dist.barrier()
"""


def line_of(site):
    return linecache.getline(site["source"]["file"], site["source"]["line"])


class ManyRanks(RecorderCase):
    def job(self, before="pass", after="pass", nodes=1):
        """Returns the words for each node's launcher."""
        script = self.script(SCRIPT.format(before=before, after=after))
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        launcher = ["-m", "torch.distributed.run", "--master-addr=127.0.0.1", f"--master-port={port}"]
        launcher += [f"--nnodes={nodes}", f"--nproc-per-node={2 // nodes}"]
        return [[*launcher, f"--node-rank={node}", script] for node in range(nodes)]

    def unmatched_so_far(self):
        out = self.start(self.trace, "ranks", flags=["--json"]).communicate()[0]
        return json.loads(out)["unmatched"] if out else []

    def test_a_rank_that_skips_a_collective_is_named_while_the_job_hangs(self):
        skip = "if step == 2: time.sleep(600) if rank else dist.all_reduce(x)"
        process = self.start_recording(*self.job(before=skip)[0])
        self.wait_for(lambda: any(line_of(each["entered"][0]).strip() == skip for each in self.unmatched_so_far()))
        process.send_signal(signal.SIGTERM)
        process.communicate()
        (found,) = self.answer(self.trace, "ranks")["unmatched"]
        (entered,) = found["entered"]
        self.assertEqual((entered["ranks"], entered["run"], entered["shape"], found["absent"]), ([0], 2, [3, 4], [1]))

    def test_a_killed_rank_is_named_with_its_last_step(self):
        kill = "if (rank, step) == (1, 2): os.kill(os.getpid(), signal.SIGKILL)"
        self.record(*self.job(after=kill)[0], status=1)
        out, errors = self.call(self.trace, "ranks", flags=["--json"])
        killed = json.loads(out)["ranks"][1]
        self.assertEqual((killed["state"], killed["last_run"]), ("unfinished", 2))
        self.assertRegex(errors, r"1 has no end")

    def test_a_gradient_that_is_changed_after_the_all_reduce_shows_as_drift(self):
        self.record(*self.job(after="if (rank, step) == (1, 2): model.module.bias.grad.mul_(0.5)")[0])
        self.assertEqual(
            self.answer(self.trace, "ranks")["drift"], {"name": "bias", "run": 2, "reference": 0, "ranks": [1]}
        )

    def record_on_two_nodes(self, folders):
        nodes = self.job(before="if (rank, step) == (1, 2): x = -x", nodes=2)
        for process in [self.start_recording(*words, trace=trace) for words, trace in zip(nodes, folders, strict=True)]:
            self.finish(process, status=1)

    def test_two_launchers_write_to_one_folder(self):
        self.record_on_two_nodes([self.fresh()] * 2)
        self.assert_blames("negative", rank=1, run=2)

    def test_the_folders_of_two_launchers_open_together_and_one_alone_blames_nobody(self):
        (parent := self.fresh()).mkdir()
        self.record_on_two_nodes([parent / "node0", parent / "node1"])
        self.trace = parent
        self.assert_blames("negative", rank=1, run=2)
        out, errors = self.call(parent / "node0", "why")
        self.assertIn("nothing is here of rank 1", errors)
        self.assertIn("rank 1", out)
        self.assertNotIn("rank 0 began it", out)
