import json
import pickle
from dataclasses import replace
from fractions import Fraction
from functools import partial

import pytest
from flint import arb, ctx, fmpq

import cisexact as cx
from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.linear.ball_powers import by_squaring, by_stepping
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.analysis.setting import Unanswered
from cisexact.estimators.builtin.classical import ON
from cisexact.estimators.builtin.doubly_robust import dr, drl
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Recurrence
from support.models import random_model, ring, with_step

BILLION = 10**9
ZERO = Enclosure.exact(0)
enclose, enclose_all = partial(cx.moments, arithmetic="interval"), partial(cx.compare, arithmetic="interval")


def bandit(left, right, **extra):
    """One state. The target plays right with probability 3/5, and the behavior with 1/2."""
    rows = [
        {"state": "s", "action": action, "next": "s", "probability": 1, "reward": reward}
        for action, reward in (("left", left), ("right", right))
    ]
    return cx.Model.from_dict(ring(1) | {"start": "s", "transitions": rows} | extra)


def assert_encloses(found, exact):
    for field in ("value", "mean", "bias", "variance", "mse"):
        enclosure, value = getattr(found, field), getattr(exact, field)
        assert value in enclosure, (found.estimator, field)
        assert enclosure.digits >= 15 if value else enclosure < Enclosure.exact(fmpq(1, 10**50))


@pytest.mark.filterwarnings("ignore::cisexact.errors.CoverageWarning")
@pytest.mark.parametrize("seed", range(12))
def test_enclosures_hold_the_values_found_by_enumeration(seed):
    document = random_model(seed, coverage=seed % 3 > 0)
    model = cx.Model.from_dict(with_step(document) if seed % 4 == 3 else document)
    names, horizon = "IS,PDIS,SIS,ON,SOPE:1,DR,DRL,ASIS,RCIS", 3
    exact = cx.compare(model, names, horizon, episodes=2, engine="paths")
    for name, found in enclose_all(model, names, horizon, episodes=2).estimators.items():
        if isinstance(exact.estimators[name], Unanswered):
            assert isinstance(found, Unanswered)
        else:
            assert_encloses(found, exact.estimators[name].exact)


@pytest.mark.parametrize("name", ["IS", "PDIS", "SIS", "ON", "SOPE:3", "DRL"])
def test_enclosures_hold_the_exact_recursion_at_a_longer_horizon(name):
    found = enclose("ring-5", name, 60)
    assert_encloses(found, cx.moments("ring-5", name, 60).exact)
    assert found.bias == ZERO


@pytest.mark.parametrize("estimator", [dr("1/3"), drl("1/3"), drl(lambda t, state, action: Fraction(1, t))])
def test_a_users_q_is_followed_in_balls(estimator):
    assert_encloses(enclose("ring-5", estimator, 20), cx.moments("ring-5", estimator, 20).exact)


def test_a_batch_estimator_is_computed_exactly_and_then_enclosed():
    assert_encloses(enclose("ring-5", "WIS", 2, episodes=3), cx.moments("ring-5", "WIS", 2, episodes=3).exact)


def test_hand_formulas_at_a_billion_steps():
    found = enclose_all(bandit(1, 1), "IS,PDIS", BILLION).estimators
    with ctx.workprec(300):
        growth = arb(fmpq(26, 25)) ** BILLION  # E[ρ²]^T
        whole = BILLION**2 * (growth - 1)
        # Var Σ ρ_{1:t} = Σ_t (2(T - t) + 1)(g^t - 1), with g / (g - 1) = 26 and (g + 1) / (g - 1) = 51.
        per_step = 26 * 51 * (growth - 1) - 52 * BILLION - BILLION**2
        for name, variance in (("IS", whole), ("PDIS", per_step)):
            assert Enclosure.from_ball(variance, 40) in found[name].variance
            assert found[name].variance.digits >= 15
            assert BILLION in found[name].mean
    assert fmpq(6, 25) * BILLION in enclose(bandit(0, 1), "ON", BILLION).variance


def test_precision_rises_when_digits_cancel():
    before = ctx.prec
    for estimator in (ON, replace(ON, name="mine")):
        found = enclose(bandit(10**200, 10**200 + 1), estimator, BILLION, digits=30)
        assert fmpq(6, 25) * BILLION in found.variance
        assert found.variance.digits >= 30
        assert found.bias == ZERO
    assert ctx.prec == before


def test_a_variance_of_zero_ends_with_an_honest_enclosure():
    found = enclose(bandit("1/3", "1/3"), "ON", BILLION)
    assert found.variance.lower == ZERO.lower
    assert found.variance < Enclosure.exact(fmpq(1, 10**1000))
    assert "the variance could not be told from 0" in found.notes


@pytest.mark.parametrize(
    "weight",
    [
        lambda w: w * w - 1 + w / 3,
        lambda w: Fraction(1, 2) * w + (2 - w),
        lambda w: min(w, 1),
        lambda w: 5 if w == Fraction(6, 5) else 1,
        lambda w: Fraction(w),
        lambda w: getattr(w, "denominator", 1),
        lambda w: 1 / (1 + w),
    ],
)
def test_a_users_function_of_the_marginal_ratio(weight):
    recurrence = Recurrence({"x": 0}, lambda x, step: {"x": x["x"] + weight(step.marginal_ratio) * step.reward}, "x")
    estimator = Estimator("SIS", recurrence=recurrence)
    assert_encloses(enclose("ring-5", estimator, 8), cx.moments("ring-5", estimator, 8).exact)


def test_sis_goes_where_the_exact_recursion_points():
    model = cx.Model.from_dict(ring(8))
    for name, horizon in (("SIS", 3000), ("IS", BILLION)):
        with pytest.raises(cx.LimitError, match="--arithmetic interval"), budget.allowing(2):
            cx.moments(model, name, horizon)
        assert enclose(model, name, horizon, digits=15).variance.digits >= 15


def test_a_hopeless_estimator_leaves_the_others():
    found = enclose_all(cx.Model.from_dict(ring(8)), None, BILLION)
    assert found.estimators["SIS"].limit
    assert "--arithmetic" not in found.estimators["SIS"].reason
    assert found.ranking == (("ON",), ("PDIS",), ("IS",))
    data = json.loads(found.render("json"))
    assert data["arithmetic"] == "interval"
    assert data["estimators"]["IS"]["bias"] == {"lower": "0", "upper": "0"}
    assert data["estimators"]["SIS"]["variance"] is None
    assert pickle.loads(pickle.dumps(found)) == found
    upper = data["estimators"]["IS"]["variance"]["upper"]
    assert upper in found.render("table")
    assert upper in found.render("csv")
    assert all(f"<mn>{part}</mn>" in found.render("html") for part in upper.split("e+"))


def test_episodes_that_end_allow_any_horizon():
    model = cx.load("counterexample-a")
    assert cx.moments(model, "SOPE:0").exact.variance in enclose(model, "SOPE:0", BILLION).variance


def test_overlapping_enclosures_are_not_ranked():
    found = enclose_all(bandit(0, 1), "IS,PDIS,ON", 1)
    assert found.ranking is None
    assert "ON < (IS, PDIS)" in found.render()


def test_bad_input():
    with pytest.raises(cx.InputError, match="--set"):
        enclose(cx.Model.from_dict(ring(2, p="p", parameters={"p": "(0, 1)"})), "IS", 3)
    with pytest.raises(cx.InputError, match="digits is 0"):
        enclose("ring-5", "IS", digits=0)
    with pytest.raises(cx.InputError, match="finite horizon"):
        enclose("ring-5", "IS", "inf")
    with pytest.raises(cx.LimitError, match="shorter horizon"):
        enclose(cx.Model.from_dict(ring(1500)), "IS", BILLION)


@pytest.mark.parametrize("kernel", [by_squaring, by_stepping])
def test_both_kernels_give_fibonacci_numbers(kernel):
    one = fmpq(1)
    system = LinearSystem(((0, one),), (((0, one), (1, one)), ((0, one),)), ((1, one),))
    assert [kernel(system, n)[1] for n in (0, 1, 2, 10, 50)] == [0, 1, 1, 55, 12586269025]
