"""On random questions aimed at edges, a proof holds at points of every face and a witness fails, by listing paths."""

from fractions import Fraction

import pytest
from flint import fmpq

import cisexact as cx
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.claims.horizons import read_horizons
from support.edges import edge_case, grid, horizon_case, truth
from support.forging import outcome

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def within(parts, value):
    return any(part.includes(Algebraic.of(fmpq(value.numerator, value.denominator))) for part in parts)


def check_witness(case, proof):
    if proof.verdict != "undecided":  # The independent checker may leave a proof open, and must never reject one.
        assert outcome(cx.certificate(proof)) != "Rejected"
    if proof.counterexample is not None and proof.horizon <= 8:
        point = {name: Fraction(str(value)) for name, value in proof.witness.items()}
        assert truth(case.document, point, case.statement, proof.horizon) is False


def check_edge_case(case):
    points = [point for point in grid(case.document) if truth(case.document, point, "0 < 1", 1)]
    try:
        proof = cx.prove(*case, timeout=None)
    except cx.InputError:
        assert not points
        return None
    check_witness(case, proof)
    for point in points if proof.verdict == "proved" or proof.region is not None else ():
        holds = all(truth(case.document, point, case.statement, T) for T in read_horizons(case.horizons))
        assert holds == (proof.verdict == "proved" or within(proof.region, point["x"])), point
    return proof


def check_horizon_case(case):
    proof, first = cx.prove(*case, timeout=None), read_horizons(case.horizons).first
    check_witness(case, proof)
    for point in (point for point in grid(case.document) if truth(case.document, point, "0 < 1", 1)):
        model = proof.model.at(x=str(point["x"]))
        if within(proof.proved_region or (), point["x"]):
            assert all(truth(case.document, point, case.statement, T) for T in range(first, 5)), point
            late = [(proof.compared or 0) + more for more in (10, 61, 200)]
            assert cx.prove(model, case.statement, late, timeout=None).verdict == "proved", point
        elif within(proof.refuted_region or (), point["x"]):
            assert cx.prove(model, case.statement, case.horizons, timeout=None).verdict == "disproved", point
    return proof


@pytest.mark.parametrize("seed", [*range(5), *range(6, 16)])
def test_every_face_is_judged(seed):
    proof = check_edge_case(edge_case(seed))
    assert proof is None or proof.verdict != "undecided"


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 7])
def test_every_horizon_is_judged(seed):
    assert check_horizon_case(horizon_case(seed)).region is not None
