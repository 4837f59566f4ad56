"""A recurrent sequence u(0), u(1), ... is one that obeys a linear recurrence with constant coefficients.

Such a sequence has a rational transform, Σ u(n) x^(-n-1) = N(x)/χ(x), where χ is its minimal polynomial. It is stored
as N and the irreducible factors of χ. Sums and convolutions of sequences are sums and products of these fractions, and
none of that divides by a difference of roots. The root 0 makes only the first terms exceptions.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from itertools import product
from operator import mul
from typing import TypeAlias, TypeVar

from flint import nmod

from cisexact import budget
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, bit_size, total
from cisexact.algebra.numbers.polynomials import (
    Coefficients,
    Irreducible,
    Polynomial,
    exact_quotient,
    inverse_modulo,
    is_numeric,
    monic_factors,
    polynomial,
    series_quotient,
    stripped,
    unknown_power,
)
from cisexact.algebra.numbers.roots import images, pair_products, products
from cisexact.caching import cached_property

Multiplicities: TypeAlias = Mapping[Irreducible, int]
Element = TypeVar("Element", Exact, nmod)

ROOT_ZERO = Irreducible((ZERO, ONE))
ROOT_ONE = Irreducible((-ONE, ONE))

_LONG_STEP = 32


@dataclass(frozen=True, eq=False)
class Recurrent:
    """The sequence whose transform is ``numerator`` over the product of ``powers``, in lowest terms."""

    numerator: Coefficients
    powers: Multiplicities
    owners: Mapping[Irreducible, Recurrent] = field(default_factory=dict, repr=False)
    """For a sum, each factor that came from one shorter summand alone. Its part is quicker to find there."""

    @classmethod
    def reduced(
        cls, numerator: Sequence[Exact], powers: Multiplicities, coprime: Container[Irreducible] = ()
    ) -> Recurrent:
        """From a proper fraction that may not be in lowest terms, except in the factors known to be ``coprime``."""
        if not any(numerator):
            return cls((), {})
        numeric = is_numeric(numerator) and all(map(is_numeric, powers))
        top, kept = polynomial(numerator, numeric=numeric), dict[Irreducible, int]()
        for factor in sorted(powers, key=len):
            left, divisor = powers[factor], polynomial(factor, numeric=numeric)
            while left and factor not in coprime and (smaller := exact_quotient(top, divisor)) is not None:
                top, left = smaller, left - 1
            kept |= {factor: left} if left else {}
        return cls(tuple(top.coeffs()), kept)

    @classmethod
    def obeying(cls, powers: Multiplicities, first: Callable[[int], Sequence[Exact]]) -> Recurrent:
        """The sequence that the product of ``powers`` is known to annihilate, given ``first(count)`` of its terms."""
        below = expanded(powers)
        values = first(order := len(below) - 1)[:order]
        return cls.reduced(polynomial_product([below, values[::-1]])[order:], powers)

    @classmethod
    def starting(cls, annihilator: Sequence[Exact], first: Sequence[Exact]) -> Recurrent:
        """The sequence with these first terms and ``Σ annihilator[i] u(n + i) = 0`` for every n ≥ 0."""
        return cls.obeying(dict(monic_factors(annihilator)), lambda _: first)

    @classmethod
    def fitted(cls, values: Sequence[Exact]) -> Recurrent:
        """The shortest that starts so. It is the whole sequence if that has order at most ``len(values) / 2``."""
        return cls.starting(shortest_annihilator(values, ONE), values)

    @classmethod
    def geometric(cls, scale: Exact, base: Exact = ONE, degree: int = 0) -> Recurrent:
        """scale · n^degree · base^n."""
        powers = {Irreducible((-base, ONE)): degree + 1}
        return cls.obeying(powers, lambda count: [scale * n**degree * base**n for n in range(count)])

    @classmethod
    def periodic(cls, values: Sequence[Exact], delay: int = 0) -> Recurrent:
        """These terms, and then those after the first ``delay`` again and again."""
        return cls.starting([*[ZERO] * delay, -ONE, *[ZERO] * (len(values) - delay - 1), ONE], values)

    @property
    def valid_from(self) -> int:
        """The number of exceptional first terms."""
        return self.powers.get(ROOT_ZERO, 0)

    @cached_property
    def factors(self) -> tuple[tuple[Irreducible, int], ...]:
        """With their multiplicities, and without the root 0. Their product annihilates from `valid_from` on."""
        return tuple(pair for pair in self.powers.items() if pair[0] != ROOT_ZERO)

    @cached_property
    def annihilator(self) -> Coefficients:
        """The minimal polynomial: ``Σ annihilator[i] u(n + i) = 0`` for every n ≥ 0."""
        return expanded(self.powers)

    @property
    def order(self) -> int:
        return sum((len(factor) - 1) * power for factor, power in self.powers.items())

    @cached_property
    def is_numeric(self) -> bool:
        return is_numeric(self.numerator) and all(map(is_numeric, self.powers))

    @property
    def constant(self) -> Exact | None:
        """The value of every term, if they are all the same."""
        if self.powers == {ROOT_ONE: 1}:
            return self.numerator[0]
        return None if self else ZERO

    def generating_function(self) -> tuple[Coefficients, Coefficients]:
        """The coprime P and Q with Σ u(n) z^n = P(z)/Q(z) and Q(0) = 1."""
        above = [ZERO] * (self.order - len(self.numerator)) + list(self.numerator[::-1])
        return tuple(stripped(above)), tuple(stripped(list(self.annihilator[::-1])))

    def terms(self, count: int) -> list[Exact]:
        return series_quotient(*self.generating_function(), count)

    def at(self, n: int) -> Exact:
        if n <= 2 * self.order:
            return self.terms(n + 1)[n]
        if not self.factors:
            return ZERO
        bits = max((bit_size(value) - 2) / (len(factor) - 1) for factor, _ in self.factors for value in factor)
        budget.Cost(bits=budget.capped(n) * bits).check("the exact value", budget.SHORTER_HORIZON)
        top, modulus = (polynomial(part, numeric=self.is_numeric) for part in (self.numerator, self.annihilator))
        shifted = (top * unknown_power(n, modulus) % modulus).coeffs()
        return shifted[-1] if len(shifted) == self.order else ZERO

    def __bool__(self) -> bool:
        return bool(self.numerator)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recurrent) and self.powers == other.powers and self.numerator == other.numerator

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[type[Recurrent], tuple[Coefficients, Multiplicities]]:
        return Recurrent, (self.numerator, self.powers)  # The hash of a parameter's name differs between processes.

    def __add__(self, other: Recurrent) -> Recurrent:
        if not (self and other):
            return self or other
        powers = common_powers([self, other])
        numeric = self.is_numeric and other.is_numeric
        first, second = (one._numerator_over(powers, numeric) for one in (self, other))
        unequal = {factor for factor in powers if self.powers.get(factor) != other.powers.get(factor)}
        found = Recurrent.reduced((first + second).coeffs(), powers, unequal)
        alone = (
            (f, a.owners.get(f, a)) for a, b in ((self, other), (other, self)) for f in a.powers if f not in b.powers
        )
        return replace(found, owners={factor: one for factor, one in alone if one.order < found.order})

    def __sub__(self, other: Recurrent) -> Recurrent:
        return self + other.scaled(-ONE)

    def scaled(self, scale: Exact) -> Recurrent:
        return Recurrent(tuple(value * scale for value in self.numerator), self.powers) if scale else NOTHING

    def __mul__(self, other: Recurrent) -> Recurrent:
        """The termwise product, whose roots are the products of theirs."""
        for one, two in ((self, other), (other, self)):
            if (scale := one.constant) is not None:
                return two.scaled(scale)
        powers = {ROOT_ZERO: max(self.valid_from, other.valid_from)}
        for (left, first), (right, second) in product(self.factors, other.factors):
            for factor in _product_factors(left, right):
                powers[factor] = max(powers.get(factor, 0), first + second - 1)
        return Recurrent.obeying(powers, lambda count: list(map(mul, self.terms(count), other.terms(count))))

    def convolved(self, other: Recurrent) -> Recurrent:
        """n ↦ Σ u(t) · other(n - 1 - t), over 0 ≤ t < n."""
        powers = {f: self.powers.get(f, 0) + other.powers.get(f, 0) for f in (*self.powers, *other.powers)}
        return Recurrent.reduced(polynomial_product([self.numerator, other.numerator]), powers)

    def along(self, step: int, offset: int) -> Recurrent:
        """k ↦ u(step · k + offset). Roots with equal powers merge, and may cancel. A term before the first is 0."""
        if (step, offset) == (1, 0):
            return self
        if offset < 0:
            return self.along(step, offset + step).convolved(Recurrent((ONE,), {ROOT_ZERO: 1}))
        powers = {ROOT_ZERO: max(-((offset - self.valid_from) // step), 0)}
        for factor, power in self.factors:
            image = _power_factor(factor, step)
            powers[image] = max(powers.get(image, 0), power)
        if max(step, offset) > _LONG_STEP:
            return Recurrent.obeying(powers, lambda count: [self.at(step * k + offset) for k in range(count)])
        return Recurrent.obeying(powers, lambda count: self.terms(step * count + offset)[offset::step])

    def part(self, factors: Iterable[Irreducible]) -> Recurrent:
        """The partial fractions that belong to some of the factors."""
        ours = {factor: self.powers[factor] for factor in factors}
        if not ours or len(ours) == len(self.powers):
            return self if ours else NOTHING
        others = {factor: power for factor, power in self.powers.items() if factor not in ours}
        top, modulus, rest = (
            polynomial(one, numeric=self.is_numeric) for one in (self.numerator, expanded(ours), expanded(others))
        )
        return Recurrent(tuple((top % modulus * inverse_modulo(rest % modulus, modulus) % modulus).coeffs()), ours)

    @cached_property
    def _hash(self) -> int:
        return hash((frozenset(self.powers.items()), self.numerator[-1:]))

    def _numerator_over(self, powers: Multiplicities, numeric: bool) -> Polynomial:
        missing = expanded({factor: power - self.powers.get(factor, 0) for factor, power in powers.items()})
        return polynomial(self.numerator, numeric=numeric) * polynomial(missing, numeric=numeric)


NOTHING = Recurrent((), {})
UNITY = Recurrent((ONE,), {ROOT_ONE: 1})


def common_powers(sequences: Iterable[Recurrent]) -> Multiplicities:
    """The factors of the shortest recurrence that they all obey."""
    powers: dict[Irreducible, int] = {}
    for sequence in sequences:
        powers |= {factor: max(power, powers.get(factor, 0)) for factor, power in sequence.powers.items()}
    return powers


def common_annihilator(sequences: Iterable[Recurrent]) -> Coefficients:
    return expanded(common_powers(sequences))


def product_of(factors: Sequence[Recurrent]) -> Recurrent:
    return reduce(mul, factors, UNITY)


def expanded(powers: Multiplicities) -> Coefficients:
    return polynomial_product(factor for factor, power in powers.items() for _ in range(power))


def scaled(factor: Irreducible, scale: Exact) -> Irreducible:
    """The polynomial whose roots are these times ``scale``."""
    return Irreducible(value * scale ** (len(factor) - 1 - i) for i, value in enumerate(factor))


def polynomial_product(factors: Iterable[Sequence[Exact]]) -> Coefficients:
    parts = list(factors)
    numeric = all(map(is_numeric, parts))
    level = [polynomial(part, numeric=numeric) for part in parts or [(ONE,)]]
    while len(level) > 1:  # In pairs, so that few products are long.
        level = [reduce(mul, level[i : i + 2]) for i in range(0, len(level), 2)]
    return tuple(level[0].coeffs())


def shortest_annihilator(values: Sequence[Element], one: Element) -> tuple[Element, ...]:
    """Berlekamp and Massey's algorithm in the field of ``one``. FLINT's serves neither fractions nor parameters."""
    zero = one - one
    current, previous, previous_error, gap = [one], [one], one, 1
    for n in range(len(values)):
        if error := total(weight * values[n - i] for i, weight in enumerate(current)):
            updated, scale = current + [zero] * (gap + len(previous) - len(current)), error / previous_error
            for i, weight in enumerate(previous, gap):
                updated[i] = updated[i] - scale * weight
            if len(updated) > len(current):
                previous, previous_error, gap = current, error, 0
            current = updated
        gap += 1
    return tuple(reversed(current))


@lru_cache(maxsize=256)
def _product_factors(left: Irreducible, right: Irreducible) -> list[Irreducible]:
    short, long = sorted((left, right), key=len)
    if len(short) == 2:  # Scaling the roots keeps a factor irreducible.
        return [scaled(long, -short[0])]
    return [factor for factor, _ in monic_factors(pair_products(left) if left == right else products(left, right))]


@lru_cache(maxsize=256)
def _power_factor(factor: Irreducible, exponent: int) -> Irreducible:
    """The minimal polynomial of the roots' powers, which are conjugate to one another."""
    if exponent == 1:
        return factor
    modulus = polynomial(factor, numeric=is_numeric(factor))
    ((image, _),) = monic_factors(images(factor, unknown_power(exponent, modulus)))
    return image
