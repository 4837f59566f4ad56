import copy
import json
import pickle
from dataclasses import replace
from functools import cache
from math import prod
from pathlib import Path

import cvc5
import pytest
from click.testing import CliRunner

import cisexact as cx
from cisexact import checker
from cisexact.claims.certificates.document import digest, sealed
from cisexact.claims.certificates.verification import FIELDS
from cisexact.claims.registry import resolve_claim
from cisexact.cli import main
from cisexact.estimators.builtin.classical import PDIS
from cisexact.estimators.builtin.normalized import WIS
from support.forging import forged, leaves, region

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")

SAMPLES = Path(__file__).parents[1] / "samples"
CASES = Path(__file__).parents[1] / "support" / "cases"
A, COIN = cx.load("counterexample-a"), cx.load("coin")
QUESTIONS = [
    (A, "Var(IS) < Var(SIS) < Var(PDIS)", None),
    (A, "theorem-6", None),
    (A.free("p"), "Var(IS) < Var(PDIS)", None),
    (A.free("p"), "pdis-upper", 1),
    (A.free("p", "q"), "MSE(SIS) - value^2 / T <= -Bias(PDIS) + Var(ON) * p - 2", None),
    (A.free("p", "q"), "Var(SIS) + 1 >= Var(ON)", None),
    (A.free("p"), "(p^2 - 1/2)^2 > 0", None),
    (cx.load("corollary-3-signed"), "Var(PDIS) < 1000", "all"),
    (cx.load("periodic"), "Var(ON) <= 1/4", "all"),
]


@cache
def proof(index):
    return cx.prove(*QUESTIONS[index], timeout=None)


def verify(document):
    return cx.verify(document, timeout=None)


@pytest.mark.parametrize("index", range(len(QUESTIONS)))
def test_a_certificate_verifies_and_no_altered_one_does(index):
    document = cx.certificate(proof(index))
    assert (verify(document).verdict, verify(document).independent) == ("verified", index != 5)
    for *parents, key in list(leaves(document))[2:]:
        if parents[:1] == ["model"] and len(parents) > 1:
            continue  # One digest covers them all.
        altered = node = copy.deepcopy(document)
        for parent in parents:
            node = node[parent]
        node[key] = not node[key] if isinstance(node[key], bool) else "5/7"
        assert verify(altered).verdict == "refuted", (*parents, key)


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("certificate-*.json")), ids=lambda path: path.name)
def test_saved_certificates_still_verify(path):
    result = verify(path)
    if "false" in path.name:  # An earlier release proved these, and they are not true.
        assert result.verdict == "refuted"
    else:
        assert (result.verdict, result.independent) == ("verified", "several" not in path.name)


def test_a_witness_at_which_there_is_no_model_is_refuted():
    document = cx.certificate(cx.prove(CASES / "no-model-at-corner.toml", "Var(IS) >= 0", timeout=None))
    assert verify(document).verdict == "verified"
    for horizon in (None, 1):
        result = verify(document | {"verdict": "disproved", "witness": {"x": "0", "y": "0"}, "horizon": horizon})
        assert (result.verdict, "divides by zero" in result.reason) == ("refuted", True)


def test_the_episodes_and_the_assumptions_are_certified_and_shown():
    model = COIN.free("p").assume("3/5 <= p <= 9/10")
    document = cx.certificate(cx.prove(model, "Var(WIS) <= Var(IS)", 2, episodes=2, timeout=None))
    assert (document["episodes"], document["assumptions"]) == (2, ["3/5 <= p <= 9/10"])
    assert document["region"] == region("[3/5; 9/10]")
    assert "T = 2, n = 2, p in (0, 1), q = 1/2, 3/5 <= p <= 9/10" in " ".join(verify(document).render().split())
    assert verify(sealed(document | {"episodes": 3})).verdict == "refuted"
    assert verify(sealed(document | {"assumptions": []})).verdict == "refuted"


def test_what_is_past_the_checker_is_recomputed_and_says_so():
    document = cx.certificate(cx.prove(COIN, "Var(ON) < T", 3000, timeout=None))
    result = verify(document)
    assert (result.verdict, result.independent, result.reason) == ("verified", False, checker.TOO_LONG)
    assert "the code that made it" in result.method
    assert "Independent: no" in result.render()
    wrong = copy.deepcopy(document)
    wrong["values"][0]["value"] = "1"
    assert verify(wrong).reason == "values[0].value is '1', and recomputing it gives '2250'"
    assert verify(sealed(document | {"statement": "Var(ON) > T", "values": []})).verdict == "refuted"
    assert verify(document | {"verdict": "disproved", "witness": {}, "horizon": 3000}).verdict == "refuted"
    assert verify(document | {"region": []}).verdict != "verified"
    for witness in ({"p": "1/2"}, {"p": "9/10"}):  # In this model p is not free.
        moved = forged(COIN, "Var(ON) < T / 5", 3000, "disproved", witness=witness, horizon=3000)
        assert verify(sealed(moved)).verdict == "refuted"
    elsewhere = forged(COIN, "Var(ON) < T - 2", 3000, "disproved", witness={}, horizon=1)
    assert verify(sealed(elsewhere)).verdict == "refuted"


def test_a_proof_for_all_horizons_is_never_said_to_rest_on_paths():
    assert verify(cx.certificate(proof(8))).method == "the closed forms and their dominant roots"
    bare = verify(sealed(cx.certificate(proof(8)) | {"argument": {}}))
    assert (bare.verdict, bare.independent) == ("verified", False)


def test_a_gradient_is_recorded_and_recomputed():
    document = cx.certificate(cx.prove(COIN, "Var(PDIS) < Var(IS)", 4, gradient="p", timeout=None))
    assert (document["gradient"], document["values"][0]["sides"]) == ("p", [{"left": "1393/8", "right": "1455/2"}])
    assert (verify(document).verdict, verify(document).independent) == ("verified", False)
    assert verify(sealed(document | {"gradient": None})).verdict == "refuted"


def test_a_removed_or_added_value_is_named():
    document = cx.certificate(cx.prove(A, "Var(PDIS) <= Var(IS)", timeout=None))
    removed, added = copy.deepcopy(document), copy.deepcopy(document)
    del removed["values"][0]["estimators"]["IS"]["mean"]
    added["values"][0]["extra"] = "1"
    assert [(one.verdict, one.reason) for one in map(verify, (removed, added, document | {"note": "and more"}))] == [
        ("refuted", "values[0].estimators.IS.mean is missing"),
        ("refuted", "values[0].extra should not be there"),
        ("refuted", "note should not be there"),
    ]


@pytest.mark.parametrize(("name", "written"), [("IS", "my_IS"), ("mine", "mine")])
@pytest.mark.parametrize("model", [A, A.free("p")], ids=["numbers", "parameters"])
def test_an_estimator_of_ones_own_is_a_table_and_never_has_a_built_in_name(model, name, written):
    found = cx.prove(model, f"Var({name}) == Var(PDIS)", estimators=[replace(PDIS, name=name)], timeout=None)
    document = cx.certificate(found)
    result = verify(document)
    assert (result.statement, result.independent) == (f"Var({written}) == Var(PDIS)", True)
    assert f"{written} as the certificate's table defines it" in result.scope
    document["estimators"][written]["tables"][-1]["rows"][0]["value"] = "7"
    assert verify(sealed(document | {"values": []})).verdict == "refuted"
    with pytest.raises(cx.InputError, match="only built-in"):
        cx.certificate(pickle.loads(pickle.dumps(found)))


def test_a_table_cannot_pass_for_a_built_in_estimator():
    own = cx.certificate(cx.prove(A, "Var(zero) == 0", estimators=[cx.Estimator("zero", lambda e: 0)], timeout=None))
    assert (
        verify(json.loads(json.dumps(sealed(json.loads(json.dumps(own).replace("zero", "IS")))))).verdict == "refuted"
    )


def test_an_estimator_that_branches_or_reads_several_episodes_is_a_table_too():
    tied = cx.Estimator("X", lambda e: int(e.ratios[0] == 1) * e.rewards[0])
    document = cx.certificate(cx.prove(COIN.free("p"), "Var(X) == 0", 1, estimators=[tied], timeout=None))
    assert (document["region"], verify(document).independent) == (region("(0; 1/2)", "(1/2; 1)"), True)
    everywhere = {"verdict": "proved", "witness": None, "horizon": None, "values": []}
    assert (
        verify(document | everywhere | dict.fromkeys(("region", "proved_region", "refuted_region"))).verdict
        == "refuted"
    )
    joint = cx.prove(COIN, "Var(W) == 38289/78400", 3, estimators=[replace(WIS, name="W")], episodes=2, timeout=None)
    assert (joint.verdict, verify(cx.certificate(joint)).independent) == ("proved", True)


def test_an_estimator_that_compares_has_a_table_for_each_interval():
    capped = cx.Estimator("capped", lambda e: min(prod(e.ratios), 2) * e.discounted_return)
    found = cx.prove(COIN.free("p"), "Bias(capped) == 0", 2, estimators=[capped], timeout=None)
    document = cx.certificate(found)
    assert (document["region"], verify(document).independent) == (region("(0; sqrt(2)/2]"), True)


def test_the_commands(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)))

    path, script = tmp_path / "proof.json", tmp_path / "proof.py"
    done = run("prove", "counterexample-a", "Var(SIS) >= 1/5", "--free", "p", "--certificate", path, "--script", script)
    assert (done.exit_code, script.exists()) == (0, True)
    done = run("verify", path, "--format", "json")
    assert (done.exit_code, json.loads(done.stdout)["independent"]) == (0, True)
    text = path.read_text()
    for changed, status in (
        (text.replace("5*p**2", "6*p**2"), 1),
        (text[:99], 2),
        (text.replace('"verdict"', '"verdict": "disproved", "verdict"'), 2),
        (json.dumps(json.loads(text) | {"format": 3}), 2),
    ):
        path.write_text(changed)
        assert run("verify", path).exit_code == status


def cvc5_answer(text):
    solver = cvc5.Solver(cvc5.TermManager())
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, text, "proof")
    printed = ""
    while not (command := parser.nextCommand()).isNull():
        printed += command.invoke(solver, parser.getSymbolManager())
    return printed.strip()


@pytest.mark.parametrize("index", [2, 3, 4, 5])
def test_cvc5_reaches_the_same_answer(index):
    assert cvc5_answer(proof(index).smtlib()) == {"proved": "unsat", "disproved": "sat"}[proof(index).verdict]


def test_the_smtlib_of_a_certificate_must_be_the_checkers_own_and_cover_every_face():
    document = cx.certificate(proof(5))
    assert cvc5_answer(document["argument"]["smtlib"]) == "unsat"
    trivial = document | {"argument": document["argument"] | {"smtlib": "(assert false)(check-sat)"}}
    assert verify(sealed(trivial)).reason == "the SMT-LIB does not state the problem"
    # It is true inside the triangle and false on its slanted edge.
    slanted = forged(cx.load(CASES / "slanted-edge.toml"), "Bias(IS) == 0", 1)
    points = [{"p": "1/4", "q": "1/4"}, {"p": "3/4", "q": "3/4"}]
    question = checker.Question(slanted)
    slanted["argument"] = {"points": points, "smtlib": question.smtlib(map(question.case, points))}
    assert cvc5_answer(slanted["argument"]["smtlib"]) == "sat"
    assert verify(sealed(slanted)).reason == "its cases leave out some values of the parameters"


def test_a_proof_that_the_checker_finds_false_gets_no_certificate():
    true = cx.prove(CASES / "slanted-edge.toml", "Bias(IS) <= 9", 1, timeout=None)
    with pytest.raises(cx.NoAnswerError, match="the statement is false at"):
        cx.certificate(replace(true, statement="Bias(IS) == 0", claim=resolve_claim("Bias(IS) == 0")))


def test_format_1_is_judged_by_the_checker_over_several_parameters():
    assert verify(SAMPLES / "certificate-1-several.json").method.startswith("z3")


def test_a_threshold_that_the_model_does_not_declare_is_refuted():
    document = forged(COIN, "Var(WIS) >= 0 and Var(CLIP:c) > 1", 1, "disproved", witness={}, horizon=1, episodes=1001)
    assert verify(sealed(document)).reason == "it names a parameter that its model lacks"


def test_a_dropped_hypothesis_is_part_of_what_is_certified():
    model = cx.load("theorem-1-negative-reward")
    document = cx.certificate(cx.prove(model, "theorem-1 without nonnegative-rewards", timeout=None))
    assert (document["verdict"], verify(document).independent) == ("disproved", True)
    assert document["hypotheses"] == ["coverage", "weight-covariances"]
    whole = {"statement": "theorem-1", "hypotheses": list(checker.BOUNDS["theorem-1"][1])}
    assert "nonnegative-rewards fails" in verify(sealed(document | whole)).reason


def test_a_region_is_not_called_exact_where_a_hypothesis_lapses_later():
    found = cx.prove(cx.load("counterexample-b").free("p"), "theorem-2", "all", timeout=None)
    document = cx.certificate(found)
    assert (document["region"], document["proved_region"]) == (None, region("(0; 1/2]"))
    assert verify(document).verdict == "verified"


def test_format_1_is_judged_with_each_table_that_it_reads():
    model = cx.Model.from_dict(COIN.to_dict() | {"q_estimate": {"*": {"a": 7, "b": 0}}})

    def verdict(statement, **fields):
        document = {key: x for key, x in forged(model, statement, 1, format=1, **fields).items() if key in FIELDS[1]}
        return verify(document | {"digest": digest(document, "digest")}).verdict

    # With V = 21/4, WDR is V - 6 or V, and DR is V - 9 or V. With the true Q, both are constant.
    assert [verdict(f"Var(WDR) == {x}") for x in (9, 0)] == ["verified", "refuted"]
    assert [verdict(f"Var(dr) == {x}") for x in ("81/4", 0)] == ["verified", "refuted"]


def test_format_1_refutes_no_theorem_at_a_horizon_where_its_hypothesis_fails():
    """Var(SIS) is above Var(PDIS) at T = 2, where the hypothesis fails. At T = 1 it holds."""
    whole = forged(cx.load("counterexample-c-repeated"), "theorem-2", "all", "disproved", witness={}, format=1)
    document = {key: x for key, x in whole.items() if key in FIELDS[1]}
    assert verify(document | {"digest": digest(document, "digest")}).verdict == "refuted"


def test_the_scope_has_the_fixed_parameters_and_the_reach_of_the_hypotheses():
    """For p = 1/3 the statement is false."""
    scope = verify(sealed(forged(COIN.assume("p >= 1/10"), "Var(PDIS) <= Var(IS)", 2))).scope
    assert scope == "T = 2, n = 1, p = 3/4, q = 1/2, p >= 1/10"
    assert verify(sealed(forged(A, "theorem-2", "1..2"))).scope.endswith("last horizon except for term-covariances")


def test_a_named_bound_passes_for_no_gradient_and_under_no_other_spelling():
    assert verify(sealed(forged(A, "theorem-4-upper", 2))).verdict == "verified"
    assert verify(sealed(forged(A, "theorem-4-upper", 2, gradient="p"))).verdict == "refuted"
    assert "spelled" in verify(sealed(forged(A, "Theorem 4 upper", 10**6, episodes=5))).reason


@pytest.mark.parametrize("name", ["p\u0302", "without", "and"])
def test_any_name_of_a_parameter_is_read(name):
    model = cx.Model.from_dict(COIN.to_dict() | {"parameters": COIN.to_dict()["parameters"] | {name: "(0, 1)"}})
    result = verify(cx.certificate(cx.prove(model, f"T + {name} > 3/2", 1, timeout=None)))
    assert (result.claimed, result.independent) == ("disproved", True)


def test_a_disproof_is_not_said_to_hold_for_every_horizon_and_parameter():
    document = forged(COIN.free("p"), "T < 2 + p", "1..5", "disproved", witness={"p": "1/3"}, horizon=3)
    assert verify(sealed(document)).scope.endswith("with a counterexample at p = 1/3 and T = 3")
