"""The main question, sent on to exact arithmetic, to enclosures or to the limit in the horizon."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, TypeAlias, get_args

from cisexact.analysis.moments import exact
from cisexact.analysis.moments.solver import Engine
from cisexact.analysis.setting import Unanswered, is_infinite
from cisexact.errors import InputError, LimitError, suggestion
from cisexact.estimators.registry import EstimatorLike, resolve, resolve_all
from cisexact.model.io.loading import ModelSource, load
from cisexact.model.model import Model

Arithmetic: TypeAlias = Literal["exact", "interval"]


def moments(
    model: ModelSource,
    estimator: EstimatorLike,
    horizon: Any = None,
    *,
    episodes: int = 1,
    engine: Engine = "auto",
    order: int = 2,
    arithmetic: Arithmetic = "exact",
) -> Any:
    """The mean, bias, variance and MSE of one estimator, averaged over ``episodes`` independent episodes.

    The result is a `Moments`, with the central moments up to ``order``. With ``horizon="inf"`` it is a `Limit`, and
    with ``arithmetic="interval"`` an `EnclosedMoments`.

    >>> moments("counterexample-a", "PDIS").variance
    153/625
    """
    route = _route(horizon, arithmetic, engine=engine == "paths", order=order != 2)
    if route == "limit":
        from cisexact.analysis.horizon.limits import limit

        return limit(model, estimator, episodes=episodes)
    if route == "interval":
        from cisexact.analysis.moments.enclosures import enclose

        if isinstance(loaded := load(model), Model):
            return enclose(loaded, estimator, horizon, episodes=episodes)
        found = compare(loaded, [resolve(estimator)], horizon, episodes=episodes, arithmetic=arithmetic)
        (answer,) = found.estimators.values()
        if isinstance(answer, Unanswered):
            raise LimitError(answer.reason)
        return replace(answer, warnings=found.warnings)
    return exact.moments(model, estimator, horizon, episodes=episodes, engine=engine, order=order)


def variance(
    model: ModelSource,
    estimator: EstimatorLike,
    horizon: Any = None,
    *,
    episodes: int = 1,
    engine: Engine = "auto",
    arithmetic: Arithmetic = "exact",
) -> Any:
    """The variance as a SymPy number, an expression in the model's free parameters, or an `Enclosure`."""
    return moments(model, estimator, horizon, episodes=episodes, engine=engine, arithmetic=arithmetic).variance


def compare(
    model: ModelSource,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    horizon: Any = None,
    *,
    episodes: int = 1,
    engine: Engine = "auto",
    order: int = 2,
    covariances: bool = False,
    arithmetic: Arithmetic = "exact",
) -> Any:
    """`moments` for several estimators, with their ranking. One that has no answer gives its reason instead."""
    route = _route(horizon, arithmetic, engine=engine == "paths", order=order != 2, covariances=covariances)
    if route == "limit":
        from cisexact.analysis.horizon.limits import limits

        return limits(model, estimators, episodes=episodes)
    if route == "interval":
        from cisexact.analysis.moments.enclosures import enclose_all

        if isinstance(loaded := load(model), Model):
            return enclose_all(loaded, estimators, horizon, episodes=episodes)
        from cisexact.analysis.moments.large_enclosures import enclose_large

        return enclose_large(loaded, resolve_all(estimators), horizon, episodes)
    return exact.compare(
        model, estimators, horizon, episodes=episodes, engine=engine, order=order, covariances=covariances
    )


def _route(horizon: object, arithmetic: str, *, engine: bool, **exact_only: bool) -> str:
    if arithmetic not in get_args(Arithmetic):
        raise InputError(f"unknown arithmetic {arithmetic!r}. {suggestion(arithmetic, get_args(Arithmetic))}")
    if is_infinite(horizon) and arithmetic == "interval":
        raise InputError("limits in the horizon are exact. Drop the interval arithmetic, or give a finite horizon.")
    route = "limit" if is_infinite(horizon) else arithmetic
    if route != "exact" and (asked := [name for name, given in {"engine": engine, **exact_only}.items() if given]):
        raise InputError(f"the option {asked[0]!r} needs exact arithmetic and a finite horizon. Drop it.")
    return route
