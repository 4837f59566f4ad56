"""Closed forms are written as SymPy expressions in the horizon T. Importing this imports SymPy."""

from collections.abc import Sequence
from itertools import count

import sympy

from cisexact.algebra.expressions.root_sums import root_sum
from cisexact.algebra.expressions.symbolic import to_sympy
from cisexact.algebra.numbers.exact import ZERO, Exact, RationalFunction, bit_size
from cisexact.algebra.numbers.rational_function import as_function
from cisexact.algebra.printing.formatting import arranged
from cisexact.algebra.sequences.parts import Parts, Symbol
from cisexact.algebra.sequences.recurrences.modes import Mode, modes
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent

T = sympy.Symbol("T")

_MAX_RADICAND_BITS = 256  # SymPy tries to factor what stands under a root.


def expression(parts: Parts, unknown: sympy.Symbol) -> sympy.Expr:
    """Powers of rational bases, square roots for quadratic factors, and a RootSum over ``unknown`` for the others."""

    def written(symbol: Symbol) -> sympy.Expr:
        assert isinstance(symbol, Recurrent), "a remainder has no formula"
        return sympy.Add(*(term for mode in modes(symbol) for term in mode_terms(mode, unknown)))

    return sympy.Add(*(written(value) * sympy.Mul(*(written(s) ** k for s, k in key)) for key, value in parts.items()))


def fresh_symbol(taken: Sequence[str], stem: str = "x") -> sympy.Symbol:
    names = (f"{stem}{i or ''}" for i in count())
    return sympy.Symbol(next(name for name in names if name not in taken))


def factored(value: Exact) -> sympy.Expr:
    """With the factors that `readable` shows."""
    if not isinstance(value, RationalFunction):
        return to_sympy(value)
    negative, above, below = arranged(value)
    powers = (*above, *((part, -power) for part, power in below))
    return sympy.Mul(-1 if negative else 1, *(to_sympy(as_function(value.names, x)) ** k for x, k in powers))


def sympy_polynomial(unknown: sympy.Symbol, coefficients: Sequence[Exact]) -> sympy.Expr:
    def term(value: Exact, power: int) -> sympy.Expr:
        # A number times a power is already in SymPy's order, and evaluating it deduces every fact about the number.
        is_final = power > 0 and value != 1 and not isinstance(value, RationalFunction)
        return sympy.Mul(factored(value), unknown**power, evaluate=not is_final)

    return sympy.Add(*(term(value, i) for i, value in enumerate(coefficients) if value))


def mode_terms(mode: Mode, unknown: sympy.Symbol) -> list[sympy.Expr]:
    if mode.degree == 1:
        weight = sympy_polynomial(T, [coefficient[0] if coefficient else ZERO for coefficient in mode.coefficients])
        return [weight * factored(mode.base) ** T]
    middle = -mode.factor[1] / 2
    if mode.degree == 2 and bit_size(radicand := middle**2 - mode.factor[0]) <= _MAX_RADICAND_BITS:
        pairs = [(*coefficient, ZERO, ZERO)[:2] for coefficient in mode.coefficients]
        even, odd = sympy_polynomial(T, [a + b * middle for a, b in pairs]), sympy_polynomial(T, [b for _, b in pairs])
        root = sympy.sqrt(factored(radicand))
        return [(even + sign * root * odd) * (factored(middle) + sign * root) ** T for sign in (1, -1)]
    weight = sympy.Add(
        *(sympy_polynomial(unknown, coefficient) * T**j for j, coefficient in enumerate(mode.coefficients))
    )
    roots = sympy.PurePoly([to_sympy(value) for value in reversed(mode.factor)], unknown)
    return [root_sum(roots, sympy.Lambda(unknown, weight * unknown**T), unknown)]
