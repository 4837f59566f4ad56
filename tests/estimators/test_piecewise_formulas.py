"""Formulas in the horizon, on each piece of a threshold's range."""

import pytest
import sympy

import cisexact as cx


@pytest.mark.parametrize("c", ["1/4", "1/2", "1", "3/2", "2"])
def test_each_piece_agrees_with_the_number(c):
    found = cx.formula("coin", "CLIP:c")
    variance = cx.parse(found.to_dict()["variance"])
    values = {symbol: 3 if symbol.name == "T" else sympy.Rational(c) for symbol in variance.free_symbols}
    assert variance.subs(values) == cx.variance("coin", f"CLIP:{c}", engine="paths")
