"""This module counts the episodes that an estimator needs to be within an error of the value, with some confidence.

An average over episodes has its count from its variance and bias on one episode. An estimator that pools its episodes
has no such formula. Its count is a number at which its MSE is proved to be small enough, where that can be enclosed.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from flint import arb, fmpq, fmpz

from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.exact import ZERO
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import ends
from cisexact.engines.solver import Amount, Solver
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.progress import track
from cisexact.result import GrowingTuple

SAFE_EPISODES_PER_KURTOSIS = 10
"""A rule of thumb: with fewer, a few rare episodes carry most of the variance, and the mean is far from normal."""

_LONGEST_COUNT_BITS = 13_000  # Python writes no integer of over 4,300 digits, in JSON or anywhere.
_TRIES, _REFUSALS = 40, 3
_TOO_WIDE = "the enclosure of its bias is too wide for a guarantee of so small an error"


class AccuracyGoal(NamedTuple):
    error: fmpq
    confidence: fmpq


@dataclass(frozen=True)
class Need(GrowingTuple):
    """The episodes that one estimator needs. ``chebyshev`` is guaranteed, and ``normal`` is an approximation.

    Both are None if the bias alone uses up the error. An estimator that pools its episodes is ``asymptotic``: its
    variance is the limit of n · Var, and its bias is that of its limit. ``unproved`` says why it has no guarantee.
    """

    variance: Amount
    bias: Amount
    chebyshev: fmpz | None
    normal: fmpz | None
    kurtosis: Amount | None = None
    knowledge: str | None = None
    _: KW_ONLY
    asymptotic: bool = False
    unproved: str | None = None
    mse: Amount | None = None
    """At the number of episodes that the advice compares all estimators on."""

    @property
    def caution(self) -> str | None:
        if self.normal is None:
            return self.unproved or "its bias alone uses up the error, so more episodes guarantee nothing"
        if self.asymptotic:
            return "its variance, bias and normal figure are only asymptotic" + (
                f", and {self.unproved}" if self.unproved else "; the guarantee is from its MSE at that very number"
            )
        if self.kurtosis is None:
            unchecked = "its fourth moment was too large to compute, so the normal approximation is unchecked"
            return unchecked if bounds_of(self.variance)[1] else None
        with working_precision(64):
            if isinstance(self.kurtosis, fmpq):
                is_safe = self.normal >= SAFE_EPISODES_PER_KURTOSIS * self.kurtosis
            else:
                is_safe = self.normal >= SAFE_EPISODES_PER_KURTOSIS * self.kurtosis.ball()
        return None if is_safe else "its fourth moment makes the normal approximation unsafe at so few episodes"

    @property
    def episodes(self) -> dict[str, int | str | None]:
        return {"chebyshev": count_in_json(self.chebyshev), "normal": count_in_json(self.normal)}

    def to_dict(self) -> dict[str, Any]:
        amounts = {"variance": self.variance, "bias": self.bias, "kurtosis": self.kurtosis, "mse": self.mse}
        enclosed = {name: one.to_dict() for name, one in amounts.items() if isinstance(one, Enclosure)}
        return {
            "episodes": self.episodes,
            **{name: str(one) if isinstance(one, fmpq) else None for name, one in amounts.items()},
            "enclosure": enclosed or None,
            "asymptotic": self.asymptotic,
            "needs": self.knowledge,
            "warning": self.caution,
        }


def count_in_json(n: fmpz | None) -> int | str | None:
    return None if n is None else int(n) if n.bit_length() < _LONGEST_COUNT_BITS else str(n)


def need(solver: Solver, estimator: Estimator, goal: AccuracyGoal, seconds: float) -> Need:
    """Exact values that are predicted to take over ``seconds`` are enclosed instead."""
    prepared = solver.prepared(estimator)
    found = (_pooled if prepared.batch else _averaged)(solver, estimator, goal, seconds)
    if prepared.policy == "target":
        return found._replace(knowledge="running the target policy")
    return found._replace(knowledge="the true law of its statistic" if prepared.conditioning else prepared.needs)


def counts(variance: Amount, bias: Amount, goal: AccuracyGoal) -> Need:
    """The mean must come within error - |bias| of its own expectation. Of an enclosure, the worse end counts."""
    largest, room = bounds_of(variance)[1], goal.error - max(map(abs, bounds_of(bias)))
    if room < 0 or (not room and largest):
        return Need(variance, bias, None, None, unproved=_TOO_WIDE if squared(bias)[0] < goal.error**2 else None)
    if not largest:
        return Need(variance, bias, fmpz(1), fmpz(1))
    scale = largest / room**2
    with working_precision(128 + goal.confidence.q.bit_length() + min(scale.ceil().bit_length(), _LONGEST_COUNT_BITS)):
        normal = ends((2 * arb(goal.confidence).erfinv() ** 2 * scale).upper())[1]
    return Need(variance, bias, (scale / (1 - goal.confidence)).ceil(), normal.ceil())


def bounds_of(amount: Amount) -> tuple[fmpq, fmpq]:
    if isinstance(amount, fmpq):
        return amount, amount
    budget.Cost(bits=4 * max(abs(amount.lower.exponent), abs(amount.upper.exponent))).check(
        "the number of episodes", budget.SHORTER_HORIZON
    )
    low, high = (end.significand * fmpq(10) ** end.exponent for end in (amount.lower, amount.upper))
    return low, high


def average_mse(variance: Amount, bias: Amount, episodes: int) -> Amount:
    """The MSE of an average over that many episodes, from the variance and the bias on one."""
    low, high = (v / episodes + b for v, b in zip(bounds_of(variance), squared(bias), strict=True))
    if isinstance(variance, fmpq) and isinstance(bias, fmpq):
        return low
    return Enclosure(Enclosure.exact(low).lower, Enclosure.exact(high).upper)


def squared(amount: Amount) -> tuple[fmpq, fmpq]:
    low, high = bounds_of(amount)
    return ZERO if low <= 0 <= high else min(low**2, high**2), max(low**2, high**2)


def quick_moment(
    solver: Solver, estimator: Estimator, episodes: int, quantity: str = "mse", digits: int = 12
) -> Amount:
    """The MSE or the variance: exact if that is quick, and otherwise enclosed. `LimitError` if neither is quick."""
    budget.at_most(episodes, budget.HORIZON, "episodes", "the estimate")
    with budget.allowing(budget.PATIENCE):
        return solver.exact_if_quick(estimator, budget.PATIENCE / 40, None, episodes, digits, [quantity])[0]


def _averaged(solver: Solver, estimator: Estimator, goal: AccuracyGoal, seconds: float) -> Need:
    variance, bias = solver.exact_if_quick(estimator, seconds)
    found = counts(variance, bias, goal)
    return found._replace(kurtosis=solver.kurtosis(estimator, seconds if isinstance(variance, fmpq) else None))


def _pooled(solver: Solver, estimator: Estimator, goal: AccuracyGoal, seconds: float) -> Need:
    """By Markov's inequality, an MSE of at most (1 - confidence) · error² is a guarantee."""
    limits, steps = solver.many_episodes(estimator)
    variance, _ = solver.exact_if_quick(limits.linear, seconds, steps)
    _, bias = solver.exact_if_quick(limits.mean, seconds, steps)
    found = counts(variance, bias, goal)._replace(asymptotic=True)
    if found.chebyshev is None:
        return found
    enough = (1 - goal.confidence) * goal.error**2
    if max(map(abs, bounds_of(found.bias))) ** 2 >= enough:
        reason = "its bias keeps its MSE too large for a guarantee at large n"
        return found._replace(chebyshev=None, unproved=reason if squared(found.bias)[0] >= enough else _TOO_WIDE)
    try:
        return found._replace(chebyshev=_sufficient(solver, estimator, enough, found.chebyshev))
    except (LimitError, NoAnswerError):
        return found._replace(chebyshev=None, unproved="its MSE at so many episodes is too much work for a guarantee")


def _sufficient(solver: Solver, estimator: Estimator, enough: fmpq, guess: fmpz) -> fmpz:
    """A number of episodes whose MSE is proved to be small enough, when that of one fewer is not. MSE ≈ c/n guides."""
    low, high, n, refused = ZERO.p, None, guess, list[fmpz]()
    for attempt in track(range(_TRIES), f"Counting episodes for {estimator.name}"):
        if high is None and refused and n >= refused[-1]:  # The MSE may fall far faster than 1/n.
            n = max((low * refused[-1]).isqrt(), low + 1)
        try:
            excess = bounds_of(quick_moment(solver, estimator, int(n)))[1] / enough
        except LimitError:
            if high is not None or not low or len(refused) == _REFUSALS:
                raise
            refused.append(n)
            continue
        low, high = (low, n) if excess <= 1 else (n, high)
        if high is None:
            n = (n * excess ** (attempt + 1)).ceil() if attempt < 3 else n * 2**attempt
        elif high - low == 1:
            break
        else:
            middle = (low + high) // 2 if high < 4 * low else (max(low, fmpz(1)) * high).isqrt()
            n = min(max((n * excess).ceil() if attempt < 6 else middle, low + 1), high - 1)
    if high is None:
        raise NoAnswerError("no number of episodes was found")
    return high
