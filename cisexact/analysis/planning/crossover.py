"""This module finds the number of episodes from which self-normalising an estimator lowers its MSE.

The two are compared exactly, or by enclosures, at a list of numbers n, then around each n where a win is narrowest, and
by halving between neighbours that disagree. Their limits decide what happens for all large n. Nothing is proved about
the numbers in between that were not tried.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from flint import fmpq

from cisexact.analysis.planning.needs import Need, average_mse, bounds_of, quick_moment, squared
from cisexact.engines.solver import Solver
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.progress import track

_TRIED = (*range(1, 9), *(4**k for k in range(2, 21)))
_ENOUGH = 4**8
"""Past this the list goes on only until it agrees with the limit."""
_HALVINGS = 40
_NARROW = fmpq(1, 2)
"""A win is looked at more closely only if the lower MSE is over this share of the higher."""


class Crossover(NamedTuple):
    """``lower`` has the name of the one with the lower MSE at each n that was tried, or None where none is proved.

    ``eventually`` is the one that is proved to be lower for all large n.
    """

    estimator: str
    other: str
    lower: tuple[tuple[int, str | None], ...]
    eventually: str | None

    @property
    def runs(self) -> list[tuple[int, int, str | None]]:
        """The first and last n of each run of tries that agree."""
        groups = ((name, [n for n, _ in run]) for name, run in groupby(self.lower, key=lambda pair: pair[1]))
        return [(numbers[0], numbers[-1], name) for name, numbers in groups]

    @property
    def beats_from(self) -> int | None:
        """The n from which the estimator is the lower at every try, if the tries go far and the limits agree."""
        first, last, name = self.runs[-1] if self.lower else (0, 0, None)
        return first if last >= _ENOUGH and name == self.estimator == self.eventually else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "other": self.other,
            "beats_from": self.beats_from,
            "eventually": self.eventually,
            "tried": [{"episodes": n, "lower": name} for n, name in self.lower],
        }


def crossover(solver: Solver, estimator: Estimator, own: Need, other: str, theirs: Need) -> Crossover:
    """``theirs`` is the need of an average over episodes, whose name is ``other``."""
    names = {-1: estimator.name, 0: None, 1: other}

    @cache
    def errors(n: int) -> tuple[tuple[fmpq, fmpq], tuple[fmpq, fmpq]]:
        return bounds_of(quick_moment(solver, estimator, n)), bounds_of(average_mse(theirs.variance, theirs.bias, n))

    def lower(n: int) -> str | None:
        return names[_compared(*errors(n))]

    def share(n: int) -> fmpq:
        (_, ours), (other_mse, _) = errors(n)
        return ours / other_mse if ours < other_mse else fmpq(1)

    own_bias, their_bias = (squared(one.bias) for one in (own, theirs))
    tried: dict[int, str | None] = {}
    eventually = names[_compared(own_bias, their_bias)]
    if not own_bias[1] and not their_bias[1]:  # Then n · MSE tends to the asymptotic variance.
        eventually = names[_compared(bounds_of(own.variance), bounds_of(theirs.variance))]
    try:
        for n in track(_TRIED, f"Comparing {estimator.name} with {other}"):
            tried[n] = lower(n)
            if n >= _ENOUGH and eventually in (tried[n], None):
                break
    except (LimitError, NoAnswerError):  # The list ends where the MSE is too much work.
        pass
    for n in _near_peaks(list(tried), share):
        tried[n] = lower(n)
    for low, high in pairwise(sorted(tried)):
        for _ in range(_HALVINGS):
            if tried[low] == tried[high] or None in (tried[low], tried[high]) or high - low == 1:
                break
            middle = (low + high) // 2
            tried[middle] = lower(middle)
            low, high = (middle, high) if tried[middle] == tried[low] else (low, middle)
    return Crossover(estimator.name, other, tuple(sorted(tried.items())), eventually)


def _near_peaks(numbers: Sequence[int], share: Callable[[int], fmpq]) -> Iterator[int]:
    """Close in on each peak of a share that is below 1, since a short run of losses can lie between two wins."""
    for low, peak, high in zip(numbers, numbers[1:], numbers[2:], strict=False):
        if share(peak) <= max(share(low), share(high), _NARROW):
            continue
        while high - low > max(2, peak // 64) and share(peak) < 1:
            yield (n := (low + peak) // 2 if peak - low > high - peak else (peak + high) // 2)
            if share(n) > share(peak):
                n, peak = peak, n
            low, high = (n, high) if n < peak else (low, n)


def _compared(first: tuple[fmpq, fmpq], second: tuple[fmpq, fmpq]) -> int:
    return -1 if first[1] < second[0] else 1 if second[1] < first[0] else 0
