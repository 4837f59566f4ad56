"""Formulas for a model in numbers: whole, or as the dominant terms and a bound on the rest."""

from collections.abc import Iterable
from functools import reduce
from math import lcm
from typing import NamedTuple

from flint import arb, fmpq

from cisexact.algebra.balls.enclosure import as_number
from cisexact.algebra.expressions.tree import Call, Name, Node, Power
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, bit_size
from cisexact.algebra.numbers.polynomials import Coefficients, Irreducible, rational_polynomial
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import ends, precisions, real_balls, value_at
from cisexact.algebra.printing.trees import (
    added,
    calls,
    decimal,
    multiplied,
    number,
    polynomial_in,
    raised,
    root_sum,
    size,
)
from cisexact.algebra.sequences.dominance import term_radius
from cisexact.algebra.sequences.parts import MAIN, Parts, multiplied_out, symbols_of
from cisexact.algebra.sequences.recurrences.modes import Mode, Share, mode, radius, shares
from cisexact.algebra.sequences.recurrences.recurrent import NOTHING, Recurrent
from cisexact.analysis.horizon.readable.classes import ROOT, families
from cisexact.analysis.horizon.readable.shapes import INDEX

BITS = 128

_MOST_KEPT = 4


class Dominant(NamedTuple):
    """The terms of some real roots of ``main``, largest first. The rest is O(rate^T), or nothing if that is None."""

    main: Recurrent
    kept: list[Share]
    rate: fmpq | None


def whole(parts: Parts) -> Node:
    """Every term, by growth. A product of sums over roots stays a product."""
    symbols = {one for key, value in parts.items() for one in (value, *symbols_of(key)) if isinstance(one, Recurrent)}
    family = families({factor for one in symbols for factor, _ in one.factors})

    def terms(sequence: Recurrent) -> Node:
        factors = sorted((factor for factor, _ in sequence.factors), key=lambda f: ends(radius([f], 64)), reverse=True)
        sums: dict[Irreducible, list[Node]] = {}
        for factor in factors:
            head, scale = family.get(factor, (factor, ONE))
            sums.setdefault(head, []).append(mode_term(mode(sequence, factor), scale))
        return added(summed(head, added(bodies)) for head, bodies in sums.items())

    def product(key: Iterable[tuple[object, int]]) -> list[Node]:
        return [raised(terms(one), power) for one, power in key if isinstance(one, Recurrent)]

    ordered = sorted(parts.items(), key=lambda pair: len(symbols_of(pair[0])))
    return added(multiplied([terms(value), *product(key)]) for key, value in ordered)


def mode_term(one: Mode, scale: Exact = ONE) -> Node:
    """The term of a rational root, or that of each irrational one, which is ``scale`` times the name ROOT."""
    if one.degree == 1:
        weights = [number(as_number(part[0] if part else ZERO)) for part in one.coefficients]
        return multiplied([polynomial_in(INDEX, weights), raised(number(as_number(one.base)), Name(INDEX))])
    weights = [in_root([x * scale**i for i, x in enumerate(part)], ROOT) for part in one.coefficients]
    base = multiplied([number(as_number(scale)), Name(ROOT)])
    return multiplied([polynomial_in(INDEX, weights), raised(base, Name(INDEX))])


def summed(factor: Irreducible, body: Node) -> Node:
    return body if len(factor) == 2 else root_sum(characteristic(factor), ROOT, body)


def characteristic(factor: Irreducible) -> Node:
    """With whole coefficients, or monic if that is shorter."""
    choices = (list(map(fmpq, rational_polynomial(factor).numer().coeffs())), list(map(as_number, factor)))
    return min((polynomial_in(ROOT, map(number, one)) for one in choices), key=size)


def in_root(coefficients: Iterable[Exact], root: str) -> Node:
    """A polynomial, over one denominator if that is shorter."""
    values = list(map(as_number, coefficients))
    common = lcm(*(int(value.q) for value in values))
    sign = -1 if values and values[-1] < 0 else 1
    choices = (
        multiplied([polynomial_in(root, (number(x * sign * d) for x in values))], [number(sign * d)])
        for d in (1, common)
    )
    return min(choices, key=size)


def dominant(parts: Parts, modulus: int) -> Dominant | None:
    """The largest root and the next few that do not fade. None if no one real root is the largest."""
    with working_precision(BITS):
        main = parts.get(MAIN, NOTHING)
        ranked = sorted(shares(main, BITS), key=lambda one: ends(abs(one.root))[1], reverse=True)
        products = {key: term_radius(key, value, BITS) for key, value in parts.items() if key != MAIN}
        for key, bound in products.items():
            if not bound.is_zero() and not (ranked and bound < abs(ranked[0].root)):
                return dominant(multiplied_out(parts, key), modulus)
        lasting = [one for one in ranked[1:_MOST_KEPT] if not abs(one.root) < 1]
        for count in range(len(lasting) + bool(ranked), 0, -1):
            kept, others = ranked[:count], [*(abs(one.root) for one in ranked[count:]), *products.values()]
            rest = reduce(arb.max, others, arb(0))
            if all(one.root.imag.is_zero() and rest < abs(one.root) for one in kept):
                rate = None if rest.is_zero() else _rate(rest.upper().root(modulus), abs(kept[-1].root).root(modulus))
                return Dominant(main, kept, rate)
    return None


def _rate(rest: arb, kept: arb) -> fmpq:
    """A short decimal strictly above ``rest``, so that it absorbs any power of T, and if it can be, below ``kept``."""
    top, unit = ends(rest)[1], fmpq(1)
    while top < 100 * unit:
        unit /= 10
    for _ in range(30):
        if (rate := ((top / unit).floor() + 1) * unit) < ends(kept)[0] and (rate < 1 or top >= 1):
            break
        unit /= 10
    return rate


def order_of(rate: fmpq) -> Node:
    """O(rate^T), for a rate that is a decimal."""
    return Call("O", (Power(decimal(decimal_text(rate, bit_size(rate), "up")), Name("T")),))


def has_sum(node: Node) -> bool:
    return bool(calls(node, "RootSum"))


def root_bounds(coefficients: Coefficients, root: Algebraic) -> tuple[fmpq, fmpq]:
    """Close bounds on a polynomial of lower degree at the root, which is 0 only if the polynomial is."""
    if len(coefficients) < 2:
        return (as_number(coefficients[0] if coefficients else ZERO),) * 2
    for bits in precisions(BITS):
        with working_precision(bits):
            if (
                ball := value_at(coefficients, real_balls(root.minimal, bits)[root.index]).real
            ).rel_accuracy_bits() > 80:
                break
    return ends(ball)
