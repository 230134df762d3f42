"""Compare tensordbg with NumPy on random expressions, slices and printed layouts.

Needs NumPy 2.5 or later. The same seed gives the same cases. Exits with 1 if any case disagrees.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from expressions import DTYPES, Expressions, random_slice

LINES_BEFORE_VALUES = 4
COMMANDS_IN_ONE_RUN = 200


def answers(binary: str, path: Path, commands: list[str]) -> Iterator[dict | str]:
    """The JSON answer to each command, or its error message. An error ends a run, so the rest start another."""
    while commands:
        batch = commands[:COMMANDS_IN_ONE_RUN]
        arguments = [word for command in batch for word in ("-c", command)]
        done = subprocess.run([binary, "--json", *arguments, path], capture_output=True, text=True, timeout=120)
        lines = done.stdout.splitlines()
        if done.returncode != (0 if len(lines) == len(batch) else 2):
            sys.exit(f"status {done.returncode} near {batch[min(len(lines), len(batch) - 1)]}\n{done.stderr}")
        yield from map(json.loads, lines)
        if done.returncode:
            yield done.stderr.strip()
        commands = commands[len(lines) + bool(done.returncode) :]


def decode(answer: dict) -> np.ndarray:
    dtype = np.dtype(answer["dtype"])
    values = answer["values"]
    if dtype.kind == "c":
        values = [complex(float(real), float(imaginary)) for real, imaginary in values]
    elif dtype.kind == "f":
        values = [float(value) for value in values]
    return np.array(values, dtype).reshape(answer["shape"])


def disagreement(expected: np.ndarray | None, answer: dict | str, roundings: int) -> str | None:
    """`expected` is None where NumPy raises. Floats may be so many `roundings` apart, of 1 or of themselves."""
    if expected is None or isinstance(answer, str):
        agree = expected is None and isinstance(answer, str)
        return None if agree else f"expected {'an error' if expected is None else repr(expected)}, got {answer}"
    got = decode(answer)
    if got.dtype != expected.dtype or got.shape != expected.shape:
        return f"expected {expected.dtype} {expected.shape}, got {got.dtype} {got.shape}"
    if got.dtype.kind in "fc":
        tolerance = roundings * float(np.finfo(got.dtype).eps)
        agree = np.allclose(got, expected, tolerance, tolerance, equal_nan=True)
    else:
        agree = np.array_equal(got, expected)
    return None if agree else f"expected {expected!r}, got {got!r}"


def by_numpy(expression: str, arrays: dict[str, np.ndarray]) -> np.ndarray | None:
    try:
        return np.asarray(eval(expression, {"np": np} | arrays))
    except (ValueError, TypeError, IndexError, OverflowError):
        return None


def check_expressions(binary: str, path: Path, rng: random.Random, cases: int) -> Iterator[str]:
    maker = Expressions(rng)
    np.savez(path, **maker.arrays)
    expressions = [maker.any() for _ in range(cases)]
    commands = ['eval "{}"'.format(re.sub(r"\bt\d+\b", r"`\g<0>`", text)) for text in expressions]
    for text, answer in zip(expressions, answers(binary, path, commands), strict=True):
        if fault := disagreement(by_numpy(text, maker.arrays), answer, roundings=32):
            inputs = "".join(f"\n  {name} = {maker.arrays[name]!r}" for name in set(re.findall(r"\bt\d+\b", text)))
            yield f"eval {text}: {fault}{inputs}"


def check_slices(binary: str, path: Path, rng: random.Random, cases: int) -> Iterator[str]:
    arrays = {}
    for number in range(20):
        shape = [rng.randint(0 if number % 5 == 0 else 1, 6) for _ in range(rng.randint(1, 4))]
        ramp = np.arange(np.prod(shape)).reshape(shape).astype(rng.choice(DTYPES))
        arrays[f"t{number}"] = np.asfortranarray(ramp) if number % 3 == 0 else ramp
    np.savez(path, **arrays)
    slices = [name + random_slice(rng, arrays[name].shape) for name in rng.choices(list(arrays), k=cases)]
    for text, answer in zip(slices, answers(binary, path, [f'pt "{text}"' for text in slices]), strict=True):
        if fault := disagreement(by_numpy(text, arrays), answer, roundings=0):
            yield f"pt {text}, of shape {arrays[text.partition('[')[0]].shape}: {fault}"


def array_to_print(rng: random.Random) -> np.ndarray:
    source = np.random.default_rng(rng.getrandbits(32))
    longest = rng.choice([3, 8, 20, 60, 2500])
    shape = [rng.randint(1, longest) for _ in range(rng.randint(0, {3: 5, 8: 4, 20: 3, 60: 2, 2500: 1}[longest]))]
    if shape and rng.random() < 0.03:
        shape[rng.randrange(len(shape))] = 0
    dtype = np.dtype(rng.choice(DTYPES + ["float16", "float32", "float64"] * 3))
    if dtype.kind == "b":
        return np.asarray(source.random(shape) < rng.choice([0.5, 1]))
    if dtype.kind in "iu":
        return np.asarray(source.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)) >> (
            rng.randrange(8 * dtype.itemsize)
        )

    def reals() -> np.ndarray:
        scale = 10.0 ** rng.choice([0, 0, 0, 1, 2, 3, -2, -4, 5, 7, 8, 16, -30, 120])
        values = source.standard_normal(shape) * scale * 10.0 ** (source.uniform(-1, 1, shape) * rng.choice([0, 0, 3]))
        values = np.round(values, rng.choice([0, 1, 3, 150, 150]))
        special = source.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], shape)
        return np.where(source.random(shape) < rng.choice([0, 0, 0.2, 1]), special, values)

    array = reals().astype(dtype)
    if dtype.kind == "c":
        array.imag = reals()
    return array


def check_layouts(binary: str, path: Path, rng: random.Random, cases: int) -> Iterator[str]:
    for _ in range(cases):
        array, width, whole = np.asarray(array_to_print(rng)), rng.randint(40, 200), rng.random() < 0.3
        np.savez(path, a=array)
        command = "pt -a a" if whole else "pt a"
        done = subprocess.run(
            [binary, "--width", str(width), "-c", command, path], capture_output=True, text=True, timeout=120
        )
        with np.printoptions(linewidth=width, threshold=array.size if whole else 2000):
            expected = repr(array).splitlines()
        got = done.stdout.splitlines()[LINES_BEFORE_VALUES:]
        if done.returncode or got != expected:
            row = next(i for i in range(len(expected) + 1) if expected[i : i + 1] != got[i : i + 1] or not expected[i:])
            yield (
                f"{command} of {array.dtype} {array.shape} at width {width}, line {row}: {done.stderr}"
                f"\n  expected {expected[row : row + 1]}\n  got      {got[row : row + 1]}"
            )


def main() -> int:
    checks = {"expressions": (check_expressions, 1), "slices": (check_slices, 4), "layouts": (check_layouts, 8)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=4000, help="expressions; the other kinds get a share of that")
    parser.add_argument("--only", choices=checks)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        for kind in [options.only] if options.only else checks:
            check, divisor = checks[kind]
            cases = max(options.cases // divisor, 1)
            faults = list(check(options.binary, Path(folder) / "arrays.npz", random.Random(options.seed), cases))
            for fault in faults[:10]:
                print(fault)
            print(f"{kind}: {cases - len(faults)} of {cases} agree (seed {options.seed})")
            failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
