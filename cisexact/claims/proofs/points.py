"""A claim at one model with no free parameter. Every counterexample is confirmed here before it is shown."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from flint import fmpq

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.claims.claim import Claim, Sides, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.judgment import judge
from cisexact.claims.proofs.proof import Proof
from cisexact.errors import DivisionError, InputError, LimitError, NoAnswerError
from cisexact.model.model import Model


class Truth(NamedTuple):
    """``holds`` is None if the model is not valid there or a hypothesis fails. ``sides`` is the first failure."""

    holds: bool | None
    sides: tuple[Sides, ...] = ()


def prove_at_model(start: Proof, claim: Claim, horizons: Sequence[int]) -> Proof:
    facts = Facts(start.model, horizons)
    judgment = judge(claim, facts, named=True)
    if judgment.limit and judgment.verdict == "undecided":
        raise LimitError(judgment.reason)
    if witness := judgment.witness:
        return replace(start, verdict="disproved", method="exact comparison", sides=(witness,))
    if judgment.verdict != "holds":
        return replace(start, reason=judgment.reason)
    conclusion, sides = claim.conclusion, judgment.outcome.sides
    if isinstance(conclusion, Stated):
        sides = tuple(one for horizon in horizons for one in conclusion.at(facts, horizon))
    return replace(start, verdict="proved", method="exact comparison", sides=sides)


def truth_at(model: Model, point: Mapping[str, fmpq], claim: Claim, horizons: Sequence[int]) -> Truth:
    try:
        fixed = model.at({name: str(value) for name, value in point.items()})
        for t in range(1, horizons[-1] + 1 if fixed.dynamics_depend_on_step else 1):
            fixed.table(t)
    except InputError:
        return Truth(None)
    try:
        judgment = judge(claim, Facts(fixed, horizons), named=True)
    except DivisionError:
        return Truth(False)
    if judgment.verdict == "undecided":
        where = ", ".join(f"{name} = {value}" for name, value in point.items())
        raise NoAnswerError(f"at {where}: {judgment.reason}")
    if judgment.verdict == "not-applicable":
        return Truth(None)
    return Truth(judgment.witness is None, (judgment.witness,) if judgment.witness else ())


def refuted_at(start: Proof, point: Mapping[str, fmpq], claim: Claim, horizons: Sequence[int]) -> Proof:
    """The proof with this counterexample, once the engine has confirmed it with numbers."""
    truth = truth_at(start.model, point, claim, horizons)
    if truth.holds is not False:
        raise NoAnswerError(
            "the formulas fail at a point where the numbers do not; does an estimator test for equality?"
        )
    notes = (*start.notes, *(() if truth.sides else ("At the witness, the statement divides by zero.",)))
    witness = {name: Algebraic.of(value) for name, value in point.items()}
    return replace(start, verdict="disproved", point=witness, sides=truth.sides, notes=notes)
