"""An exact comparison in forms that a referee can check without this package."""

from typing import NamedTuple

from cisexact.claims.certificates import claim_of, estimators_of
from cisexact.claims.claim import Claim, Sides
from cisexact.claims.proofs.proof import Proof
from cisexact.errors import NoAnswerError
from cisexact.model.model import Model


class Example(NamedTuple):
    """A model with numbers, at its own horizon, and the comparisons on it."""

    model: Model
    claim: Claim
    estimators: list[str]
    sides: tuple[Sides, ...]


def example_of(proof: Proof) -> Example:
    """The counterexample, or the model of a comparison that was proved at one horizon with no free parameter."""
    model = proof.counterexample
    if proof.verdict == "proved" and not proof.model.free_parameters and proof.horizons.isdigit():
        model = proof.model.replace(horizon=proof.horizons)
    if model is None:
        raise NoAnswerError(_why_no_example(proof))
    claim = claim_of(proof)
    return Example(model, claim, estimators_of(claim), proof.sides)


def _why_no_example(proof: Proof) -> str:
    if proof.verdict == "undecided":
        return "the statement is undecided"
    if proof.verdict == "proved" and proof.model.free_parameters:
        return "a proof over parameters has no counterexample to list. Use --smtlib or --certificate"
    if proof.verdict == "proved":
        return "it lists the paths of one horizon, and this proof has several. Choose one with --horizons"
    if any(value.rational is None for value in proof.point.values()):
        return "the witness is irrational. Use --smtlib or --certificate"
    return "the counterexample has no two sides to compare. Use --certificate"
