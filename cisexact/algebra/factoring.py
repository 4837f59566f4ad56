"""Factoring rational functions, where their size makes it quick."""

from flint import fmpq, fmpz, fmpz_mpoly

from cisexact.algebra.rational_function import RationalFunction

_MAX_TERMS = 600
_MAX_DEGREE = 120
_MAX_COEFFICIENT_BITS = 2_000


def factor(value: RationalFunction) -> tuple[fmpq, list[tuple[fmpz_mpoly, int]]]:
    """A number and ``(polynomial, power)`` pairs whose product is ``value``; the denominator's powers are negative.

    Each polynomial is primitive with a positive leading coefficient. A large one loses only its monomial factor.
    """
    above, numerator = _factor(value.numerator)
    below, denominator = _factor(value.denominator)
    return fmpq(above, below), numerator + [(polynomial, -power) for polynomial, power in denominator]


def _factor(polynomial: fmpz_mpoly) -> tuple[fmpz, list[tuple[fmpz_mpoly, int]]]:
    common = polynomial.term_content() * (1 if polynomial.leading_coefficient() > 0 else -1)
    rest = polynomial / common
    powers = zip(polynomial.context().gens(), common.degrees(), strict=True)
    factors = [(variable, int(power)) for variable, power in powers if power > 0]
    if _is_small(rest):
        found = [(part, int(power)) for part, power in rest.factor()[1]]
        factors += sorted(found, key=lambda pair: (pair[0].total_degree(), len(pair[0]), str(pair[0])))
    else:
        factors.append((rest, 1))
    return common.leading_coefficient(), factors


def _is_small(polynomial: fmpz_mpoly) -> bool:
    return (
        len(polynomial) <= _MAX_TERMS
        and polynomial.total_degree() <= _MAX_DEGREE
        and all(coefficient.bit_length() <= _MAX_COEFFICIENT_BITS for coefficient in polynomial.coeffs())
    )
