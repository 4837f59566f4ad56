from collections import Counter
from fractions import Fraction
from itertools import product
from math import prod

import pytest
from flint import arb, fmpq

import cisexact as cx
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.precision import working_precision
from cisexact.engines.question import Question
from cisexact.engines.routes.integrals import INTEGRALS, Sums, trapezoid_sums, weight_law, weighted_mean, with_errors
from cisexact.estimators.builtin.normalized import WIS
from support.models import random_model

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.errors.CoverageWarning")


def outcomes(model, horizon):
    """The law of the weight and the return, from the listed paths."""
    law = Counter()
    for path in cx.paths(model, "IS", horizon=horizon).paths:
        if path.probability:
            law[prod(path.episode.ratios), path.episode.discounted_return] += path.probability
    return law


def samples(law, n):
    for drawn in product(law.items(), repeat=n):
        yield [pair for pair, _ in drawn], prod(chance for _, chance in drawn)


def by_enumeration(law, n):
    values = [
        (sum(w * g for w, g in pairs) / total if (total := sum(w for w, _ in pairs)) else 0, chance)
        for pairs, chance in samples(law, n)
    ]
    mean = sum(value * chance for value, chance in values)
    return mean, sum((value - mean) ** 2 * chance for value, chance in values)


def ball(value):
    return arb(fmpq(*Fraction(value).as_integer_ratio()))


@pytest.mark.parametrize("seed", range(14))
def test_the_integrals_hold_what_enumeration_gives(seed):
    model, n = cx.load(random_model(seed, states=2, coverage=seed % 3 > 0)), 1 + seed % 3
    law = outcomes(model, 2)
    n = min(n, 2) if len(law) > 12 else n
    found = INTEGRALS.run(Question(model, WIS, 2, n, "interval"))
    mean, variance = by_enumeration(law, n)
    assert mean in found.mean
    assert variance in found.variance
    assert found.variance.digits >= 15 or not variance


def test_weights_that_are_all_zero_count_as_an_estimate_of_zero():
    # The target always plays the first action, so one episode in eight has a weight, and then the return 3.
    found = cx.moments(cx.load("coin").replace(target="1,0"), "WIS", episodes=10**6, arithmetic="interval", digits=12)
    assert 3 in found.mean
    found = INTEGRALS.run(Question(cx.load("coin").replace(target="1,0"), WIS, 3, 20, "interval"))
    none = Fraction(7, 8) ** 20
    assert 3 * (1 - none) in found.mean
    assert 9 * none * (1 - none) in found.variance


def test_a_hundred_episodes_agree_with_counting():
    model = cx.load("coin")
    exact, found = cx.moments(model, "WIS", 2, episodes=100).exact, INTEGRALS.run(Question(model, WIS, 2, 100))
    for field in ("mean", "bias", "variance", "mse"):
        assert getattr(exact, field) in getattr(found, field)
        assert getattr(found, field).digits >= 15


@pytest.mark.parametrize("n", [10**9, 10**40])
def test_very_many_episodes_come_near_the_limits(n):
    found = cx.moments("coin", "WIS", episodes=n, arithmetic="interval")
    for enclosure, limit in ((found.bias, fmpq(-225, 256)), (found.variance, fmpq(945, 1024))):
        assert enclosure.digits >= 15
        low, high = (Enclosure.exact(limit / n + side * fmpq(1, 10**8) / n) for side in (-1, 1))
        assert low < enclosure < high


@pytest.mark.parametrize("bits", [1, 4, 12])
def test_a_coarse_rule_still_holds_the_moments(bits):
    model = cx.load("ring-5")
    with working_precision(200):
        found = weighted_mean(weight_law(Question(model, WIS, 2)), 2, bits)
        assert all(
            x.contains(ball(exact)) for x, exact in zip(found, by_enumeration(outcomes(model, 2), 2), strict=True)
        )


def test_each_bound_covers_what_it_stands_for():
    """Sample by sample, the nodes that the rule leaves out are summed, and so is the whole rule."""
    model, n = cx.load("coin"), 2
    law = weight_law(Question(model, WIS, 2))
    with working_precision(300):
        rule = trapezoid_sums(law, n, 2)
        nodes = {k: rule.start * (k * rule.step).exp() for k in range(-200, rule.nodes + 20)}
        below, above, kept = ([arb(0), arb(0)] for _ in range(3))
        for pairs, chance in samples(outcomes(model, 2), n):
            weight = ball(sum(w for w, _ in pairs))
            y = abs(ball(sum(w * g for w, g in pairs)) / weight - law.centre)
            for j in (1, 2):
                terms = {k: rule.step * (s * weight) ** j * (-s * weight).exp() for k, s in nodes.items()}
                assert 1e-30 < abs(sum(terms.values()) - 1) < rule.relative
                for k, term in terms.items():
                    part = below if k < 0 else above if k >= rule.nodes else kept
                    part[j - 1] += ball(chance) * (y if j == 1 else y * y) * term
        assert kept[1].overlaps(rule.sums[1])
        for j in (0, 1):
            assert 0 < below[j] < rule.below[j]
            assert 0 < above[j] < rule.above[j]


@pytest.mark.parametrize("name", ["relative", "below", "above"])
def test_each_bound_widens_the_result(name):
    with working_precision(64):
        zero, tenth = arb(0), arb(fmpq(1, 10))
        rule = Sums((arb(1), arb(4)), arb(1), arb(1), 1, zero, (zero, zero), (zero, zero))
        first, second = with_errors(rule._replace(**{name: tenth if name == "relative" else (tenth, 2 * tenth)}))
        # A relative error of a tenth puts E[Y²] between 4/1.1 and 4/0.9, so E|Y| may be 2.108.
        means, squares = (
            (("0.7892", "1.2108"), ("3.637", "4.444"))
            if name == "relative"
            else (("0.901", "1.099"), ("3.801", "4.199"))
        )
        assert all(first.contains(arb(x)) for x in means)
        assert all(second.contains(arb(x)) for x in squares)
