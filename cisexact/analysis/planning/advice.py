"""This module says which estimator is best on a model, and how many episodes each needs."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from flint import fmpq, fmpz

from cisexact import budget
from cisexact.algebra.numbers.exact import ZERO, as_number
from cisexact.analysis.moments.pieces import solver_for
from cisexact.analysis.planning.crossover import Crossover, crossover
from cisexact.analysis.planning.needs import (
    AccuracyGoal,
    Need,
    average_mse,
    bounds_of,
    count_in_json,
    counts,
    need,
    quick_moment,
)
from cisexact.analysis.setting import Notes, Unanswered, aims, coverage_cautions, notes_field, require_numbers, warn
from cisexact.deadline import timed
from cisexact.engines.routes.arrays import making_exact
from cisexact.engines.solver import Solver
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.builtin.efficiency import efficiency_bound
from cisexact.estimators.builtin.normalized import unnormalized
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve_all
from cisexact.model.io.entries import EntryReader
from cisexact.model.loading import ModelSource
from cisexact.model.model import Model
from cisexact.model.parts.messages import located
from cisexact.progress import track
from cisexact.result import Result


@dataclass(frozen=True, repr=False)
class Advice(Result):
    """The episodes that each estimator needs, from `advise`.

    Attributes
    ----------
    estimators : mapping of str to Need or Unanswered
        A `Need` has the guaranteed count ``chebyshev``, the approximate one ``normal``, and a ``caution``.
    bound : Need or Unanswered
        The same for an unbiased estimator whose variance is the efficiency bound for MDPs.
    crossovers : mapping of str to Crossover
        For each self-normalised estimator, the numbers of episodes at which it beats the one that it normalises.
    mse_episodes : int or None
        The number of episodes at which each ``mse`` is given. It is what ``best_practical`` needs, or else ``best``.
    notes : mapping of str to tuple of str
        They say which estimators are gradients.

    Examples
    --------
    >>> import cisexact as cx
    >>> found = cx.advise("circle", estimators="IS,PDIS,WIS")
    >>> found.best, found.crossovers["WIS"].beats_from
    ('WIS', 1)
    """

    model_name: str
    horizon: int
    error: fmpq
    confidence: fmpq
    estimators: Mapping[str, Need | Unanswered]
    bound: Need | Unanswered
    warnings: tuple[str, ...]
    crossovers: Mapping[str, Crossover] = field(default_factory=dict)
    mse_episodes: fmpz | None = None
    notes: Notes = field(default_factory=dict)

    @property
    def best(self) -> str | None:
        """The estimator with the fewest guaranteed episodes, and then the least variance."""
        return _best(self.estimators)

    @property
    def best_practical(self) -> str | None:
        """The best of those that need only logged episodes and the two policies."""
        return _best(self.estimators, practical=True)

    def to_dict(self) -> dict[str, Any]:
        bound = self.bound
        return {
            "model": self.model_name,
            "horizon": self.horizon,
            "error": str(self.error),
            "confidence": str(self.confidence),
            "estimators": {
                name: (one.to_dict() if isinstance(one, Need) else one.to_dict("episodes"))
                | notes_field(self.notes.get(name))
                for name, one in self.estimators.items()
            },
            "best": self.best,
            "best_practical": self.best_practical,
            "mse_episodes": count_in_json(self.mse_episodes),
            "crossovers": {name: one.to_dict() for name, one in self.crossovers.items()},
            "efficiency_bound": {"variance": str(bound.variance), "episodes": bound.episodes}
            if isinstance(bound, Need)
            else bound.to_dict("variance", "episodes"),
            "warnings": list(self.warnings),
        }


@timed
def advise(
    model: ModelSource,
    error: object = "1/10",
    confidence: object = "19/20",
    *,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    horizon: int | None = None,
    exact: bool = True,
    timeout: float | None = None,
) -> Advice:
    """Count the episodes that each estimator needs to be within ``error`` of the value, with that ``confidence``.

    Parameters
    ----------
    model : Model, ArrayModel, path, catalog name or dict
        Every parameter needs a value.
    error, confidence : number or str
        A positive number, and one strictly between 0 and 1.
    estimators : str, Estimator or iterable of them, optional
        By default IS, PDIS, SIS and ON.
    horizon : int, optional
        By default the model's.
    exact : bool
        Wait for exact moments wherever they are within the limits. If false, they are enclosed unless they are quick.
    timeout : float, optional
        Seconds after which `TimeLimitError` is raised.

    Returns
    -------
    Advice

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.advise("counterexample-a", 0.1, 0.95).estimators["IS"].episodes
    {'chebyshev': 240, 'normal': 47}
    """
    solver = solver_for(model, chosen := resolve_all(estimators), horizon)
    if isinstance(solver.source, Model):
        require_numbers(solver.source, "advice")
    goal, seconds = _goal(error, confidence), budget.SECONDS if exact else budget.PATIENCE / 2
    found = {
        one.name: Unanswered.attempt(one.name, partial(need, solver, one, goal, seconds))
        for one in track(chosen, "Counting episodes")
    }
    best = found.get(_best(found, practical=True) or _best(found) or "")
    episodes, crossovers = best.chebyshev if isinstance(best, Need) else None, {}
    for one in chosen:
        if not isinstance(own := found[one.name], Need):
            continue
        with suppress(LimitError, NoAnswerError):
            if n := int(episodes or 0):
                mse = quick_moment(solver, one, n) if own.asymptotic else average_mse(own.variance, own.bias, n)
                found[one.name] = own._replace(mse=mse)
        with suppress(LimitError, NoAnswerError):
            if (batch := solver.prepared(one).batch) and batch.normalized and not one.derivative:
                other = unnormalized(batch.normalized)
                theirs, namesake = need(solver, other, goal, seconds), found.get(other.name)
                is_same = isinstance(namesake, Need) and not namesake.asymptotic and namesake[:2] == theirs[:2]
                name = other.name if namesake is None or is_same else f"unnormalised {one.name}"
                crossovers[one.name] = crossover(solver, one, own, name, theirs)
    bound = Unanswered.attempt("The efficiency bound", partial(_bound, solver, chosen[0], goal, seconds))
    warn(cautions := coverage_cautions(solver.source, solver.horizon, chosen))
    return Advice(solver.source.name, solver.horizon, *goal, found, bound, cautions, crossovers, episodes, aims(chosen))


def _goal(error: object, confidence: object) -> AccuracyGoal:
    with located("error"):
        if (margin := EntryReader(()).number(error)) <= 0:
            raise InputError(f"{margin} is not positive. Give one such as 0.1.")
    with located("confidence"):
        if not 0 < (level := EntryReader(()).number(confidence)) < 1:
            raise InputError(f"{level} is not strictly between 0 and 1. Give one such as 0.95.")
    return AccuracyGoal(margin, level)


def _best(needs: Mapping[str, Need | Unanswered], *, practical: bool = False) -> str | None:
    costs = {
        name: (one.chebyshev, bounds_of(one.variance)[1])
        for name, one in needs.items()
        if isinstance(one, Need) and one.chebyshev and not (practical and one.knowledge)
    }
    return min(costs, key=costs.__getitem__, default=None)


def _bound(solver: Solver, estimator: Estimator, goal: AccuracyGoal, seconds: float) -> Need:
    if estimator.derivative:
        raise NoAnswerError("it is for estimators of the value, and these estimate a gradient")
    if not isinstance(solver.source, Model):
        raise budget.refusal("it needs exact tables, and a model of this size has only arrays")
    if making_exact(solver.source).seconds > seconds:
        raise budget.refusal("it needs exact tables, which are slow to make from so many floats")
    with budget.allowing(seconds):
        return counts(as_number(efficiency_bound(solver.source, solver.horizon, markov=True)), ZERO, goal)
