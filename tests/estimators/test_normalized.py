from fractions import Fraction
from itertools import product
from math import prod

import pytest
from hypothesis import given, settings, strategies as st
from sympy import Rational

import cisexact as cx
from support.models import random_model, ring, seeds


def normalized(weights, rewards):
    return sum(w * r for w, r in zip(weights, rewards, strict=True)) / sum(weights) if any(weights) else 0


def wis(episodes):
    return normalized([prod(e.ratios, start=Fraction(1)) for e in episodes], [e.discounted_return for e in episodes])


def wpdis(episodes):
    return sum(
        normalized(
            [prod(e.ratios[:t], start=Fraction(1)) for e in episodes],
            [sum(e.discounted_rewards[t - 1 : t]) for e in episodes],
        )
        for t in range(1, episodes[0].horizon + 1)
    )


def test_wis_on_the_bandit():
    assert [cx.moments("theorem-6-bandit", "WIS", episodes=n).mean for n in (1, 2)] == [Rational(1, 2), Rational(5, 8)]


@pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")
@pytest.mark.parametrize(("name", "definition"), [("WIS", wis), ("WPDIS", wpdis)])
@settings(max_examples=12)
@given(seeds, st.sampled_from([(1, 3), (2, 1), (2, 2)]), st.booleans())
def test_multisets_agree_with_every_ordered_sample(name, definition, seed, size, coverage):
    (horizon, episodes), model = size, cx.load(random_model(seed, states=2, coverage=coverage))
    paths = [path for path in cx.paths(model, "ON", horizon).paths if path.probability]
    law = [
        (definition([path.episode for path in sample]), prod(path.probability for path in sample))
        for sample in product(paths, repeat=episodes)
    ]
    mean = sum(value * chance for value, chance in law)
    for engine in ("recursion", "paths"):
        found = cx.moments(model, name, horizon, episodes=episodes, engine=engine)
        assert (found.mean, found.variance) == (mean, sum((value - mean) ** 2 * chance for value, chance in law))


def test_a_formula_at_a_point_is_the_number_there():
    model = cx.load("counterexample-b")
    formula = cx.variance(model.free("p"), "WPDIS", episodes=2)
    assert formula.subs({formula.free_symbols.pop(): Rational(3, 5)}) == cx.variance(model, "WPDIS", episodes=2)


@pytest.mark.parametrize(("horizon", "episodes"), [(10, 10), (1, 10**9)])
def test_too_many_samples_are_refused(horizon, episodes):
    with pytest.raises(cx.LimitError, match="fewer episodes"):
        cx.moments(ring(5), "WIS", horizon, episodes=episodes)
