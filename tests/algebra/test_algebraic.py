import pickle
from fractions import Fraction

import pytest
import sympy
from flint import fmpq, fmpq_poly

import cisexact
from cisexact.algebra.numbers.algebraic import Algebraic, real_roots

X = fmpq_poly([0, 1])
TWO, THREE = Algebraic.of(2).root(2), Algebraic.of(3).root(2)


def test_arithmetic_finds_the_minimal_polynomial():
    assert Algebraic.of(6).root(2) == TWO * THREE
    assert (TWO * TWO).rational == 2
    assert fmpq(2, 3) == (THREE / TWO) ** -2
    assert 2 / TWO == TWO == abs(-TWO)
    assert TWO * 0 == 0
    assert Algebraic.of(fmpq(-8, 27)).root(3) == fmpq(-2, 3)
    assert TWO.root(3) ** 6 == 2
    with pytest.raises(ZeroDivisionError):
        TWO / 0


def test_close_numbers_are_ordered():
    tiny = fmpq(1, 10**200)
    assert real_roots((X**2 - 2) ** 2 * (X**2 - 2 - tiny) * X * (X**2 + 1))[1:4] == [-TWO, 0, TWO]
    assert fmpq(1) < Algebraic.of(1 + tiny).root(2) < 1 + tiny
    low, high = TWO.bounds(300)
    assert low**2 < 2 < high**2 < low**2 + fmpq(1, 2**290)


@pytest.mark.parametrize("polynomial", [3 * X + 2, X**2 - X - 1, 9 * X**2 - 8, 2 * X**5 - 9 * X + 1, X**3 - 2])
def test_text_agrees_with_sympy(polynomial):
    expected = sympy.Poly([int(c) for c in polynomial.coeffs()[::-1]], sympy.Symbol("x")).real_roots()
    for root, known in zip(real_roots(polynomial), expected, strict=True):
        for value in (root.to_sympy(), sympy.sympify(cisexact.parse(root.text())), sympy.Rational(root.decimal(30))):
            assert abs(sympy.N(value, 40) - sympy.N(known, 40)) < 1e-28
        assert pickle.loads(pickle.dumps(root)) == root


def test_dictionary():
    assert real_roots(X**2 - X - 1)[0].to_dict() == {"exact": "1/2 - sqrt(5)/2", "decimal": "-0.618033988749895"}


def test_it_compares_with_pythons_fractions():
    third = Algebraic.of(Fraction(1, 3))
    assert (third == Fraction(1, 3), hash(third) == hash(Fraction(1, 3))) == (True, True)
    assert Fraction(7, 5) < Algebraic.of(2).root(2) <= Fraction(3, 2)
