"""This module suggests enclosures when exact work is slow. Only the variance command has that option or names it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.analysis.moments.exact import beside
from cisexact.analysis.moments.pieces import solver_for
from cisexact.analysis.setting import Unanswered
from cisexact.engines.solver import Solver
from cisexact.errors import LimitError
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import resolve_all
from cisexact.model.loading import ModelSource

QUICK_WAY = '--arithmetic interval (arithmetic="interval" in Python)'


def quicker(model: ModelSource, estimators: Iterable[Estimator] | None, episodes: int, seconds: float) -> list[str]:
    """The estimators whose enclosures are predicted to take much less than so many seconds."""
    chosen = resolve_all(estimators)
    solver = solver_for(model, chosen, None)
    with budget.allowing(min(seconds / 3, budget.PATIENCE)):
        return [one.name for one in chosen if hint(solver, one, episodes)]


@contextmanager
def naming_the_quick_way(solver: Solver, estimators: Sequence[Estimator], episodes: int) -> Iterator[None]:
    """Add to a refusal the enclosures of the variances that are quick, and the `hint`."""
    try:
        yield
    except LimitError as error:
        refused, seconds = Unanswered.because("", error), budget.PATIENCE / len(estimators)
        found = {one.name: beside(solver, one, episodes, refused, seconds).enclosure for one in estimators}
        bounds = [f"Var {name} lies in {_ends(one['variance'])}" for name, one in found.items() if one]
        way = next(filter(None, (hint(solver, one, episodes) for one in estimators)), "")
        raise budget.refusal(f"{error}{''.join(f' {one}.' for one in bounds)}{way}") from None


def _ends(enclosure: Enclosure) -> str:
    return f"[{enclosure.lower}, {enclosure.upper}]"


def hint(solver: Solver, estimator: Estimator, episodes: int) -> str:
    """The sentence that names interval arithmetic, where the plan says that it works."""
    if solver.source.free_parameters or solver.engine == "paths":
        return ""
    plan = solver.plan(estimator, None, episodes, "interval")
    return (
        "" if plan.refusal or plan.exact else f" For a certified enclosure of the mean and variance, use {QUICK_WAY}."
    )
