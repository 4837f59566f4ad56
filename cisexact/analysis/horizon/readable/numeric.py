"""This module writes formulas for a model with no free parameter: whole, or as dominant terms with a bounded rest."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from flint import arb, fmpq, fmpz

from cisexact.algebra.expressions.tree import Call, Identifier, Node, Power
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, as_number, bit_size, common_denominator
from cisexact.algebra.numbers.polynomials import Coefficients, Irreducible, rational_polynomial
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import ends, polynomial_at, precisions, real_balls
from cisexact.algebra.printing.trees import (
    added,
    decimal,
    is_negative,
    multiplied,
    negated,
    number,
    polynomial_in,
    raised,
    root_sum,
    size,
)
from cisexact.algebra.sequences.dominance import term_radius
from cisexact.algebra.sequences.parts import MAIN, Parts, multiplied_out
from cisexact.algebra.sequences.recurrences.modes import Mode, Share, mode, root_radius, shares
from cisexact.algebra.sequences.recurrences.recurrent import NOTHING, Recurrent
from cisexact.analysis.horizon.readable.classes import Class, families
from cisexact.analysis.horizon.readable.form import LESS_SQUARE, Defined, ExactForms, Readable, ResidueCase
from cisexact.analysis.horizon.readable.residues import INDEX, ROOT

BITS = 128

_MOST_KEPT = 4


class Kept(NamedTuple):
    """The terms of some real roots of ``main``, largest first. The rest is O(rate^T), or nothing if that is None."""

    main: Recurrent
    kept: list[Share]
    rate: fmpq | None


class TermWriter:
    """Writes every term of a sequence, and keeps the names that it gives."""

    def __init__(self) -> None:
        self._definitions: dict[object, tuple[str, Defined]] = {}

    def finished(self, cases: list[ResidueCase], taken: frozenset[str]) -> Readable:
        found = Readable(tuple(one for _, one in self._definitions.values()), tuple(cases), taken)
        return found.lettered([(stem, "") for stem, _ in self._definitions.values()])

    def define(self, stem: str, key: object, definition: Defined) -> Node:
        """The name of whatever has this key. ``stem`` is the letter that it would like."""
        numbered = definition._replace(name=Identifier(f"#{len(self._definitions)}"))
        return self._definitions.setdefault(key, (stem, numbered))[1].name

    def case(self, moments: ExactForms, horizons: Class) -> ResidueCase:
        mean = self.whole(horizons.of(moments.mean).recurrent()) if moments.mean.is_exact else None
        if moments.is_one_sum:
            return ResidueCase(horizons, mean, self.whole(horizons.of(moments.variance).recurrent()))
        return ResidueCase(horizons, mean, added([self.whole(horizons.of(moments.second).recurrent()), LESS_SQUARE]))

    def whole(self, sequence: Recurrent) -> Node:
        """By growth. Factors whose roots differ by a multiple, as by a discount, share one sum over roots."""
        factors = sorted(
            (factor for factor, _ in sequence.factors), key=lambda f: ends(root_radius([f], 64)), reverse=True
        )
        family, sums = families(factors), dict[Irreducible, list[Node]]()
        for factor in factors:
            head, scale = family.get(factor, (factor, ONE))
            sums.setdefault(head, []).append(mode_term(mode(sequence, factor), scale))
        return added(self.summed(head, added(bodies)) for head, bodies in sums.items())

    def summed(self, factor: Irreducible, body: Node) -> Node:
        if len(factor) == 2:
            return body
        return root_sum(self.define("χ", factor, Defined(body, characteristic(factor))), ROOT, body)


def mode_term(one: Mode, scale: Exact = ONE) -> Node:
    """The term of a rational root, or that of each irrational one, which is ``scale`` times the name ROOT."""
    weights = [in_root([x * scale**i for i, x in enumerate(part)], ROOT) for part in one.coefficients]
    base = number(as_number(one.base)) if one.degree == 1 else multiplied([number(as_number(scale)), Identifier(ROOT)])
    return term(weights, base)


def term(weights: list[Node], base: Node) -> Node:
    """(Σ weights[j] k^j) · base^k, with a leading minus sign outside the parentheses."""
    if is_negative(weights[-1]):
        return negated(term(list(map(negated, weights)), base))
    return multiplied([polynomial_in(INDEX, weights), raised(base, Identifier(INDEX))])


def characteristic(factor: Irreducible) -> Node:
    """With whole coefficients, or monic if that is shorter."""
    choices = (list(map(fmpq, rational_polynomial(factor).numer().coeffs())), list(map(as_number, factor)))
    return min((polynomial_in(ROOT, map(number, one)) for one in choices), key=size)


def in_root(coefficients: Iterable[Exact], root: str) -> Node:
    """A polynomial, over one denominator if that is shorter."""
    values = list(map(as_number, coefficients))
    common = common_denominator(values)
    sign = -1 if values and values[-1] < 0 else 1
    lengths, whole = [int(x.q.bit_length()) for x in values if x], int(common.bit_length())
    scale = common * sign if 2 * sum(lengths) >= (len(lengths) + 1) * whole else fmpz(sign)
    return multiplied([polynomial_in(root, (number(x * scale) for x in values))], [number(fmpq(scale))])


def dominant(parts: Parts, modulus: int) -> Kept | None:
    """The largest root and the next few that do not fade. None if no one real root is the largest."""
    with working_precision(BITS):
        main = parts.get(MAIN, NOTHING)
        ranked = sorted(shares(main, BITS), key=lambda one: ends(abs(one.root))[1], reverse=True)
        products = {key: term_radius(key, value, BITS) for key, value in parts.items() if key != MAIN}
        for key, bound in products.items():
            if not bound.is_zero() and not (ranked and bound < abs(ranked[0].root)):
                return dominant(multiplied_out(parts, key), modulus)
        undamped = [one for one in ranked[1:_MOST_KEPT] if not abs(one.root) < 1]
        for count in range(len(undamped) + bool(ranked), 0, -1):
            kept, others = ranked[:count], [*(abs(one.root) for one in ranked[count:]), *products.values()]
            rest = reduce(arb.max, others, arb(0))
            if all(one.root.imag.is_zero() and rest < abs(one.root) for one in kept):
                rate = None if rest.is_zero() else _rate(rest.upper().root(modulus), abs(kept[-1].root).root(modulus))
                return Kept(main, kept, rate)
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
    return Call("O", (Power(decimal(decimal_text(rate, bit_size(rate), "up")), Identifier("T")),))


def root_bounds(coefficients: Coefficients, root: Algebraic) -> tuple[fmpq, fmpq]:
    """Close bounds on a polynomial of lower degree at the root, which is 0 only if the polynomial is."""
    if len(coefficients) < 2:
        return (as_number(coefficients[0] if coefficients else ZERO),) * 2
    for bits in precisions(BITS):
        with working_precision(bits):
            if (
                ball := polynomial_at(coefficients, real_balls(root.minimal, bits)[root.index]).real
            ).rel_accuracy_bits() > 80:
                break
    return ends(ball)
