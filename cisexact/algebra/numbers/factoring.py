"""Factoring rational functions, where their size makes it quick."""

from functools import reduce

from flint import fmpq, fmpq_mpoly_ctx, fmpz, fmpz_mpoly

from cisexact.algebra.numbers.rational_function import RationalFunction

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


def irreducible_factors(polynomial: fmpz_mpoly) -> list[tuple[fmpz_mpoly, int]]:
    """The primitive irreducible factors, with positive leading coefficients, and their powers. Smallest first."""
    # fmpz_mpoly.factor overflows while it sorts factors whose coefficients pass 2^31.
    ring = polynomial.context()
    found = []
    for part, power in fmpq_mpoly_ctx.get(ring.names(), "lex").from_dict(polynomial.to_dict()).factor()[1]:
        monic = (part / part.leading_coefficient()).to_dict()
        scale = reduce(fmpz.lcm, (coefficient.q for coefficient in monic.values()))
        found.append((ring.from_dict({key: (value * scale).p for key, value in monic.items()}), int(power)))
    return sorted(found, key=lambda pair: (pair[0].total_degree(), len(pair[0]), str(pair[0])))


def _factor(polynomial: fmpz_mpoly) -> tuple[fmpz, list[tuple[fmpz_mpoly, int]]]:
    common = polynomial.term_content() * (1 if polynomial.leading_coefficient() > 0 else -1)
    rest = polynomial / common
    powers = zip(polynomial.context().gens(), common.degrees(), strict=True)
    factors = [(variable, int(power)) for variable, power in powers if power > 0]
    if _is_small(rest):
        factors += irreducible_factors(rest)
    else:
        factors.append((rest, 1))
    return common.leading_coefficient(), factors


def _is_small(polynomial: fmpz_mpoly) -> bool:
    return (
        len(polynomial) <= _MAX_TERMS
        and polynomial.total_degree() <= _MAX_DEGREE
        and all(coefficient.bit_length() <= _MAX_COEFFICIENT_BITS for coefficient in polynomial.coeffs())
    )
