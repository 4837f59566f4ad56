from fractions import Fraction

import pytest
from flint import fmpq

import cisexact as cx
from cisexact.algebra.numbers.rational_function import variable
from cisexact.analysis.moments.weights import weight_error, weight_errors
from cisexact.engines.linear.recursion import Recursion
from cisexact.engines.solver import Solver
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.builtin.approximate import ASIS, asis, weights_from
from cisexact.estimators.builtin.classical import SIS
from cisexact.model.loading import load
from tests.support.models import random_model, ring, with_parameters, with_step

ENGINES = ("paths", "recursion")
VARIANTS = (dict, with_step, with_parameters)


def raw(model, estimator, horizon, engine="recursion"):
    found = Solver(model, horizon, engine).exact(estimator)
    return found.mean, found.variance + found.mean**2


def switch(p="3/4", slip=0, **extra):
    """The action names the next state, unless it slips to x. Acting in y earns 1."""
    rows = [
        {"state": state, "action": action, "next": following, "probability": chance, "reward": int(state == "y")}
        for state in "xy"
        for action, following, chance in (("a", "x", 1), ("b", "y", f"1 - {slip}"), ("b", "x", slip))
    ]
    return {
        "start": "x",
        "transitions": rows,
        "target": {"*": {"a": f"1 - {p}", "b": p}},
        "behavior": "uniform",
    } | extra


def guess(t, state, action):
    return Fraction(t + int(state[1:]), 2 + "abc".index(action))


@pytest.mark.parametrize("engine", ENGINES)
def test_the_default_by_hand(engine):
    # The state ratios are 1/2 and 3/2. Only y at step 2 pays: 3/4 or 9/4, each with probability 1/4.
    assert raw(load(switch()), ASIS, 2, engine) == (fmpq(3, 4), fmpq(45, 32))


def test_weight_errors_by_hand():
    # Step 1 has ŵ = ρ/2 and w = ρ, with E ρ² = 5/4. From step 2 the laws are stationary.
    model = load(switch())
    assert weight_errors(model, ASIS.on(model, 3), 3) == [fmpq(5, 16), 0, 0]
    assert weight_error(model, ASIS, 3) == fmpq(5, 16)


def test_weight_errors_with_parameters():
    model, p = load(switch("p", parameters={"p": "(0, 1)"})), variable("p")
    assert weight_error(model, ASIS, 3) == (1 - 2 * p) ** 2 * 2 * (p**2 + (1 - p) ** 2)
    assert weight_error(model, asis({"*": 1}), 3) is None


def test_a_wrong_world_by_hand():
    # There y has mass 3/8 and 1/4, and x has 5/8 and 3/4. Its order of rows and its policies do not matter.
    model, world = load(switch()), switch("1/t", slip="1/2")
    world["transitions"].reverse()
    weight = asis(world=world).on(model, 2).marginal_weight
    assert [weight(1, s, a) for s in "xy" for a in "ab"] == [fmpq(5, 12), fmpq(5, 4), fmpq(3, 4), fmpq(9, 4)]
    weight = asis(world=world, stationary=False).on(model, 2).marginal_weight
    assert [weight(t, "x", "a") for t in (2, 1)] == [fmpq(5, 12), fmpq(1, 2)]


def test_a_parameter_has_its_own_value_in_the_world():
    model = load(switch("p", slip="p", parameters={"p": "(0, 1)"}))
    expected = raw(model.at(p="3/4"), asis(world=switch(slip="1/2")), 3)
    assert raw(model.at(p="3/4"), asis(world=model.at(p="1/2")), 3) == expected
    assert raw(model, asis(world=model), 3) == raw(model, ASIS, 3)
    with pytest.raises(InputError, match="the world model needs"):
        asis(world=model).on(model.at(p="3/4"), 3)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("seed", range(6))
def test_true_weights_give_sis(seed, variant):
    model = load(variant(random_model(seed, coverage=seed % 2)))
    expected, true = raw(model, SIS, 3), asis(world=model, stationary=False)
    assert raw(model, true, 3) == raw(model, true, 3, "paths") == expected
    assert raw(weights_from(model, model, 3, stationary=False), ASIS, 3) == expected
    assert weight_error(model, true, 3) == 0


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("seed", range(6))
def test_the_engines_agree(seed, variant):
    model = load(variant(random_model(seed)))
    for estimator in (ASIS, asis(guess), asis({"*": "2/3", "s0": "1/t"})):
        outcomes = []
        for engine in ENGINES:
            try:
                outcomes.append(raw(model, estimator, 3, engine))
            except NoAnswerError:
                assert estimator is ASIS
                outcomes.append(None)
        assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("seed", range(12))
def test_errors_match_enumeration_and_bound_the_mse(seed):
    model, horizon = load(random_model(seed, rewards=(0, 1, "1/2"))), 3
    solver, expected = Solver(model, horizon), {}
    for episode, chance, _ in solver.paths:
        for t, (s, a, w) in enumerate(zip(episode.states, episode.actions, episode.marginal_ratios, strict=True), 1):
            expected[t] = expected.get(t, 0) + chance * (guess(t, s, a) - w) ** 2
    assert list(map(str, weight_errors(model, asis(guess), horizon))) == list(map(str, expected.values()))
    (mean, second), value = raw(model, asis(guess), horizon), solver.value
    bound = 2 * (raw(model, SIS, horizon)[1] - value**2) + 2 * horizon**2 * weight_error(model, asis(guess), horizon)
    assert second - 2 * mean * value + value**2 <= bound


def test_sources_in_order_and_constant_in_time(tmp_path):
    (tmp_path / "w.toml").write_text('[weights]\n"*" = 3\n')
    model = load(switch(weights={"*": 2}))
    for estimator, mean in ((ASIS, 1), (asis(tmp_path / "w.toml"), fmpq(3, 2)), (asis(world=model), fmpq(3, 4))):
        assert raw(model, estimator, 2)[0] == mean
        assert Recursion(model, [estimator.on(model, None)], 9).is_constant
    world = switch(slip="1/3")
    assert raw(weights_from(model, world, 4), ASIS, 4) == raw(model, asis(world=world), 4)


def test_an_undefined_ratio_matters_only_on_a_reachable_reward():
    with pytest.raises(NoAnswerError, match=r"state 's1', action 'a'.*\[weights\]"):
        ASIS.on(load("counterexample-a"), 2)
    document = switch(start="z")
    document["transitions"] += [{"state": "z", "action": a, "next": "y", "reward": 0} for a in "ab"]
    model = load(document)
    assert ASIS.on(model, 2).marginal_weight(1, "z", "a") is None
    assert weight_errors(model, ASIS, 2) == [0, fmpq(5, 16)]
    assert raw(model, ASIS, 2) == raw(weights_from(model, model, 2), ASIS, 2, "paths") == (fmpq(3, 2), fmpq(45, 16))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {"y": 1, "x": {"a": 1}}}, "state 'x', action 'b': there is no entry"),
        ({"weights": {"*": [{"a": 1, "b": 1}]}}, "no entry for step 2"),
        ({"weights": {"*": 1 / 3}}, "float"),
        ({"weights": lambda t, s, a: 0.5}, "step 1, state 'x'.*float 0.5 is not exact"),
        ({"weights": lambda t, s, a: 1 // (t - 2)}, "step 2.*ZeroDivisionError"),
        ({"world": ring(3)}, "state 's0', where model has no policy"),
        ({"world": switch() | {"target": "uniform", "transitions": switch()["transitions"][:4]}}, "'y', action 'b'"),
        ({"stationary": False}, "give world="),
    ],
)
def test_bad_weights(options, message, engine):
    with pytest.raises(InputError, match=message):
        raw(load(switch()), asis(**options), 2, engine)


def test_long_horizons():
    assert len(weight_errors(load("counterexample-a"), asis({"*": 1}), 10**9)) == 2
    with pytest.raises(LimitError, match="ε_w"):
        weight_error(load(ring(5)), ASIS, 10**6)
    with pytest.raises(LimitError, match="entries"):
        weights_from(ring(5), ring(5), 10**6, stationary=False)
    with pytest.raises(InputError, match="no stand-in"):
        weight_error(load(ring(5)), SIS, 2)


def test_a_formula_excludes_the_point_at_which_the_long_run_law_jumps():
    moves = [("s", "a", "u", 1), ("s", "b", "s", 0), ("u", "a", "u", 1), ("u", "b", "s", 0)]
    model = cx.load(
        {
            "start": "s",
            "parameters": {"p": "[0, 1]"},
            "transitions": [dict(zip(("state", "action", "next", "reward"), move, strict=True)) for move in moves],
            "target": {"s": {"a": "p", "b": "1 - p"}, "u": "a"},
            "behavior": "uniform",
        }
    )
    formula = cx.moments(model, "ASIS", 3)
    assert (formula.mean, cx.moments(model.at(p=0), "ASIS", 3).mean) == (2, 0)
    assert formula.valid_where == ("0 < p < 1",)
