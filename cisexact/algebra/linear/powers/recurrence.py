"""This kernel finds the shortest recurrence of a sequence, and from it the n-th term in log n steps.

If the monic χ annihilates a sequence v, and x^h = Σ c_i x^i modulo χ, then v(2h) = Σ c_i c_j v(i + j). The c_i come
from repeated squaring (Fiduccia's method), and are only half as long as the result. Polynomials in x are lists of
coefficients from the constant up.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from operator import mul

from flint import fmpz, fmpz_poly

from cisexact.algebra.linear.powers.cleared import ClearedSystem, Integral, Scaling
from cisexact.algebra.linear.powers.factors import Factor, recurrence_order, reversed_characteristic
from cisexact.algebra.linear.powers.stepping import Stepping
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.numbers.polynomials import stripped
from cisexact.algebra.numbers.rational_function import polynomial_ring
from cisexact.progress import track

IntegralPolynomial = list[Integral]


@dataclass(frozen=True)
class GeneratingFunction:
    """The numerators are the coefficients of ``above / below``, where ``below[0]`` is 1."""

    above: IntegralPolynomial
    below: IntegralPolynomial
    scaling: Scaling

    def term(self, n: int) -> Exact:
        zero, degree = self.scaling.constant(0), len(self.below) - 1
        first = max(len(self.above) - degree, 0)  # The terms before this one are exceptions to the recurrence.
        if n < first + 2 * degree:
            return self.scaling.value(self._first_numerators(n + 1)[n], n)
        half, odd = divmod(n - first, 2)
        known = self._first_numerators(first + 2 * degree)[first + odd :]
        one = self.scaling.constant(1)
        monic, x, joined = (_joined(part, self.scaling) for part in (self.below[::-1], [zero, one], [one]))
        for bit in track(f"{half:b}", "Squarings"):
            joined = joined * joined * x ** int(bit) % monic
        power = _split(joined, self.scaling)
        if self.scaling.names:  # By symmetry, each pair i < j counts twice.
            halfway = [
                c * known[2 * i] + 2 * sum(map(mul, power[i + 1 :], known[2 * i + 1 :]), zero)
                for i, c in enumerate(track(power, "Products"))
            ]
        else:
            halfway = _product(power[::-1], known, 2 * len(power) - 1)[len(power) - 1 :]
        return self.scaling.value(sum(map(mul, power, halfway), zero), n)

    def terms(self, n: int) -> list[Exact]:
        return self.scaling.values(track(self._numerators(n + 1), "Steps", n + 1))

    def generating_function(self) -> tuple[list[Exact], list[Exact]]:
        scaling = self.scaling
        return scaling.values(self.above), Scaling(scaling.names, self.below[0], scaling.base).values(self.below)

    def _first_numerators(self, count: int) -> IntegralPolynomial:
        """By one long division, with the coefficients in reverse."""
        zero = self.scaling.constant(0)
        above = [*self.above, *[zero] * (count + len(self.below))][: count + len(self.below) - 1]
        quotient = _split(_joined(above[::-1], self.scaling) // _joined(self.below[::-1], self.scaling), self.scaling)
        return [zero] * (count - len(quotient)) + quotient[::-1]

    def _numerators(self, count: int) -> Iterator[Integral]:
        zero, weights = self.scaling.constant(0), [-value for value in self.below[1:]]
        recent: deque[Integral] = deque(maxlen=len(weights))
        for n in range(count):
            value = sum(map(mul, weights, recent), self.above[n] if n < len(self.above) else zero)
            recent.appendleft(value)
            yield value


def find_recurrence(system: ClearedSystem, factors: list[Factor]) -> GeneratingFunction:
    """The shortest recurrence. It is proved, not fitted: the product of ``factors`` annihilates the matrix."""
    degree, below = recurrence_order(factors), [system.scaling.constant(1)]
    for part, power in track(factors, "Components", len(factors)):
        factor = stripped(reversed_characteristic(system, part))
        for _ in range(power if len(factor) > 1 else 0):
            below = _product(below, factor, degree + 1)
    above = _product(list(track(Stepping(system).numerators(degree), "Steps", degree)), below, degree)
    return _rescaled(*_cancelled(above, below, system.scaling), system.scaling)


def graeffe(polynomial: IntegralPolynomial) -> IntegralPolynomial:
    """The R with R(x²) = Q(x) Q(-x), whose roots are the squares of those of Q."""
    mirrored = [-value if i % 2 else value for i, value in enumerate(polynomial)]
    return _product(polynomial, mirrored, 2 * len(polynomial))[::2]


def _cancelled(
    above: IntegralPolynomial, below: IntegralPolynomial, scaling: Scaling
) -> tuple[IntegralPolynomial, IntegralPolynomial]:
    first, second = _joined(above, scaling), _joined(below, scaling)
    common = first.gcd(second)
    above, below = _split(first // common, scaling), _split(second // common, scaling)
    sign = below[0]  # a divisor of 1
    return [sign * value for value in above], [sign * value for value in below]


def _rescaled(above: IntegralPolynomial, below: IntegralPolynomial, scaling: Scaling) -> GeneratingFunction:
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


def _joined(polynomial: IntegralPolynomial, scaling: Scaling) -> Integral:
    """One FLINT polynomial, whose first variable is x."""
    if not scaling.names:
        return fmpz_poly(polynomial)
    monomials = {(i, *powers): number for i, value in enumerate(polynomial) for powers, number in value.terms()}
    return polynomial_ring(len(scaling.names) + 1).from_dict(monomials)


def _split(polynomial: Integral, scaling: Scaling) -> IntegralPolynomial:
    if not scaling.names:
        return list(polynomial.coeffs())
    coefficients: list[dict[tuple[int, ...], fmpz]] = [{} for _ in range(polynomial.degrees()[0] + 1)]
    for powers, number in polynomial.terms():
        coefficients[powers[0]][powers[1:]] = number
    return [polynomial_ring(len(scaling.names)).from_dict(monomials) for monomials in coefficients]


def _product(first: IntegralPolynomial, second: IntegralPolynomial, length: int) -> IntegralPolynomial:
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
