"""This route finds the exact moments of f(φ) · G, from E[G^k; φ] at each value of the running statistic φ.

Histories merge whatever their returns, so a weight that takes few values allows a long horizon.
"""

from typing import cast

from cisexact.algebra.numbers.exact import Exact, to_exact, total
from cisexact.engines.question import Question, RawMoments, Route
from cisexact.engines.routes.histories import histories_of, merges
from cisexact.estimators.estimator import blaming


def _scaled_moments(question: Question) -> RawMoments:
    estimator, histories = question.estimator, histories_of(question)
    assert estimator.scaled is not None
    factors = {}
    with blaming(estimator.name, lambda: f"in its factor, where the statistic is {value}"):
        for key in dict.fromkeys(histories.layers[-1].statistics):
            value, _ = cast(tuple[object, object], key)
            factors[key] = to_exact(estimator.scaled.factor(value))

    def power(k: int) -> Exact:
        return total(factors[key] ** k * sums[k] for key, sums in histories.returns(max(k, 2)).items())

    return RawMoments(power)


SCALED = Route(
    "the return's moments on each class of merged histories",
    lambda q: q.estimator.scaled is not None and merges(q),
    lambda q: histories_of(q).cost,
    _scaled_moments,
)
