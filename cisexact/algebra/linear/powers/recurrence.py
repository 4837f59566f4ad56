"""The shortest recurrence of a sequence, and its n-th term in log n steps.

The numerators have the generating function P/Q. Multiplying both by Q(-x) makes the denominator even, so half of the
numerator decides coefficient n, and n is halved (the method of Bostan and Mori). This is the transpose of x^n modulo
the annihilating polynomial, and needs no division. Polynomials in x are lists of coefficients from the constant up.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from operator import mul

from flint import fmpz, fmpz_poly

from cisexact.algebra.linear.powers.cleared import ClearedSystem, Integral, Scaling
from cisexact.algebra.linear.powers.factors import Factor, order, reversed_characteristic
from cisexact.algebra.linear.powers.stepping import Stepping
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.numbers.polynomials import stripped
from cisexact.algebra.numbers.rational_function import polynomial_ring
from cisexact.progress import track

Polynomial = list[Integral]


@dataclass(frozen=True)
class GeneratingFunction:
    """The numerators are the coefficients of ``above / below``, where ``below[0]`` is 1."""

    above: Polynomial
    below: Polynomial
    scaling: Scaling

    def term(self, n: int) -> Exact:
        above, below = self.above[: n + 1], self.below[: n + 1]
        for shift in track(range(n.bit_length()), "Halvings", n.bit_length()):
            index = n >> shift
            length = index // 2 + 1  # later coefficients can no longer matter
            even, odd = below[::2], below[1::2]
            if index % 2:
                above = _difference(_product(above[1::2], even, length), _product(above[::2], odd, length))
            else:
                above = _difference(_product(above[::2], even, length), _product(above[1::2], odd, length - 1), 1)
            below = graeffe(below, length)
        return self.scaling.value(above[0] if above else self.scaling.constant(0), n)

    def terms(self, n: int) -> list[Exact]:
        return self.scaling.values(track(self._numerators(n + 1), "Steps", n + 1))

    def generating_function(self) -> tuple[list[Exact], list[Exact]]:
        scaling = self.scaling
        return scaling.values(self.above), Scaling(scaling.names, self.below[0], scaling.base).values(self.below)

    def _numerators(self, count: int) -> Iterator[Integral]:
        zero, weights = self.scaling.constant(0), [-value for value in self.below[1:]]
        recent: deque[Integral] = deque(maxlen=len(weights))
        for n in range(count):
            value = sum(map(mul, weights, recent), self.above[n] if n < len(self.above) else zero)
            recent.appendleft(value)
            yield value


def find_recurrence(system: ClearedSystem, factors: list[Factor]) -> GeneratingFunction:
    """The shortest recurrence. It is proved, not fitted: the product of ``factors`` annihilates the matrix."""
    degree, below = order(factors), [system.scaling.constant(1)]
    for part, power in track(factors, "Components", len(factors)):
        factor = stripped(reversed_characteristic(system, part))
        for _ in range(power if len(factor) > 1 else 0):
            below = _product(below, factor, degree + 1)
    above = _product(list(track(Stepping(system).numerators(degree), "Steps", degree)), below, degree)
    return _rescaled(*_cancelled(above, below, system.scaling), system.scaling)


def graeffe(polynomial: Polynomial, length: int) -> Polynomial:
    """The first coefficients of the R with R(x²) = Q(x) Q(-x), whose roots are the squares of those of Q."""
    even, odd = polynomial[::2], polynomial[1::2]
    return _difference(_product(even, even, length), _product(odd, odd, length - 1), 1)


def _cancelled(above: Polynomial, below: Polynomial, scaling: Scaling) -> tuple[Polynomial, Polynomial]:
    first, second = _joined(above, scaling), _joined(below, scaling)
    common = first.gcd(second)
    above, below = _split(first // common, scaling), _split(second // common, scaling)
    sign = below[0]  # a divisor of 1
    return [sign * value for value in above], [sign * value for value in below]


def _rescaled(above: Polynomial, below: Polynomial, scaling: Scaling) -> GeneratingFunction:
    """Takes out of the base what only the cancelled roots needed, so that a sequence of small terms has base 1."""
    base, power = scaling.constant(1), scaling.constant(1)
    for i, value in enumerate(below[1:], 1):
        power = power * scaling.base
        missing = power // power.gcd(value * base**i)
        base = scaling.base.gcd(base * missing)
        if base == scaling.base:
            return GeneratingFunction(above, below, scaling)
    spare, top = scaling.base // base, max(len(above) - 1, 0)
    return GeneratingFunction(
        [value * spare ** (top - i) for i, value in enumerate(above)],
        [value // spare**i for i, value in enumerate(below)],
        Scaling(scaling.names, scaling.divisor * spare**top, base),
    )


def _joined(polynomial: Polynomial, scaling: Scaling) -> Integral:
    """One FLINT polynomial, whose first variable is x."""
    if not scaling.names:
        return fmpz_poly(polynomial)
    monomials = {(i, *powers): number for i, value in enumerate(polynomial) for powers, number in value.terms()}
    return polynomial_ring(len(scaling.names) + 1).from_dict(monomials)


def _split(polynomial: Integral, scaling: Scaling) -> Polynomial:
    if not scaling.names:
        return list(polynomial.coeffs())
    coefficients: list[dict[tuple[int, ...], fmpz]] = [{} for _ in range(polynomial.degrees()[0] + 1)]
    for powers, number in polynomial.terms():
        coefficients[powers[0]][powers[1:]] = number
    return [polynomial_ring(len(scaling.names)).from_dict(monomials) for monomials in coefficients]


def _product(first: Polynomial, second: Polynomial, length: int) -> Polynomial:
    """The product modulo x^length."""
    length = min(length, len(first) + len(second) - 1)
    if not first or not second or length <= 0:
        return []
    if isinstance(first[0], fmpz):
        left = fmpz_poly(first[:length])
        return list(left.mul_low(left if second is first else fmpz_poly(second[:length]), length).coeffs())
    product = [first[0] * 0] * length
    for i, left in enumerate(first[:length]):
        for j, right in enumerate(second[: length - i]):
            product[i + j] = product[i + j] + left * right
    return product


def _difference(first: Polynomial, second: Polynomial, shift: int = 0) -> Polynomial:
    """``first - x^shift · second``."""
    if not second:
        return first
    zero = second[0] * 0
    return stripped([a - b for a, b in zip_longest(first, [zero] * shift + second, fillvalue=zero)])
