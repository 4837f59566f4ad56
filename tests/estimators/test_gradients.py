"""Gradients, against enumeration in dual numbers and against known values."""

from fractions import Fraction
from math import prod

import pytest
import sympy

import cisexact as cx
from cisexact.engines.solver import Solver
from cisexact.estimators.gradients.gradient import truth, with_direction
from support.models import random_model, ring, with_step
from support.plain_estimators import Plain, Slope
from support.rewrites import REWRITES

R = sympy.Rational
SEEDS = [1, 7, 8, 5, 11, 12]
AT = Fraction(1, 3)


def moving(seed):
    """A random model whose target leans with p towards its first action, keeping its zeros; and its slopes."""
    document = random_model(seed)
    texts, slopes = {}, {}
    for state, row in document["target"].items():
        first = next(action for action, chance in row.items() if chance)
        texts[state] = {a: f"(1 - p^2) * {chance} + p^2 * {int(a == first)}" for a, chance in row.items()}
        square = Slope(AT**2, 2 * AT)
        slopes[state] = {a: (1 - square) * chance + square * int(a == first) for a, chance in row.items()}
    return document, document | {"target": texts, "parameters": {"p": {"range": "(0, 1)", "default": AT}}}, slopes


def slope(estimate):
    return Slope.of(estimate).slope


def at(expression, **values):
    return expression.subs({symbol: values[symbol.name] for symbol in expression.free_symbols})


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        (name, seed)
        for i, name in enumerate(["IS", "PDIS", "SIS", "SOPE:1", "DR", "DRL", "RCIS"])
        for seed in SEEDS[i % 2 :: 2]
    ],
)
def test_against_enumeration(name, seed):
    document, model, slopes = moving(seed)
    plain = Plain(document, 3, slopes)
    found = cx.moments(model, cx.gradient(name, "p"), 3, engine="paths" if seed % 3 == 0 else "auto")
    assert (found.mean, found.variance) == plain.moments(name, read=slope)
    assert found.value == found.mean == slope(plain.value())


@pytest.mark.parametrize("seed", SEEDS[:3])
@pytest.mark.parametrize("name", ["WIS", "WPDIS", "WDR"])
def test_self_normalized_against_enumeration(name, seed):
    document, model, slopes = moving(seed)
    found = cx.moments(model, cx.gradient(name, "p"), 2, episodes=2)
    assert (found.mean, found.variance) == Plain(document, 2, slopes).moments(name, 2, slope)


@pytest.mark.parametrize("seed", SEEDS)
def test_on_gives_reinforce(seed):
    document, model, slopes = moving(seed)
    plain = Plain(document, 3, slopes)
    chances = {path: Slope.of(plain.chance(path, slopes)) for path in plain.dynamics}
    second = sum((sum(plain.rewards(path)) * x.slope) ** 2 / x.value for path, x in chances.items() if x)
    for engine in ("auto", "paths"):
        assert cx.variance(model, cx.gradient("ON", "p"), 3, engine=engine) == second - slope(plain.value()) ** 2


@pytest.mark.parametrize(
    ("q", "name", "variance"),
    [("1/2", "IS", R(1455, 2)), ("1/2", "PDIS", R(1393, 8)), ("3/4", "IS", R(472, 3)), ("3/4", "PDIS", R(184, 3))],
)
def test_known_values(q, name, variance):
    found = cx.moments(cx.load("coin").at(q=q), cx.gradient(name, "p"), 4)
    assert (found.mean, found.bias, found.variance) == (4, 0, variance)


def test_the_behavior_is_held_fixed_though_it_has_the_parameter():
    model = cx.load("coin").replace(behavior={"*": {"a": "p", "b": "1 - p"}}).free("p")
    assert at(cx.variance(model, cx.gradient("PDIS", "p"), 4), p=R(3, 4)) == R(184, 3)


def test_formulas_in_the_horizon():
    model = cx.load("coin").free("p", "q")
    assert cx.formula(model, cx.gradient("DR", "p")).variance == 0
    marginal = cx.formula(model, cx.gradient("SIS", "p")).variance
    assert at(marginal, T=sympy.Symbol("T"), q=R(1, 3)) == 2 * sympy.Symbol("T")
    assert at(cx.formula("coin", cx.gradient("IS", "p")).variance, T=4) == R(1455, 2)


@pytest.mark.parametrize("seed", SEEDS[:3])
@pytest.mark.parametrize("name", ["DR", "DRL"])
def test_the_true_q_for_all_horizons(name, seed):
    document, model, slopes = moving(seed)
    general = cx.gradient(name, "p").on(cx.load(model), None)
    assert cx.variance(model, general, 3) == Plain(document, 3, slopes).moments(name, read=slope)[1]


@pytest.mark.parametrize("name", ["IS", "SIS", "ON", "SOPE:1"])
def test_a_users_recurrence_on_a_model_that_depends_on_the_step(name):
    document = ring(2, p="p", parameters={"p": {"range": "(0, 1)", "default": "1/3"}})
    document["target"] = {"*": {"right": "p / t", "left": "1 - p / t"}}
    document["transitions"] = with_step(document)["transitions"]
    found = cx.moments(document, cx.gradient(REWRITES[name], "p"), 3)
    value = cx.moments(cx.load(document).free("p"), "ON", 3).mean
    assert found.mean == at(value.diff(*value.free_symbols), p=R(1, 3))
    assert found.variance == cx.variance(document, cx.gradient(name, "p"), 3, engine="paths")


def test_a_long_horizon_with_the_true_q():
    model = cx.load("model-win")
    general, short = (cx.gradient(cx.dr(), "p").on(model, horizon) for horizon in (40, 30))
    assert general.definition is None
    assert cx.variance(model, general, 30) == cx.variance(model, short, 30) > 0


def test_a_model_of_numbers_is_differentiated_away_from_the_behavior():
    numbers = {"parameters": {}, "target": {"s": {"a": "3/4", "b": "1/4"}}, "behavior": {"s": "uniform"}}
    gpomdp = cx.gradient("PDIS", "p")
    model = with_direction(cx.load(cx.load("coin").to_dict() | numbers), [gpomdp])
    assert cx.variance(model, gpomdp, 4) == R(1393, 8) * (R(3, 4) - R(1, 2)) ** 2


def test_other_forms():
    weight = cx.Statistic(1, lambda product, step: product * step.ratio)
    forms = [
        lambda episode: prod(episode.ratios) * episode.discounted_return,
        cx.Estimator("scaled", scaled=cx.Scaled(weight, lambda w: w)),
        cx.conditional_is(lambda episode: episode.actions),
    ]
    assert {cx.variance("coin", cx.gradient(form, "p"), 4) for form in forms} == {R(1455, 2)}
    history = cx.extended_conditional_is(lambda episode: episode.actions)
    assert cx.variance("coin", cx.gradient(history, "p"), 4) == R(1393, 8)


def test_a_constant_is_scored_on_policy():
    counting = cx.Recurrence({"n": 1}, lambda x, _: {"n": x["n"] + 1}, "n")
    found = cx.moments("coin", cx.gradient(cx.Estimator("count", recurrence=counting, policy="target"), "p"), 2)
    assert (found.mean, found.variance) == (0, 3**2 * 2 * R(16, 3))  # The score of one step has variance 1/(p(1 - p)).


def test_the_value_where_reinforce_misses_an_action():
    model = cx.load(cx.load("coin").to_dict() | {"parameters": {"p": "[0, 1]", "q": "[0, 1]"}}).at(p=0, q="1/2")
    assert cx.moments(model, truth(cx.gradient("IS", "p"))).mean == 3
    assert [cx.moments(model, cx.gradient(name, "p")).bias for name in ("IS", "ON")] == [0, -3]
    with pytest.raises(cx.InputError, match="can jump"):
        cx.moments(model, cx.gradient("WIS", "p"))


@pytest.mark.parametrize("name", ["TIS:2", "CLIP:9", lambda e: abs(e.ratios[0] - 1), lambda e: int(e.ratios[0] == 1.5)])
def test_a_kink_is_refused(name):
    with pytest.raises(cx.InputError, match="has a kink in p"):
        cx.moments("coin", cx.gradient(name, "p"), 2)


@pytest.mark.parametrize(
    ("change", "parameter", "message"),
    [
        ({"discount": "p"}, "p", "p stands in the discount"),
        ({"transitions": [{"state": "s", "action": a, "next": "s", "reward": "p"} for a in "ab"]}, "p", "the rewards"),
        ({}, "q", "does not depend on q. Choose p"),
        ({}, "pp", "not a parameter. Did you mean 'p'"),
        ({}, "p + q", "the name of one parameter"),
    ],
)
def test_bad_parameters(change, parameter, message):
    with pytest.raises(cx.InputError, match=message):
        cx.moments(cx.load("coin").to_dict() | change, cx.gradient("IS", parameter))


def test_an_action_that_neither_policy_takes_yet_still_counts():
    """b pays 1 and ends. a leads to rewards of 6, so v = 1 + 5p from T = 3 on, although all end at once at p = 0."""
    moves = [("s", "a", "u", 0), ("s", "b", "end", 1), ("u", "a", "v", 1), ("v", "a", "end", 5)]
    policy = {"s": {"a": "p", "b": "1 - p"}, "u": {"a": 1}, "v": {"a": 1}}
    model = {
        "start": "s",
        "terminal": ["end"],
        "transitions": [dict(zip(("state", "action", "next", "reward"), move, strict=True)) for move in moves],
        "parameters": {"p": {"range": "[0, 1]", "default": 0}},
        "target": policy,
        "behavior": policy,
    }
    estimator = cx.gradient("DR", "p")
    for found in (cx.moments(model, estimator, 4, episodes="inf"), cx.moments(model, estimator, "inf")):
        assert (found.value, found.mean) == (5, 5)
    assert cx.formula(model, estimator).mean == 5


def test_a_target_that_vanishes_only_at_a_later_step():
    """v = Σ π_t(a), so dv/dp = T. At step 2 a has probability 0, and REINFORCE misses it."""
    row = {"a": "p - (t - 1) * (3 - t) / 2", "b": "1 - p + (t - 1) * (3 - t) / 2"}
    solver = Solver(cx.load("coin").at(p="1/2").replace(target={"s": row}), [1, 2, 3])
    reinforce = cx.gradient("ON", "p")
    assert [solver.exact(reinforce, t).value for t in (1, 2, 3)] == [1, 2, 3]
    assert Fraction(1, 2) in solver.enclosed(reinforce, 2).mean


def test_a_kink_that_the_estimator_catches_is_still_refused():
    def capped(episode):
        try:
            return min(episode.ratios[0], 2)
        except Exception:
            return 0

    with pytest.raises(cx.InputError, match="kink"):
        cx.moments("coin", cx.gradient(capped, "p"))
    with pytest.raises(cx.NoAnswerError, match="how a formula is written"):
        cx.moments("coin", cx.gradient(lambda episode: int(str(episode.ratios[0]) == "7"), "p"))
