"""Users ask for a variance here. Their arguments decide whether the answer is exact, enclosed, or a limit."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict, Unpack, cast, get_args, overload

from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.analysis.moments.exact import Comparison, Moments, exact_row, exact_table
from cisexact.analysis.moments.figures import End
from cisexact.analysis.moments.pieces import solver_for, with_parameters
from cisexact.analysis.moments.quick_way import QUICK_WAY, hint, naming_the_quick_way
from cisexact.analysis.setting import Unanswered, is_infinite, positive_integer
from cisexact.deadline import timed
from cisexact.engines.question import ArithmeticName, Engine
from cisexact.errors import IgnoredOptionWarning, InputError, suggestion
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve, resolve_all
from cisexact.model.loading import ModelSource
from cisexact.model.model import Model

if TYPE_CHECKING:
    import sympy

    from cisexact.analysis.moments.asymptotic import AsymptoticComparison, AsymptoticMoments
    from cisexact.analysis.moments.enclosures import EnclosedComparison, EnclosedMoments
    from cisexact.analysis.moments.limit_results import Limit, Limits

Infinite: TypeAlias = Literal["inf", "oo"]
Count: TypeAlias = int | float | str
"""A whole number, or infinity as ``"inf"`` or ``math.inf``."""
Several: TypeAlias = EstimatorLike | Iterable[EstimatorLike] | None


class _Options(TypedDict, total=False):
    """The keywords that do not change the type of the answer."""

    engine: Engine
    digits: int | None
    timeout: float | None


class _MomentOptions(_Options, total=False):
    order: int


class _CompareOptions(_MomentOptions, total=False):
    covariances: bool


# fmt: off
@overload
def moments(model: ModelSource, estimator: EstimatorLike, horizon: int | None = None, *, episodes: int = 1,
            arithmetic: Literal["exact"] = "exact", **options: Unpack[_MomentOptions]) -> Moments: ...
@overload
def moments(model: ModelSource, estimator: EstimatorLike, horizon: int | None = None, *, episodes: int = 1,
            arithmetic: Literal["interval"], **options: Unpack[_MomentOptions]) -> EnclosedMoments: ...
@overload
def moments(model: ModelSource, estimator: EstimatorLike, horizon: Infinite, *, episodes: int = 1,
            arithmetic: Literal["exact"] = "exact", **options: Unpack[_MomentOptions]) -> Limit: ...
@overload
def moments(model: ModelSource, estimator: EstimatorLike, horizon: int | None = None, *, episodes: Infinite,
            arithmetic: ArithmeticName = "exact", **options: Unpack[_MomentOptions]) -> AsymptoticMoments: ...
@overload
def moments(model: ModelSource, estimator: EstimatorLike, horizon: Count | None = None, *, episodes: Count = 1,
            arithmetic: ArithmeticName = "exact", **options: Unpack[_MomentOptions],
            ) -> Moments | EnclosedMoments | Limit | AsymptoticMoments: ...
# fmt: on
@timed
def moments(
    model: ModelSource,
    estimator: EstimatorLike,
    horizon: Count | None = None,
    *,
    episodes: Count = 1,
    engine: Engine = "auto",
    order: int = 2,
    arithmetic: ArithmeticName = "exact",
    digits: int | None = None,
    timeout: float | None = None,
) -> Moments | EnclosedMoments | Limit | AsymptoticMoments:
    """The mean, bias, variance and mean squared error of one estimator.

    A linear recurrence costs at most the transitions times the horizon, in operations on growing fractions. A plain
    function of an episode is summed over every path.

    Parameters
    ----------
    model : Model, ArrayModel, str, path or mapping
        Anything that `load` takes.
    estimator : str, Estimator or callable
        A name such as ``"PDIS"`` or ``"TIS:2"``, or a function of an `Episode`.
    horizon : int or "inf", optional
        The number of steps. By default it is the model's.
    episodes : int or "inf"
        The number of independent episodes that make one estimate.
    engine : {"auto", "paths", "recursion"}
        ``"paths"`` sums over every path, which checks the recursion on small models.
    order : {2, 3, 4}
        The highest central moment.
    arithmetic : {"exact", "interval"}
        Fractions and formulas, or certified enclosures.
    digits : int, optional
        The significant digits of each enclosure. By default 15, or fewer where only floats are quick.
    timeout : float, optional
        Seconds after which `TimeLimitError` is raised.

    Returns
    -------
    Moments
        Or `EnclosedMoments` with ``arithmetic="interval"``, a `Limit` with ``horizon="inf"``, and `AsymptoticMoments`
        with ``episodes="inf"``.

    Raises
    ------
    LimitError
        If the work or its result is predicted to be too large.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.moments("counterexample-a", "PDIS").variance
    153/625
    >>> cx.moments(cx.load("counterexample-a").free("p"), "SIS").variance
    5*p**2 - 6*p + 2
    """
    chosen = resolve(estimator)
    _check(horizon, episodes, arithmetic, digits, engine=engine == "paths", order=order != 2)
    if is_infinite(horizon):
        from cisexact.analysis.horizon.limits import limit

        return limit(_for_limits(model, [chosen]), chosen, episodes=positive_integer("episodes", episodes))
    solver = solver_for(model, [chosen], cast("int | None", horizon), engine)
    if is_infinite(episodes):
        from cisexact.analysis.moments.asymptotic import asymptotic_table

        table = asymptotic_table(solver, [chosen], arithmetic, digits)
        if isinstance(found := table.estimators[chosen.name], Unanswered):
            raise found.error
        return replace(found, warnings=table.warnings)
    count = positive_integer("episodes", episodes)
    if arithmetic == "interval":
        from cisexact.analysis.moments.enclosures import enclosed_row

        return enclosed_row(solver, chosen, count, digits)
    with naming_the_quick_way(solver, [chosen], count):
        return exact_row(solver, chosen, count, order)


# fmt: off
@overload
def variance(model: ModelSource, estimator: EstimatorLike, horizon: int | None = None, *, episodes: int = 1,
             arithmetic: Literal["exact"] = "exact", **options: Unpack[_Options]) -> sympy.Expr: ...
@overload
def variance(model: ModelSource, estimator: EstimatorLike, horizon: int | None = None, *, episodes: int = 1,
             arithmetic: Literal["interval"], **options: Unpack[_Options]) -> Enclosure: ...
@overload
def variance(model: ModelSource, estimator: EstimatorLike, horizon: Count | None = None, *, episodes: int = 1,
             arithmetic: ArithmeticName = "exact", **options: Unpack[_Options]) -> sympy.Expr | Enclosure: ...
# fmt: on
@timed
def variance(
    model: ModelSource,
    estimator: EstimatorLike,
    horizon: Count | None = None,
    *,
    episodes: int = 1,
    engine: Engine = "auto",
    arithmetic: ArithmeticName = "exact",
    digits: int | None = None,
    timeout: float | None = None,
) -> sympy.Expr | Enclosure:
    """The variance of one estimator.

    Parameters
    ----------
    model, estimator, horizon, episodes, engine, arithmetic, digits, timeout
        As in `moments`. The number of episodes is finite.

    Returns
    -------
    SymPy expression or Enclosure
        A number, or a formula in the model's free parameters. It is an `Enclosure` with ``arithmetic="interval"``, and
        for a limit in the horizon that is proved and not known exactly.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.variance("counterexample-a", "PDIS")
    153/625
    >>> cx.variance("ring-5", "PDIS", 10**9, arithmetic="interval").digits >= 15
    True
    """
    if is_infinite(episodes):
        raise InputError(
            'episodes is inf, where the variance is 0; use moments(..., episodes="inf").asymptotic_variance'
        )
    found = moments(model, estimator, horizon, episodes=episodes, engine=engine, arithmetic=arithmetic, digits=digits)
    figure = found.figures["variance"]
    if isinstance(figure, End) and figure.enclosure:
        return figure.enclosure
    return cast("Moments | EnclosedMoments", found).variance  # Or a `Limit`, which `moments` gives only if it has one.


# fmt: off
@overload
def compare(model: ModelSource, estimators: Several = None, horizon: int | None = None, *, episodes: int = 1,
            arithmetic: Literal["exact"] = "exact", **options: Unpack[_CompareOptions]) -> Comparison: ...
@overload
def compare(model: ModelSource, estimators: Several = None, horizon: int | None = None, *, episodes: int = 1,
            arithmetic: Literal["interval"], **options: Unpack[_CompareOptions]) -> EnclosedComparison: ...
@overload
def compare(model: ModelSource, estimators: Several = None, *, horizon: Infinite, episodes: int = 1,
            arithmetic: Literal["exact"] = "exact", **options: Unpack[_CompareOptions]) -> Limits: ...
@overload
def compare(model: ModelSource, estimators: Several, horizon: Infinite, *, episodes: int = 1,
            arithmetic: Literal["exact"] = "exact", **options: Unpack[_CompareOptions]) -> Limits: ...
@overload
def compare(model: ModelSource, estimators: Several = None, horizon: int | None = None, *, episodes: Infinite,
            arithmetic: ArithmeticName = "exact", **options: Unpack[_CompareOptions]) -> AsymptoticComparison: ...
@overload
def compare(model: ModelSource, estimators: Several = None, horizon: Count | None = None, *, episodes: Count = 1,
            arithmetic: ArithmeticName = "exact", **options: Unpack[_CompareOptions],
            ) -> Comparison | EnclosedComparison | Limits | AsymptoticComparison: ...
# fmt: on
@timed
def compare(
    model: ModelSource,
    estimators: Several = None,
    horizon: Count | None = None,
    *,
    episodes: Count = 1,
    engine: Engine = "auto",
    order: int = 2,
    covariances: bool = False,
    arithmetic: ArithmeticName = "exact",
    digits: int | None = None,
    timeout: float | None = None,
) -> Comparison | EnclosedComparison | Limits | AsymptoticComparison:
    """The `moments` of several estimators, with their ranking.

    One that has no answer gives its reason instead, and if its exact value is only too large, an enclosure as well.

    Parameters
    ----------
    estimators : str or iterable, optional
        Such as ``"IS,PDIS"`` or a list. By default they are IS, PDIS, SIS and ON.
    covariances : bool
        Add the covariance of each pair. This needs exact arithmetic.
    model, horizon, episodes, engine, order, arithmetic, digits, timeout
        As in `moments`.

    Returns
    -------
    Comparison
        Or `EnclosedComparison` with ``arithmetic="interval"``, `Limits` with ``horizon="inf"``, and
        `AsymptoticComparison` with ``episodes="inf"``.

    Examples
    --------
    >>> import cisexact as cx
    >>> found = cx.compare("counterexample-a", "IS,PDIS")
    >>> found.ranking, found.estimators["IS"].variance
    ((('IS',), ('PDIS',)), 3/25)
    """
    chosen = resolve_all(estimators)
    _check(horizon, episodes, arithmetic, digits, engine=engine == "paths", order=order != 2, covariances=covariances)
    if is_infinite(horizon):
        from cisexact.analysis.horizon.limits import limits

        return limits(_for_limits(model, chosen), chosen, episodes=positive_integer("episodes", episodes))
    solver = solver_for(model, chosen, cast("int | None", horizon), engine)
    if is_infinite(episodes):
        from cisexact.analysis.moments.asymptotic import asymptotic_table

        return asymptotic_table(solver, chosen, arithmetic, digits)
    count = positive_integer("episodes", episodes)
    if arithmetic == "interval":
        from cisexact.analysis.moments.enclosures import enclosed_table

        return enclosed_table(solver, chosen, count, digits)
    with naming_the_quick_way(solver, chosen, count):
        table = exact_table(solver, chosen, count, order, covariances)
    answers = dict(table.estimators)
    for one in chosen:
        if isinstance(answer := answers[one.name], Unanswered) and answer.limit and not answer.enclosure:
            answers[one.name] = replace(answer, reason=answer.reason + hint(solver, one, count))
    return replace(table, estimators=answers)


def _for_limits(model: ModelSource, estimators: Iterable[Estimator]) -> Model:
    if not isinstance(loaded := with_parameters(model, estimators), Model):
        raise budget.refusal(f"{loaded.too_large()} At a finite horizon, it has certified enclosures with {QUICK_WAY}.")
    return loaded


def _check(horizon: object, episodes: object, arithmetic: str, digits: int | None, **exact_only: bool) -> None:
    if arithmetic not in get_args(ArithmeticName):
        raise InputError(f"unknown arithmetic {arithmetic!r}. {suggestion(arithmetic, get_args(ArithmeticName))}")
    if is_infinite(horizon) and arithmetic == "interval":
        raise InputError("limits in the horizon are exact. Drop the interval arithmetic, or give a finite horizon.")
    if is_infinite(horizon) and is_infinite(episodes):
        raise InputError("the horizon and the number of episodes are both infinite. Give one of them a number.")
    asked = [name for name, given in exact_only.items() if given]
    if asked and (arithmetic != "exact" or is_infinite(horizon)):
        raise InputError(f"the option {asked[0]!r} needs exact arithmetic and a finite horizon. Drop it.")
    if (moments_only := [name for name in asked if name != "engine"]) and is_infinite(episodes):
        raise InputError(f"the option {moments_only[0]!r} needs a finite number of episodes. Drop it.")
    if digits is not None and arithmetic == "exact":
        warnings.warn(f"digits has no effect on exact values. It goes with {QUICK_WAY}.", IgnoredOptionWarning, 4)
