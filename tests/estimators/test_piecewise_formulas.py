"""Formulas in the horizon, on each piece of a threshold's range."""

import sympy

import cisexact as cx


def test_each_piece_agrees_with_the_number():
    variance = cx.parse(cx.formula("coin", "CLIP:c").to_dict()["variance"])
    for c in ("1/4", "1/2", "1", "3/2", "2"):
        values = {symbol: 3 if symbol.name == "T" else sympy.Rational(c) for symbol in variance.free_symbols}
        assert variance.subs(values) == cx.variance("coin", f"CLIP:{c}", engine="paths")
