import random

import pytest
from flint import fmpq

from cisexact.algebra.linear import solving
from cisexact.algebra.linear.solving import solve
from cisexact.algebra.numbers.exact import ONE, ZERO, total
from cisexact.algebra.numbers.rational_function import variable
from cisexact.errors import InputError, LimitError, NoAnswerError

p, q = variable("p"), variable("q")


@pytest.mark.parametrize("symbols", [(), (p, 1 - q, p / (1 + q))])
@pytest.mark.parametrize("seed", range(15))
def test_a_planted_solution_is_found(seed, symbols):
    rng, size = random.Random(seed), seed % 6
    pool = (ZERO, ZERO, ZERO, ONE, fmpq(-2, 3), *symbols)
    matrix = [[fmpq(7) if i == j else rng.choice(pool) for j in range(size)] for i in range(size)]
    rng.shuffle(matrix)
    planted = [rng.choice(pool) for _ in range(size)]
    assert solve(matrix, [total(a * x for a, x in zip(row, planted, strict=True)) for row in matrix]) == planted


def test_a_solution_with_a_denominator():
    assert solve([[p, ONE], [ONE, q]], [ONE, ZERO]) == [q / (p * q - 1), 1 / (1 - p * q)]


@pytest.mark.parametrize("x", [fmpq(3), p])
def test_singular(x):
    with pytest.raises(NoAnswerError, match="singular"):
        solve([[x, ONE], [x * x, x]], [ONE, ONE])


def test_shape_and_limits(monkeypatch):
    with pytest.raises(InputError, match="2 rows of 2"):
        solve([[ONE, ONE]], [ONE, ONE])
    with pytest.raises(LimitError, match="1,001 unknowns"):
        solve([[ONE] * 1001] * 1001, [ONE] * 1001)
    with pytest.raises(LimitError, match="101 unknowns"):
        solve([[p] * 101] * 101, [ONE] * 101)
    monkeypatch.setattr(solving, "_TERM_PRODUCTS_AT_ONCE", 1e-7)
    with pytest.raises(LimitError, match="with parameters would need"):
        solve([[p, ONE], [ONE, q]], [ONE, ONE])
