from fractions import Fraction

import pytest
import sympy
from flint import fmpq

import cisexact
from cisexact.algebra.expressions.symbolic import to_sympy
from cisexact.algebra.linear.powers import terms
from cisexact.engines import plan
from cisexact.engines.routes.systems import TRUE_Q, VARYING
from cisexact.engines.solver import moment_sequences
from cisexact.errors import NoAnswerError
from cisexact.estimators.builtin.doubly_robust import drl
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Recurrence
from cisexact.estimators.registry import resolve
from cisexact.model.chains import recurrent_ratios
from cisexact.model.loading import load
from cisexact.model.model import Model
from support.models import random_model, ring

EXAMPLES = [f"counterexample-{letter}{form}" for letter in "abc" for form in ("", "-repeated")]
SOLVED = ["circle", "infinite-variance", "periodic", "two-classes", "vanishing-variance", "same-next-state", *EXAMPLES]
REWARDS = ["(1/2)^t", "1 + t*(9/10)^t", "(t - 2)^2 / 3^(2*t - 1)", "(-1)^t - 0^(t-1)", "t - t", "2^(3-t)"]


@pytest.fixture(autouse=True)
def no_expansions(monkeypatch):
    monkeypatch.setattr(plan, "ALL_HORIZONS", [route for route in plan.ALL_HORIZONS if route not in (TRUE_Q, VARYING)])


def variances(model, estimator, last):
    systems = moment_sequences(load(model), resolve(estimator)).systems
    means = terms(systems.mean, last)
    return means, [second - mean**2 for mean, second in zip(means, terms(systems.second, last), strict=True)]


def check(model, estimator, last=12):
    means, spreads = variances(model, estimator, last)
    assert means[0] == spreads[0] == 0
    for horizon in range(1, last + 1):
        expected = cisexact.moments(model, estimator, horizon=horizon)
        for found, value in ((means[horizon], expected.mean), (spreads[horizon], expected.variance)):
            assert to_sympy(found) == value or sympy.cancel(to_sympy(found) - value) == 0


def rewarded(model, *rewards, **parameters):
    document = load(model).to_dict()
    rows = [row | {"reward": rewards[i % len(rewards)]} for i, row in enumerate(document["transitions"])]
    return Model.from_dict(document | {"transitions": rows, "parameters": document.get("parameters", {}) | parameters})


def own(update):
    return Estimator("own", recurrence=Recurrence({"a": 1, "total": 0}, update, "total"))


@pytest.mark.parametrize("name", [*SOLVED, "no-coverage"])
@pytest.mark.filterwarnings("ignore")
def test_sis_on_the_catalog(name):
    check(name, "SIS")


@pytest.mark.parametrize("name", ["circle", *EXAMPLES])
def test_sis_with_parameters(name):
    model = load(name)
    check(model.free(*(parameter.name for parameter in model.parameters)), "SIS", 5)


@pytest.mark.parametrize(
    ("name", "quoted"),
    [
        ("infinite-variance", lambda n: (fmpq(9, 5) ** n - 1) / 4 - (1 - fmpq(9, 10) ** n) ** 2),
        ("two-classes", lambda n: fmpq(n * n, 4)),
        ("periodic", lambda n: fmpq(n % 2, 4)),
        ("vanishing-variance", lambda n: fmpq(1, 9)),
    ],
)
def test_the_formulas_in_the_catalog(name, quoted):
    assert variances(name, "SIS", 60)[1][1:] == [quoted(n) for n in range(1, 61)]


@pytest.mark.parametrize(
    ("model", "state"),
    [("logarithmic-sis", "s2"), ("ring-5", "s0"), (ring(50), "s0"), (ring(5, "p", parameters={"p": "(0, 1)"}), "s0")],
)
def test_sis_names_the_state_whose_ratio_has_no_recurrence(model, state):
    with pytest.raises(NoAnswerError, match=f"w_t in state '{state}'"):
        variances(model, "SIS", 1)


def test_a_pattern_that_fits_only_the_first_terms_is_not_believed(monkeypatch):
    monkeypatch.setattr(recurrent_ratios.RecurrentRatios, "_likely_order", lambda *_: 3)
    assert recurrent_ratios.RecurrentRatios(load("logarithmic-sis")).of(1) is None


@pytest.mark.filterwarnings("ignore")
def test_random_models():
    answered = 0
    for seed in range(20):
        try:
            check(load(random_model(seed, coverage=seed % 3 > 0)), "SIS")
        except NoAnswerError:
            continue
        answered += 1
    assert answered >= 7


def test_a_stationary_behavior_gives_ratios_of_higher_order():
    document = ring(3, start=dict.fromkeys(("s0", "s1", "s2"), "1/3"))
    document["target"]["s1"] = {"right": "1/5", "left": "4/5"}
    check(load(document), "SIS")
    check(load(document), drl("1/2"))


@pytest.mark.parametrize("estimator", ["IS", "SIS", "DR", "DRL", "RCIS", "WIS", "WPDIS", "SOPE:1"])
def test_episodic_models_are_eventually_constant(estimator):
    check(rewarded("counterexample-a", "1/t", 2, 0), estimator, 5)


@pytest.mark.parametrize("estimator", ["IS", "PDIS", "SIS", "ON"])
def test_rewards_that_depend_on_the_step(estimator):
    check(rewarded("same-next-state", "t", "1", "(1/2)^t"), estimator)  # Two outcomes agree at the first step only.
    check(rewarded("counterexample-b-repeated", *REWARDS[:2]), estimator)
    check(rewarded("same-next-state", *REWARDS[2:5]), estimator)
    check(rewarded("infinite-variance", "g^(t-1)", "g", 0, g="(0, 1)"), estimator, 5)
    check(rewarded(random_model(5, states=1), *REWARDS[::-1]), estimator)


def test_a_base_with_a_falling_exponent_must_not_vanish():
    model = rewarded("periodic", "g^(9-t)", g="[0, 1]")
    assert moment_sequences(model, resolve("IS")).valid_where == ("0 < g <= 1",)


@pytest.mark.parametrize("reward", ["1/t", "t^t", "(1/2)^(t*t)", "1/(1 + 2^t)"])
def test_other_rewards_are_declined(reward):
    with pytest.raises(NoAnswerError, match="not written as a sum"):
        variances(rewarded("periodic", reward), "IS", 1)


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        ("DR", "true Q"),
        ("RCIS", "conditional"),
        ("WIS", "batch"),
        (own(lambda x, step: {"total": x["total"] + (1 if step.reward else 0)}), "tests or converts"),
        (own(lambda x, step: {"total": x["total"] + int(step.ratio * step.reward == 2)}), "tests or converts"),
        (own(lambda x, step: {"total": x["total"] + min(step.reward, Fraction(3))}), "tests or converts"),
        (own(lambda x, step: {"total": x["total"] * step.reward + 1}), "ever more steps"),
        (own(lambda x, step: {"total": x["total"] + 1 / (step.reward + 5)}), "divides by"),
    ],
)
@pytest.mark.parametrize("free", [(), ("p",)])
def test_reasons(estimator, reason, free):
    with pytest.raises(NoAnswerError, match=reason):
        variances(rewarded("circle", "t - 2").free(*free), estimator, 1)


def test_an_own_recurrence_may_multiply_the_values_of_two_steps():
    def update(x, step):
        return {"a": step.marginal_ratio**2, "total": x["total"] + x["a"] * step.reward * Fraction(1, 3)}

    check(rewarded("vanishing-variance", "t", "(1/2)^t"), own(update))
