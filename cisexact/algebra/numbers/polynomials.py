"""This module works with polynomials in one unknown, whose coefficients are numbers or formulas in the parameters.

They are stored as tuples of coefficients from the constant up. `polynomial` gives an object to compute with, which is
FLINT's ``fmpq_poly`` for numbers and a small stand-in for formulas.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any, Protocol, TypeAlias, TypeVar, cast

from flint import fmpq, fmpq_mpoly, fmpq_poly, fmpz_mpoly, nmod_poly

from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, common_denominator, total
from cisexact.algebra.numbers.factoring import irreducible_factors
from cisexact.algebra.numbers.rational_function import as_function, polynomial_ring, quotient, variable
from cisexact.caching import cached_property

Coefficients: TypeAlias = tuple[Exact, ...]

_UNKNOWN = ""  # Sorts before every parameter, and can be no parameter's name.


_MANY_COEFFICIENTS = 40
_PRIME = 2**62 - 57

Item = TypeVar("Item")
Multivariate = TypeVar("Multivariate", fmpz_mpoly, fmpq_mpoly)


class Polynomial(Protocol):
    """The operations that serve both kinds of coefficient."""

    def coeffs(self) -> list[Exact]: ...
    def degree(self) -> int: ...
    def derivative(self) -> Polynomial: ...
    def __add__(self, other: Polynomial | Exact, /) -> Polynomial: ...
    def __sub__(self, other: Polynomial | Exact, /) -> Polynomial: ...
    def __mul__(self, other: Polynomial | Exact, /) -> Polynomial: ...
    def __mod__(self, other: Polynomial, /) -> Polynomial: ...
    def __divmod__(self, other: Polynomial, /) -> tuple[Polynomial, Polynomial]: ...


class Irreducible(tuple[Exact, ...]):
    """The coefficients of a monic irreducible polynomial. It keeps its hash, which is slow to find for fractions."""

    @cached_property
    def _hash(self) -> int:
        return super().__hash__()

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[type[Irreducible], tuple[Coefficients]]:
        return Irreducible, (tuple(self),)


def is_numeric(values: Iterable[Exact]) -> bool:
    return not any(isinstance(value, RationalFunction) for value in values)


def polynomial(coefficients: Sequence[Exact], *, numeric: bool = True) -> Polynomial:
    return cast(Polynomial, rational_polynomial(coefficients) if numeric else _Parametric(coefficients))


def rational_polynomial(coefficients: Sequence[Exact]) -> fmpq_poly:
    """For coefficients that are known to be numbers."""
    values = cast(Sequence[fmpq], coefficients)
    if len(values) < _MANY_COEFFICIENTS:
        return fmpq_poly(list(values))
    common = common_denominator(values)  # FLINT would rescale all for each new denominator.
    return fmpq_poly([value.p * (common // value.q) for value in values], common)


def stripped(coefficients: list[Item]) -> list[Item]:
    """The same list, with its trailing zeros removed."""
    while coefficients and not coefficients[-1]:
        coefficients.pop()
    return coefficients


def as_formula(coefficients: Sequence[Exact], name: str) -> Exact:
    """The polynomial with these coefficients, as one formula in which the unknown has this name."""
    if not is_numeric(coefficients):
        unknown = variable(name)
        return total(value * unknown**i for i, value in enumerate(coefficients))
    whole, ring = rational_polynomial(coefficients), polynomial_ring(1)
    above = ring.from_dict({(i,): value for i, value in enumerate(whole.numer().coeffs())})
    return quotient((name,), above, ring.constant(whole.denom()))


def as_coefficients(value: Exact, name: str) -> list[Exact]:
    """The reverse of `as_formula`."""
    if not isinstance(value, RationalFunction) or name not in value.parameters:
        return [value]
    place = value.names.index(name)
    assert not value.denominator.degrees()[place], "a polynomial was expected"
    return [quotient(value.names, one, value.denominator) if one else ZERO for one in by_powers(value.numerator, place)]


def by_powers(whole: Multivariate, index: int) -> list[Multivariate]:
    """The coefficient of each power of the variable with this index, in the same ring."""
    columns: list[dict[tuple[int, ...], Any]] = [{} for _ in range(whole.degrees()[index] + 1)]
    powers: tuple[int, ...]
    for powers, number in whole.terms():
        columns[powers[index]][*powers[:index], 0, *powers[index + 1 :]] = number
    return list(map(whole.context().from_dict, columns))


def monic_factors(coefficients: Sequence[Exact]) -> list[tuple[Irreducible, int]]:
    """The monic irreducible factors with their multiplicities, over the rationals or the field of the parameters."""
    if is_numeric(coefficients):
        found = rational_polynomial(coefficients).factor()[1]
        return [(Irreducible((part / part.leading_coefficient()).coeffs()), int(power)) for part, power in found]
    joined = as_formula(coefficients, _UNKNOWN)
    if not isinstance(joined, RationalFunction) or _UNKNOWN not in joined.names:
        return []
    split = ((_split(part, joined.names), power) for part, power in irreducible_factors(joined.numerator))
    return [(Irreducible(value / part[-1] for value in part), power) for part, power in split if len(part) > 1]


def exact_quotient(value: Polynomial, factor: Polynomial) -> Polynomial | None:
    """``value / factor``, or None if the irreducible ``factor`` does not divide it."""
    if isinstance(value, fmpq_poly) and isinstance(factor, fmpq_poly):
        # Division with a remainder would build huge fractions. A monic factor's numerator is primitive, so by Gauss's
        # lemma it divides over the integers if at all, and then also modulo a prime.
        above, below = value.numer(), factor.numer()
        if factor.denom() % _PRIME and nmod_poly(above, _PRIME) % nmod_poly(below, _PRIME):
            return None
        whole, left = divmod(above, below)
        return None if left else cast(Polynomial, fmpq_poly(whole) * fmpq(factor.denom(), value.denom()))
    times, remainder = divmod(value, factor)
    return None if remainder.coeffs() else times


def series_quotient(above: Sequence[Exact], below: Sequence[Exact], count: int) -> list[Exact]:
    """The first coefficients of the power series ``above / below``, where ``below[0]`` is 1."""
    found: list[Exact] = []
    if not is_numeric([*above, *below]):
        for n in range(count):
            earlier = total(weight * value for weight, value in zip(below[1:], reversed(found), strict=False))
            found.append((above[n] if n < len(above) else ZERO) - earlier)
        return found
    divisor, inverse = rational_polynomial(below[:count]), fmpq_poly([1])
    for shift in reversed(range(max(count - 1, 0).bit_length())):  # Each of Newton's steps doubles the length.
        length = ((count - 1) >> shift) + 1
        inverse = (inverse * (2 - (divisor.truncate(length) * inverse).truncate(length))).truncate(length)
    found += (rational_polynomial(above[:count]) * inverse).truncate(count).coeffs()
    return found + [ZERO] * (count - len(found))


def inverse_modulo(value: Polynomial, modulus: Polynomial) -> Polynomial:
    if isinstance(value, fmpq_poly) and isinstance(modulus, fmpq_poly):
        return cast(Polynomial, value.xgcd(modulus)[1])
    (before, weight_before), (last, weight) = (modulus, modulus * ZERO), (value % modulus, modulus * ZERO + ONE)
    while last.degree() > 0:
        scale = 1 / last.coeffs()[-1]  # Monic remainders keep the coefficients small.
        last, weight = last * scale, weight * scale
        times, remainder = divmod(before, last)
        before, weight_before, last, weight = last, weight, remainder, weight_before - times * weight
    return weight * (1 / last.coeffs()[0])


def unknown_power(exponent: int, modulus: Polynomial) -> Polynomial:
    """x^exponent modulo a polynomial."""
    base = polynomial((ZERO, ONE), numeric=isinstance(modulus, fmpq_poly))
    result = (base * ZERO + ONE) % modulus
    for bit in bin(exponent)[2:]:
        result = result * result % modulus
        if bit == "1":
            result = result * base % modulus
    return result


def power_sums(monic: Sequence[Exact], count: int) -> list[Exact]:
    """Σ α^k over the roots α, for k below ``count``, by Newton's identities."""
    degree = len(monic) - 1
    sums: list[Exact] = [fmpq(degree)]
    for k in range(1, count):
        earlier = total(monic[degree - i] * sums[k - i] for i in range(1, min(k - 1, degree) + 1))
        sums.append(-earlier - (k * monic[degree - k] if k <= degree else ZERO))
    return sums[:count]


def from_power_sums(sums: Sequence[Exact]) -> Coefficients:
    """The monic polynomial whose roots have Σ α^k = ``sums[k - 1]``."""
    falling: list[Exact] = [ONE]
    for k in range(1, len(sums) + 1):
        falling.append(-total(a * b for a, b in zip(reversed(falling), sums, strict=False)) / k)
    return tuple(reversed(falling))


def _split(part: fmpz_mpoly, names: tuple[str, ...]) -> list[Exact]:
    """The coefficients of a polynomial whose first variable is the unknown, which their names leave out."""
    values = (as_function(names, one) for one in by_powers(part, 0))
    return [RationalFunction(names[1:], *v.over(names[1:])) if isinstance(v, RationalFunction) else v for v in values]


class _Parametric:
    """The operations of ``fmpq_poly`` that closed forms need, for coefficients that hold parameters."""

    def __init__(self, coefficients: Iterable[Exact]) -> None:
        self._values = stripped(list(coefficients))

    def coeffs(self) -> list[Exact]:
        return list(self._values)

    def degree(self) -> int:
        return len(self._values) - 1

    def derivative(self) -> _Parametric:
        return _Parametric(i * value for i, value in enumerate(self._values) if i)

    def __add__(self, other: _Parametric | Exact) -> _Parametric:
        values = other._values if isinstance(other, _Parametric) else [other]
        return _Parametric(a + b for a, b in zip_longest(self._values, values, fillvalue=ZERO))

    def __sub__(self, other: _Parametric | Exact) -> _Parametric:
        return self.__add__(other * -ONE)

    def __mul__(self, other: _Parametric | Exact) -> _Parametric:
        if not isinstance(other, _Parametric):
            return _Parametric(value * other for value in self._values)
        product: list[Exact] = [ZERO] * (len(self._values) + len(other._values))
        for i, left in enumerate(self._values):
            for j, right in enumerate(other._values):
                product[i + j] = product[i + j] + left * right
        return _Parametric(product)

    def __divmod__(self, other: _Parametric) -> tuple[_Parametric, _Parametric]:
        remainder, times = list(self._values), []
        while len(remainder) > other.degree():
            times.append(remainder.pop() / other._values[-1])
            for i, value in enumerate(other._values[:-1], len(remainder) - other.degree()):
                remainder[i] = remainder[i] - times[-1] * value
        return _Parametric(reversed(times)), _Parametric(remainder)

    def __mod__(self, other: _Parametric) -> _Parametric:
        return divmod(self, other)[1]
