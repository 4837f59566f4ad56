"""Each term of the certified arithmetic behind the claims, against a value from another route."""

import math
from fractions import Fraction
from itertools import islice

import pytest
from flint import arb, fmpq

import cisexact as cx
from cisexact import budget
from cisexact.algebra.numbers.precision import working_precision
from cisexact.claims.facts import Facts
from cisexact.claims.guarded import Guarded
from cisexact.claims.horizons import Onward
from cisexact.claims.outcome import ClaimedRelation, sides_of
from cisexact.claims.theorems import corollaries, lower_bounds, tails, upper_bounds
from cisexact.claims.theorems.ergodic import Constants, constants, is_nonnegative
from cisexact.errors import NoAnswerError
from support.claims import bandit, judged, leaky
from support.models import ring

KNOWN = Constants(arb(fmpq(1, 8)), arb(2), arb(1), arb(fmpq(1, 512)), 128)


@pytest.fixture(autouse=True)
def precision():
    with working_precision(128):
        yield


@pytest.mark.parametrize("relation", ["<", "<=", "==", ">=", ">"])
def test_overlapping_balls_decide_nothing(relation):
    assert sides_of(ClaimedRelation(arb(1, 0.1), relation, fmpq(21, 20)), 1).holds is None
    assert sides_of(ClaimedRelation(arb(1, 0.01), relation, fmpq(21, 20)), 1).holds == (relation[0] == "<")
    assert sides_of(ClaimedRelation(arb(1), relation, arb(1)), 1).holds == ("=" in relation)


def test_overlapping_balls_give_no_sign_and_refute_no_exponent():
    assert is_nonnegative(lambda bits: arb(1, 2), 64) is None
    assert corollaries._is_positive(arb(1, 2)) is None
    assert lower_bounds.refutation(arb(2, 0.5), arb(1.4, 0.2)) is None


def test_a_power_of_a_ball_around_zero_holds_every_power():
    ball = (Guarded(arb(-1, 2)) ** 3).value
    assert ball.is_finite()
    assert all(ball.contains(x**3) for x in (-3, 0, 1))
    with pytest.raises(NoAnswerError, match="divisor"):
        (1 / Guarded(arb(1, 2))) ** 0


def test_the_vacuous_range_ends_no_later_than_the_largest_kappa_allows():
    assert tails.vacuous_until(arb(0.01, 0.001)) in range(120, int(math.log(4) / 0.011) + 1)


def test_the_tail_inequality_starts_where_it_should():
    first = math.ceil(8 / (3 / 8) * (2 + math.log(5 / 0.25)))
    found = [tails.tail_applies(KNOWN, horizon, fmpq(5), arb(0.25)) for horizon in (first - 1, first)]
    assert found == [False, True]
    assert not tails.tail_applies(KNOWN, first, fmpq(5), arb(0.25, 0.1))


def test_the_missed_terms_are_summed_in_full():
    terms = (4 * math.exp(2 * (2 - 3 * t / 64) + t / 512) / 4 for t in range(31, 2000))
    assert float(tails.missed_terms(KNOWN, fmpq(1), fmpq(2), 30)) == pytest.approx(sum(terms))
    assert (
        tails.missed_terms(KNOWN, fmpq(1, 2), fmpq(2), 30) / tails.missed_terms(KNOWN, fmpq(1), fmpq(2), 30) > 4.0**-31
    )


def settled(document, **changes):
    argument = tails.theorem_4_certificate(Facts(cx.load(document), [1]), KNOWN._replace(**changes)).argument
    return int(argument.split(">= ")[1].split(".")[0])


def test_theorem_4_is_covered_only_from_where_its_tail_inequality_lasts():
    """On the bandit H = T and v ≥ 1. The inequality is true at T = 1, and then not again for long."""
    first = next(horizon for horizon in range(2, 200) if 3 * horizon / 64 >= math.log(horizon))
    assert settled(bandit((1, 1), "3/4"), sigma=arb(0)) == first
    assert settled(ring(6), sigma=arb(0), c=arb(8)) == 6


def test_theorem_5_compares_terms_until_the_surplus_pays_for_the_rest():
    """The rewards alternate between 1 and 0, so they have no floor. Each late term fails, as the policies agree."""
    rows = [{"state": s, "action": "a", "next": u, "reward": r} for s, u, r in (("s", "u", 1), ("u", "s", 0))]
    model = cx.load({"start": "s", "transitions": rows, "target": "uniform", "behavior": "uniform"})
    surplus, decay = sum(1 - math.exp(t / 512) / 4 for t in range(1, 67, 2)), 3 / 32 - 1 / 512
    last = math.ceil((200 - math.log(4 * surplus * -math.expm1(-decay))) / decay) - 1
    found = tails.theorem_5_certificate(Facts(model, [1]), KNOWN._replace(sigma=arb(100)))
    assert found.start == last + last % 2


def test_a_gap_that_is_too_long_to_compare_raises_t0():
    assert tails._close_gap(Facts(cx.load("coin"), [1]), lambda horizon: True, 10, budget.GAP + 500)[0] == 500


def test_a_first_term_that_is_too_large_raises_t0():
    """With κ = 1.3, step t of the bandit passes just when 4 · 2^t ≥ e^(κt), which is up to t = 2."""
    facts = Facts(cx.load(bandit((1, 1), "999/1000")), [1])
    known = constants(facts)
    stronger = known._replace(kappa=arb(1.3), c=arb(40))
    assert tails.theorem_5_certificate(facts, known).start == 1
    assert tails.theorem_5_certificate(facts, stronger).start > 64
    assert tails.theorem_4_certificate(facts, known._replace(kappa=arb(1.3))).start > 2


def test_the_transient_factor_by_hand():
    facts = Facts(cx.load(leaky("9/10", "3/4", reward="1/2")), [1])
    assert upper_bounds._transient_factor(facts, [0]) == 4 * 4 * fmpq(1, 4)


@pytest.mark.parametrize(("target", "behavior"), [("9/10", "1/2"), ("1/2", "1/4")])
def test_the_sufficient_condition_of_theorem_6_by_hand(target, behavior):
    """The chain stays with probability μ, where w_t = (π/μ)^(t-1) ρ, and has left with probability 1 - μ^(t-1)."""
    model, (p, q) = cx.load(leaky(target, behavior, recurrent_reward=0)), (Fraction(target), Fraction(behavior))
    (start, comparison), (_, weaker) = islice(
        cx.theorems()["theorem-6"].conclusion.sufficient(Facts(model, Onward())), 2
    )
    assert weaker.right.ball(start + 5) < comparison.right.ball(start + 5)
    assert start >= 4 * 4 / (1 - q)
    horizon, spread = start + 5, p * p / q + (1 - p) ** 2 / (1 - q)
    share = sum((p * p / q) ** (t - 1) * spread for t in range(1, start + 1))
    rest = sum((1 - p ** (t - 1)) ** 2 / (1 - q ** (t - 1)) * Fraction(5, 4) for t in range(2, horizon + 1)) - horizon
    expected = horizon * rest + (horizon - Fraction(start, 2)) * share
    found = comparison.right.ball(horizon, 128)
    assert float(found) == pytest.approx(float(expected), rel=1e-9)
    assert not found > fmpq(expected.numerator, expected.denominator)


def test_the_recurrent_variance_pays_for_being_split_off():
    """The recurrent part is SIS on the model whose transient state earns nothing, and the factor is 4 · 2 · 1."""
    model = cx.load(leaky("9/10", "1/2"))
    start, comparison = next(cx.theorems()["theorem-6"].conclusion.sufficient(Facts(model, Onward())))
    plain = cx.variance(leaky("9/10", "1/2", reward=0), "SIS", 6)
    assert float(comparison.left.ball(6)) == pytest.approx(float(plain) * start / (start - 2 * 8))


def test_enclosed_weight_errors_hold_the_exact_ones():
    facts = Facts(cx.load("ring-5"), range(1, 9))
    bound = cx.theorems()["corollary-5"].conclusion
    for horizon in (1, 2, 8):
        ball, exact = bound.at(facts.enclosed(), horizon)[1], bound.at(facts, horizon)[1]
        assert ball.contains(exact)
        assert ball.rad() < 1e-9
    assert judged("ring-5", "corollary-5", 1).outcome.constants["epsilon_w"] == 0
