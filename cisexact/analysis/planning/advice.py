"""Which estimator is best on a model, and how many episodes each needs."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from flint import arb, fmpq, fmpz

from cisexact.algebra.numbers.exact import ZERO, Exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.analysis.moments.exact import moments
from cisexact.analysis.setting import Unanswered, coverage_cautions, require_numbers, warn
from cisexact.errors import CoverageWarning, InputError, LimitError, NoAnswerError
from cisexact.estimators.efficiency import efficiency_bound
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve_all
from cisexact.model.io.entries import EntryReader
from cisexact.model.io.loading import ModelSource, exact_model
from cisexact.model.messages import located
from cisexact.model.model import Model
from cisexact.result import Result

SAFE_EPISODES_PER_KURTOSIS = 10
"""A rule of thumb: with fewer, a few rare episodes carry most of the variance, and the mean is far from normal."""

_LONGEST_COUNT_BITS = 13_000  # Python writes no integer of over 4,300 digits, in JSON or anywhere.


class Need(NamedTuple):
    """``chebyshev`` is guaranteed and ``normal`` is an approximation. Both are None if the bias alone passes the
    error."""

    variance: Exact
    bias: Exact
    chebyshev: fmpz | None
    normal: fmpz | None
    kurtosis: Exact | None = None
    knowledge: str | None = None

    @property
    def caution(self) -> str | None:
        if self.normal is None:
            return "its bias alone uses up the error, so more episodes guarantee nothing"
        if self.variance and self.kurtosis is None:
            return "its fourth moment was too large to compute, so the normal approximation is unchecked"
        if self.kurtosis is not None and self.normal < SAFE_EPISODES_PER_KURTOSIS * self.kurtosis:
            return "its fourth moment makes the normal approximation unsafe at so few episodes"
        return None

    @property
    def episodes(self) -> dict[str, int | str | None]:
        counts = {"chebyshev": self.chebyshev, "normal": self.normal}
        return {k: n and (int(n) if n.bit_length() < _LONGEST_COUNT_BITS else str(n)) for k, n in counts.items()}

    def to_dict(self) -> dict[str, Any]:
        exact = {
            "variance": str(self.variance),
            "bias": str(self.bias),
            "kurtosis": self.kurtosis and str(self.kurtosis),
        }
        return {"episodes": self.episodes, **exact, "needs": self.knowledge, "warning": self.caution}


@dataclass(frozen=True, repr=False)
class Advice(Result):
    """``bound`` is for an unbiased estimator whose variance is the efficiency bound for MDPs."""

    model_name: str
    horizon: int
    error: fmpq
    confidence: fmpq
    estimators: Mapping[str, Need | Unanswered]
    bound: Need | Unanswered
    warnings: tuple[str, ...]

    @property
    def best(self) -> str | None:
        """The estimator with the fewest guaranteed episodes, and then the least variance."""
        return self._best(practical=False)

    @property
    def best_practical(self) -> str | None:
        """The best of those that need only logged episodes and the two policies."""
        return self._best(practical=True)

    def _best(self, *, practical: bool) -> str | None:
        costs = {
            name: (one.chebyshev, one.variance)
            for name, one in self.estimators.items()
            if isinstance(one, Need) and one.chebyshev and not (practical and one.knowledge)
        }
        return min(costs, key=costs.__getitem__, default=None)

    def to_dict(self) -> dict[str, Any]:
        bound = self.bound
        return {
            "model": self.model_name,
            "horizon": self.horizon,
            "error": str(self.error),
            "confidence": str(self.confidence),
            "estimators": {
                name: one.to_dict() if isinstance(one, Need) else one.to_dict("episodes")
                for name, one in self.estimators.items()
            },
            "best": self.best,
            "best_practical": self.best_practical,
            "efficiency_bound": {"variance": str(bound.variance), "episodes": bound.episodes}
            if isinstance(bound, Need)
            else bound.to_dict("variance", "episodes"),
            "warnings": list(self.warnings),
        }


def advise(
    model: ModelSource,
    error: object = "1/10",
    confidence: object = "19/20",
    *,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    horizon: int | None = None,
) -> Advice:
    """The episodes that each estimator needs for its mean to be within ``error`` of the value, with that
    ``confidence``.

    >>> advise("counterexample-a", 0.1, 0.95).estimators["IS"].episodes
    {'chebyshev': 240, 'normal': 47}
    """
    model, chosen = require_numbers(exact_model(model), "advice"), resolve_all(estimators)
    steps = model.resolve_horizon(horizon)
    with located("error"):
        if (margin := EntryReader(()).number(error)) <= 0:
            raise InputError(f"{margin} is not positive. Give one such as 0.1.")
    with located("confidence"):
        if not 0 < (level := EntryReader(()).number(confidence)) < 1:
            raise InputError(f"{level} is not strictly between 0 and 1. Give one such as 0.95.")
    found = {one.name: Unanswered.attempt(one.name, partial(_need, model, one, steps, margin, level)) for one in chosen}
    bound = Unanswered.attempt(
        "The efficiency bound", lambda: _counts(efficiency_bound(model, steps, markov=True), ZERO, margin, level)
    )
    cautions = coverage_cautions(model, steps, chosen)
    warn(cautions)
    return Advice(model.name, steps, margin, level, found, bound, cautions)


def _need(model: Model, estimator: Estimator, horizon: int, error: fmpq, confidence: fmpq) -> Need:
    if (prepared := estimator.on(model, horizon)).batch:
        raise NoAnswerError("it is not an average over episodes; use variance --episodes N for its exact error")
    with warnings.catch_warnings(action="ignore", category=CoverageWarning):
        try:
            exact = moments(model, prepared, horizon, order=4).exact
        except LimitError:
            exact = moments(model, prepared, horizon).exact
    need = _counts(exact.variance, exact.bias, error, confidence)
    return need._replace(kurtosis=exact.kurtosis, knowledge=_knowledge(prepared))


def _knowledge(estimator: Estimator) -> str | None:
    if estimator.policy == "target":
        return "running the target policy"
    return "the true law of its statistic" if estimator.conditioning else estimator.needs


def _counts(variance: fmpq, bias: fmpq, error: fmpq, confidence: fmpq) -> Need:
    """The mean must come within error - |bias| of its own expectation."""
    if (room := error - abs(bias)) < 0 or (not room and variance):
        return Need(variance, bias, None, None)
    if not variance:
        return Need(variance, bias, fmpz(1), fmpz(1))
    scale = variance / room**2
    with working_precision(128 + confidence.q.bit_length() + min(scale.ceil().bit_length(), _LONGEST_COUNT_BITS)):
        mantissa, exponent = (2 * arb(confidence).erfinv() ** 2 * scale).upper().man_exp()
    return Need(variance, bias, (scale / (1 - confidence)).ceil(), (mantissa * fmpq(2) ** int(exponent)).ceil())
