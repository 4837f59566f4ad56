from fractions import Fraction
from math import comb

import pytest
import sympy
from hypothesis import given, settings, strategies as st
from sympy import Rational

import cisexact as cx
from support.models import documents, random_model, ring, seeds, with_parameters, with_step

horizons = st.integers(1, 3)
pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")

HISTORY = cx.extended_conditional_is(lambda episode: episode)
LAST_PAIR = cx.extended_conditional_is(lambda episode: (episode.states[-1], episode.actions[-1]))
RUNNING_PAIR = cx.extended_conditional_is(cx.Statistic(None, lambda _, step: (step.state, step.action)))
COUNT = cx.Statistic(0, lambda count, step: count + (step.action == "a"), value=lambda count: count % 2)
MERGING = [RUNNING_PAIR, cx.conditional_is(COUNT), cx.extended_conditional_is(COUNT), "RCIS"]


@settings(max_examples=15)
@given(documents, horizons)
def test_conditioning_on_the_history_is_pdis_and_on_the_episode_is_is(document, horizon):
    assert cx.moments(document, HISTORY, horizon).exact == cx.moments(document, "PDIS", horizon).exact
    whole = cx.conditional_is(lambda episode: episode)
    assert cx.moments(document, whole, horizon).exact == cx.moments(document, "IS", horizon).exact


@settings(max_examples=15)
@given(documents, horizons)
def test_conditioning_on_state_and_action_is_sis(document, horizon):
    assert cx.moments(document, LAST_PAIR, horizon).exact == cx.moments(document, "SIS", horizon).exact
    assert cx.moments(document, RUNNING_PAIR, 4 * horizon).exact == cx.moments(document, "SIS", 4 * horizon).exact


@pytest.mark.parametrize("estimator", MERGING)
@settings(max_examples=10)
@given(seeds, horizons, st.sampled_from([dict, with_step, with_parameters]), st.booleans())
def test_merged_histories_agree_with_enumeration(estimator, seed, horizon, change, coverage):
    model = cx.load(change(random_model(seed, coverage=coverage)))
    horizon = min(horizon, 2) if model.free_parameters else horizon
    merged, listed = (cx.moments(model, estimator, horizon, engine=e, order=3) for e in ("recursion", "paths"))
    assert (merged.exact, merged.valid_where) == (listed.exact, listed.valid_where)
    merged, listed = (cx.total_variance(model, estimator, horizon, engine=e).parts for e in ("recursion", "paths"))
    assert [part[:-1] for part in merged] == [part[:-1] for part in listed]


@settings(max_examples=15)
@given(documents, horizons)
def test_rcis_removes_exactly_the_variance_within_classes(document, horizon):
    (part,) = cx.total_variance(document, "RCIS", horizon).parts
    plain, conditioned = (cx.moments(document, name, horizon).exact for name in ("IS", "RCIS"))
    assert part.determines_reward
    assert conditioned.bias == 0
    assert (part.total, part.between) == (plain.variance, conditioned.variance)
    assert part.within == plain.variance - conditioned.variance


def test_rcis_takes_a_long_horizon():
    """One state and reward 1 for a: the return k fixes the weight, which gives a binomial sum."""
    horizon = 30
    second = sum(comb(horizon, k) * Fraction(k * 3**k, 2**horizon) ** 2 for k in range(horizon + 1)) / 2**horizon
    assert cx.variance("theorem-6-bandit", "RCIS", horizon) == second - Fraction(3 * horizon, 4) ** 2
    found = cx.compare(ring(5), "IS,RCIS", horizon).estimators
    assert found["RCIS"].bias == 0
    assert found["RCIS"].variance < found["IS"].variance


def test_a_statistic_that_loses_the_return_is_said_to_be_biased():
    result = cx.moments("theorem-6-bandit", cx.conditional_is(lambda episode: 0))
    assert (result.mean, result.value) == (Rational(1, 2), Rational(3, 4))
    assert "biases it by -1/4" in str(result)
    assert "moves the mean by -1/4" in str(cx.total_variance("theorem-6-bandit", cx.conditional_is(lambda episode: 0)))


def test_symbolic_returns_must_stay_distinct():
    document = cx.load("counterexample-c").to_dict() | {"discount": "g"}
    document["parameters"]["g"] = "[0, 1]"
    assert "stay distinct" in cx.moments(document, "RCIS").valid_where[-1]
    assert cx.moments(cx.load("counterexample-c").free("p"), "RCIS").valid_where == ("0 < p < 1",)


def test_a_statistic_that_never_merges_is_refused():
    everything = cx.conditional_is(cx.Statistic((), lambda past, step: (*past, step.action, step.next_state)))
    with pytest.raises(cx.LimitError, match="coarser statistic"):
        cx.moments(ring(5), everything, 50)


@pytest.mark.parametrize(
    ("statistic", "message"),
    [
        (lambda episode: float(episode.discounted_return), "float"),
        (lambda episode: list(episode.states), "unhashable"),
        (cx.Statistic(0, lambda total, step: total + 0.5), "in state 's1' with action 'a'.*float"),
    ],
)
def test_a_bad_statistic_is_named(statistic, message):
    with pytest.raises(cx.InputError, match=message):
        cx.moments("counterexample-a", cx.conditional_is(statistic))


def test_parameters_reach_the_conditional_weights():
    p = sympy.Symbol("p")
    assert sympy.expand(cx.variance(cx.load("counterexample-a").free("p"), "RCIS")) == 10 * p**2 - 16 * p + 8 - (
        sympy.expand((2 - p) ** 2)
    )
