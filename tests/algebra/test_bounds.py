"""Each term of each bound is needed: these sequences come close enough to the bound to fail without it."""

from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from operator import add

import pytest
from flint import acb, arb, fmpq, fmpq_poly

from cisexact.algebra.numbers import roots
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.sequences.bounds import convolution_tail, majorant, reciprocal_majorant
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent
from cisexact.algebra.sequences.remainder import EnclosedCoefficient, Tail
from cisexact.algebra.sequences.sequence import INDEX, Sequence
from cisexact.engines.varying.marginals import StateLaws
from cisexact.errors import NoAnswerError

X = fmpq_poly([0, 1])
HALF = fmpq(1, 2)


def power(base, scale=1):
    return Sequence.geometric(scale, base)


def first(*values):
    return Sequence.of(Recurrent.periodic([*map(fmpq, values), fmpq(0)], len(values)))


def assert_bounds(bound, values):
    with working_precision(400):
        assert not any(abs(arb(value)) > bound.sizes(n) * bound.radius**n for n, value in values)


@dataclass(frozen=True)
class Known:
    """The remainder (3 + n)^degree + 100 (9/10)^n, whose tail is sharp."""

    degree: int = 0
    reach: int = 1000
    period = 1
    tail = Tail(fmpq(100), fmpq(9, 10))

    def at(self, n):
        return (3 + n) ** self.degree + 100 * fmpq(9, 10) ** n

    def ball(self, n, bits):
        return arb(self.at(n))


SPIRAL = Sequence.of(Recurrent.starting((X**2 - X + HALF).coeffs(), [fmpq(1), HALF]))
FADING = {
    "exceptions": power(HALF) + first(0, 50, -7),
    "only exceptions": first(1, 2, 3),
    "a late peak": INDEX**3 * power(fmpq(9, 10)),
    "a conjugate pair": SPIRAL,
    "a square": SPIRAL**2 * 5,
    "an awkward coefficient": power(fmpq(1, 3), fmpq(10009, 10000)),
}


@pytest.mark.parametrize(
    "sequence", [*FADING.values(), Sequence.of_remainder(Known()), Sequence.of_remainder(Known(1))]
)
def test_a_majorant_bounds_every_term(sequence):
    assert_bounds(majorant(sequence.parts), enumerate(sequence.terms(150)))


@pytest.mark.parametrize("name", FADING)
def test_a_tail_bounds_every_term(name):
    tail = majorant(FADING[name].parts).tail()
    assert all(abs(value) <= tail.coefficient * tail.rate**n for n, value in enumerate(FADING[name].terms(300)))


@pytest.mark.parametrize("base", [HALF, fmpq(2)])
def test_a_bound_moves_to_a_residue_class(base):
    bound = majorant(power(base).parts).on_class(3, 2)
    assert_bounds(bound, ((3 * k + 2, base**k) for k in range(9)))
    assert Tail(fmpq(1), base).along(3, 2).ball(1).contains(arb(base**5))


@pytest.mark.parametrize(
    "sequence", [1 - power(HALF, fmpq(2, 5)), 1 - power(fmpq(9, 10)), power(HALF) - first(0, "499/1000")]
)
def test_a_reciprocal_is_bounded_where_it_exists(sequence):
    bound = reciprocal_majorant(sequence.recurrent())
    assert_bounds(bound, ((n, 1 / value) for n, value in enumerate(sequence.terms(60)) if value))


def test_a_reciprocal_is_bounded_past_the_threshold():
    dip = 1 - INDEX**2 * power(fmpq(9, 10), fmpq(1, 100))
    assert_bounds(reciprocal_majorant(dip.recurrent()), enumerate(1 / value for value in dip.terms(60)))


@pytest.mark.parametrize("gap", [fmpq(1, 100), fmpq(100)])
def test_a_power_of_a_ratio_needs_all_binomial_terms(gap):
    laws = StateLaws((5 + power(HALF, gap)).recurrent(), Sequence.of(1).recurrent())
    assert_bounds(laws.deviation(Sequence.of(100), 4), ((n, 100 * (5 + gap / 2**n) ** 4 - 62500) for n in range(30)))


@pytest.mark.parametrize("response", [power(fmpq(9, 10)), Sequence.of(1), power(-1), INDEX**4 + first(1)])
def test_a_convolution_settles_within_its_tail(response):
    force = power(fmpq(9, 10))
    tail, period, degree = convolution_tail([(majorant(force.parts), response.recurrent())])
    whole = force.recurrent().convolved(response.recurrent())
    periodic = whole.part(factor for factor, _ in whole.factors if abs(factor[0]) == 1)
    assert degree == max((k for _, k in periodic.factors), default=0) - 1
    assert period == (2 if response == power(-1) else 1)
    assert all(abs(value) <= tail.coefficient * tail.rate**n for n, value in enumerate((whole - periodic).terms(300)))


@pytest.mark.parametrize("reach", [20, 1000])
def test_an_enclosed_coefficient_allows_for_the_tail(reach):
    balls = [EnclosedCoefficient(Known(1, reach), 0, j).ball(64) for j in (0, 1)]
    assert balls[0].contains(3)
    assert balls[1].contains(1)
    assert (balls[0].rad() < 2**-60) == (reach == 1000)


def test_a_term_past_the_reach_allows_for_the_tail():
    class Late(Known):
        def at(self, n):
            return 1 + (100 if n > 20 else -100) * fmpq(9, 10) ** n

    with working_precision(200):
        assert Sequence.of_remainder(Late(0, 20)).ball(21).contains(arb(Late().at(21)))


def test_a_sign_waits_for_the_tail():
    margin = 2 - Sequence.of_remainder(Known())
    assert margin.first_outside({-1}) == margin.sign().start == 44
    with pytest.raises(NoAnswerError, match="holds 0"):
        (margin - 1).sign()
    with pytest.raises(NoAnswerError, match="geometrically small"):
        (margin * 2**INDEX).expansions()


@pytest.mark.parametrize("sequence", [INDEX + SPIRAL, INDEX + 3 * SPIRAL**2, INDEX + Sequence.of_remainder(Known())])
def test_an_expansion_bounds_all_that_it_leaves_out(sequence):
    (one,) = sequence.expansions()
    constant = int(not sequence.is_exact)
    assert (one.text, constant in one.constant) == ("T", True)
    for n, value in enumerate(sequence.terms(100)):
        assert abs(Fraction(str(value - n - constant))) <= one.coefficient * one.rate**n


def test_a_sum_that_stops_early_allows_for_the_rest():
    small = reduce(add, (power(fmpq(1, 2) - fmpq(k, 10**6)) for k in range(8)))
    sequence = (small + power(3, fmpq(1, 3))).recurrent()
    with working_precision(2000):
        pairs = [(Sequence.of(sequence).ball(n), value) for n, value in enumerate(sequence.terms(90))]
        assert all(ball.contains(arb(value)) for ball, value in pairs)


def test_newtons_disc_holds_a_root():
    """Far from a cluster of roots, Newton's step is only the distance over the degree."""
    cluster = ((X - 1) ** 4 - fmpq(1, 10**200)).coeffs()
    with working_precision(200):
        (ball,) = roots._polished(tuple(cluster), [acb(arb(1 + fmpq(1, 2**14), 1))], 8)
    assert ball.overlaps(acb(arb(1, 1e-50)))
