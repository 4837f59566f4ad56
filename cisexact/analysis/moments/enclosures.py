"""This module gives proved bounds on the mean, bias, variance and MSE, where fractions are too long or too slow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.exact import Exact
from cisexact.analysis.moments.table import FIELDS, ResultRow, ResultTable
from cisexact.analysis.setting import Unanswered, aim, coverage_cautions, positive_integer, warn
from cisexact.engines.solver import Solver
from cisexact.estimators.estimator import Estimator


@dataclass(frozen=True, repr=False)
class EnclosedMoments(ResultRow):
    """Proved bounds on one estimator's moments, from `moments` with ``arithmetic="interval"``.

    Attributes
    ----------
    value, mean, bias, variance, mse : Enclosure
        For the estimate from ``episodes`` episodes.
    notes : tuple of str
        They name what has fewer digits than were asked for.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.moments("ring-5", "SIS", 50, arithmetic="interval", digits=3).variance
    enclosure [9.7983, 9.7984]
    """

    estimator: str
    horizon: int
    episodes: int
    value: Enclosure
    mean: Enclosure
    bias: Enclosure
    variance: Enclosure
    mse: Enclosure
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    valid_where = ()

    @property
    def figures(self) -> Mapping[str, Enclosure]:
        return {field: getattr(self, field) for field in ("value", *FIELDS)}


@dataclass(frozen=True, repr=False)
class EnclosedComparison(ResultTable[EnclosedMoments]):
    """Proved bounds on several estimators' moments, from `compare` with ``arithmetic="interval"``.

    ``estimators`` maps each name to its `EnclosedMoments`, or to an `Unanswered`. The ``ranking`` is None if any two
    enclosures overlap, since that does not prove a tie; ``groups`` then holds as much of the order as is proved.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.compare("ring-5", "IS,PDIS,ON", 10**9, arithmetic="interval").ranking
    (('ON',), ('PDIS',), ('IS',))
    """

    model_name: str
    horizon: int
    episodes: int
    value: Enclosure
    estimators: Mapping[str, EnclosedMoments | Unanswered]
    warnings: tuple[str, ...]
    rounding: Exact

    valid_where = ()

    @property
    def value_figure(self) -> Enclosure:
        return self.value


def enclosed_row(solver: Solver, estimator: Estimator, episodes: int, digits: int | None) -> EnclosedMoments:
    result = _row(solver, estimator, positive_integer("episodes", episodes), digits)
    cautions = coverage_cautions(solver.source, solver.horizon, [solver.prepared_to_enclose(estimator)])
    warn(cautions)
    return replace(result, warnings=cautions)


def enclosed_table(
    solver: Solver, estimators: Sequence[Estimator], episodes: int, digits: int | None
) -> EnclosedComparison:
    episodes, model = positive_integer("episodes", episodes), solver.source
    value = solver.enclosed_mean(solver.truth(estimators[0]), None, digits)
    results = {
        one.name: Unanswered.attempt(one.name, partial(_row, solver, one, episodes, digits)) for one in estimators
    }
    answered = [solver.prepared_to_enclose(one) for one in estimators if not isinstance(results[one.name], Unanswered)]
    cautions = coverage_cautions(model, solver.horizon, answered)
    warn(cautions)
    return EnclosedComparison(model.name, solver.horizon, episodes, value, results, cautions, solver.rounding)


def _row(solver: Solver, estimator: Estimator, episodes: int, digits: int | None) -> EnclosedMoments:
    value, mean, bias, variance, mse, notes = solver.enclosed(estimator, None, episodes, digits)
    return EnclosedMoments(
        estimator.name, solver.horizon, episodes, value, mean, bias, variance, mse, notes=(*aim(estimator), *notes)
    )
