"""A real algebraic number is held exactly, as its minimal polynomial and its place among the real roots."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import total_ordering
from numbers import Rational
from typing import TYPE_CHECKING, cast

from flint import arb, fmpq, fmpq_poly, fmpz

from cisexact import budget
from cisexact.algebra.numbers.decimals import decimal_text
from cisexact.algebra.numbers.exact import Exact, to_exact
from cisexact.algebra.numbers.polynomials import (
    Coefficients,
    monic_factors,
    polynomial,
    rational_polynomial,
    unknown_power,
)
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import ends, images, polynomial_at, precisions, products, real_balls

if TYPE_CHECKING:
    import sympy


_SMALL_PRIMES = [p for p in range(2, 1000) if fmpz(p).is_prime()]


@total_ordering
@dataclass(frozen=True, eq=False, repr=False)
class Algebraic:
    """A real algebraic number, such as a growth rate or the end of a region.

    It compares exactly with others of its kind and with fractions, and has products, quotients, powers and roots.

    Parameters
    ----------
    minimal : tuple of flint.fmpq
        The coefficients of its monic irreducible polynomial, from the constant up.
    index : int
        How many real roots of that polynomial lie below it.

    Examples
    --------
    >>> import cisexact as cx
    >>> root = cx.Algebraic.of(2).root(2)
    >>> root, root.decimal(6), root**2 == 2
    (sqrt(2), '1.41421', True)
    """

    minimal: Coefficients
    index: int = 0

    @classmethod
    def of(cls, value: Algebraic | fmpq | int) -> Algebraic:
        """An integer or a fraction as an algebraic number. One that is that already is returned as it is."""
        return value if isinstance(value, Algebraic) else cls((-to_exact(value), fmpq(1)))

    @classmethod
    def identify(cls, polynomial: Sequence[Exact], ball: Callable[[int], arb]) -> Algebraic:
        """The real root of ``polynomial`` that ``ball(bits)`` closes in on. It is called at that working precision."""
        factors = [factor for factor, _ in monic_factors(polynomial)]
        bits = 64
        while factors:
            with working_precision(bits):
                value = ball(bits)
                factors = [factor for factor in factors if polynomial_at(factor, value).contains(0)]
            if len(factors) == 1:
                near = [i for i, root in enumerate(real_balls(factors[0], bits)) if root.overlaps(value)]
                if len(near) == 1:
                    return cls(factors[0], near[0])
                if not near:
                    break
            bits *= 2
        raise ValueError("the number is not a real root of the polynomial")

    @property
    def degree(self) -> int:
        return len(self.minimal) - 1

    @property
    def rational(self) -> fmpq | None:
        return -cast(fmpq, self.minimal[0]) if self.degree == 1 else None

    @property
    def sign(self) -> int:
        return 0 if self == 0 else -1 if self < 0 else 1

    def ball(self, bits: int = 64) -> arb:
        """With a relative error of about 2^-bits at most."""
        return real_balls(self.minimal, bits)[self.index]

    def bounds(self, bits: int = 64) -> tuple[fmpq, fmpq]:
        """Fractions below and above it, as close as the ends of its `ball`. They are equal if it is rational."""
        return ends(self.ball(bits)) if self.rational is None else (self.rational, self.rational)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Algebraic):
            return self.minimal == other.minimal and self.index == other.index
        exact = to_exact(other) if isinstance(other, Rational) else other  # An fmpq never equals a Fraction.
        return self.degree == 1 and bool(self.rational == exact)

    def __hash__(self) -> int:
        return hash(self.rational if self.degree == 1 else (self.minimal, self.index))

    def __lt__(self, other: Algebraic | fmpq | int) -> bool:
        other = Algebraic.of(other)
        if self.minimal == other.minimal:
            return self.index < other.index
        bounds = ((self.bounds(bits), other.bounds(bits)) for bits in precisions())
        return next(bool(a[1] < b[0]) for a, b in bounds if a[1] < b[0] or b[1] < a[0])

    def __neg__(self) -> Algebraic:
        return self * -1

    def __abs__(self) -> Algebraic:
        return -self if self < 0 else self

    def __mul__(self, other: Algebraic | fmpq | int) -> Algebraic:
        factor = Algebraic.of(other)
        if self.rational is not None and factor.rational is not None:
            return Algebraic.of(self.rational * factor.rational)
        if factor == self:
            return self**2
        if factor == 1:
            return self
        return self.identify(products(self.minimal, factor.minimal), lambda bits: self.ball(bits) * factor.ball(bits))

    __rmul__ = __mul__

    def __truediv__(self, other: Algebraic | fmpq | int) -> Algebraic:
        return Algebraic.of(1) if self == other and self != 0 else self * Algebraic.of(other) ** -1

    def __rtruediv__(self, other: fmpq | int) -> Algebraic:
        return Algebraic.of(other) / self

    def __pow__(self, exponent: int) -> Algebraic:
        if self.rational is not None:
            return Algebraic.of(self.rational**exponent)
        if exponent < 0:
            return self.identify(self.minimal[::-1], lambda bits: 1 / self.ball(bits)) ** -exponent
        if exponent == 1:
            return self
        return self.image(rational_polynomial(unknown_power(exponent, polynomial(self.minimal)).coeffs()))

    def image(self, function: fmpq_poly) -> Algebraic:
        """The value of a polynomial at this number."""
        reduced = function % rational_polynomial(self.minimal)
        if reduced.degree() < 1:
            return Algebraic.of(reduced[0])
        if self.degree**2 * max(reduced.numer().height_bits(), reduced.denom().bit_length()) > budget.IMAGE_SIZE:
            raise budget.refusal(
                f"the minimal polynomial of a number of degree up to {self.degree} is too large to find"
            )
        coefficients = tuple(reduced.coeffs())
        return self.identify(
            images(self.minimal, polynomial(coefficients)),
            lambda bits: polynomial_at(coefficients, self.ball(bits)).real,
        )

    def root(self, k: int) -> Algebraic:
        """The real k-th root, with the same sign."""
        if k < 1 or (k % 2 == 0 and self < 0):
            raise ValueError(f"there is no real root of order {k}")
        if k == 1 or self == 0:
            return self
        sign, composed = self.sign, rational_polynomial(self.minimal)(fmpq_poly([0, 1]) ** k)
        return self.identify(composed.coeffs(), lambda bits: sign * abs(self.ball(bits)).root(k))

    def decimal(self, digits: int = 15) -> str:
        """Correctly rounded."""
        texts = ([decimal_text(end, digits) for end in self.bounds(bits)] for bits in precisions(4 * digits + 4))
        return next(low for low, high in texts if low == high)

    def text(self) -> str:
        """In SymPy's notation."""
        if self.degree == 1:
            return str(self.rational)
        if self.degree == 2:
            middle, scale, radicand = self._surd()
            return _sum_text([(middle, ""), (scale, f"sqrt({radicand})")])
        names = ["", "x", *(f"x**{i}" for i in range(2, self.degree + 1))]
        terms = [(fmpq(value), name) for value, name in zip(self._integers(), names, strict=True)]
        return f"CRootOf({_sum_text(terms[::-1])}, {self.index})"

    def to_sympy(self) -> sympy.Expr:
        """The same number in SymPy: a fraction, an expression with one square root, or a ``CRootOf``."""
        import sympy

        if self.degree > 2:
            return sympy.CRootOf(sympy.Poly([int(c) for c in self._integers()[::-1]], sympy.Symbol("x")), self.index)
        parts = self._surd() if self.degree == 2 else (-cast(fmpq, self.minimal[0]), fmpq(0), fmpq(0))
        middle, scale, radicand = (sympy.Rational(int(part.p), int(part.q)) for part in parts)
        return cast("sympy.Expr", middle + scale * sympy.sqrt(radicand))

    def to_dict(self) -> dict[str, str]:
        """Its JSON fields: the `text` as ``exact``, and the `decimal`."""
        return {"exact": self.text(), "decimal": self.decimal()}

    def __repr__(self) -> str:
        return self.text()

    def _integers(self) -> list[fmpz]:
        return list(rational_polynomial(self.minimal).numer().coeffs())

    def _surd(self) -> tuple[fmpq, fmpq, fmpq]:
        """a, b and an integer c, for a + b√c."""
        constant, linear, leading = self._integers()
        radicand, scale = linear**2 - 4 * leading * constant, fmpq(1 if self.index else -1, 2 * leading)
        for prime in _SMALL_PRIMES:
            while radicand % prime**2 == 0:
                radicand, scale = radicand // prime**2, scale * prime
        return fmpq(-linear, 2 * leading), scale, fmpq(radicand)


def real_roots(polynomial: fmpq_poly) -> list[Algebraic]:
    """The distinct real roots of a polynomial other than 0, ascending."""
    factors = [factor for factor, _ in monic_factors(polynomial.coeffs())]
    return sorted(Algebraic(factor, i) for factor in factors for i in range(len(real_balls(factor, 64))))


def _sum_text(terms: Sequence[tuple[fmpq, str]]) -> str:
    text = "".join(f" {'-' if value < 0 else '+'} {_term_text(abs(value), name)}" for value, name in terms if value)
    return "-" * text.startswith(" -") + text[3:]


def _term_text(value: fmpq, name: str) -> str:
    if not name:
        return str(value)
    return (name if value.p == 1 else f"{value.p}*{name}") + ("" if value.q == 1 else f"/{value.q}")
