import json
import pickle

import pytest
import sympy
from click.testing import CliRunner
from hypothesis import given, settings, strategies as st
from sympy import Rational

import cisexact as cx
from cisexact.analysis.horizon.readable.residues import has_short_modes
from cisexact.cli import main
from cisexact.engines.solver import moment_sequences
from cisexact.estimators.builtin.classical import PDIS
from support.models import random_model, ring, seeds, with_parameters

T, p, q, z = sympy.symbols("T p q z")
UNEVEN = {f"s{k}": {"right": f"1/{k + 2}", "left": f"{k + 1}/{k + 2}"} for k in range(3)}
names = st.sampled_from(["IS", "PDIS", "ON"])
pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def evaluate(expression, horizon, point=()):
    """Exactly, with each sum over roots as the trace of a companion matrix."""

    def trace(polynomial, function, unknown):
        (x,), body = function.variables, function.expr
        modulus = sympy.Poly(polynomial.subs(point).subs(unknown, x), x)
        companion = sympy.Matrix.companion(modulus.monic())
        above, below = (sympy.Poly(side, x, domain="QQ") for side in body.subs(T, horizon).subs(point).as_numer_denom())
        reduced = (above * below.invert(modulus.monic())).rem(modulus)
        return sum(value * (companion**k).trace() for (k,), value in reduced.terms())

    sums = {one: trace(one.poly.as_expr(), one.fun, one.poly.gen) for one in expression.atoms(sympy.RootSum)}
    return sympy.expand(expression.xreplace(sums).subs(T, horizon).subs(point))


@settings(max_examples=6)
@given(seeds, names, st.booleans())
def test_the_formula_as_returned_equals_the_recursion(seed, name, coverage):
    model = cx.load(random_model(seed, states=4, coverage=coverage))
    found = cx.formula(model, name)
    written = cx.parse(found.to_dict()["variance"])
    for horizon in (found.valid_from, found.valid_from + 1, 9):
        exact = cx.moments(model, name, horizon)
        assert evaluate(found.variance, horizon) == evaluate(written, horizon) == found.at(horizon) == exact.variance
        assert evaluate(found.mean, horizon) == exact.mean
    if (before := found.valid_from - 1) > 0:
        exact = cx.moments(model, name, before)
        assert (evaluate(found.mean, before), evaluate(found.variance, before)) != (exact.mean, exact.variance)


@pytest.mark.parametrize(("seed", "name"), [(16, "DR"), (4, "IS"), (5, "ON")])
def test_a_formula_with_parameters_equals_the_recursion(seed, name):
    model = cx.load(with_parameters(random_model(seed, states=2)))
    found = cx.formula(model, name)
    point, horizon = {p: Rational(3, 11), q: Rational(6, 7)}, found.valid_from + 2
    assert evaluate(found.variance, horizon, point) == cx.variance(model.at(p="3/11", q="6/7"), name, horizon)


@pytest.mark.parametrize(("seed", "name"), [(1, "IS"), (4, "PDIS"), (9, "PDIS"), (11, "ON")])
def test_the_recurrence_and_the_generating_function_give_the_variances(seed, name):
    model = cx.load(random_model(seed))
    found = cx.formula(model, name)
    last = found.recurrence_from + 3
    values = [0, *(cx.variance(model, name, horizon) for horizon in range(1, last + 1))]
    for n in range(found.recurrence_from, last + 1):
        assert values[n] == sum(c * values[n - k] for k, c in enumerate(found.recurrence, 1))
    above, below = (sympy.Poly(part, z) for part in sympy.fraction(sympy.together(found.generating_function)))
    assert (sympy.Poly(values[::-1], z) * below - above).rem(sympy.Poly(z ** (last + 1))).is_zero


QUOTED = [
    ("corollary-3-signed", "PDIS", Rational(5, 4) ** T - 1),
    *(
        ("infinite-variance", n, (Rational(9, 5) ** T - 1) / 4 - (1 - Rational(9, 10) ** T) ** 2)
        for n in ("IS", "PDIS", "SIS")
    ),
    *(("periodic", n, (1 - (-1) ** T) / 8) for n in ("IS", "PDIS", "SIS", "ON")),
    *(("two-classes", n, T**2 / 4) for n in ("IS", "PDIS", "SIS", "ON")),
    *(("vanishing-variance", n, 1 / (9 * 4 ** (T - 1))) for n in ("IS", "PDIS")),
    ("vanishing-variance", "SIS", Rational(1, 9)),
]


@pytest.mark.parametrize(("model", "name", "quoted"), QUOTED)
def test_the_formulas_quoted_in_the_catalog(model, name, quoted):
    found = cx.formula(model, name)
    assert found.valid_from == 1
    assert [evaluate(found.variance, n) for n in range(1, 13)] == [quoted.subs(T, n) for n in range(1, 13)]


def test_a_variance_with_no_recurrence_is_declined():
    with pytest.raises(cx.NoAnswerError, match="s2"):
        cx.formula("logarithmic-sis", "SIS")
    runs = (["formula", "logarithmic-sis", "--format", "json", *more] for more in ([], ["-e", "SIS"]))
    default, named = (CliRunner().invoke(main, arguments) for arguments in runs)
    assert (default.exit_code, named.exit_code) == (0, 3)
    assert json.loads(default.stdout)["estimators"]["SIS"]["variance"] is None


def test_an_episodic_formula_starts_when_the_episodes_end():
    found = cx.formula("counterexample-a", "PDIS")
    assert (found.variance, found.valid_from, found.at(1)) == (Rational(153, 625), 2, Rational(1, 25))
    assert r"T \ge 2" in found._repr_latex_()


def test_a_degenerate_value_is_named_and_given_on_request():
    model = cx.load("counterexample-c-repeated").free("p", "q")
    assert cx.formula(model, "PDIS").degenerate_where == ("p = q",)
    assert sympy.expand(cx.formula(model, "PDIS", where="p = q").variance) == T * q - T * q**2
    circle = cx.load("circle").free("p")
    assert [cx.formula(circle, name).degenerate_where for name in ("IS", "PDIS")] == [(), ("p = 1/2",)]
    assert cx.formula(circle, "PDIS", where={"p": "1/2"}).variance == T / 4


@pytest.mark.parametrize(("where", "message"), [("p + q = 1", "one parameter"), ("p = r", "not a parameter")])
def test_a_bad_equation_is_named(where, message):
    with pytest.raises(cx.InputError, match=message):
        cx.formula("circle", "IS", where=where)


def test_an_equation_does_not_turn_a_gradient_into_a_total_derivative():
    """The value is T (p + q)/2, so its slope in p is T/2 on the line q = p too."""
    slope, coin = cx.gradient("PDIS", "p"), cx.load("coin").free("p", "q")
    shared = coin.replace(target={"*": {"a": "(p + q)/2", "b": "1 - (p + q)/2"}})
    with pytest.raises(cx.InputError, match="holds q fixed"):
        cx.formula(shared, slope, where="q = p")
    with pytest.raises(cx.InputError, match="removes p"):
        cx.formula(shared, slope, where="p = q")
    assert cx.formula(shared, slope, where="q = 1/3, p = 1/3").mean == T / 2
    assert cx.formula(coin, slope, where="q = p").mean == T  # The behavior is held fixed, whatever it holds.


def test_leading_terms():
    assert cx.formula("infinite-variance", "IS").leading_term == Rational(9, 5) ** T / 4
    assert cx.formula("periodic", "ON").leading_terms == (0, Rational(1, 4))
    circle = cx.load("circle")
    generic = cx.formula(circle.free("p"), "PDIS").leading_term
    assert generic.subs(p, Rational(2, 5)) == cx.formula(circle, "PDIS").leading_term
    found = cx.formula(ring(5), "PDIS")
    assert abs(found.leading_term.subs(T, 2000) / found.at(2000) - 1) < Rational(1, 10**20)


def test_a_parameter_may_share_the_name_of_the_unknown():
    model = cx.load(ring(3, p="x", parameters={"x": "(0, 1)"})).replace(
        target=UNEVEN | {"s0": {"right": "x", "left": "1 - x"}}
    )
    found = cx.formula(model, "ON")
    point = {sympy.Symbol("x"): Rational(1, 3)}
    assert evaluate(cx.parse(found.to_dict()["variance"]), 5, point) == cx.variance(model.at(x="1/3"), "ON", 5)


def test_weights_that_are_too_long_to_reduce_stay_quotients(monkeypatch):
    model = cx.load(with_parameters(random_model(19, states=3)))
    assert not has_short_modes(moment_sequences(model, PDIS).second.recurrent())
    monkeypatch.setattr("cisexact.analysis.horizon.readable.residues._MOST_REDUCED", 0)
    found = cx.formula(line := cx.load(ring(3, p="p", parameters={"p": "(0, 1)"})).replace(behavior=UNEVEN), "PDIS")
    fields = found.to_dict()
    assert fields["variance"].count("RootSum") and fields["degenerate_where"]
    assert evaluate(found.variance, 3, {p: Rational(1, 7)}) == cx.variance(line.at(p="1/7"), "PDIS", 3)


def test_a_closed_form_that_is_too_large_to_arrange_is_refused(monkeypatch):
    monkeypatch.setattr("cisexact.analysis.horizon.formula._BITS_IN_A_SECOND", 0.01)
    with pytest.raises(cx.LimitError, match=r"the closed form would need .* --set \(p\)"):
        cx.formula(cx.load("coin").free("p"), "PDIS")


def test_a_formula_pickles():
    found = cx.formula("ring-5", "PDIS")
    assert pickle.loads(pickle.dumps(found)).at(20) == cx.variance("ring-5", "PDIS")
