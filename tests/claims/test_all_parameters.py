"""Statements for every horizon and every value of the parameters at once."""

import json

import pytest
from click.testing import CliRunner
from flint import fmpq

import cisexact as cx
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.claims.proofs import all_horizons, all_parameters
from cisexact.cli import main
from support.models import ring

COIN, CIRCLE = cx.load("coin").free("p"), cx.load("circle").free("p")
ORDERINGS = ("Var(PDIS) <= Var(IS)", "Var(SIS) <= Var(PDIS)", "Var(ON) <= Var(PDIS)")
pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def prove(model, statement, horizons="all", **options):
    return cx.prove(model, statement, horizons, timeout=None, **options)


def text(parts):
    return " ".join(map(str, parts))


def holds(model, statement, horizons):
    """By the recursion, at these horizons alone."""
    return prove(model, statement, horizons).verdict == "proved"


def chain(size, discount=1):
    """The ratios differ between the states, so the largest root is irrational in p."""
    rows = [
        {"state": i, "action": action, "next": j, "probability": chance, "reward": reward}
        for i in range(size)
        for action, law in (("a", {(i + 1) % size: "3/4", i: "1/4"}), ("b", {0: "1/3", size - 1: "2/3"}))
        for j, chance in law.items()
        for reward in ["1/2" if i == 1 else int((i, action) == (0, "a"))]
    ]
    target = {0: {"a": "p", "b": "1 - p"}, "*": {"a": "2/3", "b": "1/3"}}
    fields = {"start": 0, "discount": discount, "parameters": {"p": "(0, 1)"}}
    return cx.load(fields | {"transitions": rows, "target": target, "behavior": "uniform"})


@pytest.mark.parametrize(
    ("model", "statement", "region"),
    [
        (CIRCLE, " and ".join(ORDERINGS), "(0, 1/2]"),
        (CIRCLE, ORDERINGS[0], "(0, 1/2] [3/2 - sqrt(3)/2, 1)"),
        (CIRCLE, ORDERINGS[1], "(0, 1/2] [sqrt(2)/2, 1)"),
        (CIRCLE, "theorem-4-upper", "(0, 1)"),
        (COIN, ORDERINGS[0], "(0, 1/4] [1/2, 1)"),
        (COIN, ORDERINGS[1], "[1/2, 1)"),
        (COIN, "Var(PDIS) == Var(ON)", "{1/2}"),
        (COIN, "Var(ON) / (2*p - 1)^T < T / (2*p - 1)^T", "(1/2, 1)"),
        (COIN, "Var(DR) <= Var(PDIS)", "(0, 1)"),
        (COIN, "pdis-upper", "(0, 1)"),
        (COIN, "theorem-1", "[1/2, 1)"),
        (COIN, "Mean(CLIP:1) >= value", "{1/2}"),
    ],
)
def test_exact_regions(model, statement, region):
    found = prove(model, statement)
    assert text(found.region) == region
    for k in (2, 5, 6, 7, 9):
        value = Algebraic.of(fmpq(k, 10))
        if any(part.includes(value) for part in found.applies) and (k, "(2*p - 1)^T" in statement) != (5, True):
            inside = any(part.includes(value) for part in found.region)
            assert inside == holds(model.at(p=f"{k}/10"), statement, [1, 2, 3, 9])


@pytest.mark.parametrize("statement", ORDERINGS[:2])
def test_two_parameters(statement):
    assert prove(COIN.free("q").assume("p > q"), statement).verdict == "proved"
    found = prove(COIN.free("q"), statement)
    assert found.witness["p"] < found.witness["q"]
    assert not holds(found.counterexample, statement, found.horizon)


def test_a_periodic_model_goes_by_parity():
    found = prove(cx.load("model-win").free("p").assume("p >= 73/100"), ORDERINGS[0])
    assert (found.verdict, {(step.period, step.start % 2) for step in found.argument}) == ("proved", {(2, 0), (2, 1)})


def test_the_first_horizons_may_be_left_out():
    assert prove(COIN.assume("p <= 3/10"), ORDERINGS[0]).horizon == 2
    found = prove(COIN.assume("p <= 3/10"), ORDERINGS[0], "5..")
    assert (found.verdict, found.horizons, "all T >= 5" in str(found)) == ("proved", "5..", True)
    early = prove(COIN.at(p="3/10"), ORDERINGS[0])
    assert holds(early.model, ORDERINGS[0], range(early.holds_from, 30))
    assert not holds(early.model, ORDERINGS[0], early.holds_from - 1)


def test_a_face_is_judged_at_every_horizon():
    model = cx.load(COIN.to_dict() | {"parameters": {"p": "[0, 1]", "q": "[0, 1]"}})
    assert prove(model, "Bias(PDIS) == 0").witness["q"] in (0, 1)
    assert prove(model, "Bias(PDIS) <= 0").verdict == "proved"


@pytest.mark.parametrize(
    ("model", "statement"),
    [
        (COIN.assume("3/5 <= p <= 2/3"), "Var(PDIS) < 10^9"),
        (COIN.free("q").assume("3/5 <= p <= 2/3", "q <= 1/2", "q >= 49/100"), "Var(PDIS) < 10^9"),
        (chain(2).assume("p >= 1/2"), "value < 200"),
        (chain(3).assume("1/2 <= p <= 3/5"), "Var(PDIS) < 10^9"),
        (cx.load(ring(3, "p", parameters={"p": "[11/20, 3/5]"})), "Var(PDIS) < 10^3"),
    ],
)
def test_a_statement_that_first_fails_after_hundreds_of_steps(model, statement, monkeypatch):
    monkeypatch.setattr(all_parameters, "_DELAYS", (0, 4))
    found = prove(model, statement)
    assert found.verdict == "disproved"
    assert found.horizon > 100
    assert holds(found.counterexample, statement, found.horizon - 1)
    assert not holds(found.counterexample, statement, found.horizon)


def test_the_region_may_end_where_the_limit_meets_the_bound():
    """At γ = 1/2 the value rises to 2p and never reaches it."""
    assert text(prove(COIN.replace(discount="1/2"), "value < 1").region) == "(0, 1/2]"
    assert text(prove(COIN.replace(discount="1/2"), "value^2 < 2").region) == "(0, sqrt(2)/2]"


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (chain(2), "surds"),
        (chain(3).assume("3/5 <= p <= 9/10"), "lead"),
        (cx.load(ring(5, "p", parameters={"p": "[3/5, 7/10]"})), "rest"),
    ],
)
def test_roots_that_are_not_formulas(model, kind):
    found = prove(model, ORDERINGS[0])
    assert found.verdict == "proved"
    assert any(step.get(kind) for step in json.loads(found.render("json"))["argument"])
    assert holds(model.at(p="7/10"), ORDERINGS[0], [1, 2, 7, 150])


def test_part_of_the_range_may_stay_open(monkeypatch):
    """As p falls to 0 the leading coefficient vanishes, so no one start serves."""
    monkeypatch.setattr(all_parameters, "_DELAYS", (16,))
    monkeypatch.setattr(all_parameters, "_POINTS_SOUGHT", 1)
    found = prove(chain(3).assume("p <= 2/5"), ORDERINGS[0])
    assert (found.verdict, found.region, found.refuted_region) == ("undecided", None, ())
    assert found.proved_region[-1].includes(Algebraic.of(fmpq(1, 4)))
    assert "The other values are not settled" in str(found)


def test_with_no_closed_form_small_horizons_are_searched(monkeypatch):
    found = prove(COIN, "Var(WIS) <= 1/2")
    assert (found.verdict, found.horizon, found.region) == ("disproved", 3, None)
    monkeypatch.setattr(all_horizons, "_STEPS_IN_FORMULAS", 5)
    assert prove(COIN, "Var(WIS) >= 0").reason.startswith("it is true for T = 1..3,")


def test_the_command():
    arguments = ["prove", "coin", ORDERINGS[1], "--free", "p", "--horizons", "all", "--format", "json"]
    result = CliRunner().invoke(main, [*arguments, "--assume", "p > 1/4", "--episodes", "3"])
    found = json.loads(result.stdout)
    assert (result.exit_code, found["assumptions"], found["episodes"], found["horizon"]) == (1, ["p > 1/4"], 3, 2)
    assert [(part["lower"], part["upper"]) for part in found["refuted_region"]] == [("1/4", "1/2")]


def test_gradients():
    """On coin the gradient of SIS has variance T (1 - q)/q."""
    found = prove(COIN.free("q"), "Var(SIS) == T*(1 - q)/q and Bias(SIS) == 0 and value == T", gradient="p")
    assert (found.verdict, found.gradient) == ("proved", "p")


CLOSED = cx.load(COIN.to_dict() | {"parameters": {"p": "[0, 1]", "q": {"range": "(0, 1)", "default": "1/2"}}})


@pytest.mark.parametrize(
    ("statement", "horizons", "region"),
    [
        ("q^T * (2*p - 1)^(T - 2) * (2*p - 1)^2 <= 1", "all", "[0, 1/2) (1/2, 1]"),
        ("q^T * (2*p - 1)^(T - 2) * (2*p - 1)^2 <= 1", "2..", "[0, 1]"),
        ("p^(T - 1) <= 1", "all", "[0, 1]"),
        ("p^(2*T - 4) <= 1", "2..", "[0, 1]"),
        ("p^(T - 1) + p^T > 0", "all", "(0, 1]"),
        ("p^(T - 1) + T > 3/2", "all", "[0, 1]"),
        ("(2*p - 1)^(3 - T) * (2*p - 1)^T <= 1", "all", "[0, 1/2) (1/2, 1]"),
        ("(2*p - 1)^(value - value - T) * (2*p - 1)^T <= 1", "all", "[0, 1/2) (1/2, 1]"),
    ],
)
def test_a_negative_power_of_zero_is_a_division_though_it_cancels(statement, horizons, region):
    assert text(prove(CLOSED, statement, horizons).region) == region


@pytest.mark.parametrize(
    ("statement", "horizons", "verdict"),
    [
        ("0^(T - 7) + T >= 8", "7..", "proved"),
        ("0^(T - 7) <= 0", "8..", "proved"),
        ("0^(T - T) == 1", "all", "proved"),
        ("0^(60 - T) >= 0", "all", "undecided"),
    ],
)
def test_powers_of_zero(statement, horizons, verdict):
    assert prove("coin", statement, horizons).verdict == verdict


def test_a_late_failure_is_no_counterexample_where_a_hypothesis_may_have_lapsed():
    short = cx.Hypothesis("short", "T <= 8", lambda x: x.last <= 8, lambda x: [fmpq(8 - x.last)], per_horizon=True)
    claim = cx.Claim("true", "value <= 10", cx.Bound(lambda x, T: x.value(T), "<=", lambda x, T: 10), (short,))
    found = prove(COIN.assume("p^2 == 1/2"), claim)
    assert (found.verdict, found.witness, found.refuted_region) == ("undecided", None, None)
