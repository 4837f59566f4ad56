"""Sparse vectors and matrices against plain lists of fractions, on each of their routes."""

import random

import pytest
from flint import arb, fmpq, fmpq_mat, fmpz

from cisexact.algebra.linear.ball_powers import by_squaring, by_stepping
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.linear.sparse import BALLS, EXACT, Vector
from cisexact.algebra.numbers.precision import working_precision

SIZE = 9


def drawn(rng, height, share, largest):
    """A matrix, and its rows without their zeros."""
    entries = [
        [fmpq(rng.randint(-9, 9), rng.randint(1, largest)) * (rng.random() < share) for _ in range(SIZE)]
        for _ in range(height)
    ]
    return fmpq_mat(entries), {i: {j: x for j, x in enumerate(row) if x} for i, row in enumerate(entries) if any(row)}


@pytest.mark.parametrize("share", [0.1, 0.4, 1])
@pytest.mark.parametrize("largest", [(1, 1, 1), (9, 9, 9), (10**9, 9, 9), (9, 10**9, 9), (9, 9, 10**9)])
def test_products(share, largest):
    rng = random.Random(repr((share, largest)))
    (x, start), *matrices = drawn(rng, 1, 1, 9), *(drawn(rng, SIZE, share, most) for most in largest)
    expected = (x * matrices[0][0] * matrices[1][0] * matrices[2][0]).entries()
    for arithmetic in (EXACT, BALLS):
        with working_precision(200):
            vector, (a, b, c) = arithmetic.vector(start[0]), (arithmetic.matrix(rows) for _, rows in matrices)
            for found in (vector @ a @ b @ c, vector @ (a @ b @ c), vector @ (a @ (b @ c)), vector @ (a @ b) @ c):
                if arithmetic is EXACT:
                    assert found.values() == {i: value for i, value in enumerate(expected) if value}
                else:
                    assert all(abs(arb(found[i]) - value) < 1e-40 for i, value in enumerate(expected))


def test_entrywise_arithmetic_respects_the_scales():
    first, second = Vector({0: fmpq(2), 1: fmpq(3)}, fmpq(1, 6)), Vector({1: fmpq(-5), 2: fmpq(1)}, fmpq(1, 10))
    assert (first + second).values() == {0: fmpq(1, 3), 2: fmpq(1, 10)}
    assert (first * second).values() == {1: fmpq(-1, 4)}
    assert (first / second).values() == {1: -1}
    assert first.without(second).total() == fmpq(1, 3)


@pytest.mark.parametrize(
    "factor", [{0: 4, 1: -6, 2: 2}, {0: 4, 1: -6, 2: 3}, {0: 4, 1: -6}, {0: 2, 1: -3, 2: 1, 3: 7}, {}]
)
def test_a_quotient_cancels_only_against_a_multiple_of_its_denominator(factor):
    above, below = {0: 5, 2: 7, 3: 1}, {0: 2, 1: -3, 2: 1}

    def whole(entries, scale):
        return Vector({i: fmpz(x) for i, x in entries.items()}, fmpq(1, scale), whole=True)

    for kept in (above, {0: 5, 2: 7}):
        expected = {i: fmpq(x * factor[i] * 3, below[i] * 2 * 5) for i, x in kept.items() if i in below and i in factor}
        quotient = whole(kept, 2) / whole(below, 3)
        assert (quotient * whole(factor, 5)).values() == (whole(factor, 5) * quotient).values() == expected
        assert (quotient * quotient).values() == {i: fmpq(3 * x, 2 * below[i]) ** 2 for i, x in kept.items() if i < 3}


def test_values_that_stay_short_are_kept_short():
    vector, mixing = EXACT.vector({0: fmpq(1)}), EXACT.matrix({i: {0: fmpq(1, 3), 1: fmpq(2, 3)} for i in (0, 1)})
    for _ in range(1000):
        vector = vector @ mixing
    assert vector.equals(EXACT.vector({0: fmpq(1, 3), 1: fmpq(2, 3)}))
    assert not vector.equals(EXACT.vector({0: fmpq(1, 3), 1: fmpq(1, 3)}))
    assert vector.scale.q.bit_length() <= 128


@pytest.mark.parametrize("kernel", [by_squaring, by_stepping])
def test_a_ball_that_holds_zero_is_not_dropped(kernel):
    third, tiny, one = fmpq(1, 3), fmpq(1, 10**40), fmpq(1)
    system = LinearSystem(((0, one), (1, one)), (((2, third + tiny),), ((2, -third),), ((2, one),)), ((2, one),))
    with working_precision(53):
        found = kernel(system, 5)[2]
    with working_precision(500):
        assert found.contains(arb(tiny))
        assert found.contains(0)


@pytest.mark.parametrize("n", [0, 1, 3, 32, 33, 47, 48, 1001])
@pytest.mark.parametrize("stay", [fmpq(1, 3), fmpq(1, 3**20)])
def test_squaring_holds_the_exact_power(stay, n):
    matrix = [[stay, 1 - stay], [fmpq(-1, 2), fmpq(5, 4)]]
    system = LinearSystem(((0, fmpq(1)),), tuple(tuple(enumerate(row)) for row in matrix), ())
    with working_precision(200):
        found = by_squaring(system, n)
    with working_precision(1000):
        for ball, value in zip(found, (fmpq_mat(matrix) ** n).tolist()[0], strict=True):
            assert ball.contains(arb(value))
            assert ball.rad() < 1e-30
