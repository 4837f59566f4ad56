import pickle
from pathlib import Path

import pytest
import sympy
from flint import fmpq
from hypothesis import given, settings, strategies as st
from sympy import Rational

import cisexact as cx
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.regions.intervals import simplest_between
from support.models import random_model, ring, seeds, with_parameters

A = cx.load("counterexample-a")
pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def prove(*arguments, **options):
    return cx.prove(*arguments, **{"timeout": None} | options)


def region(*arguments):
    return " ".join(map(str, prove(*arguments).region))


def bandit(reward=1, **parameters):
    document = cx.load("theorem-6-bandit").to_dict() | {"parameters": parameters}
    document["transitions"][0]["reward"] = reward
    rows = {
        role: {"*": {"a": x, "b": f"1 - {x}"}} for role, x in (("target", "p"), ("behavior", "q")) if x in parameters
    }
    return document | rows


def test_with_no_parameter_it_is_the_exact_comparison():
    assert prove(A, "Var(IS) < Var(SIS) < Var(PDIS)").verdict == "proved"
    found = prove(A, "Var(IS) < Var(PDIS)", "1..2")
    assert (found.verdict, found.horizon, found.sides[0].left) == ("disproved", 1, fmpq(1, 25))


def test_one_parameter_gives_the_exact_set():
    found = cx.prove(A.free("p"), "Var(IS) < Var(PDIS)")
    assert found.to_dict()["region"] == [{"lower": "1/2", "upper": "3/4", "lower_closed": False, "upper_closed": False}]
    assert cx.variance(found.counterexample, "IS") >= cx.variance(found.counterexample, "PDIS")
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()
    assert region(A.free("p"), "Var(IS) <= Var(PDIS)") == "[1/2, 3/4]"
    assert region(A.free("p"), "Var(IS) == Var(PDIS)") == "{1/2} {3/4}"
    assert prove(A.free("p"), "Var(SIS) >= 1/5").verdict == "proved"
    assert prove(A.free("p"), "Var(SIS) > 1/5").witness == {"p": Rational(3, 5)}


def test_ends_may_be_irrational():
    (part,) = prove(bandit(p="[0, 1]"), "Var(IS) < 1/2").to_dict()["region"]
    assert (part["lower"], part["lower_closed"], cx.parse(part["upper"])) == ("0", True, sympy.sqrt(2) / 2)
    assert prove(bandit(p="[0, 1]"), "(Var(IS) - 1/2)^2 > 0").witness == {"p": sympy.sqrt(2) / 2}


def test_a_closed_end_is_computed_with_numbers():
    """The formula for the bias is 0, but at q = 0 the reward is never seen."""
    assert region(bandit(q="[0, 1]"), "Bias(IS) == 0") == "(0, 1]"
    found = prove(bandit(p="[0, 1]", q="[0, 1]"), "Bias(IS) == 0")
    assert (found.verdict, found.witness["q"]) == ("disproved", 0)
    assert prove(bandit(p="[0, 1]", q="[0, 1]"), "Var(IS) >= 0").verdict == "proved"


def test_values_at_which_the_model_is_not_valid_are_left_out():
    found = prove(bandit(p="(-inf, inf)"), "Mean(IS) <= 1")
    assert (found.verdict, found.valid_where) == ("proved", ("p in [0, 1]",))


def test_denominators_keep_their_signs_and_zeros():
    assert region(bandit(p="(0, 1)"), "1 / (Mean(IS) - 1/2) < 4") == "(0, 1/2) (3/4, 1)"
    assert region(bandit(p="(0, 1)"), "(p - 1/2) / (p - 1/2) == 1") == "(0, 1/2) (1/2, 1)"
    assert prove(bandit(p="(0, 1)", q="(0, 1)"), "(p - q) / (p - q) == 1").verdict == "disproved"
    assert prove(bandit(p="(0, 1)", q="(0, 1)"), "1 / (p - q)^2 > 0").verdict == "disproved"


@pytest.mark.parametrize(
    ("statement", "verdict", "method"),
    [
        ("Var(IS) > 0", "proved", "factors"),
        ("Var(IS) + 1/4 >= Var(ON)", "proved", "z3"),
        ("Var(IS) >= Var(ON)", "disproved", "small fractions"),
        ("(p - 137/311)^2 + (q - 5/7)^2 > 1/10^12", "disproved", "z3"),
        ("(p^2 - 1/2)^2 + (q - 1/2)^2 > 0", "disproved", "z3"),
    ],
)
def test_several_parameters(statement, verdict, method):
    found = prove(bandit(p="(0, 1)", q="(0, 1)"), statement)
    assert found.verdict == verdict
    assert method in found.method


@settings(max_examples=10)
@given(seeds, st.sampled_from(["Var(IS) <= Var(PDIS)", "Var(SIS) < Var(ON) + p", "MSE(WIS) < Var(PDIS)"]))
def test_the_region_agrees_with_numbers(seed, statement):
    model = cx.load(with_parameters(random_model(seed, states=2))).at(q="2/3")
    parts = prove(model, statement, 2).region
    for k in range(1, 8):
        x = Algebraic.of(fmpq(k, 8))
        inside = any((one.lower < x < one.upper) or (x, True) in zip(one[:2], one[2:], strict=True) for one in parts)
        assert inside == (prove(model.at(p=f"{k}/8"), statement, 2).verdict == "proved")


def test_named_bounds():
    free = A.free("p")
    assert prove(free, "theorem-6").verdict == "disproved"
    for claim in ("theorem-6-repaired", "theorem-4-upper", "pdis-upper", "theorem-2"):
        assert prove(free, claim).verdict == "proved", claim
    assert prove(A.free("p", "q"), "theorem-6-repaired").verdict == "proved"
    assert prove(bandit("r", r="[-2, 2]"), "theorem-6-repaired").valid_where == ("r in [0, 1]",)
    assert prove("corollary-3-signed", "theorem-6").verdict == "undecided"
    with pytest.raises(cx.InputError, match="Use check"):
        prove("ring-5", "theorem-5")


@pytest.mark.parametrize(
    ("model", "statement", "verdict", "horizon"),
    [
        ("ring-5", "Var(PDIS) <= Var(IS) + 1", "proved", None),
        ("ring-5", "Var(ON) <= T and Bias(IS) == 0 and value^2 <= T^2", "proved", None),
        ("ring-5", "Var(PDIS) < 100 * (26/25)^T", "proved", None),
        ("ring-5", "Var(ON) / 2^T < 1", "proved", None),
        ("counterexample-c-repeated", "Var(IS) <= Var(PDIS)", "disproved", 9),
        ("corollary-3-signed", "Var(PDIS) < 10^9", "disproved", 93),
        ("corollary-3-signed", "MSE(PDIS) == (5/4)^T - 1", "proved", None),
        ("periodic", "Var(ON) <= 1/4", "proved", None),
        ("two-classes", "Var(ON) < 10^12", "disproved", None),
        ("ring-5", "Var(SIS) < 229*T/1125", "proved", None),
        ("ring-5", "Var(SIS) < 228*T/1125", "disproved", 427),
        ("coin", "Var(WIS) >= 1", "disproved", 1),
        ("ring-5", "Var(ON) / T < 1", "undecided", None),
    ],
)
def test_all_horizons(model, statement, verdict, horizon):
    found = prove(model, statement, "all")
    assert (found.verdict, found.horizon) == (verdict, horizon)


def test_roots_that_nearly_coincide():
    model = Path(__file__).parents[1] / "support" / "cases" / "close-roots.toml"
    assert prove(model, "value <= 19", "all").horizon == 50


def test_a_product_of_irrational_modes():
    assert prove(ring(3), "Var(ON) * value == value * (MSE(ON) + Bias(PDIS))", "all").verdict == "proved"
    assert prove(ring(3), "Var(ON) * value < 1000", "all").horizon == next(
        n for n in range(90, 400) if (one := cx.moments(ring(3), "ON", n)).variance * one.value >= 1000
    )


def test_the_timeout_is_hard():
    model = ring(5, "p", "q", parameters={"p": "(0, 1)", "q": "(0, 1)"})
    found = cx.prove(model, "Var(SIS) <= Var(PDIS) + 100", 22, timeout=0.2)
    assert (found.verdict, "timeout" in found.reason) == ("undecided", True)


@pytest.mark.parametrize(
    ("low", "high", "simplest"),
    [
        ("1/3", "1/2", "2/5"),
        ("0", "1/3", "1/4"),
        ("-2", "-1", "-3/2"),
        ("-1", "3", "0"),
        ("7/2", None, "4"),
        (None, "0", "-1"),
    ],
)
def test_the_simplest_fraction(low, high, simplest):
    assert simplest_between(*(end and Algebraic.of(fmpq(end)) for end in (low, high))) == fmpq(simplest)


def test_nothing_is_proved_of_a_model_that_is_valid_nowhere():
    rows = {
        "target": {"*": {"a": "p + q - 3/2", "b": "5/2 - p - q"}},
        "behavior": {"*": {"a": "1/4 - p*q", "b": "3/4 + p*q"}},
    }
    with pytest.raises(cx.InputError, match="no values"):
        prove(bandit(p="(0, 1)", q="(0, 1)") | rows, "1 > 2")


@pytest.mark.parametrize(
    ("chance", "parameters", "verdict"),
    [
        ("(2*x - 1)^2", {"x": "(0, 1)"}, "disproved"),
        ("(2*x^2 - 1)^2", {"x": "(0, 1)"}, "disproved"),
        ("x", {"x": "(-1, 2)", "y": "(0, 1)"}, "disproved"),
        ("(x - y)^2", {"x": "(0, 1)", "y": "(0, 1)"}, "disproved"),
    ],
)
def test_coverage_that_fails_inside_the_declared_range_is_never_passed_over(chance, parameters, verdict):
    model = bandit(**parameters) | {"behavior": {"*": {"a": chance, "b": f"1 - {chance}"}}}
    assert prove(model, "Bias(IS) == 0").verdict == verdict


def test_all_horizons_miss_no_late_exception():
    rows = [{"state": i, "action": "a", "next": i + 1, "reward": {43: 1, 44: -1}.get(i, 0)} for i in range(45)]
    chain = {"start": 0, "terminal": [45], "transitions": rows, "target": "uniform", "behavior": "uniform"}
    assert prove(chain, "value == 0", "all").horizon == 44
    assert prove(chain, "(1 / (1 - value))^0 == 1", "all").verdict == "undecided"
    drifting = bandit() | {"behavior": {"*": {"a": "t/100", "b": "1 - t/100"}}}
    assert prove(drifting, "T > 0", "all").verdict == "undecided"
