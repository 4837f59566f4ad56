"""Short names for what repeats in a formula, and the rewriting of a value in those names.

A *named* value is a rational function of the parameters and of the names. Putting in what each name stands for gives
its *actual* value. Names are numbered while forms are tried, and only those that the chosen form uses are spelled.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from math import prod
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from cisexact.algebra.expressions.tree import Name, Node, Product, Sum, names_in
from cisexact.algebra.numbers.exact import ONE, Exact, RationalFunction, total
from cisexact.algebra.numbers.polynomials import is_numeric
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.printing.trees import added, is_negative, multiplied, negated, size
from cisexact.analysis.horizon.readable.shapes import Shapes

SHORT = 5
"""The `size` of what is not worth a name, such as ``1 - 2*p``."""

_MAX_PAIRED, _MAX_ARRANGED = 8, 12


class Definition(NamedTuple):
    """``stem`` is the letter that it would like, and ``label`` the subscript, should several want that letter."""

    stem: str
    node: Node
    actual: Exact
    meaning: str = ""
    label: str = ""


class _Factored(NamedTuple):
    """A number, and the powers of some factors, which are given by their places in a list."""

    content: fmpq
    powers: dict[int, int]


class Names:
    """The names of one formula. ``point`` has a sample value for each parameter."""

    def __init__(self, point: dict[str, fmpq]) -> None:
        self.parameters, self.shapes = tuple(point), Shapes(point)
        self.definitions: dict[str, Definition] = {}
        self._places: dict[str, int] = {}
        self._parts: list[tuple[Exact, int]] = []  # Each factor and phrase that has been seen, with its weight.
        self._phrases: dict[int, _Factored] = {}
        self._rewritten: dict[str, _Factored] = {}

    def define(self, definition: Definition) -> Exact:
        known = [(variable(name), one.actual) for name, one in self.definitions.items()]
        if same := next((named for named, actual in known if actual == definition.actual), None):
            return same
        named = variable(name := f"#{len(self.definitions):03}")
        self.definitions[name] = definition._replace(node=_without_sign(definition.node))
        self.shapes.point[name] = self.shapes.sample(definition.actual)
        if definition.stem not in ("b", "c"):  # A coefficient belongs to one form, which may not be chosen.
            self.learn(named, definition.actual)
        return named

    def learn(self, named: Exact, actual: Exact) -> None:
        """Lets `rewritten` use this phrase as a factor."""
        is_formula = isinstance(actual, RationalFunction) and isinstance(named, RationalFunction)
        if is_formula and (place := self._place(named)) not in self._phrases and named != actual:
            self._phrases[place] = self._factored(actual)
            self._rewritten.clear()

    def learn_differences(self, pairs: Sequence[tuple[Exact, Exact]]) -> None:
        """Of named values, each given with its actual one, and 1."""
        for (first, one), (second, other) in combinations([*pairs[:_MAX_PAIRED], (ONE, ONE)], 2):
            self.learn(first - second, one - other)

    def actual(self, named: Exact) -> Exact:
        if not isinstance(named, RationalFunction):
            return named
        values = {name: one.actual for name, one in self.definitions.items()}
        point = [values.get(name) or variable(name, self.parameters) for name in named.parameters]
        above, below = (
            total(prod(map(pow, point, map(int, powers)), start=fmpq(scale)) for powers, scale in side.terms())
            for side in named.over(named.parameters)
        )
        return above / below

    def size(self, named: Exact) -> int:
        is_long = isinstance(named, RationalFunction) and len(named.numerator) > _MAX_ARRANGED
        return size(self.shapes.node(named, int(not is_long)))

    def rewritten(self, actual: Exact) -> Exact:
        """The same value, with phrases taken out of it for as long as that makes it shorter."""
        content, powers = self._shortest(actual)
        return prod((self._parts[place][0] ** power for place, power in powers.items()), start=content)

    def weight(self, actual: Exact) -> float:
        """A quick stand-in for the size of the value once it is `rewritten`."""
        return self._weight(self._shortest(actual))

    def as_factor(self, named: Exact, actual: Exact, stem: str) -> Exact:
        """``named`` if it is a product of single letters or is as short as ``1 - p``, and otherwise a new name."""
        if not isinstance(named, RationalFunction) or self.size(named) < SHORT:
            return named
        is_product = len(named.numerator) == 1 and named.denominator.is_constant()
        return named if is_product else self.define(Definition(stem, self.shapes.node(named), actual))

    def abbreviated(self, named: Exact, actual: Exact, stem: str, longest: int) -> Exact:
        """``named`` if it is short enough. Otherwise its long factors become one new name."""
        if self.size(named) <= longest or not isinstance(named, RationalFunction):
            return named
        content, factors = self.shapes.factors(named)
        plain: Exact = ONE if content > 0 else -ONE
        for part, power in factors:
            plain = plain * part**power if power > 0 and self.size(part) == 1 else plain
        if is_numeric([named / plain]) or self.size(named / plain) <= SHORT:
            return named
        return plain * self.define(Definition(stem, self.shapes.node(named / plain), actual / self.actual(plain)))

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
            needed |= names_in(self.definitions[name].node) if name in needed else set()
        return [name for name in self.definitions if name in needed]

    def cost(self, *nodes: Node) -> int:
        """The size of the formulas and of the definitions. One with a meaning is easy to take in."""
        known = (self.definitions[name] for name in self.used(nodes))
        return sum(map(size, nodes)) + sum(2 + size(one.node) // (4 if one.meaning else 1) for one in known)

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


def _without_sign(node: Node) -> Node:
    """(p - q)/q for -(q - p)/q."""
    if is_negative(node) and isinstance(product := negated(node), Product):
        for part in product.factors:
            if isinstance(part, Sum) and is_negative(part.added[-1]):
                flipped = added(map(negated, part.added[::-1]))
                return multiplied((flipped if one is part else one for one in product.factors), product.divisors)
    return node


def spelled(names: Names, used: Sequence[str], taken: set[str]) -> dict[Node, Node]:
    """The final name of each. ``taken`` holds the names that mean something else, and gains these."""
    wanted, seen = Counter(names.definitions[name].stem for name in used), Counter[str]()
    found: dict[Node, Node] = {}
    for name in used:
        one = names.definitions[name]
        seen[one.stem] += 1
        label = one.label if one.meaning else str(seen[one.stem])
        found[Name(name)] = Name(fresh(one.stem + label * (wanted[one.stem] > 1), taken))
    return found


def fresh(wanted: str, taken: set[str]) -> str:
    """``wanted``, or else a name like it that cannot be mistaken for one in ``taken``, which gains it."""
    alike = {name.replace("_", "") for name in taken}
    stem = wanted.rstrip("0123456789")
    choices = (wanted, *(f"{stem}{i}" for i in range(len(taken) + 1)))
    taken.add(found := next(name for name in choices if name not in alike))
    return found
