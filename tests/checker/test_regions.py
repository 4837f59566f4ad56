"""The checker on parameters: exact regions, their edges, and false claims about them."""

import random
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import pytest
import sympy

import cisexact as cx
from cisexact import checker
from support.forging import forged, outcome, region

CASES = Path(__file__).parents[1] / "support" / "cases"
A, COIN = cx.load("counterexample-a"), cx.load("coin")


def bandit(target, behavior, rewards=(1, 0), p="[0, 1]"):
    rows = [{"state": "s", "action": a, "next": "s", "reward": r} for a, r in zip("ab", rewards, strict=True)]
    policies = {role: {"*": {"a": x, "b": f"1 - ({x})"}} for role, x in (("target", target), ("behavior", behavior))}
    return cx.load({"start": "s", "transitions": rows, "parameters": {"p": p}, **policies})


def case(name, **values):
    return cx.load(CASES / f"{name}.toml").at(values)


@pytest.mark.parametrize(
    ("model", "statement", "horizons", "witness", "parts"),
    [
        (A.free("p"), "Var(IS) < Var(PDIS)", 2, "1/3", ["(1/2; 3/4)"]),
        (A.free("p"), "p^2 <= 1/2", 2, "9/10", ["(0; sqrt(2)/2]"]),
        (
            A.free("p"),
            "(p^3 + p - 1)^2 > 0",
            1,
            "CRootOf(x**3 + x - 1, 0)",
            ["(0; CRootOf(x**3 + x - 1, 0))", "(CRootOf(x**3 + x - 1, 0); 1)"],
        ),
        (A.free("p"), "(2*p - 1) / (2*p - 1) == 1", 1, "1/2", ["(0; 1/2)", "(1/2; 1)"]),
        # The model is valid at 0 and on [1/2, 1]. The behavior drops the action at 0 and at 1/2, and the target at 1/2.
        (case("isolated-end", q="1/3"), "Bias(IS) == 0", 1, "0", ["[1/2; 1]"]),
        # The behavior drops the action only at an irrational point.
        (bandit("1/2", "(p^2 - 1/2)^2"), "Bias(IS) == 0", 1, "sqrt(2)/2", ["[0; sqrt(2)/2)", "(sqrt(2)/2; 1]"]),
        # The two returns meet at 1/3, where RCIS is constant.
        (bandit("3/4", "1/2", ("p", "1/3")), "Var(RCIS) == Var(IS)", 1, "1/3", ["[0; 1/3)", "(1/3; 1]"]),
        # The ratio 2p is cut off from p = 3/4 on.
        (bandit("p", "1/2"), "Bias(TIS:3/2) == 0", 1, "1", ["[0; 3/4]"]),
        # At p = 0, WIS is 0/0 on the action that earns 1.
        (bandit("p", "1/2"), "Mean(WIS) == 1/2", 1, "0", ["(0; 1]"]),
        (bandit("1/2", "1/2", ("p", 0), "(-inf, inf)"), "Var(ON) > 1", 1, "0", ["(-oo; -2)", "(2; oo)"]),
    ],
)
def test_only_the_exact_region_is_accepted(model, statement, horizons, witness, parts):
    def claimed(parts):
        return outcome(forged(model, statement, horizons, "disproved", witness={"p": witness}, region=region(*parts)))

    assert claimed(parts) == "accepted"
    assert outcome(forged(model, statement, horizons)) == "Rejected"
    flipped = str.maketrans("([])", "[()]")
    for i, part in enumerate(parts):
        others = [part[0].translate(flipped) + part[1:]] * ("-oo" not in part)
        others += [part[:-1] + part[-1].translate(flipped)] * (not part.endswith("oo)"))
        assert [claimed([*parts[:i], other, *parts[i + 1 :]]) for other in others] == ["Rejected"] * len(others)
        assert claimed(parts[:i] + parts[i + 1 :]) == "Rejected"


def test_a_region_stays_within_the_range_and_the_assumptions():
    model = bandit("p", "1/2")
    assert outcome(forged(model, "Var(IS) >= 0", 1, region=region("[0; 1]"))) == "accepted"
    for wider in (["(-1; 1]"], ["[0; oo)"], ["[0; 1]", "(2; 3)"]):
        assert outcome(forged(model, "Var(IS) >= 0", 1, region=region(*wider))) == "Rejected"
    narrow = forged(model.assume("p > 1/2"), "value > 1/2", 1, region=region("(1/2; 1]"))
    assert outcome(narrow) == "accepted"
    assert outcome(narrow | {"assumptions": []}) == "Rejected"
    assert outcome(narrow | {"assumptions": [], "model": model.to_dict()}) == "Rejected"


def test_nothing_is_proved_where_there_is_nothing_to_judge():
    document = forged(bandit("p", "1/2"), "1 < 0", 1)
    document["model"]["target"]["s"] = {"a": "p + 2", "b": "-1 - p"}
    assert outcome(document) == "Rejected"
    assert outcome(forged(cx.load("no-coverage"), "theorem-6-repaired", 1)) == "Rejected"


@pytest.mark.parametrize(
    "document",
    [
        forged(cx.load("counterexample-c-repeated"), "theorem-1 without weight-covariances", "1..20"),
        forged(case("isolated-end", q="1/2"), "Bias(IS) == 0", 1),
        forged(case("isolated-end"), "Bias(IS) == 0", 1, argument={"points": [{"p": 0, "q": "1/2"}], "smtlib": ""}),
        forged(case("slanted-edge", q="1/2"), "Bias(IS) == 0", 1),
        forged(case("pole-in-weights"), "Var(ASIS) >= 0", 1, "disproved", witness={"c": "0"}),
        forged(case("no-model-at-corner"), "Var(IS) >= 0", 1, "disproved", witness={"x": "0", "y": "0"}),
        forged(bandit("1/2", "1/4", (1, -1)).at(p=0), "MSE(WIS) <= MSE(IS)", 1, episodes=2),
        # The hypothesis fails at T = 2, so that is no counterexample.
        forged(cx.load("counterexample-c"), "theorem-1", 2, "disproved", witness={}, horizon=2),
        forged(A, "Var(PDIS) <= Var(IS)", 1, "disproved", witness={}, horizon=2),
    ],
    ids=lambda document: document["statement"],
)
def test_false_proofs_are_rejected(document):
    assert outcome(document) == "Rejected"


def test_their_true_neighbours_are_accepted():
    assert outcome(forged(case("pole-in-weights"), "Var(ASIS) >= 0", 1, region=region("(0; 1]"))) == "accepted"
    assert outcome(forged(bandit("1/2", "1/4", (1, -1)).at(p=0), "MSE(WIS) <= MSE(IS)", 1)) == "accepted"


def test_close_roots_do_not_hide_a_late_failure():
    document = forged(case("close-roots"), "value <= 19", "all", argument={"compared": 50})
    assert outcome(document) == "Rejected"
    assert outcome(document | {"argument": {}}) == "Beyond"


@pytest.mark.parametrize(
    "change",
    [{"Discount": "1/2"}, {"discount": 0.5}, {"discount": "__import__('os')"}, {"discount": "9^9^9"}, {"start": "s1"}],
)
def test_a_model_that_it_may_misread_is_never_accepted(change):
    document = forged(A, "Var(IS) >= 0", 2)
    assert outcome(document | {"model": document["model"] | change}) != "accepted"


@pytest.mark.parametrize("seed", range(2))
def test_real_roots_are_those_that_sympy_finds(seed):
    rng, x = random.Random(seed), sympy.Symbol("x")
    factors = [sum(rng.randint(-9, 9) * x**k for k in range(rng.randint(2, 4))) + x**4 * (seed % 2) for _ in range(3)]
    close = (10**30 * x**2 - 2 * 10**30 - 1) * (x**2 - 2) * (2 * x - 1) * x
    product = sympy.Poly(factors[0] ** 2 * factors[1] * factors[2] * close, x)
    polynomial = checker.read(str(product.as_expr()), {"x": checker.Place([Fraction(1)]).variables()[0]}).value.numer
    cells = checker.cut_line(checker.factors(polynomial))
    assert len(cells) == 2 * product.sqf_part().count_roots() + 1
    assert all(a.point < b.point for a, b in pairwise(cells[::2]))
    assert {0, Fraction(1, 2)} <= {cell.point for cell in cells[1::2]}
    below, _, above = cells[[cell.root for cell in cells].index(checker.algebraic("-sqrt(2)")) - 1 :][:3]
    assert below.point**2 > 2 > above.point**2
