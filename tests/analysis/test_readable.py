"""Formulas as a paper prints them."""

import json
import re
from dataclasses import replace

import pytest
import sympy
from click.testing import CliRunner
from flint import fmpq
from sympy import Rational

import cisexact as cx
from cisexact.algebra.expressions.parser import Parser
from cisexact.algebra.expressions.tree import Identifier
from cisexact.algebra.printing import trees
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.readable import brief, numeric
from cisexact.analysis.horizon.readable.classes import Class
from cisexact.analysis.horizon.readable.degeneracies import degenerate_cases
from cisexact.analysis.horizon.readable.form import Degeneracy, ExactForms, Readable, ResidueCase
from cisexact.analysis.horizon.readable.residues import INDEX
from cisexact.analysis.horizon.readable.shapes import Shapes
from cisexact.cli import main
from support.models import random_model, ring

T = sympy.Symbol("T")
POINT = {"p": "1/9", "q": "1/10", "g": "2/3", "M": "1/9", "m": "1/10", "k": "1/7"}
pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def free(name):
    model = cx.load(name)
    return model.free(*(one.name for one in model.parameters))


def two_states(target, p="p", q="q"):
    moves = [("x", "a", "x", 1), ("x", "b", "y", 0), ("y", "a", "x", 0), ("y", "b", "y", 2)]
    return cx.load(
        {
            "start": "x",
            "parameters": dict.fromkeys((p, q), "(0, 1)"),
            "transitions": [dict(zip(("state", "action", "next", "reward"), move, strict=True)) for move in moves],
            "target": {"x": {"a": p, "b": f"1 - {p}"}, "y": target},
            "behavior": {"*": {"a": q, "b": f"1 - {q}"}},
        }
    )


def value(readable, horizon, point):
    """From the JSON alone. A sum over roots is the trace of a companion matrix."""
    known = {T: sympy.Integer(horizon)} | {sympy.Symbol(name): Rational(text) for name, text in point.items()}
    for name, text in readable["definitions"].items():
        known[sympy.Symbol(name)] = cx.parse(text).xreplace(known)
    (case,) = (one for one in readable["cases"] if horizon % one["modulus"] == one["residue"])
    variance = cx.parse(case["variance"])
    for one in variance.atoms(sympy.RootSum):
        (x,) = one.fun.variables
        modulus = sympy.Poly(one.poly.as_expr(x).xreplace(known), x, domain="QQ").monic()
        above, below = (sympy.Poly(side, x, domain="QQ") for side in one.fun.expr.xreplace(known).as_numer_denom())
        reduced, companion = (above * below.invert(modulus)).rem(modulus), sympy.Matrix.companion(modulus)
        known[one] = sum(weight * (companion**k).trace() for (k,), weight in reduced.terms())
    return variance.xreplace(known)


def test_coin_in_the_moments_of_one_step():
    assert cx.formula(free("coin"), "IS").render().splitlines()[4:7] == [
        "Var = T*(T - 1)*m**2*M**(T - 2) + T*m*M**(T - 1) - T**2*p**2",
        "where M = p**2/q + (1 - p)**2/(1 - q), which is E_μ[ρ²]",
        "      m = p**2/q, which is E_μ[ρ² r]",
    ]


def test_model_win_by_parity():
    found = cx.formula(free("model-win"), "PDIS")
    line = "Var = 2*m*v*(M**k - k*(M - 1) - 1)/(M - 1)**2 + M*(M**k - 1)/(M - 1) - k**2*v**2"
    assert f"For T = 2*k or T = 2*k - 1:\nMean = k*v\n{line}\n" in found.render()
    assert value(found.to_dict()["readable"], 4, {"p": "1/9", "q": "1/10"}) == Rational(25964494, 13286025)
    assert found._repr_latex_().count(r"\mathrm{Var}") == 2
    assert "<mfrac>" in found._repr_html_()


@pytest.mark.parametrize(
    ("make", "estimator", "longest"),
    [
        (lambda: free("circle"), "PDIS", 130),
        (lambda: free("model-win"), "DR", 110),
        (lambda: free("coin").declare("g", "(0, 1)").replace(discount="g"), "IS", 190),
        (lambda: cx.load("coin").free("p"), cx.gradient("IS", "p"), 300),
        (lambda: two_states({"a": "1/3", "b": "2/3"}), "PDIS", 900),
        (lambda: two_states({"a": "M", "b": "1 - M"}, "M", "m"), "IS", 330),
        (lambda: cx.load(ring(2, p="k", parameters={"k": "(0, 1)"})), "ON", 200),
        (lambda: cx.load("ring-5").replace(discount="9/10"), "ON", 1500),
        (lambda: cx.load("periodic"), "IS", 5),
        *((lambda seed=seed: cx.load(random_model(seed, states=3)), "PDIS", 3000) for seed in range(4)),
    ],
)
def test_the_json_is_short_and_gives_the_variance(make, estimator, longest):
    model = make()
    found = cx.formula(model, estimator)
    readable, point = found.readable.to_dict(), {name: POINT[name] for name in model.free_parameters}
    assert not readable["definitions"].keys() & {"T", *point}
    text = max((one["variance"] for one in readable["cases"]), key=len) + "".join(readable["definitions"].values())
    assert len(text) <= longest
    assert "sqrt" not in text
    assert "(-1)**" not in text
    for horizon in (found.valid_from, found.valid_from + 3):
        assert value(readable, horizon, point) == cx.variance(model.at(point), estimator, horizon)


@pytest.mark.parametrize("model", [free("coin"), cx.load("ring-5")], ids=["parameters", "numbers"])
def test_a_form_that_fails_its_check_is_not_shown(model, monkeypatch):
    node = Shapes.node
    monkeypatch.setattr(numeric, "in_root", lambda *_: trees.ONE)
    monkeypatch.setattr(Shapes, "node", lambda self, value, depth=2: node(self, value + (depth == 2), depth % 2))
    found = cx.formula(model, "ON")
    assert (found.readable, found.brief) == (None, None)
    fields = found.to_dict()
    assert fields["readable"]["cases"][0]["variance"] == fields["variance"]
    assert f"Var = {fields['variance']}" in found.render()


def test_the_check_sees_one_wrong_class_definition_or_first_horizon():
    found = cx.formula(free("model-win"), "IS")
    right, moments = found.readable, ExactForms(found.mean_form, found.spread, 1)
    even, odd = right.cases
    first, *others = right.definitions
    assert right.is_equal_to(moments)
    assert not replace(right, cases=(even, odd._replace(horizons=odd.horizons._replace(offset=1)))).is_equal_to(moments)
    assert not replace(right, definitions=(first._replace(value=Parser("p/q").whole()), *others)).is_equal_to(moments)
    late = cx.formula("counterexample-a", "PDIS")
    assert [late.readable.is_equal_to(ExactForms(late.mean_form, late.spread, n)) for n in (1, 2)] == [False, True]


def test_irrational_roots_are_summed_over_one_polynomial():
    found = cx.formula(two_states({"a": "1/3", "b": "2/3"}), "PDIS")
    assert "Var = Σ_{χ(λ)=0} [N(λ)*λ**T/(χ'(λ)*(λ - L)*(λ - 1)**2)] + c2*T - c3 + c4*L**T - Mean**2\n" in found.render()
    assert "where p = 1/3; or χ(1) = 0; or χ(L) = 0; or χ'(λ) = 0 and χ(λ) = 0." in found.render()
    right, moments = found.readable, ExactForms(found.mean_form, found.spread, 1)
    for place, one in enumerate(right.definitions):
        wrong = (
            one._replace(shown=replace(one.shown, text=one.shown.text + "'"))
            if one.shown
            else one._replace(value=trees.added([one.value, trees.ONE]))
        )
        definitions = (*right.definitions[:place], wrong, *right.definitions[place + 1 :])
        assert not replace(right, definitions=definitions).is_equal_to(moments)


def test_a_gradient_has_one_term_for_each_order():
    shown = cx.formula(free("coin"), cx.gradient("PDIS", "p")).render()
    assert "Var = c1*T*(T - 1)*M**(T - 2) - c2*T*M**(T - 1) + c3*M**T - T**2 - c4*T - c3\n" in shown


def test_a_pole_of_the_readable_form_alone_is_listed():
    """At g = 0 the term T(T - 1) g^(T - 2) has no value when T is 1."""
    model = free("coin").declare("g", "[0, 1)").replace(discount="g")
    form = Readable((), (ResidueCase(Class(1, 0), None, Parser("T*(T - 1)*g^(T - 2)").whole()),), frozenset())
    form = form.replaced({Identifier("T"): Identifier(INDEX)})
    assert [degenerate_cases(form, model.region(1), first) for first in (1, 2)] == [(Degeneracy("g = 0"),), ()]


def test_the_rest_is_within_its_order():
    found = cx.formula("ring-5", "PDIS")
    shown = found.render()
    kept, rate = re.search(r"Var = (.*) \+ O\((.*)\*\*T\)", shown).groups()
    terms = cx.parse(kept).subs({name: Rational(text) for name, text in re.findall(r"(c\d) = (\S+) ~", shown)})

    def scaled(first):
        return max(abs(found.at(n) - terms.subs(T, n)) / Rational(rate) ** n for n in range(first, first + 4))

    assert scaled(200) / 10 < scaled(400) < scaled(200)


def test_a_rate_is_strictly_above_the_rest_and_below_what_is_kept():
    # A root of exactly 1/2 may come with a power of T, so 0.5 would be no bound.
    half, near = numeric.arb(fmpq(1, 2)), numeric.arb(fmpq(500_001, 10**6))
    assert numeric._rate(half, numeric.arb(2)) == fmpq(501, 1000)
    assert fmpq(1, 2) < numeric._rate(half, near) < fmpq(500_001, 10**6)


@pytest.mark.parametrize(
    ("low", "high", "digits"),
    [
        (fmpq(2, 3), fmpq(2, 3), "0.6666666666..."),
        (fmpq(-2, 3), fmpq(-2, 3), "-0.6666666666..."),
        (fmpq(1, 4), fmpq(1, 4), "0.25"),
        (fmpq(1, 4), fmpq(1, 4) + fmpq(1, 10**15), "0.2500000000..."),
        (fmpq(1, 4) - fmpq(1, 10**15), fmpq(1, 4), None),
    ],
)
def test_digits_before_dots_are_exact(low, high, digits):
    assert brief._first_digits(low, high) == digits


def test_an_irrational_rate_is_named_and_full_gives_every_term():
    model = two_states({"a": "1/3", "b": "2/3"}).at(p="3/4", q="1/2")
    short, full = (cx.formula(model, "PDIS", full=full).render() for full in (False, True))
    assert "λ1 ~ 1.21118668291462, the largest real root of χ" in short  # (145 + sqrt(865))/144
    assert "Leading term: c*λ1**T" in short
    assert ("Σ" in short, "--full" in short, "Σ_{χ(λ)=0}" in full, "--full" in full) == (False, True, True, False)


@pytest.mark.parametrize("name", ["IS", "PDIS"])
@pytest.mark.parametrize("p", ["0.7234567", "0.53", "0.51", "0.5003", "0.500001"])
def test_rounded_decimals_are_still_the_variance(name, p):
    """Near p = q the root is near 1 and the terms cancel. With M = E[ρ²], PDIS is the sum of ρ_1 ... ρ_t r_t."""
    decimals = cx.formula(cx.load("coin").at(p=p), name).brief.spelled().cases[0].decimals
    if decimals is None:
        assert p.startswith("0.500")
        return
    p = Rational(p)
    m = 2 * p**2 + 2 * (1 - p) ** 2
    for n in (2, 10, 1000):
        second = n * 2 * p**2 * m ** (n - 1) + n * (n - 1) * 4 * p**4 * m ** (n - 2)
        if name == "PDIS":
            second = sum(m.evalf(30) ** (t - 1) * 2 * p**2 * (1 + 2 * (n - t) * p) for t in range(1, n + 1))
        assert abs(sympy.sympify(trees.text(decimals)).subs(T, n) / (second - (n * p) ** 2) - 1) < 0.003


def test_a_constant_does_not_take_the_letter_of_a_parameter():
    shown = cx.formula(cx.load("coin").declare("c", "(0, 1)").at(p="0.7234567", c="0.5"), "CLIP:0.5530866").render()
    assert "Var = c0 + O(" in shown


def test_long_numbers_show_their_first_digits(monkeypatch):
    monkeypatch.setattr(brief, "_EXACT_BITS", 0)
    monkeypatch.setattr(brief, "_DEFINED", 0)
    shown = cx.formula(two_states({"a": "1/3", "b": "2/3"}).at(p="3/4", q="1/2"), "PDIS").render()
    assert "Var = 73.07136791...*λ1**T - T**2" in shown  # (78983928 λ1 - 65514670)/412605
    assert "χ(λ) = λ**2 - 2.013888888...*λ + 0.9722222222..." in shown


def test_a_sequence_with_no_largest_real_root_is_written_whole():
    """The roots are (1 ± 2i)/5, whose angle is no fraction of a turn."""
    turning = Sequence.of(Recurrent.starting([fmpq(1, 5), fmpq(-2, 5), fmpq(1)], [fmpq(2), fmpq(2, 5)]))
    assert brief.brief_form(ExactForms(Sequence.of(0), turning, 1), None, frozenset()) is None
    shown = brief.brief_form(ExactForms(turning, Sequence.of(1), 1), None, frozenset()).spelled()
    assert [trees.text(x) for x in (shown.cases[0].mean, shown.definitions[0].value)] == [
        "Σ_{χ(λ)=0} [λ**T]",
        "5*λ**2 - 2*λ + 1",
    ]


def test_an_expansion_with_terms_that_grow_geometrically():
    """The roots are 1 ± 2i, and 1 + √2, whose conjugate fades."""
    roots = (([5, -2, 1], [2, 2]), ([-1, -2, 1], [2, 2]))
    variance = sum(Sequence.of(Recurrent.starting(*(list(map(fmpq, x)) for x in one))) for one in roots)
    shown = brief.brief_form(ExactForms(Sequence.of(0), variance, 1), variance.expansions(), frozenset()).spelled()
    assert trees.text(shown.cases[0].variance).startswith("λ1**T + Σ_{χ2(λ)=0} [λ**T] + O(0.")


def test_many_roots_share_one_numerator(monkeypatch):
    monkeypatch.setattr("cisexact.analysis.horizon.readable.parametric._MAX_ORDER", 1)
    model = cx.load("model-win").free("p")
    readable = cx.formula(model, "PDIS").readable.to_dict()
    assert value(readable, 5, {"p": "1/9"}) == cx.variance(model.at(p="1/9"), "PDIS", 5)


def test_an_expansion():
    runs = (["formula", "ring-5", "-e", "SIS", *more] for more in ([], ["--full"], ["--format", "json"]))
    short, full, fields = (CliRunner().invoke(main, run).stdout for run in runs)
    assert "Var = 229*T/1125 - 0.3794032244... + O(0.73**T)" in short
    assert "-0.37940322448498624" in full
    assert json.loads(fields)["estimators"]["SIS"]["readable"] is None


def test_full_lists_the_poles_of_the_exact_form_too():
    """The roots ±√p are one root on each parity, so only the exact form divides by √p."""
    moves = [("x", "a", "y", 1), ("x", "b", "y", 1), ("y", "a", "x", -1), ("y", "b", "end", -1)]
    transitions = [dict(zip(("state", "action", "next", "reward"), move, strict=True)) for move in moves]
    policies = {"target": {"*": {"a": "p", "b": "1 - p"}}, "behavior": {"*": {"a": "1/2", "b": "1/2"}}}
    model = {"start": "x", "terminal": ["end"], "parameters": {"p": "[0, 1)"}, "transitions": transitions, **policies}
    short, full = (cx.formula(model, "ON", full=full) for full in (False, True))
    assert full.degenerate_where == ("p = 0",)
    assert ("degenerates" in short.render(), "degenerates where p = 0." in full.render()) == (False, True)


def test_without_coverage_a_weighted_reward_is_not_called_that_of_the_target():
    model = {
        "start": "x",
        "parameters": {"p": "(0, 1/2)", "q": "(0, 1)"},
        "transitions": [
            {"state": "x", "action": action, "next": "x", "reward": reward}
            for action, reward in zip("abc", ("1/p", "3*q", 5), strict=True)
        ],
        "target": {"x": {"a": "p*q", "b": "1/2 - p*q", "c": "1/2"}},
        "behavior": {"x": {"a": "q", "b": "1 - q"}},
    }
    assert "v = q*(5 - 6*p*q)/2, which is E_μ[ρ r]\n" in cx.formula(model, "PDIS").render()  # E_π[r] is 5/2 more.
