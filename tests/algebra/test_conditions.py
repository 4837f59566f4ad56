import pickle
import random
from itertools import product
from math import prod

import pytest
from flint import fmpq

from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.regions.conditions import COMPARISONS, Condition
from cisexact.algebra.regions.ranges import parse_range
from cisexact.algebra.regions.region import Region

p, q = variable("p"), variable("q")
UNIT = {"p": parse_range("[0, 1]"), "q": parse_range("(0, 1)")}


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ([(p * (1 - p), ">"), (1 - p - q, ">"), (2 - 2 * p - 2 * q, ">=")], ("0 < p < 1", "0 < q < 1", "p + q < 1")),
        ([((1 - p * q) / q, ">"), (p**2 - p + 1, "!=")], ("0 <= p <= 1", "0 < q < 1")),
        ([((2 * p - 1) * q, ">=")], ("1/2 <= p <= 1", "0 < q < 1")),
        ([(1 / p, ">="), ((2 * q - 1) ** 2, ">")], ("0 < p <= 1", "0 < q < 1", "2*q != 1")),
        ([(p * (2 * q - 1), ">="), (p, "!=")], ("0 < p <= 1", "1/2 <= q < 1")),
    ],
)
def test_descriptions(conditions, expected):
    region = Region(UNIT).where(*(Condition(*pair) for pair in conditions))
    assert region.describe() == expected
    assert {pickle.loads(pickle.dumps(region))} == {region}


@pytest.mark.parametrize("values", [[fmpq(0)], [p - 1], [-p * q], [p - q, q - p], [3 * p - 2, 1 - 2 * p]])
def test_empty(values):
    assert Region(UNIT).where(*(Condition(value, ">") for value in values)) is None


def holds(condition, point):
    try:
        value = condition.value if isinstance(condition.value, fmpq) else condition.value.at(point)
    except ZeroDivisionError:
        return False
    return COMPARISONS[condition.relation](value, 0)


def test_the_set_of_points_is_unchanged():
    rng = random.Random(1)
    factors = [p, q, 1 - p, q - 1, 2 * p - 1, p - q, 1 - p - q, 1 - p * q, p**2 + q**2, p + 1, fmpq(-2), p**2 - q]
    texts = ["[0, 1]", "(0, 1)", "[0, 1)", "(0, inf)", "[0, inf)", "(-inf, 1]", "(-inf, inf)", "[1, 1]", "[-1, 1/2]"]
    grid = [{"p": fmpq(a, 2), "q": fmpq(b, 2)} for a, b in product(range(-2, 4), repeat=2)]
    for _ in range(200):
        ranges = {name: parse_range(rng.choice(texts)) for name in "pq"}
        values = [prod(f ** rng.choice([1, 1, 2, -1, -2]) for f in rng.sample(factors, 3)) for _ in range(2)]
        conditions = [Condition(value, rng.choice(list(COMPARISONS))) for value in values[: rng.randint(1, 2)]]
        region = Region(ranges).where(*conditions)
        for point in grid:
            before = all(point[n] in ranges[n] for n in "pq") and all(holds(c, point) for c in conditions)
            after = region is not None and all(point[n] in region.ranges[n] for n in "pq")
            assert before == (after and all(holds(c, point) for c in region.conditions)), (conditions, ranges, point)
