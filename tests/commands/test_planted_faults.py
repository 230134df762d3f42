"""Seeded random graphs with shuffled clocks. SEEDS sets how many."""

import os
import random
from typing import Any

from harness import Case, names
from models import INF, SIZE, Model

SEEDS = range(int(os.environ.get("SEEDS", 40)))


def grow(model: Model, pool: list[str], harmless: list[str]) -> None:
    """Add a finite tensor to the pool, perhaps by way of bad values that are dropped."""
    pick, a, b = model.random, model.random.choice(pool), model.random.choice(pool)
    kind = pick.choice(["plain", "plain", "mask", "guard", "shape"])
    if kind == "plain":
        pool.append(model.apply("Tanh", model.apply(pick.choice(["AddV2", "Sub", "Mul"]), a, b)))
    elif kind == "mask":
        harmless.append(model.constant(-INF, [pick.randrange(3), 3 + pick.randrange(3)]))
        pool.append(model.apply(pick.choice(["Softmax", "Exp"]), model.apply("AddV2", a, harmless[-1])))
    else:
        harmless.append(model.apply("Log", model.constant(pick.choice([0.0, -1.0]), [pick.randrange(SIZE)])))
        risky = model.apply("AddV2", harmless[-1], a)
        pool.append(model.guard(risky, b) if kind == "guard" else model.apply("ZerosLike", risky))


def plant(model: Model, pool: list[str]) -> tuple[str, int, str]:
    """Return the op at fault, the flat index of its first bad value, and words from its cause."""
    at, kind = model.random.randrange(SIZE), model.random.randrange(5)
    if kind == 0:
        return model.apply("Log", model.constant(0.0, [at])), at, "log of 0"
    if kind == 1:
        return model.apply("Sqrt", model.constant(-2.0, [at])), at, "sqrt of a negative"
    if kind == 2:
        return model.apply("RealDiv", model.constant(0.0, [at]), model.constant(0.0, [at])), at, "0/0"
    if kind == 3:
        return model.apply("Exp", model.constant(100.0, [at])), at, "exp past the range of float32"
    row = at // 3 * 3
    masked = model.apply("AddV2", model.random.choice(pool), model.constant(-INF, range(row, row + 3)))
    return model.apply("Softmax", masked), row, "masked whole"


def spread(model: Model, pool: list[str], tensor: str) -> None:
    for _ in range(model.random.randrange(5)):
        tensor = model.apply(model.random.choice(["AddV2", "Sub"]), tensor, model.random.choice(pool))
    model.fetch(model.apply("RealDiv", model.constant(), tensor) if model.random.random() < 0.3 else tensor)


def tangle(model: Model) -> None:
    """Anything may consume anything, bad or not."""
    pick = model.random
    pool = [model.constant(), model.constant(-INF, pick.sample(range(SIZE), pick.randint(1, 4)))]
    pool.append(model.apply("Log", model.constant(pick.choice([0.0, 1.0, -1.0]), [pick.randrange(SIZE)])))
    for _ in range(pick.randint(2, 8)):
        op = pick.choice(["AddV2", "AddV2", "Mul", "RealDiv", "Softmax", "Softmax", "Exp", "Identity", "Tanh"])
        pool.append(model.apply(op, *pick.choices(pool, k=2 if op in ("AddV2", "Mul", "RealDiv") else 1)))
    for name in pool:
        if not model.consumers(name):
            model.fetch(model.guard(name, pool[0]) if pick.random() < 0.85 else name)


class PlantedFaults(Case):
    def judge(self, model: Model, status: int | None, **options: Any) -> list[Any]:
        return self.answers(self.write(model.run, shuffle=model.random, **options), "why", "check", status=status)

    def assert_follows_edges(self, model: Model, path: list[Any]) -> None:
        nodes = [tensor["node"] for tensor in path]
        for before, after in zip(nodes, nodes[1:], strict=False):
            self.assertIn(before, model.inputs[after])

    def test_the_fault_is_found_among_masks_and_guards(self) -> None:
        for seed in SEEDS:
            with self.subTest(seed=seed):
                model = Model(random.Random(seed), devices=1 + seed % 3)
                pool, summaries = [model.constant()], seed % 4 == 3
                harmless: list[str] = []
                for _ in range(model.random.randint(2, 12)):
                    grow(model, pool, harmless)
                fault, at, cause = plant(model, pool)
                for _ in range(model.random.randrange(4)):
                    grow(model, pool, harmless)
                spread(model, pool, fault)
                why, check = self.judge(model, 1, summaries=summaries)
                self.assertEqual([why["origin"]["node"], why["path"][0]["node"]], [fault, fault])
                self.assertCountEqual(names(why["harmless"]), [f"{name}:0" for name in harmless])
                self.assertIn(cause, why["evidence"]["cause"])
                self.assertEqual(why["evidence"]["index"], None if summaries else list(divmod(at, 3)))
                self.assert_follows_edges(model, why["path"])
                self.assertTrue(model.does_harm(why["path"][-1]["node"]))
                self.assertEqual(check["bad"], sum(map(model.is_bad, model.values)))

    def test_masks_and_guards_alone_pass(self) -> None:
        for seed in SEEDS[::3]:
            with self.subTest(seed=seed):
                model = Model(random.Random(seed), devices=1 + seed % 2)
                pool = [model.constant()]
                harmless: list[str] = []
                for _ in range(12):
                    grow(model, pool, harmless)
                model.fetch(pool[-1])
                why, _ = self.judge(model, 0)
                self.assertIsNone(why["origin"])
                self.assertCountEqual(names(why["harmless"]), [f"{name}:0" for name in harmless])

    def test_check_fails_exactly_when_some_bad_value_does_harm(self) -> None:
        for seed in SEEDS:
            with self.subTest(seed=seed):
                model = Model(random.Random(seed), devices=1 + seed % 2)
                tangle(model)
                harmful = any(map(model.does_harm, model.values))
                why, _ = self.judge(model, int(harmful))
                self.assertEqual(bool(why["origin"]), harmful)
                self.assertTrue(not harmful or model.leads_to_harm(why["origin"]["node"]))
                self.assert_follows_edges(model, why["path"])
                self.assertFalse(any(model.leads_to_harm(tensor["node"]) for tensor in why["harmless"]))
