"""This module finds the shortest way to write a rational function: factored, expanded, or collected in a variable.

Some variables stand for the index k and for powers such as M^k. A sample point gives each variable a typical value. It
decides only the order of terms and the sign of each factor, so that ``M - 1`` and ``1 - q`` both come out as expected.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from math import prod
from typing import TypeVar

from flint import fmpq, fmpz_mpoly

from cisexact.algebra.expressions.tree import Identifier, Node, names_in
from cisexact.algebra.numbers.exact import ONE, Exact, RationalFunction
from cisexact.algebra.numbers.factoring import factor
from cisexact.algebra.numbers.rational_function import as_function, quotient, variable
from cisexact.algebra.printing.trees import added, is_negative, multiplied, negated, number, raised, size, summands
from cisexact.algebra.regions.conditions import value_at
from cisexact.analysis.horizon.readable.residues import INDEX, ROOT

Form = TypeVar("Form")

_SAMPLE_INDEX = 7
_MAX_COLLECTED = (120, 12)  # Terms of a polynomial that is tried in each variable, once and twice over.


class Shapes:
    """Writes values whose variables all have a sample value in ``point``."""

    def __init__(self, point: dict[str, fmpq]) -> None:
        self.point = point | {INDEX: fmpq(_SAMPLE_INDEX), ROOT: fmpq(2)}
        self.coefficients: set[str] = set()  # The names that lead a product.
        self._bases: dict[str, Exact] = {}
        self._base_texts: dict[str, str] = {}  # Texts are the keys here, since formulas are slow to hash.
        self._written: dict[tuple[str, int], Node] = {}
        self._sums: dict[tuple[str, int], Node] = {}
        self._factored: dict[str, tuple[fmpq, list[tuple[Exact, int]]]] = {}

    def power(self, base: Exact) -> Exact:
        """base^k, as a product of variables that each stand for the power of one factor."""
        content, factors = self.factors(base)
        found: Exact = ONE
        for part, exponent in [(content, 1)] * (content != 1) + factors:
            name = next((name for name, known in self._bases.items() if known == part), f"#~{len(self._bases)}")
            self._bases[name], self.point[name] = part, self.sample(part) ** _SAMPLE_INDEX
            self._base_texts[name] = str(part)
            found = found * variable(name) ** exponent
        return found

    def sample(self, value: Exact) -> fmpq:
        """The value at the sample point, or 1 at a pole."""
        try:
            return value_at(value, self.point)
        except ZeroDivisionError:
            return ONE

    def factors(self, value: Exact) -> tuple[fmpq, list[tuple[Exact, int]]]:
        """A number and the irreducible factors with their powers. No sum is negative at the sample point."""
        if not isinstance(value, RationalFunction):
            return value, []
        if (text := str(value)) in self._factored:
            return self._factored[text]
        content, found = factor(value)
        parts = []
        for polynomial, power in found:
            part = as_function(value.names, polynomial)
            sign = -1 if min(polynomial.coeffs()) < 0 and self.sample(part) < 0 else 1
            content *= sign ** abs(power)
            parts.append((part * sign, power))
        return self._factored.setdefault(text, (content, parts))

    def node(self, value: Exact, depth: int = 2) -> Node:
        if not isinstance(value, RationalFunction):
            return number(value)
        depth *= len(value.parameters) > 1  # Only several variables leave a choice of how to collect the terms.
        if (key := (str(value), depth)) not in self._written:
            self._written[key] = self._product(value, depth)
        return self._written[key]

    def by_growth(self, value: Exact) -> list[Exact]:
        """The terms that share one power such as M^k, the fastest first."""
        return self._groups(value, self._bases)

    def by_degree(self, value: Exact) -> list[Exact]:
        """The terms that share one power of the index, the highest first."""
        return self._groups(value, [INDEX])

    def growth(self, value: Exact) -> tuple[fmpq, int]:
        """Of the fastest term, at the sample point."""
        if not isinstance(value, RationalFunction):
            return ONE, 0
        return max(self._growth(value.names, exponents) for exponents in _exponents(value.numerator))

    def _product(self, value: RationalFunction, depth: int) -> Node:
        content, factors = self.factors(value)
        texts = {str(part): part for part, _ in factors}
        exponents = {text: power for text, (_, power) in zip(texts, factors, strict=True)}
        powers = [self._power(name, exponents) for name in self._bases if name in exponents]
        sides = []
        for side in (1, -1):
            parts = [(texts[text], power * side) for text, power in exponents.items() if power * side > 0]
            lone = [raised(Identifier(str(part)), power) for part, power in parts if _length(part) == 1]
            sums = _paired([(part, power) for part, power in parts if _length(part) > 1])
            shown = [raised(self._sum(part, depth), power) for part, power in sums]
            sides.append(sorted([*lone, *shown], key=self._rank) if len(lone + shown) > 1 else lone + shown)
        return multiplied([number(content), *sides[0], *powers], sides[1])

    def _rank(self, factor: Node) -> int:
        """In a product, a coefficient comes first, and then a polynomial in the index alone."""
        return 0 if (names := names_in(factor)) <= self.coefficients else 1 if names == {INDEX} else 2

    def _power(self, name: str, exponents: dict[str, int]) -> Node:
        """Takes the variable ``name`` and its base out of ``exponents``: M^k / M is written M^(k - 1)."""
        base, slope = self._bases[name], exponents.pop(name)
        offset = exponents.pop(self._base_texts[name], 0)
        sign = 1 if slope > 0 else -1
        power = raised(
            self.node(base), added([multiplied([number(abs(slope)), Identifier(INDEX)]), number(sign * offset)])
        )
        return power if sign > 0 else multiplied([], [power])

    def _sum(self, value: Exact, depth: int) -> Node:
        if (key := (str(value), depth)) not in self._sums:
            self._sums[key] = self._polynomial(value, depth)
        return self._sums[key]

    def _polynomial(self, value: Exact, depth: int) -> Node:
        """Expanded or collected."""
        assert isinstance(value, RationalFunction)
        names, polynomial = value.names, value.numerator
        terms = zip(_exponents(polynomial), polynomial.coeffs(), strict=True)
        moves = any(name == INDEX or name in self._bases for name in value.parameters)
        ranked = sorted(terms, key=lambda term: self._growth(names, term[0]), reverse=True) if moves else terms
        choices = [[self._term(fmpq(scale), dict(zip(names, powers, strict=True))) for powers, scale in ranked]]
        if depth and 3 < len(polynomial) <= _MAX_COLLECTED[0] and len(value.parameters) > 1:
            inner = depth - 1 if len(polynomial) <= _MAX_COLLECTED[1] else 0
            chosen = (
                [[*self._bases, INDEX], [*self._bases], [INDEX]] if moves else [[name] for name in value.parameters]
            )
            splits = [self._groups(value, names) for names in chosen]
            choices += [[self.node(one, inner) for one in groups] for groups in splits if len(groups) > 1]
        best = cheapest(choices, lambda parts: size(whole := added(parts)) + 1.5 * moves * len(summands(whole)))
        if not moves and best[-1] == number(1) and len(best) == 2 and not str(value).startswith("#"):
            best = best[::-1]
        if not moves and is_negative(best[0]):
            best = best[::-1] if not is_negative(best[-1]) else sorted(best, key=is_negative)
        return added(best)

    def _term(self, scale: fmpq, powers: dict[str, int]) -> Node:
        exponents = {name: power for name, power in powers.items() if power}
        moving = [self._power(name, exponents) for name in self._bases if name in exponents]
        names = sorted(exponents, key=lambda name: (name != INDEX, not name.startswith("#")))
        term = multiplied([number(abs(scale)), *(raised(Identifier(name), powers[name]) for name in names), *moving])
        return negated(term) if scale < 0 else term

    def _groups(self, value: Exact, chosen: Iterable[str]) -> list[Exact]:
        if not isinstance(value, RationalFunction):
            return [value] if value else []
        names, groups = value.names, dict[tuple[int, ...], dict[tuple[int, ...], int]]()
        places = [names.index(name) for name in chosen if name in names]
        for powers, scale in zip(_exponents(value.numerator), value.numerator.coeffs(), strict=True):
            groups.setdefault(tuple(powers[i] for i in places), {})[powers] = int(scale)
        ring = value.numerator.context()
        parts = [(key, quotient(names, ring.from_dict(terms), value.denominator)) for key, terms in groups.items()]
        return [part for _, part in sorted(parts, key=lambda pair: (self.growth(pair[1]), pair[0]), reverse=True)]

    def _growth(self, names: tuple[str, ...], exponents: tuple[int, ...]) -> tuple[fmpq, int]:
        powers = dict(zip(names, exponents, strict=True))
        rates = (abs(self.point[name]) ** power for name, power in powers.items() if name in self._bases)
        return prod(rates, start=ONE), powers.get(INDEX, 0)


def cheapest(choices: Sequence[Form], cost: Callable[[Form], float]) -> Form:
    """As ``min``, except that an only choice is not measured, since that means writing it out."""
    return min(choices, key=cost) if choices[1:] else choices[0]


def _exponents(polynomial: fmpz_mpoly) -> list[tuple[int, ...]]:
    return [tuple(map(int, powers)) for powers in polynomial.monoms()]


def _length(value: Exact) -> int:
    return len(value.numerator) if isinstance(value, RationalFunction) else 1


def _paired(factors: list[tuple[Exact, int]]) -> list[tuple[Exact, int]]:
    """With (x - 1)(x + 1) and the like multiplied out."""
    for (i, (first, power)), (j, (second, other)) in combinations(enumerate(factors), 2):
        if power == other and _length(first) + _length(second) < 7 and _length(first * second) == 2:
            return _paired([*factors[:i], (first * second, power), *factors[i + 1 : j], *factors[j + 1 :]])
    return factors
