"""A closed form with parameters, derived in the names of its roots and of its one-step moments.

Partial fractions put every difference of roots into every coefficient, which is what makes a formula long. So the
transform N/(χ_1 ... χ_n) is first written as Σ a_j/(χ_1 ... χ_j), as in Newton's interpolation. Each a_j is then a
polynomial in the one-step moments, and often a single product of them. The order of the factors is chosen to make the
a_j short. Only then are residues taken, with names in place of the a_j and the roots.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import factorial, prod
from typing import NamedTuple, TypeAlias

from cisexact.algebra.expressions.tree import Node, Product, Sum, names_in, walk
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, total
from cisexact.algebra.numbers.polynomials import Coefficients, Irreducible, polynomial, series_quotient
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.printing import trees
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent, multiplied
from cisexact.analysis.horizon.readable.classes import ROOT, Families, families, scaled
from cisexact.analysis.horizon.readable.names import SHORT, Names
from cisexact.analysis.horizon.readable.shapes import INDEX

Sums: TypeAlias = dict[Irreducible | None, Exact]
"""For each named polynomial, what is summed over its roots. None has the terms of the rational roots."""

COLLECTED, FACTORED = 1.3, 1.6
SHORT_ENOUGH = 60
"""A cost at which no other derivation is tried."""

_NESTING = 7  # What a sum in the index costs where it stands within a product.
_LONGEST_COEFFICIENT = 20
_MAX_ORDER, _MAX_FACTORS, _MAX_TERMS = 6, 4, 40


class Written(NamedTuple):
    """A tree, and the terms of its rational roots as named values. A flat sum is worth some more ``length``."""

    node: Node
    rational: tuple[Exact, ...]
    length: float = 1

    def cost(self, names: Names) -> float:
        factors = (part for one in walk(self.node) if isinstance(one, Product) for part in one.factors)
        nested = sum(isinstance(one, Sum) and names_in(one) > {INDEX} for one in factors)
        return names.cost(self.node) + (self.length - 1) * trees.size(self.node) + _NESTING * nested


@dataclass(frozen=True, eq=False)
class _Factor:
    """``shown`` is in short names, with the named ``root``. ``head`` is the polynomial of a sum over roots."""

    actual: Irreducible
    in_entries: Coefficients
    shown: Irreducible
    root: Exact
    head: Irreducible | None


def written(sequence: Recurrent, names: Names) -> Written:
    """The shortest form found for k ↦ ``sequence.at(k - 1)``. With many roots, that is in partial fractions."""
    forms = [newton_form(sequence, names)] if is_small(sequence) or len(sequence.factors) < 2 else []
    if not forms or (len(sequence.factors) > 1 and forms[0].cost(names) > SHORT_ENOUGH):
        family = families(factor for factor, _ in sequence.factors)
        parts = [newton_form(sequence.part([factor]), names, family=family) for factor, _ in sequence.factors]
        parts.sort(
            key=lambda one: (not one.rational, names.shapes.growth(one.rational[0]) if one.rational else 0),
            reverse=True,
        )
        forms.append(Written(trees.added(one.node for one in parts), tuple(x for one in parts for x in one.rational)))
    return min(forms, key=lambda form: form.cost(names))


def is_small(sequence: Recurrent) -> bool:
    """Whether `newton_form` is quick."""
    order = sequence.order - sequence.valid_from
    return order <= _MAX_ORDER and len(sequence.factors) <= _MAX_FACTORS


def newton_form(
    sequence: Recurrent, names: Names, in_entries: Recurrent | None = None, family: Families | None = None
) -> Written:
    """``in_entries`` is the same sequence, computed from a matrix of names."""
    family = families(factor for factor, _ in sequence.factors) if family is None else family
    factors, first = _factors(sequence, names, in_entries, family), sequence.valid_from
    order = sum(len(one.actual) - 1 for one in factors)
    if not order:
        return Written(trees.ZERO, ())
    terms = sequence.terms(first + order)[first:]
    named = None if in_entries is None else in_entries.terms(first + order)[first:]
    # The recurrence run back by one step often gives 0, which is the natural start.
    below = multiplied(one.actual for one in factors)
    before = -total(a * b for a, b in zip(below[1:], terms, strict=True)) / below[0]
    starts = [(first + 1, terms, named)] if before else []
    if not before or names.weight(before) <= names.weight(terms[0]):
        starts.insert(0, (first, [before, *terms[:-1]], named and [names.rewritten(before), *named[:-1]]))
    forms = (
        form
        for offset, values, hints in starts
        for form in _forms(_expansion(factors, values, hints, names), offset, names)
    )
    return min(forms, key=lambda form: form.cost(names))


def collected(value: Exact, names: Names) -> Node:
    """By growth, and within one power by the degree in the index where that is shorter."""
    shapes = names.shapes
    choices = (
        [shapes.node(one), trees.added(map(shapes.node, shapes.by_degree(one)))] for one in shapes.by_growth(value)
    )
    return trees.added(min(pair, key=trees.size) for pair in choices)


def _factors(sequence: Recurrent, names: Names, in_entries: Recurrent | None, family: Families) -> list[_Factor]:
    """Each as often as it divides the annihilator."""
    known = {tuple(map(names.actual, factor)): factor for factor, _ in (in_entries.factors if in_entries else ())}
    found = []

    def in_names(factor: Irreducible) -> Coefficients:
        return tuple(known.get(tuple(factor)) or map(names.rewritten, factor))

    def shown(factor: Irreducible, stem: str) -> Irreducible:
        """With names for the sum of the roots, the sum of their products in pairs, and so on."""
        pairs = enumerate(list(zip(in_names(factor), factor, strict=True))[::-1])
        signed = (((-1) ** i, min(x, names.rewritten(y), key=names.size), y) for i, (x, y) in pairs)
        return Irreducible([sign * names.as_factor(sign * x, sign * y, stem) for sign, x, y in signed][::-1])

    for factor, power in sorted(sequence.factors, key=lambda pair: (len(pair[0]), names.size(pair[0][0]))):
        if factor in family:
            head, scale = shown(family[factor][0], "b"), names.rewritten(family[factor][1])
            names.shapes.point.setdefault(ROOT, 2 * ONE)
            one = _Factor(factor, in_names(factor), scaled(head, scale), scale * variable(ROOT), head)
        else:
            linear = shown(factor, "L")
            one = _Factor(factor, in_names(factor), linear, -linear[0], None)
        found += [one] * power
    names.learn_differences(list({one.root: -one.actual[0] for one in found if one.head is None}.items()))
    return found


def _expansion(
    factors: list[_Factor], terms: list[Exact], named: list[Exact] | None, names: Names
) -> list[tuple[Coefficients, tuple[_Factor, ...]]]:
    """The numerators a_j in names, each with the factors of its denominator."""
    top = multiplied([multiplied(one.actual for one in factors), terms[::-1]])[len(terms) :]
    deep = named and multiplied([multiplied(one.in_entries for one in factors), named[::-1]])[len(terms) :]
    known: dict[tuple[_Factor, ...], tuple[float, tuple[_Factor, ...]]] = {(): (0, ())}

    def best(above: Coefficients, below: tuple[_Factor, ...]) -> tuple[float, tuple[_Factor, ...]]:
        """The order in which to divide. A quotient does not depend on that order, so few of them arise."""
        if below not in known:
            choices = []
            for last in dict.fromkeys(below):
                rest, left = _divided(above, last.actual)
                cost, order = best(rest, _without(below, last))
                cost += sum(names.weight(value) + 3 * len(set(below)) for value in left if value)
                choices.append((cost, (last, *order)))
            known[below] = min(choices, key=lambda choice: choice[0])
        return known[below]

    found, below = [], tuple(factors)
    longest = SHORT if any(one.head for one in factors) else _LONGEST_COEFFICIENT
    for last in best(top, below)[1]:
        top, left = _divided(top, last.actual)
        deep, hints = _divided(deep, last.in_entries) if deep else ((), ())
        choices = [[names.rewritten(value), *hints[i : i + 1]] for i, value in enumerate(left)]
        short = [min(pair, key=names.size) if value else ZERO for pair, value in zip(choices, left, strict=True)]
        if any(left):
            found.append(
                (tuple(names.abbreviated(x, y, "c", longest) for x, y in zip(short, left, strict=True)), below)
            )
        below = _without(below, last)
    return found


def _forms(parts: list[tuple[Coefficients, tuple[_Factor, ...]]], offset: int, names: Names) -> Iterator[Written]:
    shapes, residues = names.shapes, [_residues(above, below, offset, names) for above, below in parts]
    heads = dict.fromkeys(head for one in residues for head in one if head)
    columns = {head: [one[head] for one in residues if head in one] for head in (*heads, None)}
    rational = tuple(columns[None])
    for apart in (True, False):
        nodes = []
        for head, values in columns.items():
            node = trees.added(map(shapes.node, sorted(values, key=shapes.growth, reverse=True)))
            if not apart and (whole := short_total(values)) is not None:
                node = collected(whole, names)
            if head is not None:
                node = trees.root_sum(trees.polynomial_in(ROOT, map(shapes.node, head)), ROOT, node)
            nodes.append(node)
        yield Written(trees.added(nodes), rational, 1 if apart else COLLECTED)
    if not heads and (whole := short_total(rational)) is not None:
        yield Written(shapes.node(whole), rational, FACTORED)


def short_total(values: Sequence[Exact]) -> Exact | None:
    """The sum, unless it has too many terms to be worth arranging."""
    found: Exact = ZERO
    for value in values:
        found = found + value
        if isinstance(found, RationalFunction) and len(found.numerator) > _MAX_TERMS:
            return None
    return found


def _residues(above: Coefficients, below: tuple[_Factor, ...], offset: int, names: Names) -> Sums:
    """The sum of the residues of x^(k - offset) · above / ∏ below."""
    found: Sums = {}
    index = variable(INDEX) - offset
    for factor, count in Counter(below).items():
        # About the root x + h, a factor of its own loses its constant term, and one power of h.
        shifted = (_shifted(one.shown, factor.root)[one == factor :][:count] for one in below)
        bottom = multiplied(shifted)[:count]
        top = [value / bottom[0] for value in _shifted(above, factor.root)]
        series = series_quotient(top, [value / bottom[0] for value in bottom], count)
        weight = total(
            value * prod((index - i for i in range(j)), start=ONE) / factorial(j) / factor.root ** (j + offset)
            for j, value in enumerate(reversed(series))
        )
        found[factor.head] = found.get(factor.head, ZERO) + weight * names.shapes.power(factor.root)
    return found


def _shifted(coefficients: Coefficients, point: Exact) -> list[Exact]:
    """The coefficients of h ↦ p(point + h)."""
    found = list(coefficients)
    for low in range(len(found) - 1):
        for i in range(len(found) - 2, low - 1, -1):
            found[i] = found[i] + point * found[i + 1]
    return found


def _divided(above: Coefficients, below: Coefficients) -> tuple[Coefficients, Coefficients]:
    times, left = divmod(polynomial(above, numeric=False), polynomial(below, numeric=False))
    return tuple(times.coeffs()), tuple(left.coeffs())


def _without(factors: tuple[_Factor, ...], one: _Factor) -> tuple[_Factor, ...]:
    place = factors.index(one)
    return factors[:place] + factors[place + 1 :]
