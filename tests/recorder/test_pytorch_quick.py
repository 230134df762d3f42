"""The shortcuts that most ops take must change nothing, in the trace or in the program."""

import inspect
from unittest import mock

import torch
from tensordbg.pytorch import ops
from tensordbg.pytorch.quick import QuickPath
from tensordbg.trace import Trace
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from training import TorchCase, around, batches, train


def attend(x):
    scores = nn.functional.layer_norm(x, x.shape[-1:]) @ x.T
    return scores.masked_fill(torch.ones(6, 6).triu(1) > 0, -torch.inf).softmax(-1) @ x


def program():
    for foreach in False, True:
        model = around(attend)
        train(model, batches(2), torch.optim.AdamW(model.parameters(), foreach=foreach))
    x = torch.rand(3, 3)
    torch.linalg.slogdet(x * 0)  # the second output alone is bad
    torch._foreach_log_([x.clone(), x * 0, torch.ones(0), x.clone()])
    torch.cat([x] * 5000)  # more inputs than the library takes
    for mask in x > 0.5, x > 2:
        x.masked_fill(mask, -torch.inf).masked_fill(~mask, -torch.inf)
    x.numpy()[0, 0] = torch.nan
    x.masked_fill(x > 0.5, -torch.inf)


def is_called_by_binding(func):
    """Any other op is called through the dispatcher, at once or from a function in Python."""
    call = ops.Op(func).call
    return call is not func._op and not inspect.isfunction(call)


class Overloads(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.calls.append((func, args, kwargs))
        return func(*args, **kwargs)


class Shortcuts(TorchCase):
    def datums(self):
        """Of each op's output, without its time."""
        written, seal = [], Trace._seal_block

        def collect(trace):
            written.extend(record[:10] + record[18:] for record in trace._records)
            seal(trace)

        torch.manual_seed(0)
        with mock.patch.object(Trace, "_seal_block", collect), self.recording():
            program()
        return written

    def test_the_quick_path_writes_the_bytes_of_the_general_one(self):
        with mock.patch.object(Trace, "add_plain", autospec=True, side_effect=Trace.add_plain) as add_plain:
            quick = self.datums()
        self.assertGreater(add_plain.call_count, len(quick) * 0.8)
        with mock.patch.multiple(QuickPath, inputs=lambda *_: None, record_mask=lambda *_: False):
            for position, pair in enumerate(zip(quick, self.datums(), strict=True)):
                self.assertEqual(*pair, position)

    def test_a_binding_leads_to_its_own_overload_with_the_same_arguments(self):
        with Overloads() as first:
            program()
            x = torch.rand(2, 2, 2)
            (x @ x + 1).transpose(0, 1).clone().sum((0, 1), keepdim=True, dtype=torch.float64)
            torch.div(2, x.sum(None).view(()).sum([]))
        bound = [call for call in first.calls if is_called_by_binding(call[0])]
        self.assertCountEqual({str(func).removeprefix("aten.") for func, _, _ in bound}, ops._BOUND)
        for func, args, kwargs in bound:
            with torch.no_grad(), Overloads() as second:
                ops.Op(func).call(*args, **kwargs)
            self.assertEqual(repr(second.calls[0]), repr((func, args, kwargs)))
