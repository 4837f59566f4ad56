"""The covariance of estimators that are computed from the same episodes."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from cisexact.algebra.numbers.exact import Exact
from cisexact.analysis.moments.solver import Engine, Solver
from cisexact.analysis.setting import Unanswered, positive_integer
from cisexact.errors import InputError, LimitError
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve
from cisexact.model.io.loading import ModelSource


def covariance(
    model: ModelSource,
    first: EstimatorLike,
    second: EstimatorLike,
    horizon: int | None = None,
    *,
    episodes: int = 1,
    engine: Engine = "auto",
) -> Any:
    """The exact covariance, in SymPy, of two estimators averaged over the same ``episodes`` episodes."""
    from cisexact.algebra.expressions.symbolic import to_sympy

    solver = Solver(model, horizon, engine)
    pair = [resolve(estimator).on(solver.model, solver.horizon) for estimator in (first, second)]
    episodes = positive_integer("episodes", episodes)
    if reason := why_no_covariance(pair, episodes):
        raise InputError(reason)
    return to_sympy(exact_covariance(solver, *pair) / episodes)


def pairwise_covariances(
    solver: Solver, estimators: Sequence[Estimator], episodes: int
) -> dict[tuple[str, str], Exact | Unanswered]:
    """The covariance of each pair that shares its episodes, or why there is none."""
    found: dict[tuple[str, str], Exact | Unanswered] = {}
    for pair in combinations(estimators, 2):
        names = pair[0].name, pair[1].name
        if reason := why_no_covariance(pair, episodes):
            found[names] = Unanswered(" with ".join(names), reason)
            continue
        try:
            found[names] = exact_covariance(solver, *pair) / episodes
        except LimitError as error:
            found[names] = Unanswered.because(" with ".join(names), error)
    return found


def exact_covariance(solver: Solver, first: Estimator, second: Estimator) -> Exact:
    product = solver.product_moment(first, second)
    return product - solver.raw_moments(first).power(1) * solver.raw_moments(second).power(1)


def why_no_covariance(pair: Sequence[Estimator], episodes: int) -> str | None:
    first, second = pair
    if first.policy != second.policy:
        return f"{first.name} and {second.name} draw their episodes under different policies, so they share none"
    if episodes > 1 and (pooled := [estimator.name for estimator in pair if estimator.batch]):
        return f"{pooled[0]} is not an average over episodes, so its covariances are given for one episode only"
    return None
