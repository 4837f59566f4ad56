"""A claim over every value of the free parameters.

The formulas hold inside a region. On its edge, where a probability vanishes, they may not; so the closed ends of the
parameters' ranges are computed again with that value set.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from flint import fmpq

from cisexact.algebra.exact import bit_size
from cisexact.algebra.line import Cell, cells, union
from cisexact.algebra.real_solver import decide
from cisexact.algebra.sign_problem import SignProblem
from cisexact.claims.claim import Claim
from cisexact.claims.proofs.points import refuted_at, truth_at
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.proofs.translation import translate
from cisexact.errors import InputError, NoAnswerError
from cisexact.model.model import Model


def prove_over_parameters(start: Proof, claim: Claim, horizons: Sequence[int]) -> Proof:
    problem, region = translate(start.model, claim, horizons)
    notes = ("It is judged wherever the claim's hypotheses hold.",) if claim.hypotheses else ()
    start = replace(start, problem=problem, valid_where=region.describe(), notes=notes)
    if len(problem.ranges) == 1:
        return _on_a_line(start, problem, claim, horizons)
    try:
        return _in_space(start, problem, claim, horizons)
    except NoAnswerError as error:
        return replace(start, reason=str(error))


def _on_a_line(start: Proof, problem: SignProblem, claim: Claim, horizons: Sequence[int]) -> Proof:
    (name,), domain = problem.ranges, problem.bounds + problem.domain
    (declared,) = (one.range for one in start.model.parameters if one.value is None)
    line = cells(declared, (atom.value for atoms in (domain, *problem.clauses) for atom in atoms))

    def truth(cell: Cell) -> bool | None:
        if all(cell.satisfies(atom, name) for atom in domain):
            return all(any(cell.satisfies(atom, name) for atom in clause) for clause in problem.clauses)
        is_fraction = cell.interval.lower_closed and cell.irrational is None
        return truth_at(start.model, {name: cell.sample}, claim, horizons).holds if is_fraction else None

    truths = [truth(cell) for cell in line]
    if not (judged := union(line, (holds is not None for holds in truths))):
        raise NoAnswerError(f"the hypotheses hold for no value of {name}")
    start = replace(
        start,
        method="isolating the real roots",
        region=union(line, map(bool, truths)),
        valid_where=(f"{name} in {' or '.join(map(str, judged))}",),
    )
    if not (failing := [cell for cell, holds in zip(line, truths, strict=True) if holds is False]):
        return replace(start, verdict="proved")
    # An interval shows a failure more plainly than a tie at its end does.
    best = min(failing, key=lambda c: (c.irrational is not None, c.interval.lower_closed, bit_size(c.sample)))
    if (point := best.irrational) is None:
        return refuted_at(start, {name: best.sample}, claim, horizons)
    note = "It fails only at irrational values, so the witness is checked in the engine's formulas, by exact division."
    return replace(start, verdict="disproved", point={name: point}, notes=(*start.notes, note))


def _in_space(start: Proof, problem: SignProblem, claim: Claim, horizons: Sequence[int]) -> Proof:
    method, point = decide(problem)
    start = replace(start, method=method)
    if point is not None:
        return refuted_at(start, point, claim, horizons)
    if claim.hypotheses and decide(replace(problem, clauses=((),))).counterexample is None:
        raise NoAnswerError("the hypotheses hold for no values of the parameters")
    notes = list(start.notes)
    for name, end, face in _faces(start.model, problem):
        try:
            found = prove_over_parameters(Proof(face, start.statement, start.horizons, "undecided"), claim, horizons)
        except NoAnswerError as error:
            found = replace(start, reason=str(error))
        if found.verdict == "disproved" and found.counterexample is not None:
            values = {key: value.rational for key, value in found.point.items()}
            return refuted_at(replace(start, method=found.method), {name: end, **values}, claim, horizons)
        if found.verdict == "proved":
            notes.append(
                f"It is also proved at {name} = {end}, where {', '.join(found.valid_where) or 'all is valid'}."
            )
        elif claim.hypotheses and found.verdict == "undecided":
            notes.append(f"At {name} = {end} it is not judged: {found.reason}.")
        else:
            raise NoAnswerError(f"it is true inside the range, and at {name} = {end} it is not proved")
    return replace(start, verdict="proved", notes=tuple(notes))


def _faces(model: Model, problem: SignProblem) -> Iterator[tuple[str, fmpq, Model]]:
    """The valid models at closed ends of the ranges, which the problem may leave out."""
    for one in model.parameters:
        for end in (one.range.lower, one.range.upper) if one.value is None else ():
            if end is not None and end in one.range and (problem.domain or end not in problem.ranges[one.name]):
                try:
                    yield one.name, end, model.at({one.name: str(end)})
                except InputError:
                    continue
