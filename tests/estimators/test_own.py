"""Users' own estimators, joint moments and higher moments."""

from fractions import Fraction
from itertools import product
from math import prod

import pytest
from hypothesis import given, settings, strategies as st

import cisexact as cx
from support.models import documents, ring

horizons = st.integers(1, 3)


def recurrence(update, **start):
    return cx.Estimator("mine", recurrence=cx.Recurrence(start or {"total": 0}, update, "total"))


def clipped(episode):
    return sum(
        prod(min(ratio, Fraction(11, 10)) for ratio in episode.ratios[:t]) * reward
        for t, reward in enumerate(episode.discounted_rewards, 1)
    )


def clipped_update(x, step):
    weight = x["weight"] * min(step.ratio, Fraction(11, 10))
    return {"weight": weight * step.discount, "total": x["total"] + weight * step.reward}


CLIPPED = recurrence(clipped_update, weight=1, total=0)


@settings(max_examples=15)
@given(documents, horizons)
def test_a_function_and_a_recurrence_give_the_same_estimator(document, horizon):
    expected = cx.moments(document, clipped, horizon, order=4).exact
    for engine in ("recursion", "paths"):
        assert cx.moments(document, CLIPPED, horizon, engine=engine, order=4).exact == expected


@settings(max_examples=15)
@given(documents, horizons)
def test_a_recurrence_may_read_anything_and_add_constants(document, horizon):
    def update(x, step):
        gain = step.t if step.state == "s0" else step.marginal_ratio if step.action != "b" else 2
        return {"total": (x["total"] - x["last"]) * gain + 1, "last": x["total"] / 2 + step.reward}

    estimator = recurrence(update, total=1, last=Fraction(1, 3))
    recursion, paths = (cx.moments(document, estimator, horizon, engine=e).exact for e in ("recursion", "paths"))
    assert recursion == paths


def test_a_recurrence_takes_the_fast_engine():
    plain = recurrence(lambda x, step: {"total": x["total"] + step.reward})
    assert cx.variance(ring(5), plain, 2000) == cx.variance(ring(5, p="1/2"), "ON", 2000)


@settings(max_examples=15)
@given(documents, horizons, st.sampled_from(["IS", "PDIS", "SOPE:1", "RCIS"]), st.sampled_from(["SIS", "DR", "DRL"]))
def test_covariances_agree_with_the_paths(document, horizon, first, second):
    paths = [path for path in cx.paths(document, [first, second], horizon).paths if path.probability]
    x, y = (sum(path.probability * path.estimates[name] for path in paths) for name in (first, second))
    expected = sum(path.probability * (path.estimates[first] - x) * (path.estimates[second] - y) for path in paths)
    assert cx.covariance(document, first, second, horizon, episodes=3) == expected / 3


def test_estimators_under_different_policies_have_no_covariance():
    with pytest.raises(cx.InputError, match="different policies"):
        cx.covariance("counterexample-a", "IS", "ON")
    found = cx.compare("counterexample-a", "IS,SIS,ON", covariances=True).to_dict()["covariances"]
    assert [pair["covariance"] for pair in found] == [str(cx.covariance("counterexample-a", "IS", "SIS")), None, None]


@settings(max_examples=15)
@given(documents, st.integers(1, 3))
def test_higher_moments_of_an_average(document, episodes):
    law = cx.paths(document, "PDIS", 1).distribution("PDIS").items()
    means = [(sum(x for x, _ in draw) / episodes, prod(p for _, p in draw)) for draw in product(law, repeat=episodes)]
    mean = sum(x * p for x, p in means)
    found = cx.moments(document, "PDIS", 1, episodes=episodes, order=4)
    assert found.third_central_moment == sum((x - mean) ** 3 * p for x, p in means)
    assert found.fourth_central_moment == sum((x - mean) ** 4 * p for x, p in means)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (lambda episode: 0.5, r"on the episode s1 -a/1-> s2 -a/0-> end.*float 0.5 is not exact"),
        (lambda episode: None, "NoneType"),
        (lambda episode: 1 / episode.rewards[1], "ZeroDivisionError"),
        (recurrence(lambda x, step: {"total": x["total"] * 0.9}), "mine failed in state 's1'.*float 0.9"),
        (recurrence(lambda x, step: {"total": x["total"] * x["total"]}), "not linear"),
        (recurrence(lambda x, step: {"total": min(x["total"], 1)}), "not linear"),
        (recurrence(lambda x, step: {"totl": x["total"]}), "Did you mean 'total'"),
        (recurrence(lambda x, step: x["total"]), "not a dict"),
        ("SOPE", "as in SOPE:2"),
        ("cis", "needs a statistic"),
    ],
)
def test_a_fault_in_an_estimator_is_named(estimator, message):
    with pytest.raises(cx.InputError, match=message):
        cx.moments("counterexample-a", estimator)


def test_a_function_cannot_take_the_recursion():
    with pytest.raises(cx.InputError, match="needs the paths engine"):
        cx.moments("counterexample-a", clipped, engine="recursion")
