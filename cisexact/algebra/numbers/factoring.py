"""This module factors rational functions, where their size makes that quick."""

from functools import lru_cache

from flint import fmpq, fmpq_mpoly_ctx, fmpz, fmpz_mpoly

from cisexact.algebra.numbers.exact import common_denominator
from cisexact.algebra.numbers.rational_function import RationalFunction, polynomial_ring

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
    ring, found = polynomial.context(), []
    used = [index for index, degree in enumerate(polynomial.degrees()) if degree > 0]
    terms = tuple((tuple(powers[index] for index in used), number) for powers, number in polynomial.terms())
    for part, power in _factors_of_terms(terms) if used else ():
        found.append((part.compose(*map(ring.gen, used), ctx=ring), power))
    return sorted(found, key=lambda pair: (pair[0].total_degree(), len(pair[0]), str(pair[0])))


@lru_cache(maxsize=256)
def _factors_of_terms(terms: tuple[tuple[tuple[int, ...], fmpz], ...]) -> list[tuple[fmpz_mpoly, int]]:
    """In the variables that occur, since one polynomial comes up in many rings while a formula is arranged."""
    ring, found = polynomial_ring(len(terms[0][0])), []
    # fmpz_mpoly.factor overflows while it sorts factors whose coefficients pass 2^31.
    for part, power in fmpq_mpoly_ctx.get(ring.names(), "lex").from_dict(dict(terms)).factor()[1]:
        monic = (part / part.leading_coefficient()).to_dict()
        scale = common_denominator(monic.values())
        found.append((ring.from_dict({key: (value * scale).p for key, value in monic.items()}), int(power)))
    return found


def _factor(polynomial: fmpz_mpoly) -> tuple[fmpz, list[tuple[fmpz_mpoly, int]]]:
    if polynomial.is_constant():
        return polynomial.leading_coefficient(), []
    common = polynomial.term_content() * (1 if polynomial.leading_coefficient() > 0 else -1)
    rest = polynomial / common
    powers = zip(polynomial.context().gens(), common.degrees(), strict=True)
    factors = [(variable, int(power)) for variable, power in powers if power > 0]
    if rest.total_degree() > 1 and _is_small(rest):
        factors += irreducible_factors(rest)
    elif not rest.is_one():
        factors.append((rest, 1))
    return common.leading_coefficient(), factors


def _is_small(polynomial: fmpz_mpoly) -> bool:
    return (
        len(polynomial) <= _MAX_TERMS
        and polynomial.total_degree() <= _MAX_DEGREE
        and all(coefficient.bit_length() <= _MAX_COEFFICIENT_BITS for coefficient in polynomial.coeffs())
    )
