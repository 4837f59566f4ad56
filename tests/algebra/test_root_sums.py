"""Sums over roots, as SymPy's ``subs``, ``doit`` and ``diff`` meet them."""

import pickle

import pytest
import sympy
from sympy import Rational

from cisexact.algebra.expressions.root_sums import root_sum

T, p, q, x = sympy.symbols("T p q x")
ROOTS = q * x**5 - x / (1 - q) - p
POINT = {p: Rational(1, 5), q: Rational(1, 3)}


def residues(horizon, point=()):
    """Σ λ^T/χ'(λ) is the coefficient of 1/x in x^T/χ, which long division gives."""
    roots = ROOTS.subs(point)
    return sympy.cancel(sympy.Poly(sympy.rem(x**horizon, roots, x), x).nth(4) / sympy.Poly(roots, x).LC())


@pytest.fixture
def quotient(monkeypatch):
    monkeypatch.delattr(sympy.RootSum, "_rational_case")  # SymPy's own route would not end at degree 5.
    return root_sum(ROOTS, sympy.Lambda(x, x**T / ROOTS.diff(x)), x)


@pytest.mark.parametrize("horizon", [0, 4, 13, 100])
def test_a_quotient_becomes_a_number_in_any_order(quotient, horizon):
    assert quotient.subs(POINT).subs(T, horizon) == quotient.subs(T, horizon).subs(POINT) == residues(horizon, POINT)


def test_doit_and_diff_keep_the_parameters(quotient):
    assert sympy.cancel(quotient.subs(T, 13).doit() - residues(13)) == 0
    assert quotient.diff(q).subs(T, 13).subs(POINT) == residues(13).diff(q).subs(POINT)


def test_the_roots_move_with_a_parameter():
    cubes = root_sum(x**3 - x - p, sympy.Lambda(x, x**T), x)  # They add up to 3p.
    assert (cubes.subs(T, 3), cubes.diff(p).subs({T: 3, p: 2})) == (3 * p, 3)


@pytest.mark.parametrize("value", [0.2, sympy.sqrt(2) / 2])
def test_a_value_that_is_not_rational(quotient, value):
    point = {p: value, q: Rational(1, 3)}
    both = quotient + quotient.subs(p, 2 * p)
    expected = (residues(13) + residues(13).subs(p, 2 * p)).subs(point)
    assert abs((both.subs(point).subs(T, 13) / expected).evalf() - 1) < 1e-10


def test_a_pole_at_the_roots_gives_no_number():
    assert root_sum(x**2 - p, sympy.Lambda(x, x / (x**2 - q)), x).subs({p: 2, q: 2}) is sympy.nan


def test_it_equals_sympy_s_own(quotient):
    own = sympy.RootSum(ROOTS, sympy.Lambda(x, x**T / ROOTS.diff(x)), x, auto=False)
    assert own - quotient == 0
    assert own == quotient == pickle.loads(pickle.dumps(quotient))


def test_a_polynomial_is_summed_without_symmetrizing(monkeypatch):
    monkeypatch.delattr(sympy.RootSum, "_rational_case")
    assert root_sum(x**9 - x - 2, sympy.Lambda(x, x**T), x).subs(T, 9) == 18  # The roots add up to 0.


@pytest.mark.parametrize("name", [p, T])
def test_a_user_s_x_is_not_the_root(name):
    powers, point = root_sum(x**3 - x - p, sympy.Lambda(x, x**T), x), {T: 3, p: 2}  # The cubes add up to 3p.
    for renamed in (powers.subs(name, x), powers.xreplace({name: x}), powers.subs({name: x}, simultaneous=True)):
        assert renamed.subs(x, point[name]).subs(point) == 6
    assert (powers + x).subs(x, 1) == powers + 1
