"""A quick test can prove that a polynomial keeps one sign on a box, which is a range for each parameter.

Each range is mapped onto the positive half-line. If the coefficients then share a sign, the polynomial has it.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from math import prod
from typing import NamedTuple, TypeAlias

from flint import fmpq, fmpq_poly, fmpz_mpoly

from cisexact import budget
from cisexact.algebra.regions.ranges import Range

_Terms: TypeAlias = dict[tuple[int, ...], fmpq]


class BoxSign(NamedTuple):
    """``direction * polynomial >= 0`` on the box, and ``> 0`` if ``strict``."""

    direction: int
    strict: bool


def proved_sign(polynomial: fmpz_mpoly, box: Sequence[Range]) -> BoxSign | None:
    """The sign on ``box``, which has a range for each variable, or None if this test does not find one."""
    degrees = [int(degree) for degree in polynomial.degrees()]
    if polynomial.is_zero() or prod(degree + 1 for degree in degrees) * max(degrees, default=0) > budget.BOX_WORK:
        return None
    terms = {tuple(map(int, exponents)): fmpq(coefficient) for exponents, coefficient in polynomial.terms()}
    ends: dict[int, list[int]] = {}  # For each variable, the exponents whose terms survive at its closed ends.
    for index, (degree, interval) in enumerate(zip(degrees, box, strict=True)):
        if degree == 0:
            continue
        if interval.lower is None and interval.upper is None:
            if any(exponents[index] % 2 for exponents in terms):
                return None
            ends[index] = [0]
            continue
        terms = _substitute(terms, index, _images(interval, degree))
        upper_exponent = 0 if interval.lower is None else degree
        if closed := [0] * interval.lower_closed + [upper_exponent] * interval.upper_closed:
            ends[index] = closed
    signs = {coefficient > 0 for coefficient in terms.values()}
    if len(signs) != 1:
        return None
    present = {tuple(exponents[index] for index in ends) for exponents in terms}
    return BoxSign(1 if signs.pop() else -1, all(corner in present for corner in product(*ends.values())))


def _images(interval: Range, degree: int) -> list[fmpq_poly]:
    """What each power of the variable becomes, with the positive denominator cleared."""
    finite = [end for end in (interval.lower, interval.upper) if end is not None]
    if len(finite) == 2:
        above, below = fmpq_poly([*finite]), fmpq_poly([1, 1])
    else:
        above, below = fmpq_poly([*finite, 1 if interval.upper is None else -1]), fmpq_poly([1])
    return [above**power * below ** (degree - power) for power in range(degree + 1)]


def _substitute(terms: _Terms, index: int, images: list[fmpq_poly]) -> _Terms:
    result: _Terms = defaultdict(fmpq)
    for exponents, coefficient in terms.items():
        for power, factor in enumerate(images[exponents[index]].coeffs()):
            result[(*exponents[:index], power, *exponents[index + 1 :])] += coefficient * factor
    return {exponents: coefficient for exponents, coefficient in result.items() if coefficient != 0}
