"""Which of two variances is the lower, at every horizon."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby, islice
from typing import Any, Literal, NamedTuple, TypeAlias, cast

from flint import arb, fmpq

from cisexact.algebra.linear.powers import terms
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.sequences.closed_form import closed_form
from cisexact.algebra.sequences.dominance import shortest_period
from cisexact.algebra.sequences.eventual_sign import evaluate, sign_at, sign_of, sign_pattern
from cisexact.algebra.sequences.spread import Spread
from cisexact.analysis.horizon.marginal_brackets import BITS, Gap, bracket, gaps, most_steps, vanishes, variance_balls
from cisexact.analysis.horizon.marginal_growth import MarginalTerms
from cisexact.analysis.horizon.orders import VANISHED, EstimatorGrowth
from cisexact.analysis.horizon.systems import MomentSystems
from cisexact.engines.linear.recursion import Recursion
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.classical import SIS
from cisexact.progress import track

Verdict: TypeAlias = Literal["settles", "never-settles", "eventually", "undecided"]

MAX_HORIZONS = 20_000
"""The horizons that are compared one by one, before those that a proof covers."""
_EXACT_HORIZONS = 1_000
_MAX_EXACT_SIS = 200
_SLACKS = tuple(1 + fmpq(1, 4**k) for k in range(6))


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
    def verdict(self) -> Verdict:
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


class Solved:
    """A variance in closed form."""

    def __init__(self, systems: MomentSystems) -> None:
        self._systems = systems
        self.spread = Spread.of(closed_form(systems.mean), closed_form(systems.second))
        self._known: list[fmpq] = []

    def first(self, last: int) -> list[fmpq]:
        """The exact variances from T = 0 to ``last``, and perhaps further."""
        if len(self._known) <= last:
            pairs = zip(terms(self._systems.mean, last), terms(self._systems.second, last), strict=True)
            self._known = [cast(fmpq, second - mean**2) for mean, second in pairs]
        return self._known


class Bracketed:
    """The variance of SIS, where it has no closed form. Several rivals share the work."""

    def __init__(self, marginal: MarginalTerms) -> None:
        self.terms = marginal
        self._exact: list[Exact] = []

    @cached_property
    def _gaps(self) -> tuple[list[Gap], Iterator[Gap]]:
        return [], gaps(self.terms)

    def gaps(self) -> Iterator[Gap]:
        seen, more = self._gaps
        yield from seen
        for gap in more:
            seen.append(gap)
            yield gap

    def stays_positive(self) -> bool:
        """Whether a variance whose surrogate is 0 is proved not to tend to 0."""
        with suppress(LimitError, NoAnswerError):
            surrogate = self.terms.surrogate
            return surrogate is not None and vanishes(surrogate) and any(g.low > 0 for g in islice(self.gaps(), 4))
        return False

    def exactly(self, horizon: int) -> fmpq:
        if horizon > _MAX_EXACT_SIS:
            raise LimitError(f"at T = {horizon:,} the variances are too close to tell apart")
        if len(self._exact) <= horizon:
            recursion = Recursion(self.terms.model, [SIS], min(2 * horizon, _MAX_EXACT_SIS))
            pairs = zip(recursion.expectations(1), recursion.expectations(2), strict=True)
            self._exact = [second - mean**2 for mean, second in pairs]
        return cast(fmpq, self._exact[horizon])


class Entrant(NamedTuple):
    growth: EstimatorGrowth
    variance: Solved | Bracketed | None


def ranking(first: Entrant, second: Entrant) -> Ranking:
    """Each step adds to what is proved, and the first that fails gives the reason."""
    found = Ranking(first.growth.estimator, second.growth.estimator)
    found = _by_orders(found, first.growth, second.growth)
    left, right = first.variance, second.variance
    steps: Iterable[Ranking]
    if isinstance(left, Solved) and isinstance(right, Solved):
        steps = _both_solved(found, left, right)
    elif isinstance(left, Bracketed) and isinstance(right, Solved):
        steps = _one_solved(found, left, right, 1)
    elif isinstance(left, Solved) and isinstance(right, Bracketed):
        steps = _one_solved(found, right, left, -1)
    else:
        unknown = second if isinstance(left, Solved) or right is None else first
        return replace(found, reason=f"{unknown.growth.estimator} has no closed form")
    try:
        for step in steps:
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


def _both_solved(found: Ranking, left: Solved, right: Solved) -> Iterator[Ranking]:
    proved = sign_pattern(left.spread, right.spread)
    start = max(proved.start, left.spread.valid_from, right.spread.valid_from, 1)
    yield (found := replace(found, pattern=_names(found, shortest_period(proved.signs)), horizon=start))
    _check_horizons(start, MAX_HORIZONS)
    reach = max(min(start, _EXACT_HORIZONS), left.spread.valid_from, right.spread.valid_from)
    ours, theirs = left.first(reach), right.first(reach)
    signs = [
        sign_of(ours[n] - theirs[n]) if n <= reach else sign_at(left.spread, right.spread, n)
        for n in track(range(1, start), "Comparing early horizons", start - 1)
    ]
    yield _completed(found, signs)


def _one_solved(found: Ranking, sis: Bracketed, rival: Solved, side: int) -> Iterator[Ranking]:
    """``side`` is 1 if SIS is the first of the pair, and otherwise -1."""
    surrogate = sis.terms.surrogate
    if surrogate is None:
        raise NoAnswerError("SIS has no closed form, and its weights do not converge geometrically")
    slacks: Sequence[fmpq] = _SLACKS
    if sis.terms.bounds.lower is not None:  # Then the gap is negligible, and the widest slack that works is best.
        for slack in _SLACKS:
            if proved := _outside(bracket(surrogate, Gap(1, fmpq(0), fmpq(1)), slack), rival.spread):
                break
        else:
            raise NoAnswerError("SIS has no closed form, and the leading terms are equal or too close")
        slacks = [slack, (1 + slack) / 2]
        if sis.terms.bounds.always:
            yield (found := replace(found, pattern=_names(found, [side * sign for sign in proved[0]])))
    for gap in sis.gaps():
        brackets = dict.fromkeys(bracket(surrogate, gap, slack) for slack in slacks)
        if proofs := [proof for one in brackets if (proof := _outside(one, rival.spread))]:
            signs, start = min(proofs, key=lambda proof: proof[1])
            break
        if gap.high - gap.low < gap.high / 2**100 or gap.high == 0:
            raise NoAnswerError("SIS has no closed form, and the bounds on it do not separate the two variances")
    else:
        raise NoAnswerError("SIS has no closed form, and no explicit bound on it separates the two variances")
    start = max(start, gap.start, surrogate.valid_from, rival.spread.valid_from)
    yield (found := replace(found, pattern=_names(found, [side * sign for sign in signs]), horizon=start))
    _check_horizons(start, most_steps(sis.terms))
    yield _completed(found, [side * sign for sign in _early_signs(sis, rival, start)])


def _outside(limits: tuple[Spread, Spread], rival: Spread) -> tuple[tuple[int, ...], int] | None:
    """The signs of Var SIS - rival and their start, if each residue of the rival ends up outside the bracket."""
    with suppress(NoAnswerError):
        ceiling = sign_pattern(limits[1], rival)
        if max(ceiling.signs) < 0:
            return (-1,), ceiling.start
        floor = sign_pattern(limits[0], rival)
        if min(floor.signs) > 0:
            return (1,), floor.start
        pairs = zip(tuple(floor.signs) * ceiling.period, tuple(ceiling.signs) * floor.period, strict=True)
        signs = [(low > 0) - (high < 0) for low, high in pairs]
        if all(signs):
            return shortest_period(signs), max(floor.start, ceiling.start)
    return None


def _early_signs(sis: Bracketed, rival: Solved, start: int) -> Iterator[int]:
    known = rival.first(max(min(start, _EXACT_HORIZONS), rival.spread.valid_from))
    for n, ours in track(enumerate(variance_balls(sis.terms, start - 1), 1), "Comparing early horizons", start - 1):
        with working_precision(BITS):
            theirs = arb(known[n]) if n < len(known) else evaluate(rival.spread, n, BITS)
        yield (ours > theirs) - (ours < theirs) or sign_of(sis.exactly(n) - known[n])


def _completed(found: Ranking, signs: Sequence[int]) -> Ranking:
    """Given the signs before the proof starts, trace the pattern back and list the changes."""
    lower, pattern = list(_names(found, signs)), found.pattern
    while lower and lower[-1] == pattern[len(lower) % len(pattern)]:
        lower.pop()
    horizon = len(lower) + 1
    runs = groupby(enumerate(chain(lower, [pattern[horizon % len(pattern)]]), 1), key=lambda pair: pair[1])
    return replace(found, horizon=horizon, changes=tuple(Change(*next(run)) for _, run in runs))


def _check_horizons(start: int, limit: int) -> None:
    if start > limit:
        raise LimitError(f"comparing the horizons before it would pass the limit of {limit:,}")


def _names(found: Ranking, signs: Iterable[int]) -> tuple[str | None, ...]:
    return tuple(found.first if sign < 0 else found.second if sign else None for sign in signs)
