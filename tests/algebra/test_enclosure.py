import html
import pickle
import random
import re
from fractions import Fraction
from math import inf

import pytest
from flint import arb, ctx, fmpq

from cisexact.algebra.balls.enclosure import DecimalBound, Enclosure
from cisexact.algebra.numbers.precision import working_precision
from cisexact.errors import NoAnswerError
from cisexact.render import write
from cisexact.render.document import Document, Table


def test_printed_bounds_hold_the_value_to_the_digits_claimed():
    rng = random.Random(1)
    for _ in range(300):
        value = Fraction(rng.randint(-(10**9), 10**9), rng.randint(1, 10**9)) * Fraction(10) ** rng.randint(-30, 30)
        exact, digits = fmpq(value.numerator, value.denominator), rng.randint(1, 40)
        with ctx.workprec(200):
            ball = arb(exact)
        for found in (Enclosure.exact(exact, digits), Enclosure.from_ball(ball, digits)):
            lower, upper = map(Fraction, found.to_dict().values())
            assert lower <= value <= upper
            assert found.digits >= digits
            assert (upper - lower) * 10**found.digits <= abs(value)
            assert value in found
            assert lower in found
            assert upper + abs(value) / 10**60 not in found
            assert lower - abs(value) / 10**60 not in found
            assert found.ball().contains(ball)


def test_the_repr_of_an_end_is_stable():
    assert repr(Enclosure.exact(fmpq(25)).lower) == "Bound(significand=5/2, exponent=1)"


def test_huge_exponents_stay_exponents():
    with ctx.workprec(200):
        power = arb(10) ** 10**30
        huge, tiny = Enclosure.from_ball(power / 3), Enclosure.from_ball(-1 / power / 3)
    assert huge.to_dict() == {"lower": f"3.3333333333333333e+{'9' * 30}", "upper": f"3.3333333333333334e+{'9' * 30}"}
    assert tiny < Enclosure.exact(0) < huge
    assert 10**100 not in huge
    assert huge in Enclosure.from_ball(huge.ball())
    assert pickle.loads(pickle.dumps(huge)) == huge


def test_points_and_intervals_around_zero():
    assert str(Enclosure.exact(fmpq(153, 625))) == "enclosure [0.2448, 0.2448]"
    assert Enclosure.from_ball(arb(1000)).to_dict() == {"lower": "1000", "upper": "1000"}
    assert Enclosure.from_ball(arb(0)).digits == inf
    around = Enclosure.from_ball(arb(0, 1e-50))
    assert around.digits == 0
    assert fmpq(-1, 10**60) in around
    assert fmpq(-1, 10**60) not in around.nonnegative()
    with pytest.raises(NoAnswerError, match="finite"):
        Enclosure.from_ball(1 / arb(0, 1))


@pytest.mark.parametrize("format", ["table", "csv", "html", "latex"])
def test_every_writer_shows_both_bounds(format):
    text = write(Document(Table(["name", "x"], [["a", Enclosure.exact(fmpq(1, 3), 2)]])), format)
    text = re.sub("<[^>]*>", "", html.unescape(text)) if format == "html" else text
    assert "[0.3333," in text
    assert "0.3334]" in text


@pytest.mark.parametrize("middle", [0, 1, -1, 10**30])
def test_the_radius_counts_on_both_sides(middle):
    found = Enclosure.from_ball(arb(middle, 0.25), 40)
    assert middle + fmpq(1, 4) in found
    assert middle - fmpq(1, 4) in found


@pytest.mark.parametrize("value", [fmpq(2, 3), fmpq(-2, 3), fmpq(10**9 - 1, 10**9), fmpq(1 - 10**9, 10**9)])
def test_each_end_is_rounded_away_from_the_value(value):
    lower, upper = map(Fraction, Enclosure.exact(value, 1).to_dict().values())
    assert lower < Fraction(str(value)) < upper
    assert upper - lower == Fraction(1, 1000)


def test_a_ball_holds_both_ends_at_any_precision():
    found = Enclosure.from_ball(arb(1, 0.5))
    with working_precision(8):
        wide, narrow = found.ball(), Enclosure.exact(fmpq(1, 3), 30).ball()
    with working_precision(200):
        assert wide.contains(arb(0.5))
        assert wide.contains(arb(1.5))
        assert narrow.contains(arb(fmpq(1, 3)))
        assert narrow.rad() < 1e-30


def test_digits_are_judged_at_the_end_nearest_to_zero():
    # The width 1 is a tenth of 10, but more than a tenth of 9.
    for sign in (1, -1):
        assert Enclosure(*sorted(DecimalBound.of(fmpq(sign * end)) for end in (9, 10))).digits == 0
        assert Enclosure(*sorted(DecimalBound.of(fmpq(sign * end)) for end in (10, 11))).digits == 1


def test_order_needs_all_of_one_below_all_of_the_other():
    low, middle, high = (Enclosure.from_ball(arb(x, 0.75)) for x in (1, 2, 3))
    assert low < high
    assert not low < middle
    assert not middle < low
    assert not Enclosure.exact(1) < Enclosure.exact(1)
    assert middle not in low
    assert low not in middle
