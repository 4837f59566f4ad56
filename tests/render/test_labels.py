"""What is shown says no more and no less than the result."""

import csv
import io

import pytest
from click.testing import CliRunner
from flint import fmpq

import cisexact as cx
from cisexact.algebra.balls.enclosure import Bound
from cisexact.cli import main
from cisexact.render.document import Statement
from cisexact.render.views.horizon.orders import Names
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


@pytest.mark.parametrize("judge", [cx.check, cx.prove])
def test_a_verdict_in_csv_names_its_gradient(judge):
    assert records(judge("coin", "Var(IS) > 0", gradient="p"))[0]["gradient"] == "p"


@pytest.mark.parametrize("command", ["formula", "growth", "paths", "explain", "advise", "variance -T inf"])
def test_a_gradient_is_not_shown_as_its_estimator(command):
    assert "differentiated in p" in CliRunner().invoke(main, f"{command} coin -e ON --gradient p").stdout


def test_a_special_case_is_not_shown_as_the_general_formula():
    assert "where p=q" in CliRunner().invoke(main, "formula coin -e ON --free p --free q --where p=q").stdout


@pytest.mark.parametrize("text", ["2**100/{}", "2 ^ -1/{}", "9/{}**2", "1e-3/{}", "T / 2/{}", "(T)-1/{}", "T -1/{}"])
def test_only_a_whole_fraction_is_folded_into_a_decimal(text):
    assert "<details" not in html.inline(Statement(f"Var(IS) < {text.format(LONG)}"))
    assert "<details" in html.inline(Statement(f"Var(IS) < -1/{LONG}"))


def test_each_row_of_a_chain_says_which_comparison_it_is():
    lines = cx.check("coin", "1 < T < 3", "2,3").render("table").splitlines()
    assert [line.split()[:4] for line in lines if line[:2] in ("2 ", "3 ")] == [list("21<T"), list("3T<3")]


def test_a_wide_enclosure_is_shown_as_one():
    wide = cx.Enclosure(Bound.of(fmpq(1)), Bound.of(fmpq(3)))
    claim = cx.Claim("mine", "anything", lambda _: cx.Outcome(True, constants={"c": wide}))
    assert "c in [1, 3]" in cx.check("coin", claim).render("table")


def test_a_short_name_is_no_parameter_s():
    assert Names(["r1", "r_2"])("r", "2").text == "r3"
    model = costly() | {"horizon": 1, "parameters": {"r1": {"range": "(0, 1)"}}, "discount": "r1"}
    assert "r1 in (0, r2)" in cx.prove(model, "2*r1**2 < 1").render("table")


def test_models_of_one_name_are_told_apart_in_csv(tmp_path):
    paths = [tmp_path / name for name in ("a.json", "b.json")]
    for path in paths:
        cx.load("coin").save(path)
    rows = [records(cx.check(path, "T > 0"))[0] for path in paths]
    assert [(row["model"], row["source"]) for row in rows] == [("coin", str(path)) for path in paths]
