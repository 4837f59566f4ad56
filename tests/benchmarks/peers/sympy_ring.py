"""Var(PDIS) on ring(n) as one would first write it: every path, in SymPy."""

from itertools import product

import sympy


def variance(size, horizon, symbolic):
    sympy.core.cache.clear_cache()  # or a repeat would only look its answers up
    p, q = sympy.symbols("p q") if symbolic else (sympy.Rational(3, 5), sympy.Rational(1, 2))
    actions = [(1, p, q), (-1, 1 - p, 1 - q)]
    outcomes = [(1, sympy.Rational(9, 10)), (0, sympy.Rational(1, 10))]
    first, second = [], []
    for path in product(product(actions, outcomes), repeat=horizon):
        state, probability, weight, estimate = 0, 1, 1, 0
        for (move, target, behavior), (moved, chance) in path:
            probability *= behavior * chance
            weight *= target / behavior
            estimate += weight * int(state == 0)
            state = (state + move * moved) % size
        first.append(probability * estimate)
        second.append(probability * estimate**2)
    # Factoring over one denominator is the quick way; `cancel` on the raw sums takes minutes at T = 4.
    mean, square = (sympy.factor(sympy.Add(*terms)) for terms in (first, second))
    return sympy.factor(square - mean**2)
