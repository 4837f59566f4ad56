"""This module sets out the terms of a closed form in several ways, and scores how hard each is to read."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cisexact.algebra.expressions.tree import Identifier, Node, Product, Sum, names_in, nodes_of
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, total
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.printing import trees
from cisexact.analysis.horizon.readable.names import Names
from cisexact.analysis.horizon.readable.parametric import Fractions, Residue
from cisexact.analysis.horizon.readable.residues import INDEX, ROOT, at_root, falling

_COLLECTED, _FACTORED, _BY_ROOT = (
    1.3,
    1.6,
    2.5,
)  # What a mark costs once the terms are no longer those of the derivation.
_NESTING = 7  # What a sum in the index costs where it stands within a product.
_LINE, _PAST_THE_LINE = 50, 4  # The marks of a formula that is taken in at a glance, and what each further one adds.
_LONGEST_WEIGHT, _LONGEST_SUMMAND = 5, 22
_MAX_TERMS = 40


class Written(NamedTuple):
    """A tree, with the terms that it sums, the cost of each of its marks, and any terms with named coefficients."""

    node: Node
    terms: tuple[Residue, ...]
    length: float = 1
    named: tuple[Residue, ...] = ()

    def cost(self, names: Names) -> float:
        factors = (part for one in nodes_of(self.node) if isinstance(one, Product) for part in one.factors)
        nested, size = sum(isinstance(one, Sum) and names_in(one) > {INDEX} for one in factors), trees.size(self.node)
        extra = (self.length - 1) * size + _NESTING * nested + _PAST_THE_LINE * max(size - _LINE, 0)
        return names.cost(self.node) + extra


def layouts(fractions: Fractions, names: Names) -> Iterator[Written]:
    """A fraction at a time, and the ways to `gather` them."""
    terms = tuple(term for one in fractions for term in one)
    if not (is_derived := any(term.head or names.has_values(term.weight) for term in terms)):
        values = sorted((value_of(one, names) for one in fractions), key=names.shapes.growth, reverse=True)
        yield Written(trees.added(map(names.shapes.node, values)), terms)
    yield from [by_root(terms, names)] if is_derived else gather(terms, names)


def gather(terms: tuple[Residue, ...], names: Names) -> Iterator[Written]:
    """`by_root`, and if they are few and rational, the terms as one value: collected by growth, or factored."""
    yield by_root(terms, names)
    if any(term.head or names.has_values(term.weight) for term in terms):
        return
    shapes, whole = names.shapes, value_of(terms, names)
    if not isinstance(whole, RationalFunction) or len(whole.numerator) <= _MAX_TERMS:
        groups = ([shapes.node(x), trees.added(map(shapes.node, shapes.by_degree(x)))] for x in shapes.by_growth(whole))
        yield Written(trees.added(min(pair, key=trees.size) for pair in groups), terms, _COLLECTED)
        yield Written(shapes.node(whole), terms, _FACTORED)


def value_of(terms: Iterable[Residue], names: Names) -> Exact:
    return total(term.weight * names.shapes.power(term.base) for term in terms)


def by_root(terms: tuple[Residue, ...], names: Names) -> Written:
    """A term for each root and each power of the index, the fastest first, with a name for each long coefficient."""
    roots: dict[tuple[Exact, Exact | None], Residue] = {}
    for term in terms:
        known = roots.setdefault(key := (names.actual(term.base), term.head), term._replace(weight=ZERO))
        roots[key] = known._replace(weight=known.weight + term.weight)
    ordered = sorted(roots.values(), key=lambda one: (bool(one.head), abs(names.shapes.sample(one.base))), reverse=True)
    shown = [one for term in ordered for one in _by_degree(term, names, is_alone=len(ordered) == 1)]
    sums: dict[Exact | None, list[Node]] = {}
    for term in shown:
        sums.setdefault(term.head, []).append(names.shapes.node(value_of([term], names)))
    nodes = (
        trees.added(parts) if head is None else trees.root_sum(Identifier(str(head)), ROOT, trees.added(parts))
        for head, parts in sums.items()
    )
    return Written(trees.added(nodes), terms, _BY_ROOT, tuple(shown))


def _by_degree(term: Residue, names: Names, is_alone: bool) -> Iterator[Residue]:
    """In the terms k(k - 1)...(k - j + 1) base^(k - j) that residues have, or in plain powers of k at the root 1."""
    rest, offset, parts = term.weight, term.offset, list[tuple[Exact, Exact]]()
    while rest:
        j = len(parts)
        point = ZERO if term.base == 1 else ONE * (offset + j)
        unit = variable(INDEX) ** j if term.base == 1 else falling(offset, j) / term.base ** (offset + j)
        value = at_root(rest, point, INDEX)
        parts.append((value * term.base ** (offset + j), unit))
        rest = (rest - value) / (variable(INDEX) - point)
    for value, unit in reversed(parts):
        if term.head is not None:
            is_long = names.size(value) > (_LONGEST_WEIGHT if parts[1:] else _LONGEST_SUMMAND)
        else:
            value = names.shortest(value)
            is_long = names.has_values(value) or (
                names.size(value) > _LONGEST_WEIGHT and not (is_alone and not parts[1:])
            )
        if is_long and isinstance(value, RationalFunction):
            value = names.coefficient(value, "A" if term.head else "c")
        if value:
            yield term._replace(weight=value * unit)
