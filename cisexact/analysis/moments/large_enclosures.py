"""Enclosures on a model that stays in arrays."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from flint import arb

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.precision import working_precision
from cisexact.analysis.moments.enclosures import EnclosedComparison, EnclosedMoments
from cisexact.analysis.setting import Unanswered, positive_integer, warn
from cisexact.engines.linear.large import LargeModel
from cisexact.errors import LimitError
from cisexact.estimators.classical import IS, ON, PDIS, SIS
from cisexact.estimators.estimator import Estimator
from cisexact.model.array_model import ArrayModel

_SUPPORTED = (IS, PDIS, SIS, ON)
_FEW_DIGITS = 6


def enclose_large(
    model: ArrayModel, estimators: Sequence[Estimator], horizon: int | None, episodes: int
) -> EnclosedComparison:
    """The digits are those that float64 can certify: about 15, less the digits of horizon times states."""
    steps, episodes = model.resolve_horizon(horizon), positive_integer("episodes", episodes)
    engine, gap = LargeModel(model, steps), _coverage_gap(model, steps)
    value = cache(lambda: engine.moment(ON, 1))

    def answer(estimator: Estimator) -> EnclosedMoments:
        if estimator not in _SUPPORTED:
            raise LimitError(
                f"a model of this size has enclosures only for {', '.join(one.name for one in _SUPPORTED)}"
            )
        unbiased = gap is None or estimator.policy == "target"
        mean = value() if unbiased else engine.moment(estimator, 1)
        bias, spread = arb(0) if unbiased else mean - value(), (engine.moment(estimator, 2) - mean * mean) / episodes
        if not (spread + bias).is_finite():
            raise LimitError("its numbers at one step span more than float64 can; use a shorter horizon")
        variance, mse = (Enclosure.from_ball(ball).nonnegative() for ball in (spread, spread + bias * bias))
        notes = (f"only {variance.digits} digits of the variance are certified",) * (variance.digits < _FEW_DIGITS)
        means = (Enclosure.from_ball(ball) for ball in (value(), mean, bias))
        return EnclosedMoments(estimator.name, steps, episodes, *means, variance, mse, notes=notes)  # type: ignore[call-arg, arg-type, misc]

    with working_precision(80), np.errstate(all="ignore"):
        results = {one.name: Unanswered.attempt(one.name, partial(answer, one)) for one in estimators}
        enclosed = Enclosure.from_ball(value())
    off_policy = any(one.policy == "behavior" for one in estimators)
    cautions = (f"{model.source}: {gap}. Off-policy estimators may be biased.",) if gap and off_policy else ()
    warn(cautions)
    return EnclosedComparison(model.name, steps, episodes, enclosed, results, cautions, model.numbers.rounding)


def _coverage_gap(model: ArrayModel, horizon: int) -> str | None:
    gaps = np.argwhere(
        model.reachable(("target", "behavior"), horizon)[:, None] & (model.target > 0) & (model.behavior == 0)
    )
    if not len(gaps):
        return None
    more = f", and {len(gaps) - 1:,} more such pairs" if len(gaps) > 1 else ""
    return f"at {model.place(*gaps[0])}{more}, the target policy acts and the behavior policy never does"
