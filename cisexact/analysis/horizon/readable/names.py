"""This module gives short names to what repeats in a formula, and rewrites a value in those names.

A *named* value is a rational function of the parameters and of the names. Putting in what each name stands for gives
its *actual* value. Names are numbered while forms are tried, and only those that the chosen form uses are spelled.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from math import prod
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from cisexact.algebra.expressions.tree import Call, Identifier, Node, names_in
from cisexact.algebra.numbers.exact import ONE, Exact, RationalFunction, bit_size, total
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.printing.trees import size, without_sign
from cisexact.analysis.horizon.readable.residues import ROOT, at_root, derivative
from cisexact.analysis.horizon.readable.shapes import Shapes

SHORT = 5
"""The `size` of what is not worth a name, such as ``1 - 2*p``."""

_MAX_PAIRED, _MAX_ARRANGED, _MAX_REWRITTEN_BITS = 8, 12, 3_000


class NamedValue(NamedTuple):
    """``stem`` is the letter that it would like, and ``label`` the subscript, should several want that letter.

    The ``value`` may be in earlier names. ``shown`` is how a value of a function, such as χ'(1), is written.
    """

    stem: str
    node: Node
    value: Exact
    meaning: str = ""
    label: str = ""
    shown: Node | None = None


class _Factored(NamedTuple):
    """A number, and the powers of some factors, which are given by their places in a list."""

    content: fmpq
    powers: dict[int, int]


class Names:
    """The names of one formula. ``point`` has a sample value for each parameter."""

    def __init__(self, point: dict[str, fmpq]) -> None:
        self.parameters, self.shapes = tuple(point), Shapes(point)
        self.definitions: dict[str, NamedValue] = {}
        self._known: dict[tuple[str, Node | None], str] = {}  # Texts are the keys, since formulas are slow to compare.
        self._actual: dict[str, Exact] = {}
        self._places: dict[str, int] = {}
        self._parts: list[tuple[Exact, int]] = []  # Each factor and phrase that has been seen, with its weight.
        self._phrases: dict[int, _Factored] = {}
        self._rewritten: dict[str, _Factored] = {}

    def define(self, definition: NamedValue, *, is_phrase: bool = False) -> Exact:
        """Its name. That of a phrase is used by `rewritten`, so a coefficient of a form that may be dropped is none."""
        name = self._known.setdefault((str(definition.value), definition.shown), f"#{len(self.definitions):03}")
        named = variable(name)
        if name in self.definitions:
            return named
        self.definitions[name] = definition._replace(node=without_sign(definition.node))
        self.shapes.point[name] = self.shapes.sample(definition.value)
        self.shapes.coefficients |= {name} if definition.stem in "cn" else set()
        if is_phrase:
            self.learn(named, definition.value)
        return named

    def value(self, function: Exact, order: int, point: Exact) -> Exact:
        """A derivative of a named polynomial at a point, under a name such as χ'(1) unless it is a single term."""
        found = at_root(derivative(self.definitions[str(function)].value, order), point)
        if not isinstance(found, RationalFunction) or len(found.numerator) == 1:
            return found
        shown = Call("of", (Identifier(str(function)), self.node(point)), "'" * order)
        return self.define(NamedValue("d", self.shapes.node(found, 0), found, shown=shown))

    def has_values(self, named: Exact) -> bool:
        """Whether it is written in values of polynomials."""
        names = named.parameters if isinstance(named, RationalFunction) else ()
        return any(self.definitions[name].shown for name in names if name in self.definitions)

    def learn(self, named: Exact, actual: Exact) -> None:
        """Lets `rewritten` use this phrase as a factor."""
        if not (isinstance(actual, RationalFunction) and isinstance(named, RationalFunction)) or named == actual:
            return
        phrase = self._factored(actual)
        is_trifle = max(phrase.powers.values()) < 0 or (len(actual.numerator) == 1 and actual.denominator.is_constant())
        if not is_trifle and (place := self._place(named)) not in self._phrases:  # Trifles are such as 1/q and p²/2.
            self._phrases[place] = phrase
            self._rewritten.clear()

    def learn_differences(self, pairs: Sequence[tuple[Exact, Exact]]) -> None:
        """Of named values, each given with its actual one, and 1."""
        for (first, one), (second, other) in combinations([*pairs[:_MAX_PAIRED], (ONE, ONE)], 2):
            self.learn(first - second, one - other)

    def actual(self, named: Exact) -> Exact:
        if not isinstance(named, RationalFunction) or self.definitions.keys().isdisjoint(named.names):
            return named
        for name in set(named.parameters) - self._actual.keys():
            one = self.definitions.get(name)
            self._actual[name] = variable(name, self.parameters) if one is None else self.actual(one.value)
        point = [self._actual[name] for name in named.parameters]
        above, below = (
            total(prod(map(pow, point, map(int, powers)), start=fmpq(scale)) for powers, scale in side.terms())
            for side in named.over(named.parameters)
        )
        return above / below

    def node(self, named: Exact) -> Node:
        is_long = isinstance(named, RationalFunction) and len(named.numerator) > _MAX_ARRANGED
        return self.shapes.node(named, 0 if bit_size(named) > _MAX_REWRITTEN_BITS else 1 if is_long else 2)

    def size(self, named: Exact) -> int:
        is_long = isinstance(named, RationalFunction) and len(named.numerator) > _MAX_ARRANGED
        return size(self.shapes.node(named, int(not is_long)))

    def rewritten(self, actual: Exact) -> Exact:
        """The same value, with phrases taken out of it for as long as that makes it shorter."""
        if bit_size(actual) > _MAX_REWRITTEN_BITS:
            return actual
        content, powers = self._shortest(actual)
        return prod((self._parts[place][0] ** power for place, power in powers.items()), start=content)

    def shortest(self, named: Exact) -> Exact:
        """The same value as it is, or `rewritten` from what it stands for."""
        if bit_size(actual := self.actual(named)) > _MAX_REWRITTEN_BITS:
            return named
        key = self.size if self.has_values(named) else lambda value: self.cost(self.node(value))
        return min(named, self.rewritten(actual), key=key) if actual else actual

    def weight(self, actual: Exact) -> float:
        """A quick stand-in for the size of the value once it is `rewritten`."""
        return self._weight(self._shortest(actual))

    def as_factor(self, named: Exact, actual: Exact, stem: str) -> Exact:
        """``named`` if it is a product of single letters or is as short as ``1 - p``, and otherwise a new name."""
        if not isinstance(named, RationalFunction) or self.size(named) < SHORT:
            return named
        is_product = len(named.numerator) == 1 and named.denominator.is_constant()
        return named if is_product else self.define(NamedValue(stem, self.node(named), actual), is_phrase=True)

    def abbreviated(self, named: Exact, stem: str, longest: int) -> Exact:
        """``named`` if it is short enough. Otherwise its long factors become one new name."""
        if isinstance(named, RationalFunction) and bit_size(named) > _MAX_REWRITTEN_BITS:
            return self.define(NamedValue(stem, self.node(named), named))
        if not isinstance(named, RationalFunction) or self.size(named) <= longest:
            return named
        content, factors = self.shapes.factors(named)
        letters = (part**power for part, power in factors if power > 0 and self.size(part) == 1)
        plain = prod(letters, start=ONE if content > 0 else -ONE)
        if self.size(rest := named / plain) <= SHORT:
            return named
        return plain * self.define(NamedValue(stem, self.node(rest), rest))

    def coefficient(self, named: RationalFunction, stem: str) -> Exact:
        """A name for the whole value, or for its negative if that has the plainer sign."""
        is_negative = self.shapes.factors(named)[0] < 0 if self.has_values(named) else self.shapes.sample(named) < 0
        sign = -1 if is_negative and ROOT not in named.parameters else 1
        return sign * self.define(NamedValue(stem, self.node(sign * named), sign * named))

    def combination(self, actual: Exact, basis: Sequence[Exact]) -> Exact | None:
        """The value as a sum of rational multiples of the named ``basis``, whose first members are preferred."""
        columns = [*map(self.actual, basis), actual]
        rows: list[list[fmpq]] = []
        for shift in range(len(columns) + 2):
            point = {name: fmpq(3 + (shift + 2) ** (i + 2) % 101, 107 + i) for i, name in enumerate(self.parameters)}
            rows.append([Shapes(point).sample(value) for value in columns])
        reduced, rank = fmpq_mat(rows).rref()
        pivots = [next(j for j in range(len(columns)) if reduced[i, j]) for i in range(rank)]
        weights = [(reduced[i, len(basis)], j) for i, j in enumerate(pivots) if j < len(basis)]
        found = total(weight * basis[j] for weight, j in weights)
        return found if total(weight * columns[j] for weight, j in weights) == actual else None

    def used(self, nodes: Iterable[Node]) -> list[str]:
        """The names that these need, each after those that its own definition needs."""
        needed = set[str]().union(*map(names_in, nodes))
        for name in reversed(self.definitions):
            if name in needed:
                one = self.definitions[name]
                needed |= names_in(one.node) | names_in(one.shown or one.node)
        return [name for name in self.definitions if name in needed]

    def cost(self, *nodes: Node) -> int:
        """The size of the formulas and of the definitions. One with a meaning is easy to take in."""
        known = (self.definitions[name] for name in self.used(nodes))
        lines = (2 + size(one.node) // (4 if one.meaning else 1) for one in known if not one.shown)
        return sum(map(size, nodes)) + sum(lines)

    def _place(self, part: Exact) -> int:
        assert isinstance(part, RationalFunction)
        if (place := self._places.setdefault(str(part), len(self._parts))) == len(self._parts):
            self._parts.append((part, len(part.numerator) * (1 + int(part.numerator.total_degree())) - 1))
        return place

    def _factored(self, value: Exact) -> _Factored:
        content, factors = self.shapes.factors(value)
        return _Factored(content, {self._place(part): power for part, power in factors})

    def _shortest(self, actual: Exact) -> _Factored:
        if (text := str(actual)) not in self._rewritten:
            found = self._factored(actual)
            while (better := min((found, *self._steps(found)), key=self._weight)) is not found:
                found = better
            self._rewritten[text] = found
        return self._rewritten[text]

    def _steps(self, value: _Factored) -> Iterator[_Factored]:
        """The value with a power of one phrase in place of that phrase's factors."""
        for place, phrase in self._phrases.items():
            for exponent in {int(value.powers.get(part, 0) / power) for part, power in phrase.powers.items()} - {0}:
                powers = Counter(value.powers)
                powers.subtract({part: power * exponent for part, power in phrase.powers.items()})
                # No pole may appear that the value does not have.
                poles = (x for x, k in phrase.powers.items() if powers[x] < 0 or exponent < 0 < k)
                if all(value.powers.get(x, 0) < 0 for x in poles):
                    powers[place] += exponent
                    yield _Factored(value.content / phrase.content**exponent, {x: k for x, k in powers.items() if k})

    def _weight(self, value: _Factored) -> float:
        digits = int(value.content.p.bit_length() + value.content.q.bit_length()) * 0.3
        return digits + sum(self._parts[x][1] + (abs(k) > 1) / 2 + (k < 0) / 4 for x, k in value.powers.items())
