"""This module finds the covariance of estimators that are computed from the same episodes."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

from cisexact.analysis.moments.figures import ExactFigure, in_sympy
from cisexact.analysis.moments.pieces import PieceFigures, across_pieces
from cisexact.analysis.setting import Unanswered, positive_integer
from cisexact.deadline import timed
from cisexact.engines.question import Engine
from cisexact.engines.solver import Solver
from cisexact.errors import InputError
from cisexact.estimators.estimator import Estimator, declared
from cisexact.estimators.registry import EstimatorLike, resolve
from cisexact.model.loading import ModelSource, exact_model

if TYPE_CHECKING:
    import sympy


@timed
def covariance(
    model: ModelSource,
    first: EstimatorLike,
    second: EstimatorLike,
    horizon: int | None = None,
    *,
    episodes: int = 1,
    engine: Engine = "auto",
    timeout: float | None = None,
) -> "sympy.Expr":
    """The exact covariance of two estimators that are averaged over the same episodes.

    Parameters
    ----------
    model, horizon, episodes, engine, timeout
        As in `moments`. The horizon and the number of episodes are finite.
    first, second : str, Estimator or callable
        Both must draw their episodes under the same policy.

    Returns
    -------
    SymPy expression

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.covariance("counterexample-a", "IS", "IS")
    3/25
    """
    pair = resolve(first), resolve(second)
    solver = Solver(declared(exact_model(model), pair), horizon, engine)
    episodes = positive_integer("episodes", episodes)
    if reason := why_no_covariance([solver.prepared(one) for one in pair], episodes):
        raise InputError(reason)
    return in_sympy(_covariance(solver, pair, episodes))


def pairwise_covariances(
    solver: Solver, estimators: Sequence[Estimator], episodes: int
) -> dict[tuple[str, str], ExactFigure | Unanswered]:
    """The covariance of each pair that shares its episodes, or why there is none."""
    found: dict[tuple[str, str], ExactFigure | Unanswered] = {}
    for pair in combinations(estimators, 2):
        names = pair[0].name, pair[1].name
        if reason := why_no_covariance([solver.prepared(one) for one in pair], episodes):
            found[names] = Unanswered(" with ".join(names), reason)
        else:
            found[names] = Unanswered.attempt(" with ".join(names), partial(_covariance, solver, pair, episodes))
    return found


def why_no_covariance(pair: Sequence[Estimator], episodes: int) -> str | None:
    first, second = pair
    if first.policy != second.policy:
        return f"{first.name} and {second.name} draw their episodes under different policies, so they share none"
    if episodes > 1 and (pooled := [estimator.name for estimator in pair if estimator.batch]):
        return f"{pooled[0]} is not an average over episodes, so its covariances are given for one episode only"
    return None


def _covariance(solver: Solver, pair: Sequence[Estimator], episodes: int) -> ExactFigure:
    def on_piece(solver: Solver) -> PieceFigures:
        first, second = pair
        product = solver.product_moment(first, second)
        return PieceFigures({"covariance": (product - solver.exact(first).mean * solver.exact(second).mean) / episodes})

    return across_pieces(solver, on_piece, fresh=True).figures["covariance"]
