"""This module finds the limits of estimators' moments as the number of episodes grows without bound."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.exact import Exact
from cisexact.analysis.moments.figures import ExactFigure, in_sympy, is_zero
from cisexact.analysis.moments.pieces import PieceFigures, across_pieces
from cisexact.analysis.moments.table import ResultRow, ResultTable, sympy_attribute
from cisexact.analysis.setting import Unanswered, aim, coverage_cautions, warn
from cisexact.caching import cached_property
from cisexact.engines.question import ArithmeticName
from cisexact.engines.solver import Solver
from cisexact.estimators.estimator import Estimator

if TYPE_CHECKING:
    import sympy

_COLUMNS = ("mean", "bias", "asymptotic_bias", "asymptotic_variance")


@dataclass(frozen=True, repr=False)
class AsymptoticMoments(ResultRow):
    """One estimator as the number n of episodes grows, from `moments` with ``episodes="inf"``.

    Attributes
    ----------
    mean, bias : SymPy expression or Enclosure
        Their limits. The bias is 0 if the estimator is consistent.
    asymptotic_bias : SymPy expression or Enclosure
        The limit of n · (the mean on n episodes - its limit).
    asymptotic_variance : SymPy expression or Enclosure
        The limit of n · (the variance on n episodes).

    Examples
    --------
    >>> import cisexact as cx
    >>> wis = cx.moments("coin", "WIS", episodes="inf")
    >>> wis.mean, wis.asymptotic_bias, wis.asymptotic_variance
    (9/4, -225/256, 945/1024)
    """

    estimator: str
    horizon: int
    numbers: Mapping[str, ExactFigure | Enclosure]
    valid_where: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    episodes = "oo"
    COLUMNS = _COLUMNS

    value = sympy_attribute("value", "The target policy's value v.")
    mean = sympy_attribute("mean", "The limit of the mean.")
    bias = sympy_attribute("bias", "The limit of mean - value.")
    asymptotic_bias = sympy_attribute("asymptotic_bias", "The limit of n · (mean - its limit).")
    asymptotic_variance = sympy_attribute("asymptotic_variance", "The limit of n · variance.")

    @property
    def figures(self) -> Mapping[str, ExactFigure | Enclosure]:
        return self.numbers

    @property
    def error(self) -> ExactFigure | Enclosure | None:
        """With a bias that stays, n times the MSE has no limit to be ranked by."""
        return self.numbers["asymptotic_variance"] if is_zero(self.numbers["bias"]) else None


@dataclass(frozen=True, repr=False)
class AsymptoticComparison(ResultTable[AsymptoticMoments]):
    """Several estimators as the number of episodes grows, from `compare` with ``episodes="inf"``.

    The ``ranking`` is by asymptotic variance, among the estimators whose bias is proved to vanish.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.compare("coin", "IS,WIS,WPDIS", episodes="inf").ranking
    (('WPDIS',), ('WIS',), ('IS',))
    """

    model_name: str
    horizon: int
    target_value: Exact | Enclosure
    estimators: Mapping[str, AsymptoticMoments | Unanswered]
    valid_where: tuple[str, ...]
    warnings: tuple[str, ...]
    rounding: Exact

    episodes = "oo"
    COLUMNS = _COLUMNS

    @property
    def value_figure(self) -> Exact | Enclosure:
        return self.target_value

    @cached_property
    def value(self) -> "sympy.Expr | Enclosure":
        """The target policy's value v."""
        return self.target_value if isinstance(self.target_value, Enclosure) else in_sympy(self.target_value)


def asymptotic_table(
    solver: Solver, estimators: Sequence[Estimator], arithmetic: ArithmeticName, digits: int | None
) -> AsymptoticComparison:
    model, truth, horizon = solver.source, solver.truth(estimators[0]), solver.horizon
    exact = arithmetic == "exact"
    value = solver.exact(truth).mean if exact else solver.enclosed_mean(truth, None, digits)
    answer = partial(_exact, solver) if exact else partial(_enclosed, solver, digits)
    results = {one.name: Unanswered.attempt(one.name, partial(answer, one)) for one in estimators}
    cautions = coverage_cautions(model, horizon, estimators)
    warn(cautions)
    validity = solver.model.validity(horizon) if exact else ()
    return AsymptoticComparison(model.name, horizon, value, results, validity, cautions, solver.rounding)


def _exact(solver: Solver, estimator: Estimator) -> AsymptoticMoments:
    value = solver.exact(solver.truth(estimator)).mean

    def on_piece(solver: Solver) -> PieceFigures:
        mean, bias, variance = solver.asymptotic(estimator)
        gap = mean - solver.exact(solver.truth(estimator)).mean
        limits, steps = solver.many_episodes(estimator)
        figures = dict(zip(_COLUMNS, (mean, gap, bias, variance), strict=True))
        return PieceFigures(figures, conditions=solver.exact(limits.linear, steps).conditions)

    found = across_pieces(solver, on_piece)
    _, steps = solver.many_episodes(estimator)
    validity = solver.validity(solver.prepared(estimator, steps), found.assumptions)
    return AsymptoticMoments(
        estimator.name, solver.horizon, {"value": value, **found.figures}, validity, notes=aim(estimator)
    )


def _enclosed(solver: Solver, digits: int | None, estimator: Estimator) -> AsymptoticMoments:
    (mean, linear, bias, _), steps = solver.many_episodes(estimator)
    linearised, centre = solver.enclosed(linear, steps, 1, digits), solver.enclosed(mean, steps, 1, digits)
    drift = solver.enclosed_mean(bias, steps, digits) if bias else Enclosure.exact(0)
    figures = dict(zip(_COLUMNS, (centre.mean, centre.bias, drift, linearised.variance), strict=True))
    return AsymptoticMoments(estimator.name, solver.horizon, {"value": centre.value, **figures}, notes=aim(estimator))
