import copy
from dataclasses import replace

import pytest

import cisexact as cx
from cisexact.estimators.classical import PDIS

A = cx.load("counterexample-a")


@pytest.mark.parametrize("name", ["IS", "mine"])
@pytest.mark.parametrize("model", [A, A.free("p", "q")], ids=["numbers", "parameters"])
def test_an_estimator_of_ones_own_is_never_certified_as_a_built_in_one(model, name):
    proof = cx.prove(model, f"Var({name}) == Var(PDIS)", estimators=[replace(PDIS, name=name)], timeout=None)
    assert proof.verdict == "proved"
    with pytest.raises(cx.InputError, match="only built-in"):
        cx.certificate(proof)


@pytest.mark.parametrize("export", [cx.certificate, cx.latex_proof, cx.python_script])
def test_a_claim_of_ones_own_is_never_exported_as_a_built_in_one(export):
    claim = cx.Claim("theorem-6", "1 <= 2", cx.Bound(lambda facts, t: 1, "<=", lambda facts, t: 2))
    with pytest.raises(cx.InputError, match="only built-in"):
        export(cx.prove(A, claim, 2, timeout=None))


def test_a_removed_or_added_value_is_named():
    document = cx.certificate(cx.prove(A, "Var(PDIS) <= Var(IS)", timeout=None))
    removed, added = copy.deepcopy(document), copy.deepcopy(document)
    del removed["values"][0]["estimators"]["IS"]["mean"]
    added["values"][0]["extra"] = "1"
    assert [(one.verdict, one.reason) for one in map(cx.verify, (removed, added))] == [
        ("refuted", "values[0].estimators.IS.mean is missing"),
        ("refuted", "values[0].extra should not be there"),
    ]


def test_the_latex_proof_shows_every_comparison():
    proof = cx.prove(A, " and ".join(f"Var(IS) < {n}" for n in range(1, 15)), timeout=None)
    assert cx.latex_proof(proof).count("& yes") == 14


def test_the_latex_proof_never_shortens_a_path():
    model = A.at({"p": f"1/{3**200}"})
    with pytest.raises(cx.LimitError, match="too long"):
        cx.latex_proof(cx.prove(model, "Bias(IS) == 0", timeout=None))


@pytest.mark.parametrize(
    ("model", "statement", "horizons", "reason"),
    [
        (A, "theorem-1", None, "undecided"),
        (A, "Var(IS) >= 0", "1..2", "--horizons"),
        (A.free("p", "q"), "Var(IS) == Var(IS)", None, "no counterexample"),
        (A.free("p"), "(p^2 - 1/2)^2 > 0", None, "irrational"),
    ],
)
def test_an_export_that_cannot_be_made_says_why(model, statement, horizons, reason):
    with pytest.raises(cx.NoAnswerError, match=reason):
        cx.python_script(cx.prove(model, statement, horizons, timeout=None))
