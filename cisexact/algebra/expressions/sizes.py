"""An expression may compute only values of limited size, and the limits are checked before the work is done."""

from math import comb, log2, prod

from flint import fmpq, fmpz, fmpz_mpoly

from cisexact import budget
from cisexact.algebra.numbers.rational_function import Exact, RationalFunction

_FREE_BITS = 256  # A power this small takes no more room than the syntax tree that asks for it.


class PowerBudget:
    """The room for the powers of one expression. It is shared, so many large powers are refused like one huge one."""

    def __init__(self, bits: int = budget.POWER_BITS) -> None:
        self._limit = bits
        self._spent = 0.0

    def charge(self, bits: float) -> None:
        if bits > _FREE_BITS:
            self._spent += bits
        if self._spent > self._limit:
            raise budget.refusal(
                f"its powers would pass the limit of {int(self._limit / log2(10)):,} digits. Use smaller exponents."
            )

    def charge_power(self, base: Exact, exponent: int) -> None:
        exponent = min(abs(exponent), 2**64)
        if isinstance(base, fmpq):
            self.charge(exponent * (magnitude(base.p) + magnitude(base.q)))
            return
        for part in (base.numerator, base.denominator):
            if exponent * int(part.total_degree()) > budget.EXPRESSION_DEGREE:
                raise budget.refusal(
                    f"a power would pass the limit of degree {budget.EXPRESSION_DEGREE:,}. Use smaller exponents."
                )
            terms = _power_terms(part, exponent)
            _check_terms(terms)
            self.charge(terms * exponent * magnitude(sum(map(abs, part.coeffs()))))


def magnitude(integer: fmpz | int) -> float:
    """The base-2 logarithm of the absolute value, and 0 for 0."""
    return log2(abs(int(integer)) or 1)


def check_sum(first: object, second: object) -> None:
    """Refuse a sum of rational functions whose common denominator would have too many terms."""
    if isinstance(first, RationalFunction) and isinstance(second, RationalFunction):
        _check_expansion(first, first.denominator, second, second.denominator)
        _check_expansion(first, first.numerator, second, second.denominator)
        _check_expansion(first, first.denominator, second, second.numerator)


def check_product(first: object, second: object) -> None:
    """Refuse a product of rational functions that would have too many terms."""
    if isinstance(first, RationalFunction) and isinstance(second, RationalFunction):
        _check_expansion(first, first.numerator, second, second.numerator)
        _check_expansion(first, first.denominator, second, second.denominator)


def _check_expansion(first: RationalFunction, left: fmpz_mpoly, second: RationalFunction, right: fmpz_mpoly) -> None:
    if len(left) * len(right) <= budget.EXPRESSION_TERMS or min(len(left), len(right)) == 1:
        return
    degrees = dict(zip(first.names, left.degrees(), strict=True))
    for name, degree in zip(second.names, right.degrees(), strict=True):
        degrees[name] = degrees.get(name, 0) + degree
    _check_terms(prod(int(degree) + 1 for degree in degrees.values()))


def _power_terms(polynomial: fmpz_mpoly, exponent: int) -> int:
    """A bound on the number of terms of a power."""
    if len(polynomial) == 1:
        return 1
    dense = prod(int(degree) * exponent + 1 for degree in polynomial.degrees())
    return min(dense, comb(len(polynomial) + exponent - 1, exponent))


def _check_terms(terms: int) -> None:
    if terms > budget.EXPRESSION_TERMS:
        raise budget.refusal(
            f"it could expand past the limit of {budget.EXPRESSION_TERMS:,} terms. "
            "Use smaller exponents, or give some parameters a value."
        )
