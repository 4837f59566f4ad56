import json

import pytest
import sympy
from click.testing import CliRunner
from hypothesis import given, settings
from sympy import Rational, oo

import cisexact as cx
from cisexact.cli import main
from support.models import random_model, seeds, with_parameters

A = cx.load("counterexample-a")


def optimize(*arguments):
    return cx.optimize(*arguments, timeout=None)


def bandit(allowed, other=0):
    document = cx.load("theorem-6-bandit").to_dict() | {"parameters": {"q": allowed}}
    document["transitions"][1]["reward"] = other
    return document | {"behavior": {"*": {"a": "q", "b": "1 - q"}}}


def test_the_command():
    found = json.loads(
        CliRunner().invoke(main, ["optimize", "counterexample-a", "Var(SIS)", "--free", "p", "--format", "json"]).stdout
    )
    assert (found["minimizer"]["p"]["exact"], found["minimum"]["exact"], found["global"]) == ("3/5", "1/5", True)
    assert float(found["minimum"]["decimal"]) == 0.2


def test_an_irrational_minimum():
    """9/(16 q) + 2/(16 (1 - q)) is least at q = 3/(3 + √2), where it is (3 + √2)²/16."""
    found = optimize(bandit("(0, 1)"), "Var(IS) + value^2 + 1/(8 * (1 - q))")
    assert sympy.simplify(found.minimizer["q"] - 3 / (3 + sympy.sqrt(2))) == 0
    assert sympy.simplify(found.minimum - (3 + sympy.sqrt(2)) ** 2 / 16) == 0


@pytest.mark.parametrize(
    ("allowed", "objective", "point", "value", "attained"),
    [
        ("(0, 1)", "Var(IS)", 1, 0, False),
        ("(0, 3/4]", "Var(IS)", Rational(3, 4), Rational(3, 16), True),
        ("[0, 1]", "MSE(IS)", 1, 0, True),
        ("(0, 1)", "-Var(IS)", 0, -oo, False),
        ("(0, 1)", "1 / (q - 1/2)", Rational(1, 2), -oo, False),
        ("(0, 1)", "Mean(IS)", Rational(1, 2), Rational(3, 4), True),
    ],
)
def test_ends_and_poles(allowed, objective, point, value, attained):
    found = optimize(bandit(allowed), objective)
    assert (found.minimizer["q"], found.minimum, found.attained) == (point, value, attained)
    assert ("not attained" in str(found)) == (not attained)


def test_an_unbounded_range():
    found = optimize(
        bandit("(0, 1)", "1/r") | {"parameters": {"q": {"range": "(0, 1)", "default": "1/2"}, "r": "[1, inf)"}}, "value"
    )
    assert (found.minimizer["r"], found.minimum, found.attained) == (oo, Rational(3, 4), False)


@settings(max_examples=5)
@given(seeds)
def test_no_point_of_a_grid_is_lower(seed):
    model = cx.load(with_parameters(random_model(seed, states=2))).at(p="2/3")
    found = optimize(model, "Var(PDIS)", 2)
    lowest = min(cx.moments(model.at(q=f"{k}/20"), "PDIS", 2).exact.variance for k in range(1, 20))
    assert found.value <= lowest
    assert float(lowest) - float(found.value.decimal()) < 0.1 + float(lowest) / 10


def test_several_parameters():
    both = A.free("p", "q")
    found = optimize(both, "Var(ON) * 0 + (p - 1/3)^2 + (q - 2/7)^2 + 1")
    assert (found.minimizer, found.minimum, found.proved) == ({"p": Rational(1, 3), "q": Rational(2, 7)}, 1, True)
    found = optimize(both, "Var(IS) + (p - 1/2)^2")
    p, q = sympy.symbols("p q")
    objective, point = (
        cx.variance(both, "IS") + (p - Rational(1, 2)) ** 2,
        {p: found.minimizer["p"], q: found.minimizer["q"]},
    )
    assert (found.minimum, found.proved) == (objective.subs(point), False)
    assert cx.parse(found.to_dict()["gradient"]["q"]) == objective.diff(q).subs(point)


def test_bad_questions_are_named():
    with pytest.raises(cx.InputError, match=r"--free NAME \(p, q\)"):
        optimize(A, "Var(IS)")
    with pytest.raises(cx.InputError, match="position 9"):
        optimize(A.free("p"), "Var(IS) < 1")


def test_the_minimum_may_lie_on_an_irrational_edge():
    """At q = 1/√2 the behavior never takes a, so Var IS is 0, and it is at least 27/16 everywhere else."""
    model = bandit("(0, 1)") | {"behavior": {"*": {"a": "(q^2 - 1/2)^2", "b": "1 - (q^2 - 1/2)^2"}}}
    found = optimize(model, "Var(IS)")
    assert (found.minimizer, found.minimum, found.proved) == ({"q": sympy.sqrt(2) / 2}, 0, True)
    assert optimize(bandit("(0, 1)"), "1 / (q^2 - 1/2)^2").proved


def test_a_slanted_edge_counts():
    model = bandit("(0, 1)") | {
        "parameters": {"q": "(0, 1)", "r": "(0, 1)"},
        "behavior": {"*": {"a": "1 - q - r", "b": "q + r"}},
    }
    found = optimize(model, "0 * Var(IS) + (q - 1/4)^2 + (r - 1/4)^2")
    assert (found.minimum, found.proved) == (0, True)
    found = optimize(model, "Mean(IS) + (q - 1/4)^2")  # Where q + r = 1 the reward is never seen.
    assert (found.minimizer, found.minimum, found.proved) == ({"q": Rational(1, 4), "r": Rational(3, 4)}, 0, True)


def test_a_search_with_no_start_does_not_say_that_there_is_no_model():
    with pytest.raises(cx.NoAnswerError, match="no point with rational coordinates"):
        cx.optimize(cx.load("coin").free("p", "q").assume("q^2 == 1/2"), "Var(PDIS)", 1)


def test_a_minimum_that_is_valid_only_up_to_the_horizon_that_was_asked_for():
    """The value is 4 - 3p, and step 2 needs 2p <= 1. The model's own horizon has a step 3, which needs 3p <= 1."""
    rows = [{"state": "s", "action": action, "next": "s", "reward": r} for action, r in (("a", 1), ("b", 2))]
    policies = {"target": {"s": {"a": "p*t", "b": "1 - p*t"}}, "behavior": "uniform"}
    model = {"horizon": 3, "start": "s", "transitions": rows, "parameters": {"p": "(0, 1)"}, **policies}
    assert str(cx.optimize(model, "value", horizon=2).minimum) == "5/2"


ONLY_B = {"a": "2 - q^2", "b": "q^2 - 1"}  # at q = √2
LATER_ONLY_B = {"a": "(2 - q^2) / t", "b": "1 - (2 - q^2) / t"}


@pytest.mark.parametrize(
    ("target", "behavior", "covered"),
    [
        ("uniform", ONLY_B, False),
        (ONLY_B, ONLY_B, True),
        (ONLY_B, {"b": 1}, True),
        (LATER_ONLY_B, {"b": 1}, True),
        (ONLY_B, {"a": 1}, False),
    ],
)
def test_coverage_is_judged_at_an_irrational_minimum(target, behavior, covered):
    rows = [{"state": "s", "action": action, "next": "s", "reward": r} for action, r in (("a", 1), ("b", 2))]
    policies = {"target": {"s": target}, "behavior": {"s": behavior}}
    model = {"horizon": 2, "start": "s", "transitions": rows, "parameters": {"q": "(1, 2)"}, **policies}
    found = cx.optimize(model, "-q")
    assert str(found.minimum) == "-sqrt(2)"
    assert any("does not cover" in note for note in found.notes) != covered


@pytest.mark.parametrize(("chance", "covered"), [("2 - q^2", True), ("(2 - q^2) / t", True), ("3/2 - q", False)])
def test_a_state_that_the_minimum_never_reaches_needs_no_coverage(chance, covered):
    rows = [
        {"state": "s", "action": "a", "next": "u", "probability": chance},
        {"state": "s", "action": "a", "next": "s", "probability": f"1 - ({chance})"},
        {"state": "u", "action": "a", "next": "u", "probability": "2 - q^2"},
        {"state": "u", "action": "a", "next": "s", "probability": "q^2 - 1"},
        {"state": "u", "action": "b", "next": "u", "reward": 1},
    ]
    policies = {"target": "uniform", "behavior": {"*": {"a": 1}}}
    model = {"horizon": 2, "start": "s", "transitions": rows, "parameters": {"q": "(1, 2)"}, **policies}
    found = cx.optimize(model, "-q")
    assert str(found.minimum) == "-sqrt(2)"
    assert any("does not cover" in note for note in found.notes) != covered
