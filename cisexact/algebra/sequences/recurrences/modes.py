"""This module finds the closed form of a sequence that obeys a linear recurrence, exactly or in balls.

The term u(n) is the sum of the residues of x^n N(x)/χ(x). The residue at a root α is a polynomial in n times α^n, and
its coefficients are the same polynomials in α for all the roots of one irreducible factor. `modes` finds those
polynomials, which is slow for large factors. `shares` finds only their values at each root, which is all that a size or
a sign needs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import accumulate
from typing import NamedTuple, TypeVar

from flint import acb, acb_poly, arb, arb_poly, fmpq, fmpq_mat, fmpq_poly

from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, as_number
from cisexact.algebra.numbers.polynomials import Coefficients, Irreducible, Polynomial, inverse_modulo, polynomial
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import complex_roots, precisions
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent
from cisexact.progress import track

_LEAST_LIFTED = 8  # Below this degree the inverse is as quick.
_STOP_EVERY = 8

Value = TypeVar("Value", Polynomial, acb)
Function = TypeVar("Function", Polynomial, acb_poly)


@dataclass(frozen=True)
class Mode:
    """Σ over the roots α of ``factor``, and over j, of ``coefficients[j](α) · n^j · α^n``.

    Each coefficient is a polynomial of lower degree than the factor, and the last is not zero.
    """

    factor: Irreducible
    coefficients: tuple[Coefficients, ...]

    @property
    def degree(self) -> int:
        return len(self.factor) - 1

    @property
    def base(self) -> Exact:
        """The root of a linear factor."""
        return -self.factor[0]

    def values(self) -> list[Exact]:
        return [value for part in (self.factor, *self.coefficients) for value in part]


class Share(NamedTuple):
    """The real part of Σ ``weights[j] · n^j · root^n``, for the root at ``place`` in `complex_roots` of the factor.

    A root above the real axis has twice its own weights, and stands for its conjugate too.
    """

    factor: Irreducible
    place: int
    root: acb
    weights: tuple[acb, ...]


def modes(sequence: Recurrent) -> tuple[Mode, ...]:
    """Their sum is the sequence from its ``valid_from`` on."""
    return tuple(mode(sequence, factor) for factor, _ in track(sequence.factors, "Partial fractions"))


@lru_cache(maxsize=256)
def mode(sequence: Recurrent, factor: Irreducible) -> Mode:
    if factor in sequence.owners:
        return mode(sequence.owners[factor], factor)
    numeric, power = sequence.is_numeric, sequence.powers[factor]
    modulus = polynomial(factor, numeric=numeric)
    top, bottom = (polynomial(part, numeric=numeric) for part in (sequence.numerator, sequence.annihilator))
    above, below = ([one % modulus for one in part] for part in _taylor(top, bottom, power))
    reciprocal = polynomial([-value / factor[0] for value in factor[1:]], numeric=numeric)
    weights = _weights(above, below, _dividing(below[0], modulus), reciprocal, lambda value: value % modulus)
    return Mode(factor, tuple(tuple(weight.coeffs()) for weight in weights))


@lru_cache(maxsize=1024)
def shares(sequence: Recurrent, bits: int) -> tuple[Share, ...]:
    """For a sequence of numbers. Each root, and the last of its weights, is good to ``bits`` bits."""
    return tuple(one for factor, _ in track(sequence.factors, "Roots") for one in _shares(sequence, factor, bits))


def ball_at(sequence: Recurrent, n: int, bits: int) -> arb:
    """A ball around the n-th term. Each root's share is good to about ``bits`` bits; their sum may cancel."""
    share = fmpq(1, 2**bits)
    bits += 32 * (n.bit_length() // 16 + 1)  # A complex power loses up to 1.5 bits for each squaring.
    with working_precision(bits):
        if (value := sequence.constant) is not None or n < sequence.valid_from:
            return as_ball(sequence.at(n) if value is None else value)
        found = arb(0)
        for root, weight, rest in _real_parts(sequence, bits):
            if rest is not None and (error := rest[0](n) * rest[1] ** n) < share * abs(found):
                return found + arb(0, error.abs_upper())
            found += (weight(n) * root**n).real
        return found


def root_radius(factors: Sequence[Irreducible], bits: int) -> arb:
    """The largest modulus of a root, or 0."""
    return reduce(arb.max, (_radius(factor, bits) for factor in factors), arb(0))


def as_ball(value: Exact) -> arb:
    """A number, at the working precision."""
    return arb(as_number(value))


@lru_cache(maxsize=1024)
def _radius(factor: Irreducible, bits: int) -> arb:
    with working_precision(bits):
        return reduce(arb.max, map(abs, complex_roots(factor, bits)))


@lru_cache(maxsize=64)
def _real_parts(sequence: Recurrent, bits: int) -> list[tuple[acb, acb_poly, tuple[arb_poly, arb] | None]]:
    """The roots, largest first, with their weights.

    Some come with sizes and a radius that bound their own share and all later ones, so that the sum can stop there.
    """
    found: list[tuple[acb, acb_poly, tuple[arb_poly, arb] | None]] = []
    with working_precision(bits):
        rising = sorted(shares(sequence, bits), key=lambda one: one.root.abs_upper())
        sizes = arb_poly([])
        for count, one in enumerate(rising, 1):
            weight = acb_poly(list(one.weights))
            sizes += arb_poly([value.abs_upper() for value in weight.coeffs()])
            found.append((one.root, weight, None if count % _STOP_EVERY else (sizes, one.root.abs_upper())))
    return found[::-1]


def _shares(sequence: Recurrent, factor: Irreducible, bits: int) -> list[Share]:
    # The first balls are disjoint and come in mirrored pairs, so those of non-real roots are clear of the real axis.
    sides = {place: root.imag for place, root in enumerate(complex_roots(factor, 0))}
    pending = {place: 1 if side.is_zero() else 2 for place, side in sides.items() if not side < 0}
    assert sum(pending.values()) == len(factor) - 1
    found = []
    for working in precisions(1 << bits.bit_length()):  # The last weight is not 0, so this ends.
        with working_precision(working):
            rounded, roots = (
                _taylor(*_rounded(sequence, working), sequence.powers[factor]),
                complex_roots(factor, working),
            )
            for place, count in list(pending.items()):
                above, below = ([one(roots[place]) for one in part] for part in rounded)
                weights = _weights(above, below, (1 / below[0]).__mul__, 1 / roots[place], lambda value: value)
                if weights[-1].rel_accuracy_bits() >= bits and all(weight.is_finite() for weight in weights):
                    found.append(Share(factor, place, roots[place], tuple(weight * count for weight in weights)))
                    del pending[place]
                elif working < sequence.order:  # With so few bits the others would fail too.
                    break
        if not pending:
            break
    return sorted(found, key=lambda one: one.place)


@lru_cache(maxsize=8)
def _rounded(sequence: Recurrent, bits: int) -> tuple[acb_poly, acb_poly]:
    with working_precision(bits):
        return acb_poly(list(map(as_number, sequence.numerator))), acb_poly(list(map(as_number, sequence.annihilator)))


def _taylor(numerator: Function, annihilator: Function, power: int) -> tuple[list[Function], list[Function]]:
    """At a root of multiplicity m, the first m Taylor coefficients of N(x + h) and of χ(x + h)/h^m."""
    above, below = [numerator], [annihilator]
    for found, count in ((above, power), (below, 2 * power)):
        for i in range(1, count):
            found.append(found[-1].derivative() * fmpq(1, i))
    return above, below[power:]


def _dividing(divisor: Polynomial, modulus: Polynomial) -> Callable[[Polynomial], Polynomial]:
    """Division modulo a polynomial. A weight is often far shorter than the inverse, and Dixon's lifting stops early."""
    size = modulus.degree()
    if not (isinstance(divisor, fmpq_poly) and isinstance(modulus, fmpq_poly) and size >= _LEAST_LIFTED):
        inverse = inverse_modulo(divisor, modulus)
        return lambda value: value * inverse % modulus
    multiples = accumulate(range(1, size), lambda one, _: one.left_shift(1) % modulus, initial=divisor)
    matrix = fmpq_mat([[one[i] for i in range(size)] for one in multiples]).transpose()

    def divided(value: Polynomial) -> Polynomial:
        column = fmpq_mat(size, 1, [*value.coeffs(), *[ZERO] * size][:size])
        return polynomial(matrix.solve(column, algorithm="dixon").entries())

    return divided


def _weights(
    above: list[Value],
    below: list[Value],
    divided: Callable[[Value], Value],
    reciprocal: Value,
    lowered: Callable[[Value], Value],
) -> list[Value]:
    """The coefficient of 1/h in (α + h)^n · above(h) / (h^m below(h)), over α^n and by powers of n.

    ``divided`` divides by below[0], ``reciprocal`` is 1/α, and ``lowered`` reduces a product.
    """
    series: list[Value] = []
    for value in above:
        for earlier, weight in zip(reversed(series), below[1:], strict=False):
            value = value - earlier * weight
        series.append(divided(lowered(value)))
    # (α + h)^n = α^n Σ binomial(n, j) (h/α)^j
    weights = [reciprocal * ZERO] * len(series)
    power, binomial = weights[0] + ONE, fmpq_poly([1])
    for j, value in enumerate(reversed(series)):
        weight = lowered(value * power)
        for k, number in enumerate(binomial.coeffs()):
            weights[k] = weights[k] + weight * number
        power, binomial = lowered(power * reciprocal), binomial * fmpq_poly([-j, 1]) / (j + 1)
    return weights
