from fractions import Fraction
from itertools import accumulate
from math import prod
from operator import mul

import pytest

import cisexact as cx
from cisexact.algebra.numbers.exact import to_exact, total
from cisexact.engines.linear import batches
from cisexact.engines.linear.terms import listed_term_moments, term_moments
from cisexact.engines.solver import Solver
from cisexact.estimators.builtin.classical import IS, ON, PDIS, SIS
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Recurrence
from tests.support.models import random_model, ring, with_parameters, with_step

WEIGHTS = {
    "IS": lambda episode: [prod(episode.ratios)] * len(episode),
    "PDIS": lambda episode: accumulate(episode.ratios, mul),
    "SIS": lambda episode: episode.marginal_ratios,
    "ON": lambda episode: [1] * len(episode),
}


def by_paths(law, horizon):
    law = [(chance, [*terms, *[0] * (horizon - len(terms))]) for chance, terms in law]
    steps = range(horizon)
    means = [sum(chance * x[t] for chance, x in law) for t in steps]
    matrix = [[sum(chance * x[t] * x[k] for chance, x in law) - means[t] * means[k] for k in steps] for t in steps]
    return tuple(map(to_exact, means)), tuple(tuple(map(to_exact, row)) for row in matrix)


def check(document, horizon):
    model = cx.Model.from_dict(document)
    paths = Solver(model, horizon).paths
    for estimator in (IS, PDIS, SIS, ON):
        law = [
            (chance, list(map(mul, WEIGHTS[estimator.name](path.episode), path.episode.discounted_rewards)))
            for path in paths
            if (chance := path.probability_under(estimator.policy))
        ]
        expected = by_paths(law, horizon)
        assert term_moments(model, estimator, horizon) == expected
        assert listed_term_moments(law, horizon) == expected


@pytest.mark.parametrize("seed", range(4, 20))
def test_agrees_with_paths(seed):
    check(random_model(seed, coverage=seed % 3 > 0), 3)


@pytest.mark.parametrize("seed", range(6))
def test_agrees_with_paths_with_steps_and_parameters(seed):
    check(with_step(random_model(seed)), 3)
    check(with_parameters(random_model(seed, states=2)), 3 if seed < 2 else 2)


def test_both_batches_agree(monkeypatch):
    model = cx.Model.from_dict(ring(4, discount="9/10"))
    cleared = [term_moments(model, estimator, 12) for estimator in (IS, PDIS, SIS)]
    monkeypatch.setattr(batches, "_MAX_DENOMINATOR_BITS", 0)
    assert [term_moments(model, estimator, 12) for estimator in (IS, PDIS, SIS)] == cleared


@pytest.mark.parametrize("estimator", [IS, PDIS, SIS, ON], ids=lambda estimator: estimator.name)
def test_matrix_sums_to_the_variance(estimator):
    model = cx.Model.from_dict(ring(5))
    means, matrix = term_moments(model, estimator, 40)
    expected = cx.moments(model, estimator, 40).exact
    assert (total(means), total(map(total, matrix))) == (expected.mean, expected.variance)


@pytest.mark.parametrize("seed", range(8))
def test_start_value_constants_and_coupled_registers(seed):
    def update(x, step):
        out = x["out"] * (step.ratio - step.reward) + x["u"] * step.reward + step.t
        return {"out": out, "u": x["v"] * step.ratio + 1, "v": x["u"] - x["v"] * step.reward}

    model = cx.Model.from_dict(random_model(seed))
    law = []
    for path in Solver(model, 3).paths:
        padded, u, v, terms = path.episode.prefix(3), 1, 2, [Fraction(5)]
        for t, (ratio, reward) in enumerate(zip(padded.ratios, padded.rewards, strict=True), 1):
            terms = [*(term * (ratio - reward) for term in terms), u * reward + t]
            u, v = v * ratio + 1, u - v * reward
        law.append((path.probability, [terms[0] + terms[1], *terms[2:]]))
    mine = Estimator("mine", recurrence=Recurrence({"u": 1, "out": 5, "v": 2}, update, "out"))
    assert term_moments(model, mine, 3) == by_paths(law, 3)


def test_an_output_that_is_read_has_no_terms():
    swap = Recurrence({"a": 1, "b": 0}, lambda x, step: {"a": x["b"], "b": x["a"] * step.ratio}, "a")
    with pytest.raises(cx.NoAnswerError, match="reads its output"):
        term_moments(cx.load("ring-5"), Estimator("swap", recurrence=swap), 3)


@pytest.mark.parametrize(("horizon", "message"), [(1001, "T by T"), (1000, "at T = 1000 would need")])
def test_limits(horizon, message):
    with pytest.raises(cx.LimitError, match=message):
        term_moments(cx.load("ring-5"), PDIS, horizon)
