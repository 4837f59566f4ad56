"""Pointing from exact arithmetic to enclosures. Only the variance command has that option, so only it names it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from cisexact import budget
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
def naming_the_quick_way(
    solver: Solver, estimators: Sequence[Estimator], episodes: int, *, enclosing: bool
) -> Iterator[None]:
    """Add the `hint` to a refusal and, if ``enclosing``, the enclosure of the first estimator's variance."""
    try:
        yield
    except LimitError as error:
        refused = Unanswered.because(estimators[0].name, error)
        found = beside(solver, estimators[0], episodes, refused, budget.PATIENCE).enclosure if enclosing else None
        bounds = f" The variance lies in [{found['variance'].lower}, {found['variance'].upper}]." if found else ""
        way = next(filter(None, (hint(solver, one, episodes) for one in estimators)), "")
        raise budget.refusal(f"{error}{bounds}{way}") from None


def hint(solver: Solver, estimator: Estimator, episodes: int) -> str:
    """The sentence that names interval arithmetic, where the plan says that it works."""
    if solver.source.free_parameters or solver.engine == "paths":
        return ""
    plan = solver.plan(estimator, None, episodes, "interval")
    return (
        "" if plan.refusal or plan.exact else f" For a certified enclosure of the mean and variance, use {QUICK_WAY}."
    )
