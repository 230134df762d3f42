"""Random graphs over 2x3 tensors whose values are really computed, so each dump is one that TensorFlow could write."""

import math
import operator
import struct
from collections.abc import Callable, Container, Sequence
from random import Random
from typing import Any

from writer import Run

SHAPE = [2, 3]
SIZE = 6
INF = math.inf


def to_float32(value: float) -> float:
    return math.copysign(INF, value) if abs(value) > 3.4e38 else struct.unpack("f", struct.pack("f", value))[0]


def divide(x: float, y: float) -> float:
    return x / y if y else x * math.copysign(INF, y)


def exp(x: float) -> float:
    return INF if x > 700 else math.exp(x)


def softmax(values: Sequence[float]) -> list[float]:
    out = []
    for row in (values[:3], values[3:]):
        powers = [exp(value - max(row)) for value in row]
        out += [divide(power, sum(powers)) for power in powers]
    return out


ELEMENTWISE: dict[str, Callable[..., float]] = {
    "AddV2": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "RealDiv": divide,
    "Neg": operator.neg,
    "Identity": lambda x: x,
    "Tanh": math.tanh,
    "Exp": exp,
    "Log": lambda x: math.log(x) if x > 0 else -INF if x == 0 else math.nan,
    "Sqrt": lambda x: math.sqrt(x) if x >= 0 else math.nan,
    "SelectV2": lambda condition, x, y: x if condition else y,
    "ZerosLike": lambda x: 0.0,
}


class Model:
    def __init__(self, random: Random, devices: int = 1) -> None:
        self.random, self.devices, self.run = random, devices, Run()
        self.values: dict[str, Sequence[float]] = {}
        self.ops: dict[str, str] = {}
        self.inputs: dict[str, Sequence[str]] = {}
        self.places: dict[str, int] = {}
        self.copies: dict[tuple[str, int], str] = {}
        self.fetched: set[str] = set()

    def add(self, op: str, inputs: Sequence[str], values: Sequence[Any], dtype: str = "float32") -> str:
        name = f"s{self.random.randrange(3)}/n_{len(self.values)}"
        device = self.random.randrange(self.devices)
        sources = [self.name_on(source, device) for source in inputs]
        self.run.node(name, op, sources, values, shape=SHAPE, dtype=dtype, device=device)
        self.values[name], self.ops[name], self.inputs[name], self.places[name] = values, op, inputs, device
        return name

    def name_on(self, name: str, device: int) -> str:
        if self.places[name] != device and (name, device) not in self.copies:
            self.copies[name, device] = self.run.send(name, self.places[name], device)
        return self.copies.get((name, device), name)

    def constant(self, special: float = 0.0, at: Container[int] = ()) -> str:
        values = [special if i in at else to_float32(self.random.uniform(0.5, 2)) for i in range(SIZE)]
        return self.add(self.random.choice(["Const", "_Arg"]), [], values)

    def apply(self, op: str, *inputs: str) -> str:
        operands = [self.values[name] for name in inputs]
        values = softmax(*operands) if op == "Softmax" else map(ELEMENTWISE[op], *operands)
        return self.add(op, inputs, [to_float32(value) for value in values])

    def guard(self, risky: str, fallback: str) -> str:
        condition = self.add("Const", [], [math.isfinite(value) for value in self.values[risky]], "bool")
        return self.apply("SelectV2", condition, risky, fallback)

    def fetch(self, name: str) -> None:
        self.fetched.add(name)
        self.run.fetch(name, self.places[name])

    def is_bad(self, name: str) -> bool:
        return not all(map(math.isfinite, self.values[name]))

    def consumers(self, name: str) -> list[str]:
        return [other for other, inputs in self.inputs.items() if name in inputs]

    def does_harm(self, name: str) -> bool:
        """Whether this tensor's bad values end in any way but those that are proven harmless."""
        droppers = ("SelectV2", "Softmax", "Exp", "ZerosLike")
        consumers = self.consumers(name)
        absorbed = any(not self.is_bad(other) and self.ops[other] not in droppers for other in consumers)
        return self.is_bad(name) and (name in self.fetched or not consumers or absorbed)

    def leads_to_harm(self, name: str) -> bool:
        return self.is_bad(name) and (self.does_harm(name) or any(map(self.leads_to_harm, self.consumers(name))))
