"""Each term in the error bounds of floats is needed by a case here, whose true value is found in fractions."""

from fractions import Fraction
from itertools import product
from operator import add, mul, sub, truediv

import numpy as np
import pytest
from flint import arb, fmpq

from cisexact.algebra.balls.ball_array import BallArray
from cisexact.algebra.balls.scaled_balls import BallMatrix, ScaledBalls, float_arithmetic
from cisexact.algebra.numbers.precision import working_precision

U = 2.0**-53
THIRD = Fraction(1, 3)
LOST = [1.0] + [U] * 60
"""Added in order, all but the first are lost."""


def ball(middle, radius=0.0):
    return BallArray(np.array([float(middle)]), np.array([float(radius)]))


def vector(middles, radii=0.0):
    middle = np.array(middles, dtype=float)
    return ScaledBalls.of(BallArray(middle, middle * 0 + radii), np.ones(len(middle), dtype=bool))


def column(values, error=0.0):
    rows = np.arange(len(values))
    return BallMatrix.of(np.array(values, dtype=float), (rows, 0 * rows), (len(values), 1), error)


def row(values, error=0.0):
    columns = np.arange(len(values))
    return BallMatrix.of(np.array(values, dtype=float), (0 * columns, columns), (1, len(values)), error)


def holds(found, true, index=0):
    balls, scale = (found.balls, Fraction(2) ** found.exponent) if isinstance(found, ScaledBalls) else (found, 1)
    radius = balls.radius[index]
    return radius == np.inf or abs(Fraction(balls.middle[index]) * scale - true) <= Fraction(radius) * scale


def entry_holds(matrix, true, i=0, j=0):
    middle, size = (Fraction(part[j, i]) * Fraction(2) ** matrix.exponent for part in (matrix.middle, matrix.size))
    return abs(middle - true) <= Fraction(matrix.error) * size


def ends(middle, radius):
    return Fraction(middle) - Fraction(radius), Fraction(middle) + Fraction(radius)


BALLS = [(1, 0), (3, 0), (0.1, 0), (-1, 0.49), (1, 0.9), (5, 2.0**-54), (0, 1), (0, 2.0**-54), (2.0**-600, 0)]


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("operation", [add, sub, mul, truediv])
def test_an_operation_holds_every_corner(operation):
    for first, second in product(BALLS, repeat=2):
        if operation is not truediv or second[0]:
            found = operation(ball(*first), ball(*second))
            corners = product(ends(*first), ends(*second))
            assert np.isnan(found.radius[0]) or all(holds(found, operation(*pair)) for pair in corners), (first, second)


def test_a_reciprocal_is_unbounded_only_near_zero():
    assert (1 / ball(1, 0.49)).radius[0] < 1
    assert not (1 / ball(1, 1)).is_positive()[0]


def test_fractions_are_rounded_outward():
    assert holds(BallArray.of([THIRD]), THIRD)
    assert holds(ball(-float(THIRD)) + THIRD, THIRD - Fraction(float(THIRD)))
    assert not BallArray.of([2**2000]).is_positive()[0]


def test_order_is_claimed_only_for_whole_balls():
    assert ball(1, 0.5).is_positive()[0]
    assert not ball(1, 1).is_positive()[0]
    for first, second in ((ball(1), ball(0, 3)), (ball(0, 3), ball(1))):
        assert holds(first.maximum(second), 3)


@pytest.mark.parametrize(
    ("middles", "radii"), [([0, 0], [1, 2]), ([1, U, -1], 0.0), ([0, 0, 0], [1, U, U])], ids=["radii", "sum", "own"]
)
def test_a_total_holds_the_sum(middles, radii):
    true = sum(map(Fraction, [*middles, *np.broadcast_to(radii, len(middles)).tolist()]))
    with working_precision(300):
        found = vector(middles, np.array(radii)).total()
        assert found.contains(arb(fmpq(true.numerator, true.denominator)))


def test_a_total_of_radii_is_rounded_up(monkeypatch):
    radii = []
    monkeypatch.setattr("cisexact.algebra.balls.scaled_balls.arb", lambda x, radius=None: radii.append(radius) or x)
    found = vector([0, 0, 0], np.array([1, U, U]))
    found.total()  # Arb would hide the last digits, as it keeps only 30 bits of a radius.
    assert Fraction(radii[0]) * 2**found.exponent >= 1 + 2 * Fraction(U)


def test_a_product_with_a_matrix_holds_the_errors_of_both():
    error = Fraction(1, 256)
    assert holds(vector([1]) @ column([1], float(error)), 1 + error)
    assert holds(vector([0], 1) @ column([1]), 1)
    assert holds(vector([0], 1) @ column([1], float(error)), 1 + error)
    assert holds(vector([1, 1], 0.5) @ column([1, -1]), 1)


def test_a_product_with_a_matrix_holds_its_own_rounding():
    assert holds(vector(LOST) @ column([1] * len(LOST)), sum(map(Fraction, LOST)))


def test_a_product_of_matrices_holds_the_errors_of_both_and_its_own():
    error = Fraction(1, 256)
    assert entry_holds(row([1], float(error)) @ column([1]), 1 + error)
    assert entry_holds(row([1]) @ column([1], float(error)), 1 + error)
    assert entry_holds(row([1], float(error)) @ column([1], float(error)), (1 + error) ** 2)
    assert entry_holds(row([1, 1], float(error)) @ column([1, -1]), 2 * error)
    true = sum(map(Fraction, LOST))
    assert all(entry_holds(row(order) @ column([1] * len(LOST)), true) for order in (LOST, LOST[::-1]))


def test_exact_numbers_are_rounded_outward():
    floats = float_arithmetic(1)
    assert holds(floats.vector({0: fmpq(1, 3)}), THIRD)
    assert entry_holds(floats.matrix({0: {0: fmpq(1, 3)}}), THIRD)
    assert holds(floats.vector({0: fmpq(10**400, 3)}).times(fmpq(1, 10**900)), THIRD / 10**500)


def test_what_underflows_is_not_taken_for_zero():
    floats, tiny = float_arithmetic(2), fmpq(1, 2**1200)
    true = Fraction(1, 2**1200)
    assert holds(floats.vector({0: fmpq(1), 1: tiny}), true, 1)
    assert holds(floats.vector({0: fmpq(1)}) + floats.vector({1: tiny}), true, 1)
    matrix = floats.matrix({0: {0: fmpq(1)}, 1: {1: tiny}})
    assert entry_holds(matrix, true, 1, 1)
    assert holds(floats.vector({1: fmpq(1)}) @ matrix, true, 1)


def test_zeros_stay_exact_and_what_is_unbounded_stays_so():
    floats = float_arithmetic(2)
    moved = floats.vector({0: fmpq(1, 3)}) @ floats.matrix({0: {1: fmpq(1, 7)}})
    assert moved.support.tolist() == [False, True]
    assert not moved @ floats.matrix({0: {1: fmpq(1)}})
    with np.errstate(all="ignore"):
        unbounded = vector([0, 1]) / vector([1, 1], 2)
        assert not (unbounded @ floats.matrix({0: {0: fmpq(1)}})).total().is_finite()
