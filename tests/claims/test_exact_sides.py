"""Exact values reach the reader even where enclosures gave the verdict, and results keep their shapes."""

import pickle

import pytest
from flint import fmpq

import cisexact as cx
from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.claims.deferred import deferred
from cisexact.claims.facts import Facts

CLAIMS = ["theorem-2", "theorem-4-lower", "theorem-6", "pdis-upper", "corollary-5", "0 < Var(SIS) < 1/2"]
MODEL = cx.load("ring-5").replace(discount="999999/1000000")  # Its fractions pass 400 bits within a few steps.


@pytest.fixture(scope="module")
def pair():
    """A check in exact values, and one for which each of them was predicted to be slow."""
    exact = Facts._exact

    def slow(facts, *arguments):
        budget.Cost(seconds=20).check("it")
        return exact(facts, *arguments)

    whole = cx.check(MODEL, CLAIMS, "1..7")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Facts, "_exact", slow)
        return whole, cx.check(MODEL, CLAIMS, "1..7")


@pytest.mark.parametrize("claim", CLAIMS)
def test_deferred_values_are_exact_when_read(pair, claim):
    whole, quick = (one.claims[claim].outcome for one in pair)
    assert isinstance(quick.quick.sides[-1].left, Enclosure)
    for outcome in (quick, pickle.loads(pickle.dumps(quick))):
        assert [one.left for one in outcome.sides] == [one.left for one in whole.sides]
        assert (outcome.witness, outcome.constants) == (whole.witness, whole.constants)
        assert claim == "theorem-4-lower" or outcome.sides == whole.sides


def test_json_has_the_same_fractions(pair):
    whole, quick = (one.to_dict()["claims"] for one in pair)
    assert {type(one["left"]) for one in whole["theorem-6"]["sides"]} == {str, dict}
    assert whole[CLAIMS[-1]]["witness"]
    for claim in CLAIMS:
        assert [quick[claim][key] for key in ("witness", "constants")] == [
            whole[claim][key] for key in ("witness", "constants")
        ]
        for one, other in zip(quick[claim]["sides"], whole[claim]["sides"], strict=True):
            assert all(one[key] == other[key] for key in ("left", "right") if isinstance(other[key], str))


@pytest.mark.parametrize(
    ("value", "short"), [(0, True), (fmpq(1, 4), True), (fmpq(2**199 - 1, 3**126), True), (fmpq(5**99, 3**140), False)]
)
def test_a_short_fraction_is_never_taken_for_a_long_one(value, short):
    assert deferred(Enclosure.exact(value), lambda digits: Enclosure.exact(value, digits)).may_be_short(400) == short


def test_a_tested_hypothesis_has_four_parts():
    tested = cx.check("coin", "theorem-1", "all").claims["theorem-1"].hypotheses[-1]
    name, _, holds, _ = tested
    assert (name, holds, pickle.loads(pickle.dumps(tested)).up_to) == ("weight-covariances", True, 20)


def test_a_proof_holds_its_problem():
    problem = cx.prove(cx.load("coin").free("p"), "Var(PDIS) <= Var(IS)", 2, timeout=None).problem
    (((_, relation),),) = problem.clauses
    assert (relation, problem.symbols, list(problem.ranges), problem.domain) == ("<=", {"p": "x_p"}, ["p"], ())
    assert [problem.fails_at({"p": fmpq(1, k)}) for k in (2, 3, 4)] == [False, True, False]
    assert [problem.contains({"p": fmpq(k, 2)}) for k in (1, 3)] == [True, False]
    assert len(problem.bounds) == 2
    assert "(check-sat)" in problem.smtlib()
