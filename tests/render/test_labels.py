"""What is shown says no more and no less than the result."""

import csv
import io
import json

import pytest
from click.testing import CliRunner
from flint import fmpq

import cisexact as cx
from cisexact.algebra.balls.enclosure import DecimalBound
from cisexact.algebra.sequences.orders import UNIT, Order
from cisexact.cli import main
from cisexact.render.document import ClaimText
from cisexact.render.views.horizon.orders import Abbreviations
from cisexact.render.writers import html

LONG = "12345678901234567890123457"


def records(result):
    return list(csv.DictReader(io.StringIO(result.render("csv"))))


def costly():
    rows = [{"state": "s", "action": a, "next": "s", "reward": r} for a, r in (("a", -1), ("b", 0))]
    return {"start": "s", "transitions": rows, "target": {"*": "uniform"}, "behavior": {"*": "uniform"}}


def test_a_negative_value_in_csv_reads_back():
    assert cx.parse(records(cx.formula(costly(), "ON"))[0]["mean"]) == cx.parse("-T/2")
    point, least = records(cx.optimize(cx.load("coin").free("q").assume("q < 1/2"), "-q", episodes=3))
    assert (point["exact"], least["exact"], least["decimal"]) == ("1/2", "-1/2", "-0.5")
    assert [least[key] for key in ("attained", "episodes", "assumptions")] == ["false", "3", "q < 1/2"]


def test_a_negative_degree_in_csv_reads_back():
    assert records(cx.EstimatorGrowth("SIS", (Order(UNIT, -1),)))[0]["degree"] == "-1"


@pytest.mark.parametrize("judge", [cx.check, cx.prove])
def test_a_verdict_in_csv_names_its_gradient(judge):
    assert records(judge("coin", "Var(IS) > 0", gradient="p"))[0]["gradient"] == "p"


def test_assumptions_name_the_same_fixed_values_everywhere():
    model = cx.load("coin").free("p").at(q="1/3").assume("p > q")
    proof = cx.prove(model, "Var(IS) > 0", 1)
    for result in (proof, cx.check(model, "Var(IS) > 0", 1), cx.optimize(model, "Var(IS)")):
        assert result.to_dict()["assumptions"] == ["p > q", "q = 1/3"]
    assert cx.verify(cx.certificate(proof)).verdict == "verified"


@pytest.mark.parametrize("command", ["formula", "growth", "paths", "explain", "advise", "variance -T inf"])
def test_a_gradient_is_not_shown_as_its_estimator(command):
    assert "differentiated in p" in CliRunner().invoke(main, f"{command} coin -e ON --gradient p").stdout


def assert_noted(result, note):
    assert all(note in result.render(format) for format in ("table", "latex", "html"))
    assert {note in row["notes"] for row in records(result)} == {True}
    fields = json.loads(result.render("json"))
    assert all(note in " ".join(one["notes"]) for one in fields.get("estimators", {"": fields}).values())


QUESTIONS = {
    "formula": lambda one: cx.formula("coin", one),
    "formulas": lambda one: cx.formulas("coin", [one]),
    "many episodes": lambda one: cx.formulas("coin", [one], episodes="inf"),
    "growth": lambda one: cx.growth("coin", [one]),
    "one growth": lambda one: cx.growth("coin", [one]).estimators["ON"],
    "phases": lambda one: cx.growth(cx.load("coin").free("p"), [one]),
    "paths": lambda one: cx.paths("coin", [one], 1),
    "explain": lambda one: cx.explain("coin", [one], 2),
    "advise": lambda one: cx.advise("coin", estimators=[one]),
    "moments": lambda one: cx.compare("coin", [one]),
    "limit": lambda one: cx.moments("coin", one, "inf"),
    "limits": lambda one: cx.compare("coin", [one], "inf"),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_result_says_in_every_format_that_it_is_of_a_gradient(question):
    assert_noted(QUESTIONS[question](cx.gradient("ON", "p")), "differentiated in p")
    plain = QUESTIONS[question]("ON")
    assert "notes" not in plain.render("csv") + plain.render("json")


def test_only_the_gradient_among_several_estimators_is_noted():
    mixed = [cx.gradient("IS", "p"), "ON"]
    note = "differentiated in p, so the value to estimate is dv/dp"
    assert [row["notes"] for row in records(cx.growth("coin", mixed))] == [note, ""]
    assert records(cx.paths("coin", mixed, 1))[0]["notes"] == f"IS: {note}."
    with pytest.raises(cx.InputError, match="aim at different things"):  # The table has one value.
        cx.compare("coin", mixed, "inf")


@pytest.mark.parametrize("where", ["p=q", {"p": "q"}, iter(["p == q"])])
def test_a_special_case_is_not_shown_as_the_general_formula(where):
    found = cx.formula(cx.load("coin").free("p", "q"), "ON", where=where)
    assert_noted(found, "the case where p = q")
    assert found._repr_latex_() is None


def test_a_formula_in_pieces_keeps_its_notes():
    found = cx.formula(cx.load("coin").free("p"), "CLIP:c", where="p = 3/4")
    assert len(found.pieces) > 1
    assert_noted(found, "this is the case where")


@pytest.mark.parametrize("text", ["2**100/{}", "2 ^ -1/{}", "9/{}**2", "1e-3/{}", "T / 2/{}", "(T)-1/{}", "T -1/{}"])
def test_only_a_whole_fraction_is_folded_into_a_decimal(text):
    assert "<details" not in html.inline(ClaimText(f"Var(IS) < {text.format(LONG)}"))
    assert "<details" in html.inline(ClaimText(f"Var(IS) < -1/{LONG}"))


def test_each_row_of_a_chain_says_which_comparison_it_is():
    lines = cx.check("coin", "1 < T < 3", "2,3").render("table").splitlines()
    assert [line.split()[:4] for line in lines if line[:2] in ("2 ", "3 ")] == [list("21<T"), list("3T<3")]


def test_a_wide_enclosure_is_shown_as_one():
    wide = cx.Enclosure(DecimalBound.of(fmpq(1)), DecimalBound.of(fmpq(3)))
    claim = cx.Claim("mine", "anything", lambda _: cx.Outcome(True, constants={"c": wide}))
    assert "c in [1, 3]" in cx.check("coin", claim).render("table")


def test_a_short_name_is_no_parameter_s():
    assert Abbreviations(["r1", "r_2"])("r", "2").text == "r3"
    model = costly() | {"horizon": 1, "parameters": {"r1": {"range": "(0, 1)"}}, "discount": "r1"}
    assert "r1 in (0, r2)" in cx.prove(model, "2*r1**2 < 1").render("table")


def test_models_of_one_name_are_told_apart_in_csv(tmp_path):
    paths = [tmp_path / name for name in ("a.json", "b.json")]
    for path in paths:
        cx.load("coin").save(path)
    rows = [records(cx.check(path, "T > 0"))[0] for path in paths]
    assert [(row["model"], row["source"]) for row in rows] == [("coin", str(path)) for path in paths]
