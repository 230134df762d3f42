"""An op on a GPU is judged later, when its readings are fetched. By then its tensors are gone, so it takes what
judging may need while they are there: copies of small ones, and of large ones the first bad element."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from tensordbg import evidence
from tensordbg import format as fmt
from tensordbg.datum import Datum
from tensordbg.provenance import Operand, Traits
from tensordbg.pytorch.tensors import layout_of
from tensordbg.sites import Site

if TYPE_CHECKING:
    from tensordbg.pytorch.recorder import TorchRecorder

COPIED_BYTES = 64 << 10
SAMPLE_BYTES = 256


def _is_small(tensor: Tensor) -> bool:
    return tensor.untyped_storage().nbytes() <= COPIED_BYTES


class DeferredCall:
    def __init__(self, recorder: TorchRecorder) -> None:
        self.recorder, self.queue = recorder, recorder.queue
        self._large: dict[Operand, Tensor] = {}  # only until the call is finished

    @staticmethod
    def sample(tensor: Tensor) -> Tensor:
        storage = tensor.untyped_storage()
        return tensor.new_empty(0, dtype=torch.uint8).set_(storage, 0, (min(SAMPLE_BYTES, storage.nbytes()),)).clone()

    def read(self, operand: Operand, reader: Site | None) -> None:
        """`reader` is warned of if the operand is memory that nothing wrote."""
        recorder = self.recorder
        tensor, writers, queue = operand.values, operand.writers, self.queue
        garbage = writers[0].garbage if recorder.writers.whole(tensor) is writers[0] else None
        is_float = layout_of(tensor).is_float
        health = queue.health(tensor) if is_float else None  # a slice may be better than its writer, or unseen worse
        changed = None
        if isinstance(garbage, Tensor) and (now := self.sample(tensor)).shape == garbage.shape:
            changed = queue.differ(now, garbage)

        def resolve() -> None:
            operand.health = health() if health else 0
            is_worse = writers[0].garbage is None and operand.unexplained_health()
            if is_worse or (changed and changed()):
                operand.writers = []  # a kernel that is no op wrote there
            elif changed and reader and is_float:
                recorder.warn_of_garbage(writers[0], reader)

        queue.waiting.append(resolve)
        queue.note_stream(tensor)
        operand.values = queue.copy(tensor) if _is_small(tensor) and not operand.overwritten else None
        if operand.values is None and not operand.overwritten:
            self._large[operand] = tensor

    def _aligned(self, operands: Sequence[Operand], output: Tensor) -> dict[Operand, Tensor]:
        """The operands that can be had in the shape of an elementwise op's output."""
        aligned = {}
        for operand in operands:
            values = self._large.get(operand, operand.values)
            if values is not None and values.device == output.device and values.element_size() > 1:
                if (expanded := self.recorder.arrays.broadcast(values, output.shape)) is not None:
                    aligned[operand] = expanded
        return aligned

    def write(
        self,
        site: Site,
        slot: int,
        traits: Traits,
        operands: Sequence[Operand],
        tensor: Tensor,
        flags: int,
        more_inputs: bytes,
    ) -> Datum:
        recorder, layout = self.recorder, layout_of(tensor)
        measurement = self.queue.measure(tensor)
        values = self.queue.copy(tensor) if _is_small(tensor) else None
        aligned = self._aligned(operands, tensor) if values is None and traits.elementwise else {}
        probe = None
        if values is None and layout.is_float:
            probe = self.queue.probe(tensor, measurement, list(aligned.values()))
        probed = list(aligned)  # resolve() must keep no tensor alive
        datum = recorder.trace.reserve(site, slot, layout, tensor.storage_offset())

        def resolve() -> None:
            summary = recorder.summariser.encode(layout, measurement())
            if probe and summary[fmt.HEALTH_AT]:
                flat, output, *found = probe()
                for operand, number in zip(probed, found):
                    operand.at_first_bad = number
            judged = recorder.complete(site, traits, operands, datum, summary, values, flags, more_inputs)
            if probe and judged & (fmt.MAKES_NAN | fmt.MAKES_INF) and not judged & fmt.CONSTANT:
                inputs = [o.at_first_bad if o.number is None else o.number for o in operands]
                evidence.add_element(recorder.trace, datum, int(flat), output, inputs)

        self.queue.waiting.append(resolve)
        return datum
