"""This module proves which of two variances is the lower, at every horizon."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import Any, Literal, NamedTuple, TypeAlias

from flint import fmpq

from cisexact import budget
from cisexact.algebra.sequences.orders import VANISHED
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.orders import EstimatorGrowth
from cisexact.errors import LimitError, NoAnswerError
from cisexact.progress import track

RankingVerdict: TypeAlias = Literal["settles", "never-settles", "eventually", "undecided"]

_MARGIN = fmpq(1, 10**9)


class Change(NamedTuple):
    """From this horizon until the next change, ``lower`` has the lower variance. None is a tie."""

    horizon: int
    lower: str | None


@dataclass(frozen=True)
class Ranking:
    """For large T, ``pattern[T % len(pattern)]`` has the lower variance; None is a tie, and no pattern is undecided.

    The pattern holds from ``horizon`` on, if one is known. With ``changes``, which begin at T = 1, that is the first
    such horizon. ``reason`` says why anything is missing.
    """

    first: str
    second: str
    pattern: tuple[str | None, ...] = ()
    horizon: int | None = None
    changes: tuple[Change, ...] | None = None
    reason: str | None = None

    @property
    def verdict(self) -> RankingVerdict:
        if len(self.pattern) != 1:
            return "never-settles" if self.pattern else "undecided"
        return "eventually" if self.changes is None else "settles"

    def to_dict(self) -> dict[str, Any]:
        return {
            "pair": [self.first, self.second],
            "verdict": self.verdict,
            "pattern": list(self.pattern) or None,
            "from": self.horizon,
            "changes": None if self.changes is None else [change._asdict() for change in self.changes],
            "reason": self.reason,
        }


class Variance(NamedTuple):
    """What is known of one variance: its growth, and its ``sequence``.

    With a ``shortfall``, which says why, that is only a sequence whose ratio to the variance tends to 1.
    """

    growth: EstimatorGrowth
    sequence: Sequence | None = None
    shortfall: str | None = None


def ranking(first: Variance, second: Variance) -> Ranking:
    """Each step adds to what is proved, and the first that fails gives the reason."""
    found = _by_orders(Ranking(first.growth.estimator, second.growth.estimator), first.growth, second.growth)
    lacking = [one for one in (first, second) if one.sequence is None or one.shortfall]
    if lacking:
        found = replace(found, reason=lacking[0].shortfall or f"{lacking[0].growth.estimator} has no closed form")
    if first.sequence is None or second.sequence is None:
        return found
    try:
        for step in (_approximately if lacking else _exactly)(found, first.sequence, second.sequence):
            found = step
    except (LimitError, NoAnswerError) as error:
        return replace(found, reason=str(error))
    return found


def _by_orders(found: Ranking, first: EstimatorGrowth, second: EstimatorGrowth) -> Ranking:
    for low, high in ((first, second), (second, first)):
        floor = min(high.residues, default=VANISHED)
        if high.bounds is not None and high.bounds.always:
            floor = high.bounds.lower or VANISHED
        if low.envelope is not None and low.envelope.upper < floor:
            return replace(found, pattern=(low.estimator,))
    return found


def _exactly(found: Ranking, first: Sequence, second: Sequence) -> Iterator[Ranking]:
    difference = first - second
    proved = difference.sign()
    start = max(proved.start, 1)
    yield (found := replace(found, pattern=_names(found, proved.signs), horizon=start))
    budget.at_most(start, difference.most_compared, "horizons", "comparing those before it")
    yield _completed(found, [difference.sign_at(n) for n in track(range(1, start), "Comparing early horizons")])


def _approximately(found: Ranking, first: Sequence, second: Sequence) -> Iterator[Ranking]:
    """The signs in the end, where a small change in the ratio of the two leaves them as they are."""
    low, high = ((first * (1 + side * _MARGIN) - second).sign().signs for side in (-1, 1))
    if low == high and all(low):
        yield replace(found, pattern=_names(found, low))


def _completed(found: Ranking, signs: Iterable[int]) -> Ranking:
    """Given the signs before the proof starts, trace the pattern back and list the changes."""
    lower, pattern = list(_names(found, signs)), found.pattern
    while lower and lower[-1] == pattern[len(lower) % len(pattern)]:
        lower.pop()
    horizon = len(lower) + 1
    runs = groupby(enumerate(chain(lower, [pattern[horizon % len(pattern)]]), 1), key=lambda pair: pair[1])
    return replace(found, horizon=horizon, changes=tuple(Change(*next(run)) for _, run in runs))


def _names(found: Ranking, signs: Iterable[int]) -> tuple[str | None, ...]:
    return tuple(found.first if sign < 0 else found.second if sign else None for sign in signs)
