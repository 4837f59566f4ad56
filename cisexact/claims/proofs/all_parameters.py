"""This module decides a claim at every horizon from some first one, on one of the `strata` of the free parameters.

Horizons are compared directly up to some T0, which may refute part of the stratum, and peeling then tries to prove the
rest from T0 on. T0 grows until nothing is left or the formulas are too long. With one parameter the proved and the
refuted parts are kept exactly, so when they fill the range, the region is known.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from math import inf
from time import monotonic

from cisexact import budget
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import Exact, bit_size
from cisexact.algebra.regions.conditions import Clause, Condition
from cisexact.algebra.regions.intervals import Interval, Intervals, difference, union
from cisexact.algebra.regions.line import satisfying
from cisexact.algebra.regions.region import Region
from cisexact.algebra.regions.solver import AlgebraicPoint, plainest
from cisexact.claims.proofs.argument import Argument, Peeling
from cisexact.claims.proofs.parts import Part
from cisexact.claims.proofs.positivity.goals import SignGoal, goals
from cisexact.claims.proofs.positivity.sampling import samples
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.proofs.translation import Claimed, Sequences
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.progress import track

BY_PEELING = "peeling the roots of its recurrence"

_DELAYS = (0, 1, 2, 4, 8, 16, 32, 64, 128, 256)
_AHEAD, _EARLY, _DELAY_IN_SPACE = 3, 32, 8
_POINTS_SOUGHT = 12


def judged_onward(
    stratum: Region, claimed: Sequences, at: Callable[[AlgebraicPoint], Proof], first: int, deadline: float
) -> Part:
    """``at`` proves the claim with numbers, at a rational point. No attempt starts after the ``deadline``."""
    region = None if claimed.failed else stratum.part(*claimed.assumed)
    if region is None:
        return Part("vacuous", reason=claimed.failed, applies=())
    rounds = _Rounds(region, claimed.clauses, at, first, deadline)
    return _Line(rounds).judged() if len(region.ranges) == 1 else _in_space(rounds)


@dataclass
class _Rounds:
    region: Region
    clauses: tuple[tuple[Claimed, ...], ...]
    at: Callable[[AlgebraicPoint], Proof]
    first: int
    deadline: float
    compared: int = 0
    _goals: dict[tuple[int, int], list[SignGoal]] = field(default_factory=dict)

    def starts(self, ahead: int = 0) -> Iterator[tuple[int, list[tuple[int, list[Clause]]]]]:
        """Each T0 to try, with what is claimed at each horizon up to it that has not been compared yet.

        The first ``ahead`` horizons come at once, since they are cheaper than peeling and may refute.
        """
        every = [one.sequence for clause in self.clauses for one in clause]
        earliest = max([1, *(one.valid_from for one in every)])
        if earliest < self.first:
            yield earliest, []
        for delay in _DELAYS:
            start = max(earliest, self.first) + delay
            size = sum(bit_size(value) for one in every for factor in one.powers for value in factor) * start**2
            if size > budget.PROOF_BITS or (delay and not self.has_time()):
                return
            last = max(start, self.first + ahead - 1)
            terms = [[one.sequence.terms(last + 1) for one in clause] for clause in self.clauses]
            new = range(max(self.first, self.compared + 1), last + 1)
            self.compared = last
            yield start, [(horizon, list(self._clauses_at(terms, horizon))) for horizon in new]

    def has_time(self) -> bool:
        return monotonic() < self.deadline

    def goals(self, clause: int, case: int) -> list[SignGoal]:
        if (clause, case) not in self._goals:
            sequence, relation, number = self.clauses[clause][case]
            self._goals[clause, case] = goals(sequence, relation, self.region, number, case, self.has_time)
        return self._goals[clause, case]

    def with_numbers(self, point: AlgebraicPoint) -> Proof | None:
        with suppress(NoAnswerError, LimitError, InputError):
            return self.at(point) if all(value.rational is not None for value in point.values()) else None
        return None

    def _clauses_at(self, terms: list[list[list[Exact]]], horizon: int) -> Iterator[Clause]:
        for clause, rows in zip(self.clauses, terms, strict=True):
            yield tuple(Condition(row[horizon], one.relation) for one, row in zip(clause, rows, strict=True))


def _unsettled(compared: int) -> str:
    early = (
        f"there is no counterexample up to T = {compared}" if compared else "the first horizon is too large to compare"
    )
    return f"{early}, and peeling the roots of its recurrence does not settle the later horizons"


def _without_roots(one: Claimed, start: int) -> list[Clause]:
    """Where an equation, or that a divisor is not 0, holds from ``start`` on. A divisor is geometric."""
    terms = one.sequence.terms(start + one.sequence.order)[start:]
    if one.relation == "==":  # As many zeros in a row as the order make it 0 for ever.
        return [(Condition(term, "=="),) for term in terms]
    if one.sequence.order != 1:
        return [()]
    return [(Condition(terms[0], "!="),), (Condition(one.sequence.annihilator[0], "!="),)]


class _Line:
    """One free parameter. ``holding[i]`` is where clause i holds from the latest T0 on."""

    def __init__(self, rounds: _Rounds) -> None:
        self.rounds, (self.name,) = rounds, rounds.region.ranges
        self.applies = self.pending = rounds.region.intervals
        self.holding: list[Intervals] = [() for _ in rounds.clauses]
        self.refuted: Intervals = ()
        self.witnesses: list[tuple[Algebraic, int | None]] = []
        self.argument: list[Argument] = []
        self.tried: set[Algebraic] = set()

    def judged(self) -> Part:
        waiting, everywhere = [], 0
        for turn, (start, claimed) in enumerate(track(self.rounds.starts(_AHEAD), "Peeling")):
            waiting += claimed
            is_early = start <= self.rounds.first + _EARLY or not turn
            if is_early:
                self._compare(self.pending, waiting)
                waiting, everywhere = [], self.rounds.compared
            # Long horizons are costly to compare, so that is done only where all the later ones are proved.
            settled = self._peel(start)
            self._compare(settled, waiting)
            self.pending = difference(self.pending, settled)
            if not turn:
                self._refute_in_the_end(start)
            self._settle_points()
            if not self.pending or (self.refuted and start >= self.rounds.first + _EARLY):
                break
        if not self.refuted:  # It may first fail long after the horizons that were compared.
            self._seek(self.pending)
        elif not any(horizon for _, horizon in self.witnesses):
            self._seek(self.refuted)
        proved = difference(self.applies, (*self.pending, *self.refuted))
        known = Part("proved", BY_PEELING, None, None, None, self.applies, proved, self.refuted, tuple(self.argument))
        known = known._replace(compared=self.rounds.compared)
        if self.witnesses:
            value, when = min(self.witnesses, key=lambda pair: (pair[0].degree, pair[1] or inf))
            return known._replace(verdict="disproved", point={self.name: value}, horizon=when)
        return known._replace(verdict="undecided", reason=_unsettled(everywhere)) if self.pending else known

    def _refute(self, false: Intervals, horizon: int | None = None) -> None:
        if false:
            self.witnesses.append((plainest(false), horizon))
            self.refuted, self.pending = union((*self.refuted, *false)), difference(self.pending, false)

    def _compare(self, within: Intervals, claimed: list[tuple[int, list[Clause]]]) -> None:
        for horizon, clauses in track(claimed, "Comparing horizons", len(claimed)):
            true = satisfying(within, clauses)
            self._refute(difference(within, true), horizon)
            within = true

    def _peel(self, start: int) -> Intervals:
        """The part of what is pending on which every clause holds from this horizon on."""
        for index, clause in enumerate(self.rounds.clauses):
            for case in range(len(clause)):
                if left := difference(self.pending, self.holding[index]):
                    self.holding[index] = union((*self.holding[index], *self._holds_from(index, case, left, start)))
        return difference(self.pending, (part for known in self.holding for part in difference(self.pending, known)))

    def _refute_in_the_end(self, start: int) -> None:
        for index, clause in enumerate(self.rounds.clauses):
            if len(clause) == 1 and clause[0].relation not in ("==", "!="):
                for goal in self.rounds.goals(index, 0):
                    self._refute(goal.failing(self.name, difference(self.pending, self.holding[index]), start))

    def _holds_from(self, index: int, case: int, within: Intervals, start: int) -> Intervals:
        one = self.rounds.clauses[index][case]
        if one.relation in ("==", "!="):
            within = satisfying(within, _without_roots(one, start))
            self.argument += [Peeling(one.number, 1, start, 1, (), part) for part in within if one.number >= 0]
            return within
        found: list[Peeling] = []
        for goal in self.rounds.goals(index, case):
            found += (more := list(goal.on_a_line(self.name, within, start)))
            within = union(step.interval for step in more if step.interval)
        self.argument += found if within else []
        return within

    def _settle_points(self) -> None:
        """Single points are decided with numbers."""
        for here in [part for part in self.pending if part.is_point and part.sample not in self.tried]:
            self.tried.add(here.sample)
            proof = self.rounds.with_numbers({self.name: here.sample})
            if proof is not None and proof.verdict == "disproved":
                self._refute((here,), proof.horizon)
            elif proof is not None and proof.verdict == "proved":
                self.pending = difference(self.pending, [here])
                self.argument += [step._replace(at={self.name: here.sample.text()}) for step in proof.argument]

    def _seek(self, within: Intervals) -> None:
        """Numbers at a few points may show a counterexample, with its horizon."""
        halves = (half for part in within for half in part.cut([part.sample]))
        near_ends = (Algebraic.of(x[self.name]) for part in within for x in samples(self.name, part)[::2])
        for value in islice(dict.fromkeys([*(half.sample for half in halves), *near_ends]), _POINTS_SOUGHT):
            proof = self.rounds.with_numbers({self.name: value})
            if proof is not None and proof.verdict == "disproved":
                self._refute((Interval.point(value),), proof.horizon)
            if any(horizon for _, horizon in self.witnesses) or not self.rounds.has_time():
                return


def _in_space(rounds: _Rounds) -> Part:
    """Several free parameters. Each sign is a question for the solver."""
    argument: dict[int, list[Peeling]] = {}
    reason = None
    for start, claimed in track(rounds.starts(), "Peeling"):
        for horizon, clauses in claimed:
            method, point = rounds.region.decide(clauses, max(budget.ATTEMPT, rounds.deadline - monotonic()))
            if point is not None:
                return Part("disproved", method, point, horizon)
        for index in range(len(rounds.clauses)):
            try:
                found = argument[index] if index in argument else _clause_in_space(rounds, index, start)
            except NoAnswerError as error:
                reason = str(error)
                continue
            if isinstance(found, list):
                argument[index] = found
            elif (proof := rounds.with_numbers(found)) is not None and proof.verdict == "disproved":
                return Part("disproved", proof.method, found, proof.horizon)
        if len(argument) == len(rounds.clauses):
            steps = tuple(step for index in sorted(argument) for step in argument[index])
            return Part("proved", BY_PEELING, argument=steps, compared=rounds.compared)
        if start >= rounds.first + _DELAY_IN_SPACE:
            break
    return Part("undecided", reason=_unsettled(rounds.compared) + (f": {reason}" if reason else ""))


def _clause_in_space(rounds: _Rounds, index: int, start: int) -> list[Peeling] | AlgebraicPoint:
    """Of several comparisons, each is tried where it has the most room at the horizon ``start``."""
    clause, found = rounds.clauses[index], []
    rooms = [one.sequence.terms(start + 1)[start] * (-1 if "<" in one.relation else 1) for one in clause]
    for case, one in enumerate(clause):
        region = rounds.region.part(*(Condition(rooms[case] - room, ">=") for room in rooms))
        if region is not None and one.relation in ("==", "!="):
            if (point := region.decide(_without_roots(one, start), budget.ATTEMPT).counterexample) is not None:
                return point
            found += [Peeling(one.number, 1, start, 1, (), conditions=region.describe())] if one.number >= 0 else []
        elif region is not None:
            for goal in rounds.goals(index, case):
                if isinstance(more := goal.in_space(region, start), dict):
                    return more
                found += more
    return found if clause else rounds.region.point() or {}
