"""The closed form of a sequence with a rational generating function.

Let χ be the sequence's minimal polynomial, so that Σ u(n) x^(-n-1) = N(x)/χ(x). Then u(n) is the sum of the residues of
x^n N/χ. The residue at a root α is a polynomial in n times α^n, and it is the same polynomial in α for all the roots of
one irreducible factor. So no root is ever computed. The root 0 adds to the first terms only.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from flint import fmpq, fmpq_poly

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.linear.powers import generating_function
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, total
from cisexact.algebra.numbers.polynomials import (
    Coefficients,
    inverse_modulo,
    is_numeric,
    monic_factors,
    polynomial,
    power_modulo,
    power_sums,
    stripped,
)
from cisexact.progress import track


@dataclass(frozen=True)
class Mode:
    """Σ over the roots α of ``factor``, and over j, of ``coefficients[j](α) · n^j · α^n``.

    ``factor`` is monic and irreducible. Each coefficient is a polynomial of lower degree, and the last is not zero.
    """

    factor: Coefficients
    coefficients: tuple[Coefficients, ...]

    @property
    def degree(self) -> int:
        return len(self.factor) - 1

    @property
    def base(self) -> Exact:
        """The root of a linear factor."""
        return -self.factor[0]

    def at(self, n: int) -> Exact:
        numeric = is_numeric(self.values())
        modulus = polynomial(self.factor, numeric=numeric)
        weight = polynomial((), numeric=numeric)
        for j, coefficient in enumerate(self.coefficients):
            weight = weight + polynomial(coefficient, numeric=numeric) * fmpq(n**j)
        value = weight * power_modulo(polynomial((ZERO, ONE), numeric=numeric), n, modulus) % modulus
        return total(a * b for a, b in zip(value.coeffs(), power_sums(self.factor, self.degree), strict=False))

    def values(self) -> list[Exact]:
        return [value for part in (self.factor, *self.coefficients) for value in part]


@dataclass(frozen=True)
class ClosedForm:
    """A sum of modes with distinct factors. It gives the sequence for every n ≥ ``valid_from``."""

    modes: tuple[Mode, ...]
    valid_from: int = 0

    def at(self, n: int) -> Exact:
        return total(mode.at(n) for mode in self.modes)

    def __add__(self, other: ClosedForm) -> ClosedForm:
        return ClosedForm(_merged((*self.modes, *other.modes)), max(self.valid_from, other.valid_from))

    def __sub__(self, other: ClosedForm) -> ClosedForm:
        return self + other.times(Mode((-ONE, ONE), ((-ONE,),)))

    def times(self, linear: Mode) -> ClosedForm:
        """The product with a mode whose factor is linear. That scales the roots, so the factors stay irreducible."""
        return ClosedForm(tuple(_product(mode, linear) for mode in self.modes), self.valid_from)


def closed_form(system: LinearSystem) -> ClosedForm:
    return from_generating_function(*generating_function(system))


def from_generating_function(above: Sequence[Exact], below: Sequence[Exact]) -> ClosedForm:
    """The closed form of the coefficients of ``above / below``, which are coprime, with ``below[0]`` equal to 1."""
    numeric = is_numeric([*above, *below])
    order = max(len(above), len(below) - 1)
    top = polynomial([ZERO] * (order - len(above)) + list(above[::-1]), numeric=numeric)
    minimal = polynomial([ZERO] * (order + 1 - len(below)) + list(below[::-1]), numeric=numeric)
    factors = sorted(monic_factors(below[::-1]), key=lambda pair: len(pair[0]))
    modes = (_residue(top, minimal, *pair, numeric) for pair in track(factors, "Partial fractions", len(factors)))
    return ClosedForm(tuple(modes), order + 1 - len(below))


def _residue(top: Any, minimal: Any, factor: Coefficients, multiplicity: int, numeric: bool) -> Mode:
    """With x = α + h: the coefficient of 1/h in (α + h)^n · top / minimal, in arithmetic modulo ``factor``."""
    modulus = polynomial(factor, numeric=numeric)
    above, below = _taylor(top, multiplicity, modulus), _taylor(minimal, 2 * multiplicity, modulus)[multiplicity:]
    scale = inverse_modulo(below[0], modulus)
    series: list[Any] = []
    for value in above:
        for earlier, weight in zip(reversed(series), below[1:], strict=False):
            value = value - earlier * weight
        series.append(value % modulus * scale % modulus)
    # (α + h)^n = α^n Σ binomial(n, j) (h/α)^j
    reciprocal = polynomial([-value / factor[0] for value in factor[1:]], numeric=numeric)
    power, binomial = polynomial((ONE,), numeric=numeric), fmpq_poly([1])
    coefficients = [modulus * ZERO] * multiplicity
    for j, value in enumerate(reversed(series)):
        weight = value * power % modulus
        for k, number in enumerate(binomial.coeffs()):
            coefficients[k] = coefficients[k] + weight * number
        power, binomial = power * reciprocal % modulus, binomial * fmpq_poly([-j, 1]) / (j + 1)
    return Mode(factor, tuple(tuple(value.coeffs()) for value in coefficients))


def _taylor(value: Any, count: int, modulus: Any) -> list[Any]:
    found = []
    for i in range(1, count + 1):
        found.append(value % modulus)
        value = value.derivative() * fmpq(1, i)
    return found


def _product(mode: Mode, linear: Mode) -> Mode:
    base, numeric = linear.base, is_numeric(mode.values() + linear.values())
    sums = [polynomial((), numeric=numeric)] * (len(mode.coefficients) + len(linear.coefficients) - 1)
    for j, coefficient in enumerate(mode.coefficients):
        rescaled = polynomial([value / base**i for i, value in enumerate(coefficient)], numeric=numeric)
        for k, weight in enumerate(linear.coefficients):
            sums[j + k] = sums[j + k] + rescaled * (weight[0] if weight else ZERO)
    factor = tuple(value * base ** (mode.degree - i) for i, value in enumerate(mode.factor))
    return Mode(factor, tuple(tuple(value.coeffs()) for value in sums))


def _merged(modes: Iterable[Mode]) -> tuple[Mode, ...]:
    sums: dict[Coefficients, list[Coefficients]] = {}
    for mode in modes:
        pairs = zip_longest(sums.get(mode.factor, ()), mode.coefficients, fillvalue=())
        sums[mode.factor] = [tuple(stripped([a + b for a, b in zip_longest(*pair, fillvalue=ZERO)])) for pair in pairs]
    return tuple(Mode(factor, kept) for factor, parts in sums.items() if (kept := tuple(stripped(parts))))
