"""This module decides a claim for all values of the free parameters, by joining the verdicts on their `strata`.

A stratum that is one rational point is judged with numbers, as a model of its own. So is every rational counterexample,
before it is shown.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeAlias, TypeVar

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.regions.conditions import Condition
from cisexact.algebra.regions.intervals import Interval, Intervals, difference, union
from cisexact.algebra.regions.region import Region, SignProblem
from cisexact.algebra.regions.smtlib import Implication
from cisexact.algebra.regions.solver import AlgebraicPoint, plainest
from cisexact.claims.claim import Claim
from cisexact.claims.horizons import Onward, read_horizons
from cisexact.claims.proofs.parts import Part
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.proofs.strata import Place, Stratum, StratumQuestion, strata, valid_for_steps
from cisexact.claims.proofs.translation import Translation
from cisexact.errors import DivisionError, InputError, LimitError, NoAnswerError

Computed = TypeVar("Computed")
Judge: TypeAlias = Callable[[Region, Computed, Callable[[AlgebraicPoint], Proof]], Part]
"""It decides a stratum from its formulas. The last argument decides one of its rational points with numbers."""

_IRRATIONAL = "The witness is irrational, so it is checked in the engine's formulas and not by computing with numbers."
_DIVIDES = "At the witness, the statement divides by zero."


class _Judged(NamedTuple):
    place: Place
    part: Part
    formulas: object


def prove_over_parameters(
    start: Proof,
    claim: Claim,
    question: StratumQuestion[Computed],
    judge: Judge[Computed],
    with_numbers: Callable[[Proof], Proof],
) -> Proof:
    """``with_numbers`` decides a proof whose model has no free parameter."""
    model, found = start.model, []

    def at(point: Mapping[str, Algebraic]) -> Proof:
        there = replace(start, notes=(), model=model.at({name: str(value.rational) for name, value in point.items()}))
        try:
            return with_numbers(there)
        except DivisionError:
            return replace(there, verdict="disproved", method="exact comparison", notes=(_DIVIDES,))

    for stratum in strata(model, question, at_points=False):
        found.append(_Judged(stratum.place, _part(stratum, judge, at), stratum.value))
        if len(model.free_parameters) > 1 and _is_rational(found[-1].part.point):
            break
    valid = valid_for_steps(model, question.steps).region
    proof = replace(
        start,
        valid_where=valid.describe(),
        notes=(*_scope(claim, start), *start.notes),
        problem=None if isinstance(read_horizons(start.horizons), Onward) else _problem(valid, found),
        faces=tuple(dict.fromkeys(one.place.equations for one in found if one.place.equations)),
        argument=tuple(
            step._replace(at={**step.at, **{name: str(value) for name, value in one.place.ties.items()}})
            for one in found
            for step in one.part.argument
        ),
        compared=max((one.part.compared for one in found if one.part.compared), default=None),
    )
    return _concluded(_with_regions(proof, found) if len(model.free_parameters) == 1 else proof, found, at)


def _scope(claim: Claim, start: Proof) -> list[str]:
    if any(one.per_horizon for one in claim.hypotheses) and not isinstance(read_horizons(start.horizons), Onward):
        return ["Each horizon is judged only where the claim's hypotheses hold at that horizon."]
    return ["It is judged wherever the claim's hypotheses hold."] if claim.hypotheses else []


def _part(stratum: Stratum[Computed], judge: Judge[Computed], at: Callable[[AlgebraicPoint], Proof]) -> Part:
    place = stratum.place
    if stratum.reason is not None:
        return Part("undecided", reason=stratum.reason)
    try:
        if stratum.value is not None:
            part = judge(place.region, stratum.value, lambda free: at(_whole(place, free)))
            return part._replace(reason=part.reason and place.located(part.reason))
        point = _whole(place, {})
        proof = at(point)
    except (NoAnswerError, LimitError, InputError) as error:
        return Part("undecided", reason=place.located(error))
    here = tuple(Interval.point(value) for value in point.values()) if len(point) == 1 else ()
    return Part(
        "vacuous" if proof.nowhere else proof.verdict,
        proof.method,
        {} if proof.verdict == "disproved" else None,
        reason=proof.reason and place.located(proof.reason),
        applies=() if proof.nowhere else here,
        proved=here if proof.verdict == "proved" else (),
        refuted=here if proof.verdict == "disproved" else (),
        argument=proof.argument,
    )


def _with_regions(proof: Proof, found: list[_Judged]) -> Proof:
    parts = [one.part for one in found]
    proved, refuted = _joined(one.proved for one in parts), _joined(one.refuted for one in parts)
    proof = replace(proof, proved_region=proved, refuted_region=refuted)
    if any(one.applies is None for one in parts):
        return proof
    applies = _joined(one.applies or () for one in parts)
    if not applies:
        return replace(proof, applies=(), proved_region=None, refuted_region=None)
    judged = f"{proof.model.free_parameters[0]} in {' or '.join(map(str, applies))}"
    exact = not difference(applies, (*proved, *refuted))
    return replace(proof, applies=applies, valid_where=(judged,), region=proved if exact else None)


def _concluded(proof: Proof, found: list[_Judged], at: Callable[[AlgebraicPoint], Proof]) -> Proof:
    if refuted := [one for one in found if one.part.verdict == "disproved"]:
        return _disproved(proof, refuted, at)
    if undecided := [one.part for one in found if one.part.verdict == "undecided"]:
        return replace(proof, reason=undecided[0].reason)
    if proved := [one.part for one in found if one.part.verdict == "proved"]:
        return replace(proof, verdict="proved", method=proved[0].method)
    failed = next((f": {one.part.reason}" for one in found if one.part.reason), "")
    reason = f"no values of the parameters give a valid model on which the hypotheses hold{failed}"
    return replace(proof, reason=reason, nowhere=True, problem=None)


def _disproved(proof: Proof, refuted: list[_Judged], at: Callable[[AlgebraicPoint], Proof]) -> Proof:
    """With the plainest counterexample, which the engines confirm with numbers if it is rational."""
    chosen = next((one for one in refuted if _is_rational(one.part.point)), refuted[0])
    point = _whole(chosen.place, chosen.part.point or {})
    if proof.refuted_region and proof.problem is not None and _is_rational(point):
        point = dict.fromkeys(point, plainest(proof.refuted_region))
    proof = replace(proof, verdict="disproved", method=chosen.part.method, point=point)
    if not _is_rational(point):
        return replace(proof, fails_at=chosen.part.horizon, notes=(*proof.notes, _IRRATIONAL))
    if (confirmed := at(point)).verdict != "disproved":
        where = ", ".join(f"{name} = {value.text()}" for name, value in point.items())
        raise NoAnswerError(f"the formulas fail at {where}, and numbers do not confirm it. {confirmed.reason or ''}")
    return replace(proof, sides=confirmed.sides, fails_at=confirmed.fails_at, notes=(*proof.notes, *confirmed.notes))


def _problem(valid: Region, found: list[_Judged]) -> SignProblem | None:
    """The question as signs of formulas, if every stratum that was judged has them."""
    problem = []
    for place, part, formulas in found:
        ties = (Condition(variable(name) - value, "==") for name, value in place.ties.items())
        domain = (*ties, *place.region.constraints)
        if isinstance(formulas, Translation):
            problem.append(Implication((*domain, *formulas.assumed), formulas.clauses()))
        elif part.verdict == "undecided":
            return None
        else:
            problem.append(Implication(domain, ((),) if part.verdict == "disproved" else ()))
    return SignProblem(dict(valid.ranges), tuple(problem))


def _whole(place: Place, point: AlgebraicPoint) -> AlgebraicPoint:
    return {name: value for name, value in place.whole(point).items() if isinstance(value, Algebraic)}


def _is_rational(point: AlgebraicPoint | None) -> bool:
    return point is not None and all(value.rational is not None for value in point.values())


def _joined(sets: Iterable[Intervals]) -> Intervals:
    return union(part for one in sets for part in one)
