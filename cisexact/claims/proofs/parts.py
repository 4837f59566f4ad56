"""This module decides a claim at finitely many horizons on one of the parameters' `strata`, and holds what is known."""

from typing import Literal, NamedTuple

from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.regions.intervals import Intervals, difference, union
from cisexact.algebra.regions.line import satisfying
from cisexact.algebra.regions.region import BY_ROOTS, Region
from cisexact.algebra.regions.solver import AlgebraicPoint, plainest
from cisexact.claims.proofs.argument import Argument
from cisexact.claims.proofs.translation import Translation


class Part(NamedTuple):
    """``point`` is a counterexample, in the stratum's own free parameters, and ``horizon`` is where it fails if that is
    known. The three sets are given on a stratum with one free parameter; ``applies`` is None if it is not known."""

    verdict: Literal["proved", "disproved", "undecided", "vacuous"]
    method: str = ""
    point: AlgebraicPoint | None = None
    horizon: int | None = None
    reason: str | None = None
    applies: Intervals | None = None
    proved: Intervals = ()
    refuted: Intervals = ()
    argument: tuple[Argument, ...] = ()
    compared: int | None = None


def judged(stratum: Region, translation: Translation) -> Part:
    """The claim at the horizons of the translation."""
    region = stratum.part(*translation.assumed)
    cases = dict.fromkeys(translation.given[horizon] for horizon in translation.claimed)
    if region is None or not any(region.part(*given) for given in cases):
        return Part("vacuous", reason=translation.failed, applies=())
    if len(region.ranges) > 1:
        method, point = region.decide(translation.clauses())
        if point is None:
            return Part("proved", method)
        return Part("disproved", method, point, _first_failure(translation, point))
    whole = region.intervals
    applies = union(part for given in cases for part in satisfying(whole, ((one,) for one in given)))
    true = satisfying(applies, translation.clauses())
    if not (false := difference(applies, true)):
        return Part("proved", BY_ROOTS, applies=applies, proved=true)
    point = dict.fromkeys(region.ranges, plainest(false))
    horizon = _first_failure(translation, point)
    return Part("disproved", BY_ROOTS, point, horizon, applies=applies, proved=true, refuted=false)


def _first_failure(translation: Translation, point: AlgebraicPoint) -> int | None:
    """It is needed only at an irrational point, since the engines find it at any other."""
    if all(value.rational is not None for value in point.values()):
        return None
    there = Region.at(point)

    def holds(condition: Condition) -> bool:
        return there.part(condition) is not None

    return next((T for T in translation.claimed if not all(any(map(holds, x)) for x in translation.clauses([T]))), None)
