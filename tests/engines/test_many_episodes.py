from fractions import Fraction
from itertools import accumulate
from operator import mul

import pytest
import sympy
from sympy import Rational

import cisexact as cx
from cisexact.algebra.linear.powers import terms
from cisexact.engines.normalized import linearized, with_episodes
from cisexact.engines.solver import Solver, moment_sequences
from cisexact.estimators.registry import resolve
from support.models import random_model, with_step

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.errors.CoverageWarning")

Q = Fraction(1, 3)
ESTIMATORS = {"WIS": "WIS", "WPDIS": "WPDIS", "WDR": cx.wdr(Q)}


def weighted_terms(name, episode):
    """The pairs (w, x) of the estimator's weighted means, on an episode padded to the horizon."""
    padded = episode.prefix(episode.horizon)
    weights = [1, *accumulate(padded.ratios, mul)]
    if name == "WIS":
        return [(weights[-1], padded.discounted_return)]
    q = [(name == "WDR" and t < len(episode)) * Q * padded.discount**t for t in range(episode.horizon)]
    gains = (reward - guess for reward, guess in zip(padded.discounted_rewards, q, strict=True))
    return [*zip(weights[1:], gains, strict=True), *zip(weights, q, strict=False)]


def by_the_delta_method(model, name, horizon):
    paths = [path for path in cx.paths(model, "IS", horizon=horizon).paths if path.probability]
    chances, mean, bias, influence = [path.probability for path in paths], 0, 0, [0] * len(paths)
    for column in zip(*(weighted_terms(name, path.episode) for path in paths), strict=True):
        if mass := sum(p * w for p, (w, _) in zip(chances, column, strict=True)):
            c = sum(p * w * x for p, (w, x) in zip(chances, column, strict=True)) / mass
            mean += c
            bias -= sum(p * w * w * (x - c) for p, (w, x) in zip(chances, column, strict=True)) / mass**2
            influence = [z + w * (x - c) / mass for z, (w, x) in zip(influence, column, strict=True)]
    return mean, bias, sum(p * z * z for p, z in zip(chances, influence, strict=True))


def limits(found):
    return found.mean, found.asymptotic_bias, found.asymptotic_variance


@pytest.mark.parametrize("seed", range(12))
def test_the_limits_are_those_of_the_delta_method(seed):
    document = random_model(seed, states=2, coverage=seed % 3 > 0)
    model = cx.load(with_step(document) if seed % 4 == 3 else document)
    for name, estimator in ESTIMATORS.items():
        assert limits(cx.moments(model, estimator, 3, episodes="inf")) == by_the_delta_method(model, name, 3), name


@pytest.mark.parametrize("name", ESTIMATORS)
def test_exact_moments_approach_the_limits(name):
    mean, bias, variance = limits(cx.moments("coin", ESTIMATORS[name], 1, episodes="inf"))
    found = cx.moments("coin", ESTIMATORS[name], 1, episodes=400)
    assert abs(400 * (found.mean - mean) - bias) < abs(bias) / 50
    assert abs(400 * found.variance - variance) < variance / 50


def test_the_coin():
    found = cx.compare("coin", "IS,WIS,WPDIS,WDR", episodes="inf").to_dict()
    assert found["episodes"] == "oo"
    assert {
        name: (one["asymptotic_bias"], one["asymptotic_variance"]) for name, one in found["estimators"].items()
    } == {
        "IS": ("0", "621/64"),
        "WIS": ("-225/256", "945/1024"),
        "WPDIS": ("-183/256", "549/1024"),
        "WDR": ("0", "0"),
    }


def test_parameters_stay_free():
    found = cx.moments(cx.load("coin").free("p", "q"), "WPDIS", episodes="inf")
    assert found.asymptotic_variance.subs({"p": Rational(3, 4), "q": Rational(1, 2)}) == Rational(549, 1024)
    assert sympy.expand(found.mean) == 3 * sympy.Symbol("p")


@pytest.mark.parametrize("model", ["ring-5", "periodic", "counterexample-a", random_model(4), random_model(7)])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_one_recurrence_serves_all_horizons(model, name):
    model, estimator = cx.load(model), resolve(ESTIMATORS[name])
    systems, solver = moment_sequences(model, linearized(estimator)).systems, Solver(model, 6)
    variances = [b - a * a for a, b in zip(terms(systems.mean, 6), terms(systems.second, 6), strict=True)]
    assert [variances[n] for n in (1, 2, 6)] == [solver.asymptotic(estimator, n).variance for n in (1, 2, 6)]


def test_long_horizons_are_exact_or_enclosed(monkeypatch):
    monkeypatch.setattr("cisexact.engines.normalized._LISTED_STEPS", 20)
    # On the coin each step adds (p(1 - p))² (1/q + 1/(1 - q)) = 9/64, times E[ρ²] = 5/4 for each other step.
    exact = cx.moments("coin", "WPDIS", 30, episodes="inf")
    assert exact.asymptotic_variance == sum(Rational(9, 64) * Rational(5, 4) ** t for t in range(30))
    enclosed = cx.moments("coin", "WPDIS", 30, episodes="inf", arithmetic="interval")
    assert all(x in bounds for x, bounds in zip(limits(exact), limits(enclosed), strict=True))
    assert cx.moments("coin", "WIS", 10**9, episodes="inf", arithmetic="interval").asymptotic_variance.digits >= 15


def test_an_estimator_whose_bias_stays_is_not_ranked():
    found = cx.compare("coin", "IS,TIS:2", episodes="inf")
    assert found.estimators["TIS:2"].bias == Rational(-33, 64)
    assert found.ranking == (("IS",),)


def test_a_batch_of_the_users_has_no_proved_limit():
    best = cx.Estimator(
        "best", batch=cx.Batch(lambda episode: episode.discounted_return, lambda sample: max(sample)[0])
    )
    with pytest.raises(cx.NoAnswerError, match="at a given number of episodes"):
        cx.moments("coin", best, episodes="inf")


@pytest.mark.parametrize(
    ("options", "message"), [({"horizon": "inf"}, "both infinite"), ({"order": 4}, "finite number of episodes")]
)
def test_what_does_not_go_with_the_limit(options, message):
    with pytest.raises(cx.InputError, match=message):
        cx.moments("coin", "WIS", episodes="inf", **options)


@pytest.mark.parametrize("model", ["periodic", "counterexample-a", random_model(7)])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_limit_at_all_horizons_has_the_mean_too(model, name):
    model, estimator = cx.load(model), resolve(ESTIMATORS[name])
    systems = moment_sequences(model, *with_episodes([estimator], "inf")).systems
    mean, second = terms(systems.mean, 3)[3], terms(systems.second, 3)[3]
    expected = Solver(model, 3).asymptotic(estimator)
    assert (mean, second - mean**2) == (expected.mean, expected.variance)
