"""Signs and roots at algebraic points, and the cells of the plane."""

from itertools import product

import pytest
from flint import fmpq, fmpq_mpoly_ctx

import cisexact as cx
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.plane.cylinders import Plane
from cisexact.algebra.plane.describing import unions
from cisexact.algebra.plane.points import Coordinate, compared, roots, sign
from cisexact.algebra.regions.ranges import Range
from cisexact.algebra.regions.region import Region

x, y, z = fmpq_mpoly_ctx.get(("x", 3), "lex").gens()
ROOT_2 = (Coordinate.of(cx.Algebraic.of(2).root(2)),)
TINY = fmpq(1, 10**200)


def test_zero_is_told_from_tiny():
    point = (*ROOT_2, roots(y**2 - x, ROOT_2)[1])
    for zero in (y**4 - 2, y**3 - x * y, (y + 1) * (y**4 - 2)):
        assert [sign(zero + shift, point) for shift in (-TINY, 0, TINY)] == [-1, 0, 1]


def test_a_conjugate_that_vanishes_is_not_taken_for_the_point():
    """The two roots are 10^-200 apart, and the polynomial is 0 at just one of them."""
    low, high = roots((y - x) * (y - x - TINY), ROOT_2)
    assert [sign(y - x, (*ROOT_2, one)) for one in (low, high)] == [0, 1]
    assert [compared(one, *roots(y - x, ROOT_2), ROOT_2) for one in (low, high)] == [0, 1]


@pytest.mark.parametrize(
    ("polynomial", "count"),
    [((y - x) ** 2 * (y + 1), 2), ((y - x) ** 2 + TINY, 0), ((y - x) ** 2 - TINY, 2), ((x**2 - 2) * y**2 + y - x, 1)],
)
def test_multiple_and_close_roots(polynomial, count):
    found = roots(polynomial, ROOT_2)
    assert [sign(polynomial, (*ROOT_2, one)) for one in found] == [0] * count


def test_cells_with_the_same_signs_are_told_apart():
    """The label is the side of the line q = 0 on a hyperbola, which no polynomial that it asks for shows."""
    p, q = variable("p"), variable("q")
    plane, curve = Plane(Region({"p": Range(), "q": Range()})), q * q - p * p - 2

    def label(sample):
        plane.cut(*plane.fraction(curve))
        return plane.sign(q, sample) if plane.sign(curve, sample) >= 0 else None

    found = unions(plane, label)
    for a, b in product(map(fmpq, ("-2", "0", "1/2", "3/2", "-3/2", "3")), repeat=2):
        holding = [one.label for one in found if all(c.holds_at({"p": a, "q": b}) for c in one.conditions)]
        assert holding == [(1 if b > 0 else -1) if b * b >= a * a + 2 else None]
