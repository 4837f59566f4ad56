"""Certified enclosures of the mean, bias, variance and MSE, for horizons at which the fractions are too long."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from flint import arb, ctx

from cisexact.algebra.balls.enclosure import DIGITS, Enclosure
from cisexact.algebra.linear.ball_powers import Work, ball_term
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.linear.powers import terms
from cisexact.algebra.linear.powers.limits import INTERVAL_REMEDY
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.analysis.horizon.systems import MomentSystems, moment_systems
from cisexact.analysis.moments.solver import Solver
from cisexact.analysis.setting import (
    Unanswered,
    coverage_cautions,
    is_infinite,
    positive_integer,
    require_numbers,
    warn,
)
from cisexact.engines.linear.balls import ball_moments
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.classical import IS, ON, PDIS, SIS
from cisexact.estimators.doubly_robust import DR, DRL
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve, resolve_all
from cisexact.estimators.sope import sope
from cisexact.model.chains.reachability import coverage_gaps
from cisexact.model.chains.values import longest_episode
from cisexact.model.io.loading import ModelSource, exact_model
from cisexact.result import Result

MAX_DIGITS = 1000
MAX_HORIZON = 10**100
MAX_BITS = 2**16
"""The working precision rises no further."""
SECONDS_NEAR_ZERO = 0.5
"""The predicted work after which a number that may be exactly 0, and so never have a digit, is left as it is."""

_MAX_NODES_COMPARED = 200


class _Errors(NamedTuple):
    mean: Enclosure
    bias: Enclosure
    variance: Enclosure
    mse: Enclosure


@dataclass(frozen=True, repr=False)
class EnclosedMoments(Result):
    """One estimator, averaged over ``episodes`` episodes. ``notes`` names what has fewer digits than were asked for."""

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

    def to_dict(self) -> dict[str, Any]:
        found = {field: getattr(self, field).to_dict() for field in _Errors._fields}
        return found | ({"notes": list(self.notes)} if self.notes else {})


@dataclass(frozen=True, repr=False)
class EnclosedComparison(Result):
    """Several estimators on one model. ``rounding`` is the largest change made to a float when the model was read."""

    model_name: str
    horizon: int
    episodes: int
    value: Enclosure
    estimators: Mapping[str, EnclosedMoments | Unanswered]
    warnings: tuple[str, ...]
    rounding: Exact

    @property
    def groups(self) -> tuple[tuple[str, ...], ...]:
        """Each group's MSEs are proved to be below those of the next. Within a group nothing is claimed."""
        errors = {name: one.mse for name, one in self.estimators.items() if isinstance(one, EnclosedMoments)}
        groups: list[list[str]] = []
        for name in sorted(errors, key=lambda name: errors[name].lower):
            if not groups or all(errors[other] < errors[name] for other in groups[-1]):
                groups.append([])
            groups[-1].append(name)
        return tuple(map(tuple, groups))

    @property
    def ranking(self) -> tuple[tuple[str, ...], ...] | None:
        """The estimators by rising MSE, or None if any two enclosures overlap, since that does not prove a tie."""
        return self.groups if all(len(group) == 1 for group in self.groups) else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model_name,
            "horizon": self.horizon,
            "episodes": self.episodes,
            "arithmetic": "interval",
            "value": self.value.to_dict(),
            "estimators": {
                name: one.to_dict(*_Errors._fields) if isinstance(one, Unanswered) else one.to_dict()
                for name, one in self.estimators.items()
            },
            "ranking": None if (ranking := self.ranking) is None else [list(group) for group in ranking],
            "valid_where": [],
            "warnings": list(self.warnings),
            "rounding": str(self.rounding),
        }


def enclose(
    model: ModelSource, estimator: EstimatorLike, horizon: int | None = None, *, episodes: int = 1, digits: int = DIGITS
) -> EnclosedMoments:
    """Proved bounds on the mean, bias, variance and MSE of one estimator, with ``digits`` significant digits.

    >>> enclose("ring-5", "PDIS", 10**9).variance.digits >= 15
    True
    """
    chosen = resolve(estimator)
    question = _Question(model, horizon, episodes, digits)
    result = question.answer(chosen)
    cautions = coverage_cautions(question.model, question.horizon, [chosen.on(question.model, question.horizon)])
    warn(cautions)
    return replace(result, warnings=cautions)


def enclose_all(
    model: ModelSource,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    horizon: int | None = None,
    *,
    episodes: int = 1,
    digits: int = DIGITS,
) -> EnclosedComparison:
    """`enclose` for several estimators. One that has no answer gives its reason instead."""
    chosen = resolve_all(estimators)
    question = _Question(model, horizon, episodes, digits)
    results = {one.name: Unanswered.attempt(one.name, partial(question.answer, one)) for one in chosen}
    source, steps = question.model, question.horizon
    cautions = coverage_cautions(source, steps, question.answered)
    warn(cautions)
    return EnclosedComparison(source.name, steps, question.episodes, question.value, results, cautions, source.rounding)


class _Question:
    """The checked arguments, and the target policy's value, which all estimators share."""

    def __init__(self, model: ModelSource, horizon: int | None, episodes: int, digits: int) -> None:
        self.model = require_numbers(exact_model(model), "interval arithmetic")
        if is_infinite(horizon):
            raise InputError("interval arithmetic needs a finite horizon; use exact arithmetic for the limit")
        self.horizon = self.model.resolve_horizon(horizon)
        self.episodes, self._digits = positive_integer("episodes", episodes), positive_integer("digits", digits)
        if self._digits > MAX_DIGITS:
            raise LimitError(f"digits is past the limit of {MAX_DIGITS:,}; ask for fewer, or use exact arithmetic")
        if self.horizon > MAX_HORIZON:
            raise LimitError("the horizon is past the limit of 10^100; use a shorter horizon, or a formula in T")
        self.answered: list[Estimator] = []
        self._solver = Solver(self.model, self.horizon)
        self._values: dict[int, arb] = {}
        self._on_policy = self._systems(ON)
        (self.value,) = self._refined(lambda work: (self._enclosed(self._value(work)),))

    def answer(self, estimator: Estimator) -> EnclosedMoments:
        try:
            prepared = estimator.on(self.model, self.horizon)
            errors = self._in_balls(estimator, prepared) if prepared.recurrence else self._exactly(prepared)
        except LimitError as error:
            raise LimitError(str(error).replace(INTERVAL_REMEDY, "")) from None
        self.answered.append(prepared)
        notes = tuple(
            f"the {field} could not be told from 0" if 0 in one else f"the {field} has only {one.digits} proved digits"
            for field, one in zip(("mean", "bias", "variance", "MSE"), errors, strict=True)
            if one.digits < self._digits
        )
        return EnclosedMoments(estimator.name, self.horizon, self.episodes, self.value, *errors, notes=notes)

    def _in_balls(self, estimator: Estimator, prepared: Estimator) -> _Errors:
        if prepared.known_variance:  # While it is within its limits, this is much quicker than tracing every step.
            with suppress(LimitError):
                return self._exactly(prepared)
        systems = self._systems(prepared)
        unbiased = estimator is ON or (
            _unbiased_with_coverage(estimator) and not coverage_gaps(self.model, self.horizon)
        )
        if not unbiased and systems and self._on_policy:
            unbiased = _same_terms(systems.mean, self._on_policy.mean)

        def errors(work: Work) -> _Errors:
            value = self._value(work)
            if systems:
                second = ball_term(systems.second, self.horizon, work)
                mean = value if unbiased else ball_term(systems.mean, self.horizon, work)
            else:
                mean, second = ball_moments(self.model, prepared, self.horizon, work)
            mean, bias = (value, arb(0)) if unbiased else (mean, mean - value)
            variance = (second - mean * mean) / self.episodes
            spreads = (self._enclosed(ball).nonnegative() for ball in (variance, variance + bias * bias))
            return _Errors(self.value if unbiased else self._enclosed(mean), self._enclosed(bias), *spreads)

        return _Errors(*self._refined(errors))

    def _exactly(self, prepared: Estimator) -> _Errors:
        raw = self._solver.raw_moments(prepared, self.episodes)
        second, mean = raw.power(2), raw.power(1)
        variance, bias = (second - mean**2) / (1 if prepared.batch else self.episodes), mean - self._solver.value
        return _Errors(*(Enclosure.exact(x, self._digits) for x in (mean, bias, variance, variance + bias**2)))

    def _systems(self, prepared: Estimator) -> MomentSystems | None:
        """None where the steps must be followed, or where that is cheap because every episode ends."""
        try:
            if prepared in (IS, PDIS, SIS, ON) and longest_episode(self.model, None) is not None:
                return None
            return moment_systems(self.model, prepared)
        except (NoAnswerError, LimitError, InputError):  # A fault within the horizon shows again step by step.
            return None

    def _value(self, work: Work) -> arb:
        if ctx.prec not in self._values:
            if self._on_policy:
                self._values[ctx.prec] = ball_term(self._on_policy.mean, self.horizon, work)
            else:
                self._values[ctx.prec] = ball_moments(self.model, ON, self.horizon, work)[0]
        return self._values[ctx.prec]

    def _enclosed(self, ball: arb) -> Enclosure:
        return Enclosure.from_ball(ball, self._digits)

    def _refined(self, compute: Callable[[Work], tuple[Enclosure, ...]]) -> tuple[Enclosure, ...]:
        """Raise the precision until every enclosure has its digits, or more of it is too dear."""
        # T steps lose log T bits to rounding, and E[X²] - E[X]² usually as many again.
        bits, work = 4 * self._digits + 2 * self.horizon.bit_length() + 64, Work()
        with working_precision(bits):
            found = compute(work)
        retried = False
        while (short := [one for one in found if one.digits < self._digits]) and bits < MAX_BITS:
            if retried and work.seconds > SECONDS_NEAR_ZERO and all(0 in one for one in short):
                break
            bits, retried = min(3 * bits, MAX_BITS), True
            try:
                with working_precision(bits):
                    found = compute(work)
            except LimitError:
                break
        return found


def _unbiased_with_coverage(estimator: Estimator) -> bool:
    """By theorem, and so by identity: a user's estimator may have any name."""
    steps = estimator.name.removeprefix("SOPE:")
    if steps.isascii() and steps.isdigit() and len(steps) <= 100:
        return estimator is sope(int(steps))
    return any(estimator is known for known in (IS, PDIS, SIS, DR, DRL))


def _same_terms(first: LinearSystem, second: LinearSystem) -> bool:
    """True only if proved. Their difference obeys a recurrence of order ``size``, so that many zeros make it 0."""
    size = len(first.rows) + len(second.rows)
    with suppress(LimitError):
        return first == second or (size <= _MAX_NODES_COMPARED and terms(first, size) == terms(second, size))
    return False
