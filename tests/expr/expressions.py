"""Random expressions for differential.py, over arrays named t0, t1, ...

Only the outermost function of an expression may round differently from NumPy's. All inside it is exact, so no
comparison or cast can turn a last digit into a different answer. The cases avoid what docs/eval.md lists as different.
"""

import random

import numpy as np

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64", "complex128"]
SHAPES = [(), (4,), (4,), (3, 1), (3, 4), (3, 4), (4, 3), (2, 3, 4), (2, 1, 4), (0, 4)]

EXACT_UNARY = (
    "abs negative sign square floor ceil trunc rint isnan isinf isfinite isposinf isneginf logical_not".split()
)
EXACT_BINARY = "maximum minimum fmax fmin fmod logical_and logical_or logical_xor isclose".split()
MATHS = (
    "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh "
    "arctanh fabs"
).split()
EXACT_REDUCTIONS = "min max nanmin nanmax ptp any all count_nonzero".split()
SUMS = "sum nansum mean nanmean std nanstd var nanvar".split()


def random_range(rng: random.Random, length: int) -> str:
    start, stop = (rng.choice(["", "", rng.randint(-length - 2, length + 2)]) for _ in range(2))
    return f"{start}:{stop}{rng.choice(['', '', ':', ':2', ':-1', ':-2', ':7'])}"


def random_slice(rng: random.Random, shape: tuple[int, ...], picking: bool = False) -> str:
    """Now and then an index is out of range. With `picking` it may have lists of integers and masks."""
    parts = []
    for length in shape[: rng.randint(1, max(len(shape), 1))]:
        choices = [random_range(rng, length)] * 2 + [rng.randint(-length, length - (length and rng.random() < 0.9))]
        if picking and length:
            pair = [rng.randrange(-length, length) for _ in range(2)]
            choices += [pair, pair, [pair[:1], pair[1:]], [rng.random() < 0.5 for _ in range(length)]]
        parts.append(str(rng.choice(choices)))
    for extra in ("...", "None"):
        if rng.random() < 0.25 or not parts:
            parts.insert(rng.randint(0, len(parts)), extra)
    return f"[{', '.join(parts)}]"


class Expressions:
    def __init__(self, rng: random.Random):
        self.rng = rng
        self.arrays = {}
        for dtype in DTYPES + ["float32", "float64"]:
            for shape in SHAPES:
                self.arrays[f"t{len(self.arrays)}"] = self.array(np.dtype(dtype), shape)
        self.reals = [name for name, array in self.arrays.items() if array.dtype.kind != "c"]
        self.complexes = [name for name in self.arrays if name not in self.reals]

    def array(self, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
        source = np.random.default_rng(self.rng.getrandbits(32))
        values = source.integers(0 if dtype.kind == "u" else -12, 13, shape)
        if dtype.kind == "b":
            values = values > 0
        elif dtype.kind == "c":
            values = (values + 1j * source.integers(1, 9, shape) * source.choice([-1, 1], shape)) / 4
        elif dtype.kind == "f":
            special = source.choice([np.nan, np.inf, -np.inf], shape)
            values = np.where(source.random(shape) < self.rng.choice([0, 0, 0.2]), special, values / 4)
        return np.array(values, dtype, order=self.rng.choice("CCF"))

    def value(self, text: str) -> np.ndarray:
        return np.asarray(eval(text, {"np": np} | self.arrays))

    def axis(self, x: str, several: bool = True, keepdims: bool = True) -> str:
        rank = self.value(x).ndim
        choices = [None] + [self.rng.randrange(-rank, rank) for _ in range(2 if rank else 0)]
        if several and rank:
            choices.append(tuple(self.rng.sample(range(rank), self.rng.randint(1, rank))))
        return f"axis={self.rng.choice(choices)}" + (self.rng.choice(["", ", keepdims=True"]) if keepdims else "")

    def exact_step(self, depth: int) -> str:
        """One exact operation on valid operands. It may be invalid itself."""
        pick, x = self.rng.choice, self.exact(depth - 1)
        array = self.value(x)
        y = pick([self.exact(depth - 1), self.exact(0), pick(["2", "3", "-1", "0", "1.5", "-0.25", "True", "300"])])
        left, right = pick([(x, y), (y, x)])
        order = tuple(self.rng.sample(range(array.ndim), array.ndim))
        forms = [
            f"({left} {pick('+ - * / // % & | ^ << >> < <= > >= == !='.split())} {right})",
            f"({left} {pick('+-*<')} {right})",
            f"({pick('-~')}{x})",
            f"np.{pick(EXACT_UNARY)}({x})",
            f"np.{pick(EXACT_BINARY)}({x}, {self.exact(0)})",
            f"np.where({self.exact(0)} > 0, {left}, {right})",
            f"np.clip({x}, {pick(['None', '-1', '0', '0.5'])}, {pick(['1', '2.5', '300'])})",
            f"np.nan_to_num({x}, nan=1, posinf=2, neginf=-2)",
            f"{x}.astype('{pick(['bool', 'float16', 'float32'] if array.dtype.kind == 'f' else DTYPES[:-2])}')",
            x + random_slice(self.rng, array.shape),
            f"{x}[{x} > 0]",
            pick([f"{x}.T", f"{x}.transpose({order})", f"{x}.ravel()", f"{x}.reshape(2, -1)", f"np.squeeze({x})"]),
            pick([f"np.expand_dims({x}, -1)", f"np.flip({x})", f"np.stack([{x}, {x} * 2], axis=-1)"]),
            f"np.{pick(EXACT_REDUCTIONS)}({x}, {self.axis(x)})",
            f"{x}.{pick(['argmin', 'argmax'])}({self.axis(x, several=False)})",
            pick([f"np.unique({x})", f"np.argwhere({x})", f"np.flatnonzero({x})", f"np.allclose({x}, {y})"]),
        ]
        if array.ndim:
            forms += [
                x + random_slice(self.rng, array.shape, picking=True),
                f"np.sort({x}, {self.axis(x, several=False, keepdims=False)})",
                pick([f"np.diff({x})", f"np.swapaxes({x}, 0, -1)", f"np.concatenate([{x}, {x}[..., :1]], -1)"]),
            ]
        return pick(forms)

    def exact(self, depth: int) -> str:
        """A valid expression whose value is a real array. The sign of a zero is NumPy's whim, so none is negative."""
        for _ in range(20 if depth > 0 else 0):
            text = self.exact_step(depth)
            try:
                value = self.value(text)
            except (ValueError, TypeError, IndexError, OverflowError):
                continue
            whimsical = value.dtype.kind == "f" and np.any(np.signbit(value) & (value == 0))
            if not whimsical and "allclose" not in text:
                return text
        return self.rng.choice(self.reals)

    def modest(self, finite: bool = False) -> str:
        """An expression without large values, whose sums lose nothing much to cancellation."""
        while True:
            text = self.exact(self.rng.randint(0, 2))
            value = self.value(text).astype(float)
            if not np.any(np.isinf(value) & finite) and not np.any(np.isfinite(value) & (np.abs(value) > 12)):
                return text

    def rounded(self) -> str:
        pick, x, finite = self.rng.choice, self.modest(), self.modest(finite=True)
        forms = [
            f"np.{pick(MATHS)}({x})",
            f"np.{pick(['arctan2', 'hypot', 'logaddexp', 'copysign'])}({x}, {self.modest()})",
            f"np.abs({x}) ** {pick(['3', '0.5', '-1', '-1.5', self.exact(0)])}",
            f"np.{pick(SUMS)}({x}, {self.axis(x)})",
            f"np.{pick(['std', 'nanvar'])}({x}, ddof=1, {self.axis(x)})",
            f"np.{pick(['prod', 'nanprod'])}(np.clip({x}, -1, 1.25), {self.axis(x)})",
            f"np.{pick(['cumsum', 'nancumsum'])}({x}, {self.axis(x, several=False, keepdims=False)})",
            f"np.linalg.norm({x}, {self.axis(x, several=False)})",
            pick([f"{x} @ {self.modest()}", f"{x} @ {x}.T", f"np.outer({x}, {x})"]),
            f"np.dot({finite}, {self.modest(finite=True)})",  # BLAS makes 0 of NaN times a scalar 0
            f"np.round({x}.astype('float64') / 7, {pick([-1, 0, 2])})",
        ]
        if self.value(finite).size:
            numbers = f"({finite} * 1)"
            forms += [
                f"np.{pick(['median', 'nanmedian'])}({finite}, {self.axis(finite)})",
                f"np.percentile({numbers}, {pick(['30', '99.5', '[0., 25., 100.]'])}, {self.axis(finite)})",
                f"np.{pick(['nanargmin', 'nanargmax'])}({finite}, {self.axis(finite, several=False)})",
            ]
        return pick(forms)

    def complex(self) -> str:
        pick = self.rng.choice
        z, other = pick(self.complexes), pick([pick(self.complexes), "2", "0.5", "(1 - 2j)"])
        return pick(
            [
                f"{z} {pick('+ - * / == !='.split())} {other}",
                f"{self.modest(finite=True)} + {pick([z, '1j'])}",
                f"np.{pick('abs angle conj real imag sqrt exp log tanh square sign isnan'.split())}({z})",
                f"np.{pick(['sum', 'var', 'any'])}({z}, {self.axis(z)})",
                pick([f"{z} ** 2", f"{z} @ {z}.T", f"np.linalg.norm({z})", f"np.cumsum({z})"]),
            ]
        )

    def any(self) -> str:
        kind = self.rng.random()
        return (
            self.exact_step(self.rng.randint(1, 3)) if kind < 0.6 else self.rounded() if kind < 0.9 else self.complex()
        )
