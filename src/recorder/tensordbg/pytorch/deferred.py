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
from tensordbg.pytorch.device import Reading, health_from, measures_from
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
        garbage = writers[0].garbage if len(writers) == 1 else None
        is_whole = len(writers) == 1 and writers[0].layout.span == layout_of(tensor).span and garbage is None
        is_shared = tensor.is_cpu and not tensor.untyped_storage().resizable()
        is_float = layout_of(tensor).is_float
        health = queue.health(tensor) if is_float and (is_shared or not is_whole) else None
        extremes = queue.extremes(tensor) if is_float and not health else None
        changed = None
        if isinstance(garbage, Tensor) and (now := self.sample(tensor)).shape == garbage.shape:
            changed = queue.read((now != garbage).any())

        def resolve() -> None:
            operand.health = health_from(health.numbers) if health else writers[0].health
            for number in extremes.numbers if extremes else ():
                operand.health |= fmt.health_of(number)
            is_worse = writers[0].garbage is None and operand.health & ~operand.health_of_writers()
            if is_worse or (changed and changed.numbers[0]):
                operand.writers = []  # a kernel that is no op wrote there
            elif changed and reader and is_float:
                recorder.warn_of_garbage(writers[0], reader)

        queue.waiting.append(resolve)
        queue.note_stream(tensor)
        operand.values = queue.copy(tensor) if _is_small(tensor) and not operand.overwritten else None
        if operand.values is None and not operand.overwritten:
            self._large[operand] = tensor

    def _probe(self, operands: Sequence[Operand], output: Tensor, traits: Traits) -> tuple[Reading, list[int]]:
        """The first NaN or else infinity: its position, then the output and some operands, by position, there."""
        arrays = self.recorder.arrays
        reals = self.queue.reals(output).reshape(-1)
        flat = (reals.isnan().to(torch.uint8) + ~reals.isfinite()).argmax()
        index = tuple(evidence.unravel(flat[None], output.shape))  # torch.unravel_index would wait for the device
        numbers, positions = [flat, reals[flat[None]]], []
        for position, operand in enumerate(operands):
            values = self._large.get(operand, operand.values)
            values = arrays.broadcast(values, output.shape) if values is not None and traits.elementwise else None
            if values is not None and values.device == output.device and values.element_size() > 1:
                numbers.append(arrays.reals(values[index]))
                positions.append(position)
        return self.queue.read(*numbers), positions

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
        reading = self.queue.measure(tensor)
        values = self.queue.copy(tensor) if _is_small(tensor) else None
        probe = self._probe(operands, tensor, traits) if values is None and layout.is_float else None
        datum = recorder.trace.reserve(site, slot, layout, tensor.storage_offset())

        def resolve() -> None:
            summary = recorder.summariser.encode(layout, measures_from(reading))
            if probe and summary[fmt.HEALTH_AT]:
                (flat, output, *found), positions = probe[0].numbers, probe[1]
                for position, number in zip(positions, found):
                    operands[position].at_first_bad = number
            judged = recorder.complete(site, traits, operands, datum, summary, values, flags, more_inputs)
            if probe and judged & (fmt.MAKES_NAN | fmt.MAKES_INF) and not judged & fmt.CONSTANT:
                inputs = [o.at_first_bad if o.number is None else o.number for o in operands]
                evidence.add_element(recorder.trace, datum, int(flat), output, inputs)

        self.queue.waiting.append(resolve)
        return datum
