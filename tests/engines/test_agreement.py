"""The two engines against each other, against a separate brute-force program's answers, and against simulation."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy
from hypothesis import given, settings, strategies as st

import cisexact as cx
from cisexact.engines.linear.recursion import Recursion
from cisexact.estimators.registry import resolve
from support.models import documents, random_model, ring, seeds, with_parameters, with_step

EXPECTED = json.loads((Path(__file__).parents[1] / "support" / "expected.json").read_text())
NAMES = ("IS", "PDIS", "SIS", "ON")
horizons = st.integers(1, 3)
few = settings(max_examples=20)

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def assert_engines_agree(document, horizon):
    model = cx.load(document)
    by_paths, by_recursion = (cx.compare(model, horizon=horizon, engine=e) for e in ("paths", "recursion"))
    for name in NAMES:
        assert by_paths.estimators[name].exact == by_recursion.estimators[name].exact, name


@pytest.mark.parametrize(
    ("name", "engine"),
    [(name, engine) for name in EXPECTED for engine in ("recursion", "paths") if (name, engine) != ("ring-5", "paths")],
)
def test_known_answers(name, engine):
    found, expected = cx.compare(name, engine=engine).to_dict(), EXPECTED[name]
    assert (found["horizon"], found["value"]) == (expected["horizon"], expected["value"])
    for estimator, fields in expected["estimators"].items():
        assert {field: found["estimators"][estimator][field] for field in fields} == fields


@few
@given(documents, horizons)
def test_engines_agree(document, horizon):
    assert_engines_agree(document, horizon)


@few
@given(seeds, horizons)
def test_engines_agree_without_coverage(seed, horizon):
    assert_engines_agree(random_model(seed, coverage=False), horizon)


@few
@given(documents, horizons)
def test_engines_agree_when_entries_depend_on_the_step(document, horizon):
    assert_engines_agree(with_step(document), horizon)


@settings(max_examples=8)
@given(documents, st.integers(1, 2))
def test_engines_agree_with_parameters(document, horizon):
    assert_engines_agree(with_parameters(document), horizon)


@settings(max_examples=8)
@given(documents, st.sampled_from(NAMES))
def test_a_formula_at_a_point_is_the_number_there(document, name):
    model = cx.load(with_parameters(document))
    point = {"p": sympy.Rational(2, 7), "q": sympy.Rational(4, 5)}
    formula = cx.variance(model, name, 3).subs({sympy.Symbol(key): value for key, value in point.items()})
    assert formula == cx.variance(model.at(**point), name, 3)


@few
@given(documents, st.integers(1, 12))
def test_estimators_are_unbiased_under_coverage(document, horizon):
    assert [one.exact.bias for one in cx.compare(document, horizon=horizon).estimators.values()] == [0] * 4


@settings(max_examples=6)
@given(seeds, st.sampled_from(("IS", "PDIS", "ON")), st.integers(40, 160))
def test_matrix_powers_agree_with_following_each_step(seed, name, horizon):
    document = random_model(seed, states=8)
    disguised = document | {"transitions": [r | {"reward": f"{r['reward']} + t - t"} for r in document["transitions"]]}
    assert not Recursion(cx.load(disguised), [resolve(name)], horizon).is_constant
    assert cx.moments(document, name, horizon).exact == cx.moments(disguised, name, horizon).exact


@few
@given(documents, st.sampled_from(NAMES))
def test_one_pass_gives_every_horizon(document, name):
    model, estimator = cx.load(document), resolve(name)
    expected = [0, *(Recursion(model, [estimator], horizon).expectation(2) for horizon in range(1, 7))]
    assert Recursion(model, [estimator], 6).expectations(2) == expected


def test_simulation_agrees():
    states, horizon, episodes = 5, 12, 50_000
    rng = np.random.default_rng(7)

    def simulate(chance_of_right):
        state, visited, right = np.zeros(episodes, int), [], rng.random((horizon, episodes)) < chance_of_right
        for t in range(horizon):
            visited.append(state)
            state = (state + np.where(right[t], 1, -1) * (rng.random(episodes) < 0.9)) % states
        return np.array(visited) == 0, np.where(right, 1.2, 0.8)

    def chance_of_first_state(p):
        shift = np.roll(np.eye(states), 1, axis=1)
        kernel = 0.9 * (p * shift + (1 - p) * shift.T) + 0.1 * np.eye(states)
        return np.array([np.linalg.matrix_power(kernel, t)[0, 0] for t in range(horizon)])

    rewards, ratios = simulate(0.5)
    state_ratio = (chance_of_first_state(0.6) / chance_of_first_state(0.5))[:, None]
    samples = {
        "IS": ratios.prod(axis=0) * rewards.sum(axis=0),
        "PDIS": (ratios.cumprod(axis=0) * rewards).sum(axis=0),
        "SIS": (state_ratio * ratios * rewards).sum(axis=0),
        "ON": simulate(0.6)[0].sum(axis=0),
    }
    for name, sample in samples.items():
        exact = cx.moments(ring(states), name, horizon)
        for draws, truth in ((sample, exact.mean), ((sample - sample.mean()) ** 2, exact.variance)):
            assert abs(draws.mean() - float(truth)) < 4 * draws.std() / episodes**0.5, name


@pytest.mark.parametrize("name", ["IS", "PDIS", "SIS"])
def test_a_long_horizon_matches_the_hand_derived_formula(name):
    horizon = 600
    expected = (Fraction(9, 5) ** horizon - 1) / 4 - (1 - Fraction(9, 10) ** horizon) ** 2
    assert cx.variance("infinite-variance", name, horizon) == expected
