"""A claim over every value of the free parameters.

The formulas hold inside a region. On its edge, where a probability vanishes, they may not; so the closed ends of the
parameters' ranges are computed again with that value set.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from flint import fmpq

from cisexact.algebra.numbers.exact import bit_size
from cisexact.algebra.printing.formatting import shorten
from cisexact.algebra.regions.line import Cell, cells, irrational_edges, union
from cisexact.algebra.regions.real_solver import decide, small_points
from cisexact.algebra.regions.sign_problem import Atom, SignProblem
from cisexact.claims.claim import Claim
from cisexact.claims.proofs.points import refuted_at, truth_at
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.proofs.translation import NothingToJudgeError, translate
from cisexact.errors import InputError, NoAnswerError
from cisexact.model.model import Model

_EDGE_POINTS = 300


def prove_over_parameters(start: Proof, claim: Claim, horizons: Sequence[int]) -> Proof:
    problem, region = translate(start.model, claim, horizons)
    notes = ("It is judged wherever the claim's hypotheses hold.",) if claim.hypotheses else ()
    start = replace(start, problem=problem, valid_where=region.describe(), notes=notes)
    if len(problem.ranges) == 1:
        return _on_a_line(start, problem, claim, horizons)
    try:
        return _in_space(start, problem, claim, horizons)
    except NothingToJudgeError:
        raise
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
        raise NothingToJudgeError(f"no value of {name} gives a valid model on which the hypotheses hold")
    unjudged = unjudged_edges(line, domain, name)
    start = replace(
        start,
        method="isolating the real roots",
        region=union(line, map(bool, truths)),
        valid_where=(f"{name} in {' or '.join(map(str, judged))}",),
        notes=(*start.notes, *([f"One exception: {unjudged}."] if unjudged else [])),
    )
    if not (failing := [cell for cell, holds in zip(line, truths, strict=True) if holds is False]):
        return replace(start, reason=unjudged, notes=()) if unjudged else replace(start, verdict="proved")
    # An interval shows a failure more plainly than a tie at its end does.
    best = min(failing, key=lambda c: (c.irrational is not None, c.interval.lower_closed, bit_size(c.sample)))
    if (point := best.irrational) is None:
        return refuted_at(start, {name: best.sample}, claim, horizons)
    note = "It fails only at irrational values, so the witness is checked in the engine's formulas, by exact division."
    return replace(start, verdict="disproved", point={name: point}, notes=(*start.notes, note))


def unjudged_edges(line: Sequence[Cell], domain: Sequence[Atom], name: str) -> str | None:
    """The model may be valid at an irrational end of the domain, where neither formulas nor the engine can judge it."""
    if edges := ", ".join(irrational_edges(line, domain, name)):
        return (
            f"a probability or a divisor vanishes at {name} = {edges}, and an irrational value cannot be judged there"
        )
    return None


def sampled_edges(problem: SignProblem) -> list[Atom]:
    """With several parameters, a proof leaves out the points at which one of these is 0."""
    return [atom for atom in problem.domain if atom.relation != ">="]


def _in_space(start: Proof, problem: SignProblem, claim: Claim, horizons: Sequence[int]) -> Proof:
    method, point = decide(problem)
    start = replace(start, method=method)
    if point is not None:
        return refuted_at(start, point, claim, horizons)
    if problem.domain and decide(replace(problem, clauses=((),))).counterexample is None:
        raise NothingToJudgeError("no values of the parameters give a valid model on which the hypotheses hold")
    notes = list(start.notes)
    for name, end, face in _faces(start.model, problem):
        try:
            found = prove_over_parameters(Proof(face, start.statement, start.horizons, "undecided"), claim, horizons)
        except NothingToJudgeError:
            continue
        if found.verdict == "disproved" and found.counterexample is not None:
            values = {key: value.rational for key, value in found.point.items()}
            return refuted_at(replace(start, method=found.method), {name: end, **values}, claim, horizons)
        if found.verdict != "proved":
            raise NoAnswerError(f"it is true inside the range, and at {name} = {end} it is not proved")
        notes.append(f"It is also proved at {name} = {end}, for {', '.join(found.valid_where) or 'all values'}.")
    if edges := sampled_edges(problem):
        for point in islice(small_points(problem.ranges), _EDGE_POINTS):
            on_edge = any(Atom(atom.value, "==").holds_at(point) for atom in edges)
            if on_edge and truth_at(start.model, point, claim, horizons).holds is False:
                return refuted_at(replace(start, method="trying small fractions"), point, claim, horizons)
        equations = " or ".join(f"{shorten(atom.value)} = 0" for atom in edges)
        notes.append(f"The formulas may not hold where {equations}. That edge was only sampled, and is not proved.")
    return replace(start, verdict="proved", notes=tuple(notes))


def _faces(model: Model, problem: SignProblem) -> Iterator[tuple[str, fmpq, Model]]:
    """The valid models at the ends of the ranges, which the problem may leave out."""
    for one in model.parameters:
        inner = problem.ranges.get(one.name)
        for end in dict.fromkeys((inner.lower, inner.upper) if inner else ()):
            if inner and end is not None and end in one.range and (problem.domain or end not in inner):
                try:
                    face = model.at({one.name: str(end)})
                except InputError:
                    continue
                yield one.name, end, face
