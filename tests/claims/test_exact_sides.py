"""Exact values reach the reader even where enclosures gave the verdict, and results keep their shapes."""

import pickle

import pytest
from flint import fmpq

import cisexact as cx
from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.claims.deferred import DeferredFraction, deferred
from cisexact.claims.facts import Facts
from cisexact.claims.outcome import ClaimedRelation, sides_of
from support.claims import bandit, judged

CLAIMS = ["theorem-2", "theorem-4-lower", "theorem-6", "pdis-upper", "corollary-5", "0 < Var(SIS) < 1/2"]
MODEL = cx.load("ring-5").replace(discount="999999/1000000")  # Its fractions pass 400 bits within a few steps.


def slow_exact(patch):
    exact = Facts._exact

    def slow(facts, *arguments):
        budget.Cost(seconds=20).check("it")
        return exact(facts, *arguments)

    patch.setattr(Facts, "_exact", slow)


@pytest.fixture(scope="module")
def pair():
    """A check in exact values, and one for which each of them was predicted to be slow."""
    whole = cx.check(MODEL, CLAIMS, "1..7")
    with pytest.MonkeyPatch.context() as patch:
        slow_exact(patch)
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


def test_a_bound_sees_the_same_horizons_on_every_route(monkeypatch):
    """U is 3/2 at the first step and 9/5 at the third, so the bound at T = 1 is U² E[r²] - v² = 423/400."""
    model = cx.load(bandit((1, 0), "(3/4 + 3*(t - 1)/40)"))
    slow_exact(monkeypatch)
    outcome = judged(model, "pdis-upper", "1..3").outcome
    monkeypatch.undo()
    assert fmpq(423, 400) in outcome.quick.sides[0].right
    assert outcome.sides[0].right == fmpq(423, 400)


def test_a_bound_that_has_changed_since_the_verdict_keeps_its_enclosure(monkeypatch):
    scale = [100]
    bound = cx.Bound(lambda facts, T: facts.variance("IS", T), "<=", lambda facts, T: scale[0] * facts.value(T))
    slow_exact(monkeypatch)
    outcome = judged("coin", cx.Claim("mine", "Var IS <= c v", bound), 3).outcome
    monkeypatch.undo()
    scale[0] = 0
    assert 225 in outcome.sides[0].right


def test_a_side_with_no_exact_value_is_not_deferred(pair):
    sides = pair[1].claims["theorem-4-lower"].outcome.quick.sides[-1]
    assert (type(sides.left), type(sides.right)) == (DeferredFraction, Enclosure)


@pytest.mark.parametrize("gap", (0, fmpq(1, 10**50), fmpq(1, 3)))
def test_exact_sides_are_told_apart_however_close(gap):
    found = [
        sides_of(ClaimedRelation(fmpq(1, 3), sign, fmpq(1, 3) + gap), 1).holds for sign in ("<", "<=", "==", ">=", ">")
    ]
    assert found == [gap > 0, True, gap == 0, gap == 0, False]
